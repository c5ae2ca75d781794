//! The file that `--save` writes a profile to.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::global_options::GlobalOptions;
use super::output;
use crate::os::{files, units};
use crate::tune::profile::Profile;

/// Checks that `--save` can write `file`. It may replace an empty file or an earlier profile, and
/// nothing else.
pub fn check(global: &GlobalOptions, file: &Path) -> Result<()> {
    if let Ok(metadata) = file.metadata() {
        let is_empty_file = metadata.is_file() && metadata.len() == 0;
        ensure!(
            is_empty_file || is_profile(file)?,
            "--save {}: that path exists and is not a profile. Name another file.",
            file.display()
        );
    }
    ensure!(
        files::directory_of(file).is_dir(),
        "--save {}: there is no such directory. Create it, or name another file.",
        file.display()
    );
    global.refuse_config_path(file)
}

fn is_profile(file: &Path) -> Result<bool> {
    // A relative path could be taken for the name of a preset.
    let absolute = std::path::absolute(file)?;
    Ok(Profile::load(&absolute.to_string_lossy(), &[]).is_ok())
}

pub fn save(profile: &Profile, file: &Path) -> Result<()> {
    let text = profile.to_toml();
    // The earlier profile may have been written by hand.
    let earlier = fs::read(file).unwrap_or_default();
    if !earlier.is_empty() && earlier != text.as_bytes() {
        let copy = file.with_added_extension("old");
        write(&copy, &earlier)?;
        output::note(&format!(
            "The earlier profile is kept as {}.",
            copy.display()
        ));
    }
    write(file, text.as_bytes())?;

    let knobs = units::count(profile.knobs.len() + profile.extra.len(), "knob");
    output::note(&format!("Saved {knobs} to {}.", file.display()));
    Ok(())
}

fn write(file: &Path, content: &[u8]) -> Result<()> {
    files::replace(file, content, 0o644).with_context(|| format!("cannot write {}", file.display()))
}
