//! The `bad-value` rule: HTCondor cannot use a value, although the schedd starts with it.

use super::fatal_value;
use crate::diagnose::check::Checker;
use crate::diagnose::check::values::AssignedValue;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::config::Config;
use crate::htcondor::knob::TypedValue;
use crate::htcondor::usage::{Judgement, Usage};

pub const ABOUT: About = About {
    name: "bad-value",
    detects: "A policy's ClassAd expression cannot be parsed, or a debug flag does not exist. Or a \
              value has the wrong type for a knob that is read only on some occasions, or by \
              another daemon of the access point.",
    why: "The schedd starts and seems well. But the policy is not in force, or the log lacks what \
          you asked for, or a daemon exits on the day that it reads the value.",
    example: "SYSTEM_PERIODIC_HOLD_REASON lacks its last `)`, so held jobs do not get that reason.",
    fix: "Correct the value as the finding says. A policy that was never in force takes effect at \
          the next reconfig, so first count the jobs that it matches with `condor_q -constraint`.",
};

pub fn check(checker: &Checker) -> Vec<Finding> {
    let mut findings = Vec::new();
    for value in &checker.values {
        match &value.judgement {
            Judgement::Ignored(why) => findings.push(ignored(checker.config, value, why)),
            Judgement::Fatal(problem) if !value.is_vital() => {
                findings.push(fatal_later(value, problem));
            }
            _ => {}
        }
    }
    findings.extend(first_cluster_id(checker));
    findings
}

/// Reports a first cluster id that only some queues can take. It is a note, because a queue that
/// began with that id is fine.
fn first_cluster_id(checker: &Checker) -> Option<Finding> {
    const FIRST_ID: &str = "SCHEDD_CLUSTER_INITIAL_VALUE";
    let number = |name| match checker.value_for_the_schedd(name) {
        Some(TypedValue::Number(number)) => number,
        _ => 0.0,
    };
    let first_id = number(FIRST_ID);
    let ids_wrap_around = number("SCHEDD_CLUSTER_MAXIMUM_VALUE") > 0.0;
    if first_id <= 1.0 || ids_wrap_around {
        return None;
    }

    let summary = format!("A schedd whose next cluster id is below {first_id} cannot start");
    let finding = Finding::new(&ABOUT, Severity::Info, summary)
        .at_assignment(checker.config.winning_assignment(FIRST_ID))
        .with_action(
            "Raise this knob only for a new queue, or up to an id that the queue has passed.",
        );
    Some(finding)
}

fn ignored(config: &Config, value: &AssignedValue, why: &str) -> Finding {
    let assignment = value.assignment;
    let summary = format!(
        "{} is not {}",
        assignment.name,
        value.usage.describe_values()
    );
    let mut finding = Finding::new(&ABOUT, Severity::Warning, summary)
        .with_evidence(why)
        .at_assignment(assignment);
    if let Some(name) = config.undefined_macro_in(&assignment.name) {
        finding = finding.with_evidence(format!("$({name}) is not defined, and so is empty."));
    }

    if assignment.value_text().contains(" #") {
        return fatal_value::ask_to_move_the_comment(finding, assignment);
    }
    finding.with_action(match value.usage {
        Usage::DebugFlags => "Correct the flag, or remove it.",
        _ => "Correct the expression. It has no effect now, so check first what it would do.",
    })
}

fn fatal_later(value: &AssignedValue, problem: &str) -> Finding {
    let summary = fatal_value::summary(value, problem);
    let finding = Finding::new(&ABOUT, Severity::Warning, summary)
        .with_evidence("An HTCondor program exits when it comes to read this value.");
    fatal_value::with_correction(finding, value)
}
