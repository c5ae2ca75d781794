use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};

use crate::htcondor::knob::Risk;
use crate::htcondor::release::Release;
use crate::measure::fleet;
use crate::tune::change::Rescue;
use crate::ui::report::export::Format;
use crate::ui::settings::Settings;

pub const EXIT_STATUS: &str = "Exit status: 0 fine; 1 findings, drift, or a schedd that does not \
                               answer; 2 an error or a refusal, with nothing changed; 3 changed, \
                               but not yet confirmed by the schedd, or the schedd is down.";

/// Find out why an HTCondor schedd is slow, and tune it without losing jobs.
///
/// Without a command, opens the dashboard. Nothing is changed except by `apply`, `rollback` and
/// `recover`.
#[derive(Parser)]
#[command(version, after_help = EXIT_STATUS, max_term_width = 110)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The root config file [default: CONDOR_CONFIG, then HTCondor's search order]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// One of several schedds on this host
    #[arg(long, global = true, value_name = "NAME", value_parser = local_name)]
    pub local_name: Option<String>,
    /// A schedd on another host, read-only
    #[arg(long, global = true, value_name = "NAME")]
    pub name: Option<String>,
    /// The collector that knows it [default: the config's]
    #[arg(long, global = true, value_name = "HOST", value_parser = pool)]
    pub pool: Option<String>,
    /// The settings file [default: /etc/condor-tune/settings.toml, or a user's own in the XDG
    /// config folder]
    #[arg(
        long = "settings",
        global = true,
        value_name = "FILE",
        env = "CONDOR_TUNE_SETTINGS"
    )]
    pub settings_file: Option<PathBuf>,
    #[arg(skip)]
    pub settings: Settings,
    #[arg(skip)]
    pub rescue: Rescue,
    /// Draw with ASCII only [default: if the locale is not UTF-8]
    #[arg(long, global = true)]
    pub ascii: bool,
    /// Read files only: start no process and skip checks of this host
    #[arg(long, global = true)]
    pub offline: bool,
    /// The release to judge for [default: the running schedd's, else the installed one]
    #[arg(long, global = true, value_name = "X.Y.Z")]
    pub condor_version: Option<Release>,
    /// Where the history is kept [default: /var/lib/condor-tune for root, else the XDG state
    /// folder]
    #[arg(long, global = true, value_name = "DIR", env = "CONDOR_TUNE_STATE_DIR")]
    pub state_dir: Option<PathBuf>,
    /// Use a recording instead of a live schedd
    #[arg(long, global = true, value_name = "FILE", conflicts_with = "demo")]
    pub replay: Option<PathBuf>,
    /// Use the bundled recording
    #[arg(long, global = true)]
    pub demo: bool,
    /// With --replay, play this many times as fast in the dashboard
    #[arg(long, global = true, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    pub speed: u16,
    /// Time between samples, in the dashboard and in `record` [default: 3]
    #[arg(long, global = true, value_name = "SECS", value_parser = seconds)]
    pub interval: Option<Duration>,
    /// A folder that could hold the queue log, for the advice to weigh; can be repeated
    #[arg(long, global = true, value_name = "DIR")]
    pub fast_dir: Vec<PathBuf>,
    /// Submit a few held probe jobs this often, in the dashboard and in `record`
    #[arg(long, global = true, value_name = "SECS", value_parser = seconds)]
    pub probe_every: Option<Duration>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Watch the schedd for a window, and print its metrics
    Status(Status),
    /// Show values as the schedd sees them, with file and line
    Config {
        /// Any names [default: the catalogue's knobs]
        #[arg(value_name = "KNOB")]
        knobs: Vec<String>,
    },
    /// Find what would hurt the schedd in its config and on this host
    Check,
    /// Watch the schedd, name the bottleneck and recommend changes
    Advise(Advise),
    /// Explain a knob, a rule, a metric or a preset
    Explain {
        #[arg(value_name = "NAME")]
        topic: String,
    },
    /// List, show and validate profiles
    #[command(subcommand)]
    Profile(ProfileCommand),
    /// Print a profile as a config snippet, or for Puppet, Ansible or a shell
    Export {
        #[command(flatten)]
        profile: ProfileChoice,
        /// What to write
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Time the current config against each profile, on throwaway schedds
    Trial(Trial),
    /// Show the plan for a profile, ask, write it, and confirm it with the schedd
    Apply(Apply),
    /// Compare each knob's wanted value with the one on disk and the one in use
    Verify {
        /// A preset's name, or a TOML file [default: what was applied]
        profile: Option<String>,
        /// Add or replace a knob; can be repeated
        #[arg(long, value_name = "KNOB=VALUE", requires = "profile")]
        set: Vec<String>,
    },
    /// Finish or undo a change that was cut off
    Recover {
        /// Show the plan, and change nothing
        #[arg(long)]
        dry_run: bool,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// List past changes
    History,
    /// Undo the last change, or go back to before change ID
    Rollback {
        id: Option<u64>,
        #[command(flatten)]
        consent: Consent,
    },
    /// Measure by doing: sync a disk, or submit held jobs
    #[command(subcommand)]
    Probe(ProbeCommand),
    /// Write samples to a file, for --replay
    Record(Record),
    /// List every schedd that the collector knows, the worst first
    Fleet(Fleet),
    /// Print the man page
    Man,
    /// Print shell completions
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Window {
    /// How long to watch [default: 5; of a recording, its last 300]
    #[arg(long = "window", value_name = "SECS", value_parser = seconds)]
    pub length: Option<Duration>,
}

#[derive(Args)]
pub struct Status {
    #[command(flatten)]
    pub window: Window,
    /// Also show earlier figures from the schedd's own history file
    #[arg(long)]
    pub earlier: bool,
    /// Print Prometheus's text format
    #[arg(long, conflicts_with = "earlier")]
    pub prometheus: bool,
    /// Replace this file with it, atomically, as the node exporter's textfile collector needs
    #[arg(long, value_name = "FILE", requires = "prometheus")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct Fleet {
    /// How many of the worst to ask directly, for their fsync figures
    #[arg(long, value_name = "N", default_value_t = fleet::DEFAULT_ASKED as u16, value_parser = clap::value_parser!(u16).range(0..=200))]
    pub ask: u16,
    /// How long to give them [default: 1.5]
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    pub wait: Option<Duration>,
}

#[derive(Args)]
pub struct Advise {
    #[command(flatten)]
    pub window: Window,
    /// Also time syncs in each --fast-dir and beside the queue log
    #[arg(long)]
    pub probe: bool,
    /// The highest risk to recommend [default: none, or the settings' accept]
    #[arg(long, value_enum, value_name = "RISK")]
    pub accept: Option<Risk>,
    /// Write the recommended changes as a profile
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
}

#[derive(Args)]
pub struct ProfileChoice {
    /// A preset's name, or a TOML file
    #[arg(value_name = "PROFILE")]
    pub profile: String,
    /// Add or replace a knob; can be repeated
    #[arg(long, value_name = "KNOB=VALUE")]
    pub set: Vec<String>,
}

#[derive(Subcommand)]
pub enum ProfileCommand {
    /// List the presets
    List,
    /// Show what a profile sets and risks
    Show(ProfileChoice),
    /// Report every fault in a profile
    Validate(ProfileChoice),
}

#[derive(Args)]
pub struct Apply {
    #[command(flatten)]
    pub profile: ProfileChoice,
    /// Remove a knob from the managed file; can be repeated
    #[arg(long, value_name = "KNOB")]
    pub unset: Vec<String>,
    /// Remove every knob that the profile does not name from the managed file
    #[arg(long)]
    pub replace: bool,
    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Args)]
pub struct Trial {
    /// Presets' names, or TOML files
    #[arg(value_name = "PROFILE", required = true)]
    pub profiles: Vec<String>,
    /// Add or replace a knob in each profile; can be repeated
    #[arg(long, value_name = "KNOB=VALUE")]
    pub set: Vec<String>,
    /// Put the jobs' logs on the file system of this folder [default: the temporary folder]
    #[arg(long, value_name = "DIR")]
    pub log_dir: Option<PathBuf>,
    /// Also time a small DAG, three times
    #[arg(long)]
    pub dag: bool,
    /// How long to time submits [default: 28]
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    pub duration: Option<Duration>,
}

#[derive(Args, Default)]
pub struct Consent {
    /// Show the plan, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask. This accepts no more risk than --accept
    #[arg(long, short)]
    pub yes: bool,
    /// The highest risk to allow [default: none, or the settings' accept]
    #[arg(long, value_enum, value_name = "RISK")]
    pub accept: Option<Risk>,
    /// Permit stopping daemons, to move the queue or for a knob that needs a restart
    #[arg(long)]
    pub restart: bool,
    /// Permit the schedd to read earlier edits of the config that could not be checked
    #[arg(long)]
    pub accept_edits: bool,
    /// Write the file even though the schedd is not running
    #[arg(long)]
    pub while_stopped: bool,
    /// Why, for the history
    #[arg(long, value_name = "TEXT")]
    pub reason: Option<String>,
}

#[derive(Subcommand)]
pub enum ProbeCommand {
    /// Time small appends with fdatasync in each folder (at most 400 KiB and 3 s each)
    Disk {
        #[arg(value_name = "DIR", required = true)]
        folders: Vec<PathBuf>,
    },
    /// Time condor_submit with held jobs that never run, and remove them
    Submit(SubmitProbe),
    /// Add up the files in SPOOL by owner
    Spool,
}

#[derive(Args)]
pub struct SubmitProbe {
    /// How many jobs to submit, one at a time
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..=1000))]
    pub count: u16,
    /// Spread them over this long [default: a second for each, and 20 at most]
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    pub over: Option<Duration>,
    /// As root, submit as this user [default: the owner of --log-dir, the user behind sudo, or
    /// nobody]
    #[arg(long = "as", value_name = "USER")]
    pub user: Option<String>,
    /// Give the jobs a log in this folder, to time that mount too
    #[arg(long, value_name = "DIR")]
    pub log_dir: Option<PathBuf>,
    /// Add this line to the submit file, for what the site requires; can be repeated
    #[arg(long, value_name = "LINE")]
    pub append: Vec<String>,
}

#[derive(Args)]
pub struct Record {
    /// A file that does not exist yet
    pub file: PathBuf,
    /// How long to record [default: until interrupted]
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    pub duration: Option<Duration>,
    /// Replace the names of users, hosts and files. With --replay, this makes a redacted copy
    #[arg(long)]
    pub redact: bool,
    /// Go on with the file if it exists, and at this size rename it to FILE.1
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..))]
    pub rotate: Option<u32>,
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text
        .parse()
        .ok()
        .filter(|seconds| (0.1..=31_536_000.0).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| "give a number of seconds, from 0.1 up to a year".to_owned())
}

fn pool(text: &str) -> Result<String, String> {
    let is_host = !text.is_empty() && !text.starts_with('-');
    is_host
        .then(|| text.to_owned())
        .ok_or_else(|| "give a collector's host, or HOST:PORT".to_owned())
}

fn local_name(text: &str) -> Result<String, String> {
    let is_plain = !text.is_empty()
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_plain
        .then(|| text.to_owned())
        .ok_or_else(|| "a local name is made of letters, digits and `_`".to_owned())
}
