//! Draws one metric's bars, with their axes and the changes that were made meanwhile.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Color;
use ratatui::text::Line;
use ratatui::widgets::{Sparkline, SparklineBar};

use crate::measure::metrics::Metric;
use crate::os::clock::TimeRange;
use crate::os::units;
use crate::os::units::Unit;
use crate::ui::report::Tone;
use crate::ui::tui::charts::{ChartPoint, Charts};

const VALUE_AXIS_WIDTH: u16 = 7;
/// The block characters can fill a line of the terminal in eighths.
const STEPS_PER_LINE: f64 = 8.0;

/// Draws a metric's points up to the time `now`, or nothing if none has a value. The time axis goes
/// on the line below `area`, which is the tile's border.
pub fn draw(frame: &mut Frame, charts: &Charts, metric: &Metric, now: f64, area: Rect) {
    let widths = [Constraint::Length(VALUE_AXIS_WIDTH), Constraint::Fill(1)];
    let [value_axis, plot] = Layout::horizontal(widths).areas(area);
    if plot.is_empty() {
        return;
    }
    let points = charts.last_points(metric, plot.width.into(), now);
    let Some(top) = top_of_scale(&points, metric.unit) else {
        return;
    };

    // The newest point is at the right edge.
    let bars = Rect {
        x: plot.right() - points.len() as u16,
        width: points.len() as u16,
        ..plot
    };
    let below_plot = Rect {
        y: plot.bottom(),
        height: 1,
        ..plot
    };
    let time_axis = below_plot.intersection(frame.area());
    let shown = TimeRange::new(points.first().map_or(now, |first| first.time), now);

    draw_value_axis(frame, &top_label(metric.unit, top), value_axis);
    draw_bars(frame, &points, top, bars);
    mark_unknown_values(frame, &points, bars);
    draw_time_axis(frame, shown, bars.x, time_axis);
    mark_config_changes(frame, &points, bars, time_axis);
}

/// Returns the value at the top of the chart, or `None` if no point has a value.
fn top_of_scale(points: &[ChartPoint], unit: Unit) -> Option<f64> {
    let peak = points
        .iter()
        .filter_map(|point| point.value)
        .map(|value| value.amount)
        .reduce(f64::max)?;
    if unit == Unit::Ratio {
        Some(peak.max(1.0))
    } else {
        Some(units::round_up(peak))
    }
}

/// Writes a round value so that it fits the value axis, as in `100ms` or `20k/s`.
fn top_label(unit: Unit, top: f64) -> String {
    let without_decimals = unit
        .show(top)
        .replace(".00", "")
        .replace(".0 ", " ")
        .replace(".0/", "/");
    without_decimals
        .replace(' ', "")
        .replace("000000/", "M/")
        .replace("000/", "k/")
}

fn draw_value_axis(frame: &mut Frame, top_label: &str, area: Rect) {
    for row in area.rows() {
        let text = if row.top() == area.top() {
            format!("{top_label}┤")
        } else if row.bottom() == area.bottom() {
            "0┤".to_owned()
        } else {
            "│".to_owned()
        };
        frame.render_widget(Line::from(Tone::Faint.span(text)).right_aligned(), row);
    }
}

/// Draws a bar for each point. Estimates are faint if there are measured values to tell them from.
fn draw_bars(frame: &mut Frame, points: &[ChartPoint], top: f64, area: Rect) {
    let steps = f64::from(area.height) * STEPS_PER_LINE;
    let has_measured_values = points
        .iter()
        .filter_map(|point| point.value)
        .any(|value| !value.is_estimate);

    let mut bars = Vec::new();
    for point in points {
        let is_estimate = point.value.is_some_and(|value| value.is_estimate);
        let style = if is_estimate && has_measured_values {
            Tone::Faint.style()
        } else {
            Color::Cyan.into()
        };
        // Rounding up makes anything above zero show.
        let height = point
            .value
            .map(|value| (value.amount / top * steps).ceil() as u64);
        bars.push(SparklineBar::from(height).style(style));
    }
    frame.render_widget(Sparkline::default().data(bars).max(steps as u64), area);
}

/// Puts a × on each point without a value, so that it differs from zero. Points before the first
/// value stay blank.
fn mark_unknown_values(frame: &mut Frame, points: &[ChartPoint], bars: Rect) {
    let mut has_started = false;
    for (column, point) in bars.columns().zip(points) {
        if point.value.is_some() {
            has_started = true;
        } else if has_started {
            let foot = Rect::new(column.x, bars.bottom() - 1, 1, 1);
            frame.render_widget(Tone::Faint.span("×"), foot);
        }
    }
}

/// Writes the time of the first bar under it, or further left if the time at the end needs the
/// room.
fn draw_time_axis(frame: &mut Frame, shown: TimeRange, first_bar_x: u16, axis: Rect) {
    let label = |time| Tone::Faint.span(format!(" {} ", units::time_of_day(time)));
    let start_label = label(shown.start);
    let mut end_label = label(shown.end);
    if start_label.width() + end_label.width() > axis.width.into() {
        end_label = Tone::Faint.span(format!("+{}", units::age(shown.seconds())));
    }

    let labels_width = (start_label.width() + end_label.width()) as u16;
    let rightmost_x = axis.right().saturating_sub(labels_width);
    let x = first_bar_x.min(rightmost_x).max(axis.x);
    let start_area = Rect {
        x,
        width: axis.right().saturating_sub(x),
        ..axis
    };
    frame.render_widget(start_label, start_area);
    frame.render_widget(Line::from(end_label).right_aligned(), axis);
}

/// Draws a dotted line through each point that follows a change of the config, and a ▲ under it.
fn mark_config_changes(frame: &mut Frame, points: &[ChartPoint], bars: Rect, time_axis: Rect) {
    for (column, point) in bars.columns().zip(points) {
        if !point.follows_change {
            continue;
        }

        for position in column.positions() {
            let cell = &mut frame.buffer_mut()[position];
            cell.set_style(Tone::Warning.style());
            if cell.symbol() == " " {
                cell.set_symbol("┊");
            }
        }
        let under_column = Rect {
            x: column.x,
            width: 1,
            ..time_axis
        };
        frame.render_widget(
            Tone::Warning.span("▲"),
            under_column.intersection(time_axis),
        );
    }
}
