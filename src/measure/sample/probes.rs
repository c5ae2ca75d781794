//! Submit probes that run beside the sampling, either on request or at a regular interval.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Notice, NoticeKind, Sample};
use crate::htcondor::Tools;
use crate::htcondor::site::ScheddLocator;
use crate::measure::probe::submit::{SubmitProbe, SubmitProbePlan};
use crate::os::background::BackgroundTask;

const JOBS_PER_PROBE: usize = 5;
/// The time over which a probe spreads its submits.
const PROBE_LENGTH: Duration = Duration::from_secs(2);
/// How long a probe gets to remove its jobs when sampling ends. It allows for a slow schedd.
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(10);

/// Runs one submit probe at a time in the background.
#[derive(Default)]
pub struct Prober {
    /// The time between regular probes, or `None` if they are off.
    pub interval: Option<Duration>,
    /// Whether a single probe was requested.
    pub is_requested: bool,
    last_started: Option<Instant>,
    task: BackgroundTask<Result<SubmitProbe>>,
}

impl Prober {
    /// Adds the result of a probe that has finished to the sample. It never waits.
    pub fn collect_into(&mut self, sample: &mut Sample) {
        match self.task.collect(Instant::now()) {
            Some(Ok(probe)) => sample.probe = Some(probe),
            Some(Err(error)) => sample.notices.push(Notice {
                meaning: NoticeKind::ProbeFailed,
                line: format!("{error:#}"),
                time: Some(sample.time),
            }),
            None => {}
        }
    }

    /// Starts a probe if one was requested or is due. A request is dropped while a probe runs.
    pub fn start_if_due(&mut self, tools: &Tools, locator: &ScheddLocator) {
        let was_requested = std::mem::take(&mut self.is_requested);
        let is_wanted = was_requested || self.is_due();
        let is_running = self.task.pending_for().is_some();
        if !is_wanted || is_running {
            return;
        }

        let tools = tools.clone();
        let locator = locator.clone();
        let plan = SubmitProbePlan {
            count: JOBS_PER_PROBE,
            spread_over: PROBE_LENGTH,
            ..SubmitProbePlan::default()
        };
        self.task
            .start(move || plan.run(&tools, &locator.address()?));
        self.last_started = Some(Instant::now());
    }

    /// Waits for a running probe, so that it can remove its jobs.
    pub fn finish(&mut self) {
        self.task.collect(Instant::now() + CLEANUP_TIMEOUT);
    }

    fn is_due(&self) -> bool {
        let Some(interval) = self.interval else {
            return false;
        };
        self.last_started
            .is_none_or(|last| last.elapsed() >= interval)
    }
}
