//! What a verdict rests on, so that "nothing holds it back" is never said of what was not seen.

use serde::Serialize;

use crate::measure::metrics::{Metrics, catalogue as metric};
use crate::measure::sample::State;
use crate::os::host::Fact;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Scope {
    pub looked_at: Vec<&'static str>,
    pub not_seen: Vec<Unseen>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Unseen {
    pub what: &'static str,
    pub reason: String,
}

impl Scope {
    pub fn of(metrics: &Metrics) -> Self {
        let mut scope = Self::default();
        if metrics.schedd.state == State::Down {
            return scope;
        }
        let has = |metric| -> Fact<()> {
            let reading = metrics.readings.get(metric);
            reading.current().map(drop).ok_or_else(|| reading.remark())
        };
        let storage = if metrics.storage.is_empty() {
            has(&metric::CPU)
        } else {
            Ok(())
        };
        for (what, seen) in [
            (
                "its waits",
                metrics.waits.as_ref().map(drop).map_err(Clone::clone),
            ),
            (
                "its counters",
                metrics.handlers.as_ref().map(drop).map_err(Clone::clone),
            ),
            ("its CPU time", has(&metric::CPU)),
            (
                "real submits",
                metrics.submit_runs.as_ref().map(drop).map_err(Clone::clone),
            ),
            ("the queue log", has(&metric::QUEUE_LOG_GROWTH)),
            ("SchedLog", has(&metric::DAEMON_LOG_LINE_RATE)),
            ("its disks", storage),
        ] {
            match seen {
                Ok(()) => scope.looked_at.push(what),
                Err(reason) => scope.not_seen.push(Unseen { what, reason }),
            }
        }
        scope
    }

    pub fn sentences(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        if !self.looked_at.is_empty() {
            sentences.push(format!("Looked at: {}.", self.looked_at.join(", ")));
        }
        for group in self
            .not_seen
            .chunk_by(|one, other| one.reason == other.reason)
        {
            let things: Vec<&str> = group.iter().map(|unseen| unseen.what).collect();
            sentences.push(format!(
                "Not seen: {} ({}).",
                things.join(", "),
                group[0].reason
            ));
        }
        sentences
    }
}
