//! The scratch directories of throwaway schedds: one on each filesystem, removed at the end or by
//! the next run.

mod cleanup;
mod parents;

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nix::unistd;
use parents::ParentDir;

use crate::htcondor::site::DISK_TIMEOUT;
use crate::measure::probe::disk;
use crate::os::background;
use crate::os::host::accounts::Account;
use crate::os::host::mounts::Volume;
use crate::os::tree::OpenDir;

/// Starts the name of every scratch directory.
const PREFIX: &str = "condor-tune-trial-";
/// The file in a run's first scratch directory that lists the paths of the others.
const OTHER_DIRS_FILE: &str = "others";
const PRIVATE_MODE: u32 = 0o700;
const CLEANUP_TIMEOUT: Duration = DISK_TIMEOUT.saturating_mul(10);

/// The directory that the jobs are to log to, and the user who owns it.
pub struct UserDir {
    pub path: PathBuf,
    pub owner: Account,
}

/// One scratch directory.
struct ScratchDir {
    path: PathBuf,
    parent: ParentDir,
    /// The open directory. Every write goes through it, since a user may be able to replace `path`
    /// with a symbolic link. Its lock tells other runs that the directory is in use.
    opened: OpenDir,
}

impl ScratchDir {
    /// Counts the bytes in the directory's files.
    fn bytes_used(&self) -> io::Result<u64> {
        self.parent.with_permissions(|| {
            let names = self.opened.names()?;
            Ok(self.opened.stamp(&names)?.bytes)
        })
    }
}

/// The scratch directories of one run. Dropping this kills the HTCondor processes that still use
/// them, and removes them.
pub struct ScratchDirs {
    /// The unprivileged account that the throwaway schedds run as.
    pub account: Account,
    /// One directory for each filesystem. The first is in the temporary directory.
    dirs: Vec<ScratchDir>,
}

impl ScratchDirs {
    /// Creates a scratch directory in the temporary directory, and one on the filesystem of each
    /// path in `near`. Each must have room for `max_bytes`, and is outside `spools` if its mount
    /// allows that.
    ///
    /// With `user_dir`, the schedds run as its owner, and its filesystem gets a scratch directory
    /// too.
    pub fn open(
        near: &[PathBuf],
        user_dir: Option<&UserDir>,
        spools: &[PathBuf],
        max_bytes: u64,
    ) -> Result<Self> {
        let account = match user_dir {
            Some(user_dir) => user_dir.owner.clone(),
            None => Account::unprivileged().context(
                "there is no account `nobody` to run a throwaway schedd as. Add that account",
            )?,
        };
        let parents = parents::choose(near, user_dir, spools, &account)?;
        for parent in &parents {
            parent.with_permissions(|| cleanup::remove_abandoned(&parent.volume.path, &account));
        }

        let mut scratch_dirs = Self {
            account,
            dirs: Vec::new(),
        };
        for parent in parents {
            let path = parent.volume.path.clone();
            check_free_space(&path, max_bytes)?;
            scratch_dirs.add_dir(parent).with_context(|| {
                format!("cannot make a scratch directory in {}", path.display())
            })?;
        }
        Ok(scratch_dirs)
    }

    /// Writes to `path`, which must be inside a scratch directory. `write` is given a form of the
    /// path that no symbolic link can redirect.
    pub fn with_safe_path<T>(
        &self,
        path: &Path,
        write: impl FnOnce(&Path) -> io::Result<T>,
    ) -> io::Result<T> {
        for dir in &self.dirs {
            if let Ok(relative) = path.strip_prefix(&dir.path) {
                return dir
                    .parent
                    .with_permissions(|| write(&dir.opened.entry_path(relative)));
            }
        }
        Err(io::Error::other(
            "the path is outside the scratch directories",
        ))
    }

    /// Returns the scratch directory on the filesystem of `path`, or else the temporary one.
    pub fn dir_near(&self, path: Option<&Path>) -> &Path {
        if let Some(path) = path
            && let Ok(volume) = Volume::of(path)
        {
            for dir in &self.dirs {
                if dir.parent.volume.mount.device == volume.mount.device {
                    return &dir.path;
                }
            }
        }
        &self.dirs[0].path
    }

    /// Makes the unprivileged account the owner of everything in the scratch directories. That
    /// account can then change any path in them, so condor-tune must write nothing more there.
    pub fn give_to_account(&self) -> io::Result<()> {
        for dir in &self.dirs {
            // A directory that was made with the user's permissions is already the user's.
            if dir.parent.user.is_none() {
                chown_tree(&dir.opened.entry_path("."), &self.account)?;
            }
        }
        Ok(())
    }

    /// Returns the number of bytes in the fullest scratch directory. Fails if one of the
    /// filesystems is nearly full.
    pub fn most_bytes_used(&self) -> Result<u64> {
        let mut most = 0;
        for dir in &self.dirs {
            check_free_space(&dir.path, 0)?;
            most = most.max(dir.bytes_used()?);
        }
        Ok(most)
    }

    /// Creates a scratch directory in `parent`, and lists it in the first so that a later run can
    /// find it.
    fn add_dir(&mut self, parent: ParentDir) -> io::Result<()> {
        let (path, opened) = parent.with_permissions(|| self.create_dir_in(&parent.volume.path))?;
        self.dirs.push(ScratchDir {
            path,
            parent,
            opened,
        });

        if let [first, .., added] = self.dirs.as_slice() {
            let mut list = File::options()
                .append(true)
                .create(true)
                .open(first.opened.entry_path(OTHER_DIRS_FILE))?;
            writeln!(list, "{}", added.path.display())?;
        }
        Ok(())
    }

    /// Creates, opens and locks a private directory in `parent`.
    fn create_dir_in(&self, parent: &Path) -> io::Result<(PathBuf, OpenDir)> {
        let created = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(fs::Permissions::from_mode(PRIVATE_MODE))
            .tempdir_in(parent)?;
        let opened = OpenDir::open(created.path())?;

        // Someone who can write to the parent may have swapped the directory before it was opened.
        let owner = opened.handle().metadata()?.uid();
        let has_expected_owner = possible_owners(&self.account).contains(&owner);
        if !has_expected_owner || !opened.names()?.is_empty() {
            return Err(io::Error::other(
                "the new directory has another owner, or is not empty",
            ));
        }

        // NFS cannot lock a directory. There, the first directory's lock covers this one too.
        let _ = opened.handle().try_lock();
        Ok((created.keep(), opened))
    }
}

impl Drop for ScratchDirs {
    fn drop(&mut self) {
        let paths: Vec<PathBuf> = self.dirs.iter().map(|dir| dir.path.clone()).collect();
        background::with_timeout(CLEANUP_TIMEOUT, move || cleanup::remove_run(&paths));
    }
}

/// Runs `work` with the file permissions of `account`, or else with condor-tune's own.
fn with_permissions_of<T>(account: Option<&Account>, work: impl FnOnce() -> T) -> T {
    match account {
        Some(account) => account.with_its_permissions(work),
        None => work(),
    }
}

/// Returns the UIDs that can own a scratch directory: condor-tune's own, and that of `account`.
fn possible_owners(account: &Account) -> [u32; 2] {
    [unistd::geteuid().as_raw(), account.uid]
}

/// Makes `account` the owner of everything below `path`, and then of `path` itself.
fn chown_tree(path: &Path, account: &Account) -> io::Result<()> {
    if path.is_dir() {
        for entry in fs::read_dir(path)? {
            chown_tree(&entry?.path(), account)?;
        }
    }
    lchown(path, Some(account.uid), Some(account.gid))
}

/// Fails if the filesystem of `dir` would be nearly full after `bytes` more are written to it.
fn check_free_space(dir: &Path, bytes: u64) -> Result<()> {
    if let Some(shortage) = disk::find_shortage(&Volume::of(dir)?, bytes, 0) {
        bail!("{shortage}, and a full disk kills the real schedd. Free some space there first");
    }
    Ok(())
}
