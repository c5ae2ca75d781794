//! Keeps the recent samples, and derives the metrics of a window of them.

use std::collections::VecDeque;

use super::budget::BudgetInputs;
use super::jobs::JobCounter;
use super::limits::LimitInputs;
use super::statistics::Statistics;
use super::window::Window;
use super::work::WorkInputs;
use super::{
    Budget, BudgetBasis, Metrics, Reading, Readings, SAMPLED_SYSCALLS, ScheddStatus, WaitShares,
    Work, at_risk, catalogue as metric, combined, dags, errors, host, is_recent, job_logs, process,
    storage, tool_runs,
};
use crate::htcondor::Counters;
use crate::htcondor::config::KnobValues;
use crate::measure::probe::submit::SubmitProbe;
use crate::measure::sample::{Notice, Sample, Tool};
use crate::os::clock::WallTime;
use crate::os::host::Fact;

/// A verdict also rests on this much time before its window, for the trend of free space, the last
/// probe and the last scan of the processes.
pub const RECENT_SECONDS: f64 = 180.0;
const MAX_RECENT_SAMPLES: usize = 2000;
const MAX_NOTICES: usize = 20;
/// A window may be this much longer than asked for, since samples are never exactly on time.
const JITTER_SECONDS: f64 = 0.25;
/// The very first sample is finished up to this long after the schedd's answer in it.
const FIRST_SAMPLE_DELAY_SECONDS: f64 = 1.0;

/// The recent samples of one schedd. Old samples are dropped, so its size does not grow with time.
pub struct Timeline {
    keep_seconds: f64,
    max_samples: usize,
    /// The oldest first. Their counters and notices are moved to the fields below.
    samples: VecDeque<Sample>,
    /// The answers of the current run of the schedd. They are kept apart from the samples, so that
    /// they outlast a long time without an answer.
    counters: VecDeque<Counters>,
    notices: VecDeque<Notice>,
    last_job_count: Option<LastJobCount>,
}

/// The schedd's last count of the jobs in its queue.
#[derive(Clone, Copy)]
struct LastJobCount {
    jobs: f64,
    /// The jobs submitted minus the jobs exited, in the first answer that had this count.
    net_submitted: f64,
}

/// The time between the first and the last of the schedd's answers in a window.
///
/// The schedd is queried less often than samples are taken, so this is not the window itself.
#[derive(Default)]
struct CountedTime<'a> {
    /// It is 0 unless there are two current answers.
    seconds: f64,
    /// The samples that cover this time, if the timeline reaches back that far.
    window: Option<Window<'a>>,
}

impl CountedTime<'_> {
    /// Returns the share of this time that the schedd counted as busy, but that sampling saw as
    /// idle.
    fn hidden_busy(&self, readings: &Readings) -> Option<f64> {
        combined::hidden_busy(readings, self.window.as_ref()?, self.seconds)
    }
}

impl Timeline {
    /// Makes an empty timeline that keeps the last `keep_seconds` of samples.
    pub fn new(keep_seconds: f64) -> Self {
        Self {
            keep_seconds,
            max_samples: usize::MAX,
            samples: VecDeque::new(),
            counters: VecDeque::new(),
            notices: VecDeque::new(),
            last_job_count: None,
        }
    }

    /// Makes an empty timeline for watching without an end.
    pub fn recent() -> Self {
        Self {
            max_samples: MAX_RECENT_SAMPLES,
            ..Self::new(RECENT_SECONDS)
        }
    }

    /// Adds the newest sample, and drops what has become too old.
    pub fn push(&mut self, mut sample: Sample) {
        if let Some(counters) = sample.counters.take() {
            self.push_counters(counters);
        }
        self.push_notices(std::mem::take(&mut sample.notices));

        drop_oldest_while(&mut self.samples, |oldest| {
            sample.time - oldest.time > self.keep_seconds
        });
        if self.samples.len() == self.max_samples {
            self.samples.pop_front();
        }
        self.samples.push_back(sample);
    }

    fn push_counters(&mut self, mut counters: Counters) {
        // A restart resets the counters, so earlier answers cannot be compared with this one.
        self.counters.retain(|earlier| counters.continues(earlier));

        // For a few seconds after a reconfig, the ad has neither its time nor the start time.
        if counters.started.is_none() {
            counters.reconfigured = Some(WallTime::from_seconds(counters.time));
            counters.started = self.counters.back().and_then(|previous| previous.started);
        }
        counters.queued = self.update_jobs_queued(&counters);

        drop_oldest_while(&mut self.counters, |oldest| {
            counters.time - oldest.time > self.keep_seconds
        });
        self.counters.push_back(counters);
    }

    fn push_notices(&mut self, notices: Vec<Notice>) {
        for notice in notices {
            if !self.notices.contains(&notice) {
                self.notices.push_back(notice);
            }
        }
        while self.notices.len() > MAX_NOTICES {
            self.notices.pop_front();
        }
    }

    /// Estimates the number of jobs in the queue at the time of `counters`.
    ///
    /// The schedd counts its jobs only now and then. So this remembers the last count, and corrects
    /// it by the jobs that were submitted or that exited since.
    fn update_jobs_queued(&mut self, counters: &Counters) -> Option<f64> {
        let net_submitted = counters.submitted.unwrap_or(0.0) - counters.jobs_exited.unwrap_or(0.0);

        let is_new_run = self.counters.is_empty();
        let known_jobs = self.last_job_count.map(|count| count.jobs);
        let has_new_count = counters.queued.is_some() && counters.queued != known_jobs;
        if is_new_run || has_new_count {
            self.last_job_count = counters.queued.map(|jobs| LastJobCount {
                jobs,
                net_submitted,
            });
        }

        let count = self.last_job_count?;
        Some((count.jobs + net_submitted - count.net_submitted).max(0.0))
    }

    /// Derives the metrics of the last `seconds`, or of the last two samples if they cover more.
    /// Returns `None` if there is no sample yet.
    pub fn metrics(&self, knob_values: &KnobValues, seconds: f64) -> Option<Metrics> {
        let latest = self.samples.back()?;
        let window = Window {
            samples: newest(&self.samples, seconds, |sample| sample.time),
            latest,
        };
        let answers = newest(&self.counters, seconds, |counters| counters.time);
        let statistics = Statistics::new(answers, latest);

        let schedd = self.schedd_status(latest, knob_values, &statistics);
        let waits = WaitShares::in_window(&window);
        let handlers = statistics.handlers();
        let known_handlers = handlers.as_deref().unwrap_or_default();
        let submit_command_rate = window.queue_log_rate(|queue| queue.submits).ok();
        let dags = dags::rates(&window);
        let syncs_only_the_queue = dags.is_empty()
            && !combined::syncs_event_logs(knob_values)
            && !combined::saw_fsyncs_of_job_logs(&waits);

        let mut readings = self.readings(&window, &statistics, knob_values, &waits);
        let longest_stall = combined::fill_longest_stall(&mut readings, &window, known_handlers);

        let counted = self.counted_time(&statistics);
        let work = Work::of(&WorkInputs {
            handlers: known_handlers,
            seconds: counted.seconds,
            window: counted.window.as_ref(),
            jobs_submitted: readings.current(&metric::SUBMIT_RATE).unwrap_or(0.0),
            job_turnover: statistics.job_turnover(),
            submit_commands: submit_command_rate,
        });
        let budget = Budget::of(&BudgetInputs {
            waits: waits.as_ref().ok(),
            readings: &readings,
            work: &work,
            hidden_busy: counted.hidden_busy(&readings).unwrap_or(0.0),
            syncs_only_the_queue,
            is_stopped: schedd.is_stopped(),
        });
        estimate_missing_duty_cycle(&mut readings, &budget);

        let jobs = JobCounter {
            latest,
            statistics: &statistics,
        };
        jobs.fill(&mut readings);
        let limits = LimitInputs {
            knob_values,
            jobs: &jobs,
            readings: &readings,
            notices: self.recent_notices(&window),
        }
        .uses();

        let queue = latest.queue.as_ref().ok();
        Some(Metrics {
            time: latest.time,
            window_seconds: window.seconds(),
            schedd,
            is_remote: latest.is_remote,
            readings,
            budget,
            waits,
            longest_stall,
            seconds_without_running: process::seconds_without_running(&window),
            stuck_daemons: process::stuck_daemons(&window),
            work,
            submit_runs: tool_runs::by_user(&window, Tool::Submit),
            query_runs: tool_runs::by_user(&window, Tool::Query),
            nfs: host::nfs_mounts(&window),
            neighbours: host::newest_neighbours(&self.samples, latest.time),
            errors: errors::merged(&self.samples),
            handlers,
            users: statistics.users(),
            storage: storage::describe(&window, &self.samples),
            job_logs: queue.map(|queue| queue.logs.clone()).unwrap_or_default(),
            daemon_log_kept_open: daemon_log_kept_open(latest),
            notices: self.notices.iter().cloned().collect(),
            dags,
            probe: self.newest_probe().cloned(),
            submit_command_rate,
            new_job_log_rate: window.queue_log_rate(|queue| queue.new_logs).ok(),
            logs_known_in_use: queue.map_or(0, |queue| queue.logs_in_use),
            has_parallel_jobs: self.has_parallel_submits(),
            jobs: jobs.details(),
            limits,
            capacity: latest.capacity.clone(),
            reconfigured: self.reconfigured(),
            syncs_since_start: self.counters.back().and_then(|counters| counters.fsync),
            writeback_delay: latest.writeback_delay,
            syncs_only_the_queue,
        })
    }

    /// Derives the reading of every metric except the longest stall and those about jobs.
    fn readings(
        &self,
        window: &Window,
        statistics: &Statistics,
        knob_values: &KnobValues,
        waits: &Fact<WaitShares>,
    ) -> Readings {
        let mut readings = Readings::default();
        statistics.fill(&mut readings);
        process::fill(&mut readings, window);
        host::fill_pressure(&mut readings, window);
        job_logs::fill(&mut readings, window, knob_values, waits);
        combined::fill_log_growth(&mut readings, window);
        combined::fill_latencies(&mut readings, window, statistics, self.newest_probe());

        let at_risk = at_risk::jobs_at_risk(window.latest, knob_values, statistics);
        readings.set(&metric::JOBS_AT_RISK, at_risk);
        readings
    }

    fn schedd_status(
        &self,
        latest: &Sample,
        knob_values: &KnobValues,
        statistics: &Statistics,
    ) -> ScheddStatus {
        let counters = self.counters.back();
        let process = latest.process.as_ref().ok();
        let reported_release = counters.and_then(|counters| counters.release);

        // After a stale answer, the schedd may have stopped or restarted.
        let started = match counters {
            Some(counters) if statistics.stale_age.is_none() => counters.started,
            _ => None,
        };

        ScheddStatus {
            state: latest.state,
            trouble: latest.trouble.clone(),
            name: counters.map(|counters| counters.name.clone()),
            version: Some(reported_release.unwrap_or(knob_values.release)),
            pid: process.map(|process| process.identity.pid),
            process_state: process.map(|process| process.state),
            is_frozen: process.is_some_and(|process| process.is_frozen),
            uptime: started.map(|started| started.seconds_until(latest.time)),
            exits: latest.exits.clone(),
        }
    }

    fn reconfigured(&self) -> Option<WallTime> {
        let mut newest_first = self.counters.iter().rev();
        newest_first.find_map(|counters| counters.reconfigured)
    }

    fn recent_notices(&self, window: &Window) -> Vec<&Notice> {
        let window_start = window.latest.time - window.seconds();
        let reconfigured = self.reconfigured();
        let notices = self.notices.iter();
        notices
            .filter(|notice| is_recent(notice, window_start, reconfigured))
            .collect()
    }

    fn newest_probe(&self) -> Option<&SubmitProbe> {
        self.samples
            .iter()
            .rev()
            .find_map(|sample| sample.probe.as_ref())
    }

    fn has_parallel_submits(&self) -> bool {
        self.samples
            .iter()
            .filter_map(|sample| sample.queue.as_ref().ok())
            .any(|queue| queue.parallel_submits > 0)
    }

    fn counted_time(&self, statistics: &Statistics) -> CountedTime<'_> {
        let Ok(span) = statistics.current_span() else {
            return CountedTime::default();
        };
        CountedTime {
            seconds: span.seconds(),
            window: self.window_covering(span.first.time, span.last.time),
        }
    }

    /// Returns the fewest samples that cover the time from `start` to `end`, if the timeline covers
    /// it.
    fn window_covering(&self, start: f64, end: f64) -> Option<Window<'_>> {
        let begins_with_first_sample =
            self.samples.front()?.time <= start + FIRST_SAMPLE_DELAY_SECONDS;
        let first = match self.samples.iter().rposition(|sample| sample.time <= start) {
            Some(index) => index,
            None if begins_with_first_sample => 0,
            None => return None,
        };
        let last = self.samples.iter().position(|sample| sample.time >= end)?;

        // If the clock was set back, `last` can come before `first`. There are no samples then.
        let samples: Vec<&Sample> = self.samples.iter().take(last + 1).skip(first).collect();
        Some(Window {
            latest: samples.last()?,
            samples,
        })
    }
}

/// Takes the duty cycle from the sampled budget, if the schedd has not reported a current one.
fn estimate_missing_duty_cycle(readings: &mut Readings, budget: &Budget) {
    let is_missing = readings.current(&metric::DUTY_CYCLE).is_none();
    if is_missing && budget.basis == BudgetBasis::Sampled {
        let estimate = Reading::estimated(Ok(budget.busy()), SAMPLED_SYSCALLS);
        readings.set(&metric::DUTY_CYCLE, estimate);
    }
}

/// Whether the schedd keeps SchedLog open. It is unknown unless the schedd's process was found.
fn daemon_log_kept_open(sample: &Sample) -> Option<bool> {
    if sample.process.is_err() {
        return None;
    }
    sample.daemon_log.as_ref().ok()?.kept_open
}

/// Drops items from the front while `is_too_old` is true. The last item always stays, since a rate
/// needs a starting point.
fn drop_oldest_while<T>(items: &mut VecDeque<T>, is_too_old: impl Fn(&T) -> bool) {
    while items.len() > 1 && items.front().is_some_and(&is_too_old) {
        items.pop_front();
    }
}

/// Returns the items of the last `seconds`, the oldest first. It takes at least two if there are
/// two, since a rate needs them.
fn newest<T>(items: &VecDeque<T>, seconds: f64, time_of: impl Fn(&T) -> f64) -> Vec<&T> {
    let end = items.back().map_or(0.0, &time_of);
    let recent_count = items
        .iter()
        .rev()
        .take_while(|item| end - time_of(item) <= seconds + JITTER_SECONDS)
        .count();

    let first = items.len().saturating_sub(recent_count.max(2));
    items.iter().skip(first).collect()
}
