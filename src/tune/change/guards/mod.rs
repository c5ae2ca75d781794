//! The reasons to refuse any change, rollbacks included. A move has further checks in `relocate`.

mod config_change;
mod overrides;
mod paths;
mod queue;

use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
pub use config_change::ConfigChange;

use super::managed::Lines;
use super::schedd::RunningSchedd;
use super::{BeforeAfter, ChangeMode, Changer};
use crate::diagnose::check::{Checker, HostFacts};
use crate::htcondor::config::{Config, KnobValues};
use crate::htcondor::knob;
use crate::htcondor::knob::KnobName;

/// The knobs that can lose jobs or events. They are compared at every change, whichever knobs it
/// names.
pub const CRITICAL_KNOBS: [KnobName; 8] = [
    knob::SPOOL,
    knob::JOB_QUEUE_LOG,
    knob::ALTERNATE_JOB_SPOOL,
    knob::MAX_JOBS_RUNNING,
    knob::CONDOR_FSYNC,
    knob::ENABLE_USERLOG_FSYNC,
    knob::EVENT_LOG,
    knob::EVENT_LOG_FSYNC,
];

/// The paths that the schedd must be able to write to, or it exits at a reconfig.
pub const VITAL_PATHS: [KnobName; 3] = [knob::LOG, knob::SCHEDD_LOG, knob::SCHEDD_LOCK];

/// What the guards need to know about one change. Each `check_` method is one reason to refuse it.
pub struct Guards<'a> {
    pub changer: &'a Changer,
    /// The managed file.
    pub file: &'a Path,
    /// The content of the managed file.
    pub content: BeforeAfter<Option<&'a str>>,
    pub configs: BeforeAfter<&'a Config>,
    /// The values on disk now, with the running schedd's beside them.
    pub in_effect: &'a KnobValues,
    pub values_after: &'a KnobValues,
    /// `None` if the schedd is not running.
    pub schedd: Option<&'a RunningSchedd>,
}

impl Guards<'_> {
    /// Runs the guards in order, and fails with the first refusal. `wanted` holds the lines that
    /// were asked for by name.
    pub fn check(&self, wanted: &Lines) -> Result<()> {
        let change = self.config_change();
        change.check_immovable_knobs()?;
        self.check_no_move_is_pending()?;
        self.check_the_open_queue_log()?;

        self.check_own_environment()?;
        self.check_schedd_environment()?;
        self.check_values_take_effect(wanted)?;

        let changed_paths = change.changed_path_knobs();
        change.check_paths_are_absolute(&changed_paths)?;
        self.check_schedd_survives_a_reconfig(changed_paths)?;
        self.check_no_job_is_evicted()?;
        change.check_paths_do_not_collide()?;
        self.check_state_directory()
    }

    fn config_change(&self) -> ConfigChange<'_> {
        ConfigChange {
            configs: self.configs,
            in_effect: self.in_effect,
            values_after: self.values_after,
        }
    }

    /// Refuses a config with a fatal value in any line, since a reconfig makes the schedd read
    /// every line.
    fn check_schedd_survives_a_reconfig(&self, mut changed_paths: Vec<KnobName>) -> Result<()> {
        // The checks of a move have more to say about its destination.
        changed_paths.retain(|name| !knob::QUEUE_LOCATION.contains(name));

        let must_look_at_the_host =
            !changed_paths.is_empty() && self.changer.mode != ChangeMode::ScratchCopy;
        let mut host = if must_look_at_the_host {
            HostFacts::of(self.configs.after, self.values_after)
        } else {
            HostFacts::default()
        };
        host.path_faults
            .retain(|(name, _)| knob::is_one_of(name, &changed_paths));

        let checker = Checker::new(self.configs.after, self.values_after, &host)?;
        let Some(finding) = checker.fatal_to_a_reconfig() else {
            return Ok(());
        };
        let location = match &finding.location {
            Some(location) => format!("{}:{}: ", location.file.display(), location.line),
            None => String::new(),
        };
        bail!(
            "{location}{}. The schedd might not survive a reconfig. {}",
            finding.summary,
            finding.remedy.action
        )
    }

    /// Refuses to lower `MAX_JOBS_RUNNING` unless the running jobs are known to fit under the new
    /// limit.
    fn check_no_job_is_evicted(&self) -> Result<()> {
        let Some(schedd) = self.schedd else {
            return Ok(());
        };
        let Some(value) = self.config_change().knob_value(&knob::MAX_JOBS_RUNNING) else {
            return Ok(());
        };
        let limit = BeforeAfter {
            before: self.in_effect.number(knob::MAX_JOBS_RUNNING),
            after: self.values_after.number(knob::MAX_JOBS_RUNNING),
        };
        let is_unchanged = value.before.in_effect() == value.after.on_disk();
        if is_unchanged || is_known_not_to_fall(limit) {
            return Ok(());
        }

        let unknown = || {
            anyhow!(
                "MAX_JOBS_RUNNING would change, and condor-tune cannot tell whether that evicts \
                 running jobs. Give a plain number, and try again when the schedd answers."
            )
        };
        let running = schedd.running_jobs().ok_or_else(unknown)?;
        let new_limit = limit.after.ok_or_else(unknown)?;
        let all_jobs_fit = new_limit >= running;
        ensure!(
            all_jobs_fit,
            "MAX_JOBS_RUNNING would be {new_limit}, and {running} jobs are running, so the schedd \
             would evict the jobs above the limit. Wait until fewer jobs run, or choose a higher \
             limit."
        );
        Ok(())
    }
}

/// Whether a limit is known both before and after, and stays the same or rises.
pub fn is_known_not_to_fall(limit: BeforeAfter<Option<f64>>) -> bool {
    match (limit.before, limit.after) {
        (Some(before), Some(after)) => after >= before,
        _ => false,
    }
}
