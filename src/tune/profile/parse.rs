//! Reading one profile file, and finding all of its faults.

use std::collections::BTreeMap;
use std::path::Path;

use toml::de::{DeTable, DeValue};

use super::{FORMAT, Profile, Section};
use crate::htcondor::knob;
use crate::os::text;

const KEYS: [&str; 7] = [
    "format",
    "name",
    "description",
    "extends",
    "requires",
    "knobs",
    "extra",
];
const MAX_FAULTS: usize = 100;

/// The profile's own content, and what it extends with the place that says so.
pub fn parse(
    path: &Path,
    source: &str,
    faults: &mut Vec<String>,
) -> (Profile, Option<(String, String)>) {
    let mut file = File {
        path,
        source,
        faults,
    };
    let comments = source.lines().map_while(|line| line.strip_prefix('#'));
    let notes = comments
        .map(|line| line.strip_prefix(' ').unwrap_or(line))
        .collect::<Vec<_>>()
        .join("\n");
    let mut profile = Profile {
        notes,
        ..Profile::default()
    };
    let mut extends = None;
    let table = match DeTable::parse(source) {
        Ok(table) => table.into_inner(),
        Err(error) => {
            let hint = "A profile is TOML, in which text and paths need quotes.";
            file.fault(
                error.span().map_or(0, |span| span.start),
                format!("{}. {hint}", error.message()),
            );
            return (profile, None);
        }
    };
    for (key, value) in &table {
        let at = key.span().start;
        match (key.get_ref().as_ref(), value.get_ref()) {
            ("format", format) if scalar(format) == Some(FORMAT.to_string()) => {}
            ("format", _) => file.fault(
                at,
                format!(
                    "this version reads only format = {FORMAT}. Upgrade condor-tune, or correct \
                     it."
                ),
            ),
            ("name", DeValue::String(name)) if !name.trim().is_empty() => {
                profile.name = text::excerpt(name)
            }
            ("description", DeValue::String(description)) => {
                profile.description = Some(description.to_string())
            }
            ("extends", DeValue::String(base)) => {
                extends = Some((base.to_string(), file.place(at)))
            }
            ("requires", DeValue::Array(names)) => {
                for name in names.iter() {
                    match name.get_ref().as_str().and_then(knob::find) {
                        Some(knob) => profile.requires.push(knob.name.clone()),
                        None => file.fault(
                            name.span().start,
                            "`requires` takes only names from the catalogue.".to_owned(),
                        ),
                    }
                }
            }
            ("knobs", DeValue::Table(knobs)) => {
                file.section(Section::Knobs, "", knobs, &mut profile.knobs)
            }
            ("extra", DeValue::Table(extra)) => {
                file.section(Section::Extra, "", extra, &mut profile.extra)
            }
            (key @ ("name" | "description" | "extends"), _) => {
                file.fault(at, format!("`{key}` must be text in quotes."))
            }
            ("requires", _) => file.fault(at, "`requires` must be a list of names.".to_owned()),
            (key @ ("knobs" | "extra"), _) => file.fault(
                at,
                format!("`{key}` must be a table. Start it with [{key}]."),
            ),
            (key, _) if knob::find(key).is_some() => {
                file.fault(at, format!("{key} belongs under [knobs]."))
            }
            (key, _) => file.fault(
                at,
                format!(
                    "unknown key `{}`.{}",
                    text::excerpt(key),
                    text::suggestion(key, KEYS)
                ),
            ),
        }
    }
    for (key, example) in [("format", "1"), ("name", "\"my-schedd\"")] {
        if !table.keys().any(|present| present.get_ref() == key) {
            file.fault(
                0,
                format!("`{key}` is missing. Add `{key} = {example}` at the top."),
            );
        }
    }
    (profile, extends)
}

struct File<'a> {
    path: &'a Path,
    source: &'a str,
    faults: &'a mut Vec<String>,
}

impl File<'_> {
    fn place(&self, offset: usize) -> String {
        let line = 1 + self
            .source
            .bytes()
            .take(offset)
            .filter(|byte| *byte == b'\n')
            .count();
        format!("{}:{line}", self.path.display())
    }

    fn fault(&mut self, offset: usize, message: String) {
        if self.faults.len() < MAX_FAULTS {
            self.faults
                .push(format!("{}: {message}", self.place(offset)));
        }
    }

    fn section(
        &mut self,
        section: Section,
        prefix: &str,
        table: &DeTable,
        values: &mut BTreeMap<String, String>,
    ) {
        for (key, value) in table {
            let name = format!("{prefix}{}", key.get_ref());
            let checked = match value.get_ref() {
                // TOML reads `SCHEDD.CONDOR_FSYNC = true` as a table named SCHEDD.
                DeValue::Table(inner) if prefix.is_empty() && knob::find(&name).is_none() => {
                    self.section(section, &format!("{name}."), inner, values);
                    continue;
                }
                value => scalar(value)
                    .ok_or_else(|| {
                        format!(
                            "{} must be a boolean, a number or text.",
                            text::excerpt(&name)
                        )
                    })
                    .and_then(|value| section.check(&name, &value)),
            };
            match checked {
                Ok((name, _)) if values.contains_key(&name) => {
                    self.fault(key.span().start, format!("{name} is set twice. Keep one."))
                }
                Ok((name, value)) => drop(values.insert(name, value)),
                Err(fault) => self.fault(key.span().start, fault),
            }
        }
    }
}

fn scalar(value: &DeValue) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.to_string()),
        DeValue::Boolean(truth) => Some(truth.to_string()),
        DeValue::Integer(number) => i128::from_str_radix(number.as_str(), number.radix())
            .ok()
            .map(|number| number.to_string()),
        DeValue::Float(number) => Some(number.as_str().to_owned()),
        _ => None,
    }
}
