use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Remedy, Severity, Subject};
use crate::measure::sample::HaltedDaemon;

pub const ABOUT: About = About {
    name: "stuck-daemon",
    detects: "The master, or another daemon that it runs, is stopped or has waited for a device \
              for some seconds. The schedd itself may look idle then: without the shared port \
              daemon nobody reaches it, and without the collector or the negotiator its jobs get \
              no slots.",
    why: "",
    example: "",
    fix: "",
};

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    evidence
        .metrics
        .stuck_daemons
        .iter()
        .map(diagnose_one)
        .collect()
}

fn diagnose_one(daemon: &HaltedDaemon) -> Diagnosis {
    let HaltedDaemon { program, pid, .. } = daemon;
    let state = if daemon.is_stopped {
        "is stopped"
    } else {
        "is stuck waiting for a disk or a mount"
    };
    let subject = Subject {
        process: Some(program.clone()),
        pid: Some(*pid),
        ..Subject::default()
    };
    let finding = Finding::new(
        &ABOUT,
        Severity::Warning,
        format!("{program} (pid {pid}) {state}"),
    )
    .about(subject);
    Diagnosis::new(finding).remedies([Remedy::advice(action(daemon))])
}

pub fn action(
    HaltedDaemon {
        program,
        pid,
        is_stopped,
        ..
    }: &HaltedDaemon,
) -> String {
    if *is_stopped {
        format!("Detach the debugger from {program}, or run `kill -CONT {pid}`")
    } else {
        format!("Run `cat /proc/{pid}/stack`, to see which file system {program} waits for")
    }
}
