//! Figures about the filesystems and disks under the schedd's files.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::reading::ratio;
use super::window::Window;
use super::{NEEDS_TWO_SAMPLES, Reading};
use crate::measure::sample::{Class, Sample, StoragePlace};
use crate::os::host::Fact;
use crate::os::host::disks::Disk;
use crate::os::host::mounts::{Mount, Volume};

const DISK_SOURCE: &str = "/proc/diskstats";

/// One path that the schedd uses or could use, with the state of its filesystem and disk.
#[derive(Clone, Debug)]
pub struct Storage {
    /// What the schedd keeps at the path. `Other` is a directory that the queue could move to.
    pub class: Class,
    pub path: PathBuf,
    /// Whether the admin named the path as a directory for the queue.
    pub offered: bool,
    pub volume: Fact<Volume>,
    /// Seconds for which the filesystem has not answered.
    pub hung_for: Option<f64>,
    /// The mount that does not answer.
    pub hung_mount: Option<Mount>,
    pub disk: Option<Disk>,
    /// The share of the window in which the disk had a request in flight.
    pub utilisation: Reading,
    /// The mean seconds per request to the disk.
    pub latency: Reading,
    /// Seconds until the filesystem is full, if it keeps filling at the same rate.
    pub until_full: Reading,
    /// The schedd's other files on the same filesystem.
    pub shares_with: Vec<Class>,
}

/// Describes the storage under each path of the latest sample.
///
/// `history` can reach further back than `window`, which steadies the trend of free space.
pub fn describe(window: &Window, history: &VecDeque<Sample>) -> Vec<Storage> {
    let places = &window.latest.places;

    let mut described = Vec::new();
    for place in places {
        let shares_with = other_files_on_filesystem(place, places);

        // Moving the queue within its own filesystem gains nothing.
        let is_unrequested_spare = place.class == Class::Other && !place.offered;
        if is_unrequested_spare && shares_with.contains(&Class::QueueLog) {
            continue;
        }

        let activity = DiskActivity::under(place, window);
        described.push(Storage {
            class: place.class,
            path: place.path.clone(),
            offered: place.offered,
            volume: place.volume.clone(),
            hung_for: place.hung_for,
            hung_mount: place.hung_mount.clone(),
            disk: place.disk.clone(),
            utilisation: Reading::measured(utilisation(&activity), DISK_SOURCE),
            latency: Reading::measured(latency(&activity), DISK_SOURCE),
            until_full: Reading::estimated(until_full(place, history), "the trend of free space"),
            shares_with,
        });
    }
    described
}

/// Lists the other kinds of file that the schedd keeps on the filesystem of `place`.
fn other_files_on_filesystem(place: &StoragePlace, places: &[StoragePlace]) -> Vec<Class> {
    places
        .iter()
        .filter(|other| other.class != place.class && other.class != Class::Other)
        .filter(|other| is_same_filesystem(place, other))
        .map(|other| other.class)
        .collect()
}

/// Whether both paths are known to be on one filesystem.
fn is_same_filesystem(one: &StoragePlace, other: &StoragePlace) -> bool {
    match (&one.volume, &other.volume) {
        (Ok(one), Ok(other)) => one.mount.device == other.mount.device,
        _ => false,
    }
}

/// What a disk did during the window.
struct DiskActivity {
    /// How much each of the disk's counters rose.
    increase: Disk,
    /// The time over which they rose.
    seconds: f64,
}

impl DiskActivity {
    /// Measures the disk under `place`, from the first sample of the window that has that disk.
    fn under(place: &StoragePlace, window: &Window) -> Fact<Self> {
        if let Err(reason) = &place.volume {
            return Err(reason.clone());
        }
        let last = place
            .disk
            .as_ref()
            .ok_or("not on a block device of this host")?;

        for sample in &window.samples {
            if let Some(first) = find_disk(sample, &last.name) {
                return Ok(Self {
                    increase: counter_increase(first, last).ok_or("the disk's counters wrapped")?,
                    seconds: window.latest.time - sample.time,
                });
            }
        }
        Err(NEEDS_TWO_SAMPLES.to_owned())
    }
}

fn find_disk<'a>(sample: &'a Sample, name: &str) -> Option<&'a Disk> {
    sample
        .places
        .iter()
        .filter_map(|place| place.disk.as_ref())
        .find(|disk| disk.name == name)
}

/// Subtracts the counters of `first` from those of `last`. It gives `None` if any has wrapped.
fn counter_increase(first: &Disk, last: &Disk) -> Option<Disk> {
    Some(Disk {
        name: last.name.clone(),
        requests: last.requests.checked_sub(first.requests)?,
        waited_ms: last.waited_ms.checked_sub(first.waited_ms)?,
        busy_ms: last.busy_ms.checked_sub(first.busy_ms)?,
        drives: Vec::new(),
    })
}

fn utilisation(activity: &Fact<DiskActivity>) -> Fact<f64> {
    let activity = activity.as_ref()?;
    let busy_seconds = activity.increase.busy_ms as f64 / 1000.0;
    Ok(ratio(busy_seconds, activity.seconds, NEEDS_TWO_SAMPLES)?.min(1.0))
}

fn latency(activity: &Fact<DiskActivity>) -> Fact<f64> {
    let increase = &activity.as_ref()?.increase;
    if increase.requests == 0 {
        return Err("no requests in this window".to_owned());
    }
    Ok(increase
        .mean_request_seconds()
        .ok_or("the kernel did not time the requests")?)
}

/// Estimates the seconds until the filesystem of `place` is full, from the oldest sample of that
/// filesystem in `history`.
fn until_full(place: &StoragePlace, history: &VecDeque<Sample>) -> Fact<f64> {
    let free_now = free_bytes(place)?;
    let oldest = history
        .iter()
        .flat_map(|sample| &sample.places)
        .find(|earlier| is_same_filesystem(place, earlier))
        .unwrap_or(place);

    let bytes_used = free_bytes(oldest)? - free_now;
    let bytes_per_second = ratio(bytes_used, place.time - oldest.time, NEEDS_TWO_SAMPLES)?;
    ratio(free_now, bytes_per_second, "the filesystem is not filling")
}

fn free_bytes(place: &StoragePlace) -> Fact<f64> {
    Ok(place.volume.as_ref()?.free_bytes as f64)
}
