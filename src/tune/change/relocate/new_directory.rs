//! Making the folder that a queue is to move to, where that cannot hide a disk that is not mounted.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::os::files::folder_of;
use crate::os::host::accounts::Account;
use crate::os::host::boot_mounts;
use crate::os::host::mounts::Volume;
use crate::os::tree;
use crate::os::tree::Folder;

pub const SELINUX_LABEL: &str = "security.selinux";

#[derive(Clone, Debug, PartialEq)]
pub struct NewFolder {
    pub path: PathBuf,
    /// The folder that it takes its SELinux label from.
    like: PathBuf,
    uid: u32,
    gid: u32,
}

impl NewFolder {
    /// Fails with the reason not to make it.
    pub fn plan(path: &Path, like: &Path, account: &Account) -> Result<Self> {
        let parent = folder_of(path);
        ensure!(
            path.symlink_metadata().is_err(),
            "something else has its name"
        );
        ensure!(parent.is_dir(), "neither does {}", parent.display());
        let mount = Volume::of(parent)?.mount;
        ensure!(
            !mount.is_on_the_network() && !mount.is_in_memory(),
            "{} is no local disk",
            mount.label()
        );
        let is_missing =
            |point: &&PathBuf| path.starts_with(point) && !mount.point.starts_with(point);
        if let Some(point) = boot_mounts::points(Path::new("/etc"))
            .iter()
            .find(is_missing)
        {
            bail!("{} is not mounted", point.display());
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
            like: like.to_owned(),
            uid: account.uid,
            gid: account.gid,
        })
    }

    pub fn make(&self) -> io::Result<()> {
        let parent = Folder::open(folder_of(&self.path))?;
        let folder = parent.create(self.path.file_name().unwrap_or_default())?;
        fchown(folder.handle(), Some(self.uid), Some(self.gid))?;
        folder
            .handle()
            .set_permissions(Permissions::from_mode(0o755))?;
        tree::copy_attributes(&File::open(&self.like)?, folder.handle(), |name| {
            name == SELINUX_LABEL
        })?;
        folder.sync()?;
        parent.sync()
    }
}
