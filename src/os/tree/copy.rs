//! Copying a directory tree so that the copy is on disk and is known to equal the original.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, FileTimes, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown, lchown, symlink};
use std::path::{Path, PathBuf};

use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};
use xattr::FileExt;

use super::{OpenDir, open_no_follow};
use crate::os::units::{KIB, MIB};

/// A file is copied and synced in chunks of this size, so that no call takes long.
const CHUNK_BYTES: u64 = 16 * MIB;
const COMPARE_BUFFER_BYTES: usize = 64 * KIB as usize;
/// The mode of a copy until it is complete.
const PRIVATE_FILE_MODE: u32 = 0o600;
/// An extended attribute that the kernel computes from the others, and so is not copied.
const CHECKSUM_ATTRIBUTE: &str = "security.evm";

/// A callback that is often told how many bytes have been copied so far. If it fails, the copy ends
/// with its error.
pub type OnBytesCopied<'a> = &'a mut dyn FnMut(u64) -> io::Result<()>;

impl OpenDir {
    /// Copies the entries `names` with their owners, modes, times, extended attributes and hard
    /// links. Each file is synced, and then compared with its original.
    ///
    /// No other user may be able to enter `into`. Sockets and pipes hold no data, and are left out.
    pub fn copy(
        &self,
        names: &[OsString],
        into: &Self,
        on_progress: OnBytesCopied,
    ) -> io::Result<()> {
        let mut copier = TreeCopier {
            first_copies: HashMap::new(),
            copied_bytes: 0,
            on_progress,
        };
        copier.copy_entries(self, names, &into.entry_path("."), 0)?;

        self.sync()?;
        into.sync()
    }
}

/// The state of one copy of a tree.
struct TreeCopier<'a> {
    /// The first copy of each inode that has several hard links.
    first_copies: HashMap<u64, PathBuf>,
    copied_bytes: u64,
    on_progress: OnBytesCopied<'a>,
}

impl TreeCopier<'_> {
    fn report_progress(&mut self) -> io::Result<()> {
        (self.on_progress)(self.copied_bytes)
    }

    fn copy_entries(
        &mut self,
        from: &OpenDir,
        names: &[OsString],
        into: &Path,
        depth: usize,
    ) -> io::Result<()> {
        for name in names {
            self.report_progress()?;
            let original = from.entry_path(name);
            let copy = into.join(name);
            let metadata = original.symlink_metadata()?;

            if metadata.is_dir() {
                let subdir = from.open_subdir(name, depth)?;
                fs::create_dir(&copy)?;
                self.copy_entries(&subdir, &subdir.names()?, &copy, depth + 1)?;
                copy_metadata_and_sync(subdir.handle(), &File::open(&copy)?)?;
            } else if metadata.is_symlink() {
                symlink(fs::read_link(&original)?, &copy)?;
                lchown(&copy, Some(metadata.uid()), Some(metadata.gid()))?;
            } else if let Some(first_copy) = self.first_copies.get(&metadata.ino()) {
                fs::hard_link(first_copy, &copy)?;
            } else if metadata.is_file() {
                self.copy_file(&open_no_follow(&original, 0)?, &copy)?;
                if metadata.nlink() > 1 {
                    self.first_copies.insert(metadata.ino(), copy);
                }
            }
        }
        Ok(())
    }

    /// Copies `original` to a new file at `path`, syncs both, and compares them.
    fn copy_file(&mut self, mut original: &File, path: &Path) -> io::Result<()> {
        // A failed move goes back to the original, and its writer may not have synced it.
        original.sync_all()?;
        let size = original.metadata()?.len();

        let mut copy = OpenOptions::new()
            .read(true)
            .write(true)
            .create_new(true)
            .mode(PRIVATE_FILE_MODE)
            .open(path)?;
        self.copy_content(original, &mut copy, size)?;
        copy_metadata_and_sync(original, &copy)?;

        // The comparison should read what the disk has, and not the page cache.
        let _ = posix_fadvise(&copy, 0, 0, PosixFadviseAdvice::POSIX_FADV_DONTNEED);
        original.rewind()?;
        copy.rewind()?;
        if !have_same_content(original, &copy, || self.report_progress())? {
            let name = path.file_name().unwrap_or_default().display();
            let reason = format!("the copy of {name} differs from the original");
            return Err(io::Error::other(reason));
        }
        Ok(())
    }

    /// Copies `size` bytes, and syncs after each chunk but the last.
    fn copy_content(&mut self, original: &File, copy: &mut File, size: u64) -> io::Result<()> {
        let mut bytes_left = size;
        while bytes_left > 0 {
            let chunk = bytes_left.min(CHUNK_BYTES);
            self.copied_bytes += io::copy(&mut original.take(chunk), copy)?;
            bytes_left -= chunk;
            if bytes_left > 0 {
                copy.sync_data()?;
            }
            self.report_progress()?;
        }
        Ok(())
    }
}

/// Gives `copy` the owner, mode, extended attributes and modification time of `original`, and syncs
/// it.
fn copy_metadata_and_sync(original: &File, copy: &File) -> io::Result<()> {
    let metadata = original.metadata()?;
    fchown(copy, Some(metadata.uid()), Some(metadata.gid()))?;
    copy.set_permissions(metadata.permissions())?;
    copy_attributes(original, copy, |name| name != CHECKSUM_ATTRIBUTE)?;
    copy.set_times(FileTimes::new().set_modified(metadata.modified()?))?;
    copy.sync_all()
}

/// Copies the wanted extended attributes, which include SELinux labels and ACLs. It is no failure
/// if a filesystem does not support them.
pub fn copy_attributes(
    original: &File,
    copy: &File,
    is_wanted: impl Fn(&OsStr) -> bool,
) -> io::Result<()> {
    let names = match original.list_xattr() {
        Ok(names) => names,
        Err(error) => return ignore_unsupported(error),
    };
    for name in names.filter(|name| is_wanted(name)) {
        if let Some(value) = original.get_xattr(&name)? {
            copy.set_xattr(&name, &value).or_else(ignore_unsupported)?;
        }
    }
    Ok(())
}

fn ignore_unsupported(error: io::Error) -> io::Result<()> {
    if error.kind() == io::ErrorKind::Unsupported {
        Ok(())
    } else {
        Err(error)
    }
}

/// Compares two files from their current offsets. It calls `before_each_read` as it goes, and ends
/// with that callback's error.
fn have_same_content(
    left: &File,
    right: &File,
    mut before_each_read: impl FnMut() -> io::Result<()>,
) -> io::Result<bool> {
    let mut left = BufReader::with_capacity(COMPARE_BUFFER_BYTES, left);
    let mut right = BufReader::with_capacity(COMPARE_BUFFER_BYTES, right);
    loop {
        before_each_read()?;
        let left_bytes = left.fill_buf()?;
        let right_bytes = right.fill_buf()?;

        let length = left_bytes.len().min(right_bytes.len());
        if length == 0 {
            return Ok(left_bytes.is_empty() && right_bytes.is_empty());
        }
        if left_bytes[..length] != right_bytes[..length] {
            return Ok(false);
        }

        left.consume(length);
        right.consume(length);
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_copy_keeps_modes_times_and_links_and_follows_none() {
        let from = tempfile::tempdir().unwrap();
        let to = tempfile::tempdir().unwrap();
        let secret = tempfile::tempdir().unwrap();
        fs::write(secret.path().join("key"), "secret").unwrap();
        let input = from.path().join("job/.input");
        fs::create_dir(from.path().join("job")).unwrap();
        fs::write(&input, vec![7; 200_000]).unwrap();
        fs::set_permissions(&input, fs::Permissions::from_mode(0o640)).unwrap();
        fs::hard_link(&input, from.path().join("twin")).unwrap();
        symlink(secret.path(), from.path().join("job/planted")).unwrap();

        let source = OpenDir::open(from.path()).unwrap();
        let target = OpenDir::open(to.path()).unwrap();
        let names = source.names().unwrap();

        let cancelled = source.copy(&names, &target, &mut |_| Err(io::Error::other("no")));
        assert!(cancelled.is_err());
        assert!(target.names().unwrap().is_empty());

        source.copy(&names, &target, &mut |_| Ok(())).unwrap();
        let copied = |name| to.path().join(name).symlink_metadata().unwrap();
        let original = input.symlink_metadata().unwrap();
        let copy = copied("job/.input");
        assert_eq!(copy.mode(), original.mode());
        assert_eq!(copy.modified().unwrap(), original.modified().unwrap());
        assert_eq!(copy.ino(), copied("twin").ino());
        assert!(copied("job/planted").is_symlink());
        assert_eq!(target.stamp(&target.names().unwrap()).unwrap().entries, 4);
        assert!(OpenDir::open(&from.path().join("job/planted")).is_err());
    }

    fn file_with(content: &str) -> File {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, content).unwrap();
        file.reopen().unwrap()
    }

    #[test]
    fn files_that_differ_in_a_byte_or_in_length_are_told_apart() {
        let equals_abc =
            |other| have_same_content(&file_with("abc"), &file_with(other), || Ok(())).unwrap();
        assert!(equals_abc("abc"));
        assert!(!equals_abc("abd"));
        assert!(!equals_abc("ab"));
        assert!(!equals_abc("abcd"));
    }
}
