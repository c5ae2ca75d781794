//! Opens the dashboard, which is what condor-tune does without a command.

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};

use super::global_options::GlobalOptions;
use super::{Exit, output};
use crate::os::host::watchdog::Watchdog;
use crate::ui::tui;
use crate::ui::tui::{FeedSource, LiveOptions, UserFiles};

/// Runs the dashboard until the user quits.
pub fn run(global: &GlobalOptions, watchdog: Watchdog) -> Result<Exit> {
    ensure!(
        !global.json,
        "the dashboard has no JSON output. Run `condor-tune status --json`."
    );
    let source = data_source(global)?;
    ensure!(
        io::stdin().is_terminal() && io::stdout().is_terminal(),
        "the dashboard needs a terminal. In a script, use `condor-tune status`."
    );

    // From here on this thread only draws, so it cannot hang on a mount.
    drop(watchdog);
    let user_files = UserFiles {
        profile_store: global.profile_store(),
        report_dir: global.state_dir().ok().map(|dir| dir.join("reports")),
    };
    let Some(ending) = tui::run(source, global.settings.clone(), user_files)? else {
        return Ok(Exit::Success);
    };

    output::page_to_stderr(&ending.page);
    if ending.failed {
        Ok(Exit::Refused)
    } else if ending.unconfirmed {
        Ok(Exit::Unconfirmed)
    } else {
        Ok(Exit::Success)
    }
}

/// Chooses what the dashboard shows: the demo, another recording or a live schedd.
fn data_source(global: &GlobalOptions) -> Result<FeedSource> {
    let fast_dirs = global.fast_dirs()?;
    let source = match (global.open_replay()?, global.replay.clone()) {
        (Some(replay), Some(path)) => FeedSource::Replay(replay, path, global.speed),
        (Some(replay), None) => FeedSource::Demo(replay, global.speed),
        (None, _) => FeedSource::Live(LiveOptions {
            options: global.site_options(),
            state_dir: global.state_dir()?,
            interval: global.interval(),
            probe_every: global.probe_every,
            offered_dirs: fast_dirs,
            store: global.store_places(),
        }),
    };
    Ok(source)
}
