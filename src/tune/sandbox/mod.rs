//! A throwaway schedd: the host's own HTCondor, unprivileged, on loopback and in scratch folders.

mod scratch;
mod spec;
mod tuning;

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
pub use scratch::{ScratchDirs, UsersFolder};
pub use spec::{Blueprint, Layout};
pub use tuning::Tuning;

use crate::htcondor;
use crate::htcondor::Tools;
use crate::os::units::KIB;
use crate::os::{files, text};

const TIMEOUT: Duration = Duration::from_secs(30);
/// The schedd's whole process group dies when its input closes, which it does even if we are
/// killed.
const TETHER: &str = r#"exec 3<&0; (read -r _ <&3; kill -s KILL 0) & exec "$0" -f 3<&- </dev/null"#;
const HELD_JOB: &str =
    "executable = /bin/true\ntransfer_executable = false\nhold = true\nnotification = never\n";

pub struct Sandbox<'a> {
    scratch_dirs: &'a ScratchDirs,
    tools: &'a Tools,
    pub layout: Layout,
    schedd: Option<Child>,
}

impl<'a> Sandbox<'a> {
    /// Returns once the schedd answers. If it exits instead, the error has its last words.
    pub fn start(scratch_dirs: &'a ScratchDirs, tools: &'a Tools, layout: Layout) -> Result<Self> {
        let mut sandbox = Self {
            scratch_dirs,
            tools,
            layout,
            schedd: None,
        };
        let mut command = sandbox.confined(Path::new("/bin/sh"));
        command
            .args(["-c", TETHER])
            .arg(tools.program("condor_schedd"));
        let errors = sandbox.layout.early_errors.try_clone()?;
        let spawned = command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(errors)
            .spawn();
        sandbox.schedd = Some(spawned.context("cannot start a throwaway schedd")?);
        let deadline = Instant::now() + TIMEOUT;
        loop {
            let answer = sandbox
                .layout
                .address_file
                .exists()
                .then(|| sandbox.run("condor_q", &["-totals"], ""));
            sandbox.check_alive()?;
            match answer {
                Some(Ok(())) => return Ok(sandbox),
                Some(Err(error)) if Instant::now() >= deadline => return Err(error),
                None if Instant::now() >= deadline => {
                    bail!("it did not come up in {} s", TIMEOUT.as_secs())
                }
                _ => thread::sleep(Duration::from_millis(10)),
            }
        }
    }

    /// With nothing of our environment, which could name the real pool.
    fn confined(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        let programs = files::folder_of(&self.tools.program("condor_submit"))
            .display()
            .to_string();
        command
            .env_clear()
            .env("PATH", format!("{programs}:/usr/bin:/bin"))
            .env("CONDOR_CONFIG", &self.layout.config);
        command
            .envs(std::env::var_os("LD_LIBRARY_PATH").map(|folders| ("LD_LIBRARY_PATH", folders)));
        command
            .uid(self.scratch_dirs.account.uid)
            .gid(self.scratch_dirs.account.gid)
            .current_dir(&self.layout.work)
            .process_group(0);
        command
    }

    pub fn run(&self, program: &str, arguments: &[&str], input: &str) -> Result<()> {
        htcondor::succeed(
            self.confined(&self.tools.program(program)).args(arguments),
            input,
            4 * TIMEOUT,
        )
        .map(drop)
    }

    /// Held jobs that share a log.
    pub fn submit(&self, jobs: usize) -> Result<()> {
        self.run(
            "condor_submit",
            &["-terse", "-"],
            &format!("{HELD_JOB}log = job.log\nqueue {jobs}\n"),
        )
    }

    /// The end of a file that its jobs write, read as their account.
    pub fn read_work_file(&self, name: &str) -> String {
        let read = || files::read_tail(&self.layout.work.join(name), 4 * KIB);
        self.scratch_dirs
            .account
            .with_its_permissions(read)
            .unwrap_or_default()
    }

    pub fn check_alive(&mut self) -> Result<()> {
        match self
            .schedd
            .as_mut()
            .map(Child::try_wait)
            .transpose()?
            .flatten()
        {
            Some(status) => bail!(
                "{}",
                self.last_words()
                    .unwrap_or_else(|| format!("it ended with {status}"))
            ),
            None => Ok(()),
        }
    }

    fn last_words(&self) -> Option<String> {
        let early = files::path_of(&self.layout.early_errors);
        let [log, early] = [&self.layout.daemon_log, &early]
            .map(|file| files::read_tail(file, 64 * KIB).unwrap_or_default());
        let said = log
            .lines()
            .chain(early.lines())
            .rev()
            .find_map(htcondor::daemon_log::fatal_error);
        let said = said.or_else(|| early.lines().find(|line| !line.trim().is_empty()))?;
        Some(text::printable(said.trim().trim_end_matches('.')).into_owned())
    }
}

impl Drop for Sandbox<'_> {
    fn drop(&mut self) {
        if let Some(mut schedd) = self.schedd.take() {
            let _ = schedd.kill();
            // It may be stuck on a dead mount.
            crate::os::background::with_timeout(crate::htcondor::site::DISK_TIMEOUT, move || {
                schedd.wait()
            });
        }
    }
}
