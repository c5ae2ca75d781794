//! What the schedd's process uses, and whether it and its fellow daemons run at all.

use super::reading::ratio;
use super::window::Window;
use super::{NEEDS_TWO_SAMPLES, Reading, Readings, catalogue as metric};
use crate::measure::sample::{HaltedDaemon, Sample};
use crate::os::host::Fact;
use crate::os::host::process::Usage;

/// Seconds. One slow sync can take less.
const STUCK_AFTER: f64 = 2.5;

pub fn fill(readings: &mut Readings, window: &Window) {
    let now = |gauge: fn(&Usage) -> Fact<f64>| {
        gauge(window.latest.process.as_ref().map_err(Clone::clone)?)
    };
    let per_second = |total: fn(&Usage) -> Fact<f64>| {
        let last = window.latest.process.as_ref().map_err(Clone::clone)?;
        let mut same_process = window
            .samples
            .iter()
            .filter_map(|sample| Some((sample.time, sample.process.as_ref().ok()?)));
        let (start, first) = same_process
            .find(|(_, usage)| usage.identity == last.identity)
            .ok_or(NEEDS_TWO_SAMPLES)?;
        ratio(
            (total(last)? - total(first)?).max(0.0),
            window.latest.time - start,
            NEEDS_TWO_SAMPLES,
        )
    };
    for (metric, figure) in [
        (&metric::CPU, per_second(|usage| Ok(usage.cpu_seconds))),
        (
            &metric::CORE_WAIT,
            per_second(|usage| {
                Ok(usage
                    .core_wait_seconds
                    .ok_or("this kernel does not count it")?)
            }),
        ),
        (
            &metric::IO_READ_RATE,
            per_second(|usage| Ok(usage.io.clone()?.0 as f64)),
        ),
        (
            &metric::IO_WRITE_RATE,
            per_second(|usage| Ok(usage.io.clone()?.1 as f64)),
        ),
        (
            &metric::CPU_LIMIT,
            now(|usage| Ok(usage.cpu_quota.unwrap_or(1.0).min(1.0))),
        ),
        (
            &metric::MEMORY,
            now(|usage| Ok(usage.resident_bytes as f64)),
        ),
        (
            &metric::MEMORY_LIMIT,
            now(|usage| Ok(usage.memory_limit as f64)),
        ),
        (
            &metric::DESCRIPTORS,
            now(|usage| Ok(usage.descriptors.clone()? as f64)),
        ),
        (
            &metric::DESCRIPTOR_LIMIT,
            now(|usage| Ok(usage.descriptor_limit.ok_or("there is no limit")? as f64)),
        ),
    ] {
        readings.set(metric, Reading::measured(figure, "/proc"));
    }
}

/// Seconds up to the latest sample for which `holds` was true of each.
fn lasted(window: &Window, holds: impl Fn(&Sample) -> bool) -> f64 {
    let since = window
        .samples
        .iter()
        .rev()
        .take_while(|sample| holds(sample))
        .last();
    since.map_or(0.0, |since| window.latest.time - since.time)
}

pub fn motionless_for(window: &Window) -> f64 {
    let wakeups = |sample: &Sample| sample.process.as_ref().ok()?.wakeups;
    let Some(now) = wakeups(window.latest) else {
        return 0.0;
    };
    lasted(window, |sample| wakeups(sample) == Some(now))
}

pub fn stuck_daemons(window: &Window) -> Vec<HaltedDaemon> {
    let mut daemons = window.latest.halted_daemons.clone();
    daemons.retain(|daemon| {
        lasted(window, |sample| sample.halted_daemons.contains(daemon)) >= STUCK_AFTER
    });
    daemons
}
