//! Submit probes beside the sampling: one when asked, or regularly once that is turned on.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Notice, Sample};
use crate::htcondor::Tools;
use crate::htcondor::site::ScheddLocator;
use crate::measure::probe::submit::{Plan, SubmitProbe};
use crate::measure::sample::NoticeKind;
use crate::os::background::BackgroundTask;

const JOBS: usize = 5;
const SPREAD_OVER: Duration = Duration::from_secs(2);
/// Long enough for a slow schedd to take the removal.
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Prober {
    pub every: Option<Duration>,
    pub requested: bool,
    last_started: Option<Instant>,
    task: BackgroundTask<Result<SubmitProbe>>,
}

impl Prober {
    /// Starts a probe if one is due, and adds any that has ended to the sample.
    pub fn tend(&mut self, tools: &Tools, locator: &ScheddLocator, sample: &mut Sample) {
        match self.task.collect(Instant::now()) {
            Some(Ok(probe)) => sample.probe = Some(probe),
            Some(Err(error)) => sample.notices.push(Notice {
                meaning: NoticeKind::ProbeFailed,
                line: format!("{error:#}"),
                time: Some(sample.time),
            }),
            None => {}
        }
        let was_requested = std::mem::take(&mut self.requested);
        let is_due = self
            .every
            .is_some_and(|every| self.last_started.is_none_or(|last| last.elapsed() >= every));
        if (was_requested || is_due) && self.task.waited().is_none() {
            let tools = tools.clone();
            let locator = locator.clone();
            let plan = Plan {
                count: JOBS,
                spread_over: SPREAD_OVER,
                ..Plan::default()
            };
            self.task
                .start(move || plan.run(&tools, &locator.address()?));
            self.last_started = Some(Instant::now());
        }
    }

    /// Lets a probe that is under way remove its jobs.
    pub fn finish(&mut self) {
        self.task.collect(Instant::now() + CLEANUP_TIMEOUT);
    }
}
