//! What has been learnt from the queue log so far. The queue log's source fills it, and other
//! sources use it to find the owner of a job or a job log.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::path_resolver::PathResolver;
use crate::htcondor::queue_log::jobs::{JobTracker, QueueCommit};

/// How long a job log counts as in use after its last event.
const LOG_IN_USE_SECONDS: f64 = 300.0;
/// The shortest time for which a cluster that has left the queue is remembered.
const MIN_CLUSTER_MEMORY_SECONDS: f64 = 600.0;
/// The longest time for which a cluster that has left the queue is remembered.
const MAX_CLUSTER_MEMORY_SECONDS: f64 = 86_400.0;
const MAX_LOGS_IN_USE: usize = 20_000;
const MAX_RECENT_COMMITS: usize = 512;
/// Of a commit with more job logs than this, only a selection is remembered.
const MAX_LOGS_PER_COMMIT: usize = 32;

/// A job log, with the number of events that the schedd has written to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobLog {
    pub path: Arc<str>,
    pub owner: Option<Arc<str>>,
    pub events: u64,
}

/// How often the schedd opened job logs, and how many events it wrote to them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JobLogTraffic {
    pub opens: u64,
    pub writes: u64,
}

/// The jobs, the job logs in use and the latest commits, as far as the queue log has been read.
#[derive(Default)]
pub struct KnownQueue {
    pub jobs: JobTracker,
    /// Each DAGMan's submits since the previous sample, by the DAGMan's own cluster.
    pub dag_submits: HashMap<u32, u64>,
    /// Every cluster that was submitted after this time is known, even if it has left the queue.
    pub knows_submits_since: f64,
    /// Every job in the queue that was submitted after this time is known.
    knows_jobs_since: f64,
    /// The job logs in use, by their real paths.
    logs: HashMap<Arc<str>, LogUse>,
    /// The latest commits that had job-log events, the oldest first.
    recent_commits: VecDeque<RecentCommit>,
    /// Where the last line that was taken in ends, or `None` before the first line of a file.
    last_offset: Option<u64>,
}

/// What is known of a job log that is in use.
struct LogUse {
    owner: Option<Arc<str>>,
    events: u64,
    last_event_time: f64,
}

/// A commit to the queue log, with the job-log events that it leads to.
struct RecentCommit {
    /// The offset of the commit's end in the queue log.
    offset: u64,
    events: u64,
    /// The logs, by the paths that their jobs give.
    logs: Vec<JobLog>,
}

/// What the queue log's source knows about the file that it has open.
#[derive(Clone, Copy, Default)]
pub struct QueueLogFile {
    /// Whether the file was read from its start.
    pub is_read_whole: bool,
    /// When the file was created, which is at the last compaction.
    pub created: Option<f64>,
}

/// These methods are for all sources.
impl KnownQueue {
    pub fn is_job_log(&self, real_path: &str) -> bool {
        self.logs.contains_key(real_path)
    }

    pub fn owner_of_log(&self, real_path: &str) -> Option<String> {
        let owner = self.logs.get(real_path)?.owner.as_deref()?;
        Some(owner.to_owned())
    }

    /// Lists the job logs of each recent commit. The commit comes first whose events the schedd is
    /// most likely writing while its queue log stands at `offset`.
    ///
    /// The schedd writes a commit's events right after the commit, so the commits up to `offset`
    /// come first, the newest first. The later ones follow, because the events of a job factory are
    /// written before their commit reaches the file.
    pub fn logs_near(&self, offset: u64) -> impl Iterator<Item = &[JobLog]> {
        let commits = &self.recent_commits;
        let written = commits.partition_point(|commit| commit.offset <= offset);
        let earlier = commits.range(..written).rev();
        let later = commits.range(written..);
        earlier.chain(later).map(|commit| commit.logs.as_slice())
    }
}

/// These methods are for the queue log's source.
impl KnownQueue {
    /// Forgets the jobs and commits, before a new file of the queue log is read. The job logs in
    /// use are kept.
    pub fn start_new_file(&mut self) {
        self.jobs = JobTracker::default();
        self.dag_submits.clear();
        self.recent_commits.clear();
        self.last_offset = None;
    }

    /// Takes in the line of the queue log that ends at `offset`, and returns the commit that it
    /// completes, if any.
    pub fn add_line(&mut self, line: &str, offset: u64) -> Option<QueueCommit> {
        let start = self.last_offset.replace(offset).unwrap_or(offset);
        let commit = self.jobs.read_line(line, offset - start)?;
        if !commit.events.is_empty() {
            if self.recent_commits.len() == MAX_RECENT_COMMITS {
                self.recent_commits.pop_front();
            }
            self.recent_commits.push_back(RecentCommit {
                offset,
                events: commit.events.len() as u64,
                logs: logs_of(&commit),
            });
        }
        Some(commit)
    }

    /// Notes how far back the jobs are known, once the existing lines of a file have been read.
    ///
    /// If no job log is known to be in use yet, those of recent submits are taken to be.
    pub fn finish_backlog(&mut self, now: f64, file: QueueLogFile, resolver: &mut PathResolver) {
        self.knows_jobs_since = if file.is_read_whole {
            0.0
        } else {
            self.jobs.earliest_submit().unwrap_or(now)
        };
        // A compaction leaves out the clusters that have left the queue.
        self.knows_submits_since = self.knows_jobs_since.max(file.created.unwrap_or(now));

        if !self.logs.is_empty() {
            return;
        }
        let recent: Vec<_> = self
            .jobs
            .submit_events_since(now - LOG_IN_USE_SECONDS)
            .collect();
        for (event, time) in recent {
            if self.logs.len() == MAX_LOGS_IN_USE {
                break;
            }
            let log = resolver.real_path(&event.log).into();
            self.note_event(&log, event.owner.as_ref(), time);
        }
    }

    /// Counts an event for a job log, and returns true if the log was not in use before.
    pub fn note_event(&mut self, log: &Arc<str>, owner: Option<&Arc<str>>, time: f64) -> bool {
        if let Some(log_use) = self.logs.get_mut(log) {
            log_use.events += 1;
            log_use.last_event_time = log_use.last_event_time.max(time);
            return false;
        }

        if self.logs.len() < MAX_LOGS_IN_USE {
            let log_use = LogUse {
                owner: owner.cloned(),
                events: 1,
                last_event_time: time,
            };
            self.logs.insert(log.clone(), log_use);
        }
        true
    }

    /// Forgets the job logs that are no longer in use, and the clusters that left the queue long
    /// ago.
    ///
    /// A cluster is remembered for the kernel's `writeback_delay`, because its jobs count as at
    /// risk for that long.
    pub fn forget_old(&mut self, now: f64, writeback_delay: f64) {
        self.logs
            .retain(|_, log_use| now - log_use.last_event_time < LOG_IN_USE_SECONDS);

        let memory = writeback_delay.clamp(MIN_CLUSTER_MEMORY_SECONDS, MAX_CLUSTER_MEMORY_SECONDS);
        let oldest = now - memory;
        self.jobs.forget_before(oldest);
        self.knows_submits_since = self.knows_submits_since.max(oldest);
    }

    pub fn logs_in_use(&self) -> usize {
        self.logs.len()
    }

    /// Tells whether more job logs may be in use than are known.
    pub fn may_miss_logs(&self, now: f64) -> bool {
        let is_full = self.logs.len() == MAX_LOGS_IN_USE;
        let may_miss_recent_jobs = now - self.knows_jobs_since < LOG_IN_USE_SECONDS;
        is_full || may_miss_recent_jobs
    }

    /// Lists the `limit` job logs in use that have the most events, the busiest first.
    pub fn busiest_logs(&self, limit: usize) -> Vec<JobLog> {
        let mut logs: Vec<(&Arc<str>, &LogUse)> = self.logs.iter().collect();
        let rank =
            |&(path, log_use): &(&Arc<str>, &LogUse)| (Reverse(log_use.events), path.clone());
        if logs.len() > limit {
            logs.select_nth_unstable_by_key(limit, rank);
            logs.truncate(limit);
        }
        logs.sort_by_key(rank);

        let mut busiest = Vec::new();
        for (path, log_use) in logs {
            busiest.push(JobLog {
                path: path.clone(),
                owner: log_use.owner.clone(),
                events: log_use.events,
            });
        }
        busiest
    }

    /// Estimates the traffic that the last commit can still cause, for a schedd that is in the
    /// middle of writing its events.
    ///
    /// If the commit's logs fit into the schedd's cache, they are taken to be open already.
    pub fn last_commit_traffic(&self, cache_limit: usize) -> JobLogTraffic {
        let Some(last) = self.recent_commits.back() else {
            return JobLogTraffic::default();
        };
        let fits_the_cache = last.logs.len() < cache_limit.min(MAX_LOGS_PER_COMMIT);
        JobLogTraffic {
            opens: if fits_the_cache { 0 } else { last.events },
            writes: last.events,
        }
    }
}

/// Lists the job logs of a commit with their numbers of events. If the commit has many logs, only
/// evenly spaced events are counted.
fn logs_of(commit: &QueueCommit) -> Vec<JobLog> {
    let distinct: HashSet<&Arc<str>> = commit.events.iter().map(|event| &event.log).collect();
    let mut step = if distinct.len() <= MAX_LOGS_PER_COMMIT {
        1
    } else {
        commit.events.len() / MAX_LOGS_PER_COMMIT
    };
    // Where each job has two logs, an even step would meet only one of them.
    if step.is_multiple_of(2) {
        step += 1;
    }

    let mut logs: Vec<JobLog> = Vec::new();
    for event in commit.events.iter().step_by(step) {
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
