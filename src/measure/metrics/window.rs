//! A window of consecutive samples, and rates over it.

use super::NEEDS_TWO_SAMPLES;
use super::reading::ratio;
use crate::measure::sample::{LogActivity, QueueActivity, Sample};
use crate::os::host::Fact;

/// The samples that one set of metrics is derived from.
pub struct Window<'a> {
    /// The oldest first. The first sample is only the starting point: the activity that it reports
    /// happened before the window.
    pub samples: Vec<&'a Sample>,
    /// The last of `samples`.
    pub latest: &'a Sample,
}

impl<'a> Window<'a> {
    /// Returns the time from the first sample to the last.
    pub fn seconds(&self) -> f64 {
        self.samples
            .first()
            .map_or(0.0, |first| self.latest.time - first.time)
    }

    /// Returns the samples whose activity lies inside the window, which is all but the first.
    pub fn samples_after_start(&self) -> impl Iterator<Item = &'a Sample> {
        self.samples.iter().skip(1).copied()
    }

    /// Collects one part of every sample after the start, skipping samples that lack the part.
    ///
    /// If the latest sample lacks the part, this fails with that sample's reason, so that old
    /// activity does not pass for current.
    pub fn parts<T>(&self, part_of: impl Fn(&'a Sample) -> &'a Fact<T>) -> Fact<Vec<&'a T>> {
        if let Err(reason) = part_of(self.latest) {
            return Err(reason.clone());
        }

        let parts: Vec<&T> = self
            .samples_after_start()
            .filter_map(|sample| part_of(sample).as_ref().ok())
            .collect();
        if parts.is_empty() {
            return Err(NEEDS_TWO_SAMPLES.to_owned());
        }
        Ok(parts)
    }

    /// Returns the rate per second of something that is counted in the queue log.
    pub fn queue_log_rate(&self, count_of: impl Fn(&QueueActivity) -> u64) -> Fact<f64> {
        let parts = self.parts(|sample| &sample.queue)?;
        rate(&parts, |queue| queue.seconds, count_of)
    }

    /// Returns the rate per second of something that is counted in SchedLog.
    pub fn daemon_log_rate(&self, count_of: impl Fn(&LogActivity) -> u64) -> Fact<f64> {
        let parts = self.parts(|sample| &sample.daemon_log)?;
        rate(&parts, |log| log.seconds, count_of)
    }
}

/// Adds up a count over `parts`, and divides it by the seconds that they cover.
///
/// A part that covers no time, such as the first read of a log, is left out.
pub fn rate<T>(
    parts: &[&T],
    seconds_of: impl Fn(&T) -> f64,
    count_of: impl Fn(&T) -> u64,
) -> Fact<f64> {
    let mut count = 0.0;
    let mut seconds = 0.0;
    for part in parts {
        if seconds_of(part) > 0.0 {
            count += count_of(part) as f64;
            seconds += seconds_of(part);
        }
    }
    ratio(count, seconds, NEEDS_TWO_SAMPLES)
}
