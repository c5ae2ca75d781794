//! The `preen-deletes-queue` rule: `condor_preen` takes the queue log for a stray file.

use std::path::Path;

use crate::diagnose::check::Checker;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::config::Config;
use crate::htcondor::knob;

pub const ABOUT: About = About {
    name: "preen-deletes-queue",
    detects: "The queue log is inside SPOOL, under a name or in a subdirectory that condor_preen \
              does not know.",
    why: "condor_preen deletes what it does not know from SPOOL, and it never reads \
          JOB_QUEUE_LOG. It runs within an hour of the master's start, and then daily. The schedd \
          then restarts without its jobs.",
    example: "A fast disk is mounted at $(SPOOL)/fast, and `JOB_QUEUE_LOG = \
              $(SPOOL)/fast/job_queue.log` is set.",
    fix: "Add the name to VALID_SPOOL_FILES, which has no cost. Or move the queue log out of \
          SPOOL with `condor-tune apply` and `--restart`, which stops the schedd during the copy.",
};

pub fn check(checker: &Checker) -> Vec<Finding> {
    let Some(entry) = preened_queue_entry(checker) else {
        return Vec::new();
    };
    let finding = Finding::new(
        &ABOUT,
        Severity::Critical,
        "condor_preen will delete the queue log",
    )
    .with_evidence(format!(
        "condor_preen removes \"{entry}\" from SPOOL, because it does not know that name."
    ))
    .at_assignment(checker.queue_location_assignment())
    .with_action(format!(
        "Set `VALID_SPOOL_FILES = $(VALID_SPOOL_FILES) {entry}*` now, or move the queue log out \
         of SPOOL with `condor-tune apply` and --restart."
    ));
    vec![finding]
}

fn preened_queue_entry(checker: &Checker) -> Option<String> {
    // A symlink can lead into SPOOL, so the paths on the host come before the config's text.
    if let Some(queue_log) = &checker.host.queue_volume
        && let Some(spool) = &checker.host.spool
        && queue_log.path.starts_with(spool)
    {
        return preened_entry(checker.config, &queue_log.path, spool);
    }

    let queue_log = checker.knob_values.queue_log()?;
    let spool = checker.knob_values.path(knob::SPOOL)?;
    preened_entry(checker.config, &queue_log, &spool)
}

/// Returns the entry of `spool` that holds `path`, if `condor_preen` would delete that entry.
pub fn preened_entry(config: &Config, path: &Path, spool: &Path) -> Option<String> {
    let inside_spool = path.strip_prefix(spool).ok()?;
    let entry = inside_spool.iter().next()?.to_string_lossy();

    let site_list = config
        .best_guess(knob::VALID_SPOOL_FILES)
        .unwrap_or_default();
    let system_list = config
        .best_guess(knob::SYSTEM_VALID_SPOOL_FILES)
        .unwrap_or_default();
    // A path that goes on with `..` leaves SPOOL again.
    let kept = format!("job_queue.log* .. {site_list} {system_list}");

    if kept
        .split([',', ' ', '\t'])
        .any(|pattern| matches(pattern, &entry))
    {
        return None;
    }
    Some(entry.into_owned())
}

/// Compares a name with a pattern that has at most one `*`.
fn matches(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.starts_with(start) && name.ends_with(end),
        None => pattern == name,
    }
}
