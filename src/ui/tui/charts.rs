//! The recent values of the metrics that have a chart.

use std::collections::VecDeque;
use std::mem;

use crate::measure::metrics::{Metric, Metrics, Quality, catalogue};

/// The metrics that have a chart, in the order of their tiles on the Overview.
pub const CHARTED: [&Metric; 6] = [
    &catalogue::FSYNC_RATE,
    &catalogue::SUBMIT_LATENCY,
    &catalogue::LOG_CACHE_HIT_RATIO,
    &catalogue::DUTY_CYCLE,
    &catalogue::SUBMIT_RATE,
    &catalogue::CPU,
];

/// How many samples are kept. That is more than the widest tile has columns.
pub const MAX_SAMPLES: usize = 400;

/// The height of one bar, in its metric's unit.
#[derive(Clone, Copy)]
pub struct ChartValue {
    pub amount: f64,
    pub is_estimate: bool,
}

/// One column of one chart.
#[derive(Clone, Copy)]
pub struct ChartPoint {
    pub time: f64,
    /// It is `None` if the figure was stale or unavailable.
    pub value: Option<ChartValue>,
    /// The schedd's config has changed since the point before.
    pub follows_change: bool,
}

/// The points of all charts.
#[derive(Default)]
pub struct Charts {
    /// For each sample, a point for each metric of [`CHARTED`]. The oldest sample comes first.
    samples: VecDeque<[ChartPoint; CHARTED.len()]>,
    has_config_changed: bool,
}

impl Charts {
    /// Marks the next point as the first under a new config, unless it is the first of all.
    pub fn mark_config_change(&mut self) {
        self.has_config_changed = !self.samples.is_empty();
    }

    /// Adds a point to each chart.
    pub fn push(&mut self, metrics: &Metrics) {
        if self.samples.len() == MAX_SAMPLES {
            self.samples.pop_front();
        }

        let follows_change = mem::take(&mut self.has_config_changed);
        self.samples.push_back(CHARTED.map(|metric| ChartPoint {
            time: metrics.time,
            value: current_value(metrics, metric),
            follows_change,
        }));
    }

    /// Puts the points of an earlier time before these.
    pub fn prepend(&mut self, earlier: Self) {
        let start = self
            .samples
            .front()
            .map_or(f64::INFINITY, |points| points[0].time);
        for points in earlier.samples.into_iter().rev() {
            if points[0].time < start && self.samples.len() < MAX_SAMPLES {
                self.samples.push_front(points);
            }
        }
    }

    /// Returns a metric's last `count` points up to the time `until`, the oldest first.
    pub fn last_points(&self, metric: &Metric, count: usize, until: f64) -> Vec<ChartPoint> {
        let Some(chart) = CHARTED.iter().position(|charted| *charted == metric) else {
            return Vec::new();
        };
        let end = self
            .samples
            .partition_point(|points| points[chart].time <= until);
        let start = end.saturating_sub(count);
        self.samples
            .range(start..end)
            .map(|points| points[chart])
            .collect()
    }
}

fn current_value(metrics: &Metrics, metric: &Metric) -> Option<ChartValue> {
    let reading = metrics.readings.get(metric);
    Some(ChartValue {
        amount: reading.current()?,
        is_estimate: reading.quality == Quality::Estimated,
    })
}
