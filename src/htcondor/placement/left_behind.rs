//! Finding a queue with jobs at a path that no schedd of this config looks at any more.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Placement, SPOOL_VERSION_FILE, is_queue_log, is_same_file};
use crate::htcondor::config::{Config, Expander};
use crate::htcondor::queue_log::scan::QueueScan;
use crate::htcondor::site::{DISK_TIMEOUT, SHORT_DISK_TIMEOUT};
use crate::htcondor::{knob, queue_log};
use crate::os::host::process;
use crate::os::units::MIB;
use crate::os::{background, files};

const DEFAULT_LOG_NAME: &str = "job_queue.log";
const MAX_CANDIDATES: usize = 50;
/// A longer config file is not searched for paths.
const MAX_CONFIG_FILE_BYTES: u64 = MIB;
/// The jobs of a longer queue log are not counted.
const MAX_SCANNED_BYTES: u64 = 64 * MIB;
const SCAN_TIMEOUT: Duration = Duration::from_secs(8);

/// A queue log that may hold jobs, and that no schedd uses.
#[derive(Clone, Debug, PartialEq)]
pub struct LeftBehindQueue {
    pub log: PathBuf,
    /// The number of jobs, which is unknown if the log is too long to read at once.
    pub jobs: Option<usize>,
    pub relation: QueueRelation,
    /// The log's directory was once a SPOOL.
    pub is_in_a_spool: bool,
}

/// How a queue that was left behind relates to the queue that the config names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QueueRelation {
    /// Another queue, or a later state of this one. It holds jobs that the schedd lacks.
    HasOtherJobs,
    /// The same queue, with no later submit.
    OlderCopy,
    /// The same queue, but one of the two is too long to compare.
    Copy,
}

impl LeftBehindQueue {
    /// Searches for queues that were left behind.
    ///
    /// `current` is the log that the config names. The candidates are the `earlier` logs that the
    /// change history knows of, and every path that the config files mention.
    pub fn find(config: &Config, current: &Path, earlier: &[PathBuf]) -> Vec<Self> {
        // The logs that are in use, and later also those that have been examined.
        let mut known_logs = vec![current.to_owned()];
        if let Ok(placement) = Placement::of(config, &[]) {
            known_logs.extend(placement.queue_logs().map(Path::to_owned));
        }

        let candidates = earlier.iter().cloned().chain(logs_mentioned_in(config));
        let mut found = Vec::new();
        for log in candidates.take(MAX_CANDIDATES) {
            if known_logs.contains(&log) || !holds_a_queue(&log) {
                continue;
            }
            let is_known = known_logs.iter().any(|known| is_same_file(known, &log));
            if is_known || is_open_in_a_schedd(&log) {
                continue;
            }

            if let Some(queue) = Self::examine(&log, current) {
                found.push(queue);
            }
            known_logs.push(log);
        }
        found
    }

    /// Describes the queue in `log`, unless it is known to be empty.
    fn examine(log: &Path, current: &Path) -> Option<Self> {
        let scan = scan_if_short(log);
        let jobs = scan.as_ref().map(|scan| scan.jobs);
        if jobs == Some(0) {
            return None;
        }

        Some(Self {
            log: log.to_owned(),
            jobs,
            relation: compare_queues(log, scan.as_ref(), current),
            is_in_a_spool: log.with_file_name(SPOOL_VERSION_FILE).exists(),
        })
    }
}

/// Works out how the queue in `log`, which `scan` sums up, relates to the one in `current`.
fn compare_queues(log: &Path, scan: Option<&QueueScan>, current: &Path) -> QueueRelation {
    if creation_time_of(log) != creation_time_of(current) {
        return QueueRelation::HasOtherJobs;
    }

    let Some(scan) = scan else {
        return QueueRelation::Copy;
    };
    let Some(current_scan) = scan_if_short(current) else {
        return QueueRelation::Copy;
    };
    if scan.next_cluster > current_scan.next_cluster {
        QueueRelation::HasOtherJobs
    } else {
        QueueRelation::OlderCopy
    }
}

/// Reads when the queue in `log` was created, without waiting long for a dead mount.
fn creation_time_of(log: &Path) -> Option<String> {
    let log = log.to_owned();
    background::with_timeout(SHORT_DISK_TIMEOUT, move || queue_log::creation_time(&log)).flatten()
}

fn holds_a_queue(log: &Path) -> bool {
    creation_time_of(log).is_some()
}

/// Sums up a queue log, unless it is too long or its mount does not answer in time.
fn scan_if_short(log: &Path) -> Option<QueueScan> {
    let log = log.to_owned();
    let scan = move || {
        if log.metadata().ok()?.len() > MAX_SCANNED_BYTES {
            return None;
        }
        QueueScan::of_file(&log, None).ok()
    };
    background::with_timeout(SCAN_TIMEOUT, scan).flatten()
}

/// Tells whether any schedd of this host has `log` open, whatever config it was started with.
fn is_open_in_a_schedd(log: &Path) -> bool {
    let log = log.to_owned();
    let search = move || {
        process::daemons("condor_schedd")
            .into_iter()
            .filter_map(queue_log::opened_by)
            .any(|open| is_queue_log(&open, &log))
    };
    background::with_timeout(DISK_TIMEOUT, search).unwrap_or(false)
}

/// Lists the queue logs that HTCondor's defaults lead to, and those that any line leads to. A line
/// counts even if it is overridden, commented out, or in a file that is not read.
fn logs_mentioned_in(config: &Config) -> BTreeSet<PathBuf> {
    // These two lines stand for the defaults.
    let mut text = "SPOOL = $(SPOOL)\nLOCAL_DIR = $(LOCAL_DIR)\n".to_owned();
    for file in read_and_unread_files(config) {
        let bytes = files::read(&file, MAX_CONFIG_FILE_BYTES).unwrap_or_default();
        text.push_str(&String::from_utf8_lossy(&bytes));
        text.push('\n');
    }

    let mut expander = Expander::best_guess(config);
    text.lines()
        .filter_map(|line| log_implied_by(line, &mut expander))
        .filter(|log| log.is_absolute())
        .collect()
}

/// Lists the files that the config was read from, and all others in its directories.
fn read_and_unread_files(config: &Config) -> BTreeSet<PathBuf> {
    let mut files = BTreeSet::new();
    for dir in &config.local_dirs {
        if let Ok(entries) = fs::read_dir(dir) {
            files.extend(entries.flatten().map(|entry| entry.path()));
        }
    }
    files.extend(config.files.iter().map(|file| file.to_path_buf()));
    files
}

/// Returns the queue log that a line leads to, if the line sets where the queue is.
fn log_implied_by(line: &str, expander: &mut Expander) -> Option<PathBuf> {
    let uncommented = line.trim_start_matches(['#', ' ', '\t']);
    let (name, value) = uncommented.split_once('=')?;
    let name = name.trim().to_ascii_uppercase();
    if !knob::sets_queue_location(&name) {
        return None;
    }

    let path = PathBuf::from(expander.expand(value.trim()).ok()?);
    let base_name = knob::base_name(&name);
    if base_name == knob::JOB_QUEUE_LOG {
        Some(path)
    } else if base_name == knob::SPOOL {
        Some(path.join(DEFAULT_LOG_NAME))
    } else {
        // The remaining knob is LOCAL_DIR.
        Some(path.join("spool").join(DEFAULT_LOG_NAME))
    }
}
