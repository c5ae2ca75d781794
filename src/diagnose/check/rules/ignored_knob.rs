use crate::diagnose::check::Subject;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::placement::Edit;

pub const ABOUT: About = About {
    name: "ignored-knob",
    detects: "A knob that this release does not read, because it came later or has been removed. \
              With `--condor-version` this shows what an upgrade would silently drop.",
    why: "",
    example: "",
    fix: "",
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let release = subject.knob_values.release;
    let findings = subject
        .tuned
        .iter()
        .filter(|tuned| tuned.assignment.origin.is_written())
        .filter_map(|tuned| {
            let summary = format!(
                "HTCondor {release} ignores {}: {}",
                tuned.knob.name,
                tuned.knob.absence(release)?
            );
            let finding = Finding::new(&ABOUT, Severity::Warning, summary).on(tuned.assignment);
            let action =
                "Remove the line, or put it under `if version` where releases share this file.";
            Some(finding.edit(Edit::RemoveLine(tuned.assignment.clone()), action))
        });
    findings.collect()
}
