//! The time budget: all of the schedd's time, split into causes that add up to 1.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Quality, Readings, WaitShares, Work, catalogue as metric};
use crate::measure::sample::Cause;

/// With fewer reads of /proc/PID/syscall than this, the sampled shares would be mostly chance.
const MIN_LOOKS: u64 = 15;
/// The sampled share of time on a core can exceed the kernel's count by this much by chance.
const SAMPLING_ERROR: f64 = 0.05;
/// A share up to this size is only a rounding error.
const ROUNDING_ERROR: f64 = 1e-9;

/// The kind of measurement that a budget is made from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum BudgetBasis {
    /// The schedd's system calls were sampled, so every kind of wait was seen.
    Sampled,
    /// Only the schedd's own counters are known, and its CPU time where that can be read.
    Counters,
    /// Not even the schedd's idle time is known.
    Nothing,
}

/// The share of the schedd's time that went to one cause.
#[derive(Clone, Debug, Serialize)]
pub struct BudgetPart {
    pub cause: Cause,
    pub share: f64,
    pub quality: Quality,
}

/// The schedd's time over one window, as shares by cause. The shares add up to 1.
#[derive(Clone, Debug)]
pub struct Budget {
    pub basis: BudgetBasis,
    shares: BTreeMap<Cause, f64>,
}

/// The measurements that a [`Budget`] is made from.
pub struct BudgetInputs<'a> {
    pub waits: Option<&'a WaitShares>,
    pub readings: &'a Readings,
    pub work: &'a Work,
    /// The share of time that the schedd counted as busy, but that sampling saw as idle.
    pub hidden_busy: f64,
    /// Whether all of the schedd's fsyncs are of the queue log.
    pub syncs_only_the_queue: bool,
    /// Whether the schedd's process is stopped or frozen.
    pub is_stopped: bool,
}

impl Budget {
    /// Splits the schedd's time: first coarsely, from the best source that there is, and then more
    /// finely with the counters and the kinds of work.
    pub fn of(inputs: &BudgetInputs) -> Self {
        let mut budget = match inputs.waits {
            Some(waits) if waits.looks >= MIN_LOOKS => Self::from_samples(waits, inputs),
            _ => Self::from_counters(inputs),
        };
        budget.explain_by_counters(inputs);

        let cpu = budget.share(Cause::CpuOther);
        for (kind_of_work, share) in inputs.work.split(cpu) {
            budget.reassign(Cause::CpuOther, kind_of_work, share);
        }
        budget
    }

    /// Starts a budget from the sampled system calls.
    fn from_samples(waits: &WaitShares, inputs: &BudgetInputs) -> Self {
        let mut budget = Self {
            basis: BudgetBasis::Sampled,
            shares: waits.by_cause().into_iter().collect(),
        };
        budget.reassign(Cause::Idle, Cause::Unexplained, inputs.hidden_busy);
        budget.separate_core_wait(inputs.readings);
        budget
    }

    /// Moves the time in which the schedd was ready to run, but had no core, out of its CPU time.
    /// Sampling cannot tell the two apart.
    fn separate_core_wait(&mut self, readings: &Readings) {
        let Some(running) = readings.current(&metric::CPU) else {
            return;
        };
        let waiting = readings.current(&metric::CORE_WAIT).unwrap_or(0.0);
        let runnable = self.share(Cause::CpuOther);

        let counted_by_kernel = if waiting > 0.0 {
            runnable * waiting / (waiting + running)
        } else {
            0.0
        };
        // The kernel's count leaves out the time that a hypervisor or a quota took. That time shows
        // only as runnable time in which the schedd did not run.
        let not_running = runnable - running - SAMPLING_ERROR;

        let core_wait = counted_by_kernel.max(not_running);
        self.reassign(Cause::CpuOther, Cause::WaitingForCore, core_wait);
    }

    /// Starts a budget without sampled system calls. All time is unexplained, except for the CPU
    /// time and the idle time where those are known.
    fn from_counters(inputs: &BudgetInputs) -> Self {
        let mut budget = Self {
            basis: BudgetBasis::Nothing,
            shares: BTreeMap::from([(Cause::Unexplained, 1.0)]),
        };
        if let Some(cpu) = inputs.readings.current(&metric::CPU) {
            budget.reassign(Cause::Unexplained, Cause::CpuOther, cpu);
        }
        if let Some(duty_cycle) = inputs.readings.current(&metric::DUTY_CYCLE) {
            budget.basis = BudgetBasis::Counters;
            budget.reassign(Cause::Unexplained, Cause::Idle, 1.0 - duty_cycle);
        }
        if inputs.is_stopped {
            budget.reassign(Cause::Unexplained, Cause::Stopped, 1.0);
        }
        budget
    }

    /// Takes from the unexplained time what a counter has measured and sampling did not see.
    fn explain_by_counters(&mut self, inputs: &BudgetInputs) {
        let readings = inputs.readings;
        if inputs.syncs_only_the_queue {
            self.raise_to(Cause::QueueLog, readings.current(&metric::FSYNC_BUSY));
        }
        self.raise_to(Cause::NameLookups, readings.current(&metric::DNS_BUSY));
        self.raise_to(Cause::WaitingForCore, readings.current(&metric::CORE_WAIT));
    }

    /// Raises the share of `cause` to what a counter says, as far as there is unexplained time.
    fn raise_to(&mut self, cause: Cause, counted_share: Option<f64>) {
        let missing = counted_share.unwrap_or(0.0) - self.share(cause);
        self.reassign(Cause::Unexplained, cause, missing);
    }

    /// Moves up to `share` from one cause to another. Shares change in no other way, so their sum
    /// stays 1.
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

    /// Adds up the shares of the causes for which `is_included` is true.
    pub fn total(&self, is_included: impl Fn(Cause) -> bool) -> f64 {
        let mut total = 0.0;
        for (cause, share) in &self.shares {
            if is_included(*cause) {
                total += share;
            }
        }
        total
    }

    /// Returns the share of time in which the schedd was not idle.
    pub fn busy(&self) -> f64 {
        1.0 - self.share(Cause::Idle)
    }

    /// Lists the causes that took any time, the largest first. Idle and unexplained time are always
    /// listed.
    pub fn parts(&self) -> Vec<BudgetPart> {
        let mut shares = self.shares.clone();
        shares.retain(|_, share| *share > ROUNDING_ERROR);
        shares.entry(Cause::Idle).or_default();
        shares.entry(Cause::Unexplained).or_default();

        let mut parts = Vec::new();
        for (cause, share) in shares {
            parts.push(BudgetPart {
                cause,
                share,
                quality: self.quality(cause),
            });
        }
        parts.sort_by(|one, other| other.share.total_cmp(&one.share));
        parts
    }

    fn quality(&self, cause: Cause) -> Quality {
        if self.basis == BudgetBasis::Nothing && cause == Cause::Idle {
            Quality::Unavailable
        } else if cause.is_cpu() {
            Quality::Estimated
        } else {
            Quality::Measured
        }
    }
}
