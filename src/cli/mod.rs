//! The command line. One file for each command, and no logic that the dashboard would need too.

mod advise;
mod apply;
mod arguments;
mod check;
mod config;
mod context;
mod dashboard;
mod output;
mod probe;
mod profile;
mod record;
mod status;

use std::process::ExitCode;

use anyhow::Result;
use arguments::{Arguments, Command};
use clap::{CommandFactory, Parser};

use crate::{
    finding::{Finding, Severity},
    report::explain::Topic,
    sys,
};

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
        if findings.iter().any(|finding| finding.severity >= Severity::Warning) { Self::Attention } else { Self::Fine }
    }
}

/// Runs `condor-tune` with this process's arguments, and returns its exit status.
pub fn run() -> ExitCode {
    let exit = dispatch(Arguments::parse()).unwrap_or_else(|error| {
        output::error(&error);
        Exit::Refused
    });
    sys::program::end_all();
    ExitCode::from(exit as u8)
}

fn dispatch(Arguments { global, command }: Arguments) -> Result<Exit> {
    let Some(command) = command else { return dashboard::run(&global) };
    match command {
        Command::Status(arguments) => status::run(&global, &arguments),
        Command::Config { knobs } => config::run(&global, &knobs),
        Command::Check => check::run(&global),
        Command::Advise(arguments) => advise::run(&global, &arguments),
        Command::Profile(command) => profile::run(&global, &command),
        Command::Export { profile, format } => profile::export(&global, &profile, format),
        Command::Apply(arguments) => apply::apply(&global, arguments),
        Command::History => apply::history(&global),
        Command::Rollback { id, consent } => apply::rollback(&global, id, &consent),
        Command::Probe(command) => probe::run(&global, &command),
        Command::Record(arguments) => record::run(&global, &arguments),
        Command::Explain { name } => {
            let topic = Topic::find(&name)?;
            global.report(topic.json(), &topic.page()).map(|()| Exit::Fine)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "condor-tune", &mut script);
            output::raw(&String::from_utf8_lossy(&script)).map(|()| Exit::Fine)
        }
    }
}
