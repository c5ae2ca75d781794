//! Checking whether a schedd that was just started comes up, and with which queue.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use super::daemons::MIN_WAIT;
use super::{Daemons, Journal};
use crate::htcondor::config::{Config, KnobValues};
use crate::htcondor::placement::{QueuePaths, is_queue_log};
use crate::htcondor::queue_log;
use crate::htcondor::site::Site;
use crate::os::files::resolve;
use crate::os::host::process::Identity;
use crate::os::progress::Progress;
use crate::tune::change::schedd::RunningSchedd;

/// How long to wait for the schedd to answer. A long queue takes longer to load, which is no reason
/// to undo anything.
const STARTUP_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// What is known of a schedd after its start.
pub enum StartupState {
    /// The schedd runs on the right queue, and has the new values.
    Confirmed,
    /// Nothing is known to be wrong, but the schedd has not confirmed the new values, for this
    /// reason.
    Unconfirmed(String),
    /// The schedd has neither answered nor been seen with the right queue log open.
    NotSeen,
    /// The schedd has exited or uses the wrong queue, as this reason says.
    Failed(String),
}

/// The wait for one start of the schedd.
pub struct StartupCheck<'a> {
    pub site: &'a Site,
    pub daemons: &'a Daemons,
    pub journal: &'a Journal,
    /// Where the schedd should find its jobs.
    pub places: &'a QueuePaths,
}

impl StartupCheck<'_> {
    /// Waits until the start is confirmed or has failed. After the timeout, returns the last state
    /// that was seen.
    pub fn wait(&self, progress: &Progress) -> StartupState {
        progress.say("Waiting for the schedd");
        let name = &self.journal.relocation.schedd;
        let started = Instant::now();
        let mut heartbeat = progress.heartbeat();
        let mut config = None;
        let mut process = None;
        let mut state = StartupState::NotSeen;
        loop {
            heartbeat.say(|seconds| format!("The schedd is still starting after {seconds} s"));
            if config.is_none() {
                config = self.site.read().ok();
            }
            if process.is_none() {
                process = self.daemons.find_running(name);
            }

            if self.has_exited(process) {
                let reason = "the schedd exited. The end of SchedLog says why";
                return StartupState::Failed(reason.to_owned());
            }
            if let Some(process) = process
                && let Some(config) = &config
                && let Some(new_state) = self.observe(process, config)
            {
                state = new_state;
            }
            if matches!(state, StartupState::Confirmed | StartupState::Failed(_)) {
                return state;
            }

            let timeout = if progress.is_cancelled() {
                MIN_WAIT
            } else {
                STARTUP_TIMEOUT
            };
            // If the schedd has just exited, the next round reports that.
            if started.elapsed() > timeout && process.is_none_or(Identity::is_alive) {
                return state;
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    /// Whether the new schedd has exited. If its `process` was never seen, only MasterLog can tell.
    fn has_exited(&self, process: Option<Identity>) -> bool {
        let name = &self.journal.relocation.schedd;
        match process {
            Some(process) => !process.is_alive(),
            None => self.daemons.has_exited_since_its_start(name),
        }
    }

    /// Asks the schedd for its values, and looks at its open files. Returns `None` if that shows
    /// nothing new.
    fn observe(&self, process: Identity, config: &Config) -> Option<StartupState> {
        let names: Vec<&str> = self.journal.knobs.iter().map(String::as_str).collect();
        let tools = self.site.tools().ok()?;
        let schedd = RunningSchedd::ask(tools, config, &names).ok().flatten();
        let open_log = queue_log::opened_by(process);
        let expected_log = resolve(&self.places.queue_log);

        let Some(values) = schedd.as_ref().and_then(RunningSchedd::values) else {
            if !is_queue_log(&open_log?, &expected_log) {
                return None;
            }
            let reason = "it is still loading the queue";
            return Some(StartupState::Unconfirmed(reason.to_owned()));
        };

        let mut knob_values = KnobValues::named(config, names).ok()?;
        knob_values.set_running_values(values);
        let reported = QueuePaths::of(&knob_values).ok()?;
        if let Some(path) = self.wrong_path(open_log, &expected_log, reported) {
            let reason = format!("the schedd started with {} instead", path.display());
            return Some(StartupState::Failed(reason));
        }
        Some(match knob_values.first_pending() {
            Some(reason) => StartupState::Unconfirmed(reason),
            None => StartupState::Confirmed,
        })
    }

    /// Returns a path that the schedd uses and should not: the log that it has open, or one of the
    /// places that it has `reported`.
    fn wrong_path(
        &self,
        open_log: Option<PathBuf>,
        expected_log: &Path,
        reported: QueuePaths,
    ) -> Option<PathBuf> {
        if let Some(open_log) = open_log
            && !is_queue_log(&open_log, expected_log)
        {
            Some(open_log)
        } else if reported.queue_log != self.places.queue_log {
            Some(reported.queue_log)
        } else if reported.spool != self.places.spool {
            Some(reported.spool)
        } else {
            None
        }
    }
}
