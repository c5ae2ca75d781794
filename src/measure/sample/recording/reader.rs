//! Reading the samples of a recording, in any order.

use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::{FORMAT, Header, KIND, RecordedSample, RecordingLine};
use crate::htcondor::Counters;
use crate::htcondor::config::KnobValues;
use crate::measure::sample::Sample;
use crate::os;
use crate::os::units::MIB;

const MAX_LINE_BYTES: u64 = 16 * MIB;
const DEMO: &[u8] = include_bytes!("../../../../assets/demo.jsonl");
const CHANGED_WHILE_OPEN: &str =
    "the recording changed while it was open. Replay a copy of the file.";

/// What a recording is read from: a file, or the demo's bytes.
trait SeekableInput: Read + Seek + Send {}
impl<T: Read + Seek + Send> SeekableInput for T {}

/// Where one sample is in the file.
struct SamplePosition {
    time: f64,
    offset: u64,
    /// The offset of the knob values that applied when the sample was taken.
    knob_values_offset: u64,
}

/// A recording that is open for reading.
///
/// It keeps only the position of each sample, so that a long recording needs little memory.
pub struct Recording {
    input: BufReader<Box<dyn SeekableInput>>,
    positions: Vec<SamplePosition>,
    readable_length: u64,
    /// The schedd's counters from before the recording began.
    pub earlier: Vec<Counters>,
    /// Whether the last line cannot be read and was skipped, as after a crash.
    pub has_incomplete_last_line: bool,
}

impl Recording {
    /// Opens the recording that is built into the program.
    pub fn demo() -> Result<Self> {
        Self::index(Cursor::new(DEMO))
    }

    /// Opens a recording and checks all its lines. It must have at least one sample.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_file(path).with_context(|| format!("cannot replay {}", path.display()))
    }

    /// Lists the time of each sample, from the oldest to the newest.
    pub fn times(&self) -> Vec<f64> {
        self.positions
            .iter()
            .map(|position| position.time)
            .collect()
    }

    /// Reads the samples at `indexes`, of which there must be one or more.
    pub fn samples(&mut self, indexes: Range<usize>) -> Result<Vec<RecordedSample>> {
        let mut knob_values = Arc::new(self.knob_values(indexes.start)?);
        let mut samples = Vec::new();
        for index in indexes {
            if self.knob_values_change_at(index) {
                knob_values = Arc::new(self.knob_values(index)?);
            }
            samples.push(RecordedSample {
                sample: self.sample(index)?,
                knob_values: knob_values.clone(),
            });
        }
        Ok(samples)
    }

    /// Reads the sample at `index`.
    pub fn sample(&mut self, index: usize) -> Result<Sample> {
        let offset = self.position(index)?.offset;
        match self.record_at(offset)? {
            RecordingLine::Sample(sample) => Ok(*sample),
            _ => bail!(CHANGED_WHILE_OPEN),
        }
    }

    /// Reads the knob values that applied to the sample at `index`.
    pub fn knob_values(&mut self, index: usize) -> Result<KnobValues> {
        let offset = self.position(index)?.knob_values_offset;
        match self.record_at(offset)? {
            RecordingLine::Settings(knob_values) => Ok(knob_values),
            _ => bail!(CHANGED_WHILE_OPEN),
        }
    }

    /// Tells whether new knob values were recorded just before the sample at `index`. That is
    /// always so for the first sample.
    fn knob_values_change_at(&self, index: usize) -> bool {
        let offset_at = |index: usize| Some(self.positions.get(index)?.knob_values_offset);
        let previous_offset = index.checked_sub(1).and_then(offset_at);
        offset_at(index) != previous_offset
    }

    pub(super) fn last_time(&self) -> Option<f64> {
        Some(self.positions.last()?.time)
    }

    /// Returns the number of bytes up to the end of the last record that can be read.
    pub(super) fn readable_length(&self) -> u64 {
        self.readable_length
    }

    /// Reads through the whole input once, and notes the position of each sample.
    pub(super) fn index(input: impl Read + Seek + Send + 'static) -> Result<Self> {
        let mut recording = Self {
            input: BufReader::new(Box::new(input)),
            positions: Vec::new(),
            readable_length: 0,
            earlier: Vec::new(),
            has_incomplete_last_line: false,
        };

        let header = recording.read_line()?;
        check_header(&header)?;
        recording.readable_length = header.len() as u64;

        recording.index_records()?;
        Ok(recording)
    }

    fn open_file(path: &Path) -> Result<Self> {
        let recording = Self::index(os::files::open_regular(path)?)?;
        ensure!(
            !recording.positions.is_empty(),
            "the recording has no samples. Make a new one with `condor-tune record FILE`."
        );
        Ok(recording)
    }

    /// Reads the lines after the header. Only the last of them may be unreadable.
    fn index_records(&mut self) -> Result<()> {
        let mut knob_values_offset = None;
        for line_number in 2_u64.. {
            let line = self.read_line()?;
            if line.is_empty() {
                break;
            }

            let offset = self.readable_length;
            if !line.trim_ascii().is_empty() {
                match serde_json::from_slice(&line) {
                    Ok(RecordingLine::Settings(_)) => knob_values_offset = Some(offset),
                    Ok(RecordingLine::Earlier(earlier)) => self.earlier = earlier,
                    Ok(RecordingLine::Sample(sample)) => {
                        let Some(knob_values_offset) = knob_values_offset else {
                            bail!(
                                "line {line_number} is a sample with no settings before it. \
                                 Delete the samples before the first settings line to replay the \
                                 rest."
                            );
                        };
                        let position = SamplePosition {
                            time: sample.time,
                            offset,
                            knob_values_offset,
                        };
                        self.add_position(position, line_number)?;
                    }
                    Err(error) => {
                        ensure!(
                            self.is_at_end()?,
                            "line {line_number} is damaged ({error}). Delete that line to replay \
                             the rest."
                        );
                        self.has_incomplete_last_line = true;
                        break;
                    }
                }
            }
            self.readable_length += line.len() as u64;
        }
        Ok(())
    }

    fn add_position(&mut self, position: SamplePosition, line_number: u64) -> Result<()> {
        let is_in_order = self.last_time().is_none_or(|last| last <= position.time);
        ensure!(
            is_in_order,
            "line {line_number} goes back in time. Delete the samples that are out of order to \
             replay the rest."
        );
        self.positions.push(position);
        Ok(())
    }

    fn position(&self, index: usize) -> Result<&SamplePosition> {
        self.positions
            .get(index)
            .context("the recording has no such sample")
    }

    fn record_at(&mut self, offset: u64) -> Result<RecordingLine> {
        self.input.seek(SeekFrom::Start(offset))?;
        let line = self.read_line()?;
        Ok(serde_json::from_slice(&line)?)
    }

    /// Reads the next line with its newline. The result is empty at the end of the input.
    fn read_line(&mut self) -> io::Result<Vec<u8>> {
        let mut line = Vec::new();
        let mut limited = self.input.by_ref().take(MAX_LINE_BYTES);
        limited.read_until(b'\n', &mut line)?;
        Ok(line)
    }

    fn is_at_end(&mut self) -> io::Result<bool> {
        Ok(self.input.fill_buf()?.is_empty())
    }
}

/// Fails unless `line` is the header of a recording in the format that this version reads.
fn check_header(line: &[u8]) -> Result<()> {
    let format = match serde_json::from_slice::<Header>(line) {
        Ok(header) if header.kind == KIND => header.format,
        _ => bail!("the file is not a recording. Make one with `condor-tune record FILE`."),
    };
    ensure!(
        format == FORMAT,
        "the recording has format {format}, and this version reads format {FORMAT}. Upgrade \
         condor-tune."
    );
    Ok(())
}
