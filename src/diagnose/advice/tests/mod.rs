//! The rules and the verdict, on made-up measurements.

mod dagman;
mod job_logs;
mod other_rules;
mod queue_log;
mod verdicts;
mod waiting_jobs;

use super::{Advice, Evidence, Thresholds};
use crate::htcondor::config::testing::knob_values;
use crate::htcondor::knob::Risk;
use crate::htcondor::release::Release;
use crate::measure::metrics::Timeline;
use crate::measure::sample::testing::Load;
use crate::measure::sample::{Class, Sample, StoragePlace};
use crate::os::host::call::Call;
use crate::tune::profile::Profile;
use crate::ui::report;

/// The result of [`recommended`] for advice that changes no knob.
const NO_CHANGES: [&str; 0] = [];

/// Advises on five seconds of a steady load.
fn advise(release: Release, config: &str, load: &Load, accepted_risk: Risk) -> Advice {
    advise_on(release, config, |second| load.at(second), accepted_risk)
}

/// Advises on five seconds of the samples that `sample_at` makes.
fn advise_on(
    release: Release,
    config: &str,
    sample_at: impl Fn(f64) -> Sample,
    accepted_risk: Risk,
) -> Advice {
    let knob_values = knob_values(release, config);
    let mut timeline = Timeline::new(60.0);
    for second in 100..=105 {
        timeline.push(sample_at(second.into()));
    }
    let metrics = timeline.metrics(&knob_values, 60.0).unwrap();
    Evidence::new(&knob_values, &metrics, Thresholds::default(), accepted_risk).advise()
}

/// Lists the recommended changes, each as `KNOB=VALUE`.
fn recommended(advice: &Advice) -> Vec<String> {
    let profile = Profile::from(advice);
    profile
        .knobs
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect()
}

/// Lists the rule of each finding.
fn rules(advice: &Advice) -> Vec<&str> {
    advice.findings.iter().map(|finding| finding.rule).collect()
}

/// Returns the findings as `advise` prints them, with no line wrapped.
fn report_of(advice: &Advice) -> String {
    report::findings::all(&advice.findings).plain(1000)
}

/// Returns the load of a published measurement: 17 serial submits a second, at 25 ms for each
/// fsync.
fn slow_queue(places: Vec<StoragePlace>) -> Load {
    Load {
        syncs: 17.2,
        sync_latency: 0.025,
        jobs: 17.2,
        duty: 0.55,
        waits: Some(vec![(Class::QueueLog, Call::Fsync, 0.43)]),
        places,
        ..Load::default()
    }
}
