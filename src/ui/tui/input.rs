//! Turns keys, clicks and pasted text into actions, or into typing.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::app::App;
use super::dialog::Dialog;
use super::event::SideEffect;
use super::keymap::{self, Action};
use super::screen::Screen;
use super::view::{self, ClickTarget};

const MAX_INPUT_BYTES: usize = 4096;
/// The lines of text that one step of the mouse wheel scrolls.
const WHEEL_LINES: isize = 3;

impl App {
    /// Does what a key is bound to. Any other key is typed into the open dialog.
    pub fn on_key(&mut self, key: KeyEvent) -> Option<SideEffect> {
        let code = match (key.modifiers, key.code) {
            (KeyModifiers::CONTROL, KeyCode::Char('c')) => return Some(SideEffect::Quit),
            (KeyModifiers::CONTROL, KeyCode::Char('u')) => KeyCode::Delete,
            (KeyModifiers::CONTROL, KeyCode::Char('h')) => KeyCode::Backspace,
            (held, _) if held.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) => return None,
            (_, code) => code,
        };

        if let Some(action) = keymap::action_for(self, code) {
            return self.perform(action);
        }
        self.type_key(code);
        None
    }

    /// Types pasted text. It never acts as keys, since a stray paste could start a probe or confirm
    /// a change.
    pub fn on_paste(&mut self, text: &str) {
        for character in text.chars() {
            if !character.is_control() {
                self.type_key(KeyCode::Char(character));
            }
        }
    }

    /// Handles the wheel and the left button.
    pub fn on_mouse(&mut self, mouse: MouseEvent) -> Option<SideEffect> {
        let target = view::click_target(self, Position::new(mouse.column, mouse.row));
        match mouse.kind {
            MouseEventKind::ScrollDown => self.perform(wheel_action(target, 1)),
            MouseEventKind::ScrollUp => self.perform(wheel_action(target, -1)),
            MouseEventKind::Down(MouseButton::Left) => self.click(target?),
            _ => None,
        }
    }

    fn click(&mut self, target: ClickTarget) -> Option<SideEffect> {
        match target {
            ClickTarget::Action(action) => return self.perform(action),
            ClickTarget::Row(row) => self.select_row(row),
            ClickTarget::Chart { metric_row } => {
                self.screen = Screen::Metrics;
                self.select_row(metric_row);
            }
        }
        None
    }

    /// Edits the text of the open dialog, if it takes any.
    fn type_key(&mut self, key: KeyCode) {
        if !self.dialog.as_ref().is_some_and(Dialog::takes_text) {
            return;
        }
        match &mut self.dialog {
            Some(
                Dialog::ConfirmPlan { typed, .. }
                | Dialog::EditKnob { typed, .. }
                | Dialog::NameProfile { typed, .. },
            ) => edit_text(typed, key),
            Some(Dialog::Search) => {
                edit_text(&mut self.search, key);
                self.select_row(0);
            }
            _ => {}
        }
    }
}

/// Over a list the wheel moves the cursor, and anywhere else it scrolls the text.
fn wheel_action(target: Option<ClickTarget>, steps: isize) -> Action {
    if matches!(target, Some(ClickTarget::Row(_))) {
        Action::MoveCursor(steps)
    } else {
        Action::Scroll(steps * WHEEL_LINES)
    }
}

fn edit_text(text: &mut String, key: KeyCode) {
    match key {
        KeyCode::Char(character) if text.len() < MAX_INPUT_BYTES => text.push(character),
        KeyCode::Backspace => {
            text.pop();
        }
        KeyCode::Delete => text.clear(),
        _ => {}
    }
}
