//! The screens. Each has its own state, keys and help, and says what it shows of the model.

mod chart;
mod config;
mod fleet;
mod history;
mod jobs;
mod overview;
mod parts;
mod profile;
mod storage;
mod time;
mod tune;
mod users;

use ratatui::layout::Rect;
pub use storage::QUEUE_DISKS;

use super::action::{Action, Place, Tab};
use super::model::Model;
use super::panel::Panel;
use super::table::{Selection, Table};
use crate::ui::report::Page;

pub trait Screen {
    /// Builds what the screen shows in `body`.
    fn content<'a>(&'a self, model: &'a Model, body: Rect) -> Content<'a>;

    /// Says what the screen's figures mean.
    fn help(&self) -> Page;

    /// Names a screen that was opened from another.
    fn name(&self) -> String {
        String::new()
    }

    /// Changes the screen's own state.
    fn perform(&mut self, _action: &Action) {}
}

pub enum Content<'a> {
    /// Says why there is nothing to show.
    Message(Page),
    /// Panels that the screen has placed itself.
    Panels(Vec<(Rect, Panel)>, Selection),
    Lists {
        /// For the top row. The chart of the selected row comes after these.
        charts: Vec<Panel>,
        tables: Vec<Table<'a>>,
        /// What holds for the whole screen. Its detail and its keys follow those of the selected row.
        screen: Selection,
    },
}

pub fn of_tab(tab: Tab) -> Box<dyn Screen> {
    match tab {
        Tab::Overview => Box::new(overview::Overview),
        Tab::Time => Box::new(time::Time { scope: None }),
        Tab::Jobs => Box::new(jobs::Jobs),
        Tab::Storage => Box::new(storage::StorageScreen),
        Tab::Config => Box::new(config::Config),
        Tab::Tune => Box::new(tune::Tune::default()),
        Tab::History => Box::new(history::History),
        Tab::Fleet => Box::new(fleet::Fleet),
    }
}

pub fn of_place(place: Place) -> Box<dyn Screen> {
    match place {
        Place::Waits(scope) => Box::new(time::Time { scope: Some(scope) }),
        Place::Chart(series) => Box::new(chart::FullChart { series }),
        Place::Profile(name) => Box::new(profile::OwnProfile { name }),
    }
}
