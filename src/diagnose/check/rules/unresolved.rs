//! The `unresolved` rule: a part of the config could not be checked.

use crate::diagnose::check::Checker;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::config::UnresolvedCause;

pub const ABOUT: About = About {
    name: "unresolved",
    detects: "condor-tune cannot work out a part of the config. That can be a command's output, a \
              template under `--offline`, a random value, or a file that only root may read.",
    why: "The other rules did not examine that part, so it may hold faults that `check` does not \
          report.",
    example: "The config has `include command : /usr/local/bin/site-config`, and `check` runs \
              with `--offline`.",
    fix: "Run `check` as root on the schedd's host, without `--offline`. A random value always \
          stays unchecked.",
};

pub fn check(checker: &Checker) -> Vec<Finding> {
    let mut findings = Vec::new();
    for source in checker.config.unread_sources() {
        findings.push(Finding::new(
            &ABOUT,
            Severity::Info,
            format!("Not checked: {source}"),
        ));
    }

    for assigned in &checker.assigned_knobs {
        if let Err(unresolved) = &assigned.value
            && unresolved.cause == UnresolvedCause::Unknown
        {
            let summary = format!("{} was not checked: {unresolved}", assigned.assignment.name);
            let finding = Finding::new(&ABOUT, Severity::Info, summary);
            findings.push(finding.at_assignment(assigned.assignment));
        }
    }
    findings
}
