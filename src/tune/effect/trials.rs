//! The results of recent trials, which wait for their profile to be applied.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::prediction::{Prediction, Predictor};
use crate::htcondor::config;
use crate::htcondor::site::DISK_TIMEOUT;
use crate::os::clock::WallTime;
use crate::os::units::{DAY, MIB};
use crate::os::{background, files};
use crate::tune::change::{Changer, History};
use crate::tune::optimize::Ladder;
use crate::tune::profile::Profile;
use crate::tune::trial::{Mix, TrialResults, WorkloadGain};

/// The version of the format that is written and read.
const FORMAT: u32 = 1;
const FILE_NAME: &str = "trials.json";
const MAX_TRIALS: usize = 32;
const MAX_AGE_SECONDS: f64 = 7.0 * DAY;

/// The content of the file. The names must not change.
#[derive(Serialize, Deserialize)]
struct Trials {
    format: u32,
    /// The oldest comes first.
    trials: Vec<TriedProfile>,
}

#[derive(Serialize, Deserialize)]
struct TriedProfile {
    time: WallTime,
    #[serde(flatten)]
    subject: TrialSubject,
    predictions: Vec<Prediction>,
}

impl TriedProfile {
    fn new(changer: &Changer, profile: &Profile, gains: &[WorkloadGain], mix: &Mix) -> Self {
        Self {
            time: WallTime::now(),
            subject: TrialSubject::new(changer, profile),
            predictions: gains.iter().map(|gain| prediction(gain, mix)).collect(),
        }
    }
}

/// Which values were tried, on which schedd.
#[derive(PartialEq, Serialize, Deserialize)]
struct TrialSubject {
    config: Option<PathBuf>,
    local_name: Option<String>,
    values: BTreeMap<String, String>,
}

impl TrialSubject {
    fn new(changer: &Changer, profile: &Profile) -> Self {
        let options = &changer.site.options;
        let mut values = profile.knobs.clone();
        values.extend(profile.extra.clone());
        Self {
            config: config::locate(options.config.as_deref()).ok(),
            local_name: options.local_name.clone(),
            values,
        }
    }
}

/// Keeps a trial's results in the state directory. If that fails, a later change has no prediction.
pub fn remember_trial(changer: &Changer, profiles: &[Profile], results: &TrialResults) {
    let mut tried = Vec::new();
    for result in &results.profiles {
        let profile = &profiles[result.position];
        tried.push(TriedProfile::new(
            changer,
            profile,
            &result.gains,
            &results.mix,
        ));
    }
    keep(changer, tried);
}

/// Does the same for each rung of a ladder.
pub fn remember_ladder(changer: &Changer, ladder: &Ladder) {
    let mut tried = Vec::new();
    for rung in &ladder.rungs {
        let profile = rung.profile(&ladder.mix);
        tried.push(TriedProfile::new(
            changer,
            &profile,
            &rung.results,
            &ladder.mix,
        ));
    }
    keep(changer, tried);
}

fn keep(changer: &Changer, tried: Vec<TriedProfile>) {
    if tried.is_empty() {
        return;
    }
    let state_dir = changer.state_dir.clone();
    background::with_timeout(DISK_TIMEOUT, move || add(&state_dir, tried));
}

/// Returns what the last trial of `profile` found, unless the config has been changed since.
pub fn predictions_for(changer: &Changer, profile: &Profile) -> Vec<Prediction> {
    let subject = TrialSubject::new(changer, profile);
    let state_dir = changer.state_dir.clone();
    let find = move || {
        let last_change = History::load(&state_dir).ok()?.entries.pop();
        let trial = load(&state_dir)
            .into_iter()
            .rfind(|trial| trial.subject == subject)?;
        let is_current = trial.time.age() < MAX_AGE_SECONDS
            && last_change.is_none_or(|change| change.time < trial.time);
        is_current.then_some(trial.predictions)
    };
    background::with_timeout(DISK_TIMEOUT, find)
        .flatten()
        .unwrap_or_default()
}

fn prediction(gain: &WorkloadGain, mix: &Mix) -> Prediction {
    Prediction {
        by: Predictor::Trial,
        of: gain.workload.describe(mix),
        speedup: gain.speedup.ratio,
        interval: Some([gain.speedup.low, gain.speedup.high]),
    }
}

fn add(state_dir: &Path, tried: Vec<TriedProfile>) -> Result<()> {
    let mut trials = load(state_dir);
    trials.extend(tried);
    trials.drain(..trials.len().saturating_sub(MAX_TRIALS));

    let content = serde_json::to_vec_pretty(&Trials {
        format: FORMAT,
        trials,
    })?;
    files::create_private_dir(state_dir)?;
    Ok(files::replace(&state_dir.join(FILE_NAME), &content, 0o600)?)
}

/// Reads the kept trials. A file that is missing, damaged or of another format has none.
fn load(state_dir: &Path) -> Vec<TriedProfile> {
    let bytes = files::read(&state_dir.join(FILE_NAME), MIB).unwrap_or_default();
    match serde_json::from_slice::<Trials>(&bytes) {
        Ok(file) if file.format == FORMAT => file.trials,
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trials_of_format_1_open() {
        let dir = tempfile::tempdir().unwrap();
        let sample = include_str!("../../../tests/fixtures/formats/trials-1.json");
        std::fs::write(dir.path().join(FILE_NAME), sample).unwrap();
        assert_eq!(load(dir.path())[0].predictions[0].by, Predictor::Trial);
    }
}
