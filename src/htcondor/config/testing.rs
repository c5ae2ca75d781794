//! Configs for unit tests.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use tempfile::TempDir;

use super::{Builtins, Config, KnobValues, Request, Scope};
use crate::htcondor::release::Release;

pub const OLD: Release = Release(23, 9, 6);
pub const NEW: Release = Release(25, 14, 1);

/// Reads `files` offline, as the contents of LOCAL_CONFIG_DIR.
pub fn read(release: Option<Release>, files: &[(&str, &[u8])]) -> anyhow::Result<Config> {
    read_and_keep(release, files).1
}

/// With the folder, for whatever reads the files again.
pub fn read_and_keep(
    release: Option<Release>,
    files: &[(&str, &[u8])],
) -> (TempDir, anyhow::Result<Config>) {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("condor_config");
    fs::write(
        &root,
        "LOCAL_DIR = /srv\n\
         LOCK = /lock\n\
         LOG = /log\n\
         SCHEDD_LOG = /log/SchedLog\n\
         LOCAL_CONFIG_DIR = $(CONFIG_ROOT)/d\n",
    )
    .unwrap();
    fs::create_dir(folder.path().join("d")).unwrap();
    for (name, content) in files {
        fs::write(folder.path().join("d").join(name), content).unwrap();
    }
    let builtins = Arc::new(Builtins::offline(release, BTreeMap::new()));
    let config = Request {
        root: &root,
        scope: Scope::schedd(None),
        builtins,
        pretend: &[],
    }
    .read();
    (folder, config)
}

pub fn knob_values(release: Release, text: &str) -> KnobValues {
    KnobValues::of(&read(Some(release), &[("site", text.as_bytes())]).unwrap()).unwrap()
}
