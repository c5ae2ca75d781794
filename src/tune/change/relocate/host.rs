//! All that a move needs from other processes, so that it can also run against fake ones.

use std::path::PathBuf;

use anyhow::Result;

use super::daemons::Start;
use super::startup_check::{Sighting, StartupCheck};
use super::transfer::Transfer;
use super::{Daemons, Journal, Places, checks, copier};
use crate::htcondor::config::KnobValues;
use crate::htcondor::queue_log;
use crate::htcondor::site::Site;
use crate::os::progress::Progress;
use crate::tune::change::rescue::{IfHung, Rescue, Stake};

pub trait Host {
    fn stop(&mut self, names: &[String], progress: &Progress) -> Result<()>;

    fn start(&self, names: &[String], progress: &Progress) -> Result<Start>;

    fn is_schedd_running(&self) -> bool;

    fn is_still_stopping(&self) -> bool;

    /// The one that the running schedd has open.
    fn open_queue_log(&self) -> Option<PathBuf>;

    /// Where a schedd that started now would look.
    fn configured_places(&self) -> Result<Places>;

    /// Waits for a schedd that was just started, which should find its jobs in `places`.
    fn watch(&self, journal: &Journal, places: &Places, progress: &Progress) -> Sighting;

    /// Does [`Transfer::copy_to_draft`] for about this many `bytes`.
    fn copy(&self, transfer: &Transfer, id: u64, bytes: u64, progress: &Progress) -> Result<()>;

    /// Says what is to be done if, from now on, the move gets stuck in a call on a file.
    fn prepare_for_a_hang(&self, journal: &Journal, if_hung: IfHung);
}

pub struct RealHost {
    site: Site,
    daemons: Daemons,
    schedd: String,
    rescue: Rescue,
}

impl RealHost {
    pub fn new(site: &Site, journal: &Journal, rescue: &Rescue) -> Result<Self> {
        let config = site.read()?;
        let host = Self {
            site: site.clone(),
            daemons: Daemons::of(site, &config)?,
            schedd: journal.relocation.schedd.clone(),
            rescue: rescue.clone(),
        };
        // Without a whole copy no schedd can have used one, so the config still leads to the
        // original.
        let is_uncopied = journal.stage.stamps().is_none();
        host.prepare_for_a_hang(
            journal,
            if is_uncopied {
                IfHung::StartAgain
            } else {
                IfHung::HandsOff
            },
        );
        checks::refuse_planted_links(&journal.relocation, &config)?;
        Ok(host)
    }
}

impl Host for RealHost {
    fn stop(&mut self, names: &[String], progress: &Progress) -> Result<()> {
        self.daemons.stop(names, progress)
    }

    fn start(&self, names: &[String], progress: &Progress) -> Result<Start> {
        self.daemons.start(names, progress)
    }

    fn is_schedd_running(&self) -> bool {
        self.daemons.running(&self.schedd).is_some()
    }

    fn is_still_stopping(&self) -> bool {
        self.daemons.is_still_stopping()
    }

    fn open_queue_log(&self) -> Option<PathBuf> {
        queue_log::opened_by(self.daemons.running(&self.schedd)?)
    }

    fn configured_places(&self) -> Result<Places> {
        Places::of(&KnobValues::of(&self.site.read()?)?)
    }

    fn watch(&self, journal: &Journal, places: &Places, progress: &Progress) -> Sighting {
        StartupCheck {
            site: &self.site,
            daemons: &self.daemons,
            journal,
            places,
        }
        .watch(progress)
    }

    fn copy(&self, transfer: &Transfer, id: u64, bytes: u64, progress: &Progress) -> Result<()> {
        copier::run(transfer, id, bytes, progress)
    }

    fn prepare_for_a_hang(&self, journal: &Journal, if_hung: IfHung) {
        let daemons = Box::new(self.daemons.clone());
        self.rescue.arm(Stake::Move {
            journal: Box::new(journal.clone()),
            daemons,
            if_hung,
        });
    }
}
