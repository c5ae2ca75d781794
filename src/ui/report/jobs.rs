//! What the jobs are doing, and how much of each limit they use.

use std::cmp::Reverse;

use super::{Cell, Page, Tone, readings};
use crate::htcondor::hold_reason;
use crate::htcondor::queue_log::jobs::JobGroup;
use crate::measure::metrics::{LimitState, LimitUse, Metrics, Quality, catalogue};
use crate::measure::sample::JobBreakdown;
use crate::os::units;

/// The states by which each user's jobs are listed, with their names in tables, JSON and labels.
pub const STATES: [(&str, JobGroup); 4] = [
    ("idle", JobGroup::Idle),
    ("running", JobGroup::Running),
    ("held", JobGroup::Held),
    ("transferring", JobGroup::Transferring),
];

/// Gives the main counts in one line, with their age if they are not current.
pub fn counts_in_brief(metrics: &Metrics) -> Option<String> {
    let readings = &metrics.readings;
    let idle = readings.get(&catalogue::JOBS_IDLE);
    idle.value?;

    let counts = format!(
        "{} idle, {} running, {} held",
        readings.figure(&catalogue::JOBS_IDLE),
        readings.figure(&catalogue::JOBS_RUNNING),
        readings.figure(&catalogue::JOBS_HELD)
    );
    if idle.quality == Quality::Measured {
        return Some(counts);
    }
    Some(format!("{counts} ({})", idle.remark()))
}

/// Shows how many jobs there are, and how fast they come and go.
pub fn flow(metrics: &Metrics) -> Page {
    let mut page = Page::default();
    match counts_in_brief(metrics) {
        Some(counts) => page.heading(format!("Jobs: {counts}")),
        None => page.heading("The jobs have not been counted"),
    };

    let rows = [
        &catalogue::SUBMIT_RATE,
        &catalogue::START_RATE,
        &catalogue::EXIT_RATE,
        &catalogue::TIME_TO_START,
        &catalogue::TRANSFERS_WAITING,
    ]
    .map(|metric| readings::row(metric.label, &metrics.readings.get(metric), metric.unit));
    page.table(&[], rows);
    page
}

/// Shows the limits, and lists of at most `max_rows` users and reasons.
pub fn details(metrics: &Metrics, max_rows: usize) -> Page {
    let mut page = Page::default();
    page.heading("Limits");
    page.table(&[], worst_first(metrics).into_iter().map(limit_row));

    match &metrics.jobs.breakdown {
        Ok(breakdown) => {
            add_users(&mut page, breakdown, max_rows);
            add_holds(&mut page, breakdown, max_rows);
        }
        Err(reason) => {
            page.heading("Jobs by user");
            page.append(readings::unavailable(reason));
        }
    }

    let failures = failed_runs(metrics);
    if !failures.elements().is_empty() {
        page.gap().append(failures);
    }
    page
}

/// Lists why recent runs did not complete. The page is empty if all did.
pub fn failed_runs(metrics: &Metrics) -> Page {
    let mut page = Page::default();
    if let Ok(runs) = &metrics.jobs.recent_runs
        && !runs.failures.is_empty()
    {
        page.heading("Runs that did not complete, in about the last 20 minutes");
        let failures = runs.failures.iter();
        page.table(
            &[],
            failures.map(|(reason, runs)| vec![runs.to_string().into(), reason.into()]),
        );
    }
    page
}

/// Lists the limits, first those that are reached and then those that are near.
pub fn worst_first(metrics: &Metrics) -> Vec<&LimitUse> {
    let mut limits: Vec<&LimitUse> = metrics.limits.iter().collect();
    limits.sort_by_key(|limit_use| Reverse(limit_use.state));
    limits
}

/// Says in a word whether a limit is reached.
pub fn limit_state(limit_use: &LimitUse) -> Cell {
    match (limit_use.state, limit_use.waiting) {
        (LimitState::Reached, Some(jobs)) => Tone::Bad.cell(format!("reached: {jobs} wait")),
        (LimitState::Reached, None) => Tone::Bad.cell("reached"),
        (LimitState::Near, _) => Tone::Warning.cell("near"),
        (LimitState::Free, _) => Tone::Faint.cell("not reached"),
        (LimitState::Unknown, _) => Tone::Faint.cell("unknown"),
    }
}

/// Says how much of a limit is used, as in "9 of 10".
pub fn limit_figures(limit_use: &LimitUse) -> Cell {
    let allowed = limit_use
        .allowed
        .map(|allowed| format!("up to {}", units::number(allowed)));
    let figures = limit_use.figures().or(allowed).unwrap_or_default();
    let tone = limit_use
        .used
        .as_ref()
        .map_or(Tone::Plain, readings::quality_tone);
    tone.cell(figures)
}

fn limit_row(limit_use: &LimitUse) -> Vec<Cell> {
    vec![
        limit_use.limit.setting().into(),
        limit_figures(limit_use),
        limit_state(limit_use),
        limit_use.user.as_deref().unwrap_or_default().into(),
    ]
}

fn add_users(page: &mut Page, breakdown: &JobBreakdown, max_rows: usize) {
    let mut rows = Vec::new();
    for (user, _) in breakdown
        .users_in(JobGroup::Queued)
        .into_iter()
        .take(max_rows)
    {
        let mut row = vec![Cell::from(user)];
        row.extend(STATES.map(|(_, group)| breakdown.jobs_of(user, group).to_string().into()));
        rows.push(row);
    }
    if !rows.is_empty() {
        let mut titles = vec!["user"];
        titles.extend(STATES.map(|(name, _)| name));
        page.heading("Jobs by user").table(&titles, rows);
    }
}

fn add_holds(page: &mut Page, breakdown: &JobBreakdown, max_rows: usize) {
    let mut rows = Vec::new();
    for (code, jobs) in breakdown.holds().into_iter().take(max_rows) {
        rows.push(vec![
            jobs.to_string().into(),
            hold_reason::describe(code).into(),
            Tone::Faint.cell(format!("HoldReasonCode {code}")),
        ]);
    }
    if !rows.is_empty() {
        page.heading("Held jobs").table(&[], rows);
    }
}
