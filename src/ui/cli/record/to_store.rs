//! Records to a store: judges each sample, and has another thread write it.

use std::path::Path;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use tracing::{info, warn};

use super::live::Destination;
use crate::diagnose::advice::Thresholds;
use crate::diagnose::incident::{self, Slicer, Summary};
use crate::measure::replay::Replay;
use crate::measure::sample::recording::RecordedSample;
use crate::measure::sample::{Pace, Sampler};
use crate::measure::store::{self, Retention, StoreWriter};
use crate::os::clock::TimeRange;
use crate::os::units::MINUTE;
use crate::os::{background, text};

/// The time between two samples while the verdict is bad.
const FINE_INTERVAL: Duration = Duration::from_millis(1500);
/// Trouble that lasts is sampled finely only for this long, so that it does not fill the store.
const MAX_FINE_SECONDS: f64 = 10.0 * MINUTE;
/// This many samples wait while the store's disk stalls, which may be part of the trouble.
const MAX_WAITING_SAMPLES: usize = 400;
const FINISH_TIMEOUT: Duration = Duration::from_secs(10);

/// A sample, and the slice that it completed.
struct Entry {
    recorded: RecordedSample,
    slice: Option<Summary>,
}

/// A store that is open for writing.
pub struct OpenStore {
    writer: StoreWriter<Summary>,
    slicer: Slicer,
    /// The times that the store held when it was opened.
    held: Vec<TimeRange>,
}

impl OpenStore {
    pub fn new(dir: &Path, retention: Retention, thresholds: Thresholds) -> Result<Self> {
        let writer = StoreWriter::open(dir, retention)?;
        let shards = store::open(dir)?;

        // The last sample tells which knobs have changed while nothing was recorded.
        let mut slicer = Slicer::new(thresholds);
        if let Some(shard) = shards.last()
            && let Ok(mut content) = shard.read()
            && let Some(last) = content.samples.pop()
        {
            slicer.warm_up(last);
        }
        Ok(Self {
            writer,
            slicer,
            held: shards.iter().map(|shard| shard.range).collect(),
        })
    }

    /// Copies the samples of `range` whose times the store lacks, and returns how many those were.
    pub fn import(&mut self, replay: &mut Replay, range: TimeRange) -> Result<usize> {
        let mut count = 0;
        let result = replay.read(range, |recorded| {
            if self
                .held
                .iter()
                .any(|held| held.contains(recorded.sample.time))
            {
                return Ok(());
            }
            count += 1;
            let slice = self.slicer.push(recorded.clone());
            write(&mut self.writer, Entry { recorded, slice })
        });
        result
            .and_then(|()| self.writer.complete_shard())
            .context("cannot write to the store")?;
        Ok(count)
    }

    /// Starts the thread that writes.
    pub fn start(self) -> StoreRecorder {
        let (entries, receiver) = mpsc::sync_channel(MAX_WAITING_SAMPLES);
        let writer = self.writer;
        StoreRecorder {
            slicer: self.slicer,
            entries,
            thread: thread::spawn(move || write_all(writer, &receiver)),
            trouble: None,
            is_dropping_samples: false,
        }
    }
}

/// The destination for the samples of a live schedd.
pub struct StoreRecorder {
    slicer: Slicer,
    entries: SyncSender<Entry>,
    thread: JoinHandle<Result<()>>,
    /// The time for which the verdict has been bad, if it is.
    trouble: Option<TimeRange>,
    is_dropping_samples: bool,
}

impl StoreRecorder {
    /// Waits until the last samples are written. It fails if they could not be.
    pub fn finish(self) -> Result<()> {
        // Closing the channel tells the thread to write what is waiting, and to end.
        drop(self.entries);

        let thread = self.thread;
        let ended = background::with_timeout(FINISH_TIMEOUT, move || thread.join());
        let result = match ended {
            Some(Ok(result)) => result,
            _ => Err(anyhow!("its filesystem does not answer")),
        };
        result.context("the last samples are not in the store")
    }

    fn note_verdict(&mut self, slice: &Summary) {
        if slice.trouble.is_some() {
            self.trouble.get_or_insert(slice.range).end = slice.range.end;
        } else {
            self.trouble = None;
        }
    }
}

impl Destination for StoreRecorder {
    fn take(&mut self, recorded: RecordedSample, sampler: &mut Sampler) -> Result<()> {
        let slice = self.slicer.push(recorded.clone());
        if let Some(slice) = &slice {
            self.note_verdict(slice);
        }

        let is_dropped = self.entries.try_send(Entry { recorded, slice }).is_err();
        if is_dropped && !self.is_dropping_samples {
            warn!("The store's filesystem does not answer. Samples are dropped until it does.");
        }
        self.is_dropping_samples = is_dropped;

        let is_new_trouble = self
            .trouble
            .is_some_and(|trouble| trouble.seconds() < MAX_FINE_SECONDS);
        if is_new_trouble {
            sampler.set_pace(Pace::Continuous);
            sampler.sample_finely(Some(FINE_INTERVAL));
        } else {
            sampler.set_pace(Pace::Sparse);
            sampler.sample_finely(None);
        }
        Ok(())
    }

    fn follows_the_clock(&self) -> bool {
        true
    }
}

/// Writes entries until the channel closes. A failure costs only the samples of its time.
fn write_all(mut writer: StoreWriter<Summary>, entries: &Receiver<Entry>) -> Result<()> {
    let mut last_result = Ok(());
    for entry in entries {
        let result = write(&mut writer, entry);
        match (&last_result, &result) {
            (Ok(()), Err(error)) => warn!(
                "Nothing is written to the store for now: {} Recording goes on by itself once \
                 that is fixed.",
                text::sentence(&format!("{error:#}"))
            ),
            (Err(_), Ok(())) => info!("The store is written again."),
            _ => {}
        }
        last_result = result;
    }
    writer.complete_shard().and(last_result)
}

fn write(writer: &mut StoreWriter<Summary>, entry: Entry) -> Result<()> {
    writer.append(entry.recorded)?;
    if let Some(slice) = entry.slice {
        incident::add_slice(&mut writer.summaries, slice);
    }
    Ok(())
}
