//! The last line: the keys that work now, or the prompt for what is being typed.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Span;

use super::bar::{self, BarItem};
use crate::ui::report::Tone;
use crate::ui::tui::action::{Action, Binding};
use crate::ui::tui::app::App;
use crate::ui::tui::dialog::{Dialog, TypedConsent};
use crate::ui::tui::keymap;
use crate::ui::tui::navigation::Scene;

/// The last keys stay however narrow the footer is. On a screen they are help and quit.
const KEYS_ALWAYS_SHOWN: usize = 2;

pub fn draw(frame: &mut Frame, app: &App, scene: &Scene, area: Rect) {
    frame.render_widget(bar::line(items(app, scene, area.width)), area);
}

pub fn action_at(app: &App, scene: &Scene, area: Rect, column: u16) -> Option<Action> {
    bar::action_at(items(app, scene, area.width), column)
}

fn items(app: &App, scene: &Scene, width: u16) -> Vec<BarItem> {
    if let Some(prompt) = prompt(app) {
        return vec![prompt];
    }

    let mut items: Vec<BarItem> = keymap::active(app, scene)
        .iter()
        .filter_map(key_item)
        .collect();
    let is_too_wide =
        |items: &[BarItem]| items.iter().map(BarItem::width).sum::<usize>() > width.into();
    while items.len() > KEYS_ALWAYS_SHOWN && is_too_wide(&items) {
        items.remove(items.len() - KEYS_ALWAYS_SHOWN - 1);
    }
    items
}

/// Returns the prompt of a dialog whose text is typed in the footer.
fn prompt(app: &App) -> Option<BarItem> {
    let room = |question: &Span| usize::from(app.size.width).saturating_sub(question.width() + 1);
    let item = |question: Span<'static>, typed: &str| BarItem {
        spans: vec![
            question.clone(),
            Tone::Strong.span(end_of(typed, room(&question))),
        ],
        on_click: None,
    };

    match app.dialog.as_ref()? {
        Dialog::Filter => {
            let question = " Filter (enter keeps it, esc ends it): ";
            Some(item(
                Tone::Faint.span(question),
                app.navigation.top().filter(),
            ))
        }
        Dialog::Reason { typed, .. } => {
            let question = " Why? (for the history; enter applies, esc cancels): ";
            Some(item(Tone::Accent.span(question), typed))
        }
        Dialog::ConfirmPlan { plan, typed } => {
            let TypedConsent { word, meaning } = TypedConsent::of(plan)?;
            let question = format!(" To {meaning}, type {word} and enter (esc cancels): ");
            Some(item(Tone::Bad.span(question), typed))
        }
        _ => None,
    }
}

/// Returns the last `count` characters of what has been typed, and a mark for the next.
fn end_of(typed: &str, count: usize) -> String {
    let hidden = typed.chars().count().saturating_sub(count);
    typed.chars().skip(hidden).chain(['_']).collect()
}

fn key_item(binding: &Binding) -> Option<BarItem> {
    let words = binding.footer?;
    let on_click = match binding.keys.first() {
        // A stray click must not be able to say yes.
        Some((_, Action::Accept)) | None => None,
        Some((_, action)) => Some(action.clone()),
    };
    Some(BarItem {
        spans: vec![
            Tone::Accent.span(format!(" {} ", binding.label)).bold(),
            Tone::Plain.span(format!("{words} ")),
        ],
        on_click,
    })
}
