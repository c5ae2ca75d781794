//! Which sources make up a config, and in what order.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use anyhow::{Result, bail};
use regex_lite::Regex;

use super::lines::is_space;
use super::parser::{Place, Reader};
use super::{
    Builtins, Cause, Config, Expander, Origin, ProblemKind, Scope, Unread, Unresolved, builtins,
    condition, locate,
};
use crate::htcondor::knob;
use crate::htcondor::release::Release;
use crate::os;
use crate::os::host::accounts;

/// Detected anew after the files are read, whatever those say.
const REIMPOSED: [&str; 13] = [
    "HOSTNAME",
    "FULL_HOSTNAME",
    "SUBSYSTEM",
    "LOCALNAME",
    "USERNAME",
    "REAL_UID",
    "REAL_GID",
    "PID",
    "PPID",
    "IP_ADDRESS",
    "IP_ADDRESS_IS_IPV6",
    "IPV4_ADDRESS",
    "DETECTED_CPUS",
];

/// Files to read as if they had this content, or with `None` did not exist.
pub type Pretend<'a> = &'a [(&'a Path, Option<&'a str>)];

pub struct Request<'a> {
    pub root: &'a Path,
    pub scope: Scope,
    pub builtins: Arc<Builtins>,
    pub pretend: Pretend<'a>,
}

impl Request<'_> {
    /// Fails only past a limit. What HTCondor would reject is among the config's problems.
    pub fn read(self) -> Result<Config> {
        let config = Config {
            root: self.root.to_owned(),
            scope: self.scope,
            files: Vec::new(),
            folders: Vec::new(),
            absent: Vec::new(),
            folders_are_settled: false,
            problems: Vec::new(),
            directives: Vec::new(),
            builtins: self.builtins,
            entries: HashMap::new(),
            blind_spots: Vec::new(),
            assigned: 0,
        };
        let mut reader = Reader::new(config, self.pretend);
        reader.impose_identity();
        if !locate::is_only_environment(self.root) {
            reader.read_files(self.root)?;
        }
        reader.read_environment();
        REIMPOSED
            .iter()
            .for_each(|name| drop(reader.config.entries.remove(*name)));
        reader.impose_identity();
        reader.read_persistent_settings()?;
        for domain in ["UID_DOMAIN", "FILESYSTEM_DOMAIN"] {
            if reader.config.winner(domain).is_some() && reader.config.value(domain) == Ok(None) {
                reader.detect(domain, "$(FULL_HOSTNAME)");
            }
        }
        reader.use_automatic_templates()?;
        Ok(reader.config)
    }
}

impl Reader<'_> {
    fn impose_identity(&mut self) {
        let Scope {
            subsystem,
            local_name,
        } = self.config.scope.clone();
        self.detect("SUBSYSTEM", subsystem);
        self.detect("LOCALNAME", local_name.as_deref().unwrap_or(subsystem));
    }

    fn detect(&mut self, name: &str, value: &str) {
        self.config.assign(
            name,
            &format!("{name} = {value}"),
            Ok(value.to_owned()),
            Origin::Detected,
        );
    }

    fn read_files(&mut self, root: &Path) -> Result<()> {
        self.detect("CONFIG_ROOT", &os::files::folder_of(root).to_string_lossy());
        self.read_source(root, true, &Place::top(Origin::at(&root.into(), 0)))?;
        let folders = self.steering(knob::LOCAL_CONFIG_DIR)?;
        self.read_folders(folders.as_deref())?;
        self.read_local_files()?;
        let later_folders = self.steering(knob::LOCAL_CONFIG_DIR)?;
        self.config.folders_are_settled = later_folders == folders;
        if later_folders != folders {
            self.read_folders(later_folders.as_deref())?;
        }
        // Only a personal pool's daemons read the user's file.
        if let Some(home) =
            accounts::home_if_owner_of(root).filter(|_| !self.config.builtins.is_offline())
        {
            let name = self.steering(knob::USER_CONFIG_FILE)?;
            name.iter().try_for_each(|name| {
                self.read_listed(
                    &home.join(".condor").join(name),
                    knob::USER_CONFIG_FILE,
                    false,
                )
            })?;
        }
        Ok(())
    }

    /// A knob that decides what is read next. `None` also stands for a default that is not at hand.
    fn steering(&mut self, name: &str) -> Result<Option<String>> {
        match Expander::hopeful(&self.config).value(name) {
            Ok(value) => Ok(value),
            Err(why) if why.cause == Cause::Runaway => bail!(why),
            Err(why) => {
                if let Some(winner) = self.config.winner(name) {
                    let reason = format!(
                        "the sources that {name} decides at {}: {why}",
                        winner.origin
                    );
                    self.config.note_unread(Unread::Source, reason);
                }
                Ok(None)
            }
        }
    }

    fn flag(&mut self, name: &str, default: bool) -> Result<bool> {
        Ok(self
            .steering(name)?
            .map_or(default, |text| !text.trim().starts_with(['f', 'F', '0'])))
    }

    fn place_of(&self, knob: &str) -> Place {
        Place::top(
            self.config
                .winner(knob)
                .map(|winner| winner.origin.clone())
                .unwrap_or_default(),
        )
    }

    fn read_listed(&mut self, source: &Path, knob: &str, required: bool) -> Result<()> {
        self.read_source(source, required, &self.place_of(knob))
    }

    fn read_folders(&mut self, list: Option<&str>) -> Result<()> {
        let required = self.flag(knob::REQUIRE_LOCAL_CONFIG_FILE, true)?;
        for folder in items(list.unwrap_or("")).map(Path::new) {
            self.config.folders.retain(|earlier| earlier != folder);
            self.config.folders.push(folder.to_owned());
            let mut place = self.place_of(knob::LOCAL_CONFIG_DIR);
            let excluded = self.exclusions()?.inspect_err(|why| {
                place.live = Err(why.clone());
                self.config.note_unread(
                    Unread::Source,
                    format!("files in {}: {why}", folder.display()),
                );
            });
            for file in self.list(folder) {
                let name = file.file_name().unwrap_or_default().to_string_lossy();
                if !excluded.as_ref().is_ok_and(|pattern| {
                    pattern
                        .as_ref()
                        .is_some_and(|pattern| pattern.is_match(&name))
                }) {
                    self.read_source(&file, required, &place)?;
                }
            }
        }
        Ok(())
    }

    /// The files of a folder, in byte order.
    fn list(&mut self, folder: &Path) -> BTreeSet<PathBuf> {
        let entries = fs::read_dir(folder).inspect_err(|error| {
            if error.kind() == io::ErrorKind::PermissionDenied {
                self.config.note_unread(
                    Unread::Forbidden,
                    format!("{}, which only root may list", folder.display()),
                );
            }
        });
        let paths = entries
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let mut files: BTreeSet<PathBuf> = paths.filter(|path| !path.is_dir()).collect();
        for (path, content) in self.pretend {
            if content.is_some() && path.parent() == Some(folder) {
                files.insert(path.to_path_buf());
            }
        }
        files
    }

    fn exclusions(&mut self) -> Result<Result<Option<Regex>, Unresolved>> {
        const KNOB: &str = knob::LOCAL_CONFIG_DIR_EXCLUDE_REGEXP;
        let pattern = match self.config.winner(KNOB) {
            Some(_) => self.steering(KNOB)?,
            None => Some(default_exclusions(self.config.release())),
        };
        let compiled = pattern.map(|pattern| Regex::new(&pattern)).transpose();
        Ok(compiled
            .map_err(|_| Unresolved::unknown(format!("only HTCondor can match this {KNOB}"))))
    }

    /// A file may change the list, which is then followed, less what has been read.
    fn read_local_files(&mut self) -> Result<()> {
        const KNOB: &str = knob::LOCAL_CONFIG_FILE;
        let required = self.flag(knob::REQUIRE_LOCAL_CONFIG_FILE, true)?;
        let sources_of = |list: &str| -> Vec<String> {
            if locate::is_command(list) {
                vec![list.to_owned()]
            } else {
                items(list).map(str::to_owned).collect()
            }
        };
        let mut list = self.steering(KNOB)?.unwrap_or_default();
        let mut waiting = sources_of(&list).into_iter();
        let mut done = BTreeSet::new();
        while let Some(source) = waiting.next() {
            self.read_listed(Path::new(&source), KNOB, required)?;
            done.insert(source);
            if let Some(changed) = self.steering(KNOB)?.filter(|latest| *latest != list) {
                list = changed;
                waiting = sources_of(&list)
                    .into_iter()
                    .filter(|source| !done.contains(source))
                    .collect::<Vec<_>>()
                    .into_iter();
            }
        }
        Ok(())
    }

    fn read_environment(&mut self) {
        let builtins = self.config.builtins.clone();
        for (name, value) in builtins.knobs_in_environment() {
            let value = value.trim_start_matches(is_space);
            let raw = match self.config.entries.contains_key(&name.to_ascii_uppercase()) {
                true => Expander::new(&self.config).own_references(name, value),
                false => Ok(value.to_owned()),
            };
            self.config.assign(
                name,
                &format!("_CONDOR_{name}={value}"),
                raw,
                Origin::Environment,
            );
        }
    }

    /// What `condor_config_val -set` left behind.
    fn read_persistent_settings(&mut self) -> Result<()> {
        if !self.flag(knob::ENABLE_PERSISTENT_CONFIG, false)? {
            return Ok(());
        }
        let subsystem = self.config.scope.subsystem;
        let in_folder = self
            .steering(knob::PERSISTENT_CONFIG_DIR)?
            .map(|folder| format!("{folder}/.config.{subsystem}"));
        let Some(index) = self.steering(&format!("{subsystem}_CONFIG"))?.or(in_folder) else {
            let (place, message) = (
                self.place_of(knob::ENABLE_PERSISTENT_CONFIG),
                "persistent config is on, and has no folder",
            );
            self.report(
                ProblemKind::Fatal,
                &place,
                "",
                message.to_owned(),
                "Set PERSISTENT_CONFIG_DIR.",
            );
            return Ok(());
        };
        self.read_listed(Path::new(&index), knob::ENABLE_PERSISTENT_CONFIG, false)?;
        for name in items(
            &self
                .steering(knob::RUNTIME_CONFIG_ADMIN)?
                .unwrap_or_default(),
        ) {
            self.read_listed(
                Path::new(&format!("{index}.{name}")),
                knob::RUNTIME_CONFIG_ADMIN,
                true,
            )?;
        }
        Ok(())
    }

    fn use_automatic_templates(&mut self) -> Result<()> {
        let names = self
            .config
            .entries
            .keys()
            .chain(self.config.builtins.names());
        let triggers: BTreeSet<String> = names
            .filter(|name| name.starts_with("AUTO_USE_"))
            .cloned()
            .collect();
        for trigger in triggers {
            let Some((category, template)) = trigger["AUTO_USE_".len()..].split_once('_') else {
                continue;
            };
            let live = self.config.value(&trigger).and_then(|text| {
                text.map_or(Ok(false), |text| condition::test(&self.config, &text))
            });
            if live
                .as_ref()
                .map_or_else(|why| why.cause == Cause::Unknown, |live| *live)
            {
                let place = Place {
                    live,
                    ..self.place_of(&trigger)
                };
                self.use_template(
                    &format!("{category}:{template}"),
                    "",
                    &place,
                    ProblemKind::Misread,
                )?;
            }
        }
        if self.config.builtins.is_offline() {
            for name in builtins::automatically_set() {
                if let Some(entry) = self.config.entries.get_mut(name) {
                    entry.raw = Err(Unresolved::unknown(
                        "some releases add to it through a built-in template",
                    ));
                }
            }
        }
        Ok(())
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(|next| next == ',' || is_space(next))
        .filter(|item| !item.is_empty())
}

fn default_exclusions(release: Release) -> String {
    let endings = [
        (Release(0, 0, 0), "rpmsave|rpmnew"),
        (Release(8, 2, 7), "dpkg-old|dpkg-dist|cfsaved"),
        (Release(8, 5, 7), "pl|py|sh"),
    ];
    let known: Vec<&str> = endings
        .iter()
        .filter(|(since, _)| release >= *since)
        .map(|(_, endings)| *endings)
        .collect();
    format!(r"^[.#]|~$|\.({})$", known.join("|"))
}
