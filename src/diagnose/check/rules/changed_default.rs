//! The `changed-default` rule: another release has another default for a knob that is not set.

use crate::diagnose::check::Checker;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::knob;
use crate::htcondor::knob::Knob;
use crate::htcondor::release::Release;

pub const ABOUT: About = About {
    name: "changed-default",
    detects: "`--condor-version` names a release whose default for a knob differs from the \
              installed release's, and the config does not set that knob.",
    why: "The schedd's behaviour changes at the upgrade, although the config stays the same.",
    example: "On a host with 23.9, `condor-tune check --condor-version 25.14.1` shows the new \
              default of QUEUE_CLEAN_INTERVAL.",
    fix: "Do nothing to accept the new default. To keep the current behaviour, set the knob to \
          its current default before the upgrade.",
};

pub fn check(checker: &Checker) -> Vec<Finding> {
    let Some(installed) = checker.config.installed_release() else {
        return Vec::new();
    };
    let target = checker.knob_values.release;

    let mut findings = Vec::new();
    for knob in knob::all() {
        let is_set = checker.config.winning_assignment(&knob.name).is_some();
        if is_set || !knob.is_read_by(installed) || !knob.is_read_by(target) {
            continue;
        }
        let old = default_value(knob, installed);
        let new = default_value(knob, target);
        if knob.same_value(old, new) {
            continue;
        }

        let old = old.unwrap_or("unset");
        let new = new.unwrap_or("unset");
        let summary = format!(
            "{} goes from {old} in {installed} to {new} in {target}",
            knob.name
        );
        let finding = Finding::new(&ABOUT, Severity::Info, summary)
            .with_evidence(&knob.about)
            .with_action("To keep the current behaviour, set the knob before the upgrade.");
        findings.push(finding);
    }
    findings
}

fn default_value(knob: &Knob, release: Release) -> Option<&str> {
    knob.default_in(release)?.value.as_deref()
}
