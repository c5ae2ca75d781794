//! Reads condor-tune's own settings file, which is optional and gives defaults for some options.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;

use crate::diagnose::advice::Thresholds;
use crate::diagnose::finding::Finding;
use crate::htcondor::knob::Risk;
use crate::os;
use crate::os::units::MIB;
use crate::os::{files, text};

/// The version of the file's format that this program reads.
const FORMAT: u32 = 1;
const SYSTEM_FILE: &str = "/etc/condor-tune/settings.toml";
const MAX_FILE_BYTES: u64 = MIB;
const BYTE_ORDER_MARK: char = '\u{feff}';

/// The lengths of time that a setting or an option may have, in seconds. The longest is a year.
pub const SECONDS_RANGE: RangeInclusive<f64> = 0.1..=31_536_000.0;
/// The lowest threshold for a share of the schedd's time.
const MIN_SHARE: f64 = 0.01;
pub const BASELINE_RANGE: RangeInclusive<f64> = 0.0..=600.0;
/// The `--help` text repeats this default.
const DEFAULT_BASELINE_SECONDS: f64 = 3.0;
const SLOW_SYNC_RANGE: RangeInclusive<f64> = 0.0001..=60.0;

/// The background colour of the terminal.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Background {
    Dark,
    Light,
}

/// The content of the settings file. The name of each field is its key in the file.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    format: Option<u32>,
    /// The default of `--interval`, in seconds.
    interval: Option<f64>,
    /// The default of `--accept`.
    pub accept: Risk,
    /// Directories that are used in addition to those of `--fast-dir`.
    pub fast_dirs: Vec<PathBuf>,
    /// The default of `trial --log-dir`.
    pub log_dir: Option<PathBuf>,
    /// A directory of profiles that can be used by their names.
    pub profiles: Option<PathBuf>,
    /// The directory of the default store.
    pub store: Option<PathBuf>,
    /// The default of `--baseline`, in seconds.
    pub baseline: Option<f64>,
    pub theme: Option<Background>,
    /// Whether to draw with ASCII characters only. If it is not set, the locale decides.
    pub ascii: Option<bool>,
    /// Whether charts use braille. If it is not set, they do except on Linux's own console.
    pub braille: Option<bool>,
    /// Whether the dashboard uses the mouse.
    pub mouse: Option<bool>,
    /// The rules whose findings are left out.
    pub silence: Vec<String>,
    pub thresholds: Thresholds,
}

impl Settings {
    /// Loads the `named` file, or else the first of the default files that exists. Without any
    /// file, all settings have their defaults.
    pub fn load(named: Option<&Path>) -> Result<Self> {
        let Some(file) = named.map(Path::to_owned).or_else(find_default_file) else {
            return Ok(Self::default());
        };

        let bytes = files::read(&file, MAX_FILE_BYTES)
            .with_context(|| format!("cannot read the settings in {}", file.display()))?;
        let content = String::from_utf8_lossy(&bytes);
        Self::parse(
            &std::path::absolute(&file)?,
            content.trim_start_matches(BYTE_ORDER_MARK),
        )
    }

    /// Parses and checks the `content` of `file`. Relative paths in it start from the file's
    /// directory.
    fn parse(file: &Path, content: &str) -> Result<Self> {
        // This comes first, so that a newer file is not refused for its unknown keys.
        if let Some(format) = declared_format(content)
            && format != i64::from(FORMAT)
        {
            bail!(
                "{} has format {format}, but this version of condor-tune reads only format \
                 {FORMAT}. Upgrade condor-tune if a later version wrote the file. Otherwise write \
                 `format = {FORMAT}`.",
                file.display()
            );
        }

        let mut settings: Self =
            toml::from_str(content).map_err(|error| toml_error(file, content, &error))?;
        settings.check_ranges(file)?;
        settings.resolve_paths(files::directory_of(file));
        Ok(settings)
    }

    /// Checks that each number is in its range. `file` is for the error message.
    fn check_ranges(&self, file: &Path) -> Result<()> {
        if let Some(interval) = self.interval {
            check_range(file, "interval", interval, SECONDS_RANGE)?;
        }
        if let Some(baseline) = self.baseline {
            check_range(file, "baseline", baseline, BASELINE_RANGE)?;
        }

        let Thresholds {
            duty_warning,
            duty_critical,
            slow_sync,
            sync_share,
        } = self.thresholds;
        check_range(file, "duty_critical", duty_critical, MIN_SHARE..=1.0)?;
        check_range(
            file,
            "duty_warning",
            duty_warning,
            MIN_SHARE..=duty_critical,
        )?;
        check_range(file, "slow_sync", slow_sync, SLOW_SYNC_RANGE)?;
        check_range(file, "sync_share", sync_share, MIN_SHARE..=1.0)
    }

    /// Makes each relative path start from `base_dir`.
    fn resolve_paths(&mut self, base_dir: &Path) {
        let single_dirs = [&mut self.log_dir, &mut self.profiles, &mut self.store];
        for dir in self
            .fast_dirs
            .iter_mut()
            .chain(single_dirs.into_iter().flatten())
        {
            *dir = base_dir.join(&dir);
        }
    }

    pub fn is_silenced(&self, finding: &Finding) -> bool {
        self.silence.iter().any(|rule| rule == finding.rule)
    }

    /// Removes the findings of silenced rules, and returns the rule of each.
    pub fn remove_silenced(&self, findings: &mut Vec<Finding>) -> Vec<&'static str> {
        let removed = findings.extract_if(.., |finding| self.is_silenced(finding));
        removed.map(|finding| finding.rule).collect()
    }

    /// Returns for how long the schedd is watched on each side of a change, if no store has that.
    pub fn baseline(&self) -> Duration {
        Duration::from_secs_f64(self.baseline.unwrap_or(DEFAULT_BASELINE_SECONDS))
    }

    /// Returns the time between samples, if the file sets it.
    pub fn interval(&self) -> Option<Duration> {
        self.interval.map(Duration::from_secs_f64)
    }
}

/// Finds the user's own settings file, or else the system's.
fn find_default_file() -> Option<PathBuf> {
    // Under sudo, HOME and XDG_CONFIG_HOME can still be the user's. Root must not trust a file
    // there.
    if !os::is_root()
        && let Some(config_home) = os::xdg_dir("XDG_CONFIG_HOME", ".config")
    {
        let user_file = config_home.join("condor-tune/settings.toml");
        if user_file.exists() {
            return Some(user_file);
        }
    }

    let system_file = PathBuf::from(SYSTEM_FILE);
    system_file.exists().then_some(system_file)
}

/// Returns the number in the `format` key, if `content` is valid TOML and has one.
fn declared_format(content: &str) -> Option<i64> {
    let table: toml::Table = content.parse().ok()?;
    table.get("format")?.as_integer()
}

fn check_range(file: &Path, key: &str, value: f64, range: RangeInclusive<f64>) -> Result<()> {
    ensure!(
        range.contains(&value),
        "{}: {key} is {value}. Set it to a number from {} to {}.",
        file.display(),
        range.start(),
        range.end()
    );
    Ok(())
}

/// Turns an error of the TOML parser into one that names the file and the line.
fn toml_error(file: &Path, content: &str, error: &toml::de::Error) -> anyhow::Error {
    let offset = error.span().map_or(0, |span| span.start);
    let text_before = content.get(..offset).unwrap_or("");
    let line = text_before.matches('\n').count() + 1;

    let message = error.message();
    let explanation = explain_unknown_word(message).unwrap_or_else(|| format!("{message}."));
    anyhow!("{}:{line}: {explanation}", file.display())
}

/// Rewords serde's message about an unknown key or value, and suggests a known one. Returns `None`
/// for any other message.
///
/// serde puts words in backticks: first the unknown one, and then those that it knows.
fn explain_unknown_word(message: &str) -> Option<String> {
    if !message.starts_with("unknown") {
        return None;
    }
    let mut quoted_words = message.split('`').skip(1).step_by(2);
    let unknown = quoted_words.next()?;
    let known: Vec<&str> = quoted_words.collect();

    let suggestion = match similar_word(unknown, &known) {
        Some(word) => format!(" Did you mean {word}?"),
        None => String::new(),
    };
    Some(format!(
        "{} is not known here.{suggestion} Use one of: {}.",
        text::excerpt(unknown),
        known.join(", ")
    ))
}

/// Finds the known word that `unknown` is a misspelling of, or else one where either word contains
/// the other.
fn similar_word<'a>(unknown: &str, known: &[&'a str]) -> Option<&'a str> {
    if let Some(word) = text::nearest(unknown, known.iter().copied()) {
        return Some(word);
    }
    known
        .iter()
        .copied()
        .find(|word| unknown.contains(word) || word.contains(unknown))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(content: &str) -> Result<Settings> {
        Settings::parse(Path::new("/etc/s.toml"), content)
    }

    #[test]
    #[expect(clippy::float_cmp, reason = "the number is parsed, not computed")]
    fn format_1_opens() {
        let settings = parse(include_str!("../../tests/fixtures/formats/settings-1.toml")).unwrap();

        assert_eq!(settings.interval(), Some(Duration::from_secs(5)));
        assert_eq!(settings.accept, Risk::Events);
        assert_eq!(settings.profiles, Some("/etc/profiles".into()));
        assert_eq!(settings.thresholds.slow_sync, 0.02);
    }

    #[test]
    fn an_empty_file_gives_the_defaults() {
        assert_eq!(parse("").unwrap(), Settings::default());
    }

    #[test]
    fn an_error_says_where_it_is_and_what_to_do() {
        let cases = [
            (
                "\nintervall = 2",
                "s.toml:2: intervall is not known here. Did you mean interval?",
            ),
            (
                "[thresholds]\nduty_warnign = 0.5",
                "s.toml:2: duty_warnign is not known here. Did you mean duty_warning?",
            ),
            ("accept = 'event'", "Did you mean events?"),
            ("interval = nan", "Set it to a number from 0.1 to"),
            (
                "[thresholds]\nduty_warning = 90",
                "Set it to a number from 0.01 to 0.95",
            ),
            ("format = 2\nnew = 1", "Upgrade"),
        ];
        for (content, expected) in cases {
            let error = parse(content).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
