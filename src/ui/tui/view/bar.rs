//! A line of items that can be clicked, as the tabs and the footer are.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::ui::tui::keymap::Action;

/// One item of a bar, and what a click on it does.
pub struct BarItem {
    pub spans: Vec<Span<'static>>,
    pub on_click: Option<Action>,
}

impl BarItem {
    pub fn width(&self) -> usize {
        self.spans.iter().map(Span::width).sum()
    }
}

pub fn draw(frame: &mut Frame, items: Vec<BarItem>, area: Rect) {
    let line: Line = items.into_iter().flat_map(|item| item.spans).collect();
    frame.render_widget(line, area);
}

/// Returns what a click in `column` does.
pub fn action_at(items: &[BarItem], column: u16) -> Option<Action> {
    let mut right_edge = 0;
    for item in items {
        right_edge += item.width();
        if usize::from(column) < right_edge {
            return item.on_click;
        }
    }
    None
}
