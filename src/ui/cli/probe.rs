use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::arguments::{Global, ProbeCommand, SubmitProbe};
use super::{Exit, context};
use crate::htcondor::knob;
use crate::htcondor::site::{DISK_TIMEOUT, ScheddLocator};
use crate::measure::probe::{disk, spool, submit};
use crate::os;
use crate::os::host::accounts;
use crate::os::host::accounts::Account;
use crate::os::{background, interrupt, text};
use crate::ui::report;
use crate::ui::report::probes;

const LONGEST_DEFAULT_SPREAD: Duration = Duration::from_secs(20);

pub fn run(global: &Global, command: &ProbeCommand) -> Result<Exit> {
    ensure!(
        !global.offline,
        "a probe acts on this host, and --offline reads only files. Leave out --offline."
    );
    global.refuse_recording("probe")?;
    match command {
        ProbeCommand::Disk { folders } => {
            let results: Vec<_> = folders
                .iter()
                .map(|folder| disk::run(folder))
                .collect::<Result<_>>()?;
            global.report(json!({ "dirs": results }), &probes::disks(&results))?;
        }
        ProbeCommand::Submit(arguments) => {
            let plan = plan(arguments)?;
            let (site, config) = global.live_site("probe")?;
            let (tools, (address, _)) = (site.tools()?, ScheddLocator::of(&config).schedd()?);
            interrupt::defer()?;
            let result = plan.run(tools, &address)?;
            global.report(
                report::json::submit_probe(&result),
                &probes::submit(&result),
            )?;
        }
        ProbeCommand::Spool => {
            let (_, config) = global.live_site("probe")?;
            let result = spool::run(
                config
                    .value(&knob::SPOOL)?
                    .context("SPOOL is not set")?
                    .as_ref(),
            )?;
            global.report(&result, &probes::spool(&result))?;
        }
    }
    Ok(Exit::Fine)
}

fn plan(arguments: &SubmitProbe) -> Result<submit::Plan> {
    submit::check_appended(&arguments.append)?;
    let log_folder = arguments
        .log_dir
        .as_ref()
        .map(|folder| context::checked_folder("--log-dir", folder))
        .transpose()?;
    let account = match (&arguments.user, log_folder.clone()) {
        (Some(user), _) => Some(account_named(user)?),
        (None, Some(folder)) => {
            background::with_timeout(DISK_TIMEOUT, move || Account::owner_of(&folder)).flatten()
        }
        (None, None) => None,
    };
    let a_second_each = Duration::from_secs(u64::from(arguments.count) - 1);
    Ok(submit::Plan {
        count: arguments.count.into(),
        spread_over: arguments
            .over
            .unwrap_or(a_second_each.min(LONGEST_DEFAULT_SPREAD)),
        account: account.filter(|_| os::is_root()),
        log_folder,
        appended: arguments.append.clone(),
    })
}

fn account_named(user: &str) -> Result<Account> {
    let shown = text::excerpt(user);
    let account = Account::named(user)
        .with_context(|| format!("--as {shown}: there is no such user. Check the name."))?;
    let we_are_that = accounts::name_of(nix::unistd::geteuid().as_raw()) == user;
    ensure!(
        os::is_root() || we_are_that,
        "--as {shown}: only root can submit as another user. Run as root."
    );
    Ok(account)
}
