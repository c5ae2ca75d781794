//! Finding a running schedd: its address, and its process.

use std::path::PathBuf;
use std::{fmt, io};

use anyhow::{Context, Result, anyhow};

use super::DISK_TIMEOUT;
use crate::htcondor::config::Config;
use crate::htcondor::{Address, Tools, knob};
use crate::os::host::process::{self, Identity};
use crate::os::{background, files};

/// The name of the address file in SPOOL, where the config names no other file.
const DEFAULT_ADDRESS_FILE: &str = ".schedd_address";

/// Finds a running schedd, by its files or through a collector. Looking at the files hangs on a
/// dead mount.
#[derive(Clone, Debug, Default)]
pub struct ScheddLocator {
    remote: Option<RemoteSchedd>,
    address_file: Option<PathBuf>,
    queue_log: Option<PathBuf>,
    daemon_log: Option<PathBuf>,
}

/// A schedd on another host, which is known only by its name in a pool.
#[derive(Clone, Debug)]
struct RemoteSchedd {
    tools: Tools,
    name: String,
    pool: Option<String>,
}

impl ScheddLocator {
    /// Creates a locator for the schedd that runs on this host with `config`.
    pub fn of(config: &Config) -> Self {
        Self {
            remote: None,
            address_file: address_file(config),
            queue_log: configured_path(config, &knob::JOB_QUEUE_LOG),
            daemon_log: configured_path(config, &knob::SCHEDD_LOG),
        }
    }

    /// Creates a locator for a schedd on another host.
    pub(super) fn remote(tools: &Tools, name: &str, pool: Option<&str>) -> Self {
        let schedd = RemoteSchedd {
            tools: tools.clone(),
            name: name.to_owned(),
            pool: pool.map(str::to_owned),
        };
        Self {
            remote: Some(schedd),
            ..Self::default()
        }
    }

    pub fn is_remote(&self) -> bool {
        self.remote.is_some()
    }

    /// Finds the schedd's address. If the address file is missing, the error is a
    /// [`ScheddNotRunning`].
    pub fn address(&self) -> Result<Address> {
        if let Some(remote) = &self.remote {
            return remote
                .tools
                .find_schedd(&remote.name, remote.pool.as_deref());
        }

        let file = self.address_file.as_ref().context(
            "the config gives this schedd no address file, so the schedd cannot be found. Set \
             SCHEDD_ADDRESS_FILE in the config, or NAME.SCHEDD_ADDRESS_FILE if you use \
             --local-name NAME",
        )?;
        match Address::read(file) {
            Ok(address) => Ok(address),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err(anyhow!(ScheddNotRunning {
                    address_file: file.clone()
                }))
            }
            Err(error) => {
                let file = file.display();
                Err(anyhow!(
                    "cannot read the schedd's address in {file}: {error}"
                ))
            }
        }
    }

    /// Finds the schedd's process, by the logs that it has open or writes to.
    pub fn process(&self) -> Option<Identity> {
        // The paths as they are written come first, because that needs no filesystem but /proc.
        let logs = [&self.queue_log, &self.daemon_log];
        let as_written: Vec<PathBuf> = logs.into_iter().flatten().cloned().collect();
        if let Some(schedd) = process::find_schedd(&as_written, None) {
            return Some(schedd);
        }

        let resolved: Vec<PathBuf> = as_written.iter().map(|log| files::resolve(log)).collect();
        process::find_schedd(&resolved, self.daemon_log.as_deref())
    }

    /// Finds both the address and the process, without waiting long for a dead mount.
    pub fn address_and_process(&self) -> Result<(Address, Option<Identity>)> {
        let locator = self.clone();
        let find = move || Ok((locator.address()?, locator.process()));
        background::with_timeout(DISK_TIMEOUT, find).context(
            "the filesystem of the schedd's address file or log does not answer. Check its mount",
        )?
    }
}

fn address_file(config: &Config) -> Option<PathBuf> {
    if let Some(local_name) = &config.scope.local_name {
        // A named schedd reads this knob only with its own prefix. The plain knob leads to another
        // schedd.
        return configured_path(config, &format!("{local_name}.SCHEDD_ADDRESS_FILE"));
    }
    if let Some(file) = configured_path(config, &knob::SCHEDD_ADDRESS_FILE) {
        return Some(file);
    }
    let spool = configured_path(config, &knob::SPOOL)?;
    Some(spool.join(DEFAULT_ADDRESS_FILE))
}

fn configured_path(config: &Config, knob: &str) -> Option<PathBuf> {
    Some(config.best_guess(knob)?.trim().into())
}

/// The error that there is no address file, which means that no schedd runs with this config.
#[derive(Debug)]
pub struct ScheddNotRunning {
    address_file: PathBuf,
}

impl fmt::Display for ScheddNotRunning {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.address_file.display();
        write!(out, "the schedd is not running: there is no {file}")
    }
}

impl std::error::Error for ScheddNotRunning {}
