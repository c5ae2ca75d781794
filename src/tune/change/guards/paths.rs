//! Guards against a path that is relative, or that something else already uses.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::{ConfigChange, Guards, VITAL_PATHS};
use crate::htcondor::knob;
use crate::htcondor::knob::{Knob, KnobName, ValueKind};
use crate::htcondor::site::DISK_TIMEOUT;
use crate::os::background;
use crate::os::files::resolve;

/// The files that the daemons write, besides those of the catalogue's knobs.
const DAEMON_FILES: [KnobName; 3] = [
    knob::SCHEDD_LOG,
    knob::SHADOW_LOG,
    knob::SCHEDD_ADDRESS_FILE,
];

/// A file that the daemons write after the change.
struct FileInUse {
    /// The knob that names the file, or else a description of the file.
    label: &'static str,
    path: PathBuf,
}

impl ConfigChange<'_> {
    /// Lists the knobs that name a path, and that would get a new value.
    pub fn changed_path_knobs(&self) -> Vec<KnobName> {
        path_knobs()
            .map(Knob::knob_name)
            .chain(VITAL_PATHS)
            .filter(|name| self.gets_a_new_value(name))
            .collect()
    }

    pub fn check_paths_are_absolute(&self, names: &[KnobName]) -> Result<()> {
        for name in names {
            if let Some(path) = self.values_after.path(*name) {
                ensure!(
                    path.is_absolute(),
                    "{name} would be the relative path {}. Make it absolute.",
                    path.display()
                );
            }
        }
        Ok(())
    }

    /// Refuses a new path that leads to config, or to another of the daemons' files. A second
    /// writer would ruin the queue log or a config file.
    pub fn check_paths_do_not_collide(&self) -> Result<()> {
        for knob in path_knobs() {
            if self.gets_a_new_value(&knob.name)
                && let Some(path) = self.values_after.path(knob.knob_name())
            {
                let path = resolve_with_timeout(&path);
                self.check_path_is_not_config(knob, &path)?;
                for other in self.files_in_use_besides(knob.knob_name()) {
                    check_no_collision(knob.knob_name(), &path, &other)?;
                }
            }
        }
        Ok(())
    }

    fn check_path_is_not_config(&self, knob: &'static Knob, path: &Path) -> Result<()> {
        // For a directory, the question is whether a file inside it would be read.
        let file = if knob.kind == ValueKind::Directory {
            path.join("file")
        } else {
            path.to_owned()
        };
        let config = self.configs.after;
        ensure!(
            !config.would_read(&config.on_this_host(&file), resolve_with_timeout),
            "HTCondor would read {} as config. Choose another path.",
            knob.knob_name()
        );
        Ok(())
    }

    /// Lists the files that the daemons would write, except that of the knob `name`.
    fn files_in_use_besides(&self, name: KnobName) -> Vec<FileInUse> {
        let file_knobs = path_knobs()
            .filter(|knob| knob.kind == ValueKind::File)
            .map(Knob::knob_name)
            .chain(DAEMON_FILES);

        let mut files = Vec::new();
        for other in file_knobs {
            if other != name
                && let Some(path) = self.values_after.path(other)
            {
                files.push(FileInUse {
                    label: other.as_str(),
                    path,
                });
            }
        }
        if let Some(spool) = self.values_after.path(knob::SPOOL) {
            files.push(FileInUse {
                label: "the spool's version file",
                path: spool.join("spool_version"),
            });
        }
        files
    }
}

impl Guards<'_> {
    /// Refuses a state directory inside a config directory or inside SPOOL.
    pub(super) fn check_state_directory(&self) -> Result<()> {
        let state_dir = resolve_with_timeout(&self.changer.state_dir);
        for config_dir in &self.configs.after.local_dirs {
            ensure!(
                !state_dir.starts_with(resolve_with_timeout(config_dir)),
                "the state directory {} is inside a config directory. Give another --state-dir.",
                state_dir.display()
            );
        }
        if let Some(spool) = self.values_after.path(knob::SPOOL) {
            ensure!(
                !state_dir.starts_with(resolve_with_timeout(&spool)),
                "the state directory {} is inside SPOOL, where condor_preen would delete it. Give \
                 another --state-dir.",
                state_dir.display()
            );
        }
        Ok(())
    }
}

/// Lists the catalogue's knobs that name a file or a directory.
fn path_knobs() -> impl Iterator<Item = &'static Knob> {
    knob::all().iter().filter(|knob| knob.kind.is_path())
}

/// Refuses `path`, the resolved new value of the knob `name`, if that would damage the file
/// `other`.
fn check_no_collision(name: KnobName, path: &Path, other: &FileInUse) -> Result<()> {
    let label = other.label;
    let other_path = resolve_with_timeout(&other.path);

    // Rotated copies and drafts of the queue log take its name with a suffix.
    let copy_prefix = format!("{}.", other_path.display());
    let is_a_copy_of_the_queue_log =
        label == knob::JOB_QUEUE_LOG && path.to_string_lossy().starts_with(&copy_prefix);
    let is_taken = path == other_path || is_a_copy_of_the_queue_log;
    if is_taken && path != Path::new("/dev/null") {
        bail!(
            "{name} would be the same file as {label}, or one of its copies. Choose another path."
        );
    }

    if name == knob::LOCAL_DISK_LOCK_DIR && other_path.starts_with(path) {
        bail!("condor_preen empties {name}, which would hold {label}. Choose another directory.");
    }
    Ok(())
}

/// Follows the symlinks in `path`. Returns `path` as written if its filesystem does not answer.
fn resolve_with_timeout(path: &Path) -> PathBuf {
    let owned = path.to_owned();
    background::with_timeout(DISK_TIMEOUT / 4, move || resolve(&owned))
        .unwrap_or_else(|| path.to_owned())
}
