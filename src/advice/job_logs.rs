use std::{collections::BTreeSet, path::Path};

use super::{Bottleneck, Diagnosis, Evidence, HOLDS_BACK, gain};
use crate::{
    finding::{About, Remedy},
    knob::{self, Risk},
    metrics::catalogue as metric,
    sample::Class,
    units::{self, percent},
};

pub const ABOUT: About = About {
    name: "job-logs",
    text: "The schedd spends 15% or more of its time on users' job logs, which it writes from its only \
           thread. Opens are cured by \
           the log cache where the release has one. It drops everything when full, so it is sized at twice the logs \
           in use, \
           within a quarter of the descriptor limit. Syncs are cured by ENABLE_USERLOG_FSYNC = false. CONDOR_FSYNC = \
           false does \
           nothing for opens, and is not offered.",
};

const CACHE: &str = "USERLOG_FILE_CACHE_MAX";
const CLEAR_INTERVAL: &str = "USERLOG_FILE_CACHE_CLEAR_INTERVAL";
const SMALLEST_CACHE: f64 = 100.0;
/// Of the CPU time that logs on a slow mount cost. `scripts/bench advice` measures it.
const CPU_SAVED_BY_CACHE: f64 = 0.9;
const USE_LOCAL_LOGS: &str = "Have these users put `log =` on a local disk, or drop it";

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let share = |call: fn(&str) -> bool| {
        evidence.wait_share(|wait| wait.class == Class::JobLog && call(&wait.call)).unwrap_or(0.0)
    };
    let (syncs, locks) = (share(|call| call == "fsync"), share(|call| call == "lock"));
    let (opens, writes) = (share(|call| !matches!(call, "fsync" | "lock" | "write")), share(|call| call == "write"));
    let cache_works = evidence.current(&metric::LOG_CACHE_HIT_RATIO).is_some_and(|hits| hits >= 0.9);
    let diagnosis = |doing: &str, share: f64, remedies: Vec<Remedy>| {
        let summary = format!("The schedd spends {} of its time {doing} job logs", percent(share));
        Diagnosis::of_cause(&ABOUT, summary, Bottleneck::UserLog, share)
            .because(whose_and_where(evidence))
            .remedies(remedies)
    };
    let diagnoses = [
        (syncs >= HOLDS_BACK).then(|| diagnosis("syncing", syncs, stop_syncing(evidence, syncs))),
        (locks >= HOLDS_BACK).then(|| diagnosis("locking", locks, stop_locking(evidence, locks))),
        (opens >= HOLDS_BACK && !cache_works || writes >= 0.5).then(|| {
            diagnosis("opening and writing", opens + writes, keep_open(evidence, with_its_cpu(evidence, opens)))
        }),
    ];
    diagnoses.into_iter().flatten().collect()
}

/// Each call also costs CPU, to change user, walk the path and wake up, so opens get their part of that.
fn with_its_cpu(evidence: &Evidence, share: f64) -> f64 {
    let cpu = evidence.metrics.waits.as_ref().map_or(0.0, |waits| waits.cpu_amid_job_logs);
    let all_calls = evidence.wait_share(|wait| wait.class == Class::JobLog).unwrap_or(0.0);
    share + cpu * (share / all_calls).min(1.0) * CPU_SAVED_BY_CACHE
}

fn whose_and_where(evidence: &Evidence) -> Vec<String> {
    let waits: Vec<_> = evidence
        .metrics
        .waits
        .iter()
        .flat_map(|waits| waits.busy())
        .filter(|entry| entry.wait.class == Class::JobLog)
        .collect();
    let owners: BTreeSet<&str> = waits.iter().filter_map(|entry| entry.wait.owner.as_deref()).take(20).collect();
    let worst = waits.iter().find_map(|entry| entry.wait.path.as_deref());
    // A path can lead anywhere through links, so only storage that was looked up for job logs counts.
    let places: Vec<_> = evidence.metrics.storage.iter().filter(|storage| storage.class == Class::JobLog).collect();
    let beside = places.iter().find(|storage| worst.and_then(|path| Path::new(path).parent()) == Some(&storage.path));
    let volume =
        beside.or(places.first().filter(|_| places.len() == 1)).and_then(|storage| storage.volume.as_ref().ok());
    let mount = volume.map(|volume| format!(", on {}", volume.mount.label()));
    let figure = |metric| evidence.metrics.readings.figure(metric);
    let traffic = evidence.current(&metric::JOB_LOG_OPEN_RATE).map(|_| {
        let (opens, events, logs) =
            (figure(&metric::JOB_LOG_OPEN_RATE), figure(&metric::JOB_LOG_EVENT_RATE), figure(&metric::JOB_LOGS_IN_USE));
        format!("Opens: {opens}. Events: {events}. Logs in use: {logs}.")
    });
    let facts = [
        worst.map(|path| format!("It waits longest for {path}{}.", mount.unwrap_or_default())),
        (!owners.is_empty()).then(|| format!("The logs belong to {}.", Vec::from_iter(owners).join(", "))),
        traffic,
    ];
    facts.into_iter().flatten().collect()
}

fn stop_syncing(evidence: &Evidence, share: f64) -> Vec<Remedy> {
    if evidence.settings.flag("ENABLE_USERLOG_FSYNC") != Some(true) {
        let action =
            "These are DAG node logs, which are synced regardless: put DAGMAN_DEFAULT_NODE_LOG on a local disk";
        return vec![Remedy::advice(action)];
    }
    let stop = Remedy::change("Stop syncing job logs", vec![evidence.set("ENABLE_USERLOG_FSYNC", false)], Risk::Events);
    vec![Remedy::advice(USE_LOCAL_LOGS), Remedy { gain: gain(share, "Not syncing them"), ..stop }]
}

fn stop_locking(evidence: &Evidence, share: f64) -> Vec<Remedy> {
    let mut remedies = vec![Remedy::advice(USE_LOCAL_LOGS)];
    if evidence.settings.flag("CREATE_LOCKS_ON_LOCAL_DISK") == Some(false) {
        let mut remedy = Remedy::change(
            "Lock a local stand-in instead",
            vec![evidence.set("CREATE_LOCKS_ON_LOCAL_DISK", true)],
            Risk::None,
        );
        remedy.caveats.push("Writers on other hosts are then not locked out.".to_owned());
        remedies.insert(0, Remedy { gain: gain(share, "Locking locally"), ..remedy });
    }
    remedies
}

fn keep_open(evidence: &Evidence, share: f64) -> Vec<Remedy> {
    let release = evidence.settings.release;
    if let Some(why) = knob::find(CACHE).and_then(|knob| knob.absence(release)) {
        let mut remedy = Remedy::advice(USE_LOCAL_LOGS);
        remedy
            .caveats
            .push(format!("HTCondor {release} has no log cache: {why}. Turning syncs off would gain nothing."));
        return vec![remedy];
    }
    size_the_cache(evidence, share).into_iter().chain([Remedy::advice(USE_LOCAL_LOGS)]).collect()
}

/// `None` if the cache is large enough already, or cannot be made so.
fn size_the_cache(evidence: &Evidence, share: f64) -> Option<Remedy> {
    let logs = evidence.current(&metric::JOB_LOGS_IN_USE).unwrap_or(0.0).max(1.0);
    let room = evidence.current(&metric::DESCRIPTOR_LIMIT).map_or(f64::INFINITY, |limit| (limit / 4.0).floor());
    let size = ((2.0 * logs / SMALLEST_CACHE).ceil() * SMALLEST_CACHE).min(room);
    let interval = evidence.settings.number(CLEAR_INTERVAL)?;
    let mut changes = Vec::new();
    if evidence.settings.number(CACHE)? <= logs && size > logs {
        changes.push(evidence.set(CACHE, size));
    }
    // Refilling it after each clearing should take a small part of the interval.
    let refill = logs * evidence.current(&metric::JOB_LOG_OPEN_LATENCY).unwrap_or(0.0);
    let wanted_interval = ((refill * 20.0 / 60.0).ceil() * 60.0).clamp(60.0, 600.0);
    if interval < wanted_interval / 2.0 && size > logs {
        changes.push(evidence.set(CLEAR_INTERVAL, wanted_interval));
    }
    let opens_left = evidence.metrics.new_logs.unwrap_or(0.0) + logs / interval.max(wanted_interval);
    let removed =
        evidence.current(&metric::JOB_LOG_OPEN_RATE).filter(|opens| *opens > 0.0).map(|opens| 1.0 - opens_left / opens);
    let action = format!("Keep up to {} job logs open", units::number(size));
    let gain = removed.and_then(|removed| {
        gain(share * removed, &format!("Doing without {} of the opens", percent(removed.max(0.0))))
    });
    (!changes.is_empty() && removed.is_none_or(|removed| removed > 0.1))
        .then(|| Remedy { gain, ..Remedy::change(action, changes, Risk::None) })
}
