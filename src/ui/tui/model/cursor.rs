//! The one time that every screen shows, and how much time the charts show around it.

use super::measurements::{Moment, WINDOW_SECONDS};
use crate::diagnose::incident::Incident;
use crate::os::clock::TimeRange;
use crate::os::host::Fact;
use crate::os::units::{DAY, HOUR, MINUTE};

/// The lengths of time that the charts can show, each with its name.
const ZOOMS: [(f64, &str); 9] = [
    (MINUTE, "1 min"),
    (2.0 * MINUTE, "2 min"),
    (5.0 * MINUTE, "5 min"),
    (15.0 * MINUTE, "15 min"),
    (HOUR, "1 hour"),
    (6.0 * HOUR, "6 hours"),
    (DAY, "1 day"),
    (7.0 * DAY, "1 week"),
    (30.0 * DAY, "30 days"),
];
const MAX_FIRST_SECONDS: f64 = 5.0 * MINUTE;
/// A cursor that stands still has this much of the charts to its right.
const SHARE_AFTER_THE_CURSOR: f64 = 0.25;

/// A live schedd's past, at which the cursor stands.
pub struct Held {
    pub time: f64,
    /// The figures of that time, or a sentence on why there are none.
    pub moment: Fact<Moment>,
}

/// Where a replay is in its recording.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ReplayPosition {
    /// The time of the sample that is shown.
    pub time: f64,
    pub is_paused: bool,
}

#[derive(Default)]
pub struct TimeCursor {
    /// `None` while the cursor follows a live schedd, and for a recording.
    pub held: Option<Held>,
    /// The time that the cursor goes to, once the store has been read.
    pub wanted: Option<f64>,
    pub replay: Option<ReplayPosition>,
    /// The position in [`ZOOMS`].
    zoom: usize,
    /// Until the admin zooms, the charts grow with what is known.
    is_zoom_chosen: bool,
}

impl TimeCursor {
    /// Tells whether the cursor stays where it is when new samples come.
    pub fn stands_still(&self) -> bool {
        self.held.is_some() || self.replay.is_some_and(|position| position.is_paused)
    }

    pub fn span_seconds(&self) -> f64 {
        ZOOMS[self.zoom].0
    }

    pub fn span_name(&self) -> &'static str {
        ZOOMS[self.zoom].1
    }

    /// Shows more time, or less if `steps` is negative.
    pub fn zoom_out(&mut self, steps: isize) {
        self.zoom = self.zoom.saturating_add_signed(steps).min(ZOOMS.len() - 1);
        self.is_zoom_chosen = true;
    }

    /// Chooses the first zoom for this much known past.
    pub fn fit(&mut self, known_seconds: f64) {
        while !self.is_zoom_chosen && self.span_seconds() < known_seconds.min(MAX_FIRST_SECONDS) {
            self.zoom += 1;
        }
    }

    /// Returns the time that the charts show, with the cursor at `time` and no samples after `end`.
    pub fn range(&self, time: f64, end: f64) -> TimeRange {
        let mut right_edge = time;
        if self.stands_still() {
            right_edge += (self.span_seconds() * SHARE_AFTER_THE_CURSOR).min((end - time).max(0.0));
        }
        TimeRange::new(right_edge - self.span_seconds(), right_edge)
    }
}

/// Returns the time at which the figures show an incident best.
pub fn best_time_of(incident: &Incident) -> f64 {
    let evidence = incident.evidence;
    evidence.end.min(evidence.start + WINDOW_SECONDS)
}
