//! Taking the names of users, hosts and files out of a recording, for sharing it.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use super::{Sample, recording::Record};
use crate::{
    condor::Counters,
    config::{Origin, Settings},
    host::Fact,
    knob::{self, Kind},
};

const REMOVED: &str = "(redacted)";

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
            Record::Sample(sample) => self.sample(sample),
        }
    }

    fn user(&mut self, name: &str) -> String {
        stand_in(&mut self.users, "user", name.split('@').next().unwrap_or(name))
    }

    fn path_text(&mut self, path: &str) -> String {
        let parts = path
            .split('/')
            .map(|part| if part.is_empty() { String::new() } else { stand_in(&mut self.path_parts, "p", part) });
        parts.collect::<Vec<_>>().join("/")
    }

    fn path(&mut self, path: &Path) -> PathBuf {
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

    fn counters(&mut self, counters: &mut Counters) {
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

    fn sample(&mut self, sample: &mut Sample) {
        // Taken apart in full, so that a new field cannot be forgotten here.
        let Sample {
            trouble,
            counters,
            process,
            waits,
            places,
            queue,
            daemon_log,
            notices,
            dags,
            time: _,
            state: _,
            probe: _,
            writeback_delay: _,
            is_remote: _,
        } = sample;
        trouble.iter_mut().for_each(|trouble| *trouble = "the schedd gave no answer".to_owned());
        counters.iter_mut().for_each(|counters| self.counters(counters));
        blank_reason(process);
        blank_reason(daemon_log);
        for (wait, _) in blank_reason(waits).into_iter().flat_map(|waits| &mut waits.spent) {
            wait.path = wait.path.as_deref().map(|path| self.path_text(path));
            wait.owner = wait.owner.as_deref().map(|owner| self.user(owner));
        }
        for place in places {
            place.path = self.path(&place.path);
            if let Some(volume) = blank_reason(&mut place.volume) {
                (volume.path, volume.mount.point) = (self.path(&volume.path), self.path(&volume.mount.point));
                if !["/dev/ram", "/dev/zram"].iter().any(|memory| volume.mount.source.starts_with(memory)) {
                    volume.mount.source = self.path_text(&volume.mount.source);
                }
            }
        }
        if let Some(queue) = blank_reason(queue) {
            for log in &mut queue.logs {
                log.path = self.path_text(&log.path).into();
                log.owner = log.owner.as_deref().map(|owner| self.user(owner).into());
            }
            for (owner, _) in queue.census.iter_mut().flat_map(|census| &mut census.largest_owner) {
                *owner = self.user(owner);
            }
        }
        notices.iter_mut().for_each(|notice| notice.line = REMOVED.to_owned());
        for dag in dags {
            dag.owner = dag.owner.as_deref().map(|owner| self.user(owner));
            blank_reason(&mut dag.progress);
        }
    }
}

/// A reason of ours can quote a path, but nothing else of the site's.
fn blank_reason<T>(fact: &mut Fact<T>) -> Option<&mut T> {
    if let Err(reason) = fact
        && reason.starts_with("cannot read ")
    {
        *reason = "a file could not be read".to_owned();
    }
    fact.as_mut().ok()
}
