//! What the running schedd has to say about a change.

use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::htcondor;
use crate::htcondor::config::{Config, KnobValues};
use crate::htcondor::site::{DISK_TIMEOUT, ScheddLocator, Stopped};
use crate::htcondor::{Address, Counters, Summary, Tools, Values, queue_log};
use crate::os::background;
use crate::os::clock::WallTime;
use crate::os::host::process::Identity;

const TIMEOUT: Duration = Duration::from_secs(10);
const CONFIRM_WITHIN: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Schedd {
    tools: Tools,
    address: Address,
    process: Option<Identity>,
    /// `None` if it did not answer in time.
    pub answer: Option<(Counters, Values)>,
    pub open_queue_log: Option<PathBuf>,
}

pub enum Confirmation {
    Confirmed,
    /// With the reason.
    NotYet(String),
    Died,
}

impl Schedd {
    /// `None` if none is running.
    pub fn ask(tools: &Tools, config: &Config, names: &[&str]) -> Result<Option<Self>> {
        let (address, process) = match ScheddLocator::of(config).schedd() {
            Err(error) if error.is::<Stopped>() => return Ok(None),
            found => found?,
        };
        let answer = tools
            .counters(&address, TIMEOUT)
            .and_then(|counters| Ok((counters, tools.running_values(&address, names, TIMEOUT)?)));
        let answer = match answer {
            Ok(answer) => Some(answer),
            Err(error) if htcondor::is_timeout(&error) => None,
            Err(error) if process.is_none() && htcondor::is_refused(&error) => return Ok(None),
            Err(error) => return Err(error.context("cannot ask the schedd")),
        };
        let open_queue_log =
            background::with_timeout(DISK_TIMEOUT, move || queue_log::opened_by(process?))
                .flatten();
        Ok(Some(Self {
            tools: tools.clone(),
            address,
            process,
            answer,
            open_queue_log,
        }))
    }

    pub fn started(&self) -> Option<WallTime> {
        self.process
            .and_then(Identity::started)
            .or_else(|| self.answer.as_ref()?.0.started)
    }

    /// What it has read, and what it would read now.
    pub fn summaries(&self) -> Result<(Summary, Summary)> {
        Ok((
            self.tools.running_summary(&self.address, TIMEOUT)?,
            self.tools.summary_on_disk()?,
        ))
    }

    /// Whether it was started with a `_CONDOR_` variable for this name.
    pub fn has_variable(&self, name: &str) -> bool {
        self.process.is_some_and(|process| {
            process
                .variable(&format!("_CONDOR_{name}"))
                .is_ok_and(|value| value.is_some())
        })
    }

    /// The ad's count can be minutes old, so the shadows that exist now are counted too.
    pub fn running_jobs(&self) -> Option<f64> {
        let is_shadow = |pid: &i32| {
            Identity::of(*pid)
                .and_then(Identity::name)
                .is_some_and(|name| name == "condor_shadow")
        };
        let shadows = self.process.map_or(0, |process| {
            process
                .children()
                .iter()
                .filter(|pid| is_shadow(pid))
                .count()
        });
        Some(self.answer.as_ref()?.0.running?.max(shadows as f64))
    }

    /// Has it read its config again, and waits until its values of `names` are those in `wanted`.
    pub fn reconfigure(&self, wanted: &KnobValues, names: &[&str]) -> Confirmation {
        // Without its values, nobody knows what other edits a reconfig would set going.
        if self.answer.is_none() {
            return Confirmation::NotYet(
                "it does not answer, so it was not told to reconfigure".to_owned(),
            );
        }
        let deadline = Instant::now() + CONFIRM_WITHIN;
        let has_died = || self.process.is_some_and(|process| !process.is_alive());
        if let Err(error) = self.tools.reconfigure(&self.address, TIMEOUT) {
            if has_died() {
                return Confirmation::Died;
            }
            return Confirmation::NotYet(format!("{error:#}"));
        }
        loop {
            let verdict = self
                .compare(wanted, names)
                .unwrap_or_else(|error| Confirmation::NotYet(format!("{error:#}")));
            if has_died() {
                return Confirmation::Died;
            }
            if !matches!(verdict, Confirmation::NotYet(_)) || Instant::now() >= deadline {
                return verdict;
            }
            thread::sleep(Duration::from_millis(200));
        }
    }

    fn compare(&self, wanted: &KnobValues, names: &[&str]) -> Result<Confirmation> {
        let mut knob_values = wanted.clone();
        knob_values.note_running(&self.tools.running_values(&self.address, names, TIMEOUT)?);
        // It has one thread, so an answer after the new values means that it survived reading them.
        let counters = self.tools.counters(&self.address, TIMEOUT)?;
        if self
            .answer
            .as_ref()
            .is_some_and(|(before, _)| !counters.continues(before))
        {
            return Ok(Confirmation::Died);
        }
        Ok(knob_values
            .first_pending()
            .map_or(Confirmation::Confirmed, Confirmation::NotYet))
    }
}
