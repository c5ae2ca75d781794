//! Temporary directories that do not pile up when condor-tune is killed.
//!
//! Each is locked while it is in use, and the next run removes those that are not locked.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::os::clock::WallTime;
use crate::os::files::{self, PRIVATE_DIR_MODE};

const PREFIX: &str = "condor-tune-scratch-";
/// How long a run may take to lock a directory that it has just created.
const MAX_SECONDS_TO_LOCK: f64 = 2.0;
/// The link count of a directory that has no subdirectories.
const LINKS_WITHOUT_SUBDIRS: u64 = 2;

/// A private temporary directory, which is locked until it is dropped and removed.
pub struct LockedTempDir {
    dir: TempDir,
    _lock: File,
}

impl LockedTempDir {
    /// Creates one in the system's temporary directory, and removes those that killed runs left
    /// there.
    pub fn new() -> io::Result<Self> {
        Self::new_in(&std::env::temp_dir())
    }

    fn new_in(parent: &Path) -> io::Result<Self> {
        let our_uid = nix::unistd::geteuid().as_raw();
        for (path, _lock) in abandoned_dirs(parent, PREFIX, &[our_uid]) {
            let _ = fs::remove_dir_all(path);
        }

        let dir = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(Permissions::from_mode(PRIVATE_DIR_MODE))
            .tempdir_in(parent)?;
        let lock = File::open(dir.path())?;
        // Where a directory cannot be locked, as on NFS, none counts as abandoned either.
        let _ = lock.try_lock();
        Ok(Self { dir, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }
}

/// Tells whether `path` is a directory, and not a symlink, whose name starts with `prefix` and that
/// one of `owners` owns.
pub fn is_scratch_dir(path: &Path, prefix: &str, owners: &[u32]) -> bool {
    let name = path.file_name();
    if !name.is_some_and(|name| name.to_string_lossy().starts_with(prefix)) {
        return false;
    }
    let Ok(metadata) = path.symlink_metadata() else {
        return false;
    };
    metadata.is_dir() && owners.contains(&metadata.uid())
}

/// Lists the scratch directories in `parent` that no run has locked. Each comes with the file that
/// now holds its lock.
pub fn abandoned_dirs(
    parent: &Path,
    prefix: &str,
    owners: &[u32],
) -> impl Iterator<Item = (PathBuf, File)> {
    files::paths_in(parent)
        .filter(move |path| is_scratch_dir(path, prefix, owners) && !was_just_created(path))
        .filter_map(with_lock)
}

/// Tells whether a directory is so new that its creator may not have locked it yet.
fn was_just_created(dir: &Path) -> bool {
    let Ok(metadata) = dir.metadata() else {
        return false;
    };
    let modified = WallTime::from_seconds(metadata.mtime() as f64);
    metadata.nlink() <= LINKS_WITHOUT_SUBDIRS && modified.age() < MAX_SECONDS_TO_LOCK
}

/// Locks a directory, unless someone else has its lock.
fn with_lock(dir: PathBuf) -> Option<(PathBuf, File)> {
    let lock = File::open(&dir).ok()?;
    lock.try_lock().ok()?;
    Some((dir, lock))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;
    use std::time::UNIX_EPOCH;

    use super::*;

    #[test]
    fn only_what_a_dead_run_left_is_removed() {
        let parent = tempfile::tempdir().unwrap();
        let in_use = LockedTempDir::new_in(parent.path()).unwrap();
        let left = parent.path().join(format!("{PREFIX}left"));
        let other = parent.path().join("other");
        let link = parent.path().join(format!("{PREFIX}link"));
        for dir in [&left, &other, in_use.path()] {
            fs::create_dir_all(dir.join("config.d")).unwrap();
            File::open(dir).unwrap().set_modified(UNIX_EPOCH).unwrap();
        }
        symlink(&other, &link).unwrap();
        symlink(&other, left.join("link")).unwrap();

        LockedTempDir::new_in(parent.path()).unwrap();

        assert!(!left.exists());
        assert!(link.exists());
        assert!(in_use.path().exists());
        assert!(other.join("config.d").exists());
    }
}
