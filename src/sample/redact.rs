//! Taking the names of users, hosts and files out of a recording, for sharing it.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use super::{recording::Record, sources};
use crate::{
    condor::Counters,
    config::{Origin, Settings},
    host::{Fact, mounts::Mount},
    knob::{self, Kind},
};

pub const REMOVED: &str = "(redacted)";

/// The same name always gets the same stand-in, so what shares a folder or an owner still does.
#[derive(Default)]
pub struct Redactor {
    users: HashMap<String, usize>,
    path_parts: HashMap<String, usize>,
}

fn stand_in(known: &mut HashMap<String, usize>, kind: &str, name: &str) -> String {
    let next = known.len() + 1;
    format!("{kind}{}", known.entry(name.to_owned()).or_insert(next))
}

impl Redactor {
    pub fn redact(&mut self, record: &mut Record) {
        match record {
            Record::Settings(settings) => self.settings(settings),
            Record::Earlier(earlier) => earlier.iter_mut().for_each(|counters| self.counters(counters)),
            Record::Sample(sample) => sources::all().iter().for_each(|source| source.redact(sample, self)),
        }
    }

    pub(super) fn user(&mut self, name: &str) -> String {
        stand_in(&mut self.users, "user", name.split('@').next().unwrap_or(name))
    }

    pub(super) fn path_text(&mut self, path: &str) -> String {
        let parts = path
            .split('/')
            .map(|part| if part.is_empty() { String::new() } else { stand_in(&mut self.path_parts, "p", part) });
        parts.collect::<Vec<_>>().join("/")
    }

    pub(super) fn path(&mut self, path: &Path) -> PathBuf {
        self.path_text(&path.to_string_lossy()).into()
    }

    fn settings(&mut self, settings: &mut Settings) {
        for setting in &mut settings.knobs {
            let knob = knob::find(&setting.name);
            let running = setting.running.as_mut().map(|running| &mut running.value);
            for value in [&mut setting.value, &mut setting.default].into_iter().chain(running).flatten() {
                let is_plain =
                    || value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_ :,.()*+-{}!".contains(&byte));
                match knob.map(|knob| knob.kind) {
                    None | Some(Kind::File | Kind::Folder) => *value = self.path_text(value),
                    Some(_) if is_plain() => {}
                    Some(_) => *value = REMOVED.to_owned(),
                }
            }
            setting.unresolved.iter_mut().for_each(|reason| *reason = REMOVED.to_owned());
            for assignment in &mut setting.assignments {
                assignment.name = setting.name.clone();
                assignment.text = format!("{} = {REMOVED}", setting.name);
                if let Origin::File { file, .. } = &mut assignment.origin {
                    *file = self.path(file).into();
                }
            }
        }
    }

    pub(super) fn counters(&mut self, counters: &mut Counters) {
        counters.name = "schedd".to_owned();
        if let Some(users) = &mut counters.users {
            for (user, seconds) in std::mem::take(users) {
                *users.entry(self.user(&user)).or_default() += seconds;
            }
        }
        // The name of a socket's handler can hold its peer's name or address.
        counters.handlers.retain(|name, _| {
            name.starts_with("Command_") || name.starts_with("Timer_") && !name.contains(char::is_numeric)
        });
    }

    pub(super) fn optional_user(&mut self, name: &mut Option<String>) {
        *name = name.as_deref().map(|name| self.user(name));
    }

    pub(super) fn optional_path(&mut self, path: &mut Option<String>) {
        *path = path.as_deref().map(|path| self.path_text(path));
    }

    /// HTCondor's own programs keep their names.
    pub(super) fn program(&mut self, name: &str) -> String {
        let known = ["condor_submit", "condor_q", "condor_dagman", "condor_shadow", "condor_schedd"];
        if known.contains(&name) { name.to_owned() } else { self.path_text(name) }
    }

    pub(super) fn mount(&mut self, mount: &mut Mount) {
        mount.point = self.path(&mount.point);
        if let Some((server, export)) = mount.source.split_once(":/") {
            mount.source = format!("{}:/{}", self.path_text(server), self.path_text(export));
        } else if !["/dev/ram", "/dev/zram"].iter().any(|memory| mount.source.starts_with(memory)) {
            mount.source = self.path_text(&mount.source);
        }
    }
}

/// A reason of ours can quote a path, but nothing else of the site's.
pub fn blank_reason<T>(fact: &mut Fact<T>) -> Option<&mut T> {
    if let Err(reason) = fact
        && reason.starts_with("cannot read ")
    {
        *reason = "a file could not be read".to_owned();
    }
    fact.as_mut().ok()
}
