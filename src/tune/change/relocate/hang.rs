//! Starting the daemons again, from another thread, when a move hangs on a dead mount.

use std::thread;
use std::time::Duration;

use super::{Daemons, Journal, NOT_BACK_YET_ALARM};
use crate::htcondor::queue_log;
use crate::os::background;
use crate::os::progress::Progress;

/// The limit for the whole rescue, which may itself hang on the dead mount.
const RESCUE_TIMEOUT: Duration = Duration::from_secs(20);
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The wait for the schedd ends well before the rescue does, so that a slow start is not taken for
/// a hang.
const MAX_POLLS: u128 = RESCUE_TIMEOUT.as_millis() * 3 / 4 / POLL_INTERVAL.as_millis();

/// What is safe to do with the stopped daemons if the move hangs now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OnHang {
    /// The config is known to lead to the current queue.
    StartDaemons,
    /// The config may lead to a queue that is stale or missing.
    LeaveStopped,
}

/// All that another thread needs in order to act for a move that hangs.
pub struct MoveRescue {
    pub journal: Journal,
    pub daemons: Daemons,
    pub on_hang: OnHang,
}

impl MoveRescue {
    /// Starts the stopped daemons if that is safe. Returns an alarm if the schedd is down, or may
    /// be.
    pub fn run(self, progress: &Progress) -> Option<String> {
        let progress = progress.clone();
        let finished = background::with_timeout(RESCUE_TIMEOUT, move || match self.on_hang {
            OnHang::StartDaemons => self.start_daemons(&progress),
            OnHang::LeaveStopped => self.alarm_if_the_schedd_is_stopped(),
        });
        match finished {
            Some(alarm) => alarm,
            None => Some("THE SCHEDD MAY BE DOWN until that mount answers.".to_owned()),
        }
    }

    /// Starts the daemons, and waits for the schedd to open a queue log. Returns an alarm if that
    /// fails.
    fn start_daemons(&self, progress: &Progress) -> Option<String> {
        let relocation = &self.journal.relocation;
        if let Err(error) = self.daemons.start(&relocation.daemons_to_stop, progress) {
            return Some(format!("THE SCHEDD MAY BE DOWN: {error:#}."));
        }
        if !relocation.stops_the_schedd() {
            return None;
        }

        for _ in 0..MAX_POLLS {
            let schedd = self.daemons.find_running(&relocation.schedd);
            if let Some(log) = schedd.and_then(queue_log::opened_by) {
                progress.say(&format!(
                    "The schedd is running with the queue log {}",
                    log.display()
                ));
                return None;
            }
            thread::sleep(POLL_INTERVAL);
        }
        Some(format!("{NOT_BACK_YET_ALARM}."))
    }

    fn alarm_if_the_schedd_is_stopped(&self) -> Option<String> {
        let relocation = &self.journal.relocation;
        let schedd = &relocation.schedd;
        if !relocation.stops_the_schedd() || self.daemons.find_running(schedd).is_some() {
            return None;
        }
        Some(format!(
            "THE SCHEDD IS NOT RUNNING, since condor-tune cannot tell which queue log is current: \
             {} or {}. If the mount that hangs is lost for good, make the config name the log \
             that is not on that mount, and run `condor_on -daemon {schedd}`.",
            relocation.from.queue_log.display(),
            relocation.to.queue_log.display()
        ))
    }
}
