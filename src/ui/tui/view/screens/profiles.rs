//! The Profiles screen: the profiles, and the selected one in full or several side by side.

use super::ScreenContent;
use crate::tune::profile::Profile;
use crate::ui::report::{Cell, Page, Tone, profiles};
use crate::ui::tui::app::App;
use crate::ui::tui::view::list::SelectableList;

const MAX_LIST_HEIGHT_PERCENT: usize = 40;

pub fn content(app: &App) -> ScreenContent {
    let state = &app.screens.profiles;
    let selected = state.list.get(app.selected_row());

    let mut text = Page::default();
    for line in state.load_errors.iter().flat_map(|error| error.lines()) {
        text.text(Tone::Warning.cell(line));
    }
    if !state.compared.is_empty() {
        text.append(comparison(app, selected));
    } else if let Some(profile) = selected {
        text.append(detail(app, profile));
    }

    let rows = state.list.iter().map(|profile| row(app, profile));
    let list = SelectableList {
        max_height_percent: MAX_LIST_HEIGHT_PERCENT,
        ..SelectableList::new(Page::from_table(&[], rows))
    };
    ScreenContent::with_list(list, text)
}

/// Makes a profile's row, which says if the profile is staged or kept for the comparison.
fn row(app: &App, profile: &Profile) -> Vec<Cell> {
    let mark = if app.staged.contains(profile) {
        " (staged)"
    } else if app.screens.profiles.compared.contains(&profile.name) {
        " (kept)"
    } else {
        ""
    };
    let name = format!("{}{mark}", profile.name);
    profiles::row(&name, profile, &profile.review(None, false))
}

fn detail(app: &App, profile: &Profile) -> Page {
    let missing_values = if profile.missing_options().is_some() {
        let knobs = profile.requires.join(" and ");
        Some(format!(
            "The dashboard asks for {knobs} when you use this profile."
        ))
    } else {
        None
    };
    let review = profile.review(app.config.release(), false);
    profiles::detail(profile, &review, missing_values)
}

/// Shows the profiles that are kept for the comparison, and then the selected one.
fn comparison(app: &App, selected: Option<&Profile>) -> Page {
    let state = &app.screens.profiles;
    let mut shown: Vec<&Profile> = state
        .compared
        .iter()
        .filter_map(|name| state.list.iter().find(|profile| profile.name == *name))
        .collect();
    if let Some(profile) = selected
        && !state.compared.contains(&profile.name)
    {
        shown.push(profile);
    }
    profiles::comparison(&shown, app.config.shown())
}
