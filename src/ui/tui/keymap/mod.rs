//! Every key, in two tables that the footer and the help are made from too.
//!
//! The first active binding that has a key decides what the key does. The footer and the help list
//! the active bindings in the table's order.

mod conditions;
mod dialogs;
mod screens;

use crossterm::event::KeyCode;
pub use dialogs::IN_DIALOGS;
pub use screens::ON_SCREENS;

use super::app::App;
use super::screen::Screen;

/// The lines that the page keys scroll.
const PAGE_LINES: isize = 8;
/// More lines than any list or text has.
const TO_THE_END: isize = 100_000;

/// What a key or a click asks for. `App::perform` carries it out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Show(Screen),
    NextScreen,
    PreviousScreen,
    /// Move down by this many rows, or up if they are negative.
    MoveCursor(isize),
    /// Scroll down by this many lines, or up if they are negative.
    Scroll(isize),
    Search,
    Help,
    Quit,

    StartDemo,
    TogglePause,
    /// Move a replay forward by this many seconds, or back if they are negative.
    Seek(f64),
    Probe,
    MeasureSpool,
    RefreshFleet,
    /// Open the schedd that is selected on the Fleet screen.
    StartVisit,
    EndVisit,

    NextOption,
    ToggleCompared,
    EditKnob,
    ResetKnob,
    ToggleStaged,
    ShowStaged,
    UnstageAll,

    Apply,
    Rollback,
    Recover,
    Trial,
    Export,
    SaveProfile,

    NextFormat,
    /// Go ahead with what the dialog asks.
    Accept,
    Close,
}

/// Keys that belong together, with their actions and their words.
pub struct Binding {
    /// A click on the footer does the first of these actions.
    pub keys: &'static [(KeyCode, Action)],
    /// The keys as the footer and the help name them.
    pub label: &'static str,
    /// A word or two for the footer. With `None` the footer leaves the binding out.
    pub footer: Option<&'static str>,
    /// A line of up to 60 characters for the help. Dialogs have no help, and leave it empty.
    pub help: &'static str,
    /// Tells whether the keys do anything now.
    pub is_active: fn(&App) -> bool,
}

impl Binding {
    /// Starts a binding that is always active, and that the footer leaves out.
    const fn new(label: &'static str, keys: &'static [(KeyCode, Action)]) -> Self {
        Self {
            keys,
            label,
            footer: None,
            help: "",
            is_active: |_| true,
        }
    }

    const fn footer(mut self, words: &'static str) -> Self {
        self.footer = Some(words);
        self
    }

    const fn help(mut self, line: &'static str) -> Self {
        self.help = line;
        self
    }

    const fn when(mut self, is_active: fn(&App) -> bool) -> Self {
        self.is_active = is_active;
        self
    }
}

/// Returns the bindings that do something now.
pub fn active(app: &App) -> impl Iterator<Item = &'static Binding> {
    let table = if app.dialog.is_some() {
        IN_DIALOGS
    } else {
        ON_SCREENS
    };
    table.iter().filter(|binding| (binding.is_active)(app))
}

/// Returns what a key does now. While text is being typed, no character is a command.
pub fn action_for(app: &App, key: KeyCode) -> Option<Action> {
    if let KeyCode::Char(character) = key {
        if conditions::is_typing(app) {
            return None;
        }
        if app.dialog.is_none()
            && let Some(digit) = character.to_digit(10)
        {
            return Screen::with_digit(digit).map(Action::Show);
        }
    }

    active(app)
        .flat_map(|binding| binding.keys)
        .find(|(bound_key, _)| *bound_key == key)
        .map(|(_, action)| *action)
}
