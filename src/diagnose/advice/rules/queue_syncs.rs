//! The `queue-syncs` rule: the queue log is slow, usually because of its fsyncs.

use crate::diagnose::advice::attribution::Attribution;
use crate::diagnose::advice::destinations::{Destinations, StorageLocation};
use crate::diagnose::advice::thresholds::MIN_SLOWDOWN_SHARE;
use crate::diagnose::advice::{Diagnosis, Evidence, gain};
use crate::diagnose::finding::{About, Finding, Gain, Remedy, Severity};
use crate::htcondor::knob;
use crate::htcondor::knob::{KnobName, Risk};
use crate::measure::metrics::catalogue as metric;
use crate::measure::sample::{Cause, Class};
use crate::os::host::call::Call;
use crate::os::units;
use crate::os::units::{percent, seconds};

pub const ABOUT: About = About {
    name: "queue-syncs",
    detects: "The queue log takes 15% or more of the schedd's time, or 1 s of one stall. If each \
              fsync takes less than 10 ms, the threshold is 40%. If each takes 10 ms or more but \
              the total stays below the threshold, that is reported as info. So is a quiet schedd \
              whose fsyncs since it started took 10 ms or more on average.",
    why: "The schedd waits for an fsync of the queue log before it acknowledges a submit, an edit \
          or a removal, and serves nobody else meanwhile. At 25 ms per fsync, it can commit at \
          most 40 times per second.",
    example: "SPOOL is on a spinning disk. 17 submits per second at 25 ms per fsync take 43% of \
              the schedd's time.",
    fix: "The safe fix (risk level `none`) is to put JOB_QUEUE_LOG on a faster persistent disk, \
          which gains nearly as much as turning fsync off. The schedd is stopped while the log is \
          copied, so `condor-tune apply` needs `--restart`. Destinations come from `--fast-dir` \
          and then the host's local disks, and are ranked by measured speed, other traffic and \
          free space. The riskier alternatives are `CONDOR_FSYNC = false` (risk level \
          `recent-jobs`, at reconfig), and after that tmpfs (risk level `queue`).",
};

/// A mean over fewer fsyncs than this could come from one outlier.
const MIN_FSYNCS: f64 = 3.0;
/// The schedd's fsyncs count as the queue log's if this part of their time was sampled on it.
const MIN_PART_ON_QUEUE_LOG: f64 = 0.3;
/// A destination's fsync must be this many times as fast as the present one.
const MIN_DISK_SPEEDUP: f64 = 3.0;
const MAX_OFFERED_DISKS: usize = 2;
/// No gain is predicted if the queue log takes less than this share of the schedd's time.
const MIN_SHARE_FOR_GAIN: f64 = 0.01;

/// What the queue log costs the schedd.
struct QueueLogCost {
    /// The share of the schedd's time that goes to the queue log.
    share: f64,
    /// `None` if the schedd's fsync counter does not explain that share.
    fsyncs: Option<CountedFsyncs>,
}

/// The fsyncs that the schedd itself counted.
struct CountedFsyncs {
    /// The mean seconds for one fsync.
    latency: f64,
    /// The evidence that gives the counts.
    sentence: String,
}

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let Some(cost) = cost_in_window(evidence).or_else(|| cost_since_start(evidence)) else {
        return Vec::new();
    };

    let attribution = evidence.attribution(Cause::QueueLog);
    let current = evidence.location_of(Class::QueueLog);
    let max_fsync_seconds = match cost.latency() {
        Some(latency) => latency / MIN_DISK_SPEEDUP,
        None => evidence.thresholds.slow_sync,
    };
    let destinations = match &current {
        Some(current) => evidence.destinations(current, max_fsync_seconds),
        None => Destinations::default(),
    };
    let remedies = cost.remedies(evidence, attribution.as_ref(), &destinations);

    let mut finding = cost.into_finding(attribution.as_ref());
    if finding.subject.file.is_none()
        && let Some(current) = &current
    {
        add_location(&mut finding, current);
    }
    finding.evidence.extend(destinations.rejections);
    vec![Diagnosis::new(finding, remedies).explaining(Cause::QueueLog)]
}

/// Returns the cost in this window, if the queue log is a slowdown or its fsyncs are slow.
fn cost_in_window(evidence: &Evidence) -> Option<QueueLogCost> {
    let cost = QueueLogCost {
        share: evidence.metrics.budget.share(Cause::QueueLog),
        fsyncs: fsyncs_in_window(evidence),
    };
    let is_slowdown = evidence.verdict.slowdown(Cause::QueueLog).is_some();
    let has_slow_fsyncs = cost
        .latency()
        .is_some_and(|latency| latency >= evidence.thresholds.slow_sync);
    if is_slowdown || has_slow_fsyncs {
        Some(cost)
    } else {
        None
    }
}

/// Returns the fsyncs of this window, if they are enough to judge by and explain the queue log's
/// time.
fn fsyncs_in_window(evidence: &Evidence) -> Option<CountedFsyncs> {
    let rate = evidence.current(&metric::FSYNC_RATE)?;
    let fsync_share = evidence.current(&metric::FSYNC_BUSY)?;
    if rate * evidence.metrics.window_seconds < MIN_FSYNCS {
        return None;
    }

    // The schedd has one counter for all of its fsyncs, and only sampling tells them apart.
    let sampled_share =
        evidence.wait_share(|wait| wait.call == Call::Fsync && wait.class == Class::QueueLog);
    let were_seen_on_queue_log =
        sampled_share.is_some_and(|share| share >= MIN_PART_ON_QUEUE_LOG * fsync_share);
    if !evidence.metrics.syncs_only_the_queue && !were_seen_on_queue_log {
        return None;
    }

    let is_slowdown = evidence.verdict.slowdown(Cause::QueueLog).is_some();
    let other_calls_cost_more = fsync_share < evidence.metrics.budget.share(Cause::QueueLog) / 2.0;
    if is_slowdown && other_calls_cost_more {
        return None;
    }

    let latency = fsync_share / rate;
    let sentence = format!(
        "The schedd makes {} fsyncs per second, at {} each. Together they take {} of its time.",
        units::number(rate),
        seconds(latency),
        percent(fsync_share)
    );
    Some(CountedFsyncs { latency, sentence })
}

/// Returns the cost for a schedd that is quiet now, if its fsyncs since it started were slow.
fn cost_since_start(evidence: &Evidence) -> Option<QueueLogCost> {
    let is_quiet =
        evidence.current(&metric::FSYNC_RATE)? * evidence.metrics.window_seconds < MIN_FSYNCS;
    if !is_quiet || evidence.is_off(knob::CONDOR_FSYNC) {
        return None;
    }

    let total = evidence.metrics.syncs_since_start?;
    let latency = total.seconds / total.count;
    let were_slow = total.count >= MIN_FSYNCS && latency >= evidence.thresholds.slow_sync;
    if !were_slow || !past_fsyncs_were_on_queue_disk(evidence) {
        return None;
    }

    let sentence = format!(
        "The schedd makes almost no fsyncs now, but its {} fsyncs since it started took {} each.",
        total.count,
        seconds(latency)
    );
    Some(QueueLogCost {
        share: 0.0,
        fsyncs: Some(CountedFsyncs { latency, sentence }),
    })
}

/// Whether a slow mean since the schedd started is due to the queue's disk. A reconfig does not
/// reset the mean, so it may come from other logs whose fsync is off by now.
fn past_fsyncs_were_on_queue_disk(evidence: &Evidence) -> bool {
    if let Some(current) = evidence.location_of(Class::QueueLog)
        && let Some(fsync) = current.probed_fsync()
    {
        return fsync.seconds >= evidence.thresholds.slow_sync;
    }
    evidence.metrics.syncs_only_the_queue
        && is_never_set(evidence, knob::ENABLE_USERLOG_FSYNC)
        && is_never_set(evidence, knob::EVENT_LOG_FSYNC)
}

fn is_never_set(evidence: &Evidence, name: KnobName) -> bool {
    let value = evidence.knob_values.get(&name);
    value.is_none_or(|value| value.assignments.is_empty())
}

/// Names the queue log and its mount, for a finding that has no sampled waits to name them.
fn add_location(finding: &mut Finding, current: &StorageLocation) {
    let path = current.path().display();
    let mount = &current.volume.mount;
    finding.subject.file = Some(path.to_string());
    finding.subject.mount = Some(mount.point.display().to_string());
    finding
        .evidence
        .push(format!("{path} is on {}.", mount.label()));
}

impl QueueLogCost {
    fn latency(&self) -> Option<f64> {
        self.fsyncs.as_ref().map(|fsyncs| fsyncs.latency)
    }

    /// Makes a warning for a slowdown, which has an attribution, and otherwise info.
    fn into_finding(self, attribution: Option<&Attribution>) -> Finding {
        let mut finding = match attribution {
            Some(attribution) => attribution.finding(&ABOUT),
            None => Finding::new(&ABOUT, Severity::Info, "The queue log is slow")
                .with_figure("share", self.share),
        };
        let Some(CountedFsyncs { latency, sentence }) = self.fsyncs else {
            return finding;
        };

        // For a stall, its length says more than the mean time of an fsync.
        let is_only_a_stall =
            attribution.is_some_and(|attribution| attribution.slowdown.is_only_a_stall());
        if !is_only_a_stall {
            finding.summary = format!("Each fsync of the queue log takes {}", seconds(latency));
        }
        finding.evidence.insert(0, sentence);
        finding.with_figure("latency", latency)
    }

    /// Lists the remedies from the safest to the riskiest.
    fn remedies(
        &self,
        evidence: &Evidence,
        attribution: Option<&Attribution>,
        destinations: &Destinations,
    ) -> Vec<Remedy> {
        let mut remedies = Vec::new();
        for destination in destinations.on_disk.iter().take(MAX_OFFERED_DISKS) {
            remedies.push(self.move_to(evidence, destination));
        }
        if remedies.is_empty() {
            remedies.push(ask_for_a_faster_disk(evidence));
        }

        // With little to gain now, there is no reason to offer a risk.
        if self.share < MIN_SLOWDOWN_SHARE {
            return remedies;
        }

        let sampled_fsync_share =
            attribution.map_or(0.0, |attribution| attribution.share_in(Call::Fsync));
        let fsyncs_are_the_cost = self.fsyncs.is_some() || sampled_fsync_share >= self.share / 2.0;
        if fsyncs_are_the_cost {
            remedies.push(self.turn_fsync_off(evidence));
        }
        if let Some(destination) = &destinations.in_memory {
            remedies.push(self.move_to(evidence, destination));
        }
        remedies
    }

    fn move_to(&self, evidence: &Evidence, destination: &StorageLocation) -> Remedy {
        let dir = destination.path().display();
        let changes = vec![evidence.change(knob::JOB_QUEUE_LOG, destination.queue_log().display())];
        let mut remedy = if destination.is_in_memory() {
            let action =
                format!("Only if you can afford to lose every job, move the queue log to {dir}");
            let free = units::bytes(destination.volume.free_bytes);
            Remedy::change(action, changes, Risk::Queue).with_caveat(format!(
                "The queue log can grow to use all {free} that is free there, and that space is \
                 memory."
            ))
        } else {
            let action = format!("Move the queue log to {dir}");
            Remedy::change(action, changes, Risk::None).with_caveat(
                "The schedd is stopped while the queue log is copied, so `condor-tune apply` \
                 needs --restart.",
            )
        };

        remedy
            .caveats
            .extend(evidence.free_space_caveat(destination));
        if self.share >= MIN_SHARE_FOR_GAIN {
            remedy.gain = Some(self.gain_of_move(destination));
        } else {
            remedy = remedy.with_caveat("This gains nothing until the schedd is busier.");
        }
        remedy
    }

    fn gain_of_move(&self, destination: &StorageLocation) -> Gain {
        let Some(there) = destination.probed_fsync() else {
            let remedy =
                "If an fsync there takes almost no time (--probe measures a --fast-dir), the move";
            return gain::estimate(self.share, remedy);
        };
        let Some(latency) = self.latency() else {
            let remedy = format!(
                "If {} is almost nothing beside the present time, which this window does not \
                 tell, the move",
                there.describe()
            );
            return gain::estimate(self.share, &remedy);
        };
        let saved_share = self.share * (1.0 - there.seconds / latency);
        gain::estimate(saved_share, &format!("At {}, the move", there.describe()))
    }

    fn turn_fsync_off(&self, evidence: &Evidence) -> Remedy {
        let saved_share = evidence.current(&metric::FSYNC_BUSY).unwrap_or(self.share);
        let changes = vec![evidence.change(knob::CONDOR_FSYNC, false)];
        let mut remedy = Remedy::change("Set CONDOR_FSYNC = false", changes, Risk::RecentJobs)
            .with_gain(gain::estimate(saved_share, "Turning fsync off"))
            .with_caveat("This turns fsync off for every daemon on this host, the negotiator too.");

        if let Some(job_rate) = evidence.current(&metric::SUBMIT_RATE)
            && let Some(delay) = evidence.metrics.writeback_delay
        {
            remedy.loss = Some(format!(
                "{} On this host, a power cut can lose the last {} s of submits (the kernel's \
                 write-back delay). At {} jobs per second, that is about {:.0} jobs.",
                Risk::RecentJobs.loss(),
                units::number(delay),
                units::number(job_rate),
                job_rate * delay
            ));
        }
        remedy
    }
}

fn ask_for_a_faster_disk(evidence: &Evidence) -> Remedy {
    let action = "Put the queue log on a faster persistent disk. Name a directory on such a disk \
                  with `condor-tune advise --fast-dir DIR`";
    if evidence.metrics.is_remote {
        Remedy::manual(format!("{action}, on the schedd's host"))
    } else {
        Remedy::manual(action)
    }
}
