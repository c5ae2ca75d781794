//! The recent samples, and the figures, advice and incidents that come from them.

use std::collections::VecDeque;
use std::sync::Arc;

use super::series::Point;
use super::spell::Spell;
use super::trend::{Points, Trend};
use crate::diagnose::advice::{Advice, Evidence, Thresholds, Trouble};
use crate::diagnose::incident::{self, Incident, Slicer, Summary, TimedChange};
use crate::htcondor::config::KnobValues;
use crate::measure::metrics::{Metrics, Timeline};
use crate::measure::sample::Sample;
use crate::measure::sample::recording::RecordedSample;
use crate::os::clock::TimeRange;
use crate::os::units::{DAY, MINUTE};
use crate::ui::settings::Settings;

/// The seconds that the figures and the advice cover.
pub const WINDOW_SECONDS: f64 = 30.0;
/// The verdicts of this long are kept, and so can still grow into incidents.
pub const SUMMARY_SECONDS: f64 = DAY;
/// Without a store, the time cursor can go this far back.
pub const KEPT_SECONDS: f64 = 10.0 * MINUTE;
const MAX_KEPT_SAMPLES: usize = 300;

/// All that is known about the window that ends at one time.
#[derive(Clone)]
pub struct Moment {
    pub metrics: Metrics,
    pub advice: Advice,
    pub trouble: Option<Trouble>,
    pub knob_values: Arc<KnobValues>,
}

impl Moment {
    fn of(timeline: &Timeline, knob_values: Arc<KnobValues>, settings: &Settings) -> Option<Self> {
        let metrics = timeline.metrics(&knob_values, WINDOW_SECONDS)?;
        let evidence = Evidence::new(&knob_values, &metrics, settings.thresholds, settings.accept);
        Some(Self {
            advice: evidence.advise(),
            trouble: evidence.trouble(),
            metrics,
            knob_values,
        })
    }

    /// Works out the moment of the last of `samples`.
    pub fn after(samples: Vec<RecordedSample>, settings: &Settings) -> Option<Self> {
        let knob_values = samples.last()?.knob_values.clone();
        let mut timeline = Timeline::recent();
        for recorded in samples {
            timeline.push(recorded.sample);
        }
        Self::of(&timeline, knob_values, settings)
    }
}

/// What a store or a recording tells about all of its time.
pub struct Past {
    pub incidents: Vec<Incident>,
    pub spells: Vec<Spell>,
    pub changes: Vec<TimedChange>,
    /// The last verdicts of a live schedd's store, which the dashboard's own continue. Their
    /// incidents and changes are not in the lists above.
    pub recent: Vec<Summary>,
}

/// What has been measured of one schedd.
pub struct Measurements {
    timeline: Timeline,
    knob_values: Option<Arc<KnobValues>>,
    pub latest: Option<Moment>,
    /// The last samples of a live schedd.
    pub kept: VecDeque<RecordedSample>,
    pub trend: Trend,

    slicer: Slicer,
    summaries: Vec<Summary>,
    /// The time that the store or the recording covered when it was opened.
    pub recorded_span: Option<TimeRange>,
    past: Option<Past>,
    recent_incidents: Vec<Incident>,
    recent_spells: Vec<Spell>,
}

impl Measurements {
    pub fn new(thresholds: Thresholds) -> Self {
        Self {
            timeline: Timeline::recent(),
            knob_values: None,
            latest: None,
            kept: VecDeque::new(),
            trend: Trend::default(),
            slicer: Slicer::new(thresholds),
            summaries: Vec::new(),
            recorded_span: None,
            past: None,
            recent_incidents: Vec::new(),
            recent_spells: Vec::new(),
        }
    }

    /// Takes the config that goes with the next samples.
    pub fn set_knob_values(&mut self, knob_values: &KnobValues, settings: &Settings) {
        if self.knob_values.as_deref() != Some(knob_values) {
            self.knob_values = Some(Arc::new(knob_values.clone()));
        }
        self.recompute(settings);
    }

    /// Adds a sample to the figures and to the charts.
    pub fn push(&mut self, sample: Sample, settings: &Settings) {
        self.timeline.push(sample);
        if let Some(knob_values) = &self.knob_values
            && let Some(metrics) = self.timeline.metrics(knob_values, 0.0)
        {
            self.trend.sampled.push_and_thin_out(Point::of(&metrics));
        }
        self.recompute(settings);
    }

    /// Shows a part of a sample if there is nothing else yet. It is not kept.
    pub fn preview(&mut self, sample: Sample, settings: &Settings) {
        if self.latest.is_none()
            && let Some(knob_values) = &self.knob_values
        {
            let mut timeline = Timeline::recent();
            timeline.push(sample);
            self.latest = Moment::of(&timeline, knob_values.clone(), settings);
        }
    }

    fn recompute(&mut self, settings: &Settings) {
        if let Some(knob_values) = &self.knob_values
            && let Some(moment) = Moment::of(&self.timeline, knob_values.clone(), settings)
        {
            self.latest = Some(moment);
        }
    }

    /// Keeps a sample of a live schedd for the time cursor, and looks for incidents in it.
    pub fn remember(&mut self, sample: &Sample) {
        let Some(knob_values) = &self.knob_values else {
            return;
        };
        let recorded = RecordedSample {
            sample: sample.clone(),
            knob_values: knob_values.clone(),
        };
        self.kept
            .retain(|kept| sample.time - kept.sample.time < KEPT_SECONDS);
        if self.kept.len() == MAX_KEPT_SAMPLES {
            self.kept.pop_front();
        }
        self.kept.push_back(recorded.clone());

        if let Some(slice) = self.slicer.push(recorded) {
            let oldest = slice.range.end - SUMMARY_SECONDS;
            incident::add_slice(&mut self.summaries, slice);
            self.summaries.retain(|summary| summary.range.end >= oldest);
            self.look_for_trouble();
        }
    }

    /// Puts what was recorded before what has been measured.
    pub fn add_past(&mut self, mut past: Past) {
        let mut recent = std::mem::take(&mut past.recent);
        if let Some(first) = self.summaries.first() {
            recent.retain(|summary| summary.range.end <= first.range.start);
        }
        self.summaries.splice(..0, recent);
        self.look_for_trouble();
        self.past = Some(past);
    }

    fn look_for_trouble(&mut self) {
        self.recent_incidents = incident::find(&self.summaries);
        self.recent_spells = Spell::all(&self.summaries);
    }

    pub fn spells(&self) -> impl DoubleEndedIterator<Item = &Spell> {
        let older = self.past.iter().flat_map(|past| &past.spells);
        older.chain(&self.recent_spells)
    }

    /// Whether there is a recorded time whose incidents are not known.
    pub fn lacks_the_past(&self) -> bool {
        self.recorded_span.is_some() && self.past.is_none()
    }

    /// Lists the incidents, the oldest first.
    pub fn incidents(&self) -> impl DoubleEndedIterator<Item = &Incident> {
        let older = self.past.iter().flat_map(|past| &past.incidents);
        older.chain(&self.recent_incidents)
    }

    /// Lists the knobs that the running schedd was seen to change, the oldest first.
    pub fn config_changes(&self) -> impl DoubleEndedIterator<Item = &TimedChange> {
        let older = self.past.iter().flat_map(|past| &past.changes);
        older.chain(self.summaries.iter().flat_map(|summary| &summary.changes))
    }

    /// Forgets the window, and keeps the charts. Figures from before a change would bring back the
    /// advice that the change followed.
    pub fn start_new_window(&mut self) {
        self.timeline = Timeline::recent();
    }

    /// Forgets the window and the sampled part of the charts, for a jump in a recording.
    pub fn clear(&mut self) {
        self.start_new_window();
        self.trend.sampled = Points::default();
    }
}
