//! The reasons to refuse a move or a restart, and what the admin should know before it starts.

mod config;
mod destination;

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};

use super::NewDirectory;
use super::transfer::Transfer;
use crate::htcondor::config::Config;
use crate::htcondor::knob::Risk;
use crate::htcondor::queue_log::scan::QueueScan;
use crate::htcondor::site;
use crate::htcondor::site::DISK_TIMEOUT;
use crate::os::files::directory_of;
use crate::os::host::accounts::Account;
use crate::os::host::mounts::Volume;
use crate::os::host::path_aliases::PathAliases;
use crate::os::host::trust;
use crate::os::units::count;
use crate::os::{background, units};
use crate::tune::change::relocation::Relocation;

/// How many of the clusters that prevent a move of SPOOL a refusal names.
const MAX_LISTED_CLUSTERS: usize = 10;
const HTCONDOR_CE_CONFIG_DIR: &str = "/etc/condor-ce";

/// What the checks need to know about one move or restart. Each `check_` method holds reasons to
/// refuse it.
pub struct MoveCheck<'a> {
    pub relocation: &'a Relocation,
    pub config_after: &'a Config,
    /// The SPOOL that `condor_preen` cleans. A schedd with a local name may use another.
    pub preened_spool: Option<&'a Path>,
    /// Whether the queue has been at the destination before. Faults that the destination had all
    /// along do not bar the way back to it.
    pub is_going_back: bool,
    /// Whether the history has an earlier move or restart of this config.
    pub has_moved_before: bool,
}

/// What a move that has passed its checks will do.
#[derive(Default)]
pub struct MoveEffects {
    pub steps: Vec<String>,
    pub caveats: Vec<String>,
    pub risk: Risk,
    pub new_directories: Vec<NewDirectory>,
    /// The jobs that will have to reconnect.
    pub running_jobs: BTreeSet<String>,
}

impl MoveCheck<'_> {
    /// Runs the checks in order, and fails with the first refusal. Changes nothing.
    pub fn run(&self) -> Result<MoveEffects> {
        self.check_filesystems_answer()?;
        self.check_the_log_has_a_name()?;
        self.check_no_high_availability()?;
        refuse_planted_links(self.relocation, self.config_after)?;
        self.check_the_queue_exists()?;
        self.check_the_log_name_is_free()?;
        self.check_log_is_not_in_a_spool_subdirectory()?;
        self.check_no_knob_names_the_old_place()?;
        self.check_preen_would_not_delete_it()?;
        self.check_the_startd_would_not_delete_it()?;
        let scan = scan_queue(self.relocation)?;

        let transfers = Transfer::all_for(self.relocation);
        let stops_daemons = !self.relocation.daemons_to_stop.is_empty();
        let mut effects = MoveEffects::default();
        for transfer in &transfers {
            self.check_destination_directory(transfer, &mut effects)?;
        }
        if stops_daemons {
            self.plan_the_stop(&scan, &mut effects)?;
        }
        for transfer in &transfers {
            self.plan_the_copy(transfer, &scan, &mut effects)?;
        }

        effects.add_step("Switch the config.");
        if stops_daemons {
            effects
                .add_step("Start the daemons again, and check which queue log the schedd opens.");
        }
        if !transfers.is_empty() {
            effects.add_step(
                "Rename the old files, so that no schedd can start from them. Nothing is deleted.",
            );
            if Path::new(HTCONDOR_CE_CONFIG_DIR).is_dir() {
                effects.add_caveat(
                    "An HTCondor-CE finds this queue by JOB_ROUTER_SCHEDD2_SPOOL or \
                     JOB_ROUTER_SCHEDD2_JOB_QUEUE_LOG in its own config. Change the path there \
                     too.",
                );
            }
        }
        effects.caveats.dedup();
        Ok(effects)
    }

    /// Refuses a move from or to a mount that hangs, before another check can hang on it.
    fn check_filesystems_answer(&self) -> Result<()> {
        for path in self.relocation.old_and_new_paths() {
            let owned = path.to_owned();
            // An error is an answer too.
            let answer = background::with_timeout(DISK_TIMEOUT, move || Volume::of(&owned));
            ensure!(
                answer.is_some(),
                "the filesystem of {} does not answer. Check its mount.",
                path.display()
            );
        }
        Ok(())
    }

    /// Refuses to go on without a queue log at the old path. Only a schedd that has never run has
    /// none.
    fn check_the_queue_exists(&self) -> Result<()> {
        let Relocation { from, to, .. } = self.relocation;
        let schedd_has_run = self.has_moved_before || from.has_a_used_spool();
        if !schedd_has_run {
            return Ok(());
        }
        let is_known_to_be_missing = from.queue_log.try_exists().is_ok_and(|exists| !exists);
        if !is_known_to_be_missing {
            return Ok(());
        }

        let remedy = if to.queue_log.exists() && !self.is_going_back {
            format!(
                "If your jobs are in the queue log {}, write that path into the config by hand \
                 before the schedd starts.",
                to.queue_log.display()
            )
        } else {
            "Mount its disk first.".to_owned()
        };
        bail!(
            "there is no queue log at {}, so the schedd would start with no jobs. {remedy}",
            from.queue_log.display()
        )
    }

    /// Adds the step that stops the daemons, with what that does to the jobs in `scan`.
    fn plan_the_stop(&self, scan: &QueueScan, effects: &mut MoveEffects) -> Result<()> {
        effects.add_step(format!(
            "Stop {}. Submits and queries fail until the schedd is started again.",
            self.relocation.daemons_to_stop.join(", ")
        ));
        effects.running_jobs = scan.running.clone();

        if !scan.running.is_empty() {
            effects.add_caveat(format!(
                "{} will keep running, and reconnect within the job lease. A job without a lease \
                 starts over.",
                count(scan.running.len(), "running job")
            ));
        }
        if scan.local > 0 {
            effects.add_caveat(format!(
                "{} will be killed, and start over.",
                count(scan.local, "local-universe job")
            ));
        }
        if scan.scheduler > 0 {
            effects.add_caveat(format!(
                "{} will be killed and start again. DAGMan then recovers from its node log.",
                count(scan.scheduler, "scheduler-universe job")
            ));
        }
        self.check_room_to_compact(effects)
    }

    /// Checks for room beside the old queue log, which a schedd compacts as it stops and again as
    /// it starts.
    ///
    /// Without that room a restart in place is refused. A move of the log gets only a caveat, since
    /// it is the way out of a full disk.
    fn check_room_to_compact(&self, effects: &mut MoveEffects) -> Result<()> {
        let volume = Volume::of(directory_of(&self.relocation.from.queue_log))?;
        let needed_bytes = self.queue_log_bytes();
        if !self.relocation.stops_the_schedd() || volume.free_bytes >= needed_bytes {
            return Ok(());
        }

        let shortage = format!(
            "{} has {} free, and the schedd may need {} to compact its log",
            volume.mount.label(),
            units::bytes(volume.free_bytes),
            units::bytes(needed_bytes)
        );
        ensure!(
            self.relocation.moves_log(),
            "{shortage}, so it might not start again. Make room first."
        );
        effects.add_caveat(format!(
            "{shortage}, so a later move back to that disk may fail. Free some space first, if \
             you can."
        ));
        Ok(())
    }

    /// Returns the size of the queue log, or 0 if there is none.
    fn queue_log_bytes(&self) -> u64 {
        fs::metadata(&self.relocation.from.queue_log).map_or(0, |metadata| metadata.len())
    }
}

impl MoveEffects {
    fn add_step(&mut self, step: impl Into<String>) {
        self.steps.push(step.into());
    }

    fn add_caveat(&mut self, caveat: impl Into<String>) {
        self.caveats.push(caveat.into());
    }
}

fn daemon_account(config: &Config) -> Result<Account> {
    site::daemon_account(config)
        .context("cannot tell which account the daemons use. Set CONDOR_IDS")
}

/// Refuses a move whose old or new path has a symlink that another user could have created.
pub fn refuse_planted_links(relocation: &Relocation, config: &Config) -> Result<()> {
    for path in relocation.old_and_new_paths() {
        if let Some(link) = trust::find_untrusted_link(path, &daemon_account(config)?) {
            bail!(
                "{} is a symlink that another user could have created. Give the real path.",
                link.display()
            );
        }
    }
    Ok(())
}

/// Counts the jobs in the old queue log. Refuses a move of SPOOL after which jobs would not find
/// their files.
pub fn scan_queue(relocation: &Relocation) -> Result<QueueScan> {
    let log = &relocation.from.queue_log;
    let old_spool = relocation
        .moves_spool()
        .then(|| PathAliases::of(&relocation.from.spool));
    let scan = match QueueScan::of_file(log, old_spool.as_ref()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => QueueScan::default(),
        scan => scan.with_context(|| {
            format!(
                "cannot read {}. Run as root, and check its disk",
                log.display()
            )
        })?,
    };

    if !scan.clusters_naming_dir.is_empty() {
        let listed = scan.clusters_naming_dir.iter().take(MAX_LISTED_CLUSTERS);
        let clusters: Vec<String> = listed.map(u64::to_string).collect();
        bail!(
            "spooled jobs or job factories hold the path of the old SPOOL, in {} ({}). Let them \
             finish, or move only JOB_QUEUE_LOG, or mount the new disk at the old path",
            count(scan.clusters_naming_dir.len(), "cluster"),
            clusters.join(", ")
        );
    }
    Ok(scan)
}
