//! How the schedd came to end, from the master's log and its own.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::htcondor::{daemon_log, knob};
use crate::measure::sample::context::Context;
use crate::measure::sample::redact::REMOVED;
use crate::measure::sample::source::Source;
use crate::measure::sample::{Redactor, Sample, State};
use crate::os;
use crate::os::host::{Fact, process};
use crate::os::tail::Tail;
use crate::os::units::KIB;
use crate::os::{files, text};

const BACKLOG: u64 = 256 * KIB;
/// Seconds for which a crash is remembered. The master's pause before a restart grows to an hour.
const CRASHES_KEPT_FOR: f64 = 7200.0;
/// With this status a daemon exits when it cannot write its log.
const LOG_FAILURE: &str = "exited with status 44";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Exits {
    /// The times of its recent crashes, the oldest first.
    pub crashes: Vec<f64>,
    /// Of the last exit, as the master put it: "died due to signal 9 (Killed)". `None` once it is
    /// started again after an orderly exit.
    pub how: Option<String>,
    pub time: Option<f64>,
    /// The error that it gave up with.
    pub fatal_error: Option<String>,
    pub last_line: Option<String>,
    /// When the master will start it again.
    pub restart_at: Option<f64>,
    /// Looked at only while the schedd is down, and only as root.
    pub master_is_running: Option<bool>,
}

impl Exits {
    pub fn was_orderly(&self) -> bool {
        self.how.as_deref() == Some("exited with status 0")
    }
}

#[derive(Default)]
pub struct MasterLog {
    tail: Tail,
    exits: Exits,
    /// The line before was about our schedd's exit.
    follows_exit: bool,
    has_last_words: bool,
}

impl Source for MasterLog {
    type Part = Option<Exits>;

    fn read(&mut self, context: &Context) -> Fact<Option<Exits>> {
        let master_log = context.knob_values.path(knob::MASTER_LOG);
        if let Some(log) = &master_log {
            self.follow(log, &context.daemon_name);
        }
        self.exits
            .crashes
            .retain(|time| os::now() - time < CRASHES_KEPT_FOR);
        let is_down = context.sample.state == State::Down;
        if !is_down && self.exits.crashes.is_empty() {
            self.has_last_words = false;
            return Ok(None);
        }
        if !self.has_last_words {
            self.find_last_words(context);
            self.has_last_words = true;
        }
        let master_is_running = master_log
            .filter(|_| is_down)
            .and_then(|log| is_written_by_a_master(&log));
        Ok(Some(Exits {
            master_is_running,
            ..self.exits.clone()
        }))
    }

    fn store(exits: Fact<Option<Exits>>, sample: &mut Sample) {
        sample.exits = exits.unwrap_or_default();
    }

    fn redact(sample: &mut Sample, _: &mut Redactor) {
        if let Some(exits) = &mut sample.exits {
            for text in [&mut exits.fatal_error, &mut exits.last_line]
                .into_iter()
                .flatten()
            {
                *text = REMOVED.to_owned();
            }
        }
    }
}

impl MasterLog {
    fn follow(&mut self, log: &Path, daemon: &str) {
        let mut tail = std::mem::take(&mut self.tail);
        if let Ok(unread) = tail.open(log, BACKLOG) {
            let is_backlog = unread.is_backlog;
            let _ = unread.lines(|line, _| self.take(line, daemon, is_backlog));
        }
        self.tail = tail;
    }

    fn take(&mut self, line: &str, daemon: &str, is_backlog: bool) {
        let message = daemon_log::message(line);
        let time = || daemon_log::time_of(line).or_else(|| (!is_backlog).then(os::now));
        let exit = message
            .split_once(&format!("The {daemon} (pid "))
            .and_then(|(_, rest)| rest.split_once(") "));
        if let Some((_, how)) = exit {
            self.exits.how = Some(text::excerpt(how));
            self.exits.time = time();
            self.exits.restart_at = None;
            if !self.exits.was_orderly() {
                self.exits.crashes.extend(time());
            }
            self.follows_exit = true;
            self.has_last_words = false;
        } else if self.follows_exit && message.starts_with("restarting ") {
            let pause = message
                .rsplit(' ')
                .nth(1)
                .and_then(|seconds| seconds.parse::<f64>().ok());
            self.exits.restart_at = time().zip(pause).map(|(time, pause)| time + pause);
            self.follows_exit = false;
        } else if message.starts_with("Started DaemonCore process")
            && message.contains("condor_schedd")
        {
            self.exits.restart_at = None;
            if self.exits.was_orderly() {
                self.exits.how = None;
                self.exits.time = None;
            }
        }
    }

    fn find_last_words(&mut self, context: &Context) {
        let tail_of = |log: &Path| files::read_tail(log, 64 * KIB).unwrap_or_default();
        let log = context
            .knob_values
            .path(knob::SCHEDD_LOG)
            .map(|log| tail_of(&log))
            .unwrap_or_default();
        self.exits.note_last_words(&log);
        if self.exits.how.as_deref() == Some(LOG_FAILURE) {
            let note = context
                .knob_values
                .path(knob::LOG)
                .map(|folder| tail_of(&folder.join("dprintf_failure.SCHEDD")));
            let note = note
                .unwrap_or_default()
                .lines()
                .skip(1)
                .collect::<Vec<_>>()
                .join(" ");
            self.exits.fatal_error = Some(if note.is_empty() {
                "It could not write its log".to_owned()
            } else {
                note
            });
        }
    }
}

impl Exits {
    /// From the part of SchedLog that the life that ended has written.
    fn note_last_words(&mut self, log: &str) {
        self.fatal_error = None;
        self.last_line = None;
        for line in log.lines() {
            let written = daemon_log::time_of(line);
            // The logs have whole seconds, and the master never restarts a daemon within two.
            if written
                .zip(self.time)
                .is_some_and(|(written, ended)| written > ended + 1.5)
            {
                break;
            }
            let message = daemon_log::message(line);
            if message.contains("STARTING UP") {
                self.fatal_error = None;
            } else if let Some(error) = daemon_log::fatal_error(line) {
                self.fatal_error = Some(error.chars().take(500).collect());
            }
            if !message.is_empty() {
                self.last_line = Some(text::excerpt(line));
            }
        }
    }
}

/// `None` if we may not know.
fn is_written_by_a_master(log: &Path) -> Option<bool> {
    let log = files::resolve(log);
    for master in process::daemons("condor_master") {
        let open = master.descriptors().ok()?;
        // One that keeps no log open could be ours too.
        if open.files.iter().any(|file| file.path == log)
            || !open.files.iter().any(|file| file.appends)
        {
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
        let mut log = MasterLog::default();
        for line in [
            "The SCHEDD (pid 1) exited with status 0",
            "The SECOND (pid 2) exited with status 4",
            "The SCHEDD (pid 3) died due to signal 9 (Killed)",
            "restarting /usr/sbin/condor_schedd in 10 seconds",
        ] {
            log.take(line, "SCHEDD", false);
        }
        assert_eq!(log.exits.crashes.len(), 1);
        assert_eq!(
            log.exits.how.as_deref(),
            Some("died due to signal 9 (Killed)")
        );
        assert!(log.exits.restart_at > log.exits.time);
    }

    #[test]
    fn the_error_of_an_earlier_life_is_not_this_ones() {
        let mut exits = Exits::default();
        exits.note_last_words(
            "ERROR \"old\" at line 1 in file x\n** condor_schedd STARTING UP\nbusy\n",
        );
        assert_eq!(exits.fatal_error, None);
        exits.note_last_words("** condor_schedd STARTING UP\nERROR \"new\" at line 1 in file x\n");
        assert_eq!(exits.fatal_error.as_deref(), Some("new"));
    }
}
