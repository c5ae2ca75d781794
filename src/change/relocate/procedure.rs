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

pub const NO_MASTER: &str = "THE SCHEDD IS DOWN, and so is its master. Start HTCondor";

/// All but the first come with the reason.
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

pub struct Conclusion {
    pub ending: Ending,
    /// What the admin must see to, whatever the ending.
    pub alarms: Vec<String>,
}

pub struct Procedure<'a> {
    site: &'a Site,
    pub(super) history: &'a History,
    pub(super) progress: &'a Progress,
    pub(super) daemons: Daemons<'a>,
    pub(super) journal: Journal,
    pub(super) transfers: Vec<Transfer>,
    pub(super) alarms: Vec<String>,
}

impl<'a> Procedure<'a> {
    pub fn new(site: &'a Site, history: &'a History, progress: &'a Progress, journal: Journal) -> Result<Self> {
        let config = site.read()?;
        checks::refuse_planted_links(&journal.relocation, &config)?;
        let (daemons, transfers) = (Daemons::of(site, &config)?, journal.relocation.transfers());
        Ok(Self { site, history, progress, daemons, journal, transfers, alarms: Vec::new() })
    }

    pub fn run(mut self) -> Conclusion {
        let ending = self.carry_out();
        self.conclude(ending)
    }

    /// Goes on from wherever an earlier run ended.
    pub fn resume(mut self) -> Conclusion {
        let journal = self.history.path_of(self.journal.id, "journal");
        let ending = self
            .go_on()
            .map_err(|error| anyhow!("{error:#}. If you see to the queue yourself, remove {}", journal.display()));
        self.conclude(ending)
    }

    fn conclude(mut self, ending: Result<Ending>) -> Conclusion {
        let is_down = self.journal.relocation.stops_the_schedd() && self.schedd().is_none();
        if ending.is_err() && is_down {
            self.alarms.insert(0, "THE SCHEDD IS NOT RUNNING.".to_owned());
        }
        let ending = ending.unwrap_or_else(|error| Ending::Unfinished(format!("{error:#}")));
        Conclusion { ending, alarms: self.alarms }
    }

    pub(super) fn carry_out(&mut self) -> Result<Ending> {
        match self.switch() {
            Err(error) if !self.is_committed().with_context(|| format!("{error:#}"))? => {
                self.undo(format!("{error:#}"))
            }
            _ => self.finish(),
        }
    }

    fn go_on(&mut self) -> Result<Ending> {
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

    pub(super) fn is_committed(&self) -> Result<bool> {
        Ok(self.journal.is_committed(managed::read(&self.journal.file)?.as_deref()))
    }

    /// A disk that did not come back after a power cut must not pass for a queue that has changed.
    pub(super) fn check_holds_the_queue(&self, places: &Places) -> Result<()> {
        let Journal { birth, relocation: Relocation { from, to, .. }, .. } = &self.journal;
        let (log, other) = (&places.queue_log, if places == to { from } else { to });
        ensure!(
            birth.is_none() || queue_scan::birth(log) == *birth && places.has_a_used_spool(),
            "{} or {} is missing, or holds another queue. Keep the schedd stopped, and mount the disk. If that is lost, {} may \
             still have the queue as it was at the move",
            log.display(),
            places.spool.display(),
            other.queue_log.display()
        );
        Ok(())
    }

    pub(super) fn check_unused(&self, places: &Places) -> Result<()> {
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

    pub(super) fn schedd(&self) -> Option<Identity> {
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
                .copy(self.journal.id, &|| self.is_called_off())
                .with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))?;
        }
        let copy = self.transfers.last().map(|transfer| transfer.to.stamp()).transpose()?;
        self.journal.copied = original.zip(copy).map(Into::into);
        self.journal.save(self.history)?;
        ensure!(
            self.schedd().is_none() && !self.were_written()[0],
            "a schedd was started during the copy, or the original changed"
        );
        ensure!(!self.is_called_off(), "interrupted");
        ensure!(
            managed::read(&self.journal.file)? == self.journal.before,
            "the managed file was edited during the copy"
        );
        self.write_config(self.journal.after.as_deref())
    }

    /// The way back is seen through.
    fn is_called_off(&self) -> bool {
        self.progress.is_cancelled() && self.journal.taking_back.is_none()
    }

    pub(super) fn write_config(&self, content: Option<&str>) -> Result<()> {
        managed::write(&self.journal.file, content)
            .with_context(|| format!("cannot write {}", self.journal.file.display()))
    }

    /// Whether the original, and whether the copy, has changed since they were equal.
    pub(super) fn were_written(&self) -> [bool; 2] {
        let Some((transfer, [original, copy])) = self.transfers.last().zip(self.journal.copied) else {
            return [false; 2];
        };
        [(&transfer.from, original), (&transfer.to, copy)].map(|(side, then)| side.stamp().unwrap_or_default() != then)
    }

    /// An original that is gone or unreadable has changed too, but holds no newer jobs.
    fn original_was_used(&self) -> bool {
        self.were_written()[0] && self.check_holds_the_queue(&self.journal.relocation.from).is_ok()
    }

    pub(super) fn original_is_newer(&self) -> bool {
        self.original_was_used() && !self.were_written()[1]
    }

    /// After the commit point. The original is retired only once no schedd can be on its way to it.
    fn finish(&mut self) -> Result<Ending> {
        // The run that made the rename may not have lived to sync it.
        let synced = files::sync_folder(folder_of(&self.journal.file));
        let may_go_back = !self.journal.retiring && self.journal.taking_back.is_none();
        let copy_was_unused = !self.were_written()[1];
        if may_go_back && self.original_is_newer() {
            return self.take_back("a schedd was started with the old config, just as it was switched", false);
        }
        let started = self.daemons.start(&self.journal.relocation.stops, self.progress)?;
        let sighting = match started && self.journal.relocation.stops_the_schedd() || self.schedd().is_some() {
            true => self.watch(&self.journal.relocation.to),
            false => Sighting::Loading("it is not running".to_owned()),
        };
        let doubt = match sighting {
            Sighting::Wrong(why) if may_go_back => return self.take_back(&why, copy_was_unused),
            Sighting::Unseen => bail!("it has not opened its queue log yet, so the old one is not retired"),
            Sighting::Wrong(why) => {
                self.alarms.push(format!("THE SCHEDD IS NOT BACK: {why}. See also `condor-tune check`."));
                Some(why)
            }
            Sighting::Loading(why) if self.journal.taking_back.is_some() && self.schedd().is_none() => {
                self.alarms.push(format!("{NO_MASTER}."));
                Some(why)
            }
            Sighting::Loading(why) => Some(why),
            Sighting::Right => None,
        };
        synced.context("cannot sync the config folder")?;
        self.retire_the_original()?;
        Ok(match &self.journal.taking_back {
            Some(why) => Ending::Undone(why.clone()),
            None => doubt.map_or(Ending::Confirmed, Ending::Unconfirmed),
        })
    }

    fn retire_the_original(&mut self) -> Result<()> {
        self.check_holds_the_queue(&self.journal.relocation.to)?;
        self.check_unused(&self.journal.relocation.from)?;
        if !self.journal.retiring {
            (self.journal.diverged, self.journal.retiring) = (self.original_was_used(), true);
        }
        self.journal.save(self.history)?;
        for Transfer { from, .. } in self.transfers.iter().rev() {
            let retired =
                from.retire(self.journal.id).with_context(|| format!("cannot retire {}", from.path().display()))?;
            retired.inspect(|path| self.progress.say(&format!("The old one is kept as {}", path.display())));
        }
        if let Some(Transfer { from, .. }) = self.transfers.last().filter(|_| self.journal.diverged) {
            self.alarms.push(format!(
                "The old queue was written to after the copy, so IT MAY HOLD JOBS that the schedd now lacks. See {}*.",
                from.folder.join(from.retired_name(self.journal.id)).display()
            ));
        }
        managed::discard_drafts(&self.journal.file)?;
        self.journal.close(self.history)
    }

    pub(super) fn watch(&self, places: &Places) -> Sighting {
        Lookout { site: self.site, daemons: &self.daemons, journal: &self.journal, places }.watch(self.progress)
    }
}
