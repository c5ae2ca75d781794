//! The `recurring-errors` rule: the same error keeps appearing in SchedLog or ShadowLog.

use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Severity, Subject};
use crate::measure::sample::LogError;
use crate::os::units;

pub const ABOUT: About = About {
    name: "recurring-errors",
    detects: "One kind of error appears 5 times or more in the last minutes of SchedLog or \
              ShadowLog, and last appeared in the window or the minute before it. An error that \
              names a file is a warning, and the finding gives the file's owner if the queue log \
              shows one. Other errors are reported as info. At most 3 errors are reported.",
    why: "An error that repeats can mean that jobs lose their log events or keep failing, and \
          users may not notice. Its lines also hide other messages in the log.",
    example: "ada's jobs have `log =` set to a file that only root may write, so the schedd logs \
              a permission error for each job.",
    fix: "If the error names a file, check its path, its permissions and its quota or free space, \
          or ask its owner to do so. Otherwise read the lines around the error in the log. \
          condor-tune changes no knob here.",
};

/// The number of times that an error must have appeared.
const MIN_COUNT: u64 = 5;
/// An error that last appeared more than this many seconds before the window has stopped.
const MAX_SECONDS_BEFORE_WINDOW: f64 = 60.0;
/// Errors in one log that last appeared within this many seconds of each other come from one
/// failure.
const SAME_FAILURE_SECONDS: f64 = 1.0;
const MAX_FINDINGS: usize = 3;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let metrics = evidence.metrics;
    let since = metrics.time - metrics.window_seconds - MAX_SECONDS_BEFORE_WINDOW;
    let mut errors: Vec<&LogError> = metrics
        .errors
        .iter()
        .filter(|error| error.count >= MIN_COUNT && error.last >= since)
        .collect();

    // One failure writes several lines. The line with a path and an errno says the most, so it goes
    // first.
    errors.sort_by_key(|error| {
        let lacks_path = error.path.is_none();
        let lacks_errno = !error.message.contains("errno");
        (lacks_path, lacks_errno)
    });

    let mut distinct: Vec<&LogError> = Vec::new();
    for error in errors {
        if !distinct
            .iter()
            .any(|earlier| is_same_failure(error, earlier))
        {
            distinct.push(error);
        }
    }
    distinct
        .into_iter()
        .take(MAX_FINDINGS)
        .map(|error| describe(error, metrics.time))
        .collect()
}

/// Whether two errors come from one failure: by their path, or by their time if `error` has no
/// path.
fn is_same_failure(error: &LogError, other: &LogError) -> bool {
    if error.path.is_some() {
        return error.path == other.path;
    }
    error.log == other.log && (error.last - other.last).abs() <= SAME_FAILURE_SECONDS
}

fn describe(error: &LogError, now: f64) -> Diagnosis {
    let severity = if error.path.is_some() {
        Severity::Warning
    } else {
        Severity::Info
    };
    let seconds = now - error.first;
    let finding = Finding::new(&ABOUT, severity, summary(error))
        .with_evidence(format!(
            "The error appeared {} times in the last {}. The latest was: {}",
            error.count,
            units::age(seconds.max(1.0)),
            error.message
        ))
        .with_subject(Subject {
            file: error.path.clone(),
            user: error.owner.clone(),
            ..Subject::default()
        })
        .with_figure("count", error.count as f64)
        .with_figure("seconds", seconds);
    Diagnosis::manual(finding, action(error))
}

fn summary(error: &LogError) -> String {
    let start = format!("{} keeps reporting an error", error.log);
    match (&error.owner, &error.path) {
        (Some(owner), Some(path)) => format!("{start} for {owner}'s {path}"),
        (Some(owner), None) => format!("{start} for {owner}'s jobs"),
        (None, Some(path)) => format!("{start} for {path}"),
        (None, None) => start,
    }
}

fn action(error: &LogError) -> String {
    let Some(path) = &error.path else {
        return format!("Read the lines around that error in {}", error.log);
    };
    match &error.owner {
        Some(owner) => {
            format!("Ask {owner} to correct the path {path}, its permissions or its quota")
        }
        None => format!("Check that {path} exists, and check its permissions and its free space"),
    }
}
