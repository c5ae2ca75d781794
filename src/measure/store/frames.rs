//! Lines of JSON in zstd frames. Each frame has a checksum, and can be read without the others.

use std::fs::File;
use std::io::{self, Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;
use zstd::{Decoder, Encoder};

use crate::os::units::MIB;

const COMPRESSION_LEVEL: i32 = 6;
/// The encoder looks back 2^18 bytes, which is a whole frame of samples and takes little memory.
const WINDOW_LOG: u32 = 18;
/// The bytes that every frame starts with.
const FRAME_START: [u8; 4] = zstd::zstd_safe::MAGICNUMBER.to_le_bytes();
/// No more text than this is taken out of one file.
const MAX_TEXT_BYTES: u64 = 256 * MIB;

/// A frame that is being appended to a file.
pub struct FrameWriter(Encoder<'static, File>);

impl FrameWriter {
    pub fn start(file: &File) -> io::Result<Self> {
        Ok(Self(encoder(file.try_clone()?)?))
    }

    /// Writes one line through to the file, so that readers see it and a kill does not lose it.
    pub fn append(&mut self, record: &impl Serialize) -> io::Result<()> {
        self.0.write_all(&line_of(record)?)?;
        self.0.flush()
    }

    pub fn finish(self) -> io::Result<()> {
        self.0.finish().map(drop)
    }
}

/// Compresses `records` into a single frame.
pub fn compress<T: Serialize>(records: &[T]) -> io::Result<Vec<u8>> {
    let mut encoder = encoder(Vec::new())?;
    for record in records {
        encoder.write_all(&line_of(record)?)?;
    }
    encoder.finish()
}

fn encoder<W: Write>(output: W) -> io::Result<Encoder<'static, W>> {
    let mut encoder = Encoder::new(output, COMPRESSION_LEVEL)?;
    encoder.window_log(WINDOW_LOG)?;
    encoder.include_checksum(true)?;
    Ok(encoder)
}

fn line_of(record: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(record)?;
    line.push(b'\n');
    Ok(line)
}

/// The lines that could be read from a file of frames.
#[derive(Default)]
pub struct Lines {
    text: Vec<u8>,
    /// Whether a frame had to be left out.
    pub is_damaged: bool,
    /// Whether the last frame has no end, as while it is written or after a kill.
    pub is_unfinished: bool,
}

impl Lines {
    pub fn decompress(mut bytes: &[u8]) -> Self {
        let mut lines = Self::default();
        while !bytes.is_empty() {
            let length_before = lines.text.len();
            let error = match lines.add_frame(bytes) {
                Ok(rest) => {
                    bytes = rest;
                    continue;
                }
                Err(error) => error,
            };

            bytes = from_next_frame(bytes);
            if error.kind() == io::ErrorKind::UnexpectedEof && bytes.is_empty() {
                lines.is_unfinished = true;
            } else {
                lines.is_damaged = true;
                lines.text.truncate(length_before);
            }
        }
        lines
    }

    /// Adds the text of the frame at the start of `bytes`, and returns what follows the frame.
    fn add_frame<'a>(&mut self, bytes: &'a [u8]) -> io::Result<&'a [u8]> {
        let room = MAX_TEXT_BYTES.saturating_sub(self.text.len() as u64);
        let mut decoder = Decoder::with_buffer(bytes)?.single_frame();
        let length = decoder.by_ref().take(room).read_to_end(&mut self.text)?;
        if length as u64 == room {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(decoder.finish())
    }

    /// Parses each line, and leaves out one that was cut off.
    pub fn records<T: DeserializeOwned>(&self) -> impl DoubleEndedIterator<Item = T> {
        self.text
            .split(|byte| *byte == b'\n')
            .filter_map(|line| serde_json::from_slice(line).ok())
    }
}

/// Skips the frame at the start of `bytes`, without trusting anything in it.
fn from_next_frame(bytes: &[u8]) -> &[u8] {
    let rest = &bytes[1..];
    let position = rest.array_windows().position(|start| *start == FRAME_START);
    &rest[position.unwrap_or(rest.len())..]
}
