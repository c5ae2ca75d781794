//! How fast each running DAG submits its nodes.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Reading;
use super::window::{Window, rate};
use crate::measure::sample::Dag;
use crate::os::host::Fact;

const SOURCE: &str = "the queue log";

/// The progress of one DAG over the window.
#[derive(Clone, Debug, Serialize)]
pub struct DagRates {
    /// The id of the DAGMan job.
    pub job: Option<String>,
    pub owner: Option<String>,
    /// Seconds from the start of DAGMan to its first submit.
    pub startup_delay: Reading,
    /// Submits per second.
    pub submit_rate: Reading,
    /// How many scripts the DAG runs now. It is unknown for a DAG that has ended.
    pub scripts: Option<usize>,
}

/// Describes every DAG that ran in the window, including those that have ended since.
pub fn rates(window: &Window) -> Vec<DagRates> {
    let mut last_seen_by_pid: BTreeMap<i32, &Dag> = BTreeMap::new();
    for dag in window.samples.iter().flat_map(|sample| &sample.dags) {
        last_seen_by_pid.insert(dag.pid, dag);
    }

    let mut rates = Vec::new();
    for dag in last_seen_by_pid.into_values() {
        let running_now = window.latest.dags.iter().find(|now| now.pid == dag.pid);
        rates.push(DagRates {
            job: dag.job.clone(),
            owner: dag.owner.clone(),
            startup_delay: Reading::measured(startup_delay(dag), SOURCE),
            submit_rate: Reading::measured(submit_rate(dag, window), SOURCE),
            scripts: running_now.and_then(|dag| dag.scripts),
        });
    }
    rates
}

fn startup_delay(dag: &Dag) -> Fact<f64> {
    let progress = dag.progress.as_ref()?;
    Ok(progress.startup_delay.ok_or("no first submit seen")?)
}

/// Returns a DAG's submits per second. The rate is unknown if the DAG's progress was unknown when
/// it was last seen.
fn submit_rate(last_seen: &Dag, window: &Window) -> Fact<f64> {
    if let Err(reason) = &last_seen.progress {
        return Err(reason.clone());
    }

    let parts: Vec<_> = window
        .samples_after_start()
        .flat_map(|sample| &sample.dags)
        .filter(|dag| dag.pid == last_seen.pid)
        .filter_map(|dag| dag.progress.as_ref().ok())
        .collect();
    rate(&parts, |part| part.seconds, |part| part.submits)
}
