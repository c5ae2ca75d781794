//! The commands that use throwaway schedds: `trial` and `optimize`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;

use super::global_options::GlobalOptions;
use super::{Exit, context, output, profile_file, replay, value_parsers};
use crate::htcondor::knob::Risk;
use crate::htcondor::site::Site;
use crate::measure::watch::Observation;
use crate::os::interrupt;
use crate::tune::change::{ChangeMode, Changer};
use crate::tune::optimize::{Ladder, Optimizer};
use crate::tune::profile::Profile;
use crate::tune::trial::{Mix, Trial, Workload};
use crate::tune::{effect, optimize, trial};
use crate::ui::report;

/// The arguments of `trial`.
#[derive(Args)]
pub struct TrialArgs {
    /// The profiles to try, each a preset's name or a TOML file
    #[arg(value_name = "PROFILE", required = true)]
    pub profiles: Vec<String>,

    /// Add or replace a knob in each profile; can be repeated
    #[arg(long, value_name = "KNOB=VALUE")]
    pub set: Vec<String>,

    /// Put the job logs on the filesystem of this directory [default: where your users' logs are,
    /// if that can be written to]
    #[arg(long, value_name = "DIR")]
    pub log_dir: Option<PathBuf>,

    /// Time only this workload: serial, cluster, queries, jobs or dag; can be repeated
    #[arg(long, value_name = "NAME", value_parser = value_parsers::workload)]
    pub workload: Vec<&'static Workload>,

    /// Also time a small DAG, even if no profile changes a knob for DAGs
    #[arg(long)]
    pub dag: bool,

    /// Take about this long, in seconds or with a unit [default: 60]
    #[arg(long, value_name = "TIME", value_parser = value_parsers::duration)]
    pub duration: Option<Duration>,
}

/// The arguments of `optimize`.
#[derive(Args)]
pub struct OptimizeArgs {
    /// Put the job logs on the filesystem of this directory [default: where your users' logs are,
    /// if that can be written to]
    #[arg(long, value_name = "DIR")]
    pub log_dir: Option<PathBuf>,

    /// Take at most this long, in seconds or with a unit [default: 5m]
    #[arg(long, value_name = "TIME", value_parser = value_parsers::duration)]
    pub duration: Option<Duration>,

    /// The highest risk that the saved profile may have [default: `accept` in the settings file, or
    /// else none]
    #[arg(long, value_enum, value_name = "RISK")]
    pub accept: Option<Risk>,

    /// Save the best settings within --accept to this file, as a profile for `apply`
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
}

/// Runs `trial`.
pub fn trial(global: &GlobalOptions, arguments: &TrialArgs) -> Result<Exit> {
    let store = global.profile_store();
    let mut profiles = Vec::new();
    for name in &arguments.profiles {
        profiles.push(store.load(name, &arguments.set)?.ensure_complete()?);
    }

    let changer = changer_for_this_host(global, "trial")?;
    let trial = Trial {
        profiles,
        job_log_dir: job_log_dir(global, arguments.log_dir.as_deref())?,
        workloads: arguments.workload.clone(),
        with_dags: arguments.dag,
        mix: recorded_window(global)?.map(|window| Mix::of(&window.metrics)),
        duration: arguments.duration.unwrap_or(trial::DEFAULT_DURATION),
    };
    let prepared = trial.prepare(&changer)?;
    if prepared.has_work() {
        output::note(&trial.warning());
    }

    // After Ctrl-C, the trial must still stop its schedds and remove their directories.
    interrupt::defer()?;
    let results = prepared.run(&output::progress());
    output::clear_progress_line();
    let results = results?;
    effect::remember_trial(&changer, &trial.profiles, &results);

    global.print_report(
        report::trial::json(&results),
        &report::trial::page(&results),
    )?;
    Ok(Exit::Success)
}

/// Runs `optimize`.
pub fn optimize(global: &GlobalOptions, arguments: &OptimizeArgs) -> Result<Exit> {
    if let Some(file) = &arguments.save {
        profile_file::check(global, file)?;
    }
    let changer = changer_for_this_host(global, "optimize")?;
    let optimizer = Optimizer {
        fast_dirs: global.fast_dirs_on_this_host()?,
        job_log_dir: job_log_dir(global, arguments.log_dir.as_deref())?,
        recorded: recorded_window(global)?,
        thresholds: global.settings.thresholds,
        duration: arguments.duration.unwrap_or(optimize::DEFAULT_DURATION),
    };
    output::note(&optimizer.warning());
    output::note("It ends sooner if nothing is left to try, and Ctrl-C gives the best so far.");

    interrupt::defer()?;
    let ladder = optimizer.run(&changer, &output::progress());
    output::clear_progress_line();
    let ladder = ladder?;
    effect::remember_ladder(&changer, &ladder);

    global.print_report(&ladder, &report::ladder::page(&ladder))?;
    if let Some(file) = &arguments.save {
        let accepted = arguments.accept.unwrap_or(global.settings.accept);
        save_the_best(&ladder, accepted, file)?;
    }
    Ok(Exit::Success)
}

/// Saves the highest rung within the accepted risk. Without one, the profile is empty, so that an
/// earlier search's result is not mistaken for this one's.
fn save_the_best(ladder: &Ladder, accepted: Risk, file: &Path) -> Result<()> {
    if let Some(rung) = ladder.best_within(accepted) {
        return profile_file::save(&rung.profile(&ladder.mix), file);
    }
    if let Some(lowest) = ladder.rungs.first() {
        output::note(&format!(
            "Nothing is faster within risk level {accepted}. The safest rung needs --accept {}.",
            lowest.risk
        ));
    }
    profile_file::save(&Profile::from_changes("optimized", []), file)
}

/// Opens this host's config, even with `--replay`, which then gives only the mix of work.
fn changer_for_this_host(global: &GlobalOptions, command: &str) -> Result<Changer> {
    ensure!(
        !global.demo,
        "`{command}` works only on the live host. Leave out --demo."
    );
    let (site, _) = Site::open(&global.site_options())?;
    // Without HTCondor's programs, fail before the warning is printed.
    site.tools()?;
    Ok(Changer {
        site,
        state_dir: global.state_dir()?,
        mode: ChangeMode::Live,
    })
}

fn job_log_dir(global: &GlobalOptions, named: Option<&Path>) -> Result<Option<PathBuf>> {
    let dir = named.or(global.settings.log_dir.as_deref());
    dir.map(|dir| context::checked_dir("--log-dir", dir))
        .transpose()
}

fn recorded_window(global: &GlobalOptions) -> Result<Option<Observation>> {
    let Some(mut replay) = global.open_replay()? else {
        return Ok(None);
    };
    let window = replay::window(&replay, None);
    Ok(Some(Observation::recorded(&mut replay, window)?))
}
