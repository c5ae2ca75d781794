//! The `queue-walks` rule: going through the whole queue takes much of the schedd's time.

use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Remedy, Severity};
use crate::htcondor::knob;
use crate::htcondor::knob::Risk;
use crate::measure::metrics::catalogue as metric;
use crate::os::units::percent;

pub const ABOUT: About = About {
    name: "queue-walks",
    detects: "Counting the jobs and sorting them by priority took 10% or more of the window. It is \
              a note, unless the schedd is overloaded.",
    why: "Submits make the schedd do both again. Each pass goes through every job, and the schedd \
          serves nobody meanwhile.",
    example: "The queue has 400,000 jobs, and a DAG submits a node every second.",
    fix: "Set `SCHEDD_MIN_INTERVAL = 20`, which takes effect at reconfig and has the risk level \
          `none`. New jobs then wait a little longer. With `max_idle`, users keep the queue short.",
};

const MIN_SHARE: f64 = 0.1;
const RECOMMENDED_SECONDS: f64 = 20.0;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let share = evidence.current(&metric::QUEUE_WALK_BUSY);
    let Some(share) = share.filter(|share| *share >= MIN_SHARE) else {
        return Vec::new();
    };

    let severity = if evidence.verdict.is_overloaded {
        Severity::Warning
    } else {
        Severity::Info
    };
    let summary = format!(
        "Walking the queue takes {} of the schedd's time",
        percent(share)
    );
    let jobs = evidence.formatted(&metric::JOBS_QUEUED);
    let finding = Finding::new(&ABOUT, severity, summary)
        .with_evidence(format!("Each pass goes through {jobs} jobs."))
        .with_figure("share", share);

    let mut remedies = vec![Remedy::manual(
        "Ask users to set `max_idle` in large submits, which keeps the queue short",
    )];
    let interval = evidence.knob_values.number(knob::SCHEDD_MIN_INTERVAL);
    if interval.is_some_and(|seconds| seconds < RECOMMENDED_SECONDS) {
        let changes = vec![evidence.change(knob::SCHEDD_MIN_INTERVAL, RECOMMENDED_SECONDS)];
        let remedy = Remedy::change("Count the jobs less often", changes, Risk::None)
            .with_caveat("A new job can then wait 20 s before it is offered for matching.");
        remedies.push(remedy);
    }
    vec![Diagnosis::new(finding, remedies)]
}
