use crate::diagnose::advice::attribution::Blame;
use crate::diagnose::advice::{Diagnosis, Evidence, HOLDS_BACK, gain};
use crate::diagnose::finding::{About, Remedy};
use crate::htcondor::knob;
use crate::htcondor::knob::{KnobName, Risk};
use crate::measure::metrics::catalogue as metric;
use crate::measure::sample::{Cause, Class};
use crate::os::host::call::Call;
use crate::os::units;
use crate::os::units::percent;

pub const ABOUT: About = About {
    name: "job-logs",
    detects: "The schedd spends 15% or more of its time, or 1 s in one stall, on users' job logs, \
              which it writes from its only thread. The finding names the users and mounts that \
              cost the time. Opens and closes are cured by the log cache where the release has \
              one. It drops everything when full, so it is sized at twice the logs in use, within \
              a quarter of the descriptor limit. Syncs are cured by ENABLE_USERLOG_FSYNC = false. \
              CONDOR_FSYNC = false does nothing for opens, and is not offered.",
    why: "",
    example: "",
    fix: "",
};

const CACHE: KnobName = knob::USERLOG_FILE_CACHE_MAX;
const CLEAR_INTERVAL: KnobName = knob::USERLOG_FILE_CACHE_CLEAR_INTERVAL;
const SMALLEST_CACHE: f64 = 100.0;
/// Of the CPU time that logs on a slow mount cost. `scripts/bench advice` measures it.
const CPU_SAVED_BY_CACHE: f64 = 0.9;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let Some(blame) = evidence.blame(Cause::JobLogs) else {
        return Vec::new();
    };
    let opens = evidence.current(&metric::JOB_LOG_OPEN_RATE);
    let finding = blame
        .finding(&ABOUT)
        .figure("opens", opens)
        .figure("events", evidence.current(&metric::JOB_LOG_EVENT_RATE))
        .figure("logs_in_use", evidence.current(&metric::JOB_LOGS_IN_USE));
    let diagnosis = Diagnosis::of(Cause::JobLogs, finding);
    let figure = |metric| evidence.metrics.readings.figure(metric);
    let traffic = format!(
        "Opens: {}. Events: {}. Logs in use: {}.",
        figure(&metric::JOB_LOG_OPEN_RATE),
        figure(&metric::JOB_LOG_EVENT_RATE),
        figure(&metric::JOB_LOGS_IN_USE)
    );
    vec![
        diagnosis
            .because(opens.map(|_| traffic))
            .remedies(remedies(evidence, &blame)),
    ]
}

/// Those for the costliest kind of call come first.
fn remedies(evidence: &Evidence, blame: &Blame) -> Vec<Remedy> {
    let syncs = blame.share_in(|call| call == Call::Fsync);
    let locks = blame.share_in(|call| call == Call::Lock);
    let opens = blame.share_in(|call| !matches!(call, Call::Fsync | Call::Lock | Call::Write));
    let mut cures = [
        (syncs, stop_syncing(evidence, syncs)),
        (locks, stop_locking(evidence, locks)),
        (
            opens,
            size_the_cache(evidence, with_its_cpu(evidence, opens)),
        ),
    ];
    cures.sort_by(|one, other| other.0.total_cmp(&one.0));
    let worth_it = cures
        .into_iter()
        .filter(|(share, _)| *share >= HOLDS_BACK.min(blame.hold.share / 4.0));
    let mut remedies: Vec<Remedy> = worth_it.filter_map(|(_, remedy)| remedy).collect();
    if blame.hold.is_only_a_stall() {
        // A share of the time says nothing about how much shorter a stall gets.
        for remedy in &mut remedies {
            remedy.gain = None;
        }
    }
    let users: Vec<&str> = blame.users().into_iter().map(|(user, _)| user).collect();
    let who = if users.is_empty() {
        "the logs' owners".to_owned()
    } else {
        users.join(", ")
    };
    let mut local = Remedy::advice(format!(
        "Ask {who} to set `log =` to a path on a fast local disk, or to drop it"
    ));
    let release = evidence.knob_values.release;
    if let Some(why) = knob::find(&CACHE)
        .and_then(|knob| knob.absence(release))
        .filter(|_| opens > syncs)
    {
        local.caveats.push(format!(
            "HTCondor {release} has no log cache: {why}. Turning syncs off would gain nothing."
        ));
    }
    remedies.push(local);
    if blame
        .mount()
        .is_some_and(|mount| mount.nfs_server().is_some())
    {
        remedies.push(Remedy::advice(blame.check_the_mount()));
    }
    remedies
}

/// Each call also costs CPU, to change user, walk the path and wake up, so opens get their part of
/// that.
fn with_its_cpu(evidence: &Evidence, share: f64) -> f64 {
    let cpu = evidence
        .metrics
        .waits
        .as_ref()
        .map_or(0.0, |waits| waits.cpu_amid_job_logs);
    let all_calls = evidence
        .wait_share(|wait| wait.class == Class::JobLog)
        .unwrap_or(0.0);
    share + cpu * (share / all_calls).min(1.0) * CPU_SAVED_BY_CACHE
}

fn stop_syncing(evidence: &Evidence, share: f64) -> Option<Remedy> {
    if evidence.knob_values.flag(knob::ENABLE_USERLOG_FSYNC) != Some(true) {
        // Then these are node logs of DAGs, which are synced regardless.
        return Some(super::slow_dags::local_node_logs());
    }
    let stop = Remedy::change(
        "Stop syncing job logs",
        vec![evidence.set(knob::ENABLE_USERLOG_FSYNC, false)],
        Risk::Events,
    );
    Some(Remedy {
        gain: gain(share, "Not syncing them"),
        ..stop
    })
}

fn stop_locking(evidence: &Evidence, share: f64) -> Option<Remedy> {
    if evidence.knob_values.flag(knob::CREATE_LOCKS_ON_LOCAL_DISK) != Some(false) {
        return None;
    }
    let change = evidence.set(knob::CREATE_LOCKS_ON_LOCAL_DISK, true);
    let mut remedy = Remedy::change("Lock a local stand-in instead", vec![change], Risk::None);
    remedy
        .caveats
        .push("Writers on other hosts are then not locked out.".to_owned());
    Some(Remedy {
        gain: gain(share, "Locking locally"),
        ..remedy
    })
}

/// `None` if there is no cache, or it is large enough already, or cannot be made so.
fn size_the_cache(evidence: &Evidence, share: f64) -> Option<Remedy> {
    let logs = evidence.metrics.logs_known_in_use.max(1) as f64;
    let room = evidence
        .current(&metric::DESCRIPTOR_LIMIT)
        .map_or(f64::INFINITY, |limit| (limit / 4.0).floor());
    let size = ((2.0 * logs / SMALLEST_CACHE).ceil() * SMALLEST_CACHE).min(room);
    let interval = evidence.knob_values.number(CLEAR_INTERVAL)?;
    let mut changes = Vec::new();
    if evidence.knob_values.number(CACHE)? <= logs && size > logs {
        changes.push(evidence.set(CACHE, size));
    }
    // Refilling it after each clearing should take a small part of the interval.
    let refill = logs
        * evidence
            .current(&metric::JOB_LOG_OPEN_LATENCY)
            .unwrap_or(0.0);
    let wanted_interval = ((refill * 20.0 / 60.0).ceil() * 60.0).clamp(60.0, 600.0);
    if interval < wanted_interval / 2.0 && size > logs {
        changes.push(evidence.set(CLEAR_INTERVAL, wanted_interval));
    }
    let opens_left =
        evidence.metrics.new_logs.unwrap_or(0.0) + logs / interval.max(wanted_interval);
    let removed = evidence
        .current(&metric::JOB_LOG_OPEN_RATE)
        .filter(|opens| *opens > 0.0)
        .map(|opens| 1.0 - opens_left / opens);
    let action = format!("Keep up to {} job logs open", units::number(size));
    let gain = removed.and_then(|removed| {
        gain(
            share * removed,
            &format!("Doing without {} of the opens", percent(removed.max(0.0))),
        )
    });
    (!changes.is_empty() && removed.is_none_or(|removed| removed > 0.1)).then(|| Remedy {
        gain,
        ..Remedy::change(action, changes, Risk::None)
    })
}
