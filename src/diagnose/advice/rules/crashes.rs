//! A schedd that is down, or that keeps crashing.

use super::no_answer;
use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Remedy, Severity, Subject};
use crate::htcondor::{daemon_log, knob};
use crate::measure::sample::{Exits, State};
use crate::os::units;

pub const ABOUT: About = About {
    name: "crashes",
    detects: "The schedd runs now, but MasterLog says that it crashed in the last 15 minutes. One \
              crash is a note, and more are a warning. The finding gives the reason, as \
              `no-answer` does for a schedd that is down.",
    why: "",
    example: "",
    fix: "",
};

/// Seconds.
const RECENT: f64 = 900.0;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let metrics = evidence.metrics;
    let Some(exits) = metrics
        .schedd
        .exits
        .as_ref()
        .filter(|_| metrics.schedd.state != State::Down)
    else {
        return Vec::new();
    };
    let finding = match exits
        .crashes
        .iter()
        .filter(|time| metrics.time - **time < RECENT)
        .count()
    {
        0 => return Vec::new(),
        1 => Finding::new(
            &ABOUT,
            Severity::Info,
            "The schedd crashed once in the last 15 minutes",
        ),
        count => Finding::new(
            &ABOUT,
            Severity::Warning,
            format!("The schedd crashed {count} times in the last 15 minutes"),
        ),
    };
    vec![
        Diagnosis::new(with_reason(finding, exits, metrics.time))
            .remedies([Remedy::advice(remedy(exits))]),
    ]
}

pub fn down(evidence: &Evidence) -> Diagnosis {
    let exits = evidence.metrics.schedd.exits.clone().unwrap_or_default();
    let now = evidence.metrics.time;
    let crashes = crashes_in_a_row(&exits);
    let summary = match (crashes, exits.master_is_running) {
        (2.., None | Some(true)) => {
            format!("The schedd is not running, and keeps crashing: {crashes} times in a row")
        }
        _ => "The schedd is not running".to_owned(),
    };
    let mut finding = with_reason(
        Finding::new(&no_answer::ABOUT, Severity::Critical, summary),
        &exits,
        now,
    );
    finding = finding.figure("crashes", crashes as f64);
    let mut action = remedy(&exits);
    if exits.master_is_running == Some(false) {
        finding = finding
            .because("condor_master is not running either, so nothing will start the schedd.");
        let start = "HTCondor with `systemctl start condor`";
        action = if crashes == 0 {
            format!("Start {start}")
        } else {
            format!("{action}. Then start {start}")
        };
    } else if let Some(time) = exits.restart_at.filter(|time| *time >= now) {
        finding = finding.because(format!(
            "The master will start it again in {}.",
            units::age(time - now)
        ));
    }
    Diagnosis::new(finding).remedies([Remedy::advice(action)])
}

/// The master's pause between two starts doubles, so a crash belongs to the next if it is not long
/// before it.
fn crashes_in_a_row(exits: &Exits) -> usize {
    if exits.was_orderly() || exits.crashes.is_empty() {
        return 0;
    }
    let gaps = exits.crashes.windows(2).rev().map(|pair| pair[1] - pair[0]);
    let pause = exits
        .restart_at
        .zip(exits.time)
        .map_or(0.0, |(restart, exit)| restart - exit);
    1 + gaps.take_while(|gap| *gap < pause + RECENT).count()
}

fn with_reason(mut finding: Finding, exits: &Exits, now: f64) -> Finding {
    if let Some(how) = &exits.how {
        let age = exits.time.map(|time| now - time);
        let when = age
            .map(|age| format!(" {} ago", units::age(age)))
            .unwrap_or_default();
        finding = finding
            .because(format!("MasterLog says that it {how}{when}."))
            .figure("age", age);
    }
    match (&exits.fatal_error, &exits.last_line) {
        (Some(error), _) => {
            let subject = Subject {
                file: daemon_log::path_in(error).map(str::to_owned),
                knob: knob_in(error),
                ..Subject::default()
            };
            finding
                .because(format!("Its last words were: {error}"))
                .about(subject)
        }
        (None, Some(line)) => finding.because(format!("Its last line in SchedLog was: {line}")),
        (None, None) => finding,
    }
}

fn knob_in(error: &str) -> Option<String> {
    let is_about_config = error.contains("configuration") || error.contains("Invalid result");
    let mut words = error.split(|next: char| !next.is_ascii_alphanumeric() && next != '_');
    let looks_like_one = |word: &str| word.contains('_') && word == word.to_ascii_uppercase();
    let knob = words.find(|word| knob::find(word).is_some() || looks_like_one(word))?;
    is_about_config.then(|| knob.to_owned())
}

fn remedy(exits: &Exits) -> String {
    let error = exits.fatal_error.as_deref().unwrap_or("");
    let how = exits.how.as_deref().unwrap_or("");
    let says = |fragments: &[&str]| fragments.iter().any(|fragment| error.contains(fragment));
    let place = daemon_log::path_in(error).unwrap_or("the queue log and LOG");
    if let Some(knob) = knob_in(error) {
        return format!("Correct {knob}; `condor-tune config {knob}` shows its file and line");
    }
    if says(&[
        "errno = 28",
        "errno 28",
        "errno: 28",
        "No space left",
        "quota",
    ]) {
        return format!("Make room on the file system of {place}. Do not delete the queue log");
    }
    if says(&[
        "errno = 13",
        "errno 13",
        "errno: 13",
        "Permission denied",
        "errno = 30",
        "Read-only",
    ]) {
        return format!("Make {place} writable for the daemons' account");
    }
    let action = if says(&["corrupt", "Corrupt", "bad record"]) {
        "Make a copy of the queue log first, and then repair the record that SchedLog names. Do \
         not delete the log"
    } else if !error.is_empty() {
        "Remove the cause that its last words name; `condor-tune check` may find it"
    } else if exits.was_orderly() {
        "It was told to stop. Start it with `condor_on -daemon schedd`"
    } else if how.contains("no longer responding") {
        "The master killed it because it hung. Check the mounts of job logs, SPOOL and LOG"
    } else if how.contains("signal 9") {
        "Something killed it. Look for the out-of-memory killer with `journalctl -k | grep -i oom`"
    } else if how.contains("signal") {
        "Report the crash to HTCondor's developers, with the stack dump at the end of SchedLog"
    } else {
        "Run `condor-tune check`, and read the end of MasterLog and SchedLog"
    };
    action.to_owned()
}
