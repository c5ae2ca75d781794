//! Following the queue's jobs through the queue log, as it grows.
//!
//! This file keeps the jobs up to date. [`events`] works out which job log events the schedd writes
//! for their changes, and [`counts`] answers questions about the queue.

mod counts;
mod events;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::htcondor::queue_log::record::{JobId, JobStatus, LogRecord, Universe};
use crate::os::clock::WallTime;

/// A longer string is ignored, since no path or user name is that long.
const MAX_STRING_BYTES: usize = 4096;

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

/// What a job sets for itself. Where a field is `None`, the job inherits from its cluster.
#[derive(Default)]
struct Job {
    state: Option<JobState>,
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
    /// The schedd materializes this cluster's jobs late.
    is_factory: bool,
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

/// What one record did to an ad, as far as that can cause an event.
#[derive(Clone, Copy)]
enum AdChange {
    Added,
    StateSet { before: JobState },
    Destroyed,
}

/// The jobs of a queue, built up from its log line by line.
///
/// Reading can start at any line of the log. After a compaction the records come in any order.
#[derive(Default)]
pub struct JobTracker {
    clusters: HashMap<u32, Cluster>,
    by_id: HashMap<JobId, Job>,
    /// One copy of each owner's name, which the clusters share.
    owner_names: HashSet<Arc<str>>,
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
    pub fn read_line(&mut self, line: &str) -> Option<QueueCommit> {
        match LogRecord::parse(line)? {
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
                let change = self.set_attribute(id, name, value)?;
                self.note_change(id, change)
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

        let is_from_a_snapshot = match change {
            AdChange::Added => true,
            AdChange::StateSet { .. } => self.is_reading_the_past(),
            AdChange::Destroyed => false,
        };
        if is_from_a_snapshot {
            return None;
        }
        Some(self.commit(&[(id, change)]))
    }

    fn is_reading_the_past(&self) -> bool {
        self.now.is_none()
    }

    fn add_ad(&mut self, id: JobId) {
        let cluster = self.clusters.entry(id.cluster).or_default();
        if let Some(now) = self.now {
            cluster.submit_time = now;
        }
        if id.is_cluster() {
            return;
        }

        let is_new = self.by_id.insert(id, Job::default()).is_none();
        if is_new {
            cluster.queued_jobs += 1;
            cluster.added_jobs = cluster.added_jobs.saturating_add(1);
        }
    }

    /// Keeps the value of an attribute that matters here. Only a job's status gives a change that
    /// can cause an event.
    fn set_attribute(&mut self, id: JobId, name: &str, value: &str) -> Option<AdChange> {
        self.has_set_attributes = true;
        match name {
            "JobStatus" => return self.set_state(id, JobState::parse(value)?),
            "Iwd" => self.paths_mut(id)?.initial_dir = parse_string(value),
            "UserLog" => self.paths_mut(id)?.user_log = parse_string(value),
            "DAGManNodesLog" => self.paths_mut(id)?.dag_log = parse_string(value),
            "JobUniverse" => self.cluster_mut(id)?.universe = Some(Universe::parse(value)?),
            "DAGManJobId" => self.cluster_mut(id)?.dag = value.parse().ok(),
            "JobMaterializeDigestFile" => self.cluster_mut(id)?.is_factory = true,
            "QDate" if self.is_reading_the_past() => {
                let submitted = WallTime::from_seconds(value.parse().ok()?);
                self.cluster_mut(id)?.submit_time = submitted.on_our_clock();
            }
            "Owner" => {
                let owner = self.shared_owner_name(parse_string(value)?);
                self.cluster_mut(id)?.owner = Some(owner);
            }
            _ => {}
        }
        None
    }

    fn shared_owner_name(&mut self, name: Arc<str>) -> Arc<str> {
        if let Some(shared) = self.owner_names.get(&name) {
            return shared.clone();
        }
        self.owner_names.insert(name.clone());
        name
    }

    fn set_state(&mut self, id: JobId, state: JobState) -> Option<AdChange> {
        if id.is_cluster() {
            self.cluster_mut(id)?.state = state;
            return None;
        }

        let before = self.state_of(id);
        if let Some(job) = self.by_id.get_mut(&id) {
            job.state = Some(state);
        }
        Some(AdChange::StateSet { before })
    }

    /// Returns a job's own state, or else its cluster's.
    fn state_of(&self, id: JobId) -> JobState {
        if let Some(own) = self.by_id.get(&id).and_then(|job| job.state) {
            return own;
        }
        let cluster = self.clusters.get(&id.cluster);
        cluster.map(|cluster| cluster.state).unwrap_or_default()
    }

    fn cluster_mut(&mut self, id: JobId) -> Option<&mut Cluster> {
        self.clusters.get_mut(&id.cluster)
    }

    /// Returns the paths that the ad `id` sets itself, whether it is a job or a cluster.
    fn paths_mut(&mut self, id: JobId) -> Option<&mut LogPaths> {
        if id.is_cluster() {
            return Some(&mut self.cluster_mut(id)?.paths);
        }
        let job = self.by_id.get_mut(&id)?;
        Some(job.paths.get_or_insert_default())
    }

    /// Forgets the clusters that have left the queue and were submitted before `time`. It does
    /// nothing in the middle of a transaction.
    pub fn forget_before(&mut self, time: f64) {
        if self.transaction.is_some() {
            return;
        }
        self.clusters.retain(|_, cluster| {
            let is_in_the_queue = cluster.queued_jobs > 0 || cluster.is_factory;
            is_in_the_queue || cluster.submit_time >= time
        });
    }
}

/// Parses a ClassAd string in double quotes.
fn parse_string(value: &str) -> Option<Arc<str>> {
    let text = value.strip_prefix('"')?.strip_suffix('"')?;
    if text.len() > MAX_STRING_BYTES {
        return None;
    }
    Some(text.replace("\\\"", "\"").into())
}
