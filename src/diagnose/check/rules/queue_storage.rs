//! The `queue-storage` rule: the queue log is in memory, or on a network filesystem.

use crate::diagnose::check::Checker;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::durability;

pub const ABOUT: About = About {
    name: "queue-storage",
    detects: "The queue log is on a filesystem in memory, such as tmpfs, or on a network \
              filesystem.",
    why: "In memory, any reboot loses every job. On a network filesystem, every commit waits for \
          the server, and an outage of the server stops the schedd.",
    example: "JOB_QUEUE_LOG was put in /dev/shm to make submits faster.",
    fix: "Move the queue log to a local disk with `condor-tune apply fast-queue-disk --set \
          JOB_QUEUE_LOG=FILE --restart`. The schedd is stopped during the copy. A move out of \
          memory makes every commit wait for an fsync on that disk.",
};

const MOVE_IT: &str = "Move the queue log to a local disk: `condor-tune apply fast-queue-disk --set \
                       JOB_QUEUE_LOG=FILE --restart`.";

pub fn check(checker: &Checker) -> Vec<Finding> {
    let Some(queue_log) = &checker.host.queue_volume else {
        return by_its_path(checker).into_iter().collect();
    };
    let mount = &queue_log.mount;
    let fs_type = &mount.fs_type;

    let finding = if mount.is_in_memory() {
        let summary = format!("The queue log is on {fs_type}, so any reboot loses every job");
        Finding::new(&ABOUT, Severity::Critical, summary)
    } else if mount.is_on_the_network() {
        let summary =
            format!("The queue log is on {fs_type}, so every commit waits for the network");
        Finding::new(&ABOUT, Severity::Warning, summary)
    } else {
        return Vec::new();
    };

    let finding = finding
        .with_evidence(format!(
            "{} is on {}.",
            queue_log.path.display(),
            mount.label()
        ))
        .at_assignment(checker.queue_location_assignment())
        .with_action(MOVE_IT);
    vec![finding]
}

/// Reports what the path alone shows, for a host that is not examined.
fn by_its_path(checker: &Checker) -> Option<Finding> {
    let queue_log = checker.knob_values.queue_log()?;
    if !checker.config.is_offline() || !durability::is_always_in_memory(&queue_log) {
        return None;
    }
    let summary = format!(
        "The queue log {} is in memory, so any reboot loses every job",
        queue_log.display()
    );
    let finding = Finding::new(&ABOUT, Severity::Critical, summary)
        .at_assignment(checker.queue_location_assignment())
        .with_action(MOVE_IT);
    Some(finding)
}
