//! Guards against a value that an environment variable or another config line would override.

use anyhow::{Result, bail, ensure};

use super::{CRITICAL_KNOBS, Guards};
use crate::htcondor::config::{Assignment, Expander, KnobValue, Origin};
use crate::htcondor::knob;
use crate::htcondor::placement::{Edit, EditGuard};
use crate::tune::change::BeforeAfter;
use crate::tune::change::managed::Lines;
use crate::tune::profile;

impl Guards<'_> {
    /// Refuses to change the lines of a critical knob that a `_CONDOR_` variable of this process
    /// hides.
    ///
    /// condor-tune reads the config through its own environment, which the schedd does not have.
    pub(super) fn check_own_environment(&self) -> Result<()> {
        for name in CRITICAL_KNOBS {
            let Some(BeforeAfter { before, after }) = self.config_change().knob_value(&name) else {
                continue;
            };
            let is_hidden = *after.origin() == Origin::Environment;
            if is_hidden && line_texts(before) != line_texts(after) {
                bail!(
                    "_CONDOR_{name} in this environment hides what the change would do to {name}. \
                     Unset that variable."
                );
            }
        }
        Ok(())
    }

    /// Refuses a new value that a `_CONDOR_` variable of the running schedd would override.
    pub(super) fn check_schedd_environment(&self) -> Result<()> {
        let Some(schedd) = self.schedd else {
            return Ok(());
        };
        for (before, after) in self.in_effect.knobs.iter().zip(&self.values_after.knobs) {
            if before.on_disk() == after.on_disk() {
                continue;
            }
            let name = &before.name;
            let keys = self.keys_that_would_override(name, after);
            let Some(key) = keys.iter().find(|key| schedd.has_variable(key)) else {
                continue;
            };

            let remove = if knob::sets_queue_location(name) {
                "That variable says where the queue is, so first write its value into the config. \
                 Then remove"
            } else {
                "Remove"
            };
            bail!(
                "{name} would not change, since the schedd has _CONDOR_{key} in its environment. \
                 {remove} the variable from the master's service or from SCHEDD_ENVIRONMENT, and \
                 restart the master."
            );
        }
        Ok(())
    }

    /// Lists the spellings of the knob `name` whose `_CONDOR_` variable would override its winning
    /// line, the strongest first.
    ///
    /// A variable overrides every line, except one with a stronger prefix.
    fn keys_that_would_override(&self, name: &str, after: &KnobValue) -> Vec<String> {
        let winning_key = match after.assignments.last() {
            Some(line) => line.name.to_ascii_uppercase(),
            None => name.to_ascii_uppercase(),
        };
        let mut keys: Vec<String> = self.configs.after.scope.keys(name).collect();
        if let Some(position) = keys.iter().position(|key| *key == winning_key) {
            keys.truncate(position + 1);
        }
        keys
    }

    /// Refuses a wanted line that would not give the schedd its value.
    pub(super) fn check_values_take_effect(&self, wanted: &Lines) -> Result<()> {
        let values_after = self.values_after.by_name();
        for (name, value) in wanted {
            if self.configs.after.scope.reads(name)
                && let Some(after) = values_after.get(knob::base_name(name))
            {
                self.check_value_takes_effect(name, value, after)?;
            }
        }
        Ok(())
    }

    /// Checks the managed file's line `name = value` against the knob as it would be `after` the
    /// change.
    fn check_value_takes_effect(&self, name: &str, value: &str, after: &KnobValue) -> Result<()> {
        let is_in_the_catalogue = knob::find(&after.name).is_some();
        if is_in_the_catalogue && let Some(why) = &after.unresolved {
            bail!("cannot tell what {name} would be: {why}. Give the knob a plain value.");
        }

        let is_managed_line =
            |line: &Assignment| line.origin.file() == Some(self.file) && line.name == name;
        ensure!(
            after.assignments.iter().any(is_managed_line),
            "HTCondor would not read the managed file. Make sure that \
             LOCAL_CONFIG_DIR_EXCLUDE_REGEXP does not match its name."
        );

        // Another line may win, as long as it gives the same value.
        let expanded = Expander::best_guess(self.configs.after).expand(value).ok();
        let wanted_value = expanded.as_deref().filter(|text| !text.is_empty());
        // A later line that only adds to a list of rules overrides nothing.
        let mut newest_first = after.assignments.iter().rev();
        let winner = newest_first
            .find(|line| is_managed_line(line) || !profile::adds_to_a_list(name, &line.text));
        if let Some(winner) = winner
            && !is_managed_line(winner)
            && !knob::same_value(&after.name, wanted_value, after.value.as_deref())
        {
            bail!(
                "{name} would have no effect, since `{}` at {} overrides it. {}",
                winner.text,
                winner.origin,
                self.remedy_for_override(winner, name, value)
            );
        }
        Ok(())
    }

    /// Says what to do about the line `winner`, which overrides the managed file's `name = value`.
    fn remedy_for_override(&self, winner: &Assignment, name: &str, value: &str) -> String {
        let removal = Edit::RemoveLine(winner.clone());
        if let Some(objection) = EditGuard::new(self.configs.before, None).objection(&removal) {
            return objection;
        }
        if knob::sets_queue_location(name) {
            "The queue stays where it is without that line, so remove the line.".to_owned()
        } else if winner.name.to_ascii_uppercase() == format!("SCHEDD.{name}") {
            format!("Change or remove that line, or override it with --set SCHEDD.{name}={value}.")
        } else {
            "Change or remove that line.".to_owned()
        }
    }
}

/// Lists the text of every line that sets this knob.
fn line_texts(value: &KnobValue) -> Vec<&str> {
    value
        .assignments
        .iter()
        .map(|line| line.text.as_str())
        .collect()
}
