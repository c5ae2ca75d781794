//! Watching a schedd for one window, and watching its config for changes.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::htcondor::config::{Config, KnobValues, Origin};
use crate::htcondor::site::DISK_TIMEOUT;
use crate::htcondor::{Counters, daemon_history, knob};
use crate::measure::metrics::{Metrics, Timeline};
use crate::measure::replay::Replay;
use crate::measure::sample::{Sample, SampleListener, Sampler};
use crate::os::clock::TimeRange;
use crate::os::units::HOUR;
use crate::os::{background, units};

const MIN_SAMPLE_INTERVAL: Duration = Duration::from_secs(1);
/// A long window is sampled less often, so that it has about this many samples and fits in memory.
const MAX_SAMPLES: u32 = 600;
/// The samples of a window are all in memory, so only the end of a longer one is used.
pub const MAX_RECORDED_SECONDS: f64 = 6.0 * HOUR;
const SAMPLES_BEFORE_WINDOW: usize = 10;
/// A sample from longer than this before a window says nothing about the window.
const MAX_SAMPLE_AGE_SECONDS: f64 = 60.0;

/// The result of watching a schedd for one window.
pub struct Observation {
    /// The knobs as they were at the end of the window.
    pub knob_values: KnobValues,
    pub metrics: Metrics,
}

impl SampleListener for Timeline {
    fn take(&mut self, sample: Sample, _: &mut Sampler) -> Result<()> {
        self.push(sample);
        Ok(())
    }
}

impl Observation {
    /// Watches a running schedd for the length of `window`. The schedd is queried at the start and
    /// at the end, and /proc and the logs are read in between.
    pub fn live(mut sampler: Sampler, window: Duration) -> Result<Self> {
        let interval = MIN_SAMPLE_INTERVAL.max(window / MAX_SAMPLES);
        let mut timeline = Timeline::new(f64::INFINITY);
        sampler.run(interval, Some(window), &mut timeline)?;

        let knob_values = KnobValues::clone(sampler.knob_values());
        let metrics = timeline
            .metrics(&knob_values, f64::INFINITY)
            .context("no sample was taken")?;
        Ok(Self {
            knob_values,
            metrics,
        })
    }

    /// Derives the metrics of a stretch of a recording. It fails if that has no sample.
    pub fn recorded(replay: &mut Replay, window: TimeRange) -> Result<Self> {
        let window = window.last(MAX_RECORDED_SECONDS);
        // The schedd's last answer before the window can be needed as the starting point for rates.
        let mut samples = replay.last_until(window.start.next_down(), SAMPLES_BEFORE_WINDOW)?;
        replay.read(window, |recorded| {
            samples.push(recorded);
            Ok(())
        })?;
        // A moment between two samples is shown as the sample before it.
        let last = match samples.last() {
            Some(last) if window.start - last.sample.time <= MAX_SAMPLE_AGE_SECONDS => last,
            _ => bail!(
                "nothing was recorded from {}. The samples are from {}, with gaps.",
                units::time_range(window),
                units::time_range(replay.span())
            ),
        };
        let knob_values = KnobValues::clone(&last.knob_values);
        let seconds = last.sample.time - window.start;

        // Samples from long before the window would pass their notices off as part of it. But a
        // rate needs two samples.
        let too_old = samples.partition_point(|recorded| {
            recorded.sample.time < window.start - MAX_SAMPLE_AGE_SECONDS
        });
        let skipped = too_old.min(samples.len().saturating_sub(2));
        let mut timeline = Timeline::new(f64::INFINITY);
        for recorded in samples.into_iter().skip(skipped) {
            timeline.push(recorded.sample);
        }
        let metrics = timeline
            .metrics(&knob_values, seconds)
            .context("the recording holds no samples")?;
        Ok(Self {
            knob_values,
            metrics,
        })
    }

    /// Returns the time that the metrics cover.
    pub fn range(&self) -> TimeRange {
        let end = self.metrics.time;
        TimeRange::new(end - self.metrics.window_seconds, end)
    }
}

/// Reads the counters that the schedd has saved in its `SCHEDD_DAEMON_HISTORY` file. The list is
/// empty if there is no such file, or if it cannot be read quickly.
pub fn read_daemon_history(knob_values: &KnobValues) -> Vec<Counters> {
    // The path of a schedd on another host would lead to this host's own file.
    let is_remote = knob_values
        .get(&knob::SCHEDD_DAEMON_HISTORY)
        .is_some_and(|value| *value.origin() == Origin::Remote);
    if is_remote {
        return Vec::new();
    }
    let Some(file) = knob_values.path(knob::SCHEDD_DAEMON_HISTORY) else {
        return Vec::new();
    };

    let timeout = DISK_TIMEOUT / 4;
    background::with_timeout(timeout, move || daemon_history::read(&file)).unwrap_or_default()
}

/// Notices changes to the files and directories of a config. It compares their metadata, so it also
/// works on NFS, where inotify misses changes from other hosts.
#[derive(Default)]
pub struct ConfigFingerprint(Vec<StampedPath>);

/// A path, and how it was when it was last checked.
struct StampedPath {
    path: PathBuf,
    /// `None` if the path was missing or could not be read.
    stamp: Option<ChangeStamp>,
}

/// The metadata that changes when a file is edited or replaced.
#[derive(PartialEq)]
struct ChangeStamp {
    inode: u64,
    size: u64,
    ctime_seconds: i64,
    ctime_nanoseconds: i64,
}

impl ChangeStamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        Some(Self {
            inode: metadata.ino(),
            size: metadata.size(),
            ctime_seconds: metadata.ctime(),
            ctime_nanoseconds: metadata.ctime_nsec(),
        })
    }
}

impl ConfigFingerprint {
    /// Notes the current state of every file and directory that `config` was read from, and of
    /// those that it names but that do not exist.
    pub fn of(config: &Config) -> Self {
        let mut paths: Vec<PathBuf> = config.files.iter().map(|file| file.to_path_buf()).collect();
        paths.extend(config.local_dirs.iter().cloned());
        paths.extend(config.missing_files.iter().cloned());

        let mut stamped = Vec::new();
        for path in paths {
            let stamp = ChangeStamp::of(&path);
            stamped.push(StampedPath { path, stamp });
        }
        Self(stamped)
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|stamped| stamped.path.as_path())
    }

    /// Whether any path has changed since the last call. Each change is reported once.
    pub fn has_changed(&mut self) -> bool {
        let mut has_changed = false;
        for stamped in &mut self.0 {
            let stamp = ChangeStamp::of(&stamped.path);
            if stamp != stamped.stamp {
                stamped.stamp = stamp;
                has_changed = true;
            }
        }
        has_changed
    }
}
