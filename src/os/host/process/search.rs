//! Finding processes by name, and the schedd among them.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Identity, name_of, parent_of};
use crate::os::files;
use crate::os::units::KIB;

/// The kernel keeps this much of a process's name.
const MAX_NAME_BYTES: usize = 15;
/// How much of the end of a SchedLog is searched for the schedd's PID.
const LOG_TAIL_BYTES: u64 = 256 * KIB;
/// What stands before the PID in the banner that a daemon logs when it starts.
const PID_IN_BANNER: &str = "** PID = ";
/// What stands before the PID in an ordinary line of a daemon's log.
const PID_IN_LINE: &str = "(pid:";

/// Lists the PID of every process. The oldest come first, until the PIDs wrap around.
pub fn all_pids() -> Vec<i32> {
    let Ok(entries) = fs::read_dir("/proc") else {
        return Vec::new();
    };
    entries
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect()
}

/// Lists the processes whose name `matches` accepts.
pub fn named(matches: impl Fn(&str) -> bool) -> Vec<Identity> {
    all_pids()
        .into_iter()
        .filter(|pid| name_of(*pid).is_some_and(|name| matches(&name)))
        .filter_map(Identity::of)
        .collect()
}

/// Lists the processes that run `program`, without the workers that they fork.
pub fn daemons(program: &str) -> Vec<Identity> {
    let process_name = program.get(..MAX_NAME_BYTES).unwrap_or(program);
    let mut daemons = named(|name| name == process_name);
    daemons.retain(|daemon| parent_name(*daemon).as_deref() != Some(process_name));
    daemons
}

fn parent_name(process: Identity) -> Option<String> {
    name_of(parent_of(process.pid)?)
}

/// Finds the schedd that has one of `its_files` open, or else the one that last wrote its PID to
/// `its_log`.
pub fn find_schedd(its_files: &[PathBuf], its_log: Option<&Path>) -> Option<Identity> {
    let schedds = daemons("condor_schedd");
    if schedds.is_empty() {
        return None;
    }

    for schedd in &schedds {
        if has_any_open(*schedd, its_files) {
            return Some(*schedd);
        }
    }
    last_writer_of(its_log?, &schedds)
}

fn has_any_open(process: Identity, paths: &[PathBuf]) -> bool {
    let Ok(descriptors) = process.descriptors() else {
        return false;
    };
    descriptors
        .files
        .iter()
        .any(|file| paths.contains(&file.path))
}

/// Finds the one of `schedds` whose PID stands last in `log`.
fn last_writer_of(log: &Path, schedds: &[Identity]) -> Option<Identity> {
    let text = files::read_tail(log, LOG_TAIL_BYTES).ok()?;
    // PIDs from before the last start may belong to other schedds by now.
    let last_start = text.rfind(PID_IN_BANNER).unwrap_or(0);

    text[last_start..]
        .lines()
        .rev()
        .filter_map(pid_in_log_line)
        .find_map(|pid| schedds.iter().copied().find(|schedd| schedd.pid == pid))
}

fn pid_in_log_line(line: &str) -> Option<i32> {
    let (_, rest) = line
        .split_once(PID_IN_LINE)
        .or_else(|| line.split_once(PID_IN_BANNER))?;
    let digits = rest.split(|next: char| !next.is_ascii_digit()).next()?;
    digits.parse().ok()
}
