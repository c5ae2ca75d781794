//! How long users waited for `condor_submit` and `condor_q`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Reading;
use super::window::Window;
use crate::measure::probe::submit::SubmitProbe;
use crate::measure::sample::{Tool, ToolRuns};
use crate::os::host::Fact;
use crate::os::units;

/// If no run has ended, an unfinished run that has lasted this long is reported as a lower bound.
const MIN_UNFINISHED_SECONDS: f64 = 1.0;

/// A summary of one user's runs of a tool that ended in the window.
#[derive(Clone, Debug, Serialize)]
pub struct UserRuns {
    pub user: String,
    pub count: usize,
    /// The median seconds per run.
    pub p50: f64,
    /// The seconds of the longest run.
    pub max: f64,
}

/// Runs of a tool, added up over samples.
#[derive(Default)]
struct RunTotals {
    count: usize,
    /// The duration of each run that the samples list. There can be fewer than `count`.
    seconds: Vec<f64>,
}

impl RunTotals {
    fn add(&mut self, runs: &ToolRuns) {
        self.count = self.count.saturating_add(runs.count);
        self.seconds.extend(&runs.seconds);
    }

    /// Summarises the runs as those of `user`. Returns `None` if no run has ended.
    fn summary(&self, user: &str) -> Option<UserRuns> {
        Some(UserRuns {
            user: user.to_owned(),
            count: self.count,
            p50: units::percentile(&self.seconds, 0.5)?,
            max: units::percentile(&self.seconds, 1.0)?,
        })
    }
}

fn runs_in_window<'a>(window: &Window<'a>, tool: Tool) -> Fact<Vec<&'a ToolRuns>> {
    let parts = window.parts(|sample| &sample.tool_runs)?;
    let all_runs = parts.into_iter().flatten();
    Ok(all_runs.filter(|runs| runs.tool == tool).collect())
}

/// Summarises the runs of `tool` for each user. The user with the longest median comes first.
pub fn by_user(window: &Window, tool: Tool) -> Fact<Vec<UserRuns>> {
    let mut totals_by_user: BTreeMap<&str, RunTotals> = BTreeMap::new();
    for runs in runs_in_window(window, tool)? {
        totals_by_user.entry(&runs.user).or_default().add(runs);
    }

    let mut summaries: Vec<UserRuns> = totals_by_user
        .iter()
        .filter_map(|(user, totals)| totals.summary(user))
        .collect();
    summaries.sort_by(|one, other| other.p50.total_cmp(&one.p50));
    Ok(summaries)
}

/// Returns the median time of the real runs of `tool` that ended in the window. If none ended, the
/// longest unfinished run gives a lower bound.
pub fn latency(window: &Window, tool: Tool) -> Reading {
    const SOURCE: &str = "real runs on this host";

    let all_runs = match runs_in_window(window, tool) {
        Ok(all_runs) => all_runs,
        Err(reason) => return Reading::unavailable(reason, SOURCE),
    };
    let mut totals = RunTotals::default();
    for runs in all_runs {
        totals.add(runs);
    }

    let program = tool.program();
    if let Some(median) = units::percentile(&totals.seconds, 0.5) {
        let real_runs = units::count(totals.count, "real run");
        return Reading::measured(
            Ok(median),
            format!("the median of {real_runs} of {program}"),
        );
    }
    if let Some(seconds) = longest_unfinished(window, tool)
        && seconds >= MIN_UNFINISHED_SECONDS
    {
        let source = format!("a lower bound, from a {program} that is still running");
        return Reading::estimated(Ok(seconds), source);
    }
    Reading::unavailable(format!("no {program} ended in this window"), SOURCE)
}

/// Returns for how many seconds the oldest unfinished run of `tool` has been running.
fn longest_unfinished(window: &Window, tool: Tool) -> Option<f64> {
    let all_runs = window.latest.tool_runs.as_ref().ok()?;
    all_runs
        .iter()
        .filter(|runs| runs.tool == tool)
        .filter_map(|runs| runs.still_running)
        .reduce(f64::max)
}

/// Returns the median latency of a probe. The reading is stale if the probe ended before the window
/// began.
pub fn probed_latency(probe: &SubmitProbe, window: &Window) -> Option<Reading> {
    let median = probe.percentile(0.5)?;
    let age = (window.latest.time - probe.time).max(0.0);
    let source = format!(
        "the median of {}, {} ago",
        units::count(probe.latencies.len(), "probe"),
        units::age(age)
    );

    let reading = Reading::measured(Ok(median), source);
    if age > window.seconds() {
        return Some(reading.with_stale_age(Some(age)));
    }
    Some(reading)
}
