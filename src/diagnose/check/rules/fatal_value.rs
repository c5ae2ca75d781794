//! The `fatal-value` rule: a value makes the daemon that reads it exit.

use crate::diagnose::check::{AssignedKnob, Checker};
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::config::{Assignment, UnresolvedCause};
use crate::htcondor::knob::{Knob, TakesEffect, Validity, ValueKind};
use crate::htcondor::placement::Edit;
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

pub fn check(checker: &Checker) -> Vec<Finding> {
    checker
        .assigned_knobs
        .iter()
        .filter(|assigned| assigned.knob.is_read_by(checker.knob_values.release))
        .filter_map(check_value)
        .collect()
}

fn check_value(assigned: &AssignedKnob) -> Option<Finding> {
    let knob = assigned.knob;
    let assignment = assigned.assignment;
    let name = &assignment.name;

    let value = match &assigned.value {
        Ok(value) if !value.is_empty() => value,
        Err(unresolved) if unresolved.cause == UnresolvedCause::Invalid => {
            let summary = format!("{name} cannot be expanded: {unresolved}");
            return Some(fatal(summary, assignment).with_action("Correct that macro."));
        }
        _ => return None,
    };

    if let Validity::Fatal(problem) = knob.validate(value) {
        let finding = fatal(
            format!("{name} = {} {problem}", text::excerpt(value)),
            assignment,
        );
        if value.contains('#') {
            return Some(ask_to_move_the_comment(finding, assignment));
        }
        return Some(finding.with_action(correction(knob, value)));
    }

    let has_comment = value.contains(" #") || value.contains("\t#") || value.starts_with('#');
    if has_comment && knob.kind.can_be_unset() {
        let severity = if knob.takes_effect == TakesEffect::Move {
            Severity::Critical
        } else {
            Severity::Warning
        };
        let summary = format!("The comment is part of {name}'s value");
        let finding = Finding::new(&ABOUT, severity, summary).at_assignment(assignment);
        return Some(ask_to_move_the_comment(finding, assignment));
    }
    None
}

fn fatal(summary: String, assignment: &Assignment) -> Finding {
    Finding::new(&ABOUT, Severity::Critical, summary)
        .with_evidence("Any HTCondor program that reads this value exits.")
        .at_assignment(assignment)
}

/// Says what to write in place of a value that the knob does not accept.
fn correction(knob: &Knob, value: &str) -> String {
    let is_boolean = matches!(knob.kind, ValueKind::Bool | ValueKind::LooseBool);
    match value.trim().to_ascii_lowercase().as_str() {
        "yes" | "on" if is_boolean => "Write `true`.".to_owned(),
        "no" | "off" if is_boolean => "Write `false`.".to_owned(),
        _ => format!("Change the value to {}.", knob.describe_values()),
    }
}

fn ask_to_move_the_comment(finding: Finding, assignment: &Assignment) -> Finding {
    let without_comment = assignment.text.split('#').next().unwrap_or_default();
    finding.with_edit(
        Edit::CorrectLine(assignment.clone(), without_comment.to_owned()),
        "Move the comment to a line of its own. A `#` after a value is part of the value.",
    )
}
