//! Draws a page inside a border, scrolled.

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders, Paragraph};

use crate::ui::report::{Page, Tone};

/// Returns `area` without one column at each side.
pub fn padded(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

/// Lays a page out for `area`, less its padding.
pub fn lines_in(page: &Page, area: Rect) -> Vec<Line<'static>> {
    page.lines(Some(padded(area).width.into()))
}

/// Returns the faint line that is drawn above a screen's list, and above its text.
pub fn top_border() -> Block<'static> {
    Block::new()
        .borders(Borders::TOP)
        .border_style(Tone::Faint.style())
}

/// Returns how many lines of the page do not fit.
pub fn max_scroll(page: &Page, border: &Block, area: Rect) -> usize {
    let inside = border.inner(area);
    lines_in(page, inside)
        .len()
        .saturating_sub(inside.height.into())
}

/// Draws a page from line `scroll` on. The border says so if there is more below.
pub fn draw(frame: &mut Frame, page: &Page, scroll: usize, border: Block, area: Rect) {
    let inside = border.inner(area);
    let mut lines = lines_in(page, inside);
    let max_scroll = lines.len().saturating_sub(inside.height.into());

    let hint = if scroll < max_scroll {
        " more below: pgdn "
    } else {
        ""
    };
    let hint = Line::from(Tone::Strong.span(hint)).right_aligned();
    frame.render_widget(border.title(hint), area);

    let visible = lines.split_off(scroll.min(max_scroll));
    frame.render_widget(Paragraph::new(visible), padded(inside));
}
