//! Questions about the queue: how many jobs it has, whose they are, and when they came.

use std::collections::HashMap;

use super::JobTracker;

/// The log gives the time of a submit in whole seconds, so that can be this much too early.
const QDATE_RESOLUTION_SECONDS: f64 = 1.0;

impl JobTracker {
    /// Counts the jobs in the queue.
    pub fn count(&self) -> u64 {
        self.by_id.len() as u64
    }

    /// Counts the jobs that were submitted since `time`, including those that have left the queue
    /// again.
    pub fn submitted_since(&self, time: f64) -> u64 {
        self.clusters
            .values()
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
    pub fn largest_owner(&self) -> Option<(String, u64)> {
        let mut jobs_by_owner: HashMap<&str, u64> = HashMap::new();
        for cluster in self.clusters.values() {
            if let Some(owner) = &cluster.owner {
                *jobs_by_owner.entry(owner).or_default() += u64::from(cluster.queued_jobs);
            }
        }

        let (owner, jobs) = jobs_by_owner
            .into_iter()
            .max_by_key(|(owner, jobs)| (*jobs, *owner))?;
        Some((owner.to_owned(), jobs))
    }
}
