//! The steps of a move up to and including the commit point.

use anyhow::{Context, Result, ensure};

use super::MoveProcedure;
use crate::htcondor::queue_log;
use crate::tune::change::managed;
use crate::tune::change::relocate::checks;
use crate::tune::change::relocate::journal::{Direction, Stage, Stamps};

impl MoveProcedure<'_> {
    /// Opens the journal, stops the daemons, copies the files, and switches the config to the copy.
    pub(super) fn stop_copy_and_switch(&mut self) -> Result<()> {
        self.journal.queue_creation_time = self.read_queue_creation_time();
        self.journal.save(self.history)?;

        let relocation = &self.journal.relocation;
        self.host
            .stop(&relocation.daemons_to_stop, &self.progress)?;
        if relocation.moves_spool() && self.journal.direction == Direction::Forward {
            self.progress
                .say("Looking for jobs that were spooled since the plan was made");
            checks::scan_queue(relocation)?;
        }

        self.copy_files()?;
        self.journal.save(self.history)?;

        self.check_ready_to_switch()?;
        self.write_managed_file(self.journal.after.as_deref())
    }

    /// Reads the creation time of the original queue. Returns `None` for a schedd that has never
    /// run.
    fn read_queue_creation_time(&self) -> Option<String> {
        let original = &self.journal.relocation.from;
        let creation_time = queue_log::creation_time(&original.queue_log)?;
        original.has_a_used_spool().then_some(creation_time)
    }

    /// Copies the files of each transfer into place, and notes the stamps in the journal without
    /// saving it.
    fn copy_files(&mut self) -> Result<()> {
        let Some(last_transfer) = self.transfers.last() else {
            return Ok(());
        };
        // This is taken before the copy, so that a write during the copy shows.
        let original_stamp = last_transfer.from.stamp()?;

        let id = self.journal.id;
        for transfer in &self.transfers {
            let route = format!(
                "{} to {}",
                transfer.from.path().display(),
                transfer.to.path().display()
            );
            self.progress.say(&format!("Copying {route}"));
            let total_bytes = transfer.from.stamp()?.bytes;
            self.host
                .copy(transfer, id, total_bytes, &self.progress)
                .with_context(|| format!("cannot copy {route}"))?;

            self.copy_may_be_in_place = true;
            transfer
                .rename_draft_into_place(id)
                .with_context(|| format!("cannot copy {route}"))?;
        }

        self.journal.stage = Stage::Copied(Stamps {
            original: original_stamp,
            copy: last_transfer.to.stamp()?,
        });
        Ok(())
    }

    /// Makes the last checks before the commit point.
    fn check_ready_to_switch(&self) -> Result<()> {
        let copy_may_be_stale =
            self.host.is_schedd_running() || self.written_since_the_copy().includes_the_original();
        ensure!(
            !copy_may_be_stale,
            "a schedd was started during the copy, or the original changed"
        );
        ensure!(!self.progress.is_cancelled(), "the run was interrupted");
        ensure!(
            managed::read(&self.journal.file)? == self.journal.before,
            "the managed file was edited during the copy"
        );
        Ok(())
    }
}
