//! The line of time: what the charts show, with its incidents, its changes and the cursor.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::axes::column_of;
use crate::os::units;
use crate::ui::report::{Tone, findings};
use crate::ui::tui::action::Action;
use crate::ui::tui::model::{Mode, Model};

/// The length of the longest name of a zoom, with a space at each side.
const ZOOM_WIDTH: u16 = 9;

/// Returns the areas of the zoom's name, of the line, and of the source's name.
fn areas(model: &Model, area: Rect) -> [Rect; 3] {
    let source_width = source(model).width() as u16;
    let widths = [
        Constraint::Length(ZOOM_WIDTH),
        Constraint::Fill(1),
        Constraint::Length(source_width + 1),
    ];
    Layout::horizontal(widths).areas(area)
}

pub fn draw(frame: &mut Frame, model: &Model, area: Rect) {
    let [zoom, line, right] = areas(model, area);
    frame.render_widget(source(model).into_right_aligned_line(), right);
    let (Some(range), Some(time)) = (model.chart_range(), model.time()) else {
        return;
    };
    if line.is_empty() {
        return;
    }
    frame.render_widget(
        Tone::Faint.span(format!(" {}", model.cursor.span_name())),
        zoom,
    );

    let coverage = model.measurements.trend.coverage(range, line.width.into());
    let mark_for = |is_known: &bool| Tone::Faint.span(if *is_known { "─" } else { "·" });
    let mut marks: Vec<Span> = coverage.iter().map(mark_for).collect();
    let column = |time| usize::from(column_of(time, range, line.width));

    for incident in model.measurements.incidents() {
        if let Some(shown) = incident.range.intersection(range) {
            let mark = findings::severity_tone(incident.trouble.severity).span("■");
            // An incident can span a time without samples, of which nothing is known.
            let columns = column(shown.start)..=column(shown.end);
            for index in columns.filter(|index| coverage[*index]) {
                marks[index] = mark.clone();
            }
        }
    }
    for outage in model
        .measurements
        .spells()
        .filter(|spell| spell.is_an_outage())
    {
        if let Some(shown) = outage.range.intersection(range) {
            marks[column(shown.start)..=column(shown.end)].fill(Tone::Bad.span("■"));
        }
    }
    for change in model.change_times().filter(|time| range.contains(*time)) {
        marks[column(change)] = Tone::Accent.span("▲");
    }
    marks[column(time)] = Tone::Strong.span("◆");
    frame.render_widget(Line::from(marks), line);
}

/// A click on the line puts the cursor there.
pub fn action_at(model: &Model, area: Rect, x: u16) -> Option<Action> {
    let [_, line, _] = areas(model, area);
    let range = model.chart_range()?;
    let column = x
        .checked_sub(line.x)
        .filter(|column| *column < line.width)?;
    let share = (f64::from(column) + 0.5) / f64::from(line.width);
    Some(Action::GoTo(range.start + share * range.seconds(), None))
}

/// Says where the figures come from. Anything but this host's schedd as it is now stands out.
fn source(model: &Model) -> Span<'static> {
    let badge = |text: String| {
        Tone::Warning
            .span(format!(" {} ", text.trim_end()))
            .reversed()
    };
    let time = |pattern| {
        model
            .time()
            .map(|time| units::format_time(time, pattern))
            .unwrap_or_default()
    };
    let paused = if model.cursor.stands_still() {
        "paused"
    } else {
        ""
    };

    match model.mode {
        Mode::Demo => badge(format!("DEMO RECORDING {} {paused}", time("%H:%M:%S"))),
        Mode::Replay => badge(format!("RECORDING {} {paused}", time("%b %d %H:%M:%S"))),
        Mode::Offline => badge("OFFLINE".to_owned()),
        _ if model.cursor.wanted.is_some() => badge("READING THE STORE".to_owned()),
        _ if model.cursor.stands_still() => badge(format!("PAST {}", time("%b %d %H:%M:%S"))),
        Mode::Remote => badge(format!("READ-ONLY {}", time("%H:%M:%S"))),
        Mode::Live if model.time().is_none() => Span::raw(""),
        Mode::Live => Tone::Plain.span(format!("live {} ", time("%H:%M:%S"))),
    }
}
