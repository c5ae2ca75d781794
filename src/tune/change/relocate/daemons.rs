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

/// After 300 s the master kills a daemon that has not stopped.
const STOP_WITHIN: Duration = Duration::from_secs(330);
/// A stop or a start cannot be called off, so it is worth a moment even after Ctrl-C.
pub const LEAST_WAIT: Duration = Duration::from_secs(5);
const TIMEOUT: Duration = Duration::from_secs(30);

/// What came of asking for a start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    Ordered,
    NothingWasStopped,
    /// The next master will start them by itself.
    NoMaster,
}

#[derive(Clone, Copy, PartialEq)]
enum FirstStop {
    NotAsked,
    /// So there is nothing to start again.
    Refused,
    Ordered,
}

#[derive(Clone)]
pub struct Daemons {
    site: Site,
    tools: Tools,
    locator: ScheddLocator,
    master_address: Option<PathBuf>,
    master_log: Option<PathBuf>,
    account: Option<u32>,
    first_stop: FirstStop,
    stopping: Option<Identity>,
}

impl Daemons {
    pub fn of(site: &Site, config: &Config) -> Result<Self> {
        Ok(Self {
            site: site.clone(),
            tools: site.tools()?.clone(),
            locator: ScheddLocator::of(config),
            master_address: config.likely(knob::MASTER_ADDRESS_FILE).map(PathBuf::from),
            master_log: config.likely(&knob::MASTER_LOG).map(PathBuf::from),
            account: site::daemon_account(config).map(|account| account.uid),
            first_stop: FirstStop::NotAsked,
            stopping: None,
        })
    }

    /// Whether the master's log says that it has ended since the master was last told to start it.
    pub fn has_exited(&self, name: &str) -> bool {
        let log = self
            .master_log
            .as_ref()
            .and_then(|log| files::read_tail(log, 64 * KIB).ok())
            .unwrap_or_default();
        let told = log.rsplit_once(&format!(" command for {name}\n"));
        told.is_some_and(|(before, since)| {
            before.ends_with("DAEMON_ON") && since.contains(&format!("The {name} (pid "))
        })
    }

    /// Also one that has only just started, and has no file open yet.
    pub fn running(&self, name: &str) -> Option<Identity> {
        let helper = ["MASTER", "NEGOTIATOR", "JOB_ROUTER"].contains(&name);
        let program = if helper {
            format!("condor_{}", name.to_ascii_lowercase())
        } else {
            "condor_schedd".to_owned()
        };
        let local_name = self.site.options.local_name.as_deref().filter(|_| !helper);
        let found = process::daemons(&program).into_iter().find(|daemon| {
            let Ok(named) = daemon.variable("CONDOR_CONFIG") else {
                return false;
            };
            let root = named.map(PathBuf::from).or_else(config::locate_by_default);
            // Not one in a container, nor a user's own.
            let is_ours = daemon.shares_our_root()
                && daemon
                    .owner()
                    .is_some_and(|owner| owner == 0 || Some(owner) == self.account);
            is_ours
                && root.is_some_and(|root| resolve(&root) == resolve(&self.site.root))
                && daemon
                    .argument_after("-local-name")
                    .map(|name| name.to_ascii_uppercase())
                    == local_name.map(str::to_ascii_uppercase)
        });
        found.or_else(|| (!helper).then(|| self.locator.process()).flatten())
    }

    fn master(&self) -> Result<Address> {
        let file = self.master_address.as_deref().unwrap_or(Path::new(""));
        Address::read(file).with_context(|| {
            format!(
                "cannot find the master by {}. Stop the schedd yourself, and try again",
                file.display()
            )
        })
    }

    /// Also keeps the master from starting them again, for as long as that master lives.
    pub fn stop(&mut self, names: &[String], progress: &Progress) -> Result<()> {
        let started = Instant::now();
        for name in names {
            progress.say(&format!("Stopping {name}"));
            let before = self.running(name);
            let told = self
                .master()
                .and_then(|master| self.tools.switch(&master, name, false, TIMEOUT));
            if told.is_err() && before.is_none() {
                continue;
            }
            let is_refusal = told
                .as_ref()
                .is_err_and(|error| !htcondor::is_timeout(error));
            if self.first_stop == FirstStop::NotAsked {
                self.first_stop = if is_refusal {
                    FirstStop::Refused
                } else {
                    FirstStop::Ordered
                };
            }
            told?;
            self.stopping = before;
            let mut heartbeat = progress.heartbeat();
            while let Some(daemon) = before
                .filter(|daemon| daemon.is_alive())
                .or_else(|| self.running(name))
            {
                heartbeat.say(|seconds| {
                    format!(
                        "{name} (pid {}) is still stopping after {seconds} s. Ctrl-C calls the \
                         change off",
                        daemon.pid
                    )
                });
                let gives_up = progress.is_cancelled() && started.elapsed() > LEAST_WAIT;
                ensure!(!gives_up, "interrupted while waiting for {name} to stop");
                ensure!(
                    started.elapsed() < STOP_WITHIN,
                    "{name} (pid {}) did not stop in {} s",
                    daemon.pid,
                    STOP_WITHIN.as_secs()
                );
                thread::sleep(Duration::from_millis(10));
            }
            // Until the master has reaped it, a start would be taken for a restart after a crash,
            // and delayed.
            let reaped_by = Instant::now() + Duration::from_secs(2);
            while before.is_some_and(|daemon| daemon.proc_file("").exists())
                && Instant::now() < reaped_by
            {
                thread::sleep(Duration::from_millis(2));
            }
        }
        Ok(())
    }

    pub fn is_still_stopping(&self) -> bool {
        self.stopping.is_some_and(Identity::is_alive)
    }

    pub fn start(&self, names: &[String], progress: &Progress) -> Result<Start> {
        if names.is_empty() || self.first_stop == FirstStop::Refused {
            return Ok(Start::NothingWasStopped);
        }
        for name in names {
            progress.say(&format!("Starting {name}"));
            match self
                .master()
                .and_then(|master| self.tools.switch(&master, name, true, TIMEOUT))
            {
                Err(_) if self.running("MASTER").is_none() => return Ok(Start::NoMaster),
                told => told.with_context(|| {
                    format!("cannot start {name}. Run `condor_on -daemon {name}`")
                })?,
            }
        }
        Ok(Start::Ordered)
    }
}
