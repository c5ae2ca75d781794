use crate::diagnose::advice::{Diagnosis, Evidence, HOLDS_BACK, busiest};
use crate::diagnose::finding::{About, Finding, Remedy, Severity};
use crate::measure::metrics::catalogue as metric;
use crate::measure::sample::Cause;
use crate::os::units::{percent, seconds};

pub const ABOUT: About = About {
    name: "overload",
    detects: "The schedd is busy more than 0.90 of its time (critical above 0.95), and the other \
              findings explain less than half of that. The finding gives the largest parts of the \
              time budget, and the busiest handlers and users. No fsync knob will cure it.",
    why: "",
    example: "",
    fix: "",
};

/// CPU seconds. Even a job that is submitted on its own takes a few milliseconds.
const COSTLY_JOB: f64 = 0.03;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    if !evidence.verdict.is_overloaded {
        return Vec::new();
    }
    let budget = &evidence.metrics.budget;
    let busy = evidence
        .current(&metric::DUTY_CYCLE)
        .unwrap_or(0.0)
        .max(budget.busy());
    let severity = if busy > evidence.thresholds.duty_critical {
        Severity::Critical
    } else {
        Severity::Warning
    };
    let remark = match evidence.current(&metric::FSYNC_BUSY) {
        Some(syncs) if syncs < HOLDS_BACK => ", and fsync is not the problem",
        Some(_) => ", and fsync is only a part of that",
        None => "",
    };
    let parts = budget
        .parts()
        .into_iter()
        .filter(|part| part.cause != Cause::Idle)
        .take(4);
    let parts: Vec<String> = parts
        .map(|part| format!("{} {}", percent(part.share), part.cause.activity()))
        .collect();
    let finding = Finding::new(
        &ABOUT,
        severity,
        format!("The schedd is busy {} of the time{remark}", percent(busy)),
    )
    .because(format!("It spends {}.", parts.join(", ")))
    .figure("share", busy)
    .figure("cpu", evidence.current(&metric::CPU));
    let handlers = evidence
        .metrics
        .handlers
        .as_ref()
        .ok()
        .and_then(|handlers| busiest("handlers", handlers));
    let cause = evidence
        .verdict
        .holds
        .iter()
        .map(|hold| hold.cause)
        .find(|cause| cause.is_cpu());
    let action = match cause {
        Some(Cause::CpuSubmits) => cheapen_submits(evidence),
        Some(Cause::CpuRunningJobs) => {
            "Ask users to run fewer and longer jobs, or add a schedd".to_owned()
        }
        _ => "Slow down what drives that work, or spread the jobs over more schedds".to_owned(),
    };
    let diagnosis = Diagnosis {
        cause,
        ..Diagnosis::new(finding)
    };
    vec![
        diagnosis
            .because(handlers)
            .because(evidence.busiest_users())
            .remedies([Remedy::advice(action)]),
    ]
}

/// Either there are many jobs, or each costs too much.
pub fn cheapen_submits(evidence: &Evidence) -> String {
    let jobs = evidence
        .current(&metric::SUBMIT_RATE)
        .filter(|jobs| *jobs > 0.0);
    match jobs.map(|jobs| evidence.metrics.budget.share(Cause::CpuSubmits) / jobs) {
        Some(each) if each >= COSTLY_JOB => format!(
            "Each new job costs {} of CPU. Look for a costly expression in SUBMIT_REQUIREMENT_*, \
             JOB_TRANSFORM_* or the jobs themselves",
            seconds(each)
        ),
        _ => "Ask users to set `max_materialize` in large submits, or add a schedd".to_owned(),
    }
}
