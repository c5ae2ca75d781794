//! The boot check: a throwaway schedd starts with the new values before the real one gets them.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::{BeforeAfter, UnreadEdit, as_clause};
use crate::htcondor::config::{Config, Expander};
use crate::htcondor::{Tools, knob};
use crate::os::units::MIB;
use crate::tune::sandbox::{Daemons, Sandbox, SandboxSpec, ScratchDirs, Tuning};

/// Parts of the messages with which HTCondor rejects a value. The first matches both "Invalid" and
/// "invalid".
const BAD_VALUE_PHRASES: [&str; 4] = ["nvalid", "not a valid", "too low", "too high"];

/// The boot check of one change.
pub struct BootCheck<'a> {
    pub tools: &'a Tools,
    pub configs: BeforeAfter<&'a Config>,
}

/// What a throwaway schedd that survived did with a test job.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum TestJob {
    Accepted,
    Rejected,
}

/// The result of starting one throwaway schedd. An error means that it did not start, or did not
/// survive.
type BootResult = Result<TestJob>;

impl BootCheck<'_> {
    /// Tries the new values and the unread `edits` on a throwaway schedd. Fails if the real schedd
    /// would die on them.
    ///
    /// Returns notes that say what was checked. Each edit that could not be checked is marked with
    /// the reason.
    pub fn run(&self, edits: &mut [UnreadEdit]) -> Result<Vec<String>> {
        let mut tuning = Tuning::of(self.configs.after)?;
        let extra_knobs = self.changed_knobs_outside_the_catalogue();
        let mut unchecked_notes = Vec::new();
        for name in &extra_knobs {
            if let Err(why) = tuning.add_extra_knob(self.configs.after, name) {
                unchecked_notes.push(format!("{name} was not checked: {why}."));
            }
        }
        let tries_an_extra_knob = unchecked_notes.len() < extra_knobs.len();

        let summary = match self.boot_with_edits(&tuning, edits)? {
            Ok(_) if extra_knobs.is_empty() => {
                "A throwaway schedd started with the new values.".to_owned()
            }
            Ok(test_job) => format!(
                "A throwaway schedd started with the new values and {test_job} a job. A knob that \
                 is read only later, or by another daemon, can still be wrong."
            ),
            Err(failure) => {
                let why = self.why_no_schedd_starts(&failure)?;
                if tries_an_extra_knob {
                    bail!(
                        "knobs outside the catalogue need the boot check, and no throwaway schedd \
                         starts on this host: {why}. Use `condor-tune export`."
                    );
                }
                format!(
                    "There was no boot check, since no throwaway schedd starts on this host: \
                     {why}."
                )
            }
        };

        let mut notes = vec![summary];
        notes.extend(unchecked_notes);
        Ok(notes)
    }

    /// After the `failure` of a boot, tries one without any new values, and returns why that failed
    /// too.
    ///
    /// If that schedd does start, the new values are to blame, and the change is refused.
    fn why_no_schedd_starts(&self, failure: &anyhow::Error) -> Result<String> {
        match self.boot(&Tuning::default()) {
            Ok(_) => bail!(
                "a throwaway schedd did not survive the new values: {}. Correct the profile.",
                as_clause(failure)
            ),
            Err(error) => Ok(as_clause(&error)),
        }
    }

    /// Boots with `tuning` and the unread edits, and if that fails, with `tuning` alone. Returns
    /// the result of the last boot.
    ///
    /// Fails only if the schedd died on one of the edits.
    fn boot_with_edits(&self, tuning: &Tuning, edits: &mut [UnreadEdit]) -> Result<BootResult> {
        let mut with_edits = tuning.clone();
        let mut tried_edits = Vec::new();
        for edit in edits {
            let Some(edited_name) = &edit.name else {
                continue;
            };
            let names = self.knobs_affected_by(edited_name);
            if names.is_empty() {
                continue;
            }
            match self.admit_all(&mut with_edits, edited_name, &names) {
                Ok(()) => tried_edits.push(edit),
                Err(why) => edit.unchecked = Some(why),
            }
        }

        let edits_made_a_difference = with_edits.values != tuning.values;
        let failure = match self.boot(&with_edits) {
            Err(error) if edits_made_a_difference => error,
            result => return Ok(result),
        };

        let message = format!("{failure:#}");
        if let Some(edit) = tried_edits.iter().find(|edit| is_blamed(edit, &message)) {
            bail!(
                "{}: a throwaway schedd died on this line, which the real schedd would now read: \
                 {message}. Correct the line first.",
                edit.origin
            );
        }
        // The edits may only need a value that a throwaway schedd is not given.
        for edit in tried_edits {
            edit.unchecked = Some(format!(
                "no throwaway schedd started with the unread edits: {message}"
            ));
        }
        Ok(self.boot(tuning))
    }

    /// Adds the knobs `names`, whose values depend on the line `edited_name`, to `tuning`. Stops at
    /// the first that a throwaway schedd cannot be given, and returns why.
    fn admit_all(
        &self,
        tuning: &mut Tuning,
        edited_name: &str,
        names: &[String],
    ) -> Result<(), String> {
        for name in names {
            match tuning.add_extra_knob(self.configs.after, name) {
                Ok(()) => {}
                Err(why) if name == edited_name => return Err(why.to_owned()),
                Err(why) => {
                    return Err(format!(
                        "{name} refers to that knob and cannot be checked, since {why}"
                    ));
                }
            }
        }
        Ok(())
    }

    /// Lists the schedd's knobs outside the catalogue whose value depends on the line `name`. That
    /// can include `name` itself.
    fn knobs_affected_by(&self, name: &str) -> Vec<String> {
        let config = self.configs.after;
        let mut affected = vec![name.to_owned()];
        let mut next = 0;
        while let Some(name) = affected.get(next) {
            let mut dependents = config.names_built_from(knob::base_name(name));
            dependents.retain(|dependent| !affected.contains(dependent));
            affected.extend(dependents);
            next += 1;
        }
        affected.retain(|name| config.scope.reads(name) && !is_in_the_catalogue(name));
        affected
    }

    /// Lists the lines whose value changes, except those that give the schedd a knob of the
    /// catalogue.
    ///
    /// The change may set the line, set a macro that the line uses, or remove a line that overrode
    /// it.
    fn changed_knobs_outside_the_catalogue(&self) -> BTreeSet<String> {
        let config = self.configs.after;
        let mut before = Expander::best_guess(self.configs.before);
        let mut after = Expander::best_guess(config);

        let mut names: BTreeSet<String> = config
            .last_assignments()
            .iter()
            .map(|line| line.name.to_ascii_uppercase())
            .collect();
        names.retain(|name| {
            if !config.scope.reads(name) {
                return before.value_of_exact_name(name).ok()
                    != after.value_of_exact_name(name).ok();
            }
            let base_name = knob::base_name(name);
            !is_in_the_catalogue(name)
                && before.value(base_name).ok() != after.value(base_name).ok()
        });
        names
    }

    /// Starts a throwaway schedd with `tuning`, submits a job to it, and queries it.
    fn boot(&self, tuning: &Tuning) -> BootResult {
        let scratch_dirs = ScratchDirs::open(&[], None, &[], MIB)?;
        let spec = SandboxSpec {
            name: "boot",
            site_config: self.configs.after,
            tuning,
            job_log_dir: None,
            daemons: Daemons::ScheddAlone,
        };
        let files = spec.build(&scratch_dirs)?;
        scratch_dirs.give_to_account()?;
        let mut sandbox = Sandbox::spawn(&scratch_dirs, self.tools, files)?;
        sandbox.wait_until_ready(|| Ok(()))?;

        // Some knobs are first read for a job. A rejection is no failure, since the site's policy
        // may not allow the test job.
        let test_job = match sandbox.submit_held_jobs(1) {
            Ok(()) => TestJob::Accepted,
            Err(_) => TestJob::Rejected,
        };

        // If the schedd has died, that error says more than the failed query does.
        let query = sandbox.run("condor_q", &["-totals"], "");
        sandbox.check_alive()?;
        query?;
        Ok(test_job)
    }
}

fn is_in_the_catalogue(line_name: &str) -> bool {
    knob::find(knob::base_name(line_name)).is_some()
}

/// Whether the `message` of a schedd that died says that this edit's knob has a bad value.
fn is_blamed(edit: &UnreadEdit, message: &str) -> bool {
    let knob = knob::base_name(edit.name.as_deref().unwrap_or(""));
    let names_the_knob = message
        .split_whitespace()
        .any(|word| word.eq_ignore_ascii_case(knob));
    let rejects_a_value = BAD_VALUE_PHRASES
        .iter()
        .any(|phrase| message.contains(phrase));
    names_the_knob && rejects_a_value
}
