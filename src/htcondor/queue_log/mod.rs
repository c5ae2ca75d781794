//! The schedd's queue log, `job_queue.log`.
//!
//! [`record`] parses its lines. [`jobs`] follows those as the log grows. [`scan`] sums up a whole
//! log before a move, and [`variety`] looks for what splits its jobs into autoclusters.

pub mod jobs;
pub mod record;
pub mod scan;
pub mod variety;

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use record::LogRecord;

use crate::os::files;
use crate::os::host::process::Identity;

/// No header of a queue log is longer.
const MAX_HEADER_BYTES: u64 = 200;

fn first_line(file: &Path) -> Option<String> {
    let mut reader = BufReader::new(files::open_regular(file).ok()?.take(MAX_HEADER_BYTES));
    let mut line = String::new();
    reader.read_line(&mut line).ok()?;
    Some(line)
}

/// Reads when the queue in this log was created. Two logs with the same answer hold the same queue.
pub fn creation_time(log: &Path) -> Option<String> {
    match LogRecord::parse(&first_line(log)?)? {
        LogRecord::Header { created } => created.map(str::to_owned),
        _ => None,
    }
}

/// Finds the queue log that a schedd has open, by the header of each open file. This hangs on a
/// dead mount.
pub fn opened_by(schedd: Identity) -> Option<PathBuf> {
    let mut files = schedd.descriptors().ok()?.files;
    // The likely ones go first, so that users' files on other mounts are seldom touched.
    files.sort_by_key(|file| !file.path.to_string_lossy().contains("job_queue"));

    let queue_log = files.into_iter().find(|file| has_header(&file.link))?;
    Some(queue_log.path)
}

/// Tells whether `file` is a regular file that starts as a queue log does.
fn has_header(file: &Path) -> bool {
    if !file.is_file() {
        return false;
    }
    let Some(line) = first_line(file) else {
        return false;
    };
    matches!(LogRecord::parse(&line), Some(LogRecord::Header { .. }))
}
