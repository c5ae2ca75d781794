//! What another thread does for a change that is stuck in a call on a dead mount.
//!
//! The config leads to a whole queue at every instant, so this only starts the daemons. The journal
//! stays open, as after a kill.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use super::Outcome;
use super::relocate::{Daemons, Journal};
use crate::htcondor::queue_log;
use crate::os;
use crate::os::background;
use crate::os::host::watchdog::Hang;
use crate::os::progress::Progress;

const START_WITHIN: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IfHung {
    StartAgain,
    /// The config may lead to a queue that is stale or missing.
    HandsOff,
}

pub enum Stake {
    /// The managed file is being written, and no daemon was stopped.
    Write { id: u64 },
    Move {
        journal: Box<Journal>,
        daemons: Box<Daemons>,
        if_hung: IfHung,
    },
}

#[derive(Clone, Default)]
pub struct Rescue(Arc<Mutex<Option<Stake>>>);

impl Rescue {
    pub(super) fn arm(&self, stake: Stake) {
        *os::lock(&self.0) = Some(stake);
    }

    pub(super) fn disarm(&self) {
        *os::lock(&self.0) = None;
    }

    /// `None` if nothing has been changed.
    pub fn run(&self, hang: &Hang, progress: &Progress) -> Option<Outcome> {
        // Should the call return after all, the change must turn back.
        progress.cancel();
        let stake = os::lock(&self.0).take()?;
        let reason = hang.to_string();
        Some(match stake {
            Stake::Write { id } => Outcome::Unfinished {
                id,
                reason,
                alarms: Vec::new(),
            },
            Stake::Move {
                journal,
                daemons,
                if_hung,
            } => {
                let id = journal.id;
                let progress = progress.clone();
                let alarm = background::with_timeout(START_WITHIN, move || {
                    restart_daemons(&journal, &daemons, if_hung, &progress)
                });
                let alarm = alarm.unwrap_or(Some(
                    "THE SCHEDD MAY BE DOWN until that mount answers.".to_owned(),
                ));
                Outcome::Unfinished {
                    id,
                    reason,
                    alarms: Vec::from_iter(alarm),
                }
            }
        })
    }
}

/// Returns an alarm if the schedd stays down.
fn restart_daemons(
    journal: &Journal,
    daemons: &Daemons,
    if_hung: IfHung,
    progress: &Progress,
) -> Option<String> {
    let relocation = &journal.relocation;
    if if_hung == IfHung::HandsOff {
        let is_down =
            relocation.stops_the_schedd() && daemons.running(&relocation.schedd).is_none();
        return is_down.then(|| {
            format!(
                "THE SCHEDD IS NOT RUNNING, since it cannot be told which queue is current. If \
                 that mount is lost, see that the config names the other of {} and {}, and run \
                 `condor_on -daemon {}`.",
                relocation.from.queue_log.display(),
                relocation.to.queue_log.display(),
                relocation.schedd
            )
        });
    }
    if let Err(error) = daemons.start(&relocation.stops, progress) {
        return Some(format!("THE SCHEDD MAY BE DOWN: {error:#}."));
    }
    if !relocation.stops_the_schedd() {
        return None;
    }
    for _ in 0..START_WITHIN.as_secs() * 10 {
        if let Some(log) = daemons
            .running(&relocation.schedd)
            .and_then(queue_log::opened_by)
        {
            progress.say(&format!("The schedd runs on {}", log.display()));
            return None;
        }
        thread::sleep(Duration::from_millis(100));
    }
    Some("THE SCHEDD IS NOT BACK YET. It was told to start; see SchedLog.".to_owned())
}
