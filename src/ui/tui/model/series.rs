//! What can be charted, and the values of all of it in one stretch of time.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use ratatui::style::Color;
use strum::VariantArray;

use crate::diagnose::advice::Thresholds;
use crate::diagnose::incident::{Figure, Summary};
use crate::htcondor::queue_log::jobs::JobGroup;
use crate::htcondor::{handler, limit};
use crate::measure::metrics::{
    BudgetBasis, FULL_SHARE, LimitUse, Metric, Metrics, NEAR_SHARE, Quality, Reading, Share,
    catalogue,
};
use crate::measure::sample::Cause;
use crate::os::clock::TimeRange;
use crate::os::units::Unit;
use crate::ui::report::Tone;

/// A smaller share of the schedd's time is charted as zero, which keeps the points small.
const MIN_SHARE: f64 = 0.005;
/// The values from which a figure is drawn as a warning, and as bad.
const WAIT_LEVELS: [f64; 2] = [0.1, 0.4];
const LATENCY_LEVELS: [f64; 2] = [1.0, 5.0];
const LOW_HIT_RATIO: f64 = 0.5;

/// The causes that share a colour in the chart of the time budget, from its bottom up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, VariantArray)]
pub enum Layer {
    QueueLog,
    JobLogs,
    OtherFiles,
    Clients,
    Cpu,
    OtherWaits,
    Unexplained,
}

impl Layer {
    /// Returns `None` for idle time, which is the blank part of the chart.
    pub fn of(cause: Cause) -> Option<Self> {
        Some(match cause {
            Cause::Idle => return None,
            Cause::QueueLog => Self::QueueLog,
            Cause::JobLogs => Self::JobLogs,
            Cause::Clients | Cause::RoundTrips => Self::Clients,
            Cause::Unexplained => Self::Unexplained,
            _ if cause.is_file() => Self::OtherFiles,
            _ if cause.is_cpu() => Self::Cpu,
            _ => Self::OtherWaits,
        })
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::QueueLog => "queue log",
            Self::JobLogs => "job logs",
            Self::OtherFiles => "other files",
            Self::Clients => "clients",
            Self::Cpu => "CPU",
            Self::OtherWaits => "other waits",
            Self::Unexplained => "unexplained",
        }
    }

    pub fn colour(self) -> Color {
        match self {
            Self::QueueLog => Color::Yellow,
            Self::JobLogs => Color::Magenta,
            Self::OtherFiles => Color::Red,
            Self::Clients => Color::Cyan,
            Self::Cpu => Color::LightBlue,
            Self::OtherWaits => Color::Green,
            Self::Unexplained => Color::Indexed(244),
        }
    }
}

/// A figure that changes with time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Series {
    /// The share of time in which the schedd is not idle. It is drawn as a stack of layers.
    Budget,
    Layer(Layer),
    Cause(Cause),
    /// A metric of the catalogue, by its name.
    Metric(&'static str),
    /// Has a value whenever the schedd's waits were sampled.
    AnyWaits,
    User(String),
    Mount(String),
    /// Has a value whenever the schedd's handlers were counted.
    AnyHandlers,
    Handler(String),
    /// The queued jobs of a user.
    JobsOf(String),
    /// The share of a limit that is used, by the limit's name.
    Limit(&'static str),
    /// The time for a request to the disk under a mount point.
    DiskLatency(String),
}

impl Series {
    pub const fn of(metric: &Metric) -> Self {
        Self::Metric(metric.name)
    }

    pub fn metric(&self) -> Option<&'static Metric> {
        let mut all = catalogue::ALL.iter().copied();
        all.find(|metric| *self == Self::of(metric))
    }

    pub fn title(&self) -> String {
        match self {
            Self::Budget | Self::AnyWaits | Self::AnyHandlers => {
                "Where the schedd's time goes".to_owned()
            }
            Self::Layer(layer) => layer.label().to_owned(),
            Self::Cause(cause) => format!("time {}", cause.activity()),
            Self::Metric(name) => self
                .metric()
                .map_or(*name, |metric| metric.label)
                .to_owned(),
            Self::User(user) => format!("waits for {user}"),
            Self::Mount(mount) => format!("waits on {mount}"),
            Self::Handler(name) => handler::plain_name(name),
            Self::JobsOf(user) => format!("jobs of {user}"),
            Self::Limit(name) => {
                let limit = limit::ALL.iter().find(|limit| limit.name == *name);
                format!("use of {}", limit.map_or(*name, |limit| limit.setting()))
            }
            Self::DiskLatency(mount) => format!("disk latency of {mount}"),
        }
    }

    pub fn unit(&self) -> Unit {
        match self {
            Self::Metric(_) => self.metric().map_or(Unit::Count, |metric| metric.unit),
            Self::JobsOf(_) => Unit::Count,
            Self::DiskLatency(_) => Unit::Seconds,
            _ => Unit::Ratio,
        }
    }

    /// Returns the series whose value decides this one's colour. Many fsyncs are no trouble, but
    /// slow ones are.
    pub fn judged_by(&self) -> Self {
        match self.metric() {
            Some(&catalogue::FSYNC_RATE) => Self::of(&catalogue::FSYNC_LATENCY),
            Some(&catalogue::JOB_LOG_OPEN_RATE) => Self::of(&catalogue::JOB_LOG_BUSY),
            _ => self.clone(),
        }
    }

    /// Says how good a value is. A figure that is neither good nor bad gets the accent.
    pub fn tone(&self, value: f64, thresholds: &Thresholds) -> Tone {
        if *self == Self::of(&catalogue::LOG_CACHE_HIT_RATIO) && value < LOW_HIT_RATIO {
            return Tone::Warning;
        }
        match self.levels(thresholds) {
            None => Tone::Accent,
            Some([_, bad]) if value >= bad => Tone::Bad,
            Some([warning, _]) if value >= warning => Tone::Warning,
            Some(_) => Tone::Good,
        }
    }

    /// Returns the values from which the series is a warning, and from which it is bad.
    fn levels(&self, thresholds: &Thresholds) -> Option<[f64; 2]> {
        let duty_levels = [thresholds.duty_warning, thresholds.duty_critical];
        let disk_levels = [thresholds.slow_sync, 10.0 * thresholds.slow_sync];
        match self {
            Self::Budget => Some(duty_levels),
            Self::Cause(cause) if cause.is_work() => None,
            Self::Cause(_) | Self::User(_) | Self::Mount(_) => Some(WAIT_LEVELS),
            Self::Limit(_) => Some([NEAR_SHARE, FULL_SHARE]),
            Self::DiskLatency(_) => Some(disk_levels),
            _ => match *self.metric()? {
                catalogue::DUTY_CYCLE | catalogue::CPU => Some(duty_levels),
                catalogue::FSYNC_LATENCY | catalogue::JOB_LOG_OPEN_LATENCY => Some(disk_levels),
                catalogue::FSYNC_BUSY | catalogue::JOB_LOG_BUSY => Some(WAIT_LEVELS),
                catalogue::SUBMIT_LATENCY | catalogue::QUERY_LATENCY | catalogue::LONGEST_STALL => {
                    Some(LATENCY_LEVELS)
                }
                _ => None,
            },
        }
    }

    /// Returns the series that shows that this one was measured, so that no value means zero.
    fn measured_with(&self) -> Option<Self> {
        match self {
            Self::Layer(_) | Self::Cause(_) => Some(Self::Budget),
            Self::User(_) | Self::Mount(_) => Some(Self::AnyWaits),
            Self::Handler(_) => Some(Self::AnyHandlers),
            _ => None,
        }
    }
}

/// One value of a series, in its unit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Value {
    pub amount: f32,
    pub is_estimate: bool,
}

/// The values of all series in one stretch of time.
#[derive(Clone, Debug)]
pub struct Point {
    pub range: TimeRange,
    /// Sorted by series.
    values: Box<[(Series, Value)]>,
}

impl Point {
    pub fn of(metrics: &Metrics) -> Self {
        let mut values = Values::default();
        for metric in catalogue::ALL {
            values.add_reading(Series::of(metric), &metrics.readings.get(metric));
        }
        if metrics.budget.basis != BudgetBasis::Nothing {
            let parts = metrics.budget.parts();
            values.add_budget(parts.iter().map(|part| (part.cause, part.share)));
        }
        if let Ok(waits) = &metrics.waits {
            values.add(Series::AnyWaits, 0.0);
            values.add_shares(Series::User, &waits.by_user());
            values.add_shares(Series::Mount, &waits.by_mount());
        }
        if let Ok(handlers) = &metrics.handlers {
            values.add(Series::AnyHandlers, 0.0);
            values.add_shares(Series::Handler, handlers);
        }
        values.add_jobs_and_disks(metrics);
        values.into_point(TimeRange::new(
            metrics.time - metrics.window_seconds,
            metrics.time,
        ))
    }

    /// Takes the few series that a store keeps for long times.
    pub fn of_summary(summary: &Summary) -> Self {
        let mut values = Values::default();
        for figure in Figure::VARIANTS {
            let reading = summary.figures.reading(*figure);
            values.add_reading(Series::of(figure.metric()), &reading);
        }
        if let Some(shares) = summary.figures.shares() {
            values.add_budget(shares.into_iter());
        }
        values.into_point(summary.range)
    }

    /// Returns `None` if the series was not measured in this time.
    pub fn value(&self, series: &Series) -> Option<Value> {
        match self.values.binary_search_by(|(other, _)| other.cmp(series)) {
            Ok(position) => Some(self.values[position].1),
            Err(_) => self
                .value(&series.measured_with()?)
                .map(|_| Value::default()),
        }
    }

    /// Makes one point of this and the next, with the means of their values.
    pub fn joined_with(&self, next: &Self) -> Self {
        let range = TimeRange::new(self.range.start, next.range.end);
        let weight = next.range.seconds() / (self.range.seconds() + next.range.seconds());

        let mut values = Values::default();
        for (series, only) in self.values.iter().chain(&next.values) {
            let one = self.value(series).unwrap_or(*only);
            let other = next.value(series).unwrap_or(*only);
            let mean = Value {
                amount: one.amount + (other.amount - one.amount) * weight as f32,
                is_estimate: one.is_estimate || other.is_estimate,
            };
            values.0.insert(series.clone(), mean);
        }
        values.into_point(range)
    }
}

/// Returns how much of a limit is used, if both numbers are known.
pub fn used_share(limit_use: &LimitUse) -> Option<f64> {
    let allowed = limit_use.allowed.filter(|allowed| *allowed > 0.0)?;
    Some(limit_use.current_use()? / allowed)
}

/// Orders limits by their state, and then by how much of them is used.
pub fn by_nearness(one: &LimitUse, other: &LimitUse) -> Ordering {
    let share = |limit_use| used_share(limit_use).unwrap_or(0.0);
    one.state
        .cmp(&other.state)
        .then(share(one).total_cmp(&share(other)))
}

/// The values of a point that is being made.
#[derive(Default)]
struct Values(BTreeMap<Series, Value>);

impl Values {
    fn add(&mut self, series: Series, amount: f64) {
        self.0.entry(series).or_default().amount += amount as f32;
    }

    fn add_reading(&mut self, series: Series, reading: &Reading) {
        if let Some(amount) = reading.current() {
            let value = Value {
                amount: amount as f32,
                is_estimate: reading.quality == Quality::Estimated,
            };
            self.0.insert(series, value);
        }
    }

    fn add_budget(&mut self, shares: impl Iterator<Item = (Cause, f64)>) {
        self.add(Series::Budget, 0.0);
        for (cause, share) in shares {
            if let Some(layer) = Layer::of(cause) {
                self.add(Series::Budget, share);
                self.add(Series::Layer(layer), share);
                self.add(Series::Cause(cause), share);
            }
        }
    }

    fn add_shares(&mut self, series_for: fn(String) -> Series, shares: &[Share]) {
        for entry in shares.iter().filter(|entry| entry.share >= MIN_SHARE) {
            self.add(series_for(entry.name.clone()), entry.share);
        }
    }

    fn add_jobs_and_disks(&mut self, metrics: &Metrics) {
        if let Ok(breakdown) = &metrics.jobs.breakdown {
            for (user, jobs) in breakdown.users_in(JobGroup::Queued) {
                self.add(Series::JobsOf(user.to_owned()), jobs as f64);
            }
        }
        for limit_use in &metrics.limits {
            if let Some(share) = used_share(limit_use) {
                let value = self
                    .0
                    .entry(Series::Limit(limit_use.limit.name))
                    .or_default();
                value.amount = value.amount.max(share as f32);
            }
        }
        for storage in &metrics.storage {
            if let Ok(volume) = &storage.volume {
                let mount = volume.mount.point.display().to_string();
                self.add_reading(Series::DiskLatency(mount), &storage.latency);
            }
        }
    }

    fn into_point(self, range: TimeRange) -> Point {
        Point {
            range,
            values: self.0.into_iter().collect(),
        }
    }
}
