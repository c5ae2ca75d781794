//! The `limit-reached` rule: jobs wait, or submits are refused, because of one of the schedd's
//! limits.

use crate::diagnose::advice::{Diagnosis, Evidence, higher_limit, waiting_jobs};
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::limit;
use crate::measure::metrics::LimitUse;
use crate::os::units;

pub const ABOUT: About = About {
    name: "limit-reached",
    detects: "A limit of the schedd is reached, and jobs wait or submits are refused because of \
              it. The finding names the limit with its file and line, and the users whose jobs \
              wait. `condor-tune status` shows every limit's use.",
    why: "The schedd can be idle and answer at once, while its users see jobs that do not start. \
          HTCondor tells them little or nothing about the reason.",
    example: "MAX_JOBS_RUNNING is 10,000, that many jobs run, and 40,000 are idle although the \
              pool has free slots.",
    fix: "A limit is often a policy, so first read what it protects. condor-tune recommends a \
          higher value only if the schedd is not slow and the host can bear it, and shows that \
          sum. The change has the risk level `none`, and takes effect at reconfig.",
};

const MAX_NAMED_USERS: usize = 3;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    for limit_use in waiting_jobs::reached_limits(evidence.metrics) {
        let finding = finding(limit_use, evidence);
        diagnoses.push(higher_limit::diagnosis(finding, limit_use, evidence));
    }
    diagnoses
}

fn finding(limit_use: &LimitUse, evidence: &Evidence) -> Finding {
    let mut finding = Finding::new(&ABOUT, Severity::Warning, summary(limit_use))
        .with_evidence(describe_use(limit_use, evidence))
        .with_figure("used", limit_use.current_use())
        .with_figure("limit", limit_use.allowed)
        .with_figure("waiting", limit_use.waiting);

    if limit_use.refused > 0 {
        let refusals = units::count(limit_use.refused, "recent refusal");
        finding = finding
            .with_evidence(format!("SchedLog has at least {refusals}."))
            .with_figure("refused", limit_use.refused as f64);
    }
    finding.evidence.extend(describe_users(limit_use));
    finding.evidence.extend_from_slice(&limit_use.evidence);
    finding
}

fn summary(limit_use: &LimitUse) -> String {
    let setting = limit_use.limit.setting();
    let Some(waiting) = limit_use.waiting else {
        return match &limit_use.user {
            Some(user) => format!("{setting} refuses {user}'s submits"),
            None => format!("{setting} refuses submits"),
        };
    };

    let jobs = units::count(waiting as usize, "job");
    match &limit_use.user {
        Some(user) => format!("{setting} holds back {jobs} of {user}"),
        None => format!("{setting} holds back {jobs}"),
    }
}

fn describe_use(limit_use: &LimitUse, evidence: &Evidence) -> String {
    let limit = limit_use.limit;
    let effect = limit.effect;
    if let Some(figures) = limit_use.figures()
        && *limit != limit::START_RATE
    {
        return format!(
            "The limit is on {}, with {figures} in use. {effect}",
            limit.label
        );
    }
    match limit.knob.and_then(|knob| evidence.knob_values.text(knob)) {
        Some(value) => format!("{} is `{value}`. {effect}", limit.setting()),
        None => effect.to_owned(),
    }
}

fn describe_users(limit_use: &LimitUse) -> Option<String> {
    let largest = limit_use.waiting_by_user.iter().take(MAX_NAMED_USERS);
    let users: Vec<String> = largest
        .map(|(user, jobs)| format!("{user} ({jobs})"))
        .collect();
    if users.is_empty() {
        return None;
    }
    Some(format!(
        "The users with the most jobs waiting are: {}.",
        users.join(", ")
    ))
}
