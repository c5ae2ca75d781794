//! The `idle-jobs` rule: jobs wait for slots, and the schedd is not the cause.

use crate::diagnose::advice::{Bottleneck, Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::limit::Stage;
use crate::htcondor::queue_log::jobs::JobGroup;
use crate::measure::metrics::LimitState;
use crate::os::units;

pub const ABOUT: About = About {
    name: "idle-jobs",
    detects: "Jobs are idle, while the schedd is not slow and none of its limits is reached. This \
              is only a note.",
    why: "The pool is then full, the users have had their share, or the jobs match no slot. No \
          knob of the schedd helps with that.",
    example: "ada's jobs ask for 2 TB of memory, which no slot has.",
    fix: "Run `condor_q -better-analyze JOB` for one of the jobs. It says how many slots match, \
          and which condition rules out the others.",
};

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let idle = evidence
        .metrics
        .jobs
        .idle_for_slots
        .current()
        .unwrap_or(0.0);
    if idle < 1.0 || evidence.verdict.bottleneck != Bottleneck::None {
        return Vec::new();
    }

    let jobs = units::count(idle as usize, "idle job");
    let unjudged = unjudged_limits(evidence);
    let summary = if unjudged.is_empty() {
        format!("The schedd is not what holds back its {jobs}")
    } else {
        format!("No limit that can be seen holds back the {jobs}")
    };
    let mut finding = Finding::new(&ABOUT, Severity::Info, summary)
        .with_evidence("The pool may be full, the jobs may match no slot, or they may be new.")
        .with_figure("idle", idle);

    if let Ok(breakdown) = &evidence.metrics.jobs.breakdown
        && let Some((user, jobs)) = breakdown.users_in(JobGroup::IdleForSlot).first()
    {
        finding
            .evidence
            .push(format!("{user} has the most: {jobs}."));
    }
    if !unjudged.is_empty() {
        let names = unjudged.join(", ");
        finding
            .evidence
            .push(format!("condor-tune cannot judge {names}."));
    }
    let action = "Run `condor_q -better-analyze JOB` for one of the jobs";
    vec![Diagnosis::manual(finding, action)]
}

/// Names the limits that could keep jobs idle, and whose use is not known.
fn unjudged_limits(evidence: &Evidence) -> Vec<&'static str> {
    let limits = evidence.metrics.limits.iter();
    limits
        .filter(|limit_use| limit_use.state == LimitState::Unknown)
        .filter(|limit_use| limit_use.limit.stage != Stage::Submitting)
        .map(|limit_use| limit_use.limit.setting())
        .collect()
}
