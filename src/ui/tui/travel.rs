//! Moves the time cursor, and asks for what the screens need at its new place.

use super::app::App;
use super::event::{ArchiveRequest, FeedCommand, SideEffect};
use super::model::Held;
use super::model::measurements::{KEPT_SECONDS, Moment, WINDOW_SECONDS};
use crate::measure::metrics::RECENT_SECONDS;
use crate::measure::sample::recording::RecordedSample;
use crate::os::clock::TimeRange;
use crate::os::host::Fact;
use crate::os::units;

/// This many steps take the cursor across the charts.
const STEPS_PER_CHART: f64 = 12.0;
/// A store has a sample each minute, so a longer time without one was not recorded.
const MAX_SAMPLE_AGE_SECONDS: f64 = 65.0;

impl App {
    /// Pauses a replay, or holds the cursor of a live schedd while sampling goes on.
    pub fn toggle_pause(&mut self) {
        if self.model.mode.is_recording() {
            self.effects
                .push(SideEffect::TellFeed(FeedCommand::TogglePause));
        } else if self.model.cursor.held.is_some() {
            self.go_to_now();
        } else if let Some(latest) = self.model.measurements.latest.clone() {
            self.model.cursor.held = Some(Held {
                time: latest.metrics.time,
                moment: Ok(latest),
            });
        }
    }

    pub fn step(&mut self, steps: f64) {
        let seconds = steps * self.model.cursor.span_seconds() / STEPS_PER_CHART;
        if self.model.mode.is_recording() {
            self.effects
                .push(SideEffect::TellFeed(FeedCommand::Seek(seconds)));
        } else if let Some(time) = self.model.cursor.wanted.or(self.model.time()) {
            self.go_to(time + seconds);
        }
    }

    /// Follows a live schedd again, or goes to the end of a recording.
    pub fn go_to_now(&mut self) {
        self.go_to(f64::INFINITY);
    }

    /// Puts the cursor at the known time that is nearest to `time`.
    pub fn go_to(&mut self, time: f64) {
        if self.model.mode.is_recording() {
            self.effects
                .push(SideEffect::TellFeed(FeedCommand::GoTo(time)));
            return;
        }
        let Some(known) = self.model.known_range() else {
            return;
        };
        self.model.cursor.wanted = None;
        if time >= known.end {
            self.model.cursor.held = None;
            return;
        }

        let time = time.max(known.start);
        let measurements = &self.model.measurements;
        let is_kept = measurements
            .kept
            .front()
            .is_some_and(|oldest| oldest.sample.time <= time - WINDOW_SECONDS);
        if is_kept || measurements.recorded_span.is_none() {
            self.hold(time, Ok(Vec::new()));
        } else {
            self.model.cursor.wanted = Some(time);
            self.effects
                .push(SideEffect::AskArchive(ArchiveRequest::Samples(time)));
        }
    }

    /// Puts the cursor at `time`, with the store's samples up to then or else the dashboard's own.
    pub fn hold(&mut self, time: f64, stored: Fact<Vec<RecordedSample>>) {
        let lead_up = TimeRange::new(time - RECENT_SECONDS, time);
        let kept = self.model.measurements.kept.iter();
        let kept = kept.filter(|recorded| lead_up.contains(recorded.sample.time));

        let moment_after = |samples| {
            let moment = Moment::after(samples, &self.model.settings)?;
            (time - moment.metrics.time <= MAX_SAMPLE_AGE_SECONDS).then_some(moment)
        };
        let moment = stored.and_then(|stored| {
            moment_after(stored)
                .or_else(|| moment_after(kept.cloned().collect()))
                .ok_or_else(|| self.why_no_samples())
        });
        self.model.cursor.wanted = None;
        self.model.cursor.held = Some(Held { time, moment });
    }

    fn why_no_samples(&self) -> String {
        if self.model.measurements.recorded_span.is_some() {
            return "Nothing was recorded at this time. Press n to go back to now.".to_owned();
        }
        format!(
            "The dashboard keeps its samples for up to {}. For a longer past, turn the recorder on with \
             `systemctl enable --now condor-tune-record`. Press n to go back to now.",
            units::age(KEPT_SECONDS)
        )
    }

    /// Asks for the recorded points of the time that the charts show, unless they are at hand.
    pub fn load_charts(&mut self) {
        let Some(known) = self.model.known_range() else {
            return;
        };
        self.model.cursor.fit(known.seconds());
        let Some(shown) = self.model.chart_range() else {
            return;
        };

        // A cursor that moves on by itself gets its new points from the samples.
        let wanted = shown.widened(shown.seconds() / 2.0);
        let is_at_hand = self.loaded_range.is_some_and(|loaded| {
            let has_the_same_zoom = (loaded.seconds() - wanted.seconds()).abs() < 1.0;
            let has_the_end = shown.end <= loaded.end || !self.model.cursor.stands_still();
            has_the_same_zoom && loaded.start <= shown.start && has_the_end
        });
        if !is_at_hand {
            self.loaded_range = Some(wanted);
            self.effects
                .push(SideEffect::AskArchive(ArchiveRequest::Points(wanted)));
        }
    }
}
