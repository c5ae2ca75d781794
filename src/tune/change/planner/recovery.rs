//! The plan for finishing or undoing a move that was interrupted.

use anyhow::{Result, bail};

use crate::tune::change::relocate::{Direction, Journal, Switch};
use crate::tune::change::{Changer, Plan};

impl Changer {
    /// Describes what recovery would do with the move in `journal`. `content` is what the managed
    /// file holds now.
    pub(super) fn plan_recovery(&self, journal: Journal, content: Option<String>) -> Result<Plan> {
        self.check_journal_is_for_this_schedd(&journal)?;

        let (verb, step) = match (&journal.direction, journal.switch(content.as_deref())) {
            (Direction::Forward, Switch::NotMade) => (
                "undo",
                "The config was not switched yet. Rename the copy so that no schedd can use it, \
                 and start the schedd if needed.",
            ),
            (Direction::Forward, Switch::Made) => (
                "finish",
                "The config was already switched. Start the schedd if needed, and rename the old \
                 files so that no schedd can use them.",
            ),
            (Direction::Back { .. }, Switch::NotMade) => (
                "keep",
                "The move was being reverted, but the queue is still in its new place. Rename the \
                 old files so that no schedd can use them, and start the schedd if needed.",
            ),
            (Direction::Back { .. }, Switch::Made) => (
                "undo",
                "The queue was already moved back. Start the schedd if needed, and rename the \
                 files in the other place so that no schedd can use them.",
            ),
        };
        Ok(Plan {
            action: format!("{verb} change {}, which was interrupted", journal.id),
            file: journal.file,
            steps: vec![step.to_owned()],
            before: content.clone(),
            after: content,
            ..Plan::default()
        })
    }

    /// Refuses a journal of another schedd on this host. All of them share one managed file.
    fn check_journal_is_for_this_schedd(&self, journal: &Journal) -> Result<()> {
        let theirs = journal.local_name.as_deref();
        let ours = self.site.options.local_name.as_deref();
        if theirs.map(str::to_ascii_uppercase) == ours.map(str::to_ascii_uppercase) {
            return Ok(());
        }
        let command = match theirs {
            Some(name) => format!("condor-tune --local-name {name} recover"),
            None => "condor-tune recover".to_owned(),
        };
        bail!(
            "change {} of another schedd was interrupted. Run `{command}` first.",
            journal.id
        )
    }
}
