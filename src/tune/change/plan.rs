//! What a change would do.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use super::affected_daemons::Affected;
use super::relocate::{NewFolder, Relocation};
use super::schedd::Schedd;
use super::{Sides, UnreadEdit};
use crate::diagnose::finding::Change;
use crate::htcondor::config::KnobValues;
use crate::htcondor::durability::Durability;
use crate::htcondor::knob;
use crate::htcondor::knob::{Effect, Risk};
use crate::tune::profile::Profile;

#[derive(Clone)]
pub enum Intent {
    Apply {
        profile: Profile,
        unset: Vec<String>,
        replace: bool,
    },
    Rollback {
        id: Option<u64>,
    },
    /// Only see an interrupted change to its end.
    Recover,
}

#[derive(Clone, Default, Serialize)]
pub struct Plan {
    pub action: String,
    pub file: PathBuf,
    /// Of the values in effect, which is not the same as of the file's lines.
    pub changes: Vec<Change>,
    /// Other people's, which the schedd would now read too.
    pub unread_edits: Vec<UnreadEdit>,
    pub risk: Risk,
    pub daemons: Vec<Affected>,
    /// Where it stops daemons or moves files.
    pub steps: Vec<String>,
    pub needs_restart: bool,
    pub caveats: Vec<String>,
    pub notes: Vec<String>,
    pub before: Option<String>,
    pub after: Option<String>,
    #[serde(skip)]
    pub durability: Sides<Durability>,
    /// `None` if an interrupted change comes first, and this plan is only about that.
    #[serde(skip)]
    pub(super) work: Option<Box<Details>>,
}

#[derive(Clone)]
pub(super) struct Details {
    pub intent: Intent,
    pub undoes: Option<u64>,
    pub reason: Option<String>,
    pub values_after: KnobValues,
    pub watched: Vec<String>,
    pub schedd: Option<Schedd>,
    /// A move, or a restart that is made only if it is permitted.
    pub relocation: Option<Relocation>,
    pub new_folders: Vec<NewFolder>,
    /// Those that have to reconnect after the restart.
    pub running_jobs: BTreeSet<String>,
}

impl Plan {
    pub fn writes(&self) -> bool {
        self.before != self.after
    }

    pub fn unchecked_edits(&self) -> impl Iterator<Item = &UnreadEdit> {
        self.unread_edits
            .iter()
            .filter(|edit| edit.unchecked.is_some())
    }

    pub fn recovers(&self) -> bool {
        self.work.is_none()
    }

    /// Neither the file nor the running schedd would change. Of a silent schedd that cannot be
    /// said.
    pub fn is_idle(&self) -> bool {
        let is_settled = |work: &Details| {
            work.relocation.is_none()
                && work
                    .schedd
                    .as_ref()
                    .is_none_or(|schedd| schedd.answer.is_some())
        };
        !self.writes() && self.changes.is_empty() && self.work.as_deref().is_some_and(is_settled)
    }
}

pub fn knobs_needing_a_restart(changes: &[Change]) -> impl Iterator<Item = String> {
    let knobs = changes.iter().filter_map(|change| knob::find(&change.knob));
    knobs
        .filter(|knob| knob.takes_effect == Effect::Restart)
        .map(|knob| knob.name.clone())
}
