//! Turns the global options into what the commands work with: a site or a recording, directories,
//! and the form of the output.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Serialize;

use super::global_options::GlobalOptions;
use super::output;
use crate::htcondor::config::{Checkout, Config, ConfigNotFound, KnobValues};
use crate::htcondor::release::Release;
use crate::htcondor::site::{DISK_TIMEOUT, Site, SiteOptions};
use crate::measure::sample::{Pace, Sampler};
use crate::measure::watch::Observation;
use crate::os;
use crate::os::{background, files};
use crate::tune::change::{ChangeMode, Changer, ScratchSite};
use crate::tune::profile;
use crate::tune::profile::ProfileStore;
use crate::ui::report;
use crate::ui::report::{Page, explain};
use crate::ui::settings::Settings;

// The `--help` texts repeat these defaults.
const DEFAULT_INTERVAL: Duration = Duration::from_secs(3);
const DEFAULT_LIVE_WINDOW: Duration = Duration::from_secs(5);

pub const ROOT_STATE_DIR: &str = "/var/lib/condor-tune";

impl GlobalOptions {
    /// Loads the settings file. `--ascii` and `--baseline` override what the file says, and
    /// `--silence` adds to it.
    pub fn load_settings(&mut self) -> Result<()> {
        self.settings = Settings::load(self.settings_file.as_deref())?;
        if self.ascii {
            self.settings.ascii = Some(true);
        }
        self.settings.baseline = self.baseline.or(self.settings.baseline);
        for rule in &self.settings.silence {
            explain::rule_id(rule).map_err(|why| anyhow!("`silence` in the settings: {why}"))?;
        }
        self.settings.silence.extend_from_slice(&self.silence);
        Ok(())
    }

    /// Checks the directory of `--root`, and turns on `--offline` for it.
    pub fn prepare_root(&mut self) -> Result<()> {
        if let Some(dir) = &self.root {
            self.root = Some(checkout(dir).context("--root")?.0);
            self.offline = true;
        }
        Ok(())
    }

    /// Whether the data comes from a recording, by `--replay` or `--demo`.
    pub fn is_recorded(&self) -> bool {
        self.demo || self.replay.is_some()
    }

    /// Whether `--name` has chosen a schedd on another host.
    pub fn is_remote(&self) -> bool {
        self.name.is_some()
    }

    /// Whether the command is about a schedd on this host, and not a recorded or a remote one.
    pub fn is_local_schedd(&self) -> bool {
        !self.is_recorded() && !self.is_remote()
    }

    /// Whether this host's disks and directories are the schedd's, and may be looked at.
    pub fn may_inspect_host(&self) -> bool {
        self.is_local_schedd() && !self.offline
    }

    /// Refuses the options that do not work together with `--name`.
    ///
    /// clap's own check would miss a conflict between an option before the command and one after
    /// it.
    pub fn check_remote_options(&self) -> Result<()> {
        if !self.is_remote() {
            return Ok(());
        }

        let local_options = [
            ("--local-name", self.local_name.is_some()),
            ("--root", self.root.is_some()),
            ("--offline", self.offline),
            ("--replay or --demo", self.is_recorded()),
            ("--probe-every", self.probe_every.is_some()),
            ("--fast-dir", !self.fast_dir.is_empty()),
        ];
        for (option, is_given) in local_options {
            ensure!(
                !is_given,
                "--name opens a schedd on another host, read-only. Leave out {option}."
            );
        }
        Ok(())
    }

    /// Fails if a recording was asked for. `feature` names the command or option that needs a live
    /// host.
    pub fn refuse_recording(&self, feature: &str) -> Result<()> {
        ensure!(
            !self.is_recorded(),
            "`{feature}` works only on the live host, not on a recording. Leave out --replay and \
             --demo, and any --from or --to."
        );
        Ok(())
    }

    /// Fails if HTCondor would read `file` as config. A profile, a recording or metrics in that
    /// place would break the config.
    pub fn refuse_config_path(&self, file: &Path) -> Result<()> {
        let local_files_only = SiteOptions {
            offline: true,
            name: None,
            ..self.site_options()
        };
        let Ok((_, config)) = Site::open(&local_files_only) else {
            return Ok(());
        };
        ensure!(
            !config.would_read(file, files::resolve),
            "HTCondor would read {} as config. Write the file somewhere else.",
            file.display()
        );
        Ok(())
    }

    /// Returns the time between samples: from `--interval`, the settings file or the default.
    pub fn interval(&self) -> Duration {
        self.interval_or(DEFAULT_INTERVAL)
    }

    pub fn interval_or(&self, default: Duration) -> Duration {
        self.interval
            .or(self.settings.interval())
            .unwrap_or(default)
    }

    /// Returns the absolute path of the directory that holds the history of changes.
    pub fn state_dir(&self) -> Result<PathBuf> {
        let dir = match &self.state_dir {
            Some(dir) => dir.clone(),
            None => default_state_dir()?,
        };
        Ok(std::path::absolute(dir)?)
    }

    /// Returns the store of saved profiles. The settings file's directory comes before the one in
    /// the state directory.
    pub fn profile_store(&self) -> ProfileStore {
        let mut dirs = Vec::new();
        if let Some(dir) = &self.settings.profiles {
            dirs.push(dir.clone());
        }
        if let Ok(state_dir) = self.state_dir() {
            dirs.push(state_dir.join("profiles"));
        }
        ProfileStore { dirs }
    }

    /// Returns the directories that could hold the queue log: those of `--fast-dir`, and then those
    /// of the settings file.
    pub fn fast_dirs(&self) -> Result<Vec<PathBuf>> {
        if !self.fast_dir.is_empty() {
            self.refuse_recording("--fast-dir")?;
        }
        if self.may_inspect_host() {
            return self.fast_dirs_on_this_host();
        }
        self.named_fast_dirs()
    }

    fn named_fast_dirs(&self) -> Result<Vec<PathBuf>> {
        let named = self.fast_dir.iter();
        named.map(|dir| checked_dir("--fast-dir", dir)).collect()
    }

    /// Does the same as [`Self::fast_dirs`], for a command that uses this host even with a recording.
    pub fn fast_dirs_on_this_host(&self) -> Result<Vec<PathBuf>> {
        let mut dirs = self.named_fast_dirs()?;
        for dir in &self.settings.fast_dirs {
            if self.fast_dir.contains(dir) {
                continue;
            }
            // One settings file can serve many hosts, so a missing directory is only reported.
            match checked_dir("fast_dirs", dir) {
                Ok(dir) => dirs.push(dir),
                Err(error) => output::note(&format!("A setting is skipped. {error:#}")),
            }
        }
        Ok(dirs)
    }

    /// Returns the options that choose the config and the schedd.
    pub fn site_options(&self) -> SiteOptions {
        SiteOptions {
            config: self.config.clone(),
            checkout: self.root.clone().map(Checkout),
            local_name: self.local_name.clone(),
            name: self.name.clone(),
            pool: self.pool.clone(),
            offline: self.offline,
            release: self.condor_version,
        }
    }

    /// Opens this host's site, for a `command` that cannot work on a recording.
    pub fn live_site(&self, command: &str) -> Result<(Site, Config)> {
        self.refuse_recording(command)?;
        Site::open_valid(&self.site_options())
    }

    /// Returns the release that profiles are checked against. Profiles can be used without
    /// HTCondor, so there may be none.
    pub fn release(&self) -> Result<Option<Release>> {
        if self.condor_version.is_some() {
            return Ok(self.condor_version);
        }
        if let Some(mut replay) = self.open_replay()? {
            return Ok(Some(replay.first_knob_values()?.release));
        }

        let options = self.site_options();
        match Site::open(&options) {
            Ok((site, _)) => Ok(site.release()),
            Err(error) if error.is::<ConfigNotFound>() && self.config.is_none() => {
                Ok(Site::installed_release(&options))
            }
            Err(error) => Err(error),
        }
    }

    /// Opens the scratch copy of the demo's config, which the demo changes in place of a real one.
    fn scratch(&self, demo_values: &KnobValues) -> Result<ScratchSite> {
        ScratchSite::of(demo_values, self.state_dir.as_deref())
    }

    /// Reads the config of the demo's scratch copy, with any changes that were applied to it.
    pub fn read_scratch_config(&self, demo_values: &KnobValues) -> Result<Config> {
        self.scratch(demo_values)?.changer.site.read()
    }

    /// Returns the changer for this host's config.
    ///
    /// With `--demo`, the changer works on a scratch copy, which is returned too. The caller must
    /// keep that copy for as long as it uses the changer.
    pub fn changer(&self, mode: ChangeMode) -> Result<(Changer, Option<ScratchSite>)> {
        if self.replay.is_some() {
            bail!(
                "this command needs a real config, and a recording has none to change. Leave out \
                 --replay."
            );
        }
        if let Some(mut demo) = self.open_replay()? {
            let scratch = self.scratch(&demo.first_knob_values()?)?;
            return Ok((scratch.changer.clone(), Some(scratch)));
        }

        let (site, _) = Site::open(&self.site_options())?;
        let changer = Changer {
            site,
            state_dir: self.state_dir()?,
            mode,
        };
        Ok((changer, None))
    }

    /// Watches the live schedd for one window.
    pub fn observe(
        &self,
        window: Option<Duration>,
        fast_dirs: Vec<PathBuf>,
    ) -> Result<Observation> {
        // The config is not checked for fatal errors. A schedd that still runs can be watched, even
        // if HTCondor would now reject its files.
        let (site, config) = Site::open(&self.site_options())?;
        let sampler = Sampler::new(&site, &config, Pace::Brief, fast_dirs)?;
        Observation::live(sampler, window.unwrap_or(DEFAULT_LIVE_WINDOW))
    }

    /// Prints a command's result: `fields` as JSON with `--json`, and `page` otherwise.
    pub fn print_report(&self, fields: impl Serialize, page: &Page) -> Result<()> {
        if self.json {
            output::raw(&report::json::document(fields)?)
        } else {
            output::page(page)
        }
    }
}

fn default_state_dir() -> Result<PathBuf> {
    if os::is_root() {
        return Ok(ROOT_STATE_DIR.into());
    }
    let state_home = os::xdg_dir("XDG_STATE_HOME", ".local/state")
        .context("HOME is not set, so there is no default state directory. Add --state-dir DIR.")?;
    Ok(state_home.join("condor-tune"))
}

/// Takes `dir` as a checkout, if there is such a directory.
pub fn checkout(dir: &Path) -> Result<Checkout> {
    ensure!(
        dir.is_dir(),
        "{} is not a directory. Give the one that holds etc/condor.",
        dir.display()
    );
    Ok(Checkout(std::path::absolute(dir)?))
}

/// Tells the user which release is assumed, if the site's release is not known.
pub fn note_assumed_release(site: &Site) {
    if site.release().is_none() {
        output::note(&format!(
            "Assuming HTCondor {}. To name your release, add --condor-version X.Y.Z.",
            Release::NEWEST_KNOWN
        ));
    }
}

/// Makes `dir` absolute, and checks that it exists and can be written in a config line. `option`
/// names it in errors.
///
/// A directory on a mount that does not answer is accepted.
pub fn checked_dir(option: &str, dir: &Path) -> Result<PathBuf> {
    let absolute: PathBuf = std::path::absolute(dir)?.components().collect();
    let shown = absolute.to_string_lossy();

    // HTCondor would take a `$` for the start of a macro.
    let fits_config_line = profile::check_value(&shown).is_ok() && !shown.contains('$');
    ensure!(
        fits_config_line,
        "{option} {shown}: a config line cannot hold this path. Choose a short path without `$`, \
         backslashes or control characters."
    );

    let to_check = absolute.clone();
    let is_missing = background::with_timeout(DISK_TIMEOUT, move || is_missing_dir(&to_check));
    if is_missing == Some(true) {
        bail!("{option} {shown}: there is no such directory. Create it first.");
    }
    Ok(absolute)
}

fn is_missing_dir(path: &Path) -> bool {
    match path.metadata() {
        Ok(metadata) => !metadata.is_dir(),
        Err(error) => {
            // An NFS server may keep root out of a user's directories.
            let is_root_squashed = error.kind() == ErrorKind::PermissionDenied && os::is_root();
            !is_root_squashed
        }
    }
}
