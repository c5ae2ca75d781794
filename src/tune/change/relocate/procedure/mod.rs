//! Stop, copy, switch, start, retire.
//!
//! The rename of the managed file is the only commit point. Before it the original is whole and the
//! config leads to it; after it the same holds for the copy. So a schedd may start at any instant.

mod revert;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::daemons::Start;
use super::host::Host;
use super::journal::{Direction, Stage, Stamps, Switch};
use super::startup_check::Sighting;
use super::transfer::Transfer;
use super::{Journal, Places, Relocation, checks};
use crate::htcondor::placement::is_queue_log;
use crate::htcondor::queue_log;
use crate::os::files;
use crate::os::files::folder_of;
use crate::os::progress::Progress;
use crate::tune::change::rescue::IfHung;
use crate::tune::change::{History, managed};

pub const NO_MASTER: &str = "THE SCHEDD IS DOWN, and so is its master. Start HTCondor";

/// All but the first come with the reason.
#[derive(Debug, PartialEq)]
pub enum Ending {
    Confirmed,
    /// The change stands.
    Unconfirmed(String),
    /// It stands, though the schedd did not take to it.
    NotTakenBack(String),
    /// The config and the queue are as they were.
    Undone(String),
    /// The journal is still there, and the next run goes on from it.
    Unfinished(String),
}

#[derive(Debug)]
pub struct Conclusion {
    pub ending: Ending,
    /// What the admin must see to, whatever the ending.
    pub alarms: Vec<String>,
}

/// What has changed since the original and the copy were equal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Written {
    Neither,
    Original,
    Copy,
    Both,
}

impl Written {
    pub fn includes_the_original(self) -> bool {
        matches!(self, Self::Original | Self::Both)
    }

    pub fn includes_the_copy(self) -> bool {
        matches!(self, Self::Copy | Self::Both)
    }
}

pub struct Procedure<'a> {
    pub(super) host: &'a mut dyn Host,
    pub(super) history: &'a History,
    pub(super) progress: Progress,
    pub(super) journal: Journal,
    pub(super) transfers: Vec<Transfer>,
    /// Whether the new place can hold anything of ours under its real name, as opposed to a draft.
    pub(super) may_have_placed: bool,
    pub(super) alarms: Vec<String>,
}

impl<'a> Procedure<'a> {
    pub fn new(
        host: &'a mut dyn Host,
        history: &'a History,
        progress: &Progress,
        journal: Journal,
    ) -> Self {
        let transfers = journal.relocation.transfers();
        let progress = progress.clone();
        Self {
            host,
            history,
            progress,
            journal,
            transfers,
            may_have_placed: true,
            alarms: Vec::new(),
        }
    }

    pub fn run(mut self) -> Conclusion {
        self.may_have_placed = false;
        let ending = self.carry_out();
        self.conclude(ending)
    }

    /// Goes on from wherever an earlier run ended.
    pub fn resume(mut self) -> Conclusion {
        let ending = self
            .resume_at_stage()
            .map_err(|error| anyhow!("{error:#}. {}", self.journal.way_out(self.history)));
        self.conclude(ending)
    }

    fn conclude(mut self, ending: Result<Ending>) -> Conclusion {
        let is_down = self.journal.relocation.stops_the_schedd() && !self.host.is_schedd_running();
        if ending.is_err() && is_down {
            self.alarms
                .insert(0, "THE SCHEDD IS NOT RUNNING.".to_owned());
        }
        let ending = ending.unwrap_or_else(|error| Ending::Unfinished(format!("{error:#}")));
        Conclusion {
            ending,
            alarms: self.alarms,
        }
    }

    pub(super) fn carry_out(&mut self) -> Result<Ending> {
        let Err(error) = self.stop_copy_and_switch() else {
            return self.finish();
        };
        match self.switch().with_context(|| format!("{error:#}"))? {
            Switch::NotMade => self.undo(format!("{error:#}")),
            Switch::Made => self.finish(),
        }
    }

    fn resume_at_stage(&mut self) -> Result<Ending> {
        let Journal {
            file,
            before,
            after,
            relocation,
            birth,
            ..
        } = &self.journal;
        let content = managed::read(file)?;
        let switch = self.journal.switch(content.as_deref());
        let expected = self.places_after(switch);
        ensure!(
            [before, after].contains(&&content) && self.host.configured_places()? == *expected,
            "the config was edited since it was cut off, so it cannot be told which queue is \
             current. Put the edit back"
        );
        if switch == Switch::NotMade
            && relocation.moves_log()
            && birth.is_some()
            && self.written() == Written::Copy
            && self.check_holds_the_queue(&relocation.to).is_ok()
        {
            // A schedd has used the copy, so the switch was made, and then lost or taken back by
            // hand.
            self.write_config(after.as_deref())?;
            return self.finish();
        }
        self.check_holds_the_queue(expected)?;
        match switch {
            Switch::NotMade => self.undo("it was cut off".to_owned()),
            Switch::Made => self.finish(),
        }
    }

    pub(super) fn switch(&self) -> Result<Switch> {
        Ok(self
            .journal
            .switch(managed::read(&self.journal.file)?.as_deref()))
    }

    pub(super) fn places_after(&self, switch: Switch) -> &Places {
        match switch {
            Switch::NotMade => &self.journal.relocation.from,
            Switch::Made => &self.journal.relocation.to,
        }
    }

    /// A disk that did not come back after a power cut must not pass for a queue that has changed.
    pub(super) fn check_holds_the_queue(&self, places: &Places) -> Result<()> {
        let Journal {
            birth,
            relocation: Relocation { from, to, .. },
            ..
        } = &self.journal;
        let other = if places == to { from } else { to };
        ensure!(
            birth.is_none()
                || queue_log::birth(&places.queue_log) == *birth && places.has_a_used_spool(),
            "{} or {} is missing, or holds another queue. Keep the schedd stopped, and mount the \
             disk. If that is lost, {} may still have the queue as it was at the move",
            places.queue_log.display(),
            places.spool.display(),
            other.queue_log.display()
        );
        Ok(())
    }

    pub(super) fn check_unused(&self, places: &Places) -> Result<()> {
        if !self.transfers.iter().any(|transfer| transfer.from.is_log()) {
            return Ok(());
        }
        let is_in_use = self
            .host
            .open_queue_log()
            .is_some_and(|open| is_queue_log(&open, &places.queue_log));
        ensure!(
            !is_in_use,
            "the schedd has {} open, which the config does not name. Do not restart it",
            places.queue_log.display()
        );
        Ok(())
    }

    /// Up to and including the commit point.
    fn stop_copy_and_switch(&mut self) -> Result<()> {
        let from = &self.journal.relocation.from;
        self.journal.birth = queue_log::birth(&from.queue_log).filter(|_| from.has_a_used_spool());
        self.journal.save(self.history)?;
        self.host
            .stop(&self.journal.relocation.stops, &self.progress)?;
        if self.journal.relocation.moves_spool() && self.journal.direction == Direction::Forward {
            self.progress
                .say("Looking for jobs that were spooled since the plan was made");
            checks::scan_queue(&self.journal.relocation)?;
        }
        self.copy()?;
        self.journal.save(self.history)?;
        ensure!(
            !self.host.is_schedd_running() && !self.written().includes_the_original(),
            "a schedd was started during the copy, or the original changed"
        );
        ensure!(!self.progress.is_cancelled(), "interrupted");
        ensure!(
            managed::read(&self.journal.file)? == self.journal.before,
            "the managed file was edited during the copy"
        );
        self.write_config(self.journal.after.as_deref())
    }

    fn copy(&mut self) -> Result<()> {
        let Some(last) = self.transfers.last() else {
            return Ok(());
        };
        let original = last.from.stamp()?;
        let id = self.journal.id;
        for transfer in &self.transfers {
            let task = format!(
                "{} to {}",
                transfer.from.path().display(),
                transfer.to.path().display()
            );
            self.progress.say(&format!("Copying {task}"));
            let bytes = transfer.from.stamp()?.bytes;
            self.host
                .copy(transfer, id, bytes, &self.progress)
                .with_context(|| format!("cannot copy {task}"))?;
            self.may_have_placed = true;
            transfer
                .place_the_draft(id)
                .with_context(|| format!("cannot copy {task}"))?;
        }
        self.journal.stage = Stage::Copied(Stamps {
            original,
            copy: last.to.stamp()?,
        });
        Ok(())
    }

    pub(super) fn write_config(&self, content: Option<&str>) -> Result<()> {
        managed::write(&self.journal.file, content)
            .with_context(|| format!("cannot write {}", self.journal.file.display()))
    }

    pub(super) fn written(&self) -> Written {
        let Some((transfer, then)) = self.transfers.last().zip(self.journal.stage.stamps()) else {
            return Written::Neither;
        };
        let original_is_same = transfer.from.stamp().unwrap_or_default() == then.original;
        let copy_is_same = transfer.to.stamp().unwrap_or_default() == then.copy;
        if original_is_same {
            if copy_is_same {
                Written::Neither
            } else {
                Written::Copy
            }
        } else if copy_is_same {
            Written::Original
        } else {
            Written::Both
        }
    }

    /// An original that is gone or unreadable has changed too, but holds no newer jobs.
    fn original_was_used(&self) -> bool {
        self.written().includes_the_original()
            && self
                .check_holds_the_queue(&self.journal.relocation.from)
                .is_ok()
    }

    pub(super) fn original_is_newer(&self) -> bool {
        self.original_was_used() && !self.written().includes_the_copy()
    }

    /// After the commit point. The original is retired only once no schedd can be on its way to it.
    fn finish(&mut self) -> Result<Ending> {
        self.progress = self.progress.anew();
        self.host
            .prepare_for_a_hang(&self.journal, IfHung::HandsOff);
        // The run that made the rename may not have lived to sync it.
        let synced = files::sync_folder(folder_of(&self.journal.file));
        let may_go_back =
            !self.journal.stage.is_retiring() && self.journal.direction == Direction::Forward;
        let before_the_start = self.written();
        if may_go_back && self.original_is_newer() {
            return self.revert_after_commit(
                "a schedd was started with the old config, just as it was switched",
                before_the_start,
            );
        }
        self.host
            .prepare_for_a_hang(&self.journal, IfHung::StartAgain);
        let doubt = match self.start_on_the_copy()? {
            Sighting::Wrong(why) if may_go_back => {
                return self.revert_after_commit(&why, before_the_start);
            }
            Sighting::Unseen => {
                bail!("it has not opened its queue log yet, so the old one is not retired")
            }
            Sighting::Wrong(why) => {
                self.alarms.push(format!(
                    "THE SCHEDD IS NOT BACK: {why}. See also `condor-tune check`."
                ));
                Some(why)
            }
            Sighting::Loading(why) => {
                if self.journal.direction != Direction::Forward && !self.host.is_schedd_running() {
                    self.alarms.push(format!("{NO_MASTER}."));
                }
                Some(why)
            }
            Sighting::Right => None,
        };
        synced.context("cannot sync the config folder")?;
        self.retire_the_original()?;
        Ok(match &self.journal.direction {
            Direction::Back { why } => Ending::Undone(why.clone()),
            Direction::Forward => doubt.map_or(Ending::Confirmed, Ending::Unconfirmed),
        })
    }

    fn start_on_the_copy(&self) -> Result<Sighting> {
        let relocation = &self.journal.relocation;
        let start = self.host.start(&relocation.stops, &self.progress)?;
        if start == Start::Ordered && relocation.stops_the_schedd() || self.host.is_schedd_running()
        {
            return Ok(self
                .host
                .watch(&self.journal, &relocation.to, &self.progress));
        }
        Ok(Sighting::Loading("it is not running".to_owned()))
    }

    fn retire_the_original(&mut self) -> Result<()> {
        self.check_holds_the_queue(&self.journal.relocation.to)?;
        self.check_unused(&self.journal.relocation.from)?;
        if !self.journal.stage.is_retiring() {
            let stamps = self.journal.stage.stamps();
            self.journal.stage = if self.original_was_used() {
                Stage::RetiringDiverged(stamps)
            } else {
                Stage::Retiring(stamps)
            };
        }
        self.journal.save(self.history)?;
        for Transfer { from, .. } in self.transfers.iter().rev() {
            let retired = from
                .retire(self.journal.id)
                .with_context(|| format!("cannot retire {}", from.path().display()))?;
            if let Some(path) = retired {
                self.progress
                    .say(&format!("The old one is kept as {}", path.display()));
            }
        }
        if let (Stage::RetiringDiverged(_), Some(Transfer { from, .. })) =
            (self.journal.stage, self.transfers.last())
        {
            self.alarms.push(format!(
                "The old queue was written to after the copy, so IT MAY HOLD JOBS that the schedd \
                 now lacks. See {}*.",
                from.folder
                    .join(from.retired_name(self.journal.id))
                    .display()
            ));
        }
        managed::discard_drafts(&self.journal.file)?;
        self.journal.close(self.history)
    }
}
