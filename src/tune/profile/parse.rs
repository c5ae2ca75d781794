//! Parsing one profile file, and finding all of its mistakes.

use std::path::Path;

use toml::de::{DeArray, DeTable, DeValue};

use super::{FORMAT, Profile, ProfileSection};
use crate::htcondor::knob;
use crate::os::text;

/// The keys that a profile can have at its top level.
const KEYS: [&str; 7] = [
    "format",
    "name",
    "description",
    "extends",
    "requires",
    "knobs",
    "extra",
];
/// The keys that a profile must have, each with an example of its value.
const REQUIRED_KEYS: [(&str, &str); 2] = [("format", "1"), ("name", "\"my-schedd\"")];
const MAX_ERRORS: usize = 100;

/// The content of one profile file, without that of the profile that it extends.
pub struct ParsedProfile {
    pub profile: Profile,
    pub extends: Option<Extends>,
}

/// The `extends` line of a profile.
pub struct Extends {
    pub name_or_path: String,
    /// Where the line is, as `file:line`.
    pub location: String,
}

/// Parses the `content` of the profile at `path`. Each mistake is added to `errors` with its line,
/// and the rest of the profile is kept.
pub fn parse(path: &Path, content: &str, errors: &mut Vec<String>) -> ParsedProfile {
    let mut parser = ProfileParser {
        path,
        content,
        errors,
        profile: Profile {
            notes: leading_comment(content),
            ..Profile::default()
        },
        extends: None,
    };
    parser.read_document();
    ParsedProfile {
        profile: parser.profile,
        extends: parser.extends,
    }
}

/// The state of parsing one profile. In its methods, an `offset` is a byte position in the content.
struct ProfileParser<'a> {
    path: &'a Path,
    content: &'a str,
    errors: &'a mut Vec<String>,
    profile: Profile,
    extends: Option<Extends>,
}

impl ProfileParser<'_> {
    /// Reads every top-level key, and reports the required ones that are missing.
    fn read_document(&mut self) {
        let table = match DeTable::parse(self.content) {
            Ok(table) => table.into_inner(),
            Err(error) => {
                let offset = error.span().map_or(0, |span| span.start);
                let hint = "A profile is TOML, so put text and paths in quotes.";
                self.report(offset, &format!("{}. {hint}", error.message()));
                return;
            }
        };

        for (key, value) in &table {
            let offset = key.span().start;
            if let Err(message) = self.read_key(key.get_ref(), value.get_ref(), offset) {
                self.report(offset, &message);
            }
        }
        for (key, example) in REQUIRED_KEYS {
            if !table.keys().any(|present| present.get_ref() == key) {
                let message = format!("`{key}` is missing. Add `{key} = {example}` at the top.");
                self.report(0, &message);
            }
        }
    }

    /// Reads one top-level key, or says why it cannot be used.
    fn read_key(&mut self, key: &str, value: &DeValue, offset: usize) -> Result<(), String> {
        match (key, value) {
            ("format", format) if scalar_text(format) == Some(FORMAT.to_string()) => {}
            ("name", DeValue::String(name)) if !name.trim().is_empty() => {
                self.profile.name = text::excerpt(name);
            }
            ("description", DeValue::String(description)) => {
                self.profile.description = Some(description.to_string());
            }
            ("extends", DeValue::String(name_or_path)) => {
                self.extends = Some(Extends {
                    name_or_path: name_or_path.to_string(),
                    location: self.location(offset),
                });
            }
            ("requires", DeValue::Array(names)) => self.read_requires(names),
            ("knobs", DeValue::Table(table)) => self.read_section(ProfileSection::Knobs, "", table),
            ("extra", DeValue::Table(table)) => self.read_section(ProfileSection::Extra, "", table),
            _ => return Err(bad_key_message(key)),
        }
        Ok(())
    }

    /// Reads the list of knobs that must be given a value.
    fn read_requires(&mut self, names: &DeArray) {
        for name in names {
            if let Some(knob) = name.get_ref().as_str().and_then(knob::find) {
                self.profile.requires.push(knob.name.clone());
            } else {
                let message = "`requires` takes only names from the catalogue. Correct this name, \
                               or remove it.";
                self.report(name.span().start, message);
            }
        }
    }

    /// Reads the entries of `table` into `section`, with `prefix` before each name.
    fn read_section(&mut self, section: ProfileSection, prefix: &str, table: &DeTable) {
        for (key, value) in table {
            let name = format!("{prefix}{}", key.get_ref());
            // TOML reads `SCHEDD.CONDOR_FSYNC = true` as a table named SCHEDD.
            if let DeValue::Table(inner) = value.get_ref()
                && prefix.is_empty()
                && knob::find(&name).is_none()
            {
                self.read_section(section, &format!("{name}."), inner);
            } else if let Err(message) = self.read_entry(section, &name, value.get_ref()) {
                self.report(key.span().start, &message);
            }
        }
    }

    /// Adds one name and value to `section`, or says why it cannot be used.
    fn read_entry(
        &mut self,
        section: ProfileSection,
        name: &str,
        value: &DeValue,
    ) -> Result<(), String> {
        let Some(value) = scalar_text(value) else {
            let name = text::excerpt(name);
            return Err(format!("{name} must be a boolean, a number or text."));
        };
        let (name, value) = section.check(name, &value)?;
        if self.profile.knobs.contains_key(&name) || self.profile.extra.contains_key(&name) {
            return Err(format!("{name} is set twice. Remove one of the two lines."));
        }

        let values = match section {
            ProfileSection::Knobs => &mut self.profile.knobs,
            ProfileSection::Extra => &mut self.profile.extra,
        };
        values.insert(name, value);
        Ok(())
    }

    fn report(&mut self, offset: usize, message: &str) {
        if self.errors.len() < MAX_ERRORS {
            let location = self.location(offset);
            self.errors.push(format!("{location}: {message}"));
        }
    }

    /// Returns `file:line` for a position in the content.
    fn location(&self, offset: usize) -> String {
        let before = self.content.bytes().take(offset);
        let line = 1 + before.filter(|byte| *byte == b'\n').count();
        format!("{}:{line}", self.path.display())
    }
}

/// Says what is wrong with a top-level key that is unknown, or whose value cannot be used.
fn bad_key_message(key: &str) -> String {
    match key {
        "format" => format!(
            "this version reads only format = {FORMAT}. Upgrade condor-tune, or correct the line."
        ),
        "name" | "description" | "extends" => format!("`{key}` must be text in quotes."),
        "requires" => "`requires` must be a list of names.".to_owned(),
        "knobs" | "extra" => format!("`{key}` must be a TOML table. Start the table with [{key}]."),
        knob if knob::find(knob).is_some() => format!("{knob} belongs under [knobs]."),
        unknown => format!(
            "unknown key `{}`.{}",
            text::excerpt(unknown),
            text::suggestion(unknown, KEYS)
        ),
    }
}

/// Returns the comment lines at the top of a file, without their `#`.
fn leading_comment(content: &str) -> String {
    let lines: Vec<&str> = content
        .lines()
        .map_while(|line| line.strip_prefix('#'))
        .map(|line| line.strip_prefix(' ').unwrap_or(line))
        .collect();
    lines.join("\n")
}

/// Returns a string, a boolean or a number as the text of a config value.
fn scalar_text(value: &DeValue) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.to_string()),
        DeValue::Boolean(flag) => Some(flag.to_string()),
        DeValue::Integer(number) => {
            let number = i128::from_str_radix(number.as_str(), number.radix()).ok()?;
            Some(number.to_string())
        }
        DeValue::Float(number) => Some(number.as_str().to_owned()),
        _ => None,
    }
}
