//! The keys that work while a dialog is open.

use crossterm::event::KeyCode::{Char, Down, End, Enter, Esc, Home, PageDown, PageUp, Up};

use super::conditions::{self, shows_export, shows_staged};
use super::{Action, Binding, PAGE_LINES, TO_THE_END};
use crate::ui::tui::dialog::Dialog;

/// The bindings of all dialogs.
pub const IN_DIALOGS: &[Binding] = &[
    Binding::new("y", &[(Char('y'), Action::Accept)])
        .footer("go ahead")
        .when(conditions::is_asking_yes_or_no),
    Binding::new(
        "n",
        &[
            (Char('n'), Action::Close),
            (Char('q'), Action::Close),
            (Esc, Action::Close),
        ],
    )
    .footer("cancel")
    .when(conditions::is_asking_yes_or_no),
    Binding::new("enter", &[(Enter, Action::Accept)])
        .footer("stage")
        .when(|app| matches!(app.dialog, Some(Dialog::EditKnob { .. }))),
    Binding::new("enter", &[(Enter, Action::Accept)])
        .footer("save")
        .when(|app| matches!(app.dialog, Some(Dialog::NameProfile { .. }))),
    Binding::new("enter", &[(Enter, Action::Accept)]).when(conditions::is_typing),
    Binding::new("esc", &[(Esc, Action::Close)])
        .footer("cancel")
        .when(conditions::is_typing),
    Binding::new("a", &[(Char('a'), Action::Apply)])
        .footer("apply")
        .when(conditions::can_apply_from_dialog),
    Binding::new("t", &[(Char('t'), Action::Trial)])
        .footer("trial")
        .when(|app| shows_staged(app) && conditions::can_run_trial(app)),
    Binding::new("e", &[(Char('e'), Action::Export)])
        .footer("export")
        .when(|app| shows_staged(app) && conditions::can_export(app)),
    Binding::new("w", &[(Char('w'), Action::SaveProfile)])
        .footer("save")
        .when(|app| shows_staged(app) && conditions::can_save_profile(app)),
    Binding::new("x", &[(Char('x'), Action::UnstageAll)])
        .footer("unstage all")
        .when(shows_staged),
    Binding::new("f", &[(Char('f'), Action::NextFormat)])
        .footer("next format")
        .when(shows_export),
    Binding::new("w", &[(Char('w'), Action::Accept)])
        .footer("write to a file")
        .when(|app| shows_export(app) && !conditions::is_recording(app)),
    Binding::new("esc", &[(Esc, Action::Close)])
        .footer("stop")
        .when(conditions::can_cancel_task),
    Binding::new("q", &[(Char('q'), Action::Quit)])
        .footer("quit")
        .when(|app| matches!(app.dialog, Some(Dialog::Working(_)))),
    Binding::new(
        "esc",
        &[
            (Esc, Action::Close),
            (Enter, Action::Close),
            (Char('q'), Action::Close),
            (Char('?'), Action::Close),
        ],
    )
    .footer("close")
    .when(conditions::only_informs),
    Binding::new(
        "↑↓",
        &[(Down, Action::MoveCursor(1)), (Up, Action::MoveCursor(-1))],
    )
    .when(|app| matches!(app.dialog, Some(Dialog::Search))),
    Binding::new(
        "↑↓",
        &[
            (Down, Action::Scroll(1)),
            (Char('j'), Action::Scroll(1)),
            (Up, Action::Scroll(-1)),
            (Char('k'), Action::Scroll(-1)),
        ],
    )
    .footer("scroll")
    .when(conditions::can_scroll_dialog),
    Binding::new(
        "pgup pgdn home end",
        &[
            (PageDown, Action::Scroll(PAGE_LINES)),
            (PageUp, Action::Scroll(-PAGE_LINES)),
            (End, Action::Scroll(TO_THE_END)),
            (Home, Action::Scroll(-TO_THE_END)),
        ],
    ),
];
