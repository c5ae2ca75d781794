//! Removing scratch directories, and killing the processes that still use them.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, thread};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{OTHER_DIRS_FILE, PREFIX, possible_owners, with_permissions_of};
use crate::htcondor::site::DISK_TIMEOUT;
use crate::os::host::accounts::Account;
use crate::os::host::process;
use crate::os::host::process::Identity;
use crate::os::units::KIB;
use crate::os::{files, temporary};

/// The limit on the size of the file that lists a run's other directories.
const MAX_LIST_BYTES: u64 = 64 * KIB;
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// Removes the scratch directories that killed runs have left in `parent`, and those runs'
/// directories on other filesystems.
pub fn remove_abandoned(parent: &Path, account: &Account) {
    let owners = possible_owners(account);
    for (first_dir, _lock) in temporary::abandoned_dirs(parent, PREFIX, &owners) {
        let list =
            files::read(&first_dir.join(OTHER_DIRS_FILE), MAX_LIST_BYTES).unwrap_or_default();

        let mut dirs = vec![first_dir];
        for line in String::from_utf8_lossy(&list).lines() {
            // The unprivileged account could have put any path in the list.
            let dir = PathBuf::from(line);
            let is_scratch = || temporary::is_scratch_dir(&dir, PREFIX, &owners);
            if is_scratch() || account.with_its_permissions(is_scratch) {
                dirs.push(dir);
            }
        }
        remove_run(&dirs);
    }
}

/// Kills the processes of one run, and removes its scratch directories. The first of `dirs` holds
/// the run's configs and the list of the others, so it is removed last.
pub fn remove_run(dirs: &[PathBuf]) {
    let Some(first_dir) = dirs.first() else {
        return;
    };
    let killed = kill_processes_configured_in(first_dir);
    let deadline = Instant::now() + DISK_TIMEOUT;
    while killed.iter().any(|process| process.is_alive()) && Instant::now() < deadline {
        thread::sleep(POLL_INTERVAL);
    }

    for dir in dirs.iter().rev() {
        if fs::remove_dir_all(dir).is_err() {
            // An NFS server may keep root out of the directory.
            let owner = Account::owner_of(dir);
            let _ = with_permissions_of(owner.as_ref(), || fs::remove_dir_all(dir));
        }
    }
}

/// Kills each HTCondor process that has its config in `dir` and the same owner as `dir`. Returns
/// those that were signalled, which may not have died yet.
fn kill_processes_configured_in(dir: &Path) -> Vec<Identity> {
    let Ok(metadata) = dir.symlink_metadata() else {
        return Vec::new();
    };
    let mut killed = Vec::new();
    for process in process::named(|name| name.starts_with("condor_")) {
        // Any user can point CONDOR_CONFIG at this path, so the owner must match too.
        if process.owner() != Some(metadata.uid()) {
            continue;
        }
        let Ok(Some(config)) = process.environment_variable("CONDOR_CONFIG") else {
            continue;
        };
        if !Path::new(&config).starts_with(dir) {
            continue;
        }
        if kill(Pid::from_raw(process.pid), Signal::SIGKILL).is_ok() {
            killed.push(process);
        }
    }
    killed
}
