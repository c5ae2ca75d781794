//! The schedds that one config describes.

use std::collections::BTreeSet;

use super::Config;
use crate::htcondor::knob;

/// The entry of the usual schedd in `DAEMON_LIST`, which is also the prefix that all schedds read.
const SCHEDD: &str = "SCHEDD";

/// A schedd in `DAEMON_LIST` besides the usual one. Both of its names are in upper case.
struct ExtraSchedd {
    /// Its entry in `DAEMON_LIST`.
    daemon_name: String,
    local_name: String,
}

impl Config {
    /// Says whether this entry of `DAEMON_LIST` runs `condor_schedd`.
    pub fn is_a_schedd(&self, daemon_name: &str) -> bool {
        self.best_guess(daemon_name)
            .is_some_and(|program| program.ends_with("condor_schedd"))
    }

    /// Returns the entry in `DAEMON_LIST` of the schedd that this config was read for.
    pub fn schedd_name(&self) -> String {
        let Some(local_name) = &self.scope.local_name else {
            return SCHEDD.to_owned();
        };
        let local_name = local_name.to_ascii_uppercase();
        for schedd in self.extra_schedds() {
            if schedd.local_name == local_name {
                return schedd.daemon_name;
            }
        }
        local_name
    }

    /// Returns the local names of the schedds that the master starts, and of those for which a
    /// prefixed line sets where the queue is.
    pub fn local_names(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for key in self.definitions.keys() {
            if let Some((prefix, base)) = key.split_once('.')
                && knob::sets_queue_location(base)
                && prefix != SCHEDD
            {
                names.insert(prefix.to_owned());
            }
        }
        for schedd in self.extra_schedds() {
            names.insert(schedd.local_name);
        }
        names
    }

    /// Lists the schedds in `DAEMON_LIST` besides the usual one.
    fn extra_schedds(&self) -> Vec<ExtraSchedd> {
        let mut schedds = Vec::new();
        for daemon_name in self.list(knob::DAEMON_LIST) {
            if daemon_name != SCHEDD && self.is_a_schedd(&daemon_name) {
                schedds.push(ExtraSchedd {
                    local_name: self.local_name_of(&daemon_name),
                    daemon_name,
                });
            }
        }
        schedds
    }

    /// Returns a daemon's local name: the `-local-name` in its arguments, or else its own name.
    fn local_name_of(&self, daemon_name: &str) -> String {
        let arguments = self.best_guess(&format!("{daemon_name}_ARGS"));
        let arguments = arguments.unwrap_or_default().replace('"', " ");
        let from_arguments = arguments
            .split_whitespace()
            .skip_while(|word| *word != "-local-name")
            .nth(1);
        from_arguments.unwrap_or(daemon_name).to_ascii_uppercase()
    }
}
