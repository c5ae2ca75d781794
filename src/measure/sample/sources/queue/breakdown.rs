//! The queue's jobs by state and by user, cut down to a size that suits every sample.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::htcondor::queue_log::jobs::{
    JobGroup, JobTally, JobTracker, LargeAdsOfUser, QueueTally, SubmitTotals,
};
use crate::measure::sample::placeholders::Placeholders;

/// The users that are kept for each of [`RANKED_GROUPS`].
const MAX_USERS_PER_GROUP: usize = 10;
/// A user is kept who is among the largest in one of these groups.
const RANKED_GROUPS: [JobGroup; 8] = [
    JobGroup::Queued,
    JobGroup::Running,
    JobGroup::Transferring,
    JobGroup::IdleForSlot,
    JobGroup::IdleScheduler,
    JobGroup::RunningScheduler,
    JobGroup::IdleLocal,
    JobGroup::Restarted,
];

/// What the jobs in the queue are doing, and whose they are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct JobBreakdown {
    pub total: JobTally,
    /// The users with the most jobs of each kind, and those with a limit of their own.
    pub by_user: BTreeMap<String, JobTally>,
    /// The number of held jobs for each `HoldReasonCode`.
    pub held_by_code: BTreeMap<u8, u64>,
    /// When a job last became idle, for each group of idle jobs.
    pub last_idle_time: BTreeMap<JobGroup, f64>,
    /// How many jobs may run, for each user who has jobs and such a limit.
    pub user_limits: BTreeMap<String, u64>,
    /// The owner of the factory with the most jobs in the queue, and the number of those jobs.
    pub largest_factory: Option<(String, u64)>,
    /// The user whose large ads take the most space.
    pub large_ads: Option<LargeAdsOfUser>,
    pub submits: SubmitTotals,
}

impl JobBreakdown {
    pub(super) fn of(jobs: &mut JobTracker) -> Self {
        let largest_factory = jobs.largest_factory();
        let large_ads = jobs.user_with_largest_ads();
        let submits = jobs.submit_totals();
        let mut user_limits = jobs.user_limits();

        let tally = jobs.tally();
        let mut by_user = largest_users(tally);
        user_limits.retain(|user, _| tally.by_owner.contains_key(user.as_str()));
        for user in user_limits.keys() {
            by_user.insert(user.clone(), tally.by_owner[user.as_str()].clone());
        }

        Self {
            total: tally.total.clone(),
            by_user,
            held_by_code: tally.held_by_code.clone(),
            last_idle_time: tally.last_idle_time.clone(),
            user_limits,
            largest_factory,
            large_ads,
            submits,
        }
    }

    /// Lists the users who have jobs in a group with the number of those jobs, the largest first.
    pub fn users_in(&self, group: JobGroup) -> Vec<(&str, u64)> {
        let mut users: Vec<(&str, u64)> = self
            .by_user
            .iter()
            .map(|(user, tally)| (user.as_str(), tally.get(group)))
            .filter(|(_, jobs)| *jobs > 0)
            .collect();
        users.sort_by_key(|(_, jobs)| Reverse(*jobs));
        users
    }

    /// Lists each `HoldReasonCode` with its number of jobs, the largest first.
    pub fn holds(&self) -> Vec<(u8, u64)> {
        let mut holds: Vec<(u8, u64)> = self.held_by_code.clone().into_iter().collect();
        holds.sort_by_key(|(_, jobs)| Reverse(*jobs));
        holds
    }

    /// Counts one user's jobs in a group.
    pub fn jobs_of(&self, user: &str, group: JobGroup) -> u64 {
        self.by_user.get(user).map_or(0, |tally| tally.get(group))
    }

    pub(super) fn redact(&mut self, placeholders: &mut Placeholders) {
        placeholders.redact_user_keys(&mut self.by_user);
        placeholders.redact_user_keys(&mut self.user_limits);
        if let Some((owner, _)) = &mut self.largest_factory {
            *owner = placeholders.user(owner);
        }
        if let Some(large_ads) = &mut self.large_ads {
            large_ads.user = placeholders.user(&large_ads.user);
            large_ads.attribute = placeholders.path_text(&large_ads.attribute);
        }
    }
}

fn largest_users(tally: &QueueTally) -> BTreeMap<String, JobTally> {
    let mut largest = BTreeMap::new();
    for group in RANKED_GROUPS {
        let owners = tally.by_owner.iter();
        let mut owners: Vec<_> = owners.filter(|(_, jobs)| jobs.get(group) > 0).collect();
        owners.sort_by_key(|(owner, jobs)| (Reverse(jobs.get(group)), *owner));
        for (owner, jobs) in owners.into_iter().take(MAX_USERS_PER_GROUP) {
            largest.insert(owner.to_string(), jobs.clone());
        }
    }
    largest
}
