//! Draws the time budget as a stack of layers, with a legend that has the shares at the cursor.

use ratatui::Frame;
use ratatui::buffer::Cell;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Color;
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;
use strum::VariantArray;

use super::{axes, border, text};
use crate::measure::metrics::{BudgetBasis, Metrics, catalogue};
use crate::measure::sample::Cause;
use crate::os::units;
use crate::os::units::Unit;
use crate::ui::report::{self, Characters, Theme, Tone, readings};
use crate::ui::tui::glyphs::BLOCKS;
use crate::ui::tui::model::Model;
use crate::ui::tui::model::series::{Layer, Series};

/// A layer that never reaches this share is left out of the legend.
const MIN_SHARE: f64 = 0.01;
const LEGEND_WIDTH: u16 = 19;
/// From this width on, the border has room for the longest stall.
const MIN_WIDTH_FOR_THE_STALL: u16 = 70;

pub fn draw(frame: &mut Frame, model: &Model, area: Rect) {
    let mut note = None;
    if let Some(metrics) = model.metrics()
        && metrics.window_seconds > 0.0
    {
        note = Some(stall_and_window(metrics, area.width));
    }
    let block = border::titled_with_note(&Series::Budget.title(), note.as_ref(), area.width);
    let [chart, legend] =
        Layout::horizontal([Constraint::Fill(1), Constraint::Length(LEGEND_WIDTH)])
            .spacing(1)
            .areas(border::inside(area));
    let [value_axis, plot] = axes::split(chart, Unit::Ratio);

    let stacks = stacks(model, plot.width.into());
    if stacks.iter().all(Option::is_none)
        && let Some(Err(reason)) = model.metrics().map(|metrics| &metrics.waits)
    {
        return text::draw(frame, &readings::unavailable(reason), None, block, area);
    }
    frame.render_widget(block, area);
    frame.render_widget(
        Paragraph::new(legend_lines(model, &stacks, legend.height)),
        legend,
    );
    if plot.is_empty() {
        return;
    }
    let Some(range) = model.chart_range() else {
        return;
    };

    let mut has_started = false;
    for (column, stack) in plot.columns().zip(&stacks) {
        has_started |= stack.is_some();
        for (line, row) in column.rows().rev().enumerate() {
            let cell = &mut frame.buffer_mut()[row.as_position()];
            match stack {
                Some(stack) => stack.draw(cell, line, plot.height.into(), model.theme),
                None if has_started && line == 0 => {
                    cell.set_char('×').set_style(Tone::Faint.style());
                }
                None => {}
            }
        }
    }
    axes::draw_values(frame, Unit::Ratio, 1.0, value_axis);
    axes::draw_times(frame, range, plot);
    axes::draw_marks(frame, model, range, plot);
}

/// Says which time the legend covers.
fn stall_and_window(metrics: &Metrics, width: u16) -> report::Cell {
    let window = format!("shares of {}", units::age(metrics.window_seconds));
    let stall = metrics.readings.get(&catalogue::LONGEST_STALL);
    if stall.current().is_none() || width < MIN_WIDTH_FOR_THE_STALL {
        return Tone::Faint.cell(window);
    }
    Tone::Faint.cell(format!(
        "longest stall {}, {window}",
        stall.figure(Unit::Seconds)
    ))
}

/// The share of each of [`Layer::VARIANTS`] in one column.
struct Stack(Vec<f64>);

/// Returns the stack of each column for which there is a time budget.
fn stacks(model: &Model, count: usize) -> Vec<Option<Stack>> {
    let layers: Vec<_> = Layer::VARIANTS
        .iter()
        .map(|layer| model.columns(&Series::Layer(*layer), count))
        .collect();
    let stack_at = |column: usize| {
        let shares = layers
            .iter()
            .map(|values| values[column].map(|value| f64::from(value.amount)));
        shares.collect::<Option<_>>().map(Stack)
    };
    (0..count).map(stack_at).collect()
}

impl Stack {
    /// Finds the layer at a height from 0 to 1. Above the last is idle time.
    fn layer_at(&self, height: f64) -> Option<Layer> {
        let mut top = 0.0;
        for (layer, share) in Layer::VARIANTS.iter().zip(&self.0) {
            top += share;
            if height < top {
                return Some(*layer);
            }
        }
        None
    }

    /// Draws the part on `line` of `lines`, counted from the bottom. A character has two colours, so
    /// it shows the two layers that fill most of it.
    fn draw(&self, cell: &mut Cell, line: usize, lines: usize, theme: Theme) {
        let eighths: Vec<Option<Layer>> = (0..8)
            .map(|eighth| {
                self.layer_at((line as f64 + (f64::from(eighth) + 0.5) / 8.0) / lines as f64)
            })
            .collect();
        let mut runs: Vec<&[Option<Layer>]> = eighths.chunk_by(PartialEq::eq).collect();
        let filled = eighths.iter().flatten().count();
        if filled == 0 {
            if line == 0 {
                cell.set_char('▁').set_style(Tone::Faint.style());
            }
            return;
        }

        // The top of the stack matters more than the edges within it.
        if filled < 8 {
            runs.pop();
        }
        let largest = runs
            .iter()
            .rev()
            .max_by_key(|run| run.len())
            .and_then(|run| run[0]);
        let Some(largest) = largest else {
            return;
        };
        if has_patterns(theme) {
            let character = if filled >= 4 {
                pattern(largest, theme)
            } else {
                '▁'
            };
            cell.set_char(character).set_fg(largest.colour());
        } else if let [lower, .., upper] = runs[..]
            && filled == 8
        {
            let height = if lower[0] == Some(largest) {
                lower.len()
            } else {
                8 - upper.len()
            };
            let colour_of = |layer: Option<Layer>| layer.map_or(Color::Reset, Layer::colour);
            let below = if upper[0] == Some(largest) {
                lower[0]
            } else {
                Some(largest)
            };
            cell.set_char(BLOCKS[height])
                .set_fg(colour_of(below))
                .set_bg(colour_of(upper[0]));
        } else {
            cell.set_char(BLOCKS[filled]).set_fg(largest.colour());
        }
    }
}

/// Without colours or blocks, each layer has a character of its own.
fn has_patterns(theme: Theme) -> bool {
    theme.colourless || theme.characters == Characters::Ascii
}

fn pattern(layer: Layer, theme: Theme) -> char {
    let patterns = if theme.characters == Characters::Ascii {
        ['#', '@', '%', '=', ':', '+', '?']
    } else {
        ['█', '▓', '▚', '▒', '░', '+', '?']
    };
    patterns[layer as usize]
}

/// Lists the layers that show in the chart or at the cursor, the largest at the cursor first.
fn legend_lines(model: &Model, stacks: &[Option<Stack>], height: u16) -> Vec<Line<'static>> {
    let budget = model
        .metrics()
        .map(|metrics| &metrics.budget)
        .filter(|budget| budget.basis != BudgetBasis::Nothing);
    let mut layers = Vec::new();
    for &layer in Layer::VARIANTS {
        let share = budget.map(|budget| budget.total(|cause| Layer::of(cause) == Some(layer)));
        let charted = stacks.iter().flatten().map(|stack| stack.0[layer as usize]);
        if charted.chain(share).any(|share| share >= MIN_SHARE) {
            layers.push((layer, share));
        }
    }
    layers.sort_by(|(_, one), (_, other)| other.unwrap_or(0.0).total_cmp(&one.unwrap_or(0.0)));
    // The last line is for the idle time.
    layers.truncate(usize::from(height).saturating_sub(1));

    let line = |mark: Span<'static>, label: &str, share: Option<f64>| {
        let figure = share.map(units::percent).unwrap_or_default();
        Line::from(vec![
            mark,
            format!(" {label:<11}").into(),
            Tone::Strong.span(format!("{figure:>6}")),
        ])
    };
    let mut lines = Vec::new();
    for (layer, share) in layers {
        let mark = if has_patterns(model.theme) {
            pattern(layer, model.theme)
        } else {
            '■'
        };
        lines.push(line(
            Span::styled(mark.to_string(), layer.colour()),
            layer.label(),
            share,
        ));
    }
    lines.extend(budget.map(|budget| line(" ".into(), "idle", Some(budget.share(Cause::Idle)))));
    lines
}
