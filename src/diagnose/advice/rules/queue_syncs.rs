use crate::diagnose::advice::destinations::Place;
use crate::diagnose::advice::{Diagnosis, Evidence, gain};
use crate::diagnose::finding::{About, Finding, Remedy, Severity};
use crate::htcondor::knob;
use crate::htcondor::knob::Risk;
use crate::measure::metrics::catalogue as metric;
use crate::measure::sample::{Cause, Class};
use crate::os::host::call::Call;
use crate::os::units;
use crate::os::units::{percent, seconds};

pub const ABOUT: About = About {
    name: "queue-syncs",
    detects: "The queue log takes 15% or more of the schedd's time, or 1 s in one stall. If each \
              sync takes under 10 ms, the limit is 40%. Syncs of 10 ms or more that cost less are \
              a note. The safe cure is to put JOB_QUEUE_LOG on a faster persistent disk, which \
              gains nearly all that turning syncs off would. Places come from `--fast-dir` and \
              the host's local disks, and are ranked by measured speed, other traffic and free \
              space. CONDOR_FSYNC = false, and after it tmpfs, are riskier alternatives.",
    why: "",
    example: "",
    fix: "",
};

/// Fewer than this could be one hiccup.
const MIN_SYNCS: f64 = 3.0;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let syncs = Syncs::in_window(evidence).or_else(|| Syncs::of_the_past(evidence));
    syncs
        .map(|syncs| syncs.diagnosis(evidence))
        .into_iter()
        .collect()
}

/// Whether a slow mean since the schedd started can be laid at the queue's disk. A reconfig does
/// not reset it, so it may be from logs that are no longer synced.
fn is_the_past_the_queues(evidence: &Evidence) -> bool {
    let is_untouched = |knob| {
        evidence
            .knob_values
            .get(knob)
            .is_none_or(|setting| setting.assignments.is_empty())
    };
    match evidence
        .place_of(Class::QueueLog)
        .and_then(|place| place.sync)
        .filter(|sync| sync.probed)
    {
        Some(sync) => sync.seconds >= evidence.thresholds.slow_sync,
        None => {
            evidence.metrics.syncs_only_the_queue
                && [knob::ENABLE_USERLOG_FSYNC, knob::EVENT_LOG_FSYNC]
                    .into_iter()
                    .all(|name| is_untouched(name.as_str()))
        }
    }
}

struct Syncs {
    /// Of the schedd's time, on the queue log alone.
    share: f64,
    latency: Option<f64>,
    seen: Option<String>,
}

impl Syncs {
    fn in_window(evidence: &Evidence) -> Option<Self> {
        let share = evidence.metrics.budget.share(Cause::QueueLog);
        let holds_back = evidence.verdict.hold(Cause::QueueLog).is_some();
        let uncounted = holds_back.then_some(Self {
            share,
            latency: None,
            seen: None,
        });
        let Some((rate, busy)) = evidence
            .current(&metric::FSYNC_RATE)
            .zip(evidence.current(&metric::FSYNC_BUSY))
        else {
            return uncounted;
        };
        // The schedd has one counter for all of its syncs, and only sampling tells them apart.
        let in_syncs =
            evidence.wait_share(|wait| wait.call == Call::Fsync && wait.class == Class::QueueLog);
        let are_the_queues = evidence.metrics.syncs_only_the_queue || in_syncs >= Some(0.3 * busy);
        let are_the_cost = !holds_back || busy >= share / 2.0;
        if rate * evidence.metrics.window < MIN_SYNCS || !are_the_queues || !are_the_cost {
            return uncounted;
        }
        let latency = busy / rate;
        let seen = format!(
            "{} syncs a second at {} each take {} of the schedd's time.",
            units::number(rate),
            seconds(latency),
            percent(busy)
        );
        let is_slow = holds_back || latency >= evidence.thresholds.slow_sync;
        is_slow.then_some(Self {
            share,
            latency: Some(latency),
            seen: Some(seen),
        })
    }

    fn of_the_past(evidence: &Evidence) -> Option<Self> {
        let is_quiet = evidence.current(&metric::FSYNC_RATE)? * evidence.metrics.window < MIN_SYNCS;
        let is_synced = evidence.knob_values.flag(knob::CONDOR_FSYNC) != Some(false);
        let past = evidence.metrics.syncs_since_start?;
        let latency = past.seconds / past.count;
        let was_slow = past.count >= MIN_SYNCS && latency >= evidence.thresholds.slow_sync;
        if !(is_quiet && is_synced && was_slow && is_the_past_the_queues(evidence)) {
            return None;
        }
        let seen = format!(
            "It hardly syncs now, but its {} syncs since it started took {} each.",
            past.count,
            seconds(latency)
        );
        Some(Self {
            share: 0.0,
            latency: Some(latency),
            seen: Some(seen),
        })
    }

    fn diagnosis(self, evidence: &Evidence) -> Diagnosis {
        let blame = evidence.blame(Cause::QueueLog);
        let current = evidence.place_of(Class::QueueLog);
        let slowest = self.latency.unwrap_or(evidence.thresholds.slow_sync * 3.0) / 3.0;
        let places = current
            .as_ref()
            .map(|current| evidence.places_better_than(current, slowest))
            .unwrap_or_default();
        let mut remedies: Vec<Remedy> = places
            .on_disk
            .iter()
            .take(2)
            .map(|place| self.move_to(evidence, place))
            .collect();
        if remedies.is_empty() {
            let place = if evidence.metrics.is_remote {
                ", on its host"
            } else {
                ""
            };
            remedies.push(Remedy::advice(format!(
                "Give the queue log a faster persistent disk; name one with --fast-dir{place}"
            )));
        }
        // With nothing to gain now, there is no reason to give anything up.
        if self.share >= crate::diagnose::advice::HOLDS_BACK {
            let in_syncs = blame
                .as_ref()
                .map_or(0.0, |blame| blame.share_in(|call| call == Call::Fsync));
            if self.latency.is_some() || in_syncs >= self.share / 2.0 {
                remedies.push(self.stop_syncing(evidence));
            }
            remedies.extend(
                places
                    .in_memory
                    .iter()
                    .map(|place| self.move_to(evidence, place)),
            );
        }
        let mut finding = match &blame {
            Some(blame) => blame.finding(&ABOUT),
            None => Finding::new(&ABOUT, Severity::Info, "").figure("share", self.share),
        };
        if let Some(latency) = self.latency.filter(|_| {
            blame
                .as_ref()
                .is_none_or(|blame| !blame.hold.is_only_a_stall())
        }) {
            finding.summary = format!("Each sync of the queue log takes {}", seconds(latency));
        }
        finding.evidence.splice(..0, self.seen);
        if let Some(current) = current.filter(|_| finding.subject.file.is_none()) {
            finding.subject.file = Some(current.storage.path.display().to_string());
            finding.subject.mount = Some(current.volume.mount.point.display().to_string());
            finding.evidence.push(format!(
                "{} is on {}.",
                current.storage.path.display(),
                current.volume.mount.label()
            ));
        }
        Diagnosis::of(Cause::QueueLog, finding.figure("latency", self.latency))
            .because(places.rejected)
            .remedies(remedies)
    }

    fn move_to(&self, evidence: &Evidence, place: &Place) -> Remedy {
        let (folder, in_memory) = (
            place.storage.path.display(),
            place.volume.mount.is_in_memory(),
        );
        let change = vec![evidence.set(knob::JOB_QUEUE_LOG, place.queue_log().display())];
        let mut remedy = match in_memory {
            true => Remedy::change(
                format!("For a throwaway pool only, move the queue log to {folder}"),
                change,
                Risk::Queue,
            ),
            false => Remedy::change(
                format!("Move the queue log to {folder}"),
                change,
                Risk::None,
            ),
        };
        let probed = place.sync.filter(|sync| sync.probed).zip(self.latency);
        let (remaining, basis) = match probed {
            Some((sync, now)) => (sync.seconds / now, format!("Going to {}", sync.describe())),
            None => (
                0.0,
                "If syncs there take next to no time (--probe measures them), this".to_owned(),
            ),
        };
        remedy.gain = gain(self.share * (1.0 - remaining), &basis).filter(|_| self.share >= 0.01);
        remedy.caveats.push(match in_memory {
            true => format!(
                "The log can grow to take all {} free there from memory.",
                units::bytes(place.volume.free_bytes)
            ),
            false => "The schedd is stopped while the log is copied, so `apply` needs --restart."
                .to_owned(),
        });
        remedy.caveats.extend(evidence.doubt_about_room(place));
        remedy
    }

    fn stop_syncing(&self, evidence: &Evidence) -> Remedy {
        let mut remedy = Remedy::change(
            "Set CONDOR_FSYNC = false",
            vec![evidence.set(knob::CONDOR_FSYNC, false)],
            Risk::RecentJobs,
        );
        remedy.gain = gain(
            evidence.current(&metric::FSYNC_BUSY).unwrap_or(self.share),
            "Not syncing",
        );
        if let Some((rate, delay)) = evidence
            .current(&metric::SUBMIT_RATE)
            .zip(evidence.metrics.writeback_delay)
        {
            let jobs = format!(
                "At {} jobs a second and {} s of write-back delay, that is about {:.0} jobs.",
                units::number(rate),
                units::number(delay),
                rate * delay
            );
            remedy.loss = Some(format!("{} {jobs}", Risk::RecentJobs.loss()));
        }
        remedy
            .caveats
            .push("Every daemon on this host stops syncing, the negotiator too.".to_owned());
        remedy
    }
}
