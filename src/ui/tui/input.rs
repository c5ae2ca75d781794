//! Turns keys, clicks and pasted text into actions, or into typing.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::action::Action;
use super::app::App;
use super::dialog::Dialog;
use super::event::SideEffect;
use super::{keymap, view};

const MAX_INPUT_BYTES: usize = 4096;
/// The lines of text that one step of the mouse wheel scrolls.
const WHEEL_LINES: isize = 3;

impl App {
    /// Does what a key is bound to. Any other key is typed into the open dialog.
    pub fn on_key(&mut self, key: KeyEvent) {
        let code = match (key.modifiers, key.code) {
            (KeyModifiers::CONTROL, KeyCode::Char('c')) => {
                return self.effects.push(SideEffect::Quit);
            }
            (KeyModifiers::CONTROL, KeyCode::Char('u')) => KeyCode::Delete,
            (KeyModifiers::CONTROL, KeyCode::Char('h')) => KeyCode::Backspace,
            (held, _) if held.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) => return,
            (_, code) => code,
        };
        match keymap::action_for(self, code) {
            Some(action) => self.perform(action),
            None => self.type_key(code),
        }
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
    pub fn on_mouse(&mut self, mouse: MouseEvent) {
        let clicked = view::action_at(self, Position::new(mouse.column, mouse.row));
        match (mouse.kind, clicked) {
            (MouseEventKind::ScrollDown, under) => self.turn_the_wheel(under.as_ref(), 1),
            (MouseEventKind::ScrollUp, under) => self.turn_the_wheel(under.as_ref(), -1),
            (MouseEventKind::Down(MouseButton::Left), Some(action)) => self.perform(action),
            _ => {}
        }
    }

    /// Over a list the wheel moves the cursor, and anywhere else it scrolls the text.
    fn turn_the_wheel(&mut self, under_the_mouse: Option<&Action>, steps: isize) {
        if let Some(&Action::Select { list, .. }) = under_the_mouse {
            self.perform(Action::Select { list, row: None });
            self.perform(Action::MoveCursor(steps));
        } else {
            self.perform(Action::Scroll(steps * WHEEL_LINES));
        }
    }

    /// Edits the text of the open dialog, if it takes any.
    fn type_key(&mut self, key: KeyCode) {
        if !self.dialog.as_ref().is_some_and(Dialog::takes_text) {
            return;
        }
        match &mut self.dialog {
            Some(
                Dialog::ConfirmPlan { typed, .. }
                | Dialog::Reason { typed, .. }
                | Dialog::EditKnob { typed, .. },
            ) => {
                edit_text(typed, key);
            }
            Some(Dialog::Ask { typed, refusal, .. }) => {
                edit_text(typed, key);
                *refusal = None;
            }
            Some(Dialog::Filter) => self
                .navigation
                .top_mut()
                .edit_filter(|filter| edit_text(filter, key)),
            _ => {}
        }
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
