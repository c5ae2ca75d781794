//! Finding the root config file.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::os::host::accounts;

#[derive(Debug)]
pub struct NotFound {
    /// Each place, with what was wrong with it.
    pub looked_for: Vec<String>,
}

impl fmt::Display for NotFound {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "found no HTCondor config. Looked for: {}. Name the root config file with --config, \
             or try `condor-tune --demo`.",
            self.looked_for.join("; ")
        )
    }
}

impl std::error::Error for NotFound {}

/// A config that was asked for by name is never replaced by another.
pub fn locate(asked_for: Option<&Path>) -> Result<PathBuf, NotFound> {
    let variable = std::env::var_os("CONDOR_CONFIG").map(PathBuf::from);
    let mut looked_for = Vec::new();
    let (candidates, named_by) = match (asked_for, variable) {
        (Some(path), _) => (vec![path.to_owned()], ", from --config"),
        (None, Some(path)) => (vec![path], ", from CONDOR_CONFIG"),
        (None, None) => {
            looked_for.push("CONDOR_CONFIG (not set)".to_owned());
            (usual_places().collect(), "")
        }
    };
    for path in candidates {
        if is_only_environment(&path) || is_command(&path.to_string_lossy()) {
            return Ok(path);
        }
        match crate::os::files::open_plain(&path).and_then(|_| std::path::absolute(&path)) {
            Ok(path) => return Ok(path),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                looked_for.push(format!("{} (not there{named_by})", path.display()));
            }
            Err(error) => looked_for.push(format!("{} ({error}{named_by})", path.display())),
        }
    }
    Err(NotFound { looked_for })
}

/// The config of a process that has no CONDOR_CONFIG.
pub fn locate_by_default() -> Option<PathBuf> {
    usual_places().find(|path| path.exists())
}

fn usual_places() -> impl Iterator<Item = PathBuf> {
    let folders = [
        Some("/etc/condor".into()),
        Some("/usr/local/etc".into()),
        accounts::condor_home(),
    ];
    folders
        .into_iter()
        .flatten()
        .map(|folder: PathBuf| folder.join("condor_config"))
}

pub fn is_only_environment(root: &Path) -> bool {
    root.as_os_str().eq_ignore_ascii_case("ONLY_ENV")
}

pub fn is_command(source: &str) -> bool {
    source.contains('|')
}
