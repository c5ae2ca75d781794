//! How long users waited for `condor_submit` and `condor_q`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Reading;
use super::window::Window;
use crate::measure::probe::submit::SubmitProbe;
use crate::measure::sample::{Tool, ToolRuns};
use crate::os::host::Fact;
use crate::os::units;

/// Seconds. A run that has not ended after this says more than having no figure.
const LONG_RUN: f64 = 1.0;

/// One user's runs that ended in the window.
#[derive(Clone, Debug, Serialize)]
pub struct UserRuns {
    pub user: String,
    pub count: usize,
    pub p50: f64,
    pub max: f64,
}

fn runs_in<'a>(window: &Window<'a>, tool: Tool) -> Fact<Vec<&'a ToolRuns>> {
    let all = window
        .parts(|sample| &sample.tool_runs)?
        .into_iter()
        .flatten();
    Ok(all.filter(|runs| runs.tool == tool).collect())
}

/// The one who waited longest first.
pub fn by_user(window: &Window, tool: Tool) -> Fact<Vec<UserRuns>> {
    let mut users: BTreeMap<&str, (usize, Vec<f64>)> = BTreeMap::new();
    for runs in runs_in(window, tool)? {
        let (count, seconds) = users.entry(&runs.user).or_default();
        *count = count.saturating_add(runs.count);
        seconds.extend(&runs.seconds);
    }
    let summary = |(user, (count, seconds)): (&str, (usize, Vec<f64>))| {
        let p50 = units::percentile(&seconds, 0.5)?;
        Some(UserRuns {
            user: user.to_owned(),
            count,
            p50,
            max: units::percentile(&seconds, 1.0)?,
        })
    };
    let mut summaries: Vec<UserRuns> = users.into_iter().filter_map(summary).collect();
    summaries.sort_by(|one, other| other.p50.total_cmp(&one.p50));
    Ok(summaries)
}

/// The median of the real runs.
pub fn latency(window: &Window, tool: Tool) -> Reading {
    const SOURCE: &str = "real runs on this host";
    let program = tool.program();
    let runs = match runs_in(window, tool) {
        Ok(runs) => runs,
        Err(reason) => return Reading::measured(Err(reason), SOURCE),
    };
    let seconds: Vec<f64> = runs
        .iter()
        .flat_map(|runs| &runs.seconds)
        .copied()
        .collect();
    if let Some(median) = units::percentile(&seconds, 0.5) {
        let count = units::count(
            runs.iter()
                .fold(0, |sum, runs| runs.count.saturating_add(sum)),
            "real run",
        );
        return Reading::measured(Ok(median), format!("the median of {count} of {program}"));
    }
    let unfinished = window
        .latest
        .tool_runs
        .iter()
        .flatten()
        .filter(|runs| runs.tool == tool);
    match unfinished
        .filter_map(|runs| runs.still_running)
        .reduce(f64::max)
    {
        Some(age) if age >= LONG_RUN => {
            Reading::estimated(Ok(age), format!("at least: a {program} that has not ended"))
        }
        _ => Reading::measured(Err(format!("no {program} ended in this window")), SOURCE),
    }
}

/// It is stale once the probe lies before the window.
pub fn probed_latency(probe: &SubmitProbe, window: &Window) -> Option<Reading> {
    let age = (window.latest.time - probe.time).max(0.0);
    let source = format!(
        "the median of {}, {} ago",
        units::count(probe.latencies.len(), "probe"),
        units::age(age)
    );
    let reading = Reading::measured(Ok(probe.percentile(0.5)?), source);
    Some(if age > window.seconds() {
        reading.aged(Some(age))
    } else {
        reading
    })
}
