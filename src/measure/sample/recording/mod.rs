//! Recordings: a line of JSON for the header, and one for each record.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::Sample;
use crate::htcondor::Counters;
use crate::htcondor::config::KnobValues;
use crate::os;
use crate::os::units::MIB;

const FORMAT: u32 = 1;
const KIND: &str = "condor-tune recording";
const LONGEST_RECORD: u64 = 16 * MIB;
const DEMO: &[u8] = include_bytes!("../../../../assets/demo.jsonl");

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    kind: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Record {
    /// In force for the samples that follow.
    Settings(KnobValues),
    /// From the schedd's own history file.
    Earlier(Vec<Counters>),
    Sample(Box<Sample>),
}

pub struct Writer(File);

impl Writer {
    /// Never replaces a file. Only its owner may read it, since it names users and their paths.
    pub fn create(path: &Path) -> Result<Self> {
        let created = OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(path);
        let mut writer = Self(created.map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => {
                anyhow::anyhow!(
                    "{} exists already. Remove it, or name another file.",
                    path.display()
                )
            }
            _ => anyhow::anyhow!("cannot create {}: {error}", path.display()),
        })?);
        writer.line(&Header {
            format: FORMAT,
            kind: KIND.to_owned(),
        })?;
        Ok(writer)
    }

    /// Goes on with a recording that is smaller than `limit`. Only a full one is renamed to
    /// `path.1`.
    pub fn rotate(path: &Path, limit: u64) -> Result<Self> {
        let older = path.with_added_extension("1");
        for file in [path, &older] {
            refuse_a_stranger(file)?;
        }
        let Ok(about) = path.symlink_metadata() else {
            return Self::create(path);
        };
        let whole_lines = (about.len() < limit).then(|| length_to_go_on_from(path));
        match whole_lines {
            Some(Some(length)) => return Self::resume(path, length),
            // Someone may still get samples out of it, so it neither goes nor pushes out the last
            // full one.
            Some(None) => rename(path, &free_name(path))?,
            None => rename(path, &older)?,
        }
        Self::create(path)
    }

    /// Cuts off the part of a line that a crash has left after the first `length` bytes.
    fn resume(path: &Path, length: u64) -> Result<Self> {
        let opened = OpenOptions::new()
            .append(true)
            .custom_flags(nix::libc::O_NOFOLLOW)
            .open(path);
        let file = opened.and_then(|file| file.set_len(length).map(|()| file));
        let mut writer = Self(file.with_context(|| format!("cannot write to {}", path.display()))?);
        if length == 0 {
            writer.line(&Header {
                format: FORMAT,
                kind: KIND.to_owned(),
            })?;
        } else if os::files::read_tail(path, 1)? != "\n" {
            writer
                .0
                .write_all(b"\n")
                .context("cannot write the recording")?;
        }
        Ok(writer)
    }

    pub fn size(&self) -> u64 {
        self.0.metadata().map_or(0, |file| file.len())
    }

    pub fn append(&mut self, record: &Record) -> Result<()> {
        self.line(record)
    }

    fn line(&mut self, value: &impl Serialize) -> Result<()> {
        let mut line = serde_json::to_vec(value)?;
        line.push(b'\n');
        self.0
            .write_all(&line)
            .context("cannot write the recording")
    }
}

fn refuse_a_stranger(file: &Path) -> Result<()> {
    let Ok(about) = file.symlink_metadata() else {
        return Ok(());
    };
    let mut start = Vec::new();
    let _ = os::files::open_plain(file).and_then(|file| file.take(60).read_to_end(&mut start));
    let is_ours =
        about.is_file() && (about.len() == 0 || String::from_utf8_lossy(&start).contains(KIND));
    ensure!(
        is_ours,
        "{} exists, and is not a recording. Name another file.",
        file.display()
    );
    Ok(())
}

/// The length of its records, if more can follow them.
fn length_to_go_on_from(path: &Path) -> Option<u64> {
    let file = os::files::open_plain(path).ok()?;
    if file.metadata().ok()?.len() == 0 {
        return Some(0);
    }
    let recording = Recording::index(Box::new(file)).ok()?;
    // A whole line that cannot be read is not what a crash leaves.
    let is_damaged = recording.ends_torn && os::files::read_tail(path, 1).ok()? == "\n";
    let is_in_the_past = recording
        .frames
        .last()
        .is_none_or(|last| last.time < os::now());
    (!is_damaged && is_in_the_past).then_some(recording.length)
}

fn free_name(path: &Path) -> PathBuf {
    let mut names = (1_u32..).map(|number| path.with_added_extension(format!("kept-{number}")));
    names
        .find(|name| name.symlink_metadata().is_err())
        .unwrap_or_default()
}

fn rename(from: &Path, to: &Path) -> Result<()> {
    std::fs::rename(from, to)
        .with_context(|| format!("cannot rename {} to {}", from.display(), to.display()))
}

trait Source: Read + Seek + Send {}
impl<T: Read + Seek + Send> Source for T {}

/// Where a sample lies, and the settings that it was taken under.
struct Frame {
    time: f64,
    offset: u64,
    knob_values: u64,
}

/// Holds only an index, so that a long recording needs little memory.
pub struct Recording {
    source: BufReader<Box<dyn Source>>,
    frames: Vec<Frame>,
    /// Up to the end of the last record that can be read.
    length: u64,
    pub earlier: Vec<Counters>,
    pub ends_torn: bool,
}

impl Recording {
    pub fn demo() -> Result<Self> {
        Self::index(Box::new(Cursor::new(DEMO)))
    }

    pub fn open(path: &Path) -> Result<Self> {
        let file = os::files::open_plain(path).map_err(anyhow::Error::from);
        let recording = file
            .and_then(|file| Self::index(Box::new(file)))
            .and_then(|recording| {
                ensure!(!recording.frames.is_empty(), "it holds no samples");
                Ok(recording)
            });
        recording.with_context(|| format!("cannot replay {}", path.display()))
    }

    fn index(source: Box<dyn Source>) -> Result<Self> {
        let mut recording = Self {
            source: BufReader::new(source),
            frames: Vec::new(),
            length: 0,
            earlier: Vec::new(),
            ends_torn: false,
        };
        let first = recording.read_line()?;
        match serde_json::from_slice::<Header>(&first)
            .ok()
            .filter(|header| header.kind == KIND)
        {
            None => bail!("it is not a recording. Make one with `condor-tune record FILE`."),
            Some(Header { format: FORMAT, .. }) => {}
            Some(Header { format, .. }) => {
                bail!(
                    "it has format {format}, and this version reads {FORMAT}. Upgrade condor-tune."
                )
            }
        }
        let (mut offset, mut knob_values) = (first.len() as u64, None);
        for number in 2.. {
            let line = recording.read_line()?;
            match serde_json::from_slice(&line) {
                _ if line.is_empty() => break,
                _ if line.trim_ascii().is_empty() => {}
                Ok(Record::Settings(_)) => knob_values = Some(offset),
                Ok(Record::Earlier(earlier)) => recording.earlier = earlier,
                Ok(Record::Sample(sample)) => {
                    let knob_values = knob_values.with_context(|| {
                        format!("line {number} is a sample with no settings before it")
                    })?;
                    ensure!(
                        recording
                            .frames
                            .last()
                            .is_none_or(|last| last.time <= sample.time),
                        "line {number} goes back in time"
                    );
                    recording.frames.push(Frame {
                        time: sample.time,
                        offset,
                        knob_values,
                    });
                }
                Err(_) if recording.source.fill_buf()?.is_empty() => {
                    recording.ends_torn = true;
                    break;
                }
                Err(error) => bail!(
                    "line {number} is damaged ({error}). Delete that line to replay the rest."
                ),
            }
            offset += line.len() as u64;
        }
        recording.length = offset;
        Ok(recording)
    }

    fn read_line(&mut self) -> io::Result<Vec<u8>> {
        let mut line = Vec::new();
        self.source
            .by_ref()
            .take(LONGEST_RECORD)
            .read_until(b'\n', &mut line)
            .map(|_| line)
    }

    /// The time of each sample. There is at least one.
    pub fn times(&self) -> Vec<f64> {
        self.frames.iter().map(|frame| frame.time).collect()
    }

    pub fn sample(&mut self, index: usize) -> Result<Sample> {
        match self.record_at(self.frames.get(index).map(|frame| frame.offset))? {
            Record::Sample(sample) => Ok(*sample),
            _ => bail!("the recording changed while it was open"),
        }
    }

    pub fn knob_values(&mut self, index: usize) -> Result<KnobValues> {
        match self.record_at(self.frames.get(index).map(|frame| frame.knob_values))? {
            Record::Settings(knob_values) => Ok(knob_values),
            _ => bail!("the recording changed while it was open"),
        }
    }

    pub fn settings_change_at(&self, index: usize) -> bool {
        let knob_values = |index: usize| self.frames.get(index).map(|frame| frame.knob_values);
        index.checked_sub(1).and_then(knob_values) != knob_values(index)
    }

    fn record_at(&mut self, offset: Option<u64>) -> Result<Record> {
        self.source.seek(SeekFrom::Start(
            offset.context("the recording has no such sample")?,
        ))?;
        Ok(serde_json::from_slice(&self.read_line()?)?)
    }
}
