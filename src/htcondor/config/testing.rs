//! Configs for unit tests.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use tempfile::TempDir;

use super::{Builtins, Config, ConfigRequest, ConfigScope, KnobValues};
use crate::htcondor::release::Release;

/// The older of the two releases that the live tests run.
pub const OLD: Release = Release(23, 9, 6);
/// The newer of the two releases that the live tests run.
pub const NEW: Release = Release(25, 14, 1);

const ROOT_CONFIG: &str = "\
LOCAL_DIR = /srv
LOCK = /lock
LOG = /log
SCHEDD_LOG = /log/SchedLog
LOCAL_CONFIG_DIR = $(CONFIG_ROOT)/d
";

/// Reads a config offline. `files` has the name and the content of each file in its config
/// directory.
pub fn read(release: Option<Release>, files: &[(&str, &[u8])]) -> anyhow::Result<Config> {
    let (_dir, config) = read_and_keep(release, files);
    config
}

/// Does what [`read`] does, and also returns the directory, for a test that reads the files again.
pub fn read_and_keep(
    release: Option<Release>,
    files: &[(&str, &[u8])],
) -> (TempDir, anyhow::Result<Config>) {
    let dir = tempfile::tempdir().unwrap();
    let root = dir.path().join("condor_config");
    fs::write(&root, ROOT_CONFIG).unwrap();

    let config_dir = dir.path().join("d");
    fs::create_dir(&config_dir).unwrap();
    for (name, content) in files {
        fs::write(config_dir.join(name), content).unwrap();
    }

    let request = ConfigRequest {
        root: &root,
        checkout: None,
        scope: ConfigScope::schedd(None),
        builtins: Arc::new(Builtins::offline(release, BTreeMap::new())),
        overrides: &[],
    };
    (dir, request.read())
}

/// Returns the knobs of a config that has the lines `text`.
pub fn knob_values(release: Release, text: &str) -> KnobValues {
    let config = read(Some(release), &[("site", text.as_bytes())]).unwrap();
    KnobValues::of(&config).unwrap()
}
