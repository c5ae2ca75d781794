//! Ending a command that is stuck on a dead mount.

use super::arguments::Global;
use super::{Exit, output};
use crate::os;
use crate::os::host::watchdog::Watchdog;
use crate::ui::report;

/// Watches the calling thread.
pub fn watch(global: &Global) -> Watchdog {
    let rescue = global.rescue.clone();
    let json = global.json;
    Watchdog::over_this_thread(move |hang| {
        // Should the call return after all, the command must go no further.
        os::interrupt::request();
        let exit = match rescue.run(&hang, &output::progress()) {
            Some(outcome) => {
                output::note(&outcome.describe());
                if json && let Ok(document) = report::json::document(&outcome) {
                    output::raw(&document).unwrap_or_else(|error| output::error(&error));
                }
                Exit::Unconfirmed
            }
            None => {
                output::note(&format!("condor-tune: {hang}."));
                Exit::Refused
            }
        };
        os::program::end_all();
        std::process::exit(exit as i32);
    })
}
