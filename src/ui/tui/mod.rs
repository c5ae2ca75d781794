//! The dashboard. It is opened when other things are stuck, so its own thread only draws and
//! updates state.
//!
//! The `terminal`, the `feed`, the `archive` and the `worker` have threads that send events into one channel.
//! `App::update` applies each event to the `model` and may return side effects, which `dashboard`
//! hands to those threads. The open one of the `screens` makes panels of the model, and `view`
//! draws them.

mod action;
mod actions;
mod app;
mod archive;
mod arrange;
mod dashboard;
mod dialog;
mod dialog_actions;
mod event;
mod feed;
mod glyphs;
mod input;
mod keymap;
mod model;
mod navigation;
mod panel;
mod screens;
mod staging;
mod table;
mod terminal;
#[cfg(test)]
mod tests;
mod travel;
mod update;
mod view;
mod worker;

use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;
use dashboard::Dashboard;
use terminal::Terminal;

use crate::htcondor::site::SiteOptions;
use crate::measure::replay::Replay;
use crate::measure::store::StorePlaces;
use crate::os::interrupt;
use crate::tune::profile::ProfileStore;
use crate::ui::report::Page;
use crate::ui::settings::Settings;

/// Where the dashboard's samples come from.
pub enum FeedSource {
    Live(LiveOptions),
    /// A recording, its path, and how many times as fast to play it.
    Replay(Replay, PathBuf, u16),
    /// A recording that plays in a loop at this speed, with a scratch config to try changes on.
    Demo(Replay, u16),
}

/// Which running schedd to watch, and how.
#[derive(Clone)]
pub struct LiveOptions {
    pub options: SiteOptions,
    pub state_dir: PathBuf,
    /// The time between two samples.
    pub interval: Duration,
    /// The time between two submit probes, if any are wanted.
    pub probe_every: Option<Duration>,
    /// Directories that the admin has named as fast places for the queue log.
    pub offered_dirs: Vec<PathBuf>,
    /// Where the time before the dashboard opened may have been recorded.
    pub store: StorePlaces,
}

/// Where the dashboard keeps what the admin saves.
#[derive(Clone)]
pub struct UserFiles {
    pub profile_store: ProfileStore,
    /// It is `None` if there is no state directory.
    pub report_dir: Option<PathBuf>,
}

/// What became of a change that was still being made when the dashboard closed.
pub struct LastChange {
    pub page: Page,
    pub failed: bool,
    /// The change was written, but it needs the admin's attention.
    pub unconfirmed: bool,
}

/// Shows the dashboard until the admin quits. A change that is under way is then brought to a safe
/// end, and its result is returned.
pub fn run(
    source: FeedSource,
    settings: Settings,
    user_files: UserFiles,
) -> Result<Option<LastChange>> {
    let (sender, events) = mpsc::channel();
    let mut terminal = Terminal::enter(&sender, &settings)?;
    let mut dashboard = Dashboard::start(source, settings, user_files, sender);
    let outcome = dashboard.run(&mut terminal, &events);

    // The terminal is given back first, since finishing a change can take minutes.
    drop(terminal);
    interrupt::request();
    let last_change = dashboard.finish(&events);
    outcome.map(|()| last_change)
}
