//! The `overridden` rule: a line has no effect, because another line sets the same knob.

use std::path::Path;

use crate::diagnose::check::Checker;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::config::{Assignment, Config, MANAGED_FILE};
use crate::htcondor::knob;
use crate::htcondor::placement::Edit;
use crate::htcondor::usage::Usage;
use crate::os::text;

pub const ABOUT: About = About {
    name: "overridden",
    detects: "A line has no effect on the schedd, because another line gives the knob a different \
              value. A prefixed name such as `SCHEDD.X` always overrides `X`. Otherwise the later \
              line wins. Ordinary layering is reported as info: the overridden line is in the \
              root file or in a package's directory, or the winning line is in the managed file.",
    why: "Whoever reads or edits the overridden line is misled about the schedd's value.",
    example: "10-site.conf has `SCHEDD.JOB_START_DELAY = 2`, so `JOB_START_DELAY = 0` in \
              99-fast.conf does nothing.",
    fix: "Remove the line that you do not mean. Removing the overridden line changes nothing. \
          Lines that set SPOOL or JOB_QUEUE_LOG are never offered for removal.",
};

const MAX_FINDINGS_PER_KNOB: usize = 10;

pub fn check(checker: &Checker) -> Vec<Finding> {
    let mut findings = Vec::new();
    for value in &checker.values {
        let name = knob::base_name(&value.assignment.name).to_ascii_uppercase();
        // A knob is among the values once for each of its prefixes.
        let is_the_schedds = checker.config.winning_assignment(&name) == Some(value.assignment);
        if is_the_schedds {
            findings.extend(check_knob(checker.config, &name, value.usage));
        }
    }
    findings
}

fn check_knob(config: &Config, name: &str, usage: Usage) -> Vec<Finding> {
    // The assignments come in rising order of precedence.
    let assignments = config.assignments_to(name);
    let Some(position) = assignments
        .iter()
        .rposition(|line| !extends_the_value(line, name))
    else {
        return Vec::new();
    };
    let winner = assignments[position];

    // After a move, the overridden line is what a rollback returns to.
    if knob::sets_queue_location(name) && is_in_the_managed_file(winner) {
        return Vec::new();
    }

    let is_overridden = |line: &Assignment| {
        let has_the_same_value = usage.same_value(line.value_text(), winner.value_text());
        line.origin.is_written() && line.origin != winner.origin && !has_the_same_value
    };
    assignments[..position]
        .iter()
        .filter(|line| is_overridden(line))
        .take(MAX_FINDINGS_PER_KNOB)
        .map(|loser| report(config, name, loser, winner))
        .collect()
}

fn report(config: &Config, name: &str, loser: &Assignment, winner: &Assignment) -> Finding {
    let sets_queue_location = knob::sets_queue_location(name);
    let severity = if sets_queue_location || is_layering(config, loser, winner) {
        Severity::Info
    } else {
        Severity::Warning
    };

    let winning_line = text::excerpt(&winner.text);
    let evidence = if winner.order < loser.order {
        format!(
            "The schedd uses `{winning_line}`, because a prefixed name wins even if it is read \
             first."
        )
    } else {
        format!("The schedd uses `{winning_line}`.")
    };

    let summary = format!("This {name} is overridden at {}", winner.origin);
    let finding = Finding::new(&ABOUT, severity, summary)
        .with_evidence(evidence)
        .at_assignment(loser);
    if sets_queue_location {
        return finding.with_action(
            "Keep both lines. To move the queue, use `condor-tune apply` with --restart.",
        );
    }
    finding
        .with_edit(
            Edit::RemoveLine(loser.clone()),
            "Remove this line if you do not want its value.",
        )
        .with_edit(
            Edit::RemoveLine(winner.clone()),
            "If you want this line's value, remove the other line.",
        )
}

/// Tells whether a line builds on the knob's earlier value, with `+=` or by naming the knob.
fn extends_the_value(line: &Assignment, name: &str) -> bool {
    let before_the_value = line.text.split('=').next().unwrap_or_default();
    let value = line.value_text().to_ascii_uppercase();
    before_the_value.contains('+')
        || value.contains(&format!("$({name})"))
        || value.contains(&format!("$({name}:"))
}

fn is_in_the_managed_file(line: &Assignment) -> bool {
    line.origin
        .file()
        .is_some_and(|file| file.ends_with(MANAGED_FILE))
}

/// Tells whether overriding `loser` with `winner` is a usual way to arrange a config.
fn is_layering(config: &Config, loser: &Assignment, winner: &Assignment) -> bool {
    let losing_file = loser.origin.file();

    // One file may give a general value, and another value for the schedd.
    let has_another_prefix = !winner.name.eq_ignore_ascii_case(&loser.name);
    if has_another_prefix && losing_file == winner.origin.file() {
        return true;
    }
    if winner.order <= loser.order {
        return false;
    }

    let is_in_the_root_file = losing_file == Some(&config.root);
    let is_a_package_default =
        losing_file.is_some_and(|file| is_in_an_earlier_config_dir(config, file));
    is_in_the_root_file || is_a_package_default || is_in_the_managed_file(winner)
}

/// Tells whether a file is in a config directory other than the last, which is the admin's own.
fn is_in_an_earlier_config_dir(config: &Config, file: &Path) -> bool {
    let Some((_, earlier_dirs)) = config.local_dirs.split_last() else {
        return false;
    };
    earlier_dirs.iter().any(|dir| file.parent() == Some(dir))
}
