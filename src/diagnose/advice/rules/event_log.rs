//! The `event-log` rule: the schedd waits for the global event log.

use crate::diagnose::advice::destinations::StorageLocation;
use crate::diagnose::advice::{Diagnosis, Evidence, gain};
use crate::diagnose::finding::{About, Remedy};
use crate::htcondor::knob;
use crate::htcondor::knob::Risk;
use crate::measure::sample::{Cause, Class};
use crate::os::host::call::Call;

pub const ABOUT: About = About {
    name: "event-log",
    detects: "The schedd spends 15% or more of its time, or 1 s of one stall, on the file that \
              EVENT_LOG names.",
    why: "The schedd reopens the event log for every event that it writes. With EVENT_LOG_FSYNC \
          it also waits for an fsync each time.",
    example: "`EVENT_LOG_FSYNC = true` is set, and an fsync on the log's disk takes 25 ms. A \
              submit of 200 jobs then blocks the schedd for 5 s.",
    fix: "The safe fix is to put EVENT_LOG on a faster disk, and to point its readers at the new \
          path. `EVENT_LOG_LOCKING = false` is offered if locks take 5% or more of the schedd's \
          time, and has the risk level `none`. `EVENT_LOG_FSYNC = false` is offered only if \
          fsyncs take 5% or more, and has the risk level `events`: a power cut can lose the last \
          events. All three take effect at reconfig.",
};

/// The longest that an fsync may take on a disk that the event log moves to.
const MAX_FSYNC_SECONDS: f64 = 0.005;
/// The share of the schedd's time that locks, or fsyncs, must take for turning them off to be
/// offered.
const MIN_SHARE_FOR_CHANGE: f64 = 0.05;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let Some(attribution) = evidence.attribution(Cause::EventLog) else {
        return Vec::new();
    };
    let Some(current) = evidence.location_of(Class::EventLog) else {
        return Vec::new();
    };

    let destinations = evidence.destinations(&current, MAX_FSYNC_SECONDS);
    let faster_disk = match destinations.on_disk.first() {
        Some(best) => move_to(evidence, best, attribution.slowdown.share),
        None => Remedy::manual(
            "Put EVENT_LOG on a faster disk. Name a directory on such a disk with `condor-tune \
             advise --fast-dir DIR`",
        ),
    };
    let mut remedies = vec![faster_disk];

    let lock_share = attribution.share_in(Call::Lock);
    if lock_share >= MIN_SHARE_FOR_CHANGE && evidence.is_on(knob::EVENT_LOG_LOCKING) {
        remedies.push(turn_locking_off(evidence, lock_share));
    }
    let fsync_share = attribution.share_in(Call::Fsync);
    if fsync_share >= MIN_SHARE_FOR_CHANGE && evidence.is_on(knob::EVENT_LOG_FSYNC) {
        remedies.push(turn_fsync_off(evidence, fsync_share));
    }

    let mut finding = attribution.finding(&ABOUT);
    finding.evidence.extend(destinations.rejections);
    vec![Diagnosis::new(finding, remedies).explaining(Cause::EventLog)]
}

fn move_to(evidence: &Evidence, destination: &StorageLocation, share: f64) -> Remedy {
    let dir = destination.path();
    let action = format!("Write the event log to {}", dir.display());
    let changes = vec![evidence.change(knob::EVENT_LOG, dir.join("EventLog").display())];
    let gain = gain::estimate(share, "If that disk takes almost no time, the move");
    Remedy {
        gain: Some(gain),
        // The catalogue's caveat is about turning the event log on, and it is on already.
        caveats: vec!["Programs that read the event log must be given the new path.".to_owned()],
        ..Remedy::change(action, changes, Risk::None)
    }
}

fn turn_locking_off(evidence: &Evidence, share: f64) -> Remedy {
    let action = "Stop locking the event log for every event";
    let changes = vec![evidence.change(knob::EVENT_LOG_LOCKING, false)];
    Remedy::change(action, changes, Risk::None)
        .with_gain(gain::estimate(share, "Turning locking off"))
}

fn turn_fsync_off(evidence: &Evidence, share: f64) -> Remedy {
    let changes = vec![evidence.change(knob::EVENT_LOG_FSYNC, false)];
    Remedy::change("Turn off fsync for the event log", changes, Risk::Events)
        .with_gain(gain::estimate(share, "Turning fsync off"))
}
