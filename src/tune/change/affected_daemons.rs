//! Which programs read the lines that a change writes, and when they will.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::BeforeAfter;
use super::relocation::Relocation;
use crate::htcondor::config::{Config, Expander, Unresolved};
use crate::htcondor::knob;

/// The programs that start for each job or command, and read the config then.
const SHORT_LIVED_PROGRAMS: [&str; 5] = ["shadow", "submit", "dagman", "tools", "gridmanager"];

/// When a program reads the changed lines. The variants sort from the soonest to the latest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[serde(into = "&'static str")]
pub enum ReadTime {
    #[strum(serialize = "now, by a restart")]
    Restart,
    #[strum(serialize = "now, by a reconfig")]
    Reconfig,
    #[strum(serialize = "at its next reconfig")]
    NextReconfig,
    #[strum(serialize = "from the next to start")]
    NextStart,
}

/// A program that reads some of the changed lines.
#[derive(Clone, Debug, Serialize)]
pub struct AffectedDaemon {
    /// The program's name in lower case.
    pub daemon: String,
    pub when: ReadTime,
    pub knobs: Vec<String>,
}

/// Lists the programs that read the managed file's lines with `changed_names`, the soonest first.
///
/// `relocation` names the schedd and the daemons that the change restarts, if any.
pub fn list(
    changed_names: &BTreeSet<String>,
    configs: BeforeAfter<&Config>,
    relocation: &Relocation,
) -> Vec<AffectedDaemon> {
    let daemon_list = DaemonList::of(configs.after, &relocation.schedd);
    let mut knobs_by_reader: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for line_name in changed_names {
        if leaves_the_value_as_it_is(line_name, configs) {
            continue;
        }
        for reader in daemon_list.readers_of(line_name) {
            let knobs = knobs_by_reader.entry(reader).or_default();
            knobs.push(knob::base_name(line_name).to_owned());
        }
    }

    let mut affected = Vec::new();
    for (daemon, knobs) in knobs_by_reader {
        let when = read_time(&daemon, relocation);
        affected.push(AffectedDaemon {
            daemon,
            when,
            knobs,
        });
    }
    affected.sort_by_key(|daemon| daemon.when);
    affected
}

/// The daemons of a config: those in `DAEMON_LIST`, and the schedd that is being changed.
struct DaemonList<'a> {
    config: &'a Config,
    schedd: &'a str,
    /// In lower case.
    names: BTreeSet<String>,
}

impl<'a> DaemonList<'a> {
    fn of(config: &'a Config, schedd: &'a str) -> Self {
        let mut names: BTreeSet<String> = config
            .list(knob::DAEMON_LIST)
            .iter()
            .map(|name| name.to_ascii_lowercase())
            .collect();
        names.insert(schedd.to_ascii_lowercase());
        Self {
            config,
            schedd,
            names,
        }
    }

    /// Lists the programs that read the line with this name, which may have a prefix.
    fn readers_of(&self, line_name: &str) -> Vec<String> {
        let daemons = self.names.iter().cloned();
        match line_name.split_once('.') {
            Some(("SCHEDD", _)) => daemons.filter(|name| self.is_a_schedd(name)).collect(),
            Some((prefix, _)) => vec![prefix.to_ascii_lowercase()],
            None => daemons
                .chain(SHORT_LIVED_PROGRAMS.map(str::to_owned))
                .filter(|program| self.reads(program, line_name))
                .collect(),
        }
    }

    /// Whether `program` reads a knob. Any program may read a knob that is not in the catalogue.
    fn reads(&self, program: &str, knob_name: &str) -> bool {
        let Some(knob) = knob::find(knob_name) else {
            return true;
        };
        knob.is_read_by_program(&program.replace('_', "-"))
            || (self.is_a_schedd(program) && knob.is_read_by_program("schedd"))
    }

    fn is_a_schedd(&self, name: &str) -> bool {
        name.eq_ignore_ascii_case(self.schedd) || self.config.is_a_schedd(name)
    }
}

fn read_time(daemon: &str, relocation: &Relocation) -> ReadTime {
    let listed_name = daemon.to_ascii_uppercase();
    if relocation.daemons_to_stop.contains(&listed_name) {
        ReadTime::Restart
    } else if listed_name == relocation.schedd {
        ReadTime::Reconfig
    } else if SHORT_LIVED_PROGRAMS.contains(&daemon) {
        ReadTime::NextStart
    } else {
        ReadTime::NextReconfig
    }
}

/// Whether the changed line with this name only repeats the value that its knob has without it.
fn leaves_the_value_as_it_is(name: &str, configs: BeforeAfter<&Config>) -> bool {
    // A line with a prefix could hide any value.
    if name.contains('.') {
        return false;
    }
    let Ok(before) = value_of_unprefixed_name(configs.before, name) else {
        return false;
    };
    let Ok(after) = value_of_unprefixed_name(configs.after, name) else {
        return false;
    };
    knob::same_value(name, before.as_deref(), after.as_deref())
}

/// Expands the line that sets `name` without a prefix, or else the knob's default. `None` means
/// that the knob is not set.
fn value_of_unprefixed_name(config: &Config, name: &str) -> Result<Option<String>, Unresolved> {
    let mut expander = Expander::best_guess(config);
    let has_a_line = config
        .assignments_to(name)
        .iter()
        .any(|line| line.name.eq_ignore_ascii_case(name));
    if has_a_line {
        return expander.value_of_exact_name(name).map(Some);
    }
    match knob::find(name).and_then(|knob| knob.default_text_in(config.release())) {
        Some(default) => expander.expand(default).map(Some),
        None => Ok(None),
    }
}
