//! Figures about the schedd's writes to job logs, and its cache of open job logs.

use super::reading::ratio;
use super::window::Window;
use super::{Reading, Readings, SAMPLED_SYSCALLS, WaitShares, catalogue as metric};
use crate::htcondor::config::KnobValues;
use crate::htcondor::knob;
use crate::htcondor::knob::KnobName;
use crate::measure::sample::Class;
use crate::os::host::Fact;
use crate::os::host::call::Call;

const CACHE_KNOB: KnobName = knob::USERLOG_FILE_CACHE_MAX;
const CUT_SHORT: &str = "cut short, since the queue log is too large to read in full";
const NO_EVENTS: &str = "no job-log events in this window";

/// Sets the readings for job logs and their cache.
pub fn fill(
    readings: &mut Readings,
    window: &Window,
    knob_values: &KnobValues,
    waits: &Fact<WaitShares>,
) {
    let traffic = TrafficRates::in_window(window);
    readings.set(
        &metric::JOB_LOG_OPEN_RATE,
        traffic.reading(traffic.opens.clone()),
    );
    readings.set(
        &metric::JOB_LOG_EVENT_RATE,
        traffic.reading(traffic.writes.clone()),
    );

    let busy = Reading::measured(busy_share(waits), SAMPLED_SYSCALLS);
    readings.set(&metric::JOB_LOG_BUSY, busy);

    let latency = Reading::estimated(
        open_latency(&traffic, waits),
        "the sampled time in opens, divided by their number",
    );
    readings.set(&metric::JOB_LOG_OPEN_LATENCY, latency);

    let held_open = Reading::measured(logs_held_open(window), "/proc/PID/fd");
    readings.set(&metric::LOG_CACHE_HELD, held_open);

    let in_use = Reading::estimated(logs_in_use(window), "the queue log");
    readings.set(&metric::JOB_LOGS_IN_USE, in_use);

    let limit = cache_limit(knob_values);
    readings.set(
        &metric::LOG_CACHE_LIMIT,
        Reading::measured(limit.clone(), CACHE_KNOB),
    );
    readings.set(
        &metric::LOG_CACHE_HIT_RATIO,
        cache_hit_ratio(window, &traffic, limit),
    );
}

/// How often the schedd opens and writes job logs, per second.
struct TrafficRates {
    opens: Fact<f64>,
    writes: Fact<f64>,
    /// Whether the calls were counted with fanotify, and not modelled from the queue log.
    is_measured: bool,
}

impl TrafficRates {
    fn in_window(window: &Window) -> Self {
        let mut parts = window.parts(|sample| &sample.queue).unwrap_or_default();
        parts.retain(|part| part.seconds > 0.0);
        let is_measured = !parts.is_empty() && parts.iter().all(|part| part.traffic_measured);

        if parts.iter().any(|part| part.traffic_is_cut_short) {
            return Self {
                opens: Err(CUT_SHORT.to_owned()),
                writes: Err(CUT_SHORT.to_owned()),
                is_measured,
            };
        }
        Self {
            opens: window.queue_log_rate(|part| part.traffic.opens),
            writes: window.queue_log_rate(|part| part.traffic.writes),
            is_measured,
        }
    }

    /// Makes a reading of a value that is derived from these rates, with their quality and source.
    fn reading(&self, value: Fact<f64>) -> Reading {
        if self.is_measured {
            Reading::measured(value, "fanotify")
        } else {
            Reading::estimated(
                value,
                "the queue log, replayed through a model of the cache",
            )
        }
    }

    /// Returns the share of writes that needed no open.
    fn hit_ratio(&self) -> Fact<f64> {
        let opens = self.opens.clone()?;
        let writes = self.writes.clone()?;
        let miss_ratio = ratio(opens, writes, NO_EVENTS)?;
        Ok((1.0 - miss_ratio).max(0.0))
    }
}

/// Returns the share of the schedd's time in any system call on a job log.
fn busy_share(waits: &Fact<WaitShares>) -> Fact<f64> {
    Ok(waits.as_ref()?.share(|wait| wait.class == Class::JobLog))
}

/// Returns the mean seconds that one open of a job log takes.
fn open_latency(traffic: &TrafficRates, waits: &Fact<WaitShares>) -> Fact<f64> {
    let opens_per_second = traffic.opens.clone()?;
    let share_in_opens = waits
        .as_ref()?
        .share(|wait| wait.class == Class::JobLog && wait.call == Call::Open);

    let latency = ratio(share_in_opens, opens_per_second, NO_EVENTS)?;
    if latency == 0.0 {
        return Err("too short to be sampled".to_owned());
    }
    Ok(latency)
}

/// Returns the number of job logs that the schedd has open.
fn logs_held_open(window: &Window) -> Fact<f64> {
    // If /proc/PID/fd cannot be read, that is the most useful reason to give.
    let process = window.latest.process.as_ref()?;
    if let Err(reason) = &process.descriptors {
        return Err(reason.clone());
    }

    let queue = window.latest.queue.as_ref()?;
    let held_open = queue
        .held_open
        .ok_or("the schedd's open files were not read")?;
    Ok(held_open as f64)
}

fn logs_in_use(window: &Window) -> Fact<f64> {
    let queue = window.latest.queue.as_ref()?;
    if queue.logs_are_cut_short {
        return Err(format!("the count was cut short at {}", queue.logs_in_use));
    }
    Ok(queue.logs_in_use as f64)
}

/// Returns how many job logs the schedd may keep open. It fails for a release without the cache.
fn cache_limit(knob_values: &KnobValues) -> Fact<f64> {
    let release = knob_values.release;
    if let Some(knob) = knob::find(&CACHE_KNOB)
        && let Some(reason) = knob.why_not_read_by(release)
    {
        return Err(format!("HTCondor {release} has no log cache: {reason}"));
    }
    knob_values
        .number(CACHE_KNOB)
        .ok_or_else(|| format!("{CACHE_KNOB} is not known"))
}

/// Derives the cache's hit ratio from the queue log, or from SchedLog if the queue log cannot be
/// read.
fn cache_hit_ratio(window: &Window, traffic: &TrafficRates, limit: Fact<f64>) -> Reading {
    let limit = match limit {
        Ok(limit) => limit,
        Err(reason) => return Reading::unavailable(reason, CACHE_KNOB),
    };

    if limit == 0.0 {
        // Every write misses the cache then, but without writes there is no ratio.
        let cache_is_off = format!("the cache is off ({CACHE_KNOB} = 0)");
        return match traffic.hit_ratio() {
            Ok(_) => Reading::measured(Ok(0.0), cache_is_off),
            Err(_) => Reading::unavailable(&cache_is_off, &cache_is_off),
        };
    }

    let has_queue_log = window.parts(|sample| &sample.queue).is_ok();
    if !has_queue_log && let Ok(hit_ratio) = hit_ratio_in_daemon_log(window) {
        return Reading::estimated(Ok(hit_ratio), "SchedLog's lines about the cache");
    }
    traffic.reading(traffic.hit_ratio())
}

/// Derives the hit ratio from the lines that the schedd logs at `D_FULLDEBUG`.
fn hit_ratio_in_daemon_log(window: &Window) -> Fact<f64> {
    let hits = window.daemon_log_rate(|log| log.cache_hits)?;
    let lookups = window.daemon_log_rate(|log| log.cache_lookups)?;
    Ok(ratio(hits, lookups, NO_EVENTS)?.min(1.0))
}
