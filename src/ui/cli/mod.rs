//! The command line. It has one file for each command, and no logic that the dashboard would need
//! too.

mod advise;
mod apply;
mod arguments;
mod check;
mod config;
mod context;
mod dashboard;
mod document;
mod fleet;
mod global_options;
mod hang;
mod history;
mod incidents;
mod manual;
mod output;
mod output_file;
mod probe;
mod profile;
mod profile_file;
mod record;
mod replay;
mod status;
mod trial;
mod value_parsers;

use std::process::ExitCode;

use anyhow::{Result, bail};
use arguments::{Cli, Command};
use clap::Parser;
use global_options::GlobalOptions;

use crate::diagnose::finding::{Finding, Severity};
use crate::os;
use crate::tune::change::{Changer, copier};
use crate::ui::report::explain::Topic;

/// The exit status of a command. Scripts rely on the numbers.
#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Success = 0,
    /// There are findings or drift, or the schedd does not answer.
    NeedsAttention = 1,
    /// There was an error or a refusal, and nothing was changed.
    Refused = 2,
    /// Something was changed, but the schedd has not confirmed it.
    Unconfirmed = 3,
}

impl Exit {
    /// Chooses the status of a command that reports `findings`. Those from the severity `lowest` up
    /// need attention.
    fn for_findings(findings: &[Finding], lowest: Severity) -> Self {
        if findings.iter().any(|finding| finding.severity >= lowest) {
            Self::NeedsAttention
        } else {
            Self::Success
        }
    }
}

/// Runs `condor-tune` with this process's arguments, and returns its exit status.
#[must_use]
pub fn run() -> ExitCode {
    // To move the queue, condor-tune starts itself again as a child process that only copies.
    let result = match copier::request_in_arguments() {
        Some(order) => copier::serve(&order).map(|()| Exit::Success),
        None => dispatch(Cli::parse()),
    };
    let exit = match result {
        Ok(exit) => exit,
        Err(error) => {
            output::error(&error);
            Exit::Refused
        }
    };

    os::program::kill_all_children();
    ExitCode::from(exit as u8)
}

/// Loads the settings, checks the global options, and runs the command.
fn dispatch(cli: Cli) -> Result<Exit> {
    let Cli {
        mut global,
        command,
    } = cli;
    let watchdog = hang::start_watchdog(&global);

    let uses_settings = !matches!(command, Some(Command::Completions { .. } | Command::Man));
    if uses_settings {
        global.load_settings()?;
    }
    global.prepare_root()?;
    global.check_remote_options()?;
    output::set_theme(&global.settings);
    if reads_the_past(&global, command.as_ref())? {
        global.use_default_store()?;
    }

    let Some(command) = command else {
        return dashboard::run(&global, watchdog);
    };
    check_options_fit(&global, &command)?;
    warn_of_unfinished_change(&global, &command);

    match command {
        Command::Status(arguments) => status::run(&global, &arguments),
        Command::Config { knobs } => config::run(&global, &knobs),
        Command::Check(arguments) => check::run(&global, &arguments),
        Command::Advise(arguments) => advise::run(&global, &arguments),
        Command::Explain { topic } => explain(&global, &topic),
        Command::Profile(command) => profile::run(&global, &command),
        Command::Export { profile, format } => profile::export(&global, &profile, format),
        Command::Trial(arguments) => trial::trial(&global, &arguments),
        Command::Optimize(arguments) => trial::optimize(&global, &arguments),
        Command::Apply(arguments) => apply::apply(&global, arguments),
        Command::Verify { profile, set } => apply::verify(&global, profile.as_deref(), &set),
        Command::Recover(arguments) => apply::recover(&global, &arguments),
        Command::History => history::run(&global),
        Command::Rollback { id, consent } => apply::rollback(&global, id, &consent),
        Command::Probe(command) => probe::run(&global, &command),
        Command::Record(arguments) => record::run(&global, &arguments, &watchdog),
        Command::Incidents => incidents::run(&global),
        Command::Report(arguments) => document::run(&global, &arguments),
        Command::Fleet(arguments) => fleet::run(&global, &arguments),
        Command::Man => manual::print_man_page(),
        Command::Completions { shell } => manual::print_completions(shell),
    }
}

/// Whether the command needs a recording. It fails if `--from` or `--to` would have no effect.
fn reads_the_past(global: &GlobalOptions, command: Option<&Command>) -> Result<bool> {
    let has_a_time = global.from.is_some() || global.to.is_some();
    match command {
        None
        | Some(
            Command::Status(_)
            | Command::Advise(_)
            | Command::Config { .. }
            | Command::Record(_)
            | Command::Trial(_)
            | Command::Optimize(_),
        ) => Ok(has_a_time),
        Some(Command::Incidents) => Ok(true),
        Some(Command::Report(arguments)) if arguments.change.is_none() => Ok(true),
        _ if has_a_time => bail!(
            "--from and --to choose a part of a recording, and this command takes none. Leave them \
             out."
        ),
        _ => Ok(false),
    }
}

/// Refuses `--name` and `--pool` for a command that cannot use them.
fn check_options_fit(global: &GlobalOptions, command: &Command) -> Result<()> {
    let needs_this_host = matches!(
        command,
        Command::Check(_)
            | Command::Trial(_)
            | Command::Optimize(_)
            | Command::Apply(_)
            | Command::Verify { .. }
            | Command::Recover(_)
            | Command::History
            | Command::Report(_)
            | Command::Rollback { .. }
            | Command::Probe(_)
    );
    if needs_this_host && global.is_remote() {
        bail!(
            "--name opens a schedd on another host read-only, without access to its files. Run \
             this command on the schedd's host."
        );
    }

    let uses_pool = global.is_remote() || matches!(command, Command::Fleet(_));
    if global.pool.is_some() && !uses_pool {
        bail!("--pool needs --name with this command. To list the names, run `condor-tune fleet`.");
    }
    Ok(())
}

/// Says so if a change on this host is under way or was cut off, before a command that reports on
/// this host.
fn warn_of_unfinished_change(global: &GlobalOptions, command: &Command) {
    let is_report = matches!(
        command,
        Command::Status(_) | Command::Check(_) | Command::Advise(_) | Command::History
    );
    if is_report
        && global.is_local_schedd()
        && let Ok(state_dir) = global.state_dir()
        && let Some(warning) = Changer::unfinished_change_warning(&state_dir)
    {
        output::note(&warning);
    }
}

/// Runs `explain`.
fn explain(global: &GlobalOptions, name: &str) -> Result<Exit> {
    let topic = Topic::find(name)?;
    global.print_report(topic.json(), &topic.page())?;
    Ok(Exit::Success)
}
