//! One schedd on this host: its config, HTCondor's tools, and how to reach it.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};

use crate::htcondor::config::{Builtins, Config, Request, Scope};
use crate::htcondor::release::Release;
use crate::htcondor::{Address, Tools, config, knob};
use crate::os;
use crate::os::background;
use crate::os::host::accounts::Account;
use crate::os::host::process;
use crate::os::host::process::Identity;

/// How long a healthy file system could need to answer.
pub const DISK_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub config: Option<PathBuf>,
    pub local_name: Option<String>,
    /// A schedd on another host, and the collector that knows it.
    pub name: Option<String>,
    pub pool: Option<String>,
    pub offline: bool,
    pub release: Option<Release>,
}

#[derive(Clone)]
pub struct Site {
    pub root: PathBuf,
    pub options: Options,
    tools: Option<Tools>,
    builtins: Arc<Builtins>,
}

impl Site {
    /// Finds the config and reads it, even one that HTCondor would reject.
    pub fn open(options: &Options) -> Result<(Self, Config)> {
        let root = match config::locate(options.config.as_deref()) {
            // The tools can ask a pool without a config of their own.
            Err(_) if options.pool.is_some() && options.config.is_none() => "ONLY_ENV".into(),
            located => located?,
        };
        let builtins = Arc::new(Builtins::offline(options.release, environment()));
        let mut site = Self {
            root,
            options: options.clone(),
            tools: None,
            builtins,
        };
        if !options.offline {
            site.tools = site.find_tools()?;
            site.judge_for(options.release)?;
        }
        let mut config = site.read()?;
        if !options.offline && options.release.is_none() {
            let locator = site.locator(&config);
            let running = match options.name {
                Some(_) => locator.address()?.release,
                None => background::with_timeout(DISK_TIMEOUT / 4, move || {
                    locator.address().ok()?.release
                })
                .flatten(),
            };
            if running.is_some() && running != site.release() {
                site.judge_for(running)?;
                config = site.read()?;
            }
        }
        Ok((site, config))
    }

    /// As [`Site::open`], for work that makes no sense on a config that HTCondor cannot read.
    pub fn open_sound(options: &Options) -> Result<(Self, Config)> {
        let (site, config) = Self::open(options)?;
        match config.fatal_problem() {
            Some(problem) => bail!("HTCondor cannot read this config. {problem}"),
            None => Ok((site, config)),
        }
    }

    /// A config on its own, which not even `_CONDOR_` variables can lead elsewhere.
    pub fn isolated(options: &Options) -> Result<Self> {
        let builtins = Arc::new(Builtins::offline(options.release, BTreeMap::new()));
        Ok(Self {
            root: config::locate(options.config.as_deref())?,
            options: options.clone(),
            tools: None,
            builtins,
        })
    }

    /// The release of the programs on PATH, where there is no config to go by.
    pub fn installed_release(options: &Options) -> Option<Release> {
        Tools::find(Path::new("ONLY_ENV"), None, Vec::new())
            .filter(|_| !options.offline)?
            .release()
    }

    fn find_tools(&self) -> Result<Option<Tools>> {
        let find =
            |fallbacks| Tools::find(&self.root, self.options.local_name.as_deref(), fallbacks);
        if let Some(tools) = find(Vec::new()) {
            return Ok(Some(tools));
        }
        let config = self.read()?;
        let named = |knob: &str, below: &str| Some(Path::new(&config.likely(knob)?).join(below));
        let places = [
            named(knob::BIN, ""),
            named(knob::SBIN, ""),
            named(knob::RELEASE_DIR, "bin"),
            named(knob::RELEASE_DIR, "sbin"),
        ];
        Ok(find(places.into_iter().flatten().collect()))
    }

    fn judge_for(&mut self, release: Option<Release>) -> Result<()> {
        self.builtins = Arc::new(match &self.tools {
            Some(tools) => Builtins::installed(tools, release, environment())?,
            None => Builtins::offline(release, environment()),
        });
        Ok(())
    }

    /// `None` if nothing here says which release this is.
    pub fn release(&self) -> Option<Release> {
        self.builtins.release()
    }

    pub fn tools(&self) -> Result<&Tools> {
        if self.options.offline {
            bail!(
                "this needs the running schedd, and --offline reads only files. Leave out \
                 --offline."
            );
        }
        self.tools.as_ref().context(
            "found no HTCondor programs: condor_config_val is neither on PATH nor in the config's \
             BIN. Add their folder to PATH, or try `condor-tune --demo`.",
        )
    }

    pub fn locator(&self, config: &Config) -> ScheddLocator {
        match self.options.name.clone().zip(self.tools.clone()) {
            Some((name, tools)) => ScheddLocator {
                remote: Some((tools, name, self.options.pool.clone())),
                ..ScheddLocator::default()
            },
            None => ScheddLocator::of(config),
        }
    }

    pub fn scope(&self) -> Scope {
        Scope::schedd(self.options.local_name.clone())
    }

    /// The config as the schedd would read it now.
    pub fn read(&self) -> Result<Config> {
        let mut config = self.read_as(self.scope(), None)?;
        if let Some(tools) = self
            .tools
            .as_ref()
            .filter(|_| config.needs_second_opinion() && config.fatal_problem().is_none())
        {
            // If the tool fails too, the values stay unresolved, with their reasons.
            tools.dump().map(|dump| config.adopt(dump)).ok();
        }
        Ok(config)
    }

    /// By our own reader alone: as another program would see it, or with one file changed.
    pub fn read_as(&self, scope: Scope, pretend: Option<(&Path, Option<&str>)>) -> Result<Config> {
        Request {
            root: &self.root,
            scope,
            builtins: self.builtins.clone(),
            pretend: pretend.as_slice(),
        }
        .read()
    }
}

/// The account that the daemons write their files as.
pub fn daemon_account(config: &Config) -> Option<Account> {
    let (ids, root) = (
        std::env::var("CONDOR_IDS")
            .ok()
            .or_else(|| config.likely(knob::CONDOR_IDS)),
        config.root.clone(),
    );
    background::with_timeout(DISK_TIMEOUT, move || {
        Account::of_daemons(ids.as_deref(), &root)
    })
    .flatten()
}

fn environment() -> BTreeMap<String, String> {
    std::env::vars_os()
        .map(|(name, value)| {
            (
                name.to_string_lossy().into(),
                value.to_string_lossy().into(),
            )
        })
        .collect()
}

/// The files by which a running schedd is recognised. Looking at them hangs on a dead mount.
#[derive(Clone, Debug, Default)]
pub struct ScheddLocator {
    /// One on another host is known only by its name, in a pool.
    remote: Option<(Tools, String, Option<String>)>,
    address_file: Option<PathBuf>,
    queue_log: Option<PathBuf>,
    daemon_log: Option<PathBuf>,
}

impl ScheddLocator {
    pub fn of(config: &Config) -> Self {
        let path = |name: &str| config.likely(name).map(|text| PathBuf::from(text.trim()));
        Self {
            address_file: match &config.scope.local_name {
                // A named schedd heeds only its own prefix here. The plain knob leads to another
                // schedd.
                Some(name) => path(&format!("{name}.SCHEDD_ADDRESS_FILE")),
                None => path(&knob::SCHEDD_ADDRESS_FILE)
                    .or_else(|| Some(path(&knob::SPOOL)?.join(".schedd_address"))),
            },
            remote: None,
            queue_log: path(&knob::JOB_QUEUE_LOG),
            daemon_log: path(&knob::SCHEDD_LOG),
        }
    }

    pub fn is_remote(&self) -> bool {
        self.remote.is_some()
    }

    pub fn address(&self) -> Result<Address> {
        if let Some((tools, name, pool)) = &self.remote {
            return tools.find_schedd(name, pool.as_deref());
        }
        let file = self.address_file.as_ref().context(
            "the config gives this schedd no address file, so it cannot be found. With \
             --local-name NAME, set NAME.SCHEDD_ADDRESS_FILE",
        )?;
        Address::read(file).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => anyhow!(Stopped(file.clone())),
            _ => anyhow!(
                "cannot read the schedd's address in {}: {error}",
                file.display()
            ),
        })
    }

    /// Tries the paths as they are written first, which needs no file system.
    pub fn process(&self) -> Option<Identity> {
        let written: Vec<PathBuf> = self
            .queue_log
            .iter()
            .chain(&self.daemon_log)
            .cloned()
            .collect();
        process::find_schedd(&written, None).or_else(|| {
            let resolved: Vec<PathBuf> = written
                .iter()
                .map(|path| os::files::resolve(path))
                .collect();
            process::find_schedd(&resolved, self.daemon_log.as_deref())
        })
    }

    /// The address and the process, without waiting long for a dead mount.
    pub fn schedd(&self) -> Result<(Address, Option<Identity>)> {
        let locator = self.clone();
        background::with_timeout(DISK_TIMEOUT, move || {
            Ok((locator.address()?, locator.process()))
        })
        .context("the file system that holds the schedd's address file or log does not answer")?
    }
}

/// The folders that a startd on this host empties whenever it starts.
pub fn execute_folders(config: &Config) -> Vec<PathBuf> {
    if !config
        .list(knob::DAEMON_LIST)
        .iter()
        .any(|daemon| daemon.eq_ignore_ascii_case("STARTD"))
    {
        return Vec::new();
    }
    let written = config
        .last_assignments()
        .into_iter()
        .map(|line| line.name.to_ascii_uppercase());
    let of_slots = written.filter(|name| name.starts_with("SLOT") && name.ends_with("_EXECUTE"));
    let names = [knob::EXECUTE.to_owned()].into_iter().chain(of_slots);
    names
        .filter_map(|name| config.likely(&name))
        .map(PathBuf::from)
        .filter(|path| path.is_absolute())
        .collect()
}

/// There is no address file, so no schedd runs with this config.
#[derive(Debug)]
pub struct Stopped(PathBuf);

impl std::fmt::Display for Stopped {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            out,
            "the schedd is not running: there is no {}",
            self.0.display()
        )
    }
}

impl std::error::Error for Stopped {}
