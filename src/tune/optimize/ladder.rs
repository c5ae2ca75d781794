//! The result of a search: what each level of risk buys, and the limits that were left alone.

use serde::Serialize;

use super::search::Winner;
use crate::diagnose::advice::Advice;
use crate::diagnose::finding::{Change, Remedy};
use crate::htcondor::config::KnobValues;
use crate::htcondor::knob::Risk;
use crate::htcondor::{knob, limit};
use crate::measure::metrics::{LimitState, Metrics};
use crate::tune::profile::Profile;
use crate::tune::trial::{Mix, Stopped, Workload, WorkloadGain};

/// The best settings within one level of risk.
#[derive(Serialize)]
pub struct Rung {
    pub risk: Risk,
    /// All changes from the current config, with those of the rungs below that are still needed.
    pub changes: Vec<Change>,
    /// The gain over the current config, on a workload on which this rung beats the one below.
    #[serde(flatten)]
    pub gain: WorkloadGain,
    /// The gains on every workload that there was time for.
    pub results: Vec<WorkloadGain>,
    pub caveats: Vec<String>,
}

impl Rung {
    /// Makes a rung of each winner. If there is a workload on which each beats the one below, all
    /// state their gain on that, so that they can be compared.
    pub(super) fn all_of(winners: &[Winner]) -> Vec<Self> {
        let common = Workload::all().iter().find(|workload| {
            let mut winners = winners.iter();
            winners.all(|winner| winner.better_on.contains(workload))
        });
        let rungs = winners.iter().map(|winner| Self::of(winner, common));
        rungs.flatten().collect()
    }

    fn of(winner: &Winner, common: Option<&Workload>) -> Option<Self> {
        let is_shown = |gain: &&WorkloadGain| match common {
            Some(workload) => gain.workload == workload,
            None => winner.better_on.contains(&gain.workload),
        };
        let shown = winner.gains.iter().filter(is_shown);
        let gain = shown.max_by(|one, other| one.speedup.ratio.total_cmp(&other.speedup.ratio))?;

        let mut results = winner.gains.clone();
        results.sort_by_key(|gain| Workload::all().iter().position(|one| one == gain.workload));
        let changes = winner.selection.changes();
        Some(Self {
            risk: winner.risk,
            gain: gain.clone(),
            results,
            caveats: Remedy::change("", changes.clone(), winner.risk).caveats,
            changes,
        })
    }

    pub fn profile(&self, mix: &Mix) -> Profile {
        let description = format!(
            "Found by `condor-tune optimize`: {} is {:.2} times as fast",
            self.gain.workload.describe(mix),
            self.gain.speedup.ratio
        );
        Profile {
            description: Some(description),
            ..Profile::from_changes("optimized", &self.changes)
        }
    }
}

/// A limit that the site has set, or that its jobs have come near. Whether to raise it is a matter
/// of policy, so the search never does.
#[derive(Serialize)]
pub struct PolicyLimit {
    pub knob: &'static str,
    pub value: Option<String>,
    pub state: LimitState,
    pub protects: &'static str,
    /// What the advice recommends, if the limit holds jobs back.
    pub advice: Option<String>,
}

impl PolicyLimit {
    pub(super) fn list(knob_values: &KnobValues, metrics: &Metrics, advice: &Advice) -> Vec<Self> {
        let mut limits = Vec::new();
        for limit in limit::ALL {
            let Some(name) = limit.knob else {
                continue;
            };
            let uses = metrics.limits.iter().filter(|one| one.limit == *limit);
            let state = uses.map(|one| one.state).max();

            let is_set_by_the_site = knob_values.get(&name).is_some_and(|value| {
                !value.assignments.is_empty()
                    && !knob::same_value(&name, value.in_effect(), value.default.as_deref())
            });
            if !is_set_by_the_site && state < Some(LimitState::Near) {
                continue;
            }

            let mut findings = advice.findings.iter();
            let finding = findings.find(|one| one.subject.knob.as_deref() == Some(&name));
            limits.push(Self {
                knob: name.as_str(),
                value: knob_values.text(name).map(str::to_owned),
                state: state.unwrap_or(LimitState::Unknown),
                protects: limit.protects,
                advice: finding.map(|finding| finding.remedy.action.clone()),
            });
        }
        limits
    }
}

/// Everything that a search found.
#[derive(Serialize)]
pub struct Ladder {
    /// The safest comes first.
    #[serde(rename = "ladder")]
    pub rungs: Vec<Rung>,
    pub limits: Vec<PolicyLimit>,
    /// The changes that the search could choose from.
    pub candidates: Vec<Change>,
    /// Why the search ended before it had tried everything, if it did.
    pub stopped: Option<Stopped>,
    /// The seconds for which the search paused for the real schedd.
    pub paused: f64,
    pub mix: Mix,
    pub notes: Vec<String>,
}

impl Ladder {
    /// Returns the highest rung whose risk is accepted.
    pub fn best_within(&self, accepted: Risk) -> Option<&Rung> {
        self.rungs.iter().rfind(|rung| rung.risk <= accepted)
    }
}
