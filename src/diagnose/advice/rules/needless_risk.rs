//! The `needless-risk` rule: the queue is not durable, although a fast enough disk may be
//! available.

use super::spool_in_memory;
use crate::diagnose::advice::destinations::{Destinations, StorageLocation};
use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Remedy, Severity};
use crate::htcondor::knob;
use crate::htcondor::knob::Risk;
use crate::measure::metrics::catalogue as metric;
use crate::measure::sample::Class;
use crate::os::units;

pub const ABOUT: About = About {
    name: "needless-risk",
    detects: "CONDOR_FSYNC is false, or the queue log is in memory. A queue in memory is a \
              warning, and so is fsync being off while a persistent disk is fast enough. A disk \
              is fast enough below 10 ms per fsync. The limit is 60 ms if the queue is now in \
              memory, or if the speed of the current disk is only estimated. If fsync is off and \
              no disk is fast enough, or if `--accept` allows the risk, the finding is only info.",
    why: "Without fsync, a power cut loses jobs that the schedd has already acknowledged. With \
          the queue in memory, any reboot loses every job. On a fast disk, that risk gains almost \
          no speed.",
    example: "`CONDOR_FSYNC = false` was set years ago for a spinning disk. SPOOL is now on NVMe, \
              where an fsync takes less than 1 ms.",
    fix: "Set `CONDOR_FSYNC = true`, which takes effect at reconfig, or move the queue log to a \
          fast persistent disk, which stops the schedd while the log is copied. Both have the \
          risk level `none`. The finding says what the fsyncs would cost in time. Name a disk \
          with `--fast-dir`, and measure disks with `--probe`.",
};

/// A disk whose fsync takes less time than this is fast enough.
const FAST_FSYNC_SECONDS: f64 = 0.010;
/// A device's mean since boot includes bulk writes, so only an estimate this bad counts against the
/// disk in use. A queue in memory is also better off on any disk up to this.
const CLEARLY_SLOW_FSYNC_SECONDS: f64 = 0.060;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let Some(current) = evidence.location_of(Class::QueueLog) else {
        return Vec::new();
    };
    let is_in_memory = current.is_in_memory();
    let (risk, summary) = if is_in_memory {
        let fs_type = &current.volume.mount.fs_type;
        let summary = format!("The queue is on {fs_type}, so any reboot loses every job");
        (Risk::Queue, summary)
    } else if evidence.is_off(knob::CONDOR_FSYNC) {
        let summary = "CONDOR_FSYNC is off, so a power cut loses recently submitted jobs";
        (Risk::RecentJobs, summary.to_owned())
    } else {
        return Vec::new();
    };

    let max_fsync_seconds = if is_in_memory {
        CLEARLY_SLOW_FSYNC_SECONDS
    } else {
        FAST_FSYNC_SECONDS
    };
    let destinations = evidence.destinations(&current, max_fsync_seconds);
    let remedy = make_durable(evidence, &current, &destinations);

    let is_accepted = evidence.accepted_risk >= risk;
    let needs_action = is_in_memory || remedy.is_some();
    let severity = if needs_action && !is_accepted {
        Severity::Warning
    } else {
        Severity::Info
    };
    let mut finding = Finding::new(&ABOUT, severity, summary);
    if let Some(jobs) = evidence.current(&metric::JOBS_AT_RISK) {
        let sentence = format!("Jobs at risk now: {}. {}", units::number(jobs), risk.loss());
        finding = finding
            .with_evidence(sentence)
            .with_figure("jobs_at_risk", jobs);
    }
    finding.evidence.extend(destinations.rejections);

    let mut remedies = Vec::new();
    match remedy {
        Some(remedy) if is_accepted => finding.alternatives.push(remedy),
        Some(remedy) => remedies.push(remedy),
        None => remedies.push(Remedy::manual(
            "Name a directory on a fast persistent disk with `condor-tune advise --fast-dir DIR`, \
             or measure the queue's disk with `condor-tune advise --probe`",
        )),
    }
    vec![Diagnosis::new(finding, remedies)]
}

/// Makes the remedy that removes the risk. Returns `None` if no disk is known to be fast enough.
fn make_durable(
    evidence: &Evidence,
    current: &StorageLocation,
    destinations: &Destinations,
) -> Option<Remedy> {
    if can_stay(current, destinations) {
        let changes = vec![evidence.change(knob::CONDOR_FSYNC, true)];
        let mut remedy = Remedy::change("Turn fsync back on", changes, Risk::None);
        remedy.caveats.extend(describe_cost(evidence, current));
        return Some(remedy);
    }
    let best = destinations.on_disk.first()?;
    Some(move_to(evidence, best))
}

/// Whether the queue log is on a disk that is fast enough with fsync on.
fn can_stay(current: &StorageLocation, destinations: &Destinations) -> bool {
    if current.is_in_memory() {
        return false;
    }
    let Some(fsync) = current.fsync else {
        return false;
    };

    let has_offered_disk = destinations.on_disk.iter().any(StorageLocation::is_offered);
    if fsync.is_probed || has_offered_disk {
        fsync.seconds < FAST_FSYNC_SECONDS
    } else {
        fsync.seconds < CLEARLY_SLOW_FSYNC_SECONDS
    }
}

fn move_to(evidence: &Evidence, destination: &StorageLocation) -> Remedy {
    let queue_log = destination.queue_log();
    let mut changes = vec![evidence.change(knob::JOB_QUEUE_LOG, queue_log.display())];
    if evidence.is_off(knob::CONDOR_FSYNC) {
        changes.push(evidence.change(knob::CONDOR_FSYNC, true));
    }

    let action = format!(
        "Move the queue log to {}, with fsync on",
        destination.path().display()
    );
    let mut remedy = Remedy::change(action, changes, Risk::None);
    remedy.caveats.extend(describe_cost(evidence, destination));
    if let Some(spool) = evidence.location_of(Class::Spool)
        && spool.is_in_memory()
    {
        let caveat = format!("This moves only the queue log. {}", spool_in_memory::LOSS);
        remedy.caveats.push(caveat);
    }
    remedy
        .caveats
        .extend(evidence.free_space_caveat(destination));
    remedy
}

/// Says how much time fsyncs would take at a location, if their speed there is known.
fn describe_cost(evidence: &Evidence, location: &StorageLocation) -> Option<String> {
    let fsync = location.fsync?;
    let cost = format!("This costs {}.", fsync.describe());
    match evidence.metrics.submit_command_rate {
        Some(submit_rate) if submit_rate > 0.0 => Some(format!(
            "{cost} At {} submits per second, that is {} of the schedd's time.",
            units::number(submit_rate),
            units::percent((submit_rate * fsync.seconds).min(1.0))
        )),
        _ => Some(cost),
    }
}
