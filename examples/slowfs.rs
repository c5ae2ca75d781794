//! A FUSE filesystem that passes everything through to a directory, but late. It stands in for a
//! busy disk or a shared filesystem in tests. The delay replaces the real fsync, so it keeps
//! nothing safe.
//!
//! Run it as root. `umount` ends it.
//!
//!     slowfs BACKING_DIR MOUNT_DIR FSYNC_MS OPEN_MS [WRITE_MS [CLOSE_MS]]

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

use fuser::{
    BsdFileFlags, Config, Errno, FileAttr, FileHandle, FileType, Filesystem, FopenFlags,
    Generation, INodeNo, LockOwner, MountOption, OpenFlags, Owner, RenameFlags, ReplyAttr,
    ReplyCreate, ReplyData, ReplyDirectory, ReplyEmpty, ReplyEntry, ReplyOpen, ReplyStatfs,
    ReplyWrite, Request, SessionACL, TimeOrNow, WriteFlags, mount,
};
use nix::libc;

/// How long the kernel may cache a name or its attributes.
const NO_CACHING: Duration = Duration::ZERO;
const BLOCK_BYTES: u32 = 4096;
const MAX_NAME_BYTES: u32 = 255;
const SERVER_THREADS: usize = 4;

/// The delays of the filesystem, and the backing files that it knows.
struct SlowFs {
    fsync_delay: Duration,
    open_delay: Duration,
    write_delay: Duration,
    /// Real NFS spends most of a job-log event in close.
    close_delay: Duration,
    /// The path of each backing file, by its inode number.
    paths: Mutex<HashMap<INodeNo, PathBuf>>,
    /// The open backing files, by their handles.
    files: Mutex<HashMap<u64, File>>,
    next_handle: AtomicU64,
}

fn kind(file: fs::FileType) -> FileType {
    FileType::from_std(file).unwrap_or(FileType::RegularFile)
}

/// Converts the metadata of a backing file to what FUSE expects.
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
        blksize: BLOCK_BYTES,
        flags: 0,
    }
}

/// Answers a request for a directory entry.
fn reply_with_entry(reply: ReplyEntry, outcome: io::Result<FileAttr>) {
    match outcome {
        Ok(file) => reply.entry(&NO_CACHING, &file, Generation(0)),
        Err(error) => reply.error(Errno::from(error)),
    }
}

/// Answers a request for a file's attributes.
fn reply_with_attributes(reply: ReplyAttr, outcome: io::Result<FileAttr>) {
    match outcome {
        Ok(file) => reply.attr(&NO_CACHING, &file),
        Err(error) => reply.error(Errno::from(error)),
    }
}

/// Answers a request that only succeeds or fails.
fn reply_with_status<T>(reply: ReplyEmpty, outcome: io::Result<T>) {
    match outcome {
        Ok(_) => reply.ok(),
        Err(error) => reply.error(Errno::from(error)),
    }
}

/// Sets those of a file's owner, group, mode and size that are given.
fn change_attributes(
    path: &Path,
    uid: Option<u32>,
    gid: Option<u32>,
    mode: Option<u32>,
    size: Option<u64>,
) -> io::Result<()> {
    lchown(path, uid, gid)?;
    if let Some(mode) = mode {
        fs::set_permissions(path, Permissions::from_mode(mode))?;
    }
    if let Some(size) = size {
        OpenOptions::new().write(true).open(path)?.set_len(size)?;
    }
    Ok(())
}

impl SlowFs {
    /// Returns the backing path of an inode. The path is empty if the inode is unknown.
    fn path(&self, ino: INodeNo) -> PathBuf {
        let paths = self.paths.lock().unwrap();
        paths.get(&ino).cloned().unwrap_or_default()
    }

    /// Remembers the path of a backing file under its inode number, and returns its attributes.
    fn register(&self, path: PathBuf) -> io::Result<FileAttr> {
        let file = path.symlink_metadata()?;
        let ino = INodeNo(file.ino());
        self.paths.lock().unwrap().insert(ino, path);
        Ok(attributes(ino, &file))
    }

    /// Makes the caller the owner of a new file, and registers the file.
    fn register_as_owned_by(&self, caller: &Request, path: PathBuf) -> io::Result<FileAttr> {
        lchown(&path, caller.uid(), caller.gid())?;
        self.register(path)
    }

    /// Opens a backing file for reading and writing, after the delay.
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

    /// Runs `work` on the open backing file of a handle.
    fn with_file<T>(
        &self,
        handle: FileHandle,
        work: impl FnOnce(&File) -> io::Result<T>,
    ) -> io::Result<T> {
        let files = self.files.lock().unwrap();
        match files.get(&handle.0) {
            Some(file) => work(file),
            None => Err(io::Error::from_raw_os_error(libc::EBADF)),
        }
    }

    /// Returns the attributes of an inode. A file that has lost its name is still found while it is
    /// open.
    fn attributes_of(&self, ino: INodeNo) -> io::Result<FileAttr> {
        if let Ok(file) = self.path(ino).symlink_metadata() {
            let still_has_the_name = ino == INodeNo::ROOT || file.ino() == ino.0;
            if still_has_the_name {
                return Ok(attributes(ino, &file));
            }
        }

        let files = self.files.lock().unwrap();
        let open = files
            .values()
            .filter_map(|file| file.metadata().ok())
            .find(|file| file.ino() == ino.0);
        match open {
            Some(file) => Ok(attributes(ino, &file)),
            None => Err(io::Error::from_raw_os_error(libc::ENOENT)),
        }
    }
}

impl Filesystem for SlowFs {
    fn lookup(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        reply_with_entry(reply, self.register(self.path(parent).join(name)));
    }

    fn getattr(&self, _: &Request, ino: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        reply_with_attributes(reply, self.attributes_of(ino));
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
        let changed = change_attributes(&self.path(ino), uid, gid, mode, size);
        reply_with_attributes(reply, changed.and_then(|()| self.attributes_of(ino)));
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
        let created = fs::DirBuilder::new()
            .mode(mode)
            .create(&path)
            .and_then(|()| self.register_as_owned_by(caller, path));
        reply_with_entry(reply, created);
    }

    fn unlink(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        reply_with_status(reply, fs::remove_file(self.path(parent).join(name)));
    }

    fn rmdir(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        reply_with_status(reply, fs::remove_dir(self.path(parent).join(name)));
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
        let renamed = fs::rename(self.path(parent).join(name), &target);
        reply_with_status(reply, renamed.and_then(|()| self.register(target)));
    }

    fn link(&self, _: &Request, ino: INodeNo, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        let linked = fs::hard_link(self.path(ino), self.path(parent).join(name));
        reply_with_entry(reply, linked.and_then(|()| self.attributes_of(ino)));
    }

    fn open(&self, _: &Request, ino: INodeNo, flags: OpenFlags, _: bool, reply: ReplyOpen) {
        match self.open_late(&self.path(ino), flags.0, 0) {
            Ok(handle) => reply.opened(handle, FopenFlags::empty()),
            Err(error) => reply.error(Errno::from(error)),
        }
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
        let handle = match self.open_late(&path, flags | libc::O_CREAT, mode) {
            Ok(handle) => handle,
            Err(error) => return reply.error(Errno::from(error)),
        };
        match self.register_as_owned_by(caller, path) {
            Ok(file) => reply.created(
                &NO_CACHING,
                &file,
                Generation(0),
                handle,
                FopenFlags::empty(),
            ),
            Err(error) => reply.error(Errno::from(error)),
        }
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
        match self.with_file(handle, |file| file.read_at(&mut data, offset)) {
            Ok(length) => reply.data(&data[..length]),
            Err(error) => reply.error(Errno::from(error)),
        }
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
        match self.with_file(handle, |file| file.write_all_at(data, offset)) {
            Ok(()) => reply.written(data.len() as u32),
            Err(error) => reply.error(Errno::from(error)),
        }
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
        let entries = match fs::read_dir(self.path(ino)) {
            Ok(entries) => entries,
            Err(error) => return reply.error(Errno::from(error)),
        };
        for (next_offset, entry) in (1..).zip(entries.flatten()).skip(offset as usize) {
            let file_type = entry.file_type().map_or(FileType::RegularFile, kind);
            let is_full = reply.add(
                INodeNo(entry.ino()),
                next_offset,
                file_type,
                entry.file_name(),
            );
            if is_full {
                break;
            }
        }
        reply.ok();
    }

    fn statfs(&self, _: &Request, _: INodeNo, reply: ReplyStatfs) {
        let space = match nix::sys::statvfs::statvfs(&self.path(INodeNo::ROOT)) {
            Ok(space) => space,
            Err(error) => return reply.error(Errno::from(io::Error::from(error))),
        };
        let block_bytes = space.fragment_size() as u32;
        reply.statfs(
            space.blocks(),
            space.blocks_free(),
            space.blocks_available(),
            space.files(),
            space.files_free(),
            block_bytes,
            MAX_NAME_BYTES,
            block_bytes,
        );
    }
}

fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [backing, mount_point, _, _, ..] = arguments.as_slice() else {
        anyhow::bail!("usage: slowfs BACKING_DIR MOUNT_DIR FSYNC_MS OPEN_MS [WRITE_MS [CLOSE_MS]]");
    };
    let delay = |position: usize| match arguments.get(position) {
        Some(milliseconds) => milliseconds.parse().map(Duration::from_millis),
        None => Ok(Duration::ZERO),
    };
    let filesystem = SlowFs {
        fsync_delay: delay(2)?,
        open_delay: delay(3)?,
        write_delay: delay(4)?,
        close_delay: delay(5)?,
        paths: Mutex::new([(INodeNo::ROOT, fs::canonicalize(backing)?)].into()),
        files: Mutex::default(),
        next_handle: AtomicU64::new(1),
    };

    // The modes in requests already have the caller's umask applied.
    nix::sys::stat::umask(nix::sys::stat::Mode::empty());
    let mut config = Config::default();
    config.mount_options = vec![
        MountOption::DefaultPermissions,
        MountOption::Subtype("slowfs".to_owned()),
    ];
    config.acl = SessionACL::All;
    config.n_threads = Some(SERVER_THREADS);
    Ok(mount(filesystem, mount_point, &config)?)
}
