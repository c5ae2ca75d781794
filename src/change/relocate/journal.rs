//! What the next run needs to finish or undo a change, should this one not live to.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Relocation;
use crate::{
    change::{History, Plan},
    sys::{files, tree::Stamp},
};

const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Journal {
    pub format: u32,
    /// Of the change in the history.
    pub id: u64,
    pub local_name: Option<String>,
    /// The managed file. Which of the two contents it has tells whether the commit point was passed.
    pub file: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
    pub relocation: Relocation,
    /// To confirm with the schedd.
    pub knobs: Vec<String>,
    /// The original and its copy, while they were equal.
    pub copied: Option<[Stamp; 2]>,
    /// The queue's creation time, which tells it from the empty one that a schedd makes when a disk is missing.
    pub birth: Option<String>,
    /// The original is being retired, so there is no way back but a new move.
    pub retiring: bool,
    /// A schedd used the original after it was copied, and another the copy.
    #[serde(default)]
    pub diverged: bool,
    /// Why the change is being reversed, if this is the way back.
    pub taking_back: Option<String>,
}

impl Journal {
    pub fn begin(id: u64, local_name: Option<String>, plan: &Plan, relocation: Relocation, knobs: Vec<String>) -> Self {
        let (file, before, after) = (plan.file.clone(), plan.before.clone(), plan.after.clone());
        Self {
            format: FORMAT,
            id,
            local_name,
            file,
            before,
            after,
            relocation,
            knobs,
            copied: None,
            birth: None,
            retiring: false,
            diverged: false,
            taking_back: None,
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
        let closed = files::if_there(fs::remove_file(&path)).and_then(|()| files::sync_folder(files::folder_of(&path)));
        closed.with_context(|| format!("cannot remove {}", path.display()))
    }

    pub fn is_committed(&self, content: Option<&str>) -> bool {
        self.before != self.after && content == self.after.as_deref()
    }

    pub fn reversed(&self, why: &str) -> Self {
        let Relocation { from, to, .. } = self.relocation.clone();
        Self {
            before: self.after.clone(),
            after: self.before.clone(),
            relocation: Relocation { from: to, to: from, ..self.relocation.clone() },
            copied: None,
            taking_back: Some(why.to_owned()),
            ..self.clone()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_1_opens() {
        let journal: Journal =
            serde_json::from_str(include_str!("../../../tests/fixtures/formats/journal-1.json")).unwrap();
        assert_eq!(journal.relocation.moves().map(|(knob, ..)| knob).collect::<Vec<_>>(), ["JOB_QUEUE_LOG"]);
        assert!(journal.is_committed(journal.after.as_deref()) && !journal.is_committed(None));
        assert!(journal.reversed("it exited").is_committed(None));
        assert_eq!(journal.copied.unwrap()[0].bytes, 4096);
    }
}
