//! The checks of a move against the rest of the config: knobs that would not follow the queue, and
//! daemons that would delete it.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::MoveCheck;
use crate::diagnose::check;
use crate::htcondor::config::{Assignment, Expander};
use crate::htcondor::knob::KnobName;
use crate::htcondor::{knob, site};
use crate::os::files::{directory_of, resolve};
use crate::os::host::path_aliases::PathAliases;
use crate::tune::change::USE_EXPORT;
use crate::tune::change::relocation::Relocation;

impl MoveCheck<'_> {
    /// Refuses to stop a schedd that a master on another host would take over.
    pub(super) fn check_no_high_availability(&self) -> Result<()> {
        let shared_daemons = self.config_after.list(knob::MASTER_HA_LIST);
        ensure!(
            !shared_daemons.contains(&self.relocation.schedd),
            "this schedd is in MASTER_HA_LIST, so stopping it here would start it on another \
             host. {USE_EXPORT}"
        );
        Ok(())
    }

    /// Refuses a move of SPOOL while the old or the new queue log is in a subdirectory of the old
    /// SPOOL. That subdirectory would be copied and retired with the log in it.
    pub(super) fn check_log_is_not_in_a_spool_subdirectory(&self) -> Result<()> {
        if !self.relocation.moves_spool() {
            return Ok(());
        }
        let Relocation { from, to, .. } = self.relocation;
        let old_log_dir = resolve(directory_of(&from.queue_log));
        let new_log_dir = resolve(directory_of(&to.queue_log));
        let old_spool = resolve(&from.spool);

        let is_a_subdirectory = |dir: &Path| dir.starts_with(&old_spool) && dir != old_spool;
        ensure!(
            !is_a_subdirectory(&old_log_dir),
            "the queue log is in {}, a subdirectory of the old SPOOL. Move the queue log out of \
             SPOOL first.",
            old_log_dir.display()
        );
        ensure!(
            !is_a_subdirectory(&new_log_dir),
            "the queue log would be in {}, a subdirectory of the old SPOOL. Choose a path outside \
             the old SPOOL.",
            new_log_dir.display()
        );
        Ok(())
    }

    /// Refuses a move after which another knob would still lead to the old path.
    pub(super) fn check_no_knob_names_the_old_place(&self) -> Result<()> {
        let mut expander = Expander::best_guess(self.config_after);
        let old_places: Vec<(KnobName, PathAliases)> = self
            .relocation
            .path_changes()
            .iter()
            .map(|change| (change.knob, PathAliases::of(change.from)))
            .collect();

        for line in self.config_after.last_assignments() {
            let value = expander.value_of_exact_name(&line.name).unwrap_or_default();
            if self.sets_this_schedds_place(line) {
                continue;
            }
            self.check_the_job_router_follows(line, &value)?;
            for (knob, old_place) in &old_places {
                ensure!(
                    !old_place.is_named_in(&value),
                    "{}: {} names the old path, and would not follow the move. First rewrite that \
                     line to use $({knob}).",
                    line.origin,
                    line.name.to_ascii_uppercase()
                );
            }
        }
        Ok(())
    }

    /// Whether `line` gives this schedd its SPOOL or its queue log, or would if no other line
    /// overrode it.
    fn sets_this_schedds_place(&self, line: &Assignment) -> bool {
        let name = line.name.to_ascii_uppercase();
        let base_name = knob::base_name(&name);
        knob::is_one_of(base_name, &knob::QUEUE_LOCATION)
            && self.config_after.assignments_to(base_name).contains(&line)
    }

    /// Refuses a move of the queue log if `line` makes the job router look for the log in a SPOOL
    /// that will not have it. `value` is the line's expanded value.
    fn check_the_job_router_follows(&self, line: &Assignment, value: &str) -> Result<()> {
        let name = line.name.to_ascii_uppercase();
        let schedd_number = name
            .strip_prefix("JOB_ROUTER_SCHEDD")
            .and_then(|rest| rest.strip_suffix("_SPOOL"));
        let Some(schedd_number) = schedd_number else {
            return Ok(());
        };
        let log_knob = format!("JOB_ROUTER_SCHEDD{schedd_number}_JOB_QUEUE_LOG");
        let router_is_given_the_log = self.config_after.best_guess(&log_knob).is_some();
        if router_is_given_the_log || !self.relocation.moves_log() {
            return Ok(());
        }

        let Relocation { from, to, .. } = self.relocation;
        let router_spool = resolve(Path::new(value));
        let routes_this_schedd =
            router_spool == resolve(&from.spool) || router_spool == resolve(&to.spool);
        if routes_this_schedd && router_spool.join("job_queue.log") != resolve(&to.queue_log) {
            bail!(
                "{}: the job router looks for the queue log in {name}. First add `{log_knob} = \
                 $(JOB_QUEUE_LOG)` to the config.",
                line.origin
            );
        }
        Ok(())
    }

    /// Refuses a destination that `condor_preen` would delete from a SPOOL.
    pub(super) fn check_preen_would_not_delete_it(&self) -> Result<()> {
        let to = &self.relocation.to;
        let mut destinations = Vec::new();
        if self.relocation.moves_spool() {
            destinations.push(&to.spool);
        }
        // A log that stays where it is can come to lie inside a new SPOOL.
        if !self.relocation.is_only_a_restart() {
            destinations.push(&to.queue_log);
        }

        for spool in self.preened_spool.into_iter().chain([to.spool.as_path()]) {
            let spool = resolve(spool);
            for destination in &destinations {
                let destination = resolve(destination);
                if let Some(entry) = check::preened_entry(self.config_after, &destination, &spool) {
                    bail!(
                        "condor_preen would delete \"{entry}\" from {}. Choose a path outside \
                         SPOOL.",
                        spool.display()
                    );
                }
            }
        }
        Ok(())
    }

    /// Refuses a destination inside an EXECUTE directory.
    pub(super) fn check_the_startd_would_not_delete_it(&self) -> Result<()> {
        for execute_dir in site::execute_dirs(self.config_after) {
            for change in self.relocation.path_changes() {
                ensure!(
                    !resolve(change.to).starts_with(resolve(&execute_dir)),
                    "the startd empties {} whenever it starts. Choose a path outside EXECUTE.",
                    execute_dir.display()
                );
            }
        }
        Ok(())
    }
}
