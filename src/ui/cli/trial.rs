//! `trial`: compares profiles with the current config on throwaway schedds.

use anyhow::Result;

use super::arguments::TrialArgs;
use super::global_options::GlobalOptions;
use super::{Exit, context, output};
use crate::os::interrupt;
use crate::tune::change::ChangeMode;
use crate::tune::effect;
use crate::tune::trial::{DEFAULT_DURATION, Trial};
use crate::ui::report;

/// Runs `trial`.
pub fn run(global: &GlobalOptions, arguments: &TrialArgs) -> Result<Exit> {
    global.refuse_recording("trial")?;
    let trial = trial_from(global, arguments)?;
    let (changer, _) = global.changer(ChangeMode::Live)?;
    // Without HTCondor's programs, fail before the warning is printed.
    changer.site.tools()?;
    output::note(&trial.warning());

    // After Ctrl-C, the trial must still stop its schedds and remove their directories.
    interrupt::defer()?;
    let results = trial.run(&changer, &output::progress());
    output::clear_progress_line();
    let results = results?;
    effect::remember_trial(&changer, &trial.profiles, &results);

    global.print_report(&results, &report::trial::page(&results))?;
    Ok(Exit::Success)
}

/// Loads the profiles, and fills in the defaults of the arguments.
fn trial_from(global: &GlobalOptions, arguments: &TrialArgs) -> Result<Trial> {
    let store = global.profile_store();
    let mut profiles = Vec::new();
    for name in &arguments.profiles {
        profiles.push(store.load(name, &arguments.set)?.ensure_complete()?);
    }

    let log_dir = arguments
        .log_dir
        .as_ref()
        .or(global.settings.log_dir.as_ref());
    let job_log_dir = match log_dir {
        Some(dir) => Some(context::checked_dir("--log-dir", dir)?),
        None => None,
    };

    Ok(Trial {
        profiles,
        job_log_dir,
        with_dags: arguments.dag,
        duration: arguments.duration.unwrap_or(DEFAULT_DURATION),
    })
}
