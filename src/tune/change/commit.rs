//! Carrying out a plan.
//!
//! A run takes two locks, always in this order: on the config directory, then on the state
//! directory.

use std::fs::{File, TryLockError};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use nix::unistd::{AccessFlags, eaccess};

use super::history::ChangeStatus;
use super::plan::PlanDetails;
use super::planner::BootCheckPolicy;
use super::relocate::{Journal, MoveProcedure, RealHost, ReconnectWatch};
use super::relocation::Relocation;
use super::schedd::Confirmation;
use super::{
    BeforeAfter, ChangeMode, Changer, HangRescue, History, HistoryEntry, Intent, Outcome, Permit,
    Plan, as_clause, managed, preview,
};
use crate::htcondor::knob;
use crate::os::clock::WallTime;
use crate::os::files;
use crate::os::files::directory_of;
use crate::os::host::accounts;
use crate::os::progress::Progress;

const SCHEDD_EXITED_ALARM: &str = "THE SCHEDD EXITED at the reconfig, and may be down. The end of \
                                   SchedLog says why. If the cause is another line of the config, \
                                   correct that line, or the schedd cannot start again.";

impl Changer {
    /// Fails if this user could not carry out `plan` now.
    pub fn check_possible(&self, plan: &Plan) -> Result<()> {
        // A move or a recovery works on a stopped schedd too.
        let is_plain_change_of_a_stopped_schedd = plan
            .details
            .as_ref()
            .is_some_and(|details| details.schedd.is_none() && details.relocation.is_none());
        if is_plain_change_of_a_stopped_schedd && self.mode == ChangeMode::Live {
            bail!(
                "the schedd is not running, so it could not confirm a change. Start the schedd, \
                 or add --while-stopped to write the file anyway."
            );
        }

        let config_dir = directory_of(&plan.file);
        if let Err(error) = eaccess(config_dir, AccessFlags::W_OK) {
            bail!(
                "cannot write to {}: {}. Run as root and make sure that the filesystem is \
                 writable, or use `condor-tune export`.",
                config_dir.display(),
                error.desc()
            );
        }
        Ok(())
    }

    /// Carries out the plan that the admin was `shown`.
    ///
    /// An error means that the config is as it was, and that the schedd runs on it as before.
    /// `rescue` is kept up to date with what another thread must do if this one hangs on a dead
    /// mount.
    pub fn commit(
        &self,
        shown: &Plan,
        permit: &Permit,
        progress: &Progress,
        rescue: &HangRescue,
    ) -> Result<Outcome> {
        self.check_possible(shown)?;
        let _config_lock = lock(directory_of(&shown.file))?;

        let committer = Committer {
            changer: self,
            permit,
            progress,
            rescue,
        };
        let outcome = match &shown.details {
            Some(details) => committer.make_change(shown, &details.intent),
            None => committer.recover(&shown.file),
        };
        rescue.disarm();
        outcome
    }

    /// Whether `intent` is still to be carried out, now that the recovery of an interrupted change
    /// has ended in `outcome`.
    pub fn is_still_needed_after(&self, intent: &Intent, outcome: &Outcome) -> Result<bool> {
        let recovered_id = match outcome {
            Outcome::Undone { id, .. } | Outcome::Troubled { id, .. } => Some(*id),
            Outcome::Confirmed { id, .. } | Outcome::Unconfirmed { id, .. } => *id,
            // Another run has recovered the change while this one waited.
            Outcome::Unchanged => return Ok(matches!(intent, Intent::Apply { .. })),
            Outcome::Rehearsed { .. }
            | Outcome::ScheddExited { .. }
            | Outcome::Unfinished { .. } => return Ok(false),
        };

        let history = History::load(&self.state_dir)?;
        let was_a_rollback = recovered_id.is_some_and(|id| history.is_rollback(id));
        let was_undone = matches!(outcome, Outcome::Undone { .. });
        // The recovery has gone one change back if it finished a rollback, or undid any other
        // change.
        let has_gone_back = if was_a_rollback {
            !was_undone
        } else {
            was_undone
        };

        Ok(match intent {
            Intent::Recover => false,
            // It must not go one change further back than the admin meant.
            Intent::Rollback { id: None } => !has_gone_back,
            Intent::Rollback { id: Some(_) } | Intent::Apply { .. } => true,
        })
    }
}

/// Carries out one plan, while the lock on the config directory is held.
struct Committer<'a> {
    changer: &'a Changer,
    permit: &'a Permit,
    progress: &'a Progress,
    rescue: &'a HangRescue,
}

impl Committer<'_> {
    /// Plans the change again under the lock, and makes it if it is still what the admin was
    /// `shown`.
    fn make_change(&self, shown: &Plan, intent: &Intent) -> Result<Outcome> {
        let changer = self.changer;
        // The admin may have looked at the plan for an hour.
        let plan = changer.plan_with(intent, self.permit.restart, BootCheckPolicy::Skip)?;
        let details = match &plan.details {
            Some(details) if plan.is_covered_by(shown) => details,
            _ => bail!("the config changed while the plan was shown. Try again."),
        };
        changer.check_possible(&plan)?;
        self.permit.check(shown)?;
        self.permit.check(&plan)?;

        let history = History::load(&changer.state_dir)?;
        history.clean_up_after_a_kill(&plan.file, plan.before.as_deref())?;
        managed::discard_drafts(&plan.file)?;
        ensure!(
            plan.changes_nothing() || !self.progress.is_cancelled(),
            "interrupted, and nothing was changed."
        );

        for dir in &details.new_log_dirs {
            dir.create()
                .with_context(|| format!("cannot create {}", dir.path.display()))?;
        }
        if plan.writes_the_file() || details.relocation.is_some() {
            self.record_and_make(&plan, details)
        } else {
            self.confirm_without_writing(&plan, details)
        }
    }

    /// Handles a plan whose managed file is already as wanted. At most a reconfig is needed.
    fn confirm_without_writing(&self, plan: &Plan, details: &PlanDetails) -> Result<Outcome> {
        let outcome = if plan.changes_nothing() {
            Outcome::Unchanged
        } else {
            self.reconfigure(details, None)
        };
        if details.schedd.is_some() && !outcome.needs_attention() {
            let history = History::load(&self.changer.state_dir)?;
            history.confirm_last(&plan.file, &details.watched_knobs);
        }
        Ok(outcome)
    }

    /// Finishes or undoes the interrupted move of the managed file `file`.
    fn recover(&self, file: &Path) -> Result<Outcome> {
        let _state_lock = lock(&self.changer.state_dir)?;
        let history = History::load(&self.changer.state_dir)?;
        let Some(journal) = Journal::find(&history, file)? else {
            return Ok(Outcome::Unchanged);
        };
        let id = journal.id;

        let arm_rescue = |rescue| self.rescue.arm_for_move(rescue);
        let mut host =
            RealHost::new(&self.changer.site, &journal, &arm_rescue).map_err(|error| {
                let steps = journal.manual_recovery_steps(&history);
                anyhow!("{}. {steps}.", as_clause(&error))
            })?;
        let result = MoveProcedure::new(&mut host, &history, self.progress, journal).resume();

        let outcome = Outcome::of_move(id, result);
        history.set_status(id, outcome.status());
        Ok(outcome)
    }

    /// Records the change in the history, makes it, and records how it ended.
    fn record_and_make(&self, plan: &Plan, details: &PlanDetails) -> Result<Outcome> {
        let state_dir = &self.changer.state_dir;
        files::create_private_dir(state_dir).with_context(|| {
            format!(
                "cannot create {}. Give a --state-dir that you can write to",
                state_dir.display()
            )
        })?;
        let _state_lock = lock(state_dir)?;

        // What a rollback needs is on disk before anything changes.
        let mut history = History::load(state_dir)?;
        let id = history.next_id();
        history.add(self.pending_entry(id, plan, details))?;

        let reconnect_watch = watch_for_reconnects(details);
        let result = match &details.relocation {
            Some(relocation) => self.relocate(id, plan, details, relocation, &history),
            None => self.write_or_restore(id, plan, details),
        };
        let status = match &result {
            Ok(outcome) => outcome.status(),
            Err(_) => ChangeStatus::Abandoned,
        };
        history.set_status(id, status);

        let mut outcome = result?;
        if let Outcome::Confirmed { reconnects, .. } = &mut outcome
            && let Some(watch) = reconnect_watch
        {
            *reconnects = Some(watch.finish(&self.progress.ignoring_earlier_cancels()));
        }
        Ok(outcome)
    }

    fn pending_entry(&self, id: u64, plan: &Plan, details: &PlanDetails) -> HistoryEntry {
        let reason = self.permit.reason.as_ref().or(details.reason.as_ref());
        HistoryEntry {
            format: HistoryEntry::FORMAT,
            id,
            time: WallTime::now(),
            user: accounts::invoking_user(),
            action: plan.action.clone(),
            reason: reason.cloned(),
            undoes: details.undoes,
            file: plan.file.clone(),
            changes: plan.changes.clone(),
            relocation: details.relocation.clone(),
            risk: plan.risk,
            status: ChangeStatus::Pending,
            before: plan.before.clone(),
            after: plan.after.clone(),
        }
    }

    /// Makes a change that is a move or a restart. One that was undone without an alarm is an
    /// error.
    fn relocate(
        &self,
        id: u64,
        plan: &Plan,
        details: &PlanDetails,
        relocation: &Relocation,
        history: &History,
    ) -> Result<Outcome> {
        for directory in &details.new_directories {
            directory
                .create()
                .with_context(|| format!("cannot create {}", directory.path.display()))?;
        }

        let site = &self.changer.site;
        let content = BeforeAfter {
            before: plan.before.clone(),
            after: plan.after.clone(),
        };
        let journal = Journal {
            local_name: site.options.local_name.clone(),
            knobs: details.watched_knobs.clone(),
            ..Journal::new(id, plan.file.clone(), content, relocation.clone())
        };
        let arm_rescue = |rescue| self.rescue.arm_for_move(rescue);
        let mut host = RealHost::new(site, &journal, &arm_rescue)?;
        let result = MoveProcedure::new(&mut host, history, self.progress, journal).run();

        match Outcome::of_move(id, result) {
            Outcome::Undone { reason, alarms, .. } if alarms.is_empty() => {
                bail!("{reason}. The config and the queue are as they were.")
            }
            outcome => Ok(outcome),
        }
    }

    /// Makes a change that stops no daemon. Restores the old managed file if that fails, or if the
    /// schedd exits.
    fn write_or_restore(&self, id: u64, plan: &Plan, details: &PlanDetails) -> Result<Outcome> {
        self.rescue.arm_for_write(id);
        match self.write_and_reconfigure(id, plan, details) {
            Ok(exited @ Outcome::ScheddExited { .. }) => match restore_managed_file(plan) {
                Ok(()) => Ok(exited),
                Err(not_restored) => Ok(Outcome::Troubled {
                    id,
                    reason: Some(as_clause(&not_restored)),
                    alarms: vec![SCHEDD_EXITED_ALARM.to_owned()],
                }),
            },
            Ok(outcome) => Ok(outcome),
            Err(error) => match restore_managed_file(plan) {
                Ok(()) => bail!("{}. The config is as it was.", as_clause(&error)),
                Err(not_restored) => Ok(Outcome::Unconfirmed {
                    id: Some(id),
                    reason: format!("{}, and {}", as_clause(&error), as_clause(&not_restored)),
                }),
            },
        }
    }

    fn write_and_reconfigure(
        &self,
        id: u64,
        plan: &Plan,
        details: &PlanDetails,
    ) -> Result<Outcome> {
        managed::write(&plan.file, plan.after.as_deref())
            .with_context(|| format!("cannot write {}", plan.file.display()))?;

        // HTCondor's own tool must find the planned values before the schedd is told to read them.
        if let Ok(tools) = self.changer.site.tools() {
            let read_by_htcondor = tools.values_on_disk(&details.watched_names())?;
            preview::check_agreement(&details.values_after, &read_by_htcondor)?;
        }
        Ok(self.reconfigure(details, Some(id)))
    }

    /// Tells the schedd to read its config again, and waits for it to confirm the new values.
    fn reconfigure(&self, details: &PlanDetails, id: Option<u64>) -> Outcome {
        let Some(schedd) = &details.schedd else {
            if self.changer.mode == ChangeMode::ScratchCopy {
                return Outcome::Rehearsed { id };
            }
            return Outcome::Unconfirmed {
                id,
                reason: "it is not running".to_owned(),
            };
        };
        match schedd.reconfigure(&details.values_after, &details.watched_names()) {
            Confirmation::Confirmed => Outcome::Confirmed {
                id,
                reconnects: None,
            },
            Confirmation::NotYet(reason) => Outcome::Unconfirmed { id, reason },
            Confirmation::Exited => Outcome::ScheddExited {
                id,
                alarms: vec![SCHEDD_EXITED_ALARM.to_owned()],
            },
        }
    }
}

/// Starts to follow ShadowLog, if running jobs will have to reconnect.
fn watch_for_reconnects(details: &PlanDetails) -> Option<ReconnectWatch> {
    if details.running_jobs.is_empty() {
        return None;
    }
    let shadow_log = details
        .values_after
        .path(knob::SHADOW_LOG)
        .unwrap_or_default();
    Some(ReconnectWatch::begin(
        shadow_log,
        details.running_jobs.clone(),
    ))
}

/// Gives the managed file the content that it had before `plan`, unless it still has that.
fn restore_managed_file(plan: &Plan) -> Result<()> {
    const FAILURE: &str = "the managed file could not be restored to its earlier content";

    if managed::read(&plan.file).context(FAILURE)? != plan.before {
        managed::write(&plan.file, plan.before.as_deref()).context(FAILURE)?;
    }
    Ok(())
}

/// Locks a directory until the returned handle is dropped. Locking the directory itself leaves no
/// lock file behind.
fn lock(directory: &Path) -> Result<File> {
    let handle =
        File::open(directory).with_context(|| format!("cannot open {}", directory.display()))?;
    match handle.try_lock() {
        Err(TryLockError::WouldBlock) => bail!(
            "another run of condor-tune is making a change in {}. Wait for that run to end.",
            directory.display()
        ),
        // NFS cannot lock a directory. The plan is still checked against the file just before the
        // write.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(handle),
    }
}
