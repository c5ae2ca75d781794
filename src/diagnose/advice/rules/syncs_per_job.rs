//! The `syncs-per-job` rule: the schedd makes far more fsyncs than its jobs need.

use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Remedy, Severity};
use crate::htcondor::knob;
use crate::htcondor::knob::Risk;
use crate::htcondor::release::Release;
use crate::measure::metrics::catalogue as metric;
use crate::os::host::call::Call;
use crate::os::units;

pub const ABOUT: About = About {
    name: "syncs-per-job",
    detects: "The schedd makes more than 30 fsyncs for each job, and at least 100 in the window. \
              A submit needs 1, a vanilla job about 6 and a parallel job about 12. Releases \
              before 7.7.2 do not count their fsyncs, so there the rule reports when parallel \
              jobs were submitted and fsyncs take 40% of the schedd's time.",
    why: "Each needless fsync blocks the schedd. Before 7.7.2, the dedicated scheduler's fsyncs \
          grew with the square of a parallel job's size. Otherwise, something usually keeps \
          editing jobs.",
    example: "Each running job reports its progress with `condor_chirp` every few seconds, and \
              each update costs the schedd an fsync.",
    fix: "Find what edits the jobs, and make it edit many jobs at once. If \
          SHADOW_LAZY_QUEUE_UPDATE is false, set it to true. That applies to new shadows and has \
          the risk level `none`, although a crash can then lose counts such as NumJobStarts. For \
          parallel jobs on an old release, upgrade to 7.7.2 or later.",
};

const MAX_FSYNCS_PER_JOB: f64 = 30.0;
/// A window with fewer fsyncs than this is too small to judge by.
const MIN_FSYNCS: f64 = 100.0;
/// The first release without the dedicated scheduler's bug.
const FIXED_RELEASE: Release = Release::LINEAR_PARALLEL_SYNCS;

const PARALLEL_BUG: &str = "Parallel jobs were submitted, and this release's dedicated scheduler \
                            makes an fsync for each pair of a job's procs. A public report \
                            counted 26,458 fsyncs for 25 procs.";

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let diagnosis = match evidence.current(&metric::FSYNC_RATE) {
        Some(fsync_rate) => from_counters(evidence, fsync_rate),
        None => from_samples(evidence),
    };
    Vec::from_iter(diagnosis)
}

/// Judges by the fsyncs that the schedd itself counted.
fn from_counters(evidence: &Evidence, fsync_rate: f64) -> Option<Diagnosis> {
    let fsyncs = fsync_rate * evidence.metrics.window_seconds;
    let per_job = evidence.current(&metric::SYNCS_PER_JOB)?;
    if per_job <= MAX_FSYNCS_PER_JOB || fsyncs < MIN_FSYNCS {
        return None;
    }

    let (likely_cause, remedy) = if has_parallel_bug(evidence) {
        (PARALLEL_BUG, upgrade())
    } else if evidence.is_off(knob::SHADOW_LAZY_QUEUE_UPDATE) {
        let cause =
            "Shadows update the queue with an fsync at every start, disconnect and reconnect.";
        (cause, delay_shadow_updates(evidence))
    } else {
        let cause = "Each condor_qedit, condor_chirp update, hold and release costs an fsync.";
        let action = "Find the program that edits the jobs, and make it edit less often, with one \
                      command for many jobs";
        (cause, Remedy::manual(action))
    };

    let summary = format!(
        "The schedd makes {} fsyncs for each job",
        units::number(per_job)
    );
    let mut finding = Finding::new(&ABOUT, Severity::Warning, summary)
        .with_evidence(format!(
            "The schedd made {fsyncs:.0} fsyncs in {}. A vanilla job needs about 6 from submit to \
             exit, and a parallel job about 12.",
            units::age(evidence.metrics.window_seconds)
        ))
        .with_evidence(likely_cause)
        .with_figure("syncs_per_job", per_job)
        .with_figure("syncs", fsyncs);
    finding.evidence.extend(evidence.busiest_users());
    Some(Diagnosis::new(finding, vec![remedy]))
}

/// Judges by the sampled time in fsync, because the releases that have the bug do not count their
/// fsyncs.
fn from_samples(evidence: &Evidence) -> Option<Diagnosis> {
    let share = evidence.wait_share(|wait| wait.call == Call::Fsync)?;
    let is_costly = share >= evidence.thresholds.sync_share;
    if !is_costly || !has_parallel_bug(evidence) {
        return None;
    }

    let summary = format!(
        "The schedd spends {} of its time in fsync, probably for parallel jobs",
        units::percent(share)
    );
    let finding = Finding::new(&ABOUT, Severity::Warning, summary).with_evidence(PARALLEL_BUG);
    Some(Diagnosis::new(finding, vec![upgrade()]))
}

/// Whether the release has the dedicated scheduler's bug, and jobs that trigger it were submitted.
fn has_parallel_bug(evidence: &Evidence) -> bool {
    evidence.knob_values.release < FIXED_RELEASE && evidence.metrics.has_parallel_jobs
}

fn upgrade() -> Remedy {
    Remedy::manual(format!("Upgrade to HTCondor {FIXED_RELEASE} or later"))
}

fn delay_shadow_updates(evidence: &Evidence) -> Remedy {
    let changes = vec![evidence.change(knob::SHADOW_LAZY_QUEUE_UPDATE, true)];
    Remedy::change("Let shadows delay their queue updates", changes, Risk::None)
        .with_caveat("A crash can then lose counts such as NumJobStarts. The jobs are kept.")
}
