//! What a change would do.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use super::affected_daemons::AffectedDaemon;
use super::relocate::NewDirectory;
use super::relocation::Relocation;
use super::schedd::RunningSchedd;
use super::{BeforeAfter, Intent, UnreadEdit};
use crate::diagnose::finding::Change;
use crate::htcondor::config::KnobValues;
use crate::htcondor::durability::Durability;
use crate::htcondor::knob::Risk;
use crate::htcondor::slow_logs::MissingDir;
use crate::tune::profile::Profile;

/// Everything that a change would do, for the admin to read before agreeing to it.
#[derive(Clone, Default, Serialize)]
pub struct Plan {
    /// A short title, such as "apply balanced".
    pub action: String,
    /// The managed file.
    pub file: PathBuf,
    /// The changes to the values in effect. These can differ from the changes to the file's lines.
    pub changes: Vec<Change>,
    /// Other people's edits, which the schedd would now read too.
    pub unread_edits: Vec<UnreadEdit>,
    pub risk: Risk,
    pub daemons: Vec<AffectedDaemon>,
    /// The steps of a change that stops daemons, or makes or moves files. Empty for any other change.
    pub steps: Vec<String>,
    pub needs_restart: bool,
    pub caveats: Vec<String>,
    pub notes: Vec<String>,
    /// The content of the managed file now. `None` if there is no such file.
    pub before: Option<String>,
    /// The content of the managed file after the change. `None` if there would be no such file.
    pub after: Option<String>,
    #[serde(skip)]
    pub durability: BeforeAfter<Durability>,
    /// `None` if an interrupted change must be recovered first, and this plan is only about that.
    #[serde(skip)]
    pub(super) details: Option<Box<PlanDetails>>,
}

/// What is needed to carry out a plan, beyond what the admin is shown.
#[derive(Clone)]
pub(super) struct PlanDetails {
    pub intent: Intent,
    /// For a rollback, the earliest change that it undoes.
    pub undoes: Option<u64>,
    /// The reason for the history, unless the admin gives another.
    pub reason: Option<String>,
    pub values_after: KnobValues,
    /// The knobs whose values the schedd must confirm.
    pub watched_knobs: Vec<String>,
    /// `None` if the schedd is not running.
    pub schedd: Option<RunningSchedd>,
    /// A move, or a restart that the admin has permitted.
    pub relocation: Option<Relocation>,
    pub new_directories: Vec<NewDirectory>,
    /// The directories that the transform for job logs needs.
    pub new_log_dirs: Vec<MissingDir>,
    /// The jobs that have to reconnect after the restart.
    pub running_jobs: BTreeSet<String>,
}

impl Plan {
    /// Whether the managed file would be created, rewritten or removed.
    pub fn writes_the_file(&self) -> bool {
        self.before != self.after
    }

    pub fn moves_the_queue(&self) -> bool {
        self.relocation()
            .is_some_and(|relocation| !relocation.is_only_a_restart())
    }

    /// Returns the profile that is applied, unless this is a rollback or a recovery.
    pub fn profile(&self) -> Option<&Profile> {
        match &self.details.as_ref()?.intent {
            Intent::Apply { profile, .. } => Some(profile),
            Intent::Rollback { .. } | Intent::Recover => None,
        }
    }

    /// Lists the unread edits that the boot check could not try.
    pub fn unchecked_edits(&self) -> impl Iterator<Item = &UnreadEdit> {
        self.unread_edits
            .iter()
            .filter(|edit| edit.unchecked.is_some())
    }

    /// Whether this plan only finishes or undoes an interrupted change.
    pub fn is_recovery(&self) -> bool {
        self.details.is_none()
    }

    /// Whether both the managed file and the running schedd would stay as they are.
    ///
    /// That is not known of a schedd that does not answer, so this is then false.
    pub fn changes_nothing(&self) -> bool {
        let Some(details) = &self.details else {
            return false;
        };
        let schedd_state_is_known = details.schedd.as_ref().is_none_or(RunningSchedd::answers);
        !self.writes_the_file()
            && self.changes.is_empty()
            && details.relocation.is_none()
            && schedd_state_is_known
    }

    /// Whether this plan does nothing that the admin did not see in the earlier plan `shown`.
    pub(super) fn is_covered_by(&self, shown: &Self) -> bool {
        let is_the_same_write =
            self.file == shown.file && self.before == shown.before && self.after == shown.after;
        let is_the_same_move = self.relocation() == shown.relocation();
        let edits_were_shown = self.unread_edits.iter().all(|edit| shown.lists(edit));
        is_the_same_write && is_the_same_move && self.risk <= shown.risk && edits_were_shown
    }

    fn relocation(&self) -> Option<&Relocation> {
        self.details.as_ref()?.relocation.as_ref()
    }

    fn lists(&self, edit: &UnreadEdit) -> bool {
        self.unread_edits
            .iter()
            .any(|listed| listed.is_the_same_edit(edit))
    }
}

impl PlanDetails {
    pub fn watched_names(&self) -> Vec<&str> {
        self.watched_knobs.iter().map(String::as_str).collect()
    }
}
