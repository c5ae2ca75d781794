//! How long a folder's disk takes to commit a small append, as the queue log does.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use crate::os;
use crate::os::host::mounts::Volume;
use crate::os::units::{GIB, KIB, MIB};
use crate::os::{background, units};

/// About what one submit appends.
const RECORD: [u8; 2 * KIB as usize] = [b'x'; 2 * KIB as usize];
const MAX_APPENDS: usize = 200;
const LONGEST: Duration = Duration::from_secs(3);
const TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, Serialize)]
pub struct DiskProbe {
    #[serde(serialize_with = "crate::os::text::lossy_path")]
    pub path: PathBuf,
    pub fs_type: String,
    pub p50: f64,
    pub p99: f64,
    pub count: usize,
    /// False where a sync is quick because it keeps nothing.
    pub persistent: bool,
}

/// A full disk kills the schedd, so we never take its last room.
pub fn is_nearly_full(volume: &Volume) -> bool {
    let margin = (volume.total_bytes / 20).clamp(32 * MIB, GIB);
    volume.free_bytes < margin || volume.free_inodes.is_some_and(|free| free < 100)
}

pub fn run(folder: &Path) -> Result<DiskProbe> {
    let owned = folder.to_owned();
    let outcome = background::with_timeout(TIMEOUT, move || measure(&owned));
    outcome
        .context("its file system does not answer")
        .flatten()
        .with_context(|| format!("cannot probe {}", folder.display()))
}

fn measure(folder: &Path) -> Result<DiskProbe> {
    ensure!(folder.metadata()?.is_dir(), "it is not a folder");
    let volume = Volume::of(folder)?;
    if is_nearly_full(&volume) {
        bail!(
            "its file system is nearly full ({} free). Make room first.",
            units::bytes(volume.free_bytes)
        );
    }
    // The file has no name, so nothing is left behind however we end.
    let mut file = tempfile::tempfile_in(folder)?;
    let (started, mut times) = (Instant::now(), Vec::new());
    while times.len() < MAX_APPENDS && (times.is_empty() || started.elapsed() < LONGEST) {
        let before = os::now();
        file.write_all(&RECORD)?;
        file.sync_data()?;
        times.push(os::now() - before);
    }
    let (p50, p99) = units::percentile(&times, 0.5)
        .zip(units::percentile(&times, 0.99))
        .context("nothing was timed")?;
    let persistent = !volume.mount.is_in_memory();
    Ok(DiskProbe {
        path: folder.to_owned(),
        fs_type: volume.mount.fs_type,
        p50,
        p99,
        count: times.len(),
        persistent,
    })
}
