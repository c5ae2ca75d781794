//! The Config screen: the knobs, and where the selected one is set.

use super::ScreenContent;
use crate::htcondor::config::KnobValue;
use crate::htcondor::knob;
use crate::htcondor::release::Release;
use crate::ui::report::explain::Topic;
use crate::ui::report::{Cell, Page, Tone, knob_values};
use crate::ui::tui::app::App;
use crate::ui::tui::view::list::SelectableList;

/// Builds the screen, once the config has been read.
pub fn content(app: &App) -> Option<ScreenContent> {
    let release = app.config.shown()?.release;
    let knobs = app.knobs();

    let mut text = Page::default();
    if let Some(error) = &app.config.read_error {
        text.text(Tone::Bad.cell(format!("These values are out of date. {error}")));
    }
    if let Some(selected) = knobs.get(app.selected_row()) {
        text.append(knob_values::detail(selected, release));
        if let Some(knob) = knob::find(&selected.name) {
            text.gap().append(Topic::Knob(knob).page());
        }
    } else {
        text.text(
            "No knob that condor-tune knows matches the search. To see any other knob, run \
             `condor-tune config NAME`.",
        );
    }

    let rows = knobs.into_iter().map(|knob| row(app, knob, release));
    let list = SelectableList::new(Page::from_table(&[], rows));
    Some(ScreenContent::with_list(list, text))
}

/// Makes a knob's row. What is staged for the knob takes the place of its origin.
fn row(app: &App, knob: &KnobValue, release: Release) -> Vec<Cell> {
    let remark = match app.staged.describe(&knob.name) {
        Some(staged) => Tone::Warning.cell(format!("staged: {staged}")),
        None => knob_values::origin(knob, release),
    };
    knob_values::row(knob, remark)
}
