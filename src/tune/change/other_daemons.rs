//! What a change means for the other programs that read the managed file: further schedds, the job
//! router, the negotiator and shadows.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::BeforeAfter;
use super::guards::{CRITICAL_KNOBS, is_known_not_to_fall};
use crate::htcondor::config::{Config, ConfigScope, FileOverrides, KnobValues};
use crate::htcondor::durability::{Durability, IfUnknown};
use crate::htcondor::knob;
use crate::htcondor::knob::{KnobName, QUEUE_LOCATION, Risk};

/// The programs that use the schedd's files, each with the knob by which it finds them.
const USERS_OF_THE_QUEUE_FILES: [(&str, KnobName); 3] = [
    ("SHADOW", knob::SPOOL),
    ("NEGOTIATOR", knob::SPOOL),
    ("JOB_ROUTER", knob::JOB_QUEUE_LOG),
];

/// The critical knobs as one program sees them, before and after the change.
type CriticalValues = BeforeAfter<KnobValues>;

/// Reads one change as the other programs of the host would see it.
pub struct OtherDaemons<'a> {
    pub configs: BeforeAfter<&'a Config>,
    /// The path of the managed file, with its content after the change.
    pub new_managed_file: FileOverrides<'a>,
}

impl OtherDaemons<'_> {
    /// Lists the daemons that use the files that move, and so must stop with the schedd.
    ///
    /// Fails if a program would look for those files in the wrong place afterwards.
    pub fn dependent_daemons(&self) -> Result<Vec<String>> {
        let schedd_scope = &self.configs.before.scope;
        let schedd_values = self.values_for(schedd_scope)?;
        let daemon_list = self.configs.after.list(knob::DAEMON_LIST);

        let mut dependent = Vec::new();
        for (subsystem, knob) in USERS_OF_THE_QUEUE_FILES {
            let values = self.values_for(&scope_of(subsystem))?;
            let their_path = path_in(&values, knob);
            let schedd_path = path_in(&schedd_values, knob);

            // A program that uses this schedd's files must follow them. Any other must keep its
            // path.
            let uses_the_schedds_files =
                schedd_scope.local_name.is_none() && their_path.before == schedd_path.before;
            let has_the_right_path = if uses_the_schedds_files {
                their_path.after == schedd_path.after
            } else {
                !their_path.differ()
            };
            let is_listed = daemon_list.iter().any(|name| name == subsystem);
            // The schedd starts the shadows, so they are not in the master's list.
            let is_in_use = is_listed || subsystem == "SHADOW";
            if is_in_use && !has_the_right_path {
                bail!(
                    "{subsystem} would look for {knob} in {}, and the schedd in {}. Set {knob} \
                     for both in one line, to the path that the schedd has now, and try again.",
                    their_path.after.display(),
                    schedd_path.after.display()
                );
            }

            if is_listed && their_path.differ() {
                dependent.push(subsystem.to_owned());
            }
        }
        Ok(dependent)
    }

    /// Returns the risk that the change adds for shadows and other schedds. Fails if another schedd
    /// would lose jobs.
    pub fn risk(&self) -> Result<Risk> {
        // Shadows write job logs too, and a line with the `SCHEDD.` prefix does not apply to them.
        // They do not write the queue log, so they can lose only events.
        let shadow_values = self.values_for(&scope_of("SHADOW"))?;
        let mut risk = added_risk(&shadow_values).min(Risk::Events);

        for local_name in self.other_schedds() {
            let values = self.values_for(&ConfigScope::schedd(local_name.clone()))?;
            let label = local_name.as_deref().unwrap_or("the unnamed schedd");
            check_schedd_keeps_its_jobs(label, &values)?;
            risk = risk.max(added_risk(&values));
        }
        Ok(risk)
    }

    /// Lists the local names of the config's other schedds. `None` stands for the schedd without a
    /// local name.
    fn other_schedds(&self) -> Vec<Option<String>> {
        let mut local_names = self.configs.before.local_names();
        local_names.extend(self.configs.after.local_names());
        let mut schedds: Vec<Option<String>> = local_names.into_iter().map(Some).collect();
        schedds.push(None);

        let own_name = self.configs.before.scope.local_name.as_deref();
        let own_name = own_name.map(str::to_ascii_uppercase);
        schedds.retain(|name| *name != own_name);
        schedds
    }

    /// Reads the config twice as the program of `scope` would: as it is, and with the new managed
    /// file.
    pub fn values_for(&self, scope: &ConfigScope) -> Result<CriticalValues> {
        Ok(BeforeAfter {
            before: read_critical_knobs(self.configs.before, scope, &[])?,
            after: read_critical_knobs(self.configs.after, scope, self.new_managed_file)?,
        })
    }
}

fn read_critical_knobs(
    config: &Config,
    scope: &ConfigScope,
    changed_files: FileOverrides,
) -> Result<KnobValues> {
    let config = config.read_again(scope.clone(), changed_files)?;
    KnobValues::best_guess(&config, CRITICAL_KNOBS.map(KnobName::as_str))
}

pub fn scope_of(subsystem: &'static str) -> ConfigScope {
    ConfigScope {
        subsystem,
        local_name: None,
    }
}

/// Refuses a change that would alter the paths of another schedd, or that might lower its limit of
/// running jobs.
fn check_schedd_keeps_its_jobs(schedd: &str, values: &CriticalValues) -> Result<()> {
    for knob in QUEUE_LOCATION
        .into_iter()
        .chain([knob::ALTERNATE_JOB_SPOOL])
    {
        let path = path_in(values, knob);
        ensure!(
            !path.differ(),
            "for {schedd}, {knob} would change from {} to {}, which would empty its queue. First \
             set {knob} for that schedd alone, with its local name as a prefix, to its current \
             path.",
            path.before.display(),
            path.after.display()
        );
    }

    let limit = values.map(|values| values.number(knob::MAX_JOBS_RUNNING));
    let limit_text = values.map(|values| values.text(knob::MAX_JOBS_RUNNING));
    ensure!(
        is_known_not_to_fall(limit) || !limit_text.differ(),
        "this change would also lower MAX_JOBS_RUNNING for {schedd}, whose running jobs were not \
         counted. Set the knob for one schedd at a time, with --local-name."
    );
    Ok(())
}

fn added_risk(values: &CriticalValues) -> Risk {
    let durability = values.map(|values| Durability::of(values, IfUnknown::AssumeSynced));
    durability.before.risk_of(durability.after)
}

/// Returns the path that `knob` names. It is empty if the knob has no known value.
fn path_in(values: &CriticalValues, knob: KnobName) -> BeforeAfter<&Path> {
    values.map(|values| Path::new(values.text(knob).unwrap_or("")))
}
