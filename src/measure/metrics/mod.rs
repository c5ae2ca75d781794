//! Turns samples into rates, shares and the time budget. Nothing here does any I/O.
//!
//! A [`Timeline`] collects samples, and derives [`Metrics`] from a window of them. To add a metric,
//! describe it in [`catalogue`] and set its reading in the file for its source.

mod at_risk;
mod budget;
pub mod catalogue;
mod combined;
mod counter_span;
mod dags;
mod errors;
mod host;
mod job_logs;
mod jobs;
mod limits;
mod process;
mod reading;
mod share;
mod statistics;
mod storage;
#[cfg(test)]
mod tests;
mod timeline;
mod tool_runs;
mod waits;
mod window;
mod work;

pub use budget::{Budget, BudgetBasis, BudgetPart};
pub use catalogue::Metric;
pub use counter_span::{Period, periods};
pub use dags::DagRates;
pub use host::{NeighbourList, NfsMount};
pub use jobs::{JobDetails, RecentRuns};
pub use limits::{FULL_SHARE, LOCAL_UNIVERSES, LimitState, LimitUse, NEAR_SHARE};
pub use reading::{Quality, Reading, Readings};
use serde::Serialize;
pub use share::Share;
pub use storage::Storage;
pub use timeline::{RECENT_SECONDS, Timeline};
pub use tool_runs::UserRuns;
pub use waits::{LongestStall, WaitShare, WaitShares, totals_by_key};
pub use work::Work;

use crate::htcondor::TimedCount;
use crate::htcondor::release::Release;
use crate::measure::probe::submit::SubmitProbe;
use crate::measure::sample::{
    Exits, HaltedDaemon, HostCapacity, JobLog, LogError, Notice, NoticeKind, ScheddState,
};
use crate::os::clock::WallTime;
use crate::os::host::Fact;

/// Stands among the users for all commands that came without a name, as those of `condor_q` do.
pub const ANONYMOUS_CLIENTS: &str = "anonymous clients";
/// The reason that a rate is unavailable at the start of a window.
const NEEDS_TWO_SAMPLES: &str = "waiting for a second sample";
/// The source of every figure that comes from sampling the schedd's system calls.
const SAMPLED_SYSCALLS: &str = "/proc/PID/syscall, sampled";
/// A notice still counts as recent if it was written this long before the window began.
const NOTICE_MARGIN_SECONDS: f64 = 60.0;

/// Which schedd this is, and what state it is in at the end of the window.
#[derive(Clone, Debug, Serialize)]
pub struct ScheddStatus {
    pub state: ScheddState,
    /// Why the state is not `Ok`.
    pub trouble: Option<String>,
    pub name: Option<String>,
    pub version: Option<Release>,
    pub pid: Option<i32>,
    /// The letter that `ps` shows for the state of the process.
    pub process_state: Option<char>,
    /// Whether the schedd's cgroup is frozen.
    pub is_frozen: bool,
    /// Seconds since the schedd started. It is unknown while the schedd does not answer.
    pub uptime: Option<f64>,
    /// How the schedd ended. It is set only while the schedd is down, or after a recent crash.
    pub exits: Option<Exits>,
}

impl ScheddStatus {
    /// Whether a signal, a debugger or the cgroup freezer keeps the process from running.
    pub fn is_stopped(&self) -> bool {
        self.is_frozen || matches!(self.process_state, Some('T' | 't'))
    }
}

/// Everything that is known about one window of samples.
#[derive(Clone, Debug)]
pub struct Metrics {
    /// When the window ends, in seconds since 1970.
    pub time: f64,
    /// Seconds from the first sample of the window to the last.
    pub window_seconds: f64,
    pub schedd: ScheddStatus,
    /// Whether the schedd is on another host.
    pub is_remote: bool,
    /// One reading for each metric of the catalogue.
    pub readings: Readings,
    pub budget: Budget,
    pub waits: Fact<WaitShares>,
    pub longest_stall: Option<LongestStall>,
    /// For how many seconds, up to now, the schedd's process has not run at all.
    pub seconds_without_running: f64,
    /// The master's other daemons that have not run for some seconds, and are not just idle.
    pub stuck_daemons: Vec<HaltedDaemon>,
    pub work: Work,
    /// The real runs of `condor_submit`, by user.
    pub submit_runs: Fact<Vec<UserRuns>>,
    /// The real runs of `condor_q`, by user.
    pub query_runs: Fact<Vec<UserRuns>>,
    pub nfs: Vec<NfsMount>,
    /// The newest list of the host's other processes. It can be older than the window.
    pub neighbours: Option<NeighbourList>,
    /// The errors in the daemons' logs over the whole timeline, the most frequent first.
    pub errors: Vec<LogError>,
    /// The time in each of the schedd's handlers, by the schedd's own counters.
    pub handlers: Fact<Vec<Share>>,
    /// The time spent on each user's commands, by the schedd's own counters.
    pub users: Fact<Vec<Share>>,
    pub storage: Vec<Storage>,
    /// The busiest of the job logs in use.
    pub job_logs: Vec<JobLog>,
    /// Whether the schedd keeps SchedLog open between writes.
    pub daemon_log_kept_open: Option<bool>,
    /// The last notices of the whole timeline, the oldest first.
    pub notices: Vec<Notice>,
    pub dags: Vec<DagRates>,
    /// The newest submit probe. It can be older than the window.
    pub probe: Option<SubmitProbe>,
    /// Submit commands per second, whatever the number of jobs in each.
    pub submit_command_rate: Option<f64>,
    /// Job logs that come into use, per second.
    pub new_job_log_rate: Option<f64>,
    /// The number of job logs in use. It is a lower bound if the count was cut short.
    pub logs_known_in_use: usize,
    /// Whether a parallel-universe job was submitted during the timeline.
    pub has_parallel_jobs: bool,
    pub jobs: JobDetails,
    /// The use of each limit that is set and can be measured.
    pub limits: Vec<LimitUse>,
    /// What the host has left for more jobs.
    pub capacity: Fact<HostCapacity>,
    /// When the schedd last read its config, if it has said.
    pub reconfigured: Option<WallTime>,
    /// The number and the total time of the schedd's fsyncs since it started.
    pub syncs_since_start: Option<TimedCount>,
    /// Seconds for which the kernel may keep a write in memory only.
    pub writeback_delay: Option<f64>,
    /// Whether all fsyncs are of the queue log. This matters because the schedd has one counter for
    /// the fsyncs of all its files.
    pub syncs_only_the_queue: bool,
}

impl Metrics {
    /// Returns the notices of one kind that were written in the window or in the minute before it,
    /// the newest first.
    pub fn recent_notices(&self, kind: NoticeKind) -> impl Iterator<Item = &Notice> {
        let window_start = self.time - self.window_seconds;
        self.notices
            .iter()
            .rev()
            .filter(move |notice| notice.meaning == kind)
            .filter(move |notice| is_recent(notice, window_start, self.reconfigured))
    }
}

/// Tells whether a notice may describe the present. What a limit did before a reconfig does not,
/// since that may have raised the limit.
fn is_recent(notice: &Notice, window_start: f64, reconfigured: Option<WallTime>) -> bool {
    let Some(time) = notice.time else {
        return false;
    };
    // Both times are in whole seconds, and the same second counts as before.
    let is_from_old_config =
        reconfigured.is_some_and(|reconfig| reconfig.seconds_until(time) < 0.5);
    if notice.meaning.is_about_a_limit() && is_from_old_config {
        return false;
    }
    time >= window_start - NOTICE_MARGIN_SECONDS
}
