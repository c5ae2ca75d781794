//! The steps of reading a whole config, and the values that do not come from its files.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::branches::Truth;
use super::lines::is_space;
use super::reader::{FileOverrides, Reader};
use super::{
    Builtins, Checkout, Config, ConfigScope, Expander, Origin, ProblemKind, Unresolved,
    UnresolvedCause, builtins, condition, locate,
};
use crate::os::files;

/// The names that HTCondor detects again after it has read the files, so that no file can set them.
const DETECTED_AGAIN: [&str; 13] = [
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
/// Starts a name such as `AUTO_USE_CATEGORY_Template`, whose value is the condition for using that
/// template.
const AUTO_USE_PREFIX: &str = "AUTO_USE_";

/// Which config to read, and for which program.
pub struct ConfigRequest<'a> {
    /// The root config file. In a checkout, this is the path at which it would be installed.
    pub root: &'a Path,
    pub checkout: Option<Checkout>,
    pub scope: ConfigScope,
    pub builtins: Arc<Builtins>,
    pub overrides: FileOverrides<'a>,
}

impl ConfigRequest<'_> {
    /// Reads the config, with its sources in HTCondor's order.
    ///
    /// This fails only past a limit, or without permission to read a required file. What HTCondor
    /// would reject is among the config's problems.
    pub fn read(self) -> Result<Config> {
        let config = Config::empty(&self);
        let mut reader = Reader::new(config, self.overrides);

        reader.set_program_names();
        if !locate::is_only_environment(self.root) {
            reader.config.set_detected(
                "CONFIG_ROOT",
                &files::directory_of(self.root).to_string_lossy(),
            );
            reader.read_files(self.root)?;
        }
        reader.read_environment();

        for name in DETECTED_AGAIN {
            reader.config.definitions.remove(name);
        }
        reader.set_program_names();

        reader.read_persistent_config()?;
        reader.fill_in_empty_domains();
        reader.use_automatic_templates()?;
        Ok(reader.config)
    }
}

impl Reader<'_> {
    /// Sets `SUBSYSTEM` and `LOCALNAME` for the program that the config is read for.
    fn set_program_names(&mut self) {
        let scope = self.config.scope.clone();
        let local_name = scope.local_name.as_deref().unwrap_or(scope.subsystem);
        self.config.set_detected("SUBSYSTEM", scope.subsystem);
        self.config.set_detected("LOCALNAME", local_name);
    }

    /// Assigns the knobs that `_CONDOR_` environment variables set.
    fn read_environment(&mut self) {
        let builtins = self.config.builtins.clone();
        for (name, value) in builtins.knobs_in_environment() {
            let value = value.trim_start_matches(is_space);
            let raw = if self.config.is_assigned(name) {
                Expander::new(&self.config).expand_self_references(name, value)
            } else {
                Ok(value.to_owned())
            };
            let text = format!("_CONDOR_{name}={value}");
            self.config.assign(name, &text, raw, Origin::Environment);
        }
    }

    /// Gives the host's name to each domain that the config sets to an empty value.
    fn fill_in_empty_domains(&mut self) {
        for domain in ["UID_DOMAIN", "FILESYSTEM_DOMAIN"] {
            let is_assigned = self.config.winning_assignment(domain).is_some();
            if is_assigned && self.config.value(domain) == Ok(None) {
                self.config.set_detected(domain, "$(FULL_HOSTNAME)");
            }
        }
    }

    /// Uses each template that an `AUTO_USE_` knob asks for.
    fn use_automatic_templates(&mut self) -> Result<()> {
        let assigned_names = self.config.definitions.keys();
        let knobs: BTreeSet<String> = assigned_names
            .chain(self.config.builtins.names())
            .filter(|name| name.starts_with(AUTO_USE_PREFIX))
            .cloned()
            .collect();
        for knob in knobs {
            self.use_automatic_template(&knob)?;
        }

        // Without an installed HTCondor, its own `AUTO_USE_` knobs are not known.
        if self.config.builtins.is_offline() {
            for name in builtins::set_by_automatic_templates() {
                if let Some(definition) = self.config.definitions.get_mut(name) {
                    let reason =
                        "some HTCondor releases append to this knob through a built-in template";
                    definition.raw = Err(Unresolved::unknown(reason));
                }
            }
        }
        Ok(())
    }

    /// Uses the template in the name of an `AUTO_USE_` knob, unless its condition is false or
    /// invalid.
    fn use_automatic_template(&mut self, knob: &str) -> Result<()> {
        let Some((category, template)) = knob[AUTO_USE_PREFIX.len()..].split_once('_') else {
            return Ok(());
        };
        let is_met = self.evaluate_as_condition(knob);
        let may_be_met = match &is_met {
            Ok(is_met) => *is_met,
            Err(error) => error.cause == UnresolvedCause::Unknown,
        };
        if !may_be_met {
            return Ok(());
        }

        let mut from = self.position_of_knob(knob);
        from.is_active = is_met;
        let name = format!("{category}:{template}");
        self.use_template(&name, "", &from, ProblemKind::Misread)
    }

    /// Evaluates the value of `knob` as a condition. An undefined knob is false.
    fn evaluate_as_condition(&self, knob: &str) -> Truth {
        match self.config.value(knob)? {
            Some(text) => condition::evaluate(&self.config, &text),
            None => Ok(false),
        }
    }
}
