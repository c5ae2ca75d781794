//! The `ignored-knob` rule: this release of HTCondor does not read a knob that is set.

use crate::diagnose::check::Checker;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::knob;
use crate::htcondor::placement::Edit;

pub const ABOUT: About = About {
    name: "ignored-knob",
    detects: "The config sets a knob that this release does not read, because the knob came later \
              or was removed. With `--condor-version`, the rule shows which knobs an upgrade \
              would drop.",
    why: "HTCondor ignores such a line without a warning, so the tuning that you rely on is not \
          in effect.",
    example: "`USERLOG_FILE_CACHE_MAX = 100` is still set after an upgrade to 25.14, which has no \
              such cache.",
    fix: "Remove the line, which changes nothing on this release. If hosts with other releases \
          share the file, put the line under `if version`.",
};

pub fn check(checker: &Checker) -> Vec<Finding> {
    let release = checker.knob_values.release;
    let mut findings = Vec::new();
    for assignment in checker.config.last_assignments() {
        if assignment.origin.is_written()
            && let Some(knob) = knob::find(knob::base_name(&assignment.name))
            && let Some(reason) = knob.why_not_read_by(release)
        {
            let summary = format!("HTCondor {release} ignores {}: {reason}", knob.name);
            let finding = Finding::new(&ABOUT, Severity::Warning, summary)
                .at_assignment(assignment)
                .with_edit(
                    Edit::RemoveLine(assignment.clone()),
                    "Remove the line. If other releases share this file, put the line under `if \
                     version` instead.",
                );
            findings.push(finding);
        }
    }
    findings
}
