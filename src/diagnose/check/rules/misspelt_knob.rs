use crate::diagnose::check::Subject;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::config::Assignment;
use crate::htcondor::placement::Edit;
use crate::htcondor::{config, knob};

pub const ABOUT: About = About {
    name: "misspelt-knob",
    detects: "A name that HTCondor does not know, a letter or two away from one that it does. \
              HTCondor takes any name in silence. Names that the config mentions elsewhere count \
              as the site's own macros, and are left alone.",
    why: "",
    example: "",
    fix: "",
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let mentioned = subject.config.mentioned_names();
    let known = Known::new();
    let written = subject
        .config
        .last_assignments()
        .into_iter()
        .filter(|assignment| assignment.origin.is_written());
    let findings = written.filter_map(|assignment: &Assignment| {
        let name = assignment.name.to_ascii_uppercase();
        let base = knob::base_name(&name);
        let prefix = &name[..name.len() - base.len()];
        let meant = if knob::find(base).is_some() {
            is_near(prefix, "SCHEDD.", 1).then(|| format!("SCHEDD.{base}"))?
        } else if config::is_builtin_name(base) || mentioned.contains(base) {
            return None;
        } else {
            format!("{prefix}{}", known.near(base)?)
        };
        let finding = Finding::new(
            &ABOUT,
            Severity::Warning,
            format!("Nothing reads {}. Did you mean {meant}?", assignment.name),
        );
        let renamed = assignment.text.replacen(&assignment.name, &meant, 1);
        let finding = finding
            .on(assignment)
            .edit(
                Edit::CorrectLine(assignment.clone(), renamed),
                format!("Rename it to {meant}."),
            )
            .edit(
                Edit::RemoveLine(assignment.clone()),
                "If you do not need it, remove it.",
            );
        Some(finding)
    });
    findings.collect()
}

/// Each name, with how many slips still suggest it.
struct Known(Vec<(&'static str, usize)>);

impl Known {
    fn new() -> Self {
        let catalogue = knob::names().map(|name| (name, if name.len() >= 10 { 2 } else { 1 }));
        // HTCondor has many knobs outside its table, so among these only one slip in a long name
        // counts.
        let mut others: Vec<_> = config::builtin_names()
            .filter(|name| name.len() >= 12 && !name.contains('*'))
            .map(|name| (name, 1))
            .collect();
        others.sort_unstable();
        Self(catalogue.chain(others).collect())
    }

    fn near(&self, name: &str) -> Option<&'static str> {
        let close = self
            .0
            .iter()
            .filter(|(known, slips)| is_near(name, known, *slips));
        close
            .min_by_key(|(known, _)| strsim::osa_distance(name, known))
            .map(|(known, _)| *known)
    }
}

/// Names that differ in digits are one of a series, as SCHEDD2_DEBUG is.
fn is_near(name: &str, known: &str, slips: usize) -> bool {
    // Slips at both ends at once are rare, and this rules out most pairs cheaply.
    let shares_an_end =
        name.bytes().next() == known.bytes().next() || name.bytes().last() == known.bytes().last();
    name.len().abs_diff(known.len()) <= slips
        && shares_an_end
        && name
            .matches(char::is_numeric)
            .eq(known.matches(char::is_numeric))
        && (1..=slips).contains(&strsim::osa_distance(name, known))
}
