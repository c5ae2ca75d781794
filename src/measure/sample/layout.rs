//! Which paths are the schedd's own files and directories, according to its config.

use std::path::{Path, PathBuf};

use super::Class;
use crate::htcondor::config::KnobValues;
use crate::htcondor::knob;
use crate::htcondor::knob::KnobName;

/// The knobs that name a file of the schedd, apart from the queue log.
const FILE_KNOBS: [(Class, KnobName); 5] = [
    (Class::History, knob::HISTORY),
    (Class::DaemonLog, knob::SCHEDD_LOG),
    (Class::EventLog, knob::EVENT_LOG),
    (Class::History, knob::SCHEDD_DAEMON_HISTORY),
    (Class::DaemonLog, knob::SCHEDD_LOCK),
];

/// The knobs that name a directory of the schedd.
const DIR_KNOBS: [(Class, KnobName); 3] = [
    (Class::History, knob::PER_JOB_HISTORY_DIR),
    (Class::Spool, knob::SPOOL),
    (Class::DaemonLog, knob::LOG),
];

/// The schedd's own files and directories, each with its class.
///
/// The order matters, because the first entry that matches a path decides its class.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileLayout {
    pub files: Vec<(Class, PathBuf)>,
    pub dirs: Vec<(Class, PathBuf)>,
}

impl FileLayout {
    pub fn of(knob_values: &KnobValues) -> Self {
        let mut files = Vec::new();
        if let Some(queue_log) = knob_values.queue_log() {
            files.push((Class::QueueLog, queue_log));
        }
        files.extend(absolute_paths(knob_values, &FILE_KNOBS));

        let dirs = absolute_paths(knob_values, &DIR_KNOBS);
        Self { files, dirs }
    }

    /// Lists the first path of each class, and also `PER_JOB_HISTORY_DIR`, sorted by class.
    pub fn main_paths(&self) -> Vec<(Class, PathBuf)> {
        let mut paths: Vec<_> = self.all().cloned().collect();
        paths.sort_by_key(|(class, _)| *class);
        paths.dedup_by_key(|(class, _)| *class);

        let per_job_history = self.dirs.iter().find(|(class, _)| *class == Class::History);
        if let Some(per_job_history) = per_job_history
            && !paths.contains(per_job_history)
        {
            paths.push(per_job_history.clone());
            paths.sort_by_key(|(class, _)| *class);
        }
        paths
    }

    /// Finds the class of `path` if it is one of the schedd's files.
    ///
    /// A rotated copy, a temporary file or a lock counts as the file whose name it extends.
    pub fn file_class(&self, path: &str) -> Option<Class> {
        let (class, _) = self
            .files
            .iter()
            .find(|(_, file)| is_or_extends(path, file))?;
        Some(*class)
    }

    /// Finds the class of the schedd's directory that contains `path`.
    pub fn dir_class(&self, path: &str) -> Option<Class> {
        let path = Path::new(path);
        let (class, _) = self.dirs.iter().find(|(_, dir)| path.starts_with(dir))?;
        Some(*class)
    }

    /// Lists the files, and then the directories.
    pub fn all(&self) -> impl Iterator<Item = &(Class, PathBuf)> {
        self.files.iter().chain(&self.dirs)
    }
}

/// Looks up the path of each knob, and leaves out those that are unset or relative.
fn absolute_paths(knob_values: &KnobValues, knobs: &[(Class, KnobName)]) -> Vec<(Class, PathBuf)> {
    let mut paths = Vec::new();
    for &(class, name) in knobs {
        if let Some(path) = knob_values.path(name)
            && path.is_absolute()
        {
            paths.push((class, path));
        }
    }
    paths
}

/// Tells whether `path` is `file` itself, or `file` with a suffix such as `.old`.
fn is_or_extends(path: &str, file: &Path) -> bool {
    let suffix = path.strip_prefix(&*file.to_string_lossy());
    suffix.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('.'))
}
