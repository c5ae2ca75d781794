//! The one guard on where the queue is.
//!
//! A schedd whose `SPOOL` or `JOB_QUEUE_LOG` changes starts without its jobs. So plans, exports and
//! advice are all judged by comparing those paths before and after.

mod edit;
mod left_behind;

use std::collections::BTreeMap;
use std::fmt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
pub use edit::{Edit, EditGuard};
pub use left_behind::{LeftBehindQueue, QueueRelation};
use serde::{Deserialize, Serialize};

use crate::htcondor::config::{Config, ConfigScope, FileOverrides, KnobValues, MANAGED_FILE};
use crate::htcondor::knob;
use crate::htcondor::knob::{KnobName, QUEUE_LOCATION};
use crate::htcondor::site::SHORT_DISK_TIMEOUT;
use crate::os::background;
use crate::os::files::resolve;

/// The file that a schedd writes to its SPOOL when it first starts.
const SPOOL_VERSION_FILE: &str = "spool_version";

/// The extensions that people and their tools give to backups and drafts.
const BACKUP_EXTENSIONS: [&str; 13] = [
    "bak", "backup", "orig", "old", "tmp", "new", "save", "swp", "rej", "disabled", "off",
    "dpkg-new", "ucf-old",
];

/// The two paths at which a schedd keeps its jobs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueuePaths {
    pub spool: PathBuf,
    pub queue_log: PathBuf,
}

impl QueuePaths {
    /// Takes the paths from the knobs. It is an error if either is not known.
    pub fn of(knob_values: &KnobValues) -> Result<Self> {
        if let Some(spool) = knob_values.path(knob::SPOOL)
            && let Some(queue_log) = knob_values.queue_log()
        {
            // Collecting the components drops doubled and trailing slashes.
            return Ok(Self {
                spool: spool.components().collect(),
                queue_log: queue_log.components().collect(),
            });
        }
        bail!("cannot tell where the queue is. Run `condor-tune config SPOOL JOB_QUEUE_LOG`")
    }

    /// Tells whether a schedd has ever started with this SPOOL.
    pub fn has_a_used_spool(&self) -> bool {
        self.spool.join(SPOOL_VERSION_FILE).exists()
    }
}

/// Where every schedd of a config keeps its jobs.
pub struct Placement {
    /// The key is `None` for the schedd without a local name. The value is `None` where the paths
    /// cannot be worked out.
    by_local_name: BTreeMap<Option<String>, Option<QueuePaths>>,
}

impl Placement {
    /// Reads the config again for each of its schedds, with the files in `overrides` changed.
    pub fn of(config: &Config, overrides: FileOverrides) -> Result<Self> {
        let own_name = config
            .scope
            .local_name
            .as_deref()
            .map(str::to_ascii_uppercase);
        let mut local_names: Vec<_> = config.local_names().into_iter().map(Some).collect();
        local_names.extend([None, own_name]);

        let mut by_local_name = BTreeMap::new();
        for local_name in local_names {
            let its_config =
                config.read_again(ConfigScope::schedd(local_name.clone()), overrides)?;
            let knob_values =
                KnobValues::best_guess(&its_config, QUEUE_LOCATION.map(KnobName::as_str))?;
            by_local_name.insert(local_name, QueuePaths::of(&knob_values).ok());
        }
        Ok(Self { by_local_name })
    }

    /// Finds a path that would change if `lines` were installed as a file in the last config
    /// directory.
    pub fn change_caused_by(
        config: &Config,
        lines: &BTreeMap<String, String>,
    ) -> Option<QueuePathChange> {
        let file = config
            .local_dirs
            .last()?
            .join(format!("{MANAGED_FILE}.export"));
        let statements: Vec<String> = lines
            .iter()
            .map(|(name, value)| format!("{name} = {value}\n"))
            .collect();
        let content = statements.concat();

        let after = Self::of(config, &[(&file, Some(&content))]).ok()?;
        let before = Self::of(config, &[]).ok()?;
        before.first_change_to(&after)
    }

    /// Finds the first path of any schedd that is different in `after`.
    pub fn first_change_to(&self, after: &Self) -> Option<QueuePathChange> {
        for (local_name, old) in &self.by_local_name {
            let old = old.as_ref();
            let new = after.by_local_name.get(local_name).and_then(Option::as_ref);

            let spool = QueuePathChange {
                local_name: local_name.clone(),
                knob: knob::SPOOL,
                from: old.map(|paths| paths.spool.clone()),
                to: new.map(|paths| paths.spool.clone()),
            };
            if spool.leads_elsewhere() {
                return Some(spool);
            }

            let queue_log = QueuePathChange {
                local_name: local_name.clone(),
                knob: knob::JOB_QUEUE_LOG,
                from: old.map(|paths| paths.queue_log.clone()),
                to: new.map(|paths| paths.queue_log.clone()),
            };
            if queue_log.leads_elsewhere() {
                return Some(queue_log);
            }
        }
        None
    }

    fn queue_logs(&self) -> impl Iterator<Item = &Path> {
        self.by_local_name
            .values()
            .flatten()
            .map(|paths| paths.queue_log.as_path())
    }

    /// Tells whether any schedd has `log` as its queue log, under whatever path.
    fn has_queue_log(&self, log: &Path) -> bool {
        self.queue_logs().any(|used| is_same_file(used, log))
    }
}

/// A change of a schedd's `SPOOL` or `JOB_QUEUE_LOG` for which nothing is copied. A path is `None`
/// where it cannot be worked out.
pub struct QueuePathChange {
    pub local_name: Option<String>,
    pub knob: KnobName,
    from: Option<PathBuf>,
    pub to: Option<PathBuf>,
}

impl QueuePathChange {
    /// Tells whether the two paths really differ. Two unknown paths do not, and neither do two ways
    /// to one file.
    fn leads_elsewhere(&self) -> bool {
        match (&self.from, &self.to) {
            (Some(from), Some(to)) => !is_same_file(from, to),
            (None, None) => false,
            (Some(_), None) | (None, Some(_)) => true,
        }
    }

    /// Returns the config line that would keep the queue where it is.
    fn line_that_prevents_it(&self) -> String {
        let knob = self.knob;
        let path = self.from.as_deref().unwrap_or(Path::new("PLACE")).display();
        match &self.local_name {
            Some(local_name) => format!("{local_name}.{knob} = {path}"),
            None => format!("{knob} = {path}"),
        }
    }
}

impl fmt::Display for QueuePathChange {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.knob)?;
        if let Some(local_name) = &self.local_name {
            write!(out, " of {local_name}")?;
        }

        let unknown = Path::new("an unknown path");
        let from = self.from.as_deref().unwrap_or(unknown).display();
        let to = self.to.as_deref().unwrap_or(unknown).display();
        write!(out, " would change from {from} to {to}")
    }
}

/// Tells whether two paths lead to one file or directory, through symlinks and bind mounts too. The
/// answer is no if a mount does not answer in time.
fn is_same_file(one: &Path, other: &Path) -> bool {
    if one == other {
        return true;
    }

    let one = one.to_owned();
    let other = other.to_owned();
    let compare = move || resolve(&one) == resolve(&other) || is_same_inode(&one, &other);
    background::with_timeout(SHORT_DISK_TIMEOUT, compare).unwrap_or(false)
}

fn is_same_inode(one: &Path, other: &Path) -> bool {
    if let Ok(one) = one.metadata()
        && let Ok(other) = other.metadata()
    {
        return one.dev() == other.dev() && one.ino() == other.ino();
    }
    false
}

/// Tells whether a file that a schedd has open, as /proc names it, is the queue log `log`.
///
/// During a compaction the schedd also has the next log open as `.tmp`, and for a moment the
/// deleted last one.
pub fn is_queue_log(open: &Path, log: &Path) -> bool {
    let open = open.to_string_lossy();
    let name = open.strip_suffix(" (deleted)").unwrap_or(&open);
    if is_same_file(Path::new(name), log) {
        return true;
    }
    name.strip_suffix(".tmp")
        .is_some_and(|name| is_same_file(Path::new(name), log))
}

/// Tells whether a file's name suggests a backup or a draft, which someone will delete one day.
pub fn looks_like_a_backup(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default();
    let name = name.to_string_lossy().to_ascii_lowercase();

    let is_a_copy_of_the_managed_file = name.starts_with(MANAGED_FILE) && name != MANAGED_FILE;
    let has_a_backup_extension = name.split('.').skip(1).any(is_backup_extension);
    is_a_copy_of_the_managed_file || has_a_backup_extension
}

/// Recognizes an extension such as `bak`, also with a number or a date after it.
fn is_backup_extension(extension: &str) -> bool {
    let is_numbering = |last: char| last.is_ascii_digit() || "-_".contains(last);
    BACKUP_EXTENSIONS.contains(&extension.trim_end_matches(is_numbering))
}
