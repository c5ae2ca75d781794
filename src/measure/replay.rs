//! Reading any stretch of time from a recording or a store.
//!
//! Both are split into chunks. Only the chunks that are asked for are read, so a moment of a long
//! store opens as fast as one of a short store.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use crate::htcondor::Counters;
use crate::htcondor::config::KnobValues;
use crate::measure::sample::Redactor;
use crate::measure::sample::recording::{RecordedSample, Recording};
use crate::measure::store;
use crate::measure::store::Shard;
use crate::os::clock::TimeRange;

const SAMPLES_PER_FILE_CHUNK: usize = 200;

/// A recording or a store that is open for reading. Its samples come in the order of their times.
pub struct Replay {
    source: Source,
    /// They do not overlap, and the earliest comes first. There is at least one.
    chunks: Vec<Chunk>,
    /// The index and the samples of the chunk that was read last.
    cache: Option<(usize, Arc<[RecordedSample]>)>,
    redactor: Option<Redactor>,
    /// The files of a store in which damage had to be skipped so far.
    pub damaged_files: BTreeSet<PathBuf>,
    /// The start of the part that the user has chosen.
    pub from: Option<f64>,
    /// The end of the part that the user has chosen.
    pub to: Option<f64>,
}

enum Source {
    File(Recording),
    /// The shards, in the order in which they were written.
    Store(Arc<[Shard]>),
    Memory(Vec<RecordedSample>),
}

struct Chunk {
    range: TimeRange,
    /// The indexes of a file's samples, or of a store's one shard.
    indexes: Range<usize>,
}

impl Replay {
    /// Opens a store if `path` is a directory, and a recording otherwise.
    pub fn open(path: &Path) -> Result<Self> {
        if !path.is_dir() {
            return Ok(Self::of_recording(Recording::open(path)?));
        }
        store::open(path)
            .and_then(|shards| Self::of_shards(&shards))
            .with_context(|| format!("cannot replay {}", path.display()))
    }

    pub fn demo() -> Result<Self> {
        Ok(Self::of_recording(Recording::demo()?))
    }

    fn of_recording(recording: Recording) -> Self {
        let mut chunks = Vec::new();
        let mut first = 0;
        for times in recording.times().chunks(SAMPLES_PER_FILE_CHUNK) {
            chunks.push(Chunk {
                range: TimeRange::new(times[0], times[times.len() - 1]),
                indexes: first..first + times.len(),
            });
            first += times.len();
        }
        Self::new(Source::File(recording), chunks)
    }

    /// Reads samples that are in memory, the oldest first. Returns `None` if there are none.
    pub fn of_samples(samples: Vec<RecordedSample>) -> Option<Self> {
        let chunk = Chunk {
            range: TimeRange::new(samples.first()?.sample.time, samples.last()?.sample.time),
            indexes: 0..samples.len(),
        };
        Some(Self::new(Source::Memory(samples), vec![chunk]))
    }

    /// Opens some shards of a store. If the clock was set back, some times were recorded twice.
    /// Only the later samples of those are read.
    pub fn of_shards(shards: &[Shard]) -> Result<Self> {
        ensure!(
            !shards.is_empty(),
            "the store has no samples yet. Check that `condor-tune record --store` runs."
        );

        let mut chunks: Vec<Chunk> = Vec::new();
        for (index, shard) in shards.iter().enumerate() {
            if chunks
                .last()
                .is_some_and(|last| last.range.end >= shard.range.start)
            {
                chunks = without(chunks, shard.range);
            }
            let position = chunks.partition_point(|chunk| chunk.range.start < shard.range.start);
            let chunk = Chunk {
                range: shard.range,
                indexes: index..index + 1,
            };
            chunks.insert(position, chunk);
        }
        Ok(Self::new(Source::Store(shards.into()), chunks))
    }

    fn new(source: Source, chunks: Vec<Chunk>) -> Self {
        Self {
            source,
            chunks,
            cache: None,
            redactor: None,
            damaged_files: BTreeSet::new(),
            from: None,
            to: None,
        }
    }

    /// Takes the names of users, hosts and files out of all that is read from now on.
    pub fn redact(&mut self) {
        self.redactor = Some(Redactor::default());
        self.cache = None;
    }

    pub fn redactor(&mut self) -> Option<&mut Redactor> {
        self.redactor.as_mut()
    }

    /// Returns the shards in the order in which they were written, if this is a store.
    pub fn shards(&self) -> Option<Arc<[Shard]>> {
        match &self.source {
            Source::Store(shards) => Some(shards.clone()),
            Source::File(_) | Source::Memory(_) => None,
        }
    }

    /// Returns the recording, if this is a file.
    pub fn recording(&self) -> Option<&Recording> {
        match &self.source {
            Source::File(recording) => Some(recording),
            Source::Store(_) | Source::Memory(_) => None,
        }
    }

    /// Returns the schedd's counters from before the first sample. Only a file has them.
    pub fn earlier(&self) -> Vec<Counters> {
        let earlier = self.recording().map(|recording| recording.earlier.clone());
        earlier.unwrap_or_default()
    }

    /// Returns the time from the first sample to the last.
    pub fn span(&self) -> TimeRange {
        let last = &self.chunks[self.chunks.len() - 1];
        TimeRange::new(self.chunks[0].range.start, last.range.end)
    }

    /// Returns the part of the span that the user has chosen.
    pub fn chosen(&self) -> TimeRange {
        let span = self.span();
        let start = self.from.map_or(span.start, |from| from.max(span.start));
        let end = self.to.map_or(span.end, |to| to.min(span.end));
        TimeRange::new(start, end)
    }

    /// Whether some of `range` was recorded twice, because the clock was set back.
    pub fn was_recorded_twice(&self, range: TimeRange) -> bool {
        let Some(shards) = self.shards() else {
            return false;
        };
        let mut parts: Vec<TimeRange> = shards
            .iter()
            .filter_map(|shard| shard.range.intersection(range))
            .collect();
        parts.sort_by(|one, other| one.start.total_cmp(&other.start));
        parts
            .array_windows()
            .any(|[one, next]| next.start < one.end)
    }

    /// Passes each sample in `range` to `take`.
    pub fn read(
        &mut self,
        range: TimeRange,
        mut take: impl FnMut(RecordedSample) -> Result<()>,
    ) -> Result<()> {
        for index in 0..self.chunks.len() {
            if !self.chunks[index].range.overlaps(range) {
                continue;
            }
            for recorded in self.load(index)?.iter() {
                if range.contains(recorded.sample.time) {
                    take(recorded.clone())?;
                }
            }
        }
        Ok(())
    }

    /// Returns the last `count` samples up to `time`, the oldest first.
    pub fn last_until(&mut self, time: f64, count: usize) -> Result<Vec<RecordedSample>> {
        let end = self
            .chunks
            .partition_point(|chunk| chunk.range.start <= time);
        let mut found = Vec::new();
        for index in (0..end).rev() {
            if found.len() == count {
                break;
            }
            let samples = self.load(index)?;
            let earlier = samples
                .iter()
                .filter(|recorded| recorded.sample.time <= time);
            found.extend(earlier.rev().take(count - found.len()).cloned());
        }
        found.reverse();
        Ok(found)
    }

    /// Returns the first sample after `time`.
    pub fn first_after(&mut self, time: f64) -> Result<Option<RecordedSample>> {
        let start = self.chunks.partition_point(|chunk| chunk.range.end <= time);
        for index in start..self.chunks.len() {
            let samples = self.load(index)?;
            if let Some(found) = samples.iter().find(|recorded| recorded.sample.time > time) {
                return Ok(Some(found.clone()));
            }
        }
        Ok(None)
    }

    /// Returns the first sample of the part that the user has chosen.
    pub fn first_chosen(&mut self) -> Result<RecordedSample> {
        self.first_after(self.chosen().start.next_down())?
            .context("no sample can be read from that time on. Choose an earlier --from.")
    }

    /// Returns the knob values at the start of the part that the user has chosen.
    pub fn first_knob_values(&mut self) -> Result<KnobValues> {
        Ok(Arc::unwrap_or_clone(self.first_chosen()?.knob_values))
    }

    fn load(&mut self, index: usize) -> Result<Arc<[RecordedSample]>> {
        if let Some((cached_index, samples)) = &self.cache
            && *cached_index == index
        {
            return Ok(samples.clone());
        }

        let chunk = &self.chunks[index];
        let mut samples = match &mut self.source {
            Source::File(recording) => recording.samples(chunk.indexes.clone())?,
            Source::Memory(samples) => samples.clone(),
            Source::Store(shards) => {
                let shard = &shards[chunk.indexes.start];
                let file = &shard.samples_file;
                let content = shard
                    .read()
                    .with_context(|| format!("cannot read {}", file.display()))?;
                if content.is_damaged {
                    self.damaged_files.insert(file.clone());
                }
                content.samples
            }
        };
        samples.retain(|recorded| chunk.range.contains(recorded.sample.time));
        if let Some(redactor) = &mut self.redactor {
            redactor.redact_samples(&mut samples);
        }

        let samples: Arc<[RecordedSample]> = samples.into();
        self.cache = Some((index, samples.clone()));
        Ok(samples)
    }
}

/// Cuts `hidden` out of the chunks.
fn without(chunks: Vec<Chunk>, hidden: TimeRange) -> Vec<Chunk> {
    let before = TimeRange::new(f64::NEG_INFINITY, hidden.start.next_down());
    let after = TimeRange::new(hidden.end.next_up(), f64::INFINITY);

    let mut rest = Vec::new();
    for chunk in chunks {
        for side in [before, after] {
            if let Some(range) = chunk.range.intersection(side) {
                let indexes = chunk.indexes.clone();
                rest.push(Chunk { range, indexes });
            }
        }
    }
    rest
}
