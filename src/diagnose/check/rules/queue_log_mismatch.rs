//! The `queue-log-mismatch` rule: the config no longer names the queue log that the schedd uses.

use crate::diagnose::check::Checker;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::placement;

pub const ABOUT: About = About {
    name: "queue-log-mismatch",
    detects: "The config names a different queue log from the one that the schedd has open. Only \
              root can see which file is open.",
    why: "The schedd works normally until its next restart. Then it finds an empty or an old \
          queue, and the jobs are gone.",
    example: "An admin edits SPOOL and runs `condor_reconfig`. The schedd keeps writing to the \
              old SPOOL.",
    fix: "Do not restart the schedd. Undo the edit, so that the config names the open file again. \
          Then move the queue with `condor-tune apply` and `--restart`, which stops the schedd \
          during the copy.",
};

pub fn check(checker: &Checker) -> Vec<Finding> {
    let Some(open) = &checker.host.open_queue_log else {
        return Vec::new();
    };
    let Some(configured) = &checker.host.queue_volume else {
        return Vec::new();
    };
    if placement::is_queue_log(open, &configured.path) {
        return Vec::new();
    }

    let summary = "The next restart of the schedd loses the queue";
    let finding = Finding::new(&ABOUT, Severity::Critical, summary)
        .with_evidence(format!(
            "The schedd has {} open, but the config says {}.",
            open.display(),
            configured.path.display()
        ))
        .at_assignment(checker.queue_location_assignment())
        .with_action(
            "Do not restart the schedd. Point the config back at the open file. To move the \
             queue, use `condor-tune apply` with --restart.",
        );
    vec![finding]
}
