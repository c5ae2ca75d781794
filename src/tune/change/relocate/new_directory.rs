//! Creating the directory that a queue moves to, unless that could hide a disk that is not mounted.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::os::files::directory_of;
use crate::os::host::accounts::Account;
use crate::os::host::boot_mounts;
use crate::os::host::mounts::Volume;
use crate::os::tree;
use crate::os::tree::OpenDir;

/// The extended attribute that holds a file's SELinux label.
pub const SELINUX_LABEL: &str = "security.selinux";

/// A directory that a move will create for the daemons' account.
#[derive(Clone, Debug, PartialEq)]
pub struct NewDirectory {
    pub path: PathBuf,
    /// The directory that it replaces, and takes its SELinux label from.
    old_directory: PathBuf,
    uid: u32,
    gid: u32,
}

impl NewDirectory {
    /// Checks that `path` is safe to create, and creates nothing.
    ///
    /// An error is worded to follow "PATH does not exist, and".
    pub fn plan(path: &Path, old_directory: &Path, account: &Account) -> Result<Self> {
        let parent = directory_of(path);
        ensure!(
            path.symlink_metadata().is_err(),
            "a file or a symlink has its name"
        );
        ensure!(parent.is_dir(), "neither does {}", parent.display());

        let mount = Volume::of(parent)?.mount;
        ensure!(
            !mount.is_on_the_network() && !mount.is_in_memory(),
            "{} is not a local disk",
            mount.label()
        );
        for boot_mount in boot_mounts::points(Path::new("/etc")) {
            let should_hold_the_path = path.starts_with(&boot_mount);
            if should_hold_the_path && !mount.point.starts_with(&boot_mount) {
                bail!("{} is not mounted", boot_mount.display());
            }
        }
        let looks_unmounted = mount.point != parent && fs::read_dir(parent)?.next().is_none();
        ensure!(
            !looks_unmounted,
            "{} is empty, like a mount point without its disk",
            parent.display()
        );

        ensure!(
            account.can_enter(parent),
            "the daemons' account cannot enter {}",
            parent.display()
        );
        Ok(Self {
            path: path.to_owned(),
            old_directory: old_directory.to_owned(),
            uid: account.uid,
            gid: account.gid,
        })
    }

    /// Creates the directory with its owner, mode and SELinux label, and fsyncs it and its parent.
    pub fn create(&self) -> io::Result<()> {
        let parent = OpenDir::open(directory_of(&self.path))?;
        let directory = parent.create(self.path.file_name().unwrap_or_default())?;

        let handle = directory.handle();
        fchown(handle, Some(self.uid), Some(self.gid))?;
        handle.set_permissions(Permissions::from_mode(0o755))?;
        tree::copy_attributes(&File::open(&self.old_directory)?, handle, |name| {
            name == SELINUX_LABEL
        })?;

        directory.sync()?;
        parent.sync()
    }
}
