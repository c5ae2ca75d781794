//! Making a profile of a snippet of HTCondor config.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::load::{fail_on_any, read_file};
use super::{Profile, ProfileSection};
use crate::htcondor::config::{LogicalLines, Statement, parse_statement};
use crate::htcondor::knob;
use crate::htcondor::knob::{TypedValue, Validity};
use crate::htcondor::release::Release;
use crate::os::text;

const MAX_ERRORS: usize = 100;

/// A name's last value in the snippet, and the line that gives it.
struct Assigned {
    value: String,
    line: usize,
}

/// The state of reading one snippet.
#[derive(Default)]
struct Importer {
    values: BTreeMap<String, Assigned>,
    /// How many `if version` blocks the current line is in.
    version_guards: usize,
    /// Each problem, with its line.
    errors: Vec<(usize, String)>,
}

impl Profile {
    /// Reads the assignments in the config file at `path`. The error lists every line that a
    /// profile cannot hold, so that nothing is left out in silence.
    pub fn import(path: &Path, name: &str) -> Result<Self> {
        let content = read_file(path)?;
        let mut importer = Importer::default();
        importer.read(&content);
        let mut profile = importer.check_values();
        profile.name = name.to_owned();

        importer.errors.sort();
        importer.errors.truncate(MAX_ERRORS);
        let errors = importer.errors.iter();
        let errors = errors.map(|(line, message)| format!("{}:{line}: {message}", path.display()));
        fail_on_any(&errors.collect::<Vec<_>>())?;
        Ok(profile)
    }
}

impl Importer {
    fn read(&mut self, content: &str) {
        let mut lines = LogicalLines::new(content);
        while let Some(line) = lines.next() {
            let text = line.text.trim();
            if text.is_empty() || text.starts_with('#') {
                continue;
            }
            if let Err(message) = self.read_line(text, line.first_number) {
                self.errors.push((line.first_number, message));
            }
            // The lines of a block are not statements.
            if let Some(Statement::Block { tag, .. }) = parse_statement(text, Release::NEWEST_KNOWN)
            {
                let end = format!("@{tag}");
                lines.find(|line| line.text.trim() == end);
            }
        }
    }

    fn read_line(&mut self, text: &str, line: usize) -> Result<(), String> {
        let lower_case = text.to_ascii_lowercase();
        let words: Vec<&str> = lower_case.split_whitespace().collect();
        match words.as_slice() {
            ["if", "version", ..] => self.version_guards += 1,
            ["endif", ..] => self.version_guards = self.version_guards.saturating_sub(1),
            ["if" | "elif" | "else", ..] => {
                return Err(
                    "a profile has no conditions. Keep only the branch that you want.".to_owned(),
                );
            }
            _ => return self.read_statement(text, line),
        }
        Ok(())
    }

    fn read_statement(&mut self, text: &str, line: usize) -> Result<(), String> {
        let problem = match parse_statement(text, Release::NEWEST_KNOWN) {
            Some(
                Statement::Assign {
                    name,
                    ignored: "",
                    value,
                }
                | Statement::ColonAssign { name, value },
            ) => return self.assign(name, value, line),
            Some(Statement::Append {
                name,
                separator,
                value,
            }) => return self.assign(name, &format!("$({name}){separator}{value}"), line),
            Some(Statement::Block { .. }) => {
                "a profile's values have one line each. Leave this block in a config file."
            }
            Some(Statement::Include { .. } | Statement::Use { .. }) => {
                "a profile cannot bring in other config. Leave this line in a config file."
            }
            _ => "this is not `NAME = value`. Correct the line, or remove it.",
        };
        Err(problem.to_owned())
    }

    fn assign(&mut self, name: &str, value: &str, line: usize) -> Result<(), String> {
        let name = name.to_ascii_uppercase();
        // A profile leaves out by itself the catalogue's knobs that a release does not read.
        let is_tied_to_releases = knob::find(knob::base_name(&name))
            .is_some_and(|knob| knob.since.is_some() || knob.last.is_some());
        if self.version_guards > 0 && (!is_tied_to_releases || self.values.contains_key(&name)) {
            return Err(format!(
                "a profile cannot set {} for some releases only. Remove this line, or its `if`.",
                text::excerpt(&name)
            ));
        }

        let mut value = value.trim().to_owned();
        if let Some(earlier) = self.values.get(&name)
            && let Some(start) = value.to_ascii_uppercase().find(&format!("$({name})"))
        {
            value.replace_range(start..start + name.len() + "$()".len(), &earlier.value);
        }
        self.values.insert(name, Assigned { value, line });
        Ok(())
    }

    /// Puts each value in the section that it belongs in.
    fn check_values(&mut self) -> Profile {
        let mut profile = Profile::default();
        for (name, Assigned { value, line }) in &self.values {
            let (checked, values) = match section_for(name, value) {
                ProfileSection::Knobs => (
                    ProfileSection::Knobs.check(name, &as_literal(name, value)),
                    &mut profile.knobs,
                ),
                ProfileSection::Extra => {
                    (ProfileSection::Extra.check(name, value), &mut profile.extra)
                }
            };
            match checked {
                Ok(entry) => values.extend([entry]),
                Err(problem) => self.errors.push((*line, problem)),
            }
        }
        profile
    }
}

fn section_for(name: &str, value: &str) -> ProfileSection {
    let Some(knob) = knob::find(name.strip_prefix("SCHEDD.").unwrap_or(name)) else {
        return ProfileSection::Extra;
    };
    // Under [knobs], a number or a boolean cannot come from a macro.
    let needs_its_macro = value.contains("$(") && knob.check_literal(value).is_err();
    if knob.may_be_extra && needs_its_macro {
        ProfileSection::Extra
    } else {
        ProfileSection::Knobs
    }
}

/// Works out an expression such as `20*1024` for a knob of the catalogue, since a profile takes
/// only literals.
fn as_literal(name: &str, value: &str) -> String {
    match knob::find(knob::base_name(name)).map(|knob| knob.validate(value)) {
        Some(Validity::Valid(TypedValue::Flag(flag))) => flag.to_string(),
        Some(Validity::Valid(TypedValue::Number(number))) => number.to_string(),
        _ => value.to_owned(),
    }
}
