//! The schedds of a pool.

use super::{Cell, Page, Tone, readings};
use crate::diagnose::advice::Thresholds;
use crate::measure::fleet::{ContactState, FleetSchedd};
use crate::measure::metrics::{Quality, Reading};
use crate::os::units::Unit;

/// Explains the marks on the figures of [`table`].
pub const LEGEND: &str = "A ~ marks a mean since the schedd started, or the schedd's last count \
                          of jobs. A * marks what the schedd last told the collector.";

pub const TITLES: [&str; 8] = [
    "schedd", "state", "release", "duty", "fsyncs", "each", "jobs", "idle",
];

/// Lists the schedds: a line of titles, then one line for each schedd.
pub fn table<'a>(
    members: impl IntoIterator<Item = &'a FleetSchedd>,
    thresholds: &Thresholds,
) -> Page {
    let rows = members.into_iter().map(|member| row(member, thresholds));
    Page::from_table(&TITLES, rows)
}

pub fn row(member: &FleetSchedd, thresholds: &Thresholds) -> Vec<Cell> {
    let figures = &member.metrics;
    let release = member.version.map(|version| version.to_string());
    vec![
        member.name.as_str().into(),
        state(member, thresholds),
        release.unwrap_or_default().into(),
        figure(&figures.duty_cycle, Unit::Ratio),
        figure(&figures.fsync_rate, Unit::PerSecond),
        figure(&figures.fsync_latency, Unit::Seconds),
        figure(&figures.jobs_queued, Unit::Count),
        figure(&figures.jobs_idle, Unit::Count),
    ]
}

/// Names the worst thing that is known about a schedd.
pub fn state(member: &FleetSchedd, thresholds: &Thresholds) -> Cell {
    match member.state {
        ContactState::Down => return Tone::Bad.cell("down"),
        ContactState::Unresponsive => return Tone::Bad.cell("no answer"),
        ContactState::Overdue => return Tone::Warning.cell("overdue"),
        ContactState::Unreachable => return Tone::Warning.cell("unreachable"),
        ContactState::Ok | ContactState::NotAsked => {}
    }

    let duty_cycle = member.metrics.duty_cycle.value.unwrap_or(0.0);
    let fsync_latency = member.metrics.fsync_latency.value;
    if duty_cycle > thresholds.duty_critical {
        Tone::Bad.cell("overloaded")
    } else if duty_cycle > thresholds.duty_warning {
        Tone::Warning.cell("busy")
    } else if member.at_running_limit == Some(true) {
        Tone::Warning.cell("at limit")
    } else if member.state == ContactState::NotAsked {
        Tone::Faint.cell("not asked")
    } else if fsync_latency.is_some_and(|latency| latency >= thresholds.slow_sync) {
        Tone::Warning.cell("slow fsync")
    } else if member.metrics.duty_cycle.value.is_none() {
        Tone::Faint.cell("unknown")
    } else {
        Tone::Good.cell("ok")
    }
}

/// Shows a figure, with a `*` if it is from the collector and therefore stale.
fn figure(reading: &Reading, unit: Unit) -> Cell {
    if reading.quality == Quality::Stale {
        Tone::Faint.cell(reading.figure(unit) + "*")
    } else {
        readings::quality_tone(reading).cell(reading.figure(unit))
    }
}

/// Shows one schedd's figures with their sources, and what went wrong in asking it.
pub fn detail(member: &FleetSchedd) -> Page {
    let mut page = Page::from_text(Tone::Strong.cell(&member.name));
    if let Some(trouble) = &member.trouble {
        page.text(Tone::Bad.cell(trouble));
    }

    let figures = &member.metrics;
    let rows = [
        readings::row("duty cycle", &figures.duty_cycle, Unit::Ratio),
        readings::row("fsync rate", &figures.fsync_rate, Unit::PerSecond),
        readings::row("fsync latency", &figures.fsync_latency, Unit::Seconds),
        readings::row("jobs queued", &figures.jobs_queued, Unit::Count),
        readings::row("jobs running", &figures.jobs_running, Unit::Count),
        readings::row("jobs idle", &figures.jobs_idle, Unit::Count),
        readings::row("jobs held", &figures.jobs_held, Unit::Count),
        readings::row("transfers waiting", &figures.transfers_waiting, Unit::Count),
    ];
    page.table(&[], rows);
    page
}
