//! Judges samples in slices of a few seconds, and sums up the slices that are alike.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::figures::Figures;
use crate::diagnose::advice::{Evidence, Thresholds, Trouble};
use crate::diagnose::finding::Change;
use crate::htcondor::config::KnobValues;
use crate::htcondor::knob::Risk;
use crate::measure::metrics::Timeline;
use crate::measure::sample::recording::RecordedSample;
use crate::os::clock::TimeRange;

/// A shorter slice has too few looks at the schedd for a verdict.
const MIN_SLICE_SECONDS: f64 = 4.25;
const MAX_SUMMARY_SECONDS: f64 = 62.0;

/// A knob that the running schedd changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimedChange {
    /// When the recorder noticed the change.
    pub time: f64,
    #[serde(flatten)]
    pub change: Change,
}

/// A stretch of up to a minute with one verdict. Stores hold these, so the names must not change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub range: TimeRange,
    pub figures: Figures,
    /// The trouble of the worst slice. `None` if the verdict was not bad.
    pub trouble: Option<Trouble>,
    /// The seconds that the trouble took from the schedd.
    pub lost_seconds: f64,
    /// When the schedd had started, in whole seconds, if that was known.
    pub schedd_started: Option<i64>,
    /// The knobs that the running schedd changed in the first slice.
    pub changes: Vec<TimedChange>,
    /// The number of the store's shard that the summary was read from.
    #[serde(skip)]
    pub shard: Option<u64>,
}

impl Summary {
    pub fn lost_share(&self) -> f64 {
        self.lost_seconds / self.range.seconds()
    }

    fn can_take(&self, next: &Self) -> bool {
        let is_alike = match (&self.trouble, &next.trouble) {
            (None, None) => true,
            (Some(one), Some(other)) => one.kind == other.kind && one.has_cause_of(other),
            _ => false,
        };
        is_alike
            && next.range.start <= self.range.end
            && next.range.end - self.range.start <= MAX_SUMMARY_SECONDS
            && next.schedd_started == self.schedd_started
            && next.changes.is_empty()
    }

    fn add(&mut self, next: Self) {
        if next.lost_share() >= self.lost_share() {
            self.trouble = next.trouble;
        }
        self.range.end = next.range.end;
        self.lost_seconds += next.lost_seconds;
        self.figures.add(&next.figures);
    }
}

/// Adds a slice to the last of `summaries` if the two are alike, and else starts a new summary.
pub fn add_slice(summaries: &mut Vec<Summary>, slice: Summary) {
    match summaries.last_mut() {
        Some(last) if last.can_take(&slice) => last.add(slice),
        _ => summaries.push(slice),
    }
}

/// Turns a stream of samples into slices. Its size does not grow with time.
pub struct Slicer {
    thresholds: Thresholds,
    timeline: Timeline,
    /// From the end of the last slice to the last sample.
    unjudged: Option<TimeRange>,
    knob_values: Option<Arc<KnobValues>>,
    /// The last value that the running schedd has reported for each knob.
    running_values: BTreeMap<String, Option<String>>,
    changes: Vec<TimedChange>,
}

impl Slicer {
    pub fn new(thresholds: Thresholds) -> Self {
        Self {
            thresholds,
            timeline: Timeline::recent(),
            unjudged: None,
            knob_values: None,
            running_values: BTreeMap::new(),
            changes: Vec::new(),
        }
    }

    /// Takes the next sample, and returns the slice that it completes, if any.
    pub fn push(&mut self, recorded: RecordedSample) -> Option<Summary> {
        let range = self.keep(recorded);
        if range.seconds() < MIN_SLICE_SECONDS {
            return None;
        }
        self.unjudged = Some(TimeRange::at(range.end));
        self.judge(range)
    }

    /// Takes a sample whose time is summed up already, as the background for later ones.
    pub fn warm_up(&mut self, recorded: RecordedSample) {
        let range = self.keep(recorded);
        self.unjudged = Some(TimeRange::at(range.end));
        self.changes.clear();
    }

    /// Keeps a sample, and returns the time that is not judged yet.
    fn keep(&mut self, recorded: RecordedSample) -> TimeRange {
        let RecordedSample {
            sample,
            knob_values,
        } = recorded;
        self.note_changes(knob_values, sample.time);

        let range = match self.unjudged {
            Some(range) if sample.follows(range.end) => TimeRange::new(range.start, sample.time),
            // Nothing is known about a gap, so no slice may cover it.
            _ => {
                self.timeline = Timeline::recent();
                TimeRange::at(sample.time)
            }
        };
        self.timeline.push(sample);
        self.unjudged = Some(range);
        range
    }

    fn note_changes(&mut self, knob_values: Arc<KnobValues>, time: f64) {
        if self.knob_values.as_ref() == Some(&knob_values) {
            return;
        }
        for knob in knob_values
            .knobs
            .iter()
            .filter(|knob| knob.running.is_some())
        {
            let to = knob.in_effect().map(str::to_owned);
            if let Some(from) = self.running_values.insert(knob.name.clone(), to.clone())
                && from != to
            {
                let knob = knob.name.clone();
                let change = Change { knob, from, to };
                self.changes.push(TimedChange { time, change });
            }
        }
        self.knob_values = Some(knob_values);
    }

    fn judge(&mut self, range: TimeRange) -> Option<Summary> {
        let knob_values = self.knob_values.as_ref()?;
        let metrics = self.timeline.metrics(knob_values, range.seconds())?;
        let evidence = Evidence::new(knob_values, &metrics, self.thresholds, Risk::None);

        let trouble = evidence.trouble();
        let lost_share = if trouble.is_some() {
            evidence.lost_share()
        } else {
            0.0
        };
        let started = metrics.schedd.uptime.map(|uptime| metrics.time - uptime);
        Some(Summary {
            range,
            figures: Figures::of(&metrics),
            trouble,
            lost_seconds: lost_share * range.seconds(),
            schedd_started: started.map(|time| time.round() as i64),
            changes: std::mem::take(&mut self.changes),
            shard: None,
        })
    }
}
