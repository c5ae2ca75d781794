//! Counting the schedd's opens of job logs and its writes to them, which it does not count itself.
//!
//! fanotify reports both after the fact, so the schedd never waits for us.

use std::{
    collections::HashMap,
    os::{fd::AsFd, unix::fs::MetadataExt},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, Weak},
    thread,
};

use nix::{
    fcntl::AT_FDCWD,
    libc,
    poll::{PollFd, PollFlags, poll},
    sys::fanotify::{EventFFlags, Fanotify, InitFlags, MarkFlags, MaskFlags},
};

use super::Traffic;
use crate::sys;

const MOST_FOLDERS: usize = 1000;
const MOST_FILE_SYSTEMS: usize = 8;
const WATCHED: MaskFlags = MaskFlags::FAN_OPEN.union(MaskFlags::FAN_MODIFY).union(MaskFlags::FAN_EVENT_ON_CHILD);

pub struct Counter {
    pid: i32,
    seen: Arc<Mutex<Traffic>>,
    /// By device: the kernel refuses to mix some file systems in one group.
    groups: HashMap<u64, Arc<Fanotify>>,
    /// With its device and inode, if it could be marked.
    folders: HashMap<PathBuf, Option<(u64, u64)>>,
}

impl Counter {
    pub fn new(pid: i32) -> Self {
        Self { pid, seen: Arc::default(), groups: HashMap::new(), folders: HashMap::new() }
    }

    pub fn pid(&self) -> i32 {
        self.pid
    }

    pub fn watches(&self, folder: &Path) -> bool {
        self.folders.get(folder).is_some_and(Option::is_some)
    }

    pub fn watches_any(&self) -> bool {
        self.folders.values().any(Option::is_some)
    }

    /// Watches these folders and no others. This hangs on a dead mount.
    pub fn watch_only(&mut self, wanted: &[&Path]) {
        let dropped: Vec<_> = self.folders.extract_if(|folder, _| !wanted.contains(&folder.as_path())).collect();
        for (folder, marked) in dropped {
            // A mark belongs to the inode, which another wanted path may lead to.
            let unshared = marked.filter(|marked| !self.folders.values().any(|other| *other == Some(*marked)));
            if let Some(group) = unshared.and_then(|(device, _)| self.groups.get(&device)) {
                let _ = group.mark(MarkFlags::FAN_MARK_REMOVE, WATCHED, AT_FDCWD, Some(&folder));
            }
        }
        for folder in wanted.iter().take(MOST_FOLDERS) {
            if !self.folders.contains_key(*folder) {
                let marked = self.mark(folder);
                self.folders.insert(folder.to_path_buf(), marked);
            }
        }
    }

    fn mark(&mut self, folder: &Path) -> Option<(u64, u64)> {
        let about = folder.metadata().ok()?;
        let flags = MarkFlags::FAN_MARK_ADD | MarkFlags::FAN_MARK_ONLYDIR;
        self.group_for(about.dev())?.mark(flags, WATCHED, AT_FDCWD, Some(folder)).ok()?;
        Some((about.dev(), about.ino()))
    }

    /// What was counted since the last call.
    pub fn take(&self) -> Traffic {
        std::mem::take(&mut sys::lock(&self.seen))
    }

    fn group_for(&mut self, device: u64) -> Option<Arc<Fanotify>> {
        // Without root the kernel takes the marks, but does not say whose events they are.
        if !self.groups.contains_key(&device) && self.groups.len() < MOST_FILE_SYSTEMS && sys::is_root() {
            // Reporting file ids spares the kernel from opening each file for us.
            let flags = InitFlags::FAN_CLOEXEC | InitFlags::from_bits_retain(libc::FAN_REPORT_FID);
            let group = Arc::new(Fanotify::init(flags, EventFFlags::O_RDONLY).ok()?);
            let (reader, seen, pid) = (group.clone(), Arc::downgrade(&self.seen), self.pid);
            thread::Builder::new().spawn(move || drain(&reader, &seen, pid)).ok()?;
            self.groups.insert(device, group);
        }
        self.groups.get(&device).cloned()
    }
}

/// Reads events as they come, since the kernel merges those that queue up for one file.
fn drain(group: &Fanotify, seen: &Weak<Mutex<Traffic>>, pid: i32) -> Option<()> {
    loop {
        let ready = poll(&mut [PollFd::new(group.as_fd(), PollFlags::POLLIN)], 10_000_u16).unwrap_or(0) > 0;
        let events = if ready { group.read_events().ok()? } else { Vec::new() };
        let seen = seen.upgrade()?;
        let mut seen = sys::lock(&seen);
        for event in events.iter().filter(|event| event.pid() == pid) {
            seen.opens += u64::from(event.mask().contains(MaskFlags::FAN_OPEN));
            seen.writes += u64::from(event.mask().contains(MaskFlags::FAN_MODIFY));
        }
    }
}
