//! Where the default store is.

use std::path::{Path, PathBuf};

use crate::os::host::disks::Disks;
use crate::os::host::mounts::Volume;

/// The directories that the default store can be in, the preferred one first.
#[derive(Clone, Default)]
pub struct StorePlaces(pub Vec<PathBuf>);

impl StorePlaces {
    pub fn existing(&self) -> Option<&PathBuf> {
        self.0.iter().find(|dir| super::exists_in(dir))
    }

    /// Chooses where to record: into the store that exists, or else away from the queue's disk.
    pub fn for_recording(&self, queue_log: Option<&Path>) -> Option<&PathBuf> {
        let is_apart = |dir: &&PathBuf| queue_log.is_none_or(|log| !shares_a_disk(dir, log));
        self.existing()
            .or_else(|| self.0.iter().find(is_apart))
            .or(self.0.first())
    }
}

/// Whether two paths are known to be on the same filesystem or the same drive.
pub fn shares_a_disk(one: &Path, other: &Path) -> bool {
    let Ok(one) = Volume::of(one) else {
        return false;
    };
    let Ok(other) = Volume::of(other) else {
        return false;
    };

    let disks = Disks::read();
    if let Some(one_disk) = disks.disk_of(&one.mount)
        && let Some(other_disk) = disks.disk_of(&other.mount)
        && one_disk.shared_drive(&other_disk).is_some()
    {
        return true;
    }
    one.mount.device == other.mount.device
}
