//! The rest of the host: its pressure, its other processes and its NFS servers.

use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;

use super::reading::ratio;
use super::window::Window;
use super::{NEEDS_TWO_SAMPLES, Reading, Readings, catalogue as metric};
use crate::htcondor::Timed;
use crate::measure::sample::{Neighbour, Pressure, Sample};
use crate::os::host::Fact;
use crate::os::host::mounts::Mount;

#[derive(Clone, Debug, Serialize)]
pub struct Survey {
    pub age: f64,
    pub processes: Vec<Neighbour>,
}

#[derive(Clone, Debug, Serialize)]
pub struct NfsMount {
    pub mount: String,
    pub server: Option<String>,
    /// Those that were completed in the window, the most time first.
    pub calls: Vec<NfsCall>,
}

#[derive(Clone, Debug, Serialize)]
pub struct NfsCall {
    pub call: String,
    pub count: f64,
    pub latency: f64,
}

pub fn fill(readings: &mut Readings, window: &Window) {
    let share = |total: fn(&Pressure) -> f64| -> Fact<f64> {
        let last = window.latest.pressure.as_ref().map_err(Clone::clone)?;
        let mut earlier = window
            .samples
            .iter()
            .filter_map(|sample| Some((sample.time, sample.pressure.as_ref().ok()?)));
        let (start, first) = earlier.next().ok_or(NEEDS_TWO_SAMPLES)?;
        Ok(ratio(
            total(last) - total(first),
            window.latest.time - start,
            NEEDS_TWO_SAMPLES,
        )?
        .clamp(0.0, 1.0))
    };
    for (metric, figure) in [
        (&metric::CPU_PRESSURE, share(|pressure| pressure.cpu)),
        (&metric::IO_PRESSURE, share(|pressure| pressure.io)),
        (&metric::MEMORY_PRESSURE, share(|pressure| pressure.memory)),
    ] {
        readings.set(metric, Reading::measured(figure, "/proc/pressure"));
    }
}

/// Surveys are rare, so the newest can be from before the window.
pub fn newest_survey(history: &VecDeque<Sample>, now: f64) -> Option<Survey> {
    let survey = |sample: &Sample| {
        Some(Survey {
            age: now - sample.time,
            processes: sample.neighbours.clone()?,
        })
    };
    history.iter().rev().find_map(survey)
}

pub fn nfs_mounts(window: &Window) -> Vec<NfsMount> {
    let mut mounts: BTreeMap<&str, BTreeMap<&str, Timed>> = BTreeMap::new();
    for activity in window.samples.iter().skip(1).flat_map(|sample| &sample.nfs) {
        let calls = mounts.entry(&activity.mount).or_default();
        for (call, timed) in &activity.calls {
            let total = calls.entry(call).or_default();
            total.count += timed.count;
            total.seconds += timed.seconds;
        }
    }
    let describe = |(point, calls): (&str, BTreeMap<&str, Timed>)| {
        let mut calls: Vec<(&str, Timed)> = calls
            .into_iter()
            .filter(|(_, timed)| timed.count > 0.0)
            .collect();
        calls.sort_by(|(_, one), (_, other)| other.seconds.total_cmp(&one.seconds));
        let call = |(call, timed): (&str, Timed)| NfsCall {
            call: call.to_owned(),
            count: timed.count,
            latency: timed.seconds / timed.count,
        };
        let server = find_mount(window, point)
            .and_then(Mount::nfs_server)
            .map(str::to_owned);
        NfsMount {
            mount: point.to_owned(),
            server,
            calls: calls.into_iter().map(call).collect(),
        }
    };
    mounts.into_iter().map(describe).collect()
}

fn find_mount<'a>(window: &Window<'a>, point: &str) -> Option<&'a Mount> {
    let waited_on = window
        .samples
        .iter()
        .flat_map(|sample| &sample.waits)
        .flat_map(|waits| &waits.mounts);
    let places = window.samples.iter().flat_map(|sample| &sample.places);
    let under_places = places
        .flat_map(|place| &place.volume)
        .map(|volume| &volume.mount);
    waited_on
        .chain(under_places)
        .find(|mount| mount.point.to_str() == Some(point))
}
