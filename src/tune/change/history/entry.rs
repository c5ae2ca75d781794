//! One recorded change, as it is stored in the history.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::diagnose::finding::Change;
use crate::htcondor::knob::Risk;
use crate::os::clock::WallTime;
use crate::tune::change::relocation::Relocation;

/// How far a recorded change got.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ChangeStatus {
    /// The status before the write. An entry that keeps it belongs to a run that did not finish,
    /// and that may or may not have written the file.
    #[strum(serialize = "interrupted")]
    Pending,
    /// The file was written, but the schedd did not confirm the new values.
    Unconfirmed,
    Confirmed,
    /// The change never took effect, or was undone at once.
    Abandoned,
}

impl ChangeStatus {
    /// Returns the word that the admin is shown.
    pub fn label(self) -> &'static str {
        self.into()
    }
}

/// One recorded change: who made it, when and why, and the managed file before and after.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HistoryEntry {
    pub format: u32,
    pub id: u64,
    pub time: WallTime,
    pub user: String,
    /// A short title, such as "apply balanced".
    pub action: String,
    /// The admin's reason, or else the profile's description.
    #[serde(default)]
    pub reason: Option<String>,
    /// For a rollback, the earliest change that it undid.
    pub undoes: Option<u64>,
    /// The managed file.
    pub file: PathBuf,
    pub changes: Vec<Change>,
    /// Set if the change stopped daemons or moved files.
    #[serde(default)]
    pub relocation: Option<Relocation>,
    pub risk: Risk,
    pub status: ChangeStatus,
    /// The content of the managed file before the change. `None` if there was no such file.
    pub before: Option<String>,
    /// The content of the managed file after the change. `None` if there was no such file.
    pub after: Option<String>,
}

impl HistoryEntry {
    /// The newest format, which is the one that is written.
    pub const FORMAT: u32 = 1;

    /// Whether the schedd has, or may have, run with this change.
    pub fn took_effect(&self) -> bool {
        matches!(
            self.status,
            ChangeStatus::Confirmed | ChangeStatus::Unconfirmed
        )
    }

    /// Whether the run that made this change has not finished it.
    pub fn was_interrupted(&self) -> bool {
        self.status == ChangeStatus::Pending
    }
}
