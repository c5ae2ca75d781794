//! Talking to HTCondor through its own tools, which carry the site's credentials.

mod collector;
mod config_val;

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};
pub use collector::AdvertisedSchedd;
pub use config_val::{ConfigSummary, DumpEntry, ExpandedValues};

use super::{Address, Counters};
use crate::htcondor::release::Release;
use crate::os::host::accounts::Account;
use crate::os::program::{Output, RunError};
use crate::os::{self, program};

/// The value of `CONDOR_CONFIG` that makes a tool read no config files.
pub const NO_CONFIG_FILES: &str = "ONLY_ENV";

/// The timeout for a tool that only reads files, and so should be done at once.
const LOCAL_TIMEOUT: Duration = Duration::from_secs(20);

/// What the tools print when nothing serves an address. After a schedd was killed, the shared port
/// daemon still takes the connection, and closes it in the middle of the handshake.
const SIGNS_OF_REFUSAL: [&str; 5] = [
    "Can't connect",
    "Failed to connect",
    "SECMAN:2007",
    "SECMAN:2011",
    config_val::SEND_FAILED,
];

/// HTCondor's command-line programs, set up to read one config.
#[derive(Clone, Debug)]
pub struct Tools {
    search_dirs: Vec<PathBuf>,
    root_config: PathBuf,
    local_name: Option<String>,
}

impl Tools {
    /// Looks for the programs on `PATH`, and then in `fallback_dirs`.
    pub fn find(
        root_config: &Path,
        local_name: Option<&str>,
        fallback_dirs: Vec<PathBuf>,
    ) -> Option<Self> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        // condor-tune runs as root, so the current directory must never supply a program.
        let search_dirs = std::env::split_paths(&path)
            .chain(fallback_dirs)
            .filter(|dir| dir.is_absolute())
            .collect();

        let tools = Self {
            search_dirs,
            root_config: root_config.to_owned(),
            local_name: local_name.map(str::to_owned),
        };
        let is_installed = tools.locate("condor_config_val").is_some();
        is_installed.then_some(tools)
    }

    /// Returns the same tools, set up to read another config.
    pub fn with_root(&self, root_config: &Path) -> Self {
        Self {
            root_config: root_config.to_owned(),
            ..self.clone()
        }
    }

    /// Finds a program in the search directories, or else in an `sbin` beside one of them.
    fn locate(&self, program: &str) -> Option<PathBuf> {
        let dirs = self.search_dirs.iter().cloned();
        let sbin_dirs = self
            .search_dirs
            .iter()
            .filter(|dir| dir.ends_with("bin"))
            .map(|bin| bin.with_file_name("sbin"));
        dirs.chain(sbin_dirs)
            .map(|dir| dir.join(program))
            .find(|path| path.is_file())
    }

    /// Returns the path of a program. One that is not found gets a path in /usr/bin, so running it
    /// gives the error.
    pub fn program(&self, name: &str) -> PathBuf {
        self.locate(name)
            .unwrap_or_else(|| Path::new("/usr/bin").join(name))
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.program(program));
        command.env("CONDOR_CONFIG", &self.root_config);
        command
    }

    /// Asks `condor_version` which release is installed.
    pub fn release(&self) -> Option<Release> {
        let without_config = self.with_root(Path::new(NO_CONFIG_FILES));
        let mut command = without_config.command("condor_version");
        let output = program::run(&mut command, "", LOCAL_TIMEOUT).ok()?;
        Release::from_banner(&output.stdout)
    }

    /// Asks the schedd for its statistics. The level of detail that is asked for holds for this
    /// query only.
    pub fn counters(&self, address: &Address, timeout: Duration) -> Result<Counters> {
        let mut command = self.command("condor_status");
        command.args(["-schedd", "-direct", address.sinful()]);
        command.args(["-statistics", "ALL:2", "-long"]);

        let started = os::now();
        let output = run_checked(&mut command, "", timeout)?;
        let finished = os::now();

        let Some(mut counters) = Counters::from_ad(&output.stdout, finished) else {
            bail!("the schedd's answer has no statistics. Check that you have READ permission");
        };
        counters.round_trip = Some(finished - started);
        Ok(counters)
    }

    /// Tells the schedd to read its config again.
    pub fn reconfigure(&self, address: &Address, timeout: Duration) -> Result<()> {
        let mut command = self.command("condor_reconfig");
        command.args(["-addr", address.sinful(), "-schedd"]);
        run_checked(&mut command, "", timeout)?;
        Ok(())
    }

    /// Has a master start one of its daemons if `on` is true. Otherwise the master stops the
    /// daemon, in the way that lets running jobs reconnect.
    pub fn set_daemon_running(
        &self,
        master: &Address,
        daemon: &str,
        on: bool,
        timeout: Duration,
    ) -> Result<()> {
        let mut command = self.command(if on { "condor_on" } else { "condor_off" });
        if !on {
            command.arg("-fast");
        }
        command.args(["-addr", master.sinful(), "-daemon", daemon]);
        // In its own process group the tool is out of reach of Ctrl-C, which must not leave the
        // daemon stopped.
        command.process_group(0);

        run_checked(&mut command, "", timeout)?;
        Ok(())
    }

    /// Submits `description` to the schedd at `address`, as `account` if one is given. With
    /// `dry_run`, `condor_submit` does only its own part of the work.
    pub fn submit(
        &self,
        address: &Address,
        description: &str,
        dry_run: bool,
        account: Option<&Account>,
        timeout: Duration,
    ) -> Result<()> {
        let mut command = self.command("condor_submit");
        if let Some(account) = account {
            command.uid(account.uid).gid(account.gid).env_remove("HOME");
        }
        command
            .env("_CONDOR_SCHEDD_ADDRESS_FILE", &address.file)
            .env("_CONDOR_SCHEDD_HOST", "")
            .current_dir("/");

        if dry_run {
            command.args(["-dry-run", "/dev/null"]);
        } else {
            command.arg("-terse");
        }
        // The description comes on standard input.
        command.arg("-");

        run_checked(&mut command, description, timeout)?;
        Ok(())
    }

    /// Removes the jobs that `constraint` matches. It is no failure if there are none.
    pub fn remove(&self, address: &Address, constraint: &str, timeout: Duration) -> Result<()> {
        let mut command = self.command("condor_rm");
        command.args(["-addr", address.sinful(), "-constraint", constraint]);

        let output = program::run(&mut command, "", timeout)?;
        let matched_no_jobs = output.stderr.contains("Couldn't find/remove all jobs");
        if !output.succeeded && !matched_no_jobs {
            bail!("condor_rm failed: {}", output.error_summary());
        }
        Ok(())
    }
}

/// Runs `command` as [`program::run`] does, and turns an exit status other than 0 into an error.
pub fn run_checked(command: &mut Command, input: &str, timeout: Duration) -> Result<Output> {
    let output = program::run(command, input, timeout)?;
    if !output.succeeded {
        let path = Path::new(command.get_program());
        let name = path.file_name().unwrap_or_default();
        bail!("{} failed: {}", name.display(), output.error_summary());
    }
    Ok(output)
}

/// Tells whether a tool failed because it did not finish in time.
pub fn is_timeout(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(RunError::TimedOut { .. }))
}

/// Tells whether a tool failed because nothing serves the address, as after a schedd was killed.
pub fn is_refused(error: &anyhow::Error) -> bool {
    let message = error.to_string();
    SIGNS_OF_REFUSAL.iter().any(|sign| message.contains(sign))
}
