//! What the three kinds of document say: on an incident, on a stretch of time, and on a change.

use anyhow::Result;

use super::Document;
use super::chart::Chart;
use crate::diagnose::incident::{Incident, Review, Reviewer, Summary, past};
use crate::measure::metrics::Metrics;
use crate::measure::replay::Replay;
use crate::os::clock::{TimeRange, WallTime};
use crate::os::units::{self, HOUR, MINUTE};
use crate::tune::change::HistoryEntry;
use crate::tune::effect::Effect;
use crate::ui::report::{Cell, Page, Tone, effect, findings, incidents, readings, risk, time};

/// The charts show at least this much time on each side of an incident or a change.
const MARGIN_SECONDS: f64 = 5.0 * MINUTE;
/// Charts of up to this long are made from the samples, and longer ones from the summaries.
const MAX_FINE_SECONDS: f64 = 2.0 * HOUR;
/// A document lists this many incidents, and keeps the costliest.
const MAX_INCIDENTS: usize = 50;
const MAX_ROWS: usize = 8;

/// Describes one incident.
pub fn incident(replay: &mut Replay, reviewer: Reviewer, incident: &Incident) -> Result<Document> {
    let review = reviewer.review(
        replay,
        vec![incident.clone()],
        TimeRange::ALWAYS,
        incident.range,
    )?;
    let title = format!("Incident: {}", incident.trouble.summary);

    let mut rows = schedd_rows(&review.observation.metrics);
    rows.push(row("Time", &units::time_range(incident.range)));
    rows.extend(incident.id.map(|id| row("Incident", &id.to_string())));
    let mut document = Document::new(&title, introduction(rows));
    document.add("The incident", incidents::detail(incident, ""));

    let shown = incident
        .range
        .widened(MARGIN_SECONDS.max(incident.range.seconds() / 2.0));
    add_charts(
        &mut document,
        replay,
        reviewer,
        shown,
        &[incident.range],
        "Red marks the incident.",
    )?;
    add_review(&mut document, &review);
    Ok(document)
}

/// Describes the time that the user has chosen, with the incidents that were found in it.
pub fn period(
    replay: &mut Replay,
    reviewer: Reviewer,
    found: Vec<Incident>,
    summaries: &[Summary],
) -> Result<Document> {
    let range = replay.chosen();
    let review = reviewer.review(replay, found, range, range)?;
    let found = &review.incidents;

    let mut rows = schedd_rows(&review.observation.metrics);
    rows.push(row("Time", &units::time_range(range)));
    let mut document = Document::new("How the schedd did", introduction(rows));

    let mut listed = found.clone();
    listed.sort_by(|one, other| other.lost_seconds.total_cmp(&one.lost_seconds));
    listed.truncate(MAX_INCIDENTS);
    listed.sort_by(|one, other| one.range.start.total_cmp(&other.range.start));
    let mut page = incidents::overview(found, summaries, range);
    if listed.len() < found.len() {
        page.text(format!("These {MAX_INCIDENTS} cost the most time."));
    }
    page.gap().append(incidents::all(&listed));

    let marks: Vec<TimeRange> = found.iter().map(|incident| incident.range).collect();
    add_charts(
        &mut document,
        replay,
        reviewer,
        range,
        &marks,
        "Red marks the incidents.",
    )?;
    document.add("Incidents", page);
    add_review(&mut document, &review);
    Ok(document)
}

/// Describes a change. `host` is `None` if its name is to be left out.
pub fn change(
    replay: Option<&mut Replay>,
    reviewer: Reviewer,
    entry: &HistoryEntry,
    gain: Option<&Effect>,
    host: Option<&str>,
) -> Result<Document> {
    let time = entry.time.seconds();
    let mut rows: Vec<Vec<Cell>> = host.iter().map(|host| row("Host", host)).collect();
    rows.push(row(
        "Time",
        &units::format_time(time, units::TIME_WITH_ZONE),
    ));
    rows.push(row("By", &entry.user));
    rows.extend(entry.reason.iter().map(|reason| row("Why", reason)));
    rows.push(row("Status", entry.status.label()));
    let title = format!("Change {}: {}", entry.id, entry.action);
    let mut document = Document::new(&title, introduction(rows));

    let mut changed = Page::default();
    for change in &entry.changes {
        changed.text(change.to_string());
    }
    changed.item(Tone::Strong.cell("Risk: "), risk::in_full(entry.risk));
    document.add("What changed", changed);

    let Some(gain) = gain else {
        document.add(
            "What it gained",
            Page::from_text("Nothing, because the change did not take effect."),
        );
        return Ok(document);
    };
    document.add("What it gained", effect::in_brief(gain, ""));
    if let Some(replay) = replay {
        let moment = TimeRange::at(time);
        let shown = moment.widened(MARGIN_SECONDS);
        add_charts(
            &mut document,
            replay,
            reviewer,
            shown,
            &[moment],
            "The red line marks the change.",
        )?;
    }
    if gain.before.is_some() {
        document.add("Before and after", effect::table(gain));
    }
    document.add("How to undo it", how_to_undo(entry));
    Ok(document)
}

fn how_to_undo(entry: &HistoryEntry) -> Page {
    let mut command = format!("condor-tune rollback {}", entry.id);
    let mut explanation = "Run this on the schedd's host. It shows its plan and asks first. It \
                           also undoes any later change."
        .to_owned();
    if entry.relocation.is_some() {
        command.push_str(" --restart");
        explanation.push_str(" The schedd is stopped for a moment.");
    }
    let mut page = Page::from_text(explanation);
    page.verbatim(command);
    page
}

fn row(label: &str, value: &str) -> Vec<Cell> {
    vec![Tone::Faint.cell(label), value.into()]
}

fn schedd_rows(metrics: &Metrics) -> Vec<Vec<Cell>> {
    let schedd = &metrics.schedd;
    let name = schedd
        .name
        .as_deref()
        .unwrap_or("unknown, because it did not answer");
    let mut rows = vec![row("Schedd", name)];
    rows.extend(
        schedd
            .version
            .map(|version| row("HTCondor", &version.to_string())),
    );
    rows
}

fn introduction(mut rows: Vec<Vec<Cell>>) -> Page {
    let now = units::format_time(WallTime::now().seconds(), units::TIME_WITH_ZONE);
    let version = env!("CARGO_PKG_VERSION");
    rows.push(row("Written", &format!("{now}, by condor-tune {version}")));
    Page::from_table(&[], rows)
}

fn add_charts(
    document: &mut Document,
    replay: &mut Replay,
    reviewer: Reviewer,
    range: TimeRange,
    marks: &[TimeRange],
    about_marks: &str,
) -> Result<()> {
    let Some(range) = range.intersection(replay.span()) else {
        return Ok(());
    };
    let summaries = if range.seconds() <= MAX_FINE_SECONDS {
        past::slices(replay, range, reviewer.thresholds)?
    } else {
        past::summaries(replay, range, reviewer.thresholds)?
    };

    let charts = Chart::all(&summaries, range, marks);
    let mut key =
        "Each bar is a mean. Light grey stands for time in which the figure is not known."
            .to_owned();
    if !marks.is_empty() {
        key = format!("{about_marks} {key}");
    }
    if !charts.is_empty() {
        document.add_with_charts("Over time", Page::from_text(Tone::Faint.cell(key)), charts);
    }
    Ok(())
}

fn add_review(document: &mut Document, review: &Review) {
    let metrics = &review.observation.metrics;
    let window = units::time_range(review.observation.range());

    document.add(
        "Verdict and advice",
        findings::advice(&review.advice, &format!("From {window}")),
    );

    let mut evidence = Page::from_text(format!(
        "These are the figures from {window}. A ~ marks an estimate."
    ));
    evidence.append(time::all(metrics, MAX_ROWS));
    evidence
        .heading("All figures")
        .append(readings::table(metrics));
    document.add("Evidence", evidence);
}
