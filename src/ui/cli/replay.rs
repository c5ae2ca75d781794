//! Opens the recording or the store that the global options name, and the part of it that they
//! choose.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use jiff::tz::TimeZone;

use super::context::ROOT_STATE_DIR;
use super::global_options::GlobalOptions;
use super::output;
use crate::diagnose::incident::Reviewer;
use crate::htcondor::config;
use crate::htcondor::knob::Risk;
use crate::measure::replay::Replay;
use crate::measure::store::StorePlaces;
use crate::measure::watch::MAX_RECORDED_SECONDS;
use crate::os::clock::{TimeRange, WallTime};
use crate::os::{files, units};
use crate::ui::times::Calendar;

/// The `--help` text repeats this default.
const DEFAULT_WINDOW_SECONDS: f64 = 300.0;
/// The other place for root's default store, for a host whose queue shares a disk with /var/lib.
const LOG_DIR: &str = "/var/log/condor-tune";
/// A chosen time may be this far outside the samples without a remark.
const MAX_UNREMARKED_SECONDS: f64 = 60.0;

impl GlobalOptions {
    /// Returns where this schedd's default store can be.
    pub fn store_places(&self) -> StorePlaces {
        if self.is_remote() {
            return StorePlaces::default();
        }
        let suffix = self.store_suffix();
        if let Some(dir) = &self.settings.store {
            let mut dir = dir.components().collect::<PathBuf>().into_os_string();
            dir.push(suffix);
            return StorePlaces(vec![dir.into()]);
        }

        let name = format!("store{suffix}");
        let mut parents: Vec<PathBuf> = self.state_dir().into_iter().collect();
        if parents == [Path::new(ROOT_STATE_DIR)] {
            parents.push(LOG_DIR.into());
        }
        StorePlaces(parents.iter().map(|parent| parent.join(&name)).collect())
    }

    /// Returns what sets the name of this schedd's store apart from those of the host's others.
    fn store_suffix(&self) -> String {
        let mut suffix = String::new();
        if let Some(file) = &self.config {
            let file = files::resolve(file);
            let is_the_usual =
                config::locate(None).is_ok_and(|usual| files::resolve(&usual) == file);
            if !is_the_usual && let Some(dir) = files::directory_of(&file).file_name() {
                suffix = format!("-{}", dir.display());
            }
        }
        if let Some(local_name) = &self.local_name {
            suffix = format!("{suffix}-{}", local_name.to_ascii_lowercase());
        }
        suffix
    }

    /// Makes the command read the default store, unless it has been given something else to read.
    pub fn use_default_store(&mut self) -> Result<()> {
        if self.is_recorded() {
            return Ok(());
        }
        ensure!(
            !self.is_remote(),
            "the past of another host's schedd is in that host's store. Run this command there, or \
             give --replay in place of --name."
        );

        let places = self.store_places();
        let Some(dir) = places.existing() else {
            let dirs: Vec<String> = places
                .0
                .iter()
                .map(|dir| dir.display().to_string())
                .collect();
            bail!(
                "there is no store in {}. Start recording with `systemctl enable --now \
                 condor-tune-record`, run as the user who records, or give --replay PATH.",
                dirs.join(" or ")
            );
        };
        self.replay = Some(dir.clone());
        Ok(())
    }

    /// Opens what `--replay` or `--demo` asks for, if either is given.
    pub fn open_replay(&self) -> Result<Option<Replay>> {
        let mut replay = match &self.replay {
            Some(path) => Replay::open(path)?,
            None if self.demo => Replay::demo()?,
            None => return Ok(None),
        };

        let calendar = Calendar {
            zone: TimeZone::system(),
            now: WallTime::now().seconds(),
            recorded: replay.span(),
        };
        let choice = calendar.choose(self.from, self.to)?;
        replay.from = choice.from;
        replay.to = choice.to;
        Ok(Some(replay))
    }

    /// Does the same as [`Self::open_replay`], and tells the user that what follows is not live.
    pub fn open_replay_with_note(&self) -> Result<Option<Replay>> {
        let Some(replay) = self.open_replay()? else {
            return Ok(None);
        };

        let mut note = "This is from a recording, not from a live schedd.".to_owned();
        if replay
            .recording()
            .is_some_and(|file| file.has_incomplete_last_line)
        {
            note.push_str(" The recording's last line was cut off, and is left out.");
        }
        output::note(&note);

        let reach = replay.span().widened(MAX_UNREMARKED_SECONDS);
        if [replay.from, replay.to]
            .into_iter()
            .flatten()
            .any(|time| !reach.contains(time))
        {
            output::note(&format!(
                "There are samples only from {}.",
                units::time_range(replay.span())
            ));
        }
        if replay.was_recorded_twice(replay.chosen()) {
            output::note(
                "The clock was set back, so some of these times came twice. Figures are from the \
                 second time, and incidents from both.",
            );
        }
        Ok(Some(replay))
    }

    /// Opens what `--replay` asks for, or else the default store. Returns `None` if there is none,
    /// or if the default store cannot be read.
    pub fn open_replay_or_store(&self) -> Result<Option<Replay>> {
        if self.is_recorded() {
            return self.open_replay();
        }
        let places = self.store_places();
        Ok(places.existing().and_then(|dir| Replay::open(dir).ok()))
    }

    pub fn reviewer(&self, accept: Option<Risk>) -> Reviewer<'static> {
        Reviewer {
            thresholds: self.settings.thresholds,
            accepted_risk: accept.unwrap_or(self.settings.accept),
            local_logs: None,
        }
    }
}

/// Returns the time that figures are to cover: what follows `--from`, or else the end of the
/// chosen part. `length` is the value of `--window`.
pub fn window(replay: &Replay, length: Option<Duration>) -> TimeRange {
    let chosen = replay.chosen();
    let length = length.map(|length| length.as_secs_f64());
    match length {
        Some(length) if replay.from.is_some() => {
            TimeRange::new(chosen.start, chosen.end.min(chosen.start + length))
        }
        None if replay.from.is_some() => chosen,
        _ => chosen.last(length.unwrap_or(DEFAULT_WINDOW_SECONDS)),
    }
}

/// Says so if `window` is too long for figures to cover all of it.
pub fn note_if_too_long(window: TimeRange) {
    if window.seconds() > MAX_RECORDED_SECONDS {
        output::note(&format!(
            "The figures cover only the last {} of that time. `condor-tune report` draws all of \
             it.",
            units::age(MAX_RECORDED_SECONDS)
        ));
    }
}

/// Names the files in which damage was skipped.
pub fn note_damage(replay: &Replay) {
    for file in &replay.damaged_files {
        output::note(&format!(
            "A part of {} is damaged, and is left out. The rest was read.",
            file.display()
        ));
    }
}
