//! Gathering advice, profiles and edits into one change.

use super::app::{App, Screen};
use super::dialog::Dialog;
use super::event::Proposal;
use crate::htcondor::config::{KnobValue, MANAGED_FILE};
use crate::htcondor::knob;
use crate::htcondor::knob::Knob;
use crate::tune::profile::{Profile, Section};

/// Kept apart, so that taking one off leaves the others whole. A later one wins.
#[derive(Default)]
pub struct Staged {
    parts: Vec<Profile>,
    unset: Vec<String>,
}

/// A name and the same with `SCHEDD.` are one knob to the schedd.
fn is_same_knob(one: &str, other: &str) -> bool {
    one.strip_prefix("SCHEDD.").unwrap_or(one) == other.strip_prefix("SCHEDD.").unwrap_or(other)
}

impl Staged {
    pub fn merged(&self) -> Proposal {
        let mut profile = Profile {
            name: "staged".to_owned(),
            ..Profile::default()
        };
        for part in &self.parts {
            // The prefixed name would beat a later bare one.
            profile.knobs.retain(|name, _| {
                name.strip_prefix("SCHEDD.")
                    .is_none_or(|bare| !part.knobs.contains_key(bare))
            });
            profile.knobs.extend(part.knobs.clone());
            profile.extra.extend(part.extra.clone());
        }
        Proposal {
            profile,
            unset: self.unset.clone(),
        }
    }

    pub fn size(&self) -> usize {
        let Proposal { profile, unset } = self.merged();
        profile.knobs.len() + profile.extra.len() + unset.len()
    }

    /// What the schedd would get for this knob.
    pub fn value_of(&self, name: &str) -> Option<String> {
        let mut knobs = self.merged().profile.knobs;
        let value = knobs
            .remove(&format!("SCHEDD.{name}"))
            .or_else(|| knobs.remove(name));
        value.or_else(|| {
            self.unset
                .iter()
                .any(|unset| unset == name)
                .then(|| "(removal)".to_owned())
        })
    }

    /// The part may have more: the values that the profile asked for.
    fn position(&self, profile: &Profile) -> Option<usize> {
        self.parts.iter().position(|part| {
            part.name == profile.name
                && part.missing().is_none()
                && profile
                    .knobs
                    .iter()
                    .all(|(name, value)| part.knobs.get(name) == Some(value))
        })
    }

    fn add(&mut self, profile: Profile) {
        self.unset.retain(|name| !profile.knobs.contains_key(name));
        self.parts.push(profile);
    }

    fn drop_knob(&mut self, name: &str) {
        self.parts
            .iter_mut()
            .for_each(|part| part.knobs.retain(|staged, _| !is_same_knob(staged, name)));
        self.unset.retain(|unset| unset != name);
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
        self.staged.position(profile).is_some()
    }

    /// What the keys act on: all that is staged, or else what is chosen.
    pub fn proposal(&self) -> Option<Proposal> {
        match self.staged.size() {
            0 => Some(Proposal {
                profile: self.chosen()?,
                unset: Vec::new(),
            }),
            _ => Some(self.staged.merged()),
        }
    }

    /// The dialog that asks for a value that the profile needs.
    pub fn ask_for_missing(proposal: &Proposal) -> Option<Dialog> {
        let profile = &proposal.profile;
        let knob = knob::find(
            profile
                .requires
                .iter()
                .find(|name| !profile.knobs.contains_key(*name))?,
        )?;
        Some(Dialog::Edit(knob, String::new(), proposal.clone()))
    }

    pub fn toggle_staging(&mut self) -> Option<()> {
        let profile = self.chosen()?;
        match self.staged.position(&profile) {
            Some(position) => drop(self.staged.parts.remove(position)),
            None => self.stage(Proposal {
                profile,
                unset: Vec::new(),
            }),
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
        along
            .profile
            .knobs
            .extend(Section::Knobs.check(&knob.name, typed));
        self.stage(along);
    }

    pub fn chosen_knob(&self) -> Option<&KnobValue> {
        self.knobs()
            .get(self.row())
            .copied()
            .filter(|_| self.screen == Screen::Config)
    }

    pub fn can_reset(&self, setting: &KnobValue) -> bool {
        let is_managed = setting.assignments.iter().any(|line| {
            line.origin
                .file()
                .is_some_and(|file| file.ends_with(MANAGED_FILE))
        });
        is_managed || self.staged.value_of(&setting.name).is_some()
    }

    /// Drops what is staged for the chosen knob, or else stages the removal of its managed line.
    pub fn reset_knob(&mut self) -> Option<()> {
        let name = self.chosen_knob()?.name.clone();
        match self.staged.value_of(&name) {
            Some(_) => self.staged.drop_knob(&name),
            None => self.staged.unset.push(name),
        }
        Some(())
    }
}
