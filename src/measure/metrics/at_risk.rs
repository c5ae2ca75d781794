//! How many acknowledged jobs a power cut would lose now.

use super::Reading;
use super::statistics::Statistics;
use crate::htcondor::config::KnobValues;
use crate::htcondor::knob;
use crate::measure::sample::{Class, Sample};
use crate::os::units;

/// The least that the schedd's "recent" statistics cover, with their default window.
const RECENT_SECONDS: f64 = 960.0;

pub fn jobs_at_risk(latest: &Sample, knob_values: &KnobValues, statistics: &Statistics) -> Reading {
    let place = latest
        .places
        .iter()
        .find(|place| place.class == Class::QueueLog);
    let volume = match place.map_or(
        Err("the queue log's place is not known".to_owned()),
        |place| place.volume.clone(),
    ) {
        Ok(volume) => volume,
        Err(reason) => return Reading::estimated(Err(reason), "the settings"),
    };
    let job_counts = latest
        .queue
        .as_ref()
        .ok()
        .and_then(|queue| queue.job_counts.as_ref());
    if volume.mount.is_in_memory() {
        let source = format!(
            "the whole queue, which is on {} and lost at any reboot",
            volume.mount.fs_type
        );
        return match job_counts {
            Some(job_counts) => Reading::measured(Ok(job_counts.jobs as f64), source),
            None => Reading::estimated(statistics.latest(|counters| counters.queued), source)
                .aged(statistics.age),
        };
    }
    // The files may say something else than the schedd has read.
    let has_said = knob_values
        .get(&knob::CONDOR_FSYNC)
        .is_some_and(|setting| setting.running.is_some());
    match (
        knob_values.flag(knob::CONDOR_FSYNC).filter(|_| has_said),
        job_counts,
        latest.writeback_delay,
    ) {
        (Some(true), ..) => Reading::estimated(
            Ok(0.0),
            "every submit is synced to a disk before it is acknowledged",
        ),
        (None, ..) => Reading::estimated(
            Err("the schedd has not said whether it syncs".to_owned()),
            "the settings",
        ),
        (Some(false), Some(job_counts), _)
            if job_counts.recently_compacted && !volume.mount.replaces_safely =>
        {
            let source =
                "the whole queue, since the log was just compacted and the new file is not synced";
            Reading::estimated(
                Ok(job_counts.jobs.max(job_counts.recent_jobs) as f64),
                source,
            )
        }
        (Some(false), Some(job_counts), Some(delay)) => {
            let source = format!(
                "at most the jobs submitted within the kernel's write-back delay of {}",
                units::seconds(delay)
            );
            Reading::estimated(Ok(job_counts.recent_jobs as f64), source)
        }
        (Some(false), _, Some(..=RECENT_SECONDS)) => {
            let recent = statistics.latest(|counters| counters.recently_submitted);
            Reading::estimated(recent, "at most the jobs submitted in the last 20 minutes")
                .aged(statistics.age)
        }
        (Some(false), ..) => {
            let all = statistics.latest(|counters| counters.submitted);
            Reading::estimated(all, "at most the jobs submitted since the schedd started")
                .aged(statistics.age)
        }
    }
}
