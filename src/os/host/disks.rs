//! The counters of block devices.

use std::fs;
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
    /// The physical disks below its partitions, volumes and arrays.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub drives: Vec<String>,
}

impl Disk {
    /// Arrays on old kernels count their requests, but do not time them.
    pub fn mean_request_seconds(&self) -> Option<f64> {
        if self.requests == 0 || self.waited_ms == 0 {
            return None;
        }
        Some(self.waited_ms as f64 / 1000.0 / self.requests as f64)
    }

    pub fn shared_drive(&self, other: &Self) -> Option<&str> {
        self.drives
            .iter()
            .find(|drive| other.drives.contains(drive))
            .map(String::as_str)
    }
}

/// `device` is a block device's folder in /sys.
fn drives_below(device: &Path) -> Vec<String> {
    let Ok(mut device) = device.canonicalize() else {
        return Vec::new();
    };
    if device.join("partition").exists() {
        device.pop();
    }
    let members = fs::read_dir(device.join("slaves"))
        .into_iter()
        .flatten()
        .flatten();
    let mut drives: Vec<String> = members
        .flat_map(|member| drives_below(&member.path()))
        .collect();
    if drives.is_empty() {
        drives.extend(
            device
                .file_name()
                .map(|name| name.to_string_lossy().into_owned()),
        );
    }
    drives
}

pub struct Disks(Vec<procfs::DiskStat>);

impl Disks {
    pub fn read() -> Self {
        Self(procfs::diskstats().unwrap_or_default())
    }

    /// btrfs numbers its mounts on its own, so the name of the source is tried too.
    pub fn behind(&self, mount: &Mount) -> Option<Disk> {
        let named = mount
            .source
            .starts_with("/dev/")
            .then(|| Path::new(&mount.source).canonicalize().ok())
            .flatten();
        let disk = self.0.iter().find(|disk| {
            format!("{}:{}", disk.major, disk.minor) == mount.device
                || named
                    .as_ref()
                    .is_some_and(|path| path.ends_with(&disk.name))
        })?;
        Some(Disk {
            name: disk.name.clone(),
            requests: disk.reads + disk.writes,
            waited_ms: disk.time_reading + disk.time_writing,
            busy_ms: disk.time_in_progress,
            drives: drives_below(Path::new(&format!(
                "/sys/dev/block/{}:{}",
                disk.major, disk.minor
            ))),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_volume_leads_to_the_drive_under_its_partition() {
        let sys = tempfile::tempdir().unwrap();
        for folder in ["sda/sda2", "dm-0/slaves"] {
            fs::create_dir_all(sys.path().join(folder)).unwrap();
        }
        fs::write(sys.path().join("sda/sda2/partition"), "2").unwrap();
        symlink(
            sys.path().join("sda/sda2"),
            sys.path().join("dm-0/slaves/sda2"),
        )
        .unwrap();
        assert_eq!(drives_below(&sys.path().join("dm-0")), ["sda"]);
    }
}
