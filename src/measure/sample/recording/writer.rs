//! Writing a recording, and rotating it when it is full.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::{FILE_MODE, FORMAT, Header, KIND, Recording, RecordingLine};
use crate::os;

/// The header has [`KIND`] within this many bytes from the start of the file.
const MAX_HEADER_BYTES: u64 = 60;

/// A recording that is open for appending.
pub struct RecordingWriter {
    file: File,
}

impl RecordingWriter {
    /// Starts a new recording. It never replaces an existing file.
    pub fn create(path: &Path) -> Result<Self> {
        let created = OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(FILE_MODE)
            .open(path);
        let file = match created {
            Ok(file) => file,
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => bail!(
                "{} exists already. Remove it, or name another file.",
                path.display()
            ),
            Err(error) => bail!(
                "cannot create {}: {error}. Name a file in a directory that you can write to.",
                path.display()
            ),
        };

        let mut writer = Self { file };
        writer.write_header()?;
        Ok(writer)
    }

    /// Continues the recording at `path`, or starts a new one there.
    ///
    /// A recording of `limit` bytes or more is first renamed to `path.1`. A smaller one that cannot
    /// be continued is renamed to `path.kept-N`.
    pub fn rotate(path: &Path, limit: u64) -> Result<Self> {
        let rotated = path.with_added_extension("1");
        ensure_absent_or_recording(path)?;
        ensure_absent_or_recording(&rotated)?;

        let Ok(metadata) = path.symlink_metadata() else {
            return Self::create(path);
        };
        if metadata.len() >= limit {
            rename(path, &rotated)?;
            return Self::create(path);
        }
        if let Some(length) = resumable_length(path) {
            return Self::resume(path, length);
        }

        // Someone may still get samples out of this file, so it is kept. It must not replace the
        // last full recording either.
        rename(path, &unused_name(path))?;
        Self::create(path)
    }

    /// Returns the size of the file in bytes, or 0 if that cannot be read.
    pub fn size(&self) -> u64 {
        self.file.metadata().map_or(0, |metadata| metadata.len())
    }

    pub fn append(&mut self, record: &RecordingLine) -> Result<()> {
        self.write_line(record)
    }

    /// Continues a recording after its first `length` bytes. That cuts off the incomplete line that
    /// a crash may have left.
    fn resume(path: &Path, length: u64) -> Result<Self> {
        let file = open_truncated(path, length)
            .with_context(|| format!("cannot write to {}", path.display()))?;

        let mut writer = Self { file };
        if length == 0 {
            writer.write_header()?;
        } else if !ends_with_newline(path)? {
            writer.write_bytes(b"\n")?;
        }
        Ok(writer)
    }

    fn write_header(&mut self) -> Result<()> {
        self.write_line(&Header {
            format: FORMAT,
            kind: KIND.to_owned(),
        })
    }

    fn write_line(&mut self, value: &impl Serialize) -> Result<()> {
        let mut line = serde_json::to_vec(value)?;
        line.push(b'\n');
        self.write_bytes(&line)
    }

    fn write_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.file
            .write_all(bytes)
            .context("cannot write the recording")
    }
}

/// Opens a file for appending, and cuts it to `length` bytes. It refuses a symlink.
fn open_truncated(path: &Path, length: u64) -> io::Result<File> {
    let file = OpenOptions::new()
        .append(true)
        .custom_flags(nix::libc::O_NOFOLLOW)
        .open(path)?;
    file.set_len(length)?;
    Ok(file)
}

/// Fails if something other than a recording or an empty file is at `path`, because rotation would
/// move or replace it.
fn ensure_absent_or_recording(path: &Path) -> Result<()> {
    let Ok(metadata) = path.symlink_metadata() else {
        return Ok(());
    };

    let has_header = starts_with_header(path);
    let is_empty = metadata.len() == 0;
    ensure!(
        metadata.is_file() && (is_empty || has_header),
        "{} exists, and is not a recording. Name another file.",
        path.display()
    );
    Ok(())
}

fn starts_with_header(path: &Path) -> bool {
    let Ok(file) = os::files::open_regular(path) else {
        return false;
    };
    let mut start = Vec::new();
    // After an error, the bytes that were read until then decide.
    let _ = file.take(MAX_HEADER_BYTES).read_to_end(&mut start);
    String::from_utf8_lossy(&start).contains(KIND)
}

/// Returns the length of a recording's complete records, if more records can follow them.
///
/// They cannot if the file is damaged, has another format, or has a sample from the future.
fn resumable_length(path: &Path) -> Option<u64> {
    let file = os::files::open_regular(path).ok()?;
    if file.metadata().ok()?.len() == 0 {
        return Some(0);
    }

    let recording = Recording::index(file).ok()?;
    // A crash leaves a line without its newline. A whole line that cannot be read is damage.
    let is_damaged = recording.has_incomplete_last_line && ends_with_newline(path).ok()?;
    let is_in_the_past = recording.last_time().is_none_or(|time| time < os::now());
    if is_damaged || !is_in_the_past {
        return None;
    }
    Some(recording.readable_length())
}

fn ends_with_newline(path: &Path) -> io::Result<bool> {
    Ok(os::files::read_tail(path, 1)? == "\n")
}

/// Finds the first of `path.kept-1`, `path.kept-2` and so on that does not exist.
fn unused_name(path: &Path) -> PathBuf {
    let mut number = 1_u32;
    loop {
        let name = path.with_added_extension(format!("kept-{number}"));
        if name.symlink_metadata().is_err() {
            return name;
        }
        number += 1;
    }
}

fn rename(from: &Path, to: &Path) -> Result<()> {
    std::fs::rename(from, to)
        .with_context(|| format!("cannot rename {} to {}", from.display(), to.display()))
}
