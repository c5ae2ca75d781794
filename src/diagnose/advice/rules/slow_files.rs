//! The `slow-files` rule: the schedd waits for files that have no rule of their own.

use std::path::Path;

use crate::diagnose::advice::attribution::Attribution;
use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::About;
use crate::htcondor::knob;
use crate::htcondor::knob::KnobName;
use crate::measure::sample::Cause;

pub const ABOUT: About = About {
    name: "slow-files",
    detects: "History files, files in SPOOL, users' files such as proxies, or any other files \
              take 15% or more of the schedd's time, or 1 s of one stall. The finding names the \
              file, its mount and its owner.",
    why: "The schedd has one thread. While it waits for a file, every submit, query and job start \
          waits too.",
    example: "PER_JOB_HISTORY_DIR is on NFS. A user removes 1,000 jobs, and the schedd waits 20 \
              ms to create the history file of each.",
    fix: "Check the disk or the server of that mount, or put the files on a fast local disk. The \
          finding names the knob to set, if there is one, and most such knobs take effect at \
          reconfig. Moving SPOOL stops the schedd and needs `condor-tune apply` with `--restart`, \
          because changing only the knob empties the queue.",
};

pub fn explain(evidence: &Evidence, attribution: &Attribution) -> Diagnosis {
    let action = match attribution.slowdown.cause {
        Cause::History => action_to_move(attribution, history_knob(evidence, attribution)),
        Cause::Spool => action_to_move(attribution, knob::SPOOL),
        Cause::EventLog => action_to_move(attribution, knob::EVENT_LOG),
        Cause::DaemonLog => action_to_move(attribution, knob::LOG),
        Cause::UserFiles => {
            let check_storage = attribution.action_for_storage();
            format!("{check_storage}, or ask the file's owner to keep the file on a local disk")
        }
        _ => attribution.action_for_storage(),
    };
    Diagnosis::manual(attribution.finding(&ABOUT), action)
}

/// Says to move the files whose path is set by the knob `name`.
fn action_to_move(attribution: &Attribution, name: KnobName) -> String {
    let action = if attribution.is_on_a_local_disk() {
        let check_storage = attribution.action_for_storage();
        format!("{check_storage}, or put {name} on a faster local disk")
    } else {
        format!("Put {name} on a local disk")
    };

    if knob::sets_queue_location(&name) {
        format!(
            "{action} with `condor-tune apply balanced --set {name}=DIR --restart`. Do not change \
             only the knob, because that empties the queue"
        )
    } else {
        action
    }
}

/// Returns the knob that sets where the slowest history file is.
fn history_knob(evidence: &Evidence, attribution: &Attribution) -> KnobName {
    match attribution.file() {
        Some(file) if is_per_job_history(evidence, Path::new(file)) => knob::PER_JOB_HISTORY_DIR,
        _ => knob::HISTORY,
    }
}

/// Whether a file is in `PER_JOB_HISTORY_DIR`, as the config names it or with links followed.
fn is_per_job_history(evidence: &Evidence, file: &Path) -> bool {
    let Some(dir) = evidence.knob_values.path(knob::PER_JOB_HISTORY_DIR) else {
        return false;
    };
    if file.starts_with(&dir) {
        return true;
    }

    let all_storage = evidence.metrics.storage.iter();
    all_storage
        .filter(|storage| storage.path == dir)
        .filter_map(|storage| storage.volume.as_ref().ok())
        .any(|volume| file.starts_with(&volume.path))
}
