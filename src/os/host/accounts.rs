//! Accounts, as the system's name service knows them. A lookup hangs if its directory server does.

use std::ffi::CString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::unistd::{self, Gid, Uid, User};

pub fn condor_home() -> Option<PathBuf> {
    Some(User::from_name("condor").ok()??.dir)
}

pub fn name_of(uid: u32) -> String {
    match User::from_uid(Uid::from_raw(uid)) {
        Ok(Some(user)) => user.name,
        _ => format!("uid {uid}"),
    }
}

/// Who is running us, through `sudo` too.
pub fn invoking_user() -> String {
    let ours = name_of(unistd::getuid().as_raw());
    std::env::var("SUDO_USER").map_or(ours.clone(), |user| format!("{user} as {ours}"))
}

/// Our home, if we are not root and `file` is ours.
pub fn home_if_owner_of(file: &Path) -> Option<PathBuf> {
    let us = unistd::geteuid();
    let is_ours = !us.is_root() && fs::metadata(file).ok()?.uid() == us.as_raw();
    is_ours.then(|| User::from_uid(us).ok().flatten().map(|user| user.dir))?
}

#[derive(Clone, Debug)]
pub struct Account {
    pub uid: u32,
    pub gid: u32,
    groups: Vec<u32>,
}

impl Account {
    pub fn named(name: &str) -> Option<Self> {
        User::from_name(name).ok()?.map(|user| Self::of_user(&user))
    }

    /// The owner of a folder, or of the nearest one above it that we may look at, unless that is
    /// root. It hangs on a dead mount.
    pub fn owner_of(folder: &Path) -> Option<Self> {
        let uid = Uid::from_raw(
            folder
                .ancestors()
                .find_map(|folder| fs::metadata(folder).ok())?
                .uid(),
        );
        if uid.is_root() {
            return None;
        }
        User::from_uid(uid).ok()?.map(|user| Self::of_user(&user))
    }

    fn of_user(user: &User) -> Self {
        Self {
            uid: user.uid.as_raw(),
            gid: user.gid.as_raw(),
            groups: vec![user.gid.as_raw()],
        }
    }

    /// `nobody` if we are root, and else ourselves.
    pub fn unprivileged() -> Option<Self> {
        if crate::os::is_root() {
            return Self::named("nobody");
        }
        let gid = unistd::getegid().as_raw();
        Some(Self {
            uid: unistd::geteuid().as_raw(),
            gid,
            groups: vec![gid],
        })
    }

    /// Runs `work` with this account's file permissions, on this thread only. An NFS server that
    /// squashes root lets nobody but the owner into a home.
    pub fn with_its_permissions<T>(&self, work: impl FnOnce() -> T) -> T {
        let our_gid = unistd::setfsgid(Gid::from_raw(self.gid));
        let our_uid = unistd::setfsuid(Uid::from_raw(self.uid));
        let result = work();
        unistd::setfsuid(our_uid);
        unistd::setfsgid(our_gid);
        result
    }

    /// Whoever ran `sudo`, or else `nobody`.
    pub fn behind_root() -> Option<Self> {
        let id = |name| std::env::var(name).ok()?.parse().ok().filter(|id| *id != 0);
        id("SUDO_UID")
            .zip(id("SUDO_GID"))
            .map(|(uid, gid)| Self {
                uid,
                gid,
                groups: vec![gid],
            })
            .or_else(Self::unprivileged)
    }

    /// From `CONDOR_IDS` (`uid.gid`), else the `condor` account, else whoever runs a personal pool.
    pub fn of_daemons(condor_ids: Option<&str>, root_config: &Path) -> Option<Self> {
        let (uid, gid) = match condor_ids.and_then(|ids| ids.trim().split_once('.')) {
            _ if home_if_owner_of(root_config).is_some() => (unistd::geteuid(), unistd::getegid()),
            Some((uid, gid)) => (
                Uid::from_raw(uid.parse().ok()?),
                Gid::from_raw(gid.parse().ok()?),
            ),
            None => User::from_name("condor")
                .ok()?
                .map(|user| (user.uid, user.gid))?,
        };
        let name = User::from_uid(uid)
            .ok()
            .flatten()
            .and_then(|user| CString::new(user.name).ok());
        let groups = name
            .and_then(|name| unistd::getgrouplist(&name, gid).ok())
            .unwrap_or(vec![gid]);
        Some(Self {
            uid: uid.as_raw(),
            gid: gid.as_raw(),
            groups: groups.into_iter().map(Gid::as_raw).collect(),
        })
    }

    /// Whether modes let it reach `path` and write there. Access lists are not consulted.
    pub fn can_write(&self, path: &Path) -> bool {
        self.may(path, 0o2) && path.parent().is_none_or(|folder| self.can_enter(folder))
    }

    pub fn can_enter(&self, folder: &Path) -> bool {
        folder.ancestors().all(|folder| self.may(folder, 0o1))
    }

    /// What cannot be looked at gets the benefit of the doubt.
    fn may(&self, path: &Path, bit: u32) -> bool {
        let Ok(file) = fs::metadata(path) else {
            return true;
        };
        let shift = match (file.uid() == self.uid, self.groups.contains(&file.gid())) {
            (true, _) => 6,
            (false, true) => 3,
            (false, false) => 0,
        };
        self.uid == 0 || (file.mode() >> shift) & bit != 0
    }
}
