//! Where the queue log could go.

use std::path::{Path, PathBuf};

use super::Evidence;
use crate::htcondor::knob;
use crate::measure::metrics::{Storage, catalogue as metric};
use crate::measure::probe::disk;
use crate::measure::sample::Class;
use crate::os::host::mounts::Volume;
use crate::os::units;

/// A journalled sync takes about this many requests to the device.
const REQUESTS_PER_SYNC: f64 = 3.0;
/// The default time between compactions, at its longest.
const COMPACTION_PERIOD: f64 = 86_400.0;

pub struct Place<'a> {
    pub storage: &'a Storage,
    pub volume: &'a Volume,
    pub sync: Option<SyncTime>,
}

#[derive(Clone, Copy)]
pub struct SyncTime {
    pub seconds: f64,
    pub probed: bool,
}

impl SyncTime {
    pub fn describe(self) -> String {
        let how = if self.probed {
            "probed"
        } else {
            "estimated from the device's mean since boot"
        };
        format!("{} a sync ({how})", units::seconds(self.seconds))
    }
}

impl Place<'_> {
    pub fn queue_log(&self) -> PathBuf {
        self.storage.path.join("job_queue.log")
    }
}

#[derive(Default)]
pub struct Places<'a> {
    /// The best first.
    pub on_disk: Vec<Place<'a>>,
    pub in_memory: Option<Place<'a>>,
    /// A sentence for each offered folder that will not do.
    pub rejected: Vec<String>,
}

impl<'a> Evidence<'a> {
    /// Where files of this class are now.
    pub(super) fn place_of(&self, class: Class) -> Option<Place<'a>> {
        self.metrics
            .storage
            .iter()
            .filter(|storage| storage.class == class)
            .find_map(|storage| self.place(storage))
    }

    fn place(&self, storage: &'a Storage) -> Option<Place<'a>> {
        let is_here =
            |folder: &Path| folder == storage.path || Some(folder) == storage.path.parent();
        let probed = self
            .disk_probes
            .iter()
            .find(|probe| is_here(&probe.path))
            .map(|probe| SyncTime {
                seconds: probe.p50,
                probed: true,
            });
        let request = storage
            .disk
            .as_ref()
            .and_then(|disk| disk.mean_request_seconds());
        let by_device = request.map(|seconds| SyncTime {
            seconds: REQUESTS_PER_SYNC * seconds,
            probed: false,
        });
        Some(Place {
            storage,
            volume: storage.volume.as_ref().ok()?,
            sync: probed.or(by_device),
        })
    }

    /// Other file systems than that of `current`, where a sync takes at most `slowest`.
    /// The admin's word that a folder is fast stands unless a probe says otherwise.
    pub(super) fn places_better_than(&self, current: &Place, slowest: f64) -> Places<'a> {
        let mut places = Places::default();
        for storage in self
            .metrics
            .storage
            .iter()
            .filter(|storage| storage.class == Class::Other)
        {
            let judged = self
                .place(storage)
                .ok_or_else(|| storage.volume.clone().err().unwrap_or_default());
            match judged.and_then(|place| {
                self.objection(&place, current, slowest)
                    .map_or(Ok(place), Err)
            }) {
                Ok(place) if place.volume.mount.is_in_memory() => places.in_memory = Some(place),
                Ok(place) => places.on_disk.push(place),
                Err(why) if storage.offered => places
                    .rejected
                    .push(format!("{} will not do: {why}.", storage.path.display())),
                Err(_) => {}
            }
        }
        let rank = |place: &Place| {
            let probed = place
                .sync
                .filter(|sync| sync.probed)
                .map_or(f64::INFINITY, |sync| sync.seconds);
            (
                !place.storage.offered,
                probed,
                place.storage.utilisation.value.unwrap_or(0.0),
                -(place.volume.free_bytes as f64),
            )
        };
        places.on_disk.sort_by(|one, other| {
            rank(one)
                .partial_cmp(&rank(other))
                .unwrap_or(std::cmp::Ordering::Equal)
        });
        places
    }

    fn compaction_period(&self) -> f64 {
        self.knob_values
            .number(knob::QUEUE_CLEAN_INTERVAL)
            .unwrap_or(COMPACTION_PERIOD)
    }

    /// The log grows until it is compacted.
    pub(super) fn doubt_about_room(&self, place: &Place) -> Option<String> {
        let (free, period) = (place.volume.free_bytes, self.compaction_period());
        let Some(growth) = self.current(&metric::QUEUE_LOG_GROWTH) else {
            return Some(format!(
                "The log's growth was not seen, so see that {} is room enough.",
                units::bytes(free)
            ));
        };
        let until_full = Some(free as f64 / growth).filter(|seconds| *seconds < period)?;
        Some(format!(
            "If this load lasts, the log fills the {} free there in {}, which kills the schedd. \
             Set QUEUE_CLEAN_INTERVAL well below that.",
            units::bytes(free),
            units::age(until_full)
        ))
    }

    fn objection(&self, place: &Place, current: &Place, slowest: f64) -> Option<String> {
        let (mount, free) = (&place.volume.mount, place.volume.free_bytes);
        // A burst does not last all day, so an hour of it is the least that must fit.
        let growth = self.current(&metric::QUEUE_LOG_GROWTH).unwrap_or(0.0)
            * self.compaction_period().min(3600.0);
        let in_spool = self
            .place_of(Class::Spool)
            .is_some_and(|spool| place.volume.path.starts_with(&spool.volume.path));
        let trusted = place
            .sync
            .filter(|sync| sync.probed || !place.storage.offered);
        let disks = place
            .storage
            .disk
            .as_ref()
            .zip(current.storage.disk.as_ref());
        let is_probed = place.sync.is_some_and(|sync| sync.probed);
        let shared_drive = disks
            .and_then(|(one, other)| one.shared_drive(other))
            .filter(|_| !is_probed);
        Some(if mount.device == current.volume.mount.device {
            format!("it is on the same file system, {}", mount.label())
        } else if let Some(drive) = shared_drive {
            format!("it is on the same physical disk, {drive}")
        } else if in_spool {
            "it is inside SPOOL, where condor_preen deletes what it does not know".to_owned()
        } else if mount.is_on_the_network() || mount.read_only {
            format!(
                "{} is {}",
                mount.label(),
                if mount.read_only {
                    "read-only"
                } else {
                    "on the network"
                }
            )
        } else if disk::is_nearly_full(place.volume) || (free as f64) < growth {
            format!(
                "{} free is too little, and a full queue disk kills the schedd",
                units::bytes(free)
            )
        } else if let Some(sync) = trusted.filter(|sync| sync.seconds > slowest) {
            format!("it is not much faster, at {}", sync.describe())
        } else if trusted.is_none() && !place.storage.offered {
            "its speed is not known".to_owned()
        } else {
            return None;
        })
    }
}
