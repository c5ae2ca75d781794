//! The last line: the keys that work now, or the prompt for what is being typed.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::bar::{self, BarItem};
use crate::ui::report::Tone;
use crate::ui::tui::app::App;
use crate::ui::tui::dialog::{Dialog, TypedConsent};
use crate::ui::tui::keymap::{self, Action, Binding};

/// The last keys stay however narrow the footer is. On a screen they are help and quit.
const KEYS_ALWAYS_SHOWN: usize = 2;

pub fn draw(frame: &mut Frame, app: &App, area: Rect) {
    bar::draw(frame, items(app, area.width), area);
}

pub fn action_at(app: &App, area: Rect, column: u16) -> Option<Action> {
    bar::action_at(&items(app, area.width), column)
}

fn items(app: &App, width: u16) -> Vec<BarItem> {
    if let Some(prompt) = prompt(app) {
        return vec![prompt];
    }

    let mut items: Vec<BarItem> = keymap::active(app).filter_map(key_item).collect();
    let is_too_wide =
        |items: &[BarItem]| items.iter().map(BarItem::width).sum::<usize>() > width.into();
    while items.len() > KEYS_ALWAYS_SHOWN && is_too_wide(&items) {
        items.remove(items.len() - KEYS_ALWAYS_SHOWN - 1);
    }
    items
}

/// Returns the prompt of a dialog whose text is typed in the footer.
fn prompt(app: &App) -> Option<BarItem> {
    let item = |question: Span<'static>, typed: &str| BarItem {
        spans: vec![question, Tone::Strong.span(format!("{typed}_"))],
        on_click: None,
    };

    match app.dialog.as_ref()? {
        Dialog::Search => {
            let question = " Search (enter keeps it, esc ends it): ";
            Some(item(Tone::Faint.span(question), &app.search))
        }
        Dialog::ConfirmPlan { plan, typed } => {
            let TypedConsent { word, meaning } = TypedConsent::of(plan)?;
            let question = format!(" To {meaning}, type {word} and enter (esc cancels): ");
            Some(item(Tone::Bad.span(question), typed))
        }
        _ => None,
    }
}

fn key_item(binding: &Binding) -> Option<BarItem> {
    let words = binding.footer?;
    let on_click = match binding.keys.first() {
        // A stray click must not be able to say yes.
        Some((_, Action::Accept)) | None => None,
        Some((_, action)) => Some(*action),
    };
    Some(BarItem {
        spans: vec![
            Tone::Strong.span(format!(" {} ", binding.label)),
            Tone::Faint.span(format!("{words} ")),
        ],
        on_click,
    })
}
