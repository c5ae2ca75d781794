//! The job log events that the schedd writes after a commit to the queue.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::{AdChange, JobState, JobTracker, LogEvent, LogPaths, QueueCommit, SubmittedCluster};
use crate::htcondor::queue_log::record::{JobId, Universe};

/// What an event does to the job's log in the schedd's cache of open logs.
#[derive(Clone, Copy, PartialEq)]
enum CacheEffect {
    KeepsLog,
    ReleasesLog,
}

impl JobTracker {
    /// Completes the changes of one transaction, and describes what they did.
    pub(super) fn commit(&mut self, changes: &[(JobId, AdChange)]) -> QueueCommit {
        let mut commit = QueueCommit::default();
        // A job's status counts once in a commit, and not at all in the commit that adds the job.
        let mut handled = HashSet::new();
        for &(id, change) in changes {
            match change {
                AdChange::Added => {
                    handled.insert(id);
                    self.commit_new_ad(id, &mut commit);
                }
                AdChange::StateSet { before } => {
                    if handled.insert(id) {
                        self.commit_new_state(id, before, &mut commit);
                    }
                }
                AdChange::DetailSet => {}
                AdChange::Destroyed => self.commit_destroyed_ad(id, &mut commit),
            }
            self.recount(id);
        }
        commit.is_edit = self.has_set_attributes && commit.submits.is_empty();
        commit
    }

    fn commit_new_ad(&self, id: JobId, commit: &mut QueueCommit) {
        let Some(cluster) = self.clusters.get(&id.cluster) else {
            return;
        };
        if cluster.owner.is_none() {
            commit.has_unknown_jobs = true;
        }

        let is_parallel = cluster.universe == Some(Universe::Parallel);
        if id.is_cluster() {
            commit.submits.push(SubmittedCluster {
                owner: cluster.owner.clone(),
                is_parallel,
                dag: cluster.dag,
            });
        }

        // Of clusters only a factory has an event, and of a parallel job only its first proc.
        let has_event = if id.is_cluster() {
            self.factories.contains(&id.cluster)
        } else {
            id.job == 0 || !is_parallel
        };
        if has_event {
            commit
                .events
                .extend(self.events_for(id, CacheEffect::KeepsLog));
        }
    }

    fn commit_new_state(&self, id: JobId, before: JobState, commit: &mut QueueCommit) {
        if !self.by_id.contains_key(&id) {
            commit.has_unknown_jobs = true;
            return;
        }

        let cluster = self.clusters.get(&id.cluster);
        let universe = cluster.and_then(|cluster| cluster.universe);
        let after = self.state_of(id);
        if let Some(effect) = event_of_transition(before, after, universe) {
            commit.events.extend(self.events_for(id, effect));
        }
    }

    fn commit_destroyed_ad(&mut self, id: JobId, commit: &mut QueueCommit) {
        let Some(cluster) = self.clusters.get_mut(&id.cluster) else {
            return;
        };
        self.recent_clusters.insert(id.cluster);
        if let Some(job) = self.by_id.remove(&id) {
            cluster.queued_jobs -= 1;
            if let Some(tally) = &mut self.tally {
                tally.remove(&job, cluster);
            }
        } else if id.is_cluster() && self.factories.remove(&id.cluster) {
            commit
                .events
                .extend(self.events_for(id, CacheEffect::KeepsLog));
        }
    }

    /// Lists the submit events of the queued jobs that were submitted since `time`, each with the
    /// time of its submit.
    pub fn submit_events_since(&self, time: f64) -> impl Iterator<Item = (LogEvent, f64)> {
        self.by_id
            .keys()
            .filter_map(|id| Some((*id, self.clusters.get(&id.cluster)?.submit_time)))
            .filter(move |(_, submit_time)| *submit_time >= time)
            .flat_map(|(id, submit_time)| {
                let events = self.events_for(id, CacheEffect::KeepsLog);
                events.into_iter().map(move |event| (event, submit_time))
            })
    }

    /// Creates one event for each log of a job: its own, and then its DAG's.
    fn events_for(&self, id: JobId, effect: CacheEffect) -> Vec<LogEvent> {
        let Some(cluster) = self.clusters.get(&id.cluster) else {
            return Vec::new();
        };
        let no_paths = LogPaths::default();
        let own = self.by_id.get(&id).and_then(|job| job.paths.as_deref());
        let own = own.unwrap_or(&no_paths);
        let inherited = &cluster.paths;

        let initial_dir = own
            .initial_dir
            .as_deref()
            .or(inherited.initial_dir.as_deref());
        let user_log = own.user_log.as_ref().or(inherited.user_log.as_ref());
        let dag_log = own.dag_log.as_ref().or(inherited.dag_log.as_ref());

        let mut events = Vec::new();
        for log in [user_log, dag_log].into_iter().flatten() {
            if let Some(log) = absolute_log_path(log, initial_dir) {
                events.push(LogEvent {
                    log,
                    owner: cluster.owner.clone(),
                    job: id,
                    releases_log: effect == CacheEffect::ReleasesLog,
                });
            }
        }
        events
    }
}

/// Returns the effect of the event that the schedd writes when a job's state changes, or `None` if
/// it writes no event.
///
/// While a job has a shadow or a starter, that process writes most of its events. A
/// scheduler-universe job has neither.
fn event_of_transition(
    before: JobState,
    after: JobState,
    universe: Option<Universe>,
) -> Option<CacheEffect> {
    if before == after {
        return None;
    }

    let is_run_by_the_schedd = universe == Some(Universe::Scheduler);
    match (before, after) {
        (_, JobState::Removed) | (JobState::Idle, JobState::Held) => Some(CacheEffect::ReleasesLog),
        (JobState::Held, JobState::Idle) => Some(CacheEffect::KeepsLog),
        (_, JobState::Running) if is_run_by_the_schedd => Some(CacheEffect::KeepsLog),
        (JobState::Running, _) if is_run_by_the_schedd => Some(CacheEffect::ReleasesLog),
        _ => None,
    }
}

/// Makes the path of a job log absolute. It returns `None` for a path that means no log, and for a
/// relative one whose directory is not known.
fn absolute_log_path(log: &Arc<str>, initial_dir: Option<&str>) -> Option<Arc<str>> {
    let path: &str = log;
    if path.is_empty() || path == "/dev/null" {
        return None;
    }
    if path.starts_with('/') {
        return Some(log.clone());
    }
    let absolute = Path::new(initial_dir?).join(path);
    Some(absolute.to_string_lossy().into())
}
