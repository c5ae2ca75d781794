//! The first screen: is the schedd healthy, why not, and what to do.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::{Block, Paragraph};

use super::text::{lines_in, padded};
use super::{ClickTarget, chart, screens};
use crate::diagnose::finding::Remedy;
use crate::measure::metrics::{Metric, Metrics, Quality, catalogue};
use crate::os::units;
use crate::os::units::Unit;
use crate::ui::report;
use crate::ui::report::{Cell, Page, Tone, findings, readings, risk};
use crate::ui::tui::app::App;
use crate::ui::tui::charts::{CHARTED, Charts};
use crate::ui::tui::keymap::Action;
use crate::ui::tui::screen::Screen;

/// From this height on, the charts and the waits grow with the terminal.
const MIN_HEIGHT_TO_GROW: u16 = 32;
/// The heights of the upper charts, the lower charts and the waits in a smaller terminal.
const COMPACT_HEIGHTS: [u16; 3] = [6, 4, 5];
const TILES_PER_ROW: usize = 3;
/// For this long, a probe's result is shown in place of the number of real submits.
const FRESH_PROBE_SECONDS: f64 = 15.0;

/// Where the parts of the Overview go.
struct Panels {
    /// One for each metric of [`CHARTED`].
    tiles: Vec<Rect>,
    waits: Rect,
    advice: Rect,
}

impl Panels {
    fn of(area: Rect) -> Self {
        let heights = if area.height >= MIN_HEIGHT_TO_GROW {
            [area.height / 4, area.height / 5, area.height / 5]
        } else {
            COMPACT_HEIGHTS
        };
        let mut rows = heights.map(Constraint::Length).to_vec();
        rows.push(Constraint::Fill(1));
        let [upper, lower, waits, advice] = Layout::vertical(rows).areas(area);

        let columns = Layout::horizontal([Constraint::Fill(1); TILES_PER_ROW]);
        let tiles = [upper, lower].map(|row| columns.areas::<TILES_PER_ROW>(row));
        Self {
            tiles: tiles.concat(),
            waits,
            advice,
        }
    }
}

/// Tells what is at `position`. A click on a panel opens the screen that has its details.
pub fn click_target(area: Rect, position: Position) -> Option<ClickTarget> {
    let panels = Panels::of(area);
    for (charted, tile) in CHARTED.into_iter().zip(panels.tiles) {
        if tile.contains(position) {
            let metric_row = catalogue::ALL
                .iter()
                .position(|metric| *metric == charted)?;
            return Some(ClickTarget::Chart { metric_row });
        }
    }

    if panels.waits.contains(position) {
        Some(ClickTarget::Action(Action::Show(Screen::Waits)))
    } else if panels.advice.contains(position) {
        Some(ClickTarget::Action(Action::Show(Screen::Advice)))
    } else {
        None
    }
}

pub fn draw(frame: &mut Frame, app: &App, area: Rect) {
    let Some(metrics) = app.metrics() else {
        return;
    };

    let panels = Panels::of(area);
    for (metric, tile) in CHARTED.into_iter().zip(panels.tiles) {
        draw_tile(frame, &app.measurements.charts, metrics, metric, tile);
    }

    let border = titled_border("Where the schedd's time goes")
        .title(stall_and_window(metrics))
        .title_bottom(job_counts(metrics));
    let max_rows = border.inner(panels.waits).height.into();
    draw_panel(
        frame,
        border,
        &report::time::budget(metrics, max_rows),
        panels.waits,
    );

    let border = titled_border("Advice").title(jobs_at_risk(metrics));
    draw_panel(frame, border, &advice_in_brief(app), panels.advice);
}

fn titled_border(title: &str) -> Block<'static> {
    // Without `not_dim`, the title would be as faint as the border.
    let title = Tone::Strong
        .span(format!(" {title} "))
        .patch_style(Style::new().not_dim());
    Block::bordered()
        .border_style(Tone::Faint.style())
        .title(title)
}

fn draw_panel(frame: &mut Frame, border: Block, page: &Page, area: Rect) {
    let inside = border.inner(area);
    frame.render_widget(border, area);
    frame.render_widget(Paragraph::new(lines_in(page, inside)), padded(inside));
}

fn stall_and_window(metrics: &Metrics) -> Line<'static> {
    let window = units::age(metrics.window_seconds);
    let stall = metrics.readings.get(&catalogue::LONGEST_STALL);
    let text = if stall.current().is_some() {
        format!(
            " longest stall {}, last {window} ",
            stall.figure(Unit::Seconds)
        )
    } else {
        format!(" last {window} ")
    };
    Line::from(Tone::Faint.span(text)).right_aligned()
}

fn job_counts(metrics: &Metrics) -> Line<'static> {
    let Some(counts) = report::jobs::counts_in_brief(metrics) else {
        return Line::default();
    };
    let text = Tone::Plain.span(format!(" Jobs: {counts} "));
    Line::from(text.patch_style(Style::new().not_dim())).right_aligned()
}

fn jobs_at_risk(metrics: &Metrics) -> Line<'static> {
    let reading = metrics.readings.get(&catalogue::JOBS_AT_RISK);
    let tone = if reading.value.is_some_and(|jobs| jobs > 0.0) {
        Tone::Bad
    } else {
        readings::quality_tone(&reading)
    };
    let jobs = reading.figure(Unit::Count);
    let text = format!(" Jobs that a power cut would lose: {jobs} ");
    Line::from(tone.span(text)).right_aligned()
}

/// Draws a metric's figure above its chart, or the reason that there is no figure.
fn draw_tile(frame: &mut Frame, charts: &Charts, metrics: &Metrics, metric: &Metric, area: Rect) {
    let border = titled_border(metric.label);
    let reading = metrics.readings.get(metric);
    let remark = match reading.quality {
        Quality::Unavailable => {
            let reason = Tone::Faint.cell(format!("n/a: {}", reading.remark()));
            draw_panel(frame, border, &Page::from_text(reason), area);
            return;
        }
        Quality::Stale => {
            let age = units::age(reading.age.unwrap_or(0.0));
            Tone::Warning.span(format!("stale, {age}"))
        }
        Quality::Measured | Quality::Estimated => {
            Tone::Plain.span(related_figure(metrics, metric).unwrap_or_default())
        }
    };

    let inside = padded(border.inner(area));
    frame.render_widget(border, area);

    let [first_line, chart_area] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(inside);
    let figure = Tone::Strong.span(reading.figure(metric.unit) + "  ");
    frame.render_widget(Line::from(vec![figure, remark]), first_line);
    chart::draw(frame, charts, metric, metrics.time, chart_area);
}

/// Returns the words that go beside a charted figure, as "25 ms each" does beside the fsync rate.
fn related_figure(metrics: &Metrics, charted: &Metric) -> Option<String> {
    match *charted {
        catalogue::FSYNC_RATE => figure_with(metrics, &catalogue::FSYNC_LATENCY, "each"),
        catalogue::SUBMIT_LATENCY => source_of_submit_latency(metrics),
        catalogue::LOG_CACHE_HIT_RATIO => log_cache_use(metrics),
        catalogue::DUTY_CYCLE => figure_with(metrics, &catalogue::FSYNC_BUSY, "in fsync"),
        catalogue::SUBMIT_RATE => figure_with(metrics, &catalogue::JOBS_QUEUED, "queued"),
        catalogue::CPU => figure_with(metrics, &catalogue::MEMORY, "memory"),
        _ => None,
    }
}

/// Writes a figure with `words` after it, unless it is stale or unavailable.
fn figure_with(metrics: &Metrics, metric: &Metric, words: &str) -> Option<String> {
    metrics.readings.current(metric)?;
    Some(format!("{} {words}", metrics.readings.figure(metric)))
}

fn log_cache_use(metrics: &Metrics) -> Option<String> {
    if metrics.readings.current(&catalogue::LOG_CACHE_LIMIT) == Some(0.0) {
        return Some("cache is off".to_owned());
    }
    let limit = metrics.readings.figure(&catalogue::LOG_CACHE_LIMIT);
    figure_with(
        metrics,
        &catalogue::LOG_CACHE_HELD,
        &format!("of {limit} open"),
    )
}

/// Says whether the submit latency comes from real submits, from a probe or from an estimate.
fn source_of_submit_latency(metrics: &Metrics) -> Option<String> {
    let real_runs = metrics.submit_runs.as_deref().unwrap_or_default();
    if !real_runs.is_empty() {
        // Whoever has just asked for a probe looks for its result here.
        if let Some(probe) = &metrics.probe
            && metrics.time - probe.time < FRESH_PROBE_SECONDS
        {
            let median = probe.percentile(0.5)?;
            return Some(format!("probe: {}", units::seconds(median)));
        }
        let count: usize = real_runs.iter().map(|user| user.count).sum();
        return Some(format!("of {count} real"));
    }

    let quality = metrics.readings.get(&catalogue::SUBMIT_LATENCY).quality;
    if quality == Quality::Measured
        && let Some(probe) = &metrics.probe
    {
        return Some(format!(
            "probed {} ago",
            units::age(metrics.time - probe.time)
        ));
    }
    Some("estimated".to_owned())
}

/// Lists each finding, with what to do about it and the other changes that would help.
fn advice_in_brief(app: &App) -> Page {
    let all_findings = app.findings();
    if all_findings.is_empty() {
        return screens::without_findings(app);
    }

    let mut page = Page::default();
    for finding in all_findings {
        let summary = Tone::Strong.cell(&finding.summary);
        page.item(findings::severity_lead(finding.severity), summary);

        let mut rows = Vec::new();
        if finding.remedy.changes.is_empty() {
            page.item("  Do: ", &finding.remedy.action);
        } else {
            rows.push(remedy_row("Do", &finding.remedy));
        }
        for alternative in &finding.alternatives {
            if !alternative.changes.is_empty() {
                rows.push(remedy_row("Or", alternative));
            }
        }
        page.table(&[], rows);
    }
    page
}

fn remedy_row(lead: &str, remedy: &Remedy) -> Vec<Cell> {
    let gain = match &remedy.gain {
        Some(gain) => findings::speedup_in_brief(gain.speedup),
        None => Cell::from(""),
    };
    vec![
        format!("  {lead}: {}", remedy.action).into(),
        gain,
        risk::in_brief(remedy.risk),
    ]
}
