//! Changes that stop the schedd: moving its queue log or its SPOOL, or only restarting it.
//!
//! `checks` decides whether a move may start, and `procedure` carries it out. The `journal` lets a
//! later run finish or undo a move that was interrupted. The old files are never deleted. They are
//! *retired*: renamed so that no schedd can start from them.

mod checks;
pub mod copier;
mod daemons;
mod hang;
mod host;
mod journal;
mod new_directory;
mod procedure;
mod reconnects;
mod startup_check;
#[cfg(test)]
mod tests;
mod transfer;

pub use checks::{MoveCheck, MoveEffects};
pub use daemons::Daemons;
pub use hang::MoveRescue;
pub use host::RealHost;
pub use journal::{Direction, Journal, Switch};
pub use new_directory::NewDirectory;
pub use procedure::{MoveEnding, MoveProcedure, MoveResult};
pub use reconnects::{ReconnectWatch, Reconnects};

/// The alarm for a schedd that has not opened its queue log in time after a start.
const NOT_BACK_YET_ALARM: &str = "THE SCHEDD IS NOT BACK YET. It was told to start. See SchedLog";
