//! Every key, in one table that the footer and the help are made from too.

use crossterm::event::KeyCode::{self, BackTab, Char, Down, End, Home, Left, PageDown, PageUp, Right, Tab, Up};

use super::app::{App, Mode, Screen};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Apply,
    Export,
    Rollback,
    Probe,
    MeasureSpool,
    OpenAdvice,
    StartDemo,
    Pause,
    Seek(i32),
    Move(isize),
    Scroll(isize),
    Turn(isize),
    Help,
    Quit,
}

pub struct Binding {
    pub keys: &'static [(KeyCode, Action)],
    pub shown: &'static str,
    /// For the footer. Empty for keys that only the help lists.
    pub brief: &'static str,
    pub help: &'static str,
    pub applies: fn(&App) -> bool,
}

fn always(_: &App) -> bool {
    true
}

fn is_recorded(app: &App) -> bool {
    matches!(app.mode, Mode::Replay | Mode::Demo)
}

fn can_change(app: &App) -> bool {
    matches!(app.mode, Mode::Live | Mode::Demo) && app.unavailable.is_none()
}

fn chooses_a_profile(app: &App) -> bool {
    match app.screen {
        Screen::Advice => app.findings().get(app.row()).is_some_and(|finding| !finding.remedy.changes.is_empty()),
        screen => screen == Screen::Profiles && app.unavailable.is_none(),
    }
}

const FAR: isize = 100_000;

pub const BINDINGS: [Binding; 16] = [
    Binding {
        keys: &[(Char('d'), Action::StartDemo)],
        shown: "d",
        brief: "demo",
        help: "Play the bundled recording, where there is no schedd",
        applies: |app| app.unavailable.is_some(),
    },
    Binding {
        keys: &[(KeyCode::Enter, Action::OpenAdvice)],
        shown: "enter",
        brief: "advice",
        help: "From the overview, open the advice",
        applies: |app| app.screen == Screen::Overview && app.unavailable.is_none(),
    },
    Binding {
        keys: &[(Char('a'), Action::Apply)],
        shown: "a",
        brief: "apply",
        help: "Show the plan for the chosen profile or advice, then ask",
        applies: |app| can_change(app) && chooses_a_profile(app),
    },
    Binding {
        keys: &[(Char('e'), Action::Export)],
        shown: "e",
        brief: "export",
        help: "Show the chosen profile or advice as a config snippet",
        applies: chooses_a_profile,
    },
    Binding {
        keys: &[(Char('u'), Action::Rollback)],
        shown: "u",
        brief: "undo",
        help: "Show the plan for undoing the last change, then ask",
        applies: |app| can_change(app) && !app.history.is_empty(),
    },
    Binding {
        keys: &[(Char('p'), Action::Probe)],
        shown: "p",
        brief: "probe",
        help: "Time 5 held submits, and remove them (Overview, Waits)",
        applies: |app| {
            app.mode == Mode::Live && app.metrics.is_some() && matches!(app.screen, Screen::Overview | Screen::Waits)
        },
    },
    Binding {
        keys: &[(Char('s'), Action::MeasureSpool)],
        shown: "s",
        brief: "spool by owner",
        help: "Add up the spool by owner (Storage)",
        applies: |app| app.mode == Mode::Live && app.metrics.is_some() && app.screen == Screen::Storage,
    },
    Binding {
        keys: &[(Char(' '), Action::Pause)],
        shown: "space",
        brief: "pause",
        help: "Pause or resume a recording",
        applies: is_recorded,
    },
    Binding {
        keys: &[(Char('['), Action::Seek(-15)), (Char(']'), Action::Seek(15))],
        shown: "[ ]",
        brief: "seek",
        help: "Go 15 s back or forward in a recording",
        applies: is_recorded,
    },
    Binding {
        keys: &[(Char('{'), Action::Seek(-600)), (Char('}'), Action::Seek(600))],
        shown: "{ }",
        brief: "",
        help: "Go 10 min back or forward in a recording",
        applies: is_recorded,
    },
    Binding {
        keys: &[
            (Tab, Action::Turn(1)),
            (Right, Action::Turn(1)),
            (Char('l'), Action::Turn(1)),
            (BackTab, Action::Turn(-1)),
            (Left, Action::Turn(-1)),
            (Char('h'), Action::Turn(-1)),
        ],
        shown: "1-8 ←→ h l tab",
        brief: "",
        help: "Change screen",
        applies: always,
    },
    Binding {
        keys: &[
            (Down, Action::Move(1)),
            (Char('j'), Action::Move(1)),
            (Up, Action::Move(-1)),
            (Char('k'), Action::Move(-1)),
        ],
        shown: "↑↓ j k",
        brief: "",
        help: "Choose a row, or scroll",
        applies: always,
    },
    Binding {
        keys: &[
            (Home, Action::Move(-FAR)),
            (Char('g'), Action::Move(-FAR)),
            (End, Action::Move(FAR)),
            (Char('G'), Action::Move(FAR)),
        ],
        shown: "home end g G",
        brief: "",
        help: "Go to the top or the bottom",
        applies: always,
    },
    Binding {
        keys: &[(PageDown, Action::Scroll(8)), (PageUp, Action::Scroll(-8))],
        shown: "pgup pgdn",
        brief: "",
        help: "Scroll the text",
        applies: always,
    },
    Binding { keys: &[(Char('?'), Action::Help)], shown: "?", brief: "help", help: "Show these keys", applies: always },
    Binding {
        keys: &[(Char('q'), Action::Quit)],
        shown: "q",
        brief: "quit",
        help: "Quit; so does ctrl-c",
        applies: always,
    },
];

pub fn action(app: &App, key: KeyCode) -> Option<Action> {
    let bound = BINDINGS.iter().filter(|binding| (binding.applies)(app)).flat_map(|binding| binding.keys);
    bound.into_iter().find(|(bound, _)| *bound == key).map(|(_, action)| *action)
}
