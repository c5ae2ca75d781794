use crate::diagnose::check::Subject;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::{knob, site};

pub const ABOUT: About = About {
    name: "startd-deletes-queue",
    detects: "The queue log or SPOOL is inside EXECUTE, and this host runs a startd, which \
              empties that folder whenever it starts.",
    why: "",
    example: "",
    fix: "",
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let places = [
        subject.knob_values.queue_log(),
        subject.knob_values.path(knob::SPOOL),
    ];
    let mut emptied = site::execute_folders(subject.config).into_iter();
    let finding = emptied
        .find(|folder| {
            places
                .iter()
                .flatten()
                .any(|place| place.starts_with(folder))
        })
        .map(|folder| {
            Finding::new(
                &ABOUT,
                Severity::Critical,
                "The startd will delete the queue",
            )
            .because(format!(
                "It empties {} whenever it starts.",
                folder.display()
            ))
            .on(subject.queue_placement())
            .so(
                "Before HTCondor is restarted, move the queue out of EXECUTE with `condor-tune \
                 apply` and --restart.",
            )
        });
    finding.into_iter().collect()
}
