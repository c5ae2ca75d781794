//! The journal of a move: what the next run needs in order to finish or undo it, if this run is
//! killed.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::os::files;
use crate::os::tree::Stamp;
use crate::tune::change::history::JOURNAL_EXTENSION;
use crate::tune::change::relocation::Relocation;
use crate::tune::change::{BeforeAfter, History};

const FORMAT: u32 = 1;

/// The state of one move. It is stored beside the change's entry in the history until the move has
/// ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Journal {
    pub format: u32,
    /// The number of the change in the history.
    pub id: u64,
    /// The local name of the schedd, if it has one.
    pub local_name: Option<String>,
    /// The managed file. Whether it holds `before` or `after` tells whether the commit point was
    /// passed.
    pub file: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
    pub relocation: Relocation,
    /// The knobs whose values the schedd must confirm.
    pub knobs: Vec<String>,
    /// The creation time in the queue log's first record. It tells this queue from the empty one
    /// that a schedd creates when a disk is missing.
    ///
    /// `None` until the move has begun, and for a schedd that has never run.
    #[serde(rename = "birth")]
    pub queue_creation_time: Option<String>,
    #[serde(flatten)]
    pub stage: Stage,
    #[serde(rename = "taking_back")]
    pub direction: Direction,
}

/// The sizes and times of the original and of its copy, taken while the two were equal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamps {
    pub original: Stamp,
    pub copy: Stamp,
}

/// How far a move has got with the files.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredStage", into = "StoredStage")]
pub enum Stage {
    /// There is no complete copy yet. A restart copies nothing, so it goes from here straight to
    /// `Retiring`, without stamps.
    Begun,
    Copied(Stamps),
    /// The original is being retired, so only a new move can go back.
    Retiring(Option<Stamps>),
    /// As `Retiring`, but one schedd has used the original after it was copied, and another has
    /// used the copy.
    RetiringDiverged(Option<Stamps>),
}

/// Whether a move is the one that the admin asked for, or the move back after that one failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Option<String>", into = "Option<String>")]
pub enum Direction {
    Forward,
    Back { why: String },
}

/// Whether the managed file has been switched to its new content, which is the commit point of a
/// move.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Switch {
    NotMade,
    Made,
}

impl Stage {
    /// Returns the stamps, if a complete copy has been made.
    pub fn stamps(self) -> Option<Stamps> {
        match self {
            Self::Begun => None,
            Self::Copied(stamps) => Some(stamps),
            Self::Retiring(stamps) | Self::RetiringDiverged(stamps) => stamps,
        }
    }

    pub fn is_retiring(self) -> bool {
        matches!(self, Self::Retiring(_) | Self::RetiringDiverged(_))
    }
}

impl Journal {
    /// Returns the unsaved journal of a move that has not begun. It has no local name and no knobs
    /// to confirm.
    pub fn new(
        id: u64,
        file: PathBuf,
        content: BeforeAfter<Option<String>>,
        relocation: Relocation,
    ) -> Self {
        Self {
            format: FORMAT,
            id,
            local_name: None,
            file,
            before: content.before,
            after: content.after,
            relocation,
            knobs: Vec::new(),
            queue_creation_time: None,
            stage: Stage::Begun,
            direction: Direction::Forward,
        }
    }

    /// Finds the journal of an unfinished change to the managed file `file`.
    pub fn find(history: &History, file: &Path) -> Result<Option<Self>> {
        let journals: Vec<Self> = history.read_documents(JOURNAL_EXTENSION, FORMAT)?;
        Ok(journals.into_iter().find(|journal| journal.file == file))
    }

    /// Writes the journal atomically, and fsyncs it.
    pub fn save(&self, history: &History) -> Result<()> {
        history.write_document(self.id, JOURNAL_EXTENSION, self)
    }

    /// Removes the journal's file, which marks the move as ended.
    pub fn close(&self, history: &History) -> Result<()> {
        let path = self.path(history);
        remove_durably(&path).with_context(|| format!("cannot remove {}", path.display()))
    }

    fn path(&self, history: &History) -> PathBuf {
        history.document_path(self.id, JOURNAL_EXTENSION)
    }

    /// Tells from the managed file's `content` whether the commit point was passed. A restart that
    /// leaves the file as it is never passes it.
    pub fn switch(&self, content: Option<&str>) -> Switch {
        if self.before != self.after && content == self.after.as_deref() {
            Switch::Made
        } else {
            Switch::NotMade
        }
    }

    /// Returns the journal for moving the queue back. `why` says what went wrong in the new place.
    pub fn reversed(&self, why: &str) -> Self {
        Self {
            before: self.after.clone(),
            after: self.before.clone(),
            relocation: self.relocation.reversed(),
            stage: Stage::Begun,
            direction: Direction::Back {
                why: why.to_owned(),
            },
            ..self.clone()
        }
    }

    /// Tells the admin how to end the move by hand, for when `recover` cannot.
    pub fn manual_recovery_steps(&self, history: &History) -> String {
        format!(
            "To continue without `recover`: find out which of {} and {} a schedd used last, make \
             the config name that log, run `condor_on -daemon {}`, and remove {}",
            self.relocation.from.queue_log.display(),
            self.relocation.to.queue_log.display(),
            self.relocation.schedd,
            self.path(history).display()
        )
    }
}

fn remove_durably(file: &Path) -> io::Result<()> {
    files::ignore_not_found(fs::remove_file(file))?;
    files::sync_dir(files::directory_of(file))
}

/// A [`Stage`] as format 1 stores it.
#[derive(Serialize, Deserialize)]
struct StoredStage {
    /// The stamps of the original and of the copy.
    copied: Option<(Stamp, Stamp)>,
    retiring: bool,
    #[serde(default)]
    diverged: bool,
}

impl From<StoredStage> for Stage {
    fn from(stored: StoredStage) -> Self {
        let stamps = stored
            .copied
            .map(|(original, copy)| Stamps { original, copy });
        if stored.diverged {
            Self::RetiringDiverged(stamps)
        } else if stored.retiring {
            Self::Retiring(stamps)
        } else {
            stamps.map_or(Self::Begun, Self::Copied)
        }
    }
}

impl From<Stage> for StoredStage {
    fn from(stage: Stage) -> Self {
        Self {
            copied: stage.stamps().map(|stamps| (stamps.original, stamps.copy)),
            retiring: stage.is_retiring(),
            diverged: matches!(stage, Stage::RetiringDiverged(_)),
        }
    }
}

impl From<Option<String>> for Direction {
    fn from(reason_to_go_back: Option<String>) -> Self {
        match reason_to_go_back {
            None => Self::Forward,
            Some(why) => Self::Back { why },
        }
    }
}

impl From<Direction> for Option<String> {
    fn from(direction: Direction) -> Self {
        match direction {
            Direction::Forward => None,
            Direction::Back { why } => Some(why),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const FORMAT_1: &str = include_str!("../../../../tests/fixtures/formats/journal-1.json");

    #[test]
    fn format_1_opens() {
        let journal: Journal = serde_json::from_str(FORMAT_1).unwrap();

        let path_changes = journal.relocation.path_changes();
        let moved_knobs: Vec<_> = path_changes.iter().map(|change| change.knob).collect();
        assert_eq!(moved_knobs, ["JOB_QUEUE_LOG"]);
        assert_eq!(journal.switch(journal.after.as_deref()), Switch::Made);
        assert_eq!(journal.switch(None), Switch::NotMade);
        assert_eq!(journal.reversed("it exited").switch(None), Switch::Made);
        assert_eq!(journal.direction, Direction::Forward);

        let Stage::Copied(stamps) = journal.stage else {
            panic!("{:?}", journal.stage);
        };
        assert_eq!(stamps.original.bytes, 4096);
    }

    #[test]
    fn every_state_of_format_1_is_written_back_unchanged() {
        let states = [
            json!({ "copied": null }),
            json!({ "retiring": true }),
            json!({ "retiring": true, "diverged": true }),
            json!({ "taking_back": "it exited" }),
        ];
        for state in states {
            let mut stored: Value = serde_json::from_str(FORMAT_1).unwrap();
            stored["diverged"] = false.into();
            for (field, value) in state.as_object().unwrap() {
                stored[field] = value.clone();
            }

            let journal: Journal = serde_json::from_value(stored.clone()).unwrap();
            assert_eq!(serde_json::to_value(journal).unwrap(), stored);
        }
    }
}
