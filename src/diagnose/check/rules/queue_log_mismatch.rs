use crate::diagnose::check::Subject;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::placement;

pub const ABOUT: About = About {
    name: "queue-log-mismatch",
    detects: "The config names another queue log than the one that the schedd has open. Nothing \
              shows until its next restart, when it finds an empty or stale queue and the jobs \
              are gone. Seeing the open file needs root.",
    why: "",
    example: "",
    fix: "",
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let (Some(open), Some(configured)) =
        (&subject.survey.open_queue_log, &subject.survey.queue_volume)
    else {
        return Vec::new();
    };
    if placement::is_queue_log(open, &configured.path) {
        return Vec::new();
    }
    let finding = Finding::new(
        &ABOUT,
        Severity::Critical,
        "The next restart of the schedd loses the queue",
    )
    .because(format!(
        "The schedd has {} open, but the config says {}.",
        open.display(),
        configured.path.display()
    ))
    .on(subject.queue_placement());
    vec![finding.so(
        "Do not restart it. Point the config back at the open file, and move the queue only while \
         the schedd is stopped.",
    )]
}
