//! The `unresolved` rule: a part of the config could not be checked.

use crate::diagnose::check::Checker;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::config::{UnreadKind, UnreadSource};
use crate::htcondor::usage::Judgement;

pub const ABOUT: About = About {
    name: "unresolved",
    detects: "condor-tune cannot work out a part of the config. That can be a command's output, a \
              template that it does not know, a random value, a function that only HTCondor can \
              evaluate, or a file that only root may read. It is a warning if the template's name \
              looks misspelt.",
    why: "The other rules did not examine that part, so it may hold faults that `check` does not \
          report.",
    example: "The config has `include command : /usr/local/bin/site-config`, and `check` runs \
              with `--offline`.",
    fix: "Run `check` as root on the schedd's host, without `--offline`. A random value always \
          stays unchecked.",
};

pub fn check(checker: &Checker) -> Vec<Finding> {
    let sources = checker.config.unread_sources().iter();
    let mut findings: Vec<Finding> = sources.filter_map(report_source).collect();

    for value in &checker.values {
        // A path of the catalogue has no type to check, but other rules look at it.
        let is_examined = value.usage.can_be_judged() || value.usage.kind().is_some();
        if let Judgement::Unknown(why) = &value.judgement
            && is_examined
        {
            let summary = format!("{} was not checked: {why}", value.assignment.name);
            let finding = Finding::new(&ABOUT, Severity::Info, summary);
            findings.push(finding.at_assignment(value.assignment));
        }
    }
    findings
}

fn report_source(source: &UnreadSource) -> Option<Finding> {
    let summary = format!("Not checked: {}: {}", source.name, source.reason);
    let finding = match source.kind {
        // Such a template leaves only its own knobs in doubt, and the summary of `check` names it.
        UnreadKind::KnownTemplate(_) => return None,
        UnreadKind::UnknownTemplate(Some(nearest)) => {
            let summary = format!(
                "{} is not a known template. Did you mean {nearest}?",
                source.name
            );
            Finding::new(&ABOUT, Severity::Warning, summary)
                .with_evidence("Every HTCondor program exits on a template that it does not have.")
                .with_action("Correct the name, unless your release has such a template.")
        }
        _ => Finding::new(&ABOUT, Severity::Info, summary),
    };
    Some(match &source.origin {
        Some(origin) => finding.at_statement(origin, ""),
        None => finding,
    })
}
