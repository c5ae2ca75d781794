//! The reasons to refuse a change.

mod queue;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::schedd::Schedd;
use super::{Changer, Mode, Sides};
use crate::diagnose::check::{Subject, Survey};
use crate::diagnose::finding::Finding;
use crate::htcondor::config::{Assignment, Config, Expander, KnobValue, KnobValues, Origin};
use crate::htcondor::knob;
use crate::htcondor::knob::{Kind, Knob, KnobName};
use crate::htcondor::placement::{Edit, EditGuard};
use crate::htcondor::site::DISK_TIMEOUT;
use crate::os::background;
use crate::os::files::resolve;

/// Compared at every change, whatever it names.
pub const CRITICAL_KNOBS: [KnobName; 8] = [
    knob::SPOOL,
    knob::JOB_QUEUE_LOG,
    knob::ALTERNATE_JOB_SPOOL,
    knob::MAX_JOBS_RUNNING,
    knob::CONDOR_FSYNC,
    knob::ENABLE_USERLOG_FSYNC,
    knob::EVENT_LOG,
    knob::EVENT_LOG_FSYNC,
];
/// The schedd exits at a reconfig if it cannot write to one of these.
pub const VITAL_PATHS: [KnobName; 3] = [knob::LOG, knob::SCHEDD_LOG, knob::SCHEDD_LOCK];

pub struct Guards<'a> {
    pub changer: &'a Changer,
    /// The managed file.
    pub file: &'a Path,
    pub content: Sides<Option<&'a str>>,
    pub configs: Sides<&'a Config>,
    /// The values on disk now, with the running schedd's beside them.
    pub in_effect: &'a KnobValues,
    pub values_after: &'a KnobValues,
    pub schedd: Option<&'a Schedd>,
}

impl Guards<'_> {
    /// `wanted` is what was asked for by name.
    pub fn check(&self, wanted: &BTreeMap<String, String>) -> Result<()> {
        self.queue_is_where_the_config_says()?;
        self.nothing_is_masked()?;
        self.values_take_effect(wanted)?;
        self.daemons_survive()?;
        self.no_job_is_evicted()?;
        self.files_stay_apart()?;
        self.state_is_out_of_the_way()
    }

    pub(super) fn pair(&self, name: &str) -> Option<(&KnobValue, &KnobValue)> {
        self.in_effect.get(name).zip(self.values_after.get(name))
    }

    /// Whether the schedd would get a new value, from us or from an edit that it has yet to read.
    fn changes(&self, name: &str) -> bool {
        self.pair(name)
            .is_some_and(|(now, after)| now.on_disk() != after.on_disk() || now.is_pending())
    }

    /// We read the config through our own environment, which the schedd does not have.
    fn nothing_is_masked(&self) -> Result<()> {
        let lines = |setting: &KnobValue| {
            setting
                .assignments
                .iter()
                .map(|line| line.text.clone())
                .collect::<Vec<_>>()
        };
        for (now, after) in CRITICAL_KNOBS
            .into_iter()
            .filter_map(|name| self.pair(&name))
        {
            ensure!(
                *after.origin() != Origin::Environment || lines(now) == lines(after),
                "_CONDOR_{0} in this environment hides what the change would do to {0}. Unset \
                 that variable.",
                now.name
            );
        }
        let Some(schedd) = self.schedd else {
            return Ok(());
        };
        let scope = &self.configs.after.scope;
        for (now, after) in self
            .in_effect
            .knobs
            .iter()
            .zip(&self.values_after.knobs)
            .filter(|(now, after)| now.on_disk() != after.on_disk())
        {
            // A variable beats every line but one with a stronger prefix.
            let written = after
                .assignments
                .last()
                .map_or(&now.name, |line| &line.name)
                .to_ascii_uppercase();
            let mut rivals: Vec<String> = scope.keys(&now.name).collect();
            rivals.truncate(
                rivals
                    .iter()
                    .position(|key| *key == written)
                    .map_or(usize::MAX, |ours| ours + 1),
            );
            if let Some(key) = rivals.iter().find(|key| schedd.has_variable(key)) {
                let first = if knob::places_the_queue(&now.name) {
                    "That variable says where the queue is, so first write its value into the \
                     config. Then remove"
                } else {
                    "Remove"
                };
                bail!(
                    "{} would not change, since the schedd has _CONDOR_{key} in its environment. \
                     {first} it from the master's service or from SCHEDD_ENVIRONMENT, and restart \
                     the master.",
                    now.name
                );
            }
        }
        Ok(())
    }

    fn values_take_effect(&self, wanted: &BTreeMap<String, String>) -> Result<()> {
        let values_after = self.values_after.by_name();
        for name in wanted
            .keys()
            .filter(|name| self.configs.after.scope.heeds(name))
        {
            let Some(after) = values_after.get(knob::base_name(name)) else {
                continue;
            };
            if let Some(why) = after
                .unresolved
                .as_ref()
                .filter(|_| knob::find(&after.name).is_some())
            {
                bail!("cannot tell what {name} would be: {why}. Give it a plain value.");
            }
            let winner = after.assignments.last();
            let is_ours =
                |line: &&Assignment| line.origin.file() == Some(self.file) && line.name == *name;
            ensure!(
                after.assignments.iter().any(|line| is_ours(&line)),
                "HTCondor would not read the managed file. See that \
                 LOCAL_CONFIG_DIR_EXCLUDE_REGEXP does not match its name."
            );
            let ours = Expander::hopeful(self.configs.after)
                .text(&wanted[name])
                .ok();
            if let Some(winner) = winner.filter(|winner| {
                !is_ours(winner)
                    && !knob::same(
                        &after.name,
                        ours.as_deref().filter(|text| !text.is_empty()),
                        after.value.as_deref(),
                    )
            }) {
                bail!(
                    "{name} would have no effect, since `{}` at {} beats it. {}",
                    winner.text,
                    winner.origin,
                    self.way_past(winner, name, &wanted[name])
                );
            }
        }
        Ok(())
    }

    /// What to do about a line that beats our `name`.
    fn way_past(&self, winner: &Assignment, name: &str, value: &str) -> String {
        let removal = Edit::RemoveLine(winner.clone());
        if let Some(objection) = EditGuard::new(self.configs.before, None).objection(&removal) {
            return objection;
        }
        if knob::places_the_queue(name) {
            "The queue stays where it is without that line, so remove it.".to_owned()
        } else if winner.name.to_ascii_uppercase() == format!("SCHEDD.{name}") {
            format!(
                "Change or remove that line, or beat it in turn with --set SCHEDD.{name}={value}."
            )
        } else {
            "Change or remove that line.".to_owned()
        }
    }

    /// Our reconfig makes the schedd read every line, not only ours.
    fn daemons_survive(&self) -> Result<()> {
        let paths = knob::all()
            .iter()
            .filter(|knob| knob.kind.is_path())
            .map(Knob::id);
        let changed_paths: Vec<KnobName> = paths
            .chain(VITAL_PATHS)
            .filter(|name| self.changes(name))
            .collect();
        for (name, path) in changed_paths
            .iter()
            .filter_map(|name| Some((name, self.values_after.path(*name)?)))
        {
            ensure!(
                path.is_absolute(),
                "{name} would be the relative path {}. Make it absolute.",
                path.display()
            );
        }
        // The checks of a move have more to say about its target.
        let changed_paths: Vec<KnobName> = changed_paths
            .into_iter()
            .filter(|name| !knob::PLACEMENT.contains(name))
            .collect();
        let must_look = !changed_paths.is_empty() && self.changer.mode != Mode::Rehearsal;
        let mut survey = if must_look {
            Survey::of(self.configs.after, self.values_after)
        } else {
            Survey::default()
        };
        survey
            .path_faults
            .retain(|(name, _)| knob::is_one_of(name, &changed_paths));
        let subject = Subject::new(self.configs.after, self.values_after, &survey)?;
        match subject.fatal_to_a_reconfig() {
            Some(Finding {
                summary,
                location,
                remedy,
                ..
            }) => {
                let place = location
                    .map(|at| format!("{}:{}: ", at.file.display(), at.line))
                    .unwrap_or_default();
                bail!(
                    "{place}{summary}. The schedd might not survive a reconfig. {}",
                    remedy.action
                )
            }
            None => Ok(()),
        }
    }

    fn no_job_is_evicted(&self) -> Result<()> {
        const KNOB: KnobName = knob::MAX_JOBS_RUNNING;
        let (Some(schedd), Some((now, after))) = (self.schedd, self.pair(&KNOB)) else {
            return Ok(());
        };
        let (old_limit, new_limit) = (self.in_effect.number(KNOB), self.values_after.number(KNOB));
        if now.in_effect() == after.on_disk()
            || old_limit
                .zip(new_limit)
                .is_some_and(|(old, new)| new >= old)
        {
            return Ok(());
        }
        match schedd.running_jobs().zip(new_limit) {
            Some((running, limit)) if limit >= running => Ok(()),
            Some((running, limit)) => {
                bail!(
                    "{KNOB} would be {limit}, and {running} jobs are running: the schedd would \
                     evict the rest. Wait until fewer run, or choose a higher limit."
                )
            }
            None => bail!(
                "{KNOB} would change, and it cannot be told whether that evicts running jobs. Try \
                 again when the schedd answers, with a plain number."
            ),
        }
    }

    /// A second writer of the queue log, or of a config file, would ruin it.
    fn files_stay_apart(&self) -> Result<()> {
        let knob_values = self.values_after;
        let paths = knob::all().iter().filter(|knob| knob.kind.is_path());
        for (knob, path) in paths
            .clone()
            .filter(|knob| self.changes(&knob.name))
            .filter_map(|knob| Some((knob, knob_values.path(knob.id())?)))
        {
            let (name, path) = (knob.id(), real(&path));
            let is_config = self.configs.after.would_read(
                &if knob.kind == Kind::Folder {
                    path.join("file")
                } else {
                    path.clone()
                },
                real,
            );
            ensure!(
                !is_config,
                "{name} would be read as config. Choose another path."
            );

            let files = paths
                .clone()
                .filter(|other| other.kind == Kind::File)
                .map(Knob::id);
            let taken = files
                .chain([
                    knob::SCHEDD_LOG,
                    knob::SHADOW_LOG,
                    knob::SCHEDD_ADDRESS_FILE,
                ])
                .filter(|other| *other != name);
            let version_file = knob_values
                .path(knob::SPOOL)
                .map(|spool| ("the spool's version file", spool.join("spool_version")));
            for (other, theirs) in taken
                .filter_map(|other| Some((other.as_str(), knob_values.path(other)?)))
                .chain(version_file)
            {
                let theirs = real(&theirs);
                // Rotated copies and drafts take the file's name with a suffix.
                let is_taken = path == theirs
                    || other == knob::JOB_QUEUE_LOG
                        && path
                            .to_string_lossy()
                            .starts_with(&format!("{}.", theirs.display()));
                ensure!(
                    !is_taken || path == Path::new("/dev/null"),
                    "{name} would be the same file as {other}, or one of its copies. Choose \
                     another path."
                );
                ensure!(
                    name != knob::LOCAL_DISK_LOCK_DIR || !theirs.starts_with(&path),
                    "condor_preen empties {name}, which would hold {other}. Choose another folder."
                );
            }
        }
        Ok(())
    }

    fn state_is_out_of_the_way(&self) -> Result<()> {
        let state_dir = real(&self.changer.state_dir);
        let folders = self
            .configs
            .after
            .folders
            .iter()
            .map(|folder| (folder.clone(), "a config folder"));
        for (folder, what) in folders.chain(
            self.values_after
                .path(knob::SPOOL)
                .map(|spool| (spool, "SPOOL, where condor_preen deletes it")),
        ) {
            ensure!(
                !state_dir.starts_with(real(&folder)),
                "the state folder {} is inside {what}. Give another --state-dir.",
                state_dir.display()
            );
        }
        Ok(())
    }
}

/// With links followed, or as written if its file system does not answer.
fn real(path: &Path) -> PathBuf {
    let owned = path.to_owned();
    background::with_timeout(DISK_TIMEOUT / 4, move || resolve(&owned))
        .unwrap_or_else(|| path.to_owned())
}
