//! What the rules need to know about this host, gathered without waiting long on a dead mount.

use std::path::{Path, PathBuf};

use crate::htcondor::config::{Config, KnobValues};
use crate::htcondor::knob::Kind;
use crate::htcondor::placement::{Kinship, LeftBehind};
use crate::htcondor::site::{DISK_TIMEOUT, ScheddLocator};
use crate::htcondor::{knob, queue_log, site};
use crate::os::background;
use crate::os::files::{folder_of, resolve};
use crate::os::host::accounts::Account;
use crate::os::host::mounts::Volume;

#[derive(Default)]
pub struct Survey {
    pub queue_volume: Option<Volume>,
    /// With links followed.
    pub spool: Option<PathBuf>,
    pub open_queue_log: Option<PathBuf>,
    /// By knob.
    pub path_faults: Vec<(String, PathFault)>,
    /// HTCondor is not set up on this host.
    pub lacks_account: bool,
    pub left_behind: Vec<LeftBehind>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PathFault {
    Missing(PathBuf),
    WrongKind(PathBuf),
    Unwritable(PathBuf),
    Hung(PathBuf),
}

impl Survey {
    pub fn of(config: &Config, knob_values: &KnobValues) -> Self {
        let (queue_log, spool, locator) = (
            knob_values.queue_log(),
            knob_values.path(knob::SPOOL),
            ScheddLocator::of(config),
        );
        let account = site::daemon_account(config);
        Self {
            queue_volume: background::with_timeout(DISK_TIMEOUT, move || {
                Volume::of(&queue_log?).ok()
            })
            .flatten(),
            spool: background::with_timeout(DISK_TIMEOUT, move || Some(resolve(&spool?))).flatten(),
            open_queue_log: background::with_timeout(DISK_TIMEOUT, move || {
                queue_log::opened_by(locator.process()?)
            })
            .flatten(),
            path_faults: account
                .iter()
                .flat_map(|account| path_faults(config, knob_values, account))
                .collect(),
            lacks_account: account.is_none(),
            left_behind: Vec::new(),
        }
    }

    /// `earlier` are the queue logs that the change history knows of.
    pub fn with_queues_left_behind(
        self,
        config: &Config,
        knob_values: &KnobValues,
        earlier: &[PathBuf],
    ) -> Self {
        // Beside a queue that cannot be read, any other would pass for the real one.
        let Some(current) = knob_values
            .queue_log()
            .filter(|_| self.hung_path().is_none())
        else {
            return self;
        };
        Self {
            left_behind: LeftBehind::find(config, &current, earlier),
            ..self
        }
    }

    /// Those with jobs that the schedd is known to lack.
    pub fn stranded_queues(&self) -> impl Iterator<Item = &LeftBehind> {
        self.left_behind
            .iter()
            .filter(|queue| queue.kinship == Kinship::HasOtherJobs)
    }

    /// Of the queue log or the spool.
    pub fn hung_path(&self) -> Option<&Path> {
        self.path_faults
            .iter()
            .find_map(|(name, fault)| match fault {
                PathFault::Hung(path) if knob::places_the_queue(name) => Some(path.as_path()),
                _ => None,
            })
    }
}

/// The paths that the schedd cannot do without, and any other that someone set.
fn path_faults(
    config: &Config,
    knob_values: &KnobValues,
    account: &Account,
) -> Vec<(String, PathFault)> {
    let is_set = |name: &str| {
        config
            .winner(name)
            .is_some_and(|winner| winner.origin.is_written())
    };
    // The master makes the folder for lock files itself.
    let tuned = knob::all().iter().filter(|knob| {
        knob.kind.is_path() && is_set(&knob.name) && knob.name != knob::LOCAL_DISK_LOCK_DIR
    });
    let essential = [
        (knob::SPOOL, Kind::Folder),
        (knob::LOG, Kind::Folder),
        (knob::JOB_QUEUE_LOG, Kind::File),
        (knob::SCHEDD_LOG, Kind::File),
    ];
    let mut faults: Vec<(String, PathFault)> = Vec::new();
    for (name, kind) in essential
        .into_iter()
        .chain(tuned.map(|knob| (knob.id(), knob.kind)))
    {
        let Some(path) = knob_values
            .path(name)
            .filter(|path| path.is_absolute() && !path.starts_with("/dev/null"))
        else {
            continue;
        };
        if let Some((_, hung)) = faults
            .iter()
            .find(|(_, fault)| matches!(fault, PathFault::Hung(hung) if path.starts_with(hung)))
        {
            faults.push((name.into(), hung.clone()));
            continue;
        }
        let (account, hung) = (account.clone(), PathFault::Hung(path.clone()));
        let fault = background::with_timeout(DISK_TIMEOUT, move || fault_of(&path, kind, &account))
            .unwrap_or(Some(hung));
        faults.extend(fault.map(|fault| (name.into(), fault)));
    }
    faults
}

fn fault_of(path: &Path, kind: Kind, account: &Account) -> Option<PathFault> {
    let folder = if kind == Kind::Folder {
        path
    } else {
        folder_of(path)
    };
    match folder.metadata() {
        Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => None,
        Err(_) => Some(PathFault::Missing(folder.to_owned())),
        Ok(found) if !found.is_dir() => Some(PathFault::WrongKind(folder.to_owned())),
        Ok(_) if kind == Kind::File && path.is_dir() => Some(PathFault::WrongKind(path.to_owned())),
        Ok(_) => [folder, path]
            .into_iter()
            .find(|part| !account.can_write(&resolve(part)))
            .map(|part| PathFault::Unwritable(part.to_owned())),
    }
}
