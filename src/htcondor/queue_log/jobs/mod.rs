//! The queue's jobs as its log records them, and the job-log events that the schedd writes for
//! their changes.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use crate::htcondor::queue_log::record::{JobId, JobStatus, Record, Universe};
use crate::os::clock::WallTime;

/// No path is longer.
const MAX_TEXT: usize = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Status {
    #[default]
    Idle,
    Running,
    Removed,
    Completed,
    Held,
}

/// The attributes that say where a job's events go.
#[derive(Default)]
struct LogPaths {
    folder: Option<Arc<str>>,
    user_log: Option<Arc<str>>,
    dag_log: Option<Arc<str>>,
}

#[derive(Default)]
struct Job {
    /// `None` is its cluster's.
    status: Option<Status>,
    paths: Option<Box<LogPaths>>,
}

#[derive(Default)]
struct Cluster {
    owner: Option<Arc<str>>,
    paths: LogPaths,
    status: Status,
    universe: Option<Universe>,
    is_factory: bool,
    /// The cluster of the DAGMan that submitted it.
    dag: Option<u32>,
    submitted: f64,
    live: u32,
    added: u32,
}

/// One event that the schedd writes to one log.
#[derive(Clone, Debug, PartialEq)]
pub struct LogEvent {
    pub log: Arc<str>,
    pub owner: Option<Arc<str>>,
    pub job: JobId,
    /// After this event the job no longer keeps the log in the schedd's cache.
    pub releases_log: bool,
}

#[derive(Debug, PartialEq)]
pub struct Submit {
    pub owner: Option<Arc<str>>,
    pub is_parallel: bool,
    pub dag: Option<u32>,
}

/// What one commit did.
#[derive(Debug, Default, PartialEq)]
pub struct Commit {
    pub submits: Vec<Submit>,
    /// In the order in which the schedd then writes them.
    pub events: Vec<LogEvent>,
    /// It changed jobs that were there before.
    pub is_edit: bool,
    /// It had events for jobs whose submit lies before the part of the log that was read.
    pub has_unknown_jobs: bool,
}

enum Change {
    Added,
    StatusWas(Status),
    Destroyed,
}

/// Takes the log line by line, from any point on. After a compaction its records come in any order.
#[derive(Default)]
pub struct Jobs {
    clusters: HashMap<u32, Cluster>,
    jobs: HashMap<JobId, Job>,
    owners: HashSet<Arc<str>>,
    /// `None` outside a transaction.
    changes: Option<Vec<(JobId, Change)>>,
    has_set_attributes: bool,
    /// Submits are stamped with this, once the log's past has been read. A step of the wall clock
    /// cannot hide them then.
    pub now: Option<f64>,
}

impl Jobs {
    /// Gives a commit once its last record has been seen.
    pub fn take(&mut self, line: &str) -> Option<Commit> {
        let (id, change) = match Record::parse(line)? {
            Record::BeginTransaction => {
                self.changes = Some(Vec::new());
                self.has_set_attributes = false;
                return None;
            }
            Record::EndTransaction => {
                let changes = self.changes.take()?;
                return Some(self.commit(changes));
            }
            Record::NewAd(id) => (id, self.add(id)),
            Record::DestroyAd(id) => (id, Change::Destroyed),
            Record::SetAttribute { id, name, value } => (id, self.set(id, name, value)?),
            _ => return None,
        };
        match (&mut self.changes, &change) {
            (Some(changes), _) => changes.push((id, change)),
            // Outside a transaction, these are the snapshot that a compaction wrote.
            (None, Change::Added) => {}
            (None, Change::StatusWas(_)) if self.now.is_none() => {}
            (None, _) => return Some(self.commit(vec![(id, change)])),
        }
        None
    }

    fn add(&mut self, id: JobId) -> Change {
        let cluster = self.clusters.entry(id.cluster).or_default();
        if let Some(now) = self.now {
            cluster.submitted = now;
        }
        if !id.is_cluster() && self.jobs.insert(id, Job::default()).is_none() {
            cluster.live += 1;
            cluster.added = cluster.added.saturating_add(1);
        }
        Change::Added
    }

    fn set(&mut self, id: JobId, attribute: &str, value: &str) -> Option<Change> {
        self.has_set_attributes = true;
        match attribute {
            "JobStatus" => return self.set_status(id, parse_status(value)?),
            "Iwd" => self.paths_of(id)?.folder = parse_text(value),
            "UserLog" => self.paths_of(id)?.user_log = parse_text(value),
            "DAGManNodesLog" => self.paths_of(id)?.dag_log = parse_text(value),
            "JobUniverse" => {
                self.clusters.get_mut(&id.cluster)?.universe = Some(Universe::parse(value)?)
            }
            "DAGManJobId" => self.clusters.get_mut(&id.cluster)?.dag = value.parse().ok(),
            "JobMaterializeDigestFile" => self.clusters.get_mut(&id.cluster)?.is_factory = true,
            "QDate" if self.now.is_none() => {
                self.clusters.get_mut(&id.cluster)?.submitted =
                    WallTime::from_seconds(value.parse().ok()?).on_our_clock();
            }
            "Owner" => {
                let name = parse_text(value)?;
                let owner = self.owners.get(&name).cloned().unwrap_or(name);
                self.owners.insert(owner.clone());
                self.clusters.get_mut(&id.cluster)?.owner = Some(owner);
            }
            _ => {}
        }
        None
    }

    fn set_status(&mut self, id: JobId, status: Status) -> Option<Change> {
        if id.is_cluster() {
            self.clusters.get_mut(&id.cluster)?.status = status;
            return None;
        }
        let before = self.status_of(id);
        if let Some(job) = self.jobs.get_mut(&id) {
            job.status = Some(status);
        }
        Some(Change::StatusWas(before))
    }

    fn status_of(&self, id: JobId) -> Status {
        let own = self.jobs.get(&id).and_then(|job| job.status);
        own.or_else(|| Some(self.clusters.get(&id.cluster)?.status))
            .unwrap_or_default()
    }

    fn paths_of(&mut self, id: JobId) -> Option<&mut LogPaths> {
        if id.is_cluster() {
            return Some(&mut self.clusters.get_mut(&id.cluster)?.paths);
        }
        Some(self.jobs.get_mut(&id)?.paths.get_or_insert_default())
    }

    fn commit(&mut self, changes: Vec<(JobId, Change)>) -> Commit {
        let mut commit = Commit::default();
        let mut handled = HashSet::new();
        for (id, change) in changes {
            match change {
                Change::Added => {
                    handled.insert(id);
                    self.note_new(id, &mut commit);
                }
                Change::StatusWas(before) if handled.insert(id) => {
                    self.note_status(id, before, &mut commit)
                }
                Change::StatusWas(_) => {}
                Change::Destroyed => self.destroy(id, &mut commit),
            }
        }
        commit.is_edit = self.has_set_attributes && commit.submits.is_empty();
        commit
    }

    fn note_new(&self, id: JobId, commit: &mut Commit) {
        let Some(cluster) = self.clusters.get(&id.cluster) else {
            return;
        };
        let is_parallel = cluster.universe == Some(Universe::Parallel);
        if id.is_cluster() {
            commit.submits.push(Submit {
                owner: cluster.owner.clone(),
                is_parallel,
                dag: cluster.dag,
            });
        }
        commit.has_unknown_jobs |= cluster.owner.is_none();
        let has_event = if id.is_cluster() {
            cluster.is_factory
        } else {
            id.job == 0 || !is_parallel
        };
        if has_event {
            commit.events.extend(self.events_for(id, false));
        }
    }

    /// While a job has a shadow or a starter, that writes most of its events.
    fn note_status(&self, id: JobId, before: Status, commit: &mut Commit) {
        if !self.jobs.contains_key(&id) {
            commit.has_unknown_jobs = true;
            return;
        }
        let runs_in_the_schedd = self
            .clusters
            .get(&id.cluster)
            .is_some_and(|cluster| cluster.universe == Some(Universe::Scheduler));
        let releases_log = match (before, self.status_of(id)) {
            (before, after) if before == after => return,
            (_, Status::Removed) | (Status::Idle, Status::Held) => true,
            (Status::Held, Status::Idle) => false,
            (_, Status::Running) if runs_in_the_schedd => false,
            (Status::Running, _) if runs_in_the_schedd => true,
            _ => return,
        };
        commit.events.extend(self.events_for(id, releases_log));
    }

    fn destroy(&mut self, id: JobId, commit: &mut Commit) {
        let Some(cluster) = self.clusters.get_mut(&id.cluster) else {
            return;
        };
        if self.jobs.remove(&id).is_some() {
            cluster.live -= 1;
        } else if id.is_cluster() && std::mem::take(&mut cluster.is_factory) {
            commit.events.extend(self.events_for(id, false));
        }
    }

    fn events_for(&self, id: JobId, releases_log: bool) -> Vec<LogEvent> {
        let Some(cluster) = self.clusters.get(&id.cluster) else {
            return Vec::new();
        };
        let own = self.jobs.get(&id).and_then(|job| job.paths.as_deref());
        let inherited = |field: fn(&LogPaths) -> &Option<Arc<str>>| {
            own.and_then(|own| field(own).clone())
                .or_else(|| field(&cluster.paths).clone())
        };
        let folder = inherited(|paths| &paths.folder);
        let logs = [
            inherited(|paths| &paths.user_log),
            inherited(|paths| &paths.dag_log),
        ];
        let logs = logs
            .into_iter()
            .flatten()
            .filter_map(|log| absolute(log, folder.as_deref()));
        logs.map(|log| LogEvent {
            log,
            owner: cluster.owner.clone(),
            job: id,
            releases_log,
        })
        .collect()
    }

    /// The submit event of each queued job that was submitted since `time`, with the time of that.
    pub fn submit_events_since(&self, time: f64) -> impl Iterator<Item = (LogEvent, f64)> {
        let submitted = self
            .jobs
            .keys()
            .filter_map(|id| Some((*id, self.clusters.get(&id.cluster)?.submitted)));
        let recent = submitted.filter(move |(_, submitted)| *submitted >= time);
        recent.flat_map(|(id, submitted)| {
            self.events_for(id, false)
                .into_iter()
                .map(move |event| (event, submitted))
        })
    }

    pub fn count(&self) -> u64 {
        self.jobs.len() as u64
    }

    /// Also those that have left again. The log has whole seconds.
    pub fn submitted_since(&self, time: f64) -> u64 {
        let recent = self
            .clusters
            .values()
            .filter(|cluster| cluster.submitted + 1.0 >= time);
        recent.map(|cluster| u64::from(cluster.added)).sum()
    }

    /// Of the clusters that are still known.
    pub fn earliest_submit(&self) -> Option<f64> {
        self.clusters
            .values()
            .map(|cluster| cluster.submitted)
            .filter(|time| *time > 0.0)
            .reduce(f64::min)
    }

    /// When this DAGMan submitted the earliest of its nodes that is still known.
    pub fn first_node_of(&self, dag: u32) -> Option<f64> {
        let nodes = self
            .clusters
            .values()
            .filter(|cluster| cluster.dag == Some(dag));
        nodes.map(|cluster| cluster.submitted).reduce(f64::min)
    }

    pub fn owner_of(&self, cluster: u32) -> Option<&str> {
        self.clusters.get(&cluster)?.owner.as_deref()
    }

    /// With their number of jobs.
    pub fn largest_owner(&self) -> Option<(String, u64)> {
        let mut jobs: HashMap<&str, u64> = HashMap::new();
        for cluster in self.clusters.values() {
            if let Some(owner) = &cluster.owner {
                *jobs.entry(owner).or_default() += u64::from(cluster.live);
            }
        }
        jobs.into_iter()
            .max_by_key(|(owner, jobs)| (*jobs, *owner))
            .map(|(owner, jobs)| (owner.to_owned(), jobs))
    }

    /// Forgets the clusters that have left the queue and were submitted before `time`.
    pub fn forget_before(&mut self, time: f64) {
        if self.changes.is_none() {
            self.clusters.retain(|_, cluster| {
                cluster.live > 0 || cluster.is_factory || cluster.submitted >= time
            });
        }
    }
}

fn parse_status(value: &str) -> Option<Status> {
    Some(match JobStatus::parse(value)? {
        JobStatus::Idle => Status::Idle,
        // Such jobs still have their shadow.
        JobStatus::Running | JobStatus::TransferringOutput | JobStatus::Suspended => {
            Status::Running
        }
        JobStatus::Removed => Status::Removed,
        JobStatus::Completed => Status::Completed,
        JobStatus::Held => Status::Held,
    })
}

fn parse_text(value: &str) -> Option<Arc<str>> {
    let text = value.strip_prefix('"')?.strip_suffix('"')?;
    (text.len() <= MAX_TEXT).then(|| text.replace("\\\"", "\"").into())
}

fn absolute(log: Arc<str>, folder: Option<&str>) -> Option<Arc<str>> {
    if log.is_empty() || &*log == "/dev/null" {
        return None;
    }
    if log.starts_with('/') {
        return Some(log);
    }
    Some(Path::new(folder?).join(&*log).to_string_lossy().into())
}

#[cfg(test)]
mod tests;
