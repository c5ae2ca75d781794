//! Carrying out a plan.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use nix::unistd::{AccessFlags, eaccess};

use super::history::Status;
use super::plan::Details;
use super::planner::Scrutiny;
use super::relocate::{Journal, Procedure, RealHost, ReconnectWatch, Relocation};
use super::rescue::{Rescue, Stake};
use super::schedd::Confirmation;
use super::{Changer, Entry, History, Intent, Mode, Outcome, Plan, managed, preview};
use crate::htcondor::knob;
use crate::htcondor::knob::Risk;
use crate::os;
use crate::os::clock::WallTime;
use crate::os::files::folder_of;
use crate::os::host::accounts;
use crate::os::progress::Progress;
use crate::os::units::count;

const EXITED: &str = "THE SCHEDD EXITED at the reconfig, and may be down. The end of SchedLog \
                      says why. If that is another line of the config, it cannot start again \
                      until that line is put right.";

/// What the admin has agreed to.
#[derive(Clone, Default)]
pub struct Permit {
    pub risk: Risk,
    pub restart: bool,
    /// Other people's edits that could not be checked.
    pub unchecked_edits: bool,
    /// For the history.
    pub reason: Option<String>,
}

impl Permit {
    pub fn check(&self, plan: &Plan) -> Result<()> {
        ensure!(
            plan.risk <= self.risk,
            "this change has risk `{}`. {} To allow that, add --accept {0}.",
            plan.risk,
            plan.risk.loss()
        );
        ensure!(
            self.restart || !plan.needs_restart,
            "the queue can move only while the schedd is stopped; changing the knob alone empties \
             the queue. To permit the stop, add --restart."
        );
        if let Some(edit) = plan
            .unchecked_edits()
            .next()
            .filter(|_| !self.unchecked_edits)
        {
            bail!(
                "the schedd would also read {} that could not be checked, such as {edit}. Look \
                 them over, and add --accept-edits.",
                count(plan.unchecked_edits().count(), "earlier edit")
            );
        }
        Ok(())
    }
}

impl Changer {
    /// Whether this user could carry out `plan` now.
    pub fn check_possible(&self, plan: &Plan) -> Result<()> {
        let folder = folder_of(&plan.file);
        let needs_a_schedd = |work: &Details| work.schedd.is_none() && work.relocation.is_none();
        if plan.work.as_deref().is_some_and(needs_a_schedd) && self.mode == Mode::Live {
            bail!(
                "the schedd is not running, so it could not confirm a change. Start it, or add \
                 --while-stopped to write the file anyway."
            );
        }
        eaccess(folder, AccessFlags::W_OK).map_err(|error| {
            anyhow!(
                "cannot write to {}: {}. Run as root, or use `export`.",
                folder.display(),
                error.desc()
            )
        })
    }

    /// An error means that the config is as it was, and that the schedd runs on it as before.
    /// `rescue` learns what another thread must do should this one get stuck on a dead mount.
    pub fn commit(
        &self,
        shown: &Plan,
        permit: &Permit,
        progress: &Progress,
        rescue: &Rescue,
    ) -> Result<Outcome> {
        self.check_possible(shown)?;
        let _lock = lock(folder_of(&shown.file))?;
        let commit = Commit {
            changer: self,
            permit,
            progress,
            rescue,
        };
        let outcome = match &shown.work {
            Some(work) => commit.make(shown, work),
            None => commit.recover(&shown.file),
        };
        rescue.disarm();
        outcome
    }

    /// Whether `intent` is still to be done once an interrupted change has come to `outcome`.
    pub fn goes_on_after(&self, intent: &Intent, outcome: &Outcome) -> Result<bool> {
        let (id, stands) = match outcome {
            Outcome::Undone { id, .. } => (Some(*id), false),
            Outcome::Troubled { id, .. } => (Some(*id), true),
            Outcome::Confirmed { id, .. } | Outcome::Unconfirmed { id, .. } => (*id, true),
            // Another run saw to it while we waited.
            Outcome::Unchanged => return Ok(matches!(intent, Intent::Apply { .. })),
            _ => return Ok(false),
        };
        let was_a_rollback = History::load(&self.state_dir)?
            .entries
            .iter()
            .any(|entry| Some(entry.id) == id && entry.undoes.is_some());
        Ok(match intent {
            Intent::Recover => false,
            // It must not go one change further back than was meant.
            Intent::Rollback { id: None } => stands != was_a_rollback,
            Intent::Rollback { .. } | Intent::Apply { .. } => true,
        })
    }
}

struct Commit<'a> {
    changer: &'a Changer,
    permit: &'a Permit,
    progress: &'a Progress,
    rescue: &'a Rescue,
}

impl Commit<'_> {
    fn make(&self, shown: &Plan, shown_work: &Details) -> Result<Outcome> {
        let state_dir = &self.changer.state_dir;
        // The admin may have looked at the plan for an hour.
        let plan = self.changer.plan_with(
            &shown_work.intent,
            self.permit.restart,
            Scrutiny::WithoutBoot,
        )?;
        let work = plan
            .work
            .as_deref()
            .filter(|now| plan.is_as(shown) && now.relocation == shown_work.relocation);
        let work = work.context("the config changed while the plan was shown. Try again.")?;
        self.changer.check_possible(&plan)?;
        self.permit.check(shown)?;
        self.permit.check(&plan)?;
        History::load(state_dir)?.settle(&plan.file, plan.before.as_deref())?;
        managed::discard_drafts(&plan.file)?;
        ensure!(
            plan.is_idle() || !self.progress.is_cancelled(),
            "interrupted, and nothing was changed."
        );
        if plan.writes() || work.relocation.is_some() {
            return self.record_and_make(&plan, work);
        }
        let outcome = if plan.is_idle() {
            Outcome::Unchanged
        } else {
            self.activate(work, None)
        };
        if work.schedd.is_some() && !outcome.needs_attention() {
            History::load(state_dir)?.confirm_last(&plan.file, &work.watched);
        }
        Ok(outcome)
    }

    fn recover(&self, file: &Path) -> Result<Outcome> {
        let _lock = lock(&self.changer.state_dir)?;
        let history = History::load(&self.changer.state_dir)?;
        let Some(journal) = Journal::find(&history, file)? else {
            return Ok(Outcome::Unchanged);
        };
        let id = journal.id;
        let mut host = RealHost::new(&self.changer.site, &journal, self.rescue)
            .map_err(|error| anyhow!("{error:#} {}.", journal.way_out(&history)))?;
        let outcome = Outcome::of(
            id,
            Procedure::new(&mut host, &history, self.progress, journal).resume(),
        );
        history.mark(id, outcome.status());
        Ok(outcome)
    }

    fn record_and_make(&self, plan: &Plan, work: &Details) -> Result<Outcome> {
        let state_dir = &self.changer.state_dir;
        os::files::create_private_folder(state_dir).with_context(|| {
            format!(
                "cannot create {}. Give a --state-dir that you can write to",
                state_dir.display()
            )
        })?;
        let _lock = lock(state_dir)?;
        let mut history = History::load(state_dir)?;
        let id = history.next_id();
        // The way back is on disk before there is anything to go back from.
        history.add(Entry {
            format: 0,
            id,
            time: WallTime::now(),
            user: accounts::invoking_user(),
            action: plan.action.clone(),
            reason: self.permit.reason.clone().or_else(|| work.reason.clone()),
            undoes: work.undoes,
            file: plan.file.clone(),
            changes: plan.changes.clone(),
            relocation: work.relocation.clone(),
            risk: plan.risk,
            status: Status::Pending,
            before: plan.before.clone(),
            after: plan.after.clone(),
        })?;
        let shadow_log = work.values_after.path(knob::SHADOW_LOG).unwrap_or_default();
        let watch = (!work.running_jobs.is_empty())
            .then(|| ReconnectWatch::begin(shadow_log, work.running_jobs.clone()));
        let mut outcome = match work.relocation.clone() {
            None => self.write_and_activate(plan, work, id),
            Some(relocation) => self.relocate(plan, work, relocation, &history, id),
        };
        history.mark(
            id,
            outcome.as_ref().map_or(Status::Abandoned, Outcome::status),
        );
        if let Ok(Outcome::Confirmed { reconnects, .. }) = &mut outcome {
            *reconnects = watch.map(|watch| watch.finish(&self.progress.anew()));
        }
        outcome
    }

    fn relocate(
        &self,
        plan: &Plan,
        work: &Details,
        to: Relocation,
        history: &History,
        id: u64,
    ) -> Result<Outcome> {
        let site = &self.changer.site;
        for folder in &work.new_folders {
            folder
                .make()
                .with_context(|| format!("cannot make {}", folder.path.display()))?;
        }
        let journal = Journal::begin(
            id,
            site.options.local_name.clone(),
            plan,
            to,
            work.watched.clone(),
        );
        let mut host = RealHost::new(site, &journal, self.rescue)?;
        match Outcome::of(
            id,
            Procedure::new(&mut host, history, self.progress, journal).run(),
        ) {
            Outcome::Undone { reason, alarms, .. } if alarms.is_empty() => {
                bail!("{reason}. The config and the queue are as they were.")
            }
            outcome => Ok(outcome),
        }
    }

    fn write_and_activate(&self, plan: &Plan, work: &Details, id: u64) -> Result<Outcome> {
        self.rescue.arm(Stake::Write { id });
        let written = managed::write(&plan.file, plan.after.as_deref())
            .with_context(|| format!("cannot write {}", plan.file.display()));
        let outcome = written
            .and_then(|()| self.read_back(work))
            .map(|()| self.activate(work, Some(id)));
        if !matches!(outcome, Err(_) | Ok(Outcome::ScheddExited { .. })) {
            return outcome;
        }
        let Err(failure) = restore(plan) else {
            return outcome.map_err(|error| anyhow!("{error:#}. The config is as it was."));
        };
        let stuck = format!("the old file could not be put back ({failure:#})");
        Ok(match outcome {
            Ok(_) => Outcome::Troubled {
                id,
                reason: Some(stuck),
                alarms: vec![EXITED.to_owned()],
            },
            Err(error) => Outcome::Unconfirmed {
                id: Some(id),
                reason: format!("{error:#}, and {stuck}"),
            },
        })
    }

    fn read_back(&self, work: &Details) -> Result<()> {
        let Ok(tools) = self.changer.site.tools() else {
            return Ok(());
        };
        preview::agree(&work.values_after, &tools.values_on_disk(&work.names())?)
    }

    fn activate(&self, work: &Details, id: Option<u64>) -> Outcome {
        match work
            .schedd
            .as_ref()
            .map(|schedd| schedd.reconfigure(&work.values_after, &work.names()))
        {
            None if self.changer.mode == Mode::Rehearsal => Outcome::Rehearsed { id },
            None => Outcome::Unconfirmed {
                id,
                reason: "it is not running".to_owned(),
            },
            Some(Confirmation::Confirmed) => Outcome::Confirmed {
                id,
                reconnects: None,
            },
            Some(Confirmation::NotYet(reason)) => Outcome::Unconfirmed { id, reason },
            Some(Confirmation::Died) => Outcome::ScheddExited {
                id,
                alarms: vec![EXITED.to_owned()],
            },
        }
    }
}

impl Plan {
    /// Whether this does nothing that was not in `shown`.
    fn is_as(&self, shown: &Self) -> bool {
        let was_shown = |edit| {
            shown
                .unread_edits
                .iter()
                .any(|shown| shown.is_the_same_as(edit))
        };
        (&self.file, &self.before, &self.after) == (&shown.file, &shown.before, &shown.after)
            && self.risk <= shown.risk
            && self.unread_edits.iter().all(was_shown)
    }
}

impl Details {
    fn names(&self) -> Vec<&str> {
        self.watched.iter().map(String::as_str).collect()
    }
}

fn restore(plan: &Plan) -> Result<()> {
    if managed::read(&plan.file)? != plan.before {
        managed::write(&plan.file, plan.before.as_deref())?;
    }
    Ok(())
}

/// On the folder itself, which leaves no file behind.
fn lock(folder: &Path) -> Result<File> {
    let handle = File::open(folder).with_context(|| format!("cannot open {}", folder.display()))?;
    match handle.try_lock() {
        Err(std::fs::TryLockError::WouldBlock) => {
            bail!(
                "another run is making a change in {}. Wait for it to end.",
                folder.display()
            )
        }
        // NFS cannot lock a folder. The plan is still checked against the file just before the
        // write.
        _ => Ok(handle),
    }
}
