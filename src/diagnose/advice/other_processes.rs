//! Finds the other processes on the host that use the cores, memory or disk that the schedd waits
//! for.

use crate::measure::metrics::{Metrics, Storage, catalogue as metric, totals_by_key};
use crate::measure::sample::{Cause, Neighbour};
use crate::os::units::MIB;

/// The bytes per second from which a process is a heavy user of a disk.
const MIN_HEAVY_IO: f64 = 2.0 * MIB as f64;
/// A disk that is busy for less than this share of the time can serve the schedd as well.
const MIN_BUSY_DISK_SHARE: f64 = 0.3;
/// The cores from which a process is a heavy user of the CPU.
const MIN_HEAVY_CORES: f64 = 0.5;

fn all(metrics: &Metrics) -> impl Iterator<Item = &Neighbour> {
    metrics
        .neighbours
        .iter()
        .flat_map(|survey| &survey.processes)
}

/// Whether a process is separate from the schedd's own load. HTCondor's daemons and tools are a
/// part of that load, except for DAGMan.
pub fn is_foreign(process: &Neighbour) -> bool {
    !process.name.starts_with("condor_") || process.name == "condor_dagman"
}

/// Lists the heavy users of the CPU: foreign processes first, and then by the cores that they use.
pub fn heavy_on_the_cores(metrics: &Metrics) -> Vec<&Neighbour> {
    let mut heavy: Vec<&Neighbour> = all(metrics)
        .filter(|process| process.cores >= MIN_HEAVY_CORES)
        .collect();
    heavy.sort_by(|one, other| {
        let foreign_first = is_foreign(other).cmp(&is_foreign(one));
        foreign_first.then(other.cores.total_cmp(&one.cores))
    });
    heavy
}

/// Whether a CPU quota or a foreign process explains why the schedd waits for a core.
pub fn explain_waits_for_a_core(metrics: &Metrics) -> bool {
    tight_cpu_quota(metrics).is_some() || heavy_on_the_cores(metrics).into_iter().any(is_foreign)
}

/// Returns the CPU quota of the schedd's cgroup, if that is less than one core.
pub fn tight_cpu_quota(metrics: &Metrics) -> Option<f64> {
    let cores = metrics.readings.current(&metric::CPU_LIMIT);
    cores.filter(|cores| *cores < 1.0)
}

pub fn largest_in_memory(metrics: &Metrics) -> Option<&Neighbour> {
    all(metrics).max_by_key(|process| process.resident_bytes)
}

/// Finds the heaviest user of the disk that the files of a cause are on, and that storage. Returns
/// `None` if the disk is known not to be busy.
pub fn heaviest_on_the_disk(cause: Cause, metrics: &Metrics) -> Option<(&Neighbour, &Storage)> {
    let storage = slowest_storage(cause, metrics)?;
    let utilisation = storage.utilisation.current();
    if utilisation.is_some_and(|busy| busy < MIN_BUSY_DISK_SHARE) {
        return None;
    }

    let drives = &storage.disk.as_ref()?.drives;
    let heaviest = all(metrics)
        .filter(|process| process.bytes_per_second >= MIN_HEAVY_IO)
        .filter(|process| process.drives.iter().any(|drive| drives.contains(drive)))
        .max_by(|one, other| one.bytes_per_second.total_cmp(&other.bytes_per_second))?;
    Some((heaviest, storage))
}

/// Finds the storage on the mount where a cause spends the most time.
fn slowest_storage(cause: Cause, metrics: &Metrics) -> Option<&Storage> {
    if !cause.is_file() {
        return None;
    }
    let all_waits = metrics.waits.as_ref().ok()?.busy();
    let waits = all_waits.filter(|entry| entry.wait.cause() == cause);
    let (mount_point, _) = *totals_by_key(waits, |wait| wait.mount.as_deref()).first()?;

    metrics
        .storage
        .iter()
        .find(|storage| match &storage.volume {
            Ok(volume) => volume.mount.point.to_str() == Some(mount_point),
            Err(_) => false,
        })
}
