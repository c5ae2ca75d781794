//! What was wanted, against what the files say and what the schedd runs with.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;

use super::{
    Changer, History, managed,
    relocate::{Journal, is_queue_log},
    schedd::Schedd,
};
use crate::{
    config::{Expander, Settings},
    knob,
    profile::Profile,
    sys::files::resolve,
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    InEffect,
    /// As far as the files go. The schedd was not asked, or does not read this line.
    OnDisk,
    /// The files say something else.
    Drifted,
    AwaitsReconfig,
    AwaitsRestart,
    Unknown,
}

#[derive(Serialize)]
pub struct Verified {
    pub name: String,
    pub wanted: Option<String>,
    pub on_disk: Option<String>,
    pub running: Option<String>,
    pub state: Standing,
    /// Where the value on disk comes from.
    pub origin: String,
}

#[derive(Serialize)]
pub struct Verification {
    pub knobs: Vec<Verified>,
    /// What is amiss besides the knobs.
    pub problems: Vec<String>,
}

impl Verification {
    pub fn is_clean(&self) -> bool {
        self.problems.is_empty()
            && self.knobs.iter().all(|knob| matches!(knob.state, Standing::InEffect | Standing::OnDisk))
    }
}

impl Changer {
    /// Of `profile`, or else of what was last written to the managed file.
    pub fn verify(&self, profile: Option<&Profile>) -> Result<Verification> {
        let (config, history) = (self.site.read()?, History::load(&self.state_dir)?);
        let mut problems = Vec::from_iter(
            config.fatal_problem().map(|problem| format!("HTCondor cannot read this config. {problem}")),
        );
        let file = managed::locate(&config).unwrap_or_default();
        let content = managed::read(&file)?;
        if let Some(id) = Journal::find(&history, &file)?.map(|journal| journal.id).or(history.interrupted(&file)) {
            problems.push(format!("Change {id} was cut off. Run `condor-tune recover`."));
        }
        if history.was_edited_by_hand(&file, content.as_deref()) {
            let fate = if content.is_some() { "was edited by hand" } else { "was removed" };
            problems.push(format!("{} {fate} since the last change.", file.display()));
        }
        let wanted: BTreeMap<String, String> = match profile {
            Some(profile) => {
                profile
                    .clone()
                    .for_schedd(self.site.options.local_name.as_deref())
                    .review(Some(config.release()), false)
                    .values
            }
            None => {
                let mut lines = managed::lines_of(history.last_written(&file, content.as_deref()));
                lines.retain(|name, _| self.owns(name) || config.scope.heeds(name));
                lines
            }
        };

        let names: BTreeSet<&str> =
            wanted.keys().filter(|name| config.scope.heeds(name)).map(|name| knob::base_name(name)).collect();
        let mut settings = Settings::with(&config, &names)?;
        let tools = self.site.tools().ok().filter(|_| !names.is_empty());
        let schedd = tools.map(|tools| Schedd::ask(tools, &config, &Vec::from_iter(names))).transpose()?;
        let answer = schedd.as_ref().and_then(|schedd| schedd.as_ref()?.answer.as_ref());
        answer.inspect(|(_, values)| settings.note_running(values));
        if let Some(schedd) = schedd.as_ref().filter(|_| answer.is_none()) {
            problems
                .push(format!("The schedd {}.", if schedd.is_some() { "does not answer" } else { "is not running" }));
        }
        let (was_asked, schedd) = (schedd.is_some(), schedd.flatten());
        let restarts = history.awaiting_restart(&file, schedd.as_ref().and_then(Schedd::started));
        let open_log = schedd.and_then(|schedd| schedd.open_queue_log);
        let other_log =
            open_log.filter(|open| settings.queue_log().is_some_and(|log| !is_queue_log(open, &resolve(&log))));
        problems.extend(other_log.iter().map(|open| {
            format!("The schedd has {} open, which the config does not name. Do not restart it.", open.display())
        }));

        let mut expander = Expander::hopeful(&config);
        let verify = |(name, value): (String, String)| {
            let (base, filled) = (knob::base_name(&name), |text: &String| !text.is_empty());
            let wanted = expander.text(&value).ok().filter(filled);
            let setting = settings.get(base).filter(|_| config.scope.heeds(&name));
            let on_disk =
                setting.map_or_else(|| expander.assigned(&name).ok().filter(filled), |setting| setting.value.clone());
            let running = setting.and_then(|setting| setting.running.as_ref()).map(|running| running.value.clone());
            let other_log =
                other_log.as_ref().filter(|_| base == "JOB_QUEUE_LOG").map(|open| open.display().to_string());
            let state = match setting {
                Some(setting) if setting.unresolved.is_some() => Standing::Unknown,
                // A value that builds on its own earlier one cannot be expanded a second time.
                _ if !knob::same(base, wanted.as_deref(), on_disk.as_deref())
                    && !value.contains(&format!("$({base})")) =>
                {
                    Standing::Drifted
                }
                Some(_) if running.is_none() && was_asked => Standing::Unknown,
                _ if running.is_none() => Standing::OnDisk,
                _ if other_log.is_some() || restarts.contains(base) => Standing::AwaitsRestart,
                Some(setting) if setting.is_pending() => Standing::AwaitsReconfig,
                _ => Standing::InEffect,
            };
            let origin = setting.map(|setting| setting.origin().to_string()).unwrap_or_default();
            // A schedd that awaits a restart reports the new value, and goes on using the old.
            let running = other_log.or(running.flatten().filter(|_| !restarts.contains(base)));
            Verified { name, wanted, on_disk, running, state, origin }
        };
        Ok(Verification { knobs: wanted.into_iter().map(verify).collect(), problems })
    }

    /// A sentence about a change that was cut off, for commands that only read.
    pub fn unfinished(state_dir: &std::path::Path) -> Option<String> {
        let id = History::load(state_dir).ok()?.open_journal()?;
        Some(format!(
            "Change {id} is under way or was cut off. If no other run is making it, run `condor-tune recover`."
        ))
    }
}
