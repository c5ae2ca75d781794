//! Explains why the schedd last exited and what to do about that, from MasterLog and SchedLog.

use crate::diagnose::finding::{Finding, Subject};
use crate::htcondor::{daemon_log, knob};
use crate::measure::sample::Exits;
use crate::os::units;

/// A crash within this many seconds is recent.
pub const RECENT_CRASH_SECONDS: f64 = 900.0;

// Fragments of the fatal errors that HTCondor writes to SchedLog.
const DISK_FULL: &[&str] = &[
    "errno = 28",
    "errno 28",
    "errno: 28",
    "No space left",
    "quota",
];
const NOT_WRITABLE: &[&str] = &[
    "errno = 13",
    "errno 13",
    "errno: 13",
    "Permission denied",
    "errno = 30",
    "Read-only",
];
const CORRUPT_QUEUE_LOG: &[&str] = &["corrupt", "Corrupt", "bad record"];
const BAD_CONFIG: &[&str] = &["configuration", "Invalid result"];

/// Counts the crashes that led up to the last exit without a long run between them.
pub fn crashes_in_a_row(exits: &Exits) -> usize {
    if exits.was_orderly() || exits.crashes.is_empty() {
        return 0;
    }

    // The master waits longer before each restart, and that pause is not time that the schedd ran.
    let pause = match (exits.time, exits.restart_at) {
        (Some(exit), Some(restart)) => restart - exit,
        _ => 0.0,
    };
    let gaps_from_the_last = exits.crashes.windows(2).rev().map(|pair| pair[1] - pair[0]);
    let short_gaps = gaps_from_the_last.take_while(|gap| *gap < pause + RECENT_CRASH_SECONDS);
    1 + short_gaps.count()
}

/// Adds to a finding how the schedd last exited, and what it last wrote to SchedLog.
pub fn add_reason(mut finding: Finding, exits: &Exits, now: f64) -> Finding {
    if let Some(how) = &exits.how {
        let age = exits.time.map(|time| now - time);
        let sentence = match age {
            Some(age) => format!(
                "MasterLog says that the schedd {how}, {} ago.",
                units::age(age)
            ),
            None => format!("MasterLog says that the schedd {how}."),
        };
        finding = finding.with_evidence(sentence).with_figure("age", age);
    }

    if let Some(error) = &exits.fatal_error {
        finding
            .evidence
            .push(format!("The schedd's fatal error was: {error}"));
        finding.subject = Subject {
            file: daemon_log::path_in(error).map(str::to_owned),
            knob: knob_in(error).map(str::to_owned),
            ..Subject::default()
        };
    } else if let Some(line) = &exits.last_line {
        finding
            .evidence
            .push(format!("The last line in SchedLog was: {line}"));
    }
    finding
}

/// Says what to do about the reason for the last exit.
pub fn action(exits: &Exits) -> String {
    match exits.fatal_error.as_deref() {
        Some(error) if !error.is_empty() => action_for_fatal_error(error),
        _ => action_for_exit_status(exits).to_owned(),
    }
}

fn action_for_fatal_error(error: &str) -> String {
    let path = daemon_log::path_in(error).unwrap_or("the queue log and LOG");
    if let Some(knob) = knob_in(error) {
        format!("Correct {knob}. To see its file and line, run `condor-tune config {knob}`")
    } else if mentions_any(error, DISK_FULL) {
        format!("Free some space on the filesystem of {path}. Do not delete the queue log")
    } else if mentions_any(error, NOT_WRITABLE) {
        format!("Make {path} writable for the daemons' account")
    } else if mentions_any(error, CORRUPT_QUEUE_LOG) {
        "Make a copy of the queue log first, and then repair the record that SchedLog names. Do \
         not delete the queue log"
            .to_owned()
    } else {
        "Fix the cause that the fatal error names. `condor-tune check` may find that cause"
            .to_owned()
    }
}

fn action_for_exit_status(exits: &Exits) -> &'static str {
    let how = exits.how.as_deref().unwrap_or("");
    if exits.was_orderly() {
        "The schedd was told to stop. Start it with `condor_on -daemon schedd`"
    } else if how.contains("no longer responding") {
        "The schedd hung, so the master killed it. Check the mounts of job logs, SPOOL and LOG"
    } else if how.contains("signal 9") {
        "Something killed the schedd. Look for the out-of-memory killer with `journalctl -k | grep \
         -i oom`"
    } else if how.contains("signal") {
        "Report the crash to HTCondor's developers, with the stack dump at the end of SchedLog"
    } else {
        "Run `condor-tune check`, and read the end of MasterLog and SchedLog"
    }
}

/// Finds the knob that a fatal error about the config names.
fn knob_in(error: &str) -> Option<&str> {
    if !mentions_any(error, BAD_CONFIG) {
        return None;
    }
    let mut words = error.split(|next: char| !next.is_ascii_alphanumeric() && next != '_');
    words.find(|word| knob::find(word).is_some() || looks_like_a_knob(word))
}

fn looks_like_a_knob(word: &str) -> bool {
    word.contains('_') && word == word.to_ascii_uppercase()
}

fn mentions_any(error: &str, fragments: &[&str]) -> bool {
    fragments.iter().any(|fragment| error.contains(fragment))
}
