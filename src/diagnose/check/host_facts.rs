//! What the rules need to know about this host. Every access to a disk has a timeout.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::htcondor::config::{Config, KnobValues};
use crate::htcondor::knob::{KnobName, ValueKind};
use crate::htcondor::placement::{LeftBehindQueue, QueueRelation};
use crate::htcondor::site::{DISK_TIMEOUT, ScheddLocator};
use crate::htcondor::slow_logs::{LocalLogs, MissingDir};
use crate::htcondor::{knob, queue_log, site};
use crate::os::files::{directory_of, resolve};
use crate::os::host::accounts::Account;
use crate::os::host::mounts::Volume;
use crate::os::{background, text};

/// The state of the paths that a config names. The default stands for a host that is not examined.
#[derive(Default)]
pub struct HostFacts {
    /// Where the configured queue log is stored.
    pub queue_volume: Option<Volume>,
    /// SPOOL, with symlinks followed.
    pub spool: Option<PathBuf>,
    /// The queue log that the running schedd has open.
    pub open_queue_log: Option<PathBuf>,
    /// Each fault, with the name of the knob whose path has it.
    pub path_faults: Vec<(String, PathFault)>,
    /// The host has no account for HTCondor's daemons.
    pub lacks_account: bool,
    pub left_behind: Vec<LeftBehindQueue>,
    /// The directories that the transform for job logs lacks, or what is wrong with them. `None`
    /// without that transform.
    pub missing_log_dirs: Option<Result<Vec<MissingDir>, String>>,
}

/// Why the daemons cannot use a path.
#[derive(Clone, Debug, PartialEq)]
pub enum PathFault {
    Missing(PathBuf),
    /// A file is where a directory belongs, or the reverse.
    NotADirectory(PathBuf),
    /// A directory is named where a file belongs.
    NoFileName(PathBuf),
    Unwritable(PathBuf),
    /// The filesystem did not answer in time.
    Hung(PathBuf),
}

impl HostFacts {
    pub fn of(config: &Config, knob_values: &KnobValues) -> Self {
        let queue_log = knob_values.queue_log();
        let find_volume = move || Volume::of(&queue_log?).ok();
        let spool = knob_values.path(knob::SPOOL);
        let resolve_spool = move || Some(resolve(&spool?));
        let locator = ScheddLocator::of(config);
        let find_open_log = move || queue_log::opened_by(locator.process()?);

        let mut facts = Self {
            queue_volume: background::with_timeout(DISK_TIMEOUT, find_volume).flatten(),
            spool: background::with_timeout(DISK_TIMEOUT, resolve_spool).flatten(),
            open_queue_log: background::with_timeout(DISK_TIMEOUT, find_open_log).flatten(),
            missing_log_dirs: LocalLogs::of(config).map(missing_log_dirs),
            ..Self::default()
        };
        match site::daemon_account(config) {
            Some(account) => facts.path_faults = path_faults(config, knob_values, &account),
            None => facts.lacks_account = true,
        }
        facts
    }

    /// Also searches for queues that were left behind. `earlier` lists the queue logs in the change
    /// history.
    pub fn with_queues_left_behind(
        mut self,
        config: &Config,
        knob_values: &KnobValues,
        earlier: &[PathBuf],
    ) -> Self {
        // While the current queue cannot be read, any old copy would look like the real queue.
        if self.hung_path().is_none()
            && let Some(current) = knob_values.queue_log()
        {
            self.left_behind = LeftBehindQueue::find(config, &current, earlier);
        }
        self
    }

    /// Lists the queues that were left behind with jobs that the schedd does not have.
    pub fn stranded_queues(&self) -> impl Iterator<Item = &LeftBehindQueue> {
        self.left_behind
            .iter()
            .filter(|queue| queue.relation == QueueRelation::HasOtherJobs)
    }

    /// Returns the path of the queue log or of SPOOL, if its filesystem does not answer.
    pub fn hung_path(&self) -> Option<&Path> {
        for (name, fault) in &self.path_faults {
            if let PathFault::Hung(path) = fault
                && knob::sets_queue_location(name)
            {
                return Some(path);
            }
        }
        None
    }
}

fn missing_log_dirs(local_logs: LocalLogs) -> Result<Vec<MissingDir>, String> {
    match background::with_timeout(DISK_TIMEOUT, move || local_logs.missing_dirs()) {
        Some(result) => result.map_err(|error| text::sentence(&format!("{error:#}"))),
        None => Err("Their filesystem does not answer. Check its mount.".to_owned()),
    }
}

/// Lists the paths that the schedd cannot run without, and every other path knob that the config
/// sets.
fn path_knobs(config: &Config) -> Vec<(KnobName, ValueKind)> {
    let mut knobs = vec![
        (knob::SPOOL, ValueKind::Directory),
        (knob::LOG, ValueKind::Directory),
        (knob::JOB_QUEUE_LOG, ValueKind::File),
        (knob::SCHEDD_LOG, ValueKind::File),
    ];
    for knob in knob::all() {
        let is_set = config
            .winning_assignment(&knob.name)
            .is_some_and(|assignment| assignment.origin.is_written());
        let is_created_by_the_master = knob.name == knob::LOCAL_DISK_LOCK_DIR;
        if knob.kind.is_path() && is_set && !is_created_by_the_master {
            knobs.push((knob.knob_name(), knob.kind));
        }
    }
    knobs
}

fn path_faults(
    config: &Config,
    knob_values: &KnobValues,
    account: &Account,
) -> Vec<(String, PathFault)> {
    let mut faults = Vec::new();
    let mut hung_paths: Vec<PathBuf> = Vec::new();
    for (name, kind) in path_knobs(config) {
        let Some(path) = knob_values.path(name) else {
            continue;
        };
        if !path.is_absolute() || path.starts_with("/dev/null") {
            continue;
        }

        // A path below a hung one would only cost another timeout.
        let fault = match hung_paths.iter().find(|hung| path.starts_with(hung)) {
            Some(hung) => Some(PathFault::Hung(hung.clone())),
            None => find_fault_with_timeout(&path, kind, account),
        };
        if let Some(PathFault::Hung(hung)) = &fault {
            hung_paths.push(hung.clone());
        }
        if let Some(fault) = fault {
            faults.push((name.into(), fault));
        }
    }
    faults
}

fn find_fault_with_timeout(path: &Path, kind: ValueKind, account: &Account) -> Option<PathFault> {
    let hung = PathFault::Hung(path.to_owned());
    let path = path.to_owned();
    let account = account.clone();
    background::with_timeout(DISK_TIMEOUT, move || find_fault(&path, kind, &account))
        .unwrap_or(Some(hung))
}

fn find_fault(path: &Path, kind: ValueKind, account: &Account) -> Option<PathFault> {
    let dir = if kind == ValueKind::Directory {
        path
    } else {
        directory_of(path)
    };
    let metadata = match dir.metadata() {
        Ok(metadata) => metadata,
        // The daemons may have access where this user has none.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => return None,
        Err(_) => return Some(PathFault::Missing(dir.to_owned())),
    };

    if !metadata.is_dir() {
        return Some(PathFault::NotADirectory(dir.to_owned()));
    }
    if kind == ValueKind::File && path.is_dir() {
        return Some(PathFault::NoFileName(path.to_owned()));
    }
    for part in [dir, path] {
        if !account.can_write(&resolve(part)) {
            return Some(PathFault::Unwritable(part.to_owned()));
        }
    }
    None
}
