//! Figures that take more than one source.

use super::statistics::Statistics;
use super::window::{Window, rate};
use super::{Reading, Readings, Share, Stall, WaitShares, catalogue as metric, tool_runs};
use crate::htcondor::config::KnobValues;
use crate::htcondor::knob;
use crate::measure::probe::submit::SubmitProbe;
use crate::measure::sample::{Class, Tool};
use crate::os::host::Fact;

/// By less than this the schedd's own duty cycle and our looks can differ by chance.
const DUTY_TOLERANCE: f64 = 0.1;
/// Seconds by which the schedd's own timers must exceed the sampled stall to replace it.
const STALL_TOLERANCE: f64 = 0.5;

/// Most node logs of DAGs are synced as well, whatever the knobs say.
pub fn syncs_event_logs(knob_values: &KnobValues) -> bool {
    knob_values.flag(knob::ENABLE_USERLOG_FSYNC) == Some(true)
        || knob_values.text(knob::EVENT_LOG).is_some()
            && knob_values.flag(knob::EVENT_LOG_FSYNC) == Some(true)
}

/// The share of `seconds` for which the schedd says that it was busy, while we took it for idle.
pub fn hidden_busy(readings: &Readings, window: &Window, seconds: f64) -> Option<f64> {
    let waits = WaitShares::of(&window.parts(|sample| &sample.waits).ok()?).ok()?;
    let seen = waits.share(|wait| wait.class != Class::Idle) * waits.seconds / seconds;
    let hidden = readings.current(&metric::DUTY_CYCLE)? - seen;
    // Few looks miss more by chance.
    let tolerance = DUTY_TOLERANCE.max(1.5 / (waits.looks as f64).sqrt());
    (hidden > tolerance).then_some(hidden)
}

pub fn fill_growth(readings: &mut Readings, window: &Window) {
    let queue = window.parts(|sample| &sample.queue);
    let growth = rate(&queue, |queue| queue.seconds, |queue| queue.appended_bytes);
    readings.set(
        &metric::QUEUE_LOG_GROWTH,
        Reading::measured(growth, "the queue log"),
    );
    let daemon_log = window.parts(|sample| &sample.daemon_log);
    let lines = rate(&daemon_log, |log| log.seconds, |log| log.lines);
    readings.set(
        &metric::DAEMON_LOG_LINE_RATE,
        Reading::measured(lines, "SchedLog"),
    );
    let bytes = rate(&daemon_log, |log| log.seconds, |log| log.bytes);
    readings.set(
        &metric::DAEMON_LOG_GROWTH,
        Reading::measured(bytes, "SchedLog"),
    );
}

/// Real submits come first, then a probe. Only where real ones cannot be seen is there an estimate.
pub fn fill_latencies(
    readings: &mut Readings,
    window: &Window,
    statistics: &Statistics,
    probe: Option<&SubmitProbe>,
) {
    readings.set(
        &metric::QUERY_LATENCY,
        tool_runs::latency(window, Tool::Query),
    );
    let real = tool_runs::latency(window, Tool::Submit);
    let probed = probe.and_then(|probe| tool_runs::probed_latency(probe, window));
    let latency = match probed {
        _ if real.value.is_some() => real,
        Some(probed) if probed.current().is_some() => probed,
        _ if window.latest.tool_runs.is_err() => statistics.estimate_submit_latency(readings),
        old_probe => old_probe.unwrap_or(real),
    };
    readings.set(&metric::SUBMIT_LATENCY, latency);
}

pub fn fill_stall(
    readings: &mut Readings,
    window: &Window,
    handlers: &Fact<Vec<Share>>,
) -> Option<Stall> {
    let sampled = window
        .parts(|sample| &sample.waits)
        .and_then(|parts| Stall::longest(&parts).ok_or_else(|| "not in this recording".to_owned()));
    // Some call of a handler took at least as long as their mean.
    let means = handlers
        .iter()
        .flatten()
        .filter_map(|handler| Some(handler.share / handler.rate.filter(|rate| *rate > 0.0)?));
    let longest_mean = means.reduce(f64::max);
    let is_longer = |seconds: &f64| {
        sampled
            .as_ref()
            .map_or(true, |stall| *seconds > stall.seconds + STALL_TOLERANCE)
    };
    if let Some(seconds) = longest_mean.filter(is_longer) {
        let reading = Reading::estimated(
            Ok(seconds),
            "at least: the mean of the schedd's slowest handler",
        );
        readings.set(&metric::LONGEST_STALL, reading);
        return Some(Stall {
            seconds,
            waits: Vec::new(),
        });
    }
    let seconds = sampled
        .as_ref()
        .map(|stall| stall.seconds)
        .map_err(Clone::clone);
    readings.set(
        &metric::LONGEST_STALL,
        Reading::measured(seconds, "/proc/PID/syscall, sampled"),
    );
    sampled.ok()
}
