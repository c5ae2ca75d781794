//! What the schedd can spend its time on.

use serde::{Deserialize, Serialize};

/// What a file is to the schedd, or roughly what else it spends time on. [`Cause`] is finer.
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

    /// The cause of a wait of which no more is known than this.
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

/// One part of the time budget. Every moment of the schedd's time has exactly one.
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
    OtherFiles,
    /// Waits for a peer that is slow to send or to read.
    Clients,
    /// The quick waits within an ordinary exchange with a peer.
    RoundTrips,
    ProcdAndForks,
    NameLookups,
    CpuSubmits,
    CpuEdits,
    CpuQueries,
    CpuMatchmaking,
    CpuRunningJobs,
    CpuPeriodicExpressions,
    CpuCompaction,
    CpuOther,
    WaitingForCore,
    WaitingForMemory,
    Stopped,
    Idle,
    Unexplained,
}

impl Cause {
    /// It completes "The schedd spends 40% of its time ...".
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

    pub fn is_file(self) -> bool {
        (Self::QueueLog..=Self::OtherFiles).contains(&self)
    }

    pub fn is_cpu(self) -> bool {
        (Self::CpuSubmits..=Self::CpuOther).contains(&self)
    }

    /// Serving clients, as opposed to waiting for something that should be quick.
    pub fn is_work(self) -> bool {
        self.is_cpu() || self == Self::RoundTrips
    }
}
