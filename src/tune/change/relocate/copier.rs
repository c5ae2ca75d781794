//! The copy runs in a process of its own. One that has a file open on a dead mount cannot even
//! exit, and we must.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use nix::sys::prctl;
use nix::sys::signal::Signal;

use super::transfer::Transfer;
use crate::os::progress::Progress;
use crate::os::{program, units};

/// Not among the commands that users see.
const COMMAND: &str = "copy-for-a-move";
/// It syncs as it goes, so on working disks no call takes this long.
const LONGEST_SILENCE: Duration = Duration::from_secs(20);
const REPORT_EVERY: Duration = Duration::from_millis(200);

/// Gives up on Ctrl-C, or when the copy stops making progress.
pub fn run(transfer: &Transfer, id: u64, bytes: u64, progress: &Progress) -> Result<()> {
    let mut command = Command::new("/proc/self/exe");
    command
        .arg0("condor-tune")
        .arg(COMMAND)
        .arg(serde_json::to_string(&(transfer, id))?);
    command.current_dir("/").process_group(0);
    let mut heartbeat = progress.heartbeat();
    let mut last_heard = Instant::now();
    let mut copied = 0;
    let output = program::follow(&mut command, |line| {
        if let Some(line) = line {
            last_heard = Instant::now();
            copied = line.parse().unwrap_or(copied);
        }
        heartbeat.say(|_| format!("Copied {} of {}", units::bytes(copied), units::bytes(bytes)));
        ensure!(!progress.is_cancelled(), "interrupted");
        ensure!(
            last_heard.elapsed() < LONGEST_SILENCE,
            "the copy made no progress for {} s, so one of the two file systems does not answer",
            LONGEST_SILENCE.as_secs()
        );
        Ok(())
    })?;
    match output.complaint().strip_prefix("condor-tune: ") {
        _ if output.succeeded => Ok(()),
        Some(complaint) => bail!("{complaint}"),
        None => bail!("the process that made the copy was killed"),
    }
}

/// What this process was asked to copy, if [`run`] started it.
pub fn order() -> Option<String> {
    let mut arguments = std::env::args_os().skip(1);
    arguments.next().filter(|command| command == COMMAND)?;
    arguments.next()?.into_string().ok()
}

/// The other end of [`run`]. It prints how many bytes it has copied, as a sign of life.
pub fn serve(order: &str) -> Result<()> {
    // A recovery must not find us still writing.
    prctl::set_pdeathsig(Signal::SIGKILL)?;
    let (transfer, id): (Transfer, u64) = serde_json::from_str(order)?;
    let mut reported: Option<Instant> = None;
    Ok(transfer.copy_to_draft(id, &mut |copied| {
        if reported.is_some_and(|reported| reported.elapsed() < REPORT_EVERY) {
            return Ok(());
        }
        reported = Some(Instant::now());
        writeln!(io::stdout(), "{copied}")
    })?)
}
