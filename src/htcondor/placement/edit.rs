//! Checking that an edit which an admin is advised to make by hand does not move the queue.
//!
//! The check reads the config as it would be after the edit.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Placement, QueuePathChange, is_same_file};
use crate::htcondor::config::{Assignment, Config, Origin};
use crate::htcondor::knob;
use crate::os::files;
use crate::os::units::MIB;

const MAX_CONFIG_FILE_BYTES: u64 = 64 * MIB;

/// A change to the config that an admin is advised to make by hand.
#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    RemoveFile(PathBuf),
    RemoveLine(Assignment),
    /// The line, and the statement that takes its place.
    CorrectLine(Assignment, String),
}

/// The content of each edited file. `None` is a file that was removed.
type EditedFiles = BTreeMap<PathBuf, Option<String>>;

/// Judges edits to one config, each on its own and together with those that were found safe before.
pub struct EditGuard<'a> {
    config: &'a Config,
    /// The log that the running schedd has open. An edit that leads back to it is welcome.
    open_queue_log: Option<&'a Path>,
    /// The names that lines of the config refer to.
    mentioned_names: HashSet<String>,
    /// The placement without any edit. It is worked out when it is first needed.
    before: Option<Placement>,
    /// The files after all edits that were found safe, since an admin may well make them all.
    safely_edited: EditedFiles,
}

impl<'a> EditGuard<'a> {
    pub fn new(config: &'a Config, open_queue_log: Option<&'a Path>) -> Self {
        Self {
            config,
            open_queue_log,
            mentioned_names: config.mentioned_names(),
            before: None,
            safely_edited: EditedFiles::new(),
        }
    }

    /// Returns what to tell the admin in place of advising `edit`, or `None` if the edit is safe.
    pub fn objection(&mut self, edit: &Edit) -> Option<String> {
        if !self.could_move_the_queue(edit) {
            return None;
        }

        let warning = edit.warning();
        match self.change_by_edit(edit) {
            Ok(None) => None,
            Ok(Some(change)) => {
                let condition = edit.as_condition();
                let line = change.line_that_prevents_it();
                Some(format!(
                    "{warning}. {condition}, {change}, and the schedd would start without its \
                     jobs. To keep the jobs, first write `{line}` in a config file that you will \
                     keep and that HTCondor reads last."
                ))
            }
            Err(error) => Some(format!(
                "{warning}. condor-tune cannot tell whether the job queue depends on it: \
                 {error:#}."
            )),
        }
    }

    /// Rules out harmless edits cheaply, because reading the config again is costly.
    fn could_move_the_queue(&self, edit: &Edit) -> bool {
        match edit {
            Edit::RemoveFile(_) => true,
            Edit::RemoveLine(line) => self.queue_could_depend_on(&line.name),
            Edit::CorrectLine(line, statement) => {
                let new_name = statement.split('=').next().unwrap_or_default().trim();
                self.queue_could_depend_on(&line.name) || self.queue_could_depend_on(new_name)
            }
        }
    }

    /// Tells whether the queue's paths could depend on `name`. They cannot depend on a tuning knob
    /// that no other line mentions.
    fn queue_could_depend_on(&self, name: &str) -> bool {
        let name = knob::base_name(name).to_ascii_uppercase();
        let is_a_tuning_knob = knob::find(&name).is_some() && !knob::sets_queue_location(&name);
        !is_a_tuning_knob || self.mentioned_names.contains(&name)
    }

    /// Finds a path that `edit` would change, on its own or with the earlier safe edits. If there
    /// is none, the edit joins those.
    fn change_by_edit(&mut self, edit: &Edit) -> Result<Option<QueuePathChange>> {
        let alone = edit.apply_to(EditedFiles::new())?;
        let with_the_others = edit.apply_to(self.safely_edited.clone())?;
        for files in [&alone, &with_the_others] {
            if let Some(change) = self.change_by_files(files)? {
                return Ok(Some(change));
            }
        }

        // A line that is corrected is not also removed.
        if !matches!(edit, Edit::CorrectLine(..)) {
            self.safely_edited = with_the_others;
        }
        Ok(None)
    }

    /// Finds a path that would change if the config were read with `files`.
    fn change_by_files(&mut self, files: &EditedFiles) -> Result<Option<QueuePathChange>> {
        let overrides: Vec<_> = files
            .iter()
            .map(|(file, content)| (file.as_path(), content.as_deref()))
            .collect();
        let after = Placement::of(self.config, &overrides)?;
        let before = match &self.before {
            Some(before) => before,
            None => self.before.insert(Placement::of(self.config, &[])?),
        };

        let Some(change) = before.first_change_to(&after) else {
            return Ok(None);
        };
        if let Some(open_log) = self.open_queue_log
            && leads_back_to(open_log, &change, before, &after)
        {
            return Ok(None);
        }
        Ok(Some(change))
    }
}

/// Tells whether `change` makes the config name the log that the schedd has open, which it did not
/// before.
fn leads_back_to(
    open_log: &Path,
    change: &QueuePathChange,
    before: &Placement,
    after: &Placement,
) -> bool {
    let Some(new_path) = &change.to else {
        return false;
    };
    let is_newly_named = !before.has_queue_log(open_log) && after.has_queue_log(open_log);
    if !is_newly_named {
        return false;
    }
    // The new path is that of either the queue log or the SPOOL.
    is_same_file(new_path, open_log) || is_same_file(new_path, files::directory_of(open_log))
}

impl Edit {
    /// Words the sentence that tells an admin not to make the edit, without its full stop.
    fn warning(&self) -> String {
        match self {
            Self::RemoveFile(file) => format!("Leave {} where it is", file.display()),
            Self::RemoveLine(line) => format!("Keep the line at {}", line.origin),
            Self::CorrectLine(line, _) => format!("Do not correct the line at {} yet", line.origin),
        }
    }

    /// Words the start of a sentence about what would happen after the edit.
    fn as_condition(&self) -> &'static str {
        match self {
            Self::RemoveFile(_) => "Without that file",
            Self::RemoveLine(_) => "Without that line",
            Self::CorrectLine(..) => "With the correction",
        }
    }

    /// Makes the edit to `files`, in memory only.
    fn apply_to(&self, mut files: EditedFiles) -> Result<EditedFiles> {
        match self {
            Self::RemoveFile(file) => {
                files.insert(file.clone(), None);
            }
            Self::RemoveLine(line) => replace_statement(&mut files, line, "")?,
            Self::CorrectLine(line, statement) => replace_statement(&mut files, line, statement)?,
        }
        Ok(files)
    }
}

/// Puts `replacement` in the place of `statement`. Nothing changes if the statement is not from a
/// file, or its file was removed.
fn replace_statement(
    files: &mut EditedFiles,
    statement: &Assignment,
    replacement: &str,
) -> Result<()> {
    let Origin::File {
        file,
        first_line,
        line: last_line,
        ..
    } = &statement.origin
    else {
        return Ok(());
    };

    let content = match files.get(&**file) {
        Some(Some(edited)) => edited.clone(),
        Some(None) => return Ok(()),
        None => read_config_file(file)?,
    };
    let edited = replace_lines(&content, *first_line..=*last_line, replacement);
    files.insert(file.to_path_buf(), Some(edited));
    Ok(())
}

fn read_config_file(file: &Path) -> Result<String> {
    let bytes = files::read(file, MAX_CONFIG_FILE_BYTES)
        .with_context(|| format!("cannot read {}", file.display()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Puts `replacement` on the first of the lines `numbers`. The others become blank, so that later
/// edits find their line numbers unchanged.
fn replace_lines(content: &str, numbers: RangeInclusive<usize>, replacement: &str) -> String {
    let mut lines = Vec::new();
    for (number, line) in (1..).zip(content.split('\n')) {
        if number == *numbers.start() {
            lines.push(replacement);
        } else if numbers.contains(&number) {
            lines.push("");
        } else {
            lines.push(line);
        }
    }
    lines.join("\n")
}
