//! The two files that hold up to an hour of a store. Their names are the store's index.
//!
//! `NUMBER-START.samples.zst` has the lines of a recording. `NUMBER-END.summaries.zst` is added
//! when the shard is complete. The times are in milliseconds since 1970.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use serde::de::DeserializeOwned;

use super::frames::Lines;
use crate::measure::sample::recording::{RecordedSample, RecordingLine};
use crate::os::clock::TimeRange;
use crate::os::files;
use crate::os::units::MIB;

const SAMPLES_SUFFIX: &str = ".samples.zst";
const SUMMARIES_SUFFIX: &str = ".summaries.zst";
const MAX_FILE_BYTES: u64 = 64 * MIB;

/// One stretch of samples, from one run of the recorder.
#[derive(Clone)]
pub struct Shard {
    /// Counts up in the order of writing, whatever the clock does.
    pub number: u64,
    /// From the first sample to the last.
    pub range: TimeRange,
    pub samples_file: PathBuf,
    /// `None` while the shard is written, and after a kill.
    summaries_file: Option<PathBuf>,
}

/// What could be read of a shard.
pub struct ShardContent {
    pub samples: Vec<RecordedSample>,
    pub is_damaged: bool,
}

impl Shard {
    /// Lists the shards in `dir`, in the order in which they were written.
    pub fn list(dir: &Path) -> io::Result<Vec<Self>> {
        let mut starts = BTreeMap::new();
        let mut ends = BTreeMap::new();
        for entry in fs::read_dir(dir)? {
            let path = entry?.path();
            if let Some((number, start)) = parse_name(&path, SAMPLES_SUFFIX) {
                starts.insert(number, (start, path));
            } else if let Some((number, end)) = parse_name(&path, SUMMARIES_SUFFIX) {
                ends.insert(number, (end, path));
            }
        }

        let mut shards = Vec::new();
        for (number, (start, samples_file)) in starts {
            let (end, summaries_file) = ends.remove(&number).unzip();
            let end = end.or_else(|| time_of_last_sample(&samples_file));
            shards.push(Self {
                number,
                range: TimeRange::new(start, end.unwrap_or(start)),
                samples_file,
                summaries_file,
            });
        }
        Ok(shards)
    }

    /// Reads the samples. Damage is skipped, and a shard that has just expired is empty.
    pub fn read(&self) -> io::Result<ShardContent> {
        let lines = read_lines(&self.samples_file)?;
        let records: Vec<RecordingLine> = lines.records().collect();

        // If the first frame is damaged, the copy of the knobs in the second one stands in.
        let mut knob_values = records.iter().find_map(|record| match record {
            RecordingLine::Settings(values) => Some(Arc::new(values.clone())),
            _ => None,
        });
        let mut samples = Vec::new();
        for record in records {
            match (record, &knob_values) {
                (RecordingLine::Settings(values), _) => knob_values = Some(Arc::new(values)),
                (RecordingLine::Sample(sample), Some(values)) => samples.push(RecordedSample {
                    sample: *sample,
                    knob_values: values.clone(),
                }),
                _ => {}
            }
        }

        let was_cut_off = lines.is_unfinished && self.summaries_file.is_some();
        Ok(ShardContent {
            samples,
            is_damaged: lines.is_damaged || was_cut_off,
        })
    }

    /// Reads the summaries, if they are all there. They can be made again from the samples.
    pub fn summaries<T: DeserializeOwned>(&self) -> Option<Vec<T>> {
        let lines = read_lines(self.summaries_file.as_ref()?).ok()?;
        let summaries: Vec<T> = lines.records().collect();
        if lines.is_damaged || lines.is_unfinished || summaries.is_empty() {
            return None;
        }
        Some(summaries)
    }

    /// Returns the bytes that the shard takes.
    pub fn size(&self) -> u64 {
        let sizes = self.files().filter_map(|file| file.metadata().ok());
        sizes.map(|metadata| metadata.len()).sum()
    }

    pub fn remove(&self) -> io::Result<()> {
        for file in self.files() {
            files::ignore_not_found(fs::remove_file(file))?;
        }
        Ok(())
    }

    /// The summaries come first, so that an interrupted removal leaves a shard that is still
    /// listed.
    fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.summaries_file.iter().chain([&self.samples_file])
    }
}

pub fn samples_name(number: u64, start: f64) -> String {
    format!("{number:06}-{}{SAMPLES_SUFFIX}", (start * 1000.0).floor())
}

pub fn summaries_name(number: u64, end: f64) -> String {
    format!("{number:06}-{}{SUMMARIES_SUFFIX}", (end * 1000.0).ceil())
}

/// Takes the number and the time out of a name that ends with `suffix`.
fn parse_name(path: &Path, suffix: &str) -> Option<(u64, f64)> {
    let stem = path.file_name()?.to_str()?.strip_suffix(suffix)?;
    let (number, milliseconds) = stem.split_once('-')?;
    let milliseconds: u64 = milliseconds.parse().ok()?;
    Some((number.parse().ok()?, milliseconds as f64 / 1000.0))
}

fn read_lines(file: &Path) -> io::Result<Lines> {
    match files::read(file, MAX_FILE_BYTES) {
        Ok(bytes) => Ok(Lines::decompress(&bytes)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Lines::default()),
        Err(error) => Err(error),
    }
}

fn time_of_last_sample(file: &Path) -> Option<f64> {
    let lines = read_lines(file).ok()?;
    let mut newest_first = lines.records().rev();
    newest_first.find_map(|record| match record {
        RecordingLine::Sample(sample) => Some(sample.time),
        _ => None,
    })
}
