//! The `disk-space` rule: a filesystem that the schedd must write to is nearly full.

use std::collections::HashSet;

use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Severity, Subject};
use crate::measure::metrics::Storage;
use crate::measure::probe::disk;
use crate::measure::sample::Class;
use crate::os::host::mounts::Volume;
use crate::os::units;
use crate::os::units::percent;

pub const ABOUT: About = About {
    name: "disk-space",
    detects: "The filesystem of the queue log, SPOOL or the daemon logs has less than 5% free, or \
              has less than 10% free and will be full within a day at the present rate. It is \
              critical if less than 5% and less than 1 GiB are free, or less than 20% and less \
              than 32 MiB. It is also critical with fewer than 100 inodes left.",
    why: "A failed write to the queue log or to SchedLog makes the schedd exit. When SPOOL is \
          full, spooling and the job history fail.",
    example: "Spooled output has filled /var to 97%, and the queue log is on the same filesystem.",
    fix: "Free some space on that filesystem, but never delete the queue log. `condor-tune probe \
          spool` shows whose files fill SPOOL. Nothing needs a restart.",
};

/// A filesystem with less than this share free gets a warning.
const MIN_FREE_SHARE: f64 = 0.05;
/// The same for a filesystem that will be full soon.
const MIN_FREE_SHARE_IF_FILLING: f64 = 0.1;
const FULL_SOON_SECONDS: f64 = 86_400.0;
/// A tiny filesystem always has few bytes left, which is critical only below this share.
const MAX_CRITICAL_FREE_SHARE: f64 = 0.2;
const MIN_FREE_INODES: u64 = 100;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    let mut seen_devices = HashSet::new();
    for storage in &evidence.metrics.storage {
        let Ok(volume) = &storage.volume else {
            continue;
        };
        let is_essential = matches!(
            storage.class,
            Class::QueueLog | Class::Spool | Class::DaemonLog
        );
        if !is_essential || volume.total_bytes == 0 {
            continue;
        }

        let is_new_device = seen_devices.insert(&volume.mount.device);
        if is_new_device && let Some(severity) = severity(storage, volume) {
            diagnoses.push(describe(storage, volume, severity));
        }
    }
    diagnoses
}

/// Judges how full a filesystem is. Returns `None` if it has enough space.
fn severity(storage: &Storage, volume: &Volume) -> Option<Severity> {
    let free_share = free_share(volume);
    let lacks_bytes = free_share < MAX_CRITICAL_FREE_SHARE && disk::is_nearly_full(volume);
    if lacks_bytes || too_few_inodes(volume).is_some() {
        return Some(Severity::Critical);
    }

    let until_full = storage.until_full.current();
    let min_free_share = if until_full.is_some_and(|seconds| seconds < FULL_SOON_SECONDS) {
        MIN_FREE_SHARE_IF_FILLING
    } else {
        MIN_FREE_SHARE
    };
    if free_share < min_free_share {
        return Some(Severity::Warning);
    }
    None
}

fn free_share(volume: &Volume) -> f64 {
    volume.free_bytes as f64 / volume.total_bytes as f64
}

/// Returns the number of free inodes, if that is too low.
fn too_few_inodes(volume: &Volume) -> Option<u64> {
    volume
        .free_inodes
        .filter(|inodes| *inodes < MIN_FREE_INODES)
}

fn describe(storage: &Storage, volume: &Volume, severity: Severity) -> Diagnosis {
    let mount_point = volume.mount.point.display();
    let until_full = storage.until_full.current();

    let summary = format!(
        "The filesystem that holds the {} is nearly full",
        storage.class.label()
    );
    let mut finding = Finding::new(&ABOUT, severity, summary)
        .with_subject(Subject {
            mount: Some(mount_point.to_string()),
            ..Subject::default()
        })
        .with_evidence(format!(
            "{} has {} free, which is {}.",
            volume.mount.label(),
            units::bytes(volume.free_bytes),
            percent(free_share(volume))
        ))
        .with_figure("free_bytes", volume.free_bytes as f64)
        .with_figure("free_share", free_share(volume))
        .with_figure("until_full", until_full);

    if let Some(inodes) = too_few_inodes(volume) {
        finding
            .evidence
            .push(format!("Only {inodes} inodes are left."));
    }
    if let Some(seconds) = until_full {
        let time_left = units::age(seconds);
        finding.evidence.push(format!(
            "At this rate, the filesystem will be full in about {time_left}."
        ));
    }
    let consequence = if storage.class == Class::Spool {
        "When the filesystem is full, spooling and the job history fail."
    } else {
        "When the filesystem is full, the schedd exits."
    };
    finding = finding.with_evidence(consequence);

    let mut action = format!("Free some space on {mount_point}");
    if storage.class == Class::Spool || storage.shares_with.contains(&Class::Spool) {
        action.push_str(". To see whose files fill SPOOL, run `condor-tune probe spool`");
    }
    Diagnosis::manual(finding, action)
}
