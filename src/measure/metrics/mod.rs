//! Rates and shares from samples. Nothing here touches the outside world.

mod at_risk;
mod budget;
pub mod catalogue;
mod combined;
mod dags;
mod errors;
mod host;
mod job_logs;
mod process;
mod reading;
mod statistics;
mod storage;
#[cfg(test)]
mod tests;
mod timeline;
mod tool_runs;
mod waits;
mod window;
mod work;

use std::collections::BTreeMap;

pub use budget::{Basis, Budget, Part};
pub use catalogue::Metric;
pub use host::{NfsMount, Survey};
pub use reading::{Quality, Reading};
use serde::Serialize;
pub use statistics::{Period, Share, periods};
pub use storage::Storage;
pub use timeline::Timeline;
pub use tool_runs::UserRuns;
pub use waits::{Stall, WaitShare, WaitShares, totals};
pub use work::Work;

use crate::htcondor::Timed;
use crate::htcondor::release::Release;
use crate::measure::probe::submit::SubmitProbe;
use crate::measure::sample::{Exits, HaltedDaemon, JobLog, LogError, Notice, NoticeKind, State};
use crate::os::host::Fact;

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
    /// By its cgroup.
    pub is_frozen: bool,
    pub uptime: Option<f64>,
    /// While it is down, or has lately crashed.
    pub exits: Option<Exits>,
}

impl Schedd {
    pub fn is_stopped(&self) -> bool {
        self.is_frozen || matches!(self.process_state, Some('T' | 't'))
    }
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
    pub budget: Budget,
    pub waits: Fact<WaitShares>,
    pub longest_stall: Option<Stall>,
    /// Seconds up to now in which the schedd has not run at all.
    pub motionless_for: f64,
    /// The master's other daemons that have not run for some seconds, and are not just idle.
    pub stuck_daemons: Vec<HaltedDaemon>,
    pub work: Work,
    /// The real runs of `condor_submit` and of `condor_q`, by user.
    pub submit_runs: Fact<Vec<UserRuns>>,
    pub query_runs: Fact<Vec<UserRuns>>,
    pub nfs: Vec<NfsMount>,
    /// The newest look at the host's other processes.
    pub survey: Option<Survey>,
    /// Of the last minutes, the most frequent first.
    pub errors: Vec<LogError>,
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
    /// A lower bound where their count was cut short.
    pub logs_known_in_use: usize,
    pub has_parallel_jobs: bool,
    /// Known only when that owner could be near the limit.
    pub largest_owner: Option<(String, u64)>,
    pub syncs_since_start: Option<Timed>,
    pub writeback_delay: Option<f64>,
    /// The schedd has one counter for all of its syncs.
    pub syncs_only_the_queue: bool,
}

impl Metrics {
    /// Those that were written in the window or the minute before it, the newest first.
    pub fn recent_notices(&self, meaning: NoticeKind) -> impl Iterator<Item = &Notice> {
        let since = self.time - self.window - 60.0;
        self.notices
            .iter()
            .rev()
            .filter(move |notice| notice.meaning == meaning && notice.time >= Some(since))
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Readings(BTreeMap<&'static str, Reading>);

impl Readings {
    pub fn set(&mut self, metric: &Metric, reading: Reading) {
        self.0.insert(metric.name, reading);
    }

    pub fn get(&self, metric: &Metric) -> Reading {
        self.0
            .get(metric.name)
            .cloned()
            .unwrap_or_else(|| Reading::measured(Err("not collected".to_owned()), ""))
    }

    /// The value, unless it is stale or unavailable.
    pub fn current(&self, metric: &Metric) -> Option<f64> {
        self.0.get(metric.name)?.current()
    }

    pub fn figure(&self, metric: &Metric) -> String {
        self.get(metric).figure(metric.unit)
    }
}
