//! The History screen: incidents, past changes, and the schedd's own earlier figures.

use super::ScreenContent;
use crate::ui::report::{ONLY_ON_THE_SCHEDDS_HOST, Page, Tone, changes, incidents, status};
use crate::ui::tui::app::{App, AppMode};

const MAX_INCIDENTS: usize = 10;

pub fn content(app: &App) -> ScreenContent {
    let mut page = recent_incidents(app);
    if app.mode == AppMode::Remote {
        page.heading("Changes").text(ONLY_ON_THE_SCHEDDS_HOST);
        return ScreenContent::text_only(page);
    }

    let history = &app.screens.history;
    // A recording does not hold the history of changes.
    if app.mode != AppMode::Replay {
        page.heading("Changes");
        if let Some(error) = &history.error {
            page.text(Tone::Warning.cell(error));
        } else {
            page.append(changes::history(
                history.changes.iter().map(|entry| (entry, None)),
            ));
        }
    }
    page.gap().append(status::earlier(&history.earlier));
    ScreenContent::text_only(page)
}

fn recent_incidents(app: &App) -> Page {
    let found = &app.measurements.incidents;
    let mut page = Page::default();
    page.heading("Incidents");
    if found.is_empty() {
        page.text("None has been seen.");
    } else {
        page.append(incidents::table(found.iter().rev().take(MAX_INCIDENTS)));
    }
    if found.len() > MAX_INCIDENTS {
        page.text(Tone::Faint.cell("For the earlier ones, run `condor-tune incidents`."));
    }
    page
}
