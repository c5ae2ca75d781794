//! Edits in the config files that the running schedd has not read yet, and that our reconfig would
//! set going.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use serde::Serialize;

use super::schedd::Schedd;
use crate::htcondor::Summary;
use crate::htcondor::config::{Config, Origin};
use crate::os::clock::WallTime;
use crate::os::text;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct UnreadEdit {
    /// With any prefix. Absent where only the file is known.
    pub name: Option<String>,
    /// Unexpanded. Absent where there is no line, or one that repeats the default.
    pub from: Option<String>,
    pub to: Option<String>,
    /// The file and line. Absent if the line was removed.
    pub place: Option<String>,
    /// Why nobody knows whether the schedd survives it.
    pub unchecked: Option<String>,
    #[serde(skip)]
    pub origin: Origin,
}

impl UnreadEdit {
    /// A schedd that does not answer is not told to reconfigure, so it has none.
    pub(super) fn find(schedd: &Schedd, config: &Config) -> Vec<Self> {
        if schedd.answer.is_none() {
            return Vec::new();
        }
        match schedd.summaries() {
            Ok((running, on_disk)) => Self::between(&running, &on_disk, config),
            Err(error) => Self::of_newer_files(schedd, config, &format!("{error:#}")),
        }
    }

    fn between(running: &Summary, on_disk: &Summary, config: &Config) -> Vec<Self> {
        let origins: HashMap<String, &Origin> = config
            .last_assignments()
            .into_iter()
            .map(|line| (line.name.to_ascii_uppercase(), &line.origin))
            .collect();
        let names: BTreeSet<&String> = running
            .from_files
            .keys()
            .chain(on_disk.from_files.keys())
            .collect();
        let edits = names.into_iter().filter_map(|name| {
            let value_in = |summary: &Summary| {
                // Only one of the two lists an empty line for a knob that has no default.
                let says_something =
                    |value: &&String| !value.is_empty() || config.default_of(name).is_some();
                summary.from_files.get(name).filter(says_something).cloned()
            };
            let (from, to) = (value_in(running), value_in(on_disk));
            if from == to || running.hidden.contains(name) || on_disk.hidden.contains(name) {
                return None;
            }
            let origin = origins
                .get(name)
                .map(|origin| (*origin).clone())
                .unwrap_or_default();
            let place = origin.file().map(|_| origin.to_string());
            Some(Self {
                name: Some(name.clone()),
                from,
                to,
                place,
                unchecked: None,
                origin,
            })
        });
        edits.collect()
    }

    /// For a release that cannot list what it has read.
    fn of_newer_files(schedd: &Schedd, config: &Config, why: &str) -> Vec<Self> {
        let started = schedd.started();
        let newer = config.files.iter().filter(|file| {
            file.metadata()
                .and_then(|file| file.modified())
                .ok()
                .map(WallTime::from)
                > started
        });
        let edits = newer.map(|file| Self {
            name: None,
            from: None,
            to: None,
            place: Some(file.display().to_string()),
            unchecked: Some(format!(
                "it was changed since the schedd started, and {why}"
            )),
            origin: Origin::at(file, 0),
        });
        edits.collect()
    }

    /// Whatever a check has made of the two.
    pub(super) fn is_the_same_as(&self, other: &Self) -> bool {
        (&self.name, &self.to, &self.place) == (&other.name, &other.to, &other.place)
    }
}

impl fmt::Display for UnreadEdit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |value: &Option<String>| {
            value
                .as_deref()
                .map_or("(default)".to_owned(), text::excerpt)
        };
        let place = self.place.as_deref().unwrap_or("a line that was removed");
        match &self.name {
            Some(name) => write!(
                out,
                "{name}: {} -> {} ({place})",
                shown(&self.from),
                shown(&self.to)
            ),
            None => out.write_str(place),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::htcondor::config::testing::{NEW, read};

    #[test]
    fn new_changed_and_removed_lines_are_edits_and_nothing_else_is() {
        let config = read(
            Some(NEW),
            &[(
                "f",
                b"SAME = a b\nNew = 1\nCHANGED = 2\nEMPTY =\nMASKED = 1\n",
            )],
        )
        .unwrap();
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
            &Summary::parse(running).unwrap(),
            &Summary::parse(on_disk).unwrap(),
            &config,
        );
        let told: Vec<String> = edits.iter().map(UnreadEdit::to_string).collect();
        assert_eq!(told.len(), 3, "{told:?}");
        assert!(told[0].starts_with("CHANGED: 1 -> 2 (") && told[0].ends_with("f:3)"));
        assert_eq!(told[1], "GONE: 1 -> (default) (a line that was removed)");
        assert!(told[2].starts_with("NEW: (default) -> 1 ("));
    }
}
