use crate::diagnose::check::Subject;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::config::ProblemKind;
use crate::htcondor::knob;

pub const ABOUT: About = About {
    name: "syntax",
    detects: "A line that HTCondor cannot read, or reads differently from how it looks: a \
              byte-order mark, a missing `=`, an unclosed `if`, a missing include, an unknown \
              template, or `+=` before 25.11.0. A critical one stops every HTCondor program on \
              the host at its next start or reconfig.",
    why: "",
    example: "",
    fix: "",
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let findings = subject.config.problems.iter().map(|problem| {
        let (severity, lead) = match problem.kind {
            ProblemKind::Fatal => (Severity::Critical, "HTCondor cannot read this config"),
            ProblemKind::Misread => (Severity::Warning, "HTCondor stumbles here"),
            ProblemKind::Remark => (Severity::Info, "A warning"),
        };
        // What the corrected line will say is not known, so it cannot be judged here.
        let mut words = problem
            .text
            .split(|next: char| !next.is_ascii_alphanumeric() && next != '_');
        let caution = if words.any(|word| knob::places_the_queue(&word.to_ascii_uppercase())) {
            " That may change where the schedd looks for its jobs, so run `condor-tune check` \
             again before any restart."
        } else {
            ""
        };
        Finding::new(&ABOUT, severity, format!("{lead}: {}", problem.message))
            .at(&problem.origin, &problem.text)
            .so(format!("{}{caution}", problem.remedy))
    });
    findings.collect()
}
