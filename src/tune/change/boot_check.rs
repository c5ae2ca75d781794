//! The boot check: a throwaway schedd meets the new values before the real one does.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::{Sides, UnreadEdit};
use crate::htcondor::config::{Config, Expander};
use crate::htcondor::{Tools, knob};
use crate::os::units::MIB;
use crate::tune::sandbox::{Blueprint, Sandbox, ScratchDirs, Tuning};

/// How HTCondor words a value that it cannot parse.
const BAD_VALUE: [&str; 4] = ["nvalid", "not a valid", "too low", "too high"];

pub struct BootCheck<'a> {
    pub tools: &'a Tools,
    pub configs: Sides<&'a Config>,
}

/// What a throwaway schedd that survived did with a job.
#[derive(Clone, Copy)]
enum Submit {
    Taken,
    TurnedAway,
}

impl BootCheck<'_> {
    /// Fails if the schedd would die. The notes say what was checked. Edits that were not are
    /// marked so.
    pub fn run(&self, edits: &mut [UnreadEdit]) -> Result<Vec<String>> {
        let mut ours = Tuning::of(self.configs.after)?;
        let mut notes = Vec::new();
        let changed = self.changed_outside_the_catalogue();
        for name in &changed {
            if let Err(why) = ours.admit(self.configs.after, name) {
                notes.push(format!("{name} was not checked: {why}."));
            }
        }
        let needs_a_boot = notes.len() < changed.len();
        let outcome = self.boot_with(&ours, edits)?;
        let verdict = match outcome.map_err(|error| (error, self.boot(&Tuning::default()))) {
            Ok(_) if changed.is_empty() => {
                "A throwaway schedd started with the new values.".to_owned()
            }
            Ok(submit) => format!(
                "A throwaway schedd started with the new values and {} a job. A knob that is read \
                 only later, or by another daemon, can still be wrong.",
                match submit {
                    Submit::Taken => "took",
                    Submit::TurnedAway => "turned away",
                }
            ),
            Err((error, Ok(_))) => {
                bail!(
                    "a throwaway schedd did not survive the new values: {error:#}. Correct the \
                     profile."
                )
            }
            Err((_, Err(error))) if needs_a_boot => bail!(
                "knobs outside the catalogue need the boot check, and no throwaway schedd starts \
                 here: {error:#}. Use `export`."
            ),
            Err((_, Err(error))) => {
                format!(
                    "There was no boot check, since no throwaway schedd starts here: {error:#}."
                )
            }
        };
        Ok([verdict].into_iter().chain(notes).collect())
    }

    /// Fails for an edit that is fatal. The inner result is that of the last boot.
    fn boot_with(&self, ours: &Tuning, edits: &mut [UnreadEdit]) -> Result<Result<Submit>> {
        let mut with_edits = ours.clone();
        let mut on_trial = Vec::new();
        for edit in edits {
            let names = edit
                .name
                .as_deref()
                .map(|name| self.reached_by(name))
                .unwrap_or_default();
            let refusal = names
                .iter()
                .find_map(|name| Some((name, with_edits.admit(self.configs.after, name).err()?)));
            match refusal {
                Some((name, why)) if Some(name) == edit.name.as_ref() => {
                    edit.unchecked = Some(why.to_owned())
                }
                Some((name, why)) => {
                    edit.unchecked = Some(format!("{name} is built from it, and {why}"))
                }
                None if names.is_empty() => {}
                None => on_trial.push(edit),
            }
        }
        let said = match self.boot(&with_edits) {
            Err(error) if with_edits.values != ours.values => format!("{error:#}"),
            outcome => return Ok(outcome),
        };
        if let Some(edit) = on_trial.iter().find(|edit| is_blamed(edit, &said)) {
            bail!(
                "{}: a throwaway schedd died on this line, which the real one would now read: \
                 {said}. Correct it first.",
                edit.origin
            );
        }
        // They may only need something that was withheld.
        for edit in on_trial {
            edit.unchecked = Some(format!(
                "no throwaway schedd started with the unread edits: {said}"
            ));
        }
        Ok(self.boot(ours))
    }

    /// The schedd's knobs outside the catalogue whose value follows `name`, which may be one of
    /// them.
    fn reached_by(&self, name: &str) -> Vec<String> {
        let config = self.configs.after;
        let mut reached = vec![name.to_owned()];
        let mut next = 0;
        while let Some(name) = reached.get(next) {
            let users = config.names_built_from(knob::base_name(name));
            let new: Vec<String> = users
                .into_iter()
                .filter(|user| !reached.contains(user))
                .collect();
            reached.extend(new);
            next += 1;
        }
        reached
            .retain(|name| config.scope.heeds(name) && knob::find(knob::base_name(name)).is_none());
        reached
    }

    /// Set by the change, or following a macro that it sets, or coming out from under a line that
    /// it removes.
    fn changed_outside_the_catalogue(&self) -> BTreeSet<String> {
        let Sides {
            mut before,
            mut after,
        } = self.configs.map(|config| Expander::hopeful(config));
        let mut names: BTreeSet<String> = self
            .configs
            .after
            .last_assignments()
            .iter()
            .map(|line| line.name.to_ascii_uppercase())
            .collect();
        names.retain(|name| {
            let base = knob::base_name(name);
            if self.configs.after.scope.heeds(name) {
                knob::find(base).is_none() && before.value(base).ok() != after.value(base).ok()
            } else {
                before.assigned(name).ok() != after.assigned(name).ok()
            }
        });
        names
    }

    fn boot(&self, tuning: &Tuning) -> Result<Submit> {
        let scratch_dirs = ScratchDirs::open(&[], None, &[], MIB)?;
        let layout = Blueprint {
            name: "boot",
            site: self.configs.after,
            tuning,
            job_logs: None,
        }
        .build(&scratch_dirs)?;
        scratch_dirs.hand_over()?;
        let mut sandbox = Sandbox::start(&scratch_dirs, self.tools, layout)?;
        // Some knobs are first read for a job. A site's policy may well turn ours away.
        let submit = if sandbox.submit(1).is_ok() {
            Submit::Taken
        } else {
            Submit::TurnedAway
        };
        let answer = sandbox.run("condor_q", &["-totals"], "");
        sandbox.check_alive().and(answer).map(|()| submit)
    }
}

/// Whether a schedd's last words name this edit's knob as a bad value.
fn is_blamed(edit: &UnreadEdit, last_words: &str) -> bool {
    let knob = knob::base_name(edit.name.as_deref().unwrap_or(""));
    let is_named = last_words
        .split_whitespace()
        .any(|word| word.eq_ignore_ascii_case(knob));
    is_named && BAD_VALUE.iter().any(|words| last_words.contains(words))
}
