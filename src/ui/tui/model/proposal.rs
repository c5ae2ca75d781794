//! A change that the admin is considering, before it has a plan.

use std::path::PathBuf;

use crate::diagnose::finding::{Finding, Remedy};
use crate::htcondor::knob;
use crate::htcondor::knob::Knob;
use crate::tune::change::Intent;
use crate::tune::profile::Profile;
use crate::tune::trial;
use crate::tune::trial::Trial;

/// Values to set, and lines to take out of the managed file.
#[derive(Clone, Default)]
pub struct Proposal {
    pub profile: Profile,
    pub unset: Vec<String>,
}

impl From<Profile> for Proposal {
    fn from(profile: Profile) -> Self {
        Self {
            profile,
            unset: Vec::new(),
        }
    }
}

impl Proposal {
    pub fn into_intent(self) -> Intent {
        Intent::Apply {
            profile: self.profile,
            unset: self.unset,
            replace: false,
        }
    }

    /// Returns the first knob that the profile requires and has no value for.
    pub fn missing_knob(&self) -> Option<&'static Knob> {
        let is_missing = |name: &&String| !self.profile.knobs.contains_key(*name);
        let name = self.profile.requires.iter().find(is_missing)?;
        knob::find(name)
    }

    /// Sets up a trial of the values, on the usual workloads.
    pub fn trial(&self, job_log_dir: Option<PathBuf>) -> Trial {
        Trial {
            profiles: vec![self.profile.clone()],
            job_log_dir,
            workloads: Vec::new(),
            with_dags: false,
            mix: None,
            duration: trial::DEFAULT_DURATION,
        }
    }
}

/// Makes a profile of a remedy that sets knobs. It is named after the finding's rule.
pub fn profile_of(finding: &Finding, remedy: &Remedy) -> Option<Profile> {
    if remedy.changes.is_empty() {
        return None;
    }
    Some(Profile {
        description: Some(finding.summary.clone()),
        ..Profile::from_changes(finding.rule, &remedy.changes)
    })
}
