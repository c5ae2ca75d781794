//! Where the schedd's time went.

use std::collections::BTreeMap;

use super::{NEEDS_TWO_SAMPLES, Share};
use crate::measure::sample::{Cause, Class, Wait, Waits};
use crate::os::host::Fact;
use crate::os::host::mounts::Mount;

#[derive(Clone, Debug)]
pub struct WaitShare {
    pub wait: Wait,
    pub share: f64,
}

/// Largest first. The shares add up to 1.
#[derive(Clone, Debug)]
pub struct WaitShares {
    pub looks: u64,
    /// The part of the CPU's share that goes with calls on job logs.
    pub cpu_amid_job_logs: f64,
    /// The time that was observed.
    pub seconds: f64,
    shares: Vec<WaitShare>,
    mounts: Vec<Mount>,
}

/// The longest time in which the schedd served nobody else.
#[derive(Clone, Debug)]
pub struct Stall {
    pub seconds: f64,
    /// Shares of the stall, the largest first. Empty if it was short, or only the schedd's own
    /// timers tell of it.
    pub waits: Vec<WaitShare>,
}

impl Stall {
    pub fn longest(parts: &[&Waits]) -> Option<Self> {
        let stalls = parts.iter().filter_map(|part| part.stall.as_ref());
        let longest = stalls.max_by(|one, other| one.seconds.total_cmp(&other.seconds))?;
        let share = |(wait, seconds): &(Wait, f64)| WaitShare {
            wait: wait.clone(),
            share: seconds / longest.seconds,
        };
        Some(Self {
            seconds: longest.seconds,
            waits: longest.spent.iter().map(share).collect(),
        })
    }
}

/// The shares added up by `key`, the largest first. Waits without a key are left out.
pub fn totals<'a, K: Ord>(
    waits: impl IntoIterator<Item = &'a WaitShare>,
    key: impl Fn(&'a Wait) -> Option<K>,
) -> Vec<(K, f64)> {
    let mut sums: BTreeMap<K, f64> = BTreeMap::new();
    for entry in waits {
        if let Some(key) = key(&entry.wait) {
            *sums.entry(key).or_default() += entry.share;
        }
    }
    let mut sums: Vec<(K, f64)> = sums.into_iter().collect();
    sums.sort_by(|one, other| other.1.total_cmp(&one.1));
    sums
}

impl WaitShares {
    pub fn of(parts: &[&Waits]) -> Fact<Self> {
        let mut seconds: BTreeMap<&Wait, f64> = BTreeMap::new();
        for (wait, spent) in parts.iter().flat_map(|part| &part.spent) {
            *seconds.entry(wait).or_default() += spent;
        }
        let total: f64 = seconds.values().sum();
        if total <= 0.0 || !total.is_finite() {
            return Err(NEEDS_TWO_SAMPLES.to_owned());
        }
        let mut shares: Vec<_> = seconds
            .into_iter()
            .map(|(wait, spent)| WaitShare {
                wait: wait.clone(),
                share: spent / total,
            })
            .collect();
        shares.sort_by(|one, other| other.share.total_cmp(&one.share));
        let mut mounts: Vec<Mount> = Vec::new();
        for mount in parts.iter().flat_map(|part| &part.mounts) {
            if !mounts.contains(mount) {
                mounts.push(mount.clone());
            }
        }
        Ok(Self {
            seconds: total,
            mounts,
            looks: parts
                .iter()
                .fold(0, |looks, part| part.looks.saturating_add(looks)),
            cpu_amid_job_logs: parts.iter().map(|part| part.cpu_amid_job_logs).sum::<f64>() / total,
            shares,
        })
    }

    /// All but the time spent idle.
    pub fn busy(&self) -> impl Iterator<Item = &WaitShare> {
        self.shares
            .iter()
            .filter(|entry| entry.wait.class != Class::Idle)
    }

    pub fn share(&self, counts: impl Fn(&Wait) -> bool) -> f64 {
        self.shares
            .iter()
            .filter(|entry| counts(&entry.wait))
            .fold(0.0, |sum, entry| sum + entry.share)
    }

    pub fn by_class(&self) -> Vec<(Class, f64)> {
        totals(&self.shares, |wait| Some(wait.class))
    }

    pub fn by_cause(&self) -> Vec<(Cause, f64)> {
        totals(&self.shares, |wait| Some(wait.cause()))
    }

    pub fn by_user(&self) -> Vec<Share> {
        named(totals(&self.shares, |wait| wait.owner.as_deref()))
    }

    pub fn by_mount(&self) -> Vec<Share> {
        named(totals(&self.shares, |wait| wait.mount.as_deref()))
    }

    pub fn mount(&self, point: &str) -> Option<&Mount> {
        self.mounts
            .iter()
            .find(|mount| mount.point.to_str() == Some(point))
    }
}

fn named(totals: Vec<(&str, f64)>) -> Vec<Share> {
    totals
        .into_iter()
        .map(|(name, share)| Share {
            name: name.to_owned(),
            share,
            rate: None,
        })
        .collect()
}
