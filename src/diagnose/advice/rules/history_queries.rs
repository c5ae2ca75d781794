//! The `history-queries` rule: clients keep having the schedd search its history.

use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::handler::Handler;
use crate::htcondor::knob;
use crate::os::units;

pub const ABOUT: About = About {
    name: "history-queries",
    detects: "The window had 5 remote history queries or more, and at least one every 2 s. It is a \
              note, unless the schedd is slow or there are 5 each second.",
    why: "For each query the schedd starts a process, which reads the history files backwards \
          until it has enough matches. That takes CPU and disk time from the schedd.",
    example: "A monitoring script runs `condor_history -name` for each of its jobs.",
    fix: "Ask for fewer queries, each with `-since` or `-limit`, or for reading the job log \
          instead. HISTORY_HELPER_MAX_HISTORY limits how far a query reads.",
};

const MIN_QUERIES: f64 = 5.0;
const MIN_RATE: f64 = 0.5;
const MIN_RATE_TO_WARN: f64 = 5.0;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let mut handlers = evidence.metrics.handlers.iter().flatten();
    let queries = handlers.find(|handler| handler.name == Handler::QueryHistory.name());
    let rate = queries.and_then(|queries| queries.rate).unwrap_or(0.0);
    if rate < MIN_RATE || rate * evidence.metrics.window_seconds < MIN_QUERIES {
        return Vec::new();
    }

    let is_slow = !evidence.verdict.slowdowns.is_empty();
    let severity = if is_slow || rate >= MIN_RATE_TO_WARN {
        Severity::Warning
    } else {
        Severity::Info
    };
    let summary = format!(
        "Clients search the history {} times a second",
        units::number(rate)
    );
    let mut finding = Finding::new(&ABOUT, severity, summary).with_figure("rate", rate);
    if let Some(records) = evidence
        .knob_values
        .number(knob::HISTORY_HELPER_MAX_HISTORY)
    {
        finding.evidence.push(format!(
            "Each query starts a process, and HISTORY_HELPER_MAX_HISTORY is {records}."
        ));
    }
    finding.evidence.extend(evidence.busiest_users());

    let action = "Ask for fewer history queries, each with `-since` or `-limit`, or for reading \
                  the job log instead";
    vec![Diagnosis::manual(finding, action)]
}
