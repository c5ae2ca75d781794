//! Rates and shares from samples. Nothing here touches the outside world.

mod at_risk;
pub mod catalogue;
mod job_logs;
mod process;
mod reading;
mod statistics;
mod storage;
#[cfg(test)]
mod tests;
mod timeline;
mod waits;

use std::collections::BTreeMap;

pub use catalogue::Metric;
pub use reading::{Quality, Reading};
use serde::Serialize;
pub use statistics::{Period, Share, periods};
pub use storage::Storage;
pub use timeline::Timeline;
pub use waits::WaitShares;

use crate::{
    condor::Timed,
    host::Fact,
    probe::submit::SubmitProbe,
    release::Release,
    sample::{JobLog, Notice, State},
};

const NEEDS_TWO_SAMPLES: &str = "waiting for a second sample";

#[derive(Clone, Debug, Serialize)]
pub struct Schedd {
    pub state: State,
    pub trouble: Option<String>,
    pub name: Option<String>,
    pub version: Option<Release>,
    pub pid: Option<i32>,
    /// As `ps` shows it.
    pub process_state: Option<char>,
    pub uptime: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct DagRates {
    pub job: Option<String>,
    pub owner: Option<String>,
    pub startup_delay: Reading,
    pub submit_rate: Reading,
}

/// One window's figures.
#[derive(Clone, Debug)]
pub struct Metrics {
    pub time: f64,
    /// Seconds from the first sample used to the last.
    pub window: f64,
    pub schedd: Schedd,
    pub is_remote: bool,
    pub readings: Readings,
    pub waits: Fact<WaitShares>,
    pub handlers: Fact<Vec<Share>>,
    pub users: Fact<Vec<Share>>,
    pub storage: Vec<Storage>,
    pub job_logs: Vec<JobLog>,
    pub daemon_log_kept_open: Option<bool>,
    pub notices: Vec<Notice>,
    pub dags: Vec<DagRates>,
    pub probe: Option<SubmitProbe>,
    /// Submit commands per second, whatever the number of jobs in each.
    pub submits: Option<f64>,
    /// Job logs that come into use, per second.
    pub new_logs: Option<f64>,
    /// Jobs that start, exit or report, per second.
    pub turnover: f64,
    pub has_parallel_jobs: bool,
    /// Known only when that owner could be near the limit.
    pub largest_owner: Option<(String, u64)>,
    pub syncs_since_start: Option<Timed>,
    pub writeback_delay: Option<f64>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Readings(BTreeMap<&'static str, Reading>);

impl Readings {
    pub fn set(&mut self, metric: &Metric, reading: Reading) {
        self.0.insert(metric.name, reading);
    }

    pub fn get(&self, metric: &Metric) -> Reading {
        self.0.get(metric.name).cloned().unwrap_or_else(|| Reading::measured(Err("not collected".to_owned()), ""))
    }

    /// The value, unless it is stale or unavailable.
    pub fn current(&self, metric: &Metric) -> Option<f64> {
        self.0.get(metric.name)?.current()
    }

    pub fn figure(&self, metric: &Metric) -> String {
        self.get(metric).figure(metric.unit)
    }
}
