//! Figures about the rest of the host: its pressure, its other processes and its NFS mounts.

use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;

use super::reading::ratio;
use super::window::Window;
use super::{NEEDS_TWO_SAMPLES, Reading, Readings, catalogue as metric};
use crate::htcondor::TimedCount;
use crate::measure::sample::{Neighbour, Pressure, Sample};
use crate::os::host::Fact;
use crate::os::host::mounts::Mount;

/// The host's other processes, as they were when they were last listed.
#[derive(Clone, Debug, Serialize)]
pub struct NeighbourList {
    /// Seconds since the list was made.
    pub age: f64,
    pub processes: Vec<Neighbour>,
}

/// The activity of one NFS mount over the window.
#[derive(Clone, Debug, Serialize)]
pub struct NfsMount {
    /// The mount point.
    pub mount: String,
    pub server: Option<String>,
    /// The kinds of call that completed in the window, the one that took the most time first.
    pub calls: Vec<NfsCall>,
}

/// The calls of one kind that completed on an NFS mount.
#[derive(Clone, Debug, Serialize)]
pub struct NfsCall {
    /// The name of the NFS operation.
    pub call: String,
    pub count: f64,
    /// The mean seconds per call.
    pub latency: f64,
}

/// Sets the readings for the host's CPU, I/O and memory pressure.
pub fn fill_pressure(readings: &mut Readings, window: &Window) {
    let mut set = |metric, share| readings.set(metric, Reading::measured(share, "/proc/pressure"));
    set(
        &metric::CPU_PRESSURE,
        stalled_share(window, |pressure| pressure.cpu),
    );
    set(
        &metric::IO_PRESSURE,
        stalled_share(window, |pressure| pressure.io),
    );
    set(
        &metric::MEMORY_PRESSURE,
        stalled_share(window, |pressure| pressure.memory),
    );
}

/// Returns the share of the window in which some process waited for a resource. `total_of` picks
/// that resource's total, in seconds.
fn stalled_share(window: &Window, total_of: fn(&Pressure) -> f64) -> Fact<f64> {
    let last = window.latest.pressure.as_ref()?;
    for sample in &window.samples {
        if let Ok(first) = &sample.pressure {
            let stalled = total_of(last) - total_of(first);
            let elapsed = window.latest.time - sample.time;
            return Ok(ratio(stalled, elapsed, NEEDS_TWO_SAMPLES)?.clamp(0.0, 1.0));
        }
    }
    Err(NEEDS_TWO_SAMPLES.to_owned())
}

/// Finds the newest list of the host's other processes. Such lists are made rarely, so it can be
/// from before the window.
pub fn newest_neighbours(history: &VecDeque<Sample>, now: f64) -> Option<NeighbourList> {
    for sample in history.iter().rev() {
        if let Some(processes) = &sample.neighbours {
            return Some(NeighbourList {
                age: now - sample.time,
                processes: processes.clone(),
            });
        }
    }
    None
}

/// Adds up the NFS calls of the window, by mount and by kind of call.
pub fn nfs_mounts(window: &Window) -> Vec<NfsMount> {
    let mut totals_by_mount: BTreeMap<&str, BTreeMap<&str, TimedCount>> = BTreeMap::new();
    for activity in window.samples_after_start().flat_map(|sample| &sample.nfs) {
        let totals = totals_by_mount.entry(&activity.mount).or_default();
        for (call, timed) in &activity.calls {
            let total = totals.entry(call).or_default();
            total.count += timed.count;
            total.seconds += timed.seconds;
        }
    }

    let mut mounts = Vec::new();
    for (mount_point, totals) in totals_by_mount {
        let server = find_mount(window, mount_point).and_then(Mount::nfs_server);
        mounts.push(NfsMount {
            mount: mount_point.to_owned(),
            server: server.map(str::to_owned),
            calls: ranked_calls(totals),
        });
    }
    mounts
}

/// Lists the kinds of call that completed at least once, the one that took the most time first.
fn ranked_calls(totals: BTreeMap<&str, TimedCount>) -> Vec<NfsCall> {
    let mut totals: Vec<(&str, TimedCount)> = totals.into_iter().collect();
    totals.retain(|(_, total)| total.count > 0.0);
    totals.sort_by(|(_, one), (_, other)| other.seconds.total_cmp(&one.seconds));

    let mut calls = Vec::new();
    for (call, total) in totals {
        calls.push(NfsCall {
            call: call.to_owned(),
            count: total.count,
            latency: total.seconds / total.count,
        });
    }
    calls
}

/// Finds a mount among those that the schedd waited on, or that hold its files.
fn find_mount<'a>(window: &Window<'a>, mount_point: &str) -> Option<&'a Mount> {
    let waited_on = window
        .samples
        .iter()
        .filter_map(|sample| sample.waits.as_ref().ok())
        .flat_map(|waits| &waits.mounts);
    let holding_files = window
        .samples
        .iter()
        .flat_map(|sample| &sample.places)
        .filter_map(|place| place.volume.as_ref().ok())
        .map(|volume| &volume.mount);
    waited_on
        .chain(holding_files)
        .find(|mount| mount.point.to_str() == Some(mount_point))
}
