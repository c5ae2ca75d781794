//! The rules that `check --against` applies to a change.

use anyhow::Result;

use super::{Review, SYNC_KNOBS};
use crate::diagnose::check::gaps;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::config::{Assignment, Config, KnobValues, UnreadKind, UnreadSource};
use crate::htcondor::knob;
use crate::htcondor::knob::{KnobName, QUEUE_LOCATION, Risk, TypedValue, Validity};
use crate::htcondor::placement::{Placement, QueuePaths};
use crate::os::text;
use crate::tune::change::guards::{ConfigChange, is_known_not_to_fall};

pub const RULES: [&About; 4] = [&QUEUE_MOVES, &RISKY_CHANGE, &REFUSED_CHANGE, &UNREVIEWED];

const QUEUE_MOVES: About = About {
    name: "queue-moves",
    detects: "With `--against`: the change gives SPOOL or JOB_QUEUE_LOG of some schedd another \
              value.",
    why: "HTCondor copies nothing. At its next restart the schedd finds no queue there, and starts \
          without its jobs.",
    example: "A commit adds `JOB_QUEUE_LOG = /nvme/condor/job_queue.log`.",
    fix: "Move the queue on each host first, with `condor-tune apply` and --restart, or by hand with \
          the schedd stopped. Then let this one change pass with `--silence queue-moves`.",
};

const RISKY_CHANGE: About = About {
    name: "risky-change",
    detects: "With `--against`: the change puts more at stake than `--accept` allows.",
    why: "A power cut or a reboot can then lose what was safe before.",
    example: "A commit adds `CONDOR_FSYNC = false`.",
    fix: "Take the line out, or give `--accept` with that risk if the site has agreed to it.",
};

const REFUSED_CHANGE: About = About {
    name: "refused-change",
    detects: "With `--against`: `apply` would refuse the change for another reason. It lowers \
              MAX_JOBS_RUNNING, gives a path that is relative or taken, gives a uselessly low \
              value, or changes a knob that the jobs' files depend on.",
    why: "Config management installs a change without the guards of `apply`.",
    example: "A commit adds `MAX_JOBS_RUNNING = 0`, and the next reconfig evicts every running job.",
    fix: "Do what the finding says. A lower MAX_JOBS_RUNNING is safe while fewer jobs run.",
};

const UNREVIEWED: About = About {
    name: "unreviewed",
    detects: "With `--against`: the change adds or removes a command or a template that was not \
              read, or files of the old config were not read.",
    why: "The list of changes, and so the risk, may be incomplete.",
    example: "A commit adds `include command : /usr/local/bin/site-config`.",
    fix: "Review that part by hand. For a checkout, give both sides as directories with `--root`.",
};

/// No release's default for `MAX_JOBS_RUNNING` is higher.
const HIGHEST_DEFAULT_JOB_LIMIT: f64 = 10_000.0;

pub fn apply(review: &Review, accepted: Risk) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    findings.extend(queue_moves(review)?);
    findings.extend(risky_change(review, accepted));
    findings.extend(evictions(review)?);
    findings.extend(refusals_of_the_guards(review));
    findings.extend(uselessly_low_values(review));
    findings.extend(unreviewed(review));
    Ok(findings)
}

fn queue_moves(review: &Review) -> Result<Option<Finding>> {
    let before = Placement::of(review.configs.before, &[])?;
    let after = Placement::of(review.configs.after, &[])?;
    let is_known = QueuePaths::of(&review.values.before).is_ok();

    let summary = if let Some(change) = before.first_change_to(&after) {
        change.to_string()
    } else if !is_known && let Some(change) = review.first_change_of(&QUEUE_LOCATION) {
        format!("The queue's place may change with {change}")
    } else {
        return Ok(None);
    };
    let finding = Finding::new(&QUEUE_MOVES, Severity::Critical, summary)
        .with_evidence("Nothing copies the queue, so the schedd would restart without its jobs.")
        .at_assignment(line_that_moves_the_queue(review))
        .with_action(QUEUE_MOVES.fix);
    Ok(Some(finding))
}

fn risky_change(review: &Review, accepted: Risk) -> Option<Finding> {
    let risk = review.risk;
    if risk <= accepted {
        return None;
    }

    let causes = match risk {
        Risk::Queue => line_that_moves_the_queue(review),
        _ => None,
    };
    let line = causes
        .or_else(|| changed_line(review, &SYNC_KNOBS))
        .or_else(|| line_that_moves_the_queue(review));
    let summary = format!("This change has the risk `{risk}`, and only `{accepted}` is accepted");
    let mut finding = Finding::new(&RISKY_CHANGE, Severity::Critical, summary)
        .with_evidence(risk.loss())
        .at_assignment(line)
        .with_action(format!("Take it back, or allow it with `--accept {risk}`."));
    finding.remedy.risk = risk;
    Some(finding)
}

/// Finds the changed line that decides the queue's place. By default that is built on `LOCAL_DIR`.
fn line_that_moves_the_queue<'a>(review: &Review<'a>) -> Option<&'a Assignment> {
    changed_line(review, &QUEUE_LOCATION).or_else(|| {
        let changes = &review.changes;
        changes
            .iter()
            .find(|change| change.knob == knob::LOCAL_DIR)?;
        review.configs.after.winning_assignment(knob::LOCAL_DIR)
    })
}

/// Finds the line of the new config that gives one of `knobs` its new value.
fn changed_line<'a>(review: &Review<'a>, knobs: &[KnobName]) -> Option<&'a Assignment> {
    review
        .changes
        .iter()
        .filter(|change| knob::is_one_of(knob::base_name(&change.knob), knobs))
        .filter_map(|change| review.configs.after.winning_assignment(&change.knob))
        .find(|line| line.origin.file().is_some())
}

/// Reports the first schedd whose limit of running jobs may fall.
fn evictions(review: &Review) -> Result<Option<Finding>> {
    const LIMIT: KnobName = knob::MAX_JOBS_RUNNING;
    if review.first_change_of(&[LIMIT]).is_none() {
        return Ok(None);
    }

    for schedd in review.schedds() {
        let values = review.other_daemons().values_for(&schedd)?;
        let mut limit = values.map(|values| values.number(LIMIT));
        if is_default(&values.before, LIMIT) {
            limit.before = limit.before.or(Some(HIGHEST_DEFAULT_JOB_LIMIT));
        }
        let is_unchanged = !values.map(|values| values.text(LIMIT)).differ();
        if is_unchanged || is_known_not_to_fall(limit) {
            continue;
        }

        let (severity, summary) = match limit.after {
            Some(after) if after <= 0.0 => (
                Severity::Critical,
                format!("{LIMIT} would be {after}, which evicts every running job"),
            ),
            Some(after) => (
                Severity::Warning,
                format!("{LIMIT} would be {after}, which evicts any running jobs above that"),
            ),
            None => (
                Severity::Warning,
                format!("{LIMIT} may fall, which evicts any running jobs above the new limit"),
            ),
        };
        let finding = Finding::new(&REFUSED_CHANGE, severity, summary)
            .at_assignment(changed_line(review, &[LIMIT]))
            .with_action("Install this only while fewer jobs run, or choose a higher limit.");
        return Ok(Some(finding));
    }
    Ok(None)
}

fn is_default(values: &KnobValues, name: KnobName) -> bool {
    values
        .get(&name)
        .is_some_and(|value| value.assignments.is_empty())
}

/// Runs those guards of `apply` that need neither a schedd nor a host.
fn refusals_of_the_guards(review: &Review) -> Vec<Finding> {
    let change = ConfigChange {
        configs: review.configs,
        in_effect: &review.values.before,
        values_after: &review.values.after,
    };
    let results = [
        change.check_immovable_knobs(),
        change.check_paths_are_absolute(&change.changed_path_knobs()),
        change.check_paths_do_not_collide(),
        review.other_daemons().dependent_daemons().map(drop),
    ];

    let mut findings = Vec::new();
    for refusal in results.into_iter().filter_map(Result::err) {
        // A refusal is a sentence that names the knob, and then what to do.
        let refusal = refusal.to_string();
        let (summary, action) = refusal.split_once(". ").unwrap_or((&refusal, ""));
        let named_change = summary
            .split([' ', ','])
            .find(|word| review.changes.iter().any(|change| change.knob == *word));
        let line = named_change.and_then(|name| review.configs.after.winning_assignment(name));
        let finding = Finding::new(&REFUSED_CHANGE, Severity::Critical, summary)
            .at_assignment(line)
            .with_action(action);
        findings.push(finding);
    }
    findings
}

/// Reports the new values that HTCondor accepts, but that no profile may set.
fn uselessly_low_values(review: &Review) -> Vec<Finding> {
    let config = review.configs.after;
    let mut findings = Vec::new();
    for change in &review.changes {
        if let Some(knob) = knob::find(&change.knob)
            && let Some(min) = knob.sane_min
            && let Some(text) = &change.to
            && let Validity::Valid(TypedValue::Number(number)) =
                knob.validate_in(config.release(), text)
            && number < min
        {
            let summary = format!("{} = {} is uselessly low", knob.name, text::excerpt(text));
            let finding = Finding::new(&REFUSED_CHANGE, Severity::Warning, summary)
                .with_evidence(&knob.about)
                .at_assignment(config.winning_assignment(&knob.name))
                .with_action(format!("Change the value to {}.", knob.describe_values()));
            findings.push(finding);
        }
    }
    findings
}

fn unreviewed(review: &Review) -> Vec<Finding> {
    let configs = review.configs;
    let mut findings = Vec::new();
    for gap in gaps::find(configs.before) {
        if gap.severity > Severity::Info {
            let summary = format!("In the old config, {}", gap.summary);
            let finding = Finding::new(&UNREVIEWED, gap.severity, summary);
            findings.push(finding.with_action(gap.remedy.action));
        }
    }

    for source in unread_only_in(configs.after, configs.before) {
        let finding = unread_part("adds", source);
        findings.push(match &source.origin {
            Some(origin) => finding.at_statement(origin, ""),
            None => finding,
        });
    }
    for source in unread_only_in(configs.before, configs.after) {
        findings.push(unread_part("removes", source));
    }
    findings
}

fn unread_only_in<'a>(one: &'a Config, other: &Config) -> Vec<&'a UnreadSource> {
    let is_in_both = |source: &UnreadSource| {
        let mut others = other.unread_sources().iter();
        others.any(|other| other.name.eq_ignore_ascii_case(&source.name))
    };
    let sources = one.unread_sources().iter();
    sources.filter(|source| !is_in_both(source)).collect()
}

fn unread_part(verb: &str, source: &UnreadSource) -> Finding {
    // No known template sets where the queue is, or whether anything is synced.
    let severity = match source.kind {
        UnreadKind::KnownTemplate(_) => Severity::Info,
        _ => Severity::Warning,
    };
    let summary = format!(
        "This change {verb} {}, whose values are not among the changes: {}",
        source.name, source.reason
    );
    Finding::new(&UNREVIEWED, severity, summary).with_action("Review that part by hand.")
}
