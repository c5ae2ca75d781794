//! Turns measurements into recommendations. Nothing here has side effects.
//!
//! The `verdict` decides from the time budget which causes slow the schedd down. The `rules`
//! explain those slowdowns, and look for other problems. A slowdown that no rule explains gets a
//! finding from `fallback`. [`Evidence::advise`] then sorts the findings, and recommends one remedy
//! for each.

mod attribution;
mod bottleneck;
mod coverage;
mod destinations;
mod diagnosis;
mod evidence;
mod exits;
mod fallback;
mod gain;
mod headroom;
mod higher_limit;
mod other_processes;
mod rules;
mod slow_mount;
#[cfg(test)]
mod tests;
mod thresholds;
mod trouble;
mod verdict;
mod waiting_jobs;
mod worth_trying;

use std::collections::HashSet;

pub use bottleneck::Bottleneck;
use coverage::Coverage;
use diagnosis::Diagnosis;
pub use evidence::Evidence;
use serde::Serialize;
pub use thresholds::Thresholds;
pub use trouble::{Trouble, TroubleKind};

use crate::diagnose::finding::{About, Finding, Remedy};
use crate::measure::metrics::BudgetPart;
use crate::measure::sample::Cause;

/// Lists the descriptions of all rules of `advise`.
pub fn rules() -> impl Iterator<Item = &'static About> {
    let main_rules = rules::RULES.iter().map(|(about, _)| *about);
    main_rules.chain(fallback::RULES.iter().copied())
}

/// The verdict on one window of measurements, with its findings.
#[derive(Clone, Debug, Serialize)]
pub struct Advice {
    pub bottleneck: Bottleneck,
    /// The bottleneck in a few words.
    pub verdict: &'static str,
    #[serde(flatten)]
    pub coverage: Coverage,
    pub budget: Vec<BudgetPart>,
    /// The most severe comes first.
    pub findings: Vec<Finding>,
}

impl Evidence<'_> {
    /// Runs every rule, and recommends a remedy for each finding.
    pub fn advise(&self) -> Advice {
        let mut diagnoses = self.run_rules();
        self.sort_by_importance(&mut diagnoses);
        self.replace_remedies_where_blocked(&mut diagnoses);
        postpone_remedies(&mut diagnoses);

        let mut decided_knobs = HashSet::new();
        let mut findings = Vec::new();
        for diagnosis in diagnoses {
            findings.push(diagnosis.choose_remedy(self.accepted_risk, &mut decided_knobs));
        }

        Advice {
            bottleneck: self.verdict.bottleneck,
            verdict: self.verdict.describe(self.metrics),
            coverage: Coverage::of(self.metrics),
            budget: self.metrics.budget.parts(),
            findings,
        }
    }

    /// Collects what the rules find. Every slowdown gets at least one diagnosis.
    fn run_rules(&self) -> Vec<Diagnosis> {
        let mut diagnoses = Vec::new();
        for (_, diagnose) in rules::RULES {
            diagnoses.extend(diagnose(self));
        }

        for slowdown in &self.verdict.slowdowns {
            let is_explained = diagnoses
                .iter()
                .any(|diagnosis| diagnosis.cause == Some(slowdown.cause));
            if !is_explained {
                diagnoses.push(fallback::diagnose(self, *slowdown));
            }
        }
        diagnoses
    }

    /// Sorts by severity, and then by the share of the schedd's time that a diagnosis explains.
    /// Ties keep the order of the rules.
    fn sort_by_importance(&self, diagnoses: &mut [Diagnosis]) {
        diagnoses.sort_by(|one, other| {
            let by_severity = other.finding.severity.cmp(&one.finding.severity);
            let by_share = self
                .share_explained_by(other)
                .total_cmp(&self.share_explained_by(one));
            by_severity.then(by_share)
        });
    }

    fn share_explained_by(&self, diagnosis: &Diagnosis) -> f64 {
        let slowdown = diagnosis
            .cause
            .and_then(|cause| self.verdict.slowdown(cause));
        slowdown.map_or(0.0, |slowdown| slowdown.share)
    }

    /// Replaces the remedies for a wait that does not end with how to unblock it, because no knob
    /// helps against such a wait.
    fn replace_remedies_where_blocked(&self, diagnoses: &mut [Diagnosis]) {
        for diagnosis in diagnoses {
            if let Some(cause) = diagnosis.cause
                && let Some(attribution) = self.attribution(cause)
                && let Some(action) = attribution.action_to_unblock()
            {
                diagnosis.remedies = vec![Remedy::manual(action)];
                diagnosis.comes_first = false;
            }
        }
    }
}

/// Turns remedies into alternatives where another diagnosis of the same cause comes first.
fn postpone_remedies(diagnoses: &mut [Diagnosis]) {
    let postponed: Vec<Cause> = diagnoses
        .iter()
        .filter(|diagnosis| diagnosis.comes_first)
        .filter_map(|diagnosis| diagnosis.cause)
        .collect();

    for diagnosis in diagnoses {
        let is_postponed = diagnosis
            .cause
            .is_some_and(|cause| postponed.contains(&cause));
        if is_postponed && !diagnosis.comes_first {
            let action = "First do what the `busy-host` finding says, which names the process \
                          that keeps the disk busy";
            diagnosis
                .finding
                .alternatives
                .append(&mut diagnosis.remedies);
            diagnosis.remedies.push(Remedy::manual(action));
        }
    }
}
