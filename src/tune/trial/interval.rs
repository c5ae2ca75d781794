//! The times of several configs, round by round, and the speed-ups that follow from them.
//!
//! Every round has new schedds in new directories. So whatever sets two schedds with one config
//! apart shows in the scatter of the rounds, and the interval needs no allowance on top.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::os::units;

/// The chance that an interval misses the true speed-up.
const ERROR_RATE: f64 = 0.05;

/// How many times as fast one config is as another.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct SpeedupEstimate {
    /// The geometric mean of the rounds' ratios.
    #[serde(rename = "speedup")]
    pub ratio: f64,
    /// The lower end of the 95% interval.
    pub low: f64,
    /// The upper end of the 95% interval.
    pub high: f64,
    /// The standard deviation of one round's ratio, as a share of it.
    pub noise: f64,
}

impl SpeedupEstimate {
    /// Says whether the interval rules out that the two are equally fast.
    pub fn is_measurable(self) -> bool {
        self.low > 1.0 || self.high < 1.0
    }
}

/// The times of one workload. Each round has the seconds that it took with each config.
#[derive(Clone, Default)]
pub struct Rounds(Vec<Vec<f64>>);

impl Rounds {
    pub fn push(&mut self, seconds_by_config: Vec<f64>) {
        self.0.push(seconds_by_config);
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Returns the median time of the config at `position`.
    pub fn median(&self, position: usize) -> Option<f64> {
        let seconds: Vec<f64> = self.0.iter().map(|round| round[position]).collect();
        units::percentile(&seconds, 0.5)
    }

    /// Estimates how many times as fast the config at `after` is as the one at `before`. Returns
    /// `None` with fewer than two rounds.
    ///
    /// The interval is wide enough that all of `comparisons` such intervals hold together.
    pub fn speedup(
        &self,
        before: usize,
        after: usize,
        comparisons: usize,
    ) -> Option<SpeedupEstimate> {
        if self.count() < 2 {
            return None;
        }
        // In logarithms, twice as fast and twice as slow are equally far from no change.
        let log_ratios: Vec<f64> = self
            .0
            .iter()
            .map(|round| (round[before] / round[after]).ln())
            .collect();

        let rounds = log_ratios.len() as f64;
        let degrees_of_freedom = rounds - 1.0;
        let mean = log_ratios.iter().sum::<f64>() / rounds;
        let squared_deviations: f64 = log_ratios.iter().map(|log| (log - mean).powi(2)).sum();
        let noise = (squared_deviations / degrees_of_freedom).sqrt();

        let upper_quantile = 1.0 - ERROR_RATE / 2.0 / comparisons as f64;
        let students_t = StudentsT::new(0.0, 1.0, degrees_of_freedom).ok()?;
        let margin = students_t.inverse_cdf(upper_quantile) * noise / rounds.sqrt();
        Some(SpeedupEstimate {
            ratio: mean.exp(),
            low: (mean - margin).exp(),
            high: (mean + margin).exp(),
            noise,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounds(pairs: &[[f64; 2]]) -> Rounds {
        Rounds(pairs.iter().map(|pair| pair.to_vec()).collect())
    }

    #[test]
    fn drift_that_affects_both_schedds_cancels_out() {
        let drifting = rounds(&[[2.0, 1.0], [4.0, 2.0], [8.0, 4.0]]);
        let steady = drifting.speedup(0, 1, 1).unwrap();
        assert!((steady.ratio - 2.0).abs() < 1e-9);
        assert!(steady.low > 1.99);
        assert!(steady.is_measurable());
    }

    #[test]
    fn scatter_and_more_comparisons_widen_the_interval() {
        const T_FOR_TWO_DEGREES_OF_FREEDOM: f64 = 4.302_652_729_749;
        // The logarithms are 0, 1 and 2, so their mean is 1 and its standard error is 1 / sqrt(3).
        let scattered = rounds(&[0.0, 1.0, 2.0].map(|log: f64| [log.exp(), 1.0]));
        let alone = scattered.speedup(0, 1, 1).unwrap();

        let margin = T_FOR_TWO_DEGREES_OF_FREEDOM / 3f64.sqrt();
        assert!((alone.high.ln() - (1.0 + margin)).abs() < 1e-9);
        assert!(!alone.is_measurable());
        assert!(scattered.speedup(0, 1, 4).unwrap().high > alone.high);
    }

    #[test]
    fn one_round_gives_no_estimate() {
        assert!(rounds(&[[2.0, 1.0]]).speedup(0, 1, 1).is_none());
    }
}
