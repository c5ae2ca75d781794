//! The attributes of jobs, clusters and users that are kept. All others are passed over.

use std::sync::Arc;

use super::{AdChange, Cluster, Job, JobState, JobTracker, LogPaths, Transfer};
use crate::htcondor::queue_log::record::{JobId, Universe};
use crate::os::clock::WallTime;

/// A longer string is ignored, since no path or user name is that long.
const MAX_STRING_BYTES: usize = 4096;
const MAX_SHARED_STRINGS: usize = 10_000;
/// One restart is common, for example after an eviction.
const MIN_STARTS_OF_RESTARTED: u32 = 3;

impl JobTracker {
    /// Keeps the value of an attribute, and says what that changed for a job. A deleted attribute
    /// has an empty value.
    pub(super) fn set_attribute(&mut self, id: JobId, name: &str, value: &str) -> Option<AdChange> {
        match name {
            "JobStatus" => self.set_state(id, JobState::parse(value)?),
            "HoldReasonCode" => self.set_hold_code(id, value.parse().unwrap_or(0)),
            "ShadowBday" => {
                self.job_mut(id)?.has_shadow = value.parse::<u64>().is_ok_and(|time| time > 0);
                Some(AdChange::DetailSet)
            }
            "NumShadowStarts" => {
                let starts = value.parse().unwrap_or(0);
                self.job_mut(id)?.is_restarted = starts >= MIN_STARTS_OF_RESTARTED;
                Some(AdChange::DetailSet)
            }
            "TransferringInput" => self.set_transfer(id, Transfer::Input, value),
            "TransferringOutput" => self.set_transfer(id, Transfer::Output, value),
            _ => {
                self.set_lasting_attribute(id, name, value);
                None
            }
        }
    }

    /// Keeps an attribute that is set at submit, and seldom changes afterwards.
    fn set_lasting_attribute(&mut self, id: JobId, name: &str, value: &str) -> Option<()> {
        match name {
            "Iwd" => self.paths_mut(id)?.initial_dir = self.shared_string(value),
            "UserLog" => self.paths_mut(id)?.user_log = self.shared_string(value),
            "DAGManNodesLog" => self.paths_mut(id)?.dag_log = self.shared_string(value),
            "DAGManJobId" => self.cluster_mut(id)?.dag = value.parse().ok(),
            "JobMaterializeDigestFile" if !value.is_empty() => {
                self.cluster_mut(id)?;
                self.factories.insert(id.cluster);
            }
            "QDate" if self.is_reading_the_past() => {
                let submitted = WallTime::from_seconds(value.parse().ok()?);
                self.cluster_mut(id)?.submit_time = submitted.on_our_clock();
            }
            "JobUniverse" => {
                let universe = Universe::parse(value)?;
                self.set_inherited(id, |cluster| &mut cluster.universe, Some(universe));
            }
            "Owner" => {
                let owner = self.shared_string(value)?;
                self.set_inherited(id, |cluster| &mut cluster.owner, Some(owner));
            }
            _ => {}
        }
        Some(())
    }

    /// Keeps the name and the limit from the record that the schedd has for each user.
    pub(super) fn set_user_attribute(&mut self, user: u32, name: &str, value: &str) {
        match name {
            "User" => {
                let full_name = parse_string(value).unwrap_or_default();
                let name = full_name.split('@').next().unwrap_or_default();
                self.user_names.insert(user, name.to_owned());
            }
            "MaxJobsRunning" => {
                self.user_limits.remove(&user);
                if let Ok(limit) = value.parse() {
                    self.user_limits.insert(user, limit);
                }
            }
            _ => {}
        }
    }

    fn set_state(&mut self, id: JobId, state: JobState) -> Option<AdChange> {
        if id.is_cluster() {
            self.set_inherited(id, |cluster| &mut cluster.state, state);
            return None;
        }

        let before = self.state_of(id);
        if let Some(job) = self.job_mut(id) {
            job.state = Some(state);
        }
        Some(AdChange::StateSet { before })
    }

    fn set_hold_code(&mut self, id: JobId, code: u8) -> Option<AdChange> {
        if id.is_cluster() {
            self.set_inherited(id, |cluster| &mut cluster.hold_code, code);
            return None;
        }
        self.job_mut(id)?.hold_code = code;
        Some(AdChange::DetailSet)
    }

    fn set_transfer(&mut self, id: JobId, transfer: Transfer, value: &str) -> Option<AdChange> {
        let job = self.job_mut(id)?;
        if value == "true" {
            job.transfer = Some(transfer);
        } else if job.transfer == Some(transfer) {
            job.transfer = None;
        }
        Some(AdChange::DetailSet)
    }

    /// Sets a field of a cluster that decides how its jobs are counted. If that changes it for jobs
    /// that are counted already, the totals must be made again.
    fn set_inherited<T: PartialEq>(
        &mut self,
        id: JobId,
        field_of: fn(&mut Cluster) -> &mut T,
        value: T,
    ) {
        let Some(cluster) = self.clusters.get_mut(&id.cluster) else {
            return;
        };
        if cluster.is_counted && *field_of(cluster) != value {
            self.tally = None;
        }
        *field_of(cluster) = value;
    }

    /// Parses a string, and returns the one copy of it that all ads share.
    fn shared_string(&mut self, value: &str) -> Option<Arc<str>> {
        let text = parse_string(value)?;
        if let Some(shared) = self.shared_strings.get(text.as_str()) {
            return Some(shared.clone());
        }

        // Where each job has paths of its own, a list of them all would cost more than it saves.
        if self.shared_strings.len() >= MAX_SHARED_STRINGS {
            self.shared_strings.clear();
        }
        let shared: Arc<str> = text.into();
        self.shared_strings.insert(shared.clone());
        Some(shared)
    }

    fn job_mut(&mut self, id: JobId) -> Option<&mut Job> {
        self.by_id.get_mut(&id)
    }

    fn cluster_mut(&mut self, id: JobId) -> Option<&mut Cluster> {
        self.clusters.get_mut(&id.cluster)
    }

    /// Returns the paths that the ad `id` sets itself, whether it is a job or a cluster.
    fn paths_mut(&mut self, id: JobId) -> Option<&mut LogPaths> {
        if id.is_cluster() {
            return Some(&mut self.cluster_mut(id)?.paths);
        }
        Some(self.job_mut(id)?.paths.get_or_insert_default())
    }
}

/// Parses a ClassAd string in double quotes.
fn parse_string(value: &str) -> Option<String> {
    let text = value.strip_prefix('"')?.strip_suffix('"')?;
    if text.len() > MAX_STRING_BYTES {
        return None;
    }
    Some(text.replace("\\\"", "\""))
}
