//! Asking the running schedd for its values, and having it confirm new ones.

use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::htcondor;
use crate::htcondor::config::{Config, KnobValues};
use crate::htcondor::site::{DISK_TIMEOUT, ScheddLocator, ScheddNotRunning};
use crate::htcondor::{Address, ConfigSummary, Counters, ExpandedValues, Tools, queue_log};
use crate::os::background;
use crate::os::clock::WallTime;
use crate::os::host::process::Identity;

/// The limit for one command to the schedd.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(10);
/// How long the schedd may take to show the new values after a reconfig.
const CONFIRM_TIMEOUT: Duration = Duration::from_secs(10);
const CONFIRM_POLL_INTERVAL: Duration = Duration::from_millis(200);

/// A schedd that was running when it was asked, whether or not it answered.
#[derive(Clone)]
pub struct RunningSchedd {
    tools: Tools,
    address: Address,
    process: Option<Identity>,
    /// `None` if the schedd did not answer in time.
    answer: Option<ScheddAnswer>,
    pub open_queue_log: Option<PathBuf>,
}

/// The schedd's statistics, and its values of the knobs that it was asked about.
#[derive(Clone)]
struct ScheddAnswer {
    counters: Counters,
    values: ExpandedValues,
}

/// What came of a reconfig.
pub enum Confirmation {
    /// The schedd has the new values.
    Confirmed,
    /// The schedd has not shown the new values, for this reason.
    NotYet(String),
    /// The schedd has died, whether or not the master has started another.
    Exited,
}

impl RunningSchedd {
    /// Finds the schedd of `config`, and asks it for the knobs in `names`. Returns `None` if it is
    /// not running.
    pub fn ask(tools: &Tools, config: &Config, names: &[&str]) -> Result<Option<Self>> {
        let (address, process) = match ScheddLocator::of(config).address_and_process() {
            Err(error) if error.is::<ScheddNotRunning>() => return Ok(None),
            found => found?,
        };
        let answer = match ScheddAnswer::fetch(tools, &address, names) {
            Ok(answer) => Some(answer),
            Err(error) if htcondor::is_timeout(&error) => None,
            Err(error) if process.is_none() && htcondor::is_refused(&error) => return Ok(None),
            Err(error) => return Err(error.context("cannot ask the schedd")),
        };
        let find_open_log = move || queue_log::opened_by(process?);
        let open_queue_log = background::with_timeout(DISK_TIMEOUT, find_open_log).flatten();

        Ok(Some(Self {
            tools: tools.clone(),
            address,
            process,
            answer,
            open_queue_log,
        }))
    }

    /// Whether the schedd answered in time.
    pub fn answers(&self) -> bool {
        self.answer.is_some()
    }

    /// Returns the values that the schedd answered with.
    pub fn values(&self) -> Option<&ExpandedValues> {
        Some(&self.answer.as_ref()?.values)
    }

    /// Returns when the schedd started, by /proc or else by its own word.
    pub fn started(&self) -> Option<WallTime> {
        self.process
            .and_then(Identity::started)
            .or_else(|| self.answer.as_ref()?.counters.started)
    }

    /// Asks for all the config lines that the schedd has read.
    pub fn running_summary(&self) -> Result<ConfigSummary> {
        self.tools.running_summary(&self.address, COMMAND_TIMEOUT)
    }

    /// Asks HTCondor for all the config lines that the schedd would read now.
    pub fn summary_on_disk(&self) -> Result<ConfigSummary> {
        self.tools.summary_on_disk()
    }

    /// Whether the schedd's environment has the `_CONDOR_` variable for the knob `name`.
    pub fn has_variable(&self, name: &str) -> bool {
        let Some(process) = self.process else {
            return false;
        };
        matches!(
            process.environment_variable(&format!("_CONDOR_{name}")),
            Ok(Some(_))
        )
    }

    /// Counts the running jobs. The count in the schedd's ad can be minutes old, so the number of
    /// shadows is used if it is higher.
    pub fn running_jobs(&self) -> Option<f64> {
        let shadows = self.process.map_or(0, count_shadows);
        let advertised = self.answer.as_ref()?.counters.running?;
        Some(advertised.max(shadows as f64))
    }

    /// Tells the schedd to read its config again, and waits until its values of `names` are those
    /// in `wanted`.
    pub fn reconfigure(&self, wanted: &KnobValues, names: &[&str]) -> Confirmation {
        // Without the schedd's values, nobody knows which other edits a reconfig would put into
        // effect.
        if !self.answers() {
            return Confirmation::NotYet(
                "it does not answer, so it was not told to reconfigure".to_owned(),
            );
        }

        let deadline = Instant::now() + CONFIRM_TIMEOUT;
        if let Err(error) = self.tools.reconfigure(&self.address, COMMAND_TIMEOUT) {
            if self.has_exited() {
                return Confirmation::Exited;
            }
            return Confirmation::NotYet(format!("{error:#}"));
        }

        loop {
            let confirmation = self
                .poll_confirmation(wanted, names)
                .unwrap_or_else(|error| Confirmation::NotYet(format!("{error:#}")));
            if self.has_exited() {
                return Confirmation::Exited;
            }
            let is_final = !matches!(confirmation, Confirmation::NotYet(_));
            if is_final || Instant::now() >= deadline {
                return confirmation;
            }
            thread::sleep(CONFIRM_POLL_INTERVAL);
        }
    }

    fn has_exited(&self) -> bool {
        self.process.is_some_and(|process| !process.is_alive())
    }

    /// Asks the schedd once whether its values of `names` are those in `wanted`, and whether it is
    /// still the same process.
    fn poll_confirmation(&self, wanted: &KnobValues, names: &[&str]) -> Result<Confirmation> {
        let running = self
            .tools
            .running_values(&self.address, names, COMMAND_TIMEOUT)?;

        // The schedd has one thread, so a further answer from the same process means that it has
        // survived reading the new values.
        let counters = self.tools.counters(&self.address, COMMAND_TIMEOUT)?;
        if let Some(earlier) = &self.answer
            && !counters.continues(&earlier.counters)
        {
            return Ok(Confirmation::Exited);
        }

        // A knob is pending while its running value differs from the wanted one.
        let mut knob_values = wanted.clone();
        knob_values.set_running_values(&running);
        Ok(match knob_values.first_pending() {
            Some(reason) => Confirmation::NotYet(reason),
            None => Confirmation::Confirmed,
        })
    }
}

impl ScheddAnswer {
    fn fetch(tools: &Tools, address: &Address, names: &[&str]) -> Result<Self> {
        let counters = tools.counters(address, COMMAND_TIMEOUT)?;
        let values = tools.running_values(address, names, COMMAND_TIMEOUT)?;
        Ok(Self { counters, values })
    }
}

fn count_shadows(schedd: Identity) -> usize {
    schedd
        .children()
        .into_iter()
        .filter_map(|pid| Identity::of(pid)?.name())
        .filter(|name| name == "condor_shadow")
        .count()
}
