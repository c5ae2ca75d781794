//! One metric's bars, with their axes and the changes that were made meanwhile.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Color;
use ratatui::text::Line;
use ratatui::widgets::{Sparkline, SparklineBar};

use crate::measure::metrics::Metric;
use crate::os::units;
use crate::os::units::Unit;
use crate::ui::report::Tone;
use crate::ui::tui::charts::Charts;

const GUTTER: u16 = 7;

/// The time axis goes on the line below `area`, which is the tile's border.
pub fn draw(frame: &mut Frame, charts: &Charts, metric: &Metric, until: f64, area: Rect) {
    let [gutter, plot] =
        Layout::horizontal([Constraint::Length(GUTTER), Constraint::Fill(1)]).areas(area);
    let points = charts.last(metric, plot.width.into(), until);
    let Some(peak) = points
        .iter()
        .filter_map(|point| Some(point.value?.amount))
        .reduce(f64::max)
        .filter(|_| !plot.is_empty())
    else {
        return;
    };
    let top = if metric.unit == Unit::Ratio {
        peak.max(1.0)
    } else {
        round_up(peak)
    };
    for (number, row) in gutter.rows().enumerate() {
        let label = match number {
            0 => format!("{}┤", label(metric.unit, top)),
            _ if row.bottom() == gutter.bottom() => "0┤".to_owned(),
            _ => "│".to_owned(),
        };
        frame.render_widget(Line::from(Tone::Faint.span(label)).right_aligned(), row);
    }
    // The newest is at the right edge, and anything above zero shows.
    let steps = f64::from(plot.height) * 8.0;
    let drawn = Rect {
        x: plot.right() - points.len() as u16,
        width: points.len() as u16,
        ..plot
    };
    let is_mixed = points
        .iter()
        .any(|point| point.value.is_some_and(|figure| !figure.is_estimate));
    let bars = points.iter().map(|point| {
        let is_set_apart = is_mixed && point.value.is_some_and(|figure| figure.is_estimate);
        let style = if is_set_apart {
            Tone::Faint.style()
        } else {
            Color::Cyan.into()
        };
        SparklineBar::from(
            point
                .value
                .map(|figure| (figure.amount / top * steps).ceil() as u64),
        )
        .style(style)
    });
    frame.render_widget(Sparkline::default().data(bars).max(steps as u64), drawn);
    let since_the_first = drawn
        .columns()
        .zip(&points)
        .skip_while(|(_, point)| point.value.is_none());
    for (column, _) in since_the_first.filter(|(_, point)| point.value.is_none()) {
        frame.render_widget(
            Tone::Faint.span("×"),
            Rect {
                y: plot.bottom() - 1,
                height: 1,
                ..column
            },
        );
    }

    let axis = Rect {
        y: plot.bottom(),
        height: 1,
        ..plot
    }
    .intersection(frame.area());
    let since = Tone::Faint.span(format!(
        " -{} ",
        units::age(points.first().map_or(0.0, |first| until - first.time))
    ));
    let now = Tone::Faint.span(" now");
    let left = drawn
        .x
        .min(
            axis.right()
                .saturating_sub((since.width() + now.width()) as u16),
        )
        .max(axis.x);
    frame.render_widget(
        since,
        Rect {
            x: left,
            width: axis.right().saturating_sub(left),
            ..axis
        },
    );
    frame.render_widget(Line::from(now).right_aligned(), axis);
    for (column, _) in drawn
        .columns()
        .zip(&points)
        .filter(|(_, point)| point.follows_a_change)
    {
        for position in column.positions() {
            let cell = &mut frame.buffer_mut()[position];
            cell.set_style(Tone::Warning.style());
            if cell.symbol() == " " {
                cell.set_symbol("┊");
            }
        }
        frame.render_widget(
            Tone::Warning.span("▲"),
            Rect {
                x: column.x,
                width: 1,
                ..axis
            }
            .intersection(axis),
        );
    }
}

/// To fit the gutter.
fn label(unit: Unit, top: f64) -> String {
    let shown = unit
        .show(top)
        .replace(".00", "")
        .replace(".0 ", " ")
        .replace(".0/", "/")
        .replace(' ', "");
    shown.replace("000000/", "M/").replace("000/", "k/")
}

/// To a number that makes a short label.
fn round_up(value: f64) -> f64 {
    let power = 10f64.powf(value.log10().floor());
    let rounded = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0]
        .into_iter()
        .map(|digit| digit * power)
        .find(|top| *top >= value);
    rounded.filter(|top| *top > 0.0).unwrap_or(1.0)
}
