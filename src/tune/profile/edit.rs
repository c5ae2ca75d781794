//! Changing a stored profile in its file, so that its `extends` and its comments stay.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use toml_edit::{DocumentMut, Item, TableLike, Value};

use super::load::read_file;
use super::store::{file_of, profile_files_in};
use super::{Profile, ProfileStore, check_name, toml_value};
use crate::htcondor::knob;
use crate::os::files;

const SECTIONS: [&str; 2] = ["knobs", "extra"];

/// One change to a stored profile.
#[derive(Clone, Debug, PartialEq)]
pub enum ProfileEdit {
    Describe(String),
    Set(BTreeMap<String, String>),
    /// Remove the line of this knob.
    Remove(String),
    Rename(String),
    Delete,
}

impl ProfileStore {
    /// Changes the stored profile `name`, and says in a sentence what was done.
    pub fn edit(&self, name: &str, edit: &ProfileEdit) -> Result<String> {
        let mut candidates = self.dirs.iter().map(|dir| file_of(dir, name));
        let file = candidates
            .find(|file| file.is_file())
            .with_context(|| format!("there is no file for the profile {name}."))?;
        let mut document: DocumentMut = read_file(&file)?.parse()?;

        match edit {
            ProfileEdit::Describe(text) => set(document.as_table_mut(), "description", text.into()),
            ProfileEdit::Set(values) => {
                for (knob, value) in values {
                    set_knob(&mut document, knob, toml_value(value).parse()?)?;
                }
            }
            ProfileEdit::Remove(knob) => ensure!(
                remove_knob(&mut document, knob),
                "{knob} comes from the profile that {name} extends. Give it another value here."
            ),
            ProfileEdit::Rename(new_name) => return self.rename(&file, document, new_name),
            ProfileEdit::Delete => return self.delete(&file),
        }
        write_checked(&document, &file, &files::resolve(&file))?;
        Ok(format!("{} is saved.", file.display()))
    }

    fn rename(&self, file: &Path, mut document: DocumentMut, new_name: &str) -> Result<String> {
        check_name(new_name).map_err(anyhow::Error::msg)?;
        self.ensure_nothing_extends(file)?;
        let is_taken = |dir: &PathBuf| file_of(dir, new_name).symlink_metadata().is_ok();
        ensure!(
            !self.dirs.iter().any(is_taken),
            "a profile named {new_name} exists already. Choose another name."
        );

        let new_file = file_of(files::directory_of(file), new_name);
        set(document.as_table_mut(), "name", new_name.into());
        write_checked(&document, file, &new_file)?;
        fs::remove_file(file).with_context(|| format!("cannot remove {}", file.display()))?;
        Ok(format!("The profile is now {}.", new_file.display()))
    }

    /// Renames the file, so that a mistake can be undone.
    fn delete(&self, file: &Path) -> Result<String> {
        self.ensure_nothing_extends(file)?;
        let kept = file.with_extension("toml.deleted");
        fs::rename(file, &kept).with_context(|| format!("cannot rename {}", file.display()))?;
        Ok(format!(
            "The profile is deleted. Its file is kept as {}.",
            kept.display()
        ))
    }

    fn ensure_nothing_extends(&self, file: &Path) -> Result<()> {
        for other in self.dirs.iter().flat_map(|dir| profile_files_in(dir)) {
            if base_of(&other) == Some(files::resolve(file)) {
                bail!(
                    "{} extends this profile. Change its `extends` first.",
                    other.display()
                );
            }
        }
        Ok(())
    }
}

/// Returns the file that the profile in `file` extends, if it can be read and extends one.
fn base_of(file: &Path) -> Option<PathBuf> {
    let document: DocumentMut = read_file(file).ok()?.parse().ok()?;
    let base = files::directory_of(file).join(document.get("extends")?.as_str()?);
    Some(files::resolve(&base))
}

/// Finds how `table` spells `name`. Knobs can be written in any letter case.
fn key_for(table: &dyn TableLike, name: &str) -> Option<String> {
    let (key, _) = table
        .iter()
        .find(|(key, _)| key.eq_ignore_ascii_case(name))?;
    Some(key.to_owned())
}

/// Gives a key a value, and keeps the comments around its line.
fn set(table: &mut dyn TableLike, name: &str, mut value: Value) {
    let key = key_for(table, name).unwrap_or_else(|| name.to_owned());
    if let Some(Item::Value(old)) = table.get_mut(&key) {
        *value.decor_mut() = old.decor().clone();
        *old = value;
    } else {
        table.insert(&key, Item::Value(value));
    }
}

fn set_knob(document: &mut DocumentMut, name: &str, value: Value) -> Result<()> {
    for section in SECTIONS {
        if let Some(table) = document.get_mut(section).and_then(Item::as_table_like_mut)
            && key_for(table, name).is_some()
        {
            set(table, name, value);
            return Ok(());
        }
    }

    remove_knob(document, name);
    let section = match knob::find(knob::base_name(name)) {
        Some(_) => "knobs",
        None => "extra",
    };
    let table = document.entry(section).or_insert_with(toml_edit::table);
    let table = table.as_table_like_mut();
    set(table.context("the profile is not valid")?, name, value);
    Ok(())
}

/// Removes a knob's line, and says whether there was one.
fn remove_knob(document: &mut DocumentMut, name: &str) -> bool {
    SECTIONS.iter().any(|section| {
        let table = document.get_mut(section).and_then(Item::as_table_like_mut);
        table.and_then(|table| remove(table, name)).is_some()
    })
}

fn remove(table: &mut dyn TableLike, name: &str) -> Option<Item> {
    if let Some(key) = key_for(table, name) {
        return table.remove(&key);
    }
    // TOML reads `SCHEDD.CONDOR_FSYNC = true` as a table named SCHEDD.
    let (prefix, rest) = name.split_once('.')?;
    let key = key_for(table, prefix)?;
    remove(table.get_mut(&key)?.as_table_like_mut()?, rest)
}

/// Writes `document` to `destination`, if it is a valid profile in the place of `original`.
fn write_checked(document: &DocumentMut, original: &Path, destination: &Path) -> Result<()> {
    let cannot_write = || format!("cannot write {}", destination.display());
    let content = document.to_string();

    // `extends` is relative to the file, so the draft must be beside it.
    let mut draft = tempfile::NamedTempFile::new_in(files::directory_of(original))
        .with_context(cannot_write)?;
    draft
        .write_all(content.as_bytes())
        .with_context(cannot_write)?;
    Profile::load(&draft.path().to_string_lossy(), &[])
        .context("the profile would not be valid, so it was left as it is")?;

    let mode = fs::metadata(original)?.permissions().mode() & 0o777;
    files::replace(destination, content.as_bytes(), mode).with_context(cannot_write)
}

#[cfg(test)]
mod tests {
    use super::*;

    const OURS: &str = "# Ours.\nformat = 1\nname = 'ours'\nextends = 'balanced'\n\n[knobs]\n\
                        # Why.\njob_start_count = 2 # more\nSCHEDD.JOB_START_DELAY = 1\n";

    fn store_with_ours() -> (tempfile::TempDir, ProfileStore) {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("ours.toml"), OURS).unwrap();
        let dirs = vec![dir.path().to_owned()];
        (dir, ProfileStore { dirs })
    }

    fn set(knob: &str, value: &str) -> ProfileEdit {
        ProfileEdit::Set([(knob.to_owned(), value.to_owned())].into())
    }

    #[test]
    fn edits_keep_the_base_and_the_comments() {
        let (dir, store) = store_with_ours();
        for edit in [
            set("JOB_START_COUNT", "5"),
            set("CONDOR_FSYNC", "false"),
            ProfileEdit::Remove("SCHEDD.JOB_START_DELAY".to_owned()),
            ProfileEdit::Describe("Our \"best\"".to_owned()),
            ProfileEdit::Rename("best".to_owned()),
        ] {
            store.edit("ours", &edit).unwrap();
        }

        assert_eq!(
            fs::read_to_string(dir.path().join("best.toml")).unwrap(),
            "# Ours.\nformat = 1\nname = \"best\"\nextends = 'balanced'\n\
             description = 'Our \"best\"'\n\n[knobs]\n# Why.\njob_start_count = 5 # more\n\
             CONDOR_FSYNC = false\n"
        );
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
    }

    #[test]
    fn an_edit_that_would_break_a_profile_changes_nothing() {
        let (dir, store) = store_with_ours();
        let child = "format = 1\nname = 'child'\nextends = 'ours.toml'\n";
        fs::write(dir.path().join("child.toml"), child).unwrap();
        for edit in [
            set("JOB_START_COUNT", "0"),
            ProfileEdit::Remove("CONDOR_FSYNC".to_owned()),
            ProfileEdit::Rename("other".to_owned()),
            ProfileEdit::Delete,
        ] {
            assert!(store.edit("ours", &edit).is_err(), "{edit:?}");
        }
        let taken = ProfileEdit::Rename("ours".to_owned());
        assert!(store.edit("child", &taken).is_err());
        let content = fs::read_to_string(dir.path().join("ours.toml")).unwrap();
        assert_eq!(content, OURS);

        store.edit("child", &ProfileEdit::Delete).unwrap();
        assert!(dir.path().join("child.toml.deleted").exists());
        assert!(store.load("child", &[]).is_err());
    }
}
