//! How many acknowledged jobs a power cut would lose now.

use super::Reading;
use super::statistics::Statistics;
use crate::htcondor::config::Settings;
use crate::htcondor::knob;
use crate::measure::sample::{Class, Sample};
use crate::os::units;

/// The least that the schedd's "recent" statistics cover, with their default window.
const RECENT_SECONDS: f64 = 960.0;

pub fn jobs_at_risk(latest: &Sample, settings: &Settings, statistics: &Statistics) -> Reading {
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
    let census = latest
        .queue
        .as_ref()
        .ok()
        .and_then(|queue| queue.census.as_ref());
    if volume.mount.is_in_memory() {
        let source = format!(
            "the whole queue, which is on {} and lost at any reboot",
            volume.mount.fs_type
        );
        return match census {
            Some(census) => Reading::measured(Ok(census.jobs as f64), source),
            None => Reading::estimated(statistics.latest(|counters| counters.queued), source)
                .aged(statistics.age),
        };
    }
    // The files may say something else than the schedd has read.
    let has_said = settings
        .get(&knob::CONDOR_FSYNC)
        .is_some_and(|setting| setting.running.is_some());
    match (
        settings.flag(knob::CONDOR_FSYNC).filter(|_| has_said),
        census,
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
        (Some(false), Some(census), _)
            if census.recently_compacted && !volume.mount.replaces_safely =>
        {
            let source =
                "the whole queue, since the log was just compacted and the new file is not synced";
            Reading::estimated(Ok(census.jobs.max(census.recent_jobs) as f64), source)
        }
        (Some(false), Some(census), Some(delay)) => {
            let source = format!(
                "at most the jobs submitted within the kernel's write-back delay of {}",
                units::seconds(delay)
            );
            Reading::estimated(Ok(census.recent_jobs as f64), source)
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
