//! The past values of every series, from which charts of any width and any length of time are made.

use super::series::{Point, Series, Value};
use crate::os::clock::TimeRange;

/// At this many points, the older half is made coarser. So the size is bounded, and no time is lost.
const MAX_POINTS: usize = 300;
/// Two points with a longer gap between them are not joined, so that the gap stays visible.
const MAX_GAP_SECONDS: f64 = 1.0;

/// Points in the order of their times.
#[derive(Default)]
pub struct Points(Vec<Point>);

impl Points {
    /// Adds a point, and keeps all that there are.
    pub fn push(&mut self, point: Point) {
        if point.range.seconds() > 0.0 {
            self.0.push(point);
        }
    }

    /// Adds a point, and joins it to the last one if the two cover no more than `max_seconds`.
    pub fn push_or_join(&mut self, point: Point, max_seconds: f64) {
        match self.0.last_mut() {
            Some(last)
                if point.range.end - last.range.start <= max_seconds
                    && point.range.start - last.range.end <= MAX_GAP_SECONDS
                    && point.range.seconds() > 0.0 =>
            {
                *last = last.joined_with(&point);
            }
            _ => self.push(point),
        }
    }

    /// Adds a point to those of a schedd that is watched without an end.
    pub fn push_and_thin_out(&mut self, point: Point) {
        self.push(point);
        if self.0.len() < MAX_POINTS {
            return;
        }

        let newer = self.0.split_off(MAX_POINTS / 2);
        let older = std::mem::take(&mut self.0);
        let seconds = newer[0].range.start - older[0].range.start;
        for point in older {
            self.push_or_join(point, 4.0 * seconds / (MAX_POINTS / 2) as f64);
        }
        // Only gaps can leave too many. Then the oldest must go.
        self.0.drain(..self.0.len().saturating_sub(MAX_POINTS / 3));
        self.0.extend(newer);
    }

    fn start(&self) -> Option<f64> {
        Some(self.0.first()?.range.start)
    }

    /// Splits `range` into `count` columns, and adds up the points that fall into each.
    fn sums(&self, series: Option<&Series>, range: TimeRange, count: usize) -> Vec<Sum> {
        let mut sums = vec![Sum::default(); count];
        let column_seconds = range.seconds() / count as f64;
        let column_of = |time: f64| ((time - range.start) / column_seconds) as usize;

        for point in &self.0 {
            let Some(shown) = point.range.intersection(range) else {
                continue;
            };
            let Some(value) = series.map_or(Some(Value::default()), |series| point.value(series))
            else {
                continue;
            };
            let columns = sums.iter_mut().enumerate().take(column_of(shown.end) + 1);
            for (column, sum) in columns.skip(column_of(shown.start)) {
                let start = range.start + column as f64 * column_seconds;
                let seconds = shown.end.min(start + column_seconds) - shown.start.max(start);
                sum.add(value, seconds, point.range.seconds());
            }
        }
        sums
    }
}

/// The points of one column.
#[derive(Clone, Copy, Default)]
struct Sum {
    weighted: f64,
    seconds: f64,
    is_estimate: bool,
    longest_point: f64,
}

impl Sum {
    fn add(&mut self, value: Value, seconds: f64, point_seconds: f64) {
        // Less than this is a rounding error at the column's edge.
        if seconds > 0.001 {
            self.weighted += f64::from(value.amount) * seconds;
            self.seconds += seconds;
            self.is_estimate |= value.is_estimate;
            self.longest_point = self.longest_point.max(point_seconds);
        }
    }

    fn mean(self) -> Option<Value> {
        (self.seconds > 0.0).then(|| Value {
            amount: (self.weighted / self.seconds) as f32,
            is_estimate: self.is_estimate,
        })
    }
}

/// What the dashboard has sampled itself, and what it has read of the time that it shows.
#[derive(Default)]
pub struct Trend {
    pub sampled: Points,
    pub recorded: Points,
}

impl Trend {
    /// Returns the time of the oldest point.
    pub fn start(&self) -> Option<f64> {
        let starts = [self.sampled.start(), self.recorded.start()];
        starts.into_iter().flatten().reduce(f64::min)
    }

    /// Returns the mean of `series` in each of `count` equal parts of `range`, where it is known.
    pub fn columns(&self, series: &Series, range: TimeRange, count: usize) -> Vec<Option<Value>> {
        self.means(Some(series), range, count)
    }

    /// Tells for each of `count` equal parts of `range` whether anything was sampled in it.
    pub fn coverage(&self, range: TimeRange, count: usize) -> Vec<bool> {
        let means = self.means(None, range, count);
        means.iter().map(Option::is_some).collect()
    }

    fn means(&self, series: Option<&Series>, range: TimeRange, count: usize) -> Vec<Option<Value>> {
        let sampled = self.sampled.sums(series, range, count);
        let recorded = self.recorded.sums(series, range, count);

        let mut means = Vec::new();
        for (sampled, recorded) in sampled.into_iter().zip(recorded) {
            let is_recorded_better = recorded.seconds > 2.0 * sampled.seconds
                || (recorded.seconds > 0.0 && 2.0 * recorded.longest_point < sampled.longest_point);
            let better = if is_recorded_better {
                recorded
            } else {
                sampled
            };
            means.push(better.mean());
        }
        means
    }
}
