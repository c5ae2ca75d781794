use crate::diagnose::check::Subject;
use crate::diagnose::finding::{About, Finding, Severity};

pub const ABOUT: About = About {
    name: "queue-storage",
    detects: "The queue log is in memory, where any reboot loses every job, or on a network file \
              system, where each commit waits for the server and an outage stops the schedd.",
    why: "",
    example: "",
    fix: "",
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let Some(volume) = &subject.survey.queue_volume else {
        return Vec::new();
    };
    let (severity, consequence) = match &volume.mount {
        mount if mount.is_in_memory() => (Severity::Critical, "any reboot loses every job"),
        mount if mount.is_on_the_network() => {
            (Severity::Warning, "every commit waits for the network")
        }
        _ => return Vec::new(),
    };
    let finding = Finding::new(
        &ABOUT,
        severity,
        format!(
            "The queue log is on {}, so {consequence}",
            volume.mount.fs_type
        ),
    );
    let finding = finding
        .because(format!(
            "{} is on {}.",
            volume.path.display(),
            volume.mount.label()
        ))
        .on(subject.queue_placement());
    vec![finding.so(
        "Move it to a local disk: `condor-tune apply fast-queue-disk --set JOB_QUEUE_LOG=FILE \
         --restart`.",
    )]
}
