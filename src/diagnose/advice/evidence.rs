//! The input of the rules, with shortcuts for what many of them ask.

use std::fmt::Display;

use super::attribution::Attribution;
use super::thresholds::Thresholds;
use super::verdict::Verdict;
use crate::diagnose::finding::Change;
use crate::htcondor::config::KnobValues;
use crate::htcondor::handler;
use crate::htcondor::knob::{KnobName, Risk};
use crate::htcondor::slow_logs::LocalLogs;
use crate::measure::metrics::{Metric, Metrics, Share};
use crate::measure::probe::disk::DiskProbe;
use crate::measure::sample::{Cause, Wait};
use crate::os::units::percent;

/// The most users or handlers that a sentence lists as the busiest.
const MAX_BUSIEST: usize = 3;

/// Everything that the rules know about a schedd: its knobs, its metrics and the verdict on them.
pub struct Evidence<'a> {
    pub(super) thresholds: Thresholds,
    pub(super) knob_values: &'a KnobValues,
    pub(super) metrics: &'a Metrics,
    pub(super) verdict: Verdict,
    pub(super) disk_probes: &'a [DiskProbe],
    /// Where the admin wants slow job logs to go, with the users whose logs go there already.
    pub(super) local_logs: Option<&'a LocalLogs>,
    /// The highest risk that a recommended remedy may have.
    pub(super) accepted_risk: Risk,
}

impl<'a> Evidence<'a> {
    pub fn new(
        knob_values: &'a KnobValues,
        metrics: &'a Metrics,
        thresholds: Thresholds,
        accepted_risk: Risk,
    ) -> Self {
        Self {
            verdict: Verdict::of(metrics, &thresholds),
            thresholds,
            knob_values,
            metrics,
            disk_probes: &[],
            local_logs: None,
            accepted_risk,
        }
    }

    /// Adds measured fsync times, which take the place of estimates.
    pub fn with_probes(self, disk_probes: &'a [DiskProbe]) -> Self {
        Self {
            disk_probes,
            ..self
        }
    }

    /// Lets the advice move slow job logs, which it does only on request.
    pub fn with_local_logs(self, local_logs: Option<&'a LocalLogs>) -> Self {
        Self { local_logs, ..self }
    }

    /// Returns the value of a metric, unless it is stale or unavailable.
    pub(super) fn current(&self, metric: &Metric) -> Option<f64> {
        self.metrics.readings.current(metric)
    }

    /// Formats a metric with its unit, for use in a sentence.
    pub(super) fn formatted(&self, metric: &Metric) -> String {
        self.metrics.readings.figure(metric)
    }

    /// Whether a boolean knob is known to be true. An unknown value is neither on nor off.
    pub(super) fn is_on(&self, knob: KnobName) -> bool {
        self.knob_values.flag(knob) == Some(true)
    }

    /// Whether a boolean knob is known to be false.
    pub(super) fn is_off(&self, knob: KnobName) -> bool {
        self.knob_values.flag(knob) == Some(false)
    }

    /// Describes the change of a knob from its current value to a new one.
    pub(super) fn change(&self, knob: KnobName, to: impl Display) -> Change {
        Change {
            knob: knob.to_string(),
            from: self.knob_values.text(knob).map(str::to_owned),
            to: Some(to.to_string()),
        }
    }

    /// Splits the time of a cause by user, mount and file. Returns `None` unless the cause slows
    /// the schedd down.
    pub(super) fn attribution(&self, cause: Cause) -> Option<Attribution<'a>> {
        let slowdown = self.verdict.slowdown(cause)?;
        Some(Attribution::of(*slowdown, self.metrics))
    }

    /// Returns the share of the schedd's time in the matching waits, or `None` if waits could not
    /// be sampled.
    pub(super) fn wait_share(&self, matches: impl Fn(&Wait) -> bool) -> Option<f64> {
        let waits = self.metrics.waits.as_ref().ok()?;
        Some(waits.share(matches))
    }

    /// Returns the share of the schedd's time in the handlers whose names match.
    pub(super) fn handler_share(&self, matches: impl Fn(&str) -> bool) -> f64 {
        let handlers = self.metrics.handlers.iter().flatten();
        handlers
            .filter(|handler| matches(&handler.name))
            .map(|handler| handler.share)
            .sum()
    }

    /// Names the users who take most of the schedd's time, if any are known.
    pub(super) fn busiest_users(&self) -> Option<String> {
        list_busiest("users", self.metrics.users.as_ref().ok()?)
    }

    /// Names the handlers that take most of the schedd's time, if any are known.
    pub(super) fn busiest_handlers(&self) -> Option<String> {
        let mut handlers = self.metrics.handlers.clone().ok()?;
        for share in &mut handlers {
            share.name = format!("{} ({})", handler::plain_name(&share.name), share.name);
        }
        list_busiest("handlers", &handlers)
    }
}

fn list_busiest(what: &str, shares: &[Share]) -> Option<String> {
    if shares.is_empty() {
        return None;
    }
    let entries: Vec<String> = shares
        .iter()
        .take(MAX_BUSIEST)
        .map(|entry| format!("{} {}", entry.name, percent(entry.share)))
        .collect();
    Some(format!("Busiest {what}: {}.", entries.join(", ")))
}
