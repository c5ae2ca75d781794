//! Figures from the schedd's own counters.

use serde::Serialize;

use super::reading::ratio;
use super::{NEEDS_TWO_SAMPLES, Reading, Readings, catalogue as metric};
use crate::htcondor::handler::Handler;
use crate::htcondor::{Counters, Timed};
use crate::measure::sample::{Sample, State};
use crate::os::host::Fact;

const UNPUBLISHED: &str = "the schedd's answer does not have it";

/// Seconds. A schedd that answers is asked more often than this.
const CURRENT_FOR: f64 = 20.0;
/// The name under which the schedd books what it does for clients that did not log in.
const ANONYMOUS: &str = "unauthenticated@unmapped";

/// A handler's or a user's part of the window.
#[derive(Clone, Debug, Serialize)]
pub struct Share {
    pub name: String,
    pub share: f64,
    /// Calls per second, where they are counted.
    pub rate: Option<f64>,
}

/// The time between two records of the schedd's own history.
#[derive(Clone, Debug, Serialize)]
pub struct Period {
    pub end: f64,
    pub seconds: f64,
    pub fsync_rate: Option<f64>,
    pub fsync_latency: Option<f64>,
    pub duty_cycle: Option<f64>,
    pub submit_rate: Option<f64>,
}

/// Leaves out the periods across a restart.
pub fn periods(records: &[Counters]) -> Vec<Period> {
    let spans = records
        .iter()
        .zip(records.iter().skip(1))
        .map(|(first, last)| Span { first, last });
    let periods = spans
        .filter(|span| span.last.continues(span.first) && span.seconds() > 0.0)
        .map(|span| Period {
            end: span.last.time,
            seconds: span.seconds(),
            fsync_rate: span.per_second(syncs).ok(),
            fsync_latency: span.fsync_latency().ok(),
            duty_cycle: span.duty_cycle().ok(),
            submit_rate: span.per_second(|counters| counters.submitted).ok(),
        });
    periods.collect()
}

#[derive(Clone, Copy)]
struct Span<'a> {
    first: &'a Counters,
    last: &'a Counters,
}

fn syncs(counters: &Counters) -> Option<f64> {
    counters.fsync.map(|fsync| fsync.count)
}

fn sync_seconds(counters: &Counters) -> Option<f64> {
    counters.fsync.map(|fsync| fsync.seconds)
}

impl Span<'_> {
    fn seconds(self) -> f64 {
        self.last.time - self.first.time
    }

    fn rise(self, counter: impl Fn(&Counters) -> Option<f64>) -> Fact<f64> {
        counter(self.last)
            .zip(counter(self.first))
            .map(|(last, first)| (last - first).max(0.0))
            .ok_or_else(|| UNPUBLISHED.to_owned())
    }

    fn per_second(self, counter: impl Fn(&Counters) -> Option<f64>) -> Fact<f64> {
        ratio(self.rise(counter)?, self.seconds(), NEEDS_TWO_SAMPLES)
    }

    fn fsync_latency(self) -> Fact<f64> {
        ratio(
            self.rise(sync_seconds)?,
            self.rise(syncs)?,
            "no syncs in this window",
        )
    }

    fn duty_cycle(self) -> Fact<f64> {
        Ok(self.per_second(|counters| counters.busy)?.min(1.0))
    }
}

pub struct Statistics<'a> {
    answers: Vec<&'a Counters>,
    /// Why there may be no answers.
    silence: String,
    /// Set if the last answer is no longer current.
    pub age: Option<f64>,
}

impl<'a> Statistics<'a> {
    pub fn new(answers: Vec<&'a Counters>, latest: &Sample) -> Self {
        let age = answers
            .last()
            .map(|last| (latest.time - last.time).max(0.0));
        let age = age.filter(|age| latest.state != State::Ok || *age > CURRENT_FOR);
        let silence = match latest.state {
            State::Ok => NEEDS_TWO_SAMPLES,
            State::Unresponsive => "the schedd does not answer",
            State::Down => "the schedd is not running",
        };
        Self {
            answers,
            silence: silence.to_owned(),
            age,
        }
    }

    fn span(&self) -> Fact<Span<'a>> {
        match self.answers.as_slice() {
            [first, .., last] => Ok(Span { first, last }),
            _ => Err(self.silence.clone()),
        }
    }

    pub fn latest(&self, gauge: impl Fn(&Counters) -> Option<f64>) -> Fact<f64> {
        gauge(self.answers.last().ok_or_else(|| self.silence.clone())?)
            .ok_or_else(|| UNPUBLISHED.to_owned())
    }

    pub fn fill(&self, readings: &mut Readings) {
        let is_carried = self.answers.last().is_some_and(|last| last.carried);
        let mut set = |metric, source: &str, figure: &dyn Fn(Span) -> Fact<f64>| {
            let source = if is_carried {
                format!("{source}, and /proc showing it asleep since")
            } else {
                source.to_owned()
            };
            readings.set(
                metric,
                Reading::measured(self.span().and_then(figure), source).aged(self.age),
            );
        };
        set(&metric::FSYNC_RATE, "DCfsync", &|span| {
            span.per_second(syncs)
        });
        set(&metric::FSYNC_LATENCY, "DCfsyncRuntime", &|span| {
            span.fsync_latency()
        });
        set(&metric::FSYNC_BUSY, "DCfsyncRuntime", &|span| {
            Ok(span.per_second(sync_seconds)?.min(1.0))
        });
        set(&metric::DUTY_CYCLE, "DCSelectWaittime", &|span| {
            span.duty_cycle()
        });
        set(&metric::DNS_BUSY, "DCNameResolveRuntime", &|span| {
            span.per_second(|counters| Some(counters.name_lookups?.seconds))
        });
        set(&metric::SUBMIT_RATE, "JobsSubmitted", &|span| {
            span.per_second(|counters| counters.submitted)
        });
        set(
            &metric::AUTOCLUSTER_HIT_RATIO,
            "SCGetAutoCluster_hit",
            &|span| {
                let lookups = span.rise(|counters| counters.autocluster_lookups)?;
                ratio(
                    span.rise(|counters| counters.autocluster_hits)?,
                    lookups,
                    "no lookups in this window",
                )
            },
        );
        set(&metric::SYNCS_PER_JOB, "DCfsync", &|span| {
            let moved = [
                span.rise(|c| c.submitted),
                span.rise(|c| c.jobs_started),
                span.rise(|c| c.jobs_exited),
            ];
            ratio(
                span.rise(syncs)?,
                moved.into_iter().flatten().fold(0.0, f64::max),
                "no job came, started or left",
            )
        });
        let stall = self.latest(|counters| Some(counters.time)).and_then(|_| {
            let compactions = self
                .answers
                .last()
                .and_then(|last| last.handlers.get(Handler::CompactQueueLog.name()))
                .copied()
                .unwrap_or_default();
            ratio(
                compactions.seconds,
                compactions.count,
                "no compaction since the schedd started",
            )
        });
        readings.set(
            &metric::COMPACTION_STALL,
            Reading::measured(stall, "DCTimer_CleanJobQueue").aged(self.age),
        );
        let counted = |gauge: fn(&Counters) -> Option<f64>| {
            Reading::estimated(self.latest(gauge), "the schedd's last count").aged(self.age)
        };
        readings.set(&metric::JOBS_QUEUED, counted(|counters| counters.queued));
        readings.set(&metric::JOBS_RUNNING, counted(|counters| counters.running));
    }

    pub fn estimate_submit_latency(&self, readings: &Readings) -> Reading {
        let trips: Vec<f64> = self
            .answers
            .iter()
            .filter_map(|answer| answer.round_trip)
            .collect();
        let trip = crate::os::units::percentile(&trips, 0.5).ok_or_else(|| self.silence.clone());
        let since_start = self
            .answers
            .last()
            .and_then(|last| last.fsync)
            .map(|Timed { count, seconds }| seconds / count.max(1.0));
        // With syncs off, jobs come in and the counter stands still.
        let is_unsynced = readings
            .get(&metric::SUBMIT_RATE)
            .value
            .is_some_and(|rate| rate > 0.0);
        let sync = readings
            .get(&metric::FSYNC_LATENCY)
            .value
            .or(since_start.filter(|_| !is_unsynced));
        let events = readings
            .current(&metric::JOB_LOG_EVENT_RATE)
            .filter(|events| *events > 0.0);
        let event = readings
            .current(&metric::JOB_LOG_BUSY)
            .zip(events)
            .map(|(busy, events)| busy / events);
        let estimate = trip.map(|trip| trip + sync.unwrap_or(0.0) + event.unwrap_or(0.0));
        Reading::estimated(
            estimate,
            "our query's round trip, plus a sync and a job-log event",
        )
        .aged(self.age)
    }

    /// Old shares would pass for current ones, so there are none while the schedd is silent.
    fn current_span(&self) -> Fact<Span<'a>> {
        self.span().and_then(|span| {
            if self.age.is_none() && span.seconds() > 0.0 {
                Ok(span)
            } else {
                Err(self.silence.clone())
            }
        })
    }

    /// Of the first and the last answer.
    pub fn counted_times(&self) -> Option<(f64, f64)> {
        self.current_span()
            .ok()
            .map(|span| (span.first.time, span.last.time))
    }

    /// Jobs that run or come and go, per second. A running job reports every quarter of an hour.
    pub fn turnover(&self) -> f64 {
        let moved = |counter: fn(&Counters) -> Option<f64>| {
            self.current_span()
                .and_then(|span| span.per_second(counter))
                .unwrap_or(0.0)
        };
        moved(|counters| counters.jobs_started).max(moved(|counters| counters.jobs_exited))
            + self.latest(|counters| counters.running).unwrap_or(0.0) / 900.0
    }

    pub fn handlers(&self) -> Fact<Vec<Share>> {
        let span = self.current_span()?;
        Ok(ranked(span.last.handlers.iter().map(|(name, now)| {
            let before = span.first.handlers.get(name).copied().unwrap_or_default();
            let rate = Some((now.count - before.count) / span.seconds());
            Share {
                name: name.clone(),
                share: (now.seconds - before.seconds) / span.seconds(),
                rate,
            }
        })))
    }

    pub fn users(&self) -> Fact<Vec<Share>> {
        let span = self.current_span()?;
        let (before, now) = span
            .first
            .users
            .as_ref()
            .zip(span.last.users.as_ref())
            .ok_or("published only from 24.3.0 on")?;
        let share = |(name, seconds): (&String, &f64)| Share {
            name: if name == ANONYMOUS {
                "anonymous clients".to_owned()
            } else {
                name.clone()
            },
            share: (seconds - before.get(name).unwrap_or(&0.0)) / span.seconds(),
            rate: None,
        };
        Ok(ranked(now.iter().map(share)))
    }
}

fn ranked(shares: impl Iterator<Item = Share>) -> Vec<Share> {
    let mut shares: Vec<Share> = shares.filter(|share| share.share > 0.0).collect();
    shares.sort_by(|one, other| other.share.total_cmp(&one.share));
    shares
}
