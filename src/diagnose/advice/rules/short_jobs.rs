//! The `short-jobs` rule: jobs are so short that starting them is much of their cost.

use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Remedy, Severity};
use crate::htcondor::knob;
use crate::htcondor::knob::Risk;
use crate::measure::metrics::RecentRuns;
use crate::measure::sample::Cause;
use crate::os::units;

pub const ABOUT: About = About {
    name: "short-jobs",
    detects: "In about the last 20 minutes, 50 jobs or more completed, and a run took under a \
              minute on average. The finding also says if fewer than a tenth of them reused a \
              claim and its shadow. It is a note, unless starting and ending jobs slows the \
              schedd.",
    why: "A job costs the schedd the same whether it runs for a second or for a day. Without \
          reuse, each also needs a new shadow, and maybe a new match.",
    example: "ada submits 100,000 jobs that each convert one small file.",
    fix: "Ask users to put more work into each job. For reuse, SHADOW_WORKLIFE here and \
          CLAIM_WORKLIFE on the execution points must both be well above a job's run time.",
};

const MIN_COMPLETED: f64 = 50.0;
const SHORT_SECONDS: f64 = 60.0;
const MIN_REUSED_SHARE: f64 = 0.1;
const DEFAULT_SHADOW_WORKLIFE: f64 = 3600.0;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let Ok(runs) = &evidence.metrics.jobs.recent_runs else {
        return Vec::new();
    };
    let mean_seconds = runs.seconds / runs.ended.max(1.0);
    if runs.completed < MIN_COMPLETED || mean_seconds >= SHORT_SECONDS {
        return Vec::new();
    }

    let severity = match evidence.verdict.slowdown(Cause::CpuRunningJobs) {
        Some(_) => Severity::Warning,
        None => Severity::Info,
    };
    let mean = units::age(mean_seconds);
    let summary = format!("The last {} runs took only about {mean} each", runs.ended);
    let mut finding =
        Finding::new(&ABOUT, severity, summary).with_figure("mean_seconds", mean_seconds);

    let mut remedies = vec![Remedy::manual("Ask users to put more work into each job")];
    if runs.on_reused_claims < MIN_REUSED_SHARE * runs.ended {
        finding.evidence.push(describe_reuse(runs));
        remedies.push(reuse(evidence));
    }
    vec![Diagnosis::new(finding, remedies)]
}

fn describe_reuse(runs: &RecentRuns) -> String {
    format!(
        "Only {} followed another job on the same claim and shadow.",
        runs.on_reused_claims
    )
}

fn reuse(evidence: &Evidence) -> Remedy {
    let worklife = evidence.knob_values.number(knob::SHADOW_WORKLIFE);
    if worklife.is_some_and(|seconds| (0.0..SHORT_SECONDS).contains(&seconds)) {
        let changes = vec![evidence.change(knob::SHADOW_WORKLIFE, DEFAULT_SHADOW_WORKLIFE)];
        return Remedy::change("Let a shadow serve several jobs", changes, Risk::None);
    }
    Remedy::manual("If jobs were waiting meanwhile, check CLAIM_WORKLIFE on the execution points")
}
