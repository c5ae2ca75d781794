//! Which files make up a config, and in what order they are read.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Result, bail};
use regex_lite::Regex;

use super::lines::is_list_separator;
use super::problem::Mistake;
use super::reader::{Position, Presence, Reader};
use super::unread::{UnreadKind, UnreadSource};
use super::{Expander, Origin, ProblemKind, Unresolved, UnresolvedCause, checkout, locate};
use crate::htcondor::knob;
use crate::htcondor::release::Release;
use crate::os::host::accounts;

/// The file extensions that HTCondor skips in a config directory by default, each with the first
/// release that does.
const EXCLUDED_EXTENSIONS: [(Release, &str); 3] = [
    (Release(0, 0, 0), "rpmsave|rpmnew"),
    (Release(8, 2, 7), "dpkg-old|dpkg-dist|cfsaved"),
    (Release(8, 5, 7), "pl|py|sh"),
];

/// Which files of a config directory HTCondor skips.
enum Exclusions {
    None,
    Matching(Regex),
    /// Only HTCondor can compile the pattern, so any file may be skipped.
    Unknown(Unresolved),
}

impl Reader<'_> {
    /// Reads the root file, and then the files and directories that the config's knobs name.
    pub fn read_files(&mut self, root: &Path) -> Result<()> {
        self.read_root_file(root)?;

        let first_dirs = self.source_knob(knob::LOCAL_CONFIG_DIR)?;
        self.read_config_dirs(first_dirs.as_deref())?;
        self.read_local_config_files()?;

        // If any of those files changed the list of directories, HTCondor reads the new list too.
        let later_dirs = self.source_knob(knob::LOCAL_CONFIG_DIR)?;
        self.config.root_decides_config_dirs = later_dirs == first_dirs;
        if later_dirs != first_dirs {
            self.read_config_dirs(later_dirs.as_deref())?;
        }

        self.read_user_config_file(root)
    }

    /// Reads the root file. If a checkout has none, the packaged one is assumed.
    fn read_root_file(&mut self, root: &Path) -> Result<()> {
        if self.config.checkout.is_some() && !self.config.root.exists() {
            self.config.missing_files.push(self.config.root.clone());
            for (name, value) in checkout::PACKAGED_VALUES {
                self.config.set_detected(name, value);
            }
            return Ok(());
        }
        let from = Position::top_level(Origin::whole_file(&self.config.root.as_path().into()));
        self.read_file(root, Presence::Required, &from)
    }

    /// Reads the values that `condor_config_val -set` has stored.
    pub fn read_persistent_config(&mut self) -> Result<()> {
        let is_enabled = self.source_flag(knob::ENABLE_PERSISTENT_CONFIG)?;
        if !is_enabled.unwrap_or(false) {
            return Ok(());
        }
        let Some(index) = self.persistent_config_index()? else {
            let at = self.position_of_knob(knob::ENABLE_PERSISTENT_CONFIG);
            self.report(ProblemKind::Fatal, Mistake::NoPersistentConfigDir, "", &at);
            return Ok(());
        };
        let from = self.position_of_knob(knob::ENABLE_PERSISTENT_CONFIG);
        self.read_file(Path::new(&index), Presence::Optional, &from)?;

        // The index lists the stored names, and each of them has a file beside it.
        let names = self.source_knob(knob::RUNTIME_CONFIG_ADMIN)?;
        for name in list_items(&names.unwrap_or_default()) {
            let file = format!("{index}.{name}");
            let from = self.position_of_knob(knob::RUNTIME_CONFIG_ADMIN);
            self.read_file(Path::new(&file), Presence::Required, &from)?;
        }
        Ok(())
    }

    /// Returns the position of the line that sets `knob`, for problems with what the knob names.
    pub fn position_of_knob(&self, knob: &str) -> Position {
        let origin = match self.config.winning_assignment(knob) {
            Some(assignment) => assignment.origin.clone(),
            None => Origin::Default,
        };
        Position::top_level(origin)
    }

    /// Returns the value of a knob that decides what is read next.
    ///
    /// A value that cannot be worked out gives `None`. If the config assigns that value, the files
    /// that it names are recorded as unread.
    fn source_knob(&mut self, name: &str) -> Result<Option<String>> {
        let error = match Expander::best_guess(&self.config).value(name) {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        if error.cause == UnresolvedCause::Runaway {
            bail!(error);
        }

        if let Some(assignment) = self.config.winning_assignment(name) {
            let source = UnreadSource::new(
                UnreadKind::NeedsTools,
                format!("the files that depend on {name}"),
                error,
            );
            let origin = assignment.origin.clone();
            self.config.add_unread(source.at(origin));
        }
        Ok(None)
    }

    /// Returns the value of a boolean knob that decides what is read next.
    fn source_flag(&mut self, name: &str) -> Result<Option<bool>> {
        let value = self.source_knob(name)?;
        Ok(value.map(|text| !text.trim().starts_with(['f', 'F', '0'])))
    }

    /// Says whether the files of `LOCAL_CONFIG_FILE` and `LOCAL_CONFIG_DIR` are required.
    fn presence_of_local_files(&mut self) -> Result<Presence> {
        let is_required = self.source_flag(knob::REQUIRE_LOCAL_CONFIG_FILE)?;
        if is_required.unwrap_or(true) {
            Ok(Presence::Required)
        } else {
            Ok(Presence::Optional)
        }
    }

    /// Reads each directory in `list`, which is a value of `LOCAL_CONFIG_DIR`.
    fn read_config_dirs(&mut self, list: Option<&str>) -> Result<()> {
        let presence = self.presence_of_local_files()?;
        for dir in list_items(list.unwrap_or("")) {
            self.read_config_dir(Path::new(dir), presence)?;
        }
        Ok(())
    }

    /// Reads the files in `dir` that are not excluded.
    fn read_config_dir(&mut self, named_dir: &Path, presence: Presence) -> Result<()> {
        let dir = self.config.on_this_host(named_dir);
        self.config.local_dirs.retain(|earlier| *earlier != dir);
        self.config.local_dirs.push(dir.clone());

        let mut from = self.position_of_knob(knob::LOCAL_CONFIG_DIR);
        let exclusions = self.exclusions()?;
        if let Exclusions::Unknown(error) = &exclusions {
            from.is_active = Err(error.clone());
            let files = format!("files in {}", named_dir.display());
            let source = UnreadSource::new(UnreadKind::NeedsTools, files, error);
            self.config.add_unread(source);
        }

        for file in self.files_in(&dir) {
            let name = file.file_name().unwrap_or_default();
            if let Exclusions::Matching(pattern) = &exclusions
                && pattern.is_match(&name.to_string_lossy())
            {
                continue;
            }
            self.read_file(&named_dir.join(name), presence, &from)?;
        }
        Ok(())
    }

    /// Lists the files in `dir` in byte order, with those that exist only as overrides.
    fn files_in(&mut self, dir: &Path) -> BTreeSet<PathBuf> {
        let mut files = BTreeSet::new();
        match fs::read_dir(dir) {
            Ok(entries) => {
                let paths = entries.flatten().map(|entry| entry.path());
                files.extend(paths.filter(|path| !path.is_dir()));
            }
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                self.config.add_unread(UnreadSource::new(
                    UnreadKind::PermissionDenied,
                    dir.display().to_string(),
                    "only root may list it",
                ));
            }
            Err(_) if self.config.missing_dirs.iter().any(|known| known == dir) => {}
            Err(_) => self.config.missing_dirs.push(dir.to_owned()),
        }

        for (path, content) in self.overrides {
            if content.is_some() && path.parent() == Some(dir) {
                files.insert(path.to_path_buf());
            }
        }
        files
    }

    /// Compiles the current value of `LOCAL_CONFIG_DIR_EXCLUDE_REGEXP`.
    fn exclusions(&mut self) -> Result<Exclusions> {
        const KNOB: &str = knob::LOCAL_CONFIG_DIR_EXCLUDE_REGEXP;
        let pattern = if self.config.winning_assignment(KNOB).is_some() {
            self.source_knob(KNOB)?
        } else {
            Some(default_exclusions(self.config.release()))
        };
        let Some(pattern) = pattern else {
            return Ok(Exclusions::None);
        };

        let Ok(regex) = Regex::new(&pattern) else {
            let reason = format!("only HTCondor can evaluate the regular expression in {KNOB}");
            return Ok(Exclusions::Unknown(Unresolved::unknown(reason)));
        };
        Ok(Exclusions::Matching(regex))
    }

    /// Reads the files of `LOCAL_CONFIG_FILE`. If one of them changes that knob, reading goes on
    /// with the new list, less the files that were already read.
    fn read_local_config_files(&mut self) -> Result<()> {
        const KNOB: &str = knob::LOCAL_CONFIG_FILE;
        let presence = self.presence_of_local_files()?;
        let mut list = self.source_knob(KNOB)?.unwrap_or_default();
        let mut waiting = files_or_command(&list);
        let mut done = BTreeSet::new();

        while let Some(file) = waiting.pop_front() {
            let from = self.position_of_knob(KNOB);
            self.read_file(Path::new(&file), presence, &from)?;
            done.insert(file);

            if let Some(latest) = self.source_knob(KNOB)?
                && latest != list
            {
                list = latest;
                waiting = files_or_command(&list);
                waiting.retain(|file| !done.contains(file));
            }
        }
        Ok(())
    }

    /// Reads `USER_CONFIG_FILE` if this user owns the config. Only the daemons of a personal pool
    /// read that file.
    fn read_user_config_file(&mut self, root: &Path) -> Result<()> {
        let Some(home) = accounts::home_if_owner_of(root) else {
            return Ok(());
        };
        if self.config.builtins.is_offline() {
            return Ok(());
        }
        let Some(name) = self.source_knob(knob::USER_CONFIG_FILE)? else {
            return Ok(());
        };

        let file = home.join(".condor").join(name);
        let from = self.position_of_knob(knob::USER_CONFIG_FILE);
        self.read_file(&file, Presence::Optional, &from)
    }

    /// Returns the path of the file that lists this program's persistent settings.
    fn persistent_config_index(&mut self) -> Result<Option<String>> {
        let subsystem = self.config.scope.subsystem;
        let dir = self.source_knob(knob::PERSISTENT_CONFIG_DIR)?;
        let default_file = dir.map(|dir| format!("{dir}/.config.{subsystem}"));
        let named_file = self.source_knob(&format!("{subsystem}_CONFIG"))?;
        Ok(named_file.or(default_file))
    }
}

fn list_items(list: &str) -> impl Iterator<Item = &str> {
    list.split(is_list_separator)
        .filter(|item| !item.is_empty())
}

/// Splits a value of `LOCAL_CONFIG_FILE` into files. A command stays whole, with its arguments.
fn files_or_command(list: &str) -> VecDeque<String> {
    if locate::is_command(list) {
        VecDeque::from([list.to_owned()])
    } else {
        list_items(list).map(str::to_owned).collect()
    }
}

/// Builds a pattern for the file names that `release` skips in a config directory by default.
fn default_exclusions(release: Release) -> String {
    let extensions: Vec<&str> = EXCLUDED_EXTENSIONS
        .iter()
        .filter(|(since, _)| release >= *since)
        .map(|(_, extensions)| *extensions)
        .collect();
    format!(r"^[.#]|~$|\.({})$", extensions.join("|"))
}
