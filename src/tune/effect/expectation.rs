//! What is known just before a change: the schedd's figures, and the gain that is predicted.

use std::iter;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::prediction::{Prediction, Predictor};
use super::{Window, observe_live, observe_until, trials};
use crate::diagnose::advice::{Evidence, Thresholds};
use crate::diagnose::finding::Remedy;
use crate::htcondor::knob;
use crate::htcondor::knob::Risk;
use crate::htcondor::site::DISK_TIMEOUT;
use crate::measure::replay::Replay;
use crate::measure::store::StorePlaces;
use crate::measure::watch::Observation;
use crate::os::clock::WallTime;
use crate::os::progress::Progress;
use crate::os::{background, files};
use crate::tune::change::{ChangeMode, Changer, History, HistoryEntry, Outcome, Plan};

/// The version of the format that is written and read.
const FORMAT: u32 = 1;
/// The extension of the file that lies beside the change's entry in the history.
const EXTENSION: &str = "figures";

/// What is kept with a change in the history. The names must not change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expectation {
    format: u32,
    pub before: Option<Window>,
    pub predictions: Vec<Prediction>,
    /// When the change was complete.
    pub finished: f64,
}

impl Expectation {
    /// Takes the figures from the default store, or else watches the schedd for `live_length`.
    /// Whatever fails is left out, since it must not hold up the change.
    pub fn gather(
        changer: &Changer,
        plan: &Plan,
        store: &StorePlaces,
        live_length: Duration,
        progress: &Progress,
    ) -> Self {
        let mut expectation = Self::none_at(WallTime::now().seconds());
        if plan.is_recovery() || plan.changes.is_empty() || changer.mode == ChangeMode::ScratchCopy
        {
            return expectation;
        }

        let mut observation = from_the_store(store.clone());
        if observation.is_none() && !live_length.is_zero() {
            progress.say("Measuring the schedd, to show later what the change gained");
            // The advice can predict the gain of a move only if it knows the destination.
            observation = observe_live(&changer.site.options, live_length, destinations(plan));
        }
        if let Some(observation) = observation {
            expectation.before = Window::of(&observation);
            expectation
                .predictions
                .extend(predicted_by_advice(&observation, plan));
        }
        if let Some(profile) = plan.profile() {
            expectation
                .predictions
                .extend(trials::predictions_for(changer, profile));
        }
        expectation
    }

    /// Keeps this with the change that `outcome` reports, if one was made.
    pub fn keep(mut self, changer: &Changer, outcome: &Outcome) {
        let is_empty = self.before.is_none() && self.predictions.is_empty();
        let Some(id) = outcome.id_if_applied() else {
            return;
        };
        if is_empty {
            return;
        }

        self.finished = WallTime::now().seconds();
        let state_dir = changer.state_dir.clone();
        // The change is made. Without these figures, only its gain stays unknown.
        background::with_timeout(DISK_TIMEOUT, move || {
            History::load(&state_dir)?.attach(id, EXTENSION, &self)
        });
    }

    /// Reads what was kept with a change, if anything was.
    pub(super) fn of(history: &History, entry: &HistoryEntry) -> Option<Self> {
        history.attachment(entry.id, EXTENSION, FORMAT)
    }

    pub(super) fn none_at(finished: f64) -> Self {
        Self {
            format: FORMAT,
            before: None,
            predictions: Vec::new(),
            finished,
        }
    }
}

fn from_the_store(store: StorePlaces) -> Option<Observation> {
    let observe = move || {
        let mut replay = Replay::open(store.existing()?).ok()?;
        observe_until(&mut replay, WallTime::now().seconds())
    };
    background::with_timeout(DISK_TIMEOUT, observe).flatten()
}

/// Returns the directory that the plan moves the queue log to, if it does.
fn destinations(plan: &Plan) -> Vec<PathBuf> {
    let moves = plan
        .changes
        .iter()
        .filter(|change| change.knob == knob::JOB_QUEUE_LOG.as_str());
    let files = moves.filter_map(|change| change.to.as_deref());
    files
        .map(|file| files::directory_of(file.as_ref()).to_owned())
        .collect()
}

/// Returns the gain of the advice's first remedy whose knobs the plan changes as advised.
fn predicted_by_advice(observation: &Observation, plan: &Plan) -> Option<Prediction> {
    let Observation {
        knob_values,
        metrics,
    } = observation;
    let advice = Evidence::new(knob_values, metrics, Thresholds::default(), Risk::Queue).advise();

    let is_followed = |remedy: &&Remedy| {
        !remedy.changes.is_empty()
            && remedy
                .changes
                .iter()
                .all(|change| plan.changes.contains(change))
    };
    let gain = advice
        .findings
        .iter()
        .flat_map(|finding| iter::once(&finding.remedy).chain(&finding.alternatives))
        .filter(is_followed)
        .find_map(|remedy| remedy.gain.as_ref())?;
    Some(Prediction {
        by: Predictor::Advice,
        of: "work that waits for the schedd".to_owned(),
        speedup: gain.speedup,
        interval: None,
    })
}
