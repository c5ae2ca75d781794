//! Temporary folders that a killed run does not leave for good: each is locked while in use, and
//! the next run removes those that are not.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::os::clock::WallTime;

const PREFIX: &str = "condor-tune-scratch-";
/// An empty folder this new may not be locked yet.
const SECONDS_TO_LOCK: f64 = 2.0;

pub struct Temporary {
    folder: TempDir,
    _lock: File,
}

impl Temporary {
    pub fn new() -> io::Result<Self> {
        Self::new_in(&std::env::temp_dir())
    }

    fn new_in(parent: &Path) -> io::Result<Self> {
        for (path, _lock) in abandoned(parent, PREFIX, &[nix::unistd::geteuid().as_raw()]) {
            let _ = fs::remove_dir_all(path);
        }
        let private = fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(private)
            .tempdir_in(parent)?;
        let lock = File::open(folder.path())?;
        // Where a folder cannot be locked, as on NFS, none is taken for abandoned either.
        let _ = lock.try_lock();
        Ok(Self {
            folder,
            _lock: lock,
        })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// Whether `path` is a folder, and no link, with this prefix and one of these owners.
pub fn is_scratch(path: &Path, prefix: &str, owners: &[u32]) -> bool {
    path.file_name()
        .is_some_and(|name| name.to_string_lossy().starts_with(prefix))
        && path
            .symlink_metadata()
            .is_ok_and(|about| about.is_dir() && owners.contains(&about.uid()))
}

/// The scratch folders in `parent` that no run holds, each with its lock.
pub fn abandoned(
    parent: &Path,
    prefix: &str,
    owners: &[u32],
) -> impl Iterator<Item = (PathBuf, File)> {
    let is_new = |path: &Path| {
        path.metadata().is_ok_and(|about| {
            let modified = WallTime::from_seconds(about.mtime() as f64);
            about.nlink() <= 2 && modified.age() < SECONDS_TO_LOCK
        })
    };
    let paths = fs::read_dir(parent)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    paths
        .filter(move |path| is_scratch(path, prefix, owners) && !is_new(path))
        .filter_map(|path| {
            let lock = File::open(&path)
                .ok()
                .filter(|handle| handle.try_lock().is_ok())?;
            Some((path, lock))
        })
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;
    use std::time::UNIX_EPOCH;

    use super::*;

    #[test]
    fn only_what_a_dead_run_left_is_removed() {
        let parent = tempfile::tempdir().unwrap();
        let at = |name: &str| parent.path().join(name);
        let held = Temporary::new_in(parent.path()).unwrap();
        let [left, other, link] = [
            at(&format!("{PREFIX}left")),
            at("other"),
            at(&format!("{PREFIX}link")),
        ];
        for folder in [&left, &other, held.path()] {
            fs::create_dir_all(folder.join("config.d")).unwrap();
            File::open(folder)
                .unwrap()
                .set_modified(UNIX_EPOCH)
                .unwrap();
        }
        symlink(&other, &link).unwrap();
        symlink(&other, left.join("link")).unwrap();

        drop(Temporary::new_in(parent.path()).unwrap());
        assert_eq!(
            [&left, &link, held.path()].map(Path::exists),
            [false, true, true]
        );
        assert!(other.join("config.d").exists());
    }
}
