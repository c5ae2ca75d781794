//! Running the copy of a move in a child process.
//!
//! A process that has a file open on a dead mount cannot even exit. The main process must be able
//! to give up, start the schedd again and exit, so it leaves those files to the child.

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

/// The first argument of the child process. It is not among the commands that users see.
const HIDDEN_COMMAND: &str = "copy-for-a-move";
/// What the command line prints before an error.
const ERROR_PREFIX: &str = "condor-tune: ";
/// How long the child may make no progress. It fsyncs as it goes, so on working disks no system
/// call takes this long.
const PROGRESS_TIMEOUT: Duration = Duration::from_secs(20);
const MIN_REPORT_INTERVAL: Duration = Duration::from_millis(200);

/// Starts a child process that copies `transfer` to the draft of change `id`, and waits for it.
///
/// Gives up on Ctrl-C, or when the copy stops making progress.
pub fn run(transfer: &Transfer, id: u64, total_bytes: u64, progress: &Progress) -> Result<()> {
    let request = serde_json::to_string(&(transfer, id))?;
    let mut command = Command::new("/proc/self/exe");
    command
        .arg0("condor-tune")
        .arg(HIDDEN_COMMAND)
        .arg(request)
        .current_dir("/")
        .process_group(0);

    let total = units::bytes(total_bytes);
    let mut heartbeat = progress.heartbeat();
    let mut last_report = Instant::now();
    let mut copied_bytes = 0;
    let output = program::follow(&mut command, |line| {
        if let Some(line) = line {
            last_report = Instant::now();
            copied_bytes = line.parse().unwrap_or(copied_bytes);
        }
        heartbeat.say(|_| format!("Copied {} of {total}", units::bytes(copied_bytes)));
        ensure!(!progress.is_cancelled(), "interrupted");
        ensure!(
            last_report.elapsed() < PROGRESS_TIMEOUT,
            "the copy made no progress for {} s, so one of the two filesystems does not answer",
            PROGRESS_TIMEOUT.as_secs()
        );
        Ok(())
    })?;

    if output.succeeded {
        return Ok(());
    }
    match output.error_summary().strip_prefix(ERROR_PREFIX) {
        Some(error) => bail!("{error}"),
        None => bail!("the process that made the copy was killed"),
    }
}

/// Returns what this process was asked to copy, if it is a child that [`run`] started.
pub fn request_in_arguments() -> Option<String> {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next()? != HIDDEN_COMMAND {
        return None;
    }
    arguments.next()?.into_string().ok()
}

/// Makes the copy, in the child process. It prints how many bytes it has copied, to show that it is
/// not stuck.
pub fn serve(request: &str) -> Result<()> {
    // The child dies with its parent, so that it is not still writing when a recovery starts.
    prctl::set_pdeathsig(Signal::SIGKILL)?;
    let (transfer, id): (Transfer, u64) = serde_json::from_str(request)?;

    let mut last_report: Option<Instant> = None;
    let mut report = |copied_bytes: u64| {
        if last_report.is_some_and(|time| time.elapsed() < MIN_REPORT_INTERVAL) {
            return Ok(());
        }
        last_report = Some(Instant::now());
        writeln!(io::stdout(), "{copied_bytes}")
    };
    transfer.copy_to_draft(id, &mut report)?;
    Ok(())
}
