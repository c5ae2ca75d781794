use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Remedy, Severity, Subject};
use crate::measure::sample::LogError;
use crate::os::units;

pub const ABOUT: About = About {
    name: "recurring-errors",
    detects: "One kind of error stands 5 times or more in the last minutes of SchedLog or \
              ShadowLog, and has not stopped. It is a warning if it names a file, and then gives \
              the file's owner where the queue log tells. Others are notes.",
    why: "",
    example: "",
    fix: "",
};

const MIN_COUNT: u64 = 5;
/// Seconds before the window. An error that has not come since then has stopped.
const STILL_RECURS_WITHIN: f64 = 60.0;
const MAX_FINDINGS: usize = 3;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let since = evidence.metrics.time - evidence.metrics.window - STILL_RECURS_WITHIN;
    let mut errors: Vec<&LogError> = evidence
        .metrics
        .errors
        .iter()
        .filter(|error| error.count >= MIN_COUNT && error.last >= since)
        .collect();
    // One failure writes several lines. The one with the file and the system's reason says the
    // most.
    errors.sort_by_key(|error| (error.path.is_none(), !error.message.contains("errno")));
    let mut reported: Vec<&LogError> = Vec::new();
    for error in errors {
        if reported.len() < MAX_FINDINGS
            && !reported
                .iter()
                .any(|other| is_the_same_failure(error, other))
        {
            reported.push(error);
        }
    }
    reported
        .into_iter()
        .map(|error| describe(error, evidence.metrics.time))
        .collect()
}

fn is_the_same_failure(error: &LogError, other: &LogError) -> bool {
    let is_in_step = error.log == other.log && (error.last - other.last).abs() <= 1.0;
    match &error.path {
        Some(_) => error.path == other.path,
        None => is_in_step,
    }
}

fn describe(error: &LogError, now: f64) -> Diagnosis {
    let whose = error.owner.as_ref().map(|owner| format!("{owner}'s "));
    let (severity, summary) = match (&error.path, &whose) {
        (Some(path), whose) => (
            Severity::Warning,
            format!(
                "{} keeps reporting an error for {}{path}",
                error.log,
                whose.as_deref().unwrap_or("")
            ),
        ),
        (None, Some(whose)) => (
            Severity::Info,
            format!("{} keeps reporting an error for {whose}jobs", error.log),
        ),
        (None, None) => (
            Severity::Info,
            format!("{} keeps reporting an error", error.log),
        ),
    };
    let span = units::age((now - error.first).max(1.0));
    let finding = Finding::new(&ABOUT, severity, summary)
        .because(format!(
            "It came {} times in the last {span}. The last was: {}",
            error.count, error.message
        ))
        .about(Subject {
            file: error.path.clone(),
            user: error.owner.clone(),
            ..Subject::default()
        })
        .figure("count", error.count as f64)
        .figure("seconds", now - error.first);
    let action = match (&error.path, &error.owner) {
        (Some(_), Some(owner)) => {
            format!("Ask {owner} to correct that path, or its permissions or quota")
        }
        (Some(_), None) => {
            "Check that the path exists, and check its permissions and its free space".to_owned()
        }
        (None, _) => format!("Read the lines around it in {}", error.log),
    };
    Diagnosis::new(finding).remedies([Remedy::advice(action)])
}
