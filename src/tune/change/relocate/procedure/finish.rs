//! The steps of a move after the commit point.

use anyhow::{Context, Result, bail};

use super::{COMPARE_THE_LOGS, MoveEnding, MoveProcedure, NO_MASTER_ALARM, not_back_alarm};
use crate::os::files;
use crate::os::files::directory_of;
use crate::tune::change::managed;
use crate::tune::change::relocate::daemons::StartResult;
use crate::tune::change::relocate::hang::OnHang;
use crate::tune::change::relocate::journal::{Direction, Stage};
use crate::tune::change::relocate::startup_check::StartupState;
use crate::tune::change::relocate::transfer::Transfer;

impl MoveProcedure<'_> {
    /// Starts the daemons on the copy and retires the original. Reverts the move if the schedd
    /// fails, and that is still possible.
    ///
    /// The original is retired only once no schedd can be about to open it.
    pub(super) fn finish(&mut self) -> Result<MoveEnding> {
        self.progress = self.progress.ignoring_earlier_cancels();
        self.host
            .prepare_for_a_hang(&self.journal, OnHang::LeaveStopped);

        // The run that made the rename may have been killed before its fsync. A failure here must
        // not keep the schedd stopped, so it counts only before the original is retired.
        let config_fsync = files::sync_dir(directory_of(&self.journal.file));

        let is_forward = self.journal.direction == Direction::Forward;
        let can_revert = is_forward && !self.journal.stage.is_retiring();
        let written_before_the_start = self.written_since_the_copy();
        if can_revert && self.original_is_newer() {
            let why = "a schedd was started with the old config, just as the config was switched";
            return self.revert_after_commit(why, written_before_the_start);
        }

        self.host
            .prepare_for_a_hang(&self.journal, OnHang::StartDaemons);
        let why_unconfirmed = match self.start_on_the_copy()? {
            StartupState::Confirmed => None,
            StartupState::Unconfirmed(why) => {
                if !is_forward && !self.host.is_schedd_running() {
                    self.alarms.push(format!("{NO_MASTER_ALARM}."));
                }
                Some(why)
            }
            StartupState::NotSeen => {
                bail!(
                    "the schedd has not opened its queue log yet, so the old queue log was not \
                     renamed yet"
                )
            }
            StartupState::Failed(why) if can_revert => {
                return self.revert_after_commit(&why, written_before_the_start);
            }
            StartupState::Failed(why) => {
                self.alarms.push(format!("{}.", not_back_alarm(&why)));
                Some(why)
            }
        };

        config_fsync.context("cannot fsync the config directory")?;
        self.retire_the_original()?;

        if let Direction::Back { why } = &self.journal.direction {
            return Ok(MoveEnding::Undone(why.clone()));
        }
        Ok(match why_unconfirmed {
            Some(why) => MoveEnding::Unconfirmed(why),
            None => MoveEnding::Confirmed,
        })
    }

    /// Starts the daemons that were stopped, and waits for the schedd if one is running or on its
    /// way.
    fn start_on_the_copy(&self) -> Result<StartupState> {
        let relocation = &self.journal.relocation;
        let start = self
            .host
            .start(&relocation.daemons_to_stop, &self.progress)?;

        let schedd_is_starting = start == StartResult::Requested && relocation.stops_the_schedd();
        if !schedd_is_starting && !self.host.is_schedd_running() {
            return Ok(StartupState::Unconfirmed("it is not running".to_owned()));
        }
        let state = self
            .host
            .wait_for_startup(&self.journal, &relocation.to, &self.progress);
        Ok(state)
    }

    /// Renames the old files so that no schedd can start from them, and closes the journal.
    fn retire_the_original(&mut self) -> Result<()> {
        self.check_holds_the_queue(&self.journal.relocation.to)?;
        self.check_log_is_not_open(&self.journal.relocation.from)?;

        // Retiring changes the original's stamp, so whether it was used must be saved first.
        if !self.journal.stage.is_retiring() {
            let stamps = self.journal.stage.stamps();
            self.journal.stage = if self.original_was_used() {
                Stage::RetiringDiverged(stamps)
            } else {
                Stage::Retiring(stamps)
            };
        }
        self.journal.save(self.history)?;

        let id = self.journal.id;
        for Transfer { from, .. } in self.transfers.iter().rev() {
            let retired = from
                .retire(id)
                .with_context(|| format!("cannot rename {}", from.path().display()))?;
            if let Some(path) = retired {
                let what = if from.is_log() { "queue log" } else { "SPOOL" };
                self.progress
                    .say(&format!("The old {what} is kept as {}", path.display()));
            }
        }

        if matches!(self.journal.stage, Stage::RetiringDiverged(_))
            && let Some(Transfer { from, .. }) = self.transfers.last()
        {
            let retired = from.directory.join(from.retired_name(id));
            self.alarms.push(format!(
                "The old queue was written to after the copy, so IT MAY HOLD JOBS that the schedd \
                 now lacks. See {}*. {COMPARE_THE_LOGS}",
                retired.display()
            ));
        }

        managed::discard_drafts(&self.journal.file)?;
        self.journal.close(self.history)
    }
}
