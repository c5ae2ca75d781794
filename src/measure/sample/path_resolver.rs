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
    /// Where each directory leads when only the symlinks on local filesystems are followed.
    locally_resolved: HashMap<PathBuf, PathBuf>,
    /// The real paths of job log directories, for which the storage source has asked the server.
    fully_resolved: HashMap<PathBuf, PathBuf>,
    cache_cleared_at: f64,
}

impl PathResolver {
    /// Forgets old symlinks, takes over what the storage source has resolved, and resolves the
    /// schedd's own files again. A source calls this at the start of each read.
    pub fn refresh(&mut self, knob_values: &KnobValues, mounts: &Arc<Mounts>, previous: &Sample) {
        self.mounts = mounts.clone();
        if os::now() - self.cache_cleared_at > CACHE_SECONDS {
            self.locally_resolved.clear();
            self.fully_resolved.clear();
            self.cache_cleared_at = os::now();
        }

        for place in &previous.places {
            if place.class == Class::JobLog
                && let Ok(volume) = &place.volume
            {
                self.fully_resolved
                    .insert(place.path.clone(), volume.path.clone());
            }
        }

        self.resolve_layout(knob_values);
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

    fn resolve_layout(&mut self, knob_values: &KnobValues) {
        let mut layout = FileLayout::of(knob_values);
        for (_, file) in &mut layout.files {
            *file = self.real_path(&file.to_string_lossy()).into();
        }
        for (_, dir) in &mut layout.dirs {
            *dir = self.real_dir(dir);
        }
        self.layout = layout;
    }

    /// Follows the symlinks in `dir`. One on a file server is followed only if the storage source
    /// has resolved it.
    fn real_dir(&mut self, dir: &Path) -> PathBuf {
        if let Some(real) = self.fully_resolved.get(dir) {
            return real.clone();
        }
        let local = self
            .locally_resolved
            .entry(dir.to_owned())
            .or_insert_with(|| self.mounts.resolve_locally(dir));
        self.fully_resolved.get(local).unwrap_or(local).clone()
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_path_on_a_server_is_corrected_as_soon_as_it_is_known() {
        let temp_dir = tempfile::tempdir().unwrap();
        let root = temp_dir.path().canonicalize().unwrap();
        symlink(root.join("on-server"), root.join("link")).unwrap();
        let local_root = Mount {
            point: "/".into(),
            fs_type: "xfs".into(),
            ..Mount::default()
        };
        let mut resolver = PathResolver {
            mounts: Arc::new(Mounts::from(vec![local_root])),
            ..PathResolver::default()
        };
        assert_eq!(
            resolver.real_dir(&root.join("link")),
            root.join("on-server")
        );

        resolver
            .fully_resolved
            .insert(root.join("on-server"), "/export/real".into());
        assert_eq!(
            resolver.real_dir(&root.join("link")),
            Path::new("/export/real")
        );
    }
}
