//! Recent samples, and windows on them.

use std::collections::VecDeque;

use super::combined::{fill_growth, fill_latencies, fill_stall, hidden_busy, syncs_event_logs};
use super::statistics::Statistics;
use super::window::{Window, rate};
use super::{
    Budget, Metrics, Reading, Readings, Schedd, WaitShares, Work, at_risk, budget,
    catalogue as metric, dags, errors, host, job_logs, process, storage, tool_runs, work,
};
use crate::htcondor::Counters;
use crate::htcondor::config::KnobValues;
use crate::measure::sample::{Notice, Sample, Tool};

const MAX_NOTICES: usize = 20;
/// Samples are never exactly on the beat.
const SLACK: f64 = 0.25;

/// Forgets old samples, so its size does not grow with time.
pub struct Timeline {
    keep_seconds: f64,
    samples: VecDeque<Sample>,
    /// Kept apart, so that they outlast a long silence.
    counters: VecDeque<Counters>,
    notices: VecDeque<Notice>,
    /// The schedd's last count of its jobs, and how many more had come than gone when we first saw
    /// that count.
    count: Option<(f64, f64)>,
}

impl Timeline {
    pub fn new(keep_seconds: f64) -> Self {
        Self {
            keep_seconds,
            samples: VecDeque::new(),
            counters: VecDeque::new(),
            notices: VecDeque::new(),
            count: None,
        }
    }

    pub fn push(&mut self, mut sample: Sample) {
        if let Some(mut counters) = sample.counters.take() {
            self.counters.retain(|earlier| counters.continues(earlier));
            counters.started = counters.started.or_else(|| self.counters.back()?.started);
            counters.queued = self.queued(&counters);
            while self.counters.len() > 1
                && self
                    .counters
                    .front()
                    .is_some_and(|oldest| counters.time - oldest.time > self.keep_seconds)
            {
                self.counters.pop_front();
            }
            self.counters.push_back(counters);
        }
        for notice in std::mem::take(&mut sample.notices) {
            if !self.notices.contains(&notice) {
                self.notices.push_back(notice);
            }
        }
        self.notices
            .drain(..self.notices.len().saturating_sub(MAX_NOTICES));
        while self.samples.len() > 1
            && self
                .samples
                .front()
                .is_some_and(|oldest| sample.time - oldest.time > self.keep_seconds)
        {
            self.samples.pop_front();
        }
        self.samples.push_back(sample);
    }

    /// The schedd counts its jobs only now and then, so those that came and went since are added.
    fn queued(&mut self, counters: &Counters) -> Option<f64> {
        let net = counters.submitted.unwrap_or(0.0) - counters.jobs_exited.unwrap_or(0.0);
        let known = self.count.filter(|(count, _)| {
            !self.counters.is_empty() && counters.queued.is_none_or(|now| now == *count)
        });
        self.count = known.or(counters.queued.map(|count| (count, net)));
        self.count
            .map(|(count, net_then)| (count + net - net_then).max(0.0))
    }

    /// Over the last `span` seconds, and at least the last two samples. `None` before the first.
    pub fn metrics(&self, knob_values: &KnobValues, span: f64) -> Option<Metrics> {
        let latest = self.samples.back()?;
        let window = Window {
            samples: last(&self.samples, span, |sample| sample.time),
            latest,
        };
        let statistics =
            Statistics::new(last(&self.counters, span, |counters| counters.time), latest);
        let waits = window
            .parts(|sample| &sample.waits)
            .and_then(|parts| WaitShares::of(&parts));
        let probe = self
            .samples
            .iter()
            .rev()
            .find_map(|sample| sample.probe.clone());
        let queue = window.parts(|sample| &sample.queue);
        let submits = rate(&queue, |queue| queue.seconds, |queue| queue.submits).ok();
        let handlers = statistics.handlers();
        let dags = dags::rates(&window);
        let syncs_only_the_queue = dags.is_empty() && !syncs_event_logs(knob_values);

        let mut readings = Readings::default();
        statistics.fill(&mut readings);
        process::fill(&mut readings, &window);
        host::fill(&mut readings, &window);
        job_logs::fill(&mut readings, &window, knob_values, &waits);
        fill_growth(&mut readings, &window);
        fill_latencies(&mut readings, &window, &statistics, probe.as_ref());
        readings.set(
            &metric::JOBS_AT_RISK,
            at_risk::jobs_at_risk(latest, knob_values, &statistics),
        );
        let longest_stall = fill_stall(&mut readings, &window, &handlers);

        // The schedd is asked less often than samples are taken, so its counters have a span of
        // their own.
        let counted = statistics.counted_times();
        let counted_window = counted.and_then(|(start, end)| self.covering(start, end));
        let counted_seconds = counted.map_or(0.0, |(start, end)| end - start);
        let work = Work::of(&work::Inputs {
            handlers: handlers.as_deref().unwrap_or_default(),
            seconds: counted_seconds,
            window: counted_window.as_ref(),
            jobs_submitted: readings.current(&metric::SUBMIT_RATE).unwrap_or(0.0),
            turnover: statistics.turnover(),
            submits,
        });
        let schedd = self.schedd(latest, knob_values, &statistics);
        let budget = Budget::of(&budget::Inputs {
            waits: waits.as_ref().ok(),
            readings: &readings,
            work: &work,
            hidden_busy: counted_window
                .and_then(|seen| hidden_busy(&readings, &seen, counted_seconds))
                .unwrap_or(0.0),
            syncs_only_the_queue,
            is_stopped: schedd.is_stopped(),
        });
        if budget.basis == budget::Basis::Sampled && readings.current(&metric::DUTY_CYCLE).is_none()
        {
            readings.set(
                &metric::DUTY_CYCLE,
                Reading::estimated(Ok(budget.busy()), "/proc/PID/syscall, sampled"),
            );
        }

        let latest_queue = latest.queue.as_ref().ok();
        let kept_open = latest
            .daemon_log
            .as_ref()
            .ok()
            .and_then(|log| log.kept_open);
        Some(Metrics {
            time: latest.time,
            window: window.seconds(),
            is_remote: latest.is_remote,
            readings,
            budget,
            waits,
            longest_stall,
            motionless_for: process::motionless_for(&window),
            stuck_daemons: process::stuck_daemons(&window),
            work,
            submit_runs: tool_runs::by_user(&window, Tool::Submit),
            query_runs: tool_runs::by_user(&window, Tool::Query),
            nfs: host::nfs_mounts(&window),
            survey: host::newest_survey(&self.samples, latest.time),
            errors: errors::merged(&self.samples),
            handlers,
            users: statistics.users(),
            storage: storage::describe(&window, &self.samples),
            job_logs: latest_queue
                .map(|queue| queue.logs.clone())
                .unwrap_or_default(),
            daemon_log_kept_open: kept_open.filter(|_| schedd.pid.is_some()),
            notices: self.notices.iter().cloned().collect(),
            dags,
            probe,
            submits,
            new_logs: rate(&queue, |queue| queue.seconds, |queue| queue.new_logs).ok(),
            logs_known_in_use: latest_queue.map_or(0, |queue| queue.logs_in_use),
            has_parallel_jobs: self
                .samples
                .iter()
                .flat_map(|sample| &sample.queue)
                .any(|queue| queue.parallel_submits > 0),
            largest_owner: latest_queue
                .and_then(|queue| queue.job_counts.as_ref()?.largest_owner.clone()),
            syncs_since_start: self.counters.back().and_then(|counters| counters.fsync),
            writeback_delay: latest.writeback_delay,
            syncs_only_the_queue,
            schedd,
        })
    }

    fn schedd(&self, latest: &Sample, knob_values: &KnobValues, statistics: &Statistics) -> Schedd {
        let counters = self.counters.back();
        let process = latest.process.as_ref().ok();
        let started = counters
            .and_then(|counters| counters.started)
            .filter(|_| statistics.age.is_none());
        Schedd {
            state: latest.state,
            trouble: latest.trouble.clone(),
            name: counters.map(|counters| counters.name.clone()),
            version: counters
                .and_then(|counters| counters.release)
                .or(Some(knob_values.release)),
            pid: process.map(|process| process.identity.pid),
            process_state: process.map(|process| process.state),
            is_frozen: process.is_some_and(|process| process.is_frozen),
            uptime: started.map(|started| started.seconds_until(latest.time)),
            exits: latest.exits.clone(),
        }
    }

    /// The fewest samples that cover the time from `start` to `end`, if we have been watching for
    /// so long.
    fn covering(&self, start: f64, end: f64) -> Option<Window<'_>> {
        // The very first sample is finished a moment after the answer in it.
        let has_just_begun = self.samples.front()?.time <= start + 4.0 * SLACK;
        let first = self
            .samples
            .iter()
            .rposition(|sample| sample.time <= start)
            .or(has_just_begun.then_some(0))?;
        let last = self.samples.iter().position(|sample| sample.time >= end)?;
        let samples: Vec<&Sample> = self.samples.iter().take(last + 1).skip(first).collect();
        Some(Window {
            latest: samples.last()?,
            samples,
        })
    }
}

fn last<T>(items: &VecDeque<T>, span: f64, time: impl Fn(&T) -> f64) -> Vec<&T> {
    let end = items.back().map_or(0.0, &time);
    let within = items
        .iter()
        .rev()
        .take_while(|item| end - time(item) <= span + SLACK)
        .count();
    items
        .iter()
        .skip(items.len().saturating_sub(within.max(2)))
        .collect()
}
