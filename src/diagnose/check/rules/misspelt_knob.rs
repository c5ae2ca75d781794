//! The `misspelt-knob` rule: a name is close to a knob's, and nothing reads it.

use crate::diagnose::check::Checker;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::config::Assignment;
use crate::htcondor::placement::Edit;
use crate::htcondor::{config, knob};

pub const ABOUT: About = About {
    name: "misspelt-knob",
    detects: "The config sets a name that HTCondor does not know, and that is one or two typos \
              away from a name that it does know. A name that the config mentions elsewhere \
              counts as the site's own macro, and is not reported.",
    why: "HTCondor accepts any name without a warning. The knob that was meant keeps its old \
          value.",
    example: "`CONDOR_FSNYC = false` is set, so the schedd still calls fsync for every commit.",
    fix: "Correct the name, or remove the line. The corrected line changes the knob at the next \
          reconfig, so read `condor-tune explain KNOB` first. If the correction would move the \
          queue, the finding warns against it.",
};

/// A knob of the catalogue with a name this long is suggested after two typos. A shorter one is
/// suggested after one.
const MIN_LENGTH_FOR_TWO_TYPOS: usize = 10;
/// HTCondor reads many knobs that its own table lacks, so a short name from that table is never
/// suggested.
const MIN_LENGTH_OF_OTHER_NAMES: usize = 12;

/// A correct name, and the most typos after which it is still suggested.
struct KnownName {
    name: &'static str,
    max_typos: usize,
}

pub fn check(checker: &Checker) -> Vec<Finding> {
    let mentioned = checker.config.mentioned_names();
    let known_names = known_names();

    let mut findings = Vec::new();
    for assignment in checker.config.last_assignments() {
        if !assignment.origin.is_written() {
            continue;
        }
        let name = assignment.name.to_ascii_uppercase();
        let base = knob::base_name(&name);
        let prefix = &name[..name.len() - base.len()];

        if knob::find(base).is_some() {
            if is_typo_of(prefix, "SCHEDD.", 1) {
                findings.push(suggest(assignment, &format!("SCHEDD.{base}")));
            }
        } else if !config::is_builtin_name(base)
            && !mentioned.contains(base)
            && let Some(closest) = closest_name(base, &known_names)
        {
            findings.push(suggest(assignment, &format!("{prefix}{closest}")));
        }
    }
    findings
}

fn suggest(assignment: &Assignment, correct_name: &str) -> Finding {
    let summary = format!(
        "Nothing reads {}. Did you mean {correct_name}?",
        assignment.name
    );
    let corrected_line = assignment.text.replacen(&assignment.name, correct_name, 1);
    Finding::new(&ABOUT, Severity::Warning, summary)
        .at_assignment(assignment)
        .with_edit(
            Edit::CorrectLine(assignment.clone(), corrected_line),
            format!("Rename it to {correct_name}."),
        )
        .with_edit(
            Edit::RemoveLine(assignment.clone()),
            "If you do not need the line, remove it.",
        )
}

/// Lists the catalogue's knobs, and then the other names in HTCondor's table.
fn known_names() -> Vec<KnownName> {
    let mut known = Vec::new();
    for name in knob::names() {
        let max_typos = if name.len() >= MIN_LENGTH_FOR_TWO_TYPOS {
            2
        } else {
            1
        };
        known.push(KnownName { name, max_typos });
    }

    let mut other_names: Vec<_> = config::builtin_names().collect();
    other_names.sort_unstable();
    for name in other_names {
        if name.len() >= MIN_LENGTH_OF_OTHER_NAMES && !name.contains('*') {
            known.push(KnownName { name, max_typos: 1 });
        }
    }
    known
}

fn closest_name(name: &str, known_names: &[KnownName]) -> Option<&'static str> {
    known_names
        .iter()
        .filter(|known| is_typo_of(name, known.name, known.max_typos))
        .map(|known| known.name)
        .min_by_key(|known| strsim::osa_distance(name, known))
}

fn is_typo_of(name: &str, known: &str, max_typos: usize) -> bool {
    if name.len().abs_diff(known.len()) > max_typos {
        return false;
    }

    // Typos at both ends at once are rare, and this rules out most pairs cheaply.
    let starts_alike = name.bytes().next() == known.bytes().next();
    let ends_alike = name.bytes().last() == known.bytes().last();
    if !starts_alike && !ends_alike {
        return false;
    }

    // A name with other digits is one of a series, such as SCHEDD2_DEBUG.
    let has_the_same_digits = name
        .matches(char::is_numeric)
        .eq(known.matches(char::is_numeric));
    has_the_same_digits && (1..=max_typos).contains(&strsim::osa_distance(name, known))
}
