//! The `startd-deletes-queue` rule: the queue is in a directory that the startd empties.

use crate::diagnose::check::Checker;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::{knob, site};

pub const ABOUT: About = About {
    name: "startd-deletes-queue",
    detects: "The queue log or SPOOL is inside EXECUTE, and this host runs a startd.",
    why: "The startd empties EXECUTE whenever it starts, so the next restart of HTCondor loses \
          every job.",
    example: "EXECUTE is /scratch, the host's fastest disk, and SPOOL was set to /scratch/spool.",
    fix: "Move the queue out of EXECUTE with `condor-tune apply` and `--restart`, before the \
          startd restarts. The schedd is stopped during the copy.",
};

pub fn check(checker: &Checker) -> Vec<Finding> {
    let queue_paths = [
        checker.knob_values.queue_log(),
        checker.knob_values.path(knob::SPOOL),
    ];
    for execute_dir in site::execute_dirs(checker.config) {
        let holds_the_queue = queue_paths
            .iter()
            .flatten()
            .any(|path| path.starts_with(&execute_dir));
        if holds_the_queue {
            let finding = Finding::new(
                &ABOUT,
                Severity::Critical,
                "The startd will delete the queue",
            )
            .with_evidence(format!(
                "The startd empties {} whenever it starts.",
                execute_dir.display()
            ))
            .at_assignment(checker.queue_location_assignment())
            .with_action(
                "Before HTCondor is restarted, move the queue out of EXECUTE with `condor-tune \
                 apply` and --restart.",
            );
            return vec![finding];
        }
    }
    Vec::new()
}
