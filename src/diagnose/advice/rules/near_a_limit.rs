use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Remedy, Severity, Subject};
use crate::htcondor::knob;
use crate::htcondor::knob::KnobName;
use crate::measure::metrics::catalogue as metric;
use crate::os::units;
use crate::os::units::{MIB, percent};

pub const ABOUT: About = About {
    name: "near-a-limit",
    detects: "Four fifths of a limit is used: memory (the schedd, plus 1 MiB for each running \
              job's shadow, against its cgroup or the host), the schedd's descriptors, or \
              MAX_JOBS_PER_OWNER by one user. No knob is changed, since the right limit depends \
              on the host.",
    why: "",
    example: "",
    fix: "",
};

const NEAR: f64 = 0.8;
const SHADOW_BYTES: f64 = MIB as f64;

/// How much of one limit is used.
struct Usage {
    /// As in "its memory".
    limit_name: String,
    used: f64,
    limit: f64,
    subject: Subject,
    seen: String,
    action: String,
}

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let all = [
        memory(evidence),
        descriptors(evidence),
        jobs_of_one_owner(evidence),
    ]
    .into_iter()
    .flatten();
    all.filter(|usage| usage.limit > 0.0 && usage.used / usage.limit >= NEAR)
        .map(describe)
        .collect()
}

fn describe(usage: Usage) -> Diagnosis {
    let summary = format!(
        "The schedd is at {} of {}",
        percent(usage.used / usage.limit),
        usage.limit_name
    );
    let finding = Finding::new(&ABOUT, Severity::Warning, summary)
        .because(usage.seen)
        .about(usage.subject)
        .figure("used", usage.used)
        .figure("limit", usage.limit);
    Diagnosis::new(finding).remedies([Remedy::advice(usage.action)])
}

fn memory(evidence: &Evidence) -> Option<Usage> {
    let own = evidence.current(&metric::MEMORY)?;
    let limit = evidence.current(&metric::MEMORY_LIMIT)?;
    let running = evidence
        .current(&metric::JOBS_RUNNING)
        .filter(|running| *running > 0.0);
    let shadows = running
        .map(|running| format!(" + {running} running jobs x 1 MiB"))
        .unwrap_or_default();
    let hold = running.map(|running| {
        format!(", or hold MAX_JOBS_RUNNING at {running}; below that it evicts jobs")
    });
    Some(Usage {
        limit_name: "its memory".to_owned(),
        used: own + running.unwrap_or(0.0) * SHADOW_BYTES,
        limit,
        subject: Subject::default(),
        seen: format!(
            "{} of its own{shadows}, of {}.",
            units::bytes(own as u64),
            units::bytes(limit as u64)
        ),
        action: format!("Add memory{}", hold.unwrap_or_default()),
    })
}

fn descriptors(evidence: &Evidence) -> Option<Usage> {
    let used = evidence.current(&metric::DESCRIPTORS)?;
    let limit = evidence.current(&metric::DESCRIPTOR_LIMIT)?;
    Some(Usage {
        limit_name: "its descriptors".to_owned(),
        used,
        limit,
        subject: Subject {
            knob: Some(knob::SCHEDD_MAX_FILE_DESCRIPTORS.to_owned()),
            ..Subject::default()
        },
        seen: format!("{used} of {limit} are open."),
        action: "Raise SCHEDD_MAX_FILE_DESCRIPTORS and restart, or make the log cache smaller"
            .to_owned(),
    })
}

fn jobs_of_one_owner(evidence: &Evidence) -> Option<Usage> {
    const KNOB: KnobName = knob::MAX_JOBS_PER_OWNER;
    let (owner, jobs) = evidence.metrics.largest_owner.as_ref()?;
    let limit = evidence.knob_values.number(KNOB)?;
    Some(Usage {
        limit_name: format!("{KNOB} for {owner}"),
        used: *jobs as f64,
        limit,
        subject: Subject {
            user: Some(owner.clone()),
            knob: Some(KNOB.into()),
            ..Subject::default()
        },
        seen: format!("{owner} has {jobs} of {limit} jobs, and submits past that are refused."),
        action: format!("Ask {owner} to use `max_idle` or a DAG, or raise {KNOB} if memory allows"),
    })
}
