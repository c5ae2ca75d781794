//! The files of a move: copying them to the new place, and retiring those that must not be used
//! again.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::Relocation;
use crate::htcondor::site::DISK_TIMEOUT;
use crate::os::background;
use crate::os::files::{folder_of, if_there, resolve};
use crate::os::tree::{Folder, Report, Stamp};

/// condor_preen spares every name in SPOOL that starts with this.
const SPARED: &str = "job_queue.log";

/// One end of a transfer.
#[derive(Serialize, Deserialize)]
pub struct Side {
    /// With links followed.
    pub folder: PathBuf,
    content: Content,
}

#[derive(Serialize, Deserialize)]
enum Content {
    Log(OsString),
    /// All of a spool, but for queue logs of these names.
    Spool(Vec<OsString>),
}

#[derive(Serialize, Deserialize)]
pub struct Transfer {
    pub from: Side,
    pub to: Side,
}

impl Relocation {
    /// The queue log's comes last. A new path that leads to the old file needs none.
    pub fn transfers(&self) -> Vec<Transfer> {
        let name_of = |log: &Path| log.file_name().unwrap_or_default().to_owned();
        let logs = vec![name_of(&self.from.queue_log), name_of(&self.to.queue_log)];
        let spool = |path: &Path| Side {
            folder: resolve(path),
            content: Content::Spool(logs.clone()),
        };
        let log = |path: &Path| Side {
            folder: resolve(folder_of(path)),
            content: Content::Log(name_of(path)),
        };
        let all = [
            Transfer {
                from: spool(&self.from.spool),
                to: spool(&self.to.spool),
            },
            Transfer {
                from: log(&self.from.queue_log),
                to: log(&self.to.queue_log),
            },
        ];
        all.into_iter()
            .filter(|transfer| transfer.from.path() != transfer.to.path())
            .collect()
    }
}

impl Side {
    pub fn path(&self) -> PathBuf {
        match &self.content {
            Content::Log(name) => self.folder.join(name),
            Content::Spool(_) => self.folder.clone(),
        }
    }

    pub fn is_log(&self) -> bool {
        matches!(self.content, Content::Log(_))
    }

    /// A question about free space always goes to the file system itself, never to a cache.
    pub fn answers(&self) -> bool {
        let folder = self.folder.clone();
        background::with_timeout(DISK_TIMEOUT, move || {
            nix::sys::statvfs::statvfs(&folder).is_ok()
        })
        .is_some()
    }

    pub fn draft(&self, id: u64) -> PathBuf {
        self.folder.join(draft_name(id))
    }

    /// What is there now. Rotated logs, our drafts and what was retired earlier stay where they
    /// are.
    pub fn names(&self) -> io::Result<Vec<OsString>> {
        let folder = Folder::open(&self.folder)?;
        match &self.content {
            Content::Log(name) => Ok(Vec::from_iter(folder.has(name).then(|| name.clone()))),
            Content::Spool(logs) => {
                let stays = |name: &OsString| {
                    name == "lost+found"
                        || logs.contains(name)
                        || name.to_string_lossy().starts_with(SPARED)
                };
                Ok(folder
                    .names()?
                    .into_iter()
                    .filter(|name| !stays(name))
                    .collect())
            }
        }
    }

    pub fn stamp(&self) -> io::Result<Stamp> {
        Folder::open(&self.folder)?.stamp(&self.names()?)
    }

    /// A number is added if that is taken.
    pub fn retired_name(&self, id: u64) -> String {
        format!(
            "{SPARED}.retired-{id}{}",
            if self.is_log() { "" } else { "-spool" }
        )
    }

    /// Renames what is there, so that no schedd can start from it, and gives its new path.
    pub fn retire(&self, id: u64) -> io::Result<Option<PathBuf>> {
        if !self.folder.try_exists()? {
            return Ok(None);
        }
        let (folder, names) = (Folder::open(&self.folder)?, self.names()?);
        if names.is_empty() {
            return folder.sync().map(|()| None);
        }
        let stem = self.retired_name(id);
        let mut candidates = [stem.clone()]
            .into_iter()
            .chain((2..).map(|number: u64| format!("{stem}-{number}")));
        let retired = candidates.find(|name| !folder.has(name)).unwrap_or(stem);
        if self.is_log() {
            fs::rename(folder.at(&names[0]), folder.at(&retired))?;
        } else {
            let attic = folder.create(&retired)?;
            names
                .iter()
                .try_for_each(|name| fs::rename(folder.at(name), attic.at(name)))?;
            attic.sync()?;
        }
        folder.sync().map(|()| Some(self.folder.join(retired)))
    }

    /// A draft is only ever our own unfinished copy.
    pub fn discard_draft(&self, id: u64) -> io::Result<()> {
        if_there(
            Folder::open(&self.folder)
                .and_then(|folder| fs::remove_dir_all(folder.at(draft_name(id)))),
        )
    }
}

fn draft_name(id: u64) -> String {
    format!("{SPARED}.draft-{id}")
}

impl Transfer {
    /// Nothing appears under its real name before it is synced and compared.
    pub fn copy_to_draft(&self, id: u64, report: Report) -> io::Result<()> {
        let source = Folder::open(&self.from.folder)?;
        self.to.discard_draft(id)?;
        let draft = Folder::open(&self.to.folder)?.create(draft_name(id))?;
        source.copy(&self.from.names()?, &draft, report)
    }

    pub fn place_the_draft(&self, id: u64) -> io::Result<()> {
        let target = Folder::open(&self.to.folder)?;
        let draft = Folder::open(&target.at(draft_name(id)))?;
        // Only when a move is taken back is anything there: the original, which is stale by then.
        if !self.to.names()?.is_empty() {
            self.to.retire(id)?;
        }
        for name in draft.names()? {
            let placed = if let Content::Log(new_name) = &self.to.content {
                new_name
            } else {
                &name
            };
            fs::rename(draft.at(&name), target.at(placed))?;
        }
        fs::remove_dir(target.at(draft_name(id)))?;
        target.sync()
    }
}
