//! Watching a schedd for a while, and its config for changes.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::htcondor::config::{Config, KnobValues, Origin};
use crate::htcondor::site::DISK_TIMEOUT;
use crate::htcondor::{Counters, daemon_history, knob};
use crate::measure::metrics::{Metrics, Timeline};
use crate::measure::sample::recording::Recording;
use crate::measure::sample::{Listener, Sample, Sampler};
use crate::os::background;

const BEAT: Duration = Duration::from_secs(1);

pub struct Observation {
    pub knob_values: KnobValues,
    pub metrics: Metrics,
}

impl Listener for Timeline {
    fn take(&mut self, sample: Sample, _: &mut Sampler) -> Result<()> {
        self.push(sample);
        Ok(())
    }
}

impl Observation {
    /// Asks the schedd at the start and at the end, and reads /proc and logs in between.
    pub fn live(mut sampler: Sampler, window: Duration) -> Result<Self> {
        let mut timeline = Timeline::new(f64::INFINITY);
        // However long the window is, its samples fit in memory.
        sampler.run(BEAT.max(window / 600), Some(window), &mut timeline)?;
        let knob_values = sampler.knob_values().clone();
        Ok(Self {
            metrics: timeline
                .metrics(&knob_values, f64::INFINITY)
                .context("no sample was taken")?,
            knob_values,
        })
    }

    /// The last `window` of a recording.
    pub fn recorded(recording: &mut Recording, window: Duration) -> Result<Self> {
        let times = recording.times();
        let (last, span) = (times.len().saturating_sub(1), window.as_secs_f64());
        let first = times
            .partition_point(|time| times[last] - time > span)
            .saturating_sub(1);
        let mut timeline = Timeline::new(f64::INFINITY);
        for index in first..=last {
            timeline.push(recording.sample(index)?);
        }
        let knob_values = recording.knob_values(last)?;
        Ok(Self {
            metrics: timeline
                .metrics(&knob_values, span)
                .context("the recording holds no samples")?,
            knob_values,
        })
    }
}

/// What the schedd wrote down about itself before we came.
pub fn earlier(knob_values: &KnobValues) -> Vec<Counters> {
    // The path of a schedd on another host would lead to this host's own file.
    let is_remote = knob_values
        .get(&knob::SCHEDD_DAEMON_HISTORY)
        .is_some_and(|file| *file.origin() == Origin::Remote);
    let file = knob_values
        .path(knob::SCHEDD_DAEMON_HISTORY)
        .filter(|_| !is_remote);
    file.and_then(|file| {
        background::with_timeout(DISK_TIMEOUT / 4, move || daemon_history::read(&file))
    })
    .unwrap_or_default()
}

/// Tells whether any source of a config has changed, on NFS too.
#[derive(Default)]
pub struct Fingerprint(Vec<(PathBuf, Option<[i64; 4]>)>);

impl Fingerprint {
    pub fn of(config: &Config) -> Self {
        let files = config.files.iter().map(|file| file.to_path_buf());
        let paths = files.chain(config.folders.iter().chain(&config.absent).cloned());
        Self(paths.map(|path| (path.clone(), stamp(&path))).collect())
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|(path, _)| path.as_path())
    }

    /// True once for each change.
    pub fn has_changed(&mut self) -> bool {
        self.0.iter_mut().fold(false, |changed, (path, known)| {
            let now = stamp(path);
            std::mem::replace(known, now) != now || changed
        })
    }
}

fn stamp(path: &Path) -> Option<[i64; 4]> {
    path.metadata().ok().map(|file| {
        [
            file.ino().cast_signed(),
            file.size().cast_signed(),
            file.ctime(),
            file.ctime_nsec(),
        ]
    })
}
