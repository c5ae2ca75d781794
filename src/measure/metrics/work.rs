//! What the schedd is asked to do, and how that splits its CPU time.
//!
//! The schedd times each of its timers, but counts the time of most commands under names that they
//! all share. So the CPU time outside timers is split by how often each kind of command comes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Share;
use super::window::Window;
use crate::htcondor::handler::{Handler, HandlerKind};
use crate::measure::sample::{Cause, Tool};

const QUERY_COMMANDS: [Handler; 4] = [
    Handler::QueryJobs,
    Handler::QueryJobsWithAuth,
    Handler::ReadQueue,
    Handler::QueryHistory,
];
/// Each job that runs sends about this many updates of its own ad.
const UPDATES_PER_RUN: f64 = 4.0;
/// About this many jobs of a submit cost as much CPU time as one command.
const JOBS_PER_COMMAND: f64 = 20.0;

/// The kind of work that a handler does, by lower-case parts of its name. The first match counts.
const HANDLER_KEYWORDS: [(Cause, &[&str]); 7] = [
    (Cause::CpuQueries, &["query"]),
    (Cause::CpuPeriodicExpressions, &["periodicexpr"]),
    (Cause::CpuCompaction, &["cleanjobqueue"]),
    (Cause::CpuSubmits, &["materializ"]),
    (
        Cause::CpuMatchmaking,
        &["negotiat", "match", "contactq", "priorec"],
    ),
    (
        Cause::CpuRunningJobs,
        &[
            "startjob", "finished", "shadow", "waitpids", "stopjob", "stop_job",
        ],
    ),
    (Cause::CpuEdits, &["act_on_job", "actonjob"]),
];
/// A socket handler with one of these in its name serves only one kind of work.
const DEDICATED_SOCKET_KEYWORDS: [&str; 2] = ["negotiat", "query"];

/// The mix of commands and timers that the schedd handled in a window.
#[derive(Clone, Debug, Default)]
pub struct Work {
    /// Queries of the queue or the history, per second.
    pub queries: f64,
    /// Commands that change existing jobs, per second. The updates of running jobs are left out.
    pub edits: f64,
    /// Whether the queue log confirms `edits`. If not, they may also be submits that were refused.
    pub edits_are_certain: bool,
    /// For each user, how many runs of `condor_submit` added no job. The largest count is first.
    pub submits_without_jobs: Vec<(String, u64)>,
    /// How many connections that could write to the queue committed nothing.
    pub empty_sessions: f64,
    /// The CPU time that each kind of command is taken to cost. Only their proportions matter.
    command_weights: Vec<(Cause, f64)>,
    /// The share of the schedd's time in the timers, and other handlers that are timed on their
    /// own.
    timer_shares: BTreeMap<Cause, f64>,
}

/// The measurements that [`Work`] is derived from.
pub struct WorkInputs<'a> {
    pub handlers: &'a [Share],
    /// The time over which the handlers were counted.
    pub seconds: f64,
    /// Samples that cover all of that time, if there are such samples.
    pub window: Option<&'a Window<'a>>,
    /// Jobs submitted per second.
    pub jobs_submitted: f64,
    /// Jobs per second that start, exit, or send their regular update.
    pub job_turnover: f64,
    /// Submit commands per second, if the queue log can be read.
    pub submit_commands: Option<f64>,
}

impl WorkInputs<'_> {
    /// Returns the calls per second of all the given commands together.
    fn rate_of(&self, commands: &[Handler]) -> f64 {
        self.handlers
            .iter()
            .filter(|handler| {
                commands
                    .iter()
                    .any(|command| command.name() == handler.name)
            })
            .filter_map(|handler| handler.rate)
            .sum()
    }
}

impl Work {
    /// Works out the mix of work from the schedd's handlers and the queue log.
    pub fn of(inputs: &WorkInputs) -> Self {
        // Submits, updates from running jobs and edits use the same commands. The first two can be
        // estimated, and the rest are taken for edits.
        let writes = inputs.rate_of(&[Handler::WriteQueue, Handler::ActOnJobs]);
        let submits = inputs
            .submit_commands
            .unwrap_or(inputs.jobs_submitted)
            .min(writes);
        let updates = (UPDATES_PER_RUN * inputs.job_turnover).min(writes - submits);
        let other_writes = writes - submits - updates;

        let mut work = Self {
            queries: inputs.rate_of(&QUERY_COMMANDS),
            edits: other_writes,
            timer_shares: timer_shares(inputs.handlers),
            ..Self::default()
        };
        if let Some(commits) = inputs.window.and_then(Commits::in_window) {
            work.correct_by_queue_log(commits, inputs);
        }

        let refused_submits = other_writes - work.edits;
        let submit_weight = submits + refused_submits + inputs.jobs_submitted / JOBS_PER_COMMAND;
        work.command_weights = vec![
            (Cause::CpuQueries, work.queries),
            (Cause::CpuEdits, work.edits),
            (Cause::CpuSubmits, submit_weight),
            (Cause::CpuRunningJobs, updates),
            (Cause::CpuMatchmaking, inputs.rate_of(&[Handler::Negotiate])),
        ];
        work
    }

    /// Limits the edits to those that were committed, and counts the connections that committed
    /// nothing.
    fn correct_by_queue_log(&mut self, commits: Commits, inputs: &WorkInputs) {
        self.edits = self.edits.min(commits.edits / inputs.seconds);
        self.edits_are_certain = true;

        let connections = inputs.rate_of(&[Handler::WriteQueue]) * inputs.seconds;
        self.empty_sessions = (connections - commits.edits - commits.submits).max(0.0);
        if connections > commits.submits {
            self.submits_without_jobs = commits.runs_without_jobs;
        }
    }

    /// Returns the share of all commands, weighted by their cost, that are of this kind.
    pub fn share_of_commands(&self, kind: Cause) -> f64 {
        let total: f64 = self.command_weights.iter().map(|(_, weight)| weight).sum();
        let weight = self
            .command_weights
            .iter()
            .find(|(other, _)| *other == kind)
            .map_or(0.0, |(_, weight)| *weight);
        if total > 0.0 { weight / total } else { 0.0 }
    }

    /// Splits a share of the schedd's time by kind of work. Time of no known kind is not listed.
    pub fn split(&self, share: f64) -> Vec<(Cause, f64)> {
        // A timer's time includes its waits, so the timers together can have more than the share.
        let in_timers: f64 = self.timer_shares.values().sum();
        let timer_scale = if in_timers > share {
            share / in_timers
        } else {
            1.0
        };
        let in_commands = (share - in_timers).max(0.0);

        let mut shares: BTreeMap<Cause, f64> = BTreeMap::new();
        for (kind, timer_share) in &self.timer_shares {
            shares.insert(*kind, timer_share * timer_scale);
        }
        for (kind, _) in &self.command_weights {
            *shares.entry(*kind).or_default() += in_commands * self.share_of_commands(*kind);
        }
        shares.remove(&Cause::CpuOther);
        shares.into_iter().collect()
    }
}

/// Adds up the shares of the handlers that are timed on their own, by kind of work.
fn timer_shares(handlers: &[Share]) -> BTreeMap<Cause, f64> {
    let mut shares = BTreeMap::new();
    for handler in handlers {
        if let Some(kind) = kind_of_work(&handler.name) {
            *shares.entry(kind).or_default() += handler.share;
        }
    }
    shares
}

/// Tells from a handler's name what kind of work it does.
///
/// Returns `None` for the handlers of commands and of the sockets that commands share, since their
/// time is not counted by kind.
fn kind_of_work(handler_name: &str) -> Option<Cause> {
    let lower_case = handler_name.to_ascii_lowercase();
    let has_any = |keywords: &[&str]| keywords.iter().any(|word| lower_case.contains(word));

    match HandlerKind::of(handler_name) {
        Some(HandlerKind::Command) => return None,
        Some(HandlerKind::Socket) if !has_any(&DEDICATED_SOCKET_KEYWORDS) => return None,
        _ => {}
    }

    for (kind, keywords) in HANDLER_KEYWORDS {
        if has_any(keywords) {
            return Some(kind);
        }
    }
    Some(Cause::CpuOther)
}

/// What was committed to the queue log in a window. These are counts, not rates.
struct Commits {
    submits: f64,
    edits: f64,
    /// For each user, how many runs of `condor_submit` led to no commit.
    runs_without_jobs: Vec<(String, u64)>,
}

impl Commits {
    /// Counts the commits. Returns `None` unless the queue log was followed for the whole window.
    fn in_window(window: &Window) -> Option<Self> {
        let mut submits = 0.0;
        let mut edits = 0.0;
        for sample in window.samples_after_start() {
            let queue = sample.queue.as_ref().ok()?;
            edits += queue.edits? as f64;
            submits += queue.submits as f64;
        }
        Some(Self {
            submits,
            edits,
            runs_without_jobs: runs_without_jobs(window),
        })
    }
}

/// Counts for each user how many more times `condor_submit` ran than a submit was committed. The
/// largest count comes first.
fn runs_without_jobs(window: &Window) -> Vec<(String, u64)> {
    let mut runs_by_user: BTreeMap<&str, u64> = BTreeMap::new();
    let mut commits_by_user: BTreeMap<&str, u64> = BTreeMap::new();
    for sample in window.samples_after_start() {
        for runs in sample.tool_runs.as_deref().unwrap_or_default() {
            if runs.tool == Tool::Submit {
                let total = runs_by_user.entry(&runs.user).or_default();
                *total = total.saturating_add(runs.count as u64);
            }
        }
        if let Ok(queue) = &sample.queue {
            for (owner, submits) in &queue.submits_by_owner {
                let total = commits_by_user.entry(owner).or_default();
                *total = total.saturating_add(*submits);
            }
        }
    }

    // The jobs of root get another owner, so root's runs cannot be matched with commits.
    runs_by_user.remove("root");

    let mut users = Vec::new();
    for (user, runs) in runs_by_user {
        let commits = commits_by_user.get(user).copied().unwrap_or(0);
        let without_jobs = runs.saturating_sub(commits);
        // One run may have been committed just before the window.
        if without_jobs > 1 {
            users.push((user.to_owned(), without_jobs));
        }
    }
    users.sort_by_key(|(_, without_jobs)| Reverse(*without_jobs));
    users
}
