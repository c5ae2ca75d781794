//! Undoing a move that failed, and taking back one that the schedd did not survive.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::{
    Relocation,
    lookout::Sighting,
    procedure::{Ending, NO_MASTER, Procedure},
    transfer::Transfer,
};
use crate::{change::managed, condor::queue_scan::Scan, units::count};

impl Procedure<'_> {
    /// Before the commit point. The copy may be stale, so it is never used: the next attempt copies afresh.
    pub(super) fn undo(&mut self, why: String) -> Result<Ending> {
        self.check_unused(&self.journal.relocation.to).with_context(|| why.clone())?;
        self.bring_back_or_raise_the_alarm();
        // With the original gone, the copy may be all that is left.
        ensure!(self.check_holds_the_queue(&self.journal.relocation.from).is_ok(), why);
        self.put_the_copy_aside()
            .and_then(|()| self.journal.close(self.history))
            .map_err(|error| anyhow!("{why}. Then: {error:#}"))?;
        Ok(match &self.journal.taking_back {
            Some(fault) => Ending::NotTakenBack(format!("{fault}, and it could not be taken back: {why}")),
            None => Ending::Undone(why),
        })
    }

    fn put_the_copy_aside(&mut self) -> Result<()> {
        let (id, was_used) = (self.journal.id, self.were_written()[1]);
        self.check_unused(&self.journal.relocation.to)?;
        managed::discard_drafts(&self.journal.file)?;
        for Transfer { to, .. } in self.transfers.iter().rev() {
            let retired = to.discard_draft(id).and_then(|()| to.retire(id));
            let Some(retired) = retired.with_context(|| format!("{} could not be put aside", to.path().display()))?
            else {
                continue;
            };
            let retired = retired.display();
            if was_used {
                self.alarms.push(format!("The copy was written to, so IT MAY HOLD JOBS. It is kept as {retired}."));
            } else {
                self.progress.say(&format!("{} is kept as {retired}", to.path().display()));
            }
        }
        Ok(())
    }

    /// After the commit point. With `copy_was_unused`, no schedd had the copy before the one that has just failed.
    pub(super) fn take_back(&mut self, why: &str, copy_was_unused: bool) -> Result<Ending> {
        self.progress.say(&format!("Going back, since {why}"));
        let relocation = &mut self.journal.relocation;
        if !relocation.stops_the_schedd() {
            relocation.stops.insert(0, relocation.schedd.clone());
        }
        let must_copy = self.journal.save(self.history).and_then(|()| self.stop_and_switch_back(copy_was_unused));
        match must_copy {
            Ok(false) => self.undo(why.to_owned()),
            // It may have taken jobs, so the way back is a move of its own.
            Ok(true) => {
                self.journal = self.journal.reversed(why);
                self.transfers = self.journal.relocation.transfers();
                self.carry_out()
            }
            Err(error) => {
                self.bring_back_or_raise_the_alarm();
                bail!("{why}, and it could not be taken back: {error:#}")
            }
        }
    }

    /// True if the config is left as it is, since the copy was written to and must be copied back first.
    fn stop_and_switch_back(&mut self, copy_was_unused: bool) -> Result<bool> {
        self.daemons.stop(&self.journal.relocation.stops, false, self.progress)?;
        if self.were_written() == [false, true] {
            self.look_for_damage(copy_was_unused)?;
        }
        match self.were_written() {
            [_, false] => {
                self.check_holds_the_queue(&self.journal.relocation.from)?;
                self.write_config(self.journal.before.as_deref()).map(|()| false)
            }
            [false, true] => self.check_holds_the_queue(&self.journal.relocation.to).map(|()| true),
            [true, true] => bail!("both the old place and the new were written to"),
        }
    }

    /// A schedd that meets a full disk as it compacts can leave a short log. One that has only lost jobs since we
    /// started it counts as never written, so that it does not replace the whole original.
    fn look_for_damage(&mut self, copy_was_unused: bool) -> Result<()> {
        let Some(Transfer { from, to }) = self.transfers.last().filter(|transfer| transfer.to.is_log()) else {
            return Ok(());
        };
        let Ok(had) = Scan::of_file(&from.path(), None) else { return Ok(()) };
        let scanned = Scan::of_file(&to.path(), None);
        let (jobs, last_cluster) = scanned.as_ref().map_or((0, 0), |left| (left.jobs, left.last_cluster));
        let is_disowned = copy_was_unused && last_cluster <= had.last_cluster;
        let loss = format!("The copy is left with {jobs} of {}", count(had.jobs, "job"));
        match (&mut self.journal.copied, scanned) {
            _ if jobs >= had.jobs => {}
            (Some([_, copy]), scanned) if is_disowned => {
                match scanned {
                    Ok(_) => self.progress.say(&format!("{loss}, so the original is used")),
                    Err(error) => self.alarms.push(format!(
                        "{} cannot be read ({error}), so the original is used, and A JOB OF THE LAST SECONDS MAY BE MISSING.",
                        to.path().display()
                    )),
                }
                *copy = to.stamp().unwrap_or_default();
                self.journal.save(self.history)?;
            }
            (_, Ok(_)) => self.alarms.push(format!(
                "{loss}. Unless the others have finished, JOBS ARE MISSING. The original, in {}, has them.",
                from.folder.display()
            )),
            (_, Err(_)) => {}
        }
        Ok(())
    }

    fn bring_back_or_raise_the_alarm(&mut self) {
        let alarm = self.bring_back().err();
        self.alarms.extend(alarm.map(|alarm| format!("{alarm:#}.")));
    }

    /// Starts what was stopped, but never on a queue that is missing or stale, and sees the schedd come up.
    fn bring_back(&self) -> Result<()> {
        const HANDS_OFF: &str = "DO NOT START OR RESTART THE SCHEDD YET";
        let relocation @ Relocation { from, to, .. } = &self.journal.relocation;
        let is_committed = self.is_committed().context(HANDS_OFF)?;
        ensure!(
            !(is_committed && self.original_is_newer()),
            "{HANDS_OFF}: the config names {}, and the newer queue is {}",
            to.queue_log.display(),
            from.queue_log.display()
        );
        let places = if is_committed { to } else { from };
        self.check_holds_the_queue(places).context(HANDS_OFF)?;
        let started = self.daemons.start(&relocation.stops, self.progress).context("THE SCHEDD MAY BE DOWN")?;
        if !relocation.stops_the_schedd() {
            return Ok(());
        }
        ensure!(
            !self.daemons.is_still_stopping(),
            "THE SCHEDD IS STILL STOPPING. The master starts it again some seconds after it has"
        );
        match started.then(|| self.watch(places)) {
            None if self.schedd().is_none() => bail!(NO_MASTER),
            Some(Sighting::Wrong(why)) => bail!("THE SCHEDD IS NOT BACK: {why}. See also `condor-tune check`"),
            Some(Sighting::Unseen) => bail!("THE SCHEDD IS NOT BACK YET. It was told to start; see SchedLog"),
            _ => Ok(()),
        }
    }
}
