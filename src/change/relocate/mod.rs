//! Changes that stop the schedd: moving its queue log or its spool, or only restarting it.

mod checks;
mod daemons;
mod journal;
mod lookout;
mod procedure;
mod transfer;
mod way_back;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub use checks::Inspection;
pub use daemons::Daemons;
pub use journal::Journal;
pub use lookout::is_queue_log;
pub use procedure::{Conclusion, Ending, Procedure};
use serde::{Deserialize, Serialize};

use crate::config::Settings;

/// Where a schedd keeps its jobs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Places {
    pub spool: PathBuf,
    pub queue_log: PathBuf,
}

impl Places {
    pub fn of(settings: &Settings) -> Result<Self> {
        let tidy = |path: PathBuf| path.components().collect();
        let known = settings.path("SPOOL").zip(settings.queue_log());
        let (spool, queue_log) =
            known.context("cannot tell where the queue is. See `condor-tune config SPOOL JOB_QUEUE_LOG`")?;
        Ok(Self { spool: tidy(spool), queue_log: tidy(queue_log) })
    }

    /// A schedd writes this file at its first start.
    fn has_a_used_spool(&self) -> bool {
        self.spool.join("spool_version").exists()
    }
}

/// With the same places on both sides, it is a plain restart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Relocation {
    pub from: Places,
    pub to: Places,
    /// The schedd's name in DAEMON_LIST.
    pub schedd: String,
    /// The daemons to stop and start again. Those that are not running stay so.
    pub stops: Vec<String>,
}

impl Relocation {
    pub fn moves_spool(&self) -> bool {
        self.from.spool != self.to.spool
    }

    pub fn moves_log(&self) -> bool {
        self.from.queue_log != self.to.queue_log
    }

    fn stops_the_schedd(&self) -> bool {
        self.stops.contains(&self.schedd)
    }

    /// Each knob that changes, with its old and new path.
    pub fn moves(&self) -> impl Iterator<Item = (&'static str, &Path, &Path)> {
        let all =
            [("SPOOL", &self.from.spool, &self.to.spool), ("JOB_QUEUE_LOG", &self.from.queue_log, &self.to.queue_log)];
        all.into_iter().filter(|(_, from, to)| from != to).map(|(knob, from, to)| (knob, &**from, &**to))
    }
}
