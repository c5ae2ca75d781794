//! From measurements to recommendations. The verdict says what holds the schedd back, and the
//! rules, one to a file, explain that and look for other trouble. Nothing here has side effects.

mod attribution;
mod coverage;
mod destinations;
mod fallback;
mod other_processes;
mod rules;
#[cfg(test)]
mod tests;
mod verdict;

use std::collections::HashSet;

use attribution::Blame;
use coverage::Scope;
use serde::Serialize;
pub use verdict::{Bottleneck, Thresholds};
use verdict::{HOLDS_BACK, Verdict};

use crate::diagnose::finding::{About, Change, Finding, Gain, Remedy};
use crate::htcondor::config::KnobValues;
use crate::htcondor::knob::{KnobName, Risk};
use crate::measure::metrics::{Metric, Metrics, Part, Share};
use crate::measure::probe::disk::DiskProbe;
use crate::measure::sample::{Cause, Wait};
use crate::os::units;

type Rule = (&'static About, fn(&Evidence) -> Vec<Diagnosis>);

const RULES: [Rule; 23] = [
    (&rules::busy_host::ABOUT, rules::busy_host::diagnose),
    (&rules::queue_syncs::ABOUT, rules::queue_syncs::diagnose),
    (&rules::job_logs::ABOUT, rules::job_logs::diagnose),
    (&rules::event_log::ABOUT, rules::event_log::diagnose),
    (&rules::daemon_log::ABOUT, rules::daemon_log::diagnose),
    (&rules::syncs_per_job::ABOUT, rules::syncs_per_job::diagnose),
    (&rules::storm::ABOUT, rules::storm::diagnose),
    (
        &rules::periodic_expressions::ABOUT,
        rules::periodic_expressions::diagnose,
    ),
    (&rules::overload::ABOUT, rules::overload::diagnose),
    (&rules::needless_risk::ABOUT, rules::needless_risk::diagnose),
    (
        &rules::spool_in_memory::ABOUT,
        rules::spool_in_memory::diagnose,
    ),
    (&rules::disk_space::ABOUT, rules::disk_space::diagnose),
    (&rules::near_a_limit::ABOUT, rules::near_a_limit::diagnose),
    (
        &rules::refused_submits::ABOUT,
        rules::refused_submits::diagnose,
    ),
    (
        &rules::recurring_errors::ABOUT,
        rules::recurring_errors::diagnose,
    ),
    (&rules::submit_tool::ABOUT, rules::submit_tool::diagnose),
    (&rules::slow_dags::ABOUT, rules::slow_dags::diagnose),
    (&rules::caches::ABOUT, rules::caches::diagnose),
    (&rules::no_answer::ABOUT, rules::no_answer::diagnose),
    (&rules::stuck_daemon::ABOUT, rules::stuck_daemon::diagnose),
    (&rules::crashes::ABOUT, rules::crashes::diagnose),
    (&rules::other_host::ABOUT, rules::other_host::diagnose),
    (&rules::little_load::ABOUT, rules::little_load::diagnose),
];

/// Past this, one point of the schedd's time moves a gain by 5% or more.
const ROUGH_ABOVE: f64 = 5.0;

pub fn rules() -> impl Iterator<Item = &'static About> {
    RULES.iter().map(|(about, _)| *about).chain(fallback::RULES)
}

pub struct Evidence<'a> {
    thresholds: Thresholds,
    knob_values: &'a KnobValues,
    metrics: &'a Metrics,
    verdict: Verdict,
    disk_probes: &'a [DiskProbe],
    /// The highest risk that the admin allows.
    accept: Risk,
}

/// What a rule found, before remedies are chosen.
struct Diagnosis {
    finding: Finding,
    /// The safest first.
    remedies: Vec<Remedy>,
    /// The part of the budget that it explains.
    cause: Option<Cause>,
    /// Until this is dealt with, other changes for the same cause are only alternatives.
    comes_first: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Advice {
    pub bottleneck: Bottleneck,
    /// The same in a few words.
    pub verdict: &'static str,
    #[serde(flatten)]
    pub scope: Scope,
    pub budget: Vec<Part>,
    pub findings: Vec<Finding>,
}

impl<'a> Evidence<'a> {
    pub fn new(
        knob_values: &'a KnobValues,
        metrics: &'a Metrics,
        thresholds: Thresholds,
        accept: Risk,
    ) -> Self {
        Self {
            verdict: Verdict::of(metrics, &thresholds),
            thresholds,
            knob_values,
            metrics,
            disk_probes: &[],
            accept,
        }
    }

    pub fn with_probes(self, disk_probes: &'a [DiskProbe]) -> Self {
        Self {
            disk_probes,
            ..self
        }
    }

    pub fn advise(&self) -> Advice {
        let mut diagnoses: Vec<Diagnosis> = RULES.iter().flat_map(|(_, rule)| rule(self)).collect();
        for hold in &self.verdict.holds {
            if !diagnoses
                .iter()
                .any(|diagnosis| diagnosis.cause == Some(hold.cause))
            {
                diagnoses.push(fallback::diagnose(self, *hold));
            }
        }
        let share = |diagnosis: &Diagnosis| {
            diagnosis
                .cause
                .and_then(|cause| self.verdict.hold(cause))
                .map_or(0.0, |hold| hold.share)
        };
        diagnoses.sort_by(|one, other| {
            other
                .finding
                .severity
                .cmp(&one.finding.severity)
                .then(share(other).total_cmp(&share(one)))
        });
        let postponed: Vec<Cause> = diagnoses
            .iter()
            .filter(|diagnosis| diagnosis.comes_first)
            .filter_map(|diagnosis| diagnosis.cause)
            .collect();
        let mut decided = HashSet::new();
        let mut findings = Vec::new();
        for mut diagnosis in diagnoses {
            // No knob helps against a wait that does not end.
            if let Some(action) = diagnosis
                .cause
                .and_then(|cause| self.blame(cause)?.way_to_unblock())
            {
                diagnosis.remedies = vec![Remedy::advice(action)];
            }
            if !diagnosis.comes_first
                && diagnosis
                    .cause
                    .is_some_and(|cause| postponed.contains(&cause))
            {
                diagnosis
                    .finding
                    .alternatives
                    .append(&mut diagnosis.remedies);
                diagnosis.remedies.push(Remedy::advice(
                    "Deal with the process that keeps the disk busy first",
                ));
            }
            findings.push(diagnosis.settle(self.accept, &mut decided));
        }
        Advice {
            bottleneck: self.verdict.bottleneck,
            verdict: self.verdict.describe(self.metrics),
            scope: Scope::of(self.metrics),
            budget: self.metrics.budget.parts(),
            findings,
        }
    }

    fn current(&self, metric: &Metric) -> Option<f64> {
        self.metrics.readings.current(metric)
    }

    /// `None` unless this cause holds the schedd back.
    fn blame(&self, cause: Cause) -> Option<Blame<'a>> {
        Some(Blame::of(*self.verdict.hold(cause)?, self.metrics))
    }

    /// `None` where waits cannot be sampled.
    fn wait_share(&self, counts: impl Fn(&Wait) -> bool) -> Option<f64> {
        Some(self.metrics.waits.as_ref().ok()?.share(counts))
    }

    fn handler_share(&self, counts: impl Fn(&str) -> bool) -> f64 {
        self.metrics
            .handlers
            .iter()
            .flatten()
            .filter(|handler| counts(&handler.name))
            .map(|handler| handler.share)
            .sum()
    }

    fn busiest_users(&self) -> Option<String> {
        busiest("users", self.metrics.users.as_ref().ok()?)
    }

    fn set(&self, knob: KnobName, to: impl ToString) -> Change {
        Change {
            knob: knob.to_string(),
            from: self.knob_values.text(knob).map(str::to_owned),
            to: Some(to.to_string()),
        }
    }
}

impl Diagnosis {
    fn new(finding: Finding) -> Self {
        Self {
            finding,
            remedies: Vec::new(),
            cause: None,
            comes_first: false,
        }
    }

    fn of(cause: Cause, finding: Finding) -> Self {
        Self {
            cause: Some(cause),
            ..Self::new(finding)
        }
    }

    fn because(self, evidence: impl IntoIterator<Item = String>) -> Self {
        Self {
            finding: evidence.into_iter().fold(self.finding, Finding::because),
            ..self
        }
    }

    fn remedies(self, remedies: impl IntoIterator<Item = Remedy>) -> Self {
        Self {
            remedies: remedies.into_iter().collect(),
            ..self
        }
    }

    /// Recommends the first change that `accept` allows. A knob that a weightier finding decided
    /// stays decided.
    fn settle(mut self, accept: Risk, decided: &mut HashSet<String>) -> Finding {
        self.remedies.retain(|remedy| {
            remedy
                .changes
                .iter()
                .all(|change| !decided.contains(&change.knob))
        });
        let allowed = self
            .remedies
            .iter()
            .position(|remedy| remedy.risk <= accept && !remedy.changes.is_empty());
        if let Some(chosen) = allowed.or_else(|| {
            self.remedies
                .iter()
                .position(|remedy| remedy.changes.is_empty())
        }) {
            self.finding.remedy = self.remedies.remove(chosen);
        }
        decided.extend(
            self.finding
                .remedy
                .changes
                .iter()
                .map(|change| change.knob.clone()),
        );
        if let [change] = self.finding.remedy.changes.as_slice() {
            self.finding
                .subject
                .knob
                .get_or_insert_with(|| change.knob.clone());
        }
        self.finding.alternatives.extend(self.remedies);
        self.finding
    }
}

fn busiest(what: &str, shares: &[Share]) -> Option<String> {
    let named: Vec<String> = shares
        .iter()
        .take(3)
        .map(|entry| format!("{} {}", entry.name, units::percent(entry.share)))
        .collect();
    (!named.is_empty()).then(|| format!("Busiest {what}: {}.", named.join(", ")))
}

/// Taking `saved` of the schedd's time away speeds up whoever waits for it.
fn gain(saved: f64, from_what: &str) -> Option<Gain> {
    let saved = saved.clamp(0.0, 0.99);
    let speedup = 1.0 / (1.0 - saved);
    let arithmetic = format!(
        "{from_what} saves {} of its time, so work that waits on it runs about 1 / (1 - \
         {saved:.2}) = {speedup:.1} times as fast",
        units::percent(saved)
    );
    let doubt = if speedup > ROUGH_ABOVE {
        ". A gain this large is only a rough guide, and `trial` measures it"
    } else {
        ""
    };
    Some(Gain {
        speedup,
        arithmetic: arithmetic + doubt,
    })
}
