//! The `near-a-limit` rule: the schedd is close to its limit of memory, descriptors or jobs.

use crate::diagnose::advice::headroom::MIN_SHADOW_BYTES;
use crate::diagnose::advice::{Diagnosis, Evidence, higher_limit};
use crate::diagnose::finding::{About, Finding, Severity, Subject};
use crate::htcondor::limit::Limit;
use crate::htcondor::{knob, limit};
use crate::measure::metrics::{LimitState, LimitUse, NEAR_SHARE, catalogue as metric};
use crate::measure::sample::ScheddState;
use crate::os::units;
use crate::os::units::percent;

pub const ABOUT: About = About {
    name: "near-a-limit",
    detects: "80% or more of a limit is used: memory, the schedd's file descriptors, or a limit on \
              the jobs or DAGs that may be queued or run. Memory is that of the schedd plus 1 MiB \
              for each running job's shadow, against the limit of its cgroup or of the host.",
    why: "Without memory, the kernel may kill the schedd. Without descriptors, the schedd cannot \
          open files or connections. At a limit on jobs, it refuses submits or leaves jobs idle.",
    example: "MAX_JOBS_PER_OWNER is 100,000, and ada has 90,000 jobs queued.",
    fix: "Add memory, or cap MAX_JOBS_RUNNING at the number of jobs that run now, since a lower \
          value evicts jobs. For descriptors, raise SCHEDD_MAX_FILE_DESCRIPTORS, which needs a \
          restart, or lower USERLOG_FILE_CACHE_MAX. For a limit on jobs, condor-tune \
          recommends a higher value as `limit-reached` does.",
};

/// The limits that are worth a warning before they are reached. The others are full in normal use.
const WATCHED: [&Limit; 7] = [
    &limit::QUEUED,
    &limit::QUEUED_PER_USER,
    &limit::RUNNING,
    &limit::RUNNING_PER_USER,
    &limit::SCHEDULER,
    &limit::SCHEDULER_PER_USER,
    &limit::LOCAL,
];

/// How much of one limit is used, and what to say if that is too much.
struct LimitUsage {
    /// Completes "The schedd is at 90% of ...".
    limit_name: String,
    used: f64,
    limit: f64,
    subject: Subject,
    evidence: String,
    action: String,
}

impl LimitUsage {
    fn is_near_the_limit(&self) -> bool {
        self.limit > 0.0 && self.used / self.limit >= NEAR_SHARE
    }

    fn into_diagnosis(self) -> Diagnosis {
        let share = percent(self.used / self.limit);
        let summary = format!("The schedd is at {share} of {}", self.limit_name);
        let finding = Finding::new(&ABOUT, Severity::Warning, summary)
            .with_evidence(self.evidence)
            .with_subject(self.subject)
            .with_figure("used", self.used)
            .with_figure("limit", self.limit);
        Diagnosis::manual(finding, self.action)
    }
}

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let usages = [memory(evidence), descriptors(evidence)];
    let mut diagnoses: Vec<Diagnosis> = usages
        .into_iter()
        .flatten()
        .filter(LimitUsage::is_near_the_limit)
        .map(LimitUsage::into_diagnosis)
        .collect();
    for limit_use in &evidence.metrics.limits {
        diagnoses.extend(limit_on_jobs(limit_use, evidence));
    }
    diagnoses
}

fn memory(evidence: &Evidence) -> Option<LimitUsage> {
    let schedd_bytes = evidence.current(&metric::MEMORY)?;
    let limit_bytes = evidence.current(&metric::MEMORY_LIMIT)?;
    let schedd = units::bytes(schedd_bytes as u64);
    let limit = units::bytes(limit_bytes as u64);
    let mut usage = LimitUsage {
        limit_name: "its memory limit".to_owned(),
        used: schedd_bytes,
        limit: limit_bytes,
        subject: Subject::default(),
        evidence: format!("The schedd uses {schedd}, and the limit is {limit}."),
        action: "Add memory".to_owned(),
    };

    if let Some(running) = evidence.current(&metric::JOBS_RUNNING)
        && running > 0.0
    {
        usage.used += running * MIN_SHADOW_BYTES as f64;
        usage.evidence = format!(
            "The schedd uses {schedd}, and each of its {running} running jobs adds about 1 MiB. \
             The limit is {limit}."
        );
        usage.action = format!(
            "Add memory, or set `MAX_JOBS_RUNNING = {running}`. A lower value would evict running \
             jobs"
        );
    }
    Some(usage)
}

fn descriptors(evidence: &Evidence) -> Option<LimitUsage> {
    let used = evidence.current(&metric::DESCRIPTORS)?;
    let limit = evidence.current(&metric::DESCRIPTOR_LIMIT)?;
    let action =
        "Raise SCHEDD_MAX_FILE_DESCRIPTORS and restart the schedd, or lower USERLOG_FILE_CACHE_MAX";
    Some(LimitUsage {
        limit_name: "its file descriptor limit".to_owned(),
        used,
        limit,
        subject: Subject {
            knob: Some(knob::SCHEDD_MAX_FILE_DESCRIPTORS.into()),
            ..Subject::default()
        },
        evidence: format!("{used} of {limit} file descriptors are open."),
        action: action.to_owned(),
    })
}

fn limit_on_jobs(limit_use: &LimitUse, evidence: &Evidence) -> Option<Diagnosis> {
    let limit = limit_use.limit;
    let is_down = evidence.metrics.schedd.state == ScheddState::Down;
    if limit_use.state != LimitState::Near || !WATCHED.contains(&limit) || is_down {
        return None;
    }

    let used = limit_use.current_use()?;
    let allowed = limit_use.allowed.filter(|allowed| *allowed > 0.0)?;
    let mut summary = format!(
        "The schedd is at {} of {}",
        percent(used / allowed),
        limit.setting()
    );
    if let Some(user) = &limit_use.user {
        summary = format!("{summary} for {user}");
    }
    let finding = Finding::new(&ABOUT, Severity::Warning, summary)
        .with_evidence(format!(
            "The limit is on {}, with {} in use.",
            limit.label,
            limit_use.figures()?
        ))
        .with_evidence(format!("At the limit: {}", limit.effect))
        .with_figure("used", used)
        .with_figure("limit", allowed);
    Some(higher_limit::diagnosis(finding, limit_use, evidence))
}
