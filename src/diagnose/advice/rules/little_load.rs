//! The `little-load` rule: the schedd did too little for its disks to be judged.

use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Severity};
use crate::measure::metrics::{Metric, catalogue as metric};
use crate::os::units;

pub const ABOUT: About = About {
    name: "little-load",
    detects: "The window had fewer than 3 fsyncs and fewer than 3 submitted jobs, the schedd was \
              idle for more than 90% of it, and nothing slowed the schedd down.",
    why: "An idle schedd shows no problem, but that proves nothing about its disks. A slow disk \
          shows only under load.",
    example: "You run `condor-tune advise` on a Sunday morning, when nobody submits.",
    fix: "Run `condor-tune advise` again while the schedd is busy. To measure now, run \
          `condor-tune probe submit`, which submits a few held jobs and removes them, and \
          `condor-tune probe disk DIR`, which times small writes.",
};

/// The fsyncs, or the submitted jobs, that a window needs to say something about the disks.
const MIN_EVENTS: f64 = 3.0;
/// A schedd with a lower duty cycle counts as idle.
const MIN_DUTY_CYCLE: f64 = 0.1;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let duty_cycle = evidence.current(&metric::DUTY_CYCLE);
    let is_busy = duty_cycle.is_some_and(|duty_cycle| duty_cycle >= MIN_DUTY_CYCLE);
    let is_slow = !evidence.verdict.slowdowns.is_empty();
    let is_quiet =
        are_few(evidence, &metric::FSYNC_RATE) && are_few(evidence, &metric::SUBMIT_RATE);
    if is_busy || is_slow || !is_quiet {
        return Vec::new();
    }

    let window = units::age(evidence.metrics.window_seconds);
    let summary = "There was too little load to judge the disks";
    let finding = Finding::new(&ABOUT, Severity::Info, summary)
        .with_evidence(format!("The schedd did almost nothing in {window}."));
    let action = "Watch again while the schedd is busy, or measure now with `condor-tune probe \
                  submit` and `condor-tune probe disk DIR`";
    vec![Diagnosis::manual(finding, action)]
}

/// Whether a rate is known, and adds up to only a few events in the window.
fn are_few(evidence: &Evidence, rate: &Metric) -> bool {
    let rate = evidence.current(rate);
    rate.is_some_and(|rate| rate * evidence.metrics.window_seconds < MIN_EVENTS)
}
