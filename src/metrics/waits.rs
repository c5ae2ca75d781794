//! Where the schedd's time went.

use std::collections::BTreeMap;

use serde::Serialize;

use super::NEEDS_TWO_SAMPLES;
use crate::{
    host::Fact,
    sample::{Class, Wait, Waits},
};

#[derive(Clone, Debug, Serialize)]
pub struct WaitShare {
    #[serde(flatten)]
    pub wait: Wait,
    pub share: f64,
}

/// Largest first. The shares add up to 1.
#[derive(Clone, Debug)]
pub struct WaitShares {
    pub looks: u64,
    /// The part of the CPU's share that goes with calls on job logs.
    pub cpu_amid_job_logs: f64,
    shares: Vec<WaitShare>,
}

impl WaitShares {
    pub fn of(parts: &[&Waits]) -> Fact<Self> {
        let mut seconds: BTreeMap<&Wait, f64> = BTreeMap::new();
        for (wait, spent) in parts.iter().flat_map(|part| &part.spent) {
            *seconds.entry(wait).or_default() += spent;
        }
        let total: f64 = seconds.values().sum();
        if total <= 0.0 {
            return Err(NEEDS_TWO_SAMPLES.to_owned());
        }
        let mut shares: Vec<_> =
            seconds.into_iter().map(|(wait, spent)| WaitShare { wait: wait.clone(), share: spent / total }).collect();
        shares.sort_by(|one, other| other.share.total_cmp(&one.share));
        Ok(Self {
            looks: parts.iter().fold(0, |looks, part| part.looks.saturating_add(looks)),
            cpu_amid_job_logs: parts.iter().map(|part| part.cpu_amid_job_logs).sum::<f64>() / total,
            shares,
        })
    }

    /// All but the time spent idle.
    pub fn busy(&self) -> impl Iterator<Item = &WaitShare> {
        self.shares.iter().filter(|entry| entry.wait.class != Class::Idle)
    }

    pub fn share(&self, counts: impl Fn(&Wait) -> bool) -> f64 {
        self.shares.iter().filter(|entry| counts(&entry.wait)).fold(0.0, |sum, entry| sum + entry.share)
    }

    pub fn by_class(&self) -> Vec<(Class, f64)> {
        let mut classes: BTreeMap<Class, f64> = BTreeMap::new();
        self.shares.iter().for_each(|entry| *classes.entry(entry.wait.class).or_default() += entry.share);
        let mut classes: Vec<_> = classes.into_iter().collect();
        classes.sort_by(|one, other| other.1.total_cmp(&one.1));
        classes
    }
}
