//! Finding a file or folder in text, however its path is spelt there.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use super::mounts::Mounts;
use crate::os::files::resolve;

pub struct Place {
    /// As it was given, and with links followed.
    spellings: [PathBuf; 2],
    mounts: Mounts,
    /// By folder, since a queue names few folders many times.
    resolved: RefCell<HashMap<PathBuf, PathBuf>>,
}

impl Place {
    pub fn of(path: &Path) -> Self {
        Self {
            spellings: [tidy(path), resolve(path)],
            mounts: Mounts::read().unwrap_or_default(),
            resolved: RefCell::default(),
        }
    }

    /// Whether any absolute path in `text` is this place, or lies below it.
    pub fn is_named_in(&self, text: &str) -> bool {
        let is_in_a_name = |before: char| before.is_alphanumeric() || "_-./".contains(before);
        let mut starts = text
            .match_indices('/')
            .filter(|(at, _)| !text[..*at].ends_with(is_in_a_name));
        starts.any(|(at, _)| {
            // A path may hold spaces, or end at the first.
            let whole = text[at..]
                .split(['"', '\'', ',', ';', ':', '\n'])
                .next()
                .unwrap_or_default();
            let word = whole.split([' ', '\t', ')']).next().unwrap_or_default();
            self.holds(Path::new(word)) || word != whole && self.holds(Path::new(whole))
        })
    }

    fn holds(&self, path: &Path) -> bool {
        let is_here = |path: &Path| {
            self.spellings
                .iter()
                .any(|spelling| path.starts_with(spelling))
        };
        is_here(&tidy(path)) || is_here(&self.follow_links(path))
    }

    /// Users' paths may be on a dead mount, so only local links are followed.
    fn follow_links(&self, path: &Path) -> PathBuf {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return path.to_owned();
        };
        let mut resolved = self.resolved.borrow_mut();
        let folder = resolved
            .entry(folder.to_owned())
            .or_insert_with(|| self.mounts.resolve_locally(folder));
        folder.join(name)
    }
}

/// Without `.`, `..` and doubled slashes.
fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            tidy.pop();
        } else {
            tidy.push(part);
        }
    }
    tidy
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_found_and_no_neighbour() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().display();
        std::fs::create_dir(folder.path().join("my spool")).unwrap();
        std::os::unix::fs::symlink("my spool", folder.path().join("link")).unwrap();
        let spellings = ["my spool", "./my spool", "link", "link/../link", "/link/"];
        for given in spellings {
            let place = Place::of(Path::new(&format!("{top}/{given}")));
            for written in spellings {
                assert!(
                    place.is_named_in(&format!("\"/other,{top}/{written}/1/digest\"")),
                    "{given}: {written}"
                );
            }
            assert!(!place.is_named_in(&format!("\"{top}/my spool2/1\" /var{top}/link/1")));
        }
    }
}
