//! How many acknowledged jobs a power cut would lose now.

use super::Reading;
use super::statistics::Statistics;
use crate::htcondor::config::KnobValues;
use crate::htcondor::knob;
use crate::measure::sample::{Class, Sample};
use crate::os::host::Fact;
use crate::os::host::mounts::Mount;
use crate::os::units;

/// The shortest time that the schedd's "recent" statistics cover, with their default window.
const MIN_RECENT_SECONDS: f64 = 960.0;
const CONFIG_SOURCE: &str = "the config";

/// Derives the reading of the `jobs_at_risk` metric.
pub fn jobs_at_risk(latest: &Sample, knob_values: &KnobValues, statistics: &Statistics) -> Reading {
    let mount = match queue_log_mount(latest) {
        Ok(mount) => mount,
        Err(reason) => return Reading::unavailable(reason, CONFIG_SOURCE),
    };
    if mount.is_in_memory() {
        return at_risk_in_memory(latest, mount, statistics);
    }

    let Some(is_fsync_on) = running_condor_fsync(knob_values) else {
        return Reading::unavailable("the schedd has not reported CONDOR_FSYNC", CONFIG_SOURCE);
    };
    if is_fsync_on {
        let source = "every submit is fsynced to disk before it is acknowledged";
        return Reading::estimated(Ok(0.0), source);
    }

    unsynced_by_queue_log(latest, mount).unwrap_or_else(|| unsynced_by_counters(latest, statistics))
}

fn queue_log_mount(sample: &Sample) -> Fact<&Mount> {
    let queue_log = sample
        .places
        .iter()
        .find(|place| place.class == Class::QueueLog)
        .ok_or("the queue log's path is not known")?;
    Ok(&queue_log.volume.as_ref()?.mount)
}

/// Returns the value of `CONDOR_FSYNC` that the running schedd has reported. The value in the
/// config files does not count, because the schedd may not have read it.
fn running_condor_fsync(knob_values: &KnobValues) -> Option<bool> {
    let is_reported = knob_values.get(&knob::CONDOR_FSYNC)?.running.is_some();
    if !is_reported {
        return None;
    }
    knob_values.flag(knob::CONDOR_FSYNC)
}

/// Counts the jobs at risk on a filesystem in memory, where that is every job.
fn at_risk_in_memory(latest: &Sample, mount: &Mount, statistics: &Statistics) -> Reading {
    let source = format!(
        "the whole queue, which is on {} and lost at any reboot",
        mount.fs_type
    );
    if let Ok(queue) = &latest.queue
        && let Some(job_counts) = &queue.job_counts
    {
        return Reading::measured(Ok(job_counts.jobs as f64), source);
    }

    let queued = statistics.latest(|counters| counters.queued);
    Reading::estimated(queued, source).with_stale_age(statistics.stale_age)
}

/// Estimates from the queue log how many jobs have not reached the disk while fsync is off.
///
/// Returns `None` if the jobs were not counted, or if the write-back delay is needed and unknown.
fn unsynced_by_queue_log(latest: &Sample, mount: &Mount) -> Option<Reading> {
    let job_counts = latest.queue.as_ref().ok()?.job_counts.as_ref()?;
    if job_counts.recently_compacted && !mount.replaces_safely {
        let jobs = job_counts.jobs.max(job_counts.recent_jobs);
        let source = "the whole queue, since the queue log was just compacted without an fsync";
        return Some(Reading::estimated(Ok(jobs as f64), source));
    }

    let source = format!(
        "at most the jobs submitted within the kernel's write-back delay of {}",
        units::seconds(latest.writeback_delay?)
    );
    Some(Reading::estimated(
        Ok(job_counts.recent_jobs as f64),
        source,
    ))
}

/// Takes an upper bound from the schedd's counters for the jobs that have not reached the disk
/// while fsync is off.
fn unsynced_by_counters(latest: &Sample, statistics: &Statistics) -> Reading {
    let recent_covers_the_delay = latest
        .writeback_delay
        .is_some_and(|delay| delay <= MIN_RECENT_SECONDS);
    let reading = if recent_covers_the_delay {
        let jobs = statistics.latest(|counters| counters.recently_submitted);
        Reading::estimated(
            jobs,
            "at most the jobs submitted in the schedd's recent statistics window",
        )
    } else {
        let jobs = statistics.latest(|counters| counters.submitted);
        Reading::estimated(jobs, "at most the jobs submitted since the schedd started")
    };
    reading.with_stale_age(statistics.stale_age)
}
