//! Rates from two readouts of the schedd's counters, which are totals since its start.

use serde::Serialize;

use super::NEEDS_TWO_SAMPLES;
use super::reading::ratio;
use crate::htcondor::Counters;
use crate::os::host::Fact;

/// The reason that a figure is unavailable when the schedd's ad lacks its attribute.
pub const NOT_PUBLISHED: &str = "not in the schedd's ad";

/// Takes one counter from a readout. It gives `None` if the schedd does not publish that counter.
pub type CounterOf = fn(&Counters) -> Option<f64>;

/// The main figures for the time between two readouts, such as two records of the schedd's own
/// history file.
#[derive(Clone, Debug, Serialize)]
pub struct Period {
    /// When the period ended, in seconds since 1970.
    pub end: f64,
    pub seconds: f64,
    pub fsync_rate: Option<f64>,
    pub fsync_latency: Option<f64>,
    pub duty_cycle: Option<f64>,
    pub submit_rate: Option<f64>,
}

/// Makes a period from each two consecutive records, unless the schedd restarted between them.
pub fn periods(records: &[Counters]) -> Vec<Period> {
    let mut periods = Vec::new();
    for [first, last] in records.array_windows() {
        let span = CounterSpan { first, last };
        if last.continues(first) && span.seconds() > 0.0 {
            periods.push(Period {
                end: last.time,
                seconds: span.seconds(),
                fsync_rate: span.fsync_rate().ok(),
                fsync_latency: span.fsync_latency().ok(),
                duty_cycle: span.duty_cycle().ok(),
                submit_rate: span.submit_rate().ok(),
            });
        }
    }
    periods
}

/// Two readouts of the counters of one run of the schedd.
#[derive(Clone, Copy)]
pub struct CounterSpan<'a> {
    pub first: &'a Counters,
    pub last: &'a Counters,
}

impl CounterSpan<'_> {
    pub fn seconds(self) -> f64 {
        self.last.time - self.first.time
    }

    /// Returns how much a counter rose. The result is never negative.
    pub fn increase(self, counter_of: CounterOf) -> Fact<f64> {
        let last = counter_of(self.last).ok_or(NOT_PUBLISHED)?;
        let first = counter_of(self.first).ok_or(NOT_PUBLISHED)?;
        Ok((last - first).max(0.0))
    }

    /// Returns how much a counter rose per second.
    pub fn rate(self, counter_of: CounterOf) -> Fact<f64> {
        ratio(
            self.increase(counter_of)?,
            self.seconds(),
            NEEDS_TWO_SAMPLES,
        )
    }

    pub fn fsync_rate(self) -> Fact<f64> {
        self.rate(fsync_count)
    }

    /// Returns the mean seconds per fsync.
    pub fn fsync_latency(self) -> Fact<f64> {
        let seconds = self.increase(fsync_seconds)?;
        let count = self.increase(fsync_count)?;
        ratio(seconds, count, "no fsyncs in this window")
    }

    /// Returns the share of time in fsync.
    pub fn fsync_busy(self) -> Fact<f64> {
        Ok(self.rate(fsync_seconds)?.min(1.0))
    }

    pub fn duty_cycle(self) -> Fact<f64> {
        Ok(self.rate(|counters| counters.busy)?.min(1.0))
    }

    /// Returns the share of time in name lookups.
    pub fn dns_busy(self) -> Fact<f64> {
        self.rate(|counters| Some(counters.name_lookups?.seconds))
    }

    /// Returns the jobs submitted per second.
    pub fn submit_rate(self) -> Fact<f64> {
        self.rate(|counters| counters.submitted)
    }

    pub fn autocluster_hit_ratio(self) -> Fact<f64> {
        let lookups = self.increase(|counters| counters.autocluster_lookups)?;
        let hits = self.increase(|counters| counters.autocluster_hits)?;
        ratio(hits, lookups, "no lookups in this window")
    }

    /// Divides the fsyncs by the number of jobs that were submitted, that started or that exited,
    /// whichever is largest.
    pub fn fsyncs_per_job(self) -> Fact<f64> {
        let submitted = self.increase(|counters| counters.submitted).unwrap_or(0.0);
        let started = self
            .increase(|counters| counters.jobs_started)
            .unwrap_or(0.0);
        let exited = self
            .increase(|counters| counters.jobs_exited)
            .unwrap_or(0.0);
        let jobs = submitted.max(started).max(exited);

        let fsyncs = self.increase(fsync_count)?;
        ratio(fsyncs, jobs, "no job was submitted, started or exited")
    }
}

fn fsync_count(counters: &Counters) -> Option<f64> {
    counters.fsync.map(|fsync| fsync.count)
}

fn fsync_seconds(counters: &Counters) -> Option<f64> {
    counters.fsync.map(|fsync| fsync.seconds)
}
