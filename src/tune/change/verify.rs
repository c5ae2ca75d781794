//! Comparing the wanted values with what the config files say and what the schedd runs with.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Serialize;

use super::managed::Lines;
use super::relocate::Journal;
use super::schedd::RunningSchedd;
use super::{Changer, History, managed};
use crate::diagnose::check::HostFacts;
use crate::htcondor::config::{Config, Expander, KnobValue, KnobValues};
use crate::htcondor::knob;
use crate::htcondor::placement::is_queue_log;
use crate::tune::profile;
use crate::tune::profile::Profile;

/// How far a wanted value has taken effect.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum KnobState {
    /// The config files and the running schedd both have the value.
    InEffect,
    /// The config files have the value. The schedd was not asked, or does not read this line.
    OnDisk,
    /// The config files say something else, or the schedd has another queue log open.
    Drifted,
    AwaitsReconfig,
    AwaitsRestart,
    /// The schedd did not answer, or the value cannot be worked out.
    Unknown,
}

/// One wanted value, beside the value in the config files and the schedd's.
#[derive(Serialize)]
pub struct VerifiedKnob {
    pub name: String,
    pub wanted: Option<String>,
    pub on_disk: Option<String>,
    pub running: Option<String>,
    pub state: KnobState,
    /// Where the value on disk comes from.
    pub origin: String,
}

/// The result of `verify`.
#[derive(Serialize)]
pub struct Verification {
    pub knobs: Vec<VerifiedKnob>,
    /// Sentences about what is wrong besides the knobs.
    pub problems: Vec<String>,
}

impl Verification {
    /// Whether every knob has its wanted value, and there is no other problem.
    pub fn is_clean(&self) -> bool {
        let is_as_wanted =
            |knob: &VerifiedKnob| matches!(knob.state, KnobState::InEffect | KnobState::OnDisk);
        self.problems.is_empty() && self.knobs.iter().all(is_as_wanted)
    }
}

impl Changer {
    /// Checks that the values of `profile` are in effect. Without a profile, checks those that were
    /// last written to the managed file.
    pub fn verify(&self, profile: Option<&Profile>) -> Result<Verification> {
        let config = self.site.read()?;
        let history = History::load(&self.state_dir)?;
        let file = managed::locate(&config).unwrap_or_default();
        let content = managed::read(&file)?;
        let mut problems = problems_on_disk(&config, &history, &file, content.as_deref())?;

        let last_written = history.last_written(&file, content.as_deref());
        let wanted = self.wanted_lines(&config, profile, last_written);
        let mut names: BTreeSet<&str> = wanted
            .keys()
            .filter(|name| config.scope.reads(name))
            .map(|name| knob::base_name(name))
            .collect();
        // The schedd is asked even if nothing is wanted, since it may have the wrong queue open.
        names.insert(knob::SPOOL.as_str());
        let mut actual = ActualValues::on_disk(&config, &names)?;

        if let Ok(tools) = self.site.tools() {
            problems.extend(queues_left_behind(&config, &actual.knob_values, &history)?);

            let names: Vec<&str> = names.into_iter().collect();
            let schedd = match RunningSchedd::ask(tools, &config, &names) {
                Err(_) if wanted.is_empty() => None,
                asked => asked?,
            };
            if !wanted.is_empty() {
                problems.extend(missing_answer(schedd.as_ref()).map(str::to_owned));
            }

            let started = schedd.as_ref().and_then(RunningSchedd::started);
            actual.awaiting_restart = history.awaiting_restart(&file, started);
            actual.schedd_was_asked = true;
            if let Some(schedd) = schedd {
                actual.add_the_schedds_values(schedd);
            }
        }
        if let Some(open) = &actual.unexpected_queue_log {
            problems.push(format!(
                "The schedd has {} open, which the config does not name. Do not restart the \
                 schedd. Run `condor-tune check` to see how to correct the config.",
                open.display()
            ));
        }

        let knobs = wanted
            .into_iter()
            .map(|(name, value)| actual.compare(name, &value))
            .collect();
        Ok(Verification { knobs, problems })
    }

    /// Returns the lines of `profile`, or else this schedd's lines among those that were last
    /// written.
    fn wanted_lines(
        &self,
        config: &Config,
        profile: Option<&Profile>,
        last_written: Option<&str>,
    ) -> Lines {
        if let Some(profile) = profile {
            let local_name = self.site.options.local_name.as_deref();
            let scoped_profile = profile.clone().for_schedd(local_name);
            return scoped_profile.review(Some(config.release()), false).values;
        }
        let written = managed::parse_leniently(last_written);
        let mut lines = written.clone();
        lines.retain(|name, _| self.owns_line(name) || config.scope.reads(name));
        lines.retain(|name, _| !self.is_overridden_on_purpose(name, config, &written));
        lines
    }

    /// Whether the line `name` gives way to one with another prefix, and that is no drift: either
    /// the line was applied for another schedd, or the winner was applied too.
    fn is_overridden_on_purpose(&self, name: &str, config: &Config, written: &Lines) -> bool {
        let Some(winner) = config.winning_assignment(knob::base_name(name)) else {
            return false;
        };
        let winner_name = winner.name.to_ascii_uppercase();
        if winner_name == name || !config.scope.reads(name) {
            return false;
        }
        let applied_value = written.get(&winner_name);
        let was_replaced = applied_value.is_some() && applied_value != written.get(name);
        was_replaced || !self.owns_line(name)
    }

    /// Returns a warning if a move is unfinished, for the commands that only read.
    pub fn unfinished_change_warning(state_dir: &Path) -> Option<String> {
        let id = History::load_with_timeout(state_dir)?.id_of_open_journal()?;
        Some(format!(
            "Change {id} is in progress or was interrupted. If no other run of condor-tune is \
             making it, run `condor-tune recover`."
        ))
    }
}

/// Gathers the facts about this host that `check` needs. They include the queues that earlier moves
/// and edits have left behind.
pub fn host_facts(
    config: &Config,
    knob_values: &KnobValues,
    history: Option<&History>,
) -> HostFacts {
    let host = HostFacts::of(config, knob_values);
    let earlier_logs = match history {
        // An unfinished move has two copies of the queue, and `recover` deals with them.
        Some(history) if history.id_of_open_journal().is_some() => return host,
        Some(history) => history.queue_logs(config),
        None => Vec::new(),
    };
    host.with_queues_left_behind(config, knob_values, &earlier_logs)
}

/// Lists the problems that the config files and the history show. `content` is what the managed
/// file `file` holds now.
fn problems_on_disk(
    config: &Config,
    history: &History,
    file: &Path,
    content: Option<&str>,
) -> Result<Vec<String>> {
    let mut problems = Vec::new();
    if let Some(problem) = config.fatal_problem() {
        problems.push(format!("HTCondor cannot read this config. {problem}"));
    }

    let interrupted_id = match Journal::find(history, file)? {
        Some(journal) => Some(journal.id),
        None => history.interrupted_change(file).map(|entry| entry.id),
    };
    if let Some(id) = interrupted_id {
        problems.push(format!(
            "Change {id} was interrupted. Run `condor-tune recover`."
        ));
    }

    if history.was_edited_by_hand(file, content) {
        let what_happened = match content {
            Some(_) => "was edited by hand",
            None => "was removed",
        };
        problems.push(format!(
            "{} {what_happened} since the last change.",
            file.display()
        ));
    }
    Ok(problems)
}

/// Lists a problem for each queue log with jobs that the schedd does not have. Fails if a mount
/// hangs.
fn queues_left_behind(
    config: &Config,
    knob_values: &KnobValues,
    history: &History,
) -> Result<Vec<String>> {
    let host = host_facts(config, knob_values, Some(history));
    if let Some(path) = host.hung_path() {
        bail!(
            "the filesystem of {} does not answer. Check its mount.",
            path.display()
        );
    }
    let mut problems = Vec::new();
    for queue in host.stranded_queues() {
        problems.push(format!(
            "{} holds jobs that the schedd does not have. Run `condor-tune check`.",
            queue.log.display()
        ));
    }
    Ok(problems)
}

/// Says why the schedd gave no values, if it gave none.
fn missing_answer(schedd: Option<&RunningSchedd>) -> Option<&'static str> {
    match schedd {
        Some(schedd) if schedd.answers() => None,
        Some(_) => Some("The schedd does not answer."),
        None => Some("The schedd is not running."),
    }
}

/// What the config files and the running schedd say.
struct ActualValues<'a> {
    config: &'a Config,
    knob_values: KnobValues,
    /// False without HTCondor's tools, as with `--offline`.
    schedd_was_asked: bool,
    /// The knobs that the schedd reads only at its start, and that have changed since then.
    awaiting_restart: BTreeSet<String>,
    /// The queue log that the schedd has open, if the config names another.
    unexpected_queue_log: Option<PathBuf>,
}

impl<'a> ActualValues<'a> {
    fn on_disk(config: &'a Config, names: &BTreeSet<&str>) -> Result<Self> {
        Ok(Self {
            config,
            knob_values: KnobValues::with_extra_names(config, names)?,
            schedd_was_asked: false,
            awaiting_restart: BTreeSet::new(),
            unexpected_queue_log: None,
        })
    }

    fn add_the_schedds_values(&mut self, schedd: RunningSchedd) {
        // This is read before the schedd's values are added, since its next start goes by the
        // files.
        let configured_log = self.knob_values.queue_log();
        if let Some(values) = schedd.values() {
            self.knob_values.set_running_values(values);
        }
        if let Some(open) = schedd.open_queue_log
            && let Some(configured) = configured_log
            && !is_queue_log(&open, &configured)
        {
            self.unexpected_queue_log = Some(open);
        }
    }

    /// Compares the wanted line `name = value` with the config files and the schedd.
    fn compare(&self, name: String, value: &str) -> VerifiedKnob {
        let base_name = knob::base_name(&name);
        // A line for another program has no value in the schedd's view of the config.
        let knob_value = if self.config.scope.reads(&name) {
            self.knob_values.get(base_name)
        } else {
            None
        };

        let mut expander = Expander::best_guess(self.config);
        let wanted = expander.expand(value).ok().filter(|text| !text.is_empty());
        let on_disk = match knob_value {
            Some(knob_value) => knob_value.value.clone(),
            None => expander
                .value_of_exact_name(&name)
                .ok()
                .filter(|text| !text.is_empty()),
        };

        // A value that builds on its own earlier value cannot be expanded a second time.
        let refers_to_itself = profile::refers_to_itself(base_name, value);
        let files_differ = !refers_to_itself
            && !knob::same_value(base_name, wanted.as_deref(), on_disk.as_deref());
        let has_drifted = files_differ || self.unexpected_path_for(base_name).is_some();

        let is_unresolved = knob_value.is_some_and(|value| value.unresolved.is_some());
        let state = if is_unresolved {
            KnobState::Unknown
        } else if has_drifted {
            KnobState::Drifted
        } else {
            self.state_in_the_schedd(base_name, knob_value)
        };

        let running = self.running_value(base_name, knob_value);
        let origin = knob_value.map(|value| value.origin().to_string());
        VerifiedKnob {
            name,
            wanted,
            on_disk,
            running,
            state,
            origin: origin.unwrap_or_default(),
        }
    }

    /// Returns the state of a knob that has its wanted value in the config files.
    fn state_in_the_schedd(&self, base_name: &str, knob_value: Option<&KnobValue>) -> KnobState {
        let Some(knob_value) = knob_value else {
            return KnobState::OnDisk;
        };
        if knob_value.running.is_none() {
            if self.schedd_was_asked {
                KnobState::Unknown
            } else {
                KnobState::OnDisk
            }
        } else if self.awaiting_restart.contains(base_name) {
            KnobState::AwaitsRestart
        } else if knob_value.is_pending() {
            KnobState::AwaitsReconfig
        } else {
            KnobState::InEffect
        }
    }

    /// Returns the value that the schedd really uses, if that is known.
    fn running_value(&self, base_name: &str, knob_value: Option<&KnobValue>) -> Option<String> {
        if let Some(open) = self.unexpected_path_for(base_name) {
            return Some(open.display().to_string());
        }
        // A schedd that awaits a restart reports the new value, but keeps using the old one.
        if self.awaiting_restart.contains(base_name) {
            return None;
        }
        knob_value?.running.as_ref()?.value.clone()
    }

    /// For `JOB_QUEUE_LOG`, returns the queue log that the schedd has open if the config names
    /// another.
    fn unexpected_path_for(&self, base_name: &str) -> Option<&Path> {
        if base_name == knob::JOB_QUEUE_LOG {
            self.unexpected_queue_log.as_deref()
        } else {
            None
        }
    }
}
