//! Finding the daemons of one config, and having their master stop and start them.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::htcondor;
use crate::htcondor::config::Config;
use crate::htcondor::site::{ScheddLocator, Site};
use crate::htcondor::{Address, Tools, config, knob, site};
use crate::os::files;
use crate::os::files::resolve;
use crate::os::host::process;
use crate::os::host::process::Identity;
use crate::os::progress::Progress;
use crate::os::units::KIB;

/// The daemons besides the schedd that a move deals with. Any other name is that of a schedd.
const OTHER_DAEMONS: [&str; 3] = ["MASTER", "NEGOTIATOR", "JOB_ROUTER"];
const MASTER_LOG_TAIL_BYTES: u64 = 64 * KIB;

/// The limit for one run of `condor_on` or `condor_off`.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);
/// The limit for stopping all the daemons. After 300 s the master kills a daemon that has not
/// stopped.
const STOP_TIMEOUT: Duration = Duration::from_secs(330);
const STOP_POLL_INTERVAL: Duration = Duration::from_millis(10);
/// How long to wait for the master to reap a daemon that has exited.
const REAP_TIMEOUT: Duration = Duration::from_secs(2);
const REAP_POLL_INTERVAL: Duration = Duration::from_millis(2);
/// How long a stop or a start is waited for even after Ctrl-C, since neither can be cancelled.
pub const MIN_WAIT: Duration = Duration::from_secs(5);

/// What came of asking for a start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StartResult {
    /// The master was told to start the daemons.
    Requested,
    NothingWasStopped,
    /// The master is not running. The next one will start the daemons by itself.
    NoMaster,
}

/// What came of the first request to stop a daemon.
#[derive(Clone, Copy, PartialEq)]
enum FirstStop {
    NotAsked,
    /// The master did not take the request, so there is nothing to start again.
    Refused,
    /// The master took the request, or may have taken it before a timeout.
    Requested,
}

/// The daemons of one config, with what this run has asked of their master so far.
///
/// A daemon is named as in `DAEMON_LIST`.
#[derive(Clone)]
pub struct Daemons {
    site: Site,
    tools: Tools,
    locator: ScheddLocator,
    master_address_file: Option<PathBuf>,
    master_log: Option<PathBuf>,
    daemon_uid: Option<u32>,
    first_stop: FirstStop,
    /// The process that was last told to stop.
    stopping: Option<Identity>,
}

impl Daemons {
    pub fn of(site: &Site, config: &Config) -> Result<Self> {
        Ok(Self {
            site: site.clone(),
            tools: site.tools()?.clone(),
            locator: ScheddLocator::of(config),
            master_address_file: config
                .best_guess(knob::MASTER_ADDRESS_FILE)
                .map(PathBuf::from),
            master_log: config.best_guess(&knob::MASTER_LOG).map(PathBuf::from),
            daemon_uid: site::daemon_account(config).map(|account| account.uid),
            first_stop: FirstStop::NotAsked,
            stopping: None,
        })
    }

    /// Whether MasterLog says that the daemon `name` has exited since the master was last told to
    /// start it.
    pub fn has_exited_since_its_start(&self, name: &str) -> bool {
        let Some(master_log) = &self.master_log else {
            return false;
        };
        let log = files::read_tail(master_log, MASTER_LOG_TAIL_BYTES).unwrap_or_default();
        let Some((before, since)) = log.rsplit_once(&format!(" command for {name}\n")) else {
            return false;
        };
        let last_command_was_a_start = before.ends_with("DAEMON_ON");
        last_command_was_a_start && since.contains(&format!("The {name} (pid "))
    }

    /// Finds the process of the daemon `name`, even if it has only just started and has no file
    /// open yet.
    pub fn find_running(&self, name: &str) -> Option<Identity> {
        if OTHER_DAEMONS.contains(&name) {
            let program = format!("condor_{}", name.to_ascii_lowercase());
            return self.find_process(&program, None);
        }
        let local_name = self.site.options.local_name.as_deref();
        self.find_process("condor_schedd", local_name)
            .or_else(|| self.locator.process())
    }

    fn find_process(&self, program: &str, local_name: Option<&str>) -> Option<Identity> {
        process::daemons(program)
            .into_iter()
            .find(|daemon| self.runs_on_this_config(*daemon) && has_local_name(*daemon, local_name))
    }

    /// Whether a daemon belongs to this config, and not to another config, a container or a user's
    /// personal pool.
    fn runs_on_this_config(&self, daemon: Identity) -> bool {
        let Ok(named_root_file) = daemon.environment_variable("CONDOR_CONFIG") else {
            return false;
        };
        let root_file = match named_root_file {
            Some(path) => Some(PathBuf::from(path)),
            None => config::locate_by_default(),
        };
        let is_trusted_owner = |uid: u32| uid == 0 || Some(uid) == self.daemon_uid;

        daemon.shares_our_root()
            && daemon.owner().is_some_and(is_trusted_owner)
            && root_file.is_some_and(|file| resolve(&file) == resolve(&self.site.root))
    }

    /// Has the master stop these daemons one by one, and waits for each to exit.
    ///
    /// The master then keeps them stopped until it is told otherwise, or until it is restarted
    /// itself.
    pub fn stop(&mut self, names: &[String], progress: &Progress) -> Result<()> {
        let started = Instant::now();
        for name in names {
            progress.say(&format!("Stopping {name}"));
            let process = self.find_running(name);
            let request = self.condor_off(name);
            if request.is_err() && process.is_none() {
                continue;
            }

            if self.first_stop == FirstStop::NotAsked {
                self.first_stop = match &request {
                    Err(error) if !htcondor::is_timeout(error) => FirstStop::Refused,
                    _ => FirstStop::Requested,
                };
            }
            request?;

            self.stopping = process;
            self.wait_until_stopped(name, started, progress)?;
            if let Some(process) = process {
                wait_until_reaped(process);
            }
        }
        Ok(())
    }

    /// Waits until no process of the daemon `name` is left. The timeouts count from `started`.
    fn wait_until_stopped(&self, name: &str, started: Instant, progress: &Progress) -> Result<()> {
        let mut heartbeat = progress.heartbeat();
        while let Some(Identity { pid, .. }) = self.remaining_process(name) {
            heartbeat.say(|seconds| {
                format!(
                    "{name} (PID {pid}) is still stopping after {seconds} s. Ctrl-C cancels the \
                     change"
                )
            });
            let gives_up = progress.is_cancelled() && started.elapsed() > MIN_WAIT;
            ensure!(!gives_up, "interrupted while waiting for {name} to stop");
            ensure!(
                started.elapsed() < STOP_TIMEOUT,
                "{name} (PID {pid}) did not stop in {} s",
                STOP_TIMEOUT.as_secs()
            );
            thread::sleep(STOP_POLL_INTERVAL);
        }
        Ok(())
    }

    /// Returns the process that was told to stop while it lives, and after that any other process
    /// of the daemon `name`.
    fn remaining_process(&self, name: &str) -> Option<Identity> {
        if self.is_still_stopping() {
            self.stopping
        } else {
            self.find_running(name)
        }
    }

    /// Whether the process that was last told to stop is still alive.
    pub fn is_still_stopping(&self) -> bool {
        self.stopping.is_some_and(Identity::is_alive)
    }

    /// Has the master start these daemons, and does not wait for them.
    pub fn start(&self, names: &[String], progress: &Progress) -> Result<StartResult> {
        if names.is_empty() || self.first_stop == FirstStop::Refused {
            return Ok(StartResult::NothingWasStopped);
        }
        for name in names {
            progress.say(&format!("Starting {name}"));
            let request = self.condor_on(name);
            if request.is_err() && self.find_running("MASTER").is_none() {
                return Ok(StartResult::NoMaster);
            }
            request
                .with_context(|| format!("cannot start {name}. Run `condor_on -daemon {name}`"))?;
        }
        Ok(StartResult::Requested)
    }

    fn condor_on(&self, name: &str) -> Result<()> {
        let master = self.master_address()?;
        self.tools
            .set_daemon_running(&master, name, true, COMMAND_TIMEOUT)
    }

    fn condor_off(&self, name: &str) -> Result<()> {
        let master = self.master_address()?;
        self.tools
            .set_daemon_running(&master, name, false, COMMAND_TIMEOUT)
    }

    fn master_address(&self) -> Result<Address> {
        let file = self.master_address_file.as_deref().unwrap_or(Path::new(""));
        Address::read(file).with_context(|| {
            format!(
                "cannot find the master by its address file {}. Stop the schedd yourself, and try \
                 again",
                file.display()
            )
        })
    }
}

/// Whether a daemon was started with this `-local-name`, or with none if `local_name` is `None`.
fn has_local_name(daemon: Identity, local_name: Option<&str>) -> bool {
    let actual = daemon.argument_after("-local-name");
    actual.as_deref().map(str::to_ascii_uppercase) == local_name.map(str::to_ascii_uppercase)
}

/// Waits briefly for the master to reap a process that has exited. Until then the master would take
/// a start for a restart after a crash, and delay it.
fn wait_until_reaped(process: Identity) {
    let deadline = Instant::now() + REAP_TIMEOUT;
    while process.proc_file("").exists() && Instant::now() < deadline {
        thread::sleep(REAP_POLL_INTERVAL);
    }
}
