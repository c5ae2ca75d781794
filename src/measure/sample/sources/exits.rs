//! How the schedd exited or crashed, according to MasterLog and SchedLog.

use std::path::Path;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde::{Deserialize, Serialize};

use crate::htcondor::config::KnobValues;
use crate::htcondor::{daemon_log, knob};
use crate::measure::sample::context::Context;
use crate::measure::sample::placeholders::{Placeholders, REDACTED};
use crate::measure::sample::source::Source;
use crate::measure::sample::{Sample, ScheddState};
use crate::os;
use crate::os::host::{Fact, process};
use crate::os::tail::Tail;
use crate::os::units::KIB;
use crate::os::{files, text};

/// How much of the end of MasterLog is read at first, and after a rotation.
const MASTER_LOG_BACKLOG_BYTES: u64 = 256 * KIB;
/// How much of the end of a file is searched for the schedd's last messages.
const LAST_MESSAGES_BYTES: u64 = 64 * KIB;
const MAX_FATAL_ERROR_CHARS: usize = 500;
/// How long a crash is remembered. The master's pause before a restart can grow to an hour.
const CRASH_MEMORY_SECONDS: f64 = 7200.0;
/// A line of SchedLog that is this much later than an exit belongs to the next run. The logs have
/// whole seconds, and the master never restarts a daemon within two.
const NEXT_RUN_AFTER_SECONDS: f64 = 1.5;

/// What MasterLog says of a daemon that was told to stop.
const ORDERLY_EXIT: &str = "exited with status 0";
/// The master's words for an exit that tell nothing about the site.
static KNOWN_EXITS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = concat!(
        r"^(exited with status \d+|died due to signal \d+",
        r"|was killed because it was no longer responding)"
    );
    Regex::new(pattern).expect("the pattern is valid")
});
/// What MasterLog says of a daemon that could not write its log.
const LOG_FAILURE_EXIT: &str = "exited with status 44";

/// The schedd's recent crashes, and the details of its last exit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Exits {
    /// The times of the recent crashes, the oldest first.
    pub crashes: Vec<f64>,
    /// The master's words for the last exit, such as "died due to signal 9 (Killed)". It is `None`
    /// once the schedd has started again after an orderly exit.
    pub how: Option<String>,
    /// The time of the last exit.
    pub time: Option<f64>,
    /// The error that made the schedd exit.
    pub fatal_error: Option<String>,
    /// The last line that the schedd wrote to SchedLog before the exit.
    pub last_line: Option<String>,
    /// When the master will start the schedd again.
    pub restart_at: Option<f64>,
    /// Whether the schedd's master runs. That is checked only while the schedd is down, and needs
    /// root.
    pub master_is_running: Option<bool>,
}

impl Exits {
    /// Tells whether the last exit had status 0.
    pub fn was_orderly(&self) -> bool {
        self.how.as_deref() == Some(ORDERLY_EXIT)
    }

    /// Takes the fatal error and the last line from the end of SchedLog. Lines that the schedd
    /// wrote after a restart are ignored.
    fn find_last_messages(&mut self, schedd_log: &str) {
        self.fatal_error = None;
        self.last_line = None;

        for line in schedd_log.lines() {
            if let Some(written) = daemon_log::time_of(line)
                && let Some(exited) = self.time
                && written > exited + NEXT_RUN_AFTER_SECONDS
            {
                break;
            }

            let message = daemon_log::message(line);
            if message.contains("STARTING UP") {
                // Any error so far was that of an earlier run.
                self.fatal_error = None;
            } else if let Some(error) = daemon_log::fatal_error(line) {
                self.fatal_error = Some(error.chars().take(MAX_FATAL_ERROR_CHARS).collect());
            }
            if !message.is_empty() {
                self.last_line = Some(text::excerpt(line));
            }
        }
    }
}

/// Follows MasterLog, and reads the end of SchedLog after each exit of the schedd.
#[derive(Default)]
pub struct ExitSource {
    master_log: Tail,
    exits: Exits,
    /// Whether this schedd has exited, and MasterLog has not yet announced its restart.
    expects_restart_line: bool,
    /// Whether SchedLog has been read since the last exit.
    has_last_messages: bool,
}

impl Source for ExitSource {
    /// `None` if the schedd is not down and has not crashed recently.
    type Part = Option<Exits>;

    fn read(&mut self, context: &Context) -> Fact<Option<Exits>> {
        let master_log = context.knob_values.path(knob::MASTER_LOG);
        if let Some(master_log) = &master_log {
            self.read_master_log(master_log, &context.daemon_name);
        }
        self.exits
            .crashes
            .retain(|time| os::now() - time < CRASH_MEMORY_SECONDS);

        let is_down = context.sample.state == ScheddState::Down;
        if !is_down && self.exits.crashes.is_empty() {
            self.has_last_messages = false;
            return Ok(None);
        }

        if !self.has_last_messages {
            self.read_last_messages(&context.knob_values);
            self.has_last_messages = true;
        }

        let mut exits = self.exits.clone();
        if is_down && let Some(master_log) = &master_log {
            exits.master_is_running = is_master_running(master_log);
        }
        Ok(Some(exits))
    }

    fn store(exits: Fact<Option<Exits>>, sample: &mut Sample) {
        sample.exits = exits.unwrap_or_default();
    }

    fn redact(sample: &mut Sample, _: &mut Placeholders) {
        let Some(exits) = &mut sample.exits else {
            return;
        };
        if let Some(how) = &mut exits.how {
            let known = KNOWN_EXITS.find(how).map(|found| found.as_str());
            *how = known.unwrap_or("ended").to_owned();
        }
        if let Some(error) = &mut exits.fatal_error {
            *error = REDACTED.to_owned();
        }
        if let Some(line) = &mut exits.last_line {
            *line = REDACTED.to_owned();
        }
    }
}

impl ExitSource {
    /// Takes in the unread lines of MasterLog. A log that cannot be read is skipped.
    fn read_master_log(&mut self, path: &Path, daemon_name: &str) {
        let mut tail = std::mem::take(&mut self.master_log);
        if let Ok(unread) = tail.open(path, MASTER_LOG_BACKLOG_BYTES) {
            let is_backlog = unread.is_backlog;
            let _ = unread.for_each_line(|line, _| self.add_line(line, daemon_name, is_backlog));
        }
        self.master_log = tail;
    }

    /// Takes in one line of MasterLog, if it is about an exit, a planned restart or a start.
    fn add_line(&mut self, line: &str, daemon_name: &str, is_backlog: bool) {
        let message = daemon_log::message(line);
        if let Some(how) = parse_exit(message, daemon_name) {
            self.note_exit(how, time_of(line, is_backlog));
        } else if self.expects_restart_line && message.starts_with("restarting ") {
            self.exits.restart_at = restart_time(message, time_of(line, is_backlog));
            self.expects_restart_line = false;
        } else if is_schedd_start(message) {
            self.note_start();
        }
    }

    fn note_exit(&mut self, how: &str, time: Option<f64>) {
        self.exits.how = Some(text::excerpt(how));
        self.exits.time = time;
        self.exits.restart_at = None;
        if !self.exits.was_orderly()
            && let Some(time) = time
        {
            self.exits.crashes.push(time);
        }

        self.expects_restart_line = true;
        self.has_last_messages = false;
    }

    fn note_start(&mut self) {
        self.exits.restart_at = None;
        if self.exits.was_orderly() {
            self.exits.how = None;
            self.exits.time = None;
        }
    }

    /// Reads what the schedd wrote just before it exited.
    fn read_last_messages(&mut self, knob_values: &KnobValues) {
        let schedd_log = match knob_values.path(knob::SCHEDD_LOG) {
            Some(path) => read_end(&path),
            None => String::new(),
        };
        self.exits.find_last_messages(&schedd_log);

        if self.exits.how.as_deref() == Some(LOG_FAILURE_EXIT) {
            let error = read_log_failure(knob_values)
                .unwrap_or_else(|| "The schedd could not write its log".to_owned());
            self.exits.fatal_error = Some(error);
        }
    }
}

/// Returns the time of a line. A new line whose time stamp cannot be read was written just now.
fn time_of(line: &str, is_backlog: bool) -> Option<f64> {
    let time = daemon_log::time_of(line);
    if time.is_none() && !is_backlog {
        return Some(os::now());
    }
    time
}

/// Returns the end of a message such as "The SCHEDD (pid 12) exited with status 4", if the message
/// is about this daemon.
fn parse_exit<'a>(message: &'a str, daemon_name: &str) -> Option<&'a str> {
    let (_, from_pid) = message.split_once(&format!("The {daemon_name} (pid "))?;
    let (_, how) = from_pid.split_once(") ")?;
    Some(how)
}

/// Calculates the time of a restart from a message that ends like "in 10 seconds", and from the
/// time at which it was written.
fn restart_time(message: &str, written: Option<f64>) -> Option<f64> {
    let pause: f64 = message.rsplit(' ').nth(1)?.parse().ok()?;
    Some(written? + pause)
}

fn is_schedd_start(message: &str) -> bool {
    message.starts_with("Started DaemonCore process") && message.contains("condor_schedd")
}

/// Reads the error from the file that a schedd leaves in `LOG` when it cannot write SchedLog.
fn read_log_failure(knob_values: &KnobValues) -> Option<String> {
    let log_dir = knob_values.path(knob::LOG)?;
    let text = read_end(&log_dir.join("dprintf_failure.SCHEDD"));

    // The first line is only a heading.
    let lines: Vec<&str> = text.lines().skip(1).collect();
    let error = lines.join(" ");
    if error.is_empty() { None } else { Some(error) }
}

/// Reads the end of a file. The result is empty if the file cannot be read.
fn read_end(path: &Path) -> String {
    files::read_tail(path, LAST_MESSAGES_BYTES).unwrap_or_default()
}

/// Tells whether a master runs that may be the one that writes `master_log`. It returns `None`
/// without permission to see a master's open files.
fn is_master_running(master_log: &Path) -> Option<bool> {
    let master_log = files::resolve(master_log);
    for master in process::daemons("condor_master") {
        let open_files = master.descriptors().ok()?.files;
        let has_this_log_open = open_files.iter().any(|file| file.path == master_log);
        // A master that keeps no log open could also be this schedd's.
        let has_any_log_open = open_files.iter().any(|file| file.appends);
        if has_this_log_open || !has_any_log_open {
            return Some(true);
        }
    }
    Some(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_schedds_crashes_count() {
        let mut source = ExitSource::default();
        let is_backlog = false;
        for line in [
            "The SCHEDD (pid 1) exited with status 0",
            "The SECOND (pid 2) exited with status 4",
            "The SCHEDD (pid 3) died due to signal 9 (Killed)",
            "restarting /usr/sbin/condor_schedd in 10 seconds",
        ] {
            source.add_line(line, "SCHEDD", is_backlog);
        }

        let exits = source.exits;
        assert_eq!(exits.crashes.len(), 1);
        assert_eq!(exits.how.as_deref(), Some("died due to signal 9 (Killed)"));
        assert!(exits.restart_at > exits.time);
    }

    #[test]
    fn the_error_of_an_earlier_run_is_not_this_ones() {
        let mut exits = Exits::default();

        let log = "ERROR \"old\" at line 1 in file x\n** condor_schedd STARTING UP\nbusy\n";
        exits.find_last_messages(log);
        assert_eq!(exits.fatal_error, None);

        let log = "** condor_schedd STARTING UP\nERROR \"new\" at line 1 in file x\n";
        exits.find_last_messages(log);
        assert_eq!(exits.fatal_error.as_deref(), Some("new"));
    }
}
