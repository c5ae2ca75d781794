//! How a change ended.

use serde::Serialize;

use super::history::Status;
use super::relocate::{Conclusion, Ending, Reconnects};

/// `alarms` are sentences about what the admin must see to, such as a schedd that is down.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
pub enum Outcome {
    Unchanged,
    /// `id` is absent if only a reconfig was needed.
    Confirmed {
        id: Option<u64>,
        /// After a restart under running jobs.
        #[serde(skip_serializing_if = "Option::is_none")]
        reconnects: Option<Reconnects>,
    },
    Unconfirmed {
        id: Option<u64>,
        reason: String,
    },
    Rehearsed {
        id: Option<u64>,
    },
    /// It stands, but all is not well.
    Troubled {
        id: u64,
        reason: Option<String>,
        alarms: Vec<String>,
    },
    /// The schedd exited at the reconfig, and our file is as it was again.
    ScheddExited {
        id: Option<u64>,
        alarms: Vec<String>,
    },
    /// An interrupted change was taken back.
    Undone {
        id: u64,
        reason: String,
        alarms: Vec<String>,
    },
    /// The journal is still open.
    Unfinished {
        id: u64,
        reason: String,
        alarms: Vec<String>,
    },
}

impl Outcome {
    pub(super) fn of(id: u64, Conclusion { ending, alarms }: Conclusion) -> Self {
        match ending {
            Ending::Confirmed if alarms.is_empty() => Self::Confirmed {
                id: Some(id),
                reconnects: None,
            },
            Ending::Confirmed => Self::Troubled {
                id,
                reason: None,
                alarms,
            },
            Ending::Unconfirmed(reason) if alarms.is_empty() => Self::Unconfirmed {
                id: Some(id),
                reason,
            },
            Ending::Unconfirmed(reason) | Ending::NotTakenBack(reason) => Self::Troubled {
                id,
                reason: Some(reason),
                alarms,
            },
            Ending::Undone(reason) => Self::Undone { id, reason, alarms },
            Ending::Unfinished(reason) => Self::Unfinished { id, reason, alarms },
        }
    }

    /// Each alarm has a line of its own.
    pub fn describe(&self) -> String {
        let recorded = |id: &Option<u64>| {
            id.map(|id| format!(" This is change {id}; `rollback` undoes it."))
                .unwrap_or_default()
        };
        let summary = match self {
            Self::Unchanged => "Nothing to change.".to_owned(),
            Self::Confirmed { id, reconnects } => {
                let jobs = reconnects
                    .as_ref()
                    .map(|reconnects| format!(" {reconnects}"))
                    .unwrap_or_default();
                format!(
                    "Done, and confirmed by the running schedd.{jobs}{}",
                    recorded(id)
                )
            }
            Self::ScheddExited { .. } => {
                "The change was taken back, and the managed file is as it was.".to_owned()
            }
            Self::Rehearsed { id } => format!("Done, on the scratch copy.{}", recorded(id)),
            Self::Unconfirmed { id, reason } => format!(
                "Written, but not confirmed by the schedd: {reason}. Run the same change again \
                 once it answers, or it takes effect at its next start.{}",
                recorded(id)
            ),
            Self::Troubled {
                id, reason: None, ..
            } => format!("Change {id} stands."),
            Self::Troubled {
                id,
                reason: Some(reason),
                ..
            } => format!("Change {id} stands, but {reason}."),
            Self::Undone { id, reason, .. } => {
                format!("Change {id} is undone, since {reason}. The queue is where it was.")
            }
            Self::Unfinished { id, reason, .. } => {
                format!(
                    "Change {id} is not finished: {reason}. `condor-tune recover` goes on from \
                     here."
                )
            }
        };
        [&[summary], self.alarms()].concat().join("\n")
    }

    fn alarms(&self) -> &[String] {
        match self {
            Self::Troubled { alarms, .. }
            | Self::ScheddExited { alarms, .. }
            | Self::Undone { alarms, .. }
            | Self::Unfinished { alarms, .. } => alarms,
            _ => &[],
        }
    }

    /// No further change should follow before the admin has looked.
    pub fn is_alarming(&self) -> bool {
        matches!(self, Self::Troubled { .. } | Self::Unfinished { .. }) || !self.alarms().is_empty()
    }

    pub fn needs_attention(&self) -> bool {
        matches!(self, Self::Unconfirmed { .. }) || self.is_alarming()
    }

    pub(super) fn status(&self) -> Status {
        match self {
            Self::Unconfirmed { .. } | Self::Troubled { .. } => Status::Unconfirmed,
            Self::Unfinished { .. } => Status::Pending,
            Self::Undone { .. } | Self::ScheddExited { .. } => Status::Abandoned,
            Self::Unchanged | Self::Confirmed { .. } | Self::Rehearsed { .. } => Status::Confirmed,
        }
    }
}
