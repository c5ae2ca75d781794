//! Findings that need only the config and the host. One file for each rule.

mod cancelled;
mod changed_default;
mod execute;
mod fatal_value;
mod ignored;
mod left_behind;
mod live_backup;
mod misspelt;
mod overridden;
mod paths;
mod preen;
mod queue_mismatch;
mod queue_storage;
mod release_fault;
mod survey;
mod syntax;
#[cfg(test)]
mod tests;
mod unresolved;

use anyhow::{Result, bail};
pub use preen::preened_entry;
pub use survey::Survey;

use crate::{
    config::{Assignment, Cause, Config, Expander, Settings, Unresolved},
    finding::{About, Finding, Severity},
    knob::{self, Knob},
    placement::EditGuard,
};

type Rule = (&'static About, fn(&Subject) -> Vec<Finding>);

pub const RULES: [Rule; 16] = [
    (&syntax::ABOUT, syntax::check),
    (&queue_mismatch::ABOUT, queue_mismatch::check),
    (&left_behind::ABOUT, left_behind::check),
    (&fatal_value::ABOUT, fatal_value::check),
    (&preen::ABOUT, preen::check),
    (&execute::ABOUT, execute::check),
    (&paths::ABOUT, paths::check),
    (&queue_storage::ABOUT, queue_storage::check),
    (&live_backup::ABOUT, live_backup::check),
    (&misspelt::ABOUT, misspelt::check),
    (&ignored::ABOUT, ignored::check),
    (&overridden::ABOUT, overridden::check),
    (&cancelled::ABOUT, cancelled::check),
    (&release_fault::ABOUT, release_fault::check),
    (&changed_default::ABOUT, changed_default::check),
    (&unresolved::ABOUT, unresolved::check),
];

/// What the rules look at.
pub struct Subject<'a> {
    config: &'a Config,
    settings: &'a Settings,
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
    pub fn new(config: &'a Config, settings: &'a Settings, survey: &'a Survey) -> Result<Self> {
        let (mut expander, mut tuned) = (Expander::hopeful(config), Vec::new());
        for assignment in config.last_assignments() {
            let value = expander.assigned(&assignment.name);
            // Another program's own knob can look like a cycle from the schedd's side.
            let is_ours = config.winner(knob::base_name(&assignment.name)) == Some(assignment);
            match (value, knob::find(knob::base_name(&assignment.name))) {
                (Err(why), _) if why.cause == Cause::Runaway && is_ours => bail!(why),
                (value, Some(knob)) => tuned.push(Tuned { knob, assignment, value }),
                _ => {}
            }
        }
        Ok(Self { config, settings, survey, tuned })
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
        let mut findings = fatal_value::check(self);
        findings.retain(|finding| finding.severity == Severity::Critical);
        findings.extend(paths::check(self).into_iter().filter(|finding| finding.severity > Severity::Info));
        findings.truncate(1);
        self.word_the_edits(&mut findings);
        findings.pop()
    }

    /// No advice to edit the config reaches the admin but through here.
    fn word_the_edits(&self, findings: &mut [Finding]) {
        let mut guard = EditGuard::new(self.config, self.survey.open_queue_log.as_deref());
        for finding in findings.iter_mut().filter(|finding| !finding.edits.is_empty()) {
            let sentences =
                finding.edits.iter().map(|(edit, sentence)| guard.objection(edit).unwrap_or(sentence.clone()));
            finding.remedy.action = sentences.collect::<Vec<_>>().join(" ");
        }
    }

    /// The winning assignment, if someone wrote it.
    fn written(&self, name: &str) -> Option<&'a Assignment> {
        self.config.winner(name).filter(|winner| winner.origin.is_written())
    }

    /// The line that decides where the queue log is.
    fn queue_placement(&self) -> Option<&'a Assignment> {
        knob::PLACEMENT.into_iter().chain(["LOCAL_DIR"]).find_map(|name| self.written(name))
    }
}
