//! The History screen: past changes, and the schedd's own earlier figures.

use super::ScreenContent;
use crate::ui::report::{ONLY_ON_THE_SCHEDDS_HOST, Page, Tone, changes, status};
use crate::ui::tui::app::{App, AppMode};

pub fn content(app: &App) -> ScreenContent {
    if app.mode == AppMode::Remote {
        return ScreenContent::text_only(Page::from_text(ONLY_ON_THE_SCHEDDS_HOST));
    }

    let history = &app.screens.history;
    let mut page = Page::default();
    // A recording does not hold the history of changes.
    if app.mode != AppMode::Replay {
        page.heading("Changes");
        if let Some(error) = &history.error {
            page.text(Tone::Warning.cell(error));
        } else {
            page.append(changes::history(&history.changes));
        }
    }
    page.gap().append(status::earlier(&history.earlier));
    ScreenContent::text_only(page)
}
