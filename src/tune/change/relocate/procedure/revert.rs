//! Undoing a move that failed, and taking back one that the schedd did not survive.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::{Ending, NO_MASTER, Procedure, Written};
use crate::htcondor::queue_log::scan::Scan;
use crate::os::units::count;
use crate::tune::change::managed;
use crate::tune::change::relocate::Relocation;
use crate::tune::change::relocate::daemons::Start;
use crate::tune::change::relocate::journal::{Direction, Stage, Switch};
use crate::tune::change::relocate::startup_check::Sighting;
use crate::tune::change::relocate::transfer::Transfer;
use crate::tune::change::rescue::IfHung;

enum Revert {
    /// The config leads to the original again.
    SwitchedBack,
    /// The copy may have taken jobs, so the way back is a move of its own.
    MoveBack,
}

impl Procedure<'_> {
    /// Before the commit point. The copy may be stale, so it is never used: the next attempt copies
    /// afresh.
    pub(super) fn undo(&mut self, why: String) -> Result<Ending> {
        self.progress = self.progress.anew();
        if self.may_have_placed {
            self.check_unused(&self.journal.relocation.to)
                .with_context(|| why.clone())?;
        }
        self.bring_back_or_raise_the_alarm();
        // With the original gone, the copy may be all that is left.
        ensure!(
            self.check_holds_the_queue(&self.journal.relocation.from)
                .is_ok(),
            why
        );
        self.put_the_copy_aside()
            .and_then(|()| self.journal.close(self.history))
            .map_err(|error| anyhow!("{why}. Then: {error:#}"))?;
        Ok(match &self.journal.direction {
            Direction::Forward => Ending::Undone(why),
            Direction::Back { why: fault } => {
                Ending::NotTakenBack(format!("{fault}, and it could not be taken back: {why}"))
            }
        })
    }

    fn put_the_copy_aside(&mut self) -> Result<()> {
        let id = self.journal.id;
        managed::discard_drafts(&self.journal.file)?;
        if let Some(Transfer { to, .. }) = self
            .transfers
            .iter()
            .find(|transfer| !transfer.to.answers())
        {
            ensure!(
                !self.may_have_placed,
                "the file system of {} does not answer",
                to.folder.display()
            );
            // No schedd can start from a draft.
            self.progress.say(&format!(
                "If {} is there once its mount answers, delete it",
                to.draft(id).display()
            ));
            return Ok(());
        }
        let was_used = self.written().includes_the_copy();
        self.check_unused(&self.journal.relocation.to)?;
        for Transfer { to, .. } in self.transfers.iter().rev() {
            let retired = to.discard_draft(id).and_then(|()| to.retire(id));
            let Some(retired) = retired
                .with_context(|| format!("{} could not be put aside", to.path().display()))?
            else {
                continue;
            };
            let retired = retired.display();
            if was_used {
                self.alarms.push(format!(
                    "The copy was written to, so IT MAY HOLD JOBS. It is kept as {retired}."
                ));
            } else {
                self.progress
                    .say(&format!("{} is kept as {retired}", to.path().display()));
            }
        }
        Ok(())
    }

    /// After the commit point. `earlier` is what had been written before the schedd that has just
    /// failed was started.
    pub(super) fn revert_after_commit(&mut self, why: &str, earlier: Written) -> Result<Ending> {
        self.progress = self.progress.anew();
        self.progress.say(&format!("Going back, since {why}"));
        let relocation = &mut self.journal.relocation;
        if !relocation.stops_the_schedd() {
            relocation.stops.insert(0, relocation.schedd.clone());
        }
        self.host
            .prepare_for_a_hang(&self.journal, IfHung::HandsOff);
        match self
            .journal
            .save(self.history)
            .and_then(|()| self.stop_and_switch_back(earlier))
        {
            Ok(Revert::SwitchedBack) => self.undo(why.to_owned()),
            Ok(Revert::MoveBack) => {
                self.journal = self.journal.reversed(why);
                self.transfers = self.journal.relocation.transfers();
                self.host
                    .prepare_for_a_hang(&self.journal, IfHung::StartAgain);
                self.carry_out()
            }
            Err(error) => {
                self.bring_back_or_raise_the_alarm();
                bail!("{why}, and it could not be taken back: {error:#}")
            }
        }
    }

    fn stop_and_switch_back(&mut self, earlier: Written) -> Result<Revert> {
        self.host
            .stop(&self.journal.relocation.stops, &self.progress)?;
        if self.written() == Written::Copy {
            self.look_for_damage(earlier)?;
        }
        match self.written() {
            Written::Neither | Written::Original => {
                self.check_holds_the_queue(&self.journal.relocation.from)?;
                self.write_config(self.journal.before.as_deref())?;
                Ok(Revert::SwitchedBack)
            }
            Written::Copy => {
                self.check_holds_the_queue(&self.journal.relocation.to)?;
                Ok(Revert::MoveBack)
            }
            Written::Both => bail!("both the old place and the new were written to"),
        }
    }

    /// A schedd that meets a full disk as it compacts can leave a short log. One that has only lost
    /// jobs since we started it counts as never written, so that it does not replace the whole
    /// original.
    fn look_for_damage(&mut self, earlier: Written) -> Result<()> {
        let Some(Transfer { from, to }) = self
            .transfers
            .last()
            .filter(|transfer| transfer.to.is_log())
        else {
            return Ok(());
        };
        let Ok(had) = Scan::of_file(&from.path(), None) else {
            return Ok(());
        };
        let scanned = Scan::of_file(&to.path(), None);
        let (jobs, last_cluster) = scanned
            .as_ref()
            .map_or((0, 0), |left| (left.jobs, left.last_cluster));
        let is_disowned = !earlier.includes_the_copy() && last_cluster <= had.last_cluster;
        let loss = format!("The copy is left with {jobs} of {}", count(had.jobs, "job"));
        match (&mut self.journal.stage, scanned) {
            _ if jobs >= had.jobs => {}
            (Stage::Copied(stamps), scanned) if is_disowned => {
                match scanned {
                    Ok(_) => self
                        .progress
                        .say(&format!("{loss}, so the original is used")),
                    Err(error) => self.alarms.push(format!(
                        "{} cannot be read ({error}), so the original is used, and A JOB OF THE \
                         LAST SECONDS MAY BE MISSING.",
                        to.path().display()
                    )),
                }
                stamps.copy = to.stamp().unwrap_or_default();
                self.journal.save(self.history)?;
            }
            (_, Ok(_)) => self.alarms.push(format!(
                "{loss}. Unless the others have finished, JOBS ARE MISSING. The original, in {}, \
                 has them.",
                from.folder.display()
            )),
            (_, Err(_)) => {}
        }
        Ok(())
    }

    fn bring_back_or_raise_the_alarm(&mut self) {
        if let Err(alarm) = self.restart_daemons() {
            self.alarms.push(format!("{alarm:#}."));
        }
    }

    /// Starts what was stopped, but never on a queue that is missing or stale, and sees the schedd
    /// come up.
    fn restart_daemons(&self) -> Result<()> {
        const HANDS_OFF: &str = "DO NOT START OR RESTART THE SCHEDD YET";
        let relocation @ Relocation { from, to, .. } = &self.journal.relocation;
        let switch = self.switch().context(HANDS_OFF)?;
        ensure!(
            !(switch == Switch::Made && self.original_is_newer()),
            "{HANDS_OFF}: the config names {}, and the newer queue is {}",
            to.queue_log.display(),
            from.queue_log.display()
        );
        let places = self.places_after(switch);
        self.check_holds_the_queue(places).context(HANDS_OFF)?;
        self.host
            .prepare_for_a_hang(&self.journal, IfHung::StartAgain);
        let start = self
            .host
            .start(&relocation.stops, &self.progress)
            .context("THE SCHEDD MAY BE DOWN")?;
        if !relocation.stops_the_schedd() {
            return Ok(());
        }
        ensure!(
            !self.host.is_still_stopping(),
            "THE SCHEDD IS STILL STOPPING. The master starts it again some seconds after it has"
        );
        if start != Start::Ordered {
            ensure!(self.host.is_schedd_running(), NO_MASTER);
            return Ok(());
        }
        match self.host.watch(&self.journal, places, &self.progress) {
            Sighting::Wrong(why) => {
                bail!("THE SCHEDD IS NOT BACK: {why}. See also `condor-tune check`")
            }
            Sighting::Unseen => {
                bail!("THE SCHEDD IS NOT BACK YET. It was told to start; see SchedLog")
            }
            Sighting::Right | Sighting::Loading(_) => Ok(()),
        }
    }
}
