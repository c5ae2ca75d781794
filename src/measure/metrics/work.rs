//! What the schedd is asked to do, and how that splits its CPU time.

use std::collections::BTreeMap;

use super::Share;
use super::window::Window;
use crate::htcondor::handler::{Handler, HandlerKind};
use crate::measure::sample::{Cause, Tool};

const QUERIES: [Handler; 4] = [
    Handler::QueryJobs,
    Handler::QueryJobsWithAuth,
    Handler::ReadQueue,
    Handler::QueryHistory,
];
/// Each job that runs makes about this many updates of its own.
const UPDATES_PER_RUN: f64 = 4.0;
/// About this many jobs of a submit cost as much CPU time as one command.
const JOBS_PER_COMMAND: f64 = 20.0;

/// Per second, unless stated.
#[derive(Clone, Debug, Default)]
pub struct Work {
    pub queries: f64,
    pub edits: f64,
    /// False if `edits` may as well be submits that were refused.
    pub edits_are_certain: bool,
    /// How many runs of `condor_submit` added no job, by user.
    pub fruitless_submits: Vec<(String, u64)>,
    /// How many sessions that could write to the queue committed nothing.
    pub empty_sessions: f64,
    /// The CPU time that each kind of command is taken to cost, in any unit.
    weights: Vec<(Cause, f64)>,
    /// Timers are timed apart, so these are shares of the schedd's time.
    timers: BTreeMap<Cause, f64>,
}

pub struct Inputs<'a> {
    pub handlers: &'a [Share],
    /// That the handlers were counted over.
    pub seconds: f64,
    /// Samples that cover all of that time, if there are such.
    pub window: Option<&'a Window<'a>>,
    pub jobs_submitted: f64,
    pub turnover: f64,
    /// Submit commands, where the queue log can be read.
    pub submits: Option<f64>,
}

impl Work {
    pub fn of(inputs: &Inputs) -> Self {
        let rate = |commands: &[Handler]| -> f64 {
            let is_one = |name: &str| commands.iter().any(|command| command.name() == name);
            inputs
                .handlers
                .iter()
                .filter(|handler| is_one(&handler.name))
                .filter_map(|handler| handler.rate)
                .sum()
        };
        let writes = rate(&[Handler::WriteQueue, Handler::ActOnJobs]);
        let submits = inputs.submits.unwrap_or(inputs.jobs_submitted).min(writes);
        let updates = (UPDATES_PER_RUN * inputs.turnover).min(writes - submits);
        let other_writes = writes - submits - updates;
        let mut work = Self {
            queries: rate(&QUERIES),
            edits: other_writes,
            ..Self::default()
        };
        if let Some(commits) = inputs.window.and_then(Commits::in_window) {
            let sessions = rate(&[Handler::WriteQueue]) * inputs.seconds;
            work.edits = other_writes.min(commits.edits / inputs.seconds);
            work.edits_are_certain = true;
            work.empty_sessions = (sessions - commits.edits - commits.submits).max(0.0);
            if sessions > commits.submits {
                work.fruitless_submits = commits.fruitless_runs;
            }
        }
        let refused = other_writes - work.edits;
        work.weights = vec![
            (Cause::CpuQueries, work.queries),
            (Cause::CpuEdits, work.edits),
            (
                Cause::CpuSubmits,
                submits + refused + inputs.jobs_submitted / JOBS_PER_COMMAND,
            ),
            (Cause::CpuRunningJobs, updates),
            (Cause::CpuMatchmaking, rate(&[Handler::Negotiate])),
        ];
        for handler in inputs.handlers {
            if let Some(kind) = kind_of_handler(&handler.name) {
                *work.timers.entry(kind).or_default() += handler.share;
            }
        }
        work
    }

    /// The part of the commands that are of this kind.
    pub fn part(&self, kind: Cause) -> f64 {
        let all: f64 = self.weights.iter().map(|(_, weight)| weight).sum();
        let own = self
            .weights
            .iter()
            .find(|(other, _)| *other == kind)
            .map_or(0.0, |(_, weight)| *weight);
        if all > 0.0 { own / all } else { 0.0 }
    }

    /// Splits a share of the schedd's time by kind of work. What is left over is not listed.
    pub fn split(&self, share: f64) -> Vec<(Cause, f64)> {
        // A timer's time includes its waits, so the timers together can have more than the share.
        let in_timers: f64 = self.timers.values().sum();
        let scale = if in_timers > share {
            share / in_timers
        } else {
            1.0
        };
        let mut parts: BTreeMap<Cause, f64> = self
            .timers
            .iter()
            .map(|(kind, own)| (*kind, own * scale))
            .collect();
        for (kind, _) in &self.weights {
            *parts.entry(*kind).or_default() += (share - in_timers).max(0.0) * self.part(*kind);
        }
        parts
            .into_iter()
            .filter(|(kind, _)| *kind != Cause::CpuOther)
            .collect()
    }
}

/// `None` for the handlers of commands, whose time the schedd books under names that they all
/// share.
fn kind_of_handler(name: &str) -> Option<Cause> {
    let kind = HandlerKind::of(name);
    let name = name.to_ascii_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let is_shared_socket = kind == Some(HandlerKind::Socket) && !has(&["negotiat", "query"]);
    if kind == Some(HandlerKind::Command) || is_shared_socket {
        return None;
    }
    Some(if has(&["query"]) {
        Cause::CpuQueries
    } else if has(&["periodicexpr"]) {
        Cause::CpuPeriodicExpressions
    } else if has(&["cleanjobqueue"]) {
        Cause::CpuCompaction
    } else if has(&["materializ"]) {
        Cause::CpuSubmits
    } else if has(&["negotiat", "match", "contactq", "priorec"]) {
        Cause::CpuMatchmaking
    } else if has(&[
        "startjob", "finished", "shadow", "waitpids", "stopjob", "stop_job",
    ]) {
        Cause::CpuRunningJobs
    } else if has(&["act_on_job", "actonjob"]) {
        Cause::CpuEdits
    } else {
        Cause::CpuOther
    })
}

/// Counts, from the queue log.
struct Commits {
    submits: f64,
    edits: f64,
    fruitless_runs: Vec<(String, u64)>,
}

impl Commits {
    /// `None` unless the log was followed all the time.
    fn in_window(window: &Window) -> Option<Self> {
        let mut commits = Self {
            submits: 0.0,
            edits: 0.0,
            fruitless_runs: Vec::new(),
        };
        let mut balance: BTreeMap<&str, i64> = BTreeMap::new();
        for sample in window.samples.iter().skip(1) {
            let queue = sample.queue.as_ref().ok()?;
            commits.edits += queue.edits? as f64;
            commits.submits += queue.submits as f64;
            for (owner, submits) in &queue.submits_by_owner {
                *balance.entry(owner).or_default() -= *submits as i64;
            }
            for runs in sample
                .tool_runs
                .iter()
                .flatten()
                .filter(|runs| runs.tool == Tool::Submit)
            {
                *balance.entry(&runs.user).or_default() += runs.count as i64;
            }
        }
        // The jobs of root get another owner. One run may have been committed just before the
        // window.
        let fruitless = balance
            .into_iter()
            .filter(|(user, more)| *user != "root" && *more > 1);
        commits.fruitless_runs = fruitless
            .map(|(user, more)| (user.to_owned(), more.cast_unsigned()))
            .collect();
        commits
            .fruitless_runs
            .sort_by_key(|(_, runs)| std::cmp::Reverse(*runs));
        Some(commits)
    }
}
