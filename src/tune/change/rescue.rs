//! What another thread does for a change that hangs in a system call on a dead mount.
//!
//! The config leads to a complete queue at every instant, so the rescue only starts the daemons.
//! The journal stays open, as it does after a kill.

use std::sync::{Arc, Mutex};

use super::Outcome;
use super::relocate::MoveRescue;
use crate::os;
use crate::os::host::watchdog::Hang;
use crate::os::progress::Progress;

/// The change that is being made.
enum ChangeInProgress {
    /// The managed file is being written, and no daemon was stopped.
    Write {
        id: u64,
    },
    Move(Box<MoveRescue>),
}

/// Tells a watchdog's thread what to do if the thread that makes a change hangs. Clones share their
/// state.
#[derive(Clone, Default)]
pub struct HangRescue(Arc<Mutex<Option<ChangeInProgress>>>);

impl HangRescue {
    pub(super) fn arm_for_write(&self, id: u64) {
        *os::lock(&self.0) = Some(ChangeInProgress::Write { id });
    }

    pub(super) fn arm_for_move(&self, rescue: MoveRescue) {
        *os::lock(&self.0) = Some(ChangeInProgress::Move(Box::new(rescue)));
    }

    pub(super) fn disarm(&self) {
        *os::lock(&self.0) = None;
    }

    /// Cancels the change that hangs, and starts the stopped daemons if that is safe. Returns
    /// `None` if nothing has been changed.
    pub fn run(&self, hang: &Hang, progress: &Progress) -> Option<Outcome> {
        // If the system call returns after all, the change must not continue.
        progress.cancel();
        let change = os::lock(&self.0).take()?;

        let id = match &change {
            ChangeInProgress::Write { id } => *id,
            ChangeInProgress::Move(rescue) => rescue.journal.id,
        };
        let mut alarms = Vec::new();
        if let ChangeInProgress::Move(rescue) = change {
            alarms.extend(rescue.run(progress));
        }
        Some(Outcome::Unfinished {
            id,
            reason: hang.to_string(),
            alarms,
        })
    }
}
