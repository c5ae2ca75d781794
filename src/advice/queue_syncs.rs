use super::{Bottleneck, Diagnosis, Evidence, gain, places::Place};
use crate::{
    finding::{About, Remedy},
    knob::Risk,
    metrics::catalogue as metric,
    sample::Class,
    units::{self, percent, seconds},
};

pub const ABOUT: About = About {
    name: "queue-syncs",
    text: "The schedd waits for syncs of its queue log: they take 10 ms or more each, or 40% of its time. The \
           safe cure is to put \
           JOB_QUEUE_LOG on a faster persistent disk, which gains nearly all that turning syncs off would. Places \
           come from \
           `--fast-dir` and the host's local disks, and are ranked by measured speed, other traffic and free space. \
           CONDOR_FSYNC = false, and after it tmpfs, are riskier alternatives.",
};

/// Fewer than this could be one hiccup.
const FEWEST_SYNCS: f64 = 3.0;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let diagnosis = Syncs::seen(evidence).map(|syncs| syncs.diagnosis(evidence));
    diagnosis.or_else(|| of_unknown_files(evidence)).into_iter().collect()
}

fn syncs_other_files(evidence: &Evidence) -> bool {
    let settings = evidence.settings;
    // Most node logs of DAGs are synced whatever the knob says.
    !evidence.metrics.dags.is_empty()
        || settings.flag("ENABLE_USERLOG_FSYNC") == Some(true)
        || (settings.text("EVENT_LOG").is_some() && settings.flag("EVENT_LOG_FSYNC") == Some(true))
}

/// Whether a slow mean since the schedd started can be laid at the queue's disk. A reconfig does not reset it, so it may
/// be from logs that are no longer synced.
fn is_the_past_the_queues(evidence: &Evidence) -> bool {
    let is_untouched = |knob| evidence.settings.get(knob).is_none_or(|setting| setting.assignments.is_empty());
    match evidence.place_of(Class::QueueLog).and_then(|place| place.sync).filter(|sync| sync.probed) {
        Some(sync) => sync.seconds >= evidence.thresholds.slow_sync,
        None => {
            !syncs_other_files(evidence) && ["ENABLE_USERLOG_FSYNC", "EVENT_LOG_FSYNC"].into_iter().all(is_untouched)
        }
    }
}

/// The schedd has one counter for all of its syncs, and only sampling tells them apart.
fn of_unknown_files(evidence: &Evidence) -> Option<Diagnosis> {
    let is_blind = evidence.metrics.waits.is_err() && syncs_other_files(evidence);
    let busy = evidence.current(&metric::FSYNC_BUSY).filter(|busy| is_blind && *busy >= super::HOLDS_BACK)?;
    let summary = format!("Syncs take {} of the schedd's time, on the queue log or on event logs", percent(busy));
    Some(
        Diagnosis::of_cause(&ABOUT, summary, Bottleneck::Unknown, busy)
            .remedies([Remedy::advice(evidence.how_to_see_its_files())]),
    )
}

struct Syncs {
    /// Of the schedd's time, on the queue log alone.
    share: f64,
    latency: Option<f64>,
    seen: Vec<String>,
}

impl Syncs {
    fn seen(evidence: &Evidence) -> Option<Self> {
        if evidence.settings.flag("CONDOR_FSYNC") == Some(false) {
            return None;
        }
        let syncs_other_files = syncs_other_files(evidence);
        let on_queue = evidence.wait_share(|wait| wait.call == "fsync" && wait.class == Class::QueueLog);
        let on_any = evidence.wait_share(|wait| wait.call == "fsync").filter(|share| *share > 0.0);
        let queue_part = on_queue.zip(on_any).map(|(queue, any)| queue / any).or((!syncs_other_files).then_some(1.0))?;
        let sampled = on_queue
            .filter(|share| *share > 0.0)
            .map(|share| format!("Sampled, it spent {} of its time in fsync of the queue log.", percent(share)));

        let Some((rate, busy)) = evidence.current(&metric::FSYNC_RATE).zip(evidence.current(&metric::FSYNC_BUSY))
        else {
            // Too stuck to answer, so /proc is all that we have.
            return Some(Self {
                share: on_queue.filter(|share| *share >= evidence.thresholds.sync_share)?,
                latency: None,
                seen: sampled.into_iter().collect(),
            });
        };
        if rate * evidence.metrics.window < FEWEST_SYNCS && busy < evidence.thresholds.sync_share {
            let past = evidence
                .metrics
                .syncs_since_start
                .filter(|past| past.count >= FEWEST_SYNCS && is_the_past_the_queues(evidence))?;
            let latency =
                Some(past.seconds / past.count).filter(|latency| *latency >= evidence.thresholds.slow_sync)?;
            let seen = format!(
                "It is nearly idle now, but its {} syncs since it started took {} each.",
                past.count,
                seconds(latency)
            );
            return Some(Self { share: 0.0, latency: Some(latency), seen: vec![seen] });
        }
        let (share, latency) = (busy * queue_part, busy / rate);
        let counted = format!(
            "{} syncs a second at {} each take {} of the schedd's time.",
            units::number(rate),
            seconds(latency),
            percent(busy)
        );
        let is_slow =
            share >= evidence.thresholds.sync_share || (latency >= evidence.thresholds.slow_sync && queue_part >= 0.3);
        is_slow.then(|| Self { share, latency: Some(latency), seen: [counted].into_iter().chain(sampled).collect() })
    }

    fn diagnosis(self, evidence: &Evidence) -> Diagnosis {
        let current = evidence.place_of(Class::QueueLog);
        let slowest = self.latency.unwrap_or(evidence.thresholds.slow_sync * 3.0) / 3.0;
        let places = current.as_ref().map(|current| evidence.places_better_than(current, slowest)).unwrap_or_default();
        let mut remedies: Vec<Remedy> =
            places.on_disk.iter().take(2).map(|place| self.move_to(evidence, place)).collect();
        if remedies.is_empty() {
            let place = if evidence.metrics.is_remote { ", on its host" } else { "" };
            remedies.push(Remedy::advice(format!(
                "Give the queue log a faster persistent disk; name one with --fast-dir{place}"
            )));
        }
        // With nothing to gain now, there is no reason to give anything up.
        if self.share >= super::HOLDS_BACK {
            remedies.push(self.stop_syncing(evidence));
            remedies.extend(places.in_memory.iter().map(|place| self.move_to(evidence, place)));
        }
        let summary = match self.latency {
            Some(latency) => format!("Each sync of the queue log takes {}", seconds(latency)),
            None => "The schedd is stuck in syncs of the queue log".to_owned(),
        };
        let location = current
            .map(|current| format!("{} is on {}.", current.storage.path.display(), current.volume.mount.label()));
        let diagnosis = Diagnosis::of_cause(&ABOUT, summary, Bottleneck::QueueLog, self.share);
        diagnosis.because(self.seen).because(location).because(places.rejected).remedies(remedies)
    }

    fn move_to(&self, evidence: &Evidence, place: &Place) -> Remedy {
        let (folder, in_memory) = (place.storage.path.display(), place.volume.mount.is_in_memory());
        let change = vec![evidence.set("JOB_QUEUE_LOG", place.queue_log().display())];
        let mut remedy = match in_memory {
            true => Remedy::change(
                format!("For a throwaway pool only, move the queue log to {folder}"),
                change,
                Risk::Queue,
            ),
            false => Remedy::change(format!("Move the queue log to {folder}"), change, Risk::None),
        };
        let probed = place.sync.filter(|sync| sync.probed).zip(self.latency);
        let (remaining, basis) = match probed {
            Some((sync, now)) => (sync.seconds / now, format!("Going to {}", sync.describe())),
            None => (0.0, "If syncs there take next to no time (--probe measures them), this".to_owned()),
        };
        remedy.gain = gain(self.share * (1.0 - remaining), &basis).filter(|_| self.share > 0.0);
        remedy.caveats.push(match in_memory {
            true => format!(
                "The log can grow to take all {} free there from memory.",
                units::bytes(place.volume.free_bytes)
            ),
            false => "The schedd is stopped while the log is copied, so `apply` needs --restart.".to_owned(),
        });
        remedy.caveats.extend(evidence.doubt_about_room(place));
        remedy
    }

    fn stop_syncing(&self, evidence: &Evidence) -> Remedy {
        let mut remedy =
            Remedy::change("Set CONDOR_FSYNC = false", vec![evidence.set("CONDOR_FSYNC", false)], Risk::RecentJobs);
        remedy.gain = gain(evidence.current(&metric::FSYNC_BUSY).unwrap_or(self.share), "Not syncing");
        if let Some((rate, delay)) = evidence.current(&metric::SUBMIT_RATE).zip(evidence.metrics.writeback_delay) {
            let jobs = format!(
                "At {} jobs a second and {} s of write-back delay, that is about {:.0} jobs.",
                units::number(rate),
                units::number(delay),
                rate * delay
            );
            remedy.loss = Some(format!("{} {jobs}", Risk::RecentJobs.loss()));
        }
        remedy.caveats.push("Every daemon on this host stops syncing, the negotiator too.".to_owned());
        remedy
    }
}
