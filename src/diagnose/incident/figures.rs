//! The few figures that are kept for any stretch of time, and that can be added up.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::measure::metrics::{
    BudgetBasis, Metric, Metrics, Quality, Reading, catalogue as metric,
};
use crate::measure::sample::Cause;
use crate::os::units::{MIB, Unit};

const SUBMIT_COMMANDS: Metric = Metric {
    name: "submit_commands",
    label: "submit commands",
    ..metric::SUBMIT_RATE
};
const QUERIES: Metric = Metric {
    name: "queries",
    label: "queries",
    ..metric::SUBMIT_RATE
};

/// A figure that summaries keep. Stores hold these names, so they must not change.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, VariantArray,
)]
#[serde(rename_all = "snake_case")]
pub enum Figure {
    SubmitRate,
    SubmitCommands,
    Queries,
    StartRate,
    JobsQueued,
    JobsRunning,
    SubmitLatency,
    QueryLatency,
    FsyncRate,
    FsyncLatency,
    DutyCycle,
    Memory,
    CpuPressure,
    IoPressure,
}

impl Figure {
    pub fn metric(self) -> &'static Metric {
        match self {
            Self::SubmitRate => &metric::SUBMIT_RATE,
            Self::SubmitCommands => &SUBMIT_COMMANDS,
            Self::Queries => &QUERIES,
            Self::StartRate => &metric::START_RATE,
            Self::JobsQueued => &metric::JOBS_QUEUED,
            Self::JobsRunning => &metric::JOBS_RUNNING,
            Self::SubmitLatency => &metric::SUBMIT_LATENCY,
            Self::QueryLatency => &metric::QUERY_LATENCY,
            Self::FsyncRate => &metric::FSYNC_RATE,
            Self::FsyncLatency => &metric::FSYNC_LATENCY,
            Self::DutyCycle => &metric::DUTY_CYCLE,
            Self::Memory => &metric::MEMORY,
            Self::CpuPressure => &metric::CPU_PRESSURE,
            Self::IoPressure => &metric::IO_PRESSURE,
        }
    }

    /// Whether the figure is about what users ask of the schedd, and not about how it copes.
    pub fn is_load(self) -> bool {
        self <= Self::JobsRunning
    }

    /// Returns how many times as large one value is as the other, whichever is larger. Values that
    /// are too small to matter count as equal.
    pub fn factor_between(self, one: f64, other: f64) -> f64 {
        let negligible = match self.metric().unit {
            Unit::Seconds if self == Self::FsyncLatency => 0.002,
            Unit::Seconds => 0.03,
            Unit::Ratio => 0.1,
            Unit::PerSecond => 0.5,
            Unit::Count => 100.0,
            Unit::Bytes | Unit::BytesPerSecond => 100.0 * MIB as f64,
        };
        one.max(other).max(negligible) / one.min(other).max(negligible)
    }

    fn reading(self, metrics: &Metrics) -> Reading {
        match self {
            Self::SubmitCommands => {
                Reading::measured(metrics.submit_command_rate.ok_or_else(String::new), "")
            }
            Self::Queries => {
                let is_counted = metrics.handlers.as_ref().map_err(Clone::clone);
                Reading::measured(is_counted.map(|_| metrics.work.queries), "")
            }
            _ => metrics.readings.get(self.metric()),
        }
    }
}

/// The mean of a figure over the time in which it was known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Mean {
    value: f32,
    seconds: f32,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_estimate: bool,
}

impl Mean {
    fn add(&mut self, other: Self) {
        self.seconds += other.seconds;
        if self.seconds > 0.0 {
            self.value += (other.value - self.value) * other.seconds / self.seconds;
        }
        self.is_estimate |= other.is_estimate;
    }
}

/// The time budget and the figures of some stretch of time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    /// The seconds for which there is a time budget.
    budget_seconds: f32,
    /// The seconds for which the schedd's waits were sampled.
    sampled_seconds: f32,
    /// The seconds of each cause other than idle time.
    causes: BTreeMap<Cause, f32>,
    means: BTreeMap<Figure, Mean>,
}

impl Figures {
    pub fn of(metrics: &Metrics) -> Self {
        let seconds = metrics.window_seconds as f32;
        let mut figures = Self::default();
        if metrics.budget.basis == BudgetBasis::Sampled {
            figures.sampled_seconds = seconds;
        }
        if metrics.budget.basis != BudgetBasis::Nothing {
            figures.budget_seconds = seconds;
            for part in metrics.budget.parts() {
                if part.cause != Cause::Idle && part.share > 0.0 {
                    figures
                        .causes
                        .insert(part.cause, part.share as f32 * seconds);
                }
            }
        }

        for figure in Figure::VARIANTS {
            let reading = figure.reading(metrics);
            if let Some(value) = reading.current() {
                let mean = Mean {
                    value: value as f32,
                    seconds,
                    is_estimate: reading.quality == Quality::Estimated,
                };
                figures.means.insert(*figure, mean);
            }
        }
        figures
    }

    pub fn total<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut total = Self::default();
        for part in parts {
            total.add(part);
        }
        total
    }

    pub fn add(&mut self, other: &Self) {
        self.budget_seconds += other.budget_seconds;
        self.sampled_seconds += other.sampled_seconds;
        for (cause, seconds) in &other.causes {
            *self.causes.entry(*cause).or_default() += seconds;
        }
        for (figure, mean) in &other.means {
            self.means.entry(*figure).or_default().add(*mean);
        }
    }

    pub fn value(&self, figure: Figure) -> Option<f64> {
        Some(self.means.get(&figure)?.value.into())
    }

    pub fn reading(&self, figure: Figure) -> Reading {
        const SOURCE: &str = "the mean over that time";
        match self.means.get(&figure) {
            None => Reading::unavailable("not measured in that time", SOURCE),
            Some(mean) if mean.is_estimate => Reading::estimated(Ok(mean.value.into()), SOURCE),
            Some(mean) => Reading::measured(Ok(mean.value.into()), SOURCE),
        }
    }

    /// Returns the share of the time of each cause other than idle time, the largest first.
    /// Returns `None` if there is no time budget.
    pub fn shares(&self) -> Option<Vec<(Cause, f64)>> {
        if self.budget_seconds <= 0.0 {
            return None;
        }
        let mut shares = Vec::new();
        for (cause, seconds) in &self.causes {
            shares.push((*cause, f64::from(seconds / self.budget_seconds)));
        }
        shares.sort_by(|(_, one), (_, other)| other.total_cmp(one));
        Some(shares)
    }

    pub fn sampled_seconds(&self) -> f64 {
        self.sampled_seconds.into()
    }
}
