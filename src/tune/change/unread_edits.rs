//! Edits in the config files that the running schedd has not read yet. A reconfig would put them
//! into effect along with the change.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use anyhow::Result;
use serde::Serialize;

use super::schedd::RunningSchedd;
use crate::htcondor::ConfigSummary;
use crate::htcondor::config::{Config, Origin};
use crate::os::clock::WallTime;
use crate::os::text;

/// A config line that was added, changed or removed since the schedd last read its config.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct UnreadEdit {
    /// The line's name, with any prefix. `None` if only the file is known.
    pub name: Option<String>,
    /// The unexpanded value that the schedd has read. `None` if there was no line, or one that
    /// repeats the default.
    pub from: Option<String>,
    /// The unexpanded value in the files now, in the same form.
    pub to: Option<String>,
    /// The file and the line number. `None` if the line was removed.
    pub place: Option<String>,
    /// Why the boot check could not tell whether the schedd survives this edit.
    pub unchecked: Option<String>,
    #[serde(skip)]
    pub origin: Origin,
}

impl UnreadEdit {
    /// Lists the edits that `schedd` has not read. A schedd that does not answer is not told to
    /// reconfigure, so none are listed for it.
    pub(super) fn find(schedd: &RunningSchedd, config: &Config) -> Vec<Self> {
        if !schedd.answers() {
            return Vec::new();
        }
        match Self::find_by_summaries(schedd, config) {
            Ok(edits) => edits,
            Err(error) => Self::find_by_file_times(schedd, config, &error),
        }
    }

    fn find_by_summaries(schedd: &RunningSchedd, config: &Config) -> Result<Vec<Self>> {
        let running = schedd.running_summary()?;
        let on_disk = schedd.summary_on_disk()?;
        Ok(Self::between(&running, &on_disk, config))
    }

    /// Lists the differences between the lines that the schedd has read and those on disk.
    fn between(running: &ConfigSummary, on_disk: &ConfigSummary, config: &Config) -> Vec<Self> {
        let origins: HashMap<String, &Origin> = config
            .last_assignments()
            .into_iter()
            .map(|line| (line.name.to_ascii_uppercase(), &line.origin))
            .collect();
        let mut names = BTreeSet::new();
        names.extend(running.from_files.keys());
        names.extend(on_disk.from_files.keys());

        let mut edits = Vec::new();
        for name in names {
            let from = value_in(running, name, config);
            let to = value_in(on_disk, name, config);
            let is_hidden = running.hidden.contains(name) || on_disk.hidden.contains(name);
            if from == to || is_hidden {
                continue;
            }
            let origin = origins.get(name).copied().cloned().unwrap_or_default();
            let is_in_a_file = origin.file().is_some();
            edits.push(Self {
                name: Some(name.clone()),
                from,
                to,
                place: is_in_a_file.then(|| origin.to_string()),
                unchecked: None,
                origin,
            });
        }
        edits
    }

    /// Lists each config file that is newer than the schedd as one unchecked edit.
    ///
    /// This is for a release that cannot list what it has read, and has said so with `error`.
    fn find_by_file_times(
        schedd: &RunningSchedd,
        config: &Config,
        error: &anyhow::Error,
    ) -> Vec<Self> {
        let started = schedd.started();
        let mut edits = Vec::new();
        for file in &config.files {
            let Ok(modified) = file.metadata().and_then(|metadata| metadata.modified()) else {
                continue;
            };
            if started.is_none_or(|started| WallTime::from(modified) > started) {
                edits.push(Self {
                    place: Some(file.display().to_string()),
                    unchecked: Some(format!(
                        "the file was changed since the schedd started, and {error:#}"
                    )),
                    origin: Origin::at(file, 0),
                    ..Self::default()
                });
            }
        }
        edits
    }

    /// Whether both are the same edit, even if only one of them has been through the boot check.
    pub(super) fn is_the_same_edit(&self, other: &Self) -> bool {
        self.name == other.name && self.to == other.to && self.place == other.place
    }
}

/// Returns the value of the line `name` in a summary.
///
/// An empty value of a knob that has no default counts as no line, since only one of the two
/// summaries lists it.
fn value_in(summary: &ConfigSummary, name: &str, config: &Config) -> Option<String> {
    let value = summary.from_files.get(name)?;
    if value.is_empty() && config.default_of(name).is_none() {
        return None;
    }
    Some(value.clone())
}

impl fmt::Display for UnreadEdit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.place.as_deref().unwrap_or("a line that was removed");
        let Some(name) = &self.name else {
            return out.write_str(place);
        };
        let from = excerpt_or_default(self.from.as_deref());
        let to = excerpt_or_default(self.to.as_deref());
        write!(out, "{name}: {from} -> {to} ({place})")
    }
}

fn excerpt_or_default(value: Option<&str>) -> String {
    value.map_or("(default)".to_owned(), text::excerpt)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::htcondor::config::testing::{NEW, read};

    #[test]
    fn new_changed_and_removed_lines_are_edits_and_nothing_else_is() {
        let file = b"SAME = a b\nNew = 1\nCHANGED = 2\nEMPTY =\nMASKED = 1\n";
        let config = read(Some(NEW), &[("f", file)]).unwrap();
        let running = "# SCHEDD\n\
                       #\n\
                       # from /f\n\
                       #\n\
                       SAME = a  b\n\
                       CHANGED = 1\n\
                       GONE = 1\n\n\
                       #\n\
                       # from <Environment>\n\
                       #\n\
                       MASKED = 2\n";
        let on_disk =
            "# tool\n#\n# from /f\n#\nSAME =  a b\nNew = 1\nCHANGED = 2\nEMPTY = \nMASKED = 1\n";

        let edits = UnreadEdit::between(
            &ConfigSummary::parse(running).unwrap(),
            &ConfigSummary::parse(on_disk).unwrap(),
            &config,
        );

        let shown: Vec<String> = edits.iter().map(UnreadEdit::to_string).collect();
        assert_eq!(shown.len(), 3, "{shown:?}");
        assert!(shown[0].starts_with("CHANGED: 1 -> 2 ("), "{shown:?}");
        assert!(shown[0].ends_with("f:3)"), "{shown:?}");
        assert_eq!(shown[1], "GONE: 1 -> (default) (a line that was removed)");
        assert!(shown[2].starts_with("NEW: (default) -> 1 ("), "{shown:?}");
    }
}
