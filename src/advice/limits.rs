use super::{Diagnosis, Evidence};
use crate::{
    finding::{About, Finding, Remedy, Severity},
    metrics::catalogue as metric,
    units::{self, MIB, percent},
};

pub const ABOUT: About = About {
    name: "near-a-limit",
    text: "Four fifths of a limit is used: memory (the schedd, plus 1 MiB for each running job's shadow, \
           against its cgroup or the \
           host), the schedd's descriptors, or MAX_JOBS_PER_OWNER by one user. No knob is changed, since the right \
           limit \
           depends on the host.",
};

const NEAR: f64 = 0.8;
const SHADOW_BYTES: f64 = MIB as f64;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let running = evidence.current(&metric::JOBS_RUNNING).filter(|running| *running > 0.0);
    let memory = evidence.current(&metric::MEMORY).zip(evidence.current(&metric::MEMORY_LIMIT)).map(|(own, limit)| {
        let shadows = running.map(|running| format!(" + {running} running jobs x 1 MiB")).unwrap_or_default();
        let hold = running.map(|running| format!(", or hold MAX_JOBS_RUNNING at {running}; below that it evicts jobs"));
        (
            (own + running.unwrap_or(0.0) * SHADOW_BYTES) / limit,
            "its memory".to_owned(),
            format!("{} of its own{shadows}, of {}.", units::bytes(own as u64), units::bytes(limit as u64)),
            format!("Add memory{}", hold.unwrap_or_default()),
        )
    });
    let descriptors =
        evidence.current(&metric::DESCRIPTORS).zip(evidence.current(&metric::DESCRIPTOR_LIMIT)).map(|(open, limit)| {
            let action = "Raise SCHEDD_MAX_FILE_DESCRIPTORS and restart, or make the log cache smaller".to_owned();
            (open / limit, "its descriptors".to_owned(), format!("{open} of {limit} are open."), action)
        });
    let owner = evidence.metrics.largest_owner.as_ref().zip(evidence.settings.number("MAX_JOBS_PER_OWNER")).map(
        |((owner, jobs), limit)| {
            let action = "Have them use `max_idle` or a DAG, or raise MAX_JOBS_PER_OWNER if memory allows".to_owned();
            (
                *jobs as f64 / limit,
                format!("MAX_JOBS_PER_OWNER for {owner}"),
                format!("{owner} has {jobs} of {limit} jobs, and submits past that are refused."),
                action,
            )
        },
    );
    let near =
        [memory, descriptors, owner].into_iter().flatten().filter(|(used, ..)| used.is_finite() && *used >= NEAR);
    let diagnoses = near.map(|(used, what, seen, action)| {
        let finding = Finding::new(&ABOUT, Severity::Warning, format!("The schedd is at {} of {what}", percent(used)))
            .because(seen);
        Diagnosis::new(finding).remedies([Remedy::advice(action)])
    });
    diagnoses.collect()
}
