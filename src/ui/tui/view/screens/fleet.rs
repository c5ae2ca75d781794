//! The Fleet screen: the pool's schedds, and the selected one's figures.

use super::ScreenContent;
use crate::os::units;
use crate::ui::report::{Cell, Page, Tone, fleet};
use crate::ui::tui::app::App;
use crate::ui::tui::view::list::SelectableList;

const MAX_LIST_HEIGHT_PERCENT: usize = 65;

pub fn content(app: &App) -> ScreenContent {
    let message: Cell = match &app.screens.fleet.members {
        Some(Ok(_)) => return schedds(app),
        Some(Err(reason)) => Tone::Warning.cell(reason),
        None if app.has_pool() => "Asking the collector...".into(),
        None => "There is no collector to query. Run condor-tune on a live schedd, or add --pool \
                 HOST."
            .into(),
    };
    ScreenContent::text_only(Page::from_text(message))
}

fn schedds(app: &App) -> ScreenContent {
    let members = app.fleet_members();

    let mut text = Page::default();
    if let Some(selected) = members.get(app.selected_row()) {
        text.append(fleet::detail(selected));
    }
    let legend = "~ is a mean or a count, and * is from the collector.";
    text.text(Tone::Faint.cell(format!("{} {legend}", when_asked(app))));

    let list = SelectableList {
        table: fleet::table(members, &app.settings.thresholds),
        has_titles: true,
        max_height_percent: MAX_LIST_HEIGHT_PERCENT,
    };
    ScreenContent::with_list(list, text)
}

fn when_asked(app: &App) -> String {
    let state = &app.screens.fleet;
    if state.is_asking {
        return "Asking again...".to_owned();
    }
    let seconds = match app.metrics() {
        Some(metrics) => (metrics.time - state.asked_at).max(0.0),
        None => 0.0,
    };
    format!("Asked {} ago.", units::age(seconds))
}
