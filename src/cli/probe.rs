use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{
    Exit,
    arguments::{Global, ProbeCommand},
};
use crate::{
    probe::{disk, spool, submit},
    report::{self, probes},
    site::Landmarks,
    sys::interrupt,
};

pub fn run(global: &Global, command: &ProbeCommand) -> Result<Exit> {
    ensure!(!global.offline, "a probe acts on this host, and --offline reads only files. Leave out --offline.");
    global.refuse_recording("probe")?;
    match command {
        ProbeCommand::Disk { folders } => {
            let results: Vec<_> = folders.iter().map(|folder| disk::run(folder)).collect::<Result<_>>()?;
            global.report(json!({ "dirs": results }), &probes::disks(&results))?;
        }
        ProbeCommand::Submit { count } => {
            let (site, config) = global.live_site("probe")?;
            let (tools, (address, _)) = (site.tools()?, Landmarks::of(&config).schedd()?);
            interrupt::defer()?;
            let result = submit::run(tools, &address, usize::from(*count))?;
            global.report(report::json::submit_probe(&result), &probes::submit(&result))?;
        }
        ProbeCommand::Spool => {
            let (_, config) = global.live_site("probe")?;
            let result = spool::run(config.value("SPOOL")?.context("SPOOL is not set")?.as_ref())?;
            global.report(&result, &probes::spool(&result))?;
        }
    }
    Ok(Exit::Fine)
}
