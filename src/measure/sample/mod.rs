//! Raw observations of a schedd. Everything shown is derived from them, so live and replayed views
//! agree.
//!
//! The [`Sampler`] runs the sampling loop. For each [`Sample`] it calls every source in turn, and
//! each source fills its own fields. To measure something new, start at [`source::Source`].
//!
//! Recordings store a sample and all that it contains, so the names of those fields and variants
//! must not change.

mod cause;
mod context;
mod known_queue;
mod layout;
mod notice;
mod path_resolver;
mod placeholders;
mod probes;
pub mod recording;
mod redact;
mod sampler;
mod source;
mod sources;
#[cfg(test)]
pub mod testing;
mod user_names;

pub use cause::{Cause, Class};
pub use context::Pace;
pub use known_queue::JobLog;
#[cfg(test)]
pub use known_queue::JobLogTraffic;
pub use notice::{Notice, NoticeKind};
pub use redact::Redactor;
pub use sampler::{SampleListener, Sampler};
use serde::{Deserialize, Serialize};
pub use sources::autoclusters::MANY_AUTOCLUSTERS;
pub use sources::capacity::HostCapacity;
pub use sources::daemon_logs::{LogActivity, LogError};
pub use sources::dags::Dag;
pub use sources::exits::Exits;
pub use sources::halted_daemons::HaltedDaemon;
pub use sources::neighbours::Neighbour;
pub use sources::nfs::NfsActivity;
pub use sources::pressure::Pressure;
pub use sources::queue::{JobBreakdown, QueueActivity};
pub use sources::storage::StoragePlace;
pub use sources::tool_runs::{Tool, ToolRuns};
pub use sources::waits::{Wait, Waits};
#[cfg(test)]
pub use sources::{dags::DagProgress, queue::JobCounts, waits::SampledStall};

use crate::htcondor::Counters;
use crate::htcondor::queue_log::variety::VariedAttribute;
use crate::measure::probe::submit::SubmitProbe;
use crate::os::host::Fact;
use crate::os::host::process::ResourceUsage;

/// Two times that differ by less than this are the same, since JSON rounds them.
const TIME_TOLERANCE_SECONDS: f64 = 0.001;
/// A longer time without an observation is a gap in a recording.
const MAX_GAP_SECONDS: f64 = 65.0;

/// Everything that was observed of the schedd and its host at one moment.
///
/// A part that has a `seconds` field covers the time since the previous sample.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sample {
    /// When the sample was complete, on the clock of [`crate::os::now`].
    pub time: f64,
    /// The seconds since the previous sample, or 0 for the first of a run. Older recordings lack
    /// it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since_previous: Option<f64>,
    pub state: ScheddState,
    /// Why the state is not `Ok`.
    pub trouble: Option<String>,
    /// The schedd's own statistics, if there are new ones since the previous sample.
    pub counters: Option<Counters>,
    /// The CPU, memory and descriptors that the schedd's process uses.
    pub process: Fact<ResourceUsage>,
    /// HTCondor's other daemons that are stopped or blocked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub halted_daemons: Vec<HaltedDaemon>,
    /// What the schedd spent its time on.
    pub waits: Fact<Waits>,
    /// The storage under the schedd's files, and under directories that the queue could move to.
    pub places: Vec<StoragePlace>,
    /// The calls to each NFS mount that the schedd uses.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nfs: Vec<NfsActivity>,
    /// What the queue log tells about submits and job logs.
    pub queue: Fact<QueueActivity>,
    /// When the schedd last counted its jobs, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_count_time: Option<f64>,
    /// The attributes with the most values among idle jobs, while there are many autoclusters.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub varied_attributes: Vec<VariedAttribute>,
    /// What the host has left for more jobs.
    pub capacity: Fact<HostCapacity>,
    /// How long users waited for `condor_submit` and `condor_q`.
    pub tool_runs: Fact<Vec<ToolRuns>>,
    pub pressure: Fact<Pressure>,
    /// The host's busiest other processes, if they were scanned since the previous sample.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub neighbours: Option<Vec<Neighbour>>,
    /// How much the schedd wrote to SchedLog.
    pub daemon_log: Fact<LogActivity>,
    /// Lines of SchedLog and ShadowLog whose meaning is known, and the error of a failed probe.
    pub notices: Vec<Notice>,
    /// The most frequent errors in SchedLog and ShadowLog.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<LogError>,
    /// How the schedd ended, if it is down or has crashed recently.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exits: Option<Exits>,
    pub dags: Vec<Dag>,
    /// The submit probe that finished since the previous sample, if one did.
    pub probe: Option<SubmitProbe>,
    /// The seconds for which the kernel may keep a write in memory only.
    pub writeback_delay: Option<f64>,
    /// Whether the sample was taken from another host than the schedd's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_remote: bool,
}

/// The default fills in the fields that an older recording lacks.
impl Default for Sample {
    fn default() -> Self {
        Self::unavailable("not in this recording")
    }
}

impl Sample {
    /// Whether the schedd was watched without a gap from the sample at `previous_time` to this one.
    pub fn follows(&self, previous_time: f64) -> bool {
        let gap = self.time - previous_time;
        // The waits cover less than the gap if condor-tune itself was suspended.
        let unobserved = self
            .waits
            .as_ref()
            .map_or(0.0, |waits| gap - waits.seconds());
        let is_the_next = match self.since_previous {
            Some(seconds) => (gap - seconds).abs() < TIME_TOLERANCE_SECONDS,
            None => (0.0..MAX_GAP_SECONDS).contains(&gap),
        };
        is_the_next && unobserved < MAX_GAP_SECONDS
    }

    /// Makes a sample that has the schedd's own statistics, and nothing else yet.
    pub fn of_counters(counters: Counters) -> Self {
        Self {
            time: counters.time,
            counters: Some(counters),
            ..Self::unavailable("not measured yet")
        }
    }

    /// Makes a sample in which every part is missing because of `reason`.
    fn unavailable(reason: &str) -> Self {
        Self {
            time: 0.0,
            since_previous: None,
            state: ScheddState::Ok,
            trouble: None,
            counters: None,
            process: Err(reason.to_owned()),
            halted_daemons: Vec::new(),
            waits: Err(reason.to_owned()),
            places: Vec::new(),
            nfs: Vec::new(),
            queue: Err(reason.to_owned()),
            last_count_time: None,
            varied_attributes: Vec::new(),
            capacity: Err(reason.to_owned()),
            tool_runs: Err(reason.to_owned()),
            pressure: Err(reason.to_owned()),
            neighbours: None,
            daemon_log: Err(reason.to_owned()),
            notices: Vec::new(),
            errors: Vec::new(),
            exits: None,
            dags: Vec::new(),
            probe: None,
            writeback_delay: None,
            is_remote: false,
        }
    }
}

/// Whether the schedd runs and answers queries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ScheddState {
    #[default]
    Ok,
    /// A query failed or is overdue, but the schedd is not known to be down.
    Unresponsive,
    /// The schedd has no process, and nothing answers at its address.
    Down,
}
