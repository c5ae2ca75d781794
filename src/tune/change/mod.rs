//! Changing the config so that it can be undone: plan, check, write, reconfigure, confirm.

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
mod plan;
mod planner;
mod preview;
mod relocate;
mod rescue;
mod schedd;
mod scratch;
mod unread_edits;
mod verify;

use std::path::PathBuf;

pub use commit::Permit;
pub use history::{Entry, History};
pub use outcome::Outcome;
pub use plan::{Intent, Plan};
pub use relocate::copier;
pub use rescue::Rescue;
pub use scratch::Scratch;
pub use unread_edits::UnreadEdit;
pub use verify::{Standing, Verification, survey};

use crate::htcondor::site::Site;

/// Makes the changes of one site.
#[derive(Clone)]
pub struct Changer {
    pub site: Site,
    pub state_dir: PathBuf,
    pub mode: Mode,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Only with a schedd that is running, and so can confirm.
    Live,
    EvenIfStopped,
    /// On a scratch copy, with no schedd behind it.
    Rehearsal,
}

/// Something as it is, and as a change would leave it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sides<T> {
    pub before: T,
    pub after: T,
}

impl<T> Sides<T> {
    fn map<'a, U>(&'a self, view: impl Fn(&'a T) -> U) -> Sides<U> {
        Sides {
            before: view(&self.before),
            after: view(&self.after),
        }
    }
}

impl<T: PartialEq> Sides<T> {
    pub fn differ(&self) -> bool {
        self.before != self.after
    }
}
