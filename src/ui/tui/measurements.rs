//! The recent samples, and the figures, advice and charts that come from them.

use std::path::Path;
use std::sync::Arc;

use super::charts::Charts;
use crate::diagnose::advice::{Advice, Evidence, Thresholds};
use crate::diagnose::incident::{self, Incident, Slicer, Summary};
use crate::htcondor::config::KnobValues;
use crate::measure::metrics::{Metrics, Timeline};
use crate::measure::sample::Sample;
use crate::measure::sample::recording::RecordedSample;
use crate::os::units::DAY;
use crate::ui::settings::Settings;

/// The seconds that the figures and the advice cover.
const WINDOW_SECONDS: f64 = 30.0;
/// For this long, the incidents of a live schedd are remembered.
pub const INCIDENT_SECONDS: f64 = DAY;

/// What has been measured of one schedd.
pub struct Measurements {
    timeline: Timeline,
    pub charts: Charts,
    /// The figures of the latest window.
    pub metrics: Option<Metrics>,
    pub advice: Option<Advice>,
    /// Samples are still taken, but `metrics` and `advice` stay as they are.
    pub is_paused: bool,
    slicer: Slicer,
    summaries: Vec<Summary>,
    /// The oldest comes first. A replay has all of its recording's, and a live schedd the last
    /// day's.
    pub incidents: Vec<Incident>,
}

impl Measurements {
    pub fn new(thresholds: Thresholds) -> Self {
        Self {
            timeline: Timeline::recent(),
            charts: Charts::default(),
            metrics: None,
            advice: None,
            is_paused: false,
            slicer: Slicer::new(thresholds),
            summaries: Vec::new(),
            incidents: Vec::new(),
        }
    }

    /// Judges a sample of a live schedd, so that an incident is remembered when it is over.
    pub fn look_for_incidents(&mut self, sample: &Sample, knob_values: &KnobValues) {
        let slice = self.slicer.push(RecordedSample {
            sample: sample.clone(),
            knob_values: Arc::new(knob_values.clone()),
        });
        let Some(slice) = slice else {
            return;
        };

        let oldest = slice.range.end - INCIDENT_SECONDS;
        incident::add_slice(&mut self.summaries, slice);
        self.summaries.retain(|summary| summary.range.end >= oldest);
        self.incidents = incident::find(&self.summaries);
    }

    /// Puts what the store has recorded before what has been measured.
    pub fn add_past(&mut self, charts: Charts, mut summaries: Vec<Summary>) {
        self.charts.prepend(charts);
        if let Some(first) = self.summaries.first() {
            summaries.retain(|summary| summary.range.end <= first.range.start);
        }
        self.summaries.splice(..0, summaries);
        self.incidents = incident::find(&self.summaries);
    }

    /// Keeps a sample, and adds its figures to the charts once the config is known.
    pub fn push(&mut self, sample: Sample, knob_values: Option<&KnobValues>) {
        self.timeline.push(sample);
        if let Some(knob_values) = knob_values
            && let Some(latest) = self.timeline.metrics(knob_values, 0.0)
        {
            self.charts.push(&latest);
        }
    }

    /// Computes the figures and the advice again, unless they are paused.
    pub fn recompute(&mut self, knob_values: &KnobValues, settings: &Settings) {
        if self.is_paused {
            return;
        }
        self.metrics = self.timeline.metrics(knob_values, WINDOW_SECONDS);
        self.advice = self.metrics.as_ref().map(|metrics| {
            Evidence::new(knob_values, metrics, settings.thresholds, settings.accept).advise()
        });
    }

    /// Forgets the samples, and keeps the charts. Figures from before a change would bring back the
    /// advice that the change followed.
    pub fn start_new_window(&mut self) {
        self.timeline = Timeline::recent();
    }

    /// Forgets the samples and the charts, for a jump in a recording.
    pub fn clear(&mut self) {
        self.start_new_window();
        self.charts = Charts::default();
    }

    /// Tells whether a path is on a filesystem in memory. The drawing thread may not touch a
    /// filesystem, so this knows only the paths that are being watched.
    pub fn is_in_memory(&self, path: &Path) -> Option<bool> {
        let watched = &self.metrics.as_ref()?.storage;
        let nearest = watched
            .iter()
            .filter(|storage| path.starts_with(&storage.path))
            .max_by_key(|storage| storage.path.as_os_str().len())?;
        let volume = nearest.volume.as_ref().ok()?;
        Some(volume.mount.is_in_memory())
    }
}
