//! The line of the screens' names.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Modifier;
use ratatui::text::Span;
use strum::VariantArray;

use super::bar::{self, BarItem};
use crate::ui::report::Tone;
use crate::ui::tui::app::App;
use crate::ui::tui::keymap::Action;
use crate::ui::tui::screen::Screen;

/// From this width on, there is room for every name in full.
const MIN_WIDTH_FOR_FULL_NAMES: u16 = 83;
/// From this width on, there is room for a space between each tab's number and its name.
const MIN_WIDTH_FOR_SPACE: u16 = 96;
/// From this width on, there is also room for two spaces between the tabs.
const MIN_WIDTH_FOR_WIDE_GAP: u16 = 106;

pub fn draw(frame: &mut Frame, app: &App, area: Rect) {
    bar::draw(frame, items(app, area.width), area);
}

pub fn action_at(app: &App, area: Rect, column: u16) -> Option<Action> {
    bar::action_at(&items(app, area.width), column)
}

fn items(app: &App, width: u16) -> Vec<BarItem> {
    let gap = if width >= MIN_WIDTH_FOR_WIDE_GAP {
        "  "
    } else {
        " "
    };
    let after_number = if width >= MIN_WIDTH_FOR_SPACE {
        " "
    } else {
        ""
    };

    let mut items = Vec::new();
    for &screen in Screen::VARIANTS {
        let number = screen.digit();
        let name = if screen == Screen::History && width < MIN_WIDTH_FOR_FULL_NAMES {
            "Hist".to_owned()
        } else {
            screen.to_string()
        };
        let style = if screen == app.screen {
            Tone::Strong.style().add_modifier(Modifier::REVERSED)
        } else {
            Tone::Plain.style()
        };
        items.push(BarItem {
            spans: vec![
                Span::raw(gap),
                Tone::Faint.span(format!("{number}{after_number}")),
                Span::styled(name, style),
            ],
            on_click: Some(Action::Show(screen)),
        });
    }
    items
}
