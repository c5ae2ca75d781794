//! The screens that are made of text, under a list to select from where they have one.

mod advice;
mod config;
mod fleet;
mod history;
mod metrics;
mod profiles;

pub use advice::without_findings;
use ratatui::layout::{Constraint, Layout, Rect};

use super::list::SelectableList;
use crate::measure::metrics::Metrics;
use crate::ui::report;
use crate::ui::report::Page;
use crate::ui::tui::app::{App, AppMode, Purpose};
use crate::ui::tui::screen::Screen;

/// The length of each list of the Waits and Jobs screens in a small terminal.
const MIN_LIST_ROWS: usize = 5;

/// What a screen shows.
pub struct ScreenContent {
    pub list: Option<SelectableList>,
    /// With a list, this is about the selected row.
    pub text: Page,
}

impl ScreenContent {
    fn text_only(text: Page) -> Self {
        Self { list: None, text }
    }

    fn with_list(list: SelectableList, text: Page) -> Self {
        Self {
            list: Some(list),
            text,
        }
    }

    /// Splits `body` into the area of the list and, below it, the area of the text.
    pub fn split(&self, body: Rect) -> (Rect, Rect) {
        let list_height = self.list.as_ref().map_or(0, |list| list.height(body));
        let [list, text] =
            Layout::vertical([Constraint::Length(list_height), Constraint::Fill(1)]).areas(body);
        (list, text)
    }
}

/// Builds the open screen. Returns `None` for an Overview that has figures, which draws itself.
pub fn content(app: &App) -> Option<ScreenContent> {
    if let Some(reason) = &app.no_schedd_reason {
        return Some(no_schedd(app, reason));
    }
    if app.screen == Screen::Overview && app.metrics().is_some() {
        return None;
    }

    // A screen is `None` here until the data that it needs has come.
    let content = match app.screen {
        Screen::Overview => None,
        Screen::Waits => app.metrics().map(|metrics| waits(app, metrics)),
        Screen::Storage => app.metrics().map(storage),
        Screen::Jobs => app.metrics().map(|metrics| jobs(app, metrics)),
        Screen::Config => config::content(app),
        Screen::Advice => Some(advice::content(app)),
        Screen::Profiles => Some(profiles::content(app)),
        Screen::Fleet => Some(fleet::content(app)),
        Screen::Metrics => metrics::content(app),
        Screen::History => Some(history::content(app)),
    };
    Some(content.unwrap_or_else(|| no_data_yet(app)))
}

fn waits(app: &App, metrics: &Metrics) -> ScreenContent {
    ScreenContent::text_only(report::time::all(metrics, max_rows(app)))
}

fn jobs(app: &App, metrics: &Metrics) -> ScreenContent {
    let mut page = report::jobs::flow(metrics);
    page.gap()
        .append(report::jobs::details(metrics, max_rows(app)));
    ScreenContent::text_only(page)
}

fn max_rows(app: &App) -> usize {
    usize::from(app.size.height / 4).max(MIN_LIST_ROWS)
}

fn storage(metrics: &Metrics) -> ScreenContent {
    ScreenContent::text_only(report::storage::page(metrics))
}

fn no_schedd(app: &App, reason: &str) -> ScreenContent {
    let next_step = if app.purpose == Purpose::Visit {
        "Press b to go back."
    } else {
        "Press d for the demo: a recording of a real schedd under load, with a scratch config to \
         try changes on."
    };

    let mut page = Page::default();
    page.heading("There is no schedd to show");
    page.gap().text(reason);
    page.gap().text(next_step);
    ScreenContent::text_only(page)
}

fn no_data_yet(app: &App) -> ScreenContent {
    let text = if app.mode == AppMode::Offline {
        "With --offline nothing is measured."
    } else {
        "Reading the config and asking the schedd..."
    };
    ScreenContent::text_only(Page::from_text(text))
}
