//! The keys that work while no dialog is open.

use crossterm::event::KeyCode::{
    BackTab, Char, Down, End, Enter, Esc, Home, Left, PageDown, PageUp, Right, Tab, Up,
};

use super::conditions::{self, is_on};
use super::{Action, Binding, PAGE_LINES, TO_THE_END};
use crate::ui::tui::app::Purpose;
use crate::ui::tui::screen::Screen;

const SHORT_SEEK_SECONDS: f64 = 15.0;
const LONG_SEEK_SECONDS: f64 = 600.0;

/// The bindings of all screens. A footer that is too narrow drops the later ones first, but keeps
/// the last two, so help and quit must stay at the end.
pub const ON_SCREENS: &[Binding] = &[
    Binding::new("d", &[(Char('d'), Action::StartDemo)])
        .footer("demo")
        .help("Play the demo recording")
        .when(|app| !app.has_schedd() && app.purpose != Purpose::Visit),
    Binding::new("b", &[(Char('b'), Action::EndVisit)])
        .footer("back")
        .help("Go back to the Fleet screen")
        .when(|app| app.purpose == Purpose::Visit),
    Binding::new("R", &[(Char('R'), Action::Recover)])
        .footer("recover")
        .help("Finish or undo the change that was interrupted")
        .when(conditions::can_recover),
    Binding::new("enter", &[(Enter, Action::Show(Screen::Advice))])
        .footer("advice")
        .help("Open the Advice screen")
        .when(|app| is_on(app, Screen::Overview)),
    Binding::new("enter", &[(Enter, Action::EditKnob)])
        .footer("edit")
        .help("Type a new value for the knob, and stage it")
        .when(|app| app.selected_knob().is_some()),
    Binding::new("enter", &[(Enter, Action::StartVisit)])
        .footer("open")
        .help("Open the selected schedd, read-only")
        .when(|app| is_on(app, Screen::Fleet) && !app.fleet_members().is_empty()),
    Binding::new("/", &[(Char('/'), Action::Search)])
        .footer("search")
        .help("Search the list")
        .when(|app| is_on(app, Screen::Config) || is_on(app, Screen::Fleet)),
    Binding::new("esc", &[(Esc, Action::Close)])
        .footer("all")
        .help("End the search, and show the whole list")
        .when(|app| !app.search.is_empty()),
    Binding::new("v", &[(Char('v'), Action::ShowStaged)])
        .footer("view")
        .help("Show what is staged, and what a power cut could then lose")
        .when(|app| !app.staged.is_empty()),
    Binding::new("a", &[(Char('a'), Action::Apply)])
        .footer("apply")
        .help("Apply the staged or selected change (shows the plan first)")
        .when(conditions::can_apply),
    Binding::new("t", &[(Char('t'), Action::Trial)])
        .footer("trial")
        .help("Time the change on throwaway schedds (asks first)")
        .when(conditions::can_run_trial),
    Binding::new("s", &[(Char('s'), Action::ToggleStaged)])
        .footer("stage")
        .help("Stage the selected change to apply it later, or unstage it")
        .when(conditions::can_stage),
    Binding::new("o", &[(Char('o'), Action::NextOption)])
        .footer("option")
        .help("Select the finding's next option")
        .when(conditions::has_several_options),
    Binding::new("x", &[(Char('x'), Action::ResetKnob)])
        .footer("reset")
        .help("Unstage the knob, or stage removal from the managed file")
        .when(conditions::can_reset_knob),
    Binding::new("c", &[(Char('c'), Action::ToggleCompared)])
        .footer("compare")
        .help("Keep this profile, to compare it with the next you select")
        .when(|app| is_on(app, Screen::Profiles)),
    Binding::new("u", &[(Char('u'), Action::Rollback)])
        .footer("undo")
        .help("Undo the last change (shows the plan first)")
        .when(conditions::can_roll_back),
    Binding::new("e", &[(Char('e'), Action::Export)])
        .footer("export")
        .help("Export the change as config, or for Puppet, Ansible or sh")
        .when(conditions::can_export),
    Binding::new("w", &[(Char('w'), Action::SaveProfile)])
        .footer("save")
        .help("Save the change as a profile")
        .when(conditions::can_save_profile),
    Binding::new("p", &[(Char('p'), Action::Probe)])
        .footer("probe")
        .help("Time 5 submits of held jobs, and remove the jobs")
        .when(|app| {
            conditions::can_probe(app) && matches!(app.screen, Screen::Overview | Screen::Waits)
        }),
    Binding::new("s", &[(Char('s'), Action::MeasureSpool)])
        .footer("spool by owner")
        .help("Add up the spool's files by owner")
        .when(|app| conditions::can_probe(app) && is_on(app, Screen::Storage)),
    Binding::new("r", &[(Char('r'), Action::RefreshFleet)])
        .footer("refresh")
        .help("Ask the pool again")
        .when(|app| is_on(app, Screen::Fleet) && app.has_pool()),
    Binding::new("space", &[(Char(' '), Action::TogglePause)])
        .footer("pause")
        .help("Pause or resume")
        .when(|app| app.metrics().is_some()),
    Binding::new(
        "[ ]",
        &[
            (Char('['), Action::Seek(-SHORT_SEEK_SECONDS)),
            (Char(']'), Action::Seek(SHORT_SEEK_SECONDS)),
        ],
    )
    .footer("seek")
    .help("Go 15 s back or forward")
    .when(conditions::is_recording),
    Binding::new(
        "{ }",
        &[
            (Char('{'), Action::Seek(-LONG_SEEK_SECONDS)),
            (Char('}'), Action::Seek(LONG_SEEK_SECONDS)),
        ],
    )
    .help("Go 10 min back or forward")
    .when(conditions::is_recording),
    // The digits are handled in `action_for`.
    Binding::new(
        "0-9 ←→ h l tab",
        &[
            (Tab, Action::NextScreen),
            (Right, Action::NextScreen),
            (Char('l'), Action::NextScreen),
            (BackTab, Action::PreviousScreen),
            (Left, Action::PreviousScreen),
            (Char('h'), Action::PreviousScreen),
        ],
    )
    .help("Go to another screen"),
    Binding::new(
        "↑↓ j k",
        &[
            (Down, Action::MoveCursor(1)),
            (Char('j'), Action::MoveCursor(1)),
            (Up, Action::MoveCursor(-1)),
            (Char('k'), Action::MoveCursor(-1)),
        ],
    )
    .help("Select a row, or scroll"),
    Binding::new(
        "home end g G",
        &[
            (Home, Action::MoveCursor(-TO_THE_END)),
            (Char('g'), Action::MoveCursor(-TO_THE_END)),
            (End, Action::MoveCursor(TO_THE_END)),
            (Char('G'), Action::MoveCursor(TO_THE_END)),
        ],
    )
    .help("Go to the top or the bottom"),
    Binding::new(
        "pgup pgdn",
        &[
            (PageDown, Action::Scroll(PAGE_LINES)),
            (PageUp, Action::Scroll(-PAGE_LINES)),
        ],
    )
    .help("Scroll the text"),
    Binding::new("?", &[(Char('?'), Action::Help)])
        .footer("help")
        .help("Show this screen's keys, and what its figures mean"),
    Binding::new("q", &[(Char('q'), Action::Quit)])
        .footer("quit")
        .help("Quit; so does ctrl-c"),
];
