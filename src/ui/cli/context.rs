//! What the global options amount to.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::arguments::{Global, Window};
use super::output;
use crate::htcondor::config::{Config, KnobValues, NotFound};
use crate::htcondor::release::Release;
use crate::htcondor::site::{DISK_TIMEOUT, Options, Site};
use crate::measure::sample::recording::Recording;
use crate::measure::sample::{Pace, Sampler};
use crate::measure::watch::Observation;
use crate::os;
use crate::os::{background, files};
use crate::tune::change::{Changer, Mode, Scratch};
use crate::tune::profile;
use crate::tune::profile::ProfileStore;
use crate::ui::report;
use crate::ui::report::Page;
use crate::ui::settings::Settings;

impl Global {
    pub fn load_preferences(&mut self) -> Result<()> {
        self.settings = Settings::load(self.settings_file.as_deref())?;
        self.settings.ascii = self.ascii.then_some(true).or(self.settings.ascii);
        Ok(())
    }

    /// clap would miss a clash between an option before the command and one after it.
    pub fn check_remote_options(&self) -> Result<()> {
        let local = [
            ("--local-name", self.local_name.is_some()),
            ("--offline", self.offline),
            ("--replay or --demo", self.is_recorded()),
            ("--probe-every", self.probe_every.is_some()),
            ("--fast-dir", !self.fast_dir.is_empty()),
        ];
        match local
            .into_iter()
            .find(|(_, is_given)| *is_given && self.name.is_some())
        {
            Some((option, _)) => {
                bail!("--name opens a schedd on another host, read-only. Leave out {option}.")
            }
            None => Ok(()),
        }
    }

    pub fn interval(&self) -> Duration {
        self.interval
            .or(self.settings.interval())
            .unwrap_or(Duration::from_secs(3))
    }

    pub fn profile_store(&self) -> ProfileStore {
        let own = self.state_dir().ok().map(|folder| folder.join("profiles"));
        ProfileStore {
            folders: self.settings.profiles.iter().cloned().chain(own).collect(),
        }
    }

    pub fn options(&self) -> Options {
        Options {
            config: self.config.clone(),
            local_name: self.local_name.clone(),
            name: self.name.clone(),
            pool: self.pool.clone(),
            offline: self.offline,
            release: self.condor_version,
        }
    }

    pub fn is_recorded(&self) -> bool {
        self.demo || self.replay.is_some()
    }

    /// The recording that was asked for, if any.
    pub fn open_recording(&self) -> Result<Option<Recording>> {
        match &self.replay {
            Some(file) => Recording::open(file).map(Some),
            None => self.demo.then(Recording::demo).transpose(),
        }
    }

    /// As [`Global::open_recording`], and says that what follows is not live.
    pub fn recording(&self) -> Result<Option<Recording>> {
        let recording = self.open_recording()?;
        if let Some(recording) = &recording {
            let torn = if recording.ends_torn {
                " Its last record was cut off, and is left out."
            } else {
                ""
            };
            output::note(&format!(
                "This is from a recording, not from a live schedd.{torn}"
            ));
        }
        Ok(recording)
    }

    pub fn scratch(&self, knob_values: &KnobValues) -> Result<Scratch> {
        Scratch::of(knob_values, self.state_dir.as_deref())
    }

    /// This host's schedd, for a `command` that a recording cannot serve.
    pub fn live_site(&self, command: &str) -> Result<(Site, Config)> {
        self.refuse_recording(command)?;
        Site::open_sound(&self.options())
    }

    pub fn refuse_recording(&self, command: &str) -> Result<()> {
        ensure!(
            !self.is_recorded(),
            "`{command}` needs this host, not a recording. Leave out --replay and --demo."
        );
        Ok(())
    }

    /// The release that a profile is judged for. It needs no HTCondor, so there may be none.
    pub fn release(&self) -> Result<Option<Release>> {
        if self.condor_version.is_some() {
            return Ok(self.condor_version);
        }
        if let Some(mut recording) = self.open_recording()? {
            return Ok(Some(recording.knob_values(0)?.release));
        }
        match Site::open(&self.options()) {
            Ok((site, _)) => Ok(site.release()),
            Err(error) if error.is::<NotFound>() && self.config.is_none() => {
                Ok(Site::installed_release(&self.options()))
            }
            Err(error) => Err(error),
        }
    }

    /// Says so when defaults are those of a release that nobody named.
    pub fn note_assumed_release(&self, site: &Site) {
        if site.release().is_none() {
            output::note(&format!(
                "Judging for HTCondor {}. Name your release with --condor-version.",
                Release::NEWEST_KNOWN
            ));
        }
    }

    pub fn state_dir(&self) -> Result<PathBuf> {
        let default = match os::is_root() {
            true => Some("/var/lib".into()),
            false => os::xdg_folder("XDG_STATE_HOME", ".local/state"),
        };
        let folder = self
            .state_dir
            .clone()
            .or_else(|| Some(default?.join("condor-tune")));
        Ok(std::path::absolute(
            folder.context("HOME is not set. Give --state-dir.")?,
        )?)
    }

    /// With the scratch copy that it works on, which must outlive it.
    pub fn changer(&self, mode: Mode) -> Result<(Changer, Option<Scratch>)> {
        if self.replay.is_some() {
            bail!("a recording cannot be changed. Leave out --replay.");
        }
        if let Some(mut recording) = self.open_recording()? {
            let scratch = self.scratch(&recording.knob_values(0)?)?;
            return Ok((scratch.changer.clone(), Some(scratch)));
        }
        Ok((
            Changer {
                site: Site::open(&self.options())?.0,
                state_dir: self.state_dir()?,
                mode,
            },
            None,
        ))
    }

    /// HTCondor would take a profile or a recording there for config.
    pub fn refuse_config_folder(&self, file: &Path) -> Result<()> {
        let Ok((_, config)) = Site::open(&Options {
            offline: true,
            name: None,
            ..self.options()
        }) else {
            return Ok(());
        };
        let is_config = config.would_read(file, files::resolve);
        ensure!(
            !is_config,
            "HTCondor would read {} as config. Write it somewhere else.",
            file.display()
        );
        Ok(())
    }

    pub fn offered_folders(&self) -> Result<Vec<PathBuf>> {
        if !self.fast_dir.is_empty() {
            self.refuse_recording("--fast-dir")?;
        }
        let is_here = !self.is_recorded() && self.name.is_none() && !self.offline;
        // One settings file serves many hosts, and not each has every folder.
        let usual = self
            .settings
            .fast_dirs
            .iter()
            .filter(|folder| is_here && !self.fast_dir.contains(folder));
        let usual = usual.filter_map(|folder| {
            checked_folder("fast_dirs", folder)
                .inspect_err(output::error)
                .ok()
        });
        self.fast_dir
            .iter()
            .map(|folder| checked_folder("--fast-dir", folder))
            .chain(usual.map(Ok))
            .collect()
    }

    pub fn observe(&self, window: &Window, offered_folders: Vec<PathBuf>) -> Result<Observation> {
        if let Some(mut recording) = self.recording()? {
            return Observation::recorded(
                &mut recording,
                window.length.unwrap_or(Duration::from_secs(300)),
            );
        }
        // A config that HTCondor would reject is no reason not to watch the schedd that still runs.
        let (site, config) = Site::open(&self.options())?;
        Observation::live(
            Sampler::new(&site, &config, Pace::Brief, offered_folders)?,
            window.length.unwrap_or(Duration::from_secs(5)),
        )
    }

    pub fn report(&self, fields: impl Serialize, page: &Page) -> Result<()> {
        if self.json {
            output::raw(&report::json::document(fields)?)
        } else {
            output::page(page)
        }
    }
}

pub fn checked_folder(option: &str, folder: &Path) -> Result<PathBuf> {
    let absolute: PathBuf = std::path::absolute(folder)?.components().collect();
    let text = absolute.to_string_lossy();
    ensure!(
        profile::check_value(&text).is_ok() && !text.contains('$'),
        "{option} {text}: a config line cannot hold this path. Choose a plainer one."
    );
    let looked_at = absolute.clone();
    // An NFS server may keep root out of a user's folders.
    let is_missing = move || match looked_at.metadata() {
        Ok(found) => !found.is_dir(),
        Err(error) => error.kind() != ErrorKind::PermissionDenied || !os::is_root(),
    };
    ensure!(
        background::with_timeout(DISK_TIMEOUT, is_missing) != Some(true),
        "{option} {text}: there is no such folder. Create it first."
    );
    Ok(absolute)
}
