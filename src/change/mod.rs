//! Changing the config so that it can be undone: plan, check, write, reconfigure, confirm.

mod bystanders;
mod commit;
mod guards;
mod history;
mod managed;
mod plan;
mod preview;
mod schedd;
mod scratch;

use std::path::PathBuf;

pub use commit::Outcome;
pub use history::{Entry, History};
pub use plan::{Intent, Plan};
pub use scratch::Scratch;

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
