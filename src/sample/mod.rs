//! Raw observations. Everything shown is derived from these, so live and replayed views agree.

mod collector;
mod daemon_logs;
mod dags;
mod layout;
mod log_traffic;
mod probes;
mod query;
mod queue;
pub mod recording;
mod redact;
mod storage;
#[cfg(test)]
pub mod testing;
mod waits;

use std::{path::PathBuf, sync::Arc};

pub use collector::{Collector, Pace};
pub use redact::Redactor;
use serde::{Deserialize, Serialize};

use crate::{
    condor::Counters,
    host::{Fact, disks::Disk, mounts::Volume, process::Usage},
    probe::submit::SubmitProbe,
};

/// Parts with a `seconds` field cover the time since the sample before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sample {
    pub time: f64,
    pub state: State,
    /// Why the state is not `Ok`.
    pub trouble: Option<String>,
    /// Only if new since the sample before.
    pub counters: Option<Counters>,
    pub process: Fact<Usage>,
    pub waits: Fact<Waits>,
    pub places: Vec<Place>,
    pub queue: Fact<QueueActivity>,
    pub daemon_log: Fact<LogActivity>,
    /// Lines of the schedd's and shadows' logs that tell of slow or failing I/O.
    pub notices: Vec<Notice>,
    pub dags: Vec<Dag>,
    pub probe: Option<SubmitProbe>,
    pub writeback_delay: Option<f64>,
    /// It was taken from another host.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_remote: bool,
}

impl Default for Sample {
    fn default() -> Self {
        Self::without("not in this recording")
    }
}

impl Sample {
    /// With every part missing, for `reason`.
    fn without(reason: &str) -> Self {
        let absent = || reason.to_owned();
        Self {
            time: 0.0,
            state: State::Ok,
            trouble: None,
            counters: None,
            process: Err(absent()),
            waits: Err(absent()),
            places: Vec::new(),
            queue: Err(absent()),
            daemon_log: Err(absent()),
            notices: Vec::new(),
            dags: Vec::new(),
            probe: None,
            writeback_delay: None,
            is_remote: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Ok,
    Unresponsive,
    Down,
}

/// What a file is to the schedd, or what else it spends time on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    QueueLog,
    Spool,
    History,
    DaemonLog,
    EventLog,
    JobLog,
    Network,
    Cpu,
    Idle,
    Other,
}

impl Class {
    pub fn label(self) -> &'static str {
        match self {
            Self::QueueLog => "queue log",
            Self::Spool => "spool",
            Self::History => "history",
            Self::DaemonLog => "daemon log",
            Self::EventLog => "event log",
            Self::JobLog => "job log",
            Self::Network => "network",
            Self::Cpu => "CPU",
            Self::Idle => "idle",
            Self::Other => "other",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Waits {
    /// How many times we looked.
    pub looks: u64,
    pub spent: Vec<(Wait, f64)>,
    /// The part of the CPU time that fell between two calls on users' files.
    #[serde(default)]
    pub cpu_amid_job_logs: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Wait {
    pub class: Class,
    pub call: String,
    pub path: Option<String>,
    pub owner: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub class: Class,
    pub path: PathBuf,
    pub volume: Fact<Volume>,
    /// When `volume` was read.
    pub time: f64,
    pub disk: Option<Disk>,
    /// Seconds for which its file system has not answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hung_for: Option<f64>,
    /// The admin named it as a place for the queue.
    #[serde(default)]
    pub offered: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct QueueActivity {
    /// Zero on a first look, and after a compaction.
    pub seconds: f64,
    pub appended_bytes: u64,
    /// Transactions that added jobs.
    pub submits: u64,
    pub parallel_submits: u64,
    /// Logs that were not in use before.
    pub new_logs: u64,
    /// Of job logs, by the schedd.
    pub traffic: Traffic,
    /// False if `traffic` comes from replaying the submits through a model of the cache.
    pub traffic_measured: bool,
    /// Job logs that the schedd has open.
    pub held_open: Option<usize>,
    pub logs_in_use: usize,
    /// The busiest of the logs in use.
    pub logs: Vec<JobLog>,
    /// Taken only while the settings put jobs at risk, or an owner could be near the limit.
    pub census: Option<Census>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    pub opens: u64,
    pub writes: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobLog {
    pub path: Arc<str>,
    pub owner: Option<Arc<str>>,
    pub events: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Census {
    pub jobs: u64,
    /// Submitted within the kernel's write-back delay.
    pub recent_jobs: u64,
    /// The log was written anew within that delay, or it cannot be told when.
    pub recently_compacted: bool,
    /// With their number of jobs.
    pub largest_owner: Option<(String, u64)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LogActivity {
    /// Zero on a first look, and after a rotation.
    pub seconds: f64,
    pub lines: u64,
    pub bytes: u64,
    /// Unknown without root.
    pub kept_open: Option<bool>,
    /// These two show only at D_FULLDEBUG.
    pub cache_lookups: u64,
    pub cache_hits: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub meaning: String,
    pub line: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dag {
    pub pid: i32,
    pub job: Option<String>,
    pub owner: Option<String>,
    pub progress: Fact<DagProgress>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DagProgress {
    /// Whole seconds from its start to its first submit.
    pub startup_delay: Option<f64>,
    pub seconds: f64,
    pub submits: u64,
}
