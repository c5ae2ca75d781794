//! Running totals of the queue's jobs by state and by owner.
//!
//! Each commit adjusts the totals for its own jobs, so a large queue costs no more than a small
//! one.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Cluster, Job, JobState, JobTracker};
use crate::htcondor::hold_reason;
use crate::htcondor::queue_log::record::{JobId, Universe};

/// A set of jobs that is counted. A job can be in several. Recordings store these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum JobGroup {
    /// Every job, including those that are finished or removed but still in the queue.
    Queued,
    Idle,
    Running,
    Held,
    /// Running jobs that transfer their input or output, or wait for their turn to do so.
    Transferring,
    /// Jobs that have a slot and count as running, but whose shadow has not been started yet.
    AwaitingShadow,
    /// Idle jobs that need a slot on an execution point.
    IdleForSlot,
    RunningInSlot,
    IdleScheduler,
    RunningScheduler,
    IdleLocal,
    RunningLocal,
    /// Jobs that have been started three times or more, and may be started again.
    Restarted,
}

/// The number of jobs in each group. An empty group is left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JobTally(BTreeMap<JobGroup, u64>);

impl JobTally {
    pub fn get(&self, group: JobGroup) -> u64 {
        self.0.get(&group).copied().unwrap_or(0)
    }

    /// Adds jobs to a group, or with a negative `change` takes them out.
    pub fn add(&mut self, group: JobGroup, change: i64) {
        add_to_count(&mut self.0, group, change);
    }
}

/// The totals of a whole queue.
#[derive(Debug, Default, PartialEq)]
pub struct QueueTally {
    pub total: JobTally,
    /// Only owners with jobs in the queue are listed.
    pub by_owner: HashMap<Arc<str>, JobTally>,
    /// The number of held jobs for each `HoldReasonCode`.
    pub held_by_code: BTreeMap<u8, u64>,
    /// When a job last joined each group of idle jobs. For the log's past, this is its submit.
    pub last_idle_time: BTreeMap<JobGroup, f64>,
}

/// What a job is counted as.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Counted {
    standing: Standing,
    is_restarted: bool,
}

impl Counted {
    fn of(job: &Job, cluster: &Cluster) -> Self {
        let standing = Standing::of(job, cluster);
        let held_by_hand = Standing::Held {
            code: hold_reason::BY_HAND,
        };
        let may_start_again = standing != Standing::Leaving && standing != held_by_hand;
        Self {
            standing,
            is_restarted: job.is_restarted && may_start_again,
        }
    }
}

/// What a job is doing.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Standing {
    Idle,
    AwaitingShadow,
    Running,
    Transferring,
    Held {
        code: u8,
    },
    /// Finished or removed.
    Leaving,
}

impl Standing {
    fn of(job: &Job, cluster: &Cluster) -> Self {
        match job.state.unwrap_or(cluster.state) {
            JobState::Idle => Self::Idle,
            JobState::Removed | JobState::Completed => Self::Leaving,
            JobState::Held if job.hold_code > 0 => Self::Held {
                code: job.hold_code,
            },
            JobState::Held => Self::Held {
                code: cluster.hold_code,
            },
            JobState::Running if job.transfer.is_some() => Self::Transferring,
            // In the other universes, a running job need not have a shadow of its own.
            JobState::Running if !job.has_shadow && cluster.universe == Some(Universe::Other) => {
                Self::AwaitingShadow
            }
            JobState::Running => Self::Running,
        }
    }

    /// Lists the groups that a job with this standing is in.
    fn groups(self, universe: Option<Universe>) -> Vec<JobGroup> {
        let mut groups = vec![JobGroup::Queued];
        match self {
            Self::Idle => {
                groups.push(JobGroup::Idle);
                groups.extend(idle_group(universe));
            }
            Self::AwaitingShadow | Self::Running | Self::Transferring => {
                groups.push(JobGroup::Running);
                groups.extend(running_group(universe));
            }
            Self::Held { .. } => groups.push(JobGroup::Held),
            Self::Leaving => {}
        }

        if self == Self::AwaitingShadow {
            groups.push(JobGroup::AwaitingShadow);
        }
        if self == Self::Transferring {
            groups.push(JobGroup::Transferring);
        }
        groups
    }
}

fn idle_group(universe: Option<Universe>) -> Option<JobGroup> {
    match universe? {
        Universe::Scheduler => Some(JobGroup::IdleScheduler),
        Universe::Local => Some(JobGroup::IdleLocal),
        Universe::Parallel | Universe::Other => Some(JobGroup::IdleForSlot),
        Universe::Grid => None,
    }
}

fn running_group(universe: Option<Universe>) -> Option<JobGroup> {
    match universe? {
        Universe::Scheduler => Some(JobGroup::RunningScheduler),
        Universe::Local => Some(JobGroup::RunningLocal),
        Universe::Parallel | Universe::Other => Some(JobGroup::RunningInSlot),
        Universe::Grid => None,
    }
}

impl QueueTally {
    /// Brings the totals up to date with one job, which changed at `time`.
    fn update(&mut self, job: &mut Job, cluster: &mut Cluster, time: f64) {
        let counted = Counted::of(job, cluster);
        if job.counted_as == Some(counted) {
            return;
        }
        self.add(counted, cluster, 1);
        self.remove(job, cluster);
        job.counted_as = Some(counted);
        cluster.is_counted = true;

        if counted.standing == Standing::Idle
            && let Some(group) = idle_group(cluster.universe)
        {
            let last_time = self.last_idle_time.entry(group).or_insert(time);
            *last_time = last_time.max(time);
        }
    }

    /// Takes a job out of the totals, if it is in them.
    pub(super) fn remove(&mut self, job: &Job, cluster: &Cluster) {
        if let Some(counted) = job.counted_as {
            self.add(counted, cluster, -1);
        }
    }

    fn add(&mut self, counted: Counted, cluster: &Cluster, change: i64) {
        let mut groups = counted.standing.groups(cluster.universe);
        if counted.is_restarted {
            groups.push(JobGroup::Restarted);
        }
        for group in &groups {
            self.total.add(*group, change);
        }
        if let Standing::Held { code } = counted.standing {
            add_to_count(&mut self.held_by_code, code, change);
        }

        let Some(owner) = &cluster.owner else {
            return;
        };
        let of_owner = self.by_owner.entry(owner.clone()).or_default();
        for group in &groups {
            of_owner.add(*group, change);
        }
        if of_owner.get(JobGroup::Queued) == 0 {
            self.by_owner.remove(owner);
        }
    }
}

/// Changes the count of `key`, and removes a count that falls to zero.
fn add_to_count<K: Ord + Copy>(counts: &mut BTreeMap<K, u64>, key: K, change: i64) {
    let count = counts.entry(key).or_default();
    *count = count.saturating_add_signed(change);
    if *count == 0 {
        counts.remove(&key);
    }
}

impl JobTracker {
    /// Returns the totals of the queue. This goes through all jobs the first time, and again after
    /// an edit of something that a cluster's jobs inherit.
    pub fn tally(&mut self) -> &QueueTally {
        self.tally.get_or_insert_with(|| {
            let mut tally = QueueTally::default();
            for (id, job) in &mut self.by_id {
                job.counted_as = None;
                if let Some(cluster) = self.clusters.get_mut(&id.cluster) {
                    tally.update(job, cluster, cluster.submit_time);
                }
            }
            tally
        })
    }

    /// Brings the totals up to date with a job that has changed.
    pub(super) fn recount(&mut self, id: JobId) {
        if let Some(tally) = &mut self.tally
            && let Some(job) = self.by_id.get_mut(&id)
            && let Some(cluster) = self.clusters.get_mut(&id.cluster)
        {
            tally.update(job, cluster, self.now.unwrap_or(cluster.submit_time));
        }
    }
}
