//! The procedure of a move: stop the daemons, copy the files, switch the config, start the daemons,
//! retire the old files.
//!
//! The rename of the managed file is the only commit point. Before it, the original is complete and
//! the config leads to it. After it, the same holds for the copy. So a schedd may start at any
//! instant.
//!
//! `copy_and_switch` has the steps up to the commit point, `finish` those after it, and `revert`
//! the ways back.

mod copy_and_switch;
mod finish;
mod revert;

use anyhow::{Context, Result, anyhow, ensure};

use super::Journal;
use super::host::Host;
use super::journal::Switch;
use super::transfer::Transfer;
use crate::htcondor::placement::{QueuePaths, is_queue_log};
use crate::htcondor::queue_log;
use crate::os::progress::Progress;
use crate::tune::change::relocation::Relocation;
use crate::tune::change::{History, as_clause, managed};

const NO_MASTER_ALARM: &str = "THE SCHEDD IS DOWN, and so is its master. Start HTCondor";
/// What to do when a queue log that is no longer used may hold jobs that the schedd lacks.
const COMPARE_THE_LOGS: &str = "Compare the `101 CLUSTER.PROC` lines of the two queue logs, and \
                                have the missing jobs submitted again.";

/// How a move ended. Each variant but the first holds the reason.
#[derive(Debug, PartialEq)]
pub enum MoveEnding {
    /// The schedd runs on the copy, with the new values.
    Confirmed,
    /// The change is applied, but the schedd has not confirmed it.
    Unconfirmed(String),
    /// The change is applied, although the schedd failed with it, because the move back failed too.
    NotReverted(String),
    /// The config and the queue are as they were.
    Undone(String),
    /// The journal is still open, and the next run continues from it.
    Unfinished(String),
}

/// How a move ended, with the alarms that it raised.
#[derive(Debug)]
pub struct MoveResult {
    pub ending: MoveEnding,
    /// Sentences about what the admin must fix, whatever the ending.
    pub alarms: Vec<String>,
}

/// Which of the original and the copy have changed since the two were equal.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Written {
    Neither,
    OnlyOriginal,
    OnlyCopy,
    Both,
}

impl Written {
    fn includes_the_original(self) -> bool {
        matches!(self, Self::OnlyOriginal | Self::Both)
    }

    fn includes_the_copy(self) -> bool {
        matches!(self, Self::OnlyCopy | Self::Both)
    }
}

/// One run of a move or a restart, from its beginning or from where an earlier run ended.
///
/// An error from a method that returns a [`MoveEnding`] leaves the journal open, and becomes
/// [`MoveEnding::Unfinished`].
pub struct MoveProcedure<'a> {
    host: &'a mut dyn Host,
    history: &'a History,
    progress: Progress,
    journal: Journal,
    transfers: Vec<Transfer>,
    /// Whether the destination may hold copied files under their real names, and not only a draft.
    copy_may_be_in_place: bool,
    alarms: Vec<String>,
}

impl<'a> MoveProcedure<'a> {
    pub fn new(
        host: &'a mut dyn Host,
        history: &'a History,
        progress: &Progress,
        journal: Journal,
    ) -> Self {
        Self {
            host,
            history,
            progress: progress.clone(),
            transfers: Transfer::all_for(&journal.relocation),
            journal,
            copy_may_be_in_place: true,
            alarms: Vec::new(),
        }
    }

    /// Carries out a new move.
    pub fn run(mut self) -> MoveResult {
        self.copy_may_be_in_place = false;
        let ending = self.run_from_the_beginning();
        self.into_result(ending)
    }

    /// Finishes or undoes a move that an earlier run did not end.
    pub fn resume(mut self) -> MoveResult {
        let ending = self.run_from_the_journal().map_err(|error| {
            let steps = self.journal.manual_recovery_steps(self.history);
            anyhow!("{}. {steps}", as_clause(&error))
        });
        self.into_result(ending)
    }

    fn into_result(self, ending: Result<MoveEnding>) -> MoveResult {
        let schedd_is_down =
            self.journal.relocation.stops_the_schedd() && !self.host.is_schedd_running();
        let mut alarms = self.alarms;
        if ending.is_err() && schedd_is_down {
            alarms.insert(0, "THE SCHEDD IS NOT RUNNING.".to_owned());
        }
        let ending = ending.unwrap_or_else(|error| MoveEnding::Unfinished(as_clause(&error)));
        MoveResult { ending, alarms }
    }

    fn run_from_the_beginning(&mut self) -> Result<MoveEnding> {
        let Err(error) = self.stop_copy_and_switch() else {
            return self.finish();
        };
        // The error may have come after the rename, so only the file can tell where the move is.
        let why = as_clause(&error);
        match self.read_switch().with_context(|| why.clone())? {
            Switch::NotMade => self.undo(why),
            Switch::Made => self.finish(),
        }
    }

    /// Works out on which side of the commit point the earlier run ended, and continues from there.
    fn run_from_the_journal(&mut self) -> Result<MoveEnding> {
        let content = managed::read(&self.journal.file)?;
        let switch = self.journal.switch(content.as_deref());
        let expected_places = self.places_for(switch);

        let content_is_known = content == self.journal.before || content == self.journal.after;
        ensure!(
            content_is_known && self.host.configured_places()? == *expected_places,
            "the config was edited after the change was interrupted, so condor-tune cannot tell \
             which queue is current. Undo that edit"
        );

        if switch == Switch::NotMade && self.copy_is_newer() {
            // A schedd has used the copy, so the switch was made, and was then lost or undone by
            // hand.
            self.write_managed_file(self.journal.after.as_deref())?;
            return self.finish();
        }

        self.check_holds_the_queue(expected_places)?;
        match switch {
            Switch::NotMade => self.undo("an earlier run was interrupted".to_owned()),
            Switch::Made => self.finish(),
        }
    }

    /// Reads the managed file to learn whether the commit point was passed.
    fn read_switch(&self) -> Result<Switch> {
        let content = managed::read(&self.journal.file)?;
        Ok(self.journal.switch(content.as_deref()))
    }

    /// Returns where the config leads on this side of the commit point.
    fn places_for(&self, switch: Switch) -> &QueuePaths {
        match switch {
            Switch::NotMade => &self.journal.relocation.from,
            Switch::Made => &self.journal.relocation.to,
        }
    }

    fn write_managed_file(&self, content: Option<&str>) -> Result<()> {
        managed::write(&self.journal.file, content)
            .with_context(|| format!("cannot write {}", self.journal.file.display()))
    }

    /// Fails unless `places` holds the queue that is being moved.
    ///
    /// A disk that did not come back after a power cut must not be taken for a queue that has
    /// changed.
    fn check_holds_the_queue(&self, places: &QueuePaths) -> Result<()> {
        let creation_time = &self.journal.queue_creation_time;
        if creation_time.is_none() {
            return Ok(());
        }
        let is_the_same_queue = queue_log::creation_time(&places.queue_log) == *creation_time;

        let Relocation { from, to, .. } = &self.journal.relocation;
        let other_places = if places == to { from } else { to };
        ensure!(
            is_the_same_queue && places.has_a_used_spool(),
            "{} or {} is missing, or holds another queue. Keep the schedd stopped, and mount the \
             disk. If the disk is lost, {} may still have the queue as it was at the time of the \
             move",
            places.queue_log.display(),
            places.spool.display(),
            other_places.queue_log.display()
        );
        Ok(())
    }

    /// Fails if the schedd has the queue log of `places` open, and that log is one that this move
    /// would retire.
    fn check_log_is_not_open(&self, places: &QueuePaths) -> Result<()> {
        let transfers_the_log = self.transfers.iter().any(|transfer| transfer.from.is_log());
        if !transfers_the_log {
            return Ok(());
        }
        let open_log = self.host.open_queue_log();
        ensure!(
            !open_log.is_some_and(|open| is_queue_log(&open, &places.queue_log)),
            "the schedd has {} open, which the config does not name. Do not restart the schedd. \
             Run `condor-tune check` to see how to correct the config",
            places.queue_log.display()
        );
        Ok(())
    }

    /// Compares the original and the copy with their stamps. Files that are gone or unreadable
    /// count as written.
    ///
    /// Only the last transfer is compared, which is that of the queue log if the log moves.
    fn written_since_the_copy(&self) -> Written {
        let Some(transfer) = self.transfers.last() else {
            return Written::Neither;
        };
        let Some(stamps) = self.journal.stage.stamps() else {
            return Written::Neither;
        };
        let original_changed = transfer.from.stamp().unwrap_or_default() != stamps.original;
        let copy_changed = transfer.to.stamp().unwrap_or_default() != stamps.copy;
        if original_changed && copy_changed {
            Written::Both
        } else if original_changed {
            Written::OnlyOriginal
        } else if copy_changed {
            Written::OnlyCopy
        } else {
            Written::Neither
        }
    }

    /// Whether a schedd has written to the original since it was copied. An original that is gone
    /// or unreadable has changed too, but holds no newer jobs.
    fn original_was_used(&self) -> bool {
        let original = &self.journal.relocation.from;
        self.written_since_the_copy().includes_the_original()
            && self.check_holds_the_queue(original).is_ok()
    }

    /// Whether a schedd has written to the original, and none to the copy.
    fn original_is_newer(&self) -> bool {
        self.original_was_used() && !self.written_since_the_copy().includes_the_copy()
    }

    /// Whether a schedd has written to the copy of the queue log, and none to the original.
    fn copy_is_newer(&self) -> bool {
        let relocation = &self.journal.relocation;
        relocation.moves_log()
            && self.journal.queue_creation_time.is_some()
            && self.written_since_the_copy() == Written::OnlyCopy
            && self.check_holds_the_queue(&relocation.to).is_ok()
    }
}

/// Words the alarm for a schedd whose start failed for the reason `why`.
fn not_back_alarm(why: &str) -> String {
    format!("THE SCHEDD IS NOT BACK: {why}. To look for the cause, run `condor-tune check`")
}
