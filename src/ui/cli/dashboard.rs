use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};

use super::arguments::Global;
use super::{Exit, output};
use crate::os::host::watchdog::Watchdog;
use crate::ui::tui;
use crate::ui::tui::{Live, Source};

pub fn run(global: &Global, watchdog: Watchdog) -> Result<Exit> {
    ensure!(
        !global.json,
        "the dashboard has no JSON form. Use `condor-tune status --json`."
    );
    let offered_folders = global.offered_folders()?;
    let source = match global.open_recording()? {
        Some(recording) if global.demo => Source::Demo(recording),
        Some(recording) => Source::Replay(recording, global.speed),
        None => Source::Live(Live {
            options: global.options(),
            state_dir: global.state_dir()?,
            interval: global.interval(),
            probe_every: global.probe_every,
            offered_folders,
        }),
    };
    ensure!(
        io::stdin().is_terminal() && io::stdout().is_terminal(),
        "the dashboard needs a terminal. In a script, use `condor-tune status`."
    );
    // From here on this thread only draws.
    drop(watchdog);
    let Some(last_words) = tui::run(source, global.settings.clone(), global.profile_store())?
    else {
        return Ok(Exit::Fine);
    };
    output::page_aside(&last_words.page);
    Ok(match (last_words.failed, last_words.unconfirmed) {
        (true, _) => Exit::Refused,
        (_, true) => Exit::Unconfirmed,
        _ => Exit::Fine,
    })
}
