//! Changing the config so that it can be undone: plan, check, write, reconfig, confirm.
//!
//! [`Changer::plan`] works out a [`Plan`] and changes nothing. It runs the `guards`, which refuse a
//! change that is not safe. [`Changer::commit`] records the change in the [`History`], writes the
//! one config file that condor-tune owns (the managed file), and returns an [`Outcome`]. A change
//! that has to stop the schedd, such as a move of the queue, goes through `relocate`.

mod affected_daemons;
mod boot_check;
mod commit;
mod config_managers;
mod guards;
mod history;
mod intent;
mod managed;
mod other_daemons;
mod outcome;
mod permit;
mod plan;
mod planner;
mod preview;
mod relocate;
mod relocation;
mod rescue;
pub mod review;
mod schedd;
mod scratch;
mod unread_edits;
mod verify;

use std::path::PathBuf;

pub use history::{History, HistoryEntry};
pub use intent::Intent;
pub use outcome::Outcome;
pub use permit::Permit;
pub use plan::Plan;
pub use relocate::copier;
pub use rescue::HangRescue;
pub use scratch::ScratchSite;
pub use unread_edits::UnreadEdit;
pub use verify::{KnobState, Verification, host_facts};

use crate::htcondor::site::Site;

/// The remedy for a change that condor-tune cannot make safely itself.
const USE_EXPORT: &str = "Use `condor-tune export`, and make this change by hand.";

/// Plans, makes and verifies the changes to one schedd's config.
#[derive(Clone)]
pub struct Changer {
    pub site: Site,
    /// The directory that holds the history.
    pub state_dir: PathBuf,
    pub mode: ChangeMode,
}

/// Whether a change needs a running schedd.
#[derive(Clone, Copy, PartialEq)]
pub enum ChangeMode {
    /// The schedd must be running, so that it can confirm the change.
    Live,
    /// The file is written even if the schedd is stopped.
    EvenIfStopped,
    /// The change is made to a scratch copy of a config, which no schedd reads.
    ScratchCopy,
}

/// A value as it is now, and as a change would leave it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BeforeAfter<T> {
    pub before: T,
    pub after: T,
}

impl<T> BeforeAfter<T> {
    fn map<'a, U>(&'a self, convert: impl Fn(&'a T) -> U) -> BeforeAfter<U> {
        BeforeAfter {
            before: convert(&self.before),
            after: convert(&self.after),
        }
    }
}

impl<T: PartialEq> BeforeAfter<T> {
    pub fn differ(&self) -> bool {
        self.before != self.after
    }
}

/// Formats an error with its causes and without a final full stop, so that a longer message can
/// quote it.
fn as_clause(error: &anyhow::Error) -> String {
    let text = format!("{error:#}");
    text.strip_suffix('.').unwrap_or(&text).to_owned()
}
