//! Questions about past changes: which are still applied, what was last written, and where the
//! queue has been.
//!
//! Throughout, `file` is the path of the managed file and `content` is what it holds now.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{ChangeStatus, History, HistoryEntry, JOURNAL_EXTENSION};
use crate::diagnose::finding::Change;
use crate::htcondor::config::Config;
use crate::htcondor::knob;
use crate::htcondor::knob::TakesEffect;
use crate::htcondor::placement::QueuePaths;
use crate::os::clock::WallTime;
use crate::tune::change::managed;

impl History {
    pub fn next_id(&self) -> u64 {
        self.entries
            .last()
            .map_or(1, |last| last.id.saturating_add(1))
    }

    /// Lists the recorded changes to `file`, oldest first.
    fn changes_to(&self, file: &Path) -> Vec<&HistoryEntry> {
        self.entries
            .iter()
            .filter(|entry| entry.file == file)
            .collect()
    }

    pub(super) fn last_change_to(&self, file: &Path) -> Option<&HistoryEntry> {
        self.entries.iter().rfind(|entry| entry.file == file)
    }

    /// Returns the last change to `file`, if its run did not finish it.
    pub fn interrupted_change(&self, file: &Path) -> Option<&HistoryEntry> {
        self.last_change_to(file)
            .filter(|entry| entry.was_interrupted())
    }

    /// Returns the id of the latest change that still has a journal.
    pub fn id_of_open_journal(&self) -> Option<u64> {
        self.entries
            .iter()
            .map(|entry| entry.id)
            .rfind(|id| self.document_path(*id, JOURNAL_EXTENSION).exists())
    }

    /// Whether change `id` is a rollback.
    pub fn is_rollback(&self, id: u64) -> bool {
        self.entries
            .iter()
            .any(|entry| entry.id == id && entry.undoes.is_some())
    }

    /// Returns what condor-tune last left in `file`. If no change is recorded, that is taken to be
    /// `content`.
    pub fn last_written<'a>(&'a self, file: &Path, content: Option<&'a str>) -> Option<&'a str> {
        let Some(entry) = self.last_change_to(file) else {
            return content;
        };
        let before = entry.before.as_deref();
        let ended_before_the_write = entry.was_interrupted() && before == content;
        if entry.status == ChangeStatus::Abandoned || ended_before_the_write {
            before
        } else {
            entry.after.as_deref()
        }
    }

    /// Whether someone else has edited or removed `file`. If no change is recorded, only the layout
    /// of `content` can tell.
    pub fn was_edited_by_hand(&self, file: &Path, content: Option<&str>) -> bool {
        if self.last_change_to(file).is_some() {
            self.last_written(file, content) != content
        } else {
            content.is_some_and(|content| !managed::is_as_rendered(content))
        }
    }

    /// Lists the knobs that take effect only at a restart, and that have changed since the schedd
    /// started.
    pub fn awaiting_restart(
        &self,
        file: &Path,
        schedd_started: Option<WallTime>,
    ) -> BTreeSet<String> {
        let Some(schedd_started) = schedd_started else {
            return BTreeSet::new();
        };
        // A change with a relocation has restarted the schedd.
        let newest_first: Vec<&HistoryEntry> = self
            .changes_to(file)
            .into_iter()
            .rev()
            .filter(|entry| entry.status != ChangeStatus::Abandoned)
            .take_while(|entry| entry.relocation.is_none() && entry.time > schedd_started)
            .collect();

        newest_first
            .iter()
            .flat_map(|entry| knobs_needing_a_restart(&entry.changes))
            .filter(|knob| !changes_cancel_out(&newest_first, knob))
            .collect()
    }

    /// Whether any change to `file` was a move or a restart.
    pub fn has_a_relocation(&self, file: &Path) -> bool {
        self.changes_to(file)
            .iter()
            .any(|entry| entry.relocation.is_some())
    }

    /// Whether any move or restart began with the queue in `places`.
    pub fn queue_has_been_at(&self, places: &QueuePaths) -> bool {
        self.entries
            .iter()
            .filter_map(|entry| entry.relocation.as_ref())
            .any(|relocation| relocation.from == *places)
    }

    /// Returns where the queue was before change `id`. `None` unless that change, or a later one
    /// that is still applied, has moved it.
    pub fn places_before(
        &self,
        id: u64,
        file: &Path,
        content: Option<&str>,
    ) -> Option<&QueuePaths> {
        let first_move = self
            .still_applied(file, content)
            .into_iter()
            .filter(|entry| entry.id >= id)
            .filter_map(|entry| entry.relocation.as_ref())
            .find(|relocation| !relocation.is_only_a_restart())?;
        Some(&first_move.from)
    }

    /// Lists every queue log that a move of this config has come from or gone to, the latest first.
    pub fn queue_logs(&self, config: &Config) -> Vec<PathBuf> {
        let mut logs = Vec::new();
        for entry in self.entries.iter().rev() {
            let is_of_this_config = config
                .local_dirs
                .iter()
                .any(|dir| entry.file.starts_with(dir));
            if is_of_this_config && let Some(relocation) = &entry.relocation {
                for log in [&relocation.to.queue_log, &relocation.from.queue_log] {
                    if !logs.contains(log) {
                        logs.push(log.clone());
                    }
                }
            }
        }
        logs
    }

    /// Lists the changes to `file` that were written and have not been rolled back, oldest first.
    pub fn still_applied(&self, file: &Path, content: Option<&str>) -> Vec<&HistoryEntry> {
        let changes = self.changes_to(file);
        let mut applied: Vec<&HistoryEntry> = Vec::new();
        for (position, entry) in changes.iter().enumerate() {
            let content_afterwards = match changes.get(position + 1) {
                Some(next) => next.before.as_deref(),
                None => content,
            };
            let was_written = match entry.status {
                ChangeStatus::Pending => content_afterwards == entry.after.as_deref(),
                ChangeStatus::Unconfirmed | ChangeStatus::Confirmed => true,
                ChangeStatus::Abandoned => false,
            };
            // A restart alone leaves nothing to undo.
            if !was_written || entry.before == entry.after {
                continue;
            }

            let first_undone = applied
                .iter()
                .position(|earlier| Some(earlier.id) == entry.undoes);
            match first_undone {
                Some(position) => applied.truncate(position),
                None => applied.push(entry),
            }
        }
        applied
    }

    /// Finds the earliest change that a rollback undoes: change `id`, or else the last one that is
    /// still applied.
    pub fn rollback_target(
        &self,
        id: Option<u64>,
        file: &Path,
        content: Option<&str>,
    ) -> Result<&HistoryEntry> {
        let Some(id) = id else {
            return self.still_applied(file, content).pop().with_context(|| {
                format!(
                    "there is nothing to roll back: no change that is recorded in {} is still \
                     applied",
                    self.directory.display()
                )
            });
        };

        let Some(entry) = self.entries.iter().find(|entry| entry.id == id) else {
            bail!("there is no change {id}. To list the changes, run `condor-tune history`.");
        };
        ensure!(
            entry.file == file,
            "change {id} was made to {}, which is not part of this config. Name the config that \
             it belongs to with --config.",
            entry.file.display()
        );
        Ok(entry)
    }
}

/// Lists the knobs among `changes` that the schedd reads only when it starts.
pub fn knobs_needing_a_restart(changes: &[Change]) -> impl Iterator<Item = String> {
    changes
        .iter()
        .filter_map(|change| knob::find(&change.knob))
        .filter(|knob| knob.takes_effect == TakesEffect::Restart)
        .map(|knob| knob.name.clone())
}

/// Whether these entries leave `knob` with the value that it had before the oldest of them.
fn changes_cancel_out(newest_first: &[&HistoryEntry], knob: &str) -> bool {
    let changes: Vec<&Change> = newest_first
        .iter()
        .flat_map(|entry| &entry.changes)
        .filter(|change| change.knob == knob)
        .collect();
    let old_value = changes.last().map(|oldest| &oldest.from);
    let new_value = changes.first().map(|newest| &newest.to);
    old_value == new_value
}
