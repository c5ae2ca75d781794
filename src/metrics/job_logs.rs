//! The schedd's traffic with job logs, and its cache of open ones.

use super::{
    Reading, Readings, WaitShares, catalogue as metric,
    reading::ratio,
    timeline::{Window, rate},
};
use crate::{
    config::Settings,
    host::Fact,
    knob,
    sample::{Class, QueueActivity},
};

const CACHE: &str = "USERLOG_FILE_CACHE_MAX";
const NO_EVENTS: &str = "no job-log events in this window";

pub fn fill(readings: &mut Readings, window: &Window, settings: &Settings, waits: &Fact<WaitShares>) {
    let queue = window.parts(|sample| &sample.queue);
    let per_second = |amount: fn(&QueueActivity) -> u64| rate(&queue, |part| part.seconds, amount);
    let (opens, writes) = (per_second(|part| part.traffic.opens), per_second(|part| part.traffic.writes));
    let parts = || queue.iter().flatten().filter(|part| part.seconds > 0.0);
    let is_modelled = parts().any(|part| !part.traffic_measured && part.traffic.writes > 0)
        || parts().all(|part| !part.traffic_measured);
    let traffic = |figure: Fact<f64>| match is_modelled {
        false => Reading::measured(figure, "fanotify"),
        true => Reading::estimated(figure, "the queue log's submits, where fanotify was not watching"),
    };
    readings.set(&metric::JOB_LOG_OPEN_RATE, traffic(opens.clone()));
    readings.set(&metric::JOB_LOG_EVENT_RATE, traffic(writes.clone()));

    let share = |call: Option<&str>| -> Fact<f64> {
        let waits = waits.as_ref().map_err(Clone::clone)?;
        Ok(waits.share(|wait| wait.class == Class::JobLog && call.is_none_or(|call| call == wait.call)))
    };
    readings.set(&metric::JOB_LOG_BUSY, Reading::measured(share(None), "/proc/PID/syscall, sampled"));
    let open_latency = opens.clone().and_then(|opens| match ratio(share(Some("open"))?, opens, NO_EVENTS)? {
        0.0 => Err("too short to be sampled".to_owned()),
        latency => Ok(latency),
    });
    readings.set(
        &metric::JOB_LOG_OPEN_LATENCY,
        Reading::estimated(open_latency, "sampled time in opens, over their number"),
    );

    let latest = window.latest.queue.as_ref().map_err(Clone::clone);
    let held = latest.clone().and_then(|queue| Ok(queue.held_open.ok_or("needs root, and a running schedd")? as f64));
    readings.set(&metric::LOG_CACHE_HELD, Reading::measured(held, "/proc/PID/fd"));
    readings.set(
        &metric::JOB_LOGS_IN_USE,
        Reading::estimated(latest.map(|queue| queue.logs_in_use as f64), "recent submits"),
    );

    let limit = match knob::find(CACHE).and_then(|knob| knob.absence(settings.release)) {
        Some(why) => Err(format!("HTCondor {} has no log cache: {why}", settings.release)),
        None => settings.number(CACHE).ok_or_else(|| format!("{CACHE} is not known")),
    };
    readings.set(&metric::LOG_CACHE_LIMIT, Reading::measured(limit.clone(), CACHE));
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
    Some(Reading::estimated(Ok(ratio.min(1.0)), "SchedLog's lines about the cache"))
}
