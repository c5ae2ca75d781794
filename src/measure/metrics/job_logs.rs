//! The schedd's traffic with job logs, and its cache of open ones.

use super::reading::ratio;
use super::window::{Window, rate};
use super::{Reading, Readings, WaitShares, catalogue as metric};
use crate::htcondor::config::KnobValues;
use crate::htcondor::knob;
use crate::htcondor::knob::KnobName;
use crate::measure::sample::{Class, QueueActivity};
use crate::os::host::Fact;
use crate::os::host::call::Call;

const CACHE: KnobName = knob::USERLOG_FILE_CACHE_MAX;
const CUT_SHORT: &str = "cut short, since the queue log is too large to read in full";
const NO_EVENTS: &str = "no job-log events in this window";

pub fn fill(
    readings: &mut Readings,
    window: &Window,
    knob_values: &KnobValues,
    waits: &Fact<WaitShares>,
) {
    let queue = window.parts(|sample| &sample.queue);
    let per_second = |amount: fn(&QueueActivity) -> u64| rate(&queue, |part| part.seconds, amount);
    let parts = || queue.iter().flatten().filter(|part| part.seconds > 0.0);
    let complete = |rate: Fact<f64>| {
        if parts().any(|part| part.traffic_is_cut_short) {
            Err(CUT_SHORT.to_owned())
        } else {
            rate
        }
    };
    let opens = complete(per_second(|part| part.traffic.opens));
    let writes = complete(per_second(|part| part.traffic.writes));
    let was_measured =
        parts().any(|part| part.traffic_measured) && parts().all(|part| part.traffic_measured);
    let traffic = |figure: Fact<f64>| {
        if was_measured {
            Reading::measured(figure, "fanotify")
        } else {
            Reading::estimated(
                figure,
                "the queue log, replayed through a model of the cache",
            )
        }
    };
    readings.set(&metric::JOB_LOG_OPEN_RATE, traffic(opens.clone()));
    readings.set(&metric::JOB_LOG_EVENT_RATE, traffic(writes.clone()));

    let share = |call: Option<Call>| -> Fact<f64> {
        let waits = waits.as_ref().map_err(Clone::clone)?;
        Ok(waits
            .share(|wait| wait.class == Class::JobLog && call.is_none_or(|call| call == wait.call)))
    };
    readings.set(
        &metric::JOB_LOG_BUSY,
        Reading::measured(share(None), "/proc/PID/syscall, sampled"),
    );
    let open_latency =
        opens.clone().and_then(
            |opens| match ratio(share(Some(Call::Open))?, opens, NO_EVENTS)? {
                0.0 => Err("too short to be sampled".to_owned()),
                latency => Ok(latency),
            },
        );
    readings.set(
        &metric::JOB_LOG_OPEN_LATENCY,
        Reading::estimated(open_latency, "sampled time in opens, over their number"),
    );

    let latest = window.latest.queue.as_ref().map_err(Clone::clone);
    let why_not = window
        .latest
        .process
        .as_ref()
        .map_err(Clone::clone)
        .and_then(|usage| usage.descriptors.clone());
    let held = why_not
        .and(latest.clone())
        .and_then(|queue| Ok(queue.held_open.ok_or("its files were not read")? as f64));
    readings.set(
        &metric::LOG_CACHE_HELD,
        Reading::measured(held, "/proc/PID/fd"),
    );
    let in_use = latest.and_then(|queue| {
        if queue.logs_are_cut_short {
            return Err(format!("the count was cut short at {}", queue.logs_in_use));
        }
        Ok(queue.logs_in_use as f64)
    });
    readings.set(
        &metric::JOB_LOGS_IN_USE,
        Reading::estimated(in_use, "the queue log"),
    );

    let limit = match knob::find(&CACHE).and_then(|knob| knob.absence(knob_values.release)) {
        Some(why) => Err(format!(
            "HTCondor {} has no log cache: {why}",
            knob_values.release
        )),
        None => knob_values
            .number(CACHE)
            .ok_or_else(|| format!("{CACHE} is not known")),
    };
    readings.set(
        &metric::LOG_CACHE_LIMIT,
        Reading::measured(limit.clone(), CACHE),
    );
    let hits = opens.and_then(|opens| Ok((1.0 - ratio(opens, writes?, NO_EVENTS)?).max(0.0)));
    let hit_ratio = match limit {
        Err(reason) => Reading::measured(Err(reason), CACHE),
        Ok(0.0) => {
            let off = format!("the cache is off ({CACHE} = 0)");
            Reading::measured(hits.map(|_| 0.0).map_err(|_| off.clone()), off)
        }
        Ok(_) if queue.is_err() => from_daemon_log(window).unwrap_or_else(|| traffic(hits)),
        Ok(_) => traffic(hits),
    };
    readings.set(&metric::LOG_CACHE_HIT_RATIO, hit_ratio);
}

fn from_daemon_log(window: &Window) -> Option<Reading> {
    let log = window.parts(|sample| &sample.daemon_log);
    let (hits, lookups) = (
        rate(&log, |part| part.seconds, |part| part.cache_hits),
        rate(&log, |part| part.seconds, |part| part.cache_lookups),
    );
    let ratio = ratio(hits.ok()?, lookups.ok()?, NO_EVENTS).ok()?;
    Some(Reading::estimated(
        Ok(ratio.min(1.0)),
        "SchedLog's lines about the cache",
    ))
}
