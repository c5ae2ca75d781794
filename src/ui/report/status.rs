//! What `status` prints: everything that was measured.

use super::{Cell, NOT_AVAILABLE, Page, Tone, jobs, readings, storage, time};
use crate::measure::metrics::{Metrics, Period};
use crate::measure::sample::ScheddState;
use crate::os::units;
use crate::os::units::Unit;

/// The length of each list of waits, handlers and users.
const MAX_ROWS: usize = 8;

/// Shows the schedd's figures, its jobs and limits, where its time goes, and its storage.
pub fn page(metrics: &Metrics) -> Page {
    let title = format!(
        "{}, over {} until {}",
        identity(metrics),
        units::age(metrics.window_seconds),
        units::local_time(metrics.time)
    );
    let mut page = Page::from_text(Tone::Strong.cell(title));
    if metrics.schedd.state != ScheddState::Ok
        && let Some(trouble) = &metrics.schedd.trouble
    {
        page.text(Tone::Bad.cell(format!("No answer: {trouble}.")));
    }

    page.gap().append(readings::table(metrics));
    page.gap().append(jobs::details(metrics, MAX_ROWS));
    page.gap().append(time::all(metrics, MAX_ROWS));
    page.heading("Storage").append(storage::page(metrics));
    page
}

/// Names the schedd, as in "ap.example.org, HTCondor 25.0.1, up 3 d". Unknown parts are left out.
pub fn identity(metrics: &Metrics) -> String {
    let schedd = &metrics.schedd;
    let mut parts = Vec::new();
    if let Some(name) = &schedd.name {
        parts.push(name.clone());
    }
    if let Some(version) = schedd.version {
        parts.push(format!("HTCondor {version}"));
    }
    if let Some(uptime) = schedd.uptime {
        parts.push(format!("up {}", units::age(uptime)));
    }
    parts.join(", ")
}

/// Lists the figures that the schedd recorded about itself, the newest first.
pub fn earlier(periods: &[Period]) -> Page {
    let mut page = Page::default();
    page.heading("Earlier, from the schedd's own history");
    if periods.is_empty() {
        let explanation =
            "There are no records. From 24.9.2 on, HTCondor writes one every 15 minutes.";
        page.text(Tone::Faint.cell(explanation));
    } else {
        let titles = ["until", "over", "fsyncs", "latency", "duty", "submits"];
        page.table(&titles, periods.iter().rev().map(period_row));
    }
    page
}

fn period_row(period: &Period) -> Vec<Cell> {
    let figure = |value: Option<f64>, unit: Unit| match value {
        Some(value) => Cell::from(unit.show(value)),
        None => Cell::from(NOT_AVAILABLE),
    };
    vec![
        units::local_time(period.end).into(),
        units::age(period.seconds).into(),
        figure(period.fsync_rate, Unit::PerSecond),
        figure(period.fsync_latency, Unit::Seconds),
        figure(period.duty_cycle, Unit::Ratio),
        figure(period.submit_rate, Unit::PerSecond),
    ]
}
