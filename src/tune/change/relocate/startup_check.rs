//! Seeing whether a schedd that was just started comes up, and with which queue.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use super::daemons::LEAST_WAIT;
use super::{Daemons, Journal, Places};
use crate::htcondor::config::{Config, KnobValues};
use crate::htcondor::placement::is_queue_log;
use crate::htcondor::queue_log;
use crate::htcondor::site::Site;
use crate::os::files::resolve;
use crate::os::host::process::Identity;
use crate::os::progress::Progress;
use crate::tune::change::schedd::Schedd;

/// A long queue takes longer to load. That is no reason to undo anything.
const ANSWER_WITHIN: Duration = Duration::from_secs(30);

pub enum Sighting {
    Right,
    /// It has the right queue log open, but has not confirmed the rest.
    Loading(String),
    Unseen,
    Wrong(String),
}

pub struct StartupCheck<'a> {
    pub site: &'a Site,
    pub daemons: &'a Daemons,
    pub journal: &'a Journal,
    /// Where the schedd should find its jobs.
    pub places: &'a Places,
}

impl StartupCheck<'_> {
    pub fn watch(&self, progress: &Progress) -> Sighting {
        progress.say("Waiting for the schedd");
        let name = &self.journal.relocation.schedd;
        let started = Instant::now();
        let mut heartbeat = progress.heartbeat();
        let mut config = None;
        let mut process = None;
        let mut sighting = Sighting::Unseen;
        loop {
            heartbeat.say(|seconds| format!("The schedd is still starting after {seconds} s"));
            config = config.or_else(|| self.site.read().ok());
            process = process.or_else(|| self.daemons.running(name));
            match process {
                Some(process) if process.is_alive() => {
                    sighting = config
                        .as_ref()
                        .and_then(|config| self.look(process, config))
                        .unwrap_or(sighting);
                }
                None if !self.daemons.has_exited(name) => {}
                _ => {
                    return Sighting::Wrong(
                        "the schedd exited. The end of SchedLog says why".to_owned(),
                    );
                }
            }
            let is_over = started.elapsed()
                > if progress.is_cancelled() {
                    LEAST_WAIT
                } else {
                    ANSWER_WITHIN
                };
            if matches!(sighting, Sighting::Right | Sighting::Wrong(_))
                || is_over && process.is_none_or(Identity::is_alive)
            {
                return sighting;
            }
            thread::sleep(Duration::from_millis(20));
        }
    }

    /// `None` if there is nothing new to tell.
    fn look(&self, process: Identity, config: &Config) -> Option<Sighting> {
        let names: Vec<&str> = self.journal.knobs.iter().map(String::as_str).collect();
        let answer = Schedd::ask(self.site.tools().ok()?, config, &names)
            .ok()
            .flatten()
            .and_then(|schedd| schedd.answer);
        let (open, log) = (
            queue_log::opened_by(process),
            resolve(&self.places.queue_log),
        );
        let is_right = |open: &Path| is_queue_log(open, &log);
        let Some((_, values)) = answer else {
            return open
                .filter(|open| is_right(open))
                .map(|_| Sighting::Loading("it is still loading the queue".to_owned()));
        };
        let mut knob_values = KnobValues::named(config, names).ok()?;
        knob_values.note_running(&values);
        let running = Places::of(&knob_values).ok()?;
        let wrong = open
            .filter(|open| !is_right(open))
            .or((running.queue_log != self.places.queue_log).then_some(running.queue_log));
        Some(
            match wrong.or((running.spool != self.places.spool).then_some(running.spool)) {
                Some(path) => Sighting::Wrong(format!(
                    "the schedd started with {} instead",
                    path.display()
                )),
                None => knob_values
                    .first_pending()
                    .map_or(Sighting::Right, Sighting::Loading),
            },
        )
    }
}
