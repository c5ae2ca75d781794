//! The ways back: undoing a move that failed before the commit point, and reverting one that the
//! schedd failed on after it.

use anyhow::{Context, Result, bail, ensure};

use super::{
    COMPARE_THE_LOGS, MoveEnding, MoveProcedure, NO_MASTER_ALARM, Written, not_back_alarm,
};
use crate::htcondor::queue_log::scan::QueueScan;
use crate::os::units::count;
use crate::tune::change::managed;
use crate::tune::change::relocate::NOT_BACK_YET_ALARM;
use crate::tune::change::relocate::daemons::StartResult;
use crate::tune::change::relocate::hang::OnHang;
use crate::tune::change::relocate::journal::{Direction, Stage, Switch};
use crate::tune::change::relocate::startup_check::StartupState;
use crate::tune::change::relocate::transfer::Transfer;

const DO_NOT_START_ALARM: &str = "DO NOT START OR RESTART THE SCHEDD YET";

/// How a move is reverted after its commit point.
enum Revert {
    /// The copy has no new jobs, and the config has been switched back to the original.
    SwitchedBack,
    /// The copy may have taken jobs, so it must be moved back.
    NeedsMoveBack,
}

impl MoveProcedure<'_> {
    /// Undoes a move while the config leads to the original: starts the daemons, retires the copy
    /// and closes the journal.
    ///
    /// The copy may be stale, so it is never used. The next attempt makes a new one.
    pub(super) fn undo(&mut self, why: String) -> Result<MoveEnding> {
        self.progress = self.progress.ignoring_earlier_cancels();
        if self.copy_may_be_in_place {
            self.check_log_is_not_open(&self.journal.relocation.to)
                .with_context(|| why.clone())?;
        }
        self.restart_daemons_or_raise_an_alarm();

        // If the original is gone, the copy may be all that is left.
        if self
            .check_holds_the_queue(&self.journal.relocation.from)
            .is_err()
        {
            bail!("{why}");
        }
        if let Err(error) = self.retire_the_copy_and_close() {
            bail!("{why}. Then the cleanup failed: {error:#}");
        }

        Ok(match &self.journal.direction {
            Direction::Forward => MoveEnding::Undone(why),
            Direction::Back { why: first_failure } => MoveEnding::NotReverted(format!(
                "{first_failure}, and the change could not be reverted: {why}"
            )),
        })
    }

    fn retire_the_copy_and_close(&mut self) -> Result<()> {
        managed::discard_drafts(&self.journal.file)?;
        self.retire_the_copy()?;
        self.journal.close(self.history)
    }

    /// Deletes the drafts at the destination, and renames the copy so that no schedd can start from
    /// it.
    fn retire_the_copy(&mut self) -> Result<()> {
        let id = self.journal.id;
        let mut destinations = self.transfers.iter().map(|transfer| &transfer.to);
        if let Some(hung) = destinations.find(|to| !to.filesystem_answers()) {
            ensure!(
                !self.copy_may_be_in_place,
                "the filesystem of {} does not answer",
                hung.directory.display()
            );
            // No schedd can start from a draft, so it can stay for now.
            self.progress.say(&format!(
                "When the mount answers again, delete the unfinished copy {} if that copy exists",
                hung.draft_path(id).display()
            ));
            return Ok(());
        }

        let copy_was_used = self.written_since_the_copy().includes_the_copy();
        self.check_log_is_not_open(&self.journal.relocation.to)?;
        for Transfer { to, .. } in self.transfers.iter().rev() {
            let cannot_retire = || format!("cannot rename {}", to.path().display());
            to.discard_draft(id).with_context(cannot_retire)?;
            let Some(retired) = to.retire(id).with_context(cannot_retire)? else {
                continue;
            };

            let retired = retired.display();
            if copy_was_used {
                self.alarms.push(format!(
                    "The copy was written to, so IT MAY HOLD JOBS. It is kept as {retired}. \
                     {COMPARE_THE_LOGS}"
                ));
            } else {
                self.progress
                    .say(&format!("{} is kept as {retired}", to.path().display()));
            }
        }
        Ok(())
    }

    /// Takes the config and the queue back to the old place after the commit point, with any jobs
    /// that the copy has gained.
    ///
    /// `written_before_the_start` is what had been written before this run started the schedd.
    pub(super) fn revert_after_commit(
        &mut self,
        why: &str,
        written_before_the_start: Written,
    ) -> Result<MoveEnding> {
        self.progress = self.progress.ignoring_earlier_cancels();
        self.progress
            .say(&format!("Reverting the change, since {why}"));

        // The schedd may have been stopped when the move began, and started by someone else since.
        let relocation = &mut self.journal.relocation;
        if !relocation.stops_the_schedd() {
            relocation
                .daemons_to_stop
                .insert(0, relocation.schedd.clone());
        }
        self.host
            .prepare_for_a_hang(&self.journal, OnHang::LeaveStopped);

        match self.stop_and_switch_back(written_before_the_start) {
            Ok(Revert::SwitchedBack) => self.undo(why.to_owned()),
            Ok(Revert::NeedsMoveBack) => {
                self.journal = self.journal.reversed(why);
                self.transfers = Transfer::all_for(&self.journal.relocation);
                self.host
                    .prepare_for_a_hang(&self.journal, OnHang::StartDaemons);
                self.run_from_the_beginning()
            }
            Err(error) => {
                self.restart_daemons_or_raise_an_alarm();
                bail!("{why}, and the change could not be reverted: {error:#}")
            }
        }
    }

    /// Stops the daemons, and switches the config back to the original unless the copy is newer.
    fn stop_and_switch_back(&mut self, written_before_the_start: Written) -> Result<Revert> {
        self.journal.save(self.history)?;
        let relocation = &self.journal.relocation;
        self.host
            .stop(&relocation.daemons_to_stop, &self.progress)?;

        if self.written_since_the_copy() == Written::OnlyCopy {
            self.handle_jobs_lost_from_the_copy(written_before_the_start)?;
        }

        // The step above may have renewed the copy's stamp.
        match self.written_since_the_copy() {
            Written::Neither | Written::OnlyOriginal => {
                self.check_holds_the_queue(&self.journal.relocation.from)?;
                self.write_managed_file(self.journal.before.as_deref())?;
                Ok(Revert::SwitchedBack)
            }
            Written::OnlyCopy => {
                self.check_holds_the_queue(&self.journal.relocation.to)?;
                Ok(Revert::NeedsMoveBack)
            }
            Written::Both => bail!("both the original and the copy were written to"),
        }
    }

    /// Deals with a copy of the queue log that has fewer jobs than the original. A schedd that
    /// finds the disk full as it compacts the log can leave it short.
    ///
    /// A copy that has only lost jobs since this run started the schedd gets a new stamp. It then
    /// counts as never written, and does not replace the complete original. Any other loss raises
    /// an alarm.
    fn handle_jobs_lost_from_the_copy(&mut self, written_before_the_start: Written) -> Result<()> {
        let Some(Transfer { from, to }) = self.transfers.last() else {
            return Ok(());
        };
        if !to.is_log() {
            return Ok(());
        }
        let Ok(original) = QueueScan::of_file(&from.path(), None) else {
            return Ok(());
        };

        // A copy that cannot be read counts as empty.
        let copy = QueueScan::of_file(&to.path(), None);
        let jobs_left = copy.as_ref().map_or(0, |scan| scan.jobs);
        let last_cluster = copy.as_ref().map_or(0, |scan| scan.last_cluster);
        if jobs_left >= original.jobs {
            return Ok(());
        }

        let loss = format!(
            "The copy of the queue log holds only {jobs_left} of {}",
            count(original.jobs, "job")
        );
        let has_gained_nothing =
            !written_before_the_start.includes_the_copy() && last_cluster <= original.last_cluster;
        if has_gained_nothing && let Stage::Copied(stamps) = &mut self.journal.stage {
            match copy {
                Ok(_) => self
                    .progress
                    .say(&format!("{loss}, so the original is used")),
                Err(error) => self.alarms.push(format!(
                    "{} cannot be read ({error}), so the original is used, and A JOB THAT WAS \
                     SUBMITTED IN THE LAST SECONDS MAY BE MISSING.",
                    to.path().display()
                )),
            }
            stamps.copy = to.stamp().unwrap_or_default();
            self.journal.save(self.history)?;
        } else if copy.is_ok() {
            self.alarms.push(format!(
                "{loss}. Unless the other jobs have finished, JOBS ARE MISSING. The original \
                 queue log, in {}, has them. {COMPARE_THE_LOGS}",
                from.directory.display()
            ));
        }
        Ok(())
    }

    fn restart_daemons_or_raise_an_alarm(&mut self) {
        if let Err(alarm) = self.restart_daemons() {
            self.alarms.push(format!("{alarm:#}."));
        }
    }

    /// Starts the daemons that were stopped, and waits for the schedd. An error is worded as an
    /// alarm.
    ///
    /// Nothing is started if the config leads to a queue that is missing or stale.
    fn restart_daemons(&self) -> Result<()> {
        let relocation = &self.journal.relocation;
        let switch = self.read_switch().context(DO_NOT_START_ALARM)?;
        if switch == Switch::Made && self.original_is_newer() {
            bail!(
                "{DO_NOT_START_ALARM}: the config names {}, but the newer queue is {}. First make \
                 the config name the newer queue log",
                relocation.to.queue_log.display(),
                relocation.from.queue_log.display()
            );
        }
        let places = self.places_for(switch);
        self.check_holds_the_queue(places)
            .context(DO_NOT_START_ALARM)?;

        self.host
            .prepare_for_a_hang(&self.journal, OnHang::StartDaemons);
        let start = self
            .host
            .start(&relocation.daemons_to_stop, &self.progress)
            .context("THE SCHEDD MAY BE DOWN")?;
        if !relocation.stops_the_schedd() {
            return Ok(());
        }

        ensure!(
            !self.host.is_still_stopping(),
            "THE SCHEDD IS STILL STOPPING. The master starts it again a few seconds after it has \
             exited"
        );
        if start != StartResult::Requested {
            ensure!(self.host.is_schedd_running(), NO_MASTER_ALARM);
            return Ok(());
        }
        match self
            .host
            .wait_for_startup(&self.journal, places, &self.progress)
        {
            StartupState::Confirmed | StartupState::Unconfirmed(_) => Ok(()),
            StartupState::NotSeen => bail!(NOT_BACK_YET_ALARM),
            StartupState::Failed(why) => bail!(not_back_alarm(&why)),
        }
    }
}
