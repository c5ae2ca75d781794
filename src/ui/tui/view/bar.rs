//! A line of items that can be clicked, as the tabs and the footer are.

use ratatui::text::{Line, Span};

use crate::ui::tui::action::Action;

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

pub fn line(items: Vec<BarItem>) -> Line<'static> {
    items.into_iter().flat_map(|item| item.spans).collect()
}

/// Returns what a click in `column` does.
pub fn action_at(items: Vec<BarItem>, column: u16) -> Option<Action> {
    let mut right_edge = 0;
    for item in items {
        right_edge += item.width();
        if usize::from(column) < right_edge {
            return item.on_click;
        }
    }
    None
}
