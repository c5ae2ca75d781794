//! Finding the daemons of one config, and having their master stop and start them.

use std::{
    cell::Cell,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

use crate::{
    condor::{self, Address, Tools},
    config::{self, Config},
    host::process::{self, Identity},
    site::{Landmarks, Site},
    sys::{files::resolve, progress::Progress},
};

/// After 300 s the master kills a daemon that has not stopped.
const STOP_WITHIN: Duration = Duration::from_secs(330);
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Daemons<'a> {
    site: &'a Site,
    tools: &'a Tools,
    landmarks: Landmarks,
    master_address: Option<PathBuf>,
    /// The master refused the very first stop, so there is nothing to start again.
    was_refused: Cell<Option<bool>>,
}

impl<'a> Daemons<'a> {
    pub fn of(site: &'a Site, config: &Config) -> Result<Self> {
        let master_address = config.likely("MASTER_ADDRESS_FILE").map(PathBuf::from);
        Ok(Self {
            site,
            tools: site.tools()?,
            landmarks: Landmarks::of(config),
            master_address,
            was_refused: Cell::default(),
        })
    }

    /// The master gives a second schedd its entry's name as its local name, unless its arguments say another.
    pub fn schedd_name(config: &Config) -> String {
        let Some(local) = &config.scope.local_name else { return "SCHEDD".to_owned() };
        let is_given = |name: &String| {
            let arguments = config.likely(&format!("{name}_ARGS")).unwrap_or_default().replace('"', " ");
            let mut words = arguments.split_whitespace().skip_while(|word| *word != "-local-name");
            words.nth(1).is_some_and(|given| given.eq_ignore_ascii_case(local))
        };
        config.list("DAEMON_LIST").into_iter().find(is_given).unwrap_or_else(|| local.to_ascii_uppercase())
    }

    /// Also one that has only just started, and has no file open yet.
    pub fn running(&self, name: &str) -> Option<Identity> {
        let helper = ["MASTER", "NEGOTIATOR", "JOB_ROUTER"].contains(&name);
        let program = if helper { format!("condor_{}", name.to_ascii_lowercase()) } else { "condor_schedd".to_owned() };
        let local_name = self.site.options.local_name.as_deref().filter(|_| !helper);
        let found = process::daemons(&program).into_iter().find(|daemon| {
            let Ok(named) = daemon.variable("CONDOR_CONFIG") else { return false };
            let root = named.map(PathBuf::from).or_else(config::locate_by_default);
            root.is_some_and(|root| resolve(&root) == resolve(&self.site.root))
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
    pub fn stop(&self, names: &[String], progress: &Progress) -> Result<()> {
        let started = Instant::now();
        for name in names {
            progress.say(&format!("Stopping {name}"));
            let before = self.running(name);
            let told = self.master().and_then(|master| self.tools.switch(&master, name, false, PATIENCE));
            if told.is_err() && before.is_none() {
                continue;
            }
            let is_refusal = told.as_ref().is_err_and(|error| !condor::is_timeout(error));
            self.was_refused.set(self.was_refused.get().or(Some(is_refusal)));
            told?;
            while let Some(daemon) = before.filter(|daemon| daemon.is_alive()).or_else(|| self.running(name)) {
                ensure!(!progress.is_cancelled(), "interrupted while waiting for {name} to stop");
                ensure!(
                    started.elapsed() < STOP_WITHIN,
                    "{name} (pid {}) did not stop in {} s",
                    daemon.pid,
                    STOP_WITHIN.as_secs()
                );
                thread::sleep(Duration::from_millis(10));
            }
        }
        Ok(())
    }

    /// False if there is no master. The next one will start them by itself.
    pub fn start(&self, names: &[String], progress: &Progress) -> Result<bool> {
        let names = if self.was_refused.get() == Some(true) { &[] } else { names };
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
