//! Findings that need only the config and the host. One file for each rule.

mod host_facts;
mod rules;
#[cfg(test)]
mod tests;

use anyhow::{Result, bail};
pub use host_facts::Survey;
pub use rules::preen_deletes_queue::preened_entry;

use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::config::{Assignment, Cause, Config, Expander, KnobValues, Unresolved};
use crate::htcondor::knob;
use crate::htcondor::knob::{Knob, KnobName};
use crate::htcondor::placement::EditGuard;

type Rule = (&'static About, fn(&Subject) -> Vec<Finding>);

pub const RULES: [Rule; 16] = [
    (&rules::syntax::ABOUT, rules::syntax::check),
    (
        &rules::queue_log_mismatch::ABOUT,
        rules::queue_log_mismatch::check,
    ),
    (
        &rules::queue_left_behind::ABOUT,
        rules::queue_left_behind::check,
    ),
    (&rules::fatal_value::ABOUT, rules::fatal_value::check),
    (
        &rules::preen_deletes_queue::ABOUT,
        rules::preen_deletes_queue::check,
    ),
    (
        &rules::startd_deletes_queue::ABOUT,
        rules::startd_deletes_queue::check,
    ),
    (&rules::unusable_path::ABOUT, rules::unusable_path::check),
    (&rules::queue_storage::ABOUT, rules::queue_storage::check),
    (&rules::live_backup::ABOUT, rules::live_backup::check),
    (&rules::misspelt_knob::ABOUT, rules::misspelt_knob::check),
    (&rules::ignored_knob::ABOUT, rules::ignored_knob::check),
    (&rules::overridden::ABOUT, rules::overridden::check),
    (&rules::cancelled_knob::ABOUT, rules::cancelled_knob::check),
    (&rules::release_fault::ABOUT, rules::release_fault::check),
    (
        &rules::changed_default::ABOUT,
        rules::changed_default::check,
    ),
    (&rules::unresolved::ABOUT, rules::unresolved::check),
];

/// What the rules look at.
pub struct Subject<'a> {
    config: &'a Config,
    knob_values: &'a KnobValues,
    /// Empty when the host is not looked at.
    survey: &'a Survey,
    /// The last assignment to each catalogue knob, under each prefix.
    tuned: Vec<Tuned<'a>>,
}

struct Tuned<'a> {
    knob: &'static Knob,
    assignment: &'a Assignment,
    value: Result<String, Unresolved>,
}

impl<'a> Subject<'a> {
    /// Fails if any macro runs away.
    pub fn new(
        config: &'a Config,
        knob_values: &'a KnobValues,
        survey: &'a Survey,
    ) -> Result<Self> {
        let (mut expander, mut tuned) = (Expander::hopeful(config), Vec::new());
        for assignment in config.last_assignments() {
            let value = expander.assigned(&assignment.name);
            // Another program's own knob can look like a cycle from the schedd's side.
            let is_ours = config.winner(knob::base_name(&assignment.name)) == Some(assignment);
            match (value, knob::find(knob::base_name(&assignment.name))) {
                (Err(why), _) if why.cause == Cause::Runaway && is_ours => bail!(why),
                (value, Some(knob)) => tuned.push(Tuned {
                    knob,
                    assignment,
                    value,
                }),
                _ => {}
            }
        }
        Ok(Self {
            config,
            knob_values,
            survey,
            tuned,
        })
    }

    /// The gravest first.
    pub fn findings(&self) -> Vec<Finding> {
        let mut findings: Vec<Finding> = RULES.iter().flat_map(|(_, rule)| rule(self)).collect();
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        self.word_the_edits(&mut findings);
        findings
    }

    /// The first value that a daemon dies on, or path that it cannot use.
    pub fn fatal_to_a_reconfig(&self) -> Option<Finding> {
        let mut findings = rules::fatal_value::check(self);
        findings.retain(|finding| finding.severity == Severity::Critical);
        findings.extend(
            rules::unusable_path::check(self)
                .into_iter()
                .filter(|finding| finding.severity > Severity::Info),
        );
        findings.truncate(1);
        self.word_the_edits(&mut findings);
        findings.pop()
    }

    /// No advice to edit the config reaches the admin but through here.
    fn word_the_edits(&self, findings: &mut [Finding]) {
        let mut guard = EditGuard::new(self.config, self.survey.open_queue_log.as_deref());
        for finding in findings
            .iter_mut()
            .filter(|finding| !finding.edits.is_empty())
        {
            let sentences = finding
                .edits
                .iter()
                .map(|(edit, sentence)| guard.objection(edit).unwrap_or(sentence.clone()));
            finding.remedy.action = sentences.collect::<Vec<_>>().join(" ");
        }
    }

    /// The winning assignment, if someone wrote it.
    fn written(&self, name: &str) -> Option<&'a Assignment> {
        self.config
            .winner(name)
            .filter(|winner| winner.origin.is_written())
    }

    /// The line that decides where the queue log is.
    fn queue_placement(&self) -> Option<&'a Assignment> {
        knob::PLACEMENT
            .into_iter()
            .map(KnobName::as_str)
            .chain([knob::LOCAL_DIR])
            .find_map(|name| self.written(name))
    }
}
