//! What the schedd can spend its time on.

use serde::{Deserialize, Serialize};

/// The role that a file has for the schedd or, where no file is involved, the rough kind of
/// activity. [`Cause`] divides the schedd's time more finely.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    QueueLog,
    Spool,
    History,
    /// SchedLog, its lock, and the other files in `LOG`.
    DaemonLog,
    /// The global log that `EVENT_LOG` names.
    EventLog,
    /// A log that a job names with `log =`, or a DAG's node log.
    JobLog,
    Network,
    Cpu,
    Idle,
    Other,
}

impl Class {
    /// Returns the short name for tables and sentences.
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

    /// Returns the cause of a wait of which only the class is known.
    pub fn cause(self) -> Cause {
        match self {
            Self::QueueLog => Cause::QueueLog,
            Self::Spool => Cause::Spool,
            Self::History => Cause::History,
            Self::DaemonLog => Cause::DaemonLog,
            Self::EventLog => Cause::EventLog,
            Self::JobLog => Cause::JobLogs,
            Self::Network => Cause::RoundTrips,
            Self::Cpu => Cause::CpuOther,
            Self::Idle => Cause::Idle,
            Self::Other => Cause::Unexplained,
        }
    }
}

/// One part of the time budget. Every moment of the schedd's time has exactly one cause.
///
/// The file causes and the CPU causes must each stay together, because [`Cause::is_file`] and
/// [`Cause::is_cpu`] test for a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(strum::VariantArray))]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    QueueLog,
    JobLogs,
    EventLog,
    DaemonLog,
    History,
    Spool,
    /// Files other than logs that the schedd uses as their owner, such as proxies and executables.
    UserFiles,
    /// Files that are not known to be the schedd's or a user's.
    OtherFiles,
    /// Waits for a peer that is slow to send or to read.
    Clients,
    /// The quick waits within an ordinary exchange with a peer.
    RoundTrips,
    /// Waits for `condor_procd`, for a fork, or for a child process.
    ProcdAndForks,
    /// Waits for DNS, or for a directory service such as LDAP.
    NameLookups,
    CpuSubmits,
    CpuEdits,
    CpuQueries,
    CpuMatchmaking,
    CpuRunningJobs,
    CpuPeriodicExpressions,
    CpuCompaction,
    CpuOther,
    /// The schedd is ready to run, but gets no CPU core.
    WaitingForCore,
    /// Waits in page faults and in calls that manage memory.
    WaitingForMemory,
    /// The process is stopped by a signal or a debugger, or its cgroup is frozen.
    Stopped,
    /// The schedd waits for work in its main loop.
    Idle,
    /// Time that no other cause accounts for.
    Unexplained,
}

impl Cause {
    /// Returns the words that complete "The schedd spends 40% of its time ...".
    pub fn activity(self) -> &'static str {
        match self {
            Self::QueueLog => "waiting for the queue log",
            Self::JobLogs => "waiting for job logs",
            Self::EventLog => "waiting for the event log",
            Self::DaemonLog => "waiting for its own log",
            Self::History => "waiting for history files",
            Self::Spool => "waiting for files in SPOOL",
            Self::UserFiles => "waiting for users' files other than logs",
            Self::OtherFiles => "waiting for other files",
            Self::Clients => "waiting for slow clients",
            Self::RoundTrips => "in round trips with clients",
            Self::ProcdAndForks => "waiting for the procd and for forks",
            Self::NameLookups => "waiting for name lookups",
            Self::CpuSubmits => "on CPU for submits",
            Self::CpuEdits => "on CPU for edits of jobs",
            Self::CpuQueries => "on CPU for queries",
            Self::CpuMatchmaking => "on CPU for matchmaking",
            Self::CpuRunningJobs => "on CPU for starting and ending jobs",
            Self::CpuPeriodicExpressions => "on CPU for periodic expressions",
            Self::CpuCompaction => "on CPU for compacting the queue log",
            Self::CpuOther => "on CPU for other work",
            Self::WaitingForCore => "waiting for a free core",
            Self::WaitingForMemory => "waiting for memory",
            Self::Stopped => "stopped or frozen",
            Self::Idle => "idle",
            Self::Unexplained => "on something that cannot be seen",
        }
    }

    /// Returns the short name for tables and legends.
    pub fn label(self) -> &'static str {
        match self {
            Self::QueueLog => "queue log",
            Self::JobLogs => "job logs",
            Self::EventLog => "event log",
            Self::DaemonLog => "daemon log",
            Self::History => "history",
            Self::Spool => "spool",
            Self::UserFiles => "users' files",
            Self::OtherFiles => "other files",
            Self::Clients => "slow clients",
            Self::RoundTrips => "round trips",
            Self::ProcdAndForks => "procd and forks",
            Self::NameLookups => "name lookups",
            Self::CpuSubmits => "CPU: submits",
            Self::CpuEdits => "CPU: edits",
            Self::CpuQueries => "CPU: queries",
            Self::CpuMatchmaking => "CPU: matchmaking",
            Self::CpuRunningJobs => "CPU: running jobs",
            Self::CpuPeriodicExpressions => "CPU: periodic policy",
            Self::CpuCompaction => "CPU: compaction",
            Self::CpuOther => "CPU: other",
            Self::WaitingForCore => "waiting for a core",
            Self::WaitingForMemory => "waiting for memory",
            Self::Stopped => "stopped",
            Self::Idle => "idle",
            Self::Unexplained => "unexplained",
        }
    }

    /// Tells whether this is a wait for a file of any kind.
    pub fn is_file(self) -> bool {
        (Self::QueueLog..=Self::OtherFiles).contains(&self)
    }

    /// Tells whether this is time in which the schedd runs on a CPU.
    pub fn is_cpu(self) -> bool {
        (Self::CpuSubmits..=Self::CpuOther).contains(&self)
    }

    /// Tells whether this is useful work, as opposed to a wait for something that should be quick.
    pub fn is_work(self) -> bool {
        self.is_cpu() || self == Self::RoundTrips
    }
}
