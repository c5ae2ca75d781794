//! Whose files fill a folder.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::os::background;
use crate::os::host::accounts;

const LONGEST: Duration = Duration::from_secs(20);

#[derive(Clone, Debug, Serialize)]
pub struct SpoolProbe {
    #[serde(serialize_with = "crate::os::text::lossy_path")]
    pub path: PathBuf,
    /// Largest first.
    pub owners: Vec<Share>,
    /// False if time ran out or a folder could not be read, so that the sizes are lower bounds.
    pub complete: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Share {
    pub owner: String,
    pub bytes: u64,
    pub files: u64,
}

pub fn run(spool: &Path) -> Result<SpoolProbe> {
    let owned = spool.to_owned();
    let outcome = background::with_timeout(LONGEST + Duration::from_secs(5), move || walk(owned));
    outcome
        .context("its file system does not answer")
        .flatten()
        .with_context(|| format!("cannot measure {}", spool.display()))
}

/// Follows no links, and stays on one file system.
fn walk(spool: PathBuf) -> Result<SpoolProbe> {
    let (device, deadline) = (spool.metadata()?.dev(), Instant::now() + LONGEST);
    let mut by_owner: HashMap<u32, (u64, u64)> = HashMap::new();
    let (mut folders, mut complete) = (vec![spool.clone()], true);
    while let Some(folder) = folders.pop() {
        let entries = fs::read_dir(folder).inspect_err(|_| complete = false);
        for entry in entries
            .into_iter()
            .flatten()
            .flatten()
            .take_while(|_| Instant::now() < deadline)
        {
            let Some(file) = entry.metadata().ok().filter(|file| file.dev() == device) else {
                continue;
            };
            let (bytes, files) = by_owner.entry(file.uid()).or_default();
            *bytes += file.blocks() * 512;
            *files += 1;
            folders.extend(file.is_dir().then(|| entry.path()));
        }
    }
    let shares = by_owner.into_iter().map(|(uid, (bytes, files))| Share {
        owner: accounts::name_of(uid),
        bytes,
        files,
    });
    let mut owners: Vec<Share> = shares.collect();
    owners.sort_by_key(|share| std::cmp::Reverse(share.bytes));
    Ok(SpoolProbe {
        path: spool,
        owners,
        complete: complete && Instant::now() < deadline,
    })
}
