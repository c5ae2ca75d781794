//! All that a move needs from other processes, behind a trait so that tests can fake them.

use std::path::PathBuf;

use anyhow::Result;

use super::daemons::StartResult;
use super::hang::OnHang;
use super::startup_check::{StartupCheck, StartupState};
use super::transfer::Transfer;
use super::{Daemons, Journal, MoveRescue, checks, copier};
use crate::htcondor::config::KnobValues;
use crate::htcondor::placement::QueuePaths;
use crate::htcondor::queue_log;
use crate::htcondor::site::Site;
use crate::os::progress::Progress;

/// The daemons and the helper process that a move works with.
pub trait Host {
    /// Stops these daemons, and waits until they have exited.
    fn stop(&mut self, names: &[String], progress: &Progress) -> Result<()>;

    /// Asks the master to start these daemons, and does not wait for them.
    fn start(&self, names: &[String], progress: &Progress) -> Result<StartResult>;

    fn is_schedd_running(&self) -> bool;

    /// Whether the daemon that was last told to stop has not exited yet.
    fn is_still_stopping(&self) -> bool;

    /// Returns the queue log that the running schedd has open.
    fn open_queue_log(&self) -> Option<PathBuf>;

    /// Returns where a schedd that started now would look for its jobs.
    fn configured_places(&self) -> Result<QueuePaths>;

    /// Waits for a schedd that was just started, and that should find its jobs in `places`.
    fn wait_for_startup(
        &self,
        journal: &Journal,
        places: &QueuePaths,
        progress: &Progress,
    ) -> StartupState;

    /// Runs [`Transfer::copy_to_draft`] for change `id`. `total_bytes` serves only to show
    /// progress.
    fn copy(
        &self,
        transfer: &Transfer,
        id: u64,
        total_bytes: u64,
        progress: &Progress,
    ) -> Result<()>;

    /// Records what to do if, from now on, the move hangs in a system call on a file.
    fn prepare_for_a_hang(&self, journal: &Journal, on_hang: OnHang);
}

/// The real daemons of one config.
pub struct RealHost<'a> {
    site: &'a Site,
    daemons: Daemons,
    /// The schedd's name in `DAEMON_LIST`.
    schedd: String,
    /// Hands the current [`MoveRescue`] to the thread that watches for a hang.
    arm_rescue: &'a dyn Fn(MoveRescue),
}

impl<'a> RealHost<'a> {
    /// Finds the daemons for the move in `journal`. Fails if a path of the move has a symlink that
    /// cannot be trusted.
    pub fn new(
        site: &'a Site,
        journal: &Journal,
        arm_rescue: &'a dyn Fn(MoveRescue),
    ) -> Result<Self> {
        let config = site.read()?;
        let host = Self {
            site,
            daemons: Daemons::of(site, &config)?,
            schedd: journal.relocation.schedd.clone(),
            arm_rescue,
        };

        // No schedd can have used a copy that is not complete, so the config then still leads to
        // the original.
        let on_hang = match journal.stage.stamps() {
            None => OnHang::StartDaemons,
            Some(_) => OnHang::LeaveStopped,
        };
        host.prepare_for_a_hang(journal, on_hang);

        checks::refuse_planted_links(&journal.relocation, &config)?;
        Ok(host)
    }
}

impl Host for RealHost<'_> {
    fn stop(&mut self, names: &[String], progress: &Progress) -> Result<()> {
        self.daemons.stop(names, progress)
    }

    fn start(&self, names: &[String], progress: &Progress) -> Result<StartResult> {
        self.daemons.start(names, progress)
    }

    fn is_schedd_running(&self) -> bool {
        self.daemons.find_running(&self.schedd).is_some()
    }

    fn is_still_stopping(&self) -> bool {
        self.daemons.is_still_stopping()
    }

    fn open_queue_log(&self) -> Option<PathBuf> {
        queue_log::opened_by(self.daemons.find_running(&self.schedd)?)
    }

    fn configured_places(&self) -> Result<QueuePaths> {
        let config = self.site.read()?;
        QueuePaths::of(&KnobValues::of(&config)?)
    }

    fn wait_for_startup(
        &self,
        journal: &Journal,
        places: &QueuePaths,
        progress: &Progress,
    ) -> StartupState {
        let check = StartupCheck {
            site: self.site,
            daemons: &self.daemons,
            journal,
            places,
        };
        check.wait(progress)
    }

    fn copy(
        &self,
        transfer: &Transfer,
        id: u64,
        total_bytes: u64,
        progress: &Progress,
    ) -> Result<()> {
        copier::run(transfer, id, total_bytes, progress)
    }

    fn prepare_for_a_hang(&self, journal: &Journal, on_hang: OnHang) {
        (self.arm_rescue)(MoveRescue {
            journal: journal.clone(),
            daemons: self.daemons.clone(),
            on_hang,
        });
    }
}
