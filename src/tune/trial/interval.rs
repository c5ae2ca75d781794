//! A speed-up with its 95% interval, from times taken in pairs.

use serde::Serialize;

/// Student's t at 97.5%, by degrees of freedom from 1.
const STUDENT: [f64; 10] = [12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23];
/// Two schedds with one config can differ by this much in every round, which more rounds cannot
/// average away.
const BETWEEN_SCHEDDS: f64 = 0.04;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Speedup {
    pub speedup: f64,
    pub low: f64,
    pub high: f64,
}

impl Speedup {
    /// The geometric mean of the rounds' ratios. `None` with fewer than two rounds.
    pub fn of(current: &[f64], other: &[f64]) -> Option<Self> {
        let logs: Vec<f64> = current
            .iter()
            .zip(other)
            .map(|(current, other)| (current / other).ln())
            .collect();
        let (rounds, freedom) = (
            logs.len() as f64,
            logs.len().checked_sub(1).filter(|freedom| *freedom > 0)?,
        );
        let mean = logs.iter().sum::<f64>() / rounds;
        let variance = logs.iter().map(|log| (log - mean).powi(2)).sum::<f64>() / freedom as f64;
        let student = STUDENT
            .get(freedom - 1)
            .copied()
            .unwrap_or(1.96 + 2.7 / freedom as f64);
        let reach = student * (variance / rounds).sqrt() + BETWEEN_SCHEDDS;
        Some(Self {
            speedup: mean.exp(),
            low: (mean - reach).exp(),
            high: (mean + reach).exp(),
        })
    }

    pub fn is_measurable(self) -> bool {
        self.low > 1.0 || self.high < 1.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drift_that_hits_both_cancels_and_scatter_widens_the_interval() {
        let steady = Speedup::of(&[2.0, 4.0, 8.0], &[1.0, 2.0, 4.0]).unwrap();
        assert!((steady.speedup - 2.0).abs() < 1e-9 && steady.low > 1.9 && steady.is_measurable());
        // The logarithms are 0, 1 and 2, so the standard error is 1 / sqrt(3).
        let scattered = Speedup::of(&[0.0, 1.0, 2.0].map(f64::exp), &[1.0; 3]).unwrap();
        assert!((scattered.high.ln() - (1.0 + 4.30 / 3f64.sqrt() + BETWEEN_SCHEDDS)).abs() < 1e-9);
        assert!(!scattered.is_measurable());
        assert!(Speedup::of(&[2.0], &[1.0]).is_none());
    }
}
