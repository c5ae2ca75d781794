//! When each key is active. These keep a read-only schedd or a recording from being changed.

use crate::tune::change::HistoryEntry;
use crate::ui::tui::app::{App, AppMode};
use crate::ui::tui::dialog::Dialog;
use crate::ui::tui::screen::Screen;

/// Tells whether `screen` is open and has a schedd to show.
pub fn is_on(app: &App, screen: Screen) -> bool {
    app.screen == screen && app.has_schedd()
}

pub fn is_recording(app: &App) -> bool {
    app.mode.is_recording()
}

/// Tells whether the schedd runs on this host, and has been sampled.
pub fn can_probe(app: &App) -> bool {
    app.mode == AppMode::Live && app.metrics().is_some()
}

/// Tells whether there is a config to change: this host's, or the demo's scratch copy.
pub fn can_change(app: &App) -> bool {
    matches!(app.mode, AppMode::Live | AppMode::Demo) && app.has_schedd()
}

pub fn can_apply(app: &App) -> bool {
    can_change(app) && app.proposal().is_some()
}

pub fn can_roll_back(app: &App) -> bool {
    can_change(app) && !app.screens.history.changes.is_empty()
}

pub fn can_recover(app: &App) -> bool {
    let last_change = app.screens.history.changes.last();
    can_change(app) && last_change.is_some_and(HistoryEntry::was_interrupted)
}

/// Tells whether there is a proposal that only sets values. A profile cannot express a removal.
pub fn can_export(app: &App) -> bool {
    app.has_schedd()
        && app
            .proposal()
            .is_some_and(|proposal| proposal.unset.is_empty())
}

pub fn can_save_profile(app: &App) -> bool {
    !is_recording(app) && can_export(app)
}

pub fn can_run_trial(app: &App) -> bool {
    app.mode == AppMode::Live && can_export(app)
}

pub fn can_stage(app: &App) -> bool {
    app.has_schedd() && app.selected_profile().is_some()
}

pub fn can_reset_knob(app: &App) -> bool {
    app.selected_knob().is_some_and(|knob| app.can_reset(knob))
}

pub fn has_several_options(app: &App) -> bool {
    is_on(app, Screen::Advice)
        && app
            .advice_options()
            .is_some_and(|options| options.remedies.len() > 1)
}

pub fn is_typing(app: &App) -> bool {
    app.dialog.as_ref().is_some_and(Dialog::takes_text)
}

/// Tells whether the dialog asks a question that one key can answer.
pub fn is_asking_yes_or_no(app: &App) -> bool {
    let is_asking = matches!(
        app.dialog,
        Some(Dialog::ConfirmPlan { .. } | Dialog::ConfirmTrial(_))
    );
    is_asking && !is_typing(app)
}

pub fn shows_staged(app: &App) -> bool {
    matches!(app.dialog, Some(Dialog::Staged))
}

pub fn shows_export(app: &App) -> bool {
    matches!(app.dialog, Some(Dialog::Export { .. }))
}

pub fn can_apply_from_dialog(app: &App) -> bool {
    can_change(app)
        && matches!(
            app.dialog,
            Some(Dialog::Staged | Dialog::TrialResults { .. })
        )
}

pub fn can_cancel_task(app: &App) -> bool {
    matches!(&app.dialog, Some(Dialog::Working(progress)) if progress.can_cancel)
}

/// Tells whether the dialog only shows something, so that closing it answers no question.
pub fn only_informs(app: &App) -> bool {
    matches!(
        app.dialog,
        Some(
            Dialog::Help
                | Dialog::Message { .. }
                | Dialog::TrialResults { .. }
                | Dialog::Export { .. }
                | Dialog::Staged
        )
    )
}

pub fn can_scroll_dialog(app: &App) -> bool {
    !matches!(
        app.dialog,
        Some(Dialog::Working(_) | Dialog::Search | Dialog::NameProfile { .. })
    )
}
