//! The options that every command takes.
//!
//! The doc comment of each field is its `--help` text, and clap derives the flag from the field's
//! name. The methods are in `context.rs` and `replay.rs`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};

use super::value_parsers;
use crate::htcondor::release::Release;
use crate::tune::change::HangRescue;
use crate::ui::report::explain;
use crate::ui::settings::Settings;
use crate::ui::times::{self, TypedTime};

/// The global options, and the state that all commands share.
#[derive(Args)]
#[command(next_help_heading = "Global options")]
#[expect(
    clippy::struct_excessive_bools,
    reason = "each bool is an independent flag"
)]
pub struct GlobalOptions {
    /// HTCondor's root config file [default: `$CONDOR_CONFIG`, or else where HTCondor looks]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// Read every config file below DIR, as in a checkout that holds etc/condor; implies --offline
    #[arg(long, global = true, value_name = "DIR")]
    pub root: Option<PathBuf>,

    /// Use the schedd with this local name, if this host runs several
    #[arg(long, global = true, value_name = "NAME", value_parser = value_parsers::local_name)]
    pub local_name: Option<String>,

    /// Use the schedd with this name on another host, read-only
    #[arg(long, global = true, value_name = "NAME")]
    pub name: Option<String>,

    /// The collector to query, for --name and `fleet` [default: the one in the config]
    #[arg(long, global = true, value_name = "HOST", value_parser = value_parsers::pool)]
    pub pool: Option<String>,

    /// condor-tune's own settings file [default: condor-tune/settings.toml in your XDG config
    /// directory unless you are root, or else in /etc]
    #[arg(
        long = "settings",
        global = true,
        value_name = "FILE",
        env = "CONDOR_TUNE_SETTINGS"
    )]
    pub settings_file: Option<PathBuf>,

    /// Draw with ASCII characters only [default: on if the locale is not UTF-8]
    #[arg(long, global = true)]
    pub ascii: bool,

    /// Only read files: start no process, and skip the checks of this host
    #[arg(long, global = true)]
    pub offline: bool,

    /// The HTCondor release to assume [default: the running schedd's, or else the installed one]
    #[arg(long, global = true, value_name = "X.Y.Z")]
    pub condor_version: Option<Release>,

    /// The directory for the history of changes [default: /var/lib/condor-tune for root, or else
    /// condor-tune in your XDG state directory]
    #[arg(long, global = true, value_name = "DIR", env = "CONDOR_TUNE_STATE_DIR")]
    pub state_dir: Option<PathBuf>,

    /// Use a recording or a store made by `record` instead of a live schedd
    #[arg(long, global = true, value_name = "PATH", conflicts_with = "demo")]
    pub replay: Option<PathBuf>,

    /// Use the built-in demo recording, which needs no HTCondor
    #[arg(long, global = true)]
    pub demo: bool,

    /// Start at this time, such as 03:00, "yesterday 22:15", "2h ago" or RFC 3339; without
    /// --replay, in the default store
    #[arg(long, global = true, value_name = "TIME", value_parser = times::parse)]
    pub from: Option<TypedTime>,

    /// End at this time, which is given as for --from
    #[arg(long, global = true, value_name = "TIME", value_parser = times::parse)]
    pub to: Option<TypedTime>,

    /// Where no store has the figures, watch the schedd for this many seconds before a change, and
    /// again for `history`; 0 turns that off [default: 3]
    #[arg(long, global = true, value_name = "SECS", env = "CONDOR_TUNE_BASELINE")]
    #[arg(value_parser = value_parsers::baseline)]
    pub baseline: Option<f64>,

    /// With --replay or --demo, play the recording N times as fast in the dashboard
    #[arg(long, global = true, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = value_parser!(u16).range(1..))]
    pub speed: u16,

    /// Seconds between samples, in the dashboard and in `record` [default: 3, or 5 for a store]
    #[arg(long, global = true, value_name = "SECS", value_parser = value_parsers::seconds)]
    pub interval: Option<Duration>,

    /// A directory on a fast disk that the advice may suggest for the queue log; can be repeated
    #[arg(long, global = true, value_name = "DIR")]
    pub fast_dir: Vec<PathBuf>,

    /// Submit a few held probe jobs every SECS seconds, in the dashboard and in `record`
    #[arg(long, global = true, value_name = "SECS", value_parser = value_parsers::seconds)]
    pub probe_every: Option<Duration>,

    /// Leave out the findings of this rule, as `silence` in the settings file does; can be repeated
    #[arg(long, global = true, value_name = "RULE", value_parser = explain::rule_id)]
    pub silence: Vec<String>,

    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,

    /// The content of the settings file, once it is loaded.
    #[arg(skip)]
    pub settings: Settings,

    /// Lets the watchdog deal with a change that is under way when the command hangs.
    #[arg(skip)]
    pub rescue: HangRescue,
}
