use std::collections::HashSet;

use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Remedy, Severity, Subject};
use crate::measure::probe::disk;
use crate::measure::sample::Class;
use crate::os::units;
use crate::os::units::percent;

pub const ABOUT: About = About {
    name: "disk-space",
    detects: "The file system of the queue log, the spool or the daemon logs has under 5% free, \
              or under 10% and will be full within a day at the present rate. It is critical with \
              under 1 GiB or 100 inodes left. A failed write to the queue log or to SchedLog \
              makes the schedd exit.",
    why: "",
    example: "",
    fix: "",
};

const DAY: f64 = 86_400.0;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let mut seen = HashSet::new();
    let vital = evidence.metrics.storage.iter().filter(|storage| {
        matches!(
            storage.class,
            Class::QueueLog | Class::Spool | Class::DaemonLog
        )
    });
    let diagnoses = vital.filter_map(|storage| {
        let volume = storage
            .volume
            .as_ref()
            .ok()
            .filter(|volume| volume.total_bytes > 0 && seen.insert(&volume.mount.device))?;
        let (free, until_full) = (
            volume.free_bytes as f64 / volume.total_bytes as f64,
            storage.until_full.current(),
        );
        let out_of_inodes = volume.free_inodes.is_some_and(|inodes| inodes < 100);
        let severity = match free {
            _ if out_of_inodes || free < 0.2 && disk::is_nearly_full(volume) => Severity::Critical,
            ..0.05 => Severity::Warning,
            ..0.1 if until_full.is_some_and(|left| left < DAY) => Severity::Warning,
            _ => return None,
        };
        let holds_the_spool =
            storage.class == Class::Spool || storage.shares_with.contains(&Class::Spool);
        let facts = [
            Some(format!(
                "{} has {} free, which is {}.",
                volume.mount.label(),
                units::bytes(volume.free_bytes),
                percent(free)
            )),
            volume
                .free_inodes
                .filter(|_| out_of_inodes)
                .map(|inodes| format!("Only {inodes} inodes are left.")),
            until_full
                .map(|left| format!("At this rate it is full in about {}.", units::age(left))),
            Some(
                if storage.class == Class::Spool {
                    "When it is full, spooling and history fail."
                } else {
                    "When it is full, the schedd exits."
                }
                .to_owned(),
            ),
        ];
        let action = if holds_the_spool {
            "Make room. `condor-tune probe spool` shows whose files fill the spool"
        } else {
            "Make room"
        };
        let finding = Finding::new(
            &ABOUT,
            severity,
            format!(
                "The disk that holds the {} is nearly full",
                storage.class.label()
            ),
        )
        .about(Subject {
            mount: Some(volume.mount.point.display().to_string()),
            ..Subject::default()
        })
        .figure("free_bytes", volume.free_bytes as f64)
        .figure("free_share", free)
        .figure("until_full", until_full);
        Some(
            Diagnosis::new(finding)
                .because(facts.into_iter().flatten())
                .remedies([Remedy::advice(action)]),
        )
    });
    diagnoses.collect()
}
