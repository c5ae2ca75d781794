//! Where the jobs of a trial keep their logs and their files.

use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, eaccess};

use crate::htcondor::config::Config;
use crate::htcondor::site;
use crate::htcondor::site::DISK_TIMEOUT;
use crate::os;
use crate::os::background;
use crate::os::host::accounts::Account;
use crate::tune::sandbox::UserDir;

const HOW_TO_NAME_ONE: &str = "with --log-dir, or with log_dir in the settings";

/// The storage that stands for the users' own.
pub enum JobLogDir {
    /// The temporary directory, since the users' storage is not known.
    Temporary,
    /// The temporary directory, since this mount of the users cannot be written to.
    TemporaryInPlaceOf(PathBuf),
    /// A directory that condor-tune can write to itself.
    Shared(PathBuf),
    /// A user's directory that the admin has named. The throwaway schedds run as that user.
    OfUser(UserDir),
}

impl JobLogDir {
    /// Takes the directory that the admin has `named`, or else the mount that the users log to. A
    /// user's own directory is written to only if it was named.
    pub fn choose(named: Option<&Path>, users_mount: Option<&Path>, config: &Config) -> Self {
        if let Some(path) = named {
            return match owner_to_run_as(path, config) {
                Some(owner) => Self::OfUser(UserDir {
                    path: path.to_owned(),
                    owner,
                }),
                None => Self::Shared(path.to_owned()),
            };
        }
        match users_mount {
            // The temporary directory is as good as any other place on the root filesystem.
            None => Self::Temporary,
            Some(mount) if mount.parent().is_none() => Self::Temporary,
            Some(mount) if is_shared_and_writable(mount) => Self::Shared(mount.to_owned()),
            Some(mount) => Self::TemporaryInPlaceOf(mount.to_owned()),
        }
    }

    /// Returns the directory, unless it is the temporary one.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Temporary | Self::TemporaryInPlaceOf(_) => None,
            Self::Shared(path) => Some(path),
            Self::OfUser(user_dir) => Some(&user_dir.path),
        }
    }

    /// Says where the logs were, in whole sentences.
    pub fn describe(&self) -> String {
        match self {
            Self::Temporary => format!(
                "Job logs were in the temporary directory. Name your users' storage \
                 {HOW_TO_NAME_ONE}."
            ),
            Self::TemporaryInPlaceOf(mount) => format!(
                "Job logs were in the temporary directory, but your users' are on {}. Name a \
                 user's directory there {HOW_TO_NAME_ONE}.",
                mount.display()
            ),
            Self::Shared(path) | Self::OfUser(UserDir { path, .. }) => {
                format!("Job logs were on the filesystem of {}.", path.display())
            }
        }
    }
}

/// Returns the owner of `dir`, if the throwaway schedds are to run as that user. Only root can run
/// them as another user.
fn owner_to_run_as(dir: &Path, config: &Config) -> Option<Account> {
    if !os::is_root() {
        return None;
    }
    let dir = dir.to_owned();
    let owner = background::with_timeout(DISK_TIMEOUT, move || Account::owner_of(&dir))??;

    // The daemons' account would let a throwaway schedd into the real SPOOL.
    if site::daemon_account(config).is_some_and(|daemons| daemons.uid == owner.uid) {
        return None;
    }
    Some(owner)
}

/// Whether `dir` belongs to no user, and condor-tune may write to it.
fn is_shared_and_writable(dir: &Path) -> bool {
    let dir = dir.to_owned();
    let check =
        move || Account::owner_of(&dir).is_none() && eaccess(&dir, AccessFlags::W_OK).is_ok();
    background::with_timeout(DISK_TIMEOUT, check).unwrap_or(false)
}
