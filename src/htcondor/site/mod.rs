//! One schedd on this host: its config, HTCondor's tools, and how to reach it.

mod locator;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
pub use locator::{ScheddLocator, ScheddNotRunning};

use crate::htcondor::config::{Builtins, Checkout, Config, ConfigRequest, ConfigScope};
use crate::htcondor::release::Release;
use crate::htcondor::tools::NO_CONFIG_FILES;
use crate::htcondor::{Tools, config, knob};
use crate::os::background;
use crate::os::host::accounts::Account;

/// How long a healthy filesystem could need to answer.
pub const DISK_TIMEOUT: Duration = Duration::from_secs(2);
/// The timeout for a look at a filesystem whose answer the caller can do without.
pub(super) const SHORT_DISK_TIMEOUT: Duration = Duration::from_millis(500);

/// The command-line options that say which schedd and which config are meant.
#[derive(Clone, Debug, Default)]
pub struct SiteOptions {
    /// The root config file, in place of the one that HTCondor would find.
    pub config: Option<PathBuf>,
    /// The directory below which every config file is looked for. It needs `offline`.
    pub checkout: Option<Checkout>,
    /// The local name of one of several schedds on this host.
    pub local_name: Option<String>,
    /// The name of a schedd on another host.
    pub name: Option<String>,
    /// The collector to ask, in place of the config's own.
    pub pool: Option<String>,
    /// Only files are read, and no HTCondor program is run.
    pub offline: bool,
    /// The release to read the config for, in place of the running or installed one.
    pub release: Option<Release>,
}

/// An HTCondor installation, as one schedd sees it.
#[derive(Clone)]
pub struct Site {
    /// The root config file. In a checkout, this is the path at which it would be installed.
    pub root: PathBuf,
    pub options: SiteOptions,
    /// `None` when offline, and where HTCondor is not installed.
    tools: Option<Tools>,
    builtins: Arc<Builtins>,
}

impl Site {
    /// Finds the config and reads it, even one that HTCondor would reject.
    pub fn open(options: &SiteOptions) -> Result<(Self, Config)> {
        let builtins = match options.checkout {
            Some(_) => Builtins::of_another_host(options.release, environment()),
            None => Builtins::offline(options.release, environment()),
        };
        let mut site = Self {
            root: locate_root_config(options)?,
            options: options.clone(),
            tools: None,
            builtins: Arc::new(builtins),
        };
        if !options.offline {
            site.tools = site.find_tools()?;
            site.load_builtins(options.release)?;
        }
        let mut config = site.read()?;

        // The schedd may run another release than the installed tools, as after an upgrade.
        let detects_release = !options.offline && options.release.is_none();
        if detects_release
            && let Some(running) = site.running_release(&config)?
            && site.release() != Some(running)
        {
            site.load_builtins(Some(running))?;
            config = site.read()?;
        }
        Ok((site, config))
    }

    /// Does what [`Site::open`] does, but fails on a config that HTCondor cannot read.
    pub fn open_valid(options: &SiteOptions) -> Result<(Self, Config)> {
        let (site, config) = Self::open(options)?;
        if let Some(problem) = config.fatal_problem() {
            bail!("HTCondor cannot read this config. {problem}");
        }
        Ok((site, config))
    }

    /// Opens a config on its own, without tools. Not even `_CONDOR_` variables can override it.
    pub fn isolated(options: &SiteOptions) -> Result<Self> {
        Ok(Self {
            root: config::locate(options.config.as_deref())?,
            options: options.clone(),
            tools: None,
            builtins: Arc::new(Builtins::offline(options.release, BTreeMap::new())),
        })
    }

    /// Returns the release of the programs on `PATH`, for use where there is no config to go by.
    pub fn installed_release(options: &SiteOptions) -> Option<Release> {
        if options.offline {
            return None;
        }
        Tools::find(Path::new(NO_CONFIG_FILES), None, Vec::new())?.release()
    }

    /// Looks for HTCondor's programs on `PATH`, and then where the config says that they are.
    fn find_tools(&self) -> Result<Option<Tools>> {
        let local_name = self.options.local_name.as_deref();
        if let Some(tools) = Tools::find(&self.root, local_name, Vec::new()) {
            return Ok(Some(tools));
        }

        let config = self.read()?;
        Ok(Tools::find(&self.root, local_name, program_dirs(&config)))
    }

    /// Loads the defaults and templates that the config is read against.
    fn load_builtins(&mut self, release: Option<Release>) -> Result<()> {
        let builtins = match &self.tools {
            Some(tools) => Builtins::installed(tools, release, environment())?,
            None => Builtins::offline(release, environment()),
        };
        self.builtins = Arc::new(builtins);
        Ok(())
    }

    /// Finds the release that the schedd runs. It is an error if a schedd on another host is not
    /// found, but a local one may be down.
    fn running_release(&self, config: &Config) -> Result<Option<Release>> {
        let locator = self.locator(config);
        if self.options.name.is_some() {
            return Ok(locator.address()?.release);
        }

        let read_release = move || locator.address().ok()?.release;
        Ok(background::with_timeout(SHORT_DISK_TIMEOUT, read_release).flatten())
    }

    /// Returns the release that the config is read for, or `None` if nothing says which that is.
    pub fn release(&self) -> Option<Release> {
        self.builtins.release()
    }

    /// Returns HTCondor's programs, or an error that tells the admin why there are none.
    pub fn tools(&self) -> Result<&Tools> {
        if self.options.offline {
            bail!(
                "this needs the running schedd, and --offline reads only files. Leave out \
                 --offline."
            );
        }
        self.tools.as_ref().context(
            "found no HTCondor programs: condor_config_val is neither on PATH nor in the config's \
             BIN. Add their directory to PATH, or try `condor-tune --demo`.",
        )
    }

    /// Returns the means to find the schedd, on this host or on the one that the options name.
    pub fn locator(&self, config: &Config) -> ScheddLocator {
        if let Some(name) = &self.options.name
            && let Some(tools) = &self.tools
        {
            return ScheddLocator::remote(tools, name, self.options.pool.as_deref());
        }
        ScheddLocator::of(config)
    }

    /// Returns the scope in which the schedd reads the config.
    pub fn scope(&self) -> ConfigScope {
        ConfigScope::schedd(self.options.local_name.clone())
    }

    /// Reads the config as the schedd would read it now. What condor-tune's own reader cannot work
    /// out is taken from `condor_config_val`.
    pub fn read(&self) -> Result<Config> {
        let mut config = self.read_as(self.scope(), None)?;

        // If the tool fails too, the values stay unresolved, with their reasons.
        if let Some(tools) = &self.tools
            && config.needs_dump()
            && config.fatal_problem().is_none()
            && let Ok(dump) = tools.dump()
        {
            config.merge_dump(dump);
        }
        Ok(config)
    }

    /// Reads the config with condor-tune's own reader alone, as the program of `scope` would see
    /// it.
    ///
    /// `overrides` is a file with the content to read in its place, or with `None` to read the
    /// config without that file.
    pub fn read_as(
        &self,
        scope: ConfigScope,
        overrides: Option<(&Path, Option<&str>)>,
    ) -> Result<Config> {
        let request = ConfigRequest {
            root: &self.root,
            checkout: self.options.checkout.clone(),
            scope,
            builtins: self.builtins.clone(),
            overrides: overrides.as_slice(),
        };
        request.read()
    }
}

fn locate_root_config(options: &SiteOptions) -> Result<PathBuf> {
    if let Some(checkout) = &options.checkout {
        return Ok(config::locate_in(checkout, options.config.as_deref())?);
    }
    let located = config::locate(options.config.as_deref());
    // The tools can ask a pool without a config of their own.
    let needs_no_config = options.pool.is_some() && options.config.is_none();
    if located.is_err() && needs_no_config {
        return Ok(NO_CONFIG_FILES.into());
    }
    Ok(located?)
}

/// Lists the directories in which the config says that HTCondor's programs are.
fn program_dirs(config: &Config) -> Vec<PathBuf> {
    let mut dirs = Vec::new();
    for name in [knob::BIN, knob::SBIN] {
        if let Some(dir) = config.best_guess(name) {
            dirs.push(PathBuf::from(dir));
        }
    }
    if let Some(release_dir) = config.best_guess(knob::RELEASE_DIR) {
        dirs.push(Path::new(&release_dir).join("bin"));
        dirs.push(Path::new(&release_dir).join("sbin"));
    }
    dirs
}

/// Returns condor-tune's environment variables as text.
fn environment() -> BTreeMap<String, String> {
    let mut variables = BTreeMap::new();
    for (name, value) in std::env::vars_os() {
        variables.insert(
            name.to_string_lossy().into(),
            value.to_string_lossy().into(),
        );
    }
    variables
}

/// Finds the account that the daemons write their files as.
pub fn daemon_account(config: &Config) -> Option<Account> {
    let condor_ids = std::env::var("CONDOR_IDS")
        .ok()
        .or_else(|| config.best_guess(knob::CONDOR_IDS));
    let root_config = config.root.clone();

    let look_up = move || Account::of_daemons(condor_ids.as_deref(), &root_config);
    background::with_timeout(DISK_TIMEOUT, look_up).flatten()
}

/// Lists the directories that a startd on this host empties whenever it starts.
pub fn execute_dirs(config: &Config) -> Vec<PathBuf> {
    let daemons = config.list(knob::DAEMON_LIST);
    let runs_a_startd = daemons
        .iter()
        .any(|daemon| daemon.eq_ignore_ascii_case("STARTD"));
    if !runs_a_startd {
        return Vec::new();
    }

    let mut names = vec![knob::EXECUTE.to_owned()];
    for assignment in config.last_assignments() {
        let name = assignment.name.to_ascii_uppercase();
        if name.starts_with("SLOT") && name.ends_with("_EXECUTE") {
            names.push(name);
        }
    }

    names
        .iter()
        .filter_map(|name| config.best_guess(name))
        .map(PathBuf::from)
        .filter(|path| path.is_absolute())
        .collect()
}
