//! The `job-logs` rule: the schedd waits for users' job logs.

use super::slow_dags;
use crate::diagnose::advice::attribution::Attribution;
use crate::diagnose::advice::thresholds::MIN_SLOWDOWN_SHARE;
use crate::diagnose::advice::{Diagnosis, Evidence, gain, slow_mount};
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
    detects: "The schedd spends 15% or more of its time, or 1 s of one stall, on users' job logs. \
              If each event takes less than 1 ms, the threshold is 40%. The finding names the \
              users and mounts that cost the time.",
    why: "The schedd opens, writes and closes job logs from its only thread, so one user's slow \
          mount makes everybody wait. `CONDOR_FSYNC = false` does nothing for opens and closes, \
          and is not offered.",
    example: "ada submits 200 jobs with `log = run.log` in an NFS home directory. Opening and \
              closing the log takes 20 ms for each job, so the submit blocks the schedd for 4 s.",
    fix: "For opens and closes, set USERLOG_FILE_CACHE_MAX if the release has that cache (risk \
          level `none`). The cache empties itself when it is full, so it is sized at twice the \
          logs in use, within a quarter of the descriptor limit. For fsyncs, set \
          `ENABLE_USERLOG_FSYNC = false` (risk level `events`), and for locks \
          `CREATE_LOCKS_ON_LOCAL_DISK = true` (risk level `none`). These knobs take effect at \
          reconfig, and on any release users can set `log =` to a path on a local disk instead. \
          Without the cache, the advice is a warning at submit. With `--local-logs DIR` it is a \
          transform that puts the logs there, where the submit files do not say.",
};

const CACHE_SIZE: KnobName = knob::USERLOG_FILE_CACHE_MAX;
const CLEAR_INTERVAL: KnobName = knob::USERLOG_FILE_CACHE_CLEAR_INTERVAL;

/// A kind of call gets a remedy if it takes this part of the time on job logs.
const MIN_PART_FOR_REMEDY: f64 = 0.25;
/// The cache empties itself when it is full, so it gets this many entries for each log in use.
const CACHE_ENTRIES_PER_LOG: f64 = 2.0;
/// The size of the cache is rounded up to a multiple of this.
const CACHE_SIZE_STEP: f64 = 100.0;
/// The part of the schedd's file descriptors that the cache may take.
const MAX_PART_OF_DESCRIPTORS: f64 = 0.25;
/// The time between two clearings of the cache should be this many times as long as a refill.
const REFILLS_PER_CLEAR_INTERVAL: f64 = 20.0;
const MIN_CLEAR_INTERVAL_SECONDS: f64 = 60.0;
const MAX_CLEAR_INTERVAL_SECONDS: f64 = 600.0;
/// The cache is offered only if it avoids more than this part of the opens.
const MIN_AVOIDED_PART: f64 = 0.1;
/// The part of the CPU time for logs on a slow mount that the cache saves. `scripts/bench advice`
/// measures it.
const CPU_SAVED_BY_CACHE: f64 = 0.9;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let Some(attribution) = evidence.attribution(Cause::JobLogs) else {
        return Vec::new();
    };

    let open_rate = evidence.current(&metric::JOB_LOG_OPEN_RATE);
    let mut finding = attribution
        .finding(&ABOUT)
        .with_figure("opens", open_rate)
        .with_figure("events", evidence.current(&metric::JOB_LOG_EVENT_RATE))
        .with_figure("logs_in_use", evidence.current(&metric::JOB_LOGS_IN_USE));
    if open_rate.is_some() {
        finding.evidence.push(format!(
            "Opens of job logs: {}. Events written: {}. Logs in use: {}.",
            evidence.formatted(&metric::JOB_LOG_OPEN_RATE),
            evidence.formatted(&metric::JOB_LOG_EVENT_RATE),
            evidence.formatted(&metric::JOB_LOGS_IN_USE)
        ));
    }

    let mut remedies = Vec::from_iter(slow_mount::move_logs(evidence, &attribution));
    remedies.extend(remedies_by_call(evidence, &attribution));
    let ask = ask_for_local_logs(evidence, &attribution);
    if why_no_cache_helps(evidence, &attribution).is_some() {
        remedies.push(slow_mount::warn_too(&ask, evidence, &attribution).unwrap_or(ask));
        remedies.extend(slow_mount::offer_to_move_logs(evidence, &attribution));
    } else {
        remedies.push(ask);
    }
    if let Some(mount) = attribution.mount()
        && mount.nfs_server().is_some()
    {
        remedies.push(Remedy::manual(attribution.action_for_storage()));
    }
    vec![Diagnosis::new(finding, remedies).explaining(Cause::JobLogs)]
}

/// Returns the share of the schedd's time in opens, closes and the other calls that the cache
/// avoids.
fn open_share(attribution: &Attribution) -> f64 {
    attribution.share_in_calls(|call| !matches!(call, Call::Fsync | Call::Lock | Call::Write))
}

/// Lists the remedies for fsyncs, locks and opens. The kind of call that costs the most comes
/// first.
fn remedies_by_call(evidence: &Evidence, attribution: &Attribution) -> Vec<Remedy> {
    let fsync_share = attribution.share_in(Call::Fsync);
    let lock_share = attribution.share_in(Call::Lock);
    let open_share = open_share(attribution);
    let mut candidates = [
        (fsync_share, Some(avoid_fsyncs(evidence, fsync_share))),
        (lock_share, lock_locally(evidence, lock_share)),
        (open_share, enlarge_cache(evidence, open_share)),
    ];
    candidates.sort_by(|(one, _), (other, _)| other.total_cmp(one));

    let min_share = MIN_SLOWDOWN_SHARE.min(attribution.slowdown.share * MIN_PART_FOR_REMEDY);
    let mut remedies: Vec<Remedy> = candidates
        .into_iter()
        .filter(|(share, _)| *share >= min_share)
        .filter_map(|(_, remedy)| remedy)
        .collect();

    // A share of the time says nothing about how much shorter a stall gets.
    if attribution.slowdown.is_only_a_stall() {
        for remedy in &mut remedies {
            remedy.gain = None;
        }
    }
    remedies
}

/// Makes the remedy that works on every release: the users move their logs.
fn ask_for_local_logs(evidence: &Evidence, attribution: &Attribution) -> Remedy {
    let users = attribution.users();
    let who = if users.is_empty() {
        "the owners of the logs".to_owned()
    } else {
        users.join(", ")
    };
    let mut remedy = Remedy::manual(format!(
        "Ask {who} to set `log =` to a path on a fast local disk, or to submit without a log"
    ));

    if let Some(reason) = why_no_cache_helps(evidence, attribution) {
        remedy.caveats.push(format!(
            "HTCondor {} has no cache of open job logs: {reason}. Turning fsync off would gain \
             nothing.",
            evidence.knob_values.release
        ));
    }
    remedy
}

/// Says why the release has no cache, if opens cost more than fsyncs and so a cache would help.
fn why_no_cache_helps(evidence: &Evidence, attribution: &Attribution) -> Option<String> {
    if open_share(attribution) <= attribution.share_in(Call::Fsync) {
        return None;
    }
    knob::find(&CACHE_SIZE)?.why_not_read_by(evidence.knob_values.release)
}

fn avoid_fsyncs(evidence: &Evidence, share: f64) -> Remedy {
    if !evidence.is_on(knob::ENABLE_USERLOG_FSYNC) {
        // These are then the node logs of DAGs, which get an fsync whatever the knob says.
        return slow_dags::keep_node_logs_local();
    }
    let changes = vec![evidence.change(knob::ENABLE_USERLOG_FSYNC, false)];
    Remedy::change("Turn off fsync for job logs", changes, Risk::Events)
        .with_gain(gain::estimate(share, "Turning fsync off"))
}

fn lock_locally(evidence: &Evidence, share: f64) -> Option<Remedy> {
    if !evidence.is_off(knob::CREATE_LOCKS_ON_LOCAL_DISK) {
        return None;
    }
    let changes = vec![evidence.change(knob::CREATE_LOCKS_ON_LOCAL_DISK, true)];
    let remedy = Remedy::change("Use lock files on a local disk", changes, Risk::None)
        .with_caveat("The locks then do not keep out programs that write from other hosts.")
        .with_gain(gain::estimate(share, "Locking locally"));
    Some(remedy)
}

/// Makes the remedy that keeps job logs open. Returns `None` if the release has no cache, or if no
/// change of the cache would help.
fn enlarge_cache(evidence: &Evidence, open_share: f64) -> Option<Remedy> {
    let current_size = evidence.knob_values.number(CACHE_SIZE)?;
    let current_interval = evidence.knob_values.number(CLEAR_INTERVAL)?;
    let logs = evidence.metrics.logs_known_in_use.max(1) as f64;
    let size = cache_size_for(evidence, logs);
    let interval = clear_interval_for(evidence, logs);
    // A cache that cannot hold every log in use keeps emptying itself.
    if size <= logs {
        return None;
    }

    let mut changes = Vec::new();
    if current_size <= logs {
        changes.push(evidence.change(CACHE_SIZE, size));
    }
    if current_interval < interval / 2.0 {
        changes.push(evidence.change(CLEAR_INTERVAL, interval));
    }
    if changes.is_empty() {
        return None;
    }

    let action = format!("Keep up to {} job logs open", units::number(size));
    let remedy = Remedy::change(action, changes, Risk::None);
    let longer_interval = current_interval.max(interval);
    let Some(avoided) = avoided_part_of_opens(evidence, logs, longer_interval) else {
        return Some(remedy);
    };
    if avoided <= MIN_AVOIDED_PART {
        return None;
    }

    let saved_share = (open_share + cpu_share_of_opens(evidence, open_share)) * avoided;
    let avoiding = format!("Avoiding {} of the opens", percent(avoided));
    Some(remedy.with_gain(gain::estimate(saved_share, &avoiding)))
}

/// Chooses the size of the cache for a number of logs in use.
fn cache_size_for(evidence: &Evidence, logs: f64) -> f64 {
    let size = round_up(CACHE_ENTRIES_PER_LOG * logs, CACHE_SIZE_STEP);
    match evidence.current(&metric::DESCRIPTOR_LIMIT) {
        Some(descriptors) => size.min((descriptors * MAX_PART_OF_DESCRIPTORS).floor()),
        None => size,
    }
}

/// Chooses the seconds between clearings of the cache, so that refilling it takes a small part of
/// them.
fn clear_interval_for(evidence: &Evidence, logs: f64) -> f64 {
    let open_seconds = evidence
        .current(&metric::JOB_LOG_OPEN_LATENCY)
        .unwrap_or(0.0);
    let refill_seconds = logs * open_seconds;
    let interval = round_up(
        refill_seconds * REFILLS_PER_CLEAR_INTERVAL,
        MIN_CLEAR_INTERVAL_SECONDS,
    );
    interval.clamp(MIN_CLEAR_INTERVAL_SECONDS, MAX_CLEAR_INTERVAL_SECONDS)
}

fn round_up(value: f64, step: f64) -> f64 {
    (value / step).ceil() * step
}

/// Estimates the part of the opens that the cache would avoid. Returns `None` if no opens were
/// counted.
fn avoided_part_of_opens(evidence: &Evidence, logs: f64, clear_interval: f64) -> Option<f64> {
    let open_rate = evidence.current(&metric::JOB_LOG_OPEN_RATE)?;
    if open_rate <= 0.0 {
        return None;
    }
    // Each new log is still opened once, and every log again after each clearing.
    let remaining_rate = evidence.metrics.new_job_log_rate.unwrap_or(0.0) + logs / clear_interval;
    Some(1.0 - remaining_rate / open_rate)
}

/// Estimates the CPU time that the cache would save. Each open also uses the CPU, to switch user,
/// walk the path and wake up.
fn cpu_share_of_opens(evidence: &Evidence, open_share: f64) -> f64 {
    let Ok(waits) = &evidence.metrics.waits else {
        return 0.0;
    };
    let share_of_all_calls = waits.share(|wait| wait.class == Class::JobLog);
    let part_of_opens = (open_share / share_of_all_calls).min(1.0);
    waits.cpu_amid_job_logs * part_of_opens * CPU_SAVED_BY_CACHE
}
