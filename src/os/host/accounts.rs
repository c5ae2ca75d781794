//! User accounts, as the system's name service knows them. A lookup hangs if its directory server
//! does.

use std::ffi::CString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::unistd::{self, Gid, Uid, User};

const WRITE_BIT: u32 = 0o2;
const SEARCH_BIT: u32 = 0o1;
/// How far the owner's and the group's permission bits are shifted in a file's mode.
const OWNER_SHIFT: u32 = 6;
const GROUP_SHIFT: u32 = 3;

/// Returns the home directory of the `condor` account.
pub fn condor_home() -> Option<PathBuf> {
    Some(user_named("condor")?.dir)
}

/// Returns the name of an account, or "uid 1234" if it has none.
pub fn name_of(uid: u32) -> String {
    match user_with_id(Uid::from_raw(uid)) {
        Some(user) => user.name,
        None => format!("uid {uid}"),
    }
}

/// Names the user who runs condor-tune. Under `sudo` that reads like "ada as root".
pub fn invoking_user() -> String {
    let name = name_of(unistd::getuid().as_raw());
    match std::env::var("SUDO_USER") {
        Ok(sudo_user) => format!("{sudo_user} as {name}"),
        Err(_) => name,
    }
}

/// Returns the current user's home directory, if that user owns `file` and is not root.
pub fn home_if_owner_of(file: &Path) -> Option<PathBuf> {
    let uid = unistd::geteuid();
    if uid.is_root() || fs::metadata(file).ok()?.uid() != uid.as_raw() {
        return None;
    }
    Some(user_with_id(uid)?.dir)
}

fn user_named(name: &str) -> Option<User> {
    User::from_name(name).ok()?
}

fn user_with_id(uid: Uid) -> Option<User> {
    User::from_uid(uid).ok()?
}

/// The ids that decide which files an account may use.
#[derive(Clone, Debug)]
pub struct Account {
    pub uid: u32,
    pub gid: u32,
    /// All groups for the daemons' account, and only the primary one for any other.
    groups: Vec<u32>,
}

impl Account {
    fn with_ids(uid: u32, gid: u32) -> Self {
        Self {
            uid,
            gid,
            groups: vec![gid],
        }
    }

    fn of_user(user: &User) -> Self {
        Self::with_ids(user.uid.as_raw(), user.gid.as_raw())
    }

    fn current() -> Self {
        Self::with_ids(unistd::geteuid().as_raw(), unistd::getegid().as_raw())
    }

    pub fn named(name: &str) -> Option<Self> {
        Some(Self::of_user(&user_named(name)?))
    }

    /// Finds the owner of `dir`, or of the nearest directory above it that can be looked at. It
    /// returns `None` if that is root. This hangs on a dead mount.
    pub fn owner_of(dir: &Path) -> Option<Self> {
        let metadata = dir.ancestors().find_map(|dir| fs::metadata(dir).ok())?;
        let uid = Uid::from_raw(metadata.uid());
        if uid.is_root() {
            return None;
        }
        Some(Self::of_user(&user_with_id(uid)?))
    }

    /// Returns the current account, or `nobody` in place of root.
    pub fn unprivileged() -> Option<Self> {
        if crate::os::is_root() {
            Self::named("nobody")
        } else {
            Some(Self::current())
        }
    }

    /// Returns the account that ran `sudo`, or else [`Self::unprivileged`].
    pub fn sudo_user_or_unprivileged() -> Option<Self> {
        if let Some(uid) = non_root_id_in_variable("SUDO_UID")
            && let Some(gid) = non_root_id_in_variable("SUDO_GID")
        {
            return Some(Self::with_ids(uid, gid));
        }
        Self::unprivileged()
    }

    /// Finds the account that the daemons run as.
    ///
    /// In a personal pool that is the current user, who owns `root_config`. Otherwise it is
    /// `condor_ids` (`uid.gid`), or else the `condor` account.
    pub fn of_daemons(condor_ids: Option<&str>, root_config: &Path) -> Option<Self> {
        let is_personal_pool = home_if_owner_of(root_config).is_some();
        let configured_ids = condor_ids.and_then(|ids| ids.trim().split_once('.'));

        let mut account = if is_personal_pool {
            Self::current()
        } else if let Some((uid, gid)) = configured_ids {
            Self::with_ids(uid.parse().ok()?, gid.parse().ok()?)
        } else {
            Self::named("condor")?
        };
        if let Some(groups) = account.look_up_groups() {
            account.groups = groups;
        }
        Some(account)
    }

    fn look_up_groups(&self) -> Option<Vec<u32>> {
        let user = user_with_id(Uid::from_raw(self.uid))?;
        let name = CString::new(user.name).ok()?;
        let groups = unistd::getgrouplist(&name, Gid::from_raw(self.gid)).ok()?;
        Some(groups.into_iter().map(Gid::as_raw).collect())
    }

    /// Runs `work` with this account's file permissions, on this thread only. An NFS server that
    /// squashes root lets only the owner into a home directory.
    pub fn with_its_permissions<T>(&self, work: impl FnOnce() -> T) -> T {
        let previous_group = unistd::setfsgid(Gid::from_raw(self.gid));
        let previous_user = unistd::setfsuid(Uid::from_raw(self.uid));
        let result = work();
        unistd::setfsuid(previous_user);
        unistd::setfsgid(previous_group);
        result
    }

    /// Tells whether file modes let the account reach `path` and write to it. ACLs are not
    /// consulted.
    pub fn can_write(&self, path: &Path) -> bool {
        self.has_permission(path, WRITE_BIT) && path.parent().is_none_or(|dir| self.can_enter(dir))
    }

    /// Tells whether file modes let the account enter `dir` and every directory above it.
    pub fn can_enter(&self, dir: &Path) -> bool {
        dir.ancestors()
            .all(|dir| self.has_permission(dir, SEARCH_BIT))
    }

    /// Tells whether the mode of `path` gives the account the permission `bit`. A path that cannot
    /// be looked at counts as permitted.
    fn has_permission(&self, path: &Path, bit: u32) -> bool {
        let Ok(metadata) = fs::metadata(path) else {
            return true;
        };

        let permissions = if metadata.uid() == self.uid {
            metadata.mode() >> OWNER_SHIFT
        } else if self.groups.contains(&metadata.gid()) {
            metadata.mode() >> GROUP_SHIFT
        } else {
            metadata.mode()
        };
        let is_root = self.uid == 0;
        is_root || permissions & bit != 0
    }
}

fn non_root_id_in_variable(name: &str) -> Option<u32> {
    let id = std::env::var(name).ok()?.parse().ok()?;
    (id != 0).then_some(id)
}
