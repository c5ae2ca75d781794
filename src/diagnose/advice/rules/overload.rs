//! The `overload` rule: the schedd is nearly always busy, and no single wait explains that.

use crate::diagnose::advice::thresholds::MIN_SLOWDOWN_SHARE;
use crate::diagnose::advice::{Diagnosis, Evidence, verdict};
use crate::diagnose::finding::{About, Finding, Severity};
use crate::measure::metrics::catalogue as metric;
use crate::measure::sample::Cause;
use crate::os::units::{percent, seconds};

pub const ABOUT: About = About {
    name: "overload",
    detects: "The schedd is busy more than 90% of the time, and the other findings explain less \
              than half of that. Above 95% it is critical. The finding gives the largest parts of \
              the time budget, and the busiest handlers and users.",
    why: "The schedd has one thread, and that thread has almost no time left. Requests queue up, \
          and more load only makes the waits longer. No fsync knob fixes this.",
    example: "Thousands of jobs each run for a few seconds. Starting and ending them keeps the \
              schedd busy 97% of the time.",
    fix: "Reduce the work: ask users for fewer and longer jobs, or for `max_materialize` in large \
          submits, or add a schedd. If each new job costs 30 ms of CPU or more, look for a costly \
          expression in the submit requirements, the job transforms or the jobs. condor-tune \
          changes no knob here.",
};

/// The CPU seconds from which a new job is costly. Even a job that is submitted alone takes only a
/// few milliseconds.
const COSTLY_JOB_SECONDS: f64 = 0.03;
const MAX_LISTED_CAUSES: usize = 4;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    if !evidence.verdict.is_overloaded {
        return Vec::new();
    }

    let busy = verdict::busy_share(evidence.metrics);
    let severity = if busy > evidence.thresholds.duty_critical {
        Severity::Critical
    } else {
        Severity::Warning
    };
    let about_fsync = match evidence.current(&metric::FSYNC_BUSY) {
        Some(share) if share < MIN_SLOWDOWN_SHARE => ", and fsync is not the problem",
        Some(_) => ", and fsync is only a part of that",
        None => "",
    };

    let summary = format!(
        "The schedd is busy {} of the time{about_fsync}",
        percent(busy)
    );
    let mut finding = Finding::new(&ABOUT, severity, summary)
        .with_evidence(describe_largest_causes(evidence))
        .with_figure("share", busy)
        .with_figure("cpu", evidence.current(&metric::CPU));
    finding.evidence.extend(evidence.busiest_handlers());
    finding.evidence.extend(evidence.busiest_users());

    let mut causes = evidence
        .verdict
        .slowdowns
        .iter()
        .map(|slowdown| slowdown.cause);
    let largest_work = causes.find(|cause| cause.is_cpu());
    let action: &str = match largest_work {
        Some(Cause::CpuSubmits) => &action_for_submits(evidence),
        Some(Cause::CpuRunningJobs) => "Ask users to run fewer and longer jobs, or add a schedd",
        _ => "Reduce the load that causes this work, or spread the jobs over more schedds",
    };

    let mut diagnosis = Diagnosis::manual(finding, action);
    diagnosis.cause = largest_work;
    vec![diagnosis]
}

fn describe_largest_causes(evidence: &Evidence) -> String {
    let parts = evidence.metrics.budget.parts();
    let largest: Vec<String> = parts
        .iter()
        .filter(|part| part.cause != Cause::Idle)
        .take(MAX_LISTED_CAUSES)
        .map(|part| format!("{} {}", percent(part.share), part.cause.activity()))
        .collect();
    format!("The schedd spends {}.", largest.join(", "))
}

/// Says what to do when submits take much CPU time. Either each job costs too much, or there are
/// many.
pub fn action_for_submits(evidence: &Evidence) -> String {
    if let Some(job_rate) = evidence.current(&metric::SUBMIT_RATE)
        && job_rate > 0.0
    {
        let seconds_per_job = evidence.metrics.budget.share(Cause::CpuSubmits) / job_rate;
        if seconds_per_job >= COSTLY_JOB_SECONDS {
            return format!(
                "Each new job costs {} of CPU time. Look for a costly expression in \
                 SUBMIT_REQUIREMENT_*, JOB_TRANSFORM_* or the jobs themselves",
                seconds(seconds_per_job)
            );
        }
    }
    "Ask users to set `max_materialize` in large submits, or add a schedd".to_owned()
}
