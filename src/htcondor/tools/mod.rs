//! Talking to HTCondor through its own tools, which carry the site's credentials.

mod collector;
mod config_val;

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};
pub use collector::Listing;
pub use config_val::{Dumped, Summary, Values};

use super::{Address, Counters};
use crate::htcondor::release::Release;
use crate::os::host::accounts::Account;
use crate::os::program;
use crate::os::program::{Failure, Output};

/// For a tool that only reads files, and so should be done at once.
const LOCAL_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, Debug)]
pub struct Tools {
    folders: Vec<PathBuf>,
    root_config: PathBuf,
    local_name: Option<String>,
}

impl Tools {
    /// Looks on `PATH`, then in `fallbacks`.
    pub fn find(
        root_config: &Path,
        local_name: Option<&str>,
        fallbacks: Vec<PathBuf>,
    ) -> Option<Self> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        // We run as root, so the current folder must never supply a program.
        let folders = std::env::split_paths(&path)
            .chain(fallbacks)
            .filter(|folder| folder.is_absolute())
            .collect();
        let tools = Self {
            folders,
            root_config: root_config.to_owned(),
            local_name: local_name.map(str::to_owned),
        };
        tools.locate("condor_config_val").is_some().then_some(tools)
    }

    /// The same tools, reading another config.
    pub fn with_root(&self, root_config: &Path) -> Self {
        Self {
            root_config: root_config.to_owned(),
            ..self.clone()
        }
    }

    fn locate(&self, program: &str) -> Option<PathBuf> {
        let siblings = self
            .folders
            .iter()
            .filter(|folder| folder.ends_with("bin"))
            .map(|bin| bin.with_file_name("sbin"));
        self.folders
            .iter()
            .cloned()
            .chain(siblings)
            .map(|folder| folder.join(program))
            .find(|path| path.is_file())
    }

    pub fn program(&self, name: &str) -> PathBuf {
        self.locate(name)
            .unwrap_or_else(|| Path::new("/usr/bin").join(name))
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.program(program));
        command.env("CONDOR_CONFIG", &self.root_config);
        command
    }

    pub fn release(&self) -> Option<Release> {
        let mut command = self
            .with_root(Path::new("ONLY_ENV"))
            .command("condor_version");
        Release::from_banner(&program::run(&mut command, "", LOCAL_TIMEOUT).ok()?.stdout)
    }

    /// The schedd's statistics. The level asked for holds for this query only.
    pub fn counters(&self, address: &Address, timeout: Duration) -> Result<Counters> {
        let mut command = self.command("condor_status");
        command.args([
            "-schedd",
            "-direct",
            address.sinful(),
            "-statistics",
            "ALL:2",
            "-long",
        ]);
        let started = crate::os::now();
        let output = succeed(&mut command, "", timeout)?;
        let finished = crate::os::now();
        match Counters::from_ad(&output.stdout, finished) {
            Some(counters) => Ok(Counters {
                round_trip: Some(finished - started),
                ..counters
            }),
            None => bail!(
                "the schedd's answer holds no statistics; check that you have READ permission"
            ),
        }
    }

    pub fn reconfigure(&self, address: &Address, timeout: Duration) -> Result<()> {
        succeed(
            self.command("condor_reconfig")
                .args(["-addr", address.sinful(), "-schedd"]),
            "",
            timeout,
        )
        .map(drop)
    }

    /// Has a master start one of its daemons, or stop it in the way that lets running jobs
    /// reconnect.
    pub fn switch(
        &self,
        master: &Address,
        daemon: &str,
        on: bool,
        timeout: Duration,
    ) -> Result<()> {
        let mut command = self.command(if on { "condor_on" } else { "condor_off" });
        command
            .args((!on).then_some("-fast"))
            .args(["-addr", master.sinful(), "-daemon", daemon]);
        // Out of reach of Ctrl-C, which must not leave the daemon stopped.
        succeed(command.process_group(0), "", timeout).map(drop)
    }

    /// Submits to the schedd at `address`, or with `dry` only does the tool's own part of that.
    pub fn submit(
        &self,
        address: &Address,
        description: &str,
        dry: bool,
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
        command
            .args(if dry {
                ["-dry-run", "/dev/null"].as_slice()
            } else {
                &["-terse"]
            })
            .arg("-");
        succeed(&mut command, description, timeout).map(drop)
    }

    /// Removes the jobs that `constraint` matches. It is no failure if there are none.
    pub fn remove(&self, address: &Address, constraint: &str, timeout: Duration) -> Result<()> {
        let mut command = self.command("condor_rm");
        let output = program::run(
            command.args(["-addr", address.sinful(), "-constraint", constraint]),
            "",
            timeout,
        )?;
        if !output.succeeded && !output.stderr.contains("Couldn't find/remove all jobs") {
            bail!("condor_rm failed: {}", output.complaint());
        }
        Ok(())
    }
}

pub fn succeed(command: &mut Command, input: &str, timeout: Duration) -> Result<Output> {
    let output = program::run(command, input, timeout)?;
    if !output.succeeded {
        let program = Path::new(command.get_program())
            .file_name()
            .unwrap_or_default();
        bail!("{} failed: {}", program.display(), output.complaint());
    }
    Ok(output)
}

pub fn is_timeout(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(Failure::TimedOut { .. }))
}

/// Whether nothing serves the address, as after a schedd was killed. The shared port daemon still
/// takes the connection then, and closes it in the middle of the handshake.
pub fn is_refused(error: &anyhow::Error) -> bool {
    let said = error.to_string();
    let signs = [
        "Can't connect",
        "Failed to connect",
        "SECMAN:2007",
        "SECMAN:2011",
        config_val::CUT_OFF,
    ];
    signs.iter().any(|sign| said.contains(sign))
}
