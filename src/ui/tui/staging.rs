//! How the admin stages advice, profiles and edits, and unstages them.

use super::app::App;
use super::dialog::Dialog;
use super::proposal::Proposal;
use crate::htcondor::config::{KnobValue, MANAGED_FILE};
use crate::htcondor::knob::Knob;
use crate::tune::profile::ProfileSection;

impl App {
    /// Returns what the keys act on: all that is staged, or else what is selected.
    pub fn proposal(&self) -> Option<Proposal> {
        if self.staged.is_empty() {
            self.selected_profile().map(Proposal::from)
        } else {
            Some(self.staged.merged())
        }
    }

    /// Stages the selected profile or advice, or unstages it if it is staged.
    pub fn toggle_staged(&mut self) {
        let Some(profile) = self.selected_profile() else {
            return;
        };
        if self.staged.contains(&profile) {
            self.staged.remove(&profile);
        } else {
            self.stage(profile.into());
        }
    }

    /// Stages a value that was typed for a knob, together with the rest of `proposal`.
    pub fn stage_edit(&mut self, knob: &Knob, typed: &str, mut proposal: Proposal) {
        if let Ok((name, value)) = ProfileSection::Knobs.check(&knob.name, typed) {
            proposal.profile.knobs.insert(name, value);
        }
        self.stage(proposal);
    }

    /// Stages a proposal, or first asks for a value that it lacks.
    fn stage(&mut self, proposal: Proposal) {
        if let Some(knob) = proposal.missing_knob() {
            self.dialog = Some(Dialog::edit_knob(knob, proposal));
        } else {
            self.dialog = None;
            self.staged.add(proposal.profile);
        }
    }

    /// Tells whether the knob has a line in the managed file, or something staged.
    pub fn can_reset(&self, knob: &KnobValue) -> bool {
        let is_managed = knob
            .assignments
            .iter()
            .filter_map(|assignment| assignment.origin.file())
            .any(|file| file.ends_with(MANAGED_FILE));
        is_managed || self.staged.describe(&knob.name).is_some()
    }

    /// Unstages the selected knob. If nothing is staged for it, stages removing its managed line.
    pub fn reset_selected_knob(&mut self) {
        let Some(knob) = self.selected_knob() else {
            return;
        };
        let name = knob.name.clone();
        if self.staged.describe(&name).is_some() {
            self.staged.remove_knob(&name);
        } else {
            self.staged.add_removal(name);
        }
    }
}
