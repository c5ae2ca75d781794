//! Questions about the queue: how many jobs it has, whose they are, and when they came.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{JobGroup, JobState, JobTracker, SubmitTotals};

/// The log gives the time of a submit in whole seconds, so that can be this much too early.
const QDATE_RESOLUTION_SECONDS: f64 = 1.0;

/// One user's large ads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LargeAdsOfUser {
    pub user: String,
    pub ads: u64,
    /// The size of those ads together.
    pub bytes: u64,
    /// The largest attribute of the largest ad.
    pub attribute: String,
}

impl JobTracker {
    /// Counts the jobs in the queue.
    pub fn count(&self) -> u64 {
        self.by_id.len() as u64
    }

    pub fn submit_totals(&self) -> SubmitTotals {
        self.submits.totals.clone()
    }

    /// Counts the jobs that were submitted since `time`, including those that have left the queue
    /// again. `time` must not be before the one that was given to [`JobTracker::forget_before`].
    pub fn submitted_since(&self, time: f64) -> u64 {
        self.recent_clusters
            .iter()
            .filter_map(|id| self.clusters.get(id))
            .filter(|cluster| cluster.submit_time + QDATE_RESOLUTION_SECONDS >= time)
            .map(|cluster| u64::from(cluster.added_jobs))
            .sum()
    }

    /// Returns the time of the earliest submit among the clusters that are still known.
    pub fn earliest_submit(&self) -> Option<f64> {
        self.clusters
            .values()
            .map(|cluster| cluster.submit_time)
            .filter(|time| *time > 0.0)
            .reduce(f64::min)
    }

    /// Returns when the DAGMan of cluster `dag` submitted the earliest of its nodes that is still
    /// known.
    pub fn first_node_of(&self, dag: u32) -> Option<f64> {
        self.clusters
            .values()
            .filter(|cluster| cluster.dag == Some(dag))
            .map(|cluster| cluster.submit_time)
            .reduce(f64::min)
    }

    pub fn owner_of(&self, cluster: u32) -> Option<&str> {
        self.clusters.get(&cluster)?.owner.as_deref()
    }

    /// Returns the owner with the most jobs in the queue, and the number of those jobs. In a tie,
    /// the name that sorts last wins.
    pub fn largest_owner(&mut self) -> Option<(String, u64)> {
        let owners = self.tally().by_owner.iter();
        let (jobs, owner) = owners
            .map(|(owner, tally)| (tally.get(JobGroup::Queued), owner))
            .max()?;
        Some((owner.to_string(), jobs))
    }

    /// Returns the owner of the factory with the most jobs in the queue, and the number of those
    /// jobs.
    pub fn largest_factory(&self) -> Option<(String, u64)> {
        let factories = self.factories.iter().filter_map(|id| self.clusters.get(id));
        let largest = factories.max_by_key(|cluster| cluster.queued_jobs)?;
        let owner = largest.owner.as_deref()?;
        Some((owner.to_owned(), largest.queued_jobs.into()))
    }

    /// Returns how many jobs may run for each user whose record in the schedd sets a limit.
    pub fn user_limits(&self) -> BTreeMap<String, u64> {
        let mut limits = BTreeMap::new();
        for (user, limit) in &self.user_limits {
            if let Some(name) = self.user_names.get(user) {
                limits.insert(name.clone(), *limit);
            }
        }
        limits
    }

    /// Returns the user whose large ads take the most space, if there are any.
    pub fn user_with_largest_ads(&self) -> Option<LargeAdsOfUser> {
        let mut by_user: HashMap<&str, Vec<_>> = HashMap::new();
        for (id, size) in &self.large_ads.by_id {
            if let Some(user) = self.owner_of(id.cluster) {
                by_user.entry(user).or_default().push(size);
            }
        }

        let mut users = Vec::new();
        for (user, sizes) in by_user {
            let largest = sizes.iter().max_by_key(|size| size.bytes)?;
            users.push(LargeAdsOfUser {
                user: user.to_owned(),
                ads: sizes.len() as u64,
                bytes: sizes.iter().map(|size| size.bytes).sum(),
                attribute: largest.largest_attribute.clone(),
            });
        }
        users.into_iter().max_by_key(|user| user.bytes)
    }

    /// Returns the owner of each cluster that has an idle job.
    pub fn owners_of_idle_clusters(&self) -> HashMap<u32, Arc<str>> {
        let mut owners = HashMap::new();
        for id in self.by_id.keys() {
            if self.state_of(*id) == JobState::Idle
                && let Some(cluster) = self.clusters.get(&id.cluster)
                && let Some(owner) = &cluster.owner
            {
                owners.insert(id.cluster, owner.clone());
            }
        }
        owners
    }
}
