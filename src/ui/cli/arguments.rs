//! The commands and their arguments.
//!
//! The doc comment of each variant and field is its `--help` text, and is also used in the man
//! page. clap derives commands and flags from the names of variants and fields, so a rename changes
//! the command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args, Parser, Subcommand, value_parser};

use super::check::CheckArgs;
use super::global_options::GlobalOptions;
use super::value_parsers;
use crate::htcondor::knob::Risk;
use crate::measure::fleet;
use crate::tune::trial::Workload;
use crate::ui::document::DocumentFormat;
use crate::ui::report::export::Format;
use crate::ui::times;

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

/// The option that says how long `status` and `advise` watch.
#[derive(Args)]
pub struct WindowArgs {
    /// Watch for this many seconds [default: 5; of a recording, all from --from on, or else its
    /// last 300, and for `advise` all of its incidents]
    #[arg(long = "window", value_name = "SECS", value_parser = value_parsers::seconds)]
    pub length: Option<Duration>,
}

/// The arguments of `status`.
#[derive(Args)]
pub struct StatusArgs {
    #[command(flatten)]
    pub window: WindowArgs,

    /// Also show earlier figures, from the schedd's own `SCHEDD_DAEMON_HISTORY` file
    #[arg(long)]
    pub earlier: bool,

    /// Print the metrics in Prometheus's text format
    #[arg(long, conflicts_with = "earlier")]
    pub prometheus: bool,

    /// With --prometheus, replace this file atomically, for the node exporter's textfile collector
    #[arg(long, value_name = "FILE", requires = "prometheus")]
    pub output: Option<PathBuf>,
}

/// The arguments of `fleet`.
#[derive(Args)]
pub struct FleetArgs {
    /// Send a direct query for fsync figures to the N schedds that look worst
    #[arg(long, value_name = "N", default_value_t = fleet::DEFAULT_MAX_QUERIED as u16)]
    #[arg(value_parser = value_parser!(u16).range(0..=200))]
    pub ask: u16,

    /// The timeout for all direct queries together, in seconds [default: 1.5]
    #[arg(long, value_name = "SECS", value_parser = value_parsers::seconds)]
    pub wait: Option<Duration>,
}

/// The arguments of `advise`.
#[derive(Args)]
pub struct AdviseArgs {
    #[command(flatten)]
    pub window: WindowArgs,

    /// Also time fsync in each --fast-dir, and in the directory of the queue log
    #[arg(long)]
    pub probe: bool,

    /// The highest risk that a recommendation may have [default: `accept` in the settings file, or
    /// else none]
    #[arg(long, value_enum, value_name = "RISK")]
    pub accept: Option<Risk>,

    /// If job logs are slow, recommend a transform that puts them in this directory on a local disk,
    /// and not where the submit files say
    #[arg(long, value_name = "DIR")]
    pub local_logs: Option<PathBuf>,

    /// Save the recommended changes to this file, as a profile for `trial` and `apply`
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
}

/// The arguments that name one profile and adjust it.
#[derive(Args)]
pub struct ProfileArgs {
    /// A preset's name, or a TOML file
    #[arg(value_name = "PROFILE")]
    pub profile: String,

    /// Add or replace a knob in the profile; can be repeated
    #[arg(long, value_name = "KNOB=VALUE")]
    pub set: Vec<String>,
}

/// The subcommands of `profile`.
#[derive(Subcommand)]
pub enum ProfileCommand {
    /// List the presets and your own saved profiles
    List,

    /// Show the knobs that a profile sets, and its risk
    Show(ProfileArgs),

    /// Check a profile, and report every error in it
    Validate(ProfileArgs),

    /// Show the knobs in which two profiles differ
    Diff {
        /// A preset's name, or a TOML file
        #[arg(value_name = "PROFILE")]
        first: String,

        /// The profile to compare it with
        #[arg(value_name = "OTHER")]
        second: String,

        /// Add or replace a knob in the second profile; can be repeated
        #[arg(long, value_name = "KNOB=VALUE")]
        set: Vec<String>,
    },

    /// Turn a snippet of HTCondor config into a profile
    Import {
        /// A file of `NAME = value` lines
        snippet: PathBuf,

        /// Save the profile to this file [default: print it]
        #[arg(long, value_name = "FILE")]
        save: Option<PathBuf>,
    },
}

/// The arguments of `apply`.
#[derive(Args)]
pub struct ApplyArgs {
    #[command(flatten)]
    pub profile: ProfileArgs,

    /// Remove a knob from the config file that condor-tune manages; can be repeated
    #[arg(long, value_name = "KNOB")]
    pub unset: Vec<String>,

    /// Remove every knob that the profile does not set from the config file that condor-tune
    /// manages
    #[arg(long)]
    pub replace: bool,

    #[command(flatten)]
    pub consent: ConsentArgs,
}

/// The arguments of `recover`.
#[derive(Args)]
pub struct RecoverArgs {
    /// Show the plan, and change nothing
    #[arg(long)]
    pub dry_run: bool,

    /// Do not ask for confirmation
    #[arg(long, short)]
    pub yes: bool,
}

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

/// The options that say what `apply` and `rollback` are allowed to do.
#[derive(Args, Default)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "each bool is an independent flag"
)]
pub struct ConsentArgs {
    /// Show the plan, and change nothing
    #[arg(long)]
    pub dry_run: bool,

    /// Do not ask for confirmation; a risk above --accept is still refused
    #[arg(long, short)]
    pub yes: bool,

    /// The highest risk to allow [default: `accept` in the settings file, or else none]
    #[arg(long, value_enum, value_name = "RISK")]
    pub accept: Option<Risk>,

    /// Allow stopping and starting daemons, to move the queue or for a knob that needs a restart
    #[arg(long)]
    pub restart: bool,

    /// Go ahead even if the reconfig would also activate earlier config edits that condor-tune
    /// could not check
    #[arg(long)]
    pub accept_edits: bool,

    /// Write the config even if the schedd is not running
    #[arg(long)]
    pub while_stopped: bool,

    /// The reason for the change, which `history` shows
    #[arg(long, value_name = "TEXT")]
    pub reason: Option<String>,
}

/// The subcommands of `probe`.
#[derive(Subcommand)]
pub enum ProbeCommand {
    /// Time small appends with fdatasync in each directory (at most 400 KiB and 3 s each)
    Disk {
        /// The directories to test; nothing is left in them
        #[arg(value_name = "DIR", required = true)]
        dirs: Vec<PathBuf>,
    },

    /// Time `condor_submit` with held jobs that never run, and then remove them
    Submit(ProbeSubmitArgs),

    /// Add up the size of the files in SPOOL, by owner
    Spool,
}

/// The arguments of `probe submit`.
#[derive(Args)]
pub struct ProbeSubmitArgs {
    /// How many jobs to submit, one at a time
    #[arg(long, value_name = "N", default_value_t = 10)]
    #[arg(value_parser = value_parser!(u16).range(1..=1000))]
    pub count: u16,

    /// Spread the submits over this many seconds [default: about 1 for each job, and at most 20]
    #[arg(long, value_name = "SECS", value_parser = value_parsers::seconds)]
    pub over: Option<Duration>,

    /// When run as root, submit as this user [default: the owner of --log-dir, the user who ran
    /// sudo, or else `nobody`]
    #[arg(long = "as", value_name = "USER")]
    pub user: Option<String>,

    /// Give the jobs a job log in this directory, to include its filesystem in the time
    #[arg(long, value_name = "DIR")]
    pub log_dir: Option<PathBuf>,

    /// Add a `name = value` line to the submit file, if your site requires one; can be repeated
    #[arg(long, value_name = "LINE")]
    pub append: Vec<String>,
}

/// The arguments of `record`.
#[derive(Args)]
#[command(group = ArgGroup::new("destination").args(["file", "store"]).required(true))]
pub struct RecordArgs {
    /// The file to write; without --rotate, it must not exist yet
    pub file: Option<PathBuf>,

    /// Write to a compressed store in this directory [default: the default store]
    #[arg(long, value_name = "DIR", conflicts_with_all = ["redact", "rotate"])]
    #[expect(
        clippy::option_option,
        reason = "this is how clap makes a value optional"
    )]
    pub store: Option<Option<PathBuf>>,

    /// Remove the store's samples once they are this old [default: 30d]
    #[arg(long, value_name = "TIME", conflicts_with = "file")]
    #[arg(value_parser = times::length_of_time)]
    pub keep: Option<f64>,

    /// Remove the store's oldest samples to stay within this many MiB [default: 1024]
    #[arg(long, value_name = "MIB", conflicts_with = "file")]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub max_size: Option<u32>,

    /// Take samples without a pause, for the benchmark of memory
    #[arg(long, hide = true)]
    pub unpaced: bool,

    /// First copy FILE.1 and FILE, as --rotate wrote them, into the store, and rename them
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    pub take_over: Option<PathBuf>,

    /// Stop after this many seconds [default: record until interrupted]
    #[arg(long, value_name = "SECS", value_parser = value_parsers::seconds)]
    pub duration: Option<Duration>,

    /// Replace the names of users, hosts and files with placeholders; with --replay, write a
    /// redacted copy of that recording
    #[arg(long)]
    pub redact: bool,

    /// Append to FILE if it exists, and rename it to FILE.1 when it reaches this many MiB
    #[arg(long, value_name = "MIB", value_parser = value_parser!(u32).range(1..))]
    pub rotate: Option<u32>,
}

/// The arguments of `report`.
#[derive(Args)]
pub struct ReportArgs {
    /// Report on this incident, as `incidents` numbers it [default: all from --from to --to]
    #[arg(long, value_name = "N", conflicts_with = "change")]
    pub incident: Option<usize>,

    /// Report on this change, as `history` numbers it
    #[arg(long, value_name = "ID")]
    pub change: Option<u64>,

    /// The format to write [default: html, or markdown for an --output that ends in .md]
    #[arg(long, value_enum)]
    pub format: Option<DocumentFormat>,

    /// Write to this file, and not to standard output
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Replace the names of users, hosts and files with placeholders
    #[arg(long)]
    pub redact: bool,
}
