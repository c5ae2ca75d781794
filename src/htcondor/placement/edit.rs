//! Judging what we ask an admin to do by hand, by reading the config as it would be afterwards.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Placement, Shift, is_same};
use crate::htcondor::config::{Assignment, Config, Origin};
use crate::htcondor::knob;
use crate::os::files;
use crate::os::units::MIB;

#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    RemoveFile(PathBuf),
    RemoveLine(Assignment),
    /// With the statement that takes its place.
    CorrectLine(Assignment, String),
}

/// By file. `None` is one that was removed.
type Contents = BTreeMap<PathBuf, Option<String>>;

pub struct EditGuard<'a> {
    config: &'a Config,
    /// The log that the running schedd has open. An edit that leads back to it is welcome.
    open_queue_log: Option<&'a Path>,
    mentioned: HashSet<String>,
    before: Option<Placement>,
    /// With all edits that were found safe, since an admin may well make them all.
    edited: Contents,
}

impl<'a> EditGuard<'a> {
    pub fn new(config: &'a Config, open_queue_log: Option<&'a Path>) -> Self {
        Self {
            config,
            open_queue_log,
            mentioned: config.mentioned_names(),
            before: None,
            edited: Contents::new(),
        }
    }

    /// `None` if it is safe. Otherwise what to tell the admin instead.
    pub fn objection(&mut self, edit: &Edit) -> Option<String> {
        if !self.could_matter(edit) {
            return None;
        }
        let (leave, otherwise) = match edit {
            Edit::RemoveFile(file) => (
                format!("Leave {} where it is", file.display()),
                "Without it",
            ),
            Edit::RemoveLine(line) => (format!("Keep the line at {}", line.origin), "Without it"),
            Edit::CorrectLine(line, _) => (
                format!("Do not correct the line at {} yet", line.origin),
                "With that",
            ),
        };
        match self.shift_by(edit) {
            Ok(None) => None,
            Ok(Some(shift)) => Some(format!(
                "{leave}. {otherwise}, {shift}, and the schedd would start without its jobs. To \
                 keep them, first write `{}` in a file that stays and is read last.",
                shift.anchor()
            )),
            Err(error) => Some(format!(
                "{leave}. It cannot be told whether the job queue depends on it: {error:#}."
            )),
        }
    }

    /// Reading the config again is costly, and a tuning knob that no other line mentions cannot
    /// move anything.
    fn could_matter(&self, edit: &Edit) -> bool {
        let matters = |name: &str| {
            let name = knob::base_name(name).to_ascii_uppercase();
            knob::find(&name).is_none()
                || knob::places_the_queue(&name)
                || self.mentioned.contains(&name)
        };
        match edit {
            Edit::RemoveFile(_) => true,
            Edit::RemoveLine(line) => matters(&line.name),
            Edit::CorrectLine(line, text) => {
                matters(&line.name) || matters(text.split('=').next().unwrap_or("").trim())
            }
        }
    }

    fn shift_by(&mut self, edit: &Edit) -> Result<Option<Shift>> {
        let alone = edit.made_to(Contents::new())?;
        let with_the_others = edit.made_to(self.edited.clone())?;
        for contents in [&alone, &with_the_others] {
            if let Some(shift) = self.shift_with(contents)? {
                return Ok(Some(shift));
            }
        }
        // A line that is corrected is not also removed.
        if !matches!(edit, Edit::CorrectLine(..)) {
            self.edited = with_the_others;
        }
        Ok(None)
    }

    fn shift_with(&mut self, contents: &Contents) -> Result<Option<Shift>> {
        let pretend: Vec<_> = contents
            .iter()
            .map(|(file, content)| (file.as_path(), content.as_deref()))
            .collect();
        let after = Placement::of(self.config, &pretend)?;
        let before = match &self.before {
            Some(before) => before,
            None => self.before.insert(Placement::of(self.config, &[])?),
        };
        let leads_back = |shift: &Shift| {
            let (Some(open), Some(to)) = (self.open_queue_log, &shift.to) else {
                return false;
            };
            let is_named =
                |placement: &Placement| placement.queue_logs().any(|log| is_same(log, open));
            !is_named(before)
                && is_named(&after)
                && (is_same(to, open) || is_same(to, files::folder_of(open)))
        };
        Ok(before.shift_to(&after).filter(|shift| !leads_back(shift)))
    }
}

impl Edit {
    fn made_to(&self, mut contents: Contents) -> Result<Contents> {
        let (line, replacement) = match self {
            Self::RemoveFile(file) => {
                contents.insert(file.clone(), None);
                return Ok(contents);
            }
            Self::RemoveLine(line) => (line, ""),
            Self::CorrectLine(line, text) => (line, text.as_str()),
        };
        let Origin::File {
            file,
            first_line,
            line: last_line,
            ..
        } = &line.origin
        else {
            return Ok(contents);
        };
        let content = match contents.get(&**file) {
            Some(None) => return Ok(contents),
            Some(Some(content)) => content.clone(),
            None => {
                let bytes = files::read(file, 64 * MIB)
                    .with_context(|| format!("cannot read {}", file.display()))?;
                String::from_utf8_lossy(&bytes).into_owned()
            }
        };
        // Blank lines take the statement's place, so that later edits find their line numbers
        // unchanged.
        let lines = (1..).zip(content.split('\n')).map(|(number, text)| {
            if number == *first_line {
                replacement
            } else if (*first_line..=*last_line).contains(&number) {
                ""
            } else {
                text
            }
        });
        contents.insert(
            file.to_path_buf(),
            Some(lines.collect::<Vec<_>>().join("\n")),
        );
        Ok(contents)
    }
}
