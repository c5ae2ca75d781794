//! Advice, profiles and edits that are collected for one change.

use super::proposal::Proposal;
use crate::tune::profile::Profile;

const SCHEDD_PREFIX: &str = "SCHEDD.";

/// All that is staged.
#[derive(Default)]
pub struct StagedChanges {
    /// They are kept apart, so that unstaging one leaves the others whole. A later one overrides an
    /// earlier one.
    profiles: Vec<Profile>,
    /// The knobs whose lines are to be removed from the managed file.
    removals: Vec<String>,
}

impl StagedChanges {
    /// Combines all that is staged into one proposal.
    pub fn merged(&self) -> Proposal {
        let mut merged = Profile {
            name: "staged".to_owned(),
            ..Profile::default()
        };
        for profile in &self.profiles {
            // An earlier name with the prefix would override the later one without it.
            for name in profile.knobs.keys() {
                merged.knobs.remove(&format!("{SCHEDD_PREFIX}{name}"));
            }
            merged.knobs.extend(profile.knobs.clone());
            merged.extra.extend(profile.extra.clone());
        }
        Proposal {
            profile: merged,
            unset: self.removals.clone(),
        }
    }

    /// Counts the knobs that would be set or removed.
    pub fn len(&self) -> usize {
        let Proposal { profile, unset } = self.merged();
        profile.knobs.len() + profile.extra.len() + unset.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Describes what is staged for a knob: the value that the schedd would get, or a removal.
    pub fn describe(&self, name: &str) -> Option<String> {
        let knobs = self.merged().profile.knobs;
        let prefixed_name = format!("{SCHEDD_PREFIX}{name}");
        if let Some(value) = knobs.get(&prefixed_name).or_else(|| knobs.get(name)) {
            return Some(value.clone());
        }
        if self.removals.iter().any(|removed| removed == name) {
            return Some("(removal)".to_owned());
        }
        None
    }

    pub fn contains(&self, profile: &Profile) -> bool {
        self.position(profile).is_some()
    }

    /// Finds a profile among those staged. The staged one may have more values: those that the
    /// profile asked for.
    fn position(&self, profile: &Profile) -> Option<usize> {
        self.profiles.iter().position(|staged| {
            let has_value = |(name, value)| staged.knobs.get::<String>(name) == Some(value);
            staged.name == profile.name
                && staged.missing_options().is_none()
                && profile.knobs.iter().all(has_value)
        })
    }

    /// Stages a profile. That cancels the staged removal of any knob that it sets.
    pub fn add(&mut self, profile: Profile) {
        self.removals
            .retain(|name| !profile.knobs.contains_key(name));
        self.profiles.push(profile);
    }

    /// Stages removing a knob's line from the managed file.
    pub fn add_removal(&mut self, name: String) {
        self.removals.push(name);
    }

    /// Unstages a profile, if it is staged.
    pub fn remove(&mut self, profile: &Profile) {
        if let Some(position) = self.position(profile) {
            self.profiles.remove(position);
        }
    }

    /// Unstages all that is staged for one knob, with or without the `SCHEDD.` prefix.
    pub fn remove_knob(&mut self, name: &str) {
        for profile in &mut self.profiles {
            profile
                .knobs
                .retain(|staged, _| without_prefix(staged) != without_prefix(name));
        }
        self.removals.retain(|removed| removed != name);
    }
}

fn without_prefix(name: &str) -> &str {
    name.strip_prefix(SCHEDD_PREFIX).unwrap_or(name)
}
