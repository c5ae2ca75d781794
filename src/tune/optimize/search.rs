//! The search: for each level of risk, which ideas gain anything over the level below?
//!
//! A level's ideas are first timed all together. Only if that makes a difference is each left out
//! in turn, to see whether it is needed. What remains must then beat the level below in a fresh
//! trial. All levels are searched with the quick workloads before any is with the slow ones.

use clap::ValueEnum;

use super::idea::{Idea, Selection};
use super::referee::{Referee, Timer, Verdict};
use crate::htcondor::knob::Risk;
use crate::tune::trial::{Rounds, Workload, WorkloadGain};

/// A rung must be at least this many times as fast as the one below, at the low end of its
/// interval. A smaller gain is not worth a change, let alone a risk.
pub const MIN_GAIN_OF_A_RUNG: f64 = 1.1;

/// A selection that a fresh trial has confirmed.
#[derive(Clone)]
pub struct Winner<'a> {
    pub risk: Risk,
    pub selection: Selection<'a>,
    /// Its gains over the current config.
    pub gains: Vec<WorkloadGain>,
    /// The workloads on which it beats the winner below, or the current config if there is none.
    pub better_on: Vec<&'static Workload>,
}

/// The state of one search.
pub struct Search<'a, T> {
    /// The most promising comes first.
    ideas: &'a [Idea],
    pub referee: Referee<T>,
    /// The workload on which each idea has shown its gain.
    proofs: Vec<(&'a Idea, &'static Workload)>,
}

impl<'a, T: Timer> Search<'a, T> {
    pub fn new(ideas: &'a [Idea], referee: Referee<T>) -> Self {
        Self {
            ideas,
            referee,
            proofs: Vec::new(),
        }
    }

    /// Returns the winners, the safest first. If the referee is stopped, they are the best so far.
    pub fn run(&mut self, workloads: &[&'static Workload]) -> Vec<Winner<'a>> {
        let mut winners = self.climb(&quick_ones(workloads));

        // The referee remembers its rounds, so this measures only what is new.
        let with_slow_workloads = self.climb(workloads);
        let has_found_more = with_slow_workloads
            .iter()
            .any(|new| !winners.iter().any(|old| old.selection == new.selection));
        if has_found_more {
            winners = with_slow_workloads;
        }

        winners
    }

    fn climb(&mut self, workloads: &[&'static Workload]) -> Vec<Winner<'a>> {
        let mut winners: Vec<Winner> = Vec::new();
        for &risk in Risk::value_variants() {
            let below = match winners.last() {
                Some(winner) => winner.selection.clone(),
                None => Selection::default(),
            };
            let selection = self.select(risk, &below, workloads);
            if selection != below {
                winners.extend(self.confirm(risk, selection, &below));
            }
        }
        winners
    }

    /// Chooses the ideas for one level of risk, starting from those of the level `below`.
    fn select(
        &mut self,
        risk: Risk,
        below: &Selection<'a>,
        workloads: &[&'static Workload],
    ) -> Selection<'a> {
        let ideas = self.ideas.iter();
        let own: Vec<&Idea> = ideas.clone().filter(|idea| idea.risk == risk).collect();
        let mut selection = self.add_what_gains(below.clone(), &own, workloads);
        if selection == *below {
            return selection;
        }

        // A safer idea that gained too little before may matter now that the work is faster.
        let mut safer: Vec<&Idea> = ideas.filter(|idea| idea.risk < risk).collect();
        safer.retain(|idea| !selection.0.iter().any(|chosen| is_same_knob(chosen, idea)));
        selection = self.add_what_gains(selection, &safer, &quick_ones(workloads));

        // And one that was needed before may no longer be.
        for idea in &below.0 {
            if let Some(workload) = self.proof_of(idea) {
                selection = self.drop_unless_needed(selection, idea, workload);
            }
        }
        selection
    }

    /// Adds those of `ideas` that make one of their workloads faster.
    fn add_what_gains(
        &mut self,
        mut selection: Selection<'a>,
        ideas: &[&'a Idea],
        workloads: &[&'static Workload],
    ) -> Selection<'a> {
        let mut open = self.best_value_for_each_knob(&selection, ideas, workloads);
        for &workload in workloads {
            let mut group = open.clone();
            group.retain(|idea| idea.workloads.contains(&workload));

            let mut enlarged = selection.with(&group);
            if self.referee.duel(&selection, &enlarged, workload) == Verdict::NoGain {
                continue;
            }
            for idea in group.iter().rev() {
                enlarged = self.drop_unless_needed(enlarged, idea, workload);
            }

            for idea in group.into_iter().filter(|idea| enlarged.contains(idea)) {
                self.proofs.push((idea, workload));
            }
            open.retain(|idea| !enlarged.contains(idea));
            selection = enlarged;
        }
        selection
    }

    /// Keeps one idea for each knob: the first, unless a later one is faster.
    fn best_value_for_each_knob(
        &mut self,
        selection: &Selection<'a>,
        ideas: &[&'a Idea],
        workloads: &[&'static Workload],
    ) -> Vec<&'a Idea> {
        let mut best: Vec<&Idea> = Vec::new();
        for &idea in ideas {
            let Some(&workload) = workloads.iter().find(|one| idea.workloads.contains(one)) else {
                continue;
            };
            let Some(holder) = best.iter_mut().find(|other| is_same_knob(other, idea)) else {
                best.push(idea);
                continue;
            };
            let verdict = self.referee.duel(
                &selection.with(&[holder]),
                &selection.with(&[idea]),
                workload,
            );
            if verdict == Verdict::Faster {
                *holder = idea;
            }
        }
        best
    }

    fn drop_unless_needed(
        &mut self,
        selection: Selection<'a>,
        idea: &Idea,
        workload: &'static Workload,
    ) -> Selection<'a> {
        let without = selection.without(idea);
        match self.referee.duel(&without, &selection, workload) {
            Verdict::Faster => selection,
            Verdict::NoGain | Verdict::Slower => without,
        }
    }

    fn proof_of(&self, idea: &Idea) -> Option<&'static Workload> {
        let (_, workload) = self.proofs.iter().rfind(|(proven, _)| *proven == idea)?;
        Some(workload)
    }

    /// Times a selection afresh against the current config and the level `below`. It wins if it is
    /// clearly faster than that level on some workload, and clearly slower on none.
    fn confirm(
        &mut self,
        risk: Risk,
        selection: Selection<'a>,
        below: &Selection<'a>,
    ) -> Option<Winner<'a>> {
        let current = Selection::default();
        let mut contenders = vec![&current, below, &selection];
        contenders.dedup();
        let newest = contenders.len() - 1;

        let workloads = self.workloads_to_confirm(&selection, below);
        let step = format!("Confirming the best at risk level {risk}");
        let mut gains = Vec::new();
        let mut better_on = Vec::new();
        for &workload in &workloads {
            let rounds = self.referee.trial(&contenders, workload, &step);
            let Some(over_below) = rounds.speedup(newest - 1, newest, workloads.len()) else {
                continue;
            };
            if over_below.high < 1.0 / MIN_GAIN_OF_A_RUNG {
                return None;
            }
            if over_below.low >= MIN_GAIN_OF_A_RUNG {
                better_on.push(workload);
            }
            gains.extend(WorkloadGain::of(workload, &rounds, newest, workloads.len()));
        }

        if better_on.is_empty() {
            return None;
        }
        Some(Winner {
            risk,
            selection,
            gains,
            better_on,
        })
    }

    /// Lists single submits, and the workloads on which the new ideas have shown their gain.
    fn workloads_to_confirm(
        &self,
        selection: &Selection,
        below: &Selection,
    ) -> Vec<&'static Workload> {
        let new_ideas = selection.0.iter().filter(|idea| !below.contains(idea));
        let mut wanted: Vec<_> = new_ideas.filter_map(|idea| self.proof_of(idea)).collect();
        wanted.push(Workload::simplest());

        let all = Workload::all().iter();
        all.filter(|workload| wanted.contains(workload)).collect()
    }

    /// Uses the time that is left to measure the winners on the other workloads.
    pub fn fill_in_gains(&mut self, winners: &mut [Winner], workloads: &[&'static Workload]) {
        let has_gain =
            |winner: &Winner, workload| winner.gains.iter().any(|gain| gain.workload == workload);
        for &workload in workloads {
            if winners.iter().all(|winner| has_gain(winner, workload)) {
                continue;
            }
            let rounds = self.time_all(winners, workload);
            let comparisons = winners.len();
            for (position, winner) in (1..).zip(winners.iter_mut()) {
                if !has_gain(winner, workload) {
                    let gain = WorkloadGain::of(workload, &rounds, position, comparisons);
                    winner.gains.extend(gain);
                }
            }
        }
    }

    fn time_all(&mut self, winners: &[Winner], workload: &'static Workload) -> Rounds {
        let current = Selection::default();
        let mut contenders = vec![&current];
        contenders.extend(winners.iter().map(|winner| &winner.selection));
        self.referee
            .trial(&contenders, workload, "Measuring the ladder")
    }
}

fn quick_ones(workloads: &[&'static Workload]) -> Vec<&'static Workload> {
    let mut quick = workloads.to_vec();
    quick.retain(|workload| workload.is_quick());
    quick
}

fn is_same_knob(one: &Idea, other: &Idea) -> bool {
    one.change.knob == other.change.knob
}
