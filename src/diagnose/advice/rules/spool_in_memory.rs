//! The `spool-in-memory` rule: the queue log is on a disk, but SPOOL is not.

use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Severity};
use crate::measure::sample::Class;

pub const ABOUT: About = About {
    name: "spool-in-memory",
    detects: "The queue log is on a disk, but SPOOL is in memory, such as on tmpfs.",
    why: "Jobs survive a reboot, but their spooled input and output, their job factories and the \
          job history do not.",
    example: "SPOOL was put on /dev/shm for speed, and later only JOB_QUEUE_LOG was moved back to \
              a disk.",
    fix: "Move SPOOL to an empty directory on a disk with `condor-tune apply balanced --set \
          SPOOL=DIR --restart`. The schedd is stopped while the files are copied.",
};

/// What a SPOOL in memory can lose.
pub const LOSS: &str = "A reboot empties SPOOL. Spooled input and output, job factories and the \
                        job history are then lost, while the jobs stay queued.";

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let spool = evidence.location_of(Class::Spool);
    let queue_log = evidence.location_of(Class::QueueLog);
    let is_spool_in_memory = spool.is_some_and(|spool| spool.is_in_memory());
    let is_queue_log_on_disk = queue_log.is_some_and(|log| !log.is_in_memory());
    if !is_spool_in_memory || !is_queue_log_on_disk {
        return Vec::new();
    }

    let finding = Finding::new(&ABOUT, Severity::Info, "SPOOL is in memory").with_evidence(LOSS);
    let action = "Move SPOOL to an empty directory on a disk: `condor-tune apply balanced --set \
                  SPOOL=DIR --restart`";
    vec![Diagnosis::manual(finding, action)]
}
