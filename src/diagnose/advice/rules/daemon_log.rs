//! The `daemon-log` rule: SchedLog takes too much of the schedd's time, or rotates too often.

use crate::diagnose::advice::thresholds::MIN_SLOWDOWN_SHARE;
use crate::diagnose::advice::{Diagnosis, Evidence, gain};
use crate::diagnose::finding::{About, Change, Finding, Gain, Remedy, Severity};
use crate::htcondor::handler::{Handler, HandlerKind};
use crate::htcondor::knob;
use crate::htcondor::knob::{KnobName, Risk};
use crate::measure::metrics::catalogue as metric;
use crate::measure::sample::{Cause, Class};
use crate::os::host::call::Call;
use crate::os::units;
use crate::os::units::MIB;

pub const ABOUT: About = About {
    name: "daemon-log",
    detects: "SchedLog takes 15% or more of the schedd's time, or 1 s of one stall. It is \
              reported as info if it gets 100 or more lines per second while it is verbose, or is \
              reopened or locked for every line. It is also reported as info if it rotates more \
              often than every 10 minutes.",
    why: "The schedd writes each line from its only thread, so clients wait for the logging. A \
          log that rotates quickly loses the lines that you need to trace a fault.",
    example: "`SCHEDD_DEBUG = D_FULLDEBUG` was left on after debugging, and the schedd now writes \
              about 8 lines for each submit.",
    fix: "Remove the verbose flags from SCHEDD_DEBUG and ALL_DEBUG, set `SCHEDD_LOG_KEEP_OPEN = \
          true`, and clear SCHEDD_LOCK. For quick rotation, raise MAX_SCHEDD_LOG to hold about an \
          hour. These knobs take effect at reconfig, and have the risk level `none`. If they are \
          already right, put LOG on a local disk.",
};

/// The lines per second from which a wasteful setting is reported, even without a slowdown.
const MIN_HIGH_LINE_RATE: f64 = 100.0;
/// The debug categories that are verbose at their default level.
const VERBOSE_CATEGORIES: &[&str] = &[
    "D_FULLDEBUG",
    "D_ALL",
    "D_ANY",
    "D_NETWORK",
    "D_SECURITY",
    "D_COMMAND",
    "D_DAEMONCORE",
    "D_PRIV",
];
/// The part of a verbose log's lines that only verbose flags write. For a submit, `D_FULLDEBUG`
/// writes about 8 lines, and the default level 1 at most.
const VERBOSE_PART: f64 = 7.0 / 8.0;
/// The part of a submit's lines that the client waits for. The last of the 8 follows the answer.
const PART_BEFORE_THE_ANSWER: f64 = 7.0 / 8.0;

const MIN_ROTATION_SECONDS: f64 = 600.0;
const RECOMMENDED_ROTATION_SECONDS: f64 = 3600.0;
const DEFAULT_LOG_BYTES: f64 = 10.0 * MIB as f64;
const MAX_RECOMMENDED_LOG_BYTES: f64 = 1000.0 * MIB as f64;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let diagnosis = costly_logging(evidence).or_else(|| quick_rotation(evidence));
    Vec::from_iter(diagnosis)
}

/// The changes of knobs that would make logging cheaper. A list is empty if its knobs are already
/// right.
struct Savings {
    log_less: Vec<Change>,
    keep_open: Vec<Change>,
}

impl Savings {
    fn find(evidence: &Evidence) -> Self {
        let mut log_less = Vec::new();
        log_less.extend(remove_verbose_flags(evidence, knob::SCHEDD_DEBUG));
        log_less.extend(remove_verbose_flags(evidence, knob::ALL_DEBUG));

        let mut keep_open = Vec::new();
        if evidence.is_off(knob::SCHEDD_LOG_KEEP_OPEN) {
            keep_open.push(evidence.change(knob::SCHEDD_LOG_KEEP_OPEN, true));
        }
        if evidence.knob_values.text(knob::SCHEDD_LOCK).is_some() {
            keep_open.push(evidence.change(knob::SCHEDD_LOCK, ""));
        }
        Self {
            log_less,
            keep_open,
        }
    }

    fn is_verbose(&self) -> bool {
        !self.log_less.is_empty()
    }

    fn is_reopened(&self) -> bool {
        !self.keep_open.is_empty()
    }

    fn is_empty(&self) -> bool {
        !self.is_verbose() && !self.is_reopened()
    }

    /// Makes the remedy for a log that takes `share` of the schedd's time.
    fn into_remedy(self, evidence: &Evidence, share: f64) -> Remedy {
        if self.is_empty() {
            return Remedy::manual("Put LOG on a local disk");
        }

        let action = if self.is_verbose() && self.is_reopened() {
            "Log less, and keep SchedLog open"
        } else if self.is_verbose() {
            "Log less"
        } else {
            "Keep SchedLog open"
        };
        let gain = self.gain(evidence, share);
        let changes = [self.log_less, self.keep_open].concat();
        Remedy {
            gain,
            ..Remedy::change(action, changes, Risk::None)
        }
    }

    /// Predicts the gain of all the changes, if the log takes enough time for one to show.
    fn gain(&self, evidence: &Evidence, share: f64) -> Option<Gain> {
        if share < MIN_SLOWDOWN_SHARE {
            return None;
        }

        let mut remaining_share = share;
        if self.is_reopened() {
            // A log that stays open needs only the writes.
            let writes = evidence
                .wait_share(|wait| wait.class == Class::DaemonLog && wait.call == Call::Write);
            remaining_share = writes.unwrap_or(0.0);
        }
        if self.is_verbose() {
            remaining_share *= 1.0 - VERBOSE_PART;
        }

        let saved_share = (share - remaining_share) * part_that_clients_wait_for(evidence);
        let remedy = "Counting only the logging that clients wait for, this change";
        Some(gain::estimate(saved_share, remedy))
    }
}

/// Reports a log that slows the schedd down, or that gets many lines with wasteful settings.
fn costly_logging(evidence: &Evidence) -> Option<Diagnosis> {
    let attribution = evidence.attribution(Cause::DaemonLog);
    let savings = Savings::find(evidence);
    let line_rate = evidence.current(&metric::DAEMON_LOG_LINE_RATE);
    let has_many_lines = line_rate.is_some_and(|rate| rate >= MIN_HIGH_LINE_RATE);
    let is_wasteful = has_many_lines && !savings.is_empty();
    if attribution.is_none() && !is_wasteful {
        return None;
    }

    let share = evidence
        .wait_share(|wait| wait.class == Class::DaemonLog)
        .unwrap_or(0.0);
    let mut finding = if let Some(attribution) = attribution {
        attribution.finding(&ABOUT)
    } else {
        let summary = "SchedLog costs the schedd more time than necessary";
        Finding::new(&ABOUT, Severity::Info, summary).with_figure("share", share)
    };

    if let Some(rate) = line_rate {
        let sentence = format!("SchedLog gets {} lines per second.", units::number(rate));
        finding = finding.with_evidence(sentence).with_figure("lines", rate);
    }
    if let Some(change) = savings.log_less.first() {
        let flags = change.from.as_deref().unwrap_or("");
        finding
            .evidence
            .push(format!("SchedLog is verbose: {} is {flags}.", change.knob));
    }
    if savings.is_reopened() {
        finding = finding.with_evidence("SchedLog is reopened for every line.");
    }
    if shares_filesystem_with_queue_log(evidence) {
        finding = finding.with_evidence(
            "SchedLog is on the same filesystem as the queue log, so the queue's fsyncs can wait \
             behind its writes.",
        );
    }

    let remedy = savings.into_remedy(evidence, share);
    Some(Diagnosis::new(finding, vec![remedy]).explaining(Cause::DaemonLog))
}

fn shares_filesystem_with_queue_log(evidence: &Evidence) -> bool {
    let mut daemon_logs = evidence.storage_of(Class::DaemonLog);
    daemon_logs.any(|storage| storage.shares_with.contains(&Class::QueueLog))
}

/// Estimates the part of the logging that clients wait for. The schedd also logs in timers, and
/// after it has answered a submit, while the next tool is still starting.
fn part_that_clients_wait_for(evidence: &Evidence) -> f64 {
    let background_share = evidence.handler_share(|name| {
        HandlerKind::of(name) == Some(HandlerKind::Timer) || name == Handler::Reschedule.name()
    });
    let part_for_clients = match evidence.current(&metric::DUTY_CYCLE) {
        Some(duty_cycle) if duty_cycle > background_share => 1.0 - background_share / duty_cycle,
        _ => 1.0,
    };
    part_for_clients * PART_BEFORE_THE_ANSWER
}

/// Makes the change that removes the verbose flags from a list of debug flags, if it has any.
pub fn remove_verbose_flags(evidence: &Evidence, name: KnobName) -> Option<Change> {
    let value = evidence.knob_values.text(name)?;
    let flags = value
        .split([' ', '\t', ',', '|'])
        .filter(|flag| !flag.is_empty());
    let (verbose, kept): (Vec<&str>, Vec<&str>) = flags.partition(|flag| is_verbose_flag(flag));
    if verbose.is_empty() {
        return None;
    }

    if kept.is_empty() && name == knob::SCHEDD_DEBUG {
        return Some(evidence.change(name, "D_PID"));
    }
    Some(evidence.change(name, kept.join(" ")))
}

/// Whether a debug flag, written as `CATEGORY` or `CATEGORY:LEVEL`, makes the log verbose.
fn is_verbose_flag(flag: &str) -> bool {
    let flag = flag.to_ascii_uppercase();
    let (category, level) = flag.split_once(':').unwrap_or((&flag, "1"));
    match level {
        "0" => false,
        "2" => true,
        _ => VERBOSE_CATEGORIES.contains(&category),
    }
}

/// Reports a log that reaches its size limit every few minutes.
fn quick_rotation(evidence: &Evidence) -> Option<Diagnosis> {
    let max_bytes = knob::log_size(evidence.knob_values.text(knob::MAX_SCHEDD_LOG)?)?;
    if !(1.0..MAX_RECOMMENDED_LOG_BYTES).contains(&max_bytes) {
        return None;
    }
    let growth = evidence.current(&metric::DAEMON_LOG_GROWTH)?;
    let period = max_bytes / growth;
    if period >= MIN_ROTATION_SECONDS {
        return None;
    }

    let summary = format!(
        "At this rate, SchedLog rotates every {}",
        units::age(period)
    );
    let mut finding = Finding::new(&ABOUT, Severity::Info, summary)
        .with_evidence(format!(
            "SchedLog grows by {} per second, and rotates at {}.",
            units::bytes(growth as u64),
            units::bytes(max_bytes as u64)
        ))
        .with_figure("period", period)
        .with_figure("growth", growth);

    let wanted_bytes = (growth * RECOMMENDED_ROTATION_SECONDS).min(MAX_RECOMMENDED_LOG_BYTES);
    let megabytes = (wanted_bytes / MIB as f64).ceil();
    let changes = vec![evidence.change(knob::MAX_SCHEDD_LOG, format!("{megabytes} Mb"))];
    let larger_log = Remedy::change("Keep about an hour of SchedLog", changes, Risk::None);
    if max_bytes < DEFAULT_LOG_BYTES {
        return Some(Diagnosis::new(finding, vec![larger_log]));
    }

    // A burst of submits fills even the default size, which is no reason to change it.
    finding.alternatives.push(larger_log);
    let action = "Change nothing if this load is only a short burst";
    Some(Diagnosis::manual(finding, action))
}
