//! Finding a queue with jobs in a place that no schedd of this config looks at any more.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Placement, is_queue_log, is_same};
use crate::htcondor::config::{Config, Expander};
use crate::htcondor::queue_log::scan::Scan;
use crate::htcondor::site::DISK_TIMEOUT;
use crate::htcondor::{knob, queue_log};
use crate::os::host::process;
use crate::os::units::MIB;
use crate::os::{background, files};

const USUAL_NAME: &str = "job_queue.log";
const MAX_CANDIDATES: usize = 50;

#[derive(Clone, Debug, PartialEq)]
pub struct LeftBehind {
    pub log: PathBuf,
    /// Unknown if the log is too long to read at once.
    pub jobs: Option<usize>,
    pub kinship: Kinship,
    /// Whether its folder was a SPOOL.
    pub is_in_a_spool: bool,
}

/// What it is to the queue that the config names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kinship {
    /// Another queue, or a later state of this one. It holds jobs that the schedd lacks.
    HasOtherJobs,
    /// The same queue, with no later submit.
    OlderCopy,
    /// The same queue, but one of the two is too long to compare.
    Copy,
}

impl LeftBehind {
    /// `earlier` are the logs that the change history knows of, and `current` is the one that the
    /// config names.
    pub fn find(config: &Config, current: &Path, earlier: &[PathBuf]) -> Vec<Self> {
        let mut in_use: Vec<PathBuf> = vec![current.to_owned()];
        if let Ok(placement) = Placement::of(config, &[]) {
            in_use.extend(placement.queue_logs().map(Path::to_owned));
        }
        let mut found: Vec<Self> = Vec::new();
        for log in earlier
            .iter()
            .cloned()
            .chain(places_in_the_config(config))
            .take(MAX_CANDIDATES)
        {
            if in_use.contains(&log) || !holds_a_queue(&log) {
                continue;
            }
            if in_use.iter().any(|used| is_same(used, &log)) || is_open(&log) {
                continue;
            }
            found.extend(Self::examine(&log, current));
            in_use.push(log);
        }
        found
    }

    fn examine(log: &Path, current: &Path) -> Option<Self> {
        let theirs = scan(log);
        let jobs = theirs.as_ref().map(|scan| scan.jobs);
        if jobs == Some(0) {
            return None;
        }
        let kinship = if birth(log) != birth(current) {
            Kinship::HasOtherJobs
        } else {
            match theirs.and_then(|theirs| Some(theirs.next_cluster > scan(current)?.next_cluster))
            {
                Some(true) => Kinship::HasOtherJobs,
                Some(false) => Kinship::OlderCopy,
                None => Kinship::Copy,
            }
        };
        let is_in_a_spool = log.with_file_name("spool_version").exists();
        Some(Self {
            log: log.to_owned(),
            jobs,
            kinship,
            is_in_a_spool,
        })
    }
}

fn birth(log: &Path) -> Option<String> {
    let log = log.to_owned();
    background::with_timeout(DISK_TIMEOUT / 4, move || queue_log::birth(&log)).flatten()
}

fn holds_a_queue(log: &Path) -> bool {
    birth(log).is_some()
}

fn scan(log: &Path) -> Option<Scan> {
    let log = log.to_owned();
    let is_short = |log: &Path| log.metadata().is_ok_and(|file| file.len() <= 64 * MIB);
    background::with_timeout(4 * DISK_TIMEOUT, move || {
        is_short(&log).then(|| Scan::of_file(&log, None).ok())?
    })
    .flatten()
}

/// By any schedd of this host, whatever config it was started with.
fn is_open(log: &Path) -> bool {
    let log = log.to_owned();
    let look = move || {
        let mut open = process::daemons("condor_schedd")
            .into_iter()
            .filter_map(queue_log::opened_by);
        open.any(|open| is_queue_log(&open, &log))
    };
    background::with_timeout(DISK_TIMEOUT, look).unwrap_or(false)
}

/// HTCondor's defaults, and what any line says or once said: overridden, commented out, or in a
/// file that is not read.
fn places_in_the_config(config: &Config) -> BTreeSet<PathBuf> {
    let in_folders = config
        .folders
        .iter()
        .flat_map(|folder| fs::read_dir(folder).into_iter().flatten().flatten());
    let mut sources: BTreeSet<PathBuf> = in_folders.map(|entry| entry.path()).collect();
    sources.extend(config.files.iter().map(|file| file.to_path_buf()));
    let mut text = "SPOOL = $(SPOOL)\nLOCAL_DIR = $(LOCAL_DIR)\n".to_owned();
    for source in sources {
        text += &String::from_utf8_lossy(&files::read(&source, MIB).unwrap_or_default());
        text.push('\n');
    }
    let mut expander = Expander::hopeful(config);
    let logs = text.lines().filter_map(|line| {
        let (name, value) = line.trim_start_matches(['#', ' ', '\t']).split_once('=')?;
        let name = name.trim().to_ascii_uppercase();
        if !knob::places_the_queue(&name) {
            return None;
        }
        let path = PathBuf::from(expander.text(value.trim()).ok()?);
        Some(match knob::base_name(&name) {
            name if name == knob::JOB_QUEUE_LOG => path,
            name if name == knob::SPOOL => path.join(USUAL_NAME),
            _ => path.join("spool").join(USUAL_NAME),
        })
    });
    logs.filter(|log| log.is_absolute()).collect()
}
