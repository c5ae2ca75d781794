//! The other processes that take what the schedd waits for.

use crate::measure::metrics::{Metrics, Storage, catalogue as metric, totals};
use crate::measure::sample::{Cause, Neighbour};
use crate::os::units::MIB;

/// Bytes a second.
const HEAVY_IO: f64 = 2.0 * MIB as f64;
/// A disk that is busy less than this has time for the schedd as well.
const BUSY_DISK: f64 = 0.3;
const NOTABLE_CORES: f64 = 0.5;

fn all(metrics: &Metrics) -> impl Iterator<Item = &Neighbour> {
    metrics.survey.iter().flat_map(|survey| &survey.processes)
}

/// HTCondor's own daemons and tools are the schedd's own load, seen from the other side.
pub fn is_foreign(neighbour: &Neighbour) -> bool {
    !neighbour.name.starts_with("condor_") || neighbour.name == "condor_dagman"
}

/// Foreign ones first, and then the busiest.
pub fn on_the_cores(metrics: &Metrics) -> Vec<&Neighbour> {
    let mut busy: Vec<&Neighbour> = all(metrics)
        .filter(|other| other.cores >= NOTABLE_CORES)
        .collect();
    busy.sort_by(|one, other| {
        is_foreign(other)
            .cmp(&is_foreign(one))
            .then(other.cores.total_cmp(&one.cores))
    });
    busy
}

pub fn explain_waits_for_a_core(metrics: &Metrics) -> bool {
    has_quota(metrics) || on_the_cores(metrics).into_iter().any(is_foreign)
}

pub fn has_quota(metrics: &Metrics) -> bool {
    metrics
        .readings
        .current(&metric::CPU_LIMIT)
        .is_some_and(|limit| limit < 1.0)
}

pub fn largest_in_memory(metrics: &Metrics) -> Option<&Neighbour> {
    all(metrics).max_by_key(|other| other.resident_bytes)
}

/// The heaviest user of the disk that the files of this cause are on.
pub fn on_the_disk_of(cause: Cause, metrics: &Metrics) -> Option<(&Neighbour, &Storage)> {
    let waits = metrics
        .waits
        .as_ref()
        .ok()?
        .busy()
        .filter(|entry| cause.is_file() && entry.wait.cause() == cause);
    let (point, _) = *totals(waits, |wait| wait.mount.as_deref()).first()?;
    let is_there = |storage: &&Storage| {
        storage
            .volume
            .as_ref()
            .is_ok_and(|on| on.mount.point.to_str() == Some(point))
    };
    let storage = metrics.storage.iter().find(is_there)?;
    if storage
        .utilisation
        .current()
        .is_some_and(|busy| busy < BUSY_DISK)
    {
        return None;
    }
    let drives = &storage.disk.as_ref()?.drives;
    let heavy = all(metrics).filter(|other| other.bytes_per_second >= HEAVY_IO);
    let on_it = heavy.filter(|other| other.drives.iter().any(|drive| drives.contains(drive)));
    Some((
        on_it.max_by(|one, other| one.bytes_per_second.total_cmp(&other.bytes_per_second))?,
        storage,
    ))
}
