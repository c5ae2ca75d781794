//! The `unrendered-template` rule: a file is a template of Ansible or Puppet.

use crate::diagnose::check::Checker;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::config::{ProblemKind, markup};

pub const ABOUT: About = About {
    name: "unrendered-template",
    detects: "A config file has the markup of Jinja or ERB, such as `{{ name }}` or `<%= @name %>`. \
              The finding is critical if HTCondor would exit on such a line.",
    why: "The values that matter are filled in later, so `check` has not seen them. If the file \
          is installed as it is, HTCondor takes the markup for config.",
    example: "`check --root` is given a role's `templates` directory.",
    fix: "Render the templates into a directory, as your config management would, and check that \
          with `--root`.",
};

pub fn check(checker: &Checker) -> Vec<Finding> {
    let mut findings = Vec::new();
    for problem in &checker.config.problems {
        if problem.kind == ProblemKind::Unrendered {
            let summary = format!("Not checked in full: {}", problem.message);
            let finding = Finding::new(&ABOUT, Severity::Warning, summary)
                .at_statement(&problem.origin, &problem.text)
                .with_action(problem.remedy);
            findings.push(finding);
        }
    }
    findings
}

/// Removes what other rules find on lines with markup, since their advice would mislead. The
/// finding about such a file takes over their severity.
pub fn drop_consequences(findings: &mut Vec<Finding>) {
    let is_a_consequence = |finding: &mut Finding| {
        let line = finding.location.as_ref().map_or("", |at| &at.text);
        finding.rule != ABOUT.name && markup::template_language(line).is_some()
    };
    let dropped: Vec<Finding> = findings.extract_if(.., is_a_consequence).collect();

    let file_of = |finding: &Finding| finding.location.as_ref().map(|at| at.file.clone());
    for finding in findings.iter_mut().filter(|kept| kept.rule == ABOUT.name) {
        for consequence in &dropped {
            if file_of(consequence) == file_of(finding) {
                finding.severity = finding.severity.max(consequence.severity);
            }
        }
    }
}
