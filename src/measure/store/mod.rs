//! The store: a directory of compressed samples that is indexed by time, and kept by age and size.
//!
//! A `shard` holds up to an hour, in `frames` of under a minute. A file is only ever appended to,
//! and only by the run of the recorder that made it, so readers need no lock.

mod frames;
mod location;
mod retention;
mod shard;
#[cfg(test)]
mod tests;
mod writer;

use std::io;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
pub use location::{StorePlaces, shares_a_disk};
pub use retention::Retention;
use serde::{Deserialize, Serialize};
pub use shard::Shard;
pub use writer::StoreWriter;

use crate::os::files;
use crate::os::units::KIB;

/// The version of the format that is written and read.
const FORMAT: u32 = 1;
/// The file that marks a directory as a store.
pub const MARKER_FILE: &str = "store.json";

/// The content of the marker file.
#[derive(Serialize, Deserialize)]
struct Marker {
    format: u32,
}

/// Lists the shards of the store in `dir`, in the order in which they were written.
pub fn open(dir: &Path) -> Result<Vec<Shard>> {
    check_format(dir)?;
    Ok(Shard::list(dir)?)
}

pub fn exists_in(dir: &Path) -> bool {
    dir.join(MARKER_FILE).exists()
}

fn check_format(dir: &Path) -> Result<()> {
    let bytes = match files::read(&dir.join(MARKER_FILE), KIB) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            bail!("the directory is not a store. Make one with `condor-tune record --store DIR`.")
        }
        Err(error) => bail!("{error}. Run as the user who records, which is usually root."),
    };

    let marker: Marker = serde_json::from_slice(&bytes).ok().with_context(|| {
        format!("{MARKER_FILE} is damaged. Replace its content with {{\"format\":{FORMAT}}}.")
    })?;
    ensure!(
        marker.format == FORMAT,
        "the store has format {}, and this version reads format {FORMAT}. Upgrade condor-tune.",
        marker.format
    );
    Ok(())
}
