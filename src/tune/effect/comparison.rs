//! Whether the windows before and after a change can be compared, and what the change gained.

use super::Window;
use crate::diagnose::incident::{Figure, Figures};
use crate::measure::metrics::Quality;

/// Loads that differ by more than this factor are not compared.
const MAX_LOAD_FACTOR: f64 = 2.0;
/// The median of fewer submits than this is mostly chance.
const MIN_SUBMITS: f64 = 5.0;

/// The result of comparing two windows.
#[derive(Clone, Debug, PartialEq)]
pub enum Comparison {
    /// Real submits were this many times as fast afterwards.
    Speedup(f64),
    /// The windows differ too much in these kinds of load.
    DifferentLoads(Vec<&'static str>),
    /// The loads are alike, but too few submits were timed.
    TooFewSubmits,
}

impl Comparison {
    pub fn of(before: &Window, after: &Window) -> Self {
        let different = different_loads(&before.figures, &after.figures);
        if !different.is_empty() {
            return Self::DifferentLoads(different);
        }
        match (submit_latency(before), submit_latency(after)) {
            (Some(before), Some(after)) => Self::Speedup(before / after),
            _ => Self::TooFewSubmits,
        }
    }
}

fn different_loads(before: &Figures, after: &Figures) -> Vec<&'static str> {
    let differs = |figure: Figure| match (before.value(figure), after.value(figure)) {
        (Some(one), Some(other)) => figure.factor_between(one, other) > MAX_LOAD_FACTOR,
        _ => false,
    };
    let is_steady = |load: fn(&Figures) -> Option<f64>| {
        let one = load(before)?;
        let other = load(after)?;
        Some(one.max(other) <= MAX_LOAD_FACTOR * one.min(other))
    };

    let mut different = Vec::new();
    // Scripts that submit in a loop submit more often to a faster schedd. That is the same load.
    if differs(Figure::SubmitCommands) && is_steady(submits_at_once) != Some(true) {
        different.push("how often users submitted");
    }
    if is_steady(jobs_per_submit) == Some(false) {
        different.push("the jobs in each submit");
    }
    if differs(Figure::Queries) {
        different.push("the queries");
    }
    if differs(Figure::JobsRunning) {
        different.push("the running jobs");
    }
    different
}

fn submits_at_once(figures: &Figures) -> Option<f64> {
    Some(figures.value(Figure::SubmitCommands)? * figures.value(Figure::SubmitLatency)?)
}

fn jobs_per_submit(figures: &Figures) -> Option<f64> {
    let submits = figures.value(Figure::SubmitCommands)?;
    let jobs = figures.value(Figure::SubmitRate)?;
    (submits > 0.0 && jobs > 0.0).then(|| jobs / submits)
}

/// Returns the median time of the real submits, if there were enough of them.
fn submit_latency(window: &Window) -> Option<f64> {
    let submits = window.figures.value(Figure::SubmitCommands)? * window.range.seconds();
    let latency = window.figures.reading(Figure::SubmitLatency);
    if submits < MIN_SUBMITS || latency.quality != Quality::Measured {
        return None;
    }
    latency.value.filter(|seconds| *seconds > 0.0)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn window(submits: f64, jobs: f64, latency: f64) -> Window {
        let mean = |value: f64| json!({ "value": value, "seconds": 60.0 });
        let means = json!({
            "submit_commands": mean(submits),
            "submit_rate": mean(jobs),
            "submit_latency": mean(latency),
        });
        let figures =
            json!({ "budget_seconds": 0, "sampled_seconds": 0, "causes": {}, "means": means });
        serde_json::from_value(json!({ "range": { "start": 0, "end": 60 }, "figures": figures }))
            .unwrap()
    }

    #[test]
    fn only_like_loads_give_a_speedup() {
        let before = window(2.0, 20.0, 0.5);
        let compared = |after| Comparison::of(&before, &after);

        assert_eq!(compared(window(2.0, 20.0, 0.125)), Comparison::Speedup(4.0));
        assert_eq!(compared(window(8.0, 80.0, 0.125)), Comparison::Speedup(4.0));
        assert_eq!(
            compared(window(0.2, 2.0, 0.125)),
            Comparison::DifferentLoads(vec!["how often users submitted"])
        );
        assert_eq!(
            compared(window(2.0, 2.0, 0.125)),
            Comparison::DifferentLoads(vec!["the jobs in each submit"])
        );

        let quiet = window(0.05, 0.05, 0.5);
        assert_eq!(Comparison::of(&quiet, &quiet), Comparison::TooFewSubmits);
    }
}
