//! A throwaway schedd: the host's own HTCondor, unprivileged, on loopback and in scratch
//! directories. To run jobs, it gets a collector, a negotiator and a startd of its own.
//!
//! To run one, open the scratch directories, build the schedd's files in them, give them to the
//! unprivileged account, and call [`Sandbox::spawn`] and [`Sandbox::wait_until_ready`].

mod confinement;
mod scratch;
mod spec;
mod tuning;

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, bail, ensure};
pub use confinement::SLOTS;
pub use scratch::{ScratchDirs, UserDir};
pub use spec::{Daemons, SandboxFiles, SandboxSpec};
pub use tuning::Tuning;

use crate::htcondor;
use crate::htcondor::Tools;
use crate::htcondor::site::DISK_TIMEOUT;
use crate::os::units::KIB;
use crate::os::{background, files, text};

const START_TIMEOUT: Duration = Duration::from_secs(30);
const TOOL_TIMEOUT: Duration = Duration::from_mins(2);
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// Asking the collector costs far more than looking for a file.
const SLOT_POLL_INTERVAL: Duration = Duration::from_millis(150);
/// How much of the end of a daemon's log is searched.
const LOG_TAIL_BYTES: u64 = 64 * KIB;
/// How much of the end of a job's file is read.
const WORK_FILE_TAIL_BYTES: u64 = 4 * KIB;
/// What the startd logs when it refuses a shadow's job for now, and when it takes one.
const SHADOW_TURNED_AWAY: &str = "Telling shadow to try again later";
const SHADOW_LET_IN: &str = "Got activate_claim request from shadow";
/// A shell script that runs the daemon `$0`, and kills its whole process group when standard input
/// closes. That pipe closes even if condor-tune is killed, so no daemon or job is left behind.
const RUN_UNTIL_INPUT_CLOSES: &str =
    r#"exec 3<&0; (read -r _ <&3; kill -s KILL 0) & exec "$0" -f 3<&- </dev/null"#;
/// The submit commands of a job that never runs.
const HELD_JOB: &str = "\
executable = /bin/true
transfer_executable = false
hold = true
notification = never
";

/// A running throwaway schedd. Dropping it kills the schedd and the rest of its pool.
pub struct Sandbox<'a> {
    scratch_dirs: &'a ScratchDirs,
    tools: &'a Tools,
    pub files: SandboxFiles,
    /// Each daemon's program and its process.
    daemons: Vec<(&'static str, Child)>,
}

impl<'a> Sandbox<'a> {
    /// Starts the daemons, and returns before they answer.
    pub fn spawn(
        scratch_dirs: &'a ScratchDirs,
        tools: &'a Tools,
        files: SandboxFiles,
    ) -> Result<Self> {
        let mut sandbox = Self {
            scratch_dirs,
            tools,
            files,
            daemons: Vec::new(),
        };
        if sandbox.files.daemons == Daemons::WholePool {
            // The kernel picks the collector's port, and the others read it from a file.
            sandbox.spawn_daemon("condor_collector")?;
            sandbox.wait_for(
                |sandbox| sandbox.has_written("collector_address"),
                || Ok(()),
            )?;
            sandbox.spawn_daemon("condor_startd")?;
            sandbox.spawn_daemon("condor_negotiator")?;
        }
        sandbox.spawn_daemon("condor_schedd")?;
        Ok(sandbox)
    }

    /// Waits until the schedd answers a query, and any slots are there. If a daemon exits instead,
    /// the error is its last error message. It gives up as soon as `may_go_on` fails.
    pub fn wait_until_ready(&mut self, may_go_on: impl Fn() -> Result<()>) -> Result<()> {
        self.wait_for(Self::answers, &may_go_on)?;
        if self.files.daemons == Daemons::WholePool {
            self.wait_for(Self::has_all_slots, &may_go_on)?;
        }
        Ok(())
    }

    /// Runs one of HTCondor's tools against this schedd, with `input` as its standard input, and
    /// returns what it printed.
    pub fn run(&self, program: &str, arguments: &[&str], input: &str) -> Result<String> {
        let mut command = self.confined_command(&self.tools.program(program));
        command.args(arguments);
        Ok(htcondor::run_checked(&mut command, input, TOOL_TIMEOUT)?.stdout)
    }

    /// Submits one cluster of held jobs. Only a single job gets a log, so that filling the queue is
    /// quick even where logs are slow.
    pub fn submit_held_jobs(&self, jobs: usize) -> Result<()> {
        let log = if jobs == 1 { "log = job.log" } else { "" };
        let submit_file = format!("{HELD_JOB}{log}\nqueue {jobs}\n");
        self.run("condor_submit", &["-terse", "-"], &submit_file)?;
        Ok(())
    }

    /// Whether a job has arrived on a slot. The startd then starts a starter, which has a log for
    /// that slot.
    pub fn has_started_a_job(&self) -> bool {
        let log_of = |slot| self.files.home.join(format!("StarterLog.slot{slot}"));
        (1..=SLOTS).any(|slot| log_of(slot).exists())
    }

    /// Counts the jobs of one cluster that have left the queue of a whole pool, without asking the
    /// schedd.
    pub fn count_exits(&self, cluster: usize) -> usize {
        let prefix = format!("history.{cluster}.");
        let records = fs::read_dir(self.files.home.join("exits"));
        let names = records.into_iter().flatten().flatten();
        names
            .filter(|record| record.file_name().to_string_lossy().starts_with(&prefix))
            .count()
    }

    /// Counts the jobs whose shadows are asleep. A shadow of 23.x sleeps for a second if it brings
    /// its next job before the last starter has exited.
    pub fn count_sleeping_shadows(&self) -> usize {
        let path = self.files.home.join("StartLog");
        let log = files::read_tail(&path, LOG_TAIL_BYTES).unwrap_or_default();
        count_slots_that_turned_away(&log)
    }

    /// Reads the end of a file in the jobs' directory, with their account's permissions. A file
    /// that cannot be read counts as empty.
    pub fn read_work_file(&self, name: &str) -> String {
        let path = self.files.work_dir.join(name);
        self.scratch_dirs
            .account
            .with_its_permissions(|| files::read_tail(&path, WORK_FILE_TAIL_BYTES))
            .unwrap_or_default()
    }

    /// Fails if a daemon has exited, with the last error message if there is one.
    pub fn check_alive(&mut self) -> Result<()> {
        let mut ending = None;
        for (program, process) in &mut self.daemons {
            if let Some(status) = process.try_wait()? {
                ending = Some(format!("{program} ended with {status}"));
            }
        }
        match ending {
            Some(ending) => bail!(self.last_error().unwrap_or(ending)),
            None => Ok(()),
        }
    }

    /// Kills the daemons, with their shadows, starters and jobs.
    pub fn stop(&mut self) {
        for (_, mut process) in self.daemons.drain(..) {
            let _ = process.kill();
            // A daemon that is stuck on a dead mount may never exit.
            background::with_timeout(DISK_TIMEOUT, move || process.wait());
        }
    }

    fn spawn_daemon(&mut self, program: &'static str) -> Result<()> {
        let path = self.tools.program(program);
        ensure!(path.is_file(), "{program} is not installed");
        let process = self
            .confined_command(Path::new("/bin/sh"))
            .args(["-c", RUN_UNTIL_INPUT_CLOSES])
            .arg(path)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(self.files.stderr.try_clone()?)
            .spawn()
            .with_context(|| format!("cannot start a throwaway {program}"))?;
        self.daemons.push((program, process));
        Ok(())
    }

    /// Repeats `check` until it succeeds. Fails if a daemon exits first, or it takes too long.
    fn wait_for(
        &mut self,
        check: impl Fn(&Self) -> Result<()>,
        may_go_on: impl Fn() -> Result<()>,
    ) -> Result<()> {
        let deadline = Instant::now() + START_TIMEOUT;
        loop {
            may_go_on()?;
            let result = check(self);
            self.check_alive()?;

            if result.is_ok() || Instant::now() >= deadline {
                return result;
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    fn has_written(&self, address_file: &str) -> Result<()> {
        ensure!(
            self.files.home.join(address_file).exists(),
            "a throwaway daemon did not start within {} s",
            START_TIMEOUT.as_secs()
        );
        Ok(())
    }

    fn answers(&self) -> Result<()> {
        self.has_written("address")?;
        self.run("condor_q", &["-totals"], "")?;
        Ok(())
    }

    fn has_all_slots(&self) -> Result<()> {
        let slots = self.run("condor_status", &["-af", "Name"], "")?;
        if slots.lines().count() < SLOTS {
            thread::sleep(SLOT_POLL_INTERVAL);
            bail!("the throwaway startd offered too few slots");
        }
        Ok(())
    }

    /// Prepares to run `program` as the unprivileged account, with the throwaway config. It does
    /// not inherit condor-tune's environment, which could name the real pool.
    fn confined_command(&self, program: &Path) -> Command {
        let condor_submit = self.tools.program("condor_submit");
        let tools_dir = files::directory_of(&condor_submit).display();
        let account = &self.scratch_dirs.account;

        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", format!("{tools_dir}:/usr/bin:/bin"))
            .env("CONDOR_CONFIG", &self.files.config)
            .uid(account.uid)
            .gid(account.gid)
            .current_dir(&self.files.work_dir)
            .process_group(0);
        if let Some(library_path) = env::var_os("LD_LIBRARY_PATH") {
            command.env("LD_LIBRARY_PATH", library_path);
        }
        command
    }

    /// Returns the schedd's last fatal error, or else the first thing that it wrote to standard
    /// error.
    fn last_error(&self) -> Option<String> {
        let read_tail = |file: &Path| files::read_tail(file, LOG_TAIL_BYTES).unwrap_or_default();
        let log = read_tail(&self.files.daemon_log);
        let stderr = read_tail(&files::proc_fd_path(&self.files.stderr));

        let mut newest_first = log.lines().chain(stderr.lines()).rev();
        let message = match newest_first.find_map(htcondor::daemon_log::fatal_error) {
            Some(fatal) => fatal,
            None => stderr.lines().find(|line| !line.trim().is_empty())?,
        };
        Some(text::printable(message.trim().trim_end_matches('.')).into_owned())
    }
}

impl Drop for Sandbox<'_> {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Counts the slots whose last answer to a shadow was to try again.
fn count_slots_that_turned_away(start_log: &str) -> usize {
    let has_turned_away = |slot: &usize| {
        let last_refusal = start_log.rfind(&format!("slot{slot}: {SHADOW_TURNED_AWAY}"));
        let last_job = start_log.rfind(&format!("slot{slot}: {SHADOW_LET_IN}"));
        last_refusal > last_job
    };
    (1..=SLOTS).filter(has_turned_away).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shadow_sleeps_until_its_own_slot_takes_a_job() {
        let mut log = "13:56:53.448 slot1: Telling shadow to try again later.\n\
                       13:56:53.471 slot6: Got activate_claim request from shadow (127.0.0.1)\n"
            .to_owned();
        assert_eq!(count_slots_that_turned_away(&log), 1);

        log.push_str("13:56:54.455 slot1: Got activate_claim request from shadow (127.0.0.1)\n");
        assert_eq!(count_slots_that_turned_away(&log), 0);
    }
}
