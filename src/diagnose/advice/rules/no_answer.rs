use super::stuck_daemon;
use crate::diagnose::advice::attribution::{Blame, HUNG_AFTER};
use crate::diagnose::advice::{Diagnosis, Evidence, attribution};
use crate::diagnose::finding::{About, Finding, Remedy, Severity, Subject};
use crate::measure::sample::{Cause, Class, State};

pub const ABOUT: About = About {
    name: "no-answer",
    detects: "The schedd does not answer or is not running, or a file system that it uses has not \
              answered for 3 s. For a silent schedd the finding gives what /proc still shows. For \
              one that is down it gives how it ended, its last words, whether it keeps crashing, \
              and what to do about that reason.",
    why: "",
    example: "",
    fix: "",
};

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let schedd = match evidence.metrics.schedd.state {
        State::Ok => None,
        _ if evidence.metrics.is_remote => Some(remote(evidence)),
        State::Down => Some(super::crashes::down(evidence)),
        State::Unresponsive => Some(silent(evidence)),
    };
    schedd.into_iter().chain(hung_mount(evidence)).collect()
}

fn critical(summary: impl Into<String>, evidence: &Evidence) -> Finding {
    let finding = Finding::new(&ABOUT, Severity::Critical, summary);
    match &evidence.metrics.schedd.trouble {
        Some(trouble) => finding.because(format!("Last heard: {trouble}.")),
        None => finding,
    }
}

fn remote(evidence: &Evidence) -> Diagnosis {
    let action = "Run condor-tune on the schedd's host, and check that you have READ permission";
    Diagnosis::new(critical("The schedd gives no answer here", evidence))
        .remedies([Remedy::advice(action)])
}

fn silent(evidence: &Evidence) -> Diagnosis {
    let schedd = &evidence.metrics.schedd;
    if schedd.is_stopped() {
        let action = if schedd.is_frozen {
            "Thaw its cgroup, as with `systemctl thaw condor`, or unpause its container".to_owned()
        } else {
            format!(
                "Detach the debugger, or run `kill -CONT {}`",
                schedd.pid.unwrap_or_default()
            )
        };
        let finding = critical("The schedd's process is stopped", evidence);
        return Diagnosis::of(Cause::Stopped, finding).remedies([Remedy::advice(action)]);
    }
    let Some(hold) = evidence
        .verdict
        .holds
        .first()
        .filter(|hold| hold.cause != Cause::Unexplained)
    else {
        let action = match (
            evidence.metrics.stuck_daemons.first(),
            &evidence.metrics.waits,
        ) {
            (Some(daemon), _) => stuck_daemon::action(daemon),
            (None, Ok(_)) => {
                "The schedd is not busy, so our question may not reach it. Try `condor_q \
                 -totals`, and read the end of SchedLog and SharedPortLog"
                    .to_owned()
            }
            (None, Err(_)) => {
                "Run as root, to see what the schedd waits for. Restarting it would not remove \
                 that cause"
                    .to_owned()
            }
        };
        return Diagnosis::new(critical("The schedd does not answer", evidence))
            .remedies([Remedy::advice(action)]);
    };
    let blame = Blame::of(*hold, evidence.metrics);
    let summary = format!("The schedd does not answer: it is {}", blame.activity());
    let mut finding = critical(summary, evidence)
        .about(blame.subject())
        .figure("stall", hold.stall);
    let action = blame
        .way_to_unblock()
        .unwrap_or_else(|| "Follow the advice for that cause below".to_owned());
    if let (Some(file), Some(mount)) = (blame.file(), blame.mount()) {
        finding = finding.because(format!("It is held up by {file}, on {}.", mount.label()));
    }
    Diagnosis::new(finding).remedies([Remedy::advice(format!(
        "{action}. Restarting the schedd will not help"
    ))])
}

/// An idle schedd has yet to run into it.
fn hung_mount(evidence: &Evidence) -> Option<Diagnosis> {
    let mut storage = evidence.metrics.storage.iter();
    let hung = storage
        .find(|storage| storage.class != Class::Other && storage.hung_for >= Some(HUNG_AFTER))?;
    let mount = hung.hung_mount.as_ref();
    let subject = Subject {
        file: Some(hung.path.display().to_string()),
        mount: mount.map(|mount| mount.point.display().to_string()),
        server: mount
            .and_then(|mount| mount.nfs_server())
            .map(str::to_owned),
        ..Subject::default()
    };
    let name = mount.map_or("file system".to_owned(), |mount| {
        format!("mount {}", mount.label())
    });
    let finding = Finding::new(
        &ABOUT,
        Severity::Critical,
        format!("The {name} of the {} does not answer", hung.class.label()),
    )
    .because(format!(
        "That is {}. The schedd stops whenever it touches it.",
        hung.path.display()
    ))
    .about(subject)
    .figure("hung_for", hung.hung_for);
    let action = mount.map_or(
        "Check the mount and its server".to_owned(),
        attribution::check,
    );
    Some(Diagnosis::new(finding).remedies([Remedy::advice(action)]))
}
