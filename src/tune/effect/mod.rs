//! What a change gained: the figures from before it and after it, beside what was predicted.
//!
//! An [`Expectation`] is gathered just before a change, and kept with its entry in the history.
//! An [`Effect`] later compares that with the figures from afterwards.

mod comparison;
mod expectation;
mod prediction;
mod trials;

use std::path::PathBuf;
use std::time::Duration;

pub use comparison::Comparison;
pub use expectation::Expectation;
pub use prediction::Prediction;
use serde::{Deserialize, Serialize};
pub use trials::{remember_ladder, remember_trial};

use crate::diagnose::incident::Figures;
use crate::htcondor::site::{DISK_TIMEOUT, Site, SiteOptions};
use crate::measure::replay::Replay;
use crate::measure::sample::{Pace, Sampler, ScheddState};
use crate::measure::watch::Observation;
use crate::os::background;
use crate::os::clock::TimeRange;
use crate::os::units::MINUTE;
use crate::tune::change::{History, HistoryEntry};

/// How much of a recording is taken on each side of a change.
const RECORDED_WINDOW_SECONDS: f64 = 5.0 * MINUTE;
/// A shorter stretch of a recording is not used.
const MIN_RECORDED_SECONDS: f64 = 10.0;
/// The first seconds after a change are left out, because the schedd is still busy with it.
const SETTLING_SECONDS: f64 = 5.0;

/// The figures of a window before or after a change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub range: TimeRange,
    pub figures: Figures,
}

impl Window {
    /// Takes the figures of an observation, unless the schedd was down at its end.
    fn of(observation: &Observation) -> Option<Self> {
        if observation.metrics.schedd.state == ScheddState::Down {
            return None;
        }
        Some(Self {
            range: observation.range(),
            figures: Figures::of(&observation.metrics),
        })
    }

    /// Watches the schedd now. Returns `None` if that fails, or if `length` is zero.
    pub fn live(options: &SiteOptions, length: Duration) -> Option<Self> {
        Self::of(&observe_live(options, length, Vec::new())?)
    }
}

/// What is known about the gain of one change.
pub struct Effect {
    pub predictions: Vec<Prediction>,
    pub before: Option<Window>,
    pub after: Option<Window>,
}

impl Effect {
    /// Works out the effect of each change that took effect, in the order of the history's entries.
    ///
    /// The figures after a change come from `replay`, or else from just before the next change, or
    /// else from `watch_now`.
    pub fn of_each(
        history: &History,
        mut replay: Option<&mut Replay>,
        is_wanted: impl Fn(&HistoryEntry) -> bool,
        watch_now: impl Fn() -> Option<Window>,
    ) -> Vec<Option<Self>> {
        let mut effects = Vec::new();
        for entry in &history.entries {
            if !is_wanted(entry) || !entry.took_effect() {
                effects.push(None);
                continue;
            }

            let next = history.next_change_after(entry);
            let expectation = Expectation::of(history, entry);
            let until = next.map_or(f64::INFINITY, |next| next.time.seconds());
            let mut effect = Self::new(entry, expectation, replay.as_deref_mut(), until);
            if effect.before.is_some() && effect.after.is_none() {
                effect.after = match next {
                    Some(next) => Expectation::of(history, next).and_then(|kept| kept.before),
                    None => watch_now(),
                };
            }
            effects.push(Some(effect));
        }
        effects
    }

    /// Takes what was kept with a change, and what `replay` has of the time until `until`.
    pub fn new(
        entry: &HistoryEntry,
        expectation: Option<Expectation>,
        replay: Option<&mut Replay>,
        until: f64,
    ) -> Self {
        let started = entry.time.seconds();
        let expectation = expectation.unwrap_or_else(|| Expectation::none_at(started));
        let mut effect = Self {
            predictions: expectation.predictions,
            before: expectation.before,
            after: None,
        };
        let Some(replay) = replay else {
            return effect;
        };

        if effect.before.is_none() {
            effect.before = observe_until(replay, started).as_ref().and_then(Window::of);
        }
        let start = expectation.finished + SETTLING_SECONDS;
        let after = TimeRange::new(start, until.min(start + RECORDED_WINDOW_SECONDS));
        effect.after = observe_recorded(replay, after)
            .as_ref()
            .and_then(Window::of);
        effect
    }

    pub fn comparison(&self) -> Option<Comparison> {
        Some(Comparison::of(self.before.as_ref()?, self.after.as_ref()?))
    }
}

fn observe_live(
    options: &SiteOptions,
    length: Duration,
    offered_dirs: Vec<PathBuf>,
) -> Option<Observation> {
    if length.is_zero() || options.offline {
        return None;
    }
    let options = options.clone();
    let observe = move || {
        let (site, config) = Site::open(&options).ok()?;
        let sampler = Sampler::new(&site, &config, Pace::Brief, offered_dirs).ok()?;
        Observation::live(sampler, length).ok()
    };
    background::with_timeout(length + 2 * DISK_TIMEOUT, observe).flatten()
}

/// Observes the last minutes before `end`, from the last change of the running config on.
fn observe_until(replay: &mut Replay, end: f64) -> Option<Observation> {
    let mut range = TimeRange::new(end - RECORDED_WINDOW_SECONDS, end);
    let mut knob_values = None;
    let mut changed_at = range.start;
    replay
        .read(range, |recorded| {
            if knob_values.as_ref() != Some(&recorded.knob_values) {
                changed_at = recorded.sample.time;
                knob_values = Some(recorded.knob_values);
            }
            Ok(())
        })
        .ok()?;
    range.start = changed_at;

    let observation = observe_recorded(replay, range)?;
    let is_current = end - observation.metrics.time <= MINUTE;
    is_current.then_some(observation)
}

fn observe_recorded(replay: &mut Replay, range: TimeRange) -> Option<Observation> {
    let range = range.intersection(replay.span())?;
    let observation = Observation::recorded(replay, range).ok()?;
    let is_long_enough = observation.metrics.window_seconds >= MIN_RECORDED_SECONDS
        && range.seconds() >= MIN_RECORDED_SECONDS;
    is_long_enough.then_some(observation)
}
