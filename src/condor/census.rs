//! Counting the jobs in a whole queue log. After a compaction its records come in any order.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

#[derive(Default)]
struct Cluster {
    live: u32,
    added: u32,
    submitted: f64,
    owner: Option<Arc<str>>,
}

#[derive(Default)]
pub struct Roll {
    clusters: HashMap<u64, Cluster>,
    owners: HashSet<Arc<str>>,
}

impl Roll {
    pub fn take(&mut self, line: &str) -> Option<()> {
        let mut fields = line.splitn(4, ' ');
        let (operation, (cluster, job)) = (fields.next()?, fields.next()?.split_once('.')?);
        let (attribute, is_job) = (fields.next().filter(|_| operation == "103"), !job.starts_with('-'));
        if !matches!((operation, attribute), ("101" | "102", _) | (_, Some("QDate" | "Owner"))) {
            return None;
        }
        let cluster = self.clusters.entry(cluster.parse().ok().filter(|cluster| *cluster > 0)?).or_default();
        match (operation, attribute) {
            ("101", _) if is_job => {
                (cluster.live, cluster.added) = (cluster.live.saturating_add(1), cluster.added.saturating_add(1))
            }
            ("102", _) if is_job => cluster.live = cluster.live.saturating_sub(1),
            (_, Some("QDate")) => cluster.submitted = cluster.submitted.max(fields.next()?.parse().ok()?),
            (_, Some("Owner")) => {
                let name = fields.next()?.trim_matches('"');
                let owner = self.owners.get(name).cloned().unwrap_or_else(|| name.into());
                self.owners.insert(owner.clone());
                cluster.owner = Some(owner);
            }
            _ => {}
        }
        Some(())
    }

    pub fn jobs(&self) -> u64 {
        self.clusters.values().map(|cluster| u64::from(cluster.live)).sum()
    }

    /// Also those that have left again. Clusters that are empty and older are forgotten.
    pub fn submitted_since(&mut self, time: f64) -> u64 {
        let is_recent = |cluster: &Cluster| cluster.submitted + 1.0 >= time;
        self.clusters.retain(|_, cluster| cluster.live > 0 || is_recent(cluster));
        self.clusters.values().filter(|cluster| is_recent(cluster)).map(|cluster| u64::from(cluster.added)).sum()
    }

    pub fn largest_owner(&self) -> Option<(String, u64)> {
        let mut jobs: HashMap<&str, u64> = HashMap::new();
        for (owner, live) in
            self.clusters.values().filter_map(|cluster| Some((cluster.owner.as_deref()?, cluster.live)))
        {
            *jobs.entry(owner).or_default() += u64::from(live);
        }
        jobs.into_iter().max_by_key(|(owner, jobs)| (*jobs, *owner)).map(|(owner, jobs)| (owner.to_owned(), jobs))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_jobs_whatever_the_order_of_records() {
        let log = "107 2 CreationTimestamp 1\n101 0.0 Job Machine\n101 0.1 Owner x\n101 1.1 Job Machine\n101 \
                   2.0 Job Machine\n\
                   101 01.-1 Job Machine\n103 01.-1 QDate 100\n103 01.-1 Owner \"ann\"\n101 1.0 Job Machine\n101 1.2 \
                   Job Machine\n\
                   101 2.-2 ClusterPvt (empty)\n103 02.-1 QDate 500\n103 02.-1 Owner \"bob\"\n105 \n102 2.0\n102 \
                   02.-1\n102 1.2\n106 ";
        let mut roll = Roll::default();
        for line in log.lines() {
            roll.take(line);
        }
        assert_eq!(
            (roll.jobs(), roll.submitted_since(400.0), roll.largest_owner()),
            (2, 1, Some(("ann".to_owned(), 2)))
        );
    }
}
