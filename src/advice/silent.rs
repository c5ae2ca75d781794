use super::{Bottleneck, Diagnosis, Evidence, HOLDS_BACK};
use crate::{
    finding::{About, Finding, Remedy, Severity},
    sample::{Class, State},
    units::percent,
};

pub const ABOUT: About = About {
    name: "no-answer",
    text: "The schedd does not answer or is not running, or a file system that it uses has not answered for 3 s. \
           The finding gives what /proc still shows: the process's state and the \
           call and file that it is stuck on.",
};

/// Seconds. A busy file system can take less.
const HUNG_AFTER: f64 = 3.0;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    silent_schedd(evidence).into_iter().chain(hung_mount(evidence)).collect()
}

/// An idle schedd has yet to run into it.
fn hung_mount(evidence: &Evidence) -> Option<Diagnosis> {
    let hung = evidence
        .metrics
        .storage
        .iter()
        .find(|storage| storage.class != Class::Other && storage.hung_for >= Some(HUNG_AFTER))?;
    let finding = Finding::new(
        &ABOUT,
        Severity::Critical,
        format!("The file system of the {} does not answer", hung.class.label()),
    )
    .because(format!("That is {}. The schedd stops as soon as it touches it.", hung.path.display()));
    Some(Diagnosis::new(finding).remedies([Remedy::advice("See to the mount or its server")]))
}

fn silent_schedd(evidence: &Evidence) -> Option<Diagnosis> {
    let schedd = &evidence.metrics.schedd;
    let (summary, action) = match (schedd.state, schedd.process_state) {
        (State::Ok, _) => return None,
        _ if evidence.metrics.is_remote => {
            ("The schedd gives no answer here", "Look at it on its host, and see that you may READ it")
        }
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
    Some(diagnosis.because(trouble).because(stuck).remedies([Remedy::advice(action)]))
}
