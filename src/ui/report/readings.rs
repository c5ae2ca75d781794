//! Figures, each with how far it can be trusted.

use super::{Cell, Page, Tone};
use crate::measure::metrics::{Metrics, Quality, Reading, catalogue};
use crate::os::units::Unit;

pub fn quality_tone(reading: &Reading) -> Tone {
    match reading.quality {
        Quality::Measured | Quality::Estimated => Tone::Plain,
        Quality::Stale => Tone::Warning,
        Quality::Unavailable => Tone::Faint,
    }
}

/// Lists every metric, in the catalogue's order.
pub fn table(metrics: &Metrics) -> Page {
    let rows = catalogue::ALL
        .iter()
        .map(|metric| row(metric.label, &metrics.readings.get(metric), metric.unit));
    Page::from_table(&[], rows)
}

/// Makes a table row of a figure, with its quality and source, or with the reason that it is
/// missing.
pub fn row(label: &str, reading: &Reading, unit: Unit) -> Vec<Cell> {
    let remark = if reading.quality == Quality::Unavailable {
        format!("unavailable: {}", reading.remark())
    } else {
        format!("{}: {}", reading.remark(), reading.source)
    };
    vec![
        label.into(),
        quality_tone(reading).cell(reading.figure(unit)),
        Tone::Faint.cell(remark),
    ]
}

/// Says why a list or a table is missing.
pub fn unavailable(reason: &str) -> Page {
    Page::from_text(Tone::Faint.cell(format!("Unavailable: {reason}.")))
}
