//! The description of a move or a restart, which plans, journals and the history all hold.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::htcondor::knob;
use crate::htcondor::knob::KnobName;
use crate::htcondor::placement::QueuePaths;

/// Where a change moves the queue from and to, and which daemons it stops for that.
///
/// If `from` and `to` are the same, it is a plain restart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Relocation {
    pub from: QueuePaths,
    pub to: QueuePaths,
    /// The schedd's name in `DAEMON_LIST`.
    pub schedd: String,
    /// The daemons to stop and start again. A daemon that is not running is not listed, and so
    /// stays stopped.
    #[serde(rename = "stops")]
    pub daemons_to_stop: Vec<String>,
}

/// A knob whose path a move changes.
pub struct PathChange<'a> {
    pub knob: KnobName,
    pub from: &'a Path,
    pub to: &'a Path,
}

impl Relocation {
    pub fn moves_spool(&self) -> bool {
        self.from.spool != self.to.spool
    }

    pub fn moves_log(&self) -> bool {
        self.from.queue_log != self.to.queue_log
    }

    pub fn is_only_a_restart(&self) -> bool {
        self.from == self.to
    }

    pub fn stops_the_schedd(&self) -> bool {
        self.daemons_to_stop.contains(&self.schedd)
    }

    /// Lists the knobs whose path changes, SPOOL first.
    pub fn path_changes(&self) -> Vec<PathChange<'_>> {
        let mut changes = Vec::new();
        if self.moves_spool() {
            changes.push(PathChange {
                knob: knob::SPOOL,
                from: &self.from.spool,
                to: &self.to.spool,
            });
        }
        if self.moves_log() {
            changes.push(PathChange {
                knob: knob::JOB_QUEUE_LOG,
                from: &self.from.queue_log,
                to: &self.to.queue_log,
            });
        }
        changes
    }

    /// Lists the old and the new path of each knob that changes.
    pub fn old_and_new_paths(&self) -> impl Iterator<Item = &Path> {
        self.path_changes()
            .into_iter()
            .flat_map(|change| [change.from, change.to])
    }

    /// Returns the move in the opposite direction.
    pub fn reversed(&self) -> Self {
        Self {
            from: self.to.clone(),
            to: self.from.clone(),
            ..self.clone()
        }
    }
}
