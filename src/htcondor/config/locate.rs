//! Finding the root config file.

use std::path::{self, Path, PathBuf};
use std::{env, fmt, io};

use super::checkout::{Checkout, PACKAGED_CONFIG_DIR, PACKAGED_ROOT};
use crate::os::files;
use crate::os::host::accounts;

/// The error for a host on which no root config file was found.
#[derive(Debug)]
pub struct ConfigNotFound {
    /// Each place that was tried, with what was wrong with it.
    looked_for: Vec<String>,
}

impl fmt::Display for ConfigNotFound {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "found no HTCondor config. Looked for: {}. Name the root config file with --config, \
             or try `condor-tune --demo`.",
            self.looked_for.join("; ")
        )
    }
}

impl std::error::Error for ConfigNotFound {}

/// Finds the root config file: the one from `--config`, else from `CONDOR_CONFIG`, else at a
/// default path. If a file was named and cannot be opened, no other file takes its place.
pub fn locate(from_option: Option<&Path>) -> Result<PathBuf, ConfigNotFound> {
    if let Some(path) = from_option {
        return locate_named(path, "--config");
    }
    if let Some(path) = env::var_os("CONDOR_CONFIG") {
        return locate_named(Path::new(&path), "CONDOR_CONFIG");
    }

    let mut looked_for = vec!["CONDOR_CONFIG (not set)".to_owned()];
    for path in default_paths() {
        match check_root(&path) {
            Ok(root) => return Ok(root),
            Err(reason) => looked_for.push(format!("{} ({reason})", path.display())),
        }
    }
    Err(ConfigNotFound { looked_for })
}

/// Finds the root config file in a checkout, and returns the path at which it would be installed.
///
/// A checkout with only the packaged config directory gets the packaged path, although it lacks
/// that file.
pub fn locate_in(
    checkout: &Checkout,
    from_option: Option<&Path>,
) -> Result<PathBuf, ConfigNotFound> {
    let mut candidates = Vec::new();
    if let Some(path) = from_option {
        candidates.push(path.to_owned());
    } else {
        // The variable may be meant for this host's own HTCondor, so the defaults follow it.
        candidates.extend(env::var_os("CONDOR_CONFIG").map(PathBuf::from));
        candidates.extend(default_paths());
    }

    let mut looked_for = Vec::new();
    for path in candidates {
        let file = checkout.find(&path);
        match check_file(&file) {
            Ok(()) => return Ok(Path::new("/").join(path)),
            Err(reason) => looked_for.push(format!("{} ({reason})", file.display())),
        }
    }

    if from_option.is_none() {
        let dir = checkout.find(Path::new(PACKAGED_CONFIG_DIR));
        if dir.is_dir() {
            return Ok(PACKAGED_ROOT.into());
        }
        looked_for.push(format!("{} (not there)", dir.display()));
    }
    Err(ConfigNotFound { looked_for })
}

/// Finds the root config file of a process that has no `CONDOR_CONFIG`.
pub fn locate_by_default() -> Option<PathBuf> {
    default_paths().into_iter().find(|path| path.exists())
}

/// Checks the root config file that the option or variable `named_by` gives.
fn locate_named(path: &Path, named_by: &str) -> Result<PathBuf, ConfigNotFound> {
    check_root(path).map_err(|reason| ConfigNotFound {
        looked_for: vec![format!("{} ({reason}, from {named_by})", path.display())],
    })
}

/// Returns `path` as an absolute path if the file can be opened, and otherwise the reason why not.
/// A command and `ONLY_ENV` are not files, and stay as they are.
fn check_root(path: &Path) -> Result<PathBuf, String> {
    if is_only_environment(path) || is_command(&path.to_string_lossy()) {
        return Ok(path.to_owned());
    }
    check_file(path)?;
    path::absolute(path).map_err(|error| error.to_string())
}

/// Says why the file at `path` cannot be opened, if that is so.
fn check_file(path: &Path) -> Result<(), String> {
    match files::open_regular(path) {
        Ok(_) => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err("not there".to_owned()),
        Err(error) => Err(error.to_string()),
    }
}

/// Lists the paths at which HTCondor looks for its root config file, in order.
fn default_paths() -> Vec<PathBuf> {
    let mut dirs = vec![
        PathBuf::from("/etc/condor"),
        PathBuf::from("/usr/local/etc"),
    ];
    if let Some(home) = accounts::condor_home() {
        dirs.push(home);
    }
    dirs.iter().map(|dir| dir.join("condor_config")).collect()
}

/// Says whether `root` is `ONLY_ENV`, which tells HTCondor to read no config files.
pub fn is_only_environment(root: &Path) -> bool {
    root.as_os_str().eq_ignore_ascii_case("ONLY_ENV")
}

/// Says whether `source` is a command whose output HTCondor reads, and not the name of a file.
pub fn is_command(source: &str) -> bool {
    source.contains('|')
}
