//! A speed-up with its 95% confidence interval, from times taken in pairs.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// A 95% interval leaves out 2.5% on each side, so its upper end is at this quantile.
const UPPER_QUANTILE: f64 = 0.975;
/// Two schedds with the same config can differ by this much, as a logarithm, in every round. More
/// rounds cannot average that away, so it widens every interval.
const BIAS_BETWEEN_SCHEDDS: f64 = 0.04;

/// How many times as fast a profile is as the current config.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct SpeedupEstimate {
    /// The geometric mean of the rounds' ratios.
    #[serde(rename = "speedup")]
    pub ratio: f64,
    /// The lower end of the 95% interval.
    pub low: f64,
    /// The upper end of the 95% interval.
    pub high: f64,
}

impl SpeedupEstimate {
    /// Estimates the speed-up from each round's time with the current config and with the profile.
    /// Returns `None` with fewer than two rounds.
    pub fn from_times(current: &[f64], with_profile: &[f64]) -> Option<Self> {
        // In logarithms, twice as fast and twice as slow are equally far from no change.
        let log_ratios: Vec<f64> = current
            .iter()
            .zip(with_profile)
            .map(|(current, with_profile)| (current / with_profile).ln())
            .collect();
        if log_ratios.len() < 2 {
            return None;
        }

        let rounds = log_ratios.len() as f64;
        let degrees_of_freedom = rounds - 1.0;
        let mean = log_ratios.iter().sum::<f64>() / rounds;
        let squared_deviations: f64 = log_ratios.iter().map(|log| (log - mean).powi(2)).sum();
        let variance = squared_deviations / degrees_of_freedom;
        let standard_error = (variance / rounds).sqrt();

        let students_t = StudentsT::new(0.0, 1.0, degrees_of_freedom).ok()?;
        let margin = students_t.inverse_cdf(UPPER_QUANTILE) * standard_error + BIAS_BETWEEN_SCHEDDS;
        Some(Self {
            ratio: mean.exp(),
            low: (mean - margin).exp(),
            high: (mean + margin).exp(),
        })
    }

    /// Says whether the interval rules out that the two are equally fast.
    pub fn is_measurable(self) -> bool {
        self.low > 1.0 || self.high < 1.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drift_that_affects_both_schedds_cancels_out() {
        let steady = SpeedupEstimate::from_times(&[2.0, 4.0, 8.0], &[1.0, 2.0, 4.0]).unwrap();
        assert!((steady.ratio - 2.0).abs() < 1e-9);
        assert!(steady.low > 1.9);
        assert!(steady.is_measurable());
    }

    #[test]
    fn scatter_widens_the_interval() {
        const T_FOR_TWO_DEGREES_OF_FREEDOM: f64 = 4.302_652_729_749;
        // The logarithms are 0, 1 and 2, so their mean is 1 and its standard error is 1 / sqrt(3).
        let current = [0.0, 1.0, 2.0].map(f64::exp);
        let scattered = SpeedupEstimate::from_times(&current, &[1.0; 3]).unwrap();

        let margin = T_FOR_TWO_DEGREES_OF_FREEDOM / 3f64.sqrt() + BIAS_BETWEEN_SCHEDDS;
        assert!((scattered.high.ln() - (1.0 + margin)).abs() < 1e-9);
        assert!(!scattered.is_measurable());
    }

    #[test]
    fn one_round_gives_no_estimate() {
        assert!(SpeedupEstimate::from_times(&[2.0], &[1.0]).is_none());
    }
}
