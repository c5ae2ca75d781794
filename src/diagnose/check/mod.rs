//! The findings of `check`, which need only the config and a few facts about the host.

mod coverage;
pub mod gaps;
mod host_facts;
mod rules;
#[cfg(test)]
mod tests;
mod values;

use std::cmp::Reverse;

use anyhow::Result;
pub use coverage::Coverage;
pub use host_facts::HostFacts;
pub use rules::RULES;
pub use rules::preen_deletes_queue::preened_entry;
use values::AssignedValue;

use crate::diagnose::finding::{Finding, Severity};
use crate::htcondor::config::{Assignment, Config, KnobValues};
use crate::htcondor::knob;
use crate::htcondor::knob::{TypedValue, Validity};
use crate::htcondor::placement::EditGuard;
use crate::htcondor::usage::Usage;

/// Everything that the rules of `check` look at.
pub struct Checker<'a> {
    config: &'a Config,
    knob_values: &'a KnobValues,
    /// Empty if the host is not examined.
    host: &'a HostFacts,
    /// The last assignment to each knob that HTCondor reads, under each prefix.
    values: Vec<AssignedValue<'a>>,
}

impl<'a> Checker<'a> {
    /// Expands the config's assignments. It is an error if a macro that the schedd reads expands
    /// without end.
    pub fn new(
        config: &'a Config,
        knob_values: &'a KnobValues,
        host: &'a HostFacts,
    ) -> Result<Self> {
        Ok(Self {
            config,
            knob_values,
            host,
            values: values::judge_all(config)?,
        })
    }

    /// Runs every rule. The most severe finding comes first.
    pub fn findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (_, check) in RULES {
            findings.extend(check(self));
        }
        rules::unrendered_template::drop_consequences(&mut findings);
        findings.sort_by_key(|finding| Reverse(finding.severity));

        let mut guard = self.edit_guard();
        for finding in &mut findings {
            describe_edits(finding, &mut guard);
        }
        findings
    }

    /// Finds the first value that would make a daemon exit at a reconfig, or else the first path
    /// that a daemon could not use.
    pub fn fatal_to_a_reconfig(&self) -> Option<Finding> {
        let fatal_values = rules::fatal_value::check(self)
            .into_iter()
            .filter(|finding| finding.severity == Severity::Critical);
        let unusable_paths = rules::unusable_path::check(self)
            .into_iter()
            .filter(|finding| finding.severity > Severity::Info);

        let mut first = fatal_values.chain(unusable_paths).next()?;
        describe_edits(&mut first, &mut self.edit_guard());
        Some(first)
    }

    fn edit_guard(&self) -> EditGuard<'a> {
        EditGuard::new(self.config, self.host.open_queue_log.as_deref())
    }

    /// Returns the assignment that decides a knob, if it is in a file or in the environment.
    fn written_assignment(&self, name: &str) -> Option<&'a Assignment> {
        self.config
            .winning_assignment(name)
            .filter(|assignment| assignment.origin.is_written())
    }

    /// Returns the valid value that the config gives to a boolean or a number outside the catalogue.
    fn value_for_the_schedd(&self, name: &str) -> Option<TypedValue> {
        let winner = self.config.winning_assignment(name)?;
        let value = self
            .values
            .iter()
            .find(|value| value.assignment == winner)?;
        let Usage::Typed { value_type, .. } = value.usage else {
            return None;
        };
        match value_type.validate(self.config.release(), value.text.as_ref()?)? {
            Validity::Valid(typed) => Some(typed),
            Validity::Fatal(_) | Validity::Unknown => None,
        }
    }

    /// Returns the assignment that decides where the queue log is.
    fn queue_location_assignment(&self) -> Option<&'a Assignment> {
        self.written_assignment(&knob::JOB_QUEUE_LOG)
            .or_else(|| self.written_assignment(&knob::SPOOL))
            .or_else(|| self.written_assignment(knob::LOCAL_DIR))
    }
}

/// Turns a finding's edits into its action. An edit that would move the queue becomes a warning.
///
/// All advice to edit the config passes through here, so that none can lose a queue.
fn describe_edits(finding: &mut Finding, guard: &mut EditGuard) {
    if finding.edits.is_empty() {
        return;
    }

    let mut sentences = Vec::new();
    for (edit, sentence) in &finding.edits {
        match guard.objection(edit) {
            Some(warning) => sentences.push(warning),
            None => sentences.push(sentence.clone()),
        }
    }
    finding.remedy.action = sentences.join(" ");
}
