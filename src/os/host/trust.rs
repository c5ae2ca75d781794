//! Whether another user could make a path lead somewhere else.
//!
//! The trusted users are root, the user who runs condor-tune, and the daemons' account.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::libc::{S_ISVTX, S_IWGRP, S_IWOTH};

use super::accounts::Account;
use crate::os::files::{directory_of, resolve};

/// A longer chain of symlinks is not trusted.
const MAX_SYMLINKS: usize = 16;
/// The user id of root, and the id of root's group.
const ROOT_ID: u32 = 0;

fn has_trusted_owner(metadata: &Metadata, daemons: &Account) -> bool {
    let our_uid = nix::unistd::geteuid().as_raw();
    [ROOT_ID, our_uid, daemons.uid].contains(&metadata.uid())
}

/// Tells whether a user who is not trusted can create files in a directory.
pub fn is_open_to_others(dir: &Metadata, daemons: &Account) -> bool {
    let anyone_can_write = dir.mode() & S_IWOTH != 0;
    let has_trusted_group = [ROOT_ID, daemons.gid].contains(&dir.gid());
    let untrusted_group_can_write = dir.mode() & S_IWGRP != 0 && !has_trusted_group;
    !has_trusted_owner(dir, daemons) || anyone_can_write || untrusted_group_can_write
}

/// Tells whether a user who is not trusted can replace the entries of a directory.
fn lets_others_replace(dir: &Path, daemons: &Account) -> bool {
    let Ok(metadata) = dir.metadata() else {
        return false;
    };
    // In a sticky directory such as /tmp, only its owner can replace other users' entries.
    let is_sticky = metadata.mode() & S_ISVTX != 0;
    let is_protected = is_sticky && has_trusted_owner(&metadata, daemons);
    is_open_to_others(&metadata, daemons) && !is_protected
}

/// Finds a symlink on the way to `path` that another user made, or could replace.
pub fn find_untrusted_link(path: &Path, daemons: &Account) -> Option<PathBuf> {
    search_links(path, daemons, 0)
}

/// Checks each symlink in `path`, and then the path that it leads to.
fn search_links(path: &Path, daemons: &Account, links_followed: usize) -> Option<PathBuf> {
    for ancestor in path.ancestors() {
        let Ok(metadata) = ancestor.symlink_metadata() else {
            continue;
        };
        if !metadata.is_symlink() {
            continue;
        }

        let dir = directory_of(ancestor);
        let is_trusted = links_followed < MAX_SYMLINKS
            && has_trusted_owner(&metadata, daemons)
            && !lets_others_replace(dir, daemons);
        if !is_trusted {
            return Some(ancestor.to_owned());
        }

        if let Ok(target) = fs::read_link(ancestor)
            && let Some(link) = search_links(&dir.join(target), daemons, links_followed + 1)
        {
            return Some(link);
        }
    }
    None
}

/// Finds a directory at or above `dir` in which another user could swap the daemons' files for
/// their own.
pub fn find_untrusted_dir(dir: &Path, daemons: &Account) -> Option<PathBuf> {
    resolve(dir)
        .ancestors()
        .find(|ancestor| lets_others_replace(ancestor, daemons))
        .map(Path::to_owned)
}
