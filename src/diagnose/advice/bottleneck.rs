//! The one-word result of a verdict, which scripts read.

use serde::{Deserialize, Serialize};

use crate::measure::sample::Cause;

/// The kind of problem that slows the schedd down most, or else that keeps its jobs waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Bottleneck {
    None,
    QueueLog,
    /// Users' job logs.
    UserLog,
    EventLog,
    DaemonLog,
    History,
    Spool,
    /// A storm of queries or of edits.
    Queries,
    Clients,
    Cpu,
    /// Other work on the host takes the cores, the memory or the disk.
    Host,
    /// A limit of the schedd keeps jobs from being submitted or from starting.
    Limit,
    /// Jobs wait in the transfer queue.
    Transfers,
    /// There are too many autoclusters.
    Matchmaking,
    Other,
    Unknown,
}

impl Bottleneck {
    /// Returns the bottleneck that a cause stands for, unless there is a storm or a busy disk.
    pub(super) fn of(cause: Cause) -> Self {
        if cause.is_cpu() {
            return Self::Cpu;
        }
        match cause {
            Cause::QueueLog => Self::QueueLog,
            Cause::JobLogs => Self::UserLog,
            Cause::EventLog => Self::EventLog,
            Cause::DaemonLog => Self::DaemonLog,
            Cause::History => Self::History,
            Cause::Spool => Self::Spool,
            Cause::Clients | Cause::RoundTrips => Self::Clients,
            Cause::WaitingForCore | Cause::WaitingForMemory => Self::Host,
            Cause::Unexplained => Self::Unknown,
            _ => Self::Other,
        }
    }

    /// Whether this holds jobs back although the schedd itself may be fine.
    pub fn keeps_jobs_waiting(self) -> bool {
        matches!(self, Self::Limit | Self::Transfers | Self::Matchmaking)
    }

    /// Describes the bottleneck in a few words. Returns `None` where the words of the cause say
    /// more.
    pub(super) fn describe(self) -> Option<&'static str> {
        match self {
            Self::None => Some("nothing slows the schedd down"),
            Self::QueueLog => Some("waiting on the queue disk"),
            Self::UserLog => Some("waiting on job logs"),
            Self::EventLog => Some("waiting on the event log"),
            Self::DaemonLog => Some("waiting on SchedLog"),
            Self::Queries => Some("too many queries or edits"),
            Self::Cpu => Some("out of CPU"),
            Self::Host => Some("the host is busy with other work"),
            Self::Limit => Some("a limit holds jobs back"),
            Self::Transfers => Some("jobs wait to transfer files"),
            Self::Matchmaking => Some("too many autoclusters"),
            Self::Unknown => Some("the cause cannot be seen"),
            Self::History | Self::Spool | Self::Clients | Self::Other => None,
        }
    }
}
