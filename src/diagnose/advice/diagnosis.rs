//! The output of a rule, and the choice of the remedy to recommend.

use std::collections::HashSet;

use crate::diagnose::finding::{Finding, Remedy};
use crate::htcondor::knob::Risk;
use crate::measure::sample::Cause;

/// A finding with its possible remedies, before one of them is recommended.
pub struct Diagnosis {
    pub finding: Finding,
    /// The safest comes first.
    pub remedies: Vec<Remedy>,
    /// The part of the time budget that the finding explains.
    pub cause: Option<Cause>,
    /// Whether this must be fixed first. Other findings of the same cause then offer their remedies
    /// only as alternatives.
    pub comes_first: bool,
}

impl Diagnosis {
    pub fn new(finding: Finding, remedies: Vec<Remedy>) -> Self {
        Self {
            finding,
            remedies,
            cause: None,
            comes_first: false,
        }
    }

    /// Makes a diagnosis whose only remedy is something to do by hand.
    pub fn manual(finding: Finding, action: impl Into<String>) -> Self {
        Self::new(finding, vec![Remedy::manual(action)])
    }

    /// Marks the diagnosis as the explanation of a cause, which then needs no fallback finding.
    pub fn explaining(mut self, cause: Cause) -> Self {
        self.cause = Some(cause);
        self
    }

    /// Recommends one remedy, and lists the rest as alternatives.
    ///
    /// `decided_knobs` are the knobs that more important findings already change. Remedies that
    /// touch them are dropped, so that no knob gets two values.
    pub fn choose_remedy(
        mut self,
        accepted_risk: Risk,
        decided_knobs: &mut HashSet<String>,
    ) -> Finding {
        self.remedies
            .retain(|remedy| !changes_any_of(remedy, decided_knobs));
        if let Some(position) = self.best_remedy(accepted_risk) {
            self.finding.remedy = self.remedies.remove(position);
        }

        let mut finding = self.finding;
        for change in &finding.remedy.changes {
            decided_knobs.insert(change.knob.clone());
        }
        if finding.subject.knob.is_none()
            && let [only_change] = finding.remedy.changes.as_slice()
        {
            finding.subject.knob = Some(only_change.knob.clone());
        }
        finding.alternatives.extend(self.remedies);
        finding
    }

    /// Returns the position of the first change of knobs within the accepted risk, or else that of
    /// the first manual remedy.
    fn best_remedy(&self, accepted_risk: Risk) -> Option<usize> {
        let is_manual = |remedy: &Remedy| remedy.changes.is_empty();
        let is_accepted_change =
            |remedy: &Remedy| !is_manual(remedy) && remedy.risk <= accepted_risk;

        let first_change = self.remedies.iter().position(is_accepted_change);
        first_change.or_else(|| self.remedies.iter().position(is_manual))
    }
}

fn changes_any_of(remedy: &Remedy, knobs: &HashSet<String>) -> bool {
    remedy
        .changes
        .iter()
        .any(|change| knobs.contains(&change.knob))
}
