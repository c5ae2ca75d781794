//! The recent values of the charted metrics.

use std::collections::VecDeque;

use crate::measure::metrics::{Metric, Metrics, Quality, catalogue as metric};

pub const CHARTED: [&Metric; 6] = [
    &metric::FSYNC_RATE,
    &metric::SUBMIT_LATENCY,
    &metric::LOG_CACHE_HIT_RATIO,
    &metric::DUTY_CYCLE,
    &metric::SUBMIT_RATE,
    &metric::CPU,
];

/// More than the widest tile has columns.
const MAX_POINTS: usize = 400;

#[derive(Clone, Copy)]
pub struct Figure {
    pub amount: f64,
    pub is_estimate: bool,
}

#[derive(Clone, Copy)]
pub struct Point<T> {
    pub time: f64,
    /// A figure that was stale or unavailable is `None`.
    pub value: T,
    /// The schedd has had other settings since the point before.
    pub follows_a_change: bool,
}

/// A point for each sample.
#[derive(Default)]
pub struct Charts {
    points: VecDeque<Point<[Option<Figure>; CHARTED.len()]>>,
    has_changed: bool,
}

impl Charts {
    pub fn mark(&mut self) {
        self.has_changed = !self.points.is_empty();
    }

    pub fn push(&mut self, metrics: &Metrics) {
        if self.points.len() == MAX_POINTS {
            self.points.pop_front();
        }
        let value = CHARTED.map(|metric| {
            let reading = metrics.readings.get(metric);
            Some(Figure {
                amount: reading.current()?,
                is_estimate: reading.quality == Quality::Estimated,
            })
        });
        self.points.push_back(Point {
            time: metrics.time,
            value,
            follows_a_change: std::mem::take(&mut self.has_changed),
        });
    }

    /// At most `count` points up to the time `until`, the oldest first.
    pub fn last(&self, metric: &Metric, count: usize, until: f64) -> Vec<Point<Option<Figure>>> {
        let (end, column) = (
            self.points.partition_point(|point| point.time <= until),
            CHARTED.iter().position(|charted| *charted == metric),
        );
        let point = |&Point {
                         time,
                         value,
                         follows_a_change,
                     }: &Point<[Option<Figure>; CHARTED.len()]>| Point {
            time,
            value: column.and_then(|column| value[column]),
            follows_a_change,
        };
        self.points
            .range(end.saturating_sub(count)..end)
            .map(point)
            .collect()
    }
}
