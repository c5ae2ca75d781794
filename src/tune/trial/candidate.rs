//! The configs that a trial compares: the current one, and one for each profile.

use std::path::PathBuf;

use anyhow::Result;

use crate::htcondor::config::{Config, KnobValues};
use crate::htcondor::durability::{Durability, IfUnknown};
use crate::htcondor::knob;
use crate::htcondor::knob::{KnobName, Risk};
use crate::os::host::mounts::Volume;
use crate::tune::change::Changer;
use crate::tune::profile::Profile;
use crate::tune::sandbox::Tuning;

/// One config to time, on a throwaway schedd of its own.
pub struct Candidate {
    /// The profile's name, or "the current config".
    pub name: String,
    pub tuning: Tuning,
    /// The risk compared with the current config.
    pub risk: Risk,
}

impl Candidate {
    /// Returns the filesystem that this config puts the queue log on.
    pub fn queue_volume(&self) -> Option<Volume> {
        let queue_log = self.tuning.paths.get(knob::JOB_QUEUE_LOG.as_str())?;
        Volume::of(&queue_log.path).ok()
    }
}

/// Makes a candidate of the `current` config, and then one for each profile. Sentences about what
/// was left out are added to `notes`.
pub fn prepare_all(
    changer: &Changer,
    current: &Config,
    profiles: &[Profile],
    notes: &mut Vec<String>,
) -> Result<Vec<Candidate>> {
    let durability_now = Durability::of(&KnobValues::of(current)?, IfUnknown::AssumeSynced);
    let mut candidates = vec![Candidate {
        name: "the current config".to_owned(),
        tuning: tuning_for_trial(current, profiles, notes)?,
        risk: Risk::None,
    }];

    for profile in profiles {
        let config = changer.config_with(profile, notes)?;
        let durability = Durability::of(&KnobValues::of(&config)?, IfUnknown::AssumeUnsynced);
        candidates.push(Candidate {
            name: profile.name.clone(),
            tuning: tuning_for_trial(&config, profiles, notes)?,
            risk: durability_now.risk_of(durability),
        });
    }
    Ok(candidates)
}

/// Lists the real paths that any of the candidates has for one of `knobs`.
pub fn site_paths(candidates: &[Candidate], knobs: &[KnobName]) -> Vec<PathBuf> {
    candidates
        .iter()
        .flat_map(|candidate| &candidate.tuning.paths)
        .filter(|(name, _)| knob::is_one_of(name, knobs))
        .map(|(_, site_path)| site_path.path.clone())
        .collect()
}

/// Collects the values of `config` that a throwaway schedd gets in a trial of `profiles`.
fn tuning_for_trial(
    config: &Config,
    profiles: &[Profile],
    notes: &mut Vec<String>,
) -> Result<Tuning> {
    let mut tuning = Tuning::of(config)?;

    // Every candidate needs its own value of each profile's extra knobs. Otherwise it would run
    // with HTCondor's default in place of the site's value.
    for name in profiles.iter().flat_map(|profile| profile.extra.keys()) {
        if let Err(reason) = tuning.add_extra_knob(config, name) {
            let note = format!("{name} was not tried: {reason}.");
            if !notes.contains(&note) {
                notes.push(note);
            }
        }
    }

    // The site's limits for each owner and each submit could refuse the trial's jobs.
    tuning
        .values
        .retain(|name, _| !name.starts_with("MAX_JOBS_PER_"));
    // The schedd's pause before it starts a job would hide DAGMan's own pauses.
    tuning
        .values
        .insert(knob::SCHEDD_MIN_INTERVAL.into(), "0".to_owned());
    Ok(tuning)
}
