//! What was measured for a verdict and what was not, so that unknown never passes for healthy.

use serde::Serialize;

use crate::measure::metrics::{Metric, Metrics, catalogue as metric};
use crate::measure::sample::ScheddState;
use crate::os::host::Fact;

/// The kinds of data that a verdict is based on, and those that were unavailable.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Coverage {
    pub looked_at: Vec<&'static str>,
    pub not_seen: Vec<Unseen>,
}

/// A kind of data that was unavailable, and why.
#[derive(Clone, Debug, Serialize)]
pub struct Unseen {
    pub what: &'static str,
    pub reason: String,
}

impl Coverage {
    /// Sorts each kind of data into one of the two lists. Both are empty for a schedd that is down.
    pub fn of(metrics: &Metrics) -> Self {
        let mut coverage = Self::default();
        if metrics.schedd.state == ScheddState::Down {
            return coverage;
        }

        let cpu = current_value(metrics, &metric::CPU);
        let queue_log = current_value(metrics, &metric::QUEUE_LOG_GROWTH);
        let daemon_log = current_value(metrics, &metric::DAEMON_LOG_LINE_RATE);
        coverage.add("its waits", &metrics.waits);
        coverage.add("its counters", &metrics.handlers);
        coverage.add("its CPU time", &cpu);
        coverage.add("real submits", &metrics.submit_runs);
        coverage.add("the queue log", &queue_log);
        coverage.add("SchedLog", &daemon_log);

        if metrics.storage.is_empty() {
            // The list of disks carries no reason. Like the CPU time, it needs the schedd's host.
            coverage.add("its disks", &cpu);
        } else {
            coverage.looked_at.push("its disks");
        }
        coverage
    }

    fn add<T>(&mut self, what: &'static str, data: &Fact<T>) {
        match data {
            Ok(_) => self.looked_at.push(what),
            Err(reason) => self.not_seen.push(Unseen {
                what,
                reason: reason.clone(),
            }),
        }
    }

    /// Describes both lists. Adjacent entries with the same reason share a sentence.
    pub fn sentences(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        if !self.looked_at.is_empty() {
            sentences.push(format!("Looked at: {}.", self.looked_at.join(", ")));
        }

        for group in self
            .not_seen
            .chunk_by(|one, other| one.reason == other.reason)
        {
            let names: Vec<&str> = group.iter().map(|unseen| unseen.what).collect();
            let reason = &group[0].reason;
            sentences.push(format!("Not seen: {} ({reason}).", names.join(", ")));
        }
        sentences
    }
}

/// Returns the value of a metric, or the reason why it has no current value.
fn current_value(metrics: &Metrics, metric: &Metric) -> Fact<f64> {
    let reading = metrics.readings.get(metric);
    reading.current().ok_or_else(|| reading.remark())
}
