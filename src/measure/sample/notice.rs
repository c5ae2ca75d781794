//! Lines of the daemons' logs whose meaning is known.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The patterns of known lines. A line matches if it contains all the fragments, and the first
/// match decides its meaning.
const PATTERNS: [(&[&str], NoticeKind); 20] = [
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
    (&["Swap space e", "No more jobs"], NoticeKind::OutOfSwap),
    (
        &["jobs in the transfer queue, will not request"],
        NoticeKind::UserTransfersFull,
    ),
];

/// A log line with a known meaning, or the error of a probe.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub meaning: NoticeKind,
    pub line: String,
    /// When the line was written, if that is known.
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
    #[serde(rename = "out of swap")]
    OutOfSwap,
    #[serde(rename = "user's transfers full")]
    UserTransfersFull,
    #[serde(rename = "probe failed")]
    ProbeFailed,
    /// A kind that only a later version of condor-tune knows.
    #[serde(rename = "other", other)]
    Other,
}

impl NoticeKind {
    /// Finds what a line of a daemon's log means, if it matches a known pattern.
    pub fn of_line(line: &str) -> Option<Self> {
        for (fragments, kind) in PATTERNS {
            if fragments.iter().all(|fragment| line.contains(fragment)) {
                return Some(kind);
            }
        }
        None
    }

    pub fn is_about_a_limit(self) -> bool {
        matches!(
            self,
            Self::SubmitRefused | Self::OutOfSwap | Self::UserTransfersFull
        )
    }
}

/// A kind is shown in the same words in which it is stored.
impl fmt::Display for NoticeKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}
