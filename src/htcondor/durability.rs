//! What a power cut can lose under a given config.

use std::path::Path;

use crate::htcondor::config::KnobValues;
use crate::htcondor::knob;
use crate::htcondor::knob::{KnobName, Risk};
use crate::htcondor::site::DISK_TIMEOUT;
use crate::os::background;
use crate::os::host::mounts::Volume;

/// The settings that decide what survives a power cut. The default is a config that keeps
/// everything.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "each is an independent setting"
)]
pub struct Durability {
    /// The queue log is not on a filesystem in memory.
    pub queue_on_disk: bool,
    /// `CONDOR_FSYNC` is on. Without it nothing is synced, whatever the next two fields say.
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

/// What to assume of an fsync knob whose value is not known, so that a caller can err on the safe
/// side.
#[derive(Clone, Copy, PartialEq)]
pub enum IfUnknown {
    AssumeSynced,
    AssumeUnsynced,
}

impl Durability {
    /// Works out the durability from the fsync knobs and the filesystem of the queue log.
    pub fn of(knob_values: &KnobValues, if_unknown: IfUnknown) -> Self {
        let queue_in_memory = knob_values
            .queue_log()
            .is_some_and(|log| is_in_memory(&log));
        Self {
            queue_on_disk: !queue_in_memory,
            ..Self::from_knobs_alone(knob_values, if_unknown)
        }
    }

    /// Works out the durability from the fsync knobs alone. It assumes that the queue is on a disk,
    /// and so touches no filesystem.
    pub fn from_knobs_alone(knob_values: &KnobValues, if_unknown: IfUnknown) -> Self {
        let is_on = |name| is_fsync_knob_on(name, knob_values, if_unknown);
        let has_event_log = knob_values.text(knob::EVENT_LOG).is_some();
        Self {
            queue_on_disk: true,
            syncs: is_on(knob::CONDOR_FSYNC),
            syncs_job_logs: is_on(knob::ENABLE_USERLOG_FSYNC),
            syncs_event_log: has_event_log && is_on(knob::EVENT_LOG_FSYNC),
        }
    }

    /// Returns the worst loss that a change from this config to `after` newly allows.
    pub fn risk_of(self, after: Self) -> Risk {
        let gives_up = |keeps: fn(Self) -> bool| keeps(self) && !keeps(after);

        let gives_up_queue = gives_up(|config| config.queue_on_disk);
        let gives_up_recent_jobs = gives_up(|config| config.queue_on_disk && config.syncs);
        let gives_up_fsync = gives_up(|config| config.syncs);
        let gives_up_job_logs = gives_up(|config| config.syncs && config.syncs_job_logs);
        let gives_up_event_log = gives_up(|config| config.syncs && config.syncs_event_log);

        if gives_up_queue {
            Risk::Queue
        } else if gives_up_recent_jobs {
            Risk::RecentJobs
        } else if gives_up_fsync || gives_up_job_logs || gives_up_event_log {
            Risk::Events
        } else {
            Risk::None
        }
    }
}

fn is_fsync_knob_on(name: KnobName, knob_values: &KnobValues, if_unknown: IfUnknown) -> bool {
    if let Some(is_on) = knob_values.flag(name) {
        return is_on;
    }
    // A release that does not read the knob cannot turn that fsync off.
    let is_ignored = knob::find(&name).is_some_and(|knob| !knob.is_read_by(knob_values.release));
    is_ignored || if_unknown == IfUnknown::AssumeSynced
}

/// Tells whether `path` is in a directory that every Linux keeps in memory. That is all that can be
/// said of another host.
pub fn is_always_in_memory(path: &Path) -> bool {
    ["/dev/shm", "/run", "/var/run", "/var/lock"]
        .iter()
        .any(|dir| path.starts_with(dir))
}

/// Tells whether `path` is on a filesystem in memory. The answer is no if the filesystem does not
/// answer in time.
pub fn is_in_memory(path: &Path) -> bool {
    let path = path.to_owned();
    let check = move || Volume::of(&path).is_ok_and(|volume| volume.mount.is_in_memory());
    background::with_timeout(DISK_TIMEOUT, check).unwrap_or(false)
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
        let unsynced_logs = Durability {
            syncs_job_logs: false,
            ..safe
        };
        let in_memory = Durability {
            queue_on_disk: false,
            ..safe
        };
        let both_unsynced = Durability {
            syncs_job_logs: false,
            ..unsynced
        };
        let in_memory_and_unsynced = Durability {
            syncs: false,
            ..in_memory
        };

        assert_eq!(safe.risk_of(unsynced_logs), Risk::Events);
        assert_eq!(unsynced_logs.risk_of(unsynced), Risk::RecentJobs);
        assert_eq!(unsynced.risk_of(in_memory), Risk::Queue);
        assert_eq!(unsynced.risk_of(unsynced_logs), Risk::None);
        assert_eq!(unsynced.risk_of(both_unsynced), Risk::None);
        assert_eq!(in_memory.risk_of(in_memory_and_unsynced), Risk::Events);
    }
}
