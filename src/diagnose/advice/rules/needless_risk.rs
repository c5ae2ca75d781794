use super::spool_in_memory;
use crate::diagnose::advice::destinations::Place;
use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Remedy, Severity};
use crate::htcondor::knob;
use crate::htcondor::knob::Risk;
use crate::measure::metrics::catalogue as metric;
use crate::measure::sample::Class;
use crate::os::units;

pub const ABOUT: About = About {
    name: "needless-risk",
    detects: "Syncs are off, or the queue is in memory, while a persistent disk that is fast \
              enough is at hand. The finding says what going back would cost. With no such disk, \
              or with that risk allowed by `--accept`, it is only a note.",
    why: "",
    example: "",
    fix: "",
};

const FAST_ENOUGH: f64 = 0.010;
/// A device's mean since boot includes bulk writes, so only a very bad one counts against the disk
/// in use.
const CLEARLY_SLOW: f64 = 0.060;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let Some(current) = evidence.place_of(Class::QueueLog) else {
        return Vec::new();
    };
    let is_unsynced = evidence.knob_values.flag(knob::CONDOR_FSYNC) == Some(false);
    let (risk, summary) = match current.volume.mount.is_in_memory() {
        true => (
            Risk::Queue,
            format!(
                "The queue is on {}, so any reboot loses every job",
                current.volume.mount.fs_type
            ),
        ),
        false if is_unsynced => (
            Risk::RecentJobs,
            "The queue is not synced, so a power cut loses acknowledged jobs".to_owned(),
        ),
        false => return Vec::new(),
    };
    let places = evidence.places_better_than(
        &current,
        if risk == Risk::Queue {
            CLEARLY_SLOW
        } else {
            FAST_ENOUGH
        },
    );
    let is_offered_better = places.on_disk.iter().any(|place| place.storage.offered);
    let bearable = |probed| {
        if probed || is_offered_better {
            FAST_ENOUGH
        } else {
            CLEARLY_SLOW
        }
    };
    let can_stay = risk != Risk::Queue
        && current
            .sync
            .is_some_and(|sync| sync.seconds < bearable(sync.probed));
    let sync_again = is_unsynced.then(|| evidence.set(knob::CONDOR_FSYNC, true));
    let remedy = if can_stay {
        Some(priced(
            evidence,
            &current,
            Remedy::change(
                "Turn syncs back on",
                sync_again.into_iter().collect(),
                Risk::None,
            ),
        ))
    } else {
        places.on_disk.first().map(|place| {
            let changes = [evidence.set(knob::JOB_QUEUE_LOG, place.queue_log().display())]
                .into_iter()
                .chain(sync_again)
                .collect();
            let action = format!(
                "Move the queue log to {}, and keep it synced",
                place.storage.path.display()
            );
            let mut remedy = priced(evidence, place, Remedy::change(action, changes, Risk::None));
            let spool = evidence
                .place_of(Class::Spool)
                .filter(|spool| spool.volume.mount.is_in_memory());
            remedy.caveats.extend(
                spool.map(|_| format!("This moves only the log. {}", spool_in_memory::LOSS)),
            );
            remedy.caveats.extend(evidence.doubt_about_room(place));
            remedy
        })
    };
    let is_accepted = evidence.accept >= risk;
    let severity = if !is_accepted && (remedy.is_some() || risk == Risk::Queue) {
        Severity::Warning
    } else {
        Severity::Info
    };
    let at_risk = evidence
        .current(&metric::JOBS_AT_RISK)
        .map(|jobs| format!("Jobs at risk now: {}. {}", units::number(jobs), risk.loss()));
    let finding = Finding::new(&ABOUT, severity, summary)
        .figure("jobs_at_risk", evidence.current(&metric::JOBS_AT_RISK));
    let mut diagnosis = Diagnosis::new(finding)
        .because(at_risk)
        .because(places.rejected);
    match remedy {
        Some(remedy) if is_accepted => diagnosis.finding.alternatives.push(remedy),
        Some(remedy) => diagnosis.remedies.push(remedy),
        None => diagnosis.remedies.push(Remedy::advice(
            "Name a fast persistent disk with --fast-dir, or measure this one with --probe",
        )),
    }
    vec![diagnosis]
}

fn priced(evidence: &Evidence, place: &Place, mut remedy: Remedy) -> Remedy {
    remedy.caveats.extend(place.sync.map(|sync| {
        let load = evidence
            .metrics
            .submits
            .filter(|rate| *rate > 0.0)
            .map(|rate| {
                format!(
                    ": at {} submits a second, {} of the schedd's time",
                    units::number(rate),
                    units::percent((rate * sync.seconds).min(1.0))
                )
            });
        format!("It costs {}{}.", sync.describe(), load.unwrap_or_default())
    }));
    remedy
}
