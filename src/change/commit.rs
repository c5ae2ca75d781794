//! Carrying out a plan.

use std::{fs::File, path::Path};

use anyhow::{Context, Result, anyhow, bail, ensure};
use nix::unistd::{AccessFlags, eaccess};

use super::{
    Changer, Entry, History, Intent, Mode, Outcome, Plan,
    history::Status,
    managed,
    plan::Details,
    preview,
    relocate::{Journal, Procedure},
    schedd::Confirmation,
};
use crate::{
    host::accounts,
    knob::Risk,
    sys::{self, files::folder_of, progress::Progress},
};

/// What the admin has agreed to.
#[derive(Clone, Default)]
pub struct Permit {
    pub risk: Risk,
    pub restart: bool,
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
            "the queue can move only while the schedd is stopped; changing the knob alone empties the queue. To permit \
             the stop, add --restart."
        );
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
            anyhow!("cannot write to {}: {}. Run as root, or use `export`.", folder.display(), error.desc())
        })
    }

    /// An error means that the config is as it was.
    pub fn commit(&self, shown: &Plan, permit: &Permit, progress: &Progress) -> Result<Outcome> {
        self.check_possible(shown)?;
        let _lock = lock(folder_of(&shown.file))?;
        let Some(work) = &shown.work else { return self.recover(&shown.file, progress) };
        // The admin may have looked at the plan for an hour.
        let plan = self.plan_with(&work.intent, permit.restart, false)?;
        let is_as_shown = (&plan.file, &plan.before, &plan.after) == (&shown.file, &shown.before, &shown.after)
            && plan.risk <= shown.risk;
        let work = plan.work.as_deref().filter(|now| is_as_shown && now.relocation == work.relocation);
        let work = work.context("the config changed while the plan was shown. Try again.")?;
        self.check_possible(&plan)?;
        permit.check(&plan)?;
        History::load(&self.state_dir)?.settle(&plan.file, plan.before.as_deref())?;
        managed::discard_drafts(&plan.file)?;
        let outcome = match (plan.is_idle(), plan.writes() || work.relocation.is_some()) {
            (true, _) => Outcome::Unchanged,
            _ if progress.is_cancelled() => bail!("interrupted, and nothing was changed."),
            (false, false) => self.activate(work, None)?,
            (false, true) => return self.record_and_make(&plan, work, permit, progress),
        };
        if work.schedd.is_some() && !outcome.needs_attention() {
            History::load(&self.state_dir)?.confirm_last(&plan.file, &work.watched);
        }
        Ok(outcome)
    }

    /// Whether `intent` is still to be done once an interrupted change has come to `outcome`.
    pub fn goes_on_after(&self, intent: &Intent, outcome: &Outcome) -> Result<bool> {
        let (id, stands) = match outcome {
            Outcome::Undone { id, .. } => (Some(*id), false),
            Outcome::Troubled { id, .. } => (Some(*id), true),
            Outcome::Confirmed { id } | Outcome::Unconfirmed { id, .. } => (*id, true),
            // Another run saw to it while we waited.
            Outcome::Unchanged => return Ok(matches!(intent, Intent::Apply { .. })),
            _ => return Ok(false),
        };
        let was_a_rollback =
            History::load(&self.state_dir)?.entries.iter().any(|entry| Some(entry.id) == id && entry.undoes.is_some());
        Ok(match intent {
            Intent::Recover => false,
            // It must not go one change further back than was meant.
            Intent::Rollback { id: None } => stands != was_a_rollback,
            Intent::Rollback { .. } | Intent::Apply { .. } => true,
        })
    }

    fn recover(&self, file: &Path, progress: &Progress) -> Result<Outcome> {
        let _lock = lock(&self.state_dir)?;
        let history = History::load(&self.state_dir)?;
        let Some(journal) = Journal::find(&history, file)? else { return Ok(Outcome::Unchanged) };
        let id = journal.id;
        let outcome = Outcome::of(id, Procedure::new(&self.site, &history, progress, journal)?.resume());
        history.mark(id, outcome.status());
        Ok(outcome)
    }

    fn record_and_make(&self, plan: &Plan, work: &Details, permit: &Permit, progress: &Progress) -> Result<Outcome> {
        sys::files::create_private_folder(&self.state_dir).with_context(|| {
            format!("cannot create {}. Give a --state-dir that you can write to", self.state_dir.display())
        })?;
        let _lock = lock(&self.state_dir)?;
        let mut history = History::load(&self.state_dir)?;
        let id = history.next_id();
        // The way back is on disk before there is anything to go back from.
        history.add(Entry {
            format: 0,
            id,
            time: sys::now(),
            user: accounts::invoking_user(),
            action: plan.action.clone(),
            reason: permit.reason.clone().or_else(|| work.reason.clone()),
            undoes: work.undoes,
            file: plan.file.clone(),
            changes: plan.changes.clone(),
            relocation: work.relocation.clone(),
            risk: plan.risk,
            status: Status::Pending,
            before: plan.before.clone(),
            after: plan.after.clone(),
        })?;
        let outcome = match work.relocation.clone() {
            None => self.write_and_activate(plan, work, id),
            Some(relocation) => {
                let journal =
                    Journal::begin(id, self.site.options.local_name.clone(), plan, relocation, work.watched.clone());
                Procedure::new(&self.site, &history, progress, journal).and_then(|procedure| {
                    match Outcome::of(id, procedure.run()) {
                        Outcome::Undone { reason, alarms, .. } if alarms.is_empty() => {
                            bail!("{reason}. The config and the queue are as they were.")
                        }
                        outcome => Ok(outcome),
                    }
                })
            }
        };
        history.mark(id, outcome.as_ref().map_or(Status::Abandoned, Outcome::status));
        outcome
    }

    fn write_and_activate(&self, plan: &Plan, work: &Details, id: u64) -> Result<Outcome> {
        let written = managed::write(&plan.file, plan.after.as_deref())
            .with_context(|| format!("cannot write {}", plan.file.display()));
        let outcome = written.and_then(|()| self.read_back(work)).and_then(|()| self.activate(work, Some(id)));
        outcome.or_else(|error| match restore(plan) {
            Ok(()) => Err(anyhow!("{error:#}. The config is as it was.")),
            Err(failure) => Ok(Outcome::Unconfirmed {
                id: Some(id),
                reason: format!("{error:#}, and the old file could not be put back ({failure:#})"),
            }),
        })
    }

    fn read_back(&self, work: &Details) -> Result<()> {
        let Ok(tools) = self.site.tools() else { return Ok(()) };
        preview::agree(&work.settings_after, &tools.values_on_disk(&work.names())?)
    }

    fn activate(&self, work: &Details, id: Option<u64>) -> Result<Outcome> {
        match work.schedd.as_ref().map(|schedd| schedd.reconfigure(&work.settings_after, &work.names())) {
            None if self.mode == Mode::Rehearsal => Ok(Outcome::Rehearsed { id }),
            None => Ok(Outcome::Unconfirmed { id, reason: "it is not running".to_owned() }),
            Some(Confirmation::Confirmed) => Ok(Outcome::Confirmed { id }),
            Some(Confirmation::NotYet(reason)) => Ok(Outcome::Unconfirmed { id, reason }),
            Some(Confirmation::Died) => bail!(
                "the schedd exited at the reconfig. The end of SchedLog says why; if that is another line of the \
                 config, it cannot start again until that line is put right"
            ),
        }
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
            bail!("another run is making a change in {}. Wait for it to end.", folder.display())
        }
        // NFS cannot lock a folder. The plan is still checked against the file just before the write.
        _ => Ok(handle),
    }
}
