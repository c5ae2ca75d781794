//! Where the schedd's time went, by its sampled system calls.

use std::collections::BTreeMap;

use super::window::Window;
use super::{NEEDS_TWO_SAMPLES, Share};
use crate::measure::sample::{Cause, Class, Wait, Waits};
use crate::os::host::Fact;
use crate::os::host::mounts::Mount;

/// One thing that the schedd waited for, with its share of the time.
#[derive(Clone, Debug)]
pub struct WaitShare {
    pub wait: Wait,
    pub share: f64,
}

/// All of the sampled time of a window, split by what the schedd waited for. CPU time and idle time
/// are included, so the shares add up to 1.
#[derive(Clone, Debug)]
pub struct WaitShares {
    /// How many times /proc/PID/syscall was read.
    pub looks: u64,
    /// The share of the sampled time that was CPU time between two calls on job logs.
    pub cpu_amid_job_logs: f64,
    /// The time that was sampled.
    pub seconds: f64,
    /// The largest first.
    shares: Vec<WaitShare>,
    /// The mounts that the waits name.
    mounts: Vec<Mount>,
}

/// The longest time in a window in which the schedd's main loop did not turn, so that no other
/// client was served.
#[derive(Clone, Debug)]
pub struct LongestStall {
    pub seconds: f64,
    /// What the schedd waited for, as shares of the stall, the largest first. It is empty if the
    /// stall was short, or is known only from the schedd's own timers.
    pub waits: Vec<WaitShare>,
}

impl LongestStall {
    /// Finds the longest stall that any of `parts` reports.
    pub fn longest(parts: &[&Waits]) -> Option<Self> {
        let longest = parts
            .iter()
            .filter_map(|part| part.stall.as_ref())
            .max_by(|one, other| one.seconds.total_cmp(&other.seconds))?;

        let mut waits = Vec::new();
        for (wait, seconds) in &longest.spent {
            waits.push(WaitShare {
                wait: wait.clone(),
                share: seconds / longest.seconds,
            });
        }
        Some(Self {
            seconds: longest.seconds,
            waits,
        })
    }
}

/// Adds up the shares of `waits` by a key, and lists the largest total first. Waits without a key
/// are left out.
pub fn totals_by_key<'a, K: Ord>(
    waits: impl IntoIterator<Item = &'a WaitShare>,
    key_of: impl Fn(&'a Wait) -> Option<K>,
) -> Vec<(K, f64)> {
    let mut sums: BTreeMap<K, f64> = BTreeMap::new();
    for entry in waits {
        if let Some(key) = key_of(&entry.wait) {
            *sums.entry(key).or_default() += entry.share;
        }
    }

    let mut sums: Vec<(K, f64)> = sums.into_iter().collect();
    sums.sort_by(|(_, one), (_, other)| other.total_cmp(one));
    sums
}

impl WaitShares {
    /// Adds up the waits of all samples of a window.
    pub(super) fn in_window(window: &Window) -> Fact<Self> {
        let parts = window.parts(|sample| &sample.waits)?;

        let mut seconds_by_wait: BTreeMap<&Wait, f64> = BTreeMap::new();
        let mut looks: u64 = 0;
        for part in &parts {
            for (wait, seconds) in &part.spent {
                *seconds_by_wait.entry(wait).or_default() += seconds;
            }
            looks = looks.saturating_add(part.looks);
        }
        let total_seconds: f64 = seconds_by_wait.values().sum();
        if total_seconds <= 0.0 || !total_seconds.is_finite() {
            return Err(NEEDS_TWO_SAMPLES.to_owned());
        }

        let mut shares = Vec::new();
        for (wait, seconds) in seconds_by_wait {
            shares.push(WaitShare {
                wait: wait.clone(),
                share: seconds / total_seconds,
            });
        }
        shares.sort_by(|one, other| other.share.total_cmp(&one.share));

        let job_log_cpu_seconds: f64 = parts.iter().map(|part| part.cpu_amid_job_logs).sum();
        Ok(Self {
            looks,
            cpu_amid_job_logs: job_log_cpu_seconds / total_seconds,
            seconds: total_seconds,
            shares,
            mounts: distinct_mounts(&parts),
        })
    }

    /// Lists everything except the idle time, the largest share first.
    pub fn busy(&self) -> impl Iterator<Item = &WaitShare> {
        self.shares
            .iter()
            .filter(|entry| entry.wait.class != Class::Idle)
    }

    /// Adds up the shares of the waits for which `is_included` is true.
    pub fn share(&self, is_included: impl Fn(&Wait) -> bool) -> f64 {
        let mut total = 0.0;
        for entry in &self.shares {
            if is_included(&entry.wait) {
                total += entry.share;
            }
        }
        total
    }

    pub fn by_class(&self) -> Vec<(Class, f64)> {
        totals_by_key(&self.shares, |wait| Some(wait.class))
    }

    pub fn by_cause(&self) -> Vec<(Cause, f64)> {
        totals_by_key(&self.shares, |wait| Some(wait.cause()))
    }

    pub fn by_user(&self) -> Vec<Share> {
        named_shares(totals_by_key(&self.shares, |wait| wait.owner.as_deref()))
    }

    pub fn by_mount(&self) -> Vec<Share> {
        named_shares(totals_by_key(&self.shares, |wait| wait.mount.as_deref()))
    }

    /// Finds a mount that some wait names.
    pub fn mount(&self, mount_point: &str) -> Option<&Mount> {
        self.mounts
            .iter()
            .find(|mount| mount.point.to_str() == Some(mount_point))
    }
}

fn distinct_mounts(parts: &[&Waits]) -> Vec<Mount> {
    let mut mounts = Vec::new();
    for mount in parts.iter().flat_map(|part| &part.mounts) {
        if !mounts.contains(mount) {
            mounts.push(mount.clone());
        }
    }
    mounts
}

fn named_shares(sums: Vec<(&str, f64)>) -> Vec<Share> {
    let mut shares = Vec::new();
    for (name, share) in sums {
        shares.push(Share {
            name: name.to_owned(),
            share,
            rate: None,
        });
    }
    shares
}
