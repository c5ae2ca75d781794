//! Bounded reads and atomic writes.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use nix::libc;

use crate::os::units;

/// Opens a plain file. A pipe or a terminal in its place would block us for good.
pub fn open_plain(path: &Path) -> io::Result<File> {
    let file = OpenOptions::new()
        .read(true)
        .custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY)
        .open(path)?;
    let kind = file.metadata()?.file_type();
    let is_null = || {
        kind.is_char_device()
            && fs::canonicalize(path).is_ok_and(|real| real == Path::new("/dev/null"))
    };
    if kind.is_file() || is_null() {
        Ok(file)
    } else {
        Err(io::Error::other("it is not a plain file"))
    }
}

/// A whole file, or `FileTooLarge` past `limit` bytes.
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_plain(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        let reason = format!("it is larger than the limit of {}", units::bytes(limit));
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, reason));
    }
    Ok(bytes)
}

/// The last `length` bytes of a file, as text.
pub fn read_tail(path: &Path, length: u64) -> io::Result<String> {
    let mut file = open_plain(path)?;
    file.seek(SeekFrom::Start(
        file.metadata()?.len().saturating_sub(length),
    ))?;
    let mut bytes = Vec::new();
    file.take(length).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Replaces `path` so that a crash leaves the old content or the new. The draft is written in
/// `drafts`, a folder on the same file system.
pub fn replace_via(drafts: &Path, path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let mut draft = tempfile::Builder::new()
        .prefix(".draft-")
        .tempfile_in(drafts)?;
    draft.write_all(content)?;
    draft
        .as_file()
        .set_permissions(Permissions::from_mode(mode))?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    sync_folder(folder_of(path))
}

pub fn replace(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    replace_via(folder_of(path), path, content, mode)
}

/// It is no failure to remove what is not there.
pub fn if_there(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| {
        if error.kind() == io::ErrorKind::NotFound {
            Ok(())
        } else {
            Err(error)
        }
    })
}

/// A path to an open file or folder, whatever has become of its name.
pub fn path_of(handle: &File) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
}

pub fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)
}

/// Fails if `path` exists and someone else could have put it there, or changed it.
pub fn check_ours(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found)
            if found.is_symlink()
                || found.uid() != nix::unistd::geteuid().as_raw()
                || found.mode() & 0o022 != 0 =>
        {
            Err(io::Error::other(format!(
                "{} is a link, or someone else can write to it",
                path.display()
            )))
        }
        _ => Ok(()),
    }
}

pub fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if folder.as_os_str().is_empty() => Path::new("."),
        Some(folder) => folder,
        None => path,
    }
}

/// `path` with links followed as far as it exists.
pub fn resolve(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let existing = path
        .ancestors()
        .find_map(|part| Some((fs::canonicalize(part).ok()?, path.strip_prefix(part).ok()?)));
    let Some((mut resolved, rest)) = existing else {
        return path;
    };
    for part in rest.components() {
        match part {
            Component::ParentDir => drop(resolved.pop()),
            other => resolved.push(other),
        }
    }
    resolved
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endless_and_blocking_sources_are_refused() {
        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("pipe");
        nix::unistd::mkfifo(&pipe, nix::sys::stat::Mode::S_IRWXU).unwrap();
        assert!(read(&pipe, 10).is_err());
        assert!(read(Path::new("/dev/zero"), 10).is_err());
        assert_eq!(read(Path::new("/dev/null"), 10).unwrap(), b"");
    }

    #[test]
    fn replacing_leaves_one_file_with_the_given_mode() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        replace(&path, b"old", 0o600).unwrap();
        replace(&path, b"new", 0o644).unwrap();
        assert_eq!(read(&path, 3).unwrap(), b"new");
        assert_eq!(
            read(&path, 2).unwrap_err().kind(),
            io::ErrorKind::FileTooLarge
        );
        assert_eq!(
            fs::metadata(&path).unwrap().permissions().mode() & 0o777,
            0o644
        );
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn resolving_follows_links_and_keeps_the_missing_tail() {
        let folder = tempfile::tempdir().unwrap();
        let real = folder.path().canonicalize().unwrap().join("real");
        fs::create_dir(&real).unwrap();
        std::os::unix::fs::symlink(&real, folder.path().join("link")).unwrap();
        assert_eq!(resolve(&folder.path().join("link/a/../b")), real.join("b"));
    }
}
