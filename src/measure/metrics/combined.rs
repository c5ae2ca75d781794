//! Figures that take more than one source, or that choose the best of several.

use super::statistics::Statistics;
use super::window::Window;
use super::{
    LongestStall, Reading, Readings, SAMPLED_SYSCALLS, Share, WaitShares, catalogue as metric,
    tool_runs,
};
use crate::htcondor::config::KnobValues;
use crate::htcondor::knob;
use crate::measure::probe::submit::SubmitProbe;
use crate::measure::sample::{Class, Tool, Wait};
use crate::os::host::Fact;
use crate::os::host::call::Call;

/// The schedd's own duty cycle and the sampled one can always differ by this much by chance.
const MIN_DUTY_TOLERANCE: f64 = 0.1;
/// A share that is sampled n times has a standard error of at most 0.5 / sqrt(n). Three standard
/// errors are this, divided by sqrt(n).
const SAMPLING_TOLERANCE: f64 = 1.5;
/// The schedd's own timers replace the sampled stall only if they exceed it by this much.
const STALL_TOLERANCE_SECONDS: f64 = 0.5;

/// Whether the knobs make the schedd fsync job logs or the event log.
///
/// Most node logs of DAGs are fsynced as well, whatever the knobs say.
pub fn syncs_event_logs(knob_values: &KnobValues) -> bool {
    let syncs_job_logs = knob_values.flag(knob::ENABLE_USERLOG_FSYNC) == Some(true);
    let has_event_log = knob_values.text(knob::EVENT_LOG).is_some();
    let syncs_event_log = has_event_log && knob_values.flag(knob::EVENT_LOG_FSYNC) == Some(true);
    syncs_job_logs || syncs_event_log
}

/// Whether sampling saw an fsync of a job log, as of the node log of a DAG that runs elsewhere.
pub fn saw_fsyncs_of_job_logs(waits: &Fact<WaitShares>) -> bool {
    let is_such_an_fsync = |wait: &Wait| wait.call == Call::Fsync && wait.class == Class::JobLog;
    waits
        .as_ref()
        .is_ok_and(|waits| waits.share(is_such_an_fsync) > 0.0)
}

/// Returns the share of time that the schedd counted as busy, but that sampling saw as idle. It is
/// `None` if chance can explain the difference.
///
/// The schedd's counters span `counted_seconds`, and `window` must cover that time.
pub fn hidden_busy(readings: &Readings, window: &Window, counted_seconds: f64) -> Option<f64> {
    let waits = WaitShares::in_window(window).ok()?;
    let busy_seconds = waits.share(|wait| wait.class != Class::Idle) * waits.seconds;
    let sampled_duty_cycle = busy_seconds / counted_seconds;
    let hidden = readings.current(&metric::DUTY_CYCLE)? - sampled_duty_cycle;

    let tolerance = MIN_DUTY_TOLERANCE.max(SAMPLING_TOLERANCE / (waits.looks as f64).sqrt());
    (hidden > tolerance).then_some(hidden)
}

/// Sets the readings for how fast the queue log and SchedLog grow.
pub fn fill_log_growth(readings: &mut Readings, window: &Window) {
    let queue_log_bytes = window.queue_log_rate(|queue| queue.appended_bytes);
    readings.set(
        &metric::QUEUE_LOG_GROWTH,
        Reading::measured(queue_log_bytes, "the queue log"),
    );

    let lines = window.daemon_log_rate(|log| log.lines);
    readings.set(
        &metric::DAEMON_LOG_LINE_RATE,
        Reading::measured(lines, "SchedLog"),
    );

    let bytes = window.daemon_log_rate(|log| log.bytes);
    readings.set(
        &metric::DAEMON_LOG_GROWTH,
        Reading::measured(bytes, "SchedLog"),
    );
}

/// Sets the readings for how long `condor_q` and `condor_submit` take.
///
/// The readings from the schedd's counters and for job logs must be set already, because the
/// estimate of the submit latency uses them.
pub fn fill_latencies(
    readings: &mut Readings,
    window: &Window,
    statistics: &Statistics,
    probe: Option<&SubmitProbe>,
) {
    let query = tool_runs::latency(window, Tool::Query);
    readings.set(&metric::QUERY_LATENCY, query);

    let submit = submit_latency(readings, window, statistics, probe);
    readings.set(&metric::SUBMIT_LATENCY, submit);
}

/// Picks the best source for the submit latency. Real submits come first, and then a current probe.
/// There is an estimate only where real submits cannot be seen at all.
fn submit_latency(
    readings: &Readings,
    window: &Window,
    statistics: &Statistics,
    probe: Option<&SubmitProbe>,
) -> Reading {
    let real = tool_runs::latency(window, Tool::Submit);
    if real.value.is_some() {
        return real;
    }

    let probed = probe.and_then(|probe| tool_runs::probed_latency(probe, window));
    let has_current_probe = probed.as_ref().and_then(Reading::current).is_some();
    let can_see_real_submits = window.latest.tool_runs.is_ok();
    if !has_current_probe && !can_see_real_submits {
        return statistics.estimate_submit_latency(readings);
    }
    probed.unwrap_or(real)
}

/// Sets the reading for the longest stall, and returns that stall.
///
/// The sampled stall is used unless the schedd's own timers prove a clearly longer one.
pub fn fill_longest_stall(
    readings: &mut Readings,
    window: &Window,
    handlers: &[Share],
) -> Option<LongestStall> {
    let sampled = sampled_stall(window);

    // At least one call of a handler took as long as the mean of its calls.
    if let Some(seconds) = longest_mean_call(handlers) {
        let is_clearly_longer = match &sampled {
            Ok(stall) => seconds > stall.seconds + STALL_TOLERANCE_SECONDS,
            Err(_) => true,
        };
        if is_clearly_longer {
            let source = "at least the mean time of the schedd's slowest handler";
            readings.set(
                &metric::LONGEST_STALL,
                Reading::estimated(Ok(seconds), source),
            );
            return Some(LongestStall {
                seconds,
                waits: Vec::new(),
            });
        }
    }

    let reading = match &sampled {
        Ok(stall) => Reading::measured(Ok(stall.seconds), SAMPLED_SYSCALLS),
        Err(reason) => Reading::unavailable(reason, SAMPLED_SYSCALLS),
    };
    readings.set(&metric::LONGEST_STALL, reading);
    sampled.ok()
}

fn sampled_stall(window: &Window) -> Fact<LongestStall> {
    let parts = window.parts(|sample| &sample.waits)?;
    LongestStall::longest(&parts).ok_or_else(|| "not in this recording".to_owned())
}

/// Returns the mean seconds per call of the handler whose calls take longest.
fn longest_mean_call(handlers: &[Share]) -> Option<f64> {
    handlers.iter().filter_map(mean_call).reduce(f64::max)
}

fn mean_call(handler: &Share) -> Option<f64> {
    let calls_per_second = handler.rate?;
    (calls_per_second > 0.0).then(|| handler.share / calls_per_second)
}
