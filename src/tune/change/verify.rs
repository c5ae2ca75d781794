//! What was wanted, against what the files say and what the schedd runs with.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Serialize;

use super::relocate::Journal;
use super::schedd::Schedd;
use super::{Changer, History, managed};
use crate::diagnose::check::Survey;
use crate::htcondor::config::{Config, Expander, KnobValues};
use crate::htcondor::knob;
use crate::htcondor::placement::is_queue_log;
use crate::tune::profile::Profile;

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
            && self
                .knobs
                .iter()
                .all(|knob| matches!(knob.state, Standing::InEffect | Standing::OnDisk))
    }
}

impl Changer {
    /// Of `profile`, or else of what was last written to the managed file.
    pub fn verify(&self, profile: Option<&Profile>) -> Result<Verification> {
        let (config, history) = (self.site.read()?, History::load(&self.state_dir)?);
        let file = managed::locate(&config).unwrap_or_default();
        let content = managed::read(&file)?;
        let mut problems = problems_on_disk(&config, &history, &file, content.as_deref())?;
        let wanted: BTreeMap<String, String> = match profile {
            Some(profile) => {
                let ours = profile
                    .clone()
                    .for_schedd(self.site.options.local_name.as_deref());
                ours.review(Some(config.release()), false).values
            }
            None => {
                let mut lines = managed::lines_of(history.last_written(&file, content.as_deref()));
                lines.retain(|name, _| self.owns(name) || config.scope.heeds(name));
                lines
            }
        };
        let heeded = wanted
            .keys()
            .filter(|name| config.scope.heeds(name))
            .map(|name| knob::base_name(name));
        // Even with nothing wanted, the schedd may have the wrong queue open.
        let names = heeded.chain([knob::SPOOL.as_str()]).collect();
        let mut actual = Actual::on_disk(&config, &names)?;
        if let Ok(tools) = self.site.tools() {
            let survey = survey(&config, &actual.knob_values, Some(&history));
            if let Some(path) = survey.hung_path() {
                bail!(
                    "the file system of {} does not answer. See to its mount.",
                    path.display()
                );
            }
            problems.extend(survey.stranded_queues().map(|queue| {
                format!(
                    "{} holds jobs that the schedd does not have. Run `condor-tune check`.",
                    queue.log.display()
                )
            }));
            let schedd = match Schedd::ask(tools, &config, &Vec::from_iter(names)) {
                Err(_) if wanted.is_empty() => None,
                asked => asked?,
            };
            let silence = match &schedd {
                None => Some("The schedd is not running."),
                Some(schedd) => schedd
                    .answer
                    .is_none()
                    .then_some("The schedd does not answer."),
            };
            problems.extend(silence.filter(|_| !wanted.is_empty()).map(str::to_owned));
            let restarts =
                history.awaiting_restart(&file, schedd.as_ref().and_then(Schedd::started));
            problems.extend(actual.note(schedd, restarts));
        }
        Ok(Verification {
            knobs: wanted
                .into_iter()
                .map(|(name, value)| actual.judge(name, &value))
                .collect(),
            problems,
        })
    }

    /// A sentence about a change that was cut off, for commands that only read.
    pub fn unfinished(state_dir: &Path) -> Option<String> {
        let id = History::load_quickly(state_dir)?.open_journal()?;
        Some(format!(
            "Change {id} is under way or was cut off. If no other run is making it, run \
             `condor-tune recover`."
        ))
    }
}

/// This host as `check` needs it, with a look at the places that earlier moves and edits have left.
pub fn survey(config: &Config, knob_values: &KnobValues, history: Option<&History>) -> Survey {
    let survey = Survey::of(config, knob_values);
    // A move that is under way has two copies, and `recover` sees to them.
    if history.is_some_and(|history| history.open_journal().is_some()) {
        return survey;
    }
    let earlier = history
        .map(|history| history.queue_logs(config))
        .unwrap_or_default();
    survey.with_queues_left_behind(config, knob_values, &earlier)
}

fn problems_on_disk(
    config: &Config,
    history: &History,
    file: &Path,
    content: Option<&str>,
) -> Result<Vec<String>> {
    let cut_off = Journal::find(history, file)?
        .map(|journal| journal.id)
        .or(history.interrupted(file));
    let fate = if content.is_some() {
        "was edited by hand"
    } else {
        "was removed"
    };
    let problems = [
        config
            .fatal_problem()
            .map(|problem| format!("HTCondor cannot read this config. {problem}")),
        cut_off.map(|id| format!("Change {id} was cut off. Run `condor-tune recover`.")),
        history
            .was_edited_by_hand(file, content)
            .then(|| format!("{} {fate} since the last change.", file.display())),
    ];
    Ok(problems.into_iter().flatten().collect())
}

/// What the files and the schedd say.
struct Actual<'a> {
    config: &'a Config,
    knob_values: KnobValues,
    was_asked: bool,
    /// Knobs that were changed since the schedd started, and that it reads only then.
    restarts: BTreeSet<String>,
    /// The queue log that it has open, if the config names another.
    other_log: Option<PathBuf>,
}

impl<'a> Actual<'a> {
    fn on_disk(config: &'a Config, names: &BTreeSet<&str>) -> Result<Self> {
        let knob_values = KnobValues::with(config, names)?;
        Ok(Self {
            config,
            knob_values,
            was_asked: false,
            restarts: BTreeSet::new(),
            other_log: None,
        })
    }

    /// Returns a problem if the schedd has another queue log open.
    fn note(&mut self, schedd: Option<Schedd>, restarts: BTreeSet<String>) -> Option<String> {
        (self.was_asked, self.restarts) = (true, restarts);
        let schedd = schedd?;
        // By the files, which its next start goes by.
        let configured = self.knob_values.queue_log();
        schedd
            .answer
            .iter()
            .for_each(|(_, values)| self.knob_values.note_running(values));
        self.other_log = schedd
            .open_queue_log
            .filter(|open| configured.is_some_and(|log| !is_queue_log(open, &log)));
        let open = self.other_log.as_ref()?.display();
        Some(format!(
            "The schedd has {open} open, which the config does not name. Do not restart it."
        ))
    }

    fn judge(&self, name: String, value: &str) -> Verified {
        let (base, filled) = (knob::base_name(&name), |text: &String| !text.is_empty());
        let mut expander = Expander::hopeful(self.config);
        let wanted = expander.text(value).ok().filter(filled);
        let setting = self
            .knob_values
            .get(base)
            .filter(|_| self.config.scope.heeds(&name));
        let on_disk = setting.map_or_else(
            || expander.assigned(&name).ok().filter(filled),
            |setting| setting.value.clone(),
        );
        let running = setting
            .and_then(|setting| setting.running.as_ref())
            .map(|running| running.value.clone());
        let other_log = self
            .other_log
            .as_ref()
            .filter(|_| base == knob::JOB_QUEUE_LOG)
            .map(|open| open.display().to_string());
        // A value that builds on its own earlier one cannot be expanded a second time.
        let has_drifted = !knob::same(base, wanted.as_deref(), on_disk.as_deref())
            && !value.contains(&format!("$({base})"));
        let state = match setting {
            Some(setting) if setting.unresolved.is_some() => Standing::Unknown,
            _ if has_drifted || other_log.is_some() => Standing::Drifted,
            Some(_) if running.is_none() && self.was_asked => Standing::Unknown,
            _ if running.is_none() => Standing::OnDisk,
            _ if self.restarts.contains(base) => Standing::AwaitsRestart,
            Some(setting) if setting.is_pending() => Standing::AwaitsReconfig,
            _ => Standing::InEffect,
        };
        let origin = setting
            .map(|setting| setting.origin().to_string())
            .unwrap_or_default();
        // A schedd that awaits a restart reports the new value, and goes on using the old.
        let running = other_log.or(running.flatten().filter(|_| !self.restarts.contains(base)));
        Verified {
            name,
            wanted,
            on_disk,
            running,
            state,
            origin,
        }
    }
}
