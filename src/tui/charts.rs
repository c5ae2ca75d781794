//! The recent values of the charted metrics.

use std::collections::VecDeque;

use crate::metrics::{Metric, Metrics, catalogue as metric};

pub const CHARTED: [&Metric; 6] = [
    &metric::FSYNC_RATE,
    &metric::SUBMIT_LATENCY,
    &metric::LOG_CACHE_HIT_RATIO,
    &metric::DUTY_CYCLE,
    &metric::SUBMIT_RATE,
    &metric::CPU,
];

/// More than the widest tile has columns.
const MOST_POINTS: usize = 400;

/// A point for each sample. A figure that was stale or unavailable leaves a gap.
#[derive(Default)]
pub struct Charts(VecDeque<(f64, [Option<f64>; CHARTED.len()])>);

impl Charts {
    pub fn push(&mut self, metrics: &Metrics) {
        if self.0.len() == MOST_POINTS {
            self.0.pop_front();
        }
        self.0.push_back((metrics.time, CHARTED.map(|metric| metrics.readings.current(metric))));
    }

    /// The last `points` values, oldest first, and the seconds that they span.
    pub fn last(&self, metric: &Metric, points: usize) -> (Vec<Option<f64>>, f64) {
        let shown = self.0.range(self.0.len().saturating_sub(points)..);
        let span = shown.clone().next().zip(self.0.back()).map_or(0.0, |(first, last)| last.0 - first.0);
        let column = CHARTED.iter().position(|charted| *charted == metric);
        (shown.map(|(_, values)| values[column?]).collect(), span)
    }
}
