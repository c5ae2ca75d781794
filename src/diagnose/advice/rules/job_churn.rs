//! The `job-churn` rule: jobs start again and again without finishing.

use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::queue_log::jobs::JobGroup;

pub const ABOUT: About = About {
    name: "job-churn",
    detects: "In about the last 20 minutes, 20 runs or more ended without completing their job, \
              and they were at least half of all runs. For root, the queue must also still have a \
              job that was started three times.",
    why: "Each try costs a match, a shadow, transfers and several fsyncs, and gets no work done.",
    example: "ada's jobs fail at once, and `on_exit_remove = false` sends them back to the queue.",
    fix: "Hold those jobs, and read their job log for the reason. A limit on tries, such as \
          `max_retries` or a SYSTEM_PERIODIC_HOLD on NumShadowStarts, prevents it in future.",
};

const MIN_FAILED_RUNS: f64 = 20.0;
const MIN_FAILED_SHARE: f64 = 0.5;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let jobs = &evidence.metrics.jobs;
    let Ok(runs) = &jobs.recent_runs else {
        return Vec::new();
    };
    let failed: f64 = runs.failures.iter().map(|(_, count)| count).sum();
    let failed = failed.min(runs.ended);
    if failed < MIN_FAILED_RUNS || failed < MIN_FAILED_SHARE * runs.ended {
        return Vec::new();
    }

    let reasons = runs.failures.iter();
    let reasons: Vec<String> = reasons
        .map(|(reason, count)| format!("{reason} ({count})"))
        .collect();
    let summary = format!(
        "{failed} of the last {} runs did not complete their job",
        runs.ended
    );
    let mut finding = Finding::new(&ABOUT, Severity::Warning, summary)
        .with_evidence(format!("The reasons are: {}.", reasons.join(", ")))
        .with_figure("failed", failed)
        .with_figure("runs", runs.ended);

    if let Ok(breakdown) = &jobs.breakdown {
        let users = breakdown.users_in(JobGroup::Restarted);
        let Some((user, count)) = users.first() else {
            return Vec::new();
        };
        finding.evidence.push(format!(
            "Of {user}'s jobs, {count} have been started three times or more."
        ));
        finding.subject.user = Some((*user).to_owned());
    }
    let action = "List the jobs with `condor_q -allusers -constraint 'NumShadowStarts >= 3'`. Hold \
                  them, and read their job log for the reason";
    vec![Diagnosis::manual(finding, action)]
}
