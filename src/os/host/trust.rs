//! Whether another user could bend a path to somewhere else.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::accounts::Account;
use crate::os::files::{folder_of, resolve};

const MAX_LINKS: usize = 16;
const STICKY: u32 = 0o1000;

fn is_owned_by_us(about: &Metadata, daemons: &Account) -> bool {
    [0, nix::unistd::geteuid().as_raw(), daemons.uid].contains(&about.uid())
}

/// Whether others than root and the daemons can create files in it.
pub fn is_open_to_others(about: &Metadata, daemons: &Account) -> bool {
    !is_owned_by_us(about, daemons)
        || about.mode() & 0o002 != 0
        || about.mode() & 0o020 != 0 && ![0, daemons.gid].contains(&about.gid())
}

fn lets_others_replace(folder: &Path, daemons: &Account) -> bool {
    let is_guarded =
        |about: &Metadata| about.mode() & STICKY != 0 && is_owned_by_us(about, daemons);
    folder
        .metadata()
        .is_ok_and(|about| is_open_to_others(&about, daemons) && !is_guarded(&about))
}

/// A link on the way to `path` that another user made, or could replace.
pub fn planted_link(path: &Path, daemons: &Account) -> Option<PathBuf> {
    fn search(path: &Path, daemons: &Account, links: usize) -> Option<PathBuf> {
        path.ancestors().find_map(|part| {
            let about = part.symlink_metadata().ok().filter(Metadata::is_symlink)?;
            match links < MAX_LINKS
                && is_owned_by_us(&about, daemons)
                && !lets_others_replace(folder_of(part), daemons)
            {
                true => search(
                    &folder_of(part).join(fs::read_link(part).ok()?),
                    daemons,
                    links + 1,
                ),
                false => Some(part.to_owned()),
            }
        })
    }
    search(path, daemons, 0)
}

/// A folder at or above `folder` in which another user could swap our files for theirs.
pub fn loose_folder(folder: &Path, daemons: &Account) -> Option<PathBuf> {
    resolve(folder)
        .ancestors()
        .find(|part| lets_others_replace(part, daemons))
        .map(Path::to_owned)
}
