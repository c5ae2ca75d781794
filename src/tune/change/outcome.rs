//! How a change ended.

use serde::Serialize;

use super::history::ChangeStatus;
use super::relocate::{MoveEnding, MoveResult, Reconnects};

/// How a change ended. The names of the variants are the values of `outcome` in JSON.
///
/// `id` is the number of the change in the history. It is `None` if only a reconfig was needed,
/// which is not recorded. `alarms` are sentences about what the admin must fix, such as a schedd
/// that is down.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
pub enum Outcome {
    /// There was nothing to do.
    Unchanged,
    /// The running schedd has the new values.
    Confirmed {
        id: Option<u64>,
        /// What became of the running jobs, if the schedd was restarted while some ran.
        #[serde(skip_serializing_if = "Option::is_none")]
        reconnects: Option<Reconnects>,
    },
    /// The file is written, but the schedd has not confirmed the new values.
    Unconfirmed { id: Option<u64>, reason: String },
    /// The change was made to a scratch copy.
    Rehearsed { id: Option<u64> },
    /// The change is applied, but something is wrong.
    Troubled {
        id: u64,
        reason: Option<String>,
        alarms: Vec<String>,
    },
    /// The schedd exited at the reconfig, and the managed file has its old content again.
    ScheddExited {
        id: Option<u64>,
        alarms: Vec<String>,
    },
    /// A move that failed or was interrupted has been undone.
    Undone {
        id: u64,
        reason: String,
        alarms: Vec<String>,
    },
    /// The change stopped partway, and `recover` has to finish or undo it.
    Unfinished {
        id: u64,
        reason: String,
        alarms: Vec<String>,
    },
}

impl Outcome {
    /// Returns the number of the change in the history, if the change stands.
    pub fn id_if_applied(&self) -> Option<u64> {
        match self {
            Self::Confirmed { id, .. } | Self::Unconfirmed { id, .. } => *id,
            Self::Troubled { id, .. } => Some(*id),
            _ => None,
        }
    }

    /// Turns the result of a move or a restart into the outcome of change `id`.
    pub(super) fn of_move(id: u64, result: MoveResult) -> Self {
        let MoveResult { ending, alarms } = result;
        match ending {
            MoveEnding::Confirmed if alarms.is_empty() => Self::Confirmed {
                id: Some(id),
                reconnects: None,
            },
            MoveEnding::Confirmed => Self::Troubled {
                id,
                reason: None,
                alarms,
            },
            MoveEnding::Unconfirmed(reason) if alarms.is_empty() => Self::Unconfirmed {
                id: Some(id),
                reason,
            },
            MoveEnding::Unconfirmed(reason) => Self::Troubled {
                id,
                reason: Some(format!("not confirmed by the schedd: {reason}")),
                alarms,
            },
            MoveEnding::NotReverted(reason) => Self::Troubled {
                id,
                reason: Some(reason),
                alarms,
            },
            MoveEnding::Undone(reason) => Self::Undone { id, reason, alarms },
            MoveEnding::Unfinished(reason) => Self::Unfinished { id, reason, alarms },
        }
    }

    /// Describes the outcome for the admin: one line of summary, then one line for each alarm.
    pub fn describe(&self) -> String {
        let mut lines = vec![self.summary()];
        lines.extend_from_slice(self.alarms());
        lines.join("\n")
    }

    fn summary(&self) -> String {
        match self {
            Self::Unchanged => "Nothing to change.".to_owned(),
            Self::Confirmed { id, reconnects } => {
                let mut summary = "Done, and confirmed by the running schedd.".to_owned();
                if let Some(reconnects) = reconnects {
                    summary = format!("{summary} {reconnects}");
                }
                with_undo_hint(&summary, *id)
            }
            Self::Unconfirmed { id, reason } => {
                let summary = format!(
                    "Written, but not confirmed by the schedd: {reason}. Run the same change \
                     again once the schedd answers. Otherwise the change takes effect when the \
                     schedd next starts."
                );
                with_undo_hint(&summary, *id)
            }
            Self::Rehearsed { id } => with_undo_hint("Done, on the scratch copy.", *id),
            Self::Troubled { id, reason, .. } => match reason {
                Some(reason) => format!("Change {id} is applied, but {reason}."),
                None => format!("Change {id} is applied."),
            },
            Self::ScheddExited { .. } => {
                "The change was undone, and the managed file is as it was.".to_owned()
            }
            Self::Undone { id, reason, .. } => {
                format!("Change {id} is undone, since {reason}. The queue is where it was.")
            }
            Self::Unfinished { id, reason, .. } => format!(
                "Change {id} is not finished: {reason}. To continue from here, run `condor-tune \
                 recover`."
            ),
        }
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

    /// Whether the admin must look at the schedd before any further change is made.
    pub fn is_alarming(&self) -> bool {
        matches!(self, Self::Troubled { .. } | Self::Unfinished { .. }) || !self.alarms().is_empty()
    }

    /// Whether the outcome is alarming, or the schedd has not confirmed the change.
    pub fn needs_attention(&self) -> bool {
        matches!(self, Self::Unconfirmed { .. }) || self.is_alarming()
    }

    /// Returns the status that the history records for this outcome.
    pub(super) fn status(&self) -> ChangeStatus {
        match self {
            Self::Unconfirmed { .. } | Self::Troubled { .. } => ChangeStatus::Unconfirmed,
            Self::Unfinished { .. } => ChangeStatus::Pending,
            Self::Undone { .. } | Self::ScheddExited { .. } => ChangeStatus::Abandoned,
            Self::Unchanged | Self::Confirmed { .. } | Self::Rehearsed { .. } => {
                ChangeStatus::Confirmed
            }
        }
    }
}

/// Appends the number of the change and how to undo it, if the change was recorded.
fn with_undo_hint(summary: &str, id: Option<u64>) -> String {
    match id {
        // Without its number, `rollback` would not undo a rollback, but go back further.
        Some(id) => {
            format!("{summary} This is change {id}. `condor-tune rollback {id}` undoes it.")
        }
        None => summary.to_owned(),
    }
}
