use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Remedy, Severity};
use crate::measure::sample::Class;

pub const ABOUT: About = About {
    name: "spool-in-memory",
    detects: "The queue log is on a disk, but SPOOL is in memory. Jobs survive a reboot, and \
              their spooled files do not.",
    why: "",
    example: "",
    fix: "",
};

pub const LOSS: &str = "A reboot empties SPOOL: spooled input and output, job factories and the \
                        history go, while their jobs stay queued.";

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let is_in_memory = |class| {
        evidence
            .place_of(class)
            .map(|place| place.volume.mount.is_in_memory())
    };
    if (is_in_memory(Class::Spool), is_in_memory(Class::QueueLog)) != (Some(true), Some(false)) {
        return Vec::new();
    }
    let finding = Finding::new(&ABOUT, Severity::Info, "SPOOL is in memory").because(LOSS);
    let action = "Move it to an empty folder on a disk: `condor-tune apply balanced --set \
                  SPOOL=DIR --restart`";
    vec![Diagnosis::new(finding).remedies([Remedy::advice(action)])]
}
