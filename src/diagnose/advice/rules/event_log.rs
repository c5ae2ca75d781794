use crate::diagnose::advice::{Diagnosis, Evidence, gain};
use crate::diagnose::finding::{About, Remedy};
use crate::htcondor::knob;
use crate::htcondor::knob::Risk;
use crate::measure::sample::{Cause, Class};
use crate::os::host::call::Call;

pub const ABOUT: About = About {
    name: "event-log",
    detects: "The schedd spends 15% or more of its time, or 1 s in one stall, on EVENT_LOG, which \
              it reopens for every event and, with EVENT_LOG_FSYNC, also syncs. The safe cure is \
              a faster disk. Not syncing it is offered only where syncs are part of the cost.",
    why: "",
    example: "",
    fix: "",
};

const FAST_ENOUGH: f64 = 0.005;
const WORTH_A_CHANGE: f64 = 0.05;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let Some((blame, current)) = evidence
        .blame(Cause::EventLog)
        .zip(evidence.place_of(Class::EventLog))
    else {
        return Vec::new();
    };
    let all = blame.hold.share;
    let syncs = blame.share_in(|call| call == Call::Fsync);
    let locks = blame.share_in(|call| call == Call::Lock);
    let places = evidence.places_better_than(&current, FAST_ENOUGH);
    let mut remedies = vec![match places.on_disk.first() {
        None => Remedy::advice("Put EVENT_LOG on a faster disk; name one with --fast-dir"),
        Some(place) => {
            let change = evidence.set(
                knob::EVENT_LOG,
                place.storage.path.join("EventLog").display(),
            );
            let remedy = Remedy::change(
                format!("Write the event log to {}", place.storage.path.display()),
                vec![change],
                Risk::None,
            );
            Remedy {
                gain: gain(all, "If that disk takes next to no time, this"),
                caveats: vec!["Whatever reads the event log must follow it there.".to_owned()],
                ..remedy
            }
        }
    }];
    if locks >= WORTH_A_CHANGE && evidence.knob_values.flag(knob::EVENT_LOG_LOCKING) == Some(true) {
        let remedy = Remedy::change(
            "Stop locking it for every event",
            vec![evidence.set(knob::EVENT_LOG_LOCKING, false)],
            Risk::None,
        );
        remedies.push(Remedy {
            gain: gain(locks, "Not locking"),
            ..remedy
        });
    }
    if syncs >= WORTH_A_CHANGE && evidence.knob_values.flag(knob::EVENT_LOG_FSYNC) == Some(true) {
        let remedy = Remedy::change(
            "Stop syncing the event log",
            vec![evidence.set(knob::EVENT_LOG_FSYNC, false)],
            Risk::Events,
        );
        remedies.push(Remedy {
            gain: gain(syncs, "Not syncing it"),
            ..remedy
        });
    }
    vec![
        Diagnosis::of(Cause::EventLog, blame.finding(&ABOUT))
            .because(places.rejected)
            .remedies(remedies),
    ]
}
