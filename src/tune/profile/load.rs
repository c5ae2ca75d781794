//! Loading a profile from a preset or a file, together with the profiles that it extends.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{PRESETS, Profile, ProfileSection, parse};
use crate::htcondor::{config, knob};
use crate::os::units::MIB;
use crate::os::{files, text};

const MAX_FILE_BYTES: u64 = MIB;
/// How many profiles can be linked by `extends`. This also ends a loop of them.
const MAX_EXTENDS_DEPTH: usize = 10;
const BYTE_ORDER_MARK: char = '\u{feff}';

impl Profile {
    /// Loads a preset or a file, and then applies each `KNOB=VALUE` of `set_options`. The error
    /// lists everything that is wrong.
    pub fn load(name_or_path: &str, set_options: &[String]) -> Result<Self> {
        let mut errors = Vec::new();
        let mut profile = load_with_bases(name_or_path, Path::new(""), 0, &mut errors)?;
        for option in set_options {
            match parse_set_option(option) {
                Ok((name, value)) => {
                    profile.extra.remove(&name);
                    profile.knobs.insert(name, value);
                }
                Err(error) => errors.push(format!("--set {}: {error}", text::excerpt(option))),
            }
        }

        fail_on_any(&errors)?;
        Ok(profile)
    }

    /// Loads every built-in profile.
    pub fn presets() -> Vec<Self> {
        PRESETS
            .iter()
            .filter_map(|(name, _)| Self::load(name, &[]).ok())
            .collect()
    }

    /// Adds the values and requirements of `base`. This profile's own values override them.
    fn extending(self, mut base: Self) -> Self {
        // A few knobs can be in either section.
        base.knobs.retain(|name, _| !self.extra.contains_key(name));
        base.extra.retain(|name, _| !self.knobs.contains_key(name));
        base.knobs.extend(self.knobs);
        base.extra.extend(self.extra);
        base.requires.extend(self.requires);
        Self {
            name: self.name,
            description: self.description,
            notes: self.notes,
            ..base
        }
    }
}

/// Fails with all of `errors`, if there are any.
pub fn fail_on_any(errors: &[String]) -> Result<()> {
    match errors {
        [] => Ok(()),
        [error] => bail!("{error}"),
        _ => bail!("{} problems:\n  {}", errors.len(), errors.join("\n  ")),
    }
}

/// Finds a preset by its name in any letter case, and returns its own name and its text.
pub fn find_preset(name: &str) -> Option<(&'static str, &'static str)> {
    PRESETS
        .into_iter()
        .find(|(preset, _)| preset.eq_ignore_ascii_case(name))
}

/// Checks the `KNOB=VALUE` of a `--set` option, and returns the name and the value to keep.
fn parse_set_option(option: &str) -> Result<(String, String), String> {
    let Some((name, value)) = option.split_once('=') else {
        return Err("there is no `=`. Write --set KNOB=VALUE.".to_owned());
    };
    ProfileSection::Knobs.check(name.trim(), value)
}

/// Loads a preset, or a file relative to `dir`, with everything that it extends. `depth` is the
/// number of profiles that have extended this one so far.
///
/// This fails if the profile itself cannot be read. Mistakes in it, and in those that it extends,
/// are added to `errors`.
fn load_with_bases(
    name_or_path: &str,
    dir: &Path,
    depth: usize,
    errors: &mut Vec<String>,
) -> Result<Profile> {
    let (path, content) = find_and_read(name_or_path, dir)?;
    ensure!(
        depth < MAX_EXTENDS_DEPTH,
        "{}: `extends` goes more than {MAX_EXTENDS_DEPTH} deep. Check whether these profiles \
         extend each other.",
        path.display()
    );

    ensure!(
        !is_htcondor_config(&content),
        "{0}: this is HTCondor config, and not a profile. To make a profile of it, run \
         `condor-tune profile import {0} --save FILE`.",
        path.display()
    );

    let parsed = parse::parse(&path, &content, errors);
    let Some(extends) = parsed.extends else {
        return Ok(parsed.profile);
    };

    let own_dir = path.parent().unwrap_or(dir);
    match load_with_bases(&extends.name_or_path, own_dir, depth + 1, errors) {
        Ok(base) => Ok(parsed.profile.extending(base)),
        Err(error) => {
            errors.push(format!("{}: {error}", extends.location));
            Ok(parsed.profile)
        }
    }
}

/// Tells whether `content` sets a knob of HTCondor, and has none of the keys or tables of a profile.
fn is_htcondor_config(content: &str) -> bool {
    let mut sets_a_knob = false;
    for line in content.lines().map(str::trim) {
        let name = line.split('=').next().unwrap_or_default().trim();
        if ["format", "name", "[knobs]", "[extra]"].contains(&name) {
            return false;
        }
        let name = knob::base_name(name);
        if knob::find(name).is_some() || config::is_builtin_name(name) || line.starts_with("use ") {
            sets_a_knob = true;
        }
    }
    sets_a_knob
}

/// Returns the path and the text of a preset, or else of a file. A preset's path is just its name.
fn find_and_read(name_or_path: &str, dir: &Path) -> Result<(PathBuf, String)> {
    if let Some((name, content)) = find_preset(name_or_path) {
        return Ok((PathBuf::from(name), content.to_owned()));
    }
    let path = dir.join(name_or_path);
    ensure!(path.try_exists().unwrap_or(true), not_found_message(&path));
    let content = read_file(&path)?;
    Ok((path, content))
}

/// Reads a profile or a config snippet as text, without any byte-order mark.
pub fn read_file(path: &Path) -> Result<String> {
    let bytes = files::read(path, MAX_FILE_BYTES)
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        !bytes.contains(&0),
        "{} has NUL bytes, as a UTF-16 file does. Save it as UTF-8.",
        path.display()
    );

    // Another encoding does no harm in a comment, and `check_value` refuses it in a value.
    let content = String::from_utf8_lossy(&bytes);
    Ok(content.trim_start_matches(BYTE_ORDER_MARK).to_owned())
}

/// Says that there is no profile at `path`, and lists the presets that may have been meant.
fn not_found_message(path: &Path) -> String {
    let presets = PRESETS.map(|(name, _)| name);
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    let suggestion = text::suggestion(&file_name, presets);
    format!(
        "{} is neither a file nor a preset.{suggestion} The presets are {}.",
        path.display(),
        presets.join(", ")
    )
}
