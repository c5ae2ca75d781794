use std::path::Path;

use crate::diagnose::check::Subject;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::config::Config;
use crate::htcondor::knob;

pub const ABOUT: About = About {
    name: "preen-deletes-queue",
    detects: "The queue log is inside SPOOL under a name, or in a subfolder, that condor_preen \
              does not know. Preen never reads JOB_QUEUE_LOG, runs within an hour of the master's \
              start and then daily, and deletes what it does not know.",
    why: "",
    example: "",
    fix: "",
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let (log, spool) = match (&subject.survey.queue_volume, &subject.survey.spool) {
        (Some(volume), Some(spool)) if volume.path.starts_with(spool) => {
            (Some(volume.path.clone()), Some(spool.clone()))
        }
        _ => (
            subject.knob_values.queue_log(),
            subject.knob_values.path(knob::SPOOL),
        ),
    };
    let Some(entry) = log
        .zip(spool)
        .and_then(|(log, spool)| preened_entry(subject.config, &log, &spool))
    else {
        return Vec::new();
    };
    let finding = Finding::new(
        &ABOUT,
        Severity::Critical,
        "condor_preen will delete the queue log",
    );
    let finding = finding
        .because(format!(
            "It removes \"{entry}\" from SPOOL, as a name that it does not know."
        ))
        .on(subject.queue_placement());
    vec![finding.so(format!(
        "Set `VALID_SPOOL_FILES = $(VALID_SPOOL_FILES) {entry}*` now, or move the log out of \
         SPOOL with `condor-tune apply` and --restart."
    ))]
}

/// The entry of `spool` that condor_preen would delete, taking `path` with it.
pub fn preened_entry(config: &Config, path: &Path, spool: &Path) -> Option<String> {
    let entry = path
        .strip_prefix(spool)
        .ok()?
        .iter()
        .next()?
        .to_string_lossy()
        .into_owned();
    let lists = [knob::VALID_SPOOL_FILES, knob::SYSTEM_VALID_SPOOL_FILES]
        .map(|list| config.likely(list).unwrap_or_default());
    let keeps = |pattern: &str| match pattern.split_once('*') {
        Some((start, end)) => entry.starts_with(start) && entry.ends_with(end),
        None => pattern == entry,
    };
    let is_spared = ["job_queue.log*", ".."]
        .into_iter()
        .chain(lists.join(" ").split([',', ' ', '\t']))
        .any(keeps);
    (!is_spared).then_some(entry)
}
