//! The line of the screens' names, or the path to a screen that was opened from a row.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;
use strum::VariantArray;

use super::bar::{self, BarItem};
use crate::ui::report::Tone;
use crate::ui::tui::action::{Action, Tab};
use crate::ui::tui::app::App;

/// Of a longer path, only the end is shown.
const MAX_PATH_PARTS: usize = 3;

pub fn draw(frame: &mut Frame, app: &App, area: Rect) {
    frame.render_widget(bar::line(items(app)), area);
}

pub fn action_at(app: &App, column: u16) -> Option<Action> {
    bar::action_at(items(app), column)
}

fn items(app: &App) -> Vec<BarItem> {
    let path = app.navigation.path();
    let current = app.navigation.tab;
    if path.is_empty() {
        return Tab::VARIANTS
            .iter()
            .map(|tab| tab_item(*tab, *tab == current))
            .collect();
    }

    let mut items = vec![tab_item(current, false)];
    let first = path.len().saturating_sub(MAX_PATH_PARTS);
    for (position, name) in path.iter().enumerate().skip(first) {
        let is_on_top = position == path.len() - 1;
        let label = if is_on_top {
            highlighted(name)
        } else {
            Tone::Plain.span(format!(" {name} "))
        };
        items.push(BarItem {
            spans: vec![Tone::Faint.span("›"), label],
            on_click: (!is_on_top).then_some(Action::Back),
        });
    }
    items
}

fn tab_item(tab: Tab, is_open: bool) -> BarItem {
    let spans = if is_open {
        vec![highlighted(&format!("{} {tab}", tab.digit()))]
    } else {
        vec![
            Tone::Accent.span(format!(" {}", tab.digit())),
            Tone::Plain.span(format!(" {tab} ")),
        ]
    };
    BarItem {
        spans,
        on_click: Some(Action::Show(tab)),
    }
}

fn highlighted(text: &str) -> Span<'static> {
    Tone::Accent
        .span(format!(" {text} "))
        .style(Tone::Accent.style().bold().reversed())
}
