//! Finds and ranks the directories that the queue log or the event log could move to.

use std::cmp::{Ordering, Reverse};
use std::path::{Path, PathBuf};

use super::evidence::Evidence;
use crate::htcondor::knob;
use crate::measure::metrics::{Storage, catalogue as metric};
use crate::measure::probe::disk;
use crate::measure::sample::Class;
use crate::os::host::mounts::Volume;
use crate::os::units;

/// An fsync on a filesystem with a journal takes about this many requests to the device.
const REQUESTS_PER_FSYNC: f64 = 3.0;
/// The longest time between compactions that any release has as its default.
const DEFAULT_COMPACTION_SECONDS: f64 = 86_400.0;
/// A destination needs room for this many seconds of the queue log's present growth. A burst does
/// not last all day.
const BURST_SECONDS: f64 = 3600.0;

/// A path whose filesystem is known, and how long an fsync takes there.
pub struct StorageLocation<'a> {
    storage: &'a Storage,
    pub volume: &'a Volume,
    pub fsync: Option<FsyncTime>,
}

impl StorageLocation<'_> {
    pub fn path(&self) -> &Path {
        &self.storage.path
    }

    /// Returns the path that the queue log would have in this directory.
    pub fn queue_log(&self) -> PathBuf {
        self.path().join("job_queue.log")
    }

    pub fn is_in_memory(&self) -> bool {
        self.volume.mount.is_in_memory()
    }

    /// Whether the admin named this directory, with `--fast-dir` or in the settings.
    pub fn is_offered(&self) -> bool {
        self.storage.offered
    }

    /// Returns the fsync time if a probe measured it, and not if it is an estimate.
    pub fn probed_fsync(&self) -> Option<FsyncTime> {
        self.fsync.filter(|fsync| fsync.is_probed)
    }

    fn rank(&self) -> Rank {
        Rank {
            offered_first: Reverse(self.is_offered()),
            probed_seconds: self
                .probed_fsync()
                .map_or(f64::INFINITY, |fsync| fsync.seconds),
            utilisation: self.storage.utilisation.value.unwrap_or(0.0),
            most_free_first: Reverse(self.volume.free_bytes),
        }
    }

    /// Names the physical disk that both locations are on, if there is one.
    fn drive_shared_with(&self, other: &StorageLocation) -> Option<&str> {
        let disk = self.storage.disk.as_ref()?;
        disk.shared_drive(other.storage.disk.as_ref()?)
    }
}

/// The sort key of a destination. Lower is better, and an earlier field outweighs the later ones.
#[derive(PartialEq, PartialOrd)]
struct Rank {
    offered_first: Reverse<bool>,
    probed_seconds: f64,
    utilisation: f64,
    most_free_first: Reverse<u64>,
}

/// The time that one fsync takes.
#[derive(Clone, Copy)]
pub struct FsyncTime {
    pub seconds: f64,
    /// Whether a probe measured the time. Otherwise it is estimated from the device's counters.
    pub is_probed: bool,
}

impl FsyncTime {
    /// Gives the time and its source, as in "2.0 ms per fsync (measured)".
    pub fn describe(self) -> String {
        let source = if self.is_probed {
            "measured"
        } else {
            "estimated from the device's mean since boot"
        };
        format!("{} per fsync ({source})", units::seconds(self.seconds))
    }
}

/// The directories that a log could move to.
#[derive(Default)]
pub struct Destinations<'a> {
    /// The best comes first.
    pub on_disk: Vec<StorageLocation<'a>>,
    pub in_memory: Option<StorageLocation<'a>>,
    /// A sentence for each offered directory that is not suitable, with the reason.
    pub rejections: Vec<String>,
}

impl Destinations<'_> {
    /// Notes why a directory is not suitable, if the admin offered it.
    fn reject(&mut self, storage: &Storage, reason: &str) {
        if storage.offered {
            let path = storage.path.display();
            self.rejections
                .push(format!("{path} is not suitable: {reason}."));
        }
    }
}

impl<'a> Evidence<'a> {
    /// Finds where the files of a class are now.
    pub(super) fn location_of(&self, class: Class) -> Option<StorageLocation<'a>> {
        self.storage_of(class)
            .find_map(|storage| self.locate(storage).ok())
    }

    /// Finds the directories on other filesystems than `current` where an fsync takes at most
    /// `max_fsync_seconds`.
    ///
    /// A directory that the admin offered counts as fast, unless a probe shows that it is not.
    pub(super) fn destinations(
        &self,
        current: &StorageLocation,
        max_fsync_seconds: f64,
    ) -> Destinations<'a> {
        let mut destinations = Destinations::default();
        for storage in self.storage_of(Class::Other) {
            let candidate = match self.locate(storage) {
                Ok(candidate) => candidate,
                Err(reason) => {
                    destinations.reject(storage, reason);
                    continue;
                }
            };

            if let Some(reason) = self.reason_to_reject(&candidate, current, max_fsync_seconds) {
                destinations.reject(storage, &reason);
            } else if candidate.is_in_memory() {
                destinations.in_memory = Some(candidate);
            } else {
                destinations.on_disk.push(candidate);
            }
        }

        destinations.on_disk.sort_by(|one, other| {
            let order = one.rank().partial_cmp(&other.rank());
            order.unwrap_or(Ordering::Equal)
        });
        destinations
    }

    /// Warns if the queue log could fill a destination before its next compaction, or if its growth
    /// is unknown.
    pub(super) fn free_space_caveat(&self, destination: &StorageLocation) -> Option<String> {
        let free_bytes = destination.volume.free_bytes;
        let free = units::bytes(free_bytes);
        let Some(growth) = self.current(&metric::QUEUE_LOG_GROWTH) else {
            return Some(format!(
                "The growth of the queue log was not measured, so check that {free} of free space \
                 is enough."
            ));
        };

        let seconds_until_full = free_bytes as f64 / growth;
        if seconds_until_full < self.compaction_seconds() {
            return Some(format!(
                "If this load lasts, the queue log fills the {free} of free space there in {}, \
                 and the schedd then exits. Set QUEUE_CLEAN_INTERVAL well below that time.",
                units::age(seconds_until_full)
            ));
        }
        None
    }

    /// Lists the paths of a class. Those of `Class::Other` are the possible destinations.
    pub(super) fn storage_of(&self, class: Class) -> impl Iterator<Item = &'a Storage> {
        let all = self.metrics.storage.iter();
        all.filter(move |storage| storage.class == class)
    }

    /// Adds the fsync time to a path. Fails with the reason if the path's filesystem is unknown.
    fn locate(&self, storage: &'a Storage) -> Result<StorageLocation<'a>, &'a String> {
        Ok(StorageLocation {
            storage,
            volume: storage.volume.as_ref()?,
            fsync: self.fsync_time(storage),
        })
    }

    /// Takes the fsync time from a probe of the path or its directory, or else estimates it.
    fn fsync_time(&self, storage: &Storage) -> Option<FsyncTime> {
        let is_here = |dir: &Path| dir == storage.path || Some(dir) == storage.path.parent();
        if let Some(probe) = self.disk_probes.iter().find(|probe| is_here(&probe.path)) {
            return Some(FsyncTime {
                seconds: probe.p50,
                is_probed: true,
            });
        }

        let request_seconds = storage.disk.as_ref()?.mean_request_seconds()?;
        Some(FsyncTime {
            seconds: REQUESTS_PER_FSYNC * request_seconds,
            is_probed: false,
        })
    }

    fn compaction_seconds(&self) -> f64 {
        let interval = self.knob_values.number(knob::QUEUE_CLEAN_INTERVAL);
        interval.unwrap_or(DEFAULT_COMPACTION_SECONDS)
    }

    /// Says why a log should not move to `candidate`, or returns `None` if it can.
    fn reason_to_reject(
        &self,
        candidate: &StorageLocation,
        current: &StorageLocation,
        max_fsync_seconds: f64,
    ) -> Option<String> {
        let mount = &candidate.volume.mount;
        if mount.device == current.volume.mount.device {
            return Some(format!("it is on the same filesystem, {}", mount.label()));
        }
        if candidate.probed_fsync().is_none()
            && let Some(drive) = candidate.drive_shared_with(current)
        {
            return Some(format!("it is on the same physical disk, {drive}"));
        }
        if let Some(spool) = self.location_of(Class::Spool)
            && candidate.volume.path.starts_with(&spool.volume.path)
        {
            return Some("it is inside SPOOL, where condor_preen deletes unknown files".to_owned());
        }
        if mount.read_only {
            return Some(format!("{} is read-only", mount.label()));
        }
        if mount.is_on_the_network() {
            return Some(format!("{} is a network filesystem", mount.label()));
        }
        if self.is_too_full(candidate.volume) {
            let free = units::bytes(candidate.volume.free_bytes);
            return Some(format!(
                "{free} of free space is too little, and the schedd exits when the queue's disk \
                 is full"
            ));
        }
        reason_to_reject_speed(candidate, max_fsync_seconds)
    }

    /// Whether a filesystem is nearly full, or would be after a burst at the queue log's present
    /// growth.
    fn is_too_full(&self, volume: &Volume) -> bool {
        let growth = self.current(&metric::QUEUE_LOG_GROWTH).unwrap_or(0.0);
        let needed_bytes = growth * self.compaction_seconds().min(BURST_SECONDS);
        disk::is_nearly_full(volume) || (volume.free_bytes as f64) < needed_bytes
    }
}

/// Says why `candidate` does not count as fast, or returns `None` if it does.
fn reason_to_reject_speed(candidate: &StorageLocation, max_fsync_seconds: f64) -> Option<String> {
    // The admin's word overrides an estimate, but not a probe.
    let fsync = if candidate.is_offered() {
        candidate.probed_fsync()
    } else {
        candidate.fsync
    };
    match fsync {
        Some(fsync) if fsync.seconds > max_fsync_seconds => {
            Some(format!("it is not much faster, at {}", fsync.describe()))
        }
        None if !candidate.is_offered() => Some("its speed is not known".to_owned()),
        _ => None,
    }
}
