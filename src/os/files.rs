//! Bounded reads, atomic writes, and small helpers for paths.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use nix::libc;

use crate::os::units;

/// The mode of a directory that only its owner can enter.
pub(super) const PRIVATE_DIR_MODE: u32 = 0o700;

/// Opens a regular file, or /dev/null, for reading. Anything else is an error, because a read from
/// a pipe or a terminal could block forever.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let file = OpenOptions::new()
        .read(true)
        .custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY)
        .open(path)?;

    let file_type = file.metadata()?.file_type();
    let is_dev_null = file_type.is_char_device() && leads_to_dev_null(path);
    if file_type.is_file() || is_dev_null {
        Ok(file)
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

fn leads_to_dev_null(path: &Path) -> bool {
    fs::canonicalize(path).is_ok_and(|real| real == Path::new("/dev/null"))
}

/// Reads a whole file. It fails with `FileTooLarge` if the file has more than `limit` bytes.
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_regular(path)?
        .take(limit + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        let reason = format!("it is larger than the limit of {}", units::bytes(limit));
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, reason));
    }
    Ok(bytes)
}

/// Reads the last `length` bytes of a file, as text.
pub fn read_tail(path: &Path, length: u64) -> io::Result<String> {
    let mut file = open_regular(path)?;
    let start = file.metadata()?.len().saturating_sub(length);
    file.seek(SeekFrom::Start(start))?;

    let mut bytes = Vec::new();
    file.take(length).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Lists the paths of the entries in `dir`. What cannot be read is left out.
pub(super) fn paths_in(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(dir).into_iter().flatten();
    entries.filter_map(Result::ok).map(|entry| entry.path())
}

/// Replaces the file at `path`, so that a crash leaves either the old content or the new.
pub fn replace(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    replace_via(directory_of(path), path, content, mode)
}

/// Does what [`replace`] does, but writes the draft in `draft_dir`, which must be on the same
/// filesystem as `path`.
pub fn replace_via(draft_dir: &Path, path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let mut draft = tempfile::Builder::new()
        .prefix(".draft-")
        .tempfile_in(draft_dir)?;
    draft.write_all(content)?;
    draft
        .as_file()
        .set_permissions(Permissions::from_mode(mode))?;
    draft.as_file().sync_all()?;

    draft.persist(path)?;
    sync_dir(directory_of(path))
}

/// Turns a `NotFound` error into success, since it is no failure to remove what is not there.
pub fn ignore_not_found(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

/// Returns a path in /proc that leads to an open file or directory, even after it was renamed.
pub fn proc_fd_path(handle: &File) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
}

/// Calls fsync on a directory, so that the names in it survive a power cut.
pub fn sync_dir(dir: &Path) -> io::Result<()> {
    File::open(dir)?.sync_all()
}

/// Creates a directory, and any missing ones above it, that only this user can enter.
pub fn create_private_dir(dir: &Path) -> io::Result<()> {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(PRIVATE_DIR_MODE)
        .create(dir)
}

/// Fails if `path` exists and another user could have put it there, or could change it.
pub fn check_only_we_can_write(path: &Path) -> io::Result<()> {
    let Ok(metadata) = path.symlink_metadata() else {
        return Ok(());
    };

    let has_other_owner = metadata.uid() != nix::unistd::geteuid().as_raw();
    let others_can_write = metadata.mode() & (libc::S_IWGRP | libc::S_IWOTH) != 0;
    if metadata.is_symlink() || has_other_owner || others_can_write {
        let reason = format!(
            "{} is a symlink, or another user can write to it",
            path.display()
        );
        return Err(io::Error::other(reason));
    }
    Ok(())
}

/// Returns the directory that holds `path`. That is `.` for a bare name, and `/` for `/`.
pub fn directory_of(path: &Path) -> &Path {
    match path.parent() {
        Some(parent) if parent.as_os_str().is_empty() => Path::new("."),
        Some(parent) => parent,
        None => path,
    }
}

/// Makes `path` absolute, and follows its symlinks as far as it exists.
pub fn resolve(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    for ancestor in path.ancestors() {
        if let Ok(resolved) = fs::canonicalize(ancestor)
            && let Ok(missing_part) = path.strip_prefix(ancestor)
        {
            return join_lexically(resolved, missing_part);
        }
    }
    path
}

/// Appends `rest` to `base` without asking the filesystem. Each `..` removes the name before it.
pub(super) fn join_lexically(mut base: PathBuf, rest: &Path) -> PathBuf {
    for component in rest.components() {
        if component == Component::ParentDir {
            base.pop();
        } else {
            base.push(component);
        }
    }
    base
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endless_and_blocking_sources_are_refused() {
        let dir = tempfile::tempdir().unwrap();
        let pipe = dir.path().join("pipe");
        nix::unistd::mkfifo(&pipe, nix::sys::stat::Mode::S_IRWXU).unwrap();

        assert!(read(&pipe, 10).is_err());
        assert!(read(Path::new("/dev/zero"), 10).is_err());
        assert_eq!(read(Path::new("/dev/null"), 10).unwrap(), b"");
    }

    #[test]
    fn replacing_leaves_one_file_with_the_given_mode() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("file");
        replace(&path, b"old", 0o600).unwrap();
        replace(&path, b"new", 0o644).unwrap();

        assert_eq!(read(&path, 3).unwrap(), b"new");
        let error = read(&path, 2).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::FileTooLarge);
        let mode = fs::metadata(&path).unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o644);
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
    }

    #[test]
    fn resolving_follows_links_and_keeps_the_missing_tail() {
        let dir = tempfile::tempdir().unwrap();
        let real = dir.path().canonicalize().unwrap().join("real");
        fs::create_dir(&real).unwrap();
        std::os::unix::fs::symlink(&real, dir.path().join("link")).unwrap();

        assert_eq!(resolve(&dir.path().join("link/a/../b")), real.join("b"));
    }
}
