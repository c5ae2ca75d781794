//! Reads the past from the store or the recording. It has a thread of its own, since a disk may hang.

use std::iter;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use anyhow::Result;

use super::event::{ArchiveRequest, Event};
use super::model::measurements::{Past, SUMMARY_SECONDS};
use super::model::series::Point;
use super::model::spell::Spell;
use super::model::trend::Points;
use crate::diagnose::advice::Thresholds;
use crate::diagnose::incident::{self, past};
use crate::measure::metrics::{RECENT_SECONDS, Timeline};
use crate::measure::replay::Replay;
use crate::measure::sample::recording::RecordedSample;
use crate::measure::store::StorePlaces;
use crate::os;
use crate::os::clock::TimeRange;
use crate::os::units::MINUTE;

/// Up to this much time is charted from the samples, and more from their summaries.
const MAX_FINE_SECONDS: f64 = 35.0 * MINUTE;
/// The points for the charts are joined until there are about this many.
const POINTS: f64 = 800.0;

/// Where the past is.
#[derive(Clone)]
pub enum Archive {
    Demo,
    Recording(PathBuf),
    /// The places where a live schedd's store can be.
    Store(StorePlaces),
}

impl Archive {
    /// Returns `None` for a live schedd without a store.
    pub fn open(&self) -> Result<Option<Replay>> {
        match self {
            Self::Demo => Replay::demo().map(Some),
            Self::Recording(path) => Replay::open(path).map(Some),
            Self::Store(places) => places.existing().map(|dir| Replay::open(dir)).transpose(),
        }
    }

    /// Starts the thread, which first sends the incidents. It ends when the sender is dropped.
    pub fn start(self, thresholds: Thresholds, events: Sender<Event>) -> Sender<ArchiveRequest> {
        let (sender, requests) = mpsc::channel();
        thread::spawn(move || {
            if let Ok(Some(replay)) = self.open() {
                let reader = Reader {
                    archive: self,
                    replay,
                    thresholds,
                    events,
                };
                reader.run(&requests);
            }
        });
        sender
    }
}

struct Reader {
    archive: Archive,
    replay: Replay,
    thresholds: Thresholds,
    events: Sender<Event>,
}

impl Reader {
    fn run(mut self, requests: &Receiver<ArchiveRequest>) {
        self.send(Event::RecordedSpan(self.replay.span()));
        if let Ok(past) = self.past() {
            self.send(Event::Past(past));
        }

        while let Ok(first) = requests.recv() {
            // A key that is held down asks faster than a disk answers, and only the last counts.
            let mut time = None;
            let mut range = None;
            for request in iter::once(first).chain(requests.try_iter()) {
                match request {
                    ArchiveRequest::Samples(wanted) => time = Some(wanted),
                    ArchiveRequest::Points(wanted) => range = Some(wanted),
                }
            }

            // A live schedd's store grows.
            if self.is_live()
                && let Ok(Some(replay)) = self.archive.open()
            {
                self.replay = replay;
            }
            if let Some(time) = time {
                let samples = self
                    .samples_until(time)
                    .map_err(|error| format!("The store cannot be read: {error:#}"));
                self.send(Event::Samples(time, samples));
            }
            if let Some(range) = range {
                let points = self.points(range).unwrap_or_default();
                self.send(Event::Points(points));
            }
        }
    }

    fn is_live(&self) -> bool {
        matches!(self.archive, Archive::Store(_))
    }

    fn send(&self, event: Event) {
        let _ = self.events.send(event);
    }

    fn past(&mut self) -> Result<Past> {
        let mut summaries = past::summaries(&mut self.replay, TimeRange::ALWAYS, self.thresholds)?;
        let mut recent = Vec::new();
        if self.is_live() {
            let recent_from = os::now() - SUMMARY_SECONDS;
            recent.extend(summaries.extract_if(.., |summary| summary.range.end >= recent_from));
        }
        Ok(Past {
            incidents: incident::find_and_number(&summaries),
            spells: Spell::all(&summaries),
            changes: summaries
                .into_iter()
                .flat_map(|summary| summary.changes)
                .collect(),
            recent,
        })
    }

    fn samples_until(&mut self, time: f64) -> Result<Vec<RecordedSample>> {
        let mut samples = Vec::new();
        self.replay
            .read(TimeRange::new(time - RECENT_SECONDS, time), |recorded| {
                samples.push(recorded);
                Ok(())
            })?;
        Ok(samples)
    }

    fn points(&mut self, range: TimeRange) -> Result<Points> {
        let mut points = Points::default();
        let max_seconds = range.seconds() / POINTS;
        let Some(recorded) = range.intersection(self.replay.span()) else {
            return Ok(points);
        };

        if recorded.seconds() > MAX_FINE_SECONDS {
            let mut summaries = past::summaries(&mut self.replay, recorded, self.thresholds)?;
            summaries.sort_by(|one, other| one.range.start.total_cmp(&other.range.start));
            for summary in &summaries {
                points.push_or_join(Point::of_summary(summary), max_seconds);
            }
            return Ok(points);
        }

        let mut timeline = Timeline::recent();
        let mut last_time = f64::NEG_INFINITY;
        self.replay.read(recorded.widened(MINUTE), |recorded| {
            // Nothing is known about a gap, so no point may cover it.
            if !recorded.sample.follows(last_time) {
                timeline = Timeline::recent();
            }
            last_time = recorded.sample.time;
            timeline.push(recorded.sample);
            if let Some(metrics) = timeline.metrics(&recorded.knob_values, 0.0) {
                points.push_or_join(Point::of(&metrics), max_seconds);
            }
            Ok(())
        })?;
        Ok(points)
    }
}
