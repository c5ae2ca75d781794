//! Figures from /proc: what the schedd's process uses, and whether the daemons run at all.

use super::reading::ratio;
use super::window::Window;
use super::{NEEDS_TWO_SAMPLES, Reading, Readings, catalogue as metric};
use crate::measure::sample::{HaltedDaemon, Sample};
use crate::os::host::Fact;
use crate::os::host::process::ResourceUsage;

/// A daemon counts as stuck once it has not run for this long. A shorter halt may be only one slow
/// fsync.
const MIN_STUCK_SECONDS: f64 = 2.5;

/// Takes one figure from the usage of a process.
type UsageFigure = fn(&ResourceUsage) -> Fact<f64>;

/// Sets the readings for the schedd's CPU, memory, file descriptors and disk I/O.
pub fn fill(readings: &mut Readings, window: &Window) {
    let mut set = |metric, value| readings.set(metric, Reading::measured(value, "/proc"));

    set(&metric::CPU, rate(window, |usage| Ok(usage.cpu_seconds)));
    set(&metric::CORE_WAIT, rate(window, core_wait_seconds));
    set(&metric::IO_READ_RATE, rate(window, bytes_read));
    set(&metric::IO_WRITE_RATE, rate(window, bytes_written));

    set(
        &metric::CPU_LIMIT,
        latest(window, |usage| Ok(usable_cores(usage))),
    );
    set(
        &metric::MEMORY,
        latest(window, |usage| Ok(usage.resident_bytes as f64)),
    );
    set(
        &metric::MEMORY_LIMIT,
        latest(window, |usage| Ok(usage.memory_limit as f64)),
    );
    set(&metric::DESCRIPTORS, latest(window, descriptors));
    set(&metric::DESCRIPTOR_LIMIT, latest(window, descriptor_limit));
}

/// Returns a figure as it is in the latest sample.
fn latest(window: &Window, figure_of: UsageFigure) -> Fact<f64> {
    figure_of(window.latest.process.as_ref()?)
}

/// Returns how much a total rose per second. Samples from before a restart of the schedd are left
/// out.
fn rate(window: &Window, total_of: UsageFigure) -> Fact<f64> {
    let last = window.latest.process.as_ref()?;
    for sample in &window.samples {
        if let Ok(first) = &sample.process
            && first.identity == last.identity
        {
            let increase = (total_of(last)? - total_of(first)?).max(0.0);
            let elapsed = window.latest.time - sample.time;
            return ratio(increase, elapsed, NEEDS_TWO_SAMPLES);
        }
    }
    Err(NEEDS_TWO_SAMPLES.to_owned())
}

fn core_wait_seconds(usage: &ResourceUsage) -> Fact<f64> {
    Ok(usage
        .core_wait_seconds
        .ok_or("this kernel does not count it")?)
}

fn bytes_read(usage: &ResourceUsage) -> Fact<f64> {
    let (read, _) = usage.io.clone()?;
    Ok(read as f64)
}

fn bytes_written(usage: &ResourceUsage) -> Fact<f64> {
    let (_, written) = usage.io.clone()?;
    Ok(written as f64)
}

/// Returns how many cores the schedd can use. It has one thread, so a larger quota does not help.
fn usable_cores(usage: &ResourceUsage) -> f64 {
    usage.cpu_quota.unwrap_or(1.0).min(1.0)
}

fn descriptors(usage: &ResourceUsage) -> Fact<f64> {
    Ok(usage.descriptors.clone()? as f64)
}

fn descriptor_limit(usage: &ResourceUsage) -> Fact<f64> {
    let limit = usage.descriptor_limit.ok_or("there is no limit")?;
    Ok(limit as f64)
}

/// Returns for how many seconds, up to the latest sample, the kernel has not given the schedd a
/// core. It is 0 on a kernel that does not count this.
pub fn seconds_without_running(window: &Window) -> f64 {
    let Some(latest_wakeups) = wakeups(window.latest) else {
        return 0.0;
    };
    seconds_true(window, |sample| wakeups(sample) == Some(latest_wakeups))
}

fn wakeups(sample: &Sample) -> Option<u64> {
    sample.process.as_ref().ok()?.wakeups
}

/// Lists the master's other daemons that are halted now, and have been for some seconds.
pub fn stuck_daemons(window: &Window) -> Vec<HaltedDaemon> {
    let mut stuck = Vec::new();
    for daemon in &window.latest.halted_daemons {
        let seconds_halted = seconds_true(window, |sample| sample.halted_daemons.contains(daemon));
        if seconds_halted >= MIN_STUCK_SECONDS {
            stuck.push(daemon.clone());
        }
    }
    stuck
}

/// Returns for how many seconds, up to the latest sample, `condition` was true of every sample.
fn seconds_true(window: &Window, condition: impl Fn(&Sample) -> bool) -> f64 {
    let mut seconds = 0.0;
    for sample in window.samples.iter().rev() {
        if !condition(sample) {
            break;
        }
        seconds = window.latest.time - sample.time;
    }
    seconds
}
