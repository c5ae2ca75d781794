//! The counters of block devices.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::mounts::Mount;

/// Totals since boot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Disk {
    pub name: String,
    pub requests: u64,
    /// Summed over requests.
    pub waited_ms: u64,
    /// With at least one request in flight.
    pub busy_ms: u64,
}

pub struct Disks(Vec<procfs::DiskStat>);

impl Disks {
    pub fn read() -> Self {
        Self(procfs::diskstats().unwrap_or_default())
    }

    /// btrfs numbers its mounts on its own, so the name of the source is tried too.
    pub fn behind(&self, mount: &Mount) -> Option<Disk> {
        let named = mount.source.starts_with("/dev/").then(|| Path::new(&mount.source).canonicalize().ok()).flatten();
        let disk = self.0.iter().find(|disk| {
            format!("{}:{}", disk.major, disk.minor) == mount.device
                || named.as_ref().is_some_and(|path| path.ends_with(&disk.name))
        })?;
        Some(Disk {
            name: disk.name.clone(),
            requests: disk.reads + disk.writes,
            waited_ms: disk.time_reading + disk.time_writing,
            busy_ms: disk.time_in_progress,
        })
    }
}
