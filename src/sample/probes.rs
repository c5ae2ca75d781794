//! Submit probes beside the sampling: one when asked, or regularly once that is turned on.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::Notice;
use crate::{
    condor::Tools,
    probe::submit::{self, SubmitProbe},
    site::Landmarks,
    sys::errand::Errand,
};

const JOBS: usize = 5;
/// Long enough for a slow schedd to take the removal.
const CLEANUP_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Prober {
    pub every: Option<Duration>,
    pub requested: bool,
    last_started: Option<Instant>,
    errand: Errand<Result<SubmitProbe>>,
}

impl Prober {
    /// Starts a probe if one is due, and returns any that has ended. One that was asked for gets until `deadline`.
    pub fn tend(
        &mut self,
        tools: &Tools,
        landmarks: &Landmarks,
        deadline: Instant,
    ) -> Option<Result<SubmitProbe, Notice>> {
        let was_requested = std::mem::take(&mut self.requested);
        let is_due = self.every.is_some_and(|every| self.last_started.is_none_or(|last| last.elapsed() >= every));
        if (was_requested || is_due) && self.errand.waited().is_none() {
            let (tools, landmarks) = (tools.clone(), landmarks.clone());
            self.errand.start(move || submit::run(&tools, &landmarks.address()?, JOBS));
            self.last_started = Some(Instant::now());
        }
        let outcome = self.errand.collect(if was_requested { deadline } else { Instant::now() })?;
        Some(outcome.map_err(|error| Notice { meaning: "probe failed".to_owned(), line: format!("{error:#}") }))
    }

    /// Lets a probe that is under way remove its jobs.
    pub fn finish(&mut self) {
        self.errand.collect(Instant::now() + CLEANUP_PATIENCE);
    }
}
