//! Timing selections on real throwaway schedds.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::idea::Selection;
use super::referee::Timer;
use crate::os::progress::Progress;
use crate::tune::profile::Profile;
use crate::tune::trial::{Candidate, CandidateMaker, Testbed, Workload};

/// Turns selections into configs, and runs their rounds.
pub struct RealTimer<'a> {
    pub maker: &'a CandidateMaker<'a>,
    pub testbed: Testbed<'a>,
    pub progress: &'a Progress,
    pub started: Instant,
    pub duration: Duration,
    /// The step that was announced last.
    pub last_step: String,
}

impl RealTimer<'_> {
    fn candidate(&self, selection: &Selection) -> Result<Candidate> {
        // What there is to say about each change was noted when it became an idea.
        let notes = &mut BTreeSet::new();
        let changes = selection.changes();
        if changes.is_empty() {
            return self.maker.current(notes);
        }
        let knobs: Vec<&str> = changes.iter().map(|change| &*change.knob).collect();
        let profile = Profile::from_changes(&format!("a new {}", knobs.join(", ")), &changes);
        self.maker.with(&profile, notes)
    }

    fn announce(&mut self, step: String) {
        if step != self.last_step {
            self.progress.say(&step);
            self.last_step = step;
        }
        let part_used = self.elapsed().div_duration_f64(self.duration);
        self.progress.say_with_fraction("Time used", part_used);
    }
}

impl Timer for RealTimer<'_> {
    fn round(
        &mut self,
        selections: &[&Selection],
        workload: &Workload,
        step: &str,
    ) -> Result<Vec<f64>> {
        self.testbed.supervisor.check()?;
        self.announce(format!("{step} on {}", workload.describe(self.testbed.mix)));

        let mut candidates = Vec::new();
        for selection in selections {
            candidates.push(self.candidate(selection)?);
        }
        self.testbed.round(&Vec::from_iter(&candidates), workload)
    }

    fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }
}
