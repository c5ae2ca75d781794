//! A throwaway schedd: the host's own HTCondor, unprivileged, on loopback and in scratch
//! directories.
//!
//! To run one, open the scratch directories, build the schedd's files in them, give them to the
//! unprivileged account, and call [`Sandbox::start`].

mod confinement;
mod scratch;
mod spec;
mod tuning;

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, anyhow, bail};
pub use scratch::{ScratchDirs, UserDir};
pub use spec::{SandboxFiles, SandboxSpec};
pub use tuning::Tuning;

use crate::htcondor;
use crate::htcondor::Tools;
use crate::htcondor::site::DISK_TIMEOUT;
use crate::os::units::KIB;
use crate::os::{background, files, text};

const START_TIMEOUT: Duration = Duration::from_secs(30);
const TOOL_TIMEOUT: Duration = Duration::from_mins(2);
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// How much of the end of a log is searched for the schedd's last error.
const LOG_TAIL_BYTES: u64 = 64 * KIB;
/// How much of the end of a job's file is read.
const WORK_FILE_TAIL_BYTES: u64 = 4 * KIB;
/// A shell script that runs the schedd `$0`, and kills its whole process group when standard input
/// closes. That pipe closes even if condor-tune is killed, so no schedd is left behind.
const RUN_UNTIL_INPUT_CLOSES: &str =
    r#"exec 3<&0; (read -r _ <&3; kill -s KILL 0) & exec "$0" -f 3<&- </dev/null"#;
/// The submit commands of a job that never runs.
const HELD_JOB: &str = "\
executable = /bin/true
transfer_executable = false
hold = true
notification = never
log = job.log
";

/// A running throwaway schedd. Dropping it kills the schedd.
pub struct Sandbox<'a> {
    scratch_dirs: &'a ScratchDirs,
    tools: &'a Tools,
    files: SandboxFiles,
    schedd: Option<Child>,
}

impl<'a> Sandbox<'a> {
    /// Starts the schedd, and returns once it answers. If it exits instead, the error is its last
    /// error message.
    pub fn start(
        scratch_dirs: &'a ScratchDirs,
        tools: &'a Tools,
        files: SandboxFiles,
    ) -> Result<Self> {
        let mut sandbox = Self {
            scratch_dirs,
            tools,
            files,
            schedd: None,
        };
        sandbox.schedd = Some(sandbox.spawn_schedd()?);
        sandbox.wait_until_ready()?;
        Ok(sandbox)
    }

    /// Runs one of HTCondor's tools against this schedd, with `input` as its standard input.
    pub fn run(&self, program: &str, arguments: &[&str], input: &str) -> Result<()> {
        let mut command = self.confined_command(&self.tools.program(program));
        command.args(arguments);
        htcondor::run_checked(&mut command, input, TOOL_TIMEOUT)?;
        Ok(())
    }

    /// Submits one cluster of held jobs, which share one job log.
    pub fn submit(&self, jobs: usize) -> Result<()> {
        let submit_file = format!("{HELD_JOB}queue {jobs}\n");
        self.run("condor_submit", &["-terse", "-"], &submit_file)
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

    /// Fails if the schedd has exited, with its last error message if it left one.
    pub fn check_alive(&mut self) -> Result<()> {
        let Some(schedd) = &mut self.schedd else {
            return Ok(());
        };
        let Some(status) = schedd.try_wait()? else {
            return Ok(());
        };
        match self.last_error() {
            Some(message) => bail!("{message}"),
            None => bail!("condor_schedd ended with {status}"),
        }
    }

    fn spawn_schedd(&self) -> Result<Child> {
        self.confined_command(Path::new("/bin/sh"))
            .args(["-c", RUN_UNTIL_INPUT_CLOSES])
            .arg(self.tools.program("condor_schedd"))
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(self.files.stderr.try_clone()?)
            .spawn()
            .context("cannot start a throwaway schedd")
    }

    /// Waits until the schedd answers a query. Fails if it exits first, or takes too long.
    fn wait_until_ready(&mut self) -> Result<()> {
        let deadline = Instant::now() + START_TIMEOUT;
        loop {
            let answer = if self.files.address_file.exists() {
                self.run("condor_q", &["-totals"], "")
            } else {
                let seconds = START_TIMEOUT.as_secs();
                Err(anyhow!("condor_schedd did not start within {seconds} s"))
            };
            self.check_alive()?;

            if answer.is_ok() || Instant::now() >= deadline {
                return answer;
            }
            thread::sleep(POLL_INTERVAL);
        }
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
        if let Some(mut schedd) = self.schedd.take() {
            let _ = schedd.kill();
            // A schedd that is stuck on a dead mount may never exit.
            background::with_timeout(DISK_TIMEOUT, move || schedd.wait());
        }
    }
}
