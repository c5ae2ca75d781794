//! Every key, in one table that the footer and the help are made from too.

use crossterm::event::KeyCode::{
    self, BackTab, Char, Down, End, Enter, Esc, Home, Left, PageDown, PageUp, Right, Tab, Up,
};

use super::app::{App, Mode, Screen};
use super::dialog::Dialog;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Apply,
    Try,
    Export,
    Save,
    Rollback,
    Recover,
    Stage,
    Review,
    Unstage,
    Edit,
    Reset,
    Search,
    NextOption,
    Compare,
    Probe,
    MeasureSpool,
    Visit,
    Refresh,
    Return,
    StartDemo,
    Pause,
    Seek(i32),
    Move(isize),
    Scroll(isize),
    Turn(isize),
    Show(Screen),
    /// Go ahead with what the dialog asks.
    Accept,
    NextFormat,
    Close,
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

const fn bind(
    keys: &'static [(KeyCode, Action)],
    [shown, brief, help]: [&'static str; 3],
    applies: fn(&App) -> bool,
) -> Binding {
    Binding {
        keys,
        shown,
        brief,
        help,
        applies,
    }
}

fn on(app: &App, screen: Screen) -> bool {
    app.screen == screen && app.unavailable.is_none()
}

fn is_recorded(app: &App) -> bool {
    matches!(app.mode, Mode::Replay | Mode::Demo)
}

fn is_live_here(app: &App) -> bool {
    app.mode == Mode::Live && app.metrics.is_some()
}

fn can_change(app: &App) -> bool {
    matches!(app.mode, Mode::Live | Mode::Demo) && app.unavailable.is_none()
}

fn proposes(app: &App) -> bool {
    app.unavailable.is_none() && app.proposal().is_some()
}

fn sets_values(app: &App) -> bool {
    app.unavailable.is_none()
        && app
            .proposal()
            .is_some_and(|proposal| proposal.unset.is_empty())
}

const FAR: isize = 100_000;

#[rustfmt::skip]
pub const ON_SCREENS: [Binding; 30] = [
    bind(&[(Char('d'), Action::StartDemo)], ["d", "demo", "Play the bundled recording"], |app| app.unavailable.is_some() && !app.is_visit),
    bind(&[(Char('b'), Action::Return)], ["b", "back", "Go back to the fleet"], |app| app.is_visit),
    bind(&[(Char('R'), Action::Recover)], ["R", "recover", "Finish or undo the change that was cut off"],
        |app| can_change(app) && app.history.last().is_some_and(|entry| entry.was_cut_off())),
    bind(&[(Enter, Action::Show(Screen::Advice))], ["enter", "advice", "Open the advice"], |app| on(app, Screen::Overview)),
    bind(&[(Enter, Action::Edit)], ["enter", "edit", "Type a value for the knob, and stage it"], |app| app.chosen_knob().is_some()),
    bind(&[(Enter, Action::Visit)], ["enter", "open", "Open that schedd, read-only"], |app| on(app, Screen::Fleet) && !app.members().is_empty()),
    bind(&[(Char('/'), Action::Search)], ["/", "search", "Search the list"], |app| on(app, Screen::Config) || on(app, Screen::Fleet)),
    bind(&[(Esc, Action::Close)], ["esc", "all", "End the search"], |app| !app.search.is_empty()),
    bind(&[(Char('v'), Action::Review)], ["v", "view", "See what is staged, and what it does to durability"], |app| app.staged.size() > 0),
    bind(&[(Char('a'), Action::Apply)], ["a", "apply", "Plan what is staged, or else what is chosen, then ask"], |app| can_change(app) && proposes(app)),
    bind(&[(Char('t'), Action::Try)], ["t", "trial", "Time it on throwaway schedds, after asking"], |app| app.mode == Mode::Live && sets_values(app)),
    bind(&[(Char('s'), Action::Stage)], ["s", "stage", "Stage what is chosen, or take it off again"], |app| app.unavailable.is_none() && app.chosen().is_some()),
    bind(&[(Char('o'), Action::NextOption)], ["o", "option", "Choose the finding's next option"],
        |app| on(app, Screen::Advice) && app.options().is_some_and(|(_, remedies)| remedies.len() > 1)),
    bind(&[(Char('x'), Action::Reset)], ["x", "reset", "Drop the staged value, or stage removing the applied one"],
        |app| app.chosen_knob().is_some_and(|setting| app.can_reset(setting))),
    bind(&[(Char('c'), Action::Compare)], ["c", "compare", "Keep this profile beside the next that is chosen"], |app| on(app, Screen::Profiles)),
    bind(&[(Char('u'), Action::Rollback)], ["u", "undo", "Plan undoing the last change, then ask"], |app| can_change(app) && !app.history.is_empty()),
    bind(&[(Char('e'), Action::Export)], ["e", "export", "Show it as config, or for Puppet, Ansible or a shell"], sets_values),
    bind(&[(Char('w'), Action::Save)], ["w", "save", "Save it as a profile"], |app| !is_recorded(app) && sets_values(app)),
    bind(&[(Char('p'), Action::Probe)], ["p", "probe", "Time 5 held submits, and remove them"],
        |app| is_live_here(app) && matches!(app.screen, Screen::Overview | Screen::Waits)),
    bind(&[(Char('s'), Action::MeasureSpool)], ["s", "spool by owner", "Add up the spool by owner"], |app| is_live_here(app) && on(app, Screen::Storage)),
    bind(&[(Char('r'), Action::Refresh)], ["r", "refresh", "Ask the pool again"], |app| on(app, Screen::Fleet) && app.has_a_pool()),
    bind(&[(Char(' '), Action::Pause)], ["space", "pause", "Pause or resume"], |app| app.metrics.is_some()),
    bind(&[(Char('['), Action::Seek(-15)), (Char(']'), Action::Seek(15))], ["[ ]", "seek", "Go 15 s back or forward"], is_recorded),
    bind(&[(Char('{'), Action::Seek(-600)), (Char('}'), Action::Seek(600))], ["{ }", "", "Go 10 min back or forward"], is_recorded),
    bind(&[(Tab, Action::Turn(1)), (Right, Action::Turn(1)), (Char('l'), Action::Turn(1)),
           (BackTab, Action::Turn(-1)), (Left, Action::Turn(-1)), (Char('h'), Action::Turn(-1))],
        ["1-9 ←→ h l tab", "", "Change screen"], |_| true),
    bind(&[(Down, Action::Move(1)), (Char('j'), Action::Move(1)), (Up, Action::Move(-1)), (Char('k'), Action::Move(-1))],
        ["↑↓ j k", "", "Choose a row, or scroll"], |_| true),
    bind(&[(Home, Action::Move(-FAR)), (Char('g'), Action::Move(-FAR)), (End, Action::Move(FAR)), (Char('G'), Action::Move(FAR))],
        ["home end g G", "", "Go to the top or the bottom"], |_| true),
    bind(&[(PageDown, Action::Scroll(8)), (PageUp, Action::Scroll(-8))], ["pgup pgdn", "", "Scroll the text"], |_| true),
    bind(&[(Char('?'), Action::Help)], ["?", "help", "Show this screen's keys, and what its figures mean"], |_| true),
    bind(&[(Char('q'), Action::Quit)], ["q", "quit", "Quit; so does ctrl-c"], |_| true),
];

macro_rules! within {
    ($dialog:pat $(if $guard:expr)?) => {
        |app| matches!(&app.dialog, Some($dialog) $(if $guard)?)
    };
}

fn is_typing(app: &App) -> bool {
    app.dialog.as_ref().is_some_and(Dialog::takes_text)
}

fn is_reviewing(app: &App) -> bool {
    matches!(app.dialog, Some(Dialog::Review))
}

fn is_asking(app: &App) -> bool {
    matches!(
        app.dialog,
        Some(Dialog::Confirm(..) | Dialog::ConfirmTrial(_))
    ) && !is_typing(app)
}

/// These are all in the footer, so they need no help of their own.
#[rustfmt::skip]
pub const IN_DIALOGS: [Binding; 19] = [
    bind(&[(Char('y'), Action::Accept)], ["y", "go ahead", ""], is_asking),
    bind(&[(Char('n'), Action::Close), (Char('q'), Action::Close), (Esc, Action::Close)], ["n", "cancel", ""], is_asking),
    bind(&[(Enter, Action::Accept)], ["enter", "stage", ""], within!(Dialog::Edit(..))),
    bind(&[(Enter, Action::Accept)], ["enter", "save", ""], within!(Dialog::Name(..))),
    bind(&[(Enter, Action::Accept)], ["", "", ""], is_typing),
    bind(&[(Esc, Action::Close)], ["esc", "cancel", ""], is_typing),
    bind(&[(Char('a'), Action::Apply)], ["a", "apply", ""], |app| can_change(app) && matches!(app.dialog, Some(Dialog::Review | Dialog::Tried(..)))),
    bind(&[(Char('t'), Action::Try)], ["t", "trial", ""], |app| is_reviewing(app) && app.mode == Mode::Live && sets_values(app)),
    bind(&[(Char('e'), Action::Export)], ["e", "export", ""], |app| is_reviewing(app) && sets_values(app)),
    bind(&[(Char('w'), Action::Save)], ["w", "save", ""], |app| is_reviewing(app) && !is_recorded(app) && sets_values(app)),
    bind(&[(Char('x'), Action::Unstage)], ["x", "drop all", ""], is_reviewing),
    bind(&[(Char('f'), Action::NextFormat)], ["f", "next format", ""], within!(Dialog::Export(..))),
    bind(&[(Char('w'), Action::Accept)], ["w", "write to a file", ""], |app| !is_recorded(app) && matches!(app.dialog, Some(Dialog::Export(..)))),
    bind(&[(Esc, Action::Close)], ["esc", "stop", ""], within!(Dialog::Working { can_cancel: true, .. })),
    bind(&[(Char('q'), Action::Quit)], ["q", "quit", ""], within!(Dialog::Working { .. })),
    bind(&[(Esc, Action::Close), (Enter, Action::Close), (Char('q'), Action::Close), (Char('?'), Action::Close)], ["esc", "close", ""],
        within!(Dialog::Help | Dialog::Message(..) | Dialog::Tried(..) | Dialog::Export(..) | Dialog::Review)),
    bind(&[(Down, Action::Move(1)), (Up, Action::Move(-1))], ["", "", ""], within!(Dialog::Search)),
    bind(&[(Down, Action::Scroll(1)), (Char('j'), Action::Scroll(1)), (Up, Action::Scroll(-1)), (Char('k'), Action::Scroll(-1))],
        ["↑↓", "scroll", ""], |app| !matches!(app.dialog, Some(Dialog::Working { .. } | Dialog::Search | Dialog::Name(..)))),
    bind(&[(PageDown, Action::Scroll(8)), (PageUp, Action::Scroll(-8)), (End, Action::Scroll(FAR)), (Home, Action::Scroll(-FAR))], ["", "", ""], |_| true),
];

/// The keys that do something now.
pub fn active(app: &App) -> impl Iterator<Item = &'static Binding> {
    let table: &'static [Binding] = if app.dialog.is_some() {
        &IN_DIALOGS
    } else {
        &ON_SCREENS
    };
    table.iter().filter(|binding| (binding.applies)(app))
}

pub fn action(app: &App, key: KeyCode) -> Option<Action> {
    if let Some(digit) = key
        .as_char()
        .and_then(|digit| digit.to_digit(10))
        .filter(|_| app.dialog.is_none())
    {
        return Screen::ALL
            .get((digit as usize).checked_sub(1)?)
            .copied()
            .map(Action::Show);
    }
    let mut bound = active(app)
        .flat_map(|binding| binding.keys)
        .filter(|_| !(is_typing(app) && key.as_char().is_some()));
    bound
        .find(|(bound, _)| *bound == key)
        .map(|(_, action)| *action)
}
