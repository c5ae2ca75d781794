//! `record`: writes the samples of a live schedd, or of another recording, to a file or a store.

mod config_watch;
mod live;
pub mod log;
mod to_file;
mod to_store;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Args, value_parser};
use live::{Destination, LiveSchedd};
use to_file::FileRecorder;
use to_store::OpenStore;
use tracing::{info, warn};

use super::global_options::GlobalOptions;
use super::{Exit, output, replay, value_parsers};
use crate::measure::replay::Replay;
use crate::measure::sample::recording::RecordedSample;
use crate::measure::sample::{Redactor, Sampler};
use crate::measure::store::{self, Retention};
use crate::os::clock::{self, TimeRange};
use crate::os::host::watchdog::Watchdog;
use crate::os::units::{DAY, GIB, MIB};
use crate::os::{files, interrupt, text, units};
use crate::ui::times;

/// How long one write may hang. It is long, because a stall of the recording's own disk may be part
/// of the trouble that is being recorded.
const WRITE_TIMEOUT: Duration = Duration::from_mins(2);

// The `--help` texts repeat these defaults.
const DEFAULT_STORE_INTERVAL: Duration = Duration::from_secs(5);
const DEFAULT_RETENTION: Retention = Retention {
    seconds: 30.0 * DAY,
    bytes: GIB,
};

/// The arguments of `record`.
#[derive(Args)]
#[command(group = ArgGroup::new("destination").args(["file", "store"]).required(true))]
pub struct RecordArgs {
    /// The file to write; without --rotate, it must not exist yet
    pub file: Option<PathBuf>,

    /// Write to a compressed store in this directory [default: the default store]
    #[arg(long, value_name = "DIR", conflicts_with_all = ["redact", "rotate"])]
    #[expect(
        clippy::option_option,
        reason = "this is how clap makes a value optional"
    )]
    pub store: Option<Option<PathBuf>>,

    /// Remove the store's samples once they are this old [default: 30d]
    #[arg(long, value_name = "TIME", conflicts_with = "file")]
    #[arg(value_parser = times::length_of_time)]
    pub keep: Option<f64>,

    /// Remove the store's oldest samples to stay within this many MiB [default: 1024]
    #[arg(long, value_name = "MIB", conflicts_with = "file")]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub max_size: Option<u32>,

    /// Take samples without a pause, for the benchmark of memory
    #[arg(long, hide = true)]
    pub unpaced: bool,

    /// First copy FILE.1 and FILE, as --rotate wrote them, into the store, and rename them
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    pub take_over: Option<PathBuf>,

    /// Stop after this many seconds [default: record until interrupted]
    #[arg(long, value_name = "SECS", value_parser = value_parsers::seconds)]
    pub duration: Option<Duration>,

    /// Replace the names of users, hosts and files with placeholders; with --replay, write a
    /// redacted copy of that recording
    #[arg(long)]
    pub redact: bool,

    /// Append to FILE if it exists, and rename it to FILE.1 when it reaches this many MiB
    #[arg(long, value_name = "MIB", value_parser = value_parser!(u32).range(1..))]
    pub rotate: Option<u32>,
}

/// Runs `record`.
pub fn run(global: &GlobalOptions, arguments: &RecordArgs, watchdog: &Watchdog) -> Result<Exit> {
    let command = RecordCommand {
        global,
        arguments,
        watchdog,
    };
    let written = match &arguments.file {
        Some(file) => command.to_file(file)?,
        None => command.to_store()?,
    };

    let samples = units::count(written.sample_count, "sample");
    output::note(&format!("Wrote {samples} to {}.", written.path.display()));
    Ok(Exit::Success)
}

struct RecordCommand<'a> {
    global: &'a GlobalOptions,
    arguments: &'a RecordArgs,
    watchdog: &'a Watchdog,
}

struct Written {
    path: PathBuf,
    sample_count: usize,
}

impl Destination for FileRecorder {
    fn take(&mut self, recorded: RecordedSample, _: &mut Sampler) -> Result<()> {
        self.add(recorded)
    }

    /// The times in a file must not go back.
    fn follows_the_clock(&self) -> bool {
        false
    }
}

impl RecordCommand<'_> {
    fn to_file(&self, file: &Path) -> Result<Written> {
        self.global.refuse_config_path(file)?;
        if self.arguments.rotate.is_some() {
            self.global.refuse_recording("--rotate")?;
        }
        let size_limit = self.arguments.rotate.map(|mib| u64::from(mib) * MIB);
        let redactor = self.arguments.redact.then(Redactor::default);

        let mut sample_count = 0;
        if let Some(mut replay) = self.global.open_replay_with_note()? {
            let range = self.range_to_copy(&mut replay)?;
            let mut recorder = FileRecorder::create(file, size_limit, redactor)?;
            recorder.add_earlier(replay.earlier())?;
            replay.read(range, |recorded| {
                sample_count += 1;
                recorder.add(recorded)
            })?;
            replay::note_damage(&replay);
        } else {
            let schedd = LiveSchedd::open(self.global)?;
            log::init();
            let mut recorder = FileRecorder::create(file, size_limit, redactor)?;
            recorder.add_earlier(schedd.earlier_counters())?;

            let interval = self.global.interval();
            log::started(file, interval, &to_file::rotation_note(size_limit));
            sample_count = self.record_live(schedd, interval, &mut recorder)?;
        }
        Ok(Written {
            path: file.to_owned(),
            sample_count,
        })
    }

    fn to_store(&self) -> Result<Written> {
        let retention = Retention {
            seconds: self.arguments.keep.unwrap_or(DEFAULT_RETENTION.seconds),
            bytes: self
                .arguments
                .max_size
                .map_or(DEFAULT_RETENTION.bytes, |mib| u64::from(mib) * MIB),
        };
        let thresholds = self.global.settings.thresholds;

        if let Some(mut replay) = self.global.open_replay_with_note()? {
            let range = self.range_to_copy(&mut replay)?;
            let path = self.store_dir(None)?;
            let sample_count =
                OpenStore::new(&path, retention, thresholds)?.import(&mut replay, range)?;
            replay::note_damage(&replay);
            return Ok(Written { path, sample_count });
        }

        let schedd = LiveSchedd::open(self.global)?;
        let queue_log = if self.global.is_remote() {
            None
        } else {
            schedd.queue_log()
        };
        let path = self.store_dir(queue_log.as_deref())?;
        log::init();
        let mut store = OpenStore::new(&path, retention, thresholds)?;
        if let Some(file) = &self.arguments.take_over {
            take_over(&file.with_added_extension("1"), &mut store);
            take_over(file, &mut store);
        }

        let interval = self.global.interval_or(DEFAULT_STORE_INTERVAL);
        log::started(&path, interval, &retention_note(retention));
        if queue_log.is_some_and(|queue_log| store::shares_a_disk(&path, &queue_log)) {
            info!(
                "The store shares a disk with the queue log, and syncs it about once a minute. To \
                 use another disk, set `store` in the settings file."
            );
        }

        let mut recorder = store.start();
        let result = self.record_live(schedd, interval, &mut recorder);
        recorder.finish()?;
        Ok(Written {
            path,
            sample_count: result?,
        })
    }

    /// Returns the directory of `--store`, or else that of the default store.
    fn store_dir(&self, queue_log: Option<&Path>) -> Result<PathBuf> {
        let places = self.global.store_places();
        let named = self.arguments.store.as_ref().and_then(Option::as_ref);
        let dir = named
            .or_else(|| places.for_recording(queue_log))
            .context("there is no default store here. Give --store a directory.")?;
        self.global
            .refuse_config_path(&dir.join(store::MARKER_FILE))?;
        Ok(dir.clone())
    }

    /// Returns the chosen part of a recording, or its first `--duration` seconds.
    fn range_to_copy(&self, replay: &mut Replay) -> Result<TimeRange> {
        let mut range = replay.chosen();
        let first_time = replay.first_chosen()?.sample.time;
        ensure!(
            first_time <= range.end,
            "nothing was recorded from {}. The next sample is at {}.",
            units::time_range(range),
            units::local_time(first_time)
        );
        if let Some(duration) = self.arguments.duration {
            range.end = range.end.min(first_time + duration.as_secs_f64());
        }
        Ok(range)
    }

    /// Records until `--duration` has passed, a signal arrives or a write fails. Returns the number
    /// of samples.
    fn record_live(
        &self,
        schedd: LiveSchedd,
        interval: Duration,
        destination: &mut dyn Destination,
    ) -> Result<usize> {
        interrupt::defer()?;
        self.watchdog.set_timeout(WRITE_TIMEOUT);

        let result = self.record_across_clock_steps(schedd, interval, destination);
        match &result {
            Err(error) => log::stopped_by_error(error),
            Ok(_) if interrupt::requested() => log::stopped_by_signal(),
            Ok(_) => log::stopped_after_duration(),
        }
        result
    }

    /// Starts sampling afresh after each step of the wall clock, so that every sample has the time
    /// that the daemons' logs have.
    fn record_across_clock_steps(
        &self,
        mut schedd: LiveSchedd,
        interval: Duration,
        destination: &mut dyn Destination,
    ) -> Result<usize> {
        let started = Instant::now();
        let mut length = self.arguments.duration;
        let mut sample_count = 0;
        loop {
            schedd.is_unpaced = self.arguments.unpaced;
            let run = schedd.record(interval, length, destination)?;
            sample_count += run.sample_count;
            let Some(step) = run.clock_step else {
                return Ok(sample_count);
            };

            log::clock_stepped(step);
            clock::follow_step();
            schedd = LiveSchedd::open(self.global)?;
            length = self
                .arguments
                .duration
                .map(|duration| duration.saturating_sub(started.elapsed()));
        }
    }
}

fn retention_note(retention: Retention) -> String {
    let age = units::age(retention.seconds);
    format!(
        "The store keeps {age}, in at most {}.",
        units::bytes(retention.bytes)
    )
}

/// Copies a file that `--rotate` wrote into the store, and renames it so that it is copied once. A
/// file that cannot be copied stays as it is, and does not keep the schedd from being recorded.
fn take_over(file: &Path, store: &mut OpenStore) {
    if !file.exists() {
        return;
    }
    let kept = file.with_added_extension("imported");
    let mut copy_and_rename = || -> Result<usize> {
        let count = store.import(&mut Replay::open(file)?, TimeRange::ALWAYS)?;
        ensure!(!kept.exists(), "{} exists already", kept.display());
        std::fs::rename(file, &kept)?;
        files::sync_dir(files::directory_of(file))?;
        Ok(count)
    };

    match copy_and_rename() {
        Ok(count) => info!(
            "Took over {} from {}. That file is now {}, and can be deleted.",
            units::count(count, "sample"),
            file.display(),
            kept.display()
        ),
        Err(error) => warn!(
            "Could not take over {}: {}",
            file.display(),
            text::sentence(&format!("{error:#}"))
        ),
    }
}
