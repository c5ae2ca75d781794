//! The progress of running DAGs.

use std::collections::BTreeMap;

use super::window::{Window, rate};
use super::{DagRates, Reading};
use crate::measure::sample::Dag;

pub fn rates(window: &Window) -> Vec<DagRates> {
    const SOURCE: &str = "the queue log";
    // One that ended within the window counts too.
    let last_seen: BTreeMap<i32, &Dag> = window
        .samples
        .iter()
        .flat_map(|sample| &sample.dags)
        .map(|dag| (dag.pid, dag))
        .collect();
    let rates = last_seen.into_values().map(|dag| {
        let seen = window
            .samples
            .iter()
            .skip(1)
            .flat_map(|sample| &sample.dags)
            .filter(|earlier| earlier.pid == dag.pid);
        let parts = dag.progress.clone().map(|_| {
            seen.filter_map(|earlier| earlier.progress.as_ref().ok())
                .collect()
        });
        let delay = dag.progress.clone().and_then(|progress| {
            progress
                .startup_delay
                .ok_or_else(|| "no first submit seen".to_owned())
        });
        DagRates {
            job: dag.job.clone(),
            owner: dag.owner.clone(),
            startup_delay: Reading::measured(delay, SOURCE),
            submit_rate: Reading::measured(
                rate(
                    &parts,
                    |progress| progress.seconds,
                    |progress| progress.submits,
                ),
                SOURCE,
            ),
        }
    });
    rates.collect()
}
