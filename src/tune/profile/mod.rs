//! Profiles: named sets of knob values, built in or from TOML files.

mod entry;
mod parse;
mod review;
mod store;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
pub use entry::{Section, check_value};
pub use review::{Review, config_line};
use serde::Serialize;
pub use store::{ProfileStore, check_name};

use crate::diagnose::advice::Advice;
use crate::diagnose::finding::Change;
use crate::htcondor::knob;
use crate::os;
use crate::os::text;
use crate::os::units::MIB;

pub const FORMAT: i64 = 1;
const LARGEST_FILE: u64 = MIB;
const LONGEST_CHAIN: usize = 10;

/// Names and TOML texts, from the safest to the riskiest.
pub const PRESETS: [(&str, &str); 7] = [
    ("durable", include_str!("../../../profiles/durable.toml")),
    ("balanced", include_str!("../../../profiles/balanced.toml")),
    (
        "high-throughput",
        include_str!("../../../profiles/high-throughput.toml"),
    ),
    (
        "shared-fs",
        include_str!("../../../profiles/shared-fs.toml"),
    ),
    (
        "fast-queue-disk",
        include_str!("../../../profiles/fast-queue-disk.toml"),
    ),
    ("dagman", include_str!("../../../profiles/dagman.toml")),
    (
        "ephemeral",
        include_str!("../../../profiles/ephemeral.toml"),
    ),
];

/// Names are in upper case, and every value is checked and fits one config line.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Profile {
    pub name: String,
    pub description: Option<String>,
    /// The comment at the top of its file.
    pub notes: String,
    pub knobs: BTreeMap<String, String>,
    pub extra: BTreeMap<String, String>,
    /// Knobs that must be given a value before it can be used.
    pub requires: Vec<String>,
}

impl Profile {
    /// Loads a preset or a file, then applies each `KNOB=VALUE`. The error lists every fault.
    pub fn load(name_or_path: &str, sets: &[String]) -> Result<Self> {
        let mut faults = Vec::new();
        let mut profile = load_chain(name_or_path, Path::new(""), &mut Vec::new(), &mut faults)?;
        for set in sets {
            let entry = set
                .split_once('=')
                .ok_or_else(|| "write KNOB=VALUE".to_owned());
            match entry.and_then(|(name, value)| Section::Knobs.check(name.trim(), value)) {
                Ok((name, value)) => drop(profile.knobs.insert(name, value)),
                Err(fault) => faults.push(format!("--set {}: {fault}", text::excerpt(set))),
            }
        }
        match faults.as_slice() {
            [] => Ok(profile),
            [fault] => bail!("{fault}"),
            _ => bail!("{} faults:\n  {}", faults.len(), faults.join("\n  ")),
        }
    }

    pub fn presets() -> Vec<Self> {
        PRESETS
            .iter()
            .filter_map(|(name, _)| Self::load(name, &[]).ok())
            .collect()
    }

    /// Leaves out a value that could not stand on one config line.
    pub fn of_changes<'a>(name: &str, changes: impl IntoIterator<Item = &'a Change>) -> Self {
        let checked = changes.into_iter().filter_map(|change| {
            Section::Knobs
                .check(&change.knob, change.to.as_deref().unwrap_or(""))
                .ok()
        });
        Self {
            name: name.to_owned(),
            knobs: checked.collect(),
            ..Self::default()
        }
    }

    /// What to add to the command line, if a required knob has no value yet.
    pub fn missing(&self) -> Option<String> {
        let unset = self
            .requires
            .iter()
            .filter(|name| !self.knobs.contains_key(*name));
        let options: Vec<String> = unset.map(|name| format!("--set {name}=...")).collect();
        (!options.is_empty()).then(|| options.join(" "))
    }

    /// With the names that one schedd among several needs.
    pub fn for_schedd(mut self, local_name: Option<&str>) -> Self {
        for values in [&mut self.knobs, &mut self.extra] {
            for (name, value) in std::mem::take(values) {
                // The job router, shadows and condor_preen must find the queue too.
                let bare = name
                    .strip_prefix("SCHEDD.")
                    .filter(|base| knob::is_one_of(base, &knob::PLACEMENT));
                values.extend(
                    [Some(&*name), bare]
                        .into_iter()
                        .flatten()
                        .map(|name| (scoped(name, local_name), value.clone())),
                );
            }
        }
        self
    }

    pub fn complete(self) -> Result<Self> {
        match self.missing() {
            Some(options) => bail!("the profile {} needs {options}", self.name),
            None => Ok(self),
        }
    }

    /// As a file that loads to the same values.
    pub fn to_toml(&self) -> String {
        let quoted = |text: &str| toml::Value::from(text).to_string();
        let mut out = format!("format = {FORMAT}\nname = {}\n", quoted(&self.name));
        if let Some(description) = &self.description {
            let _ = writeln!(out, "description = {}", quoted(description));
        }
        if self.missing().is_some() {
            let _ = writeln!(
                out,
                "requires = {}",
                toml::Value::from(self.requires.clone())
            );
        }
        for (section, values) in [("knobs", &self.knobs), ("extra", &self.extra)] {
            if !values.is_empty() {
                let _ = writeln!(out, "\n[{section}]");
            }
            for (name, value) in values {
                let is_bare = matches!(value.as_str(), "true" | "false")
                    || value.parse::<i64>().is_ok_and(|n| n.to_string() == *value);
                let _ = writeln!(
                    out,
                    "{name} = {}",
                    if is_bare {
                        value.clone()
                    } else {
                        quoted(value)
                    }
                );
            }
        }
        out
    }
}

/// With several schedds on a host, a knob that they read is written for this one alone.
pub fn scoped(name: &str, local_name: Option<&str>) -> String {
    let base = name.strip_prefix("SCHEDD.").unwrap_or(name);
    let is_for_schedds =
        !base.contains('.') && knob::find(base).is_none_or(|knob| knob.concerns("schedd"));
    local_name.filter(|_| is_for_schedds).map_or_else(
        || name.to_owned(),
        |local| format!("{}.{base}", local.to_ascii_uppercase()),
    )
}

fn load_chain(
    wanted: &str,
    beside: &Path,
    chain: &mut Vec<PathBuf>,
    faults: &mut Vec<String>,
) -> Result<Profile> {
    let (path, source) = match PRESETS
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(wanted))
    {
        Some((name, source)) => (PathBuf::from(name), (*source).to_owned()),
        None => (beside.join(wanted), read(&beside.join(wanted))?),
    };
    if chain.len() >= LONGEST_CHAIN {
        bail!(
            "{}: `extends` goes more than {LONGEST_CHAIN} deep. Do these profiles extend each \
             other?",
            path.display()
        );
    }
    let (own, extends) = parse::parse(&path, &source, faults);
    let Some((base, place)) = extends else {
        return Ok(own);
    };
    chain.push(path.clone());
    let mut merged = load_chain(&base, path.parent().unwrap_or(beside), chain, faults)
        .unwrap_or_else(|error| {
            faults.push(format!("{place}: {error}"));
            Profile::default()
        });
    merged.knobs.extend(own.knobs);
    merged.extra.extend(own.extra);
    merged.requires.extend(own.requires);
    Ok(Profile {
        name: own.name,
        description: own.description,
        notes: own.notes,
        ..merged
    })
}

fn read(path: &Path) -> Result<String> {
    match os::files::read(path, LARGEST_FILE) {
        Ok(bytes) if bytes.contains(&0) => {
            bail!(
                "{} holds NUL bytes, as UTF-16 does. Save it as UTF-8.",
                path.display()
            )
        }
        // Another encoding does no harm in a comment, and is refused in a value.
        Ok(bytes) => Ok(String::from_utf8_lossy(&bytes)
            .trim_start_matches('\u{feff}')
            .to_owned()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let names = PRESETS.map(|(name, _)| name);
            let hint = text::suggestion(
                &path.file_name().unwrap_or_default().to_string_lossy(),
                names,
            );
            bail!(
                "{} is neither a file nor a preset.{hint} The presets are {}.",
                path.display(),
                names.join(", ")
            )
        }
        Err(error) => bail!("cannot read the profile {}: {error}", path.display()),
    }
}

impl From<&Advice> for Profile {
    /// The changes that the findings recommend, described by the findings' summaries.
    fn from(advice: &Advice) -> Self {
        let mut reasons = Vec::new();
        let mut changes = Vec::new();
        for finding in &advice.findings {
            if !finding.remedy.changes.is_empty() {
                reasons.push(finding.summary.as_str());
                changes.extend(&finding.remedy.changes);
            }
        }
        let mut profile = Self::of_changes("advice", changes);
        if !reasons.is_empty() {
            profile.description = Some(reasons.join(". "));
        }
        profile
    }
}
