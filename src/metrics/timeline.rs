//! Recent samples, and windows on them.

use std::collections::{BTreeMap, VecDeque};

use super::{
    DagRates, Metrics, NEEDS_TWO_SAMPLES, Reading, Readings, Schedd, at_risk, catalogue as metric, job_logs, process,
    reading::ratio, statistics::Statistics, storage, waits::WaitShares,
};
use crate::{
    condor::Counters,
    config::Settings,
    host::Fact,
    sample::{Dag, Notice, Sample},
};

const MOST_NOTICES: usize = 20;
/// Samples are never exactly on the beat.
const SLACK: f64 = 0.25;

/// Forgets old samples, so its size does not grow with time.
pub struct Timeline {
    keep_seconds: f64,
    samples: VecDeque<Sample>,
    /// Kept apart, so that they outlast a long silence.
    counters: VecDeque<Counters>,
    notices: VecDeque<Notice>,
    /// The schedd's last count of its jobs, and how many more had come than gone when we first saw that count.
    count: Option<(f64, f64)>,
}

/// The samples of one window. The first is only its starting point.
pub struct Window<'a> {
    pub samples: Vec<&'a Sample>,
    pub latest: &'a Sample,
}

impl<'a> Window<'a> {
    /// The parts that each cover the time since the sample before. Fails if the newest is missing.
    pub fn parts<T>(&self, part: impl Fn(&'a Sample) -> &'a Fact<T>) -> Fact<Vec<&'a T>> {
        part(self.latest).as_ref().map_err(Clone::clone)?;
        let parts: Vec<&T> = self.samples.iter().skip(1).filter_map(|sample| part(sample).as_ref().ok()).collect();
        if parts.is_empty() { Err(NEEDS_TWO_SAMPLES.to_owned()) } else { Ok(parts) }
    }
}

/// The sum of `amount` per second of the parts that cover any time.
pub fn rate<T>(parts: &Fact<Vec<&T>>, seconds: impl Fn(&T) -> f64, amount: impl Fn(&T) -> u64) -> Fact<f64> {
    let covered = parts.as_ref().map_err(Clone::clone)?.iter().filter(|part| seconds(part) > 0.0);
    let (total, span) =
        covered.fold((0.0, 0.0), |(total, span), part| (total + amount(part) as f64, span + seconds(part)));
    ratio(total, span, NEEDS_TWO_SAMPLES)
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
                && self.counters.front().is_some_and(|oldest| counters.time - oldest.time > self.keep_seconds)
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
        self.notices.drain(..self.notices.len().saturating_sub(MOST_NOTICES));
        while self.samples.len() > 1
            && self.samples.front().is_some_and(|oldest| sample.time - oldest.time > self.keep_seconds)
        {
            self.samples.pop_front();
        }
        self.samples.push_back(sample);
    }

    /// The schedd counts its jobs only now and then, so those that came and went since are added.
    fn queued(&mut self, counters: &Counters) -> Option<f64> {
        let net = counters.submitted.unwrap_or(0.0) - counters.jobs_exited.unwrap_or(0.0);
        let known = self
            .count
            .filter(|(count, _)| !self.counters.is_empty() && counters.queued.is_none_or(|now| now == *count));
        self.count = known.or(counters.queued.map(|count| (count, net)));
        self.count.map(|(count, net_then)| (count + net - net_then).max(0.0))
    }

    pub fn answers(&self) -> usize {
        self.counters.len()
    }

    /// Over the last `span` seconds, and at least the last two samples. `None` before the first.
    pub fn metrics(&self, settings: &Settings, span: f64) -> Option<Metrics> {
        let latest = self.samples.back()?;
        let window = Window { samples: last(&self.samples, span, |sample| sample.time), latest };
        let statistics = Statistics::new(last(&self.counters, span, |counters| counters.time), latest);
        let waits = window.parts(|sample| &sample.waits).and_then(|parts| WaitShares::of(&parts));
        let storage = storage::describe(&window, &self.samples);
        let probe = self.samples.iter().rev().find_map(|sample| sample.probe.clone());
        let queue = window.parts(|sample| &sample.queue);
        let daemon_log = window.parts(|sample| &sample.daemon_log);

        let mut readings = Readings::default();
        statistics.fill(&mut readings);
        process::fill(&mut readings, &window);
        job_logs::fill(&mut readings, &window, settings, &waits);
        let latency = statistics
            .submit_latency(&readings, probe.as_ref().filter(|probe| latest.time - probe.time <= span.max(60.0)));
        readings.set(&metric::SUBMIT_LATENCY, latency);
        readings.set(&metric::JOBS_AT_RISK, at_risk::jobs_at_risk(latest, settings, &statistics));
        let growth = rate(&queue, |queue| queue.seconds, |queue| queue.appended_bytes);
        readings.set(&metric::QUEUE_LOG_GROWTH, Reading::measured(growth, "the queue log"));
        let lines = rate(&daemon_log, |log| log.seconds, |log| log.lines);
        readings.set(&metric::DAEMON_LOG_LINE_RATE, Reading::measured(lines, "SchedLog"));
        let bytes = rate(&daemon_log, |log| log.seconds, |log| log.bytes);
        readings.set(&metric::DAEMON_LOG_GROWTH, Reading::measured(bytes, "SchedLog"));

        let (counters, process) = (self.counters.back(), latest.process.as_ref().ok());
        Some(Metrics {
            time: latest.time,
            window: window.samples.first().map_or(0.0, |first| latest.time - first.time),
            schedd: Schedd {
                state: latest.state,
                trouble: latest.trouble.clone(),
                name: counters.map(|counters| counters.name.clone()),
                version: counters.and_then(|counters| counters.release).or(Some(settings.release)),
                pid: process.map(|process| process.identity.pid),
                process_state: process.map(|process| process.state),
                uptime: counters
                    .filter(|_| statistics.age.is_none())
                    .and_then(|counters| Some(latest.time - counters.started?)),
            },
            is_remote: latest.is_remote,
            readings,
            waits,
            handlers: statistics.handlers(),
            users: statistics.users(),
            storage,
            job_logs: latest.queue.as_ref().map(|queue| queue.logs.clone()).unwrap_or_default(),
            daemon_log_kept_open: latest
                .daemon_log
                .as_ref()
                .ok()
                .and_then(|log| log.kept_open)
                .filter(|_| process.is_some()),
            notices: self.notices.iter().cloned().collect(),
            dags: dags(&window),
            probe,
            submits: rate(&queue, |queue| queue.seconds, |queue| queue.submits).ok(),
            new_logs: rate(&queue, |queue| queue.seconds, |queue| queue.new_logs).ok(),
            turnover: statistics.turnover(),
            has_parallel_jobs: self
                .samples
                .iter()
                .flat_map(|sample| &sample.queue)
                .any(|queue| queue.parallel_submits > 0),
            largest_owner: latest.queue.as_ref().ok().and_then(|queue| queue.census.as_ref()?.largest_owner.clone()),
            syncs_since_start: counters.and_then(|counters| counters.fsync),
            writeback_delay: latest.writeback_delay,
        })
    }
}

fn last<T>(items: &VecDeque<T>, span: f64, time: impl Fn(&T) -> f64) -> Vec<&T> {
    let end = items.back().map_or(0.0, &time);
    let within = items.iter().rev().take_while(|item| end - time(item) <= span + SLACK).count();
    items.iter().skip(items.len().saturating_sub(within.max(2))).collect()
}

fn dags(window: &Window) -> Vec<DagRates> {
    const SOURCE: &str = "DAGMan's log";
    // One that ended within the window counts too.
    let last_seen: BTreeMap<i32, &Dag> =
        window.samples.iter().flat_map(|sample| &sample.dags).map(|dag| (dag.pid, dag)).collect();
    let rates = last_seen.into_values().map(|dag| {
        let seen =
            window.samples.iter().skip(1).flat_map(|sample| &sample.dags).filter(|earlier| earlier.pid == dag.pid);
        let parts = dag.progress.clone().map(|_| seen.filter_map(|earlier| earlier.progress.as_ref().ok()).collect());
        let delay = dag
            .progress
            .clone()
            .and_then(|progress| progress.startup_delay.ok_or_else(|| "no first submit seen".to_owned()));
        DagRates {
            job: dag.job.clone(),
            owner: dag.owner.clone(),
            startup_delay: Reading::measured(delay, SOURCE),
            submit_rate: Reading::measured(
                rate(&parts, |progress| progress.seconds, |progress| progress.submits),
                SOURCE,
            ),
        }
    });
    rates.collect()
}
