//! Taking the names of users, hosts and files out of a recording, for sharing it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::recording::Record;
use super::sources;
use crate::htcondor::config::{KnobValues, Origin};
use crate::htcondor::handler::HandlerKind;
use crate::htcondor::knob::Knob;
use crate::htcondor::{Counters, knob};
use crate::os::host::Fact;
use crate::os::host::mounts::Mount;

pub const REMOVED: &str = "(redacted)";
const DEBUG_FLAGS: &str = "d_all d_always d_any d_audit d_cat d_category d_command d_config \
                           d_daemoncore d_error d_fds d_fulldebug d_hostname d_job d_load \
                           d_machine d_match d_network d_pid d_priv d_procfamily d_protocol \
                           d_security d_stats d_status d_sub_second d_syscalls d_timestamp";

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
            Record::Settings(knob_values) => self.knob_values(knob_values),
            Record::Earlier(earlier) => earlier
                .iter_mut()
                .for_each(|counters| self.counters(counters)),
            Record::Sample(sample) => sources::all()
                .iter()
                .for_each(|source| source.redact(sample, self)),
        }
    }

    pub(super) fn user(&mut self, name: &str) -> String {
        stand_in(
            &mut self.users,
            "user",
            name.split('@').next().unwrap_or(name),
        )
    }

    pub(super) fn path_text(&mut self, path: &str) -> String {
        let parts = path.split('/').map(|part| {
            if part.is_empty() {
                String::new()
            } else {
                stand_in(&mut self.path_parts, "p", part)
            }
        });
        parts.collect::<Vec<_>>().join("/")
    }

    pub(super) fn path(&mut self, path: &Path) -> PathBuf {
        self.path_text(&path.to_string_lossy()).into()
    }

    fn knob_values(&mut self, knob_values: &mut KnobValues) {
        for setting in &mut knob_values.knobs {
            let knob = knob::find(&setting.name);
            let running = setting.running.as_mut().map(|running| &mut running.value);
            for value in [&mut setting.value, &mut setting.default]
                .into_iter()
                .chain(running)
                .flatten()
            {
                match knob {
                    Some(knob) if knob.kind.is_path() => *value = self.path_text(value),
                    Some(knob) if is_harmless(value, knob) => {}
                    Some(_) => *value = REMOVED.to_owned(),
                    None => *value = self.path_text(value),
                }
            }
            setting
                .unresolved
                .iter_mut()
                .for_each(|reason| *reason = REMOVED.to_owned());
            for assignment in &mut setting.assignments {
                assignment.name = setting.name.clone();
                assignment.text = format!("{} = {REMOVED}", setting.name);
                if let Origin::File { file, template, .. } = &mut assignment.origin {
                    *template = template.take().map(|_| REMOVED.into());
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
        counters
            .handlers
            .retain(|name, _| match HandlerKind::of(name) {
                Some(HandlerKind::Command) => true,
                Some(HandlerKind::Timer) => !name.contains(char::is_numeric),
                _ => false,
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
        let known = [
            "condor_submit",
            "condor_q",
            "condor_dagman",
            "condor_shadow",
            "condor_schedd",
        ];
        if known.contains(&name) {
            name.to_owned()
        } else {
            self.path_text(name)
        }
    }

    pub(super) fn mount(&mut self, mount: &mut Mount) {
        mount.point = self.path(&mount.point);
        // Any program can give itself a name here.
        if mount.fs_type.starts_with("fuse.") && !mount.is_on_the_network() {
            mount.fs_type = "fuse".to_owned();
        }
        if let Some((server, export)) = mount.source.split_once(":/") {
            mount.source = format!("{}:/{}", self.path_text(server), self.path_text(export));
        } else if !["/dev/ram", "/dev/zram"]
            .iter()
            .any(|memory| mount.source.starts_with(memory))
        {
            mount.source = self.path_text(&mount.source);
        }
    }
}

/// Whether every word of a value is a number, a word of HTCondor's, or part of the knob's own
/// default.
fn is_harmless(value: &str, knob: &Knob) -> bool {
    const KNOWN: [&str; 18] = [
        "true", "false", "b", "k", "kb", "m", "mb", "g", "gb", "sec", "min", "hr", "hour", "day",
        "wk", "week", "max", "quantize",
    ];
    let words = |text: &str| -> Vec<String> {
        let words = text
            .split(|next: char| " \t:,()*+-{}!|$".contains(next))
            .filter(|word| !word.is_empty());
        words.map(str::to_ascii_lowercase).collect()
    };
    let defaults: Vec<String> = knob
        .defaults
        .iter()
        .flat_map(|default| &default.value)
        .flat_map(|text| words(text))
        .collect();
    words(value).iter().all(|word| {
        let unit = word.trim_start_matches(|next: char| next.is_ascii_digit() || next == '.');
        let is_an_amount =
            word[..word.len() - unit.len()].parse::<f64>().is_ok() && unit.is_empty();
        is_an_amount
            || KNOWN.contains(&unit)
            || defaults.contains(word)
            || DEBUG_FLAGS.split(' ').any(|flag| flag == word)
    })
}

/// Only a reason that says what privilege was lacking is kept. Any other may quote the site.
pub fn blank_reason<T>(fact: &mut Fact<T>) -> Option<&mut T> {
    if let Err(reason) = fact {
        *reason = if reason.contains("needs root") {
            "needs root"
        } else {
            "the reason was redacted"
        }
        .to_owned();
    }
    fact.as_mut().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    /// Made of HTCondor's or the kernel's own words, never of the site's.
    const NOT_THE_SITES: [&str; 7] = [
        "knobs//name",
        "/device",
        "/fs_type",
        "disk/name",
        "disk/drives/",
        "/call",
        "errors//log",
    ];

    fn pointers_to_text(value: &Value, pointer: &str, found: &mut Vec<String>) {
        match value {
            Value::String(_) => found.push(pointer.to_owned()),
            Value::Array(items) => {
                items.iter().enumerate().for_each(|(at, item)| {
                    pointers_to_text(item, &format!("{pointer}/{at}"), found)
                });
            }
            Value::Object(fields) => {
                fields.iter().for_each(|(name, field)| {
                    pointers_to_text(field, &format!("{pointer}/{name}"), found)
                });
            }
            _ => {}
        }
    }

    #[test]
    fn a_sites_word_in_any_text_field_is_taken_out() {
        let mut tried = std::collections::HashSet::new();
        let mut kept = Vec::new();
        for line in include_str!("../../../assets/demo.jsonl").lines().skip(1) {
            let record: Value = serde_json::from_str(line).unwrap();
            let mut pointers = Vec::new();
            pointers_to_text(&record, "", &mut pointers);
            for pointer in pointers {
                let field = pointer.replace(|next: char| next.is_ascii_digit(), "");
                if NOT_THE_SITES.iter().any(|ending| field.ends_with(ending))
                    || !tried.insert(field.clone())
                {
                    continue;
                }
                let mut planted = record.clone();
                *planted.pointer_mut(&pointer).unwrap() = "secretsite".into();
                // A field that takes only certain words refuses it here.
                let Ok(mut planted) = serde_json::from_value::<Record>(planted) else {
                    continue;
                };
                Redactor::default().redact(&mut planted);
                if serde_json::to_string(&planted)
                    .unwrap()
                    .contains("secretsite")
                {
                    kept.push(field);
                }
            }
        }
        assert!(tried.len() > 20);
        assert_eq!(kept, [""; 0]);
    }

    #[test]
    fn only_amounts_switches_and_htcondors_own_words_are_kept() {
        let is_kept = |name, value| is_harmless(value, knob::find(name).unwrap());
        for (name, value) in [
            ("MAX_SCHEDD_LOG", "10 Mb"),
            ("CONDOR_FSYNC", "False"),
            ("SCHEDD_DEBUG", "D_PID D_COMMAND:2"),
        ] {
            assert!(is_kept(name, value), "{value}");
        }
        for (name, value) in [
            ("DAGMAN_DEFAULT_NODE_LOG", "secretsite.nodes.log"),
            ("MAX_JOBS_RUNNING", "2 * secretsite"),
            ("SCHEDD_DEBUG", "D_SECRETSITE"),
            ("SCHEDD_DEBUG", "10.1.2.3"),
        ] {
            assert!(!is_kept(name, value), "{value}");
        }
    }
}
