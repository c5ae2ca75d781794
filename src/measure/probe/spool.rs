//! Adds up the files in SPOOL by owner.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::os::background;
use crate::os::host::accounts;

/// After this time the walk stops, and reports what it has found so far.
const MAX_DURATION: Duration = Duration::from_secs(20);
/// After this time the filesystem counts as hung.
const HANG_TIMEOUT: Duration = MAX_DURATION.saturating_add(Duration::from_secs(5));
/// The unit of `st_blocks`, on every filesystem.
const BLOCK_BYTES: u64 = 512;

/// The disk usage of SPOOL, by owner.
#[derive(Clone, Debug, Serialize)]
pub struct SpoolProbe {
    #[serde(serialize_with = "crate::os::text::lossy_path")]
    pub path: PathBuf,
    /// The owner with the most bytes comes first.
    pub owners: Vec<OwnerUsage>,
    /// Whether the whole tree was read. If time ran out or a directory could not be read, the sizes
    /// are lower bounds.
    pub complete: bool,
}

/// What one account has in SPOOL.
#[derive(Clone, Debug, Serialize)]
pub struct OwnerUsage {
    pub owner: String,
    /// The space that is allocated on disk.
    pub bytes: u64,
    /// The number of files, directories included.
    pub files: u64,
}

/// The running totals for one uid.
#[derive(Default)]
struct FileTotals {
    bytes: u64,
    files: u64,
}

/// Measures the tree under `spool`. This returns even if the filesystem hangs.
pub fn run(spool: &Path) -> Result<SpoolProbe> {
    let owned_spool = spool.to_owned();
    background::with_timeout(HANG_TIMEOUT, move || walk(owned_spool))
        .context("its filesystem does not answer. Check the mount.")
        .flatten()
        .with_context(|| format!("cannot measure {}", spool.display()))
}

/// Walks the tree under `spool`. It follows no symbolic links, and stays on one filesystem.
fn walk(spool: PathBuf) -> Result<SpoolProbe> {
    let device = spool.metadata()?.dev();
    let deadline = Instant::now() + MAX_DURATION;

    let mut totals_by_uid: HashMap<u32, FileTotals> = HashMap::new();
    let mut has_unreadable_dir = false;
    let mut pending_dirs = vec![spool.clone()];
    while let Some(dir) = pending_dirs.pop() {
        let Ok(entries) = fs::read_dir(dir) else {
            has_unreadable_dir = true;
            continue;
        };
        for entry in entries.flatten() {
            if Instant::now() >= deadline {
                break;
            }
            let Ok(metadata) = entry.metadata() else {
                continue;
            };
            if metadata.dev() != device {
                continue;
            }

            let totals = totals_by_uid.entry(metadata.uid()).or_default();
            totals.bytes += metadata.blocks() * BLOCK_BYTES;
            totals.files += 1;
            if metadata.is_dir() {
                pending_dirs.push(entry.path());
            }
        }
    }

    Ok(SpoolProbe {
        path: spool,
        owners: ranked_owners(totals_by_uid),
        complete: !has_unreadable_dir && Instant::now() < deadline,
    })
}

/// Looks up the name of each uid, and lists the owner with the most bytes first.
fn ranked_owners(totals_by_uid: HashMap<u32, FileTotals>) -> Vec<OwnerUsage> {
    let mut owners = Vec::new();
    for (uid, totals) in totals_by_uid {
        owners.push(OwnerUsage {
            owner: accounts::name_of(uid),
            bytes: totals.bytes,
            files: totals.files,
        });
    }
    owners.sort_by_key(|usage| Reverse(usage.bytes));
    owners
}
