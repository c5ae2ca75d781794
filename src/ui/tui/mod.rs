//! The dashboard. It is opened when other things are stuck, so its own thread only draws and
//! updates state.
//!
//! The `terminal`, the `feed` and the `worker` have threads that send events into one channel.
//! `App::update` applies each event to the state and may return a side effect, which `dashboard`
//! hands to the feed or the worker. `view` then draws the state.

mod actions;
mod app;
mod charts;
mod config_state;
mod dashboard;
mod dialog;
mod event;
mod feed;
mod input;
mod keymap;
mod measurements;
mod proposal;
mod screen;
mod selection;
mod staged;
mod staging;
mod terminal;
#[cfg(test)]
mod tests;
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
    /// A recording, and how many times as fast to play it.
    Replay(Replay, u16),
    /// The same for a recording that plays in a loop, with a scratch config to try changes on.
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
    profile_store: ProfileStore,
) -> Result<Option<LastChange>> {
    let (sender, events) = mpsc::channel();
    let mut terminal = Terminal::enter(&sender, &settings)?;
    let mut dashboard = Dashboard::start(source, settings, profile_store, sender);
    let outcome = dashboard.run(&mut terminal, &events);

    // The terminal is given back first, since finishing a change can take minutes.
    drop(terminal);
    interrupt::request();
    let last_change = dashboard.finish(&events);
    outcome.map(|()| last_change)
}
