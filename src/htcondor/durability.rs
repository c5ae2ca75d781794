//! What a config leaves to chance.

use std::path::Path;

use crate::htcondor::config::KnobValues;
use crate::htcondor::knob;
use crate::htcondor::knob::{KnobName, Risk};
use crate::htcondor::site::DISK_TIMEOUT;
use crate::os::background;
use crate::os::host::mounts::Volume;

/// What survives a power loss. The default is a config that keeps everything.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Durability {
    pub queue_on_disk: bool,
    /// Without this nothing is synced, whatever the other two say.
    pub syncs: bool,
    pub syncs_job_logs: bool,
    pub syncs_event_log: bool,
}

impl Default for Durability {
    fn default() -> Self {
        Self {
            queue_on_disk: true,
            syncs: true,
            syncs_job_logs: true,
            syncs_event_log: true,
        }
    }
}

/// What to make of a switch whose value is not known, so that a caller can err on the safe side.
#[derive(Clone, Copy, PartialEq)]
pub enum Doubt {
    TakeForSynced,
    TakeForUnsynced,
}

impl Durability {
    pub fn of(knob_values: &KnobValues, doubt: Doubt) -> Self {
        let queue_on_disk = !knob_values
            .queue_log()
            .is_some_and(|log| is_in_memory(&log));
        Self {
            queue_on_disk,
            ..Self::by_switches(knob_values, doubt)
        }
    }

    /// Supposes that the queue is on a disk, and so touches no file system.
    pub fn by_switches(knob_values: &KnobValues, doubt: Doubt) -> Self {
        let is_on = |name: KnobName| {
            let cannot_be_switched =
                knob::find(&name).is_some_and(|knob| !knob.is_read_by(knob_values.release));
            knob_values
                .flag(name)
                .unwrap_or(doubt == Doubt::TakeForSynced || cannot_be_switched)
        };
        Self {
            queue_on_disk: true,
            syncs: is_on(knob::CONDOR_FSYNC),
            syncs_job_logs: is_on(knob::ENABLE_USERLOG_FSYNC),
            syncs_event_log: knob_values.text(knob::EVENT_LOG).is_some()
                && is_on(knob::EVENT_LOG_FSYNC),
        }
    }

    /// What going from here to `after` newly puts at stake.
    pub fn risk_of(self, after: Self) -> Risk {
        let gives_up = |kept: fn(Self) -> bool| kept(self) && !kept(after);
        if gives_up(|config| config.queue_on_disk) {
            Risk::Queue
        } else if gives_up(|config| config.queue_on_disk && config.syncs) {
            Risk::RecentJobs
        } else if gives_up(|config| config.syncs)
            || gives_up(|config| config.syncs && config.syncs_job_logs)
            || gives_up(|config| config.syncs && config.syncs_event_log)
        {
            Risk::Events
        } else {
            Risk::None
        }
    }
}

pub fn is_in_memory(path: &Path) -> bool {
    let path = path.to_owned();
    background::with_timeout(DISK_TIMEOUT, move || {
        Volume::of(&path).is_ok_and(|volume| volume.mount.is_in_memory())
    })
    .unwrap_or(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_newly_at_stake_counts() {
        let safe = Durability::default();
        let unsynced = Durability {
            syncs: false,
            ..safe
        };
        let loose_logs = Durability {
            syncs_job_logs: false,
            ..safe
        };
        let volatile = Durability {
            queue_on_disk: false,
            ..safe
        };
        assert_eq!(safe.risk_of(loose_logs), Risk::Events);
        assert_eq!(loose_logs.risk_of(unsynced), Risk::RecentJobs);
        assert_eq!(unsynced.risk_of(volatile), Risk::Queue);
        assert_eq!(unsynced.risk_of(loose_logs), Risk::None);
        assert_eq!(
            unsynced.risk_of(Durability {
                syncs_job_logs: false,
                ..unsynced
            }),
            Risk::None
        );
        assert_eq!(
            volatile.risk_of(Durability {
                syncs: false,
                ..volatile
            }),
            Risk::Events
        );
    }
}
