//! Draws a page inside a border, scrolled.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::{Block, Paragraph};

use super::border;
use crate::ui::report::{Page, Tone};
use crate::ui::tui::panel::inner_width;

/// Lays a page out for a panel.
pub fn lines_in(page: &Page, area: Rect) -> Vec<Line<'static>> {
    page.lines(Some(inner_width(area.width)))
}

/// Returns how many lines of the page do not fit into a panel.
pub fn max_scroll(page: &Page, area: Rect) -> usize {
    lines_in(page, area)
        .len()
        .saturating_sub(border::inside(area).height.into())
}

/// Draws a page. If it can be scrolled, it starts at that line, and the border says when there is
/// more below.
pub fn draw(frame: &mut Frame, page: &Page, scroll: Option<usize>, mut block: Block, area: Rect) {
    let inside = border::inside(area);
    let mut lines = lines_in(page, area);
    let max_scroll = lines.len().saturating_sub(inside.height.into());
    if scroll.is_some_and(|scroll| scroll < max_scroll) {
        block = block.title_bottom(border::note(Some(&Tone::Accent.cell("more: pgdn"))));
    }
    frame.render_widget(block, area);

    let visible = lines.split_off(scroll.unwrap_or(0).min(max_scroll));
    frame.render_widget(Paragraph::new(visible), inside);
}
