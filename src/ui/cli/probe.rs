//! `probe disk`, `probe submit` and `probe spool`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand, value_parser};
use serde_json::json;

use super::global_options::GlobalOptions;
use super::{Exit, context, value_parsers};
use crate::htcondor::knob;
use crate::htcondor::site::{DISK_TIMEOUT, ScheddLocator};
use crate::measure::probe::{disk, spool, submit};
use crate::os;
use crate::os::host::accounts;
use crate::os::host::accounts::Account;
use crate::os::{background, interrupt, text};
use crate::ui::report;

/// Without `--over`, the submits are spread over no more than this.
const MAX_DEFAULT_SPREAD: Duration = Duration::from_secs(20);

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

/// Runs one of the `probe` commands.
pub fn run(global: &GlobalOptions, command: &ProbeCommand) -> Result<Exit> {
    ensure!(
        !global.offline,
        "a probe acts on this host, but --offline allows only reading files. Leave out --offline."
    );
    global.refuse_recording("probe")?;

    match command {
        ProbeCommand::Disk { dirs } => probe_disks(global, dirs)?,
        ProbeCommand::Submit(arguments) => probe_submit(global, arguments)?,
        ProbeCommand::Spool => probe_spool(global)?,
    }
    Ok(Exit::Success)
}

fn probe_disks(global: &GlobalOptions, dirs: &[PathBuf]) -> Result<()> {
    let mut probes = Vec::new();
    for dir in dirs {
        probes.push(disk::run(dir)?);
    }
    global.print_report(json!({ "dirs": probes }), &report::probes::disks(&probes))
}

fn probe_submit(global: &GlobalOptions, arguments: &ProbeSubmitArgs) -> Result<()> {
    let plan = submit_plan(arguments)?;
    let (site, config) = global.live_site("probe")?;
    let tools = site.tools()?;
    let (address, _) = ScheddLocator::of(&config).address_and_process()?;

    // After Ctrl-C, the probe must still remove its jobs.
    interrupt::defer()?;
    let probe = plan.run(tools, &address)?;
    global.print_report(
        report::json::submit_probe(&probe),
        &report::probes::submit(&probe),
    )
}

fn probe_spool(global: &GlobalOptions) -> Result<()> {
    let (_, config) = global.live_site("probe")?;
    let spool_dir = config
        .value(&knob::SPOOL)?
        .context("SPOOL is not set. Run `condor-tune config SPOOL` to check the config.")?;

    let probe = spool::run(spool_dir.as_ref())?;
    global.print_report(&probe, &report::probes::spool(&probe))
}

/// Checks the arguments of `probe submit`, and fills in their defaults.
fn submit_plan(arguments: &ProbeSubmitArgs) -> Result<submit::SubmitProbePlan> {
    submit::check_appended(&arguments.append)?;
    let log_dir = match &arguments.log_dir {
        Some(dir) => Some(context::checked_dir("--log-dir", dir)?),
        None => None,
    };
    let account = match &arguments.user {
        Some(user) => Some(account_named(user)?),
        None => log_dir.as_deref().and_then(owner_of),
    };

    let one_second_apart = Duration::from_secs(u64::from(arguments.count) - 1);
    let default_spread = one_second_apart.min(MAX_DEFAULT_SPREAD);
    Ok(submit::SubmitProbePlan {
        count: arguments.count.into(),
        spread_over: arguments.over.unwrap_or(default_spread),
        // Only root can switch to another account.
        account: if os::is_root() { account } else { None },
        log_dir,
        appended: arguments.append.clone(),
    })
}

/// Looks up the account that owns `dir`. This returns even if the filesystem hangs.
fn owner_of(dir: &Path) -> Option<Account> {
    let dir = dir.to_owned();
    background::with_timeout(DISK_TIMEOUT, move || Account::owner_of(&dir)).flatten()
}

/// Looks up the account of `--as`, and checks that this process may submit as it.
fn account_named(user: &str) -> Result<Account> {
    let shown = text::excerpt(user);
    let account = Account::named(user)
        .with_context(|| format!("--as {shown}: there is no such user. Check the name."))?;

    let is_current_user = accounts::name_of(nix::unistd::geteuid().as_raw()) == user;
    ensure!(
        os::is_root() || is_current_user,
        "--as {shown}: only root can submit as another user. Run as root, or leave out --as."
    );
    Ok(account)
}
