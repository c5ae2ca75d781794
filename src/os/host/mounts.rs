//! The file system behind a path.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::os;

/// Mounts that are the system's or the users', and so no place for the queue.
const RESERVED: [&str; 16] = [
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
/// As in the kernel.
const MAX_LINKS: usize = 40;
const IN_MEMORY: [&str; 3] = ["tmpfs", "ramfs", "devtmpfs"];
const ON_THE_NETWORK: [&str; 17] = [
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mount {
    #[serde(serialize_with = "crate::os::text::lossy_path")]
    pub point: PathBuf,
    pub fs_type: String,
    pub source: String,
    /// `major:minor`. Two paths with the same one share a file system.
    pub device: String,
    pub read_only: bool,
    /// It writes a file's data before it commits a rename of that file over another.
    #[serde(default)]
    pub replaces_safely: bool,
}

impl Mount {
    /// Whether a reboot empties it.
    pub fn is_in_memory(&self) -> bool {
        IN_MEMORY.contains(&self.fs_type.as_str())
            || ["/dev/ram", "/dev/zram"]
                .iter()
                .any(|disk| self.source.starts_with(disk))
    }

    pub fn is_on_the_network(&self) -> bool {
        ON_THE_NETWORK.contains(&self.fs_type.as_str())
    }

    /// Whether a call on it waits for another program or host.
    pub fn has_a_server(&self) -> bool {
        self.is_on_the_network() || self.fs_type.starts_with("fuse") || self.fs_type == "autofs"
    }

    pub fn nfs_server(&self) -> Option<&str> {
        if !self.fs_type.starts_with("nfs") {
            return None;
        }
        Some(self.source.split_once(":/")?.0)
    }

    /// Whether this kernel stack runs through its driver, whose functions are named like
    /// `nfs4_do_close`.
    pub fn appears_in(&self, kernel_stack: &str) -> bool {
        let driver = match self.fs_type.as_str() {
            "nfs4" => "nfs",
            "smb3" => "cifs",
            fuse if fuse.starts_with("fuse") => "fuse",
            other => other,
        };
        kernel_stack
            .split([' ', '['])
            .any(|function| function.starts_with(driver))
    }

    /// As in "/var (xfs)".
    pub fn label(&self) -> String {
        format!("{} ({})", self.point.display(), self.fs_type)
    }
}

/// The kernel's list, which can be read however dead a mount is.
#[derive(Default)]
pub struct Mounts(Vec<Mount>);

impl From<Vec<Mount>> for Mounts {
    fn from(mounts: Vec<Mount>) -> Self {
        Self(mounts)
    }
}

impl Mounts {
    pub fn read() -> io::Result<Self> {
        let mounts = procfs::process::Process::myself()
            .and_then(|us| us.mountinfo())
            .map_err(io::Error::other)?;
        let described = mounts.into_iter().map(|mount| Mount {
            point: unescape(&mount.mount_point.to_string_lossy()).into(),
            read_only: mount.mount_options.contains_key("ro"),
            replaces_safely: mount.fs_type == "ext4"
                && !mount.super_options.contains_key("noauto_da_alloc")
                && mount.super_options.get("data").and_then(Option::as_deref) != Some("writeback"),
            fs_type: mount.fs_type,
            source: unescape(&mount.mount_source.unwrap_or_default()),
            device: mount.majmin,
        });
        Ok(Self(described.collect()))
    }

    /// `path` with its links followed as far as they are on local file systems. No server is asked,
    /// so a dead one cannot hang this.
    pub fn resolve_locally(&self, path: &Path) -> PathBuf {
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            match self.follow_first_link(&path) {
                Resolution::Done(resolved) => return resolved,
                Resolution::Continue(next) => path = next,
            }
        }
        path
    }

    fn follow_first_link(&self, path: &Path) -> Resolution {
        let mut resolved = PathBuf::new();
        let mut parts = path.components();
        while let Some(part) = parts.next() {
            if part == Component::ParentDir {
                resolved.pop();
                continue;
            }
            resolved.push(part);
            let is_local = self
                .holding(&resolved)
                .is_some_and(|mount| !mount.has_a_server());
            if is_local && let Ok(target) = fs::read_link(&resolved) {
                resolved.pop();
                return Resolution::Continue(resolved.join(target).join(parts.as_path()));
            }
        }
        Resolution::Done(resolved)
    }

    /// One mount of each disk that could hold data, leaving out the system's and the users'.
    pub fn local_disks(&self) -> impl Iterator<Item = &Mount> {
        let is_reserved = |point: &Path| RESERVED.iter().any(|top| point.starts_with(top));
        let mut seen = std::collections::HashSet::new();
        self.0.iter().filter(move |mount| {
            let is_disk =
                ["ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs"].contains(&mount.fs_type.as_str());
            let is_image = mount.source.starts_with("/dev/loop") || mount.is_in_memory();
            is_disk
                && !is_image
                && !mount.read_only
                && !is_reserved(&mount.point)
                && seen.insert(&mount.device)
        })
    }

    /// For a path without links. A later mount hides earlier ones at or below its point.
    pub fn holding(&self, path: &Path) -> Option<&Mount> {
        let candidates = self.0.iter().filter(|mount| path.starts_with(&mount.point));
        // The root can be listed after its children, and is the one mount that hides nothing.
        candidates.reduce(|found, later| {
            if later.point.parent().is_none() && found.point.parent().is_some() {
                found
            } else {
                later
            }
        })
    }
}

enum Resolution {
    Done(PathBuf),
    Continue(PathBuf),
}

pub fn unescape(field: &str) -> String {
    field
        .replace(r"\040", " ")
        .replace(r"\011", "\t")
        .replace(r"\012", "\n")
        .replace(r"\134", "\\")
}

/// A path with its file system and the room on it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Volume {
    /// With links followed.
    #[serde(serialize_with = "crate::os::text::lossy_path")]
    pub path: PathBuf,
    pub mount: Mount,
    /// What an account other than root may still use.
    pub free_bytes: u64,
    pub total_bytes: u64,
    /// `None` where the file system has no fixed number.
    pub free_inodes: Option<u64>,
}

impl Volume {
    /// Looks at `path`, or at the nearest folder above it that exists. This hangs on a dead mount.
    pub fn of(path: &Path) -> io::Result<Self> {
        let path = os::files::resolve(path);
        let mount = Mounts::read()?
            .holding(&path)
            .cloned()
            .ok_or_else(|| io::Error::other("no mount holds it"))?;
        let space = nix::sys::statvfs::statvfs(
            path.ancestors().find(|part| part.exists()).unwrap_or(&path),
        )?;
        Ok(Self {
            free_bytes: space
                .blocks_available()
                .saturating_mul(space.fragment_size()),
            total_bytes: space.blocks().saturating_mul(space.fragment_size()),
            free_inodes: (space.files() > 0).then(|| space.files_available()),
            path,
            mount,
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
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        fs::create_dir(top.join("nfs")).unwrap();
        std::os::unix::fs::symlink("nfs", top.join("home")).unwrap();
        std::os::unix::fs::symlink("/elsewhere", top.join("nfs/link")).unwrap();
        let mounts = Mounts(vec![mount("/", "ext4"), mount(top.join("nfs"), "nfs4")]);
        assert_eq!(
            mounts.resolve_locally(&top.join("home/ada/../link/log")),
            top.join("nfs/link/log")
        );
    }

    #[test]
    fn a_kernel_stack_tells_the_kind_of_file_system() {
        let stack = "rpc_wait_bit_killable [sunrpc] nfs4_do_close [nfsv4] __fput __x64_sys_close";
        assert!(mount("/home", "nfs4").appears_in(stack));
        assert!(!mount("/", "xfs").appears_in(stack));
        assert!(!mount("/home", "nfs").appears_in("kernfs_fop_release __fput"));
        assert!(
            mount("/home", "fuse.sshfs").appears_in("request_wait_answer fuse_flush filp_flush")
        );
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
        let listed = [
            ("/dev/shm", "tmpfs"),
            ("/", "ext4"),
            ("/var/spool", "xfs"),
            ("/var", "nfs4"),
            ("/var/log", "btrfs"),
        ];
        let mounts = Mounts(listed.map(|(point, fs_type)| mount(point, fs_type)).into());
        let fs_type = |path: &str| mounts.holding(Path::new(path)).unwrap().fs_type.as_str();
        assert_eq!(
            ["/dev/shm/q", "/variant", "/var/spool/q", "/var/log/x"].map(fs_type),
            ["tmpfs", "ext4", "nfs4", "btrfs"]
        );
    }
}
