//! The directories for local job logs. Each user has one that no other user can enter.

use std::fs::{Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use nix::libc::{S_IRWXG, S_IRWXO, S_ISVTX, S_IWGRP, S_IWOTH};
use nix::unistd::geteuid;

use super::{LOCAL_DIR, LOCAL_USERS, LocalLogs, as_literal, is_plain_user_name};
use crate::os::files::directory_of;
use crate::os::host::accounts::Account;
use crate::os::host::mounts::Volume;
use crate::os::tree::OpenDir;

const SHARED_MODE: u32 = 0o755;

/// A directory that the transform needs, and that does not exist yet.
#[derive(Clone, Debug)]
pub struct MissingDir {
    pub path: PathBuf,
    /// `None` for the directory that holds all the others.
    owner: Option<Account>,
}

impl MissingDir {
    /// Says what [`Self::create`] does, as a step of a plan.
    pub fn describe(&self) -> String {
        let path = self.path.display();
        match self.owner {
            Some(_) => format!("Create {path}, which only that user can enter."),
            None => format!("Create {path}."),
        }
    }

    pub fn create(&self) -> io::Result<()> {
        let parent = OpenDir::open(directory_of(&self.path))?;
        let created = parent.create(self.path.file_name().unwrap_or_default())?;

        let handle = created.handle();
        match &self.owner {
            Some(owner) => fchown(handle, Some(owner.uid), Some(owner.gid))?,
            None => handle.set_permissions(Permissions::from_mode(SHARED_MODE))?,
        }
        parent.sync()
    }
}

impl LocalLogs {
    /// Lists the directories to create, in order. Fails if a user could reach another's logs, or
    /// could not reach their own. This hangs on a dead mount.
    pub fn missing_dirs(&self) -> Result<Vec<MissingDir>> {
        let mut missing = Vec::new();
        if !self.shared_dir_exists()? {
            missing.push(MissingDir {
                path: self.dir.clone(),
                owner: None,
            });
        }

        for user in &self.users {
            ensure!(
                is_plain_user_name(user),
                "`{user}` cannot be the name of a directory. Remove it from {LOCAL_USERS}."
            );
            let Some(account) = Account::named(user) else {
                bail!("this host has no user `{user}`. Remove that name from {LOCAL_USERS}.");
            };
            ensure!(
                account.can_enter(&self.dir),
                "{user} cannot enter {}. Let all users pass through it, and through the \
                 directories above it.",
                self.dir.display()
            );

            let path = self.dir.join(user);
            match path.symlink_metadata() {
                Ok(metadata) => check_is_private(&path, &metadata, &account)?,
                Err(_) => missing.push(MissingDir {
                    path,
                    owner: Some(account),
                }),
            }
        }
        Ok(missing)
    }

    /// Checks the directory that holds the users' own, and says whether it exists.
    fn shared_dir_exists(&self) -> Result<bool> {
        let shown = self.dir.display();
        ensure!(
            as_literal(&self.dir).is_some(),
            "{LOCAL_DIR} is {shown}. Give an absolute path without quotes or backslashes."
        );
        let mount = Volume::of(&self.dir)?.mount;
        ensure!(
            !mount.is_on_the_network() && !mount.is_in_memory(),
            "{shown} is on {}, which is not a local disk. Choose another directory for job logs.",
            mount.label()
        );

        let exists = self.dir.symlink_metadata().is_ok();
        let parent = directory_of(&self.dir);
        ensure!(
            parent.is_dir(),
            "{} does not exist. Create it first.",
            parent.display()
        );
        let deepest = if exists { &self.dir } else { parent };
        for dir in deepest.ancestors() {
            let metadata = dir
                .metadata()
                .with_context(|| format!("cannot look at {}", dir.display()))?;
            ensure!(
                metadata.is_dir() && !lets_a_user_replace_entries(&metadata),
                "a user could put a directory in place of another's job logs in {}. Choose a \
                 directory that only root can change.",
                dir.display()
            );
        }
        Ok(exists)
    }

    /// Returns the shell commands that create the directories.
    pub fn commands(&self) -> String {
        let quoted_dir = format!("'{}'", self.dir.to_string_lossy().replace('\'', r"'\''"));
        let mut commands = vec![format!("install -d -m 755 {quoted_dir}")];
        for user in self.users.iter().filter(|user| is_plain_user_name(user)) {
            commands.push(format!("install -d -m 700 -o {user} {quoted_dir}/{user}"));
        }
        commands.join("; ")
    }
}

fn lets_a_user_replace_entries(dir: &Metadata) -> bool {
    let has_trusted_owner = [0, geteuid().as_raw()].contains(&dir.uid());
    let others_can_write = dir.mode() & (S_IWGRP | S_IWOTH) != 0;
    let is_sticky = dir.mode() & S_ISVTX != 0;
    !has_trusted_owner || (others_can_write && !is_sticky)
}

fn check_is_private(path: &Path, metadata: &Metadata, account: &Account) -> Result<()> {
    let is_closed_to_others = metadata.mode() & (S_IRWXG | S_IRWXO) == 0;
    ensure!(
        metadata.is_dir() && metadata.uid() == account.uid && is_closed_to_others,
        "{} is not a directory that only its user can enter. Give it to that user with mode 700, \
         or remove it.",
        path.display()
    );
    Ok(())
}
