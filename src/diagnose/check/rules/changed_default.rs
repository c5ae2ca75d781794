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
    fix: "Do nothing to accept the new default. The finding says how to keep the current behaviour, \
          if that is possible. For all else that an upgrade changes, run `condor_upgrade_check`.",
};

pub fn check(checker: &Checker) -> Vec<Finding> {
    let Some(installed) = checker.config.installed_release() else {
        return Vec::new();
    };
    let target = checker.knob_values.release;

    if target == installed {
        return Vec::new();
    }

    let mut findings = Vec::new();
    for knob in knob::all() {
        let is_set = checker.config.winning_assignment(&knob.name).is_some();
        if is_set || !knob.is_read_by(installed) || !knob.is_read_by(target) {
            continue;
        }
        let old = knob.default_text_in(installed);
        let new = knob.default_text_in(target);
        if knob.same_value(old, new) {
            continue;
        }

        let action = how_to_keep(knob, old, installed, target);
        let old = old.unwrap_or("unset");
        let new = new.unwrap_or("unset");
        let summary = format!(
            "{} goes from {old} in {installed} to {new} in {target}",
            knob.name
        );
        let finding = Finding::new(&ABOUT, Severity::Info, summary)
            .with_evidence(&knob.about)
            .with_action(action);
        findings.push(finding);
    }
    findings.push(scope(installed, target));
    findings
}

/// Says how `target` can be made to behave as with the default `old`.
fn how_to_keep(knob: &Knob, old: Option<&str>, installed: Release, target: Release) -> String {
    let special_way = knob.default_in(target).and_then(|new| new.keep.as_ref());
    if let Some(way) = special_way
        && target > installed
    {
        return way.clone();
    }
    let line = format!("{} = {}", knob.name, old.unwrap_or(""));
    format!(
        "To keep the current behaviour, write `{}` before the upgrade.",
        line.trim_end()
    )
}

fn scope(installed: Release, target: Release) -> Finding {
    let summary = format!("This preview of {target} covers only the knobs that condor-tune knows");
    Finding::new(&ABOUT, Severity::Info, summary)
        .with_evidence(format!(
            "It compares the defaults of {} tuning knobs with those of {installed}, and judges \
             your values. It does not look at security, other daemons or users' jobs.",
            knob::all().len()
        ))
        .with_action("For the rest, run `condor_upgrade_check`, and read the version history.")
}
