//! What the next run needs to finish or undo a change, should this one not live to.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Relocation;
use crate::os::files;
use crate::os::tree::Stamp;
use crate::tune::change::{History, Plan};

const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Journal {
    pub format: u32,
    /// Of the change in the history.
    pub id: u64,
    pub local_name: Option<String>,
    /// The managed file. Which of the two contents it has tells whether the commit point was
    /// passed.
    pub file: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
    pub relocation: Relocation,
    /// To confirm with the schedd.
    pub knobs: Vec<String>,
    /// The queue's creation time, which tells it from the empty one that a schedd makes when a disk
    /// is missing.
    pub birth: Option<String>,
    #[serde(flatten)]
    pub stage: Stage,
    #[serde(rename = "taking_back")]
    pub direction: Direction,
}

/// The original and its copy, while they were equal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamps {
    pub original: Stamp,
    pub copy: Stamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredStage", into = "StoredStage")]
pub enum Stage {
    /// There is no whole copy yet. A restart, which copies nothing, stays here until it retires
    /// nothing either.
    Begun,
    Copied(Stamps),
    /// The original is being retired, so there is no way back but a new move.
    Retiring(Option<Stamps>),
    /// The same, though one schedd used the original after it was copied, and another the copy.
    RetiringDiverged(Option<Stamps>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Option<String>", into = "Option<String>")]
pub enum Direction {
    Forward,
    Back { why: String },
}

/// Which side of the commit point the config is on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Switch {
    NotMade,
    Made,
}

impl Stage {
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
    pub fn begin(
        id: u64,
        local_name: Option<String>,
        plan: &Plan,
        relocation: Relocation,
        knobs: Vec<String>,
    ) -> Self {
        Self {
            format: FORMAT,
            id,
            local_name,
            file: plan.file.clone(),
            before: plan.before.clone(),
            after: plan.after.clone(),
            relocation,
            knobs,
            birth: None,
            stage: Stage::Begun,
            direction: Direction::Forward,
        }
    }

    /// The unfinished change of `file`, if there is one.
    pub fn find(history: &History, file: &Path) -> Result<Option<Self>> {
        let journals: Vec<Self> = history.documents("journal", FORMAT)?;
        Ok(journals.into_iter().find(|journal| journal.file == file))
    }

    pub fn save(&self, history: &History) -> Result<()> {
        history.store(self.id, "journal", self)
    }

    pub fn close(&self, history: &History) -> Result<()> {
        let path = history.path_of(self.id, "journal");
        let closed = files::if_there(fs::remove_file(&path))
            .and_then(|()| files::sync_folder(files::folder_of(&path)));
        closed.with_context(|| format!("cannot remove {}", path.display()))
    }

    /// `content` is the managed file's.
    pub fn switch(&self, content: Option<&str>) -> Switch {
        if self.before != self.after && content == self.after.as_deref() {
            Switch::Made
        } else {
            Switch::NotMade
        }
    }

    pub fn reversed(&self, why: &str) -> Self {
        let Relocation { from, to, .. } = self.relocation.clone();
        Self {
            before: self.after.clone(),
            after: self.before.clone(),
            relocation: Relocation {
                from: to,
                to: from,
                ..self.relocation.clone()
            },
            stage: Stage::Begun,
            direction: Direction::Back {
                why: why.to_owned(),
            },
            ..self.clone()
        }
    }

    /// For when `recover` cannot close it.
    pub fn way_out(&self, history: &History) -> String {
        let Relocation {
            from, to, schedd, ..
        } = &self.relocation;
        format!(
            "To go on without `recover`: see that the config names whichever of {} and {} a \
             schedd used last, run `condor_on -daemon {schedd}`, and remove {}",
            from.queue_log.display(),
            to.queue_log.display(),
            history.path_of(self.id, "journal").display()
        )
    }
}

/// As format 1 has it.
#[derive(Serialize, Deserialize)]
struct StoredStage {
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
    fn from(taking_back: Option<String>) -> Self {
        taking_back.map_or(Self::Forward, |why| Self::Back { why })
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
        assert_eq!(
            journal
                .relocation
                .moves()
                .map(|(knob, ..)| knob)
                .collect::<Vec<_>>(),
            ["JOB_QUEUE_LOG"]
        );
        assert_eq!(journal.switch(journal.after.as_deref()), Switch::Made);
        assert_eq!(journal.switch(None), Switch::NotMade);
        assert_eq!(journal.reversed("it exited").switch(None), Switch::Made);
        assert!(matches!(journal.stage, Stage::Copied(stamps) if stamps.original.bytes == 4096));
        assert_eq!(journal.direction, Direction::Forward);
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
            stored
                .as_object_mut()
                .unwrap()
                .extend(state.as_object().unwrap().clone());
            let journal: Journal = serde_json::from_value(stored.clone()).unwrap();
            assert_eq!(serde_json::to_value(journal).unwrap(), stored);
        }
    }
}
