//! Adding samples to a store.

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::frames::{self, FrameWriter};
use super::shard::{self, Shard};
use super::{FORMAT, MARKER_FILE, Marker, Retention};
use crate::htcondor::config::KnobValues;
use crate::measure::sample::recording::{FILE_MODE, RecordedSample, RecordingLine};
use crate::os::clock::TimeRange;
use crate::os::units::{GIB, MIB};
use crate::os::{files, units};

/// A frame ends, and is synced, before it covers this much time. So a power cut costs under a
/// minute.
const MAX_FRAME_SECONDS: f64 = 55.0;
/// Frames that come faster than this, as in an import, are synced together.
const MIN_SYNC_INTERVAL: Duration = Duration::from_secs(10);
/// A reader takes a whole shard into memory.
const MAX_SHARD_SAMPLES: usize = 1000;
/// Knob values go into this many frames in a row, so that one damaged frame does not lose them.
const COPIES_OF_KNOB_VALUES: u8 = 2;

// The store leaves this share of its filesystem free, within these bounds.
const RESERVED_SHARE: f64 = 0.05;
const MIN_RESERVED_BYTES: u64 = MIB;
const MAX_RESERVED_BYTES: u64 = GIB;

/// The only writer of a store. `S` is the type of the summaries that are kept beside the samples.
pub struct StoreWriter<S> {
    dir: PathBuf,
    /// The open directory, which holds the lock.
    handle: File,
    retention: Retention,
    shard: Option<OpenShard>,
    /// The summaries of the open shard, for the caller to add to after each sample.
    pub summaries: Vec<S>,
}

impl<S: Serialize> StoreWriter<S> {
    /// Opens the store in `dir`, and makes it if there is none.
    pub fn open(dir: &Path, retention: Retention) -> Result<Self> {
        let handle =
            lock(dir).with_context(|| format!("cannot record to the store {}", dir.display()))?;
        Ok(Self {
            dir: dir.to_owned(),
            handle,
            retention,
            shard: None,
            summaries: Vec::new(),
        })
    }

    /// Adds a sample. After an error the store is intact, and a later sample can be added.
    pub fn append(&mut self, recorded: RecordedSample) -> Result<()> {
        let result = self.try_append(recorded);
        if result.is_err() {
            // Nothing may follow a frame that was cut off. Readers make the missing summaries.
            self.shard = None;
            self.summaries.clear();
        }
        result
    }

    /// Syncs the open shard and writes its summaries. The next sample starts a new shard.
    pub fn complete_shard(&mut self) -> Result<()> {
        let summaries = std::mem::take(&mut self.summaries);
        let Some(mut shard) = self.shard.take() else {
            return Ok(());
        };
        shard.end_frame()?;
        shard.file.sync_data()?;

        let name = shard::summaries_name(shard.number, shard.range.end);
        let content = frames::compress(&summaries)?;
        Ok(files::replace(&self.dir.join(name), &content, FILE_MODE)?)
    }

    fn try_append(&mut self, recorded: RecordedSample) -> Result<()> {
        let time = recorded.sample.time;
        if let Err(shortage) = self.check_free_space() {
            self.complete_shard()?;
            return Err(shortage);
        }
        if let Some(shard) = &self.shard
            && !shard.can_take(time, self.retention)?
        {
            self.complete_shard()?;
        }

        let shard = match self.shard.take() {
            Some(shard) => shard,
            None => self.start_shard(time)?,
        };
        Ok(self.shard.insert(shard).append(recorded)?)
    }

    fn check_free_space(&self) -> Result<()> {
        let space = nix::sys::statvfs::fstatvfs(&self.handle)?;
        let free_bytes = space.blocks_available() * space.fragment_size();
        let total_bytes = space.blocks() * space.fragment_size();

        let share = (total_bytes as f64 * RESERVED_SHARE) as u64;
        let reserved_bytes = share.clamp(MIN_RESERVED_BYTES, MAX_RESERVED_BYTES);
        ensure!(
            free_bytes >= reserved_bytes,
            "its filesystem has only {} free, and the store leaves {} to other programs",
            units::bytes(free_bytes),
            units::bytes(reserved_bytes)
        );
        Ok(())
    }

    /// Removes the shards that have expired, and makes the file of a new one.
    fn start_shard(&self, time: f64) -> io::Result<OpenShard> {
        let shards = Shard::list(&self.dir)?;
        let number = shards.last().map_or(1, |last| last.number + 1);
        for expired in self.retention.expired(&shards, time) {
            expired.remove()?;
        }

        let file = OpenOptions::new()
            .append(true)
            .create_new(true)
            .mode(FILE_MODE)
            .open(self.dir.join(shard::samples_name(number, time)))?;
        self.handle.sync_all()?;

        Ok(OpenShard {
            number,
            file,
            range: TimeRange::at(time),
            sample_count: 0,
            frame: None,
            synced_at: Instant::now(),
            knob_values: None,
            copies_to_write: 0,
        })
    }
}

/// Makes `dir` a store if it is none yet, and locks it against other recorders.
fn lock(dir: &Path) -> Result<File> {
    files::create_private_dir(dir)?;
    let handle = File::open(dir)?;
    match handle.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => {
            bail!("another recorder writes to it. Stop that one, or name another directory.")
        }
        Err(TryLockError::Error(error)) => return Err(error.into()),
    }

    if !super::exists_in(dir) {
        let marker = serde_json::to_vec(&Marker { format: FORMAT })?;
        files::replace(&dir.join(MARKER_FILE), &marker, FILE_MODE)?;
        files::sync_dir(files::directory_of(dir))?;
    }
    super::check_format(dir)?;
    Ok(handle)
}

/// The shard that samples are appended to.
struct OpenShard {
    number: u64,
    file: File,
    range: TimeRange,
    sample_count: usize,
    frame: Option<OpenFrame>,
    synced_at: Instant,
    /// The knob values of the last sample.
    knob_values: Option<Arc<KnobValues>>,
    /// How many more frames must have those knob values.
    copies_to_write: u8,
}

struct OpenFrame {
    writer: FrameWriter,
    start: f64,
    has_knob_values: bool,
}

impl OpenShard {
    fn can_take(&self, time: f64, retention: Retention) -> io::Result<bool> {
        Ok(time > self.range.end
            && time - self.range.start < retention.shard_seconds()
            && self.sample_count < MAX_SHARD_SAMPLES
            && self.file.metadata()?.len() < retention.shard_bytes())
    }

    fn append(&mut self, recorded: RecordedSample) -> io::Result<()> {
        let RecordedSample {
            sample,
            knob_values,
        } = recorded;
        let time = sample.time;
        let time_of_next_sample = time + (time - self.range.end);

        let mut frame = match self.frame.take() {
            Some(frame) => frame,
            None => OpenFrame {
                writer: FrameWriter::start(&self.file)?,
                start: time,
                has_knob_values: false,
            },
        };
        if self.knob_values.as_ref() != Some(&knob_values) {
            self.copies_to_write = COPIES_OF_KNOB_VALUES;
            frame.has_knob_values = false;
        }
        if self.copies_to_write > 0 && !frame.has_knob_values {
            let line = RecordingLine::Settings(KnobValues::clone(&knob_values));
            frame.writer.append(&line)?;
            frame.has_knob_values = true;
            self.copies_to_write -= 1;
        }
        self.knob_values = Some(knob_values);

        let line = RecordingLine::Sample(Box::new(sample));
        frame.writer.append(&line)?;
        self.range.end = time;
        self.sample_count += 1;

        let is_full = time_of_next_sample - frame.start > MAX_FRAME_SECONDS;
        self.frame = Some(frame);
        if is_full {
            self.end_frame()?;
            self.sync_if_due()?;
        }
        Ok(())
    }

    fn end_frame(&mut self) -> io::Result<()> {
        match self.frame.take() {
            Some(frame) => frame.writer.finish(),
            None => Ok(()),
        }
    }

    fn sync_if_due(&mut self) -> io::Result<()> {
        if self.synced_at.elapsed() >= MIN_SYNC_INTERVAL {
            self.file.sync_data()?;
            self.synced_at = Instant::now();
        }
        Ok(())
    }
}
