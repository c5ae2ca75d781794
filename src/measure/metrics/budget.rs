//! All of the schedd's time, split into causes that add up to 1.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Quality, Readings, WaitShares, Work, catalogue as metric};
use crate::measure::sample::Cause;

/// With fewer looks the shares would be mostly chance.
const MIN_LOOKS: u64 = 15;
/// By this much the sampled time on a core can exceed the kernel's count by chance.
const SAMPLING_ERROR: f64 = 0.05;

/// What a budget rests on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    /// Every wait was seen.
    Sampled,
    /// The schedd's own counters, and its CPU time where that can be read.
    Counters,
    /// Not even its idle time is known.
    Nothing,
}

#[derive(Clone, Debug, Serialize)]
pub struct Part {
    pub cause: Cause,
    pub share: f64,
    pub quality: Quality,
}

#[derive(Clone, Debug)]
pub struct Budget {
    pub basis: Basis,
    shares: BTreeMap<Cause, f64>,
}

pub struct Inputs<'a> {
    pub waits: Option<&'a WaitShares>,
    pub readings: &'a Readings,
    pub work: &'a Work,
    /// The share that the schedd counted as busy, and that we saw as idle.
    pub hidden_busy: f64,
    pub syncs_only_the_queue: bool,
    pub is_stopped: bool,
}

impl Budget {
    pub fn of(inputs: &Inputs) -> Self {
        let mut budget = match inputs.waits.filter(|waits| waits.looks >= MIN_LOOKS) {
            Some(waits) => Self::from_samples(waits, inputs),
            None => Self::from_counters(inputs),
        };
        budget.explain_by_counters(inputs);
        let cpu = budget.share(Cause::CpuOther);
        for (kind, share) in inputs.work.split(cpu) {
            budget.reassign(Cause::CpuOther, kind, share);
        }
        budget
    }

    fn from_samples(waits: &WaitShares, inputs: &Inputs) -> Self {
        let mut budget = Self {
            basis: Basis::Sampled,
            shares: waits.by_cause().into_iter().collect(),
        };
        budget.reassign(Cause::Idle, Cause::Unexplained, inputs.hidden_busy);
        // A look cannot tell running from being ready to run. The kernel counts both, but it leaves
        // out the time that a hypervisor or a quota took.
        let runnable = budget.share(Cause::CpuOther);
        if let Some(cpu) = inputs.readings.current(&metric::CPU) {
            let waited = inputs.readings.current(&metric::CORE_WAIT).unwrap_or(0.0);
            let counted = if waited > 0.0 {
                runnable * waited / (waited + cpu)
            } else {
                0.0
            };
            budget.reassign(
                Cause::CpuOther,
                Cause::WaitingForCore,
                counted.max(runnable - cpu - SAMPLING_ERROR),
            );
        }
        budget
    }

    fn from_counters(inputs: &Inputs) -> Self {
        let current = |metric| inputs.readings.current(metric).unwrap_or(0.0);
        let duty = inputs.readings.current(&metric::DUTY_CYCLE);
        let basis = if duty.is_some() {
            Basis::Counters
        } else {
            Basis::Nothing
        };
        let mut budget = Self {
            basis,
            shares: BTreeMap::from([(Cause::Unexplained, 1.0)]),
        };
        budget.reassign(Cause::Unexplained, Cause::CpuOther, current(&metric::CPU));
        budget.reassign(
            Cause::Unexplained,
            Cause::Idle,
            duty.map_or(0.0, |duty| 1.0 - duty),
        );
        if inputs.is_stopped {
            budget.reassign(Cause::Unexplained, Cause::Stopped, 1.0);
        }
        budget
    }

    /// Takes from the unexplained time what a counter knows of, and the looks did not see.
    fn explain_by_counters(&mut self, inputs: &Inputs) {
        let counted = [
            (
                Cause::QueueLog,
                inputs
                    .readings
                    .current(&metric::FSYNC_BUSY)
                    .filter(|_| inputs.syncs_only_the_queue),
            ),
            (
                Cause::NameLookups,
                inputs.readings.current(&metric::DNS_BUSY),
            ),
            (
                Cause::WaitingForCore,
                inputs.readings.current(&metric::CORE_WAIT),
            ),
        ];
        for (cause, share) in counted {
            self.reassign(
                Cause::Unexplained,
                cause,
                share.unwrap_or(0.0) - self.share(cause),
            );
        }
    }

    /// The only way in which shares change, so their sum stays 1.
    fn reassign(&mut self, from: Cause, to: Cause, share: f64) {
        let moved = share.max(0.0).min(self.share(from));
        if moved > 0.0 {
            *self.shares.entry(from).or_default() -= moved;
            *self.shares.entry(to).or_default() += moved;
        }
    }

    pub fn share(&self, cause: Cause) -> f64 {
        self.shares.get(&cause).copied().unwrap_or(0.0)
    }

    pub fn total(&self, counts: impl Fn(Cause) -> bool) -> f64 {
        self.shares
            .iter()
            .filter(|(cause, _)| counts(**cause))
            .fold(0.0, |sum, (_, share)| sum + share)
    }

    pub fn busy(&self) -> f64 {
        1.0 - self.share(Cause::Idle)
    }

    /// The largest first. Idle and unexplained time are always there.
    pub fn parts(&self) -> Vec<Part> {
        let mut shares = self.shares.clone();
        shares.retain(|_, share| *share > 1e-9);
        shares.entry(Cause::Idle).or_default();
        shares.entry(Cause::Unexplained).or_default();
        let part = |(cause, share)| Part {
            cause,
            share,
            quality: self.quality(cause),
        };
        let mut parts: Vec<Part> = shares.into_iter().map(part).collect();
        parts.sort_by(|one, other| other.share.total_cmp(&one.share));
        parts
    }

    fn quality(&self, cause: Cause) -> Quality {
        match (self.basis, cause) {
            (Basis::Nothing, Cause::Idle) => Quality::Unavailable,
            _ if cause.is_cpu() => Quality::Estimated,
            _ => Quality::Measured,
        }
    }
}
