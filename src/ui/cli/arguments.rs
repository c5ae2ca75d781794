//! The commands. Longer lists of arguments are in the module of their command.
//!
//! The doc comment of each variant and field is its `--help` text, and is also used in the man
//! page. clap derives commands and flags from the names of variants and fields, so a rename changes
//! the command line.

use clap::{Parser, Subcommand};

use super::advise::AdviseArgs;
use super::apply::{ApplyArgs, ConsentArgs, RecoverArgs};
use super::check::CheckArgs;
use super::document::ReportArgs;
use super::fleet::FleetArgs;
use super::global_options::GlobalOptions;
use super::probe::ProbeCommand;
use super::profile::{ProfileArgs, ProfileCommand};
use super::record::RecordArgs;
use super::status::StatusArgs;
use super::trial::{OptimizeArgs, TrialArgs};
use crate::ui::report::export::Format;

/// The meaning of each exit status, for `--help` and the man page.
pub const EXIT_STATUSES: [(u8, &str); 4] = [
    (0, "Success."),
    (
        1,
        "There are findings, verify found a difference, or the schedd does not answer.",
    ),
    (
        2,
        "There was an error or a refusal, and nothing was changed.",
    ),
    (
        3,
        "A change was made, but the schedd has not confirmed it yet, or is down.",
    ),
];

fn exit_status_help() -> String {
    let lines = EXIT_STATUSES.map(|(status, meaning)| format!("  {status}  {meaning}"));
    format!("Exit status:\n{}", lines.join("\n"))
}

/// Find out why an HTCondor schedd is slow, and tune it without losing jobs.
///
/// Without a command, condor-tune opens the dashboard. The only commands that change the config are
/// `apply`, `rollback` and `recover`.
#[derive(Parser)]
#[command(version, after_help = exit_status_help(), max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,

    #[command(flatten)]
    pub global: GlobalOptions,
}

/// The commands, in the order in which `--help` lists them.
#[derive(Subcommand)]
pub enum Command {
    /// Watch the schedd for a few seconds, and print its metrics
    Status(StatusArgs),

    /// Show the value of each knob as the schedd sees it, with the file and line that set it
    Config {
        /// The knobs to show; any name works [default: the knobs that condor-tune knows]
        #[arg(value_name = "KNOB")]
        knobs: Vec<String>,
    },

    /// Check the config and this host for problems that can harm the schedd
    Check(CheckArgs),

    /// Watch the schedd, name its bottleneck, and recommend changes
    Advise(AdviseArgs),

    /// Explain a knob, a rule, a metric, a preset, a risk level or a term on the screens
    Explain {
        /// What to explain, such as `CONDOR_FSYNC`, queue-syncs, recent-jobs or "duty cycle"
        #[arg(value_name = "NAME")]
        topic: String,
    },

    /// List, show, validate, compare and import profiles, which are named sets of knob values
    #[command(subcommand)]
    Profile(ProfileCommand),

    /// Print a profile as a config snippet, or for Puppet, Ansible or a shell
    Export {
        #[command(flatten)]
        profile: ProfileArgs,

        /// The format to print
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },

    /// Compare the speed of profiles with the current config, on throwaway schedds
    Trial(TrialArgs),

    /// Search for the best settings on throwaway schedds, and show what each level of risk buys
    Optimize(OptimizeArgs),

    /// Apply a profile: show the plan, ask, write the config, and confirm it with the schedd
    Apply(ApplyArgs),

    /// Check that the config files and the running schedd have the wanted value of each knob
    Verify {
        /// A preset's name, or a TOML file [default: what was applied]
        profile: Option<String>,

        /// Add or replace a knob in the profile; can be repeated
        #[arg(long, value_name = "KNOB=VALUE", requires = "profile")]
        set: Vec<String>,
    },

    /// Finish or undo a change that was interrupted
    Recover(RecoverArgs),

    /// List the changes that condor-tune has made, with what each gained
    History,

    /// Undo the last change, or go back to before the change with this ID
    Rollback {
        /// The number of a change, as `history` lists it [default: the last one that is not undone]
        id: Option<u64>,

        #[command(flatten)]
        consent: ConsentArgs,
    },

    /// Run an active test: time fsync on a disk, time submits, or measure the size of SPOOL
    #[command(subcommand)]
    Probe(ProbeCommand),

    /// Record samples of the schedd to a file or a store, for --replay
    Record(RecordArgs),

    /// List when the schedd was in trouble, and why, from --replay or else the default store
    Incidents,

    /// Write a document on an incident, a change or a stretch of time, to attach to a ticket
    Report(ReportArgs),

    /// List every schedd that the collector knows, the worst first
    Fleet(FleetArgs),

    /// Print the man page
    Man,

    /// Print a completion script for a shell
    Completions {
        /// The shell that the script is for
        shell: clap_complete::Shell,
    },
}
