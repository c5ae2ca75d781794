//! The `near-a-limit` rule: the schedd is close to its limit of memory, descriptors or jobs per
//! user.

use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Severity, Subject};
use crate::htcondor::knob;
use crate::htcondor::knob::KnobName;
use crate::measure::metrics::catalogue as metric;
use crate::os::units;
use crate::os::units::{MIB, percent};

pub const ABOUT: About = About {
    name: "near-a-limit",
    detects: "80% or more of a limit is used: memory, the schedd's file descriptors, or \
              MAX_JOBS_PER_OWNER by one user. Memory is that of the schedd plus 1 MiB for each \
              running job's shadow, against the limit of its cgroup or of the host.",
    why: "Without memory, the kernel may kill the schedd. Without descriptors, the schedd cannot \
          open files or connections. At MAX_JOBS_PER_OWNER, it refuses that user's submits.",
    example: "MAX_JOBS_PER_OWNER is 100,000, and ada has 90,000 jobs queued.",
    fix: "Add memory, or cap MAX_JOBS_RUNNING at the number of jobs that run now, since a lower \
          value evicts jobs. For descriptors, raise SCHEDD_MAX_FILE_DESCRIPTORS, which needs a \
          restart, or lower USERLOG_FILE_CACHE_MAX. For one user's jobs, ask for `max_idle` or a \
          DAG, or raise MAX_JOBS_PER_OWNER, which takes effect at reconfig. condor-tune changes \
          no knob here, because the right limit depends on the host.",
};

/// The share of a limit from which it is reported.
const MIN_USED_SHARE: f64 = 0.8;
/// The memory that one shadow is taken to use.
const SHADOW_BYTES: f64 = MIB as f64;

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
        self.limit > 0.0 && self.used / self.limit >= MIN_USED_SHARE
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
    let usages = [
        memory(evidence),
        descriptors(evidence),
        jobs_of_one_owner(evidence),
    ];
    usages
        .into_iter()
        .flatten()
        .filter(LimitUsage::is_near_the_limit)
        .map(LimitUsage::into_diagnosis)
        .collect()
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
        usage.used += running * SHADOW_BYTES;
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
            knob: Some(knob::SCHEDD_MAX_FILE_DESCRIPTORS.to_owned()),
            ..Subject::default()
        },
        evidence: format!("{used} of {limit} file descriptors are open."),
        action: action.to_owned(),
    })
}

fn jobs_of_one_owner(evidence: &Evidence) -> Option<LimitUsage> {
    const KNOB: KnobName = knob::MAX_JOBS_PER_OWNER;
    let (owner, jobs) = evidence.metrics.largest_owner.as_ref()?;
    let limit = evidence.knob_values.number(KNOB)?;
    Some(LimitUsage {
        limit_name: format!("{KNOB} for {owner}"),
        used: *jobs as f64,
        limit,
        subject: Subject {
            user: Some(owner.clone()),
            knob: Some(KNOB.into()),
            ..Subject::default()
        },
        evidence: format!(
            "{owner} has {jobs} jobs, and the schedd refuses submits beyond {limit}."
        ),
        action: format!(
            "Ask {owner} to use `max_idle` or a DAG, or raise {KNOB} if the host has enough memory"
        ),
    })
}
