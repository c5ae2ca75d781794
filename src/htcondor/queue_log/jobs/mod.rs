//! Following the queue's jobs through the queue log, as it grows.
//!
//! This file keeps the jobs up to date, with the [`attributes`] that matter here. [`events`] works
//! out which job log events the schedd writes for their changes, [`tally`] keeps totals by state,
//! and [`counts`] answers other questions about the queue.

mod attributes;
mod counts;
mod events;
mod large_ads;
mod submit_totals;
mod tally;
#[cfg(test)]
mod tests;

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

pub use counts::LargeAdsOfUser;
use large_ads::LargeAds;
use submit_totals::SubmitCounter;
pub use submit_totals::SubmitTotals;
use tally::Counted;
pub use tally::{JobGroup, JobTally, QueueTally};

use crate::htcondor::queue_log::record::{JobId, JobStatus, LogRecord, Universe};

/// A job's status, as far as it matters for the events that the schedd writes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum JobState {
    #[default]
    Idle,
    Running,
    Removed,
    Completed,
    Held,
}

impl JobState {
    /// Parses a value of the attribute `JobStatus`.
    fn parse(value: &str) -> Option<Self> {
        Some(match JobStatus::parse(value)? {
            JobStatus::Idle => Self::Idle,
            // All of these jobs still have their shadow.
            JobStatus::Running | JobStatus::TransferringOutput | JobStatus::Suspended => {
                Self::Running
            }
            JobStatus::Removed => Self::Removed,
            JobStatus::Completed => Self::Completed,
            JobStatus::Held => Self::Held,
        })
    }
}

/// The attributes that say where a job's events go.
#[derive(Default)]
struct LogPaths {
    /// The directory that a relative path starts from.
    initial_dir: Option<Arc<str>>,
    user_log: Option<Arc<str>>,
    dag_log: Option<Arc<str>>,
}

/// The files that a running job transfers.
#[derive(Clone, Copy, PartialEq)]
enum Transfer {
    Input,
    Output,
}

/// What a job sets for itself. Where a field is `None`, the job inherits from its cluster.
#[derive(Default)]
struct Job {
    state: Option<JobState>,
    /// The job's `HoldReasonCode`, or 0 if it has none of its own.
    hold_code: u8,
    has_shadow: bool,
    /// The job has been started several times.
    is_restarted: bool,
    transfer: Option<Transfer>,
    /// How the job is in the totals, if it is.
    counted_as: Option<Counted>,
    /// Boxed, because a queue has many jobs and few of them set paths of their own.
    paths: Option<Box<LogPaths>>,
}

/// What is known of a cluster. It is kept for a while after its jobs have left the queue.
#[derive(Default)]
struct Cluster {
    owner: Option<Arc<str>>,
    paths: LogPaths,
    state: JobState,
    universe: Option<Universe>,
    hold_code: u8,
    /// Some of the cluster's jobs are in the totals.
    is_counted: bool,
    /// The cluster of the DAGMan that submitted this one.
    dag: Option<u32>,
    /// The time of the submit, or 0 if that is not known.
    submit_time: f64,
    queued_jobs: u32,
    /// The jobs that were ever added, including those that have left the queue.
    added_jobs: u32,
}

/// One event that the schedd writes to one job log.
#[derive(Clone, Debug, PartialEq)]
pub struct LogEvent {
    pub log: Arc<str>,
    pub owner: Option<Arc<str>>,
    pub job: JobId,
    /// After this event the job no longer keeps the log in the schedd's cache.
    pub releases_log: bool,
}

/// A cluster that a commit added to the queue.
#[derive(Debug, PartialEq)]
pub struct SubmittedCluster {
    pub owner: Option<Arc<str>>,
    pub is_parallel: bool,
    /// The cluster of the DAGMan that submitted it.
    pub dag: Option<u32>,
}

/// What one commit to the queue log did.
#[derive(Debug, Default, PartialEq)]
pub struct QueueCommit {
    pub submits: Vec<SubmittedCluster>,
    /// The job log events, in the order in which the schedd then writes them.
    pub events: Vec<LogEvent>,
    /// The commit changed jobs that were there before.
    pub is_edit: bool,
    /// The commit had events for jobs whose submit lies before the part of the log that was read.
    pub has_unknown_jobs: bool,
}

/// What one record did to an ad, as far as that can cause an event or change the totals.
#[derive(Clone, Copy)]
enum AdChange {
    Added,
    StateSet {
        before: JobState,
    },
    /// The job's hold reason, shadow, transfer or number of starts changed.
    DetailSet,
    Destroyed,
}

/// The jobs of a queue, built up from its log line by line.
///
/// Reading can start at any line of the log. After a compaction the records come in any order.
#[derive(Default)]
pub struct JobTracker {
    clusters: HashMap<u32, Cluster>,
    by_id: HashMap<JobId, Job>,
    /// The clusters that were submitted lately, or that have lost jobs since they were last looked
    /// at. With this list, no regular work has to go through all clusters.
    recent_clusters: BTreeSet<u32>,
    /// The clusters whose jobs the schedd materializes late.
    factories: BTreeSet<u32>,
    /// The totals, or `None` if they have to be made again.
    tally: Option<QueueTally>,
    large_ads: LargeAds,
    submits: SubmitCounter,
    /// The users' names, by the number of their record.
    user_names: HashMap<u32, String>,
    /// The `MaxJobsRunning` of each user's record that has one.
    user_limits: BTreeMap<u32, u64>,
    /// One copy of each owner's name and of common paths, which the ads share.
    shared_strings: HashSet<Arc<str>>,
    /// The changes of the open transaction, or `None` outside a transaction.
    transaction: Option<Vec<(JobId, AdChange)>>,
    /// An attribute was set since the last transaction began.
    has_set_attributes: bool,
    /// The present time, which the caller sets once the log's past has been read. Submits then get
    /// this time in place of their `QDate`, so that a step of the wall clock cannot hide them.
    pub now: Option<f64>,
}

impl JobTracker {
    /// Reads the next line of the log. If the line completes a commit, it returns that commit.
    ///
    /// `bytes` is the length that the line had in the log, before a long one was cut.
    pub fn read_line(&mut self, line: &str, bytes: u64) -> Option<QueueCommit> {
        let record = LogRecord::parse(line)?;
        self.large_ads.note(&record, bytes);
        self.submits.note(&record, bytes);
        match record {
            LogRecord::BeginTransaction => {
                self.transaction = Some(Vec::new());
                self.has_set_attributes = false;
                None
            }
            LogRecord::EndTransaction => {
                let changes = self.transaction.take()?;
                Some(self.commit(&changes))
            }
            LogRecord::NewAd(id) => {
                self.add_ad(id);
                self.note_change(id, AdChange::Added)
            }
            LogRecord::DestroyAd(id) => self.note_change(id, AdChange::Destroyed),
            LogRecord::SetAttribute { id, name, value } => {
                self.has_set_attributes = true;
                let change = self.set_attribute(id, name, value)?;
                self.note_change(id, change)
            }
            LogRecord::DeleteAttribute { id, name } => {
                let change = self.set_attribute(id, name, "")?;
                self.note_change(id, change)
            }
            LogRecord::UserAttribute { user, name, value } => {
                self.set_user_attribute(user, name, value);
                None
            }
            _ => None,
        }
    }

    /// Adds a change to the open transaction. Outside a transaction the change is a commit of its
    /// own, unless it belongs to the snapshot that a compaction wrote.
    fn note_change(&mut self, id: JobId, change: AdChange) -> Option<QueueCommit> {
        if let Some(changes) = &mut self.transaction {
            changes.push((id, change));
            return None;
        }

        let is_a_commit = match change {
            AdChange::Added | AdChange::DetailSet => false,
            AdChange::StateSet { .. } => !self.is_reading_the_past(),
            AdChange::Destroyed => true,
        };
        if !is_a_commit {
            self.recount(id);
            return None;
        }
        Some(self.commit(&[(id, change)]))
    }

    fn is_reading_the_past(&self) -> bool {
        self.now.is_none()
    }

    fn add_ad(&mut self, id: JobId) {
        self.recent_clusters.insert(id.cluster);
        let cluster = self.clusters.entry(id.cluster).or_default();
        if let Some(now) = self.now {
            cluster.submit_time = now;
        }
        if id.is_cluster() {
            return;
        }

        if let Entry::Vacant(entry) = self.by_id.entry(id) {
            entry.insert(Job::default());
            cluster.queued_jobs += 1;
            cluster.added_jobs = cluster.added_jobs.saturating_add(1);
        }
    }

    /// Returns a job's own state, or else its cluster's.
    fn state_of(&self, id: JobId) -> JobState {
        if let Some(own) = self.by_id.get(&id).and_then(|job| job.state) {
            return own;
        }
        let cluster = self.clusters.get(&id.cluster);
        cluster.map(|cluster| cluster.state).unwrap_or_default()
    }

    /// Forgets the clusters that have left the queue and were submitted before `time`. It does
    /// nothing in the middle of a transaction.
    pub fn forget_before(&mut self, time: f64) {
        if self.transaction.is_some() {
            return;
        }
        self.recent_clusters.retain(|id| {
            let Some(cluster) = self.clusters.get(id) else {
                return false;
            };
            if cluster.submit_time >= time {
                return true;
            }
            if cluster.queued_jobs == 0 && !self.factories.contains(id) {
                self.clusters.remove(id);
            }
            false
        });
    }
}
