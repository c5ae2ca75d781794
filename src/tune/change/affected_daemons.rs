//! Which programs a change reaches, and when.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Sides;
use crate::htcondor::config::{Config, Expander};
use crate::htcondor::knob;

/// These start afresh for each job or command, and read the config then.
const SHORT_LIVED: [&str; 5] = ["shadow", "submit", "dagman", "tools", "gridmanager"];

/// The soonest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&'static str")]
pub enum When {
    Restart,
    Reconfig,
    NextReconfig,
    NextStart,
}

impl From<When> for &'static str {
    fn from(when: When) -> Self {
        match when {
            When::Restart => "now, by a restart",
            When::Reconfig => "now, by a reconfig",
            When::NextReconfig => "at its next reconfig",
            When::NextStart => "from the next to start",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Affected {
    pub daemon: String,
    pub when: When,
    pub knobs: Vec<String>,
}

/// `lines` are the names, with their prefixes, that change in the managed file.
pub fn of(
    lines: &BTreeSet<String>,
    configs: Sides<&Config>,
    schedd: &str,
    restarted: &[String],
) -> Vec<Affected> {
    let config = configs.after;
    let mut listed: BTreeSet<String> = config
        .list(knob::DAEMON_LIST)
        .iter()
        .map(|name| name.to_ascii_lowercase())
        .collect();
    listed.insert(schedd.to_ascii_lowercase());
    let is_schedd = |name: &String| name.eq_ignore_ascii_case(schedd) || config.is_a_schedd(name);
    let mut reached: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for line in lines
        .iter()
        .filter(|line| !only_repeats_a_value(line, configs))
    {
        let base = knob::base_name(line);
        let readers: Vec<String> = match (line.split_once('.'), knob::find(base)) {
            (Some((prefix, _)), _) if prefix != "SCHEDD" => vec![prefix.to_ascii_lowercase()],
            (Some(_), _) => listed
                .iter()
                .filter(|name| is_schedd(name))
                .cloned()
                .collect(),
            (None, knob) => {
                let reads = |name: &String| {
                    knob.is_none_or(|knob| {
                        knob.concerns(&name.replace('_', "-"))
                            || is_schedd(name) && knob.concerns("schedd")
                    })
                };
                listed
                    .iter()
                    .cloned()
                    .chain(SHORT_LIVED.map(str::to_owned))
                    .filter(reads)
                    .collect()
            }
        };
        readers
            .into_iter()
            .for_each(|reader| reached.entry(reader).or_default().push(base.to_owned()));
    }
    let when = |daemon: &str| match daemon.to_ascii_uppercase() {
        name if restarted.contains(&name) => When::Restart,
        name if name == schedd => When::Reconfig,
        _ if SHORT_LIVED.contains(&daemon) => When::NextStart,
        _ => When::NextReconfig,
    };
    let mut affected: Vec<Affected> = reached
        .into_iter()
        .map(|(daemon, knobs)| Affected {
            when: when(&daemon),
            daemon,
            knobs,
        })
        .collect();
    affected.sort_by_key(|affected| affected.when);
    affected
}

/// With a prefix, the value that the line hides could be any.
fn only_repeats_a_value(name: &str, configs: Sides<&Config>) -> bool {
    let Sides { before, after } = configs.map(|config| {
        let default =
            knob::find(name).and_then(|knob| knob.default_in(config.release())?.value.clone());
        let is_written = config
            .contenders(name)
            .iter()
            .any(|line| line.name.eq_ignore_ascii_case(name));
        if is_written {
            Expander::hopeful(config).assigned(name).ok()
        } else {
            default
        }
    });
    !name.contains('.') && knob::same(name, before.as_deref(), after.as_deref())
}
