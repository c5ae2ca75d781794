//! How much of a config `check` has seen.

use std::borrow::Cow;

use serde::Serialize;

use super::Checker;
use crate::htcondor::config::UnreadKind;
use crate::htcondor::usage::Judgement;

/// The files that were read, and how many of their values were judged.
#[derive(Serialize)]
pub struct Coverage<'a> {
    /// In the order of reading.
    pub files: Vec<Cow<'a, str>>,
    /// The files and directories that the config names, but that are not there.
    pub missing: Vec<Cow<'a, str>>,
    /// The `use` lines of which only the names that they can set are known.
    pub templates: Vec<&'a str>,
    pub values: ValueCounts,
}

/// Each name that a file or the environment sets counts once.
#[derive(Default, Serialize)]
pub struct ValueCounts {
    pub judged: usize,
    /// The values that have a type, but that cannot be worked out.
    pub not_checked: usize,
    /// Paths, other text, the site's own macros, and the knobs of other daemons.
    pub without_a_type: usize,
}

impl<'a> Checker<'a> {
    pub fn coverage(&self) -> Coverage<'a> {
        let config = self.config;
        let missing = config.missing_dirs.iter().chain(&config.missing_files);
        let templates = config
            .unread_sources()
            .iter()
            .filter(|source| matches!(source.kind, UnreadKind::KnownTemplate(_)));
        Coverage {
            files: config
                .files
                .iter()
                .map(|file| file.to_string_lossy())
                .collect(),
            missing: missing.map(|path| path.to_string_lossy()).collect(),
            templates: templates.map(|source| source.name.as_str()).collect(),
            values: self.count_values(),
        }
    }

    fn count_values(&self) -> ValueCounts {
        let mut counts = ValueCounts::default();
        for value in &self.values {
            if !value.assignment.origin.is_written() || !value.usage.can_be_judged() {
                continue;
            }
            match value.judgement {
                Judgement::Unknown(_) => counts.not_checked += 1,
                _ => counts.judged += 1,
            }
        }

        let assignments = self.config.last_assignments();
        let written = assignments.iter().filter(|line| line.origin.is_written());
        counts.without_a_type = written.count() - counts.judged - counts.not_checked;
        counts
    }
}
