//! The `fatal-value` rule: a value makes the daemon that reads it exit.

use crate::diagnose::check::values::AssignedValue;
use crate::diagnose::check::{Checker, gaps};
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::config::Assignment;
use crate::htcondor::knob::{TakesEffect, TypedValue, ValueKind};
use crate::htcondor::placement::Edit;
use crate::htcondor::release::Release;
use crate::htcondor::usage::{Judgement, Usage};
use crate::os::text;

pub const ABOUT: About = About {
    name: "fatal-value",
    detects: "A knob has a value of the wrong type or out of range, or a `# comment` follows its \
              value.",
    why: "`condor_config_val` prints such a value without a warning, but a daemon that reads the \
          value exits, also at a reconfig. In a path or a text, the comment becomes part of the \
          value.",
    example: "`CONDOR_FSYNC = no` is set. HTCondor accepts only `true` and `false` here, so the \
              schedd exits at the next reconfig.",
    fix: "Write the value that the finding asks for, or move the comment to a line of its own. Do \
          that before the next reconfig or restart. If the correction would move the queue, the \
          finding warns against it.",
};

/// The last release in which a number may have a unit.
const WITH_UNITS: Release = Release(23, 8, 1);

pub fn check(checker: &Checker) -> Vec<Finding> {
    let vital = checker.values.iter().filter(|value| value.is_vital());
    let mut findings: Vec<Finding> = vital.filter_map(check_value).collect();
    findings.extend(deadly_switches(checker));
    findings
}

/// Reports the booleans that are valid, but that crash a schedd when they are true.
fn deadly_switches(checker: &Checker) -> Vec<Finding> {
    let is_on = |name: &str| checker.value_for_the_schedd(name) == Some(TypedValue::Flag(true));
    let report = |name: &str, summary: &str, action: &str| {
        Finding::new(&ABOUT, Severity::Critical, format!("{name} {summary}"))
            .at_assignment(checker.config.winning_assignment(name))
            .with_action(action)
    };

    let mut findings = Vec::new();
    if is_on("DROP_CORE_ON_RECONFIG") {
        findings.push(report(
            "DROP_CORE_ON_RECONFIG",
            "makes the schedd crash at each reconfig",
            "Remove the line. The knob is meant for HTCondor's developers.",
        ));
    }
    let has_no_domain = checker.config.value("DEFAULT_DOMAIN_NAME") == Ok(None);
    if is_on("NO_DNS") && has_no_domain && !gaps::is_incomplete(checker.config) {
        findings.push(report(
            "NO_DNS",
            "is true without a DEFAULT_DOMAIN_NAME, which can crash the schedd",
            "Set DEFAULT_DOMAIN_NAME to the domain of your hosts.",
        ));
    }
    findings
}

fn check_value(value: &AssignedValue) -> Option<Finding> {
    let Judgement::Fatal(problem) = &value.judgement else {
        return comment_in_a_text(value);
    };
    let finding = Finding::new(&ABOUT, Severity::Critical, summary(value, problem))
        .with_evidence("Any HTCondor program that reads this value exits.");
    Some(with_correction(finding, value))
}

/// Says what is wrong with a value. `problem` follows the value in a sentence.
pub fn summary(value: &AssignedValue, problem: &str) -> String {
    let name = &value.assignment.name;
    match &value.text {
        Some(text) => format!("{name} = {} {problem}", text::excerpt(text)),
        None => format!("{name} {problem}"),
    }
}

/// Points a finding at the line of a value that is not valid, and says what to write there.
pub fn with_correction(finding: Finding, value: &AssignedValue) -> Finding {
    let finding = finding.at_assignment(value.assignment);
    match &value.text {
        None => finding.with_action("Correct that macro."),
        Some(text) if text.contains('#') => ask_to_move_the_comment(finding, value.assignment),
        Some(text) => finding.with_action(correction(value.usage, text)),
    }
}

/// Says what to write in place of a value that the knob does not accept.
fn correction(usage: Usage, value: &str) -> String {
    let is_boolean = matches!(usage.kind(), Some(ValueKind::Bool | ValueKind::LooseBool));
    let word = value.trim_matches(|character: char| !character.is_alphanumeric());
    match word.to_ascii_lowercase().as_str() {
        "yes" | "on" | "true" if is_boolean => "Write `true`.".to_owned(),
        "no" | "off" | "false" if is_boolean => "Write `false`.".to_owned(),
        _ if usage.judge(WITH_UNITS, value) == Judgement::Valid => {
            format!("Write the number out. Only releases up to {WITH_UNITS} take a unit.")
        }
        _ => format!("Change the value to {}.", usage.describe_values()),
    }
}

/// Reports a comment after a path or a text of the catalogue, where any value is valid.
fn comment_in_a_text(value: &AssignedValue) -> Option<Finding> {
    let Usage::Catalogued(knob) = value.usage else {
        return None;
    };
    let text = value.text.as_deref()?;
    let has_comment = text.contains(" #") || text.contains("\t#") || text.starts_with('#');
    if !has_comment || !knob.kind.can_be_unset() {
        return None;
    }

    let severity = if knob.takes_effect == TakesEffect::Move {
        Severity::Critical
    } else {
        Severity::Warning
    };
    let summary = format!("The comment is part of {}'s value", value.assignment.name);
    let finding = Finding::new(&ABOUT, severity, summary).at_assignment(value.assignment);
    Some(ask_to_move_the_comment(finding, value.assignment))
}

pub fn ask_to_move_the_comment(finding: Finding, assignment: &Assignment) -> Finding {
    let without_comment = assignment.text.split('#').next().unwrap_or_default();
    finding.with_edit(
        Edit::CorrectLine(assignment.clone(), without_comment.to_owned()),
        "Move the comment to a line of its own. A `#` after a value is part of the value.",
    )
}
