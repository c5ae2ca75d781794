use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Remedy, Severity};
use crate::htcondor::knob;
use crate::htcondor::knob::Risk;

pub const ABOUT: About = About {
    name: "other-host",
    detects: "The schedd was opened by --name, so only its counters and running values were seen. \
              Its disks, its waits and its config files were not checked. It is a warning if the \
              schedd does not sync its queue.",
    why: "",
    example: "",
    fix: "",
};

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let finding = match evidence.knob_values.flag(knob::CONDOR_FSYNC) {
        _ if !evidence.metrics.is_remote => return Vec::new(),
        Some(false) => Finding::new(&ABOUT, Severity::Warning, "It does not sync its queue")
            .because(Risk::RecentJobs.loss()),
        _ => Finding::new(
            &ABOUT,
            Severity::Info,
            "Its disks, waits and config files cannot be seen from here",
        ),
    };
    vec![Diagnosis::new(finding).remedies([Remedy::advice(
        "Run condor-tune on its host for the whole picture",
    )])]
}
