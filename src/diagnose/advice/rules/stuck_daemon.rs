//! The `stuck-daemon` rule: another HTCondor daemon on the host is stopped or blocked.

use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Severity, Subject};
use crate::measure::sample::HaltedDaemon;

pub const ABOUT: About = About {
    name: "stuck-daemon",
    detects: "The master, or another daemon that it runs, has been stopped or has waited for a \
              disk or a mount for 2.5 s or more.",
    why: "The schedd itself may then look idle. Without the shared port daemon nobody reaches the \
          schedd, and without the collector or the negotiator its jobs get no slots.",
    example: "Someone left a debugger attached to `condor_shared_port`, and `condor_q` hangs \
              although the schedd is idle.",
    fix: "For a stopped daemon, detach the debugger or run `kill -CONT PID`. For a waiting \
          daemon, run `cat /proc/PID/stack` to see which filesystem it waits for, and fix that \
          filesystem. Nothing needs a restart.",
};

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let daemons = &evidence.metrics.stuck_daemons;
    daemons.iter().map(describe).collect()
}

fn describe(daemon: &HaltedDaemon) -> Diagnosis {
    let HaltedDaemon { program, pid, .. } = daemon;
    let summary = if daemon.is_stopped {
        format!("{program} (PID {pid}) is stopped")
    } else {
        format!("{program} (PID {pid}) is stuck waiting for a disk or a mount")
    };
    let finding = Finding::new(&ABOUT, Severity::Warning, summary).with_subject(Subject {
        process: Some(program.clone()),
        pid: Some(*pid),
        ..Subject::default()
    });
    Diagnosis::manual(finding, action(daemon))
}

/// Says how to get a stuck daemon running again.
pub fn action(daemon: &HaltedDaemon) -> String {
    let HaltedDaemon { program, pid, .. } = daemon;
    if daemon.is_stopped {
        format!("Detach the debugger from {program}, or run `kill -CONT {pid}`")
    } else {
        format!("Run `cat /proc/{pid}/stack`, to see which filesystem {program} waits for")
    }
}
