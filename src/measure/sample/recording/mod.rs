//! The format of recordings: one line of JSON for the header, and then one for each record.

mod reader;
mod writer;

use std::sync::Arc;

pub use reader::Recording;
use serde::{Deserialize, Serialize};
pub use writer::RecordingWriter;

use super::Sample;
use crate::htcondor::Counters;
use crate::htcondor::config::KnobValues;

/// The version of the format that is written and read.
const FORMAT: u32 = 1;
/// The words in the header that mark a file as a recording.
const KIND: &str = "condor-tune recording";

/// Only the owner may read a recording, because it names users and their paths.
pub const FILE_MODE: u32 = 0o600;

/// A sample, with the knob values that it was taken under.
#[derive(Clone)]
pub struct RecordedSample {
    pub sample: Sample,
    pub knob_values: Arc<KnobValues>,
}

/// The first line of a recording.
#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    kind: String,
}

/// One line of a recording after its header.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RecordingLine {
    /// The knobs' values for the samples that follow.
    Settings(KnobValues),
    /// The schedd's counters from before the recording began, from `SCHEDD_DAEMON_HISTORY`.
    Earlier(Vec<Counters>),
    Sample(Box<Sample>),
}
