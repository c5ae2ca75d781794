//! The `syntax` rule: HTCondor cannot read a line, or reads it differently from how it looks.

use crate::diagnose::check::Checker;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::config::ProblemKind;
use crate::htcondor::knob;

pub const ABOUT: About = About {
    name: "syntax",
    detects: "HTCondor cannot read a line, or reads it differently from how it looks. Causes \
              include a byte-order mark, a missing `=`, an unclosed `if`, a missing include, an \
              unknown template, and `+=` before release 25.11.0.",
    why: "A critical finding stops every HTCondor program on the host at its next start or \
          reconfig. After a warning, the programs run with a value that you did not intend.",
    example: "A file was saved with a byte-order mark, so HTCondor does not recognize its first \
              line.",
    fix: "Correct the line as the finding says, before the next reconfig or restart. Then run \
          `condor-tune check` again.",
};

const QUEUE_CAUTION: &str = "That may change where the schedd looks for its jobs, so run \
                             `condor-tune check` again before any restart.";

pub fn check(checker: &Checker) -> Vec<Finding> {
    let mut findings = Vec::new();
    for problem in &checker.config.problems {
        let (severity, introduction) = match problem.kind {
            ProblemKind::Fatal => (Severity::Critical, "HTCondor cannot read this config"),
            ProblemKind::Misread => (Severity::Warning, "HTCondor misreads this line"),
            ProblemKind::Obsolete => (Severity::Info, "HTCondor still reads this line"),
            ProblemKind::Remark => (Severity::Info, "The config gives a warning"),
            ProblemKind::Unrendered => continue,
        };

        // The corrected line is not known yet, so the guard on edits cannot judge it.
        let action = if mentions_the_queue_location(&problem.text) {
            format!("{} {QUEUE_CAUTION}", problem.remedy)
        } else {
            problem.remedy.to_string()
        };

        let summary = format!("{introduction}: {}", problem.message);
        let finding = Finding::new(&ABOUT, severity, summary)
            .at_statement(&problem.origin, &problem.text)
            .with_action(action);
        findings.push(finding);
    }
    findings
}

fn mentions_the_queue_location(line: &str) -> bool {
    let is_separator = |character: char| !character.is_ascii_alphanumeric() && character != '_';
    line.to_ascii_uppercase()
        .split(is_separator)
        .any(knob::sets_queue_location)
}
