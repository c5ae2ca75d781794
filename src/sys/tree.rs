//! Measuring and copying folders that other users can write to, without following their links.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    fs::{self, File, FileTimes, Metadata, OpenOptions},
    io::{self, BufRead, BufReader, Read, Seek},
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, fchown, lchown, symlink},
    path::{Path, PathBuf},
};

use nix::{
    fcntl::{PosixFadviseAdvice, posix_fadvise},
    libc,
};
use serde::{Deserialize, Serialize};

const DEEPEST: usize = 100;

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
    OpenOptions::new().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK | flags).open(path)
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
        fs::read_dir(self.at("."))?.map(|entry| Ok(entry?.file_name())).collect()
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
        Err(io::Error::other(format!("{} {trouble}. Take it out first", name.display())))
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

    /// Copies entries with their owners, modes, times and hard links, then syncs and compares each file.
    /// Nobody else may be able to enter `into`. Sockets and pipes hold no data, and are left out.
    pub fn copy(&self, names: &[OsString], into: &Self, is_called_off: &dyn Fn() -> bool) -> io::Result<()> {
        Copier { linked: HashMap::new(), is_called_off }.copy(self, names, &into.at("."), 0)?;
        self.sync().and_then(|()| into.sync())
    }
}

struct Copier<'a> {
    /// The first copy of each inode that has several names.
    linked: HashMap<u64, PathBuf>,
    is_called_off: &'a dyn Fn() -> bool,
}

impl Copier<'_> {
    fn copy(&mut self, from: &Folder, names: &[OsString], into: &Path, depth: usize) -> io::Result<()> {
        for name in names {
            if (self.is_called_off)() {
                return Err(io::Error::other("interrupted"));
            }
            let (about, copy) = (from.at(name).symlink_metadata()?, into.join(name));
            if about.is_dir() {
                let child = from.descend(name, depth)?;
                fs::create_dir(&copy)?;
                self.copy(&child, &child.names()?, &copy, depth + 1)?;
                seal(&File::open(&copy)?, &child.0.metadata()?)?;
            } else if about.is_symlink() {
                symlink(fs::read_link(from.at(name))?, &copy)?;
                lchown(&copy, Some(about.uid()), Some(about.gid()))?;
            } else if let Some(first) = self.linked.get(&about.ino()) {
                fs::hard_link(first, &copy)?;
            } else if about.is_file() {
                copy_file(&open_unlinked(&from.at(name), 0)?, &copy)?;
                self.linked.extend((about.nlink() > 1).then_some((about.ino(), copy)));
            }
        }
        Ok(())
    }
}

fn copy_file(mut original: &File, path: &Path) -> io::Result<()> {
    // Its writer may not have, and it is what a failed move goes back to.
    original.sync_all()?;
    let about = original.metadata()?;
    let mut copy = OpenOptions::new().read(true).write(true).create_new(true).mode(0o600).open(path)?;
    io::copy(&mut original.take(about.len()), &mut copy)?;
    seal(&copy, &about)?;
    // The comparison should be with what the disk has, not with the cache.
    let _ = posix_fadvise(&copy, 0, 0, PosixFadviseAdvice::POSIX_FADV_DONTNEED);
    original.rewind()?;
    copy.rewind()?;
    match are_equal(original, &copy)? {
        true => Ok(()),
        false => {
            Err(io::Error::other(format!("the copy of {} differs", path.file_name().unwrap_or_default().display())))
        }
    }
}

fn seal(copy: &File, original: &Metadata) -> io::Result<()> {
    fchown(copy, Some(original.uid()), Some(original.gid()))?;
    copy.set_permissions(original.permissions())?;
    copy.set_times(FileTimes::new().set_modified(original.modified()?))?;
    copy.sync_all()
}

fn are_equal(one: &File, other: &File) -> io::Result<bool> {
    let [mut one, mut other] = [one, other].map(|file| BufReader::with_capacity(1 << 16, file));
    loop {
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
        fs::set_permissions(from.path().join("job/.input"), fs::Permissions::from_mode(0o640)).unwrap();
        fs::hard_link(from.path().join("job/.input"), from.path().join("twin")).unwrap();
        symlink(secret.path(), from.path().join("job/planted")).unwrap();

        let [source, target] = [&from, &to].map(|folder| Folder::open(folder.path()).unwrap());
        assert!(
            source.copy(&source.names().unwrap(), &target, &|| true).is_err() && target.names().unwrap().is_empty()
        );
        source.copy(&source.names().unwrap(), &target, &|| false).unwrap();
        let about = |folder: &Path, name| folder.join(name).symlink_metadata().unwrap();
        let (original, copy) = (about(from.path(), "job/.input"), about(to.path(), "job/.input"));
        assert_eq!((copy.mode(), copy.modified().unwrap()), (original.mode(), original.modified().unwrap()));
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
        let compared =
            [&b"abc"[..], b"abd", b"ab", b"abcd"].map(|other| are_equal(&file(b"abc"), &file(other)).unwrap());
        assert_eq!(compared, [true, false, false, false]);
    }
}
