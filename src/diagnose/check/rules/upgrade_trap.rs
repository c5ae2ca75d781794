//! The `upgrade-trap` rule: this release accepts a value that the newest does not.

use crate::diagnose::check::Checker;
use crate::diagnose::check::values::AssignedValue;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::classad;
use crate::htcondor::release::Release;
use crate::htcondor::usage::{Judgement, Usage};

pub const ABOUT: About = About {
    name: "upgrade-trap",
    detects: "A value is valid in this release, but not in later ones. Up to 23.8, and in all of \
              23.0, a number may have a unit. Up to 23.9, any expression may follow `?:`.",
    why: "After the upgrade the daemon exits, or the policy is no longer in force, although the \
          config stays the same.",
    example: "`MAX_HISTORY_LOG = 50M` works on 23.0, and keeps the schedd from starting on 24.0.",
    fix: "Write the number out, or put what follows `?:` in parentheses. Every release accepts \
          that.",
};

pub fn check(checker: &Checker) -> Vec<Finding> {
    let release = checker.config.release();
    let valid = checker
        .values
        .iter()
        .filter(|value| value.judgement == Judgement::Valid);
    valid
        .filter_map(|value| check_value(value, release))
        .collect()
}

fn check_value(value: &AssignedValue, release: Release) -> Option<Finding> {
    let text = value.text.as_deref()?;
    let rejection = |later| match value.usage.judge(later, text) {
        Judgement::Fatal(_) => Some((later, "A daemon of those releases exits on it.".to_owned())),
        Judgement::Ignored(why) => Some((later, why)),
        _ => None,
    };
    let (first_to_reject, evidence) =
        rejection(Release::NO_UNITS_IN_NUMBERS).or_else(|| rejection(Release::TIGHT_FALLBACK))?;
    if release >= first_to_reject {
        return None;
    }

    let summary = format!(
        "{} is valid in {release}, but not after an upgrade to {first_to_reject} or later",
        value.assignment.name
    );
    let action = if first_to_reject == Release::TIGHT_FALLBACK {
        "Put what follows `?:` in parentheses.".to_owned()
    } else if let Some(number) = plain_number(value.usage, release, text) {
        format!("Write {number}, without a unit.")
    } else {
        "Write each number out, without a unit.".to_owned()
    };
    let finding = Finding::new(&ABOUT, Severity::Warning, summary)
        .with_evidence(evidence)
        .at_assignment(value.assignment)
        .with_action(action);
    Some(finding)
}

/// Works out the number that a knob has on `release`, unless it is a policy.
fn plain_number(usage: Usage, release: Release, text: &str) -> Option<f64> {
    usage.kind()?;
    classad::evaluate_in(release, text).ok()?.as_real()
}
