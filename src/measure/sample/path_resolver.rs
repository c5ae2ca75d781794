//! Following the symlinks in a path without asking a file server, which may be dead.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::layout::FileLayout;
use super::{Class, Sample};
use crate::htcondor::config::KnobValues;
use crate::os;
use crate::os::files::directory_of;
use crate::os::host::mounts::{Mount, Mounts};

/// How long a symlink is assumed not to change.
const CACHE_SECONDS: f64 = 60.0;

/// Turns paths into real paths, which have no symlinks, and caches the results by directory.
///
/// The schedd names a file as its job or its config does, but the kernel reports the real path. The
/// two can be compared only once both are real.
#[derive(Default)]
pub struct PathResolver {
    /// The schedd's own files, by their real paths.
    pub layout: FileLayout,
    mounts: Arc<Mounts>,
    real_dirs: HashMap<PathBuf, PathBuf>,
    cache_cleared_at: f64,
}

impl PathResolver {
    pub fn new(knob_values: &KnobValues, mounts: &Arc<Mounts>) -> Self {
        let mut resolver = Self::default();
        resolver.resolve_layout(knob_values, mounts);
        resolver
    }

    /// Brings the resolver up to date. A source calls this at the start of each read.
    pub fn refresh(&mut self, knob_values: &KnobValues, mounts: &Arc<Mounts>, previous: &Sample) {
        if os::now() - self.cache_cleared_at > CACHE_SECONDS {
            *self = Self::new(knob_values, mounts);
            self.cache_cleared_at = os::now();
        }

        // The storage source has resolved these in full, through symlinks on file servers too.
        for place in &previous.places {
            if place.class == Class::JobLog
                && let Ok(volume) = &place.volume
            {
                self.real_dirs
                    .insert(place.path.clone(), volume.path.clone());
            }
        }

        self.resolve_layout(knob_values, mounts);
    }

    /// Follows the symlinks in the directory part of `path`. The file's own name stays.
    pub fn real_path(&mut self, path: &str) -> String {
        let path = Path::new(path);
        let real = match path.file_name() {
            Some(name) => self.real_dir(directory_of(path)).join(name),
            None => self.real_dir(path),
        };
        real.to_string_lossy().into_owned()
    }

    pub fn mount_of(&self, real_path: impl AsRef<Path>) -> Option<&Mount> {
        self.mounts.mount_of(real_path.as_ref())
    }

    pub fn mount_point_of(&self, real_path: impl AsRef<Path>) -> Option<String> {
        let mount = self.mount_of(real_path)?;
        Some(mount.point.to_string_lossy().into_owned())
    }

    fn resolve_layout(&mut self, knob_values: &KnobValues, mounts: &Arc<Mounts>) {
        self.mounts = mounts.clone();

        let mut layout = FileLayout::of(knob_values);
        for (_, file) in &mut layout.files {
            *file = self.real_path(&file.to_string_lossy()).into();
        }
        for (_, dir) in &mut layout.dirs {
            *dir = self.real_dir(dir);
        }
        self.layout = layout;
    }

    fn real_dir(&mut self, dir: &Path) -> PathBuf {
        if let Some(real) = self.real_dirs.get(dir) {
            return real.clone();
        }

        // The local symlinks may lead to a directory on a server whose real path is in the cache.
        let local = self.mounts.resolve_locally(dir);
        let real = self.real_dirs.get(&local).cloned().unwrap_or(local);
        self.real_dirs.insert(dir.to_owned(), real.clone());
        real
    }
}
