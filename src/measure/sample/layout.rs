//! Which of the schedd's files is which, and where a path really leads.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Class;
use super::context::Context;
use crate::htcondor::config::KnobValues;
use crate::htcondor::knob;
use crate::htcondor::knob::KnobName;
use crate::os;
use crate::os::files::folder_of;
use crate::os::host::mounts::{Mount, Mounts};

/// Seconds for which a link is taken not to change.
const LINKS_KEPT_FOR: f64 = 60.0;

/// The first that fits a path decides, so files come before the folders that may hold them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    files: Vec<(Class, PathBuf)>,
    folders: Vec<(Class, PathBuf)>,
}

impl Layout {
    pub fn of(knob_values: &KnobValues) -> Self {
        let named = |(class, name): (Class, KnobName)| {
            Some((
                class,
                knob_values.path(name).filter(|path| path.is_absolute())?,
            ))
        };
        let files = [
            (Class::History, knob::HISTORY),
            (Class::DaemonLog, knob::SCHEDD_LOG),
            (Class::EventLog, knob::EVENT_LOG),
            (Class::History, knob::SCHEDD_DAEMON_HISTORY),
            (Class::DaemonLog, knob::SCHEDD_LOCK),
        ];
        let folders = [
            (Class::History, knob::PER_JOB_HISTORY_DIR),
            (Class::Spool, knob::SPOOL),
            (Class::DaemonLog, knob::LOG),
        ];
        let queue_log = knob_values.queue_log().map(|log| (Class::QueueLog, log));
        Self {
            files: queue_log
                .into_iter()
                .chain(files.into_iter().filter_map(named))
                .collect(),
            folders: folders.into_iter().filter_map(named).collect(),
        }
    }

    /// The main path of each class, and the folder for history files of single jobs.
    pub fn places(&self) -> Vec<(Class, PathBuf)> {
        let mut places: Vec<_> = self.files.iter().chain(&self.folders).cloned().collect();
        places.sort_by_key(|(class, _)| *class);
        places.dedup_by_key(|(class, _)| *class);
        let history_folder = self
            .folders
            .iter()
            .find(|(class, _)| *class == Class::History);
        places.extend(
            history_folder
                .filter(|folder| !places.contains(folder))
                .cloned(),
        );
        places.sort_by_key(|(class, _)| *class);
        places
    }

    /// Rotated copies, drafts and locks count as the file whose name they extend.
    pub fn file_class(&self, path: &str) -> Option<Class> {
        let extends = |file: &Path| {
            path.strip_prefix(&*file.to_string_lossy())
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        self.files
            .iter()
            .find(|(_, file)| extends(file))
            .map(|(class, _)| *class)
    }

    pub fn folder_class(&self, path: &str) -> Option<Class> {
        self.folders
            .iter()
            .find(|(_, folder)| Path::new(path).starts_with(folder))
            .map(|(class, _)| *class)
    }

    pub fn all(&self) -> impl Iterator<Item = &(Class, PathBuf)> {
        self.files.iter().chain(&self.folders)
    }
}

/// The schedd names a file as its job or its config does, and the kernel by its path without links.
#[derive(Default)]
pub struct Paths {
    /// Without links.
    pub layout: Layout,
    mounts: Arc<Mounts>,
    real_folders: HashMap<PathBuf, PathBuf>,
    cleared: f64,
}

impl Paths {
    pub fn new(knob_values: &KnobValues, mounts: Arc<Mounts>) -> Self {
        let mut paths = Self::default();
        paths.adopt(knob_values, mounts);
        paths
    }

    pub fn refresh(&mut self, context: &Context) {
        if os::now() - self.cleared > LINKS_KEPT_FOR {
            *self = Self::new(&context.knob_values, context.mounts.clone());
            self.cleared = os::now();
        }
        // These were resolved in full, through links on file servers too.
        for place in context
            .previous
            .places
            .iter()
            .filter(|place| place.class == Class::JobLog)
        {
            if let Ok(volume) = &place.volume {
                self.real_folders
                    .insert(place.path.clone(), volume.path.clone());
            }
        }
        self.adopt(&context.knob_values, context.mounts.clone());
    }

    fn adopt(&mut self, knob_values: &KnobValues, mounts: Arc<Mounts>) {
        self.mounts = mounts;
        let mut layout = Layout::of(knob_values);
        for (_, file) in &mut layout.files {
            *file = self.real(&file.to_string_lossy()).into();
        }
        for (_, folder) in &mut layout.folders {
            *folder = self.real_folder(folder);
        }
        self.layout = layout;
    }

    fn real_folder(&mut self, folder: &Path) -> PathBuf {
        if let Some(real) = self.real_folders.get(folder) {
            return real.clone();
        }
        let local = self.mounts.resolve_locally(folder);
        let real = self.real_folders.get(&local).cloned().unwrap_or(local);
        self.real_folders.insert(folder.to_owned(), real.clone());
        real
    }

    /// With the links in its folder's path followed.
    pub fn real(&mut self, path: &str) -> String {
        let path = Path::new(path);
        let real = match path.file_name() {
            Some(name) => self.real_folder(folder_of(path)).join(name),
            None => self.real_folder(path),
        };
        real.to_string_lossy().into_owned()
    }

    pub fn mount_of(&self, real_path: impl AsRef<Path>) -> Option<&Mount> {
        self.mounts.holding(real_path.as_ref())
    }
}
