//! Lines of the daemons' logs whose meaning is known.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Fragments that a line must all have, and what it then means.
const SIGNS: [(&[&str], NoticeKind); 18] = [
    (
        &["Transaction::Commit()", " took"],
        NoticeKind::SlowQueueDisk,
    ),
    (&["CommitTransaction() took"], NoticeKind::SlowBulkAction),
    (&["doWriteEvent()", " took"], NoticeKind::SlowJobLog),
    (&["lock_file() took"], NoticeKind::SlowLock),
    (
        &["waiting for a lock to its log file"],
        NoticeKind::ContendedDaemonLog,
    ),
    (&["appears hung"], NoticeKind::HungChild),
    (
        &["About to rotate ClassAd log"],
        NoticeKind::QueueLogCompacted,
    ),
    (&["reached max workers"], NoticeKind::OutOfQueryWorkers),
    (&["Saw slow DNS query"], NoticeKind::SlowDns),
    (&["failed, errno"], NoticeKind::IoError),
    (&["fsync() failed"], NoticeKind::IoError),
    (&["WriteUserLog", "failed"], NoticeKind::JobLogEventLost),
    (&["ERROR saving to history"], NoticeKind::HistoryEntryLost),
    (&["Detected unterminated"], NoticeKind::DamagedQueueLog),
    (&["corrupt log record"], NoticeKind::DamagedQueueLog),
    (&["submit failed"], NoticeKind::SubmitRefused),
    (&["rejecting attempt"], NoticeKind::SubmitRefused),
    (&["NewCluster(): fail"], NoticeKind::SubmitRefused),
];

/// A log line with a known meaning, or the error of a probe.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub meaning: NoticeKind,
    pub line: String,
    /// When it was written, if that can be told.
    #[serde(default)]
    pub time: Option<f64>,
}

/// What a [`Notice`] means. Recordings and the JSON output store these words, so they must stay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NoticeKind {
    #[serde(rename = "slow queue disk")]
    SlowQueueDisk,
    #[serde(rename = "slow bulk remove or hold")]
    SlowBulkAction,
    #[serde(rename = "slow job log")]
    SlowJobLog,
    #[serde(rename = "slow lock")]
    SlowLock,
    #[serde(rename = "contended daemon log")]
    ContendedDaemonLog,
    #[serde(rename = "hung child")]
    HungChild,
    #[serde(rename = "queue log compacted")]
    QueueLogCompacted,
    #[serde(rename = "out of query workers")]
    OutOfQueryWorkers,
    #[serde(rename = "slow DNS")]
    SlowDns,
    #[serde(rename = "I/O error")]
    IoError,
    #[serde(rename = "job-log event lost")]
    JobLogEventLost,
    #[serde(rename = "history entry lost")]
    HistoryEntryLost,
    #[serde(rename = "damaged queue log")]
    DamagedQueueLog,
    #[serde(rename = "submit refused")]
    SubmitRefused,
    #[serde(rename = "probe failed")]
    ProbeFailed,
    /// A later version recorded it.
    #[serde(rename = "other", other)]
    Other,
}

impl NoticeKind {
    /// What a line of a daemon's log means, if it is one that we know.
    pub fn of_line(line: &str) -> Option<Self> {
        for (fragments, kind) in SIGNS {
            if fragments.iter().all(|fragment| line.contains(fragment)) {
                return Some(kind);
            }
        }
        None
    }
}

impl fmt::Display for NoticeKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}
