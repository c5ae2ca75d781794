//! What has been learnt from the queue log so far. Other sources use it to find a log's or a job's
//! owner.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use super::sources::queue::{JobLog, Traffic};
use crate::htcondor::queue_log::jobs::{Commit, Jobs};
use crate::measure::sample::layout::Paths;

/// A log is in use for this many seconds after its last event.
const IN_USE_FOR: f64 = 300.0;
/// Seconds for which a cluster that has left the queue is still known.
const CLUSTERS_KEPT_FOR: f64 = 600.0;
const MAX_LOGS: usize = 20_000;
const MAX_RECENT_COMMITS: usize = 512;
const LOGS_PER_COMMIT: usize = 32;

#[derive(Default)]
pub struct KnownQueue {
    pub jobs: Jobs,
    /// Since the sample before, by the cluster of the DAGMan.
    pub dag_submits: HashMap<u32, u64>,
    /// No cluster that was submitted after this is missing, even if it has left the queue.
    pub knows_submits_since: f64,
    /// No queued job that was submitted after this is missing.
    knows_jobs_since: f64,
    /// By their paths without links.
    logs: HashMap<Arc<str>, LogUse>,
    /// Those that had events, the oldest first.
    recent_commits: VecDeque<RecentCommit>,
}

struct LogUse {
    owner: Option<Arc<str>>,
    events: u64,
    last: f64,
}

struct RecentCommit {
    /// Of its end in the queue log.
    offset: u64,
    events: u64,
    /// As the jobs name them, each with its number of events.
    logs: Vec<JobLog>,
}

impl KnownQueue {
    /// For a new file of the log. The logs in use stay so.
    pub(super) fn start_again(&mut self) {
        self.jobs = Jobs::default();
        self.dag_submits.clear();
        self.recent_commits.clear();
    }

    pub fn take(&mut self, line: &str, offset: u64) -> Option<Commit> {
        let commit = self.jobs.take(line)?;
        if !commit.events.is_empty() {
            if self.recent_commits.len() == MAX_RECENT_COMMITS {
                self.recent_commits.pop_front();
            }
            let events = commit.events.len() as u64;
            self.recent_commits.push_back(RecentCommit {
                offset,
                events,
                logs: logs_of(&commit),
            });
        }
        Some(commit)
    }

    pub(super) fn finish_backlog(
        &mut self,
        now: f64,
        is_whole: bool,
        created: Option<f64>,
        paths: &mut Paths,
    ) {
        self.knows_jobs_since = if is_whole {
            0.0
        } else {
            self.jobs.earliest_submit().unwrap_or(now)
        };
        self.knows_submits_since = self.knows_jobs_since.max(created.unwrap_or(now));
        if !self.logs.is_empty() {
            return;
        }
        let recent: Vec<_> = self.jobs.submit_events_since(now - IN_USE_FOR).collect();
        for (event, time) in recent {
            if self.logs.len() == MAX_LOGS {
                break;
            }
            self.note_use(&paths.real(&event.log).into(), event.owner.as_ref(), time);
        }
    }

    /// True if the log was not in use before.
    pub(super) fn note_use(&mut self, log: &Arc<str>, owner: Option<&Arc<str>>, time: f64) -> bool {
        if let Some(used) = self.logs.get_mut(log) {
            used.events += 1;
            used.last = used.last.max(time);
            return false;
        }
        if self.logs.len() < MAX_LOGS {
            self.logs.insert(
                log.clone(),
                LogUse {
                    owner: owner.cloned(),
                    events: 1,
                    last: time,
                },
            );
        }
        true
    }

    /// Clusters are kept for at least `unsynced_for` seconds, since their jobs count as at risk.
    pub(super) fn forget_old(&mut self, now: f64, unsynced_for: f64) {
        self.logs.retain(|_, used| now - used.last < IN_USE_FOR);
        let oldest = now - unsynced_for.clamp(CLUSTERS_KEPT_FOR, 86_400.0);
        self.jobs.forget_before(oldest);
        self.knows_submits_since = self.knows_submits_since.max(oldest);
    }

    pub(super) fn logs_in_use(&self) -> usize {
        self.logs.len()
    }

    pub(super) fn may_miss_logs(&self, now: f64) -> bool {
        self.logs.len() == MAX_LOGS || now - self.knows_jobs_since < IN_USE_FOR
    }

    pub(super) fn busiest_logs(&self, most: usize) -> Vec<JobLog> {
        let mut logs: Vec<(&Arc<str>, &LogUse)> = self.logs.iter().collect();
        let rank =
            |(path, used): &(&Arc<str>, &LogUse)| (std::cmp::Reverse(used.events), (*path).clone());
        if logs.len() > most {
            logs.select_nth_unstable_by_key(most, rank);
            logs.truncate(most);
        }
        logs.sort_by_key(rank);
        let describe = |(path, used): (&Arc<str>, &LogUse)| JobLog {
            path: path.clone(),
            owner: used.owner.clone(),
            events: used.events,
        };
        logs.into_iter().map(describe).collect()
    }

    /// Of the part that is still to be written. A cache that is large enough has its logs open by
    /// then.
    pub(super) fn last_commit_traffic(&self, cache_limit: usize) -> Traffic {
        let Some(last) = self.recent_commits.back() else {
            return Traffic::default();
        };
        let fits_the_cache = last.logs.len() < cache_limit.min(LOGS_PER_COMMIT);
        Traffic {
            opens: if fits_the_cache { 0 } else { last.events },
            writes: last.events,
        }
    }

    pub fn is_job_log(&self, real_path: &str) -> bool {
        self.logs.contains_key(real_path)
    }

    pub fn owner_of_log(&self, real_path: &str) -> Option<String> {
        Some(self.logs.get(real_path)?.owner.as_deref()?.to_owned())
    }

    /// The logs of each recent commit, the likeliest first for a schedd whose queue log stands at
    /// `offset`. It writes a commit's events right after the commit, but those of a job factory
    /// before the commit reaches the file.
    pub fn logs_near(&self, offset: u64) -> impl Iterator<Item = &[JobLog]> {
        let written = self
            .recent_commits
            .partition_point(|commit| commit.offset <= offset);
        let earlier = self.recent_commits.range(..written).rev();
        earlier
            .chain(self.recent_commits.range(written..))
            .map(|commit| commit.logs.as_slice())
    }
}

/// Where a commit has many, an even selection of them.
fn logs_of(commit: &Commit) -> Vec<JobLog> {
    let distinct: HashSet<&Arc<str>> = commit.events.iter().map(|event| &event.log).collect();
    let step = if distinct.len() <= LOGS_PER_COMMIT {
        1
    } else {
        commit.events.len() / LOGS_PER_COMMIT
    };
    let mut logs: Vec<JobLog> = Vec::new();
    // An odd step meets both logs of jobs that have two.
    for event in commit.events.iter().step_by(step | 1) {
        match logs.iter_mut().find(|log| log.path == event.log) {
            Some(log) => log.events += 1,
            None => logs.push(JobLog {
                path: event.log.clone(),
                owner: event.owner.clone(),
                events: 1,
            }),
        }
    }
    logs
}
