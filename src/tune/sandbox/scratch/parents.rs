//! Choosing where on each filesystem to create a scratch directory.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::{UserDir, with_permissions_of};
use crate::htcondor::site::DISK_TIMEOUT;
use crate::os::host::accounts;
use crate::os::host::accounts::Account;
use crate::os::host::mounts::Volume;
use crate::os::{background, files};

/// An existing directory in which a scratch directory is created.
pub struct ParentDir {
    /// The directory and its filesystem.
    pub volume: Volume,
    /// The user whose directory this is, if any. An NFS server may keep root out of it.
    pub user: Option<Account>,
}

impl ParentDir {
    /// Runs `work` with the file permissions that this directory needs.
    pub fn with_permissions<T>(&self, work: impl FnOnce() -> T) -> T {
        with_permissions_of(self.user.as_ref(), work)
    }
}

/// Chooses one directory that `account` can enter on each filesystem: first that of the temporary
/// directory, then those of `near`, and last that of `user_dir`.
pub fn choose(
    near: &[PathBuf],
    user_dir: Option<&UserDir>,
    spools: &[PathBuf],
    account: &Account,
) -> Result<Vec<ParentDir>> {
    let mut chooser = ParentChooser {
        spools,
        account,
        chosen: Vec::new(),
    };
    chooser.add_filesystem_of(&temporary_dir(account)?, None)?;
    for path in near {
        chooser.add_filesystem_of(path, None)?;
    }
    if let Some(user_dir) = user_dir {
        chooser.add_filesystem_of(&user_dir.path, Some(&user_dir.owner))?;
    }
    Ok(chooser.chosen)
}

/// The directories that have been chosen so far, and what the choice depends on.
struct ParentChooser<'a> {
    spools: &'a [PathBuf],
    account: &'a Account,
    chosen: Vec<ParentDir>,
}

impl ParentChooser<'_> {
    /// Chooses a directory near `path`, unless its filesystem already has one. With `user`, the
    /// path is examined with that user's permissions.
    fn add_filesystem_of(&mut self, path: &Path, user: Option<&Account>) -> Result<()> {
        // A dead mount would block the search, so the search runs on a thread that can be
        // abandoned.
        let search = {
            let path = path.to_owned();
            let user = user.cloned();
            let spools = self.spools.to_vec();
            let account = self.account.clone();
            move || with_permissions_of(user.as_ref(), || search_near(&path, &spools, &account))
        };
        let Some(found) = background::with_timeout(DISK_TIMEOUT, search) else {
            bail!("the filesystem of {} does not answer", path.display());
        };
        let (volume, usable_dir) = found?;

        let device = &volume.mount.device;
        if self
            .chosen
            .iter()
            .any(|parent| parent.volume.mount.device == *device)
        {
            return Ok(());
        }
        let Some(usable_dir) = usable_dir else {
            let mount_point = volume.mount.point.display();
            bail!(
                "the account {} cannot enter {mount_point}. Let other accounts pass through it \
                 with `chmod o+x {mount_point}`",
                accounts::name_of(self.account.uid)
            );
        };
        self.chosen.push(ParentDir {
            volume: Volume {
                path: usable_dir,
                ..volume
            },
            user: user.cloned(),
        });
        Ok(())
    }
}

/// Finds a temporary directory that `account` can enter.
fn temporary_dir(account: &Account) -> Result<PathBuf> {
    [env::temp_dir(), "/tmp".into(), "/var/tmp".into()]
        .into_iter()
        .find(|dir| can_use(dir, account))
        .context("there is no temporary directory that a throwaway schedd can enter. Set TMPDIR")
}

/// Returns the filesystem of `path`, and the nearest directory on it at or above `path` that
/// `account` can enter. A directory outside `spools` is preferred.
fn search_near(
    path: &Path,
    spools: &[PathBuf],
    account: &Account,
) -> Result<(Volume, Option<PathBuf>)> {
    let volume = Volume::of(path)?;
    let usable: Vec<&Path> = volume
        .path
        .ancestors()
        .take_while(|dir| dir.starts_with(&volume.mount.point))
        .filter(|dir| can_use(dir, account))
        .collect();

    let is_in_a_spool = |dir: &Path| {
        spools
            .iter()
            .any(|spool| dir.starts_with(files::resolve(spool)))
    };
    let outside_spools = usable.iter().find(|dir| !is_in_a_spool(dir));
    let chosen = outside_spools.or(usable.first()).map(PathBuf::from);
    Ok((volume, chosen))
}

fn can_use(dir: &Path, account: &Account) -> bool {
    dir.is_dir() && account.can_enter(dir)
}
