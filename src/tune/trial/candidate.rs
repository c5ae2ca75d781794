//! The configs that a trial compares: the current one, and one for each profile.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use crate::diagnose::finding::Change;
use crate::htcondor::config::{Config, Expander, KnobValues};
use crate::htcondor::durability::{Durability, IfUnknown};
use crate::htcondor::knob;
use crate::htcondor::knob::Risk;
use crate::os::host::mounts::Volume;
use crate::tune::change::Changer;
use crate::tune::profile::Profile;
use crate::tune::sandbox::Tuning;

/// One config to time, on throwaway schedds of its own.
pub struct Candidate {
    /// The profile's name, or "the current config".
    pub name: String,
    pub tuning: Tuning,
    /// The risk compared with the current config.
    pub risk: Risk,
    /// How its values differ from those of the current config.
    pub changes: Vec<Change>,
}

impl Candidate {
    /// Returns the filesystem that this config puts the queue log on.
    pub fn queue_volume(&self) -> Option<Volume> {
        let queue_log = self.tuning.paths.get(knob::JOB_QUEUE_LOG.as_str())?;
        Volume::of(&queue_log.path).ok()
    }

    /// Lists the real paths that this config has for one of `knobs`.
    pub fn site_paths(&self, knobs: &[&str]) -> Vec<PathBuf> {
        let paths = self.tuning.paths.iter();
        paths
            .filter(|(name, _)| knobs.contains(&name.as_str()))
            .map(|(_, site_path)| site_path.path.clone())
            .collect()
    }
}

/// Makes the candidates of one trial.
pub struct CandidateMaker<'a> {
    pub changer: &'a Changer,
    pub current: &'a Config,
    /// The names from outside the catalogue that any of the trial's profiles sets.
    pub extra_names: BTreeSet<&'a str>,
}

impl CandidateMaker<'_> {
    /// Makes the candidate of the current config. Sentences about what is left out are added to
    /// `notes`.
    pub fn current(&self, notes: &mut BTreeSet<String>) -> Result<Candidate> {
        Ok(Candidate {
            name: "the current config".to_owned(),
            tuning: self.tuning(self.current, notes)?,
            risk: Risk::None,
            changes: Vec::new(),
        })
    }

    /// Makes the candidate of the current config with `profile` applied.
    pub fn with(&self, profile: &Profile, notes: &mut BTreeSet<String>) -> Result<Candidate> {
        let mut profile_notes = Vec::new();
        let config = self.changer.config_with(profile, &mut profile_notes)?;
        notes.extend(profile_notes);

        let extra_names = self.extra_names.iter().map(|name| knob::base_name(name));
        let extra_names = extra_names.collect();
        let before = KnobValues::with_extra_names(self.current, &extra_names)?;
        let after = KnobValues::with_extra_names(&config, &extra_names)?;
        let durability_before = Durability::of(&before, IfUnknown::AssumeSynced);
        let durability_after = Durability::of(&after, IfUnknown::AssumeUnsynced);

        let values = before.knobs.iter().zip(&after.knobs);
        let mut changes: Vec<Change> = values
            .filter_map(|(before, after)| Change::between(before, after))
            .collect();
        changes.extend(self.changes_for_other_programs(&config));
        Ok(Candidate {
            name: profile.name.clone(),
            tuning: self.tuning(&config, notes)?,
            risk: durability_before.risk_of(durability_after),
            changes,
        })
    }

    /// Lists the changes to lines such as `SHADOW.X`, which the schedd's own values do not show.
    fn changes_for_other_programs(&self, config: &Config) -> Vec<Change> {
        let mut changes = Vec::new();
        for name in self
            .extra_names
            .iter()
            .filter(|name| !config.scope.reads(name))
        {
            let value_in = |config| Expander::best_guess(config).value_of_exact_name(name).ok();
            changes.push(Change {
                knob: (*name).to_owned(),
                from: value_in(self.current),
                to: value_in(config),
            });
        }
        changes.retain(|change| change.from != change.to);
        changes
    }

    /// Collects the values of `config` that a throwaway schedd gets.
    fn tuning(&self, config: &Config, notes: &mut BTreeSet<String>) -> Result<Tuning> {
        let mut tuning = Tuning::of(config)?;

        // Every candidate needs its own value of each profile's extra knobs. Otherwise it would run
        // with HTCondor's default in place of the site's value.
        for name in &self.extra_names {
            if let Err(reason) = tuning.add_extra_knob(config, name) {
                notes.insert(format!("{name} was not tried: {reason}."));
            }
        }

        // The site's limits on the jobs in the queue could refuse the trial's jobs.
        tuning.values.retain(|name, _| {
            !name.starts_with("MAX_JOBS_PER_") && *name != knob::MAX_JOBS_SUBMITTED
        });
        // The schedd's pause before it starts a job would hide DAGMan's own pauses.
        tuning
            .values
            .insert(knob::SCHEDD_MIN_INTERVAL.into(), "0".to_owned());
        Ok(tuning)
    }
}
