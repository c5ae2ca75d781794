//! Measuring and copying folders that other users can write to, without following their links.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, FileTimes, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, fchown, lchown, symlink};
use std::path::{Path, PathBuf};

use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};
use nix::libc;
use serde::{Deserialize, Serialize};
use xattr::FileExt;

const DEEPEST: usize = 100;
/// A file is copied and synced in pieces of this size, so that no call takes long.
const PIECE: u64 = 16 << 20;
/// The kernel computes this one from the others.
const CHECKSUM_ATTRIBUTE: &str = "security.evm";

/// Hears the bytes that are copied so far, again and again. Its error ends the copy.
pub type Report<'a> = &'a mut dyn FnMut(u64) -> io::Result<()>;

/// An open folder. Whatever is renamed or linked above it, it stays the same one.
pub struct Folder(File);

/// Enough about some files to tell that they have been written to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub entries: u64,
    pub bytes: u64,
    /// Seconds and nanoseconds.
    pub modified: (i64, i64),
}

fn open_unlinked(path: &Path, flags: i32) -> io::Result<File> {
    OpenOptions::new()
        .read(true)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK | flags)
        .open(path)
}

impl Folder {
    /// Fails if the last part of `path` is a link.
    pub fn open(path: &Path) -> io::Result<Self> {
        open_unlinked(path, libc::O_DIRECTORY).map(Self)
    }

    /// A path to an entry, good for as long as this is open.
    pub fn at(&self, name: impl AsRef<Path>) -> PathBuf {
        super::files::path_of(&self.0).join(name)
    }

    pub fn has(&self, name: impl AsRef<Path>) -> bool {
        self.at(name).symlink_metadata().is_ok()
    }

    pub fn names(&self) -> io::Result<Vec<OsString>> {
        fs::read_dir(self.at("."))?
            .map(|entry| Ok(entry?.file_name()))
            .collect()
    }

    /// A new folder that only we can enter.
    pub fn create(&self, name: impl AsRef<Path>) -> io::Result<Self> {
        fs::DirBuilder::new().mode(0o700).create(self.at(&name))?;
        Self::open(&self.at(name))
    }

    pub fn handle(&self) -> &File {
        &self.0
    }

    pub fn sync(&self) -> io::Result<()> {
        self.0.sync_all()
    }

    fn descend(&self, name: &OsStr, depth: usize) -> io::Result<Self> {
        let child = Self::open(&self.at(name))?;
        let trouble = match child.0.metadata()?.dev() == self.0.metadata()?.dev() {
            true if depth < DEEPEST => return Ok(child),
            true => format!("is more than {DEEPEST} folders deep"),
            false => "is another file system".to_owned(),
        };
        Err(io::Error::other(format!(
            "{} {trouble}. Take it out first",
            name.display()
        )))
    }

    /// Of these entries and all that is below them.
    pub fn stamp(&self, names: &[OsString]) -> io::Result<Stamp> {
        let mut stamp = Stamp::default();
        self.add_up(names, 0, &mut stamp).map(|()| stamp)
    }

    fn add_up(&self, names: &[OsString], depth: usize, stamp: &mut Stamp) -> io::Result<()> {
        for name in names {
            let about = match self.at(name).symlink_metadata() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                about => about?,
            };
            stamp.entries += 1;
            if about.is_dir() {
                let child = self.descend(name, depth)?;
                child.add_up(&child.names()?, depth + 1, stamp)?;
            } else {
                stamp.bytes += about.len();
                stamp.modified = stamp.modified.max((about.mtime(), about.mtime_nsec()));
            }
        }
        Ok(())
    }

    /// Copies entries with their owners, modes, times, extended attributes and hard links, then
    /// syncs and compares each file. Nobody else may be able to enter `into`. Sockets and pipes
    /// hold no data, and are left out.
    pub fn copy(&self, names: &[OsString], into: &Self, report: Report) -> io::Result<()> {
        Copier {
            linked: HashMap::new(),
            copied: 0,
            report,
        }
        .copy(self, names, &into.at("."), 0)?;
        self.sync().and_then(|()| into.sync())
    }
}

struct Copier<'a> {
    /// The first copy of each inode that has several names.
    linked: HashMap<u64, PathBuf>,
    copied: u64,
    report: Report<'a>,
}

impl Copier<'_> {
    fn copy(
        &mut self,
        from: &Folder,
        names: &[OsString],
        into: &Path,
        depth: usize,
    ) -> io::Result<()> {
        for name in names {
            (self.report)(self.copied)?;
            let about = from.at(name).symlink_metadata()?;
            let copy = into.join(name);
            if about.is_dir() {
                let child = from.descend(name, depth)?;
                fs::create_dir(&copy)?;
                self.copy(&child, &child.names()?, &copy, depth + 1)?;
                seal(&File::open(&copy)?, &child.0)?;
            } else if about.is_symlink() {
                symlink(fs::read_link(from.at(name))?, &copy)?;
                lchown(&copy, Some(about.uid()), Some(about.gid()))?;
            } else if let Some(first) = self.linked.get(&about.ino()) {
                fs::hard_link(first, &copy)?;
            } else if about.is_file() {
                self.copy_file(&open_unlinked(&from.at(name), 0)?, &copy)?;
                if about.nlink() > 1 {
                    self.linked.insert(about.ino(), copy);
                }
            }
        }
        Ok(())
    }

    fn copy_file(&mut self, mut original: &File, path: &Path) -> io::Result<()> {
        // Its writer may not have, and it is what a failed move goes back to.
        original.sync_all()?;
        let mut left = original.metadata()?.len();
        let mut copy = OpenOptions::new()
            .read(true)
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(path)?;
        while left > 0 {
            let piece = left.min(PIECE);
            self.copied += io::copy(&mut original.take(piece), &mut copy)?;
            left -= piece;
            if left > 0 {
                copy.sync_data()?;
            }
            (self.report)(self.copied)?;
        }
        seal(&copy, original)?;
        // The comparison should be with what the disk has, not with the cache.
        let _ = posix_fadvise(&copy, 0, 0, PosixFadviseAdvice::POSIX_FADV_DONTNEED);
        original.rewind()?;
        copy.rewind()?;
        if !are_equal(original, &copy, || (self.report)(self.copied))? {
            let name = path.file_name().unwrap_or_default();
            return Err(io::Error::other(format!(
                "the copy of {} differs",
                name.display()
            )));
        }
        Ok(())
    }
}

fn seal(copy: &File, original: &File) -> io::Result<()> {
    let about = original.metadata()?;
    fchown(copy, Some(about.uid()), Some(about.gid()))?;
    copy.set_permissions(about.permissions())?;
    copy_attributes(original, copy, |name| name != CHECKSUM_ATTRIBUTE)?;
    copy.set_times(FileTimes::new().set_modified(about.modified()?))?;
    copy.sync_all()
}

/// Extended attributes, which include SELinux labels and access lists. It is no failure if a file
/// system has none.
pub fn copy_attributes(
    original: &File,
    copy: &File,
    is_wanted: impl Fn(&OsStr) -> bool,
) -> io::Result<()> {
    let unless_unsupported = |error: io::Error| {
        if error.kind() == io::ErrorKind::Unsupported {
            Ok(())
        } else {
            Err(error)
        }
    };
    let names = match original.list_xattr() {
        Ok(names) => names,
        Err(error) => return unless_unsupported(error),
    };
    for name in names.filter(|name| is_wanted(name)) {
        if let Some(value) = original.get_xattr(&name)? {
            copy.set_xattr(&name, &value).or_else(unless_unsupported)?;
        }
    }
    Ok(())
}

fn are_equal(
    one: &File,
    other: &File,
    mut report: impl FnMut() -> io::Result<()>,
) -> io::Result<bool> {
    let [mut one, mut other] = [one, other].map(|file| BufReader::with_capacity(1 << 16, file));
    loop {
        report()?;
        let (ours, theirs) = (one.fill_buf()?, other.fill_buf()?);
        let length = ours.len().min(theirs.len());
        if length == 0 || ours[..length] != theirs[..length] {
            return Ok(ours.is_empty() && theirs.is_empty());
        }
        one.consume(length);
        other.consume(length);
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_copy_keeps_modes_times_and_links_and_follows_none() {
        let [from, to, secret] = [(); 3].map(|()| tempfile::tempdir().unwrap());
        fs::write(secret.path().join("key"), "secret").unwrap();
        fs::create_dir(from.path().join("job")).unwrap();
        fs::write(from.path().join("job/.input"), vec![7; 200_000]).unwrap();
        fs::set_permissions(
            from.path().join("job/.input"),
            fs::Permissions::from_mode(0o640),
        )
        .unwrap();
        fs::hard_link(from.path().join("job/.input"), from.path().join("twin")).unwrap();
        symlink(secret.path(), from.path().join("job/planted")).unwrap();

        let [source, target] = [&from, &to].map(|folder| Folder::open(folder.path()).unwrap());
        assert!(
            source
                .copy(&source.names().unwrap(), &target, &mut |_| Err(
                    io::Error::other("no")
                ))
                .is_err()
        );
        assert!(target.names().unwrap().is_empty());
        source
            .copy(&source.names().unwrap(), &target, &mut |_| Ok(()))
            .unwrap();
        let about = |folder: &Path, name| folder.join(name).symlink_metadata().unwrap();
        let (original, copy) = (
            about(from.path(), "job/.input"),
            about(to.path(), "job/.input"),
        );
        assert_eq!(
            (copy.mode(), copy.modified().unwrap()),
            (original.mode(), original.modified().unwrap())
        );
        assert_eq!(copy.ino(), about(to.path(), "twin").ino());
        assert!(about(to.path(), "job/planted").is_symlink());
        assert_eq!(target.stamp(&target.names().unwrap()).unwrap().entries, 4);
        assert!(Folder::open(&from.path().join("job/planted")).is_err());
    }

    #[test]
    fn files_that_differ_in_a_byte_or_in_length_are_told_apart() {
        let file = |content: &[u8]| {
            let file = tempfile::NamedTempFile::new().unwrap();
            fs::write(&file, content).unwrap();
            file.reopen().unwrap()
        };
        let compared = [&b"abc"[..], b"abd", b"ab", b"abcd"]
            .map(|other| are_equal(&file(b"abc"), &file(other), || Ok(())).unwrap());
        assert_eq!(compared, [true, false, false, false]);
    }
}
