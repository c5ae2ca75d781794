//! The users of the schedd: what each costs, and all that concerns one of them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::htcondor::queue_log::jobs::JobGroup;
use crate::measure::metrics::{Metrics, Share, UserRuns, WaitShares};
use crate::measure::sample::JobBreakdown;
use crate::os::host::Fact;
use crate::os::units;
use crate::os::units::Unit;
use crate::ui::report::{Page, Tone, findings, incidents, jobs};
use crate::ui::tui::action::{Action, Binding, Place, Scope};
use crate::ui::tui::model::Model;
use crate::ui::tui::model::series::Series;
use crate::ui::tui::table::Selection;

const MAX_LISTED: usize = 5;

/// What one user costs the schedd. A figure is `None` if it was not measured.
pub struct UserCost<'a> {
    pub name: String,
    /// The share of the schedd's time in waits for the user's files and programs.
    pub waits: Option<f64>,
    /// The share of the schedd's time in the user's commands. It overlaps with `waits`.
    pub commands: Option<f64>,
    pub submits: Option<&'a UserRuns>,
    pub queries: Option<&'a UserRuns>,
    pub jobs: Option<f64>,
}

impl UserCost<'_> {
    /// Returns the larger of the two shares, which is the least that the user costs.
    pub fn share(&self) -> Option<f64> {
        [self.waits, self.commands]
            .into_iter()
            .flatten()
            .reduce(f64::max)
    }

    /// Whether the user costs more than a single command.
    pub fn is_noticeable(&self) -> bool {
        let [percent, commands, jobs] = self.rank();
        percent > 0 || commands > 1 || jobs > 0
    }

    /// Orders users by their share in whole percent, then by their commands, and then by their jobs.
    fn rank(&self) -> [usize; 3] {
        let runs = [self.submits, self.queries].into_iter().flatten();
        [
            (self.share().unwrap_or(0.0) * 100.0) as usize,
            runs.map(|runs| runs.count).sum(),
            self.jobs.unwrap_or(0.0) as usize,
        ]
    }
}

/// Lists everyone who shows in some figure, the costliest first.
pub fn costs(metrics: &Metrics) -> Vec<UserCost<'_>> {
    let waits = metrics.waits.as_ref().ok().map(WaitShares::by_user);
    let commands = metrics.users.as_ref().ok();
    let breakdown = metrics.jobs.breakdown.as_ref().ok();

    let mut names: Vec<&str> = Vec::new();
    names.extend(waits.iter().chain(commands).flatten().map(account_of));
    for runs in [&metrics.submit_runs, &metrics.query_runs]
        .into_iter()
        .flatten()
    {
        names.extend(runs.iter().map(|runs| &*runs.user));
    }
    names.extend(
        breakdown
            .iter()
            .flat_map(|breakdown| breakdown.by_user.keys())
            .map(String::as_str),
    );

    let mut by_name = BTreeMap::new();
    for name in names {
        let share_in = |shares: &Vec<Share>| -> f64 {
            let own = shares.iter().filter(|share| account_of(share) == name);
            own.map(|share| share.share).sum()
        };
        let cost = UserCost {
            name: name.to_owned(),
            waits: waits.as_ref().map(share_in),
            commands: commands.map(share_in),
            submits: runs_of(&metrics.submit_runs, name),
            queries: runs_of(&metrics.query_runs, name),
            jobs: breakdown.and_then(|breakdown| counted_jobs(breakdown, name)),
        };
        by_name.insert(name, cost);
    }

    let mut costs: Vec<UserCost> = by_name.into_values().collect();
    costs.sort_by_key(|cost| Reverse(cost.rank()));
    costs
}

/// The schedd's own counters name a user with the domain, and all other sources without.
fn account_of(share: &Share) -> &str {
    share.name.split('@').next().unwrap_or_default()
}

/// A sample keeps only the users with the most jobs, so a missing one has none only if all jobs
/// are accounted for.
fn counted_jobs(breakdown: &JobBreakdown, user: &str) -> Option<f64> {
    let listed: u64 = breakdown
        .users_in(JobGroup::Queued)
        .iter()
        .map(|(_, jobs)| jobs)
        .sum();
    let is_known =
        breakdown.by_user.contains_key(user) || listed == breakdown.total.get(JobGroup::Queued);
    is_known.then(|| breakdown.jobs_of(user, JobGroup::Queued) as f64)
}

fn runs_of<'a>(all: &'a Fact<Vec<UserRuns>>, user: &str) -> Option<&'a UserRuns> {
    all.as_ref().ok()?.iter().find(|runs| runs.user == user)
}

/// Makes the selection of a row that stands for a user.
pub fn selection(model: &Model, user: &str, series: Series) -> Selection {
    let open = Action::Open(Place::Waits(Scope::User(user.to_owned())));
    Selection {
        detail: page(model, user),
        keys: vec![
            Binding::enter(open)
                .footer("open")
                .help("Show all that concerns this user"),
        ],
        profile: None,
        series: Some(series),
    }
}

/// Shows all that is known about a user, at the time of the cursor.
pub fn page(model: &Model, user: &str) -> Page {
    let mut page = Page::from_text(Tone::Strong.cell(user));
    let Some(metrics) = model.metrics() else {
        return page;
    };
    if let Some(cost) = costs(metrics).iter().find(|cost| cost.name == user) {
        add_costs(&mut page, cost);
    }
    add_jobs(&mut page, metrics, user);
    add_files_and_programs(&mut page, metrics, user);

    for finding in model.findings() {
        if finding.subject.user.as_deref() == Some(user) {
            page.gap().append(findings::detail(finding));
        }
    }
    let all = model.measurements.incidents().rev();
    let own = all.filter(|incident| incident.trouble.subject.user.as_deref() == Some(user));
    let own: Vec<_> = own.take(MAX_LISTED).collect();
    if !own.is_empty() {
        page.gap().append(incidents::table(own));
    }
    page
}

fn add_line(page: &mut Page, label: &str, text: impl AsRef<str>) {
    page.item(Tone::Faint.cell(format!("{label:<10}")), text.as_ref());
}

fn add_costs(page: &mut Page, cost: &UserCost) {
    for (label, share) in [("waits", cost.waits), ("commands", cost.commands)] {
        if let Some(share) = share {
            add_line(
                page,
                label,
                format!("{} of the schedd's time", units::percent(share)),
            );
        }
    }
    for (label, runs) in [("submits", cost.submits), ("queries", cost.queries)] {
        if let Some(runs) = runs {
            let median = units::seconds(runs.p50);
            let longest = units::seconds(runs.max);
            add_line(
                page,
                label,
                format!("{} timed, median {median}, longest {longest}", runs.count),
            );
        }
    }
}

fn add_jobs(page: &mut Page, metrics: &Metrics, user: &str) {
    if let Ok(breakdown) = &metrics.jobs.breakdown
        && breakdown.by_user.contains_key(user)
    {
        let counts = jobs::STATES
            .map(|(state, group)| format!("{} {state}", breakdown.jobs_of(user, group)));
        add_line(page, "jobs", counts.join(", "));
    }
    for limit_use in &metrics.limits {
        let waiting = limit_use
            .waiting_by_user
            .iter()
            .find(|(name, _)| name == user);
        let setting = limit_use.limit.setting();
        if let Some((_, jobs)) = waiting {
            add_line(
                page,
                "limit",
                format!("{jobs} jobs wait because of {setting}"),
            );
        } else if limit_use.user.as_deref() == Some(user)
            && let Some(figures) = limit_use.figures()
        {
            add_line(page, "limit", format!("{figures} for {setting}"));
        }
    }
    for dag in metrics
        .dags
        .iter()
        .filter(|dag| dag.owner.as_deref() == Some(user))
    {
        let job = dag.job.as_deref().unwrap_or("?");
        add_line(
            page,
            "DAG",
            format!("{job}, submits {}", dag.submit_rate.figure(Unit::PerSecond)),
        );
    }
}

fn add_files_and_programs(page: &mut Page, metrics: &Metrics, user: &str) {
    let logs = metrics
        .job_logs
        .iter()
        .filter(|log| log.owner.as_deref() == Some(user));
    for log in logs.take(MAX_LISTED) {
        add_line(
            page,
            "job log",
            format!("{}, {} events", log.path, log.events),
        );
    }
    let processes = metrics.neighbours.iter().flat_map(|list| &list.processes);
    for process in processes
        .filter(|process| process.user == user)
        .take(MAX_LISTED)
    {
        add_line(
            page,
            "process",
            format!("{}, {:.2} cores", process.name, process.cores),
        );
    }
}
