//! Changing the config so that it can be undone: plan, check, write, reconfigure, confirm.

mod boot;
mod bystanders;
mod commit;
mod draft;
mod guards;
mod history;
mod keepers;
mod managed;
mod outcome;
mod plan;
mod planner;
mod preview;
mod reach;
mod relocate;
mod schedd;
mod scratch;
mod verify;

use std::path::PathBuf;

pub use commit::Permit;
pub use history::{Entry, History};
pub use outcome::Outcome;
pub use plan::{Intent, Plan};
pub use scratch::Scratch;
pub use verify::{Standing, Verification};

use crate::site::Site;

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
