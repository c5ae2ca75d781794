//! What to do about a limit: a higher value where this host can bear it, and otherwise why not.

use super::headroom::{Headroom, JobKind};
use super::{Diagnosis, Evidence};
use crate::diagnose::finding::{Finding, Remedy};
use crate::htcondor::knob::{KnobName, Risk};
use crate::htcondor::limit::Limit;
use crate::htcondor::start_condition::StartCondition;
use crate::htcondor::{knob, limit};
use crate::measure::metrics::{LOCAL_UNIVERSES, LimitUse, NEAR_SHARE};

/// A new limit is this many times the demand, so that it is not near at once.
const MARGIN: f64 = 1.5;
/// In one step a limit is at most doubled, but it may always rise to this.
const MIN_STEP_TARGET: f64 = 1000.0;

/// Adds the remedies to a finding about a limit, with the sum that they rest on.
pub fn diagnosis(mut finding: Finding, limit_use: &LimitUse, evidence: &Evidence) -> Diagnosis {
    let limit = limit_use.limit;
    finding
        .evidence
        .push(format!("The limit protects {}.", limit.protects));
    if let Some(knob) = limit.knob {
        let value = evidence.knob_values.get(&knob);
        finding = finding.at_assignment(value.and_then(|value| value.assignments.last()));
        finding.subject.knob = Some(knob.into());
    }
    finding.subject.user = limit_use.user.clone();

    let remedies = match kind_of_jobs(limit) {
        Some(kind) => sized_remedies(&mut finding, limit_use, kind, evidence),
        None => other_remedies(limit_use, evidence),
    };
    Diagnosis::new(finding, remedies)
}

/// Returns what a higher limit would allow more of, if the limit is a number of jobs.
fn kind_of_jobs(limit: &Limit) -> Option<JobKind> {
    Some(match *limit {
        limit::QUEUED | limit::QUEUED_PER_USER | limit::PER_FACTORY => JobKind::Queued,
        limit::RUNNING | limit::RUNNING_PER_USER => JobKind::Running,
        limit::SCHEDULER | limit::SCHEDULER_PER_USER => JobKind::Dag,
        limit::LOCAL => JobKind::Local,
        limit::UPLOADS | limit::DOWNLOADS | limit::PENDING_CLAIMS => JobKind::Connection,
        _ => return None,
    })
}

fn sized_remedies(
    finding: &mut Finding,
    limit_use: &LimitUse,
    kind: JobKind,
    evidence: &Evidence,
) -> Vec<Remedy> {
    let setting = limit_use.limit.setting();
    let manual = |action: String| vec![Remedy::manual(action)];

    let Some(allowed) = number_that_binds(limit_use) else {
        return manual(format!(
            "Check what {setting} asks of these jobs, and whether that is what you meant"
        ));
    };
    if !evidence.verdict.slowdowns.is_empty() {
        return manual(format!(
            "Leave {setting} as it is while the schedd is slow, since more jobs would slow it \
             further. Deal with the other findings first"
        ));
    }
    let headroom = match Headroom::of(kind, evidence) {
        Ok(headroom) => headroom,
        Err(reason) => {
            return manual(format!(
                "Raise {setting} only if the schedd's host can bear more jobs. condor-tune cannot \
                 tell: {reason}"
            ));
        }
    };
    finding.evidence.push(headroom.describe());
    finding.figures.insert("headroom", headroom.jobs());

    let used = limit_use.current_use().unwrap_or(allowed);
    let new_limit = wanted_limit(limit_use, allowed).min(used + headroom.jobs());
    if new_limit <= allowed {
        return manual(format!(
            "Leave {setting} as it is, since this host is short of {}. Add more of that, or \
             spread the jobs over more schedds",
            headroom.scarcest().name
        ));
    }

    let mut remedies = vec![raise(limit_use, new_limit, evidence)];
    if kind == JobKind::Queued
        && let Some(user) = &limit_use.user
        && *limit_use.limit != limit::PER_FACTORY
    {
        remedies.push(Remedy::manual(format!(
            "Ask {user} to use `max_idle` or a DAG, which keep fewer jobs in the queue"
        )));
    }
    remedies
}

/// Returns the number that a limit allows, unless some other condition in its expression is what
/// holds the jobs back.
fn number_that_binds(limit_use: &LimitUse) -> Option<f64> {
    let allowed = limit_use.allowed?;
    let is_an_expression = LOCAL_UNIVERSES
        .iter()
        .any(|universe| universe.limit == limit_use.limit);
    if is_an_expression && limit_use.current_use()? < NEAR_SHARE * allowed {
        return None;
    }
    Some(allowed)
}

/// Returns a round number that has room for all jobs that run or wait, within one step.
fn wanted_limit(limit_use: &LimitUse, allowed: f64) -> f64 {
    let demand = allowed + limit_use.waiting.unwrap_or(allowed / 3.0);
    let largest_step = MIN_STEP_TARGET.max(2.0 * allowed);
    round_up(MARGIN * demand.max(1.0)).min(largest_step)
}

/// Rounds up to two leading digits, and at least to a multiple of ten.
fn round_up(number: f64) -> f64 {
    let step = 10_f64.powf(number.log10().floor() - 1.0).max(10.0);
    (number / step).ceil() * step
}

fn raise(limit_use: &LimitUse, new_limit: f64, evidence: &Evidence) -> Remedy {
    let limit = limit_use.limit;
    let Some(knob) = limit.knob else {
        let user = limit_use.user.as_deref().unwrap_or("USER");
        return Remedy::manual(format!(
            "Raise the user's own limit with `condor_qusers -edit {user} \
             MaxJobsRunning={new_limit}`"
        ));
    };

    let mut value = new_limit.to_string();
    if let Some(universe) = LOCAL_UNIVERSES
        .iter()
        .find(|universe| universe.limit == limit)
    {
        let condition = StartCondition {
            expression: evidence.knob_values.text(knob).unwrap_or_default(),
            counter: universe.counter.attribute(),
        };
        if !condition.is_only_a_count() {
            return Remedy::manual(format!(
                "Edit {knob} so that it allows {new_limit} jobs, and keep any other condition \
                 that you need"
            ));
        }
        value = format!("{} < {new_limit}", condition.counter);
    }

    let action = format!("Allow {new_limit} {}", plural_label(limit));
    let remedy = change(action, knob, value, evidence);
    if *limit == limit::PER_FACTORY {
        return remedy
            .with_caveat("A full factory adds more jobs only once one of its jobs has left.");
    }
    let is_throttled = evidence
        .knob_values
        .text(knob::FILE_TRANSFER_DISK_LOAD_THROTTLE)
        .is_some();
    if limit.stage == limit::Stage::Transferring && is_throttled {
        return remedy.with_caveat(
            "FILE_TRANSFER_DISK_LOAD_THROTTLE still guards the disks. It allows one more transfer \
             each minute, while they keep up.",
        );
    }
    remedy
}

/// Words a limit's label so that it can follow a number.
fn plural_label(limit: &Limit) -> String {
    if let Some(what) = limit.label.strip_prefix("one user's ") {
        format!("{what} for each user")
    } else if let Some(what) = limit.label.strip_prefix("one factory's ") {
        format!("{what} for each factory")
    } else {
        limit.label.to_owned()
    }
}

fn change(action: impl Into<String>, knob: KnobName, to: String, evidence: &Evidence) -> Remedy {
    Remedy::change(action, vec![evidence.change(knob, to)], Risk::None)
}

/// Lists the remedies for a limit that is not a number of jobs on this host.
fn other_remedies(limit_use: &LimitUse, evidence: &Evidence) -> Vec<Remedy> {
    let setting = limit_use.limit.setting();
    let action = match *limit_use.limit {
        limit::START_RATE => return vec![faster_starts(limit_use, evidence)],
        limit::SWAP => {
            let action = "Turn the check of swap off";
            return vec![change(
                action,
                knob::RESERVED_SWAP,
                "0".to_owned(),
                evidence,
            )];
        }
        limit::PER_SUBMIT => format!(
            "Ask the user to set `max_materialize`, which lets one submit have any number of \
             jobs. Raise {setting} only if other clients can wait for such submits"
        ),
        limit::CURB => format!(
            "Deal with what makes {setting} true, which by default is a busy schedd or a long \
             transfer queue. If neither is so, correct the expression"
        ),
        limit::UPLOADS_PER_USER => format!(
            "Ask the user for smaller inputs, or for inputs that the job fetches from a URL. Raise \
             {setting} if other users' transfers do not wait"
        ),
        limit::DISK_THROTTLE => format!(
            "If the disk load is below {setting}, wait while the schedd allows more transfers. \
             Otherwise move the jobs' files to faster storage, or raise {setting} if the storage \
             can serve more transfers at once"
        ),
        limit::INPUT_SIZE | limit::OUTPUT_SIZE => format!(
            "Find the jobs with `condor_q -allusers -hold`. Ask their users for smaller files, or \
             raise {setting} and the jobs' own limit, and then release the jobs"
        ),
        _ => format!("Correct {setting}, or remove it"),
    };
    vec![Remedy::manual(action)]
}

/// Keeps a throttle, so that a burst of starts is still spread out.
fn faster_starts(limit_use: &LimitUse, evidence: &Evidence) -> Remedy {
    const MIN_STARTS_PER_SECOND: f64 = 20.0;

    if !evidence.verdict.slowdowns.is_empty() {
        return Remedy::manual(
            "Leave JOB_START_DELAY as it is while the schedd is slow. Deal with the other findings \
             first",
        );
    }
    let rate = (2.0 * limit_use.allowed.unwrap_or(0.0))
        .ceil()
        .max(MIN_STARTS_PER_SECOND);
    let mut changes = vec![
        evidence.change(knob::JOB_START_DELAY, 1),
        evidence.change(knob::JOB_START_COUNT, rate),
    ];
    changes.retain(|change| change.from != change.to);
    Remedy::change(
        format!("Start up to {rate} jobs each second"),
        changes,
        Risk::None,
    )
}
