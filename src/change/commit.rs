//! Carrying out a plan.

use std::{fs::File, path::Path};

use anyhow::{Context, Result, anyhow, bail, ensure};
use nix::unistd::{AccessFlags, eaccess};
use serde::Serialize;

use super::{Changer, Entry, History, Mode, Plan, history::Status, managed, preview, schedd::Confirmation};
use crate::{
    host::accounts,
    knob::Risk,
    sys::{self, files::folder_of},
};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
pub enum Outcome {
    Unchanged,
    /// `id` is absent if only a reconfig was needed.
    Confirmed {
        id: Option<u64>,
    },
    Unconfirmed {
        id: Option<u64>,
        reason: String,
    },
    Rehearsed {
        id: Option<u64>,
    },
}

impl Outcome {
    pub fn describe(&self) -> String {
        let recorded =
            |id: &Option<u64>| id.map(|id| format!(" This is change {id}; `rollback` undoes it.")).unwrap_or_default();
        match self {
            Self::Unchanged => "Nothing to change.".to_owned(),
            Self::Confirmed { id } => format!("Done, and confirmed by the running schedd.{}", recorded(id)),
            Self::Rehearsed { id } => format!("Done, on the scratch copy.{}", recorded(id)),
            Self::Unconfirmed { id, reason } => {
                format!(
                    "Written, but not confirmed by the schedd: {reason}. Run the same change again once it \
                     answers, or it takes effect at its next start.{}",
                    recorded(id)
                )
            }
        }
    }
}

impl Changer {
    /// Whether this user could carry out `plan` now.
    pub fn check_possible(&self, plan: &Plan) -> Result<()> {
        let folder = folder_of(&plan.file);
        if plan.details.schedd.is_none() && self.mode == Mode::Live {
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
    pub fn commit(&self, shown: &Plan, accepted: Risk) -> Result<Outcome> {
        self.check_possible(shown)?;
        let _lock = lock(folder_of(&shown.file))?;
        // The admin may have looked at the plan for an hour.
        let plan = self.plan(&shown.details.intent)?;
        let is_as_shown = (&plan.file, &plan.before, &plan.after) == (&shown.file, &shown.before, &shown.after)
            && plan.risk <= shown.risk;
        ensure!(is_as_shown, "the config changed while the plan was shown. Try again.");
        self.check_possible(&plan)?;
        plan.check_risk(accepted)?;
        match (plan.is_idle(), plan.writes()) {
            (true, _) => Ok(Outcome::Unchanged),
            (false, false) => self.activate(&plan, None),
            (false, true) => self.write_and_activate(&plan),
        }
    }

    fn write_and_activate(&self, plan: &Plan) -> Result<Outcome> {
        sys::files::create_private_folder(&self.state_dir).with_context(|| {
            format!("cannot create {}. Give a --state-dir that you can write to", self.state_dir.display())
        })?;
        let _lock = lock(&self.state_dir)?;
        let history = History::load(&self.state_dir)?;
        let mut entry = Entry {
            format: 0,
            id: history.next_id(),
            time: sys::now(),
            user: accounts::invoking_user(),
            action: plan.action.clone(),
            undoes: plan.details.undoes,
            file: plan.file.clone(),
            changes: plan.changes.clone(),
            risk: plan.risk,
            status: Status::Pending,
            before: plan.before.clone(),
            after: plan.after.clone(),
        };
        // The way back is on disk before there is anything to go back from.
        history.save(&entry)?;
        let written = managed::write(&plan.file, plan.after.as_deref())
            .with_context(|| format!("cannot write {}", plan.file.display()));
        let outcome = written.and_then(|()| self.read_back(plan)).and_then(|()| self.activate(plan, Some(entry.id)));
        let outcome = outcome.or_else(|error| match restore(plan) {
            Ok(()) => Err(anyhow!("{error:#}. The config is as it was.")),
            Err(failure) => Ok(Outcome::Unconfirmed {
                id: Some(entry.id),
                reason: format!("{error:#}, and the old file could not be put back ({failure:#})"),
            }),
        });
        entry.status = match &outcome {
            Ok(Outcome::Unconfirmed { .. }) => Status::Unconfirmed,
            Ok(_) => Status::Confirmed,
            Err(_) => Status::Abandoned,
        };
        // If this fails the entry stays pending, and the file's content tells what became of it.
        history.save(&entry).ok();
        outcome
    }

    fn read_back(&self, plan: &Plan) -> Result<()> {
        let Ok(tools) = self.site.tools() else { return Ok(()) };
        preview::agree(&plan.details.settings_after, &tools.values_on_disk(&plan.details.watched)?)
    }

    fn activate(&self, plan: &Plan, id: Option<u64>) -> Result<Outcome> {
        let details = &plan.details;
        match details.schedd.as_ref().map(|schedd| schedd.reconfigure(&details.settings_after, &details.watched)) {
            None if self.mode == Mode::Rehearsal => Ok(Outcome::Rehearsed { id }),
            None => Ok(Outcome::Unconfirmed { id, reason: "it is not running".to_owned() }),
            Some(Confirmation::Confirmed) => Ok(Outcome::Confirmed { id }),
            Some(Confirmation::NotYet(reason)) => Ok(Outcome::Unconfirmed { id, reason }),
            Some(Confirmation::Died) => bail!(
                "the schedd exited at the reconfig. The end of SchedLog says why; if that is another line of \
                 the config, \
 it cannot start again until that line is put right"
            ),
        }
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
