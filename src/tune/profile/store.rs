//! Profiles by name: the presets, and the files of the site's own folders.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{PRESETS, Profile};
use crate::os::files;

const MAX_PROFILES: usize = 200;

#[derive(Clone, Debug, Default)]
pub struct ProfileStore {
    /// New profiles go into the first.
    pub folders: Vec<PathBuf>,
}

impl ProfileStore {
    /// A preset, else a file, else `name.toml` in one of the folders.
    pub fn load(&self, name: &str, sets: &[String]) -> Result<Profile> {
        let is_taken = is_preset(name) || Path::new(name).exists();
        let shelved = self
            .folders
            .iter()
            .map(|folder| folder.join(format!("{name}.toml")))
            .find(|file| !is_taken && file.is_file());
        Profile::load(
            &shelved.map_or(name.into(), |file| file.to_string_lossy().into_owned()),
            sets,
        )
    }

    /// With a sentence for each file that does not load. Those of the site go by their files'
    /// names.
    pub fn all(&self) -> (Vec<Profile>, Vec<String>) {
        let (mut profiles, mut faults) = (Profile::presets(), Vec::new());
        for folder in &self.folders {
            let listed = fs::read_dir(folder)
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path());
            let mut files: Vec<PathBuf> = listed
                .filter(|file| file.extension().is_some_and(|ending| ending == "toml"))
                .collect();
            files.sort();
            for file in files.iter().take(MAX_PROFILES) {
                let name = file
                    .file_stem()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into_owned();
                match Profile::load(&file.to_string_lossy(), &[]) {
                    Ok(_) if profiles.iter().any(|earlier| earlier.name == name) => {
                        faults.push(format!(
                            "{} is hidden by another profile of that name.",
                            file.display()
                        ))
                    }
                    Ok(profile) => profiles.push(Profile { name, ..profile }),
                    Err(error) => faults.push(format!("{error:#}")),
                }
            }
        }
        (profiles, faults)
    }

    /// Never over another.
    pub fn save(&self, profile: &Profile) -> Result<PathBuf> {
        check_name(&profile.name).map_err(anyhow::Error::msg)?;
        let folder = self
            .folders
            .first()
            .context("there is no folder for profiles. Name one in the settings")?;
        let file = folder.join(format!("{}.toml", profile.name));
        ensure!(
            file.symlink_metadata().is_err(),
            "{} exists already. Choose another name.",
            file.display()
        );
        let saved = files::create_private_folder(folder)
            .and_then(|()| files::replace(&file, profile.to_toml().as_bytes(), 0o644));
        saved.with_context(|| format!("cannot write {}", file.display()))?;
        Ok(file)
    }
}

fn is_preset(name: &str) -> bool {
    PRESETS
        .iter()
        .any(|(preset, _)| preset.eq_ignore_ascii_case(name))
}

pub fn check_name(name: &str) -> Result<(), String> {
    let is_plain = (1..=64).contains(&name.len())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    match (is_plain, is_preset(name)) {
        (false, _) => Err("Use up to 64 letters, digits, `-` and `_`.".to_owned()),
        (_, true) => Err("That is a preset's name. Choose another.".to_owned()),
        _ => Ok(()),
    }
}
