use super::Subject;
use crate::{
    config::ProblemKind,
    finding::{About, Finding, Severity},
};

pub const ABOUT: About = About {
    name: "syntax",
    text: "A line that HTCondor cannot read, or reads differently from how it looks: a byte-order mark, a \
           missing `=`, an \
           unclosed `if`, a missing include, an unknown template, or `+=` before 25.11.0. A critical one stops every \
           HTCondor \
           program on the host at its next start or reconfig.",
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let findings = subject.config.problems.iter().map(|problem| {
        let (severity, lead) = match problem.kind {
            ProblemKind::Fatal => (Severity::Critical, "HTCondor cannot read this config"),
            ProblemKind::Misread => (Severity::Warning, "HTCondor stumbles here"),
            ProblemKind::Remark => (Severity::Info, "A warning"),
        };
        Finding::new(&ABOUT, severity, format!("{lead}: {}", problem.message))
            .at(&problem.origin, &problem.text)
            .so(problem.remedy)
    });
    findings.collect()
}
