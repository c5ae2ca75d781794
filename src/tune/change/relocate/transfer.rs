//! The files of a move: copying them to the new place, and retiring those that must not be used
//! again.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use nix::sys::statvfs::statvfs;
use serde::{Deserialize, Serialize};

use crate::htcondor::site::DISK_TIMEOUT;
use crate::os::background;
use crate::os::files::{directory_of, ignore_not_found, resolve};
use crate::os::tree::{OnBytesCopied, OpenDir, Stamp};
use crate::tune::change::relocation::Relocation;

/// How the names of drafts and retired files start. `condor_preen` deletes no file in SPOOL whose
/// name starts like this.
const PREEN_SAFE_PREFIX: &str = "job_queue.log";

/// The copying of either the queue log or the rest of SPOOL.
#[derive(Serialize, Deserialize)]
pub struct Transfer {
    pub from: Endpoint,
    pub to: Endpoint,
}

/// The source or the destination of a transfer: some of the files in one directory.
#[derive(Serialize, Deserialize)]
pub struct Endpoint {
    /// The directory, with symlinks followed.
    #[serde(rename = "folder")]
    pub directory: PathBuf,
    content: FileSet,
}

/// Which files of its directory an endpoint stands for.
#[derive(Serialize, Deserialize)]
enum FileSet {
    /// The queue log with this name.
    Log(OsString),
    /// All of a SPOOL, except the queue logs with these names.
    Spool(Vec<OsString>),
}

impl Transfer {
    /// Lists the transfers that a move needs, with that of the queue log last. A new path that
    /// leads to the old file needs none.
    pub fn all_for(relocation: &Relocation) -> Vec<Self> {
        let Relocation { from, to, .. } = relocation;
        let log_names = [file_name(&from.queue_log), file_name(&to.queue_log)];
        let mut transfers = vec![
            Self {
                from: Endpoint::spool(&from.spool, &log_names),
                to: Endpoint::spool(&to.spool, &log_names),
            },
            Self {
                from: Endpoint::log(&from.queue_log),
                to: Endpoint::log(&to.queue_log),
            },
        ];
        transfers.retain(|transfer| transfer.from.path() != transfer.to.path());
        transfers
    }

    /// Copies the files into a draft directory at the destination, and fsyncs and compares each.
    ///
    /// Nothing has its real name until [`Transfer::rename_draft_into_place`].
    pub fn copy_to_draft(&self, id: u64, report: OnBytesCopied) -> io::Result<()> {
        let source = OpenDir::open(&self.from.directory)?;
        self.to.discard_draft(id)?;
        let draft = OpenDir::open(&self.to.directory)?.create(draft_name(id))?;
        source.copy(&self.from.existing_names()?, &draft, report)
    }

    /// Gives the files in the draft directory their real names, and fsyncs the destination.
    pub fn rename_draft_into_place(&self, id: u64) -> io::Result<()> {
        let destination = OpenDir::open(&self.to.directory)?;
        let draft = OpenDir::open(&destination.entry_path(draft_name(id)))?;

        // The destination has files only when a move is reverted. They are the original, which is
        // stale by then.
        if !self.to.existing_names()?.is_empty() {
            self.to.retire(id)?;
        }

        for name in draft.names()? {
            let new_name = match &self.to.content {
                FileSet::Log(log_name) => log_name,
                FileSet::Spool(_) => &name,
            };
            fs::rename(draft.entry_path(&name), destination.entry_path(new_name))?;
        }
        fs::remove_dir(destination.entry_path(draft_name(id)))?;
        destination.sync()
    }
}

impl Endpoint {
    fn log(path: &Path) -> Self {
        Self {
            directory: resolve(directory_of(path)),
            content: FileSet::Log(file_name(path)),
        }
    }

    fn spool(path: &Path, log_names: &[OsString]) -> Self {
        Self {
            directory: resolve(path),
            content: FileSet::Spool(log_names.to_vec()),
        }
    }

    /// Returns the path of the queue log or of the SPOOL.
    pub fn path(&self) -> PathBuf {
        match &self.content {
            FileSet::Log(name) => self.directory.join(name),
            FileSet::Spool(_) => self.directory.clone(),
        }
    }

    pub fn is_log(&self) -> bool {
        matches!(self.content, FileSet::Log(_))
    }

    /// Whether the filesystem answers in time, if only with an error.
    pub fn filesystem_answers(&self) -> bool {
        let directory = self.directory.clone();
        // A question about free space always goes to the filesystem itself, never to a cache.
        background::with_timeout(DISK_TIMEOUT, move || statvfs(&directory)).is_some()
    }

    /// Lists the names of this endpoint's files that exist now.
    ///
    /// Rotated logs, drafts and retired files are not among them, and so stay where they are.
    pub fn existing_names(&self) -> io::Result<Vec<OsString>> {
        let directory = OpenDir::open(&self.directory)?;
        match &self.content {
            FileSet::Log(name) if directory.has(name) => Ok(vec![name.clone()]),
            FileSet::Log(_) => Ok(Vec::new()),
            FileSet::Spool(log_names) => {
                let mut names = directory.names()?;
                names.retain(|name| !is_left_out_of_spool(name, log_names));
                Ok(names)
            }
        }
    }

    /// Takes the count, size and time of the files, which show whether they are written to later.
    pub fn stamp(&self) -> io::Result<Stamp> {
        OpenDir::open(&self.directory)?.stamp(&self.existing_names()?)
    }

    /// Returns the name under which change `id` retires these files. A number is appended if that
    /// name is taken.
    pub fn retired_name(&self, id: u64) -> String {
        match self.content {
            FileSet::Log(_) => format!("{PREEN_SAFE_PREFIX}.retired-{id}"),
            FileSet::Spool(_) => format!("{PREEN_SAFE_PREFIX}.retired-{id}-spool"),
        }
    }

    /// Renames the files so that no schedd can start from them. The files of a SPOOL go into a new
    /// subdirectory.
    ///
    /// Returns their new path, or `None` if there were none.
    pub fn retire(&self, id: u64) -> io::Result<Option<PathBuf>> {
        if !self.directory.try_exists()? {
            return Ok(None);
        }
        let directory = OpenDir::open(&self.directory)?;
        let names = self.existing_names()?;
        if names.is_empty() {
            // An earlier run may have been killed between its rename and its fsync.
            directory.sync()?;
            return Ok(None);
        }

        let retired_name = unused_name(&directory, &self.retired_name(id));
        if self.is_log() {
            fs::rename(
                directory.entry_path(&names[0]),
                directory.entry_path(&retired_name),
            )?;
        } else {
            let subdirectory = directory.create(&retired_name)?;
            for name in &names {
                fs::rename(directory.entry_path(name), subdirectory.entry_path(name))?;
            }
            subdirectory.sync()?;
        }
        directory.sync()?;
        Ok(Some(self.directory.join(retired_name)))
    }

    pub fn draft_path(&self, id: u64) -> PathBuf {
        self.directory.join(draft_name(id))
    }

    /// Deletes the draft of change `id`, if there is one. A draft is only ever condor-tune's own
    /// unfinished copy.
    pub fn discard_draft(&self, id: u64) -> io::Result<()> {
        let removed = OpenDir::open(&self.directory)
            .and_then(|directory| fs::remove_dir_all(directory.entry_path(draft_name(id))));
        ignore_not_found(removed)
    }
}

fn file_name(path: &Path) -> OsString {
    path.file_name().unwrap_or_default().to_owned()
}

fn draft_name(id: u64) -> String {
    format!("{PREEN_SAFE_PREFIX}.draft-{id}")
}

/// Whether the transfer of a SPOOL skips the file `name`. The queue log has a transfer of its own.
fn is_left_out_of_spool(name: &OsString, log_names: &[OsString]) -> bool {
    name == "lost+found"
        || log_names.contains(name)
        || name.to_string_lossy().starts_with(PREEN_SAFE_PREFIX)
}

/// Returns the first of `stem`, `stem-2`, `stem-3` and so on that `directory` does not have.
fn unused_name(directory: &OpenDir, stem: &str) -> String {
    let mut name = stem.to_owned();
    let mut number: u64 = 1;
    while directory.has(&name) {
        number += 1;
        name = format!("{stem}-{number}");
    }
    name
}
