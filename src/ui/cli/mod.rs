//! The command line. One file for each command, and no logic that the dashboard would need too.

mod advise;
mod apply;
mod arguments;
mod check;
mod config;
mod context;
mod dashboard;
mod fleet;
mod hang;
mod manual;
mod output;
mod probe;
mod profile;
mod record;
mod status;
mod trial;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use arguments::{Arguments, Command};
use clap::{CommandFactory, Parser};

use crate::diagnose::finding::{Finding, Severity};
use crate::os;
use crate::tune::change::{Changer, copier};
use crate::ui::report::explain::Topic;

#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Fine = 0,
    /// Findings, or a schedd that does not answer.
    Attention = 1,
    /// An error or a refusal, with nothing changed.
    Refused = 2,
    Unconfirmed = 3,
}

impl Exit {
    fn after(findings: &[Finding]) -> Self {
        if findings
            .iter()
            .any(|finding| finding.severity >= Severity::Warning)
        {
            Self::Attention
        } else {
            Self::Fine
        }
    }
}

/// Runs `condor-tune` with this process's arguments, and returns its exit status.
pub fn run() -> ExitCode {
    let outcome = match copier::order() {
        Some(order) => copier::serve(&order).map(|()| Exit::Fine),
        None => dispatch(Arguments::parse()),
    };
    let exit = outcome.unwrap_or_else(|error| {
        output::error(&error);
        Exit::Refused
    });
    os::program::end_all();
    ExitCode::from(exit as u8)
}

fn dispatch(
    Arguments {
        mut global,
        command,
    }: Arguments,
) -> Result<Exit> {
    let watchdog = hang::watch(&global);
    if !matches!(command, Some(Command::Completions { .. } | Command::Man)) {
        global.load_preferences()?;
    }
    global.check_remote_options()?;
    output::set_theme(&global.settings);
    let Some(command) = command else {
        return dashboard::run(&global, watchdog);
    };
    let needs_this_host = matches!(
        command,
        Command::Check
            | Command::Trial(_)
            | Command::Apply(_)
            | Command::Verify { .. }
            | Command::Recover { .. }
            | Command::History
            | Command::Rollback { .. }
            | Command::Probe(_)
    );
    ensure!(
        global.name.is_none() || !needs_this_host,
        "a schedd that is given by --name is read-only, and its files are out of reach. Run this \
         on its host."
    );
    ensure!(
        global.pool.is_none() || global.name.is_some() || matches!(command, Command::Fleet(_)),
        "--pool needs --name here. `condor-tune fleet` lists the names."
    );
    if matches!(
        command,
        Command::Status(_) | Command::Check | Command::Advise(_) | Command::History
    ) && !global.is_recorded()
        && global.name.is_none()
    {
        global
            .state_dir()
            .ok()
            .and_then(|folder| Changer::unfinished(&folder))
            .inspect(|warning| output::note(warning));
    }
    match command {
        Command::Status(arguments) => status::run(&global, &arguments),
        Command::Config { knobs } => config::run(&global, &knobs),
        Command::Check => check::run(&global),
        Command::Advise(arguments) => advise::run(&global, &arguments),
        Command::Profile(command) => profile::run(&global, &command),
        Command::Export { profile, format } => profile::export(&global, &profile, format),
        Command::Apply(arguments) => apply::apply(&global, arguments),
        Command::Trial(arguments) => trial::run(&global, &arguments),
        Command::Verify { profile, set } => apply::verify(&global, profile.as_deref(), &set),
        Command::Recover { dry_run, yes } => apply::recover(&global, dry_run, yes),
        Command::History => apply::history(&global),
        Command::Rollback { id, consent } => apply::rollback(&global, id, &consent),
        Command::Probe(command) => probe::run(&global, &command),
        Command::Record(arguments) => record::run(&global, &arguments, &watchdog),
        Command::Fleet(arguments) => fleet::run(&global, &arguments),
        Command::Man => output::raw(&manual::render()?).map(|()| Exit::Fine),
        Command::Explain { topic } => {
            let topic = Topic::find(&topic)?;
            global
                .report(topic.json(), &topic.page())
                .map(|()| Exit::Fine)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "condor-tune", &mut script);
            output::raw(&String::from_utf8_lossy(&script)).map(|()| Exit::Fine)
        }
    }
}
