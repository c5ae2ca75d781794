//! Finding the daemons of one config, and having their master stop and start them.

use std::{
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

use crate::{
    condor::{self, Address, Tools},
    config::{self, Config},
    host::process::{self, Identity},
    site::{self, Landmarks, Site},
    sys::{
        files::{self, resolve},
        progress::Progress,
    },
    units::KIB,
};

/// After 300 s the master kills a daemon that has not stopped.
const STOP_WITHIN: Duration = Duration::from_secs(330);
/// A stop cannot be called off, so it is worth a moment even after Ctrl-C.
const LEAST_WAIT: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Daemons<'a> {
    site: &'a Site,
    tools: &'a Tools,
    landmarks: Landmarks,
    master_address: Option<PathBuf>,
    master_log: Option<PathBuf>,
    account: Option<u32>,
    /// The master refused the very first stop, so there is nothing to start again.
    was_refused: Option<bool>,
    stopping: Option<Identity>,
}

impl<'a> Daemons<'a> {
    pub fn of(site: &'a Site, config: &Config) -> Result<Self> {
        let master_address = config.likely("MASTER_ADDRESS_FILE").map(PathBuf::from);
        Ok(Self {
            site,
            tools: site.tools()?,
            landmarks: Landmarks::of(config),
            master_address,
            master_log: config.likely("MASTER_LOG").map(PathBuf::from),
            account: site::daemon_account(config).map(|account| account.uid),
            was_refused: None,
            stopping: None,
        })
    }

    /// Whether this entry of DAEMON_LIST runs condor_schedd.
    pub fn is_a_schedd(config: &Config, name: &str) -> bool {
        config.likely(name).is_some_and(|program| program.ends_with("condor_schedd"))
    }

    /// The schedds in DAEMON_LIST besides the usual one, each with its local name. That is its entry's name, unless
    /// its arguments say another.
    pub fn further_schedds(config: &Config) -> Vec<(String, String)> {
        let is_schedd = |name: &String| name != "SCHEDD" && Self::is_a_schedd(config, name);
        let with_local_name = |name: String| {
            let arguments = config.likely(&format!("{name}_ARGS")).unwrap_or_default().replace('"', " ");
            let given = arguments.split_whitespace().skip_while(|word| *word != "-local-name").nth(1);
            let local = given.unwrap_or(&name).to_ascii_uppercase();
            (name, local)
        };
        config.list("DAEMON_LIST").into_iter().filter(is_schedd).map(with_local_name).collect()
    }

    /// This schedd's entry in DAEMON_LIST.
    pub fn schedd_name(config: &Config) -> String {
        let Some(ours) = config.scope.local_name.as_ref().map(|name| name.to_ascii_uppercase()) else {
            return "SCHEDD".to_owned();
        };
        Self::further_schedds(config).into_iter().find(|(_, local)| *local == ours).map_or(ours, |(name, _)| name)
    }

    /// Whether the master's log says that it has ended since the master was last told to start it.
    pub fn has_exited(&self, name: &str) -> bool {
        let log = self.master_log.as_ref().and_then(|log| files::read_tail(log, 64 * KIB).ok()).unwrap_or_default();
        let told = log.rsplit_once(&format!(" command for {name}\n"));
        told.is_some_and(|(before, since)| {
            before.ends_with("DAEMON_ON") && since.contains(&format!("The {name} (pid "))
        })
    }

    /// Also one that has only just started, and has no file open yet.
    pub fn running(&self, name: &str) -> Option<Identity> {
        let helper = ["MASTER", "NEGOTIATOR", "JOB_ROUTER"].contains(&name);
        let program = if helper { format!("condor_{}", name.to_ascii_lowercase()) } else { "condor_schedd".to_owned() };
        let local_name = self.site.options.local_name.as_deref().filter(|_| !helper);
        let found = process::daemons(&program).into_iter().find(|daemon| {
            let Ok(named) = daemon.variable("CONDOR_CONFIG") else { return false };
            let root = named.map(PathBuf::from).or_else(config::locate_by_default);
            // Not one in a container, nor a user's own.
            let is_ours = daemon.shares_our_root()
                && daemon.owner().is_some_and(|owner| owner == 0 || Some(owner) == self.account);
            is_ours
                && root.is_some_and(|root| resolve(&root) == resolve(&self.site.root))
                && daemon.argument_after("-local-name").map(|name| name.to_ascii_uppercase())
                    == local_name.map(str::to_ascii_uppercase)
        });
        found.or_else(|| (!helper).then(|| self.landmarks.process()).flatten())
    }

    fn master(&self) -> Result<Address> {
        let file = self.master_address.as_deref().unwrap_or(Path::new(""));
        Address::read(file).with_context(|| {
            format!("cannot find the master by {}. Stop the schedd yourself, and try again", file.display())
        })
    }

    /// Also keeps the master from starting them again, for as long as that master lives.
    pub fn stop(&mut self, names: &[String], may_give_up: bool, progress: &Progress) -> Result<()> {
        let started = Instant::now();
        for name in names {
            progress.say(&format!("Stopping {name}"));
            let before = self.running(name);
            let told = self.master().and_then(|master| self.tools.switch(&master, name, false, PATIENCE));
            if told.is_err() && before.is_none() {
                continue;
            }
            let is_refusal = told.as_ref().is_err_and(|error| !condor::is_timeout(error));
            self.was_refused.get_or_insert(is_refusal);
            told?;
            self.stopping = before;
            while let Some(daemon) = before.filter(|daemon| daemon.is_alive()).or_else(|| self.running(name)) {
                let gives_up = may_give_up && progress.is_cancelled() && started.elapsed() > LEAST_WAIT;
                ensure!(!gives_up, "interrupted while waiting for {name} to stop");
                ensure!(
                    started.elapsed() < STOP_WITHIN,
                    "{name} (pid {}) did not stop in {} s",
                    daemon.pid,
                    STOP_WITHIN.as_secs()
                );
                thread::sleep(Duration::from_millis(10));
            }
            // Until the master has reaped it, a start would be taken for a restart after a crash, and delayed.
            let reaped_by = Instant::now() + Duration::from_secs(2);
            while before.is_some_and(|daemon| daemon.proc_file("").exists()) && Instant::now() < reaped_by {
                thread::sleep(Duration::from_millis(2));
            }
        }
        Ok(())
    }

    pub fn is_still_stopping(&self) -> bool {
        self.stopping.is_some_and(Identity::is_alive)
    }

    /// False if there is no master. The next one will start them by itself.
    pub fn start(&self, names: &[String], progress: &Progress) -> Result<bool> {
        let names = if self.was_refused == Some(true) { &[] } else { names };
        for name in names {
            progress.say(&format!("Starting {name}"));
            match self.master().and_then(|master| self.tools.switch(&master, name, true, PATIENCE)) {
                Err(_) if self.running("MASTER").is_none() => return Ok(false),
                told => told.with_context(|| format!("cannot start {name}. Run `condor_on -daemon {name}`"))?,
            }
        }
        Ok(!names.is_empty())
    }
}
