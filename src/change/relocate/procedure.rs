//! Stop, copy, switch, start, retire.
//!
//! The rename of the managed file is the only commit point. Before it the original is whole and the config
//! leads to it; after it the same holds for the copy. So a schedd may start at any instant.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::{
    Daemons, Journal, Places, Relocation, checks,
    lookout::{Lookout, Sighting, is_queue_log},
    transfer::Transfer,
};
use crate::{
    change::{History, managed},
    condor::queue_scan,
    config::Settings,
    host::process::Identity,
    site::Site,
    sys::{
        files::{self, folder_of, resolve},
        progress::Progress,
    },
};

pub enum Ending {
    Confirmed,
    /// The change stands. With the reason.
    Unconfirmed(String),
    /// All is as it was. With the reason.
    Undone(String),
    /// The files are as they were, but the schedd does not stay up with them either.
    UndoneAndDown(String),
}

pub struct Procedure<'a> {
    site: &'a Site,
    history: &'a History,
    progress: &'a Progress,
    daemons: Daemons<'a>,
    journal: Journal,
    transfers: Vec<Transfer>,
}

impl<'a> Procedure<'a> {
    pub fn new(site: &'a Site, history: &'a History, progress: &'a Progress, journal: Journal) -> Result<Self> {
        let config = site.read()?;
        checks::refuse_planted_links(&journal.relocation, &config)?;
        let (daemons, transfers) = (Daemons::of(site, &config)?, journal.relocation.transfers());
        Ok(Self { site, history, progress, daemons, journal, transfers })
    }

    /// After an error the journal is still there, and the next run goes on from it.
    pub fn run(mut self) -> Result<Ending> {
        match self.switch() {
            Err(error) if !self.is_committed()? => self.undo(format!("{error:#}")),
            _ => self.finish(),
        }
    }

    /// Goes on from wherever an earlier run ended.
    pub fn resume(self) -> Result<Ending> {
        let Journal { file, before, after, relocation, birth, .. } = &self.journal;
        let (content, committed) = (managed::read(file)?, self.is_committed()?);
        let expected = if committed { &relocation.to } else { &relocation.from };
        ensure!(
            [before, after].contains(&&content) && Places::of(&Settings::of(&self.site.read()?)?)? == *expected,
            "the config was edited since it was cut off, so it cannot be told which queue is current. Put the edit back"
        );
        let holds_the_queue =
            relocation.moves_log() && birth.is_some() && self.check_holds_the_queue(&relocation.to).is_ok();
        if !committed && holds_the_queue && self.were_written() == [false, true] {
            // A schedd has used the copy, so the switch was made, and then lost or taken back by hand.
            self.write_config(after.as_deref())?;
            return self.finish();
        }
        self.check_holds_the_queue(expected)?;
        if committed { self.finish() } else { self.undo("it was cut off".to_owned()) }
    }

    fn is_committed(&self) -> Result<bool> {
        Ok(self.journal.is_committed(managed::read(&self.journal.file)?.as_deref()))
    }

    /// A disk that did not come back after a power cut must not pass for a queue that has changed.
    fn check_holds_the_queue(&self, places: &Places) -> Result<()> {
        let Journal { birth, relocation: Relocation { from, to, .. }, .. } = &self.journal;
        let (log, other) = (&places.queue_log, if places == to { from } else { to });
        ensure!(
            birth.is_none() || queue_scan::birth(log) == *birth && places.has_a_used_spool(),
            "{} or {} is missing, or holds another queue. Stop the schedd, and mount the disk. If that is lost, {} may \
             still have the queue as it was at the move",
            log.display(),
            places.spool.display(),
            other.queue_log.display()
        );
        Ok(())
    }

    fn check_unused(&self, places: &Places) -> Result<()> {
        let open = self
            .schedd()
            .filter(|_| self.transfers.iter().any(|transfer| transfer.from.is_log()))
            .and_then(Identity::open_queue_log);
        let is_in_use = open.is_some_and(|open| is_queue_log(&open, &resolve(&places.queue_log)));
        ensure!(
            !is_in_use,
            "the schedd has {} open, which the config does not name. Do not restart it",
            places.queue_log.display()
        );
        Ok(())
    }

    fn schedd(&self) -> Option<Identity> {
        self.daemons.running(&self.journal.relocation.schedd)
    }

    /// Up to and including the commit point.
    fn switch(&mut self) -> Result<()> {
        let from = &self.journal.relocation.from;
        self.journal.birth = queue_scan::birth(&from.queue_log).filter(|_| from.has_a_used_spool());
        self.journal.save(self.history)?;
        self.daemons.stop(&self.journal.relocation.stops, self.journal.taking_back.is_none(), self.progress)?;
        if self.journal.relocation.moves_spool() && self.journal.taking_back.is_none() {
            // One may have come since the plan was made.
            checks::scan_queue(&self.journal.relocation)?;
        }
        let original = self.transfers.last().map(|transfer| transfer.from.stamp()).transpose()?;
        for transfer in &self.transfers {
            let (from, to) = (transfer.from.path(), transfer.to.path());
            self.progress.say(&format!("Copying {} to {}", from.display(), to.display()));
            transfer
                .copy(self.journal.id)
                .with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))?;
        }
        let copy = self.transfers.last().map(|transfer| transfer.to.stamp()).transpose()?;
        self.journal.copied = original.zip(copy).map(Into::into);
        self.journal.save(self.history)?;
        ensure!(self.schedd().is_none() && !self.were_written()[0], "a schedd was started during the copy");
        ensure!(!self.progress.is_cancelled() || self.journal.taking_back.is_some(), "interrupted");
        ensure!(
            managed::read(&self.journal.file)? == self.journal.before,
            "the managed file was edited during the copy"
        );
        self.write_config(self.journal.after.as_deref())
    }

    fn write_config(&self, content: Option<&str>) -> Result<()> {
        managed::write(&self.journal.file, content)
            .with_context(|| format!("cannot write {}", self.journal.file.display()))
    }

    /// Whether the original, and whether the copy, has changed since they were equal.
    fn were_written(&self) -> [bool; 2] {
        let Some((transfer, [original, copy])) = self.transfers.last().zip(self.journal.copied) else {
            return [false; 2];
        };
        [(&transfer.from, original), (&transfer.to, copy)].map(|(side, then)| side.stamp().ok() != Some(then))
    }

    /// Before the commit point. The copy may be stale, so it is never used: the next attempt copies afresh.
    fn undo(self, why: String) -> Result<Ending> {
        self.check_unused(&self.journal.relocation.to)?;
        let is_down = self.fails_to_come_back(&self.journal.relocation.from);
        let put_aside = self.put_the_copy_aside();
        let is_down = is_down.with_context(|| why.clone())?;
        put_aside
            .and_then(|()| self.journal.close(self.history))
            .map_err(|error| with_its_state(anyhow!("{why}. Then: {error:#}"), is_down))?;
        Ok(match &self.journal.taking_back {
            Some(fault) => Ending::Unconfirmed(format!("{fault}, and the change could not be taken back: {why}")),
            None if is_down => Ending::UndoneAndDown(why),
            None => Ending::Undone(why),
        })
    }

    fn put_the_copy_aside(&self) -> Result<()> {
        let (id, was_used) = (self.journal.id, self.were_written()[1]);
        self.check_unused(&self.journal.relocation.to)?;
        managed::discard_drafts(&self.journal.file)?;
        for Transfer { to, .. } in self.transfers.iter().rev() {
            let retired = to.discard_draft(id).and_then(|()| to.retire(id));
            let retired = retired.with_context(|| format!("{} could not be put aside", to.path().display()))?;
            if let Some(retired) = retired.filter(|_| was_used) {
                self.progress
                    .say(&format!("The copy was written to, so it may hold jobs. It is kept as {}", retired.display()));
            }
        }
        Ok(())
    }

    /// After the commit point. The original is retired only once no schedd can be on its way to it.
    fn finish(mut self) -> Result<Ending> {
        // The run that made the rename may not have lived to sync it.
        let synced = files::sync_folder(folder_of(&self.journal.file));
        let may_go_back = !self.journal.retiring && self.journal.taking_back.is_none();
        if may_go_back && self.were_written() == [true, false] {
            return self.take_back("a schedd was started with the old config, just as it was switched");
        }
        let started = self.daemons.start(&self.journal.relocation.stops, self.progress)?;
        let sighting = match started || self.schedd().is_some() {
            true => self.watch(&self.journal.relocation.to),
            false => Sighting::Loading("it is not running".to_owned()),
        };
        let is_down = matches!(sighting, Sighting::Wrong(_));
        let doubt = match sighting {
            Sighting::Wrong(why) if may_go_back => return self.take_back(&why),
            Sighting::Unseen => bail!("it has not opened its queue log yet, so the old one is not retired"),
            Sighting::Wrong(why) | Sighting::Loading(why) => Some(why),
            Sighting::Right => None,
        };
        synced
            .context("cannot sync the config folder")
            .and_then(|()| self.retire_the_original())
            .map_err(|error| with_its_state(error, is_down))?;
        Ok(match (&self.journal.taking_back, doubt) {
            (Some(why), _) if is_down => Ending::UndoneAndDown(why.clone()),
            (Some(why), _) => Ending::Undone(why.clone()),
            (None, doubt) => doubt.map_or(Ending::Confirmed, Ending::Unconfirmed),
        })
    }

    fn retire_the_original(&mut self) -> Result<()> {
        self.check_holds_the_queue(&self.journal.relocation.to)?;
        self.check_unused(&self.journal.relocation.from)?;
        let was_used = !std::mem::replace(&mut self.journal.retiring, true) && self.were_written()[0];
        self.journal.save(self.history)?;
        for Transfer { from, .. } in self.transfers.iter().rev() {
            let retired =
                from.retire(self.journal.id).with_context(|| format!("cannot retire {}", from.path().display()))?;
            let remark =
                if was_used { ". It was written to after the copy, so it may hold jobs of its own" } else { "" };
            retired.inspect(|path| self.progress.say(&format!("The old one is kept as {}{remark}", path.display())));
        }
        managed::discard_drafts(&self.journal.file)?;
        self.journal.close(self.history)
    }

    fn take_back(mut self, why: &str) -> Result<Ending> {
        self.progress.say(&format!("Going back, since {why}"));
        let relocation = &mut self.journal.relocation;
        if !relocation.stops.contains(&relocation.schedd) {
            relocation.stops.insert(0, relocation.schedd.clone());
        }
        let must_copy = self.journal.save(self.history).and_then(|()| self.stop_and_switch_back());
        match must_copy {
            Ok(false) => self.undo(why.to_owned()),
            // It may have taken jobs, so the way back is a move of its own.
            Ok(true) => {
                let journal = self.journal.reversed(why);
                Self { transfers: journal.relocation.transfers(), journal, ..self }.run()
            }
            Err(error) => {
                let error = anyhow!("{why}, and it could not be taken back: {error:#}");
                let Relocation { from, to, .. } = &self.journal.relocation;
                let is_committed = self.is_committed()?;
                if is_committed && self.were_written() == [true, false] {
                    bail!(
                        "{error}. DO NOT START OR RESTART THE SCHEDD YET: the config names {}, and the newer queue is {}",
                        to.queue_log.display(),
                        from.queue_log.display()
                    );
                }
                let is_down = self.fails_to_come_back(if is_committed { to } else { from });
                let is_down = is_down.with_context(|| error.to_string())?;
                Err(with_its_state(error, is_down))
            }
        }
    }

    /// True if the config is left as it is, since the copy was written to and must be copied back first.
    fn stop_and_switch_back(&mut self) -> Result<bool> {
        self.daemons.stop(&self.journal.relocation.stops, false, self.progress)?;
        match self.were_written() {
            [_, false] => {
                self.check_holds_the_queue(&self.journal.relocation.from)?;
                self.write_config(self.journal.before.as_deref()).map(|()| false)
            }
            [false, true] => self.check_holds_the_queue(&self.journal.relocation.to).map(|()| true),
            [true, true] => {
                bail!("both the old place and the new were written to, so both are left for you to look at")
            }
        }
    }

    fn watch(&self, places: &Places) -> Sighting {
        Lookout { site: self.site, daemons: &self.daemons, journal: &self.journal, places }.watch(self.progress)
    }

    /// Starts what was stopped, and waits for the schedd. True if it does not stay up with `places`.
    fn fails_to_come_back(&self, places: &Places) -> Result<bool> {
        let started = self.daemons.start(&self.journal.relocation.stops, self.progress)?;
        // One that is still stopping is started again by the master, some seconds after it has.
        Ok(started && !self.daemons.is_still_stopping() && matches!(self.watch(places), Sighting::Wrong(_)))
    }
}

/// An error that ends the run must not hide that the schedd is down.
fn with_its_state(error: anyhow::Error, is_down: bool) -> anyhow::Error {
    if is_down { anyhow!("{error:#}. THE SCHEDD IS DOWN, or runs with another queue. See SchedLog") } else { error }
}
