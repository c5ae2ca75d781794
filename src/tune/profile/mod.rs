//! Profiles: named sets of knob values, built in or from TOML files.

mod diff;
mod edit;
mod entry;
mod import;
mod load;
mod parse;
mod review;
mod store;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Result, bail};
pub use edit::ProfileEdit;
pub use entry::{ProfileSection, check_value};
pub use review::{ProfileReview, adds_to_a_list, config_line, refers_to_itself};
use serde::Serialize;
pub use store::{ProfileStore, check_name};

use crate::diagnose::advice::Advice;
use crate::diagnose::finding::Change;
use crate::htcondor::{knob, slow_logs};

/// The version of the file format that is read and written.
const FORMAT: i64 = 1;

/// The name and the TOML text of each built-in profile, in the order in which they are listed.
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

/// A named set of knob values. The knobs' names are in upper case, and every value has been checked
/// and fits on one config line.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Profile {
    pub name: String,
    pub description: Option<String>,
    /// The comment at the top of the profile's file.
    pub notes: String,
    /// The values of knobs from the catalogue.
    pub knobs: BTreeMap<String, String>,
    /// The values of any other names, which are written as they are given.
    pub extra: BTreeMap<String, String>,
    /// The knobs that must be given a value before the profile can be used.
    pub requires: Vec<String>,
}

impl Profile {
    /// Makes a profile that makes `changes`. It leaves out any value that a profile may not have.
    pub fn from_changes<'a>(name: &str, changes: impl IntoIterator<Item = &'a Change>) -> Self {
        let mut profile = Self {
            name: name.to_owned(),
            ..Self::default()
        };
        for change in changes {
            let name = &change.knob;
            let value = change.to.as_deref().unwrap_or("");
            if slow_logs::is_own_line(name) {
                profile
                    .extra
                    .extend(ProfileSection::Extra.check(name, value));
            } else {
                profile
                    .knobs
                    .extend(ProfileSection::Knobs.check(name, value));
            }
        }
        profile
    }

    /// Returns the `--set` options to add to the command line, if a required knob has no value yet.
    pub fn missing_options(&self) -> Option<String> {
        let options: Vec<String> = self
            .requires
            .iter()
            .filter(|name| !self.knobs.contains_key(*name))
            .map(|name| format!("--set {name}=..."))
            .collect();
        if options.is_empty() {
            return None;
        }
        Some(options.join(" "))
    }

    /// Returns the profile if every required knob has a value, and fails otherwise.
    pub fn ensure_complete(self) -> Result<Self> {
        if let Some(options) = self.missing_options() {
            bail!("the profile {} needs {options}", self.name);
        }
        Ok(self)
    }

    /// Returns the profile with the names that the schedd `local_name` needs, or the only schedd if
    /// that is `None`.
    pub fn for_schedd(mut self, local_name: Option<&str>) -> Self {
        self.knobs = values_for_schedd(self.knobs, local_name);
        self.extra = values_for_schedd(self.extra, local_name);
        self
    }

    /// Writes the profile as the text of a file that loads to the same values.
    pub fn to_toml(&self) -> String {
        let mut out = format!("format = {FORMAT}\nname = {}\n", toml_string(&self.name));
        if let Some(description) = &self.description {
            let _ = writeln!(out, "description = {}", toml_string(description));
        }
        if self.missing_options().is_some() {
            let requires = toml::Value::from(self.requires.clone());
            let _ = writeln!(out, "requires = {requires}");
        }

        for (section, values) in [("knobs", &self.knobs), ("extra", &self.extra)] {
            if !values.is_empty() {
                let _ = writeln!(out, "\n[{section}]");
            }
            for (name, value) in values {
                let _ = writeln!(out, "{name} = {}", toml_value(value));
            }
        }
        out
    }
}

impl From<&Advice> for Profile {
    /// Collects the changes that the findings recommend. The findings' summaries describe the
    /// profile.
    fn from(advice: &Advice) -> Self {
        let mut reasons = Vec::new();
        let mut changes = Vec::new();
        for finding in &advice.findings {
            if !finding.remedy.changes.is_empty() {
                reasons.push(finding.summary.as_str());
                changes.extend(&finding.remedy.changes);
            }
        }

        let mut profile = Self::from_changes("advice", changes);
        if !reasons.is_empty() {
            profile.description = Some(reasons.join(". "));
        }
        profile
    }
}

/// Returns the name under which to write a knob for the schedd `local_name`. A knob that schedds
/// read gets that name as its prefix, so that the host's other schedds do not see it.
pub fn name_for_schedd(name: &str, local_name: Option<&str>) -> String {
    let Some(local_name) = local_name else {
        return name.to_owned();
    };
    let base = name.strip_prefix("SCHEDD.").unwrap_or(name);
    let has_other_prefix = base.contains('.');
    let is_for_other_programs =
        knob::find(base).is_some_and(|knob| !knob.is_read_by_program("schedd"));
    if has_other_prefix || is_for_other_programs {
        return name.to_owned();
    }
    format!("{}.{base}", local_name.to_ascii_uppercase())
}

/// Gives `values` the names that the schedd `local_name` needs.
fn values_for_schedd(
    values: BTreeMap<String, String>,
    local_name: Option<&str>,
) -> BTreeMap<String, String> {
    let mut renamed = BTreeMap::new();
    for (name, value) in values {
        // The job router, the shadows and condor_preen must find the queue too.
        if let Some(base) = name.strip_prefix("SCHEDD.")
            && knob::is_one_of(base, &knob::QUEUE_LOCATION)
        {
            renamed.insert(name_for_schedd(base, local_name), value.clone());
        }
        renamed.insert(name_for_schedd(&name, local_name), value);
    }
    renamed
}

fn toml_string(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// Writes a knob's value as TOML. A boolean or an integer needs no quotes, if it reads back as the
/// same text.
fn toml_value(value: &str) -> String {
    let is_boolean = matches!(value, "true" | "false");
    let is_integer = value
        .parse::<i64>()
        .is_ok_and(|number| number.to_string() == value);
    if is_boolean || is_integer {
        value.to_owned()
    } else {
        toml_string(value)
    }
}
