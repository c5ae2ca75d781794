use crate::diagnose::check::Subject;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::config::Cause;

pub const ABOUT: About = About {
    name: "unresolved",
    detects: "A part of the config that could not be worked out, and so was not checked: a \
              command's output, a template with `--offline`, a random value, or a file that only \
              root may read.",
    why: "",
    example: "",
    fix: "",
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let sources = subject
        .config
        .unread_sources()
        .map(|source| Finding::new(&ABOUT, Severity::Info, format!("Not checked: {source}")));
    let values = subject.tuned.iter().filter_map(|tuned| {
        let why = tuned
            .value
            .as_ref()
            .err()
            .filter(|why| why.cause == Cause::Unknown)?;
        Some(
            Finding::new(
                &ABOUT,
                Severity::Info,
                format!("{} was not checked: {why}", tuned.assignment.name),
            )
            .on(tuned.assignment),
        )
    });
    sources.chain(values).collect()
}
