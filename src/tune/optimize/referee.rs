//! Deciding by measurement whether one selection is faster than another.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use super::idea::Selection;
use crate::diagnose::finding::Change;
use crate::tune::trial::{Rounds, Stopped, Workload, not_timed_note};

/// A knob earns its place if the work is at least this many times as fast with it.
const MIN_GAIN_OF_A_KNOB: f64 = 1.05;
/// No interval of fewer rounds is narrow enough to decide anything.
pub const MIN_ROUNDS: usize = 3;
const MAX_ROUNDS_OF_A_DUEL: usize = 10;
const MIN_ROUNDS_OF_A_TRIAL: usize = 4;
const MAX_ROUNDS_OF_A_TRIAL: usize = 14;
/// One duel or one trial may take about this part of the whole time, after its fewest rounds.
const PART_OF_THE_TIME: f64 = 1.0 / 15.0;

/// Runs the rounds. The tests have one that only pretends to.
pub trait Timer {
    /// Times one round of `workload` with each selection, and returns their seconds. `step` tells
    /// the admin what the round is for.
    fn round(
        &mut self,
        selections: &[&Selection],
        workload: &Workload,
        step: &str,
    ) -> Result<Vec<f64>>;

    /// Returns the time since the search began.
    fn elapsed(&self) -> Duration;
}

/// How the second of two selections did against the first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Faster,
    NoGain,
    Slower,
}

/// What some rounds were run for. Rounds of a duel never count in a trial.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// It ends as soon as the result is clear, which can favour a lucky selection.
    Duel,
    /// Its length does not depend on its result.
    Trial,
}

/// What was measured, so that it is not measured again.
#[derive(PartialEq)]
struct Question {
    purpose: Purpose,
    workload: &'static Workload,
    configs: Vec<Vec<Change>>,
}

/// Runs duels and trials, and remembers their rounds.
pub struct Referee<T> {
    pub timer: T,
    duration: Duration,
    answered: Vec<(Question, Rounds)>,
    /// The workloads that have failed, and are not tried again.
    broken: Vec<&'static Workload>,
    /// Why no more rounds can run, once that is so.
    pub stopped: Option<Stopped>,
    pub notes: BTreeSet<String>,
}

impl<T: Timer> Referee<T> {
    pub fn new(timer: T, duration: Duration) -> Self {
        Self {
            timer,
            duration,
            answered: Vec::new(),
            broken: Vec::new(),
            stopped: None,
            notes: BTreeSet::new(),
        }
    }

    /// Times two selections until it is clear whether `challenger` gains enough.
    pub fn duel(
        &mut self,
        holder: &Selection,
        challenger: &Selection,
        workload: &'static Workload,
    ) -> Verdict {
        let held = holder.changes();
        let mut difference = challenger.changes();
        difference.retain(|change| !held.contains(change));
        if difference.is_empty() {
            return Verdict::NoGain;
        }

        let knobs: Vec<&str> = difference.iter().map(|change| &*change.knob).collect();
        let step = format!("Trying {}", knobs.join(", "));
        let rounds = self.measure(Purpose::Duel, &[holder, challenger], workload, &step);
        match rounds.speedup(0, 1, 1) {
            Some(speedup) if speedup.high < 1.0 => Verdict::Slower,
            Some(speedup) if speedup.low > 1.0 && speedup.ratio >= MIN_GAIN_OF_A_KNOB => {
                Verdict::Faster
            }
            _ => Verdict::NoGain,
        }
    }

    /// Times some selections afresh. The rounds are empty if too few could be run.
    pub fn trial(
        &mut self,
        selections: &[&Selection],
        workload: &'static Workload,
        step: &str,
    ) -> Rounds {
        self.measure(Purpose::Trial, selections, workload, step)
    }

    fn measure(
        &mut self,
        purpose: Purpose,
        selections: &[&Selection],
        workload: &'static Workload,
        step: &str,
    ) -> Rounds {
        let question = Question {
            purpose,
            workload,
            configs: selections.iter().map(|one| one.changes()).collect(),
        };
        if let Some((_, rounds)) = self.answered.iter().find(|(asked, _)| *asked == question) {
            return rounds.clone();
        }

        let deadline = self.timer.elapsed() + self.duration.mul_f64(PART_OF_THE_TIME);
        let mut rounds = Rounds::default();
        while self.stopped.is_none() && !self.broken.contains(&workload) {
            match self.timer.round(selections, workload, step) {
                Ok(seconds) => rounds.push(seconds),
                Err(error) => self.note_failure(workload, &error),
            }
            if purpose.is_served_by(&rounds, self.timer.elapsed() >= deadline) {
                break;
            }
        }

        if rounds.count() < MIN_ROUNDS {
            return Rounds::default();
        }
        self.answered.push((question, rounds.clone()));
        rounds
    }

    fn note_failure(&mut self, workload: &'static Workload, error: &anyhow::Error) {
        self.stopped = error.downcast_ref().copied();
        if self.stopped.is_none() {
            self.broken.push(workload);
            self.notes.insert(not_timed_note(workload, error));
        }
    }
}

impl Purpose {
    fn is_served_by(self, rounds: &Rounds, is_time_up: bool) -> bool {
        let (fewest, most) = match self {
            Self::Duel => (MIN_ROUNDS, MAX_ROUNDS_OF_A_DUEL),
            Self::Trial => (MIN_ROUNDS_OF_A_TRIAL, MAX_ROUNDS_OF_A_TRIAL),
        };
        if rounds.count() < fewest {
            return false;
        }
        let is_clear = rounds.speedup(0, 1, 1).is_some_and(|speedup| {
            speedup.low > MIN_GAIN_OF_A_KNOB || speedup.high < MIN_GAIN_OF_A_KNOB
        });
        is_time_up || rounds.count() >= most || (self == Self::Duel && is_clear)
    }
}
