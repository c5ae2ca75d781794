//! Times small appends with fdatasync in a directory, which is how the schedd writes its queue log.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::os;
use crate::os::host::mounts::Volume;
use crate::os::units::{GIB, KIB, MIB};
use crate::os::{background, units};

/// About as much as one submit appends to the queue log.
const APPEND_BYTES: usize = 2 * KIB as usize;
const MAX_APPENDS: usize = 200;
/// No new append starts after this time.
const MAX_DURATION: Duration = Duration::from_secs(3);
/// After this time the filesystem counts as hung.
const HANG_TIMEOUT: Duration = Duration::from_secs(15);

/// The share of a filesystem that must stay free is one part in this many, within the two bounds
/// below.
const RESERVE_DIVISOR: u64 = 20;
const MIN_RESERVE_BYTES: u64 = 32 * MIB;
const MAX_RESERVE_BYTES: u64 = GIB;
const MIN_FREE_INODES: u64 = 100;

/// The result of probing one directory.
#[derive(Clone, Debug, Serialize)]
pub struct DiskProbe {
    #[serde(serialize_with = "crate::os::text::lossy_path")]
    pub path: PathBuf,
    pub fs_type: String,
    /// The median seconds for one append and its fdatasync.
    pub p50: f64,
    /// The 99th percentile of the same.
    pub p99: f64,
    /// How many appends were timed.
    pub count: usize,
    /// Whether the data survives a reboot. On a filesystem in memory, fdatasync is fast only
    /// because it does nothing.
    pub persistent: bool,
}

/// Whether a filesystem has too little space or too few inodes left for condor-tune to take any. A
/// full disk kills the schedd.
pub fn is_nearly_full(volume: &Volume) -> bool {
    find_shortage(volume, 0, 0).is_some()
}

/// Says what a filesystem would be short of, once it holds this many more bytes and files.
pub fn find_shortage(volume: &Volume, more_bytes: u64, more_files: u64) -> Option<String> {
    let mount = volume.mount.label();
    let reserve =
        (volume.total_bytes / RESERVE_DIVISOR).clamp(MIN_RESERVE_BYTES, MAX_RESERVE_BYTES);
    if volume.free_bytes.saturating_sub(more_bytes) < reserve {
        return Some(format!(
            "{mount} has {} free, which is too little for {} and a reserve of {}",
            units::bytes(volume.free_bytes),
            units::bytes(more_bytes),
            units::bytes(reserve)
        ));
    }

    let free_inodes = volume.free_inodes?;
    if free_inodes.saturating_sub(more_files) < MIN_FREE_INODES {
        return Some(format!(
            "{mount} has only {free_inodes} free inodes, and needs {}",
            more_files + MIN_FREE_INODES
        ));
    }
    None
}

/// Probes `dir`. This returns even if the filesystem hangs.
pub fn run(dir: &Path) -> Result<DiskProbe> {
    let owned_dir = dir.to_owned();
    background::with_timeout(HANG_TIMEOUT, move || measure(&owned_dir))
        .context("its filesystem does not answer. Check the mount.")
        .flatten()
        .with_context(|| format!("cannot probe {}", dir.display()))
}

fn measure(dir: &Path) -> Result<DiskProbe> {
    ensure!(
        dir.metadata()?.is_dir(),
        "it is not a directory. Name a directory on the filesystem that you want to time."
    );
    let volume = Volume::of(dir)?;
    ensure!(
        !is_nearly_full(&volume),
        "its filesystem is nearly full ({} free). Make room first.",
        units::bytes(volume.free_bytes)
    );

    // The file has no name, so it is not left behind even if condor-tune is killed.
    let mut file = tempfile::tempfile_in(dir)?;
    let latencies = time_appends(&mut file)?;

    let percentile = |rank| units::percentile(&latencies, rank).context("no append was timed");
    let persistent = !volume.mount.is_in_memory();
    Ok(DiskProbe {
        path: dir.to_owned(),
        fs_type: volume.mount.fs_type,
        p50: percentile(0.5)?,
        p99: percentile(0.99)?,
        count: latencies.len(),
        persistent,
    })
}

/// Appends to `file` at least once, and returns the seconds that each append and its fdatasync
/// took.
fn time_appends(file: &mut File) -> Result<Vec<f64>> {
    let record = [b'x'; APPEND_BYTES];
    let started = Instant::now();

    let mut latencies = Vec::new();
    for _ in 0..MAX_APPENDS {
        let before = os::now();
        file.write_all(&record)?;
        file.sync_data()?;
        latencies.push(os::now() - before);

        if started.elapsed() >= MAX_DURATION {
            break;
        }
    }
    Ok(latencies)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lack_of_inodes_is_not_blamed_on_bytes() {
        let volume = Volume {
            total_bytes: 1 << 40,
            free_bytes: 1 << 39,
            free_inodes: Some(MIN_FREE_INODES + 5),
            ..Volume::default()
        };
        assert_eq!(find_shortage(&volume, 1000, 5), None);
        assert!(
            find_shortage(&volume, 1000, 6)
                .unwrap()
                .contains("free inodes")
        );
        assert!(
            find_shortage(&volume, 1 << 39, 5)
                .unwrap()
                .contains("a reserve of")
        );
    }
}
