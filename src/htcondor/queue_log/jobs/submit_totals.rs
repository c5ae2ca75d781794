//! How large the submits in a queue log are. Trials shape their work after these numbers.

use serde::{Deserialize, Serialize};

use crate::htcondor::queue_log::record::LogRecord;

/// The totals of all clusters in the part of the log that was read, whether or not they are still
/// in the queue.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SubmitTotals {
    pub clusters: u64,
    /// The clusters that have more than one job.
    pub large_clusters: u64,
    pub jobs: u64,
    /// The size of the clusters' ads together.
    pub ad_bytes: u64,
    /// How often an ad named another job log than the ad before it.
    pub logs: u64,
}

impl SubmitTotals {
    pub fn mean_ad_bytes(&self) -> Option<u64> {
        self.ad_bytes.checked_div(self.clusters)
    }

    /// Returns the mean number of jobs in the submits that have more than one.
    pub fn mean_jobs_of_large_submits(&self) -> Option<u64> {
        let single_jobs = self.clusters.saturating_sub(self.large_clusters);
        let jobs = self.jobs.saturating_sub(single_jobs);
        Some(jobs.checked_div(self.large_clusters)?.max(2))
    }

    pub fn logs_per_submit(&self) -> f64 {
        self.logs as f64 / self.clusters.max(1) as f64
    }
}

/// Adds up [`SubmitTotals`] record by record.
#[derive(Default)]
pub struct SubmitCounter {
    pub totals: SubmitTotals,
    last_log: String,
}

impl SubmitCounter {
    /// Takes in a record whose line had `bytes` bytes.
    pub fn note(&mut self, record: &LogRecord, bytes: u64) {
        let totals = &mut self.totals;
        match *record {
            LogRecord::NewAd(id) if id.is_cluster() => totals.clusters += 1,
            LogRecord::NewAd(id) => {
                totals.jobs += 1;
                if id.job == 1 {
                    totals.large_clusters += 1;
                }
            }
            LogRecord::SetAttribute { id, name, value } => {
                if id.is_cluster() {
                    totals.ad_bytes += bytes;
                }
                if name == "UserLog" && value != self.last_log {
                    totals.logs += 1;
                    value.clone_into(&mut self.last_log);
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn single_jobs_do_not_make_the_clusters_look_small() {
        let mut lines = Vec::new();
        for (cluster, jobs) in [(1, 1), (2, 30), (3, 1), (4, 10)] {
            lines.push(format!("101 0{cluster}.-1 Job Machine"));
            lines.push(format!("103 0{cluster}.-1 UserLog \"/home/{cluster}.log\""));
            for job in 0..jobs {
                lines.push(format!("101 {cluster}.{job} Job Machine"));
                lines.push(format!(
                    "103 {cluster}.{job} UserLog \"/home/{cluster}.log\""
                ));
            }
        }

        let mut counter = SubmitCounter::default();
        for line in &lines {
            counter.note(&LogRecord::parse(line).unwrap(), 100);
        }
        assert_eq!(counter.totals.mean_jobs_of_large_submits(), Some(20));
        assert_eq!(counter.totals.mean_ad_bytes(), Some(100));
        assert_eq!(counter.totals.logs, 4);
    }
}
