//! Past changes, a file each, with the managed file's content before and after.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::managed;
use super::plan::knobs_needing_a_restart;
use super::relocate::Relocation;
use crate::diagnose::finding::Change;
use crate::htcondor::config::Config;
use crate::htcondor::knob::Risk;
use crate::htcondor::placement::Places;
use crate::htcondor::site::DISK_TIMEOUT;
use crate::os::clock::WallTime;
use crate::os::units::MIB;
use crate::os::{background, files};

const FORMAT: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// Recorded before the write. Still there later, it means that we were killed around it.
    Pending,
    Unconfirmed,
    Confirmed,
    /// It never took effect, or was taken back at once.
    Abandoned,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub format: u32,
    pub id: u64,
    pub time: WallTime,
    pub user: String,
    /// As in "apply balanced".
    pub action: String,
    /// As the admin or the profile gave it.
    #[serde(default)]
    pub reason: Option<String>,
    /// For a rollback, the change that it went back to before.
    pub undoes: Option<u64>,
    pub file: PathBuf,
    pub changes: Vec<Change>,
    /// If it stopped daemons or moved files.
    #[serde(default)]
    pub relocation: Option<Relocation>,
    pub risk: Risk,
    pub status: Status,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Entry {
    pub fn was_cut_off(&self) -> bool {
        self.status == Status::Pending
    }
}

impl Status {
    pub fn label(self) -> &'static str {
        match self {
            Self::Pending => "interrupted",
            Self::Unconfirmed => "unconfirmed",
            Self::Confirmed => "confirmed",
            Self::Abandoned => "abandoned",
        }
    }
}

/// All entries of a state folder, oldest first. They can be about several managed files.
pub struct History {
    folder: PathBuf,
    pub entries: Vec<Entry>,
}

impl History {
    pub fn load(state_dir: &Path) -> Result<Self> {
        let folder = state_dir.join("history");
        // A rollback installs what it finds here.
        files::check_ours(&folder)
            .context("the history cannot be trusted. Give a --state-dir of your own")?;
        let mut history = Self {
            folder,
            entries: Vec::new(),
        };
        history.entries = history.documents("json", FORMAT)?;
        history.entries.sort_by_key(|entry| entry.id);
        Ok(history)
    }

    /// For commands that only read, and that can do without it.
    pub fn load_quickly(state_dir: &Path) -> Option<Self> {
        let state_dir = state_dir.to_owned();
        background::with_timeout(DISK_TIMEOUT, move || Self::load(&state_dir).ok()).flatten()
    }

    /// Changes whenever an entry does.
    pub fn stamp(state_dir: &Path) -> Option<std::time::SystemTime> {
        state_dir.join("history").metadata().ok()?.modified().ok()
    }

    fn listing(&self) -> Result<Vec<PathBuf>> {
        match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            listing => listing
                .and_then(|listing| listing.map(|entry| Ok(entry?.path())).collect())
                .with_context(|| {
                    format!(
                        "cannot read {}. Run as the user who made the changes, or give --state-dir",
                        self.folder.display()
                    )
                }),
        }
    }

    /// The files with this ending, of formats up to `newest`.
    pub(super) fn documents<T: DeserializeOwned>(
        &self,
        ending: &str,
        newest: u32,
    ) -> Result<Vec<T>> {
        let paths = self
            .listing()?
            .into_iter()
            .filter(|path| path.extension().is_some_and(|found| found == ending));
        paths
            .map(|path| {
                read_document(&path, newest)
                    .with_context(|| format!("cannot use {}", path.display()))
            })
            .collect()
    }

    pub(super) fn path_of(&self, id: u64, ending: &str) -> PathBuf {
        self.folder.join(format!("{id:06}.{ending}"))
    }

    pub(super) fn store(&self, id: u64, ending: &str, document: &impl Serialize) -> Result<()> {
        let is_new = self.entries.is_empty();
        let saved = files::create_private_folder(&self.folder)
            .and_then(|()| {
                files::replace(
                    &self.path_of(id, ending),
                    &serde_json::to_vec_pretty(document)?,
                    0o600,
                )
            })
            .and_then(|()| {
                self.folder
                    .ancestors()
                    .skip(1)
                    .take(if is_new { 2 } else { 0 })
                    .try_for_each(files::sync_folder)
            });
        saved.with_context(|| {
            format!(
                "cannot keep the history in {}. Give a --state-dir that you can write to",
                self.folder.display()
            )
        })
    }

    pub fn next_id(&self) -> u64 {
        self.entries
            .last()
            .map_or(1, |last| last.id.saturating_add(1))
    }

    pub fn add(&mut self, entry: Entry) -> Result<()> {
        let entry = Entry {
            format: FORMAT,
            ..entry
        };
        self.store(entry.id, "json", &entry)?;
        self.entries.push(entry);
        Ok(())
    }

    /// If this fails the entry stays pending, and the file's content tells what became of it.
    pub fn mark(&self, id: u64, status: Status) {
        if let Some(entry) = self
            .entries
            .iter()
            .find(|entry| entry.id == id && entry.status != status)
        {
            self.store(
                id,
                "json",
                &Entry {
                    status,
                    ..entry.clone()
                },
            )
            .ok();
        }
    }

    fn last_of(&self, file: &Path) -> Option<&Entry> {
        self.entries.iter().rev().find(|entry| entry.file == file)
    }

    pub fn interrupted(&self, file: &Path) -> Option<u64> {
        self.last_of(file)
            .filter(|entry| entry.status == Status::Pending)
            .map(|entry| entry.id)
    }

    pub fn open_journal(&self) -> Option<u64> {
        self.entries
            .iter()
            .rev()
            .map(|entry| entry.id)
            .find(|id| self.path_of(*id, "journal").exists())
    }

    /// Tidies up after a run that was killed with no journal open. The caller holds the lock of
    /// `file`.
    pub fn settle(&self, file: &Path, now: Option<&str>) -> Result<()> {
        if let Some(entry) = self
            .last_of(file)
            .filter(|entry| entry.status == Status::Pending)
        {
            self.mark(
                entry.id,
                if entry.after.as_deref() == now {
                    Status::Unconfirmed
                } else {
                    Status::Abandoned
                },
            );
        }
        let is_draft = |path: &PathBuf| {
            path.file_name()
                .is_some_and(|name| name.to_string_lossy().starts_with(".draft-"))
        };
        // With the state folder's lock, no other config's run is writing one.
        if fs::File::open(files::folder_of(&self.folder))
            .is_ok_and(|state| state.try_lock().is_ok())
        {
            self.listing()?
                .into_iter()
                .filter(is_draft)
                .for_each(|draft| drop(fs::remove_file(draft)));
        }
        Ok(())
    }

    /// The schedd has just confirmed the values of `knobs`.
    pub fn confirm_last(&self, file: &Path, knobs: &[String]) {
        let is_covered = |entry: &&Entry| {
            entry
                .changes
                .iter()
                .all(|change| knobs.contains(&change.knob))
        };
        if let Some(entry) = self
            .last_of(file)
            .filter(|entry| entry.status == Status::Unconfirmed)
            .filter(is_covered)
        {
            self.mark(entry.id, Status::Confirmed);
        }
    }

    /// What we left in `file`, which now holds `now`. Without a history, that is taken at its word.
    pub fn last_written<'a>(&'a self, file: &Path, now: Option<&'a str>) -> Option<&'a str> {
        match self.last_of(file) {
            Some(entry) if entry.status == Status::Abandoned => entry.before.as_deref(),
            Some(entry) if entry.status != Status::Pending || entry.before.as_deref() != now => {
                entry.after.as_deref()
            }
            _ => now,
        }
    }

    pub fn was_edited_by_hand(&self, file: &Path, now: Option<&str>) -> bool {
        match self.last_of(file) {
            Some(_) => self.last_written(file, now) != now,
            None => now.is_some_and(|content| !managed::is_as_rendered(content)),
        }
    }

    /// The knobs that need a restart, and that were changed after the schedd `started`.
    pub fn awaiting_restart(&self, file: &Path, started: Option<WallTime>) -> BTreeSet<String> {
        let ours = self
            .entries
            .iter()
            .filter(|entry| entry.file == file && entry.status != Status::Abandoned);
        let since: Vec<&Entry> = ours
            .rev()
            .take_while(|entry| {
                entry.relocation.is_none() && started.is_some_and(|started| entry.time > started)
            })
            .collect();
        let changes = || since.iter().flat_map(|entry| &entry.changes);
        let differs = |knob: &String| {
            let mut own = changes().filter(|change| change.knob == *knob);
            own.clone().next_back().map(|first| &first.from) != own.next().map(|last| &last.to)
        };
        since
            .iter()
            .flat_map(|entry| knobs_needing_a_restart(&entry.changes))
            .filter(differs)
            .collect()
    }

    pub fn has_moved_a_queue(&self, file: &Path) -> bool {
        self.entries
            .iter()
            .any(|entry| entry.file == file && entry.relocation.is_some())
    }

    pub fn has_been_at(&self, places: &Places) -> bool {
        self.entries
            .iter()
            .filter_map(|entry| entry.relocation.as_ref())
            .any(|moved| moved.from == *places)
    }

    /// Where the queue was before change `id`, if that or a later change that stands has moved it.
    pub fn places_before(&self, id: u64, file: &Path, now: Option<&str>) -> Option<&Places> {
        let since = self
            .standing(file, now)
            .into_iter()
            .filter(|entry| entry.id >= id);
        let first_move = since
            .filter_map(|entry| entry.relocation.as_ref())
            .find(|moved| moved.from != moved.to);
        first_move.map(|moved| &moved.from)
    }

    /// Every queue log that a move of this config has come from or gone to, the latest first.
    pub fn queue_logs(&self, config: &Config) -> Vec<PathBuf> {
        let ours = self.entries.iter().filter(|entry| {
            config
                .folders
                .iter()
                .any(|folder| entry.file.starts_with(folder))
        });
        let mut logs = Vec::new();
        for moved in ours.rev().filter_map(|entry| entry.relocation.as_ref()) {
            for log in [&moved.to.queue_log, &moved.from.queue_log] {
                if !logs.contains(log) {
                    logs.push(log.clone());
                }
            }
        }
        logs
    }

    /// The changes to `file` that have not been undone, oldest first. `now` is its content.
    pub fn standing(&self, file: &Path, now: Option<&str>) -> Vec<&Entry> {
        let ours: Vec<&Entry> = self
            .entries
            .iter()
            .filter(|entry| entry.file == file)
            .collect();
        let mut standing: Vec<&Entry> = Vec::new();
        for (position, entry) in ours.iter().enumerate() {
            let found_next = ours
                .get(position + 1)
                .map_or(now, |next| next.before.as_deref());
            let happened = match entry.status {
                Status::Pending => found_next == entry.after.as_deref(),
                status => status != Status::Abandoned,
            };
            match standing
                .iter()
                .position(|earlier| Some(earlier.id) == entry.undoes)
            {
                // A restart alone leaves nothing to undo.
                _ if !happened || entry.before == entry.after => {}
                Some(undone) => standing.truncate(undone),
                None => standing.push(entry),
            }
        }
        standing
    }

    /// The change to go back to before: `id`, or else the last that stands.
    pub fn target(&self, id: Option<u64>, file: &Path, now: Option<&str>) -> Result<&Entry> {
        let Some(id) = id else {
            let last = self.standing(file, now).pop();
            return last.with_context(|| {
                format!(
                    "there is nothing to roll back: {} holds no change that stands",
                    self.folder.display()
                )
            });
        };
        match self.entries.iter().find(|entry| entry.id == id) {
            None => bail!("there is no change {id}. `condor-tune history` lists them."),
            Some(entry) if entry.file != file => {
                bail!(
                    "change {id} was to {}, which is not in this config. Give its --config.",
                    entry.file.display()
                )
            }
            Some(entry) => Ok(entry),
        }
    }
}

fn read_document<T: DeserializeOwned>(path: &Path, newest: u32) -> Result<T> {
    let damaged = "it is damaged. Move it away to go on without that change";
    let document: serde_json::Value =
        serde_json::from_slice(&files::read(path, 8 * MIB)?).context(damaged)?;
    ensure!(
        document["format"]
            .as_u64()
            .is_none_or(|format| format <= newest.into()),
        "a newer condor-tune wrote it. Upgrade."
    );
    serde_json::from_value(document).context(damaged)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format_1() -> Entry {
        read_document(
            &Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/formats/history-1.json"),
            FORMAT,
        )
        .unwrap()
    }

    #[test]
    fn format_1_opens() {
        let entry = format_1();
        assert_eq!(
            (entry.id, entry.action.as_str(), entry.risk, entry.status),
            (1, "apply ephemeral", Risk::RecentJobs, Status::Confirmed)
        );
        assert_eq!(
            (entry.before, entry.changes[0].to.as_deref()),
            (None, Some("false"))
        );
    }

    #[test]
    fn rollbacks_walk_back_and_an_interrupted_change_counts_only_if_it_was_written() {
        let entry = |id, undoes, status, before: &str, after: &str| Entry {
            id,
            undoes,
            status,
            before: Some(before.into()),
            after: Some(after.into()),
            ..format_1()
        };
        let entries = vec![
            entry(1, None, Status::Confirmed, "", "a"),
            entry(2, None, Status::Confirmed, "a", "b"),
            entry(3, Some(2), Status::Confirmed, "b", "a"),
            entry(4, None, Status::Abandoned, "a", "c"),
            entry(5, None, Status::Pending, "a", "d"),
        ];
        let history = History {
            folder: PathBuf::new(),
            entries,
        };
        let standing = |now| {
            history
                .standing(&format_1().file, Some(now))
                .iter()
                .map(|entry| entry.id)
                .collect::<Vec<_>>()
        };
        assert_eq!((standing("a"), standing("d")), (vec![1], vec![1, 5]));
    }
}
