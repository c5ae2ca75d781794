//! What a trial found, and the ranking of its profiles.

use serde::Serialize;

use super::interval::{Rounds, SpeedupEstimate};
use super::{Mix, Workload};
use crate::htcondor::knob::Risk;

/// How one config did on one workload, compared with the current config.
#[derive(Clone, Serialize)]
pub struct WorkloadGain {
    pub workload: &'static Workload,
    #[serde(flatten)]
    pub speedup: SpeedupEstimate,
    /// Whether the difference is larger than the noise.
    pub measurable: bool,
    pub rounds: usize,
    /// The median time with the current config, in seconds.
    pub before: Option<f64>,
    /// The median time with the other config, in seconds.
    pub after: Option<f64>,
}

impl WorkloadGain {
    /// Compares the config at `position` with the first, which must be the current config.
    pub fn of(
        workload: &'static Workload,
        rounds: &Rounds,
        position: usize,
        comparisons: usize,
    ) -> Option<Self> {
        let speedup = rounds.speedup(0, position, comparisons)?;
        Some(Self {
            workload,
            speedup,
            measurable: speedup.is_measurable(),
            rounds: rounds.count(),
            before: rounds.median(0),
            after: rounds.median(position),
        })
    }
}

/// How one profile did.
pub struct ProfileResult {
    pub name: String,
    /// The profile's position among those that were given.
    pub position: usize,
    pub risk: Risk,
    pub gains: Vec<WorkloadGain>,
}

impl ProfileResult {
    /// Returns the geometric mean of the speed-ups. One that is not measurable counts as 1, so that
    /// noise decides no rank.
    pub fn overall_speedup(&self) -> f64 {
        let measurable = self.gains.iter().filter(|gain| gain.measurable);
        let product: f64 = measurable.map(|gain| gain.speedup.ratio).product();
        product.powf(1.0 / self.gains.len().max(1) as f64)
    }

    pub fn differs_measurably(&self) -> bool {
        self.gains.iter().any(|gain| gain.measurable)
    }
}

/// Everything that a trial found.
pub struct TrialResults {
    /// The profiles that were timed, in the order in which they were given.
    pub profiles: Vec<ProfileResult>,
    /// The names of the profiles that equal the current config.
    pub skipped: Vec<String>,
    pub mix: Mix,
    /// Sentences about where the files were, and about what was not tried.
    pub notes: Vec<String>,
}

impl TrialResults {
    /// Lists the profiles that were timed, the fastest first. In a tie the safer comes first.
    pub fn ranking(&self) -> Vec<&ProfileResult> {
        let mut ranking: Vec<&ProfileResult> = self.profiles.iter().collect();
        ranking.sort_by(|one, other| {
            let by_speed = other.overall_speedup().total_cmp(&one.overall_speedup());
            by_speed.then(one.risk.cmp(&other.risk))
        });
        ranking
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn result(name: &str, risk: Risk, seconds: [f64; 3]) -> ProfileResult {
        let mut rounds = Rounds::default();
        for with_profile in seconds {
            rounds.push(vec![1.0, with_profile]);
        }
        ProfileResult {
            name: name.to_owned(),
            position: 0,
            risk,
            gains: Vec::from_iter(WorkloadGain::of(Workload::simplest(), &rounds, 1, 1)),
        }
    }

    #[test]
    fn noise_decides_no_rank() {
        let results = TrialResults {
            profiles: vec![
                result("slower", Risk::None, [2.0, 2.01, 2.02]),
                result("lucky", Risk::RecentJobs, [0.2, 0.6, 1.4]),
                result("same", Risk::None, [0.99, 1.0, 1.02]),
                result("faster", Risk::Events, [0.8, 0.81, 0.82]),
            ],
            skipped: Vec::new(),
            mix: Mix::default(),
            notes: Vec::new(),
        };
        let names: Vec<&str> = results.ranking().iter().map(|one| &*one.name).collect();
        assert_eq!(names, ["faster", "same", "lucky", "slower"]);
    }
}
