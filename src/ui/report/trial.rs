//! What a trial found.

use super::{Cell, Page, Tone, risk};
use crate::os::units;
use crate::tune::trial::{TrialResults, WorkloadResult};

const TITLES: [&str; 5] = [
    "submit of",
    "now",
    "with profile",
    "measured",
    "95% interval",
];

/// Shows a table for each profile, with a row for each workload.
pub fn page(findings: &TrialResults) -> Page {
    let mut page = Page::default();
    for results in findings.by_profile() {
        let first = &results[0];
        let risk_text = format!("risk {}. {}", first.risk, first.risk.loss());
        page.gap().item(
            Tone::Strong.cell(format!("{}: ", first.profile)),
            risk::tone(first.risk).cell(risk_text),
        );
        page.table(&TITLES, results.iter().map(row));
    }

    page.gap();
    for note in &findings.notes {
        page.item(Tone::Faint.cell("Note: "), note);
    }
    page
}

fn row(result: &WorkloadResult) -> Vec<Cell> {
    let time = |seconds: Option<f64>| seconds.map(units::seconds).unwrap_or_default();
    let interval = format!("{:.2} to {:.2}", result.speedup.low, result.speedup.high);
    vec![
        result.workload.describe().into(),
        time(result.before).into(),
        time(result.after).into(),
        difference(result),
        interval.into(),
    ]
}

fn difference(result: &WorkloadResult) -> Cell {
    let speedup = result.speedup.ratio;
    if !result.measurable {
        Tone::Plain.cell("no measurable difference")
    } else if speedup > 1.0 {
        Tone::Good.cell(format!("{speedup:.2} times as fast"))
    } else {
        Tone::Bad.cell(format!("{:.2} times as slow", 1.0 / speedup))
    }
}
