//! The optional settings file.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;

use crate::diagnose::advice::Thresholds;
use crate::htcondor::knob::Risk;
use crate::os;
use crate::os::text;
use crate::os::units::MIB;

const FORMAT: u32 = 1;
const SYSTEM_FILE: &str = "/etc/condor-tune/settings.toml";

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Background {
    Dark,
    Light,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    format: Option<u32>,
    interval: Option<f64>,
    pub accept: Risk,
    pub fast_dirs: Vec<PathBuf>,
    pub log_dir: Option<PathBuf>,
    pub profiles: Option<PathBuf>,
    pub theme: Option<Background>,
    pub ascii: Option<bool>,
    pub mouse: Option<bool>,
    pub thresholds: Thresholds,
}

impl Settings {
    /// From `named`, else from the first of the usual files that exists.
    pub fn load(named: Option<&Path>) -> Result<Self> {
        // Under sudo these can still lead to the user's home, whose word must not count for root.
        let own = os::xdg_folder("XDG_CONFIG_HOME", ".config").filter(|_| !os::is_root());
        let usual = [
            own.map(|folder| folder.join("condor-tune/settings.toml")),
            Some(SYSTEM_FILE.into()),
        ];
        let Some(file) = named
            .map(Path::to_owned)
            .or_else(|| usual.into_iter().flatten().find(|file| file.exists()))
        else {
            return Ok(Self::default());
        };
        let bytes = os::files::read(&file, MIB)
            .with_context(|| format!("cannot read the settings in {}", file.display()))?;
        Self::parse(
            &std::path::absolute(&file)?,
            String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'),
        )
    }

    fn parse(file: &Path, source: &str) -> Result<Self> {
        let format = source
            .parse::<toml::Table>()
            .ok()
            .and_then(|table| table.get("format")?.as_integer());
        if let Some(format) = format.filter(|format| *format != i64::from(FORMAT)) {
            bail!(
                "{} has format {format}, and this version reads {FORMAT}. Upgrade condor-tune.",
                file.display()
            );
        }
        let mut loaded: Self = toml::from_str(source).map_err(|error| {
            let before = source
                .get(..error.span().map_or(0, |span| span.start))
                .unwrap_or("");
            anyhow!(
                "{}:{}: {}",
                file.display(),
                before.matches('\n').count() + 1,
                with_suggestion(error.message())
            )
        })?;
        let Thresholds {
            duty_warning,
            duty_critical,
            slow_sync,
            sync_share,
        } = loaded.thresholds;
        let bounds = [
            (
                "interval",
                loaded.interval.unwrap_or(1.0),
                0.1,
                31_536_000.0,
            ),
            ("duty_critical", duty_critical, 0.01, 1.0),
            ("duty_warning", duty_warning, 0.01, duty_critical),
            ("slow_sync", slow_sync, 0.0001, 60.0),
            ("sync_share", sync_share, 0.01, 1.0),
        ];
        for (key, value, lowest, highest) in bounds {
            ensure!(
                (lowest..=highest).contains(&value),
                "{}: {key} is {value}. Make it {lowest} to {highest}.",
                file.display()
            );
        }
        for path in loaded
            .fast_dirs
            .iter_mut()
            .chain(&mut loaded.log_dir)
            .chain(&mut loaded.profiles)
        {
            *path = os::files::folder_of(file).join(&path);
        }
        Ok(loaded)
    }

    pub fn interval(&self) -> Option<Duration> {
        self.interval.map(Duration::from_secs_f64)
    }
}

/// serde quotes the unknown word first, then those that it knows.
fn with_suggestion(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let Some(word) = quoted.next().filter(|_| message.starts_with("unknown")) else {
        return format!("{message}.");
    };
    let known: Vec<&str> = quoted.collect();
    let related = || {
        known
            .iter()
            .copied()
            .find(|key| word.contains(key) || key.contains(word))
    };
    let hint = text::nearest(word, known.clone())
        .or_else(related)
        .map(|key| format!(" Did you mean {key}?"));
    format!(
        "{} is not known here.{} Use one of: {}.",
        text::excerpt(word),
        hint.unwrap_or_default(),
        known.join(", ")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(source: &str) -> Result<Settings> {
        Settings::parse(Path::new("/etc/s.toml"), source)
    }

    #[test]
    fn format_1_opens() {
        let loaded = parse(include_str!("../../tests/fixtures/formats/settings-1.toml")).unwrap();
        assert_eq!(
            (loaded.interval(), loaded.accept),
            (Some(Duration::from_secs(5)), Risk::Events)
        );
        assert_eq!(
            (loaded.profiles.unwrap(), loaded.thresholds.slow_sync),
            ("/etc/profiles".into(), 0.02)
        );
        assert_eq!(parse("").unwrap(), Settings::default());
    }

    #[test]
    fn a_fault_is_named_with_its_place_and_a_remedy() {
        for (source, words) in [
            (
                "\nintervall = 2",
                "s.toml:2: intervall is not known here. Did you mean interval?",
            ),
            (
                "[thresholds]\nduty_warnign = 0.5",
                "s.toml:2: duty_warnign is not known here. Did you mean duty_warning?",
            ),
            ("accept = 'event'", "Did you mean events?"),
            ("interval = nan", "Make it 0.1 to"),
            ("[thresholds]\nduty_warning = 90", "Make it 0.01 to 0.95"),
            ("format = 2\nnew = 1", "Upgrade"),
        ] {
            let error = parse(source).unwrap_err().to_string();
            assert!(error.contains(words), "{error}");
        }
    }
}
