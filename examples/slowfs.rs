//! A file system that passes everything through to a folder, but late. It stands in for a busy disk
//! or a shared file system in tests. The delay replaces the real sync, so it keeps nothing safe.
//!
//!     slowfs BACKING_DIR MOUNT_DIR FSYNC_MS OPEN_MS [WRITE_MS [CLOSE_MS]]      (as root; umount ends it)

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{
    DirBuilderExt, DirEntryExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt, lchown,
};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::sleep;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use fuser::*;
use nix::libc;

const NO_CACHING: Duration = Duration::ZERO;

struct SlowFs {
    fsync_delay: Duration,
    open_delay: Duration,
    write_delay: Duration,
    /// Real NFS spends most of a job-log event in close.
    close_delay: Duration,
    /// By the backing file's inode number.
    paths: Mutex<HashMap<INodeNo, PathBuf>>,
    files: Mutex<HashMap<u64, File>>,
    next_handle: AtomicU64,
}

/// Sends `$reply` the error, or else evaluates `$send`.
macro_rules! answer {
    ($reply:ident, $outcome:expr, $value:pat => $send:expr) => {
        match $outcome {
            Ok($value) => $send,
            Err(error) => $reply.error(Errno::from(error)),
        }
    };
}

fn kind(file: fs::FileType) -> FileType {
    FileType::from_std(file).unwrap_or(FileType::RegularFile)
}

fn attributes(ino: INodeNo, file: &Metadata) -> FileAttr {
    let modified = file.modified().unwrap_or(UNIX_EPOCH);
    FileAttr {
        ino,
        size: file.len(),
        blocks: file.blocks(),
        atime: modified,
        mtime: modified,
        ctime: modified,
        crtime: modified,
        kind: kind(file.file_type()),
        perm: (file.mode() & 0o7777) as u16,
        nlink: file.nlink() as u32,
        uid: file.uid(),
        gid: file.gid(),
        rdev: 0,
        blksize: 4096,
        flags: 0,
    }
}

impl SlowFs {
    fn path(&self, ino: INodeNo) -> PathBuf {
        self.paths
            .lock()
            .unwrap()
            .get(&ino)
            .cloned()
            .unwrap_or_default()
    }

    fn enter(&self, path: PathBuf) -> io::Result<FileAttr> {
        let file = path.symlink_metadata()?;
        self.paths.lock().unwrap().insert(INodeNo(file.ino()), path);
        Ok(attributes(INodeNo(file.ino()), &file))
    }

    fn give_to(&self, caller: &Request, path: PathBuf) -> io::Result<FileAttr> {
        lchown(&path, caller.uid(), caller.gid()).and_then(|()| self.enter(path))
    }

    fn open_late(&self, path: &Path, flags: i32, mode: u32) -> io::Result<FileHandle> {
        sleep(self.open_delay);
        let passed = flags & (libc::O_CREAT | libc::O_EXCL | libc::O_TRUNC);
        let file = OpenOptions::new()
            .read(true)
            .write(true)
            .custom_flags(passed)
            .mode(mode)
            .open(path)?;
        let handle = self.next_handle.fetch_add(1, Ordering::Relaxed);
        self.files.lock().unwrap().insert(handle, file);
        Ok(FileHandle(handle))
    }

    fn with_file<T>(
        &self,
        handle: FileHandle,
        work: impl FnOnce(&File) -> io::Result<T>,
    ) -> io::Result<T> {
        work(
            self.files
                .lock()
                .unwrap()
                .get(&handle.0)
                .ok_or(io::Error::from_raw_os_error(libc::EBADF))?,
        )
    }

    /// A file that is open can have lost its name.
    fn describe(&self, ino: INodeNo) -> io::Result<FileAttr> {
        let named = self
            .path(ino)
            .symlink_metadata()
            .ok()
            .filter(|file| ino == INodeNo::ROOT || file.ino() == ino.0);
        let open = || {
            self.files
                .lock()
                .unwrap()
                .values()
                .filter_map(|file| file.metadata().ok())
                .find(|file| file.ino() == ino.0)
        };
        Ok(attributes(
            ino,
            &named
                .or_else(open)
                .ok_or(io::Error::from_raw_os_error(libc::ENOENT))?,
        ))
    }
}

impl Filesystem for SlowFs {
    fn lookup(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        answer!(reply, self.enter(self.path(parent).join(name)), file => reply.entry(&NO_CACHING, &file, Generation(0)));
    }

    fn getattr(&self, _: &Request, ino: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        answer!(reply, self.describe(ino), file => reply.attr(&NO_CACHING, &file));
    }

    fn setattr(
        &self,
        _: &Request,
        ino: INodeNo,
        mode: Option<u32>,
        uid: Option<u32>,
        gid: Option<u32>,
        size: Option<u64>,
        _: Option<TimeOrNow>,
        _: Option<TimeOrNow>,
        _: Option<SystemTime>,
        _: Option<FileHandle>,
        _: Option<SystemTime>,
        _: Option<SystemTime>,
        _: Option<SystemTime>,
        _: Option<BsdFileFlags>,
        _: bool,
        reply: ReplyAttr,
    ) {
        let path = self.path(ino);
        let changed = lchown(&path, uid, gid)
            .and_then(|()| {
                mode.map_or(Ok(()), |mode| {
                    fs::set_permissions(&path, Permissions::from_mode(mode))
                })
            })
            .and_then(|()| {
                size.map_or(Ok(()), |size| {
                    OpenOptions::new().write(true).open(&path)?.set_len(size)
                })
            });
        answer!(reply, changed.and_then(|()| self.describe(ino)), file => reply.attr(&NO_CACHING, &file));
    }

    fn mkdir(
        &self,
        caller: &Request,
        parent: INodeNo,
        name: &OsStr,
        mode: u32,
        _: u32,
        _: Owner,
        reply: ReplyEntry,
    ) {
        let path = self.path(parent).join(name);
        let made = fs::DirBuilder::new()
            .mode(mode)
            .create(&path)
            .and_then(|()| self.give_to(caller, path));
        answer!(reply, made, folder => reply.entry(&NO_CACHING, &folder, Generation(0)));
    }

    fn unlink(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        answer!(reply, fs::remove_file(self.path(parent).join(name)), () => reply.ok());
    }

    fn rmdir(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        answer!(reply, fs::remove_dir(self.path(parent).join(name)), () => reply.ok());
    }

    fn rename(
        &self,
        _: &Request,
        parent: INodeNo,
        name: &OsStr,
        new_parent: INodeNo,
        new_name: &OsStr,
        _: RenameFlags,
        _: Option<Owner>,
        reply: ReplyEmpty,
    ) {
        let target = self.path(new_parent).join(new_name);
        answer!(reply, fs::rename(self.path(parent).join(name), &target).and_then(|()| self.enter(target)), _ => reply.ok());
    }

    fn link(&self, _: &Request, ino: INodeNo, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        let linked = fs::hard_link(self.path(ino), self.path(parent).join(name))
            .and_then(|()| self.describe(ino));
        answer!(reply, linked, file => reply.entry(&NO_CACHING, &file, Generation(0)));
    }

    fn open(&self, _: &Request, ino: INodeNo, flags: OpenFlags, _: bool, reply: ReplyOpen) {
        answer!(reply, self.open_late(&self.path(ino), flags.0, 0), handle => reply.opened(handle, FopenFlags::empty()));
    }

    fn create(
        &self,
        caller: &Request,
        parent: INodeNo,
        name: &OsStr,
        mode: u32,
        _: u32,
        flags: i32,
        _: bool,
        _: Owner,
        reply: ReplyCreate,
    ) {
        let path = self.path(parent).join(name);
        let created = self
            .open_late(&path, flags | libc::O_CREAT, mode)
            .and_then(|handle| Ok((handle, self.give_to(caller, path)?)));
        answer!(reply, created, (handle, file) => reply.created(&NO_CACHING, &file, Generation(0), handle, FopenFlags::empty()));
    }

    fn read(
        &self,
        _: &Request,
        _: INodeNo,
        handle: FileHandle,
        offset: u64,
        size: u32,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyData,
    ) {
        let mut data = vec![0; size as usize];
        answer!(reply, self.with_file(handle, |file| file.read_at(&mut data, offset)), length => reply.data(&data[..length]));
    }

    fn write(
        &self,
        _: &Request,
        _: INodeNo,
        handle: FileHandle,
        offset: u64,
        data: &[u8],
        _: WriteFlags,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyWrite,
    ) {
        sleep(self.write_delay);
        answer!(reply, self.with_file(handle, |file| file.write_all_at(data, offset)), () => reply.written(data.len() as u32));
    }

    fn release(
        &self,
        _: &Request,
        _: INodeNo,
        handle: FileHandle,
        _: OpenFlags,
        _: Option<LockOwner>,
        _: bool,
        reply: ReplyEmpty,
    ) {
        self.files.lock().unwrap().remove(&handle.0);
        reply.ok();
    }

    fn flush(&self, _: &Request, _: INodeNo, _: FileHandle, _: LockOwner, reply: ReplyEmpty) {
        if self.close_delay.is_zero() {
            // The kernel then stops asking.
            return reply.error(Errno::ENOSYS);
        }
        sleep(self.close_delay);
        reply.ok();
    }

    fn fsync(&self, _: &Request, _: INodeNo, _: FileHandle, _: bool, reply: ReplyEmpty) {
        sleep(self.fsync_delay);
        reply.ok();
    }

    fn readdir(
        &self,
        _: &Request,
        ino: INodeNo,
        _: FileHandle,
        offset: u64,
        mut reply: ReplyDirectory,
    ) {
        answer!(reply, fs::read_dir(self.path(ino)), entries => {
            let mut rest = (1..).zip(entries.flatten()).skip(offset as usize);
            rest.any(|(next, entry)| reply.add(INodeNo(entry.ino()), next, entry.file_type().map_or(FileType::RegularFile, kind), entry.file_name()));
            reply.ok();
        });
    }

    fn statfs(&self, _: &Request, _: INodeNo, reply: ReplyStatfs) {
        answer!(reply, nix::sys::statvfs::statvfs(&self.path(INodeNo::ROOT)).map_err(io::Error::from), space => {
            let size = space.fragment_size() as u32;
            reply.statfs(space.blocks(), space.blocks_free(), space.blocks_available(), space.files(), space.files_free(), size, 255, size);
        });
    }
}

fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [backing, mount_point, _, _, ..] = arguments.as_slice() else {
        anyhow::bail!("usage: slowfs BACKING_DIR MOUNT_DIR FSYNC_MS OPEN_MS [WRITE_MS [CLOSE_MS]]");
    };
    let delay = |position: usize| {
        arguments
            .get(position)
            .map_or(Ok(0), |text| text.parse())
            .map(Duration::from_millis)
    };
    let file_system = SlowFs {
        fsync_delay: delay(2)?,
        open_delay: delay(3)?,
        write_delay: delay(4)?,
        close_delay: delay(5)?,
        paths: Mutex::new([(INodeNo::ROOT, fs::canonicalize(backing)?)].into()),
        files: Mutex::default(),
        next_handle: AtomicU64::new(1),
    };
    nix::sys::stat::umask(nix::sys::stat::Mode::empty());
    let mut config = Config::default();
    config.mount_options = vec![
        MountOption::DefaultPermissions,
        MountOption::Subtype("slowfs".to_owned()),
    ];
    (config.acl, config.n_threads) = (SessionACL::All, Some(4));
    Ok(mount(file_system, mount_point, &config)?)
}
