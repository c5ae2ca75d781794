//! The one guard on where the queue is. Plans, exports and advice are all judged by its place
//! before and after.

mod edit;
mod left_behind;

use std::collections::BTreeMap;
use std::fmt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub use edit::{Edit, EditGuard};
pub use left_behind::{Kinship, LeftBehind};
use serde::{Deserialize, Serialize};

use crate::htcondor::config::{Config, KnobValues, MANAGED_FILE, Pretend, Scope};
use crate::htcondor::knob;
use crate::htcondor::knob::PLACEMENT;
use crate::htcondor::site::DISK_TIMEOUT;
use crate::os::background;
use crate::os::files::resolve;

/// Where a schedd keeps its jobs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Places {
    pub spool: PathBuf,
    pub queue_log: PathBuf,
}

impl Places {
    pub fn of(knob_values: &KnobValues) -> Result<Self> {
        let tidy = |path: PathBuf| path.components().collect();
        let known = knob_values.path(knob::SPOOL).zip(knob_values.queue_log());
        let (spool, queue_log) = known.context(
            "cannot tell where the queue is. See `condor-tune config SPOOL JOB_QUEUE_LOG`",
        )?;
        Ok(Self {
            spool: tidy(spool),
            queue_log: tidy(queue_log),
        })
    }

    /// A schedd writes this file at its first start.
    pub fn has_a_used_spool(&self) -> bool {
        self.spool.join("spool_version").exists()
    }
}

/// The places of every schedd of a config, by local name. `None` is a place that cannot be worked
/// out.
pub struct Placement(BTreeMap<Option<String>, Option<Places>>);

/// A place that changes though nothing is copied there.
pub struct Shift {
    local_name: Option<String>,
    knob: &'static str,
    from: Option<PathBuf>,
    pub to: Option<PathBuf>,
}

impl Placement {
    pub fn of(config: &Config, pretend: Pretend) -> Result<Self> {
        let ours = config
            .scope
            .local_name
            .as_ref()
            .map(|name| name.to_ascii_uppercase());
        let mut places = BTreeMap::new();
        for local_name in config
            .local_names()
            .into_iter()
            .map(Some)
            .chain([None, ours])
        {
            let theirs = config.read_again(Scope::schedd(local_name.clone()), pretend)?;
            places.insert(
                local_name,
                Places::of(&KnobValues::likely(
                    &theirs,
                    PLACEMENT.map(knob::KnobName::as_str),
                )?)
                .ok(),
            );
        }
        Ok(Self(places))
    }

    /// What installing these lines as the last file would do.
    pub fn shift_by(config: &Config, lines: &BTreeMap<String, String>) -> Option<Shift> {
        let file = config
            .folders
            .last()?
            .join(format!("{MANAGED_FILE}.export"));
        let content: String = lines
            .iter()
            .map(|(name, value)| format!("{name} = {value}\n"))
            .collect();
        let after = Self::of(config, &[(&file, Some(&content))]).ok()?;
        Self::of(config, &[]).ok()?.shift_to(&after)
    }

    pub fn shift_to(&self, after: &Self) -> Option<Shift> {
        self.0.iter().find_map(|(local_name, before)| {
            let after = after.0.get(local_name).and_then(Option::as_ref);
            let shift = |knob, path: fn(&Places) -> PathBuf| {
                let (from, to) = (before.as_ref().map(path), after.map(path));
                let stays = from == to
                    || from
                        .as_ref()
                        .zip(to.as_ref())
                        .is_some_and(|(from, to)| is_same(from, to));
                (!stays).then(|| Shift {
                    local_name: local_name.clone(),
                    knob,
                    from,
                    to,
                })
            };
            shift(&knob::SPOOL, |places| places.spool.clone())
                .or_else(|| shift(&knob::JOB_QUEUE_LOG, |places| places.queue_log.clone()))
        })
    }

    fn queue_logs(&self) -> impl Iterator<Item = &Path> {
        self.0
            .values()
            .flatten()
            .map(|places| places.queue_log.as_path())
    }
}

impl Shift {
    /// The config line that would keep the queue where it is.
    pub fn anchor(&self) -> String {
        let prefix = self
            .local_name
            .as_ref()
            .map(|name| format!("{name}."))
            .unwrap_or_default();
        let path = self.from.as_deref().unwrap_or(Path::new("PLACE"));
        format!("{prefix}{} = {}", self.knob, path.display())
    }
}

impl fmt::Display for Shift {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |path: &Option<PathBuf>| {
            path.as_deref()
                .unwrap_or(Path::new("an unknown place"))
                .display()
                .to_string()
        };
        let whose = self
            .local_name
            .as_ref()
            .map(|name| format!(" of {name}"))
            .unwrap_or_default();
        write!(
            out,
            "{}{whose} would change from {} to {}",
            self.knob,
            shown(&self.from),
            shown(&self.to)
        )
    }
}

/// Whether two paths lead to one file or folder, through links and bind mounts too. Not if a mount
/// does not answer.
pub fn is_same(one: &Path, other: &Path) -> bool {
    if one == other {
        return true;
    }
    let (one, other) = (one.to_owned(), other.to_owned());
    let compare = move || {
        let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
        resolve(&one) == resolve(&other)
            || identity(&one).is_some() && identity(&one) == identity(&other)
    };
    background::with_timeout(DISK_TIMEOUT / 4, compare).unwrap_or(false)
}

/// During a compaction a schedd has the next log open too, and for a moment the last one.
pub fn is_queue_log(open: &Path, log: &Path) -> bool {
    let open = open.to_string_lossy();
    let name = open.strip_suffix(" (deleted)").unwrap_or(&open);
    is_same(Path::new(name), log)
        || name
            .strip_suffix(".tmp")
            .is_some_and(|name| is_same(Path::new(name), log))
}

/// Whether a file's name suggests a backup or a draft, which someone will delete one day.
pub fn looks_set_aside(file: &Path) -> bool {
    const ENDINGS: [&str; 13] = [
        "bak", "backup", "orig", "old", "tmp", "new", "save", "swp", "rej", "disabled", "off",
        "dpkg-new", "ucf-old",
    ];
    let name = file
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_ascii_lowercase();
    let is_numbering = |last: char| last.is_ascii_digit() || "-_".contains(last);
    let is_a_copy_of_ours = name.starts_with(MANAGED_FILE) && name != MANAGED_FILE;
    is_a_copy_of_ours
        || name
            .split('.')
            .skip(1)
            .any(|part| ENDINGS.contains(&part.trim_end_matches(is_numbering)))
}
