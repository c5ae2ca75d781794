//! Profiles by name: the presets, and the files in the site's profile directories.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Profile;
use super::load::find_preset;
use crate::os::files;

const MAX_PROFILES_PER_DIR: usize = 200;
const MAX_NAME_LENGTH: usize = 64;
const FILE_MODE: u32 = 0o644;

/// The directories in which profiles are looked up by name, and saved.
#[derive(Clone, Debug, Default)]
pub struct ProfileStore {
    /// The directories, in the order of searching. New profiles are saved in the first.
    pub dirs: Vec<PathBuf>,
}

impl ProfileStore {
    /// Loads the preset `name`, else the file at that path, else `name.toml` from one of the
    /// directories. It then applies each `KNOB=VALUE` of `set_options`.
    pub fn load(&self, name: &str, set_options: &[String]) -> Result<Profile> {
        let is_preset_or_path = find_preset(name).is_some() || Path::new(name).exists();
        if !is_preset_or_path {
            for dir in &self.dirs {
                let file = file_of(dir, name);
                if file.is_file() {
                    return Profile::load(&file.to_string_lossy(), set_options);
                }
            }
        }
        Profile::load(name, set_options)
    }

    /// Loads the presets and the stored profiles, and also returns a message for each file that was
    /// left out. A stored profile is named after its file.
    pub fn all(&self) -> (Vec<Profile>, Vec<String>) {
        let mut profiles = Profile::presets();
        let mut errors = Vec::new();
        for file in self.dirs.iter().flat_map(|dir| profile_files_in(dir)) {
            let mut profile = match Profile::load(&file.to_string_lossy(), &[]) {
                Ok(profile) => profile,
                Err(error) => {
                    errors.push(format!("{error:#}"));
                    continue;
                }
            };
            let stem = file.file_stem().unwrap_or_default();
            profile.name = stem.to_string_lossy().into_owned();

            if profiles.iter().any(|earlier| earlier.name == profile.name) {
                errors.push(format!(
                    "{} is hidden by another profile of that name. Rename the file.",
                    file.display()
                ));
            } else {
                profiles.push(profile);
            }
        }
        (profiles, errors)
    }

    /// Saves `profile` under its name, and returns the new file's path. It never replaces a file.
    pub fn save(&self, profile: &Profile) -> Result<PathBuf> {
        check_name(&profile.name).map_err(anyhow::Error::msg)?;
        let dir = self
            .dirs
            .first()
            .context("there is no directory for profiles. Set `profiles` in the settings file")?;
        let file = file_of(dir, &profile.name);
        ensure!(
            file.symlink_metadata().is_err(),
            "{} exists already. Choose another name.",
            file.display()
        );

        let cannot_write = || format!("cannot write {}", file.display());
        files::create_private_dir(dir).with_context(cannot_write)?;
        files::replace(&file, profile.to_toml().as_bytes(), FILE_MODE)
            .with_context(cannot_write)?;
        Ok(file)
    }
}

/// Returns the path that the profile `name` has in `dir`.
pub(super) fn file_of(dir: &Path, name: &str) -> PathBuf {
    dir.join(format!("{name}.toml"))
}

/// Lists the `.toml` files in `dir`, sorted by name. A directory that cannot be read has none.
pub(super) fn profile_files_in(dir: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(dir) else {
        return Vec::new();
    };
    let mut files: Vec<PathBuf> = entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|file| {
            file.extension()
                .is_some_and(|extension| extension == "toml")
        })
        .collect();
    files.sort();
    files.truncate(MAX_PROFILES_PER_DIR);
    files
}

/// Checks that a new profile can be saved as `name`. An error is made of whole sentences.
pub fn check_name(name: &str) -> Result<(), String> {
    let has_valid_length = (1..=MAX_NAME_LENGTH).contains(&name.len());
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
    if !has_valid_length || !name.bytes().all(is_allowed) {
        return Err(format!(
            "Use up to {MAX_NAME_LENGTH} letters, digits, `-` and `_`."
        ));
    }
    if find_preset(name).is_some() {
        return Err("That is a preset's name. Choose another.".to_owned());
    }
    Ok(())
}
