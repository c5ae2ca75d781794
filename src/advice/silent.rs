use super::{Bottleneck, Diagnosis, Evidence, HOLDS_BACK};
use crate::{
    finding::{About, Finding, Remedy, Severity},
    sample::State,
    units::percent,
};

pub const ABOUT: About = About {
    name: "no-answer",
    text: "The schedd does not answer, or is not running. The finding gives what /proc still shows: the process's state and the \
           call and file that it is stuck on.",
};

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let schedd = &evidence.metrics.schedd;
    let (summary, action) = match (schedd.state, schedd.process_state) {
        (State::Ok, _) => return Vec::new(),
        (State::Down, _) => {
            ("The schedd is not running", "Read the end of MasterLog and SchedLog, and run `condor-tune check`")
        }
        (State::Unresponsive, Some('T' | 't')) => {
            ("The schedd's process is stopped", "Detach the debugger, or send it SIGCONT")
        }
        (State::Unresponsive, _) => {
            ("The schedd does not answer", "See to what it waits for. A restart would wait for the same thing")
        }
    };
    let longest = evidence
        .metrics
        .waits
        .as_ref()
        .ok()
        .and_then(|waits| waits.busy().next())
        .filter(|entry| entry.share >= HOLDS_BACK);
    let stuck = longest.and_then(|entry| {
        Some(format!(
            "It spent {} of the time in {} of {}.",
            percent(entry.share),
            entry.wait.call,
            entry.wait.path.as_ref()?
        ))
    });
    // Any cause that another rule can name outweighs this one.
    let diagnosis = Diagnosis {
        cause: Some((Bottleneck::Unknown, HOLDS_BACK)),
        ..Diagnosis::new(Finding::new(&ABOUT, Severity::Critical, summary))
    };
    let trouble = schedd.trouble.as_ref().map(|trouble| format!("Last heard: {trouble}."));
    vec![diagnosis.because(trouble).because(stuck).remedies([Remedy::advice(action)])]
}
