//! Past changes, one file for each, with the managed file's content before and after.
//!
//! This file reads and writes the history. `queries` answers questions about it.

mod entry;
mod queries;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
pub use entry::{ChangeStatus, HistoryEntry};
pub use queries::knobs_needing_a_restart;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::htcondor::site::DISK_TIMEOUT;
use crate::os::units::MIB;
use crate::os::{background, files};

/// The name of the history's directory inside the state directory.
const DIRECTORY_NAME: &str = "history";
const ENTRY_EXTENSION: &str = "json";
/// The extension of the journal that lies beside the entry of an unfinished move.
pub const JOURNAL_EXTENSION: &str = "journal";
/// How [`files::replace`] starts the name of a file that it has not yet renamed into place.
const DRAFT_PREFIX: &str = ".draft-";
const MAX_DOCUMENT_BYTES: u64 = 8 * MIB;

/// All the changes that one state directory records. They can be about several managed files.
pub struct History {
    directory: PathBuf,
    /// The oldest comes first.
    pub entries: Vec<HistoryEntry>,
}

impl History {
    /// Reads the history in `state_dir`. It is empty if no change has been made.
    pub fn load(state_dir: &Path) -> Result<Self> {
        let directory = state_dir.join(DIRECTORY_NAME);
        // A rollback installs as config whatever it finds here.
        files::check_only_we_can_write(&directory).context(
            "the history cannot be trusted. Give a --state-dir that you own and that only you can \
             write to",
        )?;

        let mut history = Self {
            directory,
            entries: Vec::new(),
        };
        history.entries = history.read_documents(ENTRY_EXTENSION, HistoryEntry::FORMAT)?;
        history.entries.sort_by_key(|entry| entry.id);
        Ok(history)
    }

    /// Reads the history for a command that can do without it. Returns `None` after an error or a
    /// timeout.
    pub fn load_with_timeout(state_dir: &Path) -> Option<Self> {
        let state_dir = state_dir.to_owned();
        background::with_timeout(DISK_TIMEOUT, move || Self::load(&state_dir).ok()).flatten()
    }

    /// Returns when an entry was last added or changed.
    pub fn last_modified(state_dir: &Path) -> Option<SystemTime> {
        let metadata = state_dir.join(DIRECTORY_NAME).metadata().ok()?;
        metadata.modified().ok()
    }

    /// Records a new change, and fsyncs it.
    pub fn add(&mut self, entry: HistoryEntry) -> Result<()> {
        self.write_document(entry.id, ENTRY_EXTENSION, &entry)?;
        self.entries.push(entry);
        Ok(())
    }

    /// Writes a document beside the entry of change `id`. Changes can be undone without it.
    pub fn attach(&self, id: u64, extension: &str, document: &impl Serialize) -> Result<()> {
        self.write_document(id, extension, document)
    }

    /// Reads what [`Self::attach`] wrote, unless it is missing, damaged or above `max_format`.
    pub fn attachment<T: DeserializeOwned>(
        &self,
        id: u64,
        extension: &str,
        max_format: u32,
    ) -> Option<T> {
        read_document(&self.document_path(id, extension), max_format).ok()
    }

    /// Returns the first later change to the same file that took effect.
    pub fn next_change_after(&self, entry: &HistoryEntry) -> Option<&HistoryEntry> {
        let mut later = self.entries.iter().filter(|other| other.id > entry.id);
        later.find(|other| other.file == entry.file && other.took_effect())
    }

    /// Stores a new status for change `id`. The entries in memory keep their old status.
    pub fn set_status(&self, id: u64, status: ChangeStatus) {
        let is_outdated = |entry: &&HistoryEntry| entry.id == id && entry.status != status;
        let Some(entry) = self.entries.iter().find(is_outdated) else {
            return;
        };
        let updated = HistoryEntry {
            status,
            ..entry.clone()
        };
        // If this fails, the entry stays pending, and the managed file's content tells what became
        // of the change.
        let _ = self.write_document(id, ENTRY_EXTENSION, &updated);
    }

    /// Marks the last change to `file` as confirmed, if it is unconfirmed and the schedd has just
    /// confirmed all of its knobs.
    pub fn confirm_last(&self, file: &Path, confirmed_knobs: &[String]) {
        let Some(entry) = self.last_change_to(file) else {
            return;
        };
        let all_are_confirmed = entry
            .changes
            .iter()
            .all(|change| confirmed_knobs.contains(&change.knob));
        if entry.status == ChangeStatus::Unconfirmed && all_are_confirmed {
            self.set_status(entry.id, ChangeStatus::Confirmed);
        }
    }

    /// Cleans up after a run that was killed while it had no journal open.
    ///
    /// `content` is what the managed file `file` holds now. The caller must hold the lock on the
    /// directory of `file`.
    pub fn clean_up_after_a_kill(&self, file: &Path, content: Option<&str>) -> Result<()> {
        if let Some(entry) = self.interrupted_change(file) {
            let status = if entry.after.as_deref() == content {
                ChangeStatus::Unconfirmed
            } else {
                ChangeStatus::Abandoned
            };
            self.set_status(entry.id, status);
        }

        // While a run for another config holds the lock, a draft may be one that it is writing.
        if let Ok(state_dir) = File::open(files::directory_of(&self.directory))
            && state_dir.try_lock().is_ok()
        {
            for path in self.list_files()? {
                if is_draft(&path) {
                    let _ = fs::remove_file(path);
                }
            }
        }
        Ok(())
    }

    /// Returns the path of the entry or the journal of change `id`.
    pub(super) fn document_path(&self, id: u64, extension: &str) -> PathBuf {
        self.directory.join(format!("{id:06}.{extension}"))
    }

    /// Reads every file that has this extension. Fails for a format above `max_format`.
    pub(super) fn read_documents<T: DeserializeOwned>(
        &self,
        extension: &str,
        max_format: u32,
    ) -> Result<Vec<T>> {
        let mut documents = Vec::new();
        for path in self.list_files()? {
            if path.extension().is_some_and(|found| found == extension) {
                let document = read_document(&path, max_format)
                    .with_context(|| format!("cannot use {}", path.display()))?;
                documents.push(document);
            }
        }
        Ok(documents)
    }

    /// Writes the entry or the journal of change `id` atomically, and fsyncs it.
    pub(super) fn write_document(
        &self,
        id: u64,
        extension: &str,
        document: &impl Serialize,
    ) -> Result<()> {
        self.write_durably(&self.document_path(id, extension), document)
            .with_context(|| {
                format!(
                    "cannot write the history in {}. Give a --state-dir that you can write to",
                    self.directory.display()
                )
            })
    }

    fn write_durably(&self, path: &Path, document: &impl Serialize) -> io::Result<()> {
        files::create_private_dir(&self.directory)?;
        files::replace(path, &serde_json::to_vec_pretty(document)?, 0o600)?;

        // The history's directory and the state directory may both be new. A new directory survives
        // a power cut only after an fsync of its parent.
        if self.entries.is_empty() {
            for parent in self.directory.ancestors().skip(1).take(2) {
                files::sync_dir(parent)?;
            }
        }
        Ok(())
    }

    fn list_files(&self) -> Result<Vec<PathBuf>> {
        let paths: io::Result<Vec<PathBuf>> = match fs::read_dir(&self.directory) {
            Ok(listing) => listing.map(|file| Ok(file?.path())).collect(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            Err(error) => Err(error),
        };
        paths.with_context(|| {
            format!(
                "cannot read {}. Run as the user who made the changes, or give --state-dir",
                self.directory.display()
            )
        })
    }
}

fn is_draft(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.to_string_lossy().starts_with(DRAFT_PREFIX))
}

/// Reads one JSON file. The format is checked first, so that a newer file is not called damaged.
fn read_document<T: DeserializeOwned>(path: &Path, max_format: u32) -> Result<T> {
    const DAMAGED: &str = "the file is damaged. Move it away to continue without that change";

    let bytes = files::read(path, MAX_DOCUMENT_BYTES)?;
    let document: serde_json::Value = serde_json::from_slice(&bytes).context(DAMAGED)?;
    let format = document["format"].as_u64();
    ensure!(
        format.is_none_or(|format| format <= max_format.into()),
        "a newer condor-tune wrote this file. Upgrade condor-tune."
    );
    serde_json::from_value(document).context(DAMAGED)
}
