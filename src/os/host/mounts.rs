//! The filesystem that a path is on, and the free space there.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use procfs::process::{MountInfo, Process};
use serde::{Deserialize, Serialize};

use crate::os;

/// Mounts at or below these directories are the system's or the users', and so no place for the
/// queue.
const RESERVED_DIRS: [&str; 16] = [
    "/boot",
    "/etc",
    "/home",
    "/root",
    "/run",
    "/snap",
    "/tmp",
    "/usr",
    "/var/cache",
    "/var/crash",
    "/var/lib/containers",
    "/var/lib/docker",
    "/var/lib/kubelet",
    "/var/log",
    "/var/spool/mail",
    "/var/tmp",
];
/// The kernel follows no more symlinks than this in one path.
const MAX_SYMLINKS: usize = 40;
const RAM_DISKS: [&str; 2] = ["/dev/ram", "/dev/zram"];
const MEMORY_FILESYSTEMS: [&str; 3] = ["tmpfs", "ramfs", "devtmpfs"];
const DISK_FILESYSTEMS: [&str; 6] = ["ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs"];
const NETWORK_FILESYSTEMS: [&str; 17] = [
    "nfs",
    "nfs4",
    "cifs",
    "smb3",
    "afs",
    "lustre",
    "ceph",
    "gpfs",
    "beegfs",
    "panfs",
    "9p",
    "glusterfs",
    "fuse.glusterfs",
    "fuse.ceph-fuse",
    "fuse.sshfs",
    "fuse.eos",
    "wekafs",
];

/// One mounted filesystem.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mount {
    #[serde(serialize_with = "crate::os::text::lossy_path")]
    pub point: PathBuf,
    pub fs_type: String,
    /// What is mounted, such as `/dev/sda2` or `nfs1:/home`.
    pub source: String,
    /// The device number as `major:minor`. Two paths with the same one share a filesystem.
    pub device: String,
    pub read_only: bool,
    /// The filesystem writes a file's data before it commits a rename of that file over another.
    #[serde(default)]
    pub replaces_safely: bool,
}

impl Mount {
    fn from_mountinfo(info: MountInfo) -> Self {
        Self {
            point: unescape(&info.mount_point.to_string_lossy()).into(),
            read_only: info.mount_options.contains_key("ro"),
            replaces_safely: writes_data_before_rename(&info),
            fs_type: info.fs_type,
            source: unescape(&info.mount_source.unwrap_or_default()),
            device: info.majmin,
        }
    }

    /// Tells whether a reboot empties the filesystem.
    pub fn is_in_memory(&self) -> bool {
        let is_on_a_ram_disk = RAM_DISKS.iter().any(|disk| self.source.starts_with(disk));
        is_on_a_ram_disk || MEMORY_FILESYSTEMS.contains(&self.fs_type.as_str())
    }

    pub fn is_on_the_network(&self) -> bool {
        NETWORK_FILESYSTEMS.contains(&self.fs_type.as_str())
    }

    /// Tells whether a call on the filesystem waits for another program or host, and so can hang.
    pub fn has_a_server(&self) -> bool {
        self.is_on_the_network() || self.is_fuse() || self.fs_type == "autofs"
    }

    fn is_fuse(&self) -> bool {
        self.fs_type.starts_with("fuse")
    }

    /// Returns the server's host name, if this is an NFS mount.
    pub fn nfs_server(&self) -> Option<&str> {
        if !self.fs_type.starts_with("nfs") {
            return None;
        }
        let (server, _export) = self.source.split_once(":/")?;
        Some(server)
    }

    /// Tells whether a kernel stack runs through this filesystem's driver, whose functions have
    /// names like `nfs4_do_close`.
    pub fn appears_in(&self, kernel_stack: &str) -> bool {
        let driver = self.driver();
        kernel_stack
            .split([' ', '['])
            .any(|function| function.starts_with(driver))
    }

    fn driver(&self) -> &str {
        if self.is_fuse() {
            return "fuse";
        }
        match self.fs_type.as_str() {
            "nfs4" => "nfs",
            "smb3" => "cifs",
            other => other,
        }
    }

    /// Names the mount for people, as in "/var (xfs)".
    pub fn label(&self) -> String {
        format!("{} ({})", self.point.display(), self.fs_type)
    }

    /// Tells whether this is a writable local disk that neither the system nor the users claim.
    fn is_a_data_disk(&self) -> bool {
        let has_disk_filesystem = DISK_FILESYSTEMS.contains(&self.fs_type.as_str());
        let is_virtual = self.source.starts_with("/dev/loop") || self.is_in_memory();
        let is_reserved = RESERVED_DIRS.iter().any(|dir| self.point.starts_with(dir));
        has_disk_filesystem && !is_virtual && !self.read_only && !is_reserved
    }

    fn is_root(&self) -> bool {
        self.point.parent().is_none()
    }
}

fn writes_data_before_rename(info: &MountInfo) -> bool {
    let options = &info.super_options;
    let data_mode = options.get("data").and_then(Option::as_deref);
    let is_turned_off = options.contains_key("noauto_da_alloc") || data_mode == Some("writeback");
    info.fs_type == "ext4" && !is_turned_off
}

/// The kernel's list of mounts, which can be read even while a mount is dead.
#[derive(Default)]
pub struct Mounts(Vec<Mount>);

impl From<Vec<Mount>> for Mounts {
    fn from(mounts: Vec<Mount>) -> Self {
        Self(mounts)
    }
}

/// How far one pass over a path got with following its symlinks.
enum LinkPass {
    /// No symlink is left to follow.
    Resolved(PathBuf),
    /// The first symlink was replaced by its target, and more may follow.
    Replaced(PathBuf),
}

impl Mounts {
    pub fn read() -> io::Result<Self> {
        let infos = Process::myself()
            .and_then(|process| process.mountinfo())
            .map_err(io::Error::other)?;
        Ok(Self(infos.into_iter().map(Mount::from_mountinfo).collect()))
    }

    /// Follows the symlinks in `path` as far as they are on local filesystems. No server is asked,
    /// so a dead one cannot hang this.
    pub fn resolve_locally(&self, path: &Path) -> PathBuf {
        let mut path = path.to_owned();
        for _ in 0..MAX_SYMLINKS {
            match self.follow_first_link(&path) {
                LinkPass::Resolved(resolved) => return resolved,
                LinkPass::Replaced(next) => path = next,
            }
        }
        path
    }

    fn follow_first_link(&self, path: &Path) -> LinkPass {
        let mut resolved = PathBuf::new();
        let mut components = path.components();
        while let Some(component) = components.next() {
            if component == Component::ParentDir {
                resolved.pop();
                continue;
            }

            resolved.push(component);
            if self.is_local(&resolved)
                && let Ok(target) = fs::read_link(&resolved)
            {
                resolved.pop();
                let rest = components.as_path();
                return LinkPass::Replaced(resolved.join(target).join(rest));
            }
        }
        LinkPass::Resolved(resolved)
    }

    fn is_local(&self, path: &Path) -> bool {
        self.mount_of(path)
            .is_some_and(|mount| !mount.has_a_server())
    }

    /// Lists one mount of each local disk that could hold the queue. The system's and the users'
    /// mounts are left out.
    pub fn local_disks(&self) -> impl Iterator<Item = &Mount> {
        let mut seen_devices = HashSet::new();
        self.0
            .iter()
            .filter(|mount| mount.is_a_data_disk())
            .filter(move |mount| seen_devices.insert(&mount.device))
    }

    /// Finds the mount that `path` is on. `path` must hold no symlinks.
    pub fn mount_of(&self, path: &Path) -> Option<&Mount> {
        let mut candidates = self.0.iter().filter(|mount| path.starts_with(&mount.point));
        let mut found = candidates.next()?;
        for later in candidates {
            // A later mount hides earlier ones at or below its point. The exception is the root,
            // which can be listed after its children.
            if !later.is_root() || found.is_root() {
                found = later;
            }
        }
        Some(found)
    }
}

/// Undoes the octal escapes in a path from the kernel's lists of mounts, or from /etc/fstab.
pub fn unescape(field: &str) -> String {
    field
        .replace(r"\040", " ")
        .replace(r"\011", "\t")
        .replace(r"\012", "\n")
        .replace(r"\134", "\\")
}

/// A path, with its filesystem and the free space there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Volume {
    /// The path with its symlinks followed.
    #[serde(serialize_with = "crate::os::text::lossy_path")]
    pub path: PathBuf,
    pub mount: Mount,
    /// What an account other than root may still use.
    pub free_bytes: u64,
    pub total_bytes: u64,
    /// `None` where the filesystem has no fixed number of inodes.
    pub free_inodes: Option<u64>,
}

impl Volume {
    /// Measures the filesystem of `path`, or of the nearest directory above it that exists. This
    /// hangs on a dead mount.
    pub fn of(path: &Path) -> io::Result<Self> {
        let path = os::files::resolve(path);
        let Some(mount) = Mounts::read()?.mount_of(&path).cloned() else {
            return Err(io::Error::other("it is on no known mount"));
        };

        let existing = path.ancestors().find(|ancestor| ancestor.exists());
        let space = nix::sys::statvfs::statvfs(existing.unwrap_or(&path))?;
        let block_size = space.fragment_size();
        let has_fixed_inodes = space.files() > 0;

        Ok(Self {
            path,
            mount,
            free_bytes: space.blocks_available().saturating_mul(block_size),
            total_bytes: space.blocks().saturating_mul(block_size),
            free_inodes: has_fixed_inodes.then_some(space.files_available()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mount(point: impl Into<PathBuf>, fs_type: &str) -> Mount {
        Mount {
            point: point.into(),
            fs_type: fs_type.into(),
            ..Mount::default()
        }
    }

    #[test]
    fn links_are_followed_up_to_a_server_and_no_further() {
        let dir = tempfile::tempdir().unwrap();
        let top = dir.path().canonicalize().unwrap();
        fs::create_dir(top.join("nfs")).unwrap();
        std::os::unix::fs::symlink("nfs", top.join("home")).unwrap();
        std::os::unix::fs::symlink("/elsewhere", top.join("nfs/link")).unwrap();
        let mounts = Mounts(vec![mount("/", "ext4"), mount(top.join("nfs"), "nfs4")]);

        let resolved = mounts.resolve_locally(&top.join("home/ada/../link/log"));
        assert_eq!(resolved, top.join("nfs/link/log"));
    }

    #[test]
    fn a_kernel_stack_tells_the_kind_of_filesystem() {
        let in_nfs = "rpc_wait_bit_killable [sunrpc] nfs4_do_close [nfsv4] __fput __x64_sys_close";
        let in_kernfs = "kernfs_fop_release __fput";
        let in_fuse = "request_wait_answer fuse_flush filp_flush";
        assert!(mount("/home", "nfs4").appears_in(in_nfs));
        assert!(!mount("/", "xfs").appears_in(in_nfs));
        assert!(!mount("/home", "nfs").appears_in(in_kernfs));
        assert!(mount("/home", "fuse.sshfs").appears_in(in_fuse));
    }

    #[test]
    fn the_audit_logs_disk_is_no_place_for_the_queue() {
        let mounts = Mounts(vec![mount("/var/log/audit", "xfs"), mount("/data", "xfs")]);
        let points: Vec<&Path> = mounts
            .local_disks()
            .map(|mount| mount.point.as_path())
            .collect();
        assert_eq!(points, [Path::new("/data")]);
    }

    #[test]
    fn the_mount_on_top_holds_the_path() {
        let mounts = Mounts(vec![
            mount("/dev/shm", "tmpfs"),
            mount("/", "ext4"),
            mount("/var/spool", "xfs"),
            mount("/var", "nfs4"),
            mount("/var/log", "btrfs"),
        ]);
        let fs_type = |path: &str| mounts.mount_of(Path::new(path)).unwrap().fs_type.as_str();
        assert_eq!(fs_type("/dev/shm/q"), "tmpfs");
        assert_eq!(fs_type("/variant"), "ext4");
        assert_eq!(fs_type("/var/spool/q"), "nfs4");
        assert_eq!(fs_type("/var/log/x"), "btrfs");
    }
}
