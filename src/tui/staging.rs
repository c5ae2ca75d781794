//! Gathering advice, profiles and edits into one change.

use super::{
    app::{App, Screen},
    dialog::Dialog,
    event::Proposal,
};
use crate::{
    config::{MANAGED_FILE, Setting},
    knob::{self, Knob},
    profile::{Profile, Section},
};

impl Proposal {
    pub fn size(&self) -> usize {
        self.profile.knobs.len() + self.profile.extra.len() + self.unset.len()
    }

    fn contains(&self, other: &Profile) -> bool {
        let (ours, theirs) = (&self.profile, other.knobs.iter().chain(&other.extra));
        theirs.into_iter().all(|(name, value)| ours.knobs.get(name).or(ours.extra.get(name)) == Some(value))
    }

    fn drop_knob(&mut self, name: &str) -> bool {
        let size = self.size();
        self.profile.knobs.remove(name);
        self.profile.extra.remove(name);
        self.unset.retain(|unset| unset != name);
        self.size() < size
    }

    fn add(&mut self, profile: Profile) {
        self.unset.retain(|name| !profile.knobs.contains_key(name));
        self.profile.knobs.extend(profile.knobs);
        self.profile.extra.extend(profile.extra);
    }
}

impl App {
    /// The profile or the advice under the cursor.
    pub fn chosen(&self) -> Option<Profile> {
        if self.screen == Screen::Profiles {
            return self.profiles.get(self.row()).cloned();
        }
        let (finding, remedies) = self.options()?;
        let remedy = remedies.get(self.option.checked_rem(remedies.len())?)?;
        Some(Profile {
            description: Some(finding.summary.clone()),
            ..Profile::of_changes(finding.rule, &remedy.changes)
        })
    }

    pub fn is_staged(&self, profile: &Profile) -> bool {
        self.staged.size() > 0 && profile.missing().is_none() && self.staged.contains(profile)
    }

    /// What the keys act on: all that is staged, or else what is chosen.
    pub fn proposal(&self) -> Option<Proposal> {
        match self.staged.size() {
            0 => Some(Proposal { profile: self.chosen()?, unset: Vec::new() }),
            _ => Some(Proposal {
                profile: Profile { name: "staged".to_owned(), ..self.staged.profile.clone() },
                ..self.staged.clone()
            }),
        }
    }

    /// The dialog that asks for a value that the profile needs.
    pub fn ask_for_missing(proposal: &Proposal) -> Option<Dialog> {
        let profile = &proposal.profile;
        let knob = knob::find(profile.requires.iter().find(|name| !profile.knobs.contains_key(*name))?)?;
        Some(Dialog::Edit(knob, String::new(), proposal.clone()))
    }

    pub fn toggle_staging(&mut self) -> Option<()> {
        let profile = self.chosen()?;
        if self.is_staged(&profile) {
            profile.knobs.keys().chain(profile.extra.keys()).for_each(|name| _ = self.staged.drop_knob(name));
        } else {
            self.stage(Proposal { profile, unset: Vec::new() });
        }
        Some(())
    }

    fn stage(&mut self, proposal: Proposal) {
        self.dialog = Self::ask_for_missing(&proposal);
        if self.dialog.is_none() {
            self.staged.add(proposal.profile);
        }
    }

    pub fn stage_edit(&mut self, knob: &Knob, typed: &str, mut along: Proposal) {
        along.profile.knobs.extend(Section::Knobs.check(&knob.name, typed));
        self.stage(along);
    }

    pub fn chosen_knob(&self) -> Option<&Setting> {
        self.knobs().get(self.row()).copied().filter(|_| self.screen == Screen::Config)
    }

    pub fn can_reset(&self, setting: &Setting) -> bool {
        let is_managed =
            setting.assignments.iter().any(|line| line.origin.file().is_some_and(|file| file.ends_with(MANAGED_FILE)));
        is_managed || self.staged.profile.knobs.contains_key(&setting.name)
    }

    /// Drops what is staged for the chosen knob, or else stages the removal of its managed line.
    pub fn reset_knob(&mut self) -> Option<()> {
        let name = self.chosen_knob()?.name.clone();
        if !self.staged.drop_knob(&name) {
            self.staged.unset.push(name);
        }
        Some(())
    }
}
