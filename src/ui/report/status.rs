//! The measurements.

use super::{Cell, Page, Tone, time};
use crate::measure::metrics::{Metrics, Period, Quality, Reading, Storage, catalogue};
use crate::measure::sample::{Class, State};
use crate::os::units;
use crate::os::units::Unit;

pub const ELSEWHERE: &str = "This can be seen only on the schedd's host.";

pub fn whole(metrics: &Metrics) -> Page {
    let mut page = Page::default();
    page.text(Tone::Strong.cell(format!(
        "{}, over {}",
        identity(metrics),
        units::age(metrics.window)
    )));
    if let Some(trouble) = metrics
        .schedd
        .trouble
        .as_ref()
        .filter(|_| metrics.schedd.state != State::Ok)
    {
        page.text(Tone::Bad.cell(format!("No answer: {trouble}.")));
    }
    page.gap()
        .append(readings(metrics))
        .gap()
        .append(time::all(metrics, 8))
        .heading("Storage")
        .append(storage(metrics));
    page
}

/// As in "ap.example.org, HTCondor 25.0.1, up 3 d".
pub fn identity(metrics: &Metrics) -> String {
    let schedd = &metrics.schedd;
    let parts = [
        schedd.name.clone(),
        schedd.version.map(|version| format!("HTCondor {version}")),
        schedd.uptime.map(|up| format!("up {}", units::age(up))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

pub fn quality_tone(reading: &Reading) -> Tone {
    match reading.quality {
        Quality::Measured | Quality::Estimated => Tone::Plain,
        Quality::Stale => Tone::Warning,
        Quality::Unavailable => Tone::Faint,
    }
}

pub fn reading_row(label: &str, reading: &Reading, unit: Unit) -> Vec<Cell> {
    let remark = match reading.quality {
        Quality::Unavailable => format!("unavailable: {}", reading.remark()),
        _ => format!("{}: {}", reading.remark(), reading.source),
    };
    vec![
        label.into(),
        quality_tone(reading).cell(reading.figure(unit)),
        Tone::Faint.cell(remark),
    ]
}

pub fn readings(metrics: &Metrics) -> Page {
    let rows = catalogue::ALL
        .map(|metric| reading_row(metric.label, &metrics.readings.get(metric), metric.unit));
    let mut page = Page::default();
    page.table(&[], rows);
    page
}

pub fn storage(metrics: &Metrics) -> Page {
    let mut page = Page::default();
    let role = |storage: &Storage| {
        if storage.class == Class::Other {
            "spare"
        } else {
            storage.class.label()
        }
    };
    let device = |storage: &Storage| {
        storage
            .volume
            .as_ref()
            .map(|volume| volume.mount.device.clone())
            .map_err(|_| storage.path.clone())
    };
    let firsts = metrics
        .storage
        .iter()
        .enumerate()
        .filter(|(position, storage)| {
            metrics.storage[..*position]
                .iter()
                .all(|earlier| device(earlier) != device(storage))
        });
    if metrics.is_remote {
        page.text(Tone::Faint.cell(ELSEWHERE));
    }
    for (_, first) in firsts {
        match &first.volume {
            Err(reason) => {
                let name = first
                    .hung_mount
                    .as_ref()
                    .map_or("Unavailable".to_owned(), |mount| mount.label());
                page.gap().item(Tone::Bad.cell(format!("{name}: ")), reason)
            }
            Ok(volume) => {
                let inodes = volume
                    .free_inodes
                    .map(|free| format!(", {free} inodes"))
                    .unwrap_or_default();
                let filling = first
                    .until_full
                    .value
                    .map(|left| format!(", full in about {} at this rate", units::age(left)))
                    .unwrap_or_default();
                let disk = match (&first.disk, first.latency.value) {
                    (None, _) if volume.mount.nfs_server().is_some() => volume.mount.source.clone(),
                    (None, _) => "no block device".to_owned(),
                    (Some(disk), None) => format!(
                        "{}, {} busy",
                        disk.name,
                        first.utilisation.figure(Unit::Ratio)
                    ),
                    (Some(disk), Some(latency)) => format!(
                        "{}, {} busy, {} a request",
                        disk.name,
                        first.utilisation.figure(Unit::Ratio),
                        units::seconds(latency)
                    ),
                };
                page.gap().item(
                    Tone::Strong.cell(format!("{}  ", volume.mount.label())),
                    disk,
                );
                page.item(
                    "  ",
                    format!(
                        "{} of {} free{inodes}{filling}",
                        units::bytes(volume.free_bytes),
                        units::bytes(volume.total_bytes)
                    ),
                )
            }
        };
        let here = metrics
            .storage
            .iter()
            .filter(|storage| device(storage) == device(first));
        page.table(
            &[],
            here.map(|storage| {
                vec![
                    format!("  {:<10}", role(storage)).into(),
                    storage.path.to_string_lossy().into(),
                ]
            }),
        );
    }
    page
}

/// The newest first.
pub fn earlier(periods: &[Period]) -> Page {
    let mut page = Page::default();
    page.heading("Earlier, from the schedd's own history");
    if periods.is_empty() {
        page.text(
            Tone::Faint
                .cell("None. HTCondor keeps it from 24.9.2 on, with a record every 15 minutes."),
        );
        return page;
    }
    let rows = periods.iter().rev().map(|period| {
        let figures = [
            (period.fsync_rate, Unit::PerSecond),
            (period.fsync_latency, Unit::Seconds),
            (period.duty_cycle, Unit::Ratio),
            (period.submit_rate, Unit::PerSecond),
        ];
        let figures =
            figures.map(|(value, unit)| value.map_or("n/a".to_owned(), |value| unit.show(value)));
        [units::local_time(period.end), units::age(period.seconds)]
            .into_iter()
            .chain(figures)
            .map(Cell::from)
            .collect()
    });
    page.table(
        &["until", "over", "fsyncs", "latency", "duty", "submits"],
        rows,
    );
    page
}
