//! The part of a sample that comes from the queue log.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::JobBreakdown;
use crate::measure::sample::known_queue::{JobLog, JobLogTraffic};
use crate::measure::sample::placeholders::Placeholders;

/// What happened in the queue since the previous sample, and which job logs are in use.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct QueueActivity {
    /// The time that the counts cover. It is zero at the first read, and after a compaction.
    pub seconds: f64,
    /// How much the queue log has grown.
    pub appended_bytes: u64,
    /// The number of new clusters.
    pub submits: u64,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub submits_by_owner: BTreeMap<String, u64>,
    /// The number of new clusters in the parallel universe.
    pub parallel_submits: u64,
    /// The number of commits that changed existing jobs, if they were counted.
    pub edits: Option<u64>,
    /// The number of job logs that have come into use.
    pub new_logs: u64,
    /// The schedd's opens of job logs, and its writes to them.
    pub traffic: JobLogTraffic,
    /// Whether `traffic` was counted with fanotify, and not estimated. That is so only in old
    /// recordings.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub traffic_measured: bool,
    /// Whether `traffic` lacks the events of some jobs, whose submits are before the part of the
    /// queue log that was read.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub traffic_is_cut_short: bool,
    /// The number of job logs that the schedd has open, if its descriptors can be read.
    pub held_open: Option<usize>,
    /// The number of job logs that had a recent event, and at least `held_open`.
    pub logs_in_use: usize,
    /// Whether more job logs may be in use than `logs_in_use` says.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub logs_are_cut_short: bool,
    /// The busiest of the job logs in use.
    pub logs: Vec<JobLog>,
    /// The jobs in the queue, if the queue log was read from its start.
    #[serde(rename = "census")]
    pub job_counts: Option<JobCounts>,
}

/// How many jobs the queue has, and how many of them may not be on disk yet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JobCounts {
    pub jobs: u64,
    /// The number of jobs that were submitted within the kernel's write-back delay.
    pub recent_jobs: u64,
    /// Whether the queue log was compacted within that delay. It is also true if the time of the
    /// last compaction is unknown.
    pub recently_compacted: bool,
    /// The owner with the most jobs, and the number of those jobs.
    pub largest_owner: Option<(String, u64)>,
    /// Older recordings lack this.
    #[serde(default)]
    pub breakdown: Option<JobBreakdown>,
}

impl QueueActivity {
    /// Replaces the paths of job logs and the names of owners.
    pub(super) fn redact(&mut self, placeholders: &mut Placeholders) {
        for log in &mut self.logs {
            log.path = Arc::from(placeholders.path_text(&log.path));
            if let Some(owner) = &mut log.owner {
                *owner = Arc::from(placeholders.user(owner));
            }
        }

        placeholders.redact_user_keys(&mut self.submits_by_owner);

        let Some(job_counts) = &mut self.job_counts else {
            return;
        };
        if let Some((owner, _)) = &mut job_counts.largest_owner {
            *owner = placeholders.user(owner);
        }
        if let Some(breakdown) = &mut job_counts.breakdown {
            breakdown.redact(placeholders);
        }
    }
}
