//! Changes that stop the schedd: moving its queue log or its spool, or only restarting it.

mod checks;
pub mod copier;
mod daemons;
mod host;
mod journal;
mod new_directory;
mod procedure;
mod reconnects;
mod startup_check;
#[cfg(test)]
mod tests;
mod transfer;

use std::path::Path;

pub use checks::{Consequences, Inspection};
pub use daemons::Daemons;
pub use host::RealHost;
pub use journal::{Direction, Journal, Switch};
pub use new_directory::NewFolder;
pub use procedure::{Conclusion, Ending, Procedure};
pub use reconnects::{ReconnectWatch, Reconnects};
use serde::{Deserialize, Serialize};

use crate::htcondor::knob;
use crate::htcondor::knob::KnobName;
use crate::htcondor::placement::Places;

/// With the same places on both sides, it is a plain restart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Relocation {
    pub from: Places,
    pub to: Places,
    /// The schedd's name in DAEMON_LIST.
    pub schedd: String,
    /// The daemons to stop and start again. Those that are not running stay so.
    pub stops: Vec<String>,
}

impl Relocation {
    pub fn moves_spool(&self) -> bool {
        self.from.spool != self.to.spool
    }

    pub fn moves_log(&self) -> bool {
        self.from.queue_log != self.to.queue_log
    }

    pub fn stops_the_schedd(&self) -> bool {
        self.stops.contains(&self.schedd)
    }

    /// Each knob that changes, with its old and new path.
    pub fn moves(&self) -> impl Iterator<Item = (KnobName, &Path, &Path)> {
        let all = [
            (knob::SPOOL, &self.from.spool, &self.to.spool),
            (
                knob::JOB_QUEUE_LOG,
                &self.from.queue_log,
                &self.to.queue_log,
            ),
        ];
        all.into_iter()
            .filter(|(_, from, to)| from != to)
            .map(|(knob, from, to)| (knob, &**from, &**to))
    }
}
