//! A pool's schedds.

use super::status::quality_tone;
use super::{Cell, Page, Tone};
use crate::diagnose::advice::Thresholds;
use crate::measure::fleet::{Contact, Member};
use crate::measure::metrics::{Quality, Reading};
use crate::os::units::Unit;

pub const LEGEND: &str = "A ~ marks a mean since the schedd started, or its last count. A * marks \
                          what it last told the collector.";

/// A line of titles, then one for each.
pub fn table<'a>(members: impl IntoIterator<Item = &'a Member>, thresholds: &Thresholds) -> Page {
    let rows = members.into_iter().map(|member| {
        let figures = &member.metrics;
        let state = match (member.state, figures.duty_cycle.value.unwrap_or(0.0)) {
            (Contact::Down, _) => Tone::Bad.cell("down"),
            (Contact::Unresponsive, _) => Tone::Bad.cell("no answer"),
            (Contact::Overdue, _) => Tone::Warning.cell("overdue"),
            (Contact::Unreachable, _) => Tone::Warning.cell("unreachable"),
            (_, duty) if duty > thresholds.duty_critical => Tone::Bad.cell("overloaded"),
            (_, duty) if duty > thresholds.duty_warning => Tone::Warning.cell("busy"),
            (Contact::NotAsked, _) => Tone::Faint.cell("not asked"),
            _ if figures.fsync_latency.value >= Some(thresholds.slow_sync) => {
                Tone::Warning.cell("slow syncs")
            }
            _ => Tone::Good.cell("ok"),
        };
        vec![
            member.name.as_str().into(),
            state,
            member
                .version
                .map(|version| version.to_string())
                .unwrap_or_default()
                .into(),
            figure(&figures.duty_cycle, Unit::Ratio),
            figure(&figures.fsync_rate, Unit::PerSecond),
            figure(&figures.fsync_latency, Unit::Seconds),
            figure(&figures.jobs_queued, Unit::Count),
        ]
    });
    let mut page = Page::default();
    page.table(
        &[
            "schedd", "state", "release", "duty", "fsyncs", "each", "jobs",
        ],
        rows,
    );
    page
}

fn figure(reading: &Reading, unit: Unit) -> Cell {
    match reading.quality {
        Quality::Stale => Tone::Faint.cell(reading.figure(unit) + "*"),
        _ => quality_tone(reading).cell(reading.figure(unit)),
    }
}

pub fn one(member: &Member) -> Page {
    let (mut page, figures) = (Page::default(), &member.metrics);
    page.item(
        Tone::Strong.cell(format!("{}  ", member.name)),
        Tone::Bad.cell(member.trouble.as_deref().unwrap_or("")),
    );
    let readings = [
        ("duty cycle", &figures.duty_cycle, Unit::Ratio),
        ("fsync rate", &figures.fsync_rate, Unit::PerSecond),
        ("fsync latency", &figures.fsync_latency, Unit::Seconds),
        ("jobs queued", &figures.jobs_queued, Unit::Count),
        ("jobs running", &figures.jobs_running, Unit::Count),
    ];
    page.table(
        &[],
        readings.map(|(label, reading, unit)| super::status::reading_row(label, reading, unit)),
    );
    page
}
