//! Raw observations. Everything shown is derived from these, so live and replayed views agree.

mod cause;
mod context;
mod known_queue;
mod layout;
mod notice;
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
pub use notice::{Notice, NoticeKind};
pub use redact::Redactor;
pub use sampler::{Listener, Sampler};
use serde::{Deserialize, Serialize};
pub use sources::daemon_logs::{LogActivity, LogError};
pub use sources::dags::Dag;
pub use sources::exits::Exits;
pub use sources::halted_daemons::HaltedDaemon;
pub use sources::neighbours::Neighbour;
pub use sources::nfs::NfsActivity;
pub use sources::pressure::Pressure;
pub use sources::queue::{JobLog, QueueActivity};
pub use sources::storage::Place;
pub use sources::tool_runs::{Tool, ToolRuns};
pub use sources::waits::{Wait, Waits};
#[cfg(test)]
pub use sources::{
    dags::DagProgress,
    queue::{JobCounts, Traffic},
    waits::Stall,
};

use crate::htcondor::Counters;
use crate::measure::probe::submit::SubmitProbe;
use crate::os::host::Fact;
use crate::os::host::process::Usage;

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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub halted_daemons: Vec<HaltedDaemon>,
    pub waits: Fact<Waits>,
    pub places: Vec<Place>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nfs: Vec<NfsActivity>,
    pub queue: Fact<QueueActivity>,
    pub tool_runs: Fact<Vec<ToolRuns>>,
    pub pressure: Fact<Pressure>,
    /// Only when the host's processes were surveyed since the sample before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub neighbours: Option<Vec<Neighbour>>,
    pub daemon_log: Fact<LogActivity>,
    /// Lines of the schedd's and shadows' logs that tell of slow or failing I/O.
    pub notices: Vec<Notice>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<LogError>,
    /// Only while the schedd is down, or has lately crashed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exits: Option<Exits>,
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
            halted_daemons: Vec::new(),
            waits: Err(absent()),
            places: Vec::new(),
            nfs: Vec::new(),
            queue: Err(absent()),
            tool_runs: Err(absent()),
            pressure: Err(absent()),
            neighbours: None,
            daemon_log: Err(absent()),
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    #[default]
    Ok,
    Unresponsive,
    Down,
}
