//! The keys that work while a dialog is open.

use crossterm::event::KeyCode::{Char, Down, End, Enter, Esc, Home, PageDown, PageUp, Up};

use super::{PAGE_LINES, TO_THE_END};
use crate::ui::tui::action::{Action, Binding, EditTarget, Question};
use crate::ui::tui::app::App;
use crate::ui::tui::dialog::Dialog;
use crate::ui::tui::model::{Mode, Model};

pub fn bindings(app: &App, dialog: &Dialog) -> Vec<Binding> {
    let model = &app.model;
    let mut keys = match dialog {
        Dialog::Filter => {
            let rows = Binding::new(
                "↑↓",
                [(Down, Action::MoveCursor(1)), (Up, Action::MoveCursor(-1))],
            );
            return [typing("keep"), vec![rows]].concat();
        }
        Dialog::Ask {
            question: Question::Time,
            ..
        } => return typing("go"),
        Dialog::Ask { .. } => return typing("save"),
        Dialog::Working(progress) => return while_working(progress.can_cancel),

        Dialog::EditKnob {
            target: EditTarget::Stage(_),
            ..
        } => typing("stage"),
        Dialog::EditKnob { .. } => typing("save"),
        Dialog::ConfirmPlan { .. } | Dialog::Reason { .. } if dialog.takes_text() => {
            typing("go ahead")
        }
        Dialog::ConfirmPlan { .. } | Dialog::Reason { .. } | Dialog::Confirm(_) => yes_or_no(),
        Dialog::Help | Dialog::Message { .. } => closing(Vec::new()),
        Dialog::Changed(id, _) => closing(after_a_change(model, *id)),
        Dialog::TrialResults { .. } => closing(apply(model).into_iter().collect()),
        Dialog::Staged => closing(for_staged(model)),
        Dialog::Export { .. } => closing(for_an_export(model)),
    };

    let scroll = |(key, lines)| (key, Action::Scroll(lines));
    let lines = [(Down, 1), (Char('j'), 1), (Up, -1), (Char('k'), -1)];
    let pages = [
        (PageDown, PAGE_LINES),
        (PageUp, -PAGE_LINES),
        (End, TO_THE_END),
        (Home, -TO_THE_END),
    ];
    keys.push(Binding::new("↑↓", lines.map(scroll)).footer("scroll"));
    keys.push(Binding::new("pgup pgdn home end", pages.map(scroll)));
    keys
}

fn typing(what_enter_does: &'static str) -> Vec<Binding> {
    vec![
        Binding::enter(Action::Accept).footer(what_enter_does),
        Binding::new("esc", [(Esc, Action::Close)]).footer("cancel"),
    ]
}

fn yes_or_no() -> Vec<Binding> {
    vec![
        Binding::key('y', Action::Accept).footer("go ahead"),
        Binding::new(
            "n",
            [Char('n'), Char('q'), Esc].map(|key| (key, Action::Close)),
        )
        .footer("cancel"),
    ]
}

/// Adds the keys that close a dialog which asks nothing.
fn closing(mut keys: Vec<Binding>) -> Vec<Binding> {
    let close = [Esc, Enter, Char('q'), Char('?')].map(|key| (key, Action::Close));
    keys.push(Binding::new("esc", close).footer("close"));
    keys
}

fn while_working(can_cancel: bool) -> Vec<Binding> {
    let mut keys = Vec::new();
    if can_cancel {
        keys.push(Binding::new("esc", [(Esc, Action::Close)]).footer("stop"));
    }
    keys.push(Binding::key('q', Action::Quit).footer("quit"));
    keys
}

fn apply(model: &Model) -> Option<Binding> {
    model
        .can_change()
        .then(|| Binding::key('a', Action::Apply).footer("apply"))
}

fn after_a_change(model: &Model, id: u64) -> Vec<Binding> {
    let mut keys = Vec::new();
    if model.mode == Mode::Live {
        keys.push(Binding::key('m', Action::MeasureGain(id)).footer("measure before and after"));
    }
    keys.push(Binding::key('u', Action::Rollback).footer("undo"));
    keys
}

fn for_staged(model: &Model) -> Vec<Binding> {
    let mut keys = Vec::from_iter(apply(model));
    // A profile cannot express a removal.
    if model.staged.merged().unset.is_empty() {
        if model.mode == Mode::Live {
            keys.push(Binding::key('t', Action::Trial).footer("try"));
        }
        keys.push(Binding::key('e', Action::Export).footer("export"));
        if !model.mode.is_recording() {
            keys.push(Binding::key('w', Action::SaveProfile).footer("save"));
        }
    }
    keys.push(Binding::key('x', Action::UnstageAll).footer("unstage all"));
    keys
}

fn for_an_export(model: &Model) -> Vec<Binding> {
    let mut keys = vec![Binding::key('f', Action::NextFormat).footer("next format")];
    if !model.mode.is_recording() {
        keys.push(Binding::key('w', Action::Accept).footer("write to a file"));
    }
    keys
}
