//! The counters of block devices.

use std::path::{Path, PathBuf};

use procfs::DiskStat;
use serde::{Deserialize, Serialize};

use super::mounts::Mount;
use crate::os::files;

/// The counters of one block device, as totals since boot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Disk {
    pub name: String,
    /// The reads and writes that have finished.
    pub requests: u64,
    /// The time that the requests took, added up.
    pub waited_ms: u64,
    /// The time with at least one request in flight.
    pub busy_ms: u64,
    /// The physical drives below its partitions, volumes and arrays.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub drives: Vec<String>,
}

impl Disk {
    /// Returns how long a request took on average. That is unknown for arrays on old kernels, which
    /// count their requests but do not time them.
    pub fn mean_request_seconds(&self) -> Option<f64> {
        if self.requests == 0 || self.waited_ms == 0 {
            return None;
        }
        let waited_seconds = self.waited_ms as f64 / 1000.0;
        Some(waited_seconds / self.requests as f64)
    }

    /// Finds a physical drive that both devices are on.
    pub fn shared_drive(&self, other: &Self) -> Option<&str> {
        self.drives
            .iter()
            .find(|drive| other.drives.contains(drive))
            .map(String::as_str)
    }
}

/// The counters of all block devices at one moment.
pub struct Disks(Vec<DiskStat>);

impl Disks {
    pub fn read() -> Self {
        Self(procfs::diskstats().unwrap_or_default())
    }

    /// Finds the block device that a mount is on.
    pub fn disk_of(&self, mount: &Mount) -> Option<Disk> {
        // btrfs gives its mounts device numbers of their own, so the source's name is tried too.
        let source = source_device(mount);
        let is_the_source = |name: &str| source.as_ref().is_some_and(|path| path.ends_with(name));
        let stat = self
            .0
            .iter()
            .find(|stat| device_number(stat) == mount.device || is_the_source(&stat.name))?;

        let sys_dir = Path::new("/sys/dev/block").join(device_number(stat));
        Some(Disk {
            name: stat.name.clone(),
            requests: stat.reads + stat.writes,
            waited_ms: stat.time_reading + stat.time_writing,
            busy_ms: stat.time_in_progress,
            drives: drives_below(&sys_dir),
        })
    }
}

fn device_number(stat: &DiskStat) -> String {
    format!("{}:{}", stat.major, stat.minor)
}

/// Returns the file in /dev that was mounted, with symlinks followed.
fn source_device(mount: &Mount) -> Option<PathBuf> {
    if !mount.source.starts_with("/dev/") {
        return None;
    }
    Path::new(&mount.source).canonicalize().ok()
}

/// Names the physical drives below the block device whose directory in /sys is `sys_dir`.
fn drives_below(sys_dir: &Path) -> Vec<String> {
    let Ok(mut device) = sys_dir.canonicalize() else {
        return Vec::new();
    };
    if device.join("partition").exists() {
        device.pop();
    }

    let mut drives = Vec::new();
    for member in files::paths_in(&device.join("slaves")) {
        drives.extend(drives_below(&member));
    }

    // A device that is built on no others is a drive itself.
    if drives.is_empty()
        && let Some(name) = device.file_name()
    {
        drives.push(name.to_string_lossy().into_owned());
    }
    drives
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_volume_leads_to_the_drive_under_its_partition() {
        let sys = tempfile::tempdir().unwrap();
        let partition = sys.path().join("sda/sda2");
        let volume = sys.path().join("dm-0");
        fs::create_dir_all(&partition).unwrap();
        fs::write(partition.join("partition"), "2").unwrap();
        fs::create_dir_all(volume.join("slaves")).unwrap();
        symlink(&partition, volume.join("slaves/sda2")).unwrap();

        assert_eq!(drives_below(&volume), ["sda"]);
    }
}
