//! The `unseen-waits` rule: a part of the schedd's busy time has no known cause.

use crate::diagnose::advice::attribution::Attribution;
use crate::diagnose::advice::verdict::Slowdown;
use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Severity};
use crate::measure::metrics::{BudgetBasis, Metrics};

pub const ABOUT: About = About {
    name: "unseen-waits",
    detects: "A part of the schedd's busy time has no known cause. As root, that is a warning \
              from 25% of the schedd's time. Without root, everything but CPU time, fsyncs and \
              name lookups is unknown, and is reported as info from 15%. That becomes a warning \
              if the schedd is on this host and the unknown part is at least 40% of all its time \
              and at least two thirds of its busy time, or if the schedd stalled or is busy more \
              than 90% of the time.",
    why: "The unknown time may hide the real bottleneck. If it is the largest slowdown, the \
          verdict is `unknown`, and not that the schedd is healthy.",
    example: "An ordinary user runs `condor-tune advise`. The schedd is busy 80% of the time and \
              uses 5% of a core, and only root can see what it waits for.",
    fix: "Run condor-tune as root on the schedd's host. If you already do, run `cat \
          /proc/PID/stack` a few times to see where in the kernel the schedd waits. Neither \
          changes anything.",
};

/// The share of the schedd's time that a warning needs if waits were not sampled. Even a healthy
/// schedd's round trips are unexplained then.
const MIN_WARNING_SHARE: f64 = 0.4;

pub fn explain(evidence: &Evidence, attribution: &Attribution) -> Diagnosis {
    let metrics = evidence.metrics;
    let mut finding = attribution.finding(&ABOUT);
    if metrics.budget.basis == BudgetBasis::Sampled {
        let pid = metrics.schedd.pid.unwrap_or_default();
        let action = format!(
            "Run `cat /proc/{pid}/stack` a few times, to see where in the kernel the schedd waits"
        );
        return Diagnosis::manual(finding, action);
    }

    finding.severity = severity_without_samples(evidence, attribution.slowdown);
    Diagnosis::manual(finding, action_to_get_samples(metrics))
}

fn severity_without_samples(evidence: &Evidence, slowdown: Slowdown) -> Severity {
    let busy = evidence.metrics.budget.busy();
    let is_most_of_the_busy_time = slowdown.share >= busy * 2.0 / 3.0;
    let is_large = slowdown.share >= MIN_WARNING_SHARE && is_most_of_the_busy_time;
    // The unexplained time of a remote schedd includes its CPU time, so much of it is normal.
    let is_suspicious = is_large && !evidence.metrics.is_remote;
    let is_too_busy = busy > evidence.thresholds.duty_warning;

    if is_suspicious || is_too_busy || slowdown.stall.is_some() {
        Severity::Warning
    } else {
        Severity::Info
    }
}

fn action_to_get_samples(metrics: &Metrics) -> String {
    if metrics.is_remote {
        let action =
            "Run condor-tune as root on the schedd's host, to see what the schedd waits for";
        return action.to_owned();
    }
    match &metrics.waits {
        Ok(_) => "Watch for longer, with `condor-tune advise --window 60`".to_owned(),
        Err(reason) if reason.contains("needs root") => {
            "Run condor-tune as root, to see what the schedd waits for".to_owned()
        }
        Err(reason) => {
            format!("Fix what keeps condor-tune from seeing the schedd's waits: {reason}")
        }
    }
}
