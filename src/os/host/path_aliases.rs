//! Finding a file or directory in text, however its path is spelt there.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::mounts::Mounts;
use crate::os::files;

/// The characters that always end a path in text.
const PATH_ENDS: [char; 6] = ['"', '\'', ',', ';', ':', '\n'];
/// The characters that may end a path, or may be part of it.
const WORD_ENDS: [char; 3] = [' ', '\t', ')'];

/// Recognizes the paths that lead to one file or directory, through `..` and symlinks too.
pub struct PathAliases {
    as_given: PathBuf,
    resolved: PathBuf,
    mounts: Mounts,
    /// A cache, since a queue names a few directories many times.
    resolved_dirs: RefCell<HashMap<PathBuf, PathBuf>>,
}

impl PathAliases {
    pub fn of(path: &Path) -> Self {
        Self {
            as_given: normalize(path),
            resolved: files::resolve(path),
            mounts: Mounts::read().unwrap_or_default(),
            resolved_dirs: RefCell::default(),
        }
    }

    /// Tells whether any absolute path in `text` leads to this file or directory, or below it.
    pub fn is_named_in(&self, text: &str) -> bool {
        for (slash, _) in text.match_indices('/') {
            let (before, rest) = text.split_at(slash);
            let starts_a_path = !before.ends_with(is_path_character);
            if starts_a_path && self.is_named_at_start_of(rest) {
                return true;
            }
        }
        false
    }

    /// Tries the path at the start of `text` in two ways, since it may hold spaces or may end at
    /// the first one.
    fn is_named_at_start_of(&self, text: &str) -> bool {
        let with_spaces = text.split(PATH_ENDS).next().unwrap_or_default();
        let first_word = with_spaces.split(WORD_ENDS).next().unwrap_or_default();
        if self.contains(Path::new(first_word)) {
            return true;
        }
        with_spaces != first_word && self.contains(Path::new(with_spaces))
    }

    fn contains(&self, path: &Path) -> bool {
        self.is_prefix_of(&normalize(path)) || self.is_prefix_of(&self.follow_local_links(path))
    }

    fn is_prefix_of(&self, path: &Path) -> bool {
        path.starts_with(&self.as_given) || path.starts_with(&self.resolved)
    }

    /// Follows the symlinks in the directory part of `path`. A user's path may be on a dead mount,
    /// so only those on local filesystems are followed.
    fn follow_local_links(&self, path: &Path) -> PathBuf {
        let Some(dir) = path.parent() else {
            return path.to_owned();
        };
        let Some(name) = path.file_name() else {
            return path.to_owned();
        };

        let mut resolved_dirs = self.resolved_dirs.borrow_mut();
        let resolved_dir = resolved_dirs
            .entry(dir.to_owned())
            .or_insert_with(|| self.mounts.resolve_locally(dir));
        resolved_dir.join(name)
    }
}

fn is_path_character(character: char) -> bool {
    character.is_alphanumeric() || "_-./".contains(character)
}

/// Removes `.`, `..` and doubled slashes, without asking the filesystem.
fn normalize(path: &Path) -> PathBuf {
    files::join_lexically(PathBuf::new(), path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_found_and_no_neighbour() {
        let dir = tempfile::tempdir().unwrap();
        let top = dir.path().display();
        std::fs::create_dir(dir.path().join("my spool")).unwrap();
        std::os::unix::fs::symlink("my spool", dir.path().join("link")).unwrap();

        let spellings = ["my spool", "./my spool", "link", "link/../link", "/link/"];
        for given in spellings {
            let aliases = PathAliases::of(Path::new(&format!("{top}/{given}")));
            for written in spellings {
                let text = format!("\"/other,{top}/{written}/1/digest\"");
                assert!(aliases.is_named_in(&text), "{given}: {written}");
            }
            let neighbours = format!("\"{top}/my spool2/1\" /var{top}/link/1");
            assert!(!aliases.is_named_in(&neighbours));
        }
    }
}
