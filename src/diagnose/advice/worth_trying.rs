//! The changes that `optimize` tries whether or not a rule recommends them, and whose values depend
//! on the host.

use super::Evidence;
use super::rules::remove_verbose_flags;
use crate::diagnose::finding::Change;
use crate::htcondor::knob;
use crate::measure::sample::Class;

/// Each place costs the search about ten seconds.
const MAX_PLACES_ON_DISK: usize = 4;

impl Evidence<'_> {
    /// Lists the moves of the queue log to each suitable place, the most promising first. A sentence
    /// is added to `notes` for each offered directory that is not suitable.
    pub fn places_for_the_queue(&self, notes: &mut impl Extend<String>) -> Vec<Change> {
        let Some(current) = self.location_of(Class::QueueLog) else {
            return Vec::new();
        };
        let destinations = self.destinations(&current, f64::INFINITY);
        notes.extend(destinations.rejections);

        let on_disk = destinations.on_disk.iter().take(MAX_PLACES_ON_DISK);
        on_disk
            .chain(&destinations.in_memory)
            .map(|place| self.change(knob::JOB_QUEUE_LOG, place.queue_log().display()))
            .collect()
    }

    /// Lists the changes that take the verbose flags out of the schedd's and the shadows' logs.
    pub fn quieter_logs(&self) -> Vec<Change> {
        [knob::SCHEDD_DEBUG, knob::ALL_DEBUG, knob::SHADOW_DEBUG]
            .into_iter()
            .filter_map(|name| remove_verbose_flags(self, name))
            .collect()
    }
}
