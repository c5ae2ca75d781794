//! The boot check: a throwaway schedd meets the new values before the real one does.

use std::{collections::BTreeSet, time::SystemTime};

use anyhow::{Result, bail};

use crate::{
    condor::Tools,
    config::{Config, Expander},
    knob,
    sandbox::{Blueprint, Sandbox, Tuning, Yard},
    units::{MIB, count},
};

/// How HTCondor words a value that it cannot parse.
const BAD_VALUE: [&str; 4] = ["nvalid", "not a valid", "too low", "too high"];

pub struct BootCheck<'a> {
    pub tools: &'a Tools,
    pub before: &'a Config,
    pub after: &'a Config,
    /// Files edited since then may hold lines that the schedd has yet to meet.
    pub schedd_started: Option<SystemTime>,
}

impl BootCheck<'_> {
    /// Fails if the schedd would die. The notes say what was checked, and what was not.
    pub fn run(&self) -> Result<Vec<String>> {
        let (mut ours, mut notes) = (Tuning::of(self.after)?, Vec::new());
        let changed = self.changed_outside_the_catalogue();
        for name in &changed {
            notes.extend(ours.admit(self.after, name).err().map(|why| format!("{name} was not checked: {why}.")));
        }
        let needs_it = notes.len() < changed.len();
        let mut with_edits = ours.clone();
        let mut edits = self.after.last_assignments();
        edits.retain(|line| {
            let modified = line.origin.file().and_then(|file| file.metadata().ok()?.modified().ok());
            let is_recent = self.schedd_started.zip(modified).is_some_and(|(started, modified)| modified > started);
            let is_known =
                changed.contains(&line.name.to_ascii_uppercase()) || knob::find(knob::base_name(&line.name)).is_some();
            let wins = self.after.winner(knob::base_name(&line.name)) == Some(*line);
            is_recent
                && wins
                && !is_known
                && line.origin.is_written()
                && with_edits.admit(self.after, &line.name).is_ok()
        });

        let mut outcome = self.boot(&with_edits);
        if let Some(said) = outcome.as_ref().err().map(|error| format!("{error:#}")).filter(|_| !edits.is_empty()) {
            let is_named = |name: &str| {
                said.to_ascii_uppercase()
                    .split_whitespace()
                    .any(|word| word == knob::base_name(name).to_ascii_uppercase())
            };
            if let Some(line) =
                edits.iter().find(|line| is_named(&line.name) && BAD_VALUE.iter().any(|words| said.contains(words)))
            {
                bail!(
                    "{}: a throwaway schedd died on this line, which the real one would now read: {said}. Correct it first.",
                    line.origin
                );
            }
            // Those lines may only need something that was withheld.
            outcome = self.boot(&ours);
            let lines: Vec<String> = edits.iter().take(5).map(|line| line.origin.to_string()).collect();
            notes.extend(outcome.is_ok().then(|| format!(
                "It started only without {} edited since the schedd started ({}), which the real one will now read. With them: {said}.",
                count(edits.len(), "line"), lines.join(", ")
            )));
        }
        let verdict = match outcome.map_err(|error| (error, self.boot(&Tuning::default()))) {
            Ok(_) if changed.is_empty() => "A throwaway schedd started with the new values.".to_owned(),
            Ok(took_a_job) => format!(
                "A throwaway schedd started with the new values and {} a job. A knob that is read only later, or by another daemon, can still be wrong.",
                if took_a_job { "took" } else { "turned away" }
            ),
            Err((error, Ok(_))) => {
                bail!("a throwaway schedd did not survive the new values: {error:#}. Correct the profile.")
            }
            Err((_, Err(error))) if needs_it => bail!(
                "knobs outside the catalogue need the boot check, and no throwaway schedd starts here: {error:#}. Use `export`."
            ),
            Err((_, Err(error))) => {
                format!("There was no boot check, since no throwaway schedd starts here: {error:#}.")
            }
        };
        Ok([verdict].into_iter().chain(notes).collect())
    }

    /// Set by the change, or following a macro that it sets, or coming out from under a line that it removes.
    fn changed_outside_the_catalogue(&self) -> BTreeSet<String> {
        let [mut before, mut after] = [self.before, self.after].map(Expander::hopeful);
        let mut names: BTreeSet<String> =
            self.after.last_assignments().iter().map(|line| line.name.to_ascii_uppercase()).collect();
        names.retain(|name| {
            let is_for_us = self.after.scope.heeds(name);
            let is_tuning = is_for_us && knob::find(knob::base_name(name)).is_some();
            let differs = match is_for_us {
                true => before.value(knob::base_name(name)).ok() != after.value(knob::base_name(name)).ok(),
                false => before.assigned(name).ok() != after.assigned(name).ok(),
            };
            differs && !is_tuning
        });
        names
    }

    /// True if it took a job.
    fn boot(&self, tuning: &Tuning) -> Result<bool> {
        let yard = Yard::open(&[], None, &[], MIB)?;
        let layout = Blueprint { name: "boot", site: self.after, tuning, job_logs: None }.build(&yard)?;
        yard.hand_over()?;
        let mut sandbox = Sandbox::start(&yard, self.tools, layout)?;
        // Some knobs are first read for a job. A site's policy may well turn ours away.
        let took_a_job = sandbox.submit(1).is_ok();
        let answer = sandbox.run("condor_q", &["-totals"], "");
        sandbox.check_alive().and(answer).map(|()| took_a_job)
    }
}
