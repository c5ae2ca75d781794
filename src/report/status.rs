//! The measurements.

use super::{Cell, Page, Tone, probes};
use crate::{
    host::Fact,
    metrics::{Metrics, Period, Quality, Reading, Share, Storage, catalogue},
    sample::{Class, State},
    units::{self, Unit},
};

pub const ELSEWHERE: &str = "This can be seen only on the schedd's host.";
const BAR_WIDTH: f64 = 16.0;

pub fn whole(metrics: &Metrics) -> Page {
    let mut page = Page::default();
    page.text(Tone::Strong.cell(format!("{}, over {}", identity(metrics), units::age(metrics.window))));
    if let Some(trouble) = metrics.schedd.trouble.as_ref().filter(|_| metrics.schedd.state != State::Ok) {
        page.text(Tone::Bad.cell(format!("No answer: {trouble}.")));
    }
    page.gap().append(readings(metrics)).gap().append(time(metrics, 8)).heading("Storage").append(storage(metrics));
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
    vec![label.into(), quality_tone(reading).cell(reading.figure(unit)), Tone::Faint.cell(remark)]
}

pub fn readings(metrics: &Metrics) -> Page {
    let rows = catalogue::ALL.map(|metric| reading_row(metric.label, &metrics.readings.get(metric), metric.unit));
    let mut page = Page::default();
    page.table(&[], rows);
    page
}

fn bar(share: f64) -> String {
    let eighths = (share.clamp(0.0, 1.0) * BAR_WIDTH * 8.0).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

/// The `most` largest waits, a line each.
pub fn waits(metrics: &Metrics, most: usize) -> Page {
    let mut page = Page::default();
    match &metrics.waits {
        Err(reason) => page.text(Tone::Faint.cell(format!("Unavailable: {reason}."))),
        // A stopped process still shows the call that it was in.
        Ok(_) if matches!(metrics.schedd.process_state, Some('T')) => page.text("Its process is stopped."),
        Ok(waits) if waits.busy().next().is_none() => page.text("It was idle whenever we looked."),
        Ok(waits) => {
            let rows = waits.busy().take(most).map(|entry| {
                let wait = &entry.wait;
                let what = if wait.class == Class::Cpu {
                    "CPU".to_owned()
                } else {
                    format!("{} {}", wait.class.label(), wait.call)
                };
                let file = wait.path.iter().cloned().chain(wait.owner.iter().map(|owner| format!("({owner})")));
                vec![
                    format!("{:>5} {}", units::percent(entry.share), bar(entry.share)).into(),
                    what.into(),
                    Vec::from_iter(file).join(" ").into(),
                ]
            });
            page.table(&[], rows)
        }
    };
    page
}

/// Everything about where the schedd's time goes, with at most `most` rows in each list.
pub fn time(metrics: &Metrics, most: usize) -> Page {
    let mut page = Page::default();
    page.heading("Where its time goes").append(waits(metrics, most));
    if let Ok(waits) = &metrics.waits {
        let classes: Vec<String> = waits
            .by_class()
            .into_iter()
            .map(|(class, share)| format!("{} {}", class.label(), units::percent(share)))
            .collect();
        page.text(Tone::Faint.cell(format!("In all: {}. Sampled {} times.", classes.join(", "), waits.looks)));
    }
    shares(page.heading("By handler"), &metrics.handlers, most);
    shares(page.heading("By user"), &metrics.users, most);
    if let Some(probe) = &metrics.probe {
        page.heading(format!("Submit probe, {} ago", units::age(metrics.time - probe.time)))
            .append(probes::submit(probe));
    }
    if !metrics.job_logs.is_empty() {
        let rows = metrics.job_logs.iter().take(most).map(|log| {
            vec![(&*log.path).into(), log.owner.as_deref().unwrap_or("").into(), log.events.to_string().into()]
        });
        page.heading("Busiest job logs").table(&["log", "owner", "submit events"], rows);
    }
    if !metrics.dags.is_empty() {
        let rows = metrics.dags.iter().map(|dag| {
            let [job, owner] = [&dag.job, &dag.owner].map(|text| text.as_deref().unwrap_or("?").into());
            vec![
                job,
                owner,
                figure_or_reason(&dag.startup_delay, Unit::Seconds),
                figure_or_reason(&dag.submit_rate, Unit::PerSecond),
            ]
        });
        page.heading("DAGs").table(&["job", "owner", "start-up", "submits"], rows);
    }
    page.heading("Its logs").text(match metrics.daemon_log_kept_open {
        Some(true) => "SchedLog is kept open.",
        Some(false) => "SchedLog is reopened for every line.",
        None if metrics.is_remote => ELSEWHERE,
        None => "Whether SchedLog is kept open needs root, and a running schedd.",
    });
    for notice in metrics.notices.iter().rev().take(most) {
        page.item(Tone::Warning.cell(format!("{}: ", notice.meaning)), &notice.line);
    }
    page
}

fn shares(page: &mut Page, shares: &Fact<Vec<Share>>, most: usize) {
    let row = |entry: &Share| {
        let rate = entry.rate.map(|rate| Unit::PerSecond.show(rate)).unwrap_or_default();
        vec![format!("{:>5}", units::percent(entry.share)).into(), entry.name.as_str().into(), rate.into()]
    };
    match shares {
        Err(reason) => page.text(Tone::Faint.cell(format!("Unavailable: {reason}."))),
        Ok(shares) if shares.is_empty() => page.text("None in this window."),
        Ok(shares) => page.table(&[], shares.iter().take(most).map(row)),
    };
}

fn figure_or_reason(reading: &Reading, unit: Unit) -> Cell {
    quality_tone(reading).cell(reading.value.map_or_else(|| reading.remark(), |_| reading.figure(unit)))
}

pub fn storage(metrics: &Metrics) -> Page {
    let mut page = Page::default();
    let role = |storage: &Storage| if storage.class == Class::Other { "spare" } else { storage.class.label() };
    let device = |storage: &Storage| {
        storage.volume.as_ref().map(|volume| volume.mount.device.clone()).map_err(|_| storage.path.clone())
    };
    let firsts = metrics.storage.iter().enumerate().filter(|(position, storage)| {
        metrics.storage[..*position].iter().all(|earlier| device(earlier) != device(storage))
    });
    if metrics.is_remote {
        page.text(Tone::Faint.cell(ELSEWHERE));
    }
    for (_, first) in firsts {
        match &first.volume {
            Err(reason) => page.gap().item(Tone::Bad.cell("Unavailable: "), reason),
            Ok(volume) => {
                let inodes = volume.free_inodes.map(|free| format!(", {free} inodes")).unwrap_or_default();
                let filling = first
                    .until_full
                    .value
                    .map(|left| format!(", full in about {} at this rate", units::age(left)))
                    .unwrap_or_default();
                let disk = match (&first.disk, first.latency.value) {
                    (None, _) => "no block device".to_owned(),
                    (Some(disk), None) => format!("{}, {} busy", disk.name, first.utilisation.figure(Unit::Ratio)),
                    (Some(disk), Some(latency)) => format!(
                        "{}, {} busy, {} a request",
                        disk.name,
                        first.utilisation.figure(Unit::Ratio),
                        units::seconds(latency)
                    ),
                };
                page.gap().item(Tone::Strong.cell(format!("{}  ", volume.mount.label())), disk);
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
        let here = metrics.storage.iter().filter(|storage| device(storage) == device(first));
        page.table(
            &[],
            here.map(|storage| vec![format!("  {:<10}", role(storage)).into(), storage.path.to_string_lossy().into()]),
        );
    }
    page
}

/// The newest first.
pub fn earlier(periods: &[Period]) -> Page {
    let mut page = Page::default();
    page.heading("Earlier, from the schedd's own history");
    if periods.is_empty() {
        page.text(Tone::Faint.cell("None. HTCondor keeps it from 24.9.2 on, with a record every 15 minutes."));
        return page;
    }
    let rows = periods.iter().rev().map(|period| {
        let figures = [
            (period.fsync_rate, Unit::PerSecond),
            (period.fsync_latency, Unit::Seconds),
            (period.duty_cycle, Unit::Ratio),
            (period.submit_rate, Unit::PerSecond),
        ];
        let figures = figures.map(|(value, unit)| value.map_or("n/a".to_owned(), |value| unit.show(value)));
        [units::local_time(period.end), units::age(period.seconds)].into_iter().chain(figures).map(Cell::from).collect()
    });
    page.table(&["until", "over", "fsyncs", "latency", "duty", "submits"], rows);
    page
}
