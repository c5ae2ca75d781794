//! The numbers from the real schedd that the workloads follow. No user's job is run or copied.

use std::path::PathBuf;

use serde::Serialize;

use crate::measure::metrics::{Metrics, catalogue as metric, totals_by_key};
use crate::measure::sample::Class;
use crate::os::units;
use crate::os::units::KIB;

const DEFAULT_CLUSTER_JOBS: usize = 200;
/// A larger submit costs no more for each job, and would only make a round longer.
const MAX_CLUSTER_JOBS: usize = 500;
/// The size of a workload's cluster ad without any padding.
const PLAIN_AD_BYTES: usize = 3 * KIB as usize;
const MAX_AD_BYTES: usize = 256 * KIB as usize;
/// With more logs than this for each submit, most jobs have a log of their own.
const MAX_LOGS_PER_SHARING_SUBMIT: f64 = 1.5;
const MIN_QUEUED_JOBS: usize = 500;
const MAX_QUEUED_JOBS: usize = 2000;
/// After this long, a claim by default takes no further job.
const LONG_JOB_SECONDS: f64 = 1200.0;

/// What the site's work is like, within the bounds that a trial can afford.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Mix {
    /// Whether the sizes are those of the site's submits. Otherwise they are defaults.
    pub follows_the_site: bool,
    /// The jobs in a submit that has more than one.
    pub cluster_jobs: usize,
    /// The size of a cluster's ad.
    pub ad_bytes: usize,
    pub has_a_log_for_each_job: bool,
    /// The jobs that are in the queue while others query it.
    pub queued_jobs: usize,
    /// Whether jobs run so long that each needs a new shadow.
    pub has_long_jobs: bool,
    pub has_dags: bool,
    /// The mount whose job logs cost the schedd the most time.
    #[serde(skip)]
    pub log_mount: Option<PathBuf>,
}

impl Default for Mix {
    fn default() -> Self {
        Self {
            follows_the_site: false,
            cluster_jobs: DEFAULT_CLUSTER_JOBS,
            ad_bytes: PLAIN_AD_BYTES,
            has_a_log_for_each_job: false,
            queued_jobs: MIN_QUEUED_JOBS,
            has_long_jobs: false,
            has_dags: false,
            log_mount: None,
        }
    }
}

impl Mix {
    /// Takes the numbers from a window of measurements. What is not known keeps its default.
    pub fn of(metrics: &Metrics) -> Self {
        let queued_jobs = metrics.readings.current(&metric::JOBS_QUEUED);
        let recent_runs = metrics.jobs.recent_runs.as_ref();
        let mut mix = Self {
            queued_jobs: (queued_jobs.unwrap_or(0.0) as usize)
                .clamp(MIN_QUEUED_JOBS, MAX_QUEUED_JOBS),
            has_long_jobs: recent_runs
                .is_ok_and(|runs| runs.seconds > LONG_JOB_SECONDS * runs.ended),
            has_dags: !metrics.dags.is_empty(),
            log_mount: log_mount(metrics),
            ..Self::default()
        };

        if let Ok(breakdown) = &metrics.jobs.breakdown
            && let Some(ad_bytes) = breakdown.submits.mean_ad_bytes()
        {
            let submits = &breakdown.submits;
            mix.follows_the_site = true;
            mix.ad_bytes = (ad_bytes as usize).clamp(PLAIN_AD_BYTES, MAX_AD_BYTES);
            mix.has_a_log_for_each_job = submits.logs_per_submit() > MAX_LOGS_PER_SHARING_SUBMIT;
            if let Some(jobs) = submits.mean_jobs_of_large_submits() {
                mix.cluster_jobs = (jobs as usize).min(MAX_CLUSTER_JOBS);
            }
        }
        mix
    }

    /// Returns how much a workload adds to each cluster's ad.
    pub fn extra_ad_bytes(&self) -> usize {
        self.ad_bytes.saturating_sub(PLAIN_AD_BYTES)
    }

    /// Describes the mix in a sentence.
    pub fn describe(&self) -> String {
        let source = if self.follows_the_site {
            "The work followed this schedd's submits as far as they show, and otherwise the defaults"
        } else {
            "This schedd's submits could not be seen, so the work was a default"
        };
        let logs = if self.has_a_log_for_each_job {
            "a log for each job"
        } else {
            "one log for a submit's jobs"
        };
        format!(
            "{source}: clusters of {} jobs, ads of {}, and {logs}.",
            self.cluster_jobs,
            units::bytes(self.ad_bytes as u64)
        )
    }
}

/// Finds the mount on which the schedd waited longest for job logs, or else that of the busiest
/// log.
fn log_mount(metrics: &Metrics) -> Option<PathBuf> {
    if let Ok(waits) = &metrics.waits {
        let for_job_logs = waits.busy().filter(|busy| busy.wait.class == Class::JobLog);
        let by_mount = totals_by_key(for_job_logs, |wait| wait.mount.as_deref());
        if let Some((mount, _)) = by_mount.first() {
            return Some(mount.into());
        }
    }

    let mut all_storage = metrics.storage.iter();
    let storage = all_storage.find(|storage| storage.class == Class::JobLog)?;
    Some(storage.volume.as_ref().ok()?.mount.point.clone())
}
