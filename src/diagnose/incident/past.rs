//! Gets the summaries of a recording or a store.

use anyhow::Result;

use super::summary::{Slicer, Summary, add_slice};
use crate::diagnose::advice::Thresholds;
use crate::measure::metrics::RECENT_SECONDS;
use crate::measure::replay::Replay;
use crate::os::clock::TimeRange;

/// A slice is kept with the shard in which it ends, and can start this long before that shard.
const MAX_HANDOVER_SECONDS: f64 = 65.0;

/// Returns the summaries that touch `range`, in the order in which they were recorded.
///
/// A store has them ready for each complete shard. The rest are made from the samples.
pub fn summaries(
    replay: &mut Replay,
    range: TimeRange,
    thresholds: Thresholds,
) -> Result<Vec<Summary>> {
    let is_redacted = replay.redactor().is_some();
    let shards = match replay.shards() {
        Some(shards) if !is_redacted => shards,
        _ => return from_samples(replay, range, thresholds),
    };

    let mut all: Vec<Summary> = Vec::new();
    for (index, shard) in shards.iter().enumerate() {
        if !shard.range.overlaps(range.widened(MAX_HANDOVER_SECONDS)) {
            continue;
        }

        let summaries = if let Some(stored) = shard.summaries() {
            stored
        } else {
            let missing = TimeRange::new(start_of_missing(&all, shard.range), shard.range.end);
            let mut with_previous = Replay::of_shards(&shards[index.saturating_sub(1)..=index])?;
            let made = from_samples(&mut with_previous, missing, thresholds)?;
            replay
                .damaged_files
                .append(&mut with_previous.damaged_files);
            made
        };
        for mut summary in summaries {
            summary.shard = Some(shard.number);
            all.push(summary);
        }
    }
    all.retain(|summary| summary.range.overlaps(range));
    Ok(all)
}

/// Returns the time from which a shard without summaries needs them.
fn start_of_missing(earlier: &[Summary], shard: TimeRange) -> f64 {
    let handover = TimeRange::new(shard.start - MAX_HANDOVER_SECONDS, shard.start);
    match earlier.last() {
        Some(last) if handover.contains(last.range.end) => last.range.end,
        _ => shard.start,
    }
}

fn from_samples(
    replay: &mut Replay,
    range: TimeRange,
    thresholds: Thresholds,
) -> Result<Vec<Summary>> {
    let mut summaries = Vec::new();
    for_each_slice(replay, range, thresholds, |slice| {
        add_slice(&mut summaries, slice);
    })?;
    Ok(summaries)
}

/// Returns every slice of `range` by itself, which is finer than its summaries.
pub fn slices(
    replay: &mut Replay,
    range: TimeRange,
    thresholds: Thresholds,
) -> Result<Vec<Summary>> {
    let mut slices = Vec::new();
    for_each_slice(replay, range, thresholds, |slice| slices.push(slice))?;
    Ok(slices)
}

fn for_each_slice(
    replay: &mut Replay,
    range: TimeRange,
    thresholds: Thresholds,
    mut take: impl FnMut(Summary),
) -> Result<()> {
    let mut slicer = Slicer::new(thresholds);
    let with_background = TimeRange::new(range.start - RECENT_SECONDS, range.end);
    replay.read(with_background, |recorded| {
        if recorded.sample.time <= range.start {
            slicer.warm_up(recorded);
        } else if let Some(slice) = slicer.push(recorded) {
            take(slice);
        }
        Ok(())
    })
}
