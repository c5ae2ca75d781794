//! The schedds that one config describes.

use std::collections::BTreeSet;

use super::Config;
use crate::htcondor::knob;

impl Config {
    /// Whether this entry of DAEMON_LIST runs condor_schedd.
    pub fn is_a_schedd(&self, name: &str) -> bool {
        self.likely(name)
            .is_some_and(|program| program.ends_with("condor_schedd"))
    }

    /// Our schedd's entry in DAEMON_LIST.
    pub fn schedd_name(&self) -> String {
        let Some(ours) = self
            .scope
            .local_name
            .as_ref()
            .map(|name| name.to_ascii_uppercase())
        else {
            return "SCHEDD".to_owned();
        };
        self.further_schedds()
            .into_iter()
            .find(|(_, local)| *local == ours)
            .map_or(ours, |(name, _)| name)
    }

    /// Of the schedds that the master starts, and of those that have a line that places a queue.
    pub fn local_names(&self) -> BTreeSet<String> {
        let names = self.entries.keys().filter_map(|name| {
            let (prefix, base) = name.split_once('.')?;
            (knob::places_the_queue(base) && prefix != "SCHEDD").then(|| prefix.to_owned())
        });
        names
            .chain(self.further_schedds().into_iter().map(|(_, local)| local))
            .collect()
    }

    /// The schedds in DAEMON_LIST besides the usual one, each with its local name. That is its
    /// entry's name, unless its arguments say another.
    fn further_schedds(&self) -> Vec<(String, String)> {
        let is_schedd = |name: &String| name != "SCHEDD" && self.is_a_schedd(name);
        let with_local_name = |name: String| {
            let arguments = self
                .likely(&format!("{name}_ARGS"))
                .unwrap_or_default()
                .replace('"', " ");
            let given = arguments
                .split_whitespace()
                .skip_while(|word| *word != "-local-name")
                .nth(1);
            let local = given.unwrap_or(&name).to_ascii_uppercase();
            (name, local)
        };
        self.list(knob::DAEMON_LIST)
            .into_iter()
            .filter(is_schedd)
            .map(with_local_name)
            .collect()
    }
}
