//! The first screen: is it healthy, why not, and what to do.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::{Block, Paragraph};

use super::{Target, chart, lines_in, padded};
use crate::diagnose::finding::Remedy;
use crate::htcondor::knob::Risk;
use crate::measure::metrics::{Metric, Metrics, Quality, catalogue as metric};
use crate::os::units;
use crate::os::units::Unit;
use crate::ui::report;
use crate::ui::report::findings::{risk_tone, severity_tone};
use crate::ui::report::{Cell, Page, Tone, status};
use crate::ui::tui::app::{App, Screen};
use crate::ui::tui::charts::CHARTED;
use crate::ui::tui::keymap::Action;

/// The charts, the waits and the advice.
fn regions(area: Rect) -> (Vec<Rect>, Rect, Rect) {
    let is_tall = area.height >= 32;
    let heights = if is_tall {
        [area.height / 4, area.height / 5, area.height / 5]
    } else {
        [6, 4, 5]
    };
    let [upper, lower, waits, advice] = Layout::vertical(
        heights
            .map(Constraint::Length)
            .into_iter()
            .chain([Constraint::Fill(1)]),
    )
    .areas(area);
    let thirds = |row| Layout::horizontal([Constraint::Fill(1); 3]).areas::<3>(row);
    ([thirds(upper), thirds(lower)].concat(), waits, advice)
}

pub fn target(area: Rect, at: Position) -> Option<Target> {
    let (tiles, waits, advice) = regions(area);
    let charted = CHARTED
        .into_iter()
        .zip(tiles)
        .find(|(_, tile)| tile.contains(at));
    let row =
        charted.and_then(|(charted, _)| metric::ALL.iter().position(|metric| *metric == charted));
    let screen = [(waits, Screen::Waits), (advice, Screen::Advice)]
        .into_iter()
        .find(|(panel, _)| panel.contains(at));
    row.map(Target::Metric)
        .or(screen.map(|(_, screen)| Target::Action(Action::Show(screen))))
}

pub fn draw(frame: &mut Frame, app: &App, area: Rect) {
    let Some(metrics) = &app.metrics else { return };
    let (tiles, waits, advice) = regions(area);
    for (charted, area) in CHARTED.into_iter().zip(tiles) {
        tile(frame, app, metrics, charted, area);
    }
    let stall = metrics.readings.get(&metric::LONGEST_STALL);
    let stall = stall
        .current()
        .map(|_| format!("longest stall {}, ", stall.figure(Unit::Seconds)))
        .unwrap_or_default();
    let window =
        Line::from(Tone::Faint.span(format!(" {stall}last {} ", units::age(metrics.window))))
            .right_aligned();
    panel(
        frame,
        titled("Where the schedd's time goes").title(window),
        &report::time::budget(metrics, waits.height.saturating_sub(2).into()),
        waits,
    );

    let at_risk = metrics.readings.get(&metric::JOBS_AT_RISK);
    let tone = if at_risk.value.is_some_and(|jobs| jobs > 0.0) {
        Tone::Bad
    } else {
        status::quality_tone(&at_risk)
    };
    let at_risk = Line::from(tone.span(format!(
        " Jobs that a power cut would lose: {} ",
        at_risk.figure(Unit::Count)
    )))
    .right_aligned();
    panel(
        frame,
        titled("Advice").title(at_risk),
        &headlines(app),
        advice,
    );
}

fn titled(title: &str) -> Block<'static> {
    Block::bordered().border_style(Tone::Faint.style()).title(
        Tone::Strong
            .span(format!(" {title} "))
            .patch_style(Style::new().not_dim()),
    )
}

fn panel(frame: &mut Frame, block: Block, page: &Page, area: Rect) {
    let inside = block.inner(area);
    frame.render_widget(block, area);
    frame.render_widget(Paragraph::new(lines_in(page, inside)), padded(inside));
}

fn tile(frame: &mut Frame, app: &App, metrics: &Metrics, charted: &Metric, area: Rect) {
    let reading = metrics.readings.get(charted);
    let inside = padded(Block::bordered().inner(area));
    frame.render_widget(titled(charted.label), area);
    let aside = match reading.quality {
        Quality::Unavailable => {
            let mut page = Page::default();
            page.text(Tone::Faint.cell(format!("n/a: {}", reading.remark())));
            return frame.render_widget(
                Paragraph::new(page.lines(Some(inside.width.into()))),
                inside,
            );
        }
        Quality::Stale => {
            Tone::Warning.span(format!("stale, {}", units::age(reading.age.unwrap_or(0.0))))
        }
        Quality::Measured | Quality::Estimated => Tone::Plain.span(companion(metrics, charted)),
    };
    let [figures, bars] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(inside);
    frame.render_widget(
        Line::from(vec![
            Tone::Strong.span(reading.figure(charted.unit) + "  "),
            aside,
        ]),
        figures,
    );
    chart::draw(frame, &app.charts, charted, metrics.time, bars);
}

/// The figure that belongs beside a charted one.
fn companion(metrics: &Metrics, charted: &Metric) -> String {
    let readings = &metrics.readings;
    let with = |metric, words: &str| {
        readings
            .current(metric)
            .map(|_| format!("{} {words}", readings.figure(metric)))
            .unwrap_or_default()
    };
    match *charted {
        metric::FSYNC_RATE => with(&metric::FSYNC_LATENCY, "each"),
        metric::SUBMIT_LATENCY => match (&metrics.submit_runs, &metrics.probe) {
            // Whoever has just asked for a probe looks for its result here.
            (Ok(runs), Some(probe)) if !runs.is_empty() && metrics.time - probe.time < 15.0 => {
                probe.percentile(0.5).map_or(String::new(), |median| {
                    format!("probe: {}", units::seconds(median))
                })
            }
            (Ok(runs), _) if !runs.is_empty() => {
                format!(
                    "of {} real",
                    runs.iter().map(|user| user.count).sum::<usize>()
                )
            }
            (_, Some(probe)) if readings.get(charted).quality == Quality::Measured => {
                format!("probed {} ago", units::age(metrics.time - probe.time))
            }
            _ => "estimated".to_owned(),
        },
        metric::LOG_CACHE_HIT_RATIO if readings.current(&metric::LOG_CACHE_LIMIT) == Some(0.0) => {
            "cache is off".to_owned()
        }
        metric::LOG_CACHE_HIT_RATIO => with(
            &metric::LOG_CACHE_HELD,
            &format!("of {} open", readings.figure(&metric::LOG_CACHE_LIMIT)),
        ),
        metric::DUTY_CYCLE => with(&metric::FSYNC_BUSY, "in fsync"),
        metric::SUBMIT_RATE => with(&metric::JOBS_QUEUED, "queued"),
        _ => with(&metric::MEMORY, "memory"),
    }
}

/// Each finding, with a line for each thing that could be done.
fn headlines(app: &App) -> Page {
    let mut page = Page::default();
    for finding in app.findings() {
        page.item(
            severity_tone(finding.severity).cell(format!("{}: ", finding.severity)),
            Tone::Strong.cell(&finding.summary),
        );
        let offers = finding
            .alternatives
            .iter()
            .filter(|remedy| !remedy.changes.is_empty())
            .map(|remedy| offer("Or", remedy));
        if finding.remedy.changes.is_empty() {
            page.item("  Do: ", &finding.remedy.action)
                .table(&[], offers);
        } else {
            page.table(
                &[],
                [offer("Do", &finding.remedy)].into_iter().chain(offers),
            );
        }
    }
    if app.findings().is_empty() {
        page.text(app.all_clear());
    }
    page
}

fn offer(lead: &str, remedy: &Remedy) -> Vec<Cell> {
    let gain = remedy
        .gain
        .as_ref()
        .map(|gain| format!("~{:.1}x", gain.speedup))
        .unwrap_or_default();
    let risk = if remedy.risk == Risk::None {
        "risks nothing".to_owned()
    } else {
        format!("risks {}", remedy.risk)
    };
    vec![
        format!("  {lead}: {}", remedy.action).into(),
        gain.into(),
        risk_tone(remedy.risk).cell(risk),
    ]
}
