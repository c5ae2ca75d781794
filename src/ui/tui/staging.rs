//! How the admin stages advice, profiles and edits, and unstages them.

use super::action::EditTarget;
use super::app::App;
use super::dialog::Dialog;
use super::model::Proposal;
use crate::tune::profile::Profile;

impl App {
    pub fn toggle_staged(&mut self, profile: Profile) {
        if self.model.staged.contains(&profile) {
            self.model.staged.remove(&profile);
        } else {
            self.stage(profile);
        }
    }

    /// Stages a profile, or first asks for a value that it lacks.
    pub fn stage(&mut self, profile: Profile) {
        if let Some(complete) = self.completed(profile.into()) {
            self.model.staged.add(complete.profile);
        }
    }

    /// Returns the proposal if it has all of its values. Otherwise it asks for one.
    pub fn completed(&mut self, proposal: Proposal) -> Option<Proposal> {
        let Some(knob) = proposal.missing_knob() else {
            return Some(proposal);
        };
        self.open_dialog(Dialog::EditKnob {
            name: knob.name.clone(),
            typed: String::new(),
            target: EditTarget::Stage(proposal.profile),
        });
        None
    }

    /// Unstages a knob. If nothing is staged for it, stages removing its managed line.
    pub fn reset_knob(&mut self, name: String) {
        if self.model.staged.describe(&name).is_some() {
            self.model.staged.remove_knob(&name);
        } else {
            self.model.staged.add_removal(name);
        }
    }
}
