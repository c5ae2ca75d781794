//! The state of the file systems under the schedd's files.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::reading::ratio;
use super::window::Window;
use super::{NEEDS_TWO_SAMPLES, Reading};
use crate::measure::sample::{Class, Place, Sample};
use crate::os::host::Fact;
use crate::os::host::disks::Disk;
use crate::os::host::mounts::{Mount, Volume};

#[derive(Clone, Debug)]
pub struct Storage {
    /// `Other` is a place that the queue could move to.
    pub class: Class,
    pub path: PathBuf,
    pub offered: bool,
    pub volume: Fact<Volume>,
    pub hung_for: Option<f64>,
    pub hung_mount: Option<Mount>,
    pub disk: Option<Disk>,
    pub utilisation: Reading,
    pub latency: Reading,
    pub until_full: Reading,
    /// The schedd's other files on the same file system.
    pub shares_with: Vec<Class>,
}

/// `history` can reach further back than `window`, which steadies the trend of free space.
pub fn describe(window: &Window, history: &VecDeque<Sample>) -> Vec<Storage> {
    let places = &window.latest.places;
    let holds_the_queue = |place: &Place| {
        places
            .iter()
            .any(|other| other.class == Class::QueueLog && is_beside(place, other))
    };
    let of_interest = places
        .iter()
        .filter(|place| place.class != Class::Other || place.offered || !holds_the_queue(place));
    let described = of_interest.map(|place| {
        let neighbours = places.iter().filter(|other| {
            other.class != place.class && other.class != Class::Other && is_beside(place, other)
        });
        let activity = disk_activity(place, window);
        let figure = |of: fn(Disk, f64) -> Fact<f64>| {
            Reading::measured(
                activity
                    .clone()
                    .and_then(|(rise, seconds)| of(rise, seconds)),
                "/proc/diskstats",
            )
        };
        Storage {
            class: place.class,
            path: place.path.clone(),
            offered: place.offered,
            volume: place.volume.clone(),
            hung_for: place.hung_for,
            hung_mount: place.hung_mount.clone(),
            disk: place.disk.clone(),
            utilisation: figure(|rise, seconds| {
                Ok(ratio(rise.busy_ms as f64 / 1000.0, seconds, NEEDS_TWO_SAMPLES)?.min(1.0))
            }),
            latency: figure(|rise, _| {
                let why_not = if rise.requests == 0 {
                    "no requests in this window"
                } else {
                    "they were not timed"
                };
                Ok(rise.mean_request_seconds().ok_or(why_not)?)
            }),
            until_full: Reading::estimated(until_full(place, history), "the trend of free space"),
            shares_with: neighbours.map(|other| other.class).collect(),
        }
    });
    described.collect()
}

fn is_beside(one: &Place, other: &Place) -> bool {
    matches!((&one.volume, &other.volume), (Ok(one), Ok(other)) if one.mount.device == other.mount.device)
}

/// The rise of the disk's counters, and the seconds that it took.
fn disk_activity(place: &Place, window: &Window) -> Fact<(Disk, f64)> {
    place.volume.as_ref().map_err(Clone::clone)?;
    let last = place
        .disk
        .as_ref()
        .ok_or("it is on no block device of this host")?;
    let earliest = window.samples.iter().find_map(|sample| {
        Some((
            sample.time,
            sample
                .places
                .iter()
                .filter_map(|earlier| earlier.disk.as_ref())
                .find(|disk| disk.name == last.name)?,
        ))
    });
    let (start, first) = earliest.ok_or(NEEDS_TWO_SAMPLES)?;
    let rise = |counter: fn(&Disk) -> u64| {
        counter(last)
            .checked_sub(counter(first))
            .ok_or("its counters wrapped")
    };
    let disk = Disk {
        name: last.name.clone(),
        requests: rise(|disk| disk.requests)?,
        waited_ms: rise(|disk| disk.waited_ms)?,
        busy_ms: rise(|disk| disk.busy_ms)?,
        drives: Vec::new(),
    };
    Ok((disk, window.latest.time - start))
}

fn until_full(place: &Place, history: &VecDeque<Sample>) -> Fact<f64> {
    let free = |place: &Place| {
        place
            .volume
            .as_ref()
            .map(|volume| volume.free_bytes as f64)
            .map_err(Clone::clone)
    };
    let now = free(place)?;
    let earliest = history
        .iter()
        .flat_map(|sample| &sample.places)
        .find(|earlier| is_beside(place, earlier))
        .unwrap_or(place);
    let use_per_second = ratio(
        free(earliest)? - now,
        place.time - earliest.time,
        NEEDS_TWO_SAMPLES,
    )?;
    ratio(now, use_per_second, "it is not filling")
}
