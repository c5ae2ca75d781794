//! Figures from the statistics that the schedd publishes about itself.

use super::counter_span::{CounterOf, CounterSpan, NOT_PUBLISHED};
use super::reading::ratio;
use super::share::{Share, ranked};
use super::{ANONYMOUS_CLIENTS, NEEDS_TWO_SAMPLES, Reading, Readings, catalogue as metric};
use crate::htcondor::Counters;
use crate::htcondor::handler::Handler;
use crate::measure::sample::{Sample, ScheddState};
use crate::os::host::Fact;
use crate::os::units;

/// An answer that is older than this is stale. A schedd that answers is queried more often.
const MAX_ANSWER_AGE_SECONDS: f64 = 20.0;
/// A running job updates its ad in the queue this often.
const JOB_UPDATE_INTERVAL_SECONDS: f64 = 900.0;
/// The user name under which the schedd counts the commands of clients that did not authenticate.
const ANONYMOUS_USER: &str = "unauthenticated@unmapped";

/// The schedd's answers to the queries of one window.
pub struct Statistics<'a> {
    /// The oldest first. They are all from one run of the schedd.
    answers: Vec<&'a Counters>,
    /// The reason to give for a figure that needs more answers than there are.
    no_answer_reason: &'static str,
    /// The age of the last answer in seconds, if that answer is stale.
    pub stale_age: Option<f64>,
}

impl<'a> Statistics<'a> {
    /// Takes the answers of a window, and judges by the `latest` sample whether they are current.
    pub fn new(answers: Vec<&'a Counters>, latest: &Sample) -> Self {
        let stale_age = answers.last().and_then(|last| age_if_stale(last, latest));
        let no_answer_reason = match latest.state {
            ScheddState::Ok => NEEDS_TWO_SAMPLES,
            ScheddState::Unresponsive => "the schedd does not answer",
            ScheddState::Down => "the schedd is not running",
        };
        Self {
            answers,
            no_answer_reason,
            stale_age,
        }
    }

    /// Returns the span from the first answer to the last, even if the last is stale.
    fn span(&self) -> Fact<CounterSpan<'a>> {
        match self.answers.as_slice() {
            [first, .., last] => Ok(CounterSpan { first, last }),
            _ => Err(self.no_answer_reason.to_owned()),
        }
    }

    /// Returns the span from the first answer to the last, unless the last is stale. It is for
    /// figures that cannot be marked as stale, and would pass for current.
    pub fn current_span(&self) -> Fact<CounterSpan<'a>> {
        let span = self.span()?;
        if self.stale_age.is_none() && span.seconds() > 0.0 {
            Ok(span)
        } else {
            Err(self.no_answer_reason.to_owned())
        }
    }

    fn last_answer(&self) -> Fact<&'a Counters> {
        Ok(self.answers.last().ok_or(self.no_answer_reason)?)
    }

    /// Returns a counter as it is in the last answer, which may be stale.
    pub fn latest(&self, counter_of: CounterOf) -> Fact<f64> {
        Ok(counter_of(self.last_answer()?).ok_or(NOT_PUBLISHED)?)
    }

    /// Returns the last answer, unless it is stale.
    pub fn current_answer(&self) -> Fact<&'a Counters> {
        if self.stale_age.is_some() {
            return Err(self.no_answer_reason.to_owned());
        }
        self.last_answer()
    }

    /// Returns the highest value that a figure has in any answer of the window.
    pub fn highest(&self, counter_of: CounterOf) -> Option<f64> {
        let values = self.answers.iter().filter_map(|answer| counter_of(answer));
        values.reduce(f64::max)
    }

    /// Makes a reading of a figure in the last answer.
    pub fn now(&self, source: &str, counter_of: CounterOf) -> Reading {
        Reading::measured(self.latest(counter_of), source).with_stale_age(self.stale_age)
    }

    /// Makes a reading of a figure that is derived from `attribute` in the first and the last
    /// answer.
    pub fn over_window(
        &self,
        attribute: &str,
        figure_of: fn(CounterSpan<'a>) -> Fact<f64>,
    ) -> Reading {
        let value = self.span().and_then(figure_of);
        Reading::measured(value, self.source(attribute)).with_stale_age(self.stale_age)
    }

    /// Sets the readings that come from the schedd's counters alone.
    pub fn fill(&self, readings: &mut Readings) {
        let mut set = |metric, attribute, figure_of: fn(CounterSpan<'a>) -> Fact<f64>| {
            readings.set(metric, self.over_window(attribute, figure_of));
        };
        set(&metric::FSYNC_RATE, "DCfsync", CounterSpan::fsync_rate);
        set(
            &metric::FSYNC_LATENCY,
            "DCfsyncRuntime",
            CounterSpan::fsync_latency,
        );
        set(
            &metric::FSYNC_BUSY,
            "DCfsyncRuntime",
            CounterSpan::fsync_busy,
        );
        set(
            &metric::DUTY_CYCLE,
            "DCSelectWaittime",
            CounterSpan::duty_cycle,
        );
        set(
            &metric::DNS_BUSY,
            "DCNameResolveRuntime",
            CounterSpan::dns_busy,
        );
        set(
            &metric::SUBMIT_RATE,
            "JobsSubmitted",
            CounterSpan::submit_rate,
        );
        set(
            &metric::AUTOCLUSTER_HIT_RATIO,
            "SCGetAutoCluster_hit",
            CounterSpan::autocluster_hit_ratio,
        );
        set(
            &metric::SYNCS_PER_JOB,
            "DCfsync",
            CounterSpan::fsyncs_per_job,
        );

        let compaction = Reading::measured(self.mean_compaction(), "DCTimer_CleanJobQueue");
        readings.set(
            &metric::COMPACTION_STALL,
            compaction.with_stale_age(self.stale_age),
        );
    }

    /// Names the source of a figure that is derived from `attribute` of the schedd's ad.
    fn source(&self, attribute: &str) -> String {
        let is_carried_forward = self.answers.last().is_some_and(|last| last.carried);
        if is_carried_forward {
            format!("{attribute}; /proc shows the schedd idle since the last query")
        } else {
            attribute.to_owned()
        }
    }

    /// Returns the mean seconds per compaction of the queue log since the schedd started.
    fn mean_compaction(&self) -> Fact<f64> {
        let handlers = &self.last_answer()?.handlers;
        let compactions = handlers
            .get(Handler::CompactQueueLog.name())
            .copied()
            .unwrap_or_default();
        ratio(
            compactions.seconds,
            compactions.count,
            "no compaction since the schedd started",
        )
    }

    /// Estimates how long a submit takes, as the time of a query, an fsync and a job-log event. Of
    /// the last two, one that is unknown is left out.
    pub fn estimate_submit_latency(&self, readings: &Readings) -> Reading {
        const SOURCE: &str = "the time of a query, plus an fsync and a job-log event";

        let round_trips: Vec<f64> = self
            .answers
            .iter()
            .filter_map(|answer| answer.round_trip)
            .collect();
        let Some(query) = units::percentile(&round_trips, 0.5) else {
            return Reading::unavailable(self.no_answer_reason, SOURCE);
        };
        let fsync = self.fsync_seconds_per_submit(readings).unwrap_or(0.0);
        let event = seconds_per_job_log_event(readings).unwrap_or(0.0);

        Reading::estimated(Ok(query + fsync + event), SOURCE).with_stale_age(self.stale_age)
    }

    /// Returns how long a submit waits for its fsync: the mean over the window, or else the mean
    /// since the schedd started.
    fn fsync_seconds_per_submit(&self, readings: &Readings) -> Option<f64> {
        if let Some(latency) = readings.get(&metric::FSYNC_LATENCY).value {
            return Some(latency);
        }

        // If jobs came in and there was no fsync, then fsync is off.
        let submit_rate = readings.get(&metric::SUBMIT_RATE).value;
        if submit_rate.is_some_and(|rate| rate > 0.0) {
            return None;
        }

        let since_start = self.answers.last()?.fsync?;
        Some(since_start.seconds / since_start.count.max(1.0))
    }

    /// Returns how many jobs per second start, exit, or send their regular update while they run.
    pub fn job_turnover(&self) -> f64 {
        let started = self
            .current_rate(|counters| counters.jobs_started)
            .unwrap_or(0.0);
        let exited = self
            .current_rate(|counters| counters.jobs_exited)
            .unwrap_or(0.0);
        let running = self.latest(|counters| counters.running).unwrap_or(0.0);
        started.max(exited) + running / JOB_UPDATE_INTERVAL_SECONDS
    }

    fn current_rate(&self, counter_of: CounterOf) -> Fact<f64> {
        self.current_span()?.rate(counter_of)
    }

    /// Returns the share of time in each of the schedd's handlers, the largest first.
    pub fn handlers(&self) -> Fact<Vec<Share>> {
        let span = self.current_span()?;

        let mut shares = Vec::new();
        for (name, last) in &span.last.handlers {
            let first = span.first.handlers.get(name).copied().unwrap_or_default();
            shares.push(Share {
                name: name.clone(),
                share: (last.seconds - first.seconds) / span.seconds(),
                rate: Some((last.count - first.count) / span.seconds()),
            });
        }
        Ok(ranked(shares))
    }

    /// Returns the share of time spent on each user's commands, the largest first.
    pub fn users(&self) -> Fact<Vec<Share>> {
        let span = self.current_span()?;
        let (Some(first_users), Some(last_users)) = (&span.first.users, &span.last.users) else {
            return Err("needs HTCondor 24.3.0 or later".to_owned());
        };

        let mut shares = Vec::new();
        for (user, last_seconds) in last_users {
            let first_seconds = first_users.get(user).unwrap_or(&0.0);
            let name = if user == ANONYMOUS_USER {
                ANONYMOUS_CLIENTS
            } else {
                user
            };
            shares.push(Share {
                name: name.to_owned(),
                share: (last_seconds - first_seconds) / span.seconds(),
                rate: None,
            });
        }
        Ok(ranked(shares))
    }
}

/// Returns the age of `answer` in seconds, if it is too old or the schedd has stopped answering.
fn age_if_stale(answer: &Counters, latest: &Sample) -> Option<f64> {
    let age = (latest.time - answer.time).max(0.0);
    let is_stale = latest.state != ScheddState::Ok || age > MAX_ANSWER_AGE_SECONDS;
    is_stale.then_some(age)
}

fn seconds_per_job_log_event(readings: &Readings) -> Option<f64> {
    let events_per_second = readings.current(&metric::JOB_LOG_EVENT_RATE)?;
    let busy = readings.current(&metric::JOB_LOG_BUSY)?;
    (events_per_second > 0.0).then(|| busy / events_per_second)
}
