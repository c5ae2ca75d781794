//! Draws bars beside each other, each with its figure and its labels.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};

use super::border;
use crate::ui::report::{Cell, Page};
use crate::ui::tui::glyphs::BLOCKS;
use crate::ui::tui::panel::Bar;

const BAR_WIDTH: usize = 14;

pub fn draw(frame: &mut Frame, title: &str, bars: &[Bar], area: Rect) {
    frame.render_widget(border::titled(title), area);
    let columns = Layout::horizontal(vec![Constraint::Fill(1); bars.len()]).spacing(2);
    for (bar, column) in bars.iter().zip(&*columns.split(border::inside(area))) {
        draw_bar(frame, bar, *column);
    }
}

fn draw_bar(frame: &mut Frame, bar: &Bar, area: Rect) {
    let [name, label] = bar.labels.clone();
    let bar_lines = usize::from(area.height).saturating_sub(bar.labels.len() + 1);
    let eighths = (bar.height.clamp(0.0, 1.0) * (bar_lines * 8) as f64).round() as usize;
    let block = |filled: usize| {
        label
            .tone()
            .cell(BLOCKS[filled].to_string().repeat(BAR_WIDTH))
    };

    let mut from_the_bottom: Vec<Cell> = vec![label.clone(), name];
    from_the_bottom.extend(vec![block(8); eighths / 8]);
    if !eighths.is_multiple_of(8) {
        from_the_bottom.push(block(eighths % 8));
    }
    from_the_bottom.push(bar.figure.clone());

    for (cell, row) in from_the_bottom.into_iter().zip(area.rows().rev()) {
        for line in Page::from_table(&[], [vec![cell]]).lines(Some(row.width.into())) {
            frame.render_widget(line.centered(), row);
        }
    }
}
