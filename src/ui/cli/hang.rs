//! Ends a command that is stuck on a mount that does not answer.

use super::global_options::GlobalOptions;
use super::{Exit, output, record};
use crate::os;
use crate::os::host::watchdog::Watchdog;
use crate::ui::report;

/// Starts a watchdog over the calling thread. If that thread hangs, the watchdog deals with any
/// change that is under way, says what happened, and ends the process.
pub fn start_watchdog(global: &GlobalOptions) -> Watchdog {
    let rescue = global.rescue.clone();
    let wants_json = global.json;

    Watchdog::over_this_thread(move |hang| {
        // If the stuck call returns after all, the command must go no further.
        os::interrupt::request();

        let exit = if let Some(outcome) = rescue.run(&hang, &output::progress()) {
            output::note(&outcome.describe());
            if wants_json
                && let Ok(document) = report::json::document(&outcome)
                && let Err(error) = output::raw(&document)
            {
                output::error(&error);
            }
            Exit::Unconfirmed
        } else {
            record::log::stopped_by_hang(&hang);
            output::note(&format!("condor-tune: {hang}."));
            Exit::Refused
        };

        os::program::kill_all_children();
        std::process::exit(exit as i32);
    })
}
