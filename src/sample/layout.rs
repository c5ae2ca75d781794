//! Which of the schedd's files is which.

use std::path::{Path, PathBuf};

use super::Class;
use crate::{config::Settings, sys::files::folder_of};

/// The first that fits a path decides, so files come before the folders that may hold them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    files: Vec<(Class, PathBuf)>,
    folders: Vec<(Class, PathBuf)>,
}

impl Layout {
    pub fn of(settings: &Settings) -> Self {
        let named =
            |(class, name): (Class, &str)| Some((class, settings.path(name).filter(|path| path.is_absolute())?));
        let files = [
            (Class::History, "HISTORY"),
            (Class::DaemonLog, "SCHEDD_LOG"),
            (Class::EventLog, "EVENT_LOG"),
            (Class::History, "SCHEDD_DAEMON_HISTORY"),
            (Class::DaemonLog, "SCHEDD_LOCK"),
        ];
        let folders = [(Class::History, "PER_JOB_HISTORY_DIR"), (Class::Spool, "SPOOL"), (Class::DaemonLog, "LOG")];
        let queue_log = settings.queue_log().map(|log| (Class::QueueLog, log));
        Self {
            files: queue_log.into_iter().chain(files.into_iter().filter_map(named)).collect(),
            folders: folders.into_iter().filter_map(named).collect(),
        }
    }

    /// The main path of each class.
    pub fn places(&self) -> Vec<(Class, PathBuf)> {
        let mut places: Vec<_> = self.files.iter().chain(&self.folders).cloned().collect();
        places.sort_by_key(|(class, _)| *class);
        places.dedup_by_key(|(class, _)| *class);
        places
    }

    /// The kernel names an open file by its path without links.
    pub fn learn_alias(&mut self, written: &Path, resolved: &Path) {
        for known in [&mut self.files, &mut self.folders] {
            let alias = known.iter().find(|(_, path)| path == written).map(|(class, _)| (*class, resolved.to_owned()));
            known.extend(alias.filter(|alias| !known.contains(alias)));
        }
    }

    /// Rotated copies, drafts and locks count as the file whose name they extend.
    pub fn file_class(&self, path: &str) -> Option<Class> {
        let extends = |file: &Path| {
            path.strip_prefix(&*file.to_string_lossy()).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        self.files.iter().find(|(_, file)| extends(file)).map(|(class, _)| *class)
    }

    pub fn folder_class(&self, path: &str) -> Option<Class> {
        self.folders.iter().find(|(_, folder)| Path::new(path).starts_with(folder)).map(|(class, _)| *class)
    }

    /// Whether the schedd keeps files of its own directly in `folder`.
    pub fn is_busy_in(&self, folder: &Path) -> bool {
        self.files.iter().any(|(_, file)| folder_of(file) == folder)
            || self.folders.iter().any(|(_, own)| own == folder)
    }
}
