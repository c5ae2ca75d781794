//! Measuring and copying directories that other users can write to, without following their
//! symlinks.

mod copy;

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

pub use copy::{OnBytesCopied, copy_attributes};
use nix::libc;
use serde::{Deserialize, Serialize};

use crate::os::files::{self, PRIVATE_DIR_MODE};

const MAX_DEPTH: usize = 100;

/// An open directory. It stays the same directory, whatever is renamed or linked above it.
pub struct OpenDir(File);

/// A summary of some files, which changes when any of them is written to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    /// The number of files, symlinks and directories.
    pub entries: u64,
    pub bytes: u64,
    /// The latest modification time of a file, as seconds and nanoseconds.
    pub modified: (i64, i64),
}

/// Opens `path` for reading. It fails if the last part of `path` is a symlink.
fn open_no_follow(path: &Path, extra_flags: i32) -> io::Result<File> {
    OpenOptions::new()
        .read(true)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK | extra_flags)
        .open(path)
}

impl OpenDir {
    /// Opens a directory. It fails if the last part of `path` is a symlink.
    pub fn open(path: &Path) -> io::Result<Self> {
        open_no_follow(path, libc::O_DIRECTORY).map(Self)
    }

    /// Returns a path to an entry, which is valid for as long as this directory is open.
    pub fn entry_path(&self, name: impl AsRef<Path>) -> PathBuf {
        files::proc_fd_path(&self.0).join(name)
    }

    /// Tells whether there is an entry of this name, even a broken symlink.
    pub fn has(&self, name: impl AsRef<Path>) -> bool {
        self.entry_path(name).symlink_metadata().is_ok()
    }

    /// Lists the names of the entries.
    pub fn names(&self) -> io::Result<Vec<OsString>> {
        let entries = fs::read_dir(self.entry_path("."))?;
        entries.map(|entry| Ok(entry?.file_name())).collect()
    }

    /// Creates and opens a subdirectory that only this user can enter.
    pub fn create(&self, name: impl AsRef<Path>) -> io::Result<Self> {
        let path = self.entry_path(name);
        fs::DirBuilder::new().mode(PRIVATE_DIR_MODE).create(&path)?;
        Self::open(&path)
    }

    pub fn handle(&self) -> &File {
        &self.0
    }

    /// Calls fsync on the directory, so that the names in it survive a power cut.
    pub fn sync(&self) -> io::Result<()> {
        self.0.sync_all()
    }

    /// Summarizes the entries `names` and everything below them.
    pub fn stamp(&self, names: &[OsString]) -> io::Result<Stamp> {
        let mut stamp = Stamp::default();
        self.add_to_stamp(names, 0, &mut stamp)?;
        Ok(stamp)
    }

    fn add_to_stamp(&self, names: &[OsString], depth: usize, stamp: &mut Stamp) -> io::Result<()> {
        for name in names {
            let metadata = match self.entry_path(name).symlink_metadata() {
                Ok(metadata) => metadata,
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                Err(error) => return Err(error),
            };

            stamp.entries += 1;
            if metadata.is_dir() {
                let subdir = self.open_subdir(name, depth)?;
                subdir.add_to_stamp(&subdir.names()?, depth + 1, stamp)?;
            } else {
                let modified = (metadata.mtime(), metadata.mtime_nsec());
                stamp.bytes += metadata.len();
                stamp.modified = stamp.modified.max(modified);
            }
        }
        Ok(())
    }

    /// Opens a subdirectory during a walk that is `depth` levels down. It fails for one that is on
    /// another filesystem or too deep.
    fn open_subdir(&self, name: &OsStr, depth: usize) -> io::Result<Self> {
        let subdir = Self::open(&self.entry_path(name))?;
        let name = name.display();

        if subdir.0.metadata()?.dev() != self.0.metadata()?.dev() {
            return Err(io::Error::other(format!(
                "{name} is on another filesystem. Unmount it or move it out first"
            )));
        }
        if depth >= MAX_DEPTH {
            return Err(io::Error::other(format!(
                "{name} is more than {MAX_DEPTH} directories deep. Move it out first"
            )));
        }
        Ok(subdir)
    }
}
