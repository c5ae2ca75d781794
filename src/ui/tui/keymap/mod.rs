//! The keys that work now. The footer and the help are made from the same list.
//!
//! The first binding that has a key decides what the key does, so a screen's own keys go first.

mod common;
mod dialogs;

use crossterm::event::KeyCode;

use super::action::{Action, Binding};
use super::app::App;
use super::navigation::Scene;

/// The lines that the page keys scroll.
const PAGE_LINES: isize = 8;
/// More lines than any list or text has.
const TO_THE_END: isize = 100_000;

/// Lists the bindings of the open dialog, or else those of the screen.
pub fn active(app: &App, scene: &Scene) -> Vec<Binding> {
    match &app.dialog {
        Some(dialog) => dialogs::bindings(app, dialog),
        None => on_the_screen(app, scene),
    }
}

/// Lists the bindings that work while no dialog is open. A footer that is too narrow drops the later
/// ones first, but keeps the last two, which are help and quit.
pub fn on_the_screen(app: &App, scene: &Scene) -> Vec<Binding> {
    let mut all = common::urgent(app);
    all.extend(scene.keys.iter().cloned());
    all.push(common::to_the_next_list(scene));
    all.extend(common::for_changes(app, scene));
    all.extend(common::for_lists(scene));
    all.extend(common::for_time(app, scene));
    all.extend(common::for_moving());

    let mut taken: Vec<KeyCode> = Vec::new();
    all.retain(|binding| {
        let is_new = binding.keys.iter().any(|(key, _)| !taken.contains(key));
        taken.extend(binding.keys.iter().map(|(key, _)| *key));
        is_new
    });
    all
}

/// Returns what a key does now. While text is being typed, no character is a command.
pub fn action_for(app: &App, key: KeyCode) -> Option<Action> {
    let bindings = match &app.dialog {
        Some(dialog) if dialog.takes_text() && matches!(key, KeyCode::Char(_)) => return None,
        Some(dialog) => dialogs::bindings(app, dialog),
        None => on_the_screen(app, &app.scene()),
    };
    let mut keys = bindings.into_iter().flat_map(|binding| binding.keys);
    keys.find(|(bound_key, _)| *bound_key == key)
        .map(|(_, action)| action)
}
