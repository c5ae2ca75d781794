use super::Subject;
use crate::finding::{About, Finding, Severity};

pub const ABOUT: About = About {
    name: "preen-deletes-queue",
    text: "The queue log is inside SPOOL under a name, or in a subfolder, that condor_preen does not know. \
           Preen never reads \
           JOB_QUEUE_LOG, runs within an hour of the master's start and then daily, and deletes what it does not know.",
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let (log, spool) = match (&subject.survey.queue_volume, &subject.survey.spool) {
        (Some(volume), Some(spool)) if volume.path.starts_with(spool) => {
            (Some(volume.path.clone()), Some(spool.clone()))
        }
        _ => (subject.settings.queue_log(), subject.settings.path("SPOOL")),
    };
    let entry = log
        .zip(spool)
        .and_then(|(log, spool)| Some(log.strip_prefix(spool).ok()?.iter().next()?.to_string_lossy().into_owned()));
    let Some(entry) = entry.filter(|entry| !entry.starts_with("job_queue.log") && entry != "..") else {
        return Vec::new();
    };
    let lists = ["VALID_SPOOL_FILES", "SYSTEM_VALID_SPOOL_FILES"]
        .map(|list| subject.config.likely(list).unwrap_or_default())
        .join(" ");
    let keeps = |pattern: &str| match pattern.split_once('*') {
        Some((start, end)) => entry.starts_with(start) && entry.ends_with(end),
        None => pattern == entry,
    };
    if lists.split([',', ' ', '\t']).any(keeps) {
        return Vec::new();
    }
    let finding = Finding::new(&ABOUT, Severity::Critical, "condor_preen will delete the queue log");
    let finding = finding
        .because(format!("It removes \"{entry}\" from SPOOL, as a name that it does not know."))
        .on(subject.queue_placement());
    vec![
        finding
            .so(format!("Set `VALID_SPOOL_FILES = $(VALID_SPOOL_FILES) {entry}*` now, or move the log out of SPOOL.")),
    ]
}
