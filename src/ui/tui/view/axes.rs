//! What all charts have: the axes, and the marks for changes and for the cursor.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;

use crate::os::clock::TimeRange;
use crate::os::units;
use crate::os::units::Unit;
use crate::ui::report::Tone;
use crate::ui::tui::model::Model;

/// From this height on, the value axis has a label in its middle.
const MIN_HEIGHT_FOR_A_MIDDLE: u16 = 7;
/// The columns that each label of the time axis has to itself.
const TIME_LABEL_SPACING: u16 = 22;
/// A narrower chart has no time axis. The line of time above the panels has the same range.
const MIN_WIDTH_FOR_TIMES: u16 = 28;

/// Returns the column, of `width`, that a time falls into.
pub fn column_of(time: f64, range: TimeRange, width: u16) -> u16 {
    let column = (time - range.start) / range.seconds() * f64::from(width);
    (column as u16).min(width.saturating_sub(1))
}

/// Splits a chart's area into that of the value axis and that of the plot.
pub fn split(area: Rect, unit: Unit) -> [Rect; 2] {
    let width = if unit == Unit::Ratio { 5 } else { 7 };
    Layout::horizontal([Constraint::Length(width), Constraint::Fill(1)]).areas(area)
}

/// Writes a round value so that it fits the value axis, as in `100ms` or `20k/s`.
fn label(unit: Unit, value: f64) -> String {
    if matches!(unit, Unit::Count | Unit::PerSecond) && value >= 1000.0 {
        let (divisor, prefix) = if value >= 1e6 { (1e6, "M") } else { (1e3, "k") };
        let per_second = if unit == Unit::PerSecond { "/s" } else { "" };
        return format!("{}{prefix}{per_second}", units::number(value / divisor));
    }
    let text = unit
        .show(value)
        .replace(".00", "")
        .replace(".0 ", " ")
        .replace(".0/", "/");
    text.replace(' ', "").replace("iB/s", "/s")
}

pub fn draw_values(frame: &mut Frame, unit: Unit, top: f64, area: Rect) {
    for (line, row) in (0..).zip(area.rows()) {
        let mut text = if line == 0 {
            format!("{}┤", label(unit, top))
        } else if line == area.height - 1 {
            "0┤".to_owned()
        } else if area.height >= MIN_HEIGHT_FOR_A_MIDDLE && line == area.height / 2 {
            format!("{}┤", label(unit, top / 2.0))
        } else {
            "│".to_owned()
        };
        // A label that is cut would be another number.
        if text.chars().count() > row.width.into() {
            text = "│".to_owned();
        }
        frame.render_widget(Line::from(Tone::Faint.span(text)).right_aligned(), row);
    }
}

/// Writes times into the border below `plot`. Each label starts at its time, and the last ends at it.
pub fn draw_times(frame: &mut Frame, range: TimeRange, plot: Rect) {
    if plot.width < MIN_WIDTH_FOR_TIMES {
        return;
    }
    let pattern = if range.seconds() > units::DAY {
        "%b %d"
    } else if range.seconds() > 30.0 * units::MINUTE {
        "%H:%M"
    } else {
        "%H:%M:%S"
    };
    let label = |time| Tone::Faint.span(format!(" {} ", units::format_time(time, pattern)));
    let axis = Rect::new(plot.x, plot.bottom(), plot.width, 1).intersection(frame.area());

    let count = (plot.width / TIME_LABEL_SPACING).clamp(1, 6);
    for number in 0..count {
        let column = plot.width / count * number;
        let time = range.start + range.seconds() * f64::from(column) / f64::from(plot.width);
        let place = Rect {
            x: axis.x + column,
            width: axis.width.saturating_sub(column),
            ..axis
        };
        frame.render_widget(label(time), place);
    }
    frame.render_widget(label(range.end).into_right_aligned_line(), axis);
}

/// Draws a dotted line for each change of the config, and a full one for a cursor that stands still.
/// They take only blank cells, so that they hide nothing.
pub fn draw_marks(frame: &mut Frame, model: &Model, range: TimeRange, plot: Rect) {
    let mut cursor = None;
    if model.cursor.stands_still() {
        cursor = model.time().map(|time| (time, Tone::Strong.span("│")));
    }
    let changes = model
        .change_times()
        .map(|time| (time, Tone::Accent.span("┊")));

    for (time, mark) in cursor.into_iter().chain(changes) {
        if !range.contains(time) || plot.is_empty() {
            continue;
        }
        let x = plot.x + column_of(time, range, plot.width);
        for y in plot.top()..plot.bottom() {
            if frame.buffer_mut()[(x, y)].symbol() == " " {
                frame.render_widget(&mark, Rect::new(x, y, 1, 1));
            }
        }
    }
}
