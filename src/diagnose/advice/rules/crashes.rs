//! The `crashes` rule: the schedd runs now, but crashed a short time ago.

use crate::diagnose::advice::exits::RECENT_CRASH_SECONDS;
use crate::diagnose::advice::{Diagnosis, Evidence, exits};
use crate::diagnose::finding::{About, Finding, Severity};
use crate::measure::sample::ScheddState;

pub const ABOUT: About = About {
    name: "crashes",
    detects: "The schedd runs now, but MasterLog says that it crashed in the last 15 minutes. One \
              crash is reported as info, and more are a warning. The finding gives the reason, as \
              `no-answer` does for a schedd that is down.",
    why: "The master restarts a crashed schedd, so crashes are easy to miss. Nobody can submit or \
          query during a restart, and the master waits longer after each crash.",
    example: "The out-of-memory killer ended the schedd twice in 10 minutes, and the master \
              started it again both times.",
    fix: "Fix the cause that the finding names, such as a bad knob value, a full disk, a missing \
          permission or too little memory. Never delete the queue log, because it holds every job.",
};

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let schedd = &evidence.metrics.schedd;
    let now = evidence.metrics.time;
    // The `no-answer` rule reports a schedd that is down.
    if schedd.state == ScheddState::Down {
        return Vec::new();
    }
    let Some(history) = &schedd.exits else {
        return Vec::new();
    };

    let recent_crashes = history
        .crashes
        .iter()
        .filter(|time| now - **time < RECENT_CRASH_SECONDS);
    let (severity, how_often) = match recent_crashes.count() {
        0 => return Vec::new(),
        1 => (Severity::Info, "once".to_owned()),
        count => (Severity::Warning, format!("{count} times")),
    };

    let summary = format!("The schedd crashed {how_often} in the last 15 minutes");
    let mut finding = Finding::new(&ABOUT, severity, summary);
    // After a later orderly restart, the last messages are no longer those of the crash.
    if history.how.is_some() {
        finding = exits::add_reason(finding, history, now);
    }
    vec![Diagnosis::manual(finding, exits::action(history))]
}
