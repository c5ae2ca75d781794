//! The findings of `check`, which need only the config and a few facts about the host.

mod host_facts;
mod rules;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use anyhow::{Result, bail};
pub use host_facts::HostFacts;
pub use rules::RULES;
pub use rules::preen_deletes_queue::preened_entry;

use crate::diagnose::finding::{Finding, Severity};
use crate::htcondor::config::{
    Assignment, Config, Expander, KnobValues, Unresolved, UnresolvedCause,
};
use crate::htcondor::knob;
use crate::htcondor::knob::Knob;
use crate::htcondor::placement::EditGuard;

/// Everything that the rules of `check` look at.
pub struct Checker<'a> {
    config: &'a Config,
    knob_values: &'a KnobValues,
    /// Empty if the host is not examined.
    host: &'a HostFacts,
    /// The last assignment to each knob of the catalogue, under each prefix.
    assigned_knobs: Vec<AssignedKnob<'a>>,
}

/// An assignment to a knob of the catalogue, with its expanded value.
struct AssignedKnob<'a> {
    knob: &'static Knob,
    assignment: &'a Assignment,
    value: Result<String, Unresolved>,
}

impl<'a> Checker<'a> {
    /// Expands the config's assignments. It is an error if a macro that the schedd reads expands
    /// without end.
    pub fn new(
        config: &'a Config,
        knob_values: &'a KnobValues,
        host: &'a HostFacts,
    ) -> Result<Self> {
        let mut expander = Expander::best_guess(config);
        let mut assigned_knobs = Vec::new();
        for assignment in config.last_assignments() {
            let name = knob::base_name(&assignment.name);
            let value = expander.value_of_exact_name(&assignment.name);

            // Another program's own knob can look like a cycle from the schedd's side.
            let is_read_by_the_schedd = config.winning_assignment(name) == Some(assignment);
            if let Err(unresolved) = &value
                && unresolved.cause == UnresolvedCause::Runaway
                && is_read_by_the_schedd
            {
                bail!(unresolved.clone());
            }

            if let Some(knob) = knob::find(name) {
                assigned_knobs.push(AssignedKnob {
                    knob,
                    assignment,
                    value,
                });
            }
        }
        Ok(Self {
            config,
            knob_values,
            host,
            assigned_knobs,
        })
    }

    /// Runs every rule. The most severe finding comes first.
    pub fn findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (_, check) in RULES {
            findings.extend(check(self));
        }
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
