//! The files that `--output` names. They replace only what the same command wrote before.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::os::files;
use crate::os::units::MIB;

const MAX_REPLACED_BYTES: u64 = 16 * MIB;

/// Checks that `file` can be written. It may replace an empty file, or one that `is_ours`
/// accepts. `kind` names such a file.
pub fn check(file: &Path, kind: &str, is_ours: fn(&[u8]) -> bool) -> Result<()> {
    let is_replaceable = |content: Vec<u8>| content.is_empty() || is_ours(&content);
    ensure!(
        !file.exists() || files::read(file, MAX_REPLACED_BYTES).is_ok_and(is_replaceable),
        "--output {}: that path exists, and holds something else, not {kind}. Name another file.",
        file.display()
    );
    ensure!(
        files::directory_of(file).is_dir(),
        "--output {}: there is no such directory. Create it, or name another file.",
        file.display()
    );
    Ok(())
}

pub fn write(file: &Path, text: &str, mode: u32) -> Result<()> {
    files::replace(file, text.as_bytes(), mode)
        .with_context(|| format!("cannot write {}", file.display()))
}
