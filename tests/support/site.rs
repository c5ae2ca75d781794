//! A tree of config files, with no daemons.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use super::{BINARY, CommandOutput, Run};

/// An HTCondor config in a temporary directory. The `name` of a file is relative to that directory.
pub struct Site(TempDir);

impl Site {
    /// Makes a root config and an empty `config.d`.
    pub fn new() -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        fs::create_dir(site.path("config.d")).unwrap();
        site.write(
            "condor_config",
            "LOCAL_DIR = /srv/condor\nLOCAL_CONFIG_DIR = $(CONFIG_ROOT)/config.d\n",
        );
        site
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, with any directories that it needs, and returns its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path.display().to_string()
    }

    /// Returns a command that reads this config. It has nothing of this machine's environment, and
    /// so finds no HTCondor programs.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("CONDOR_CONFIG", self.path("condor_config"))
            .env("CONDOR_TUNE_STATE_DIR", self.path("state"))
            .env("PATH", self.path("no-programs"))
            .current_dir(self.0.path());
        command
    }

    /// Runs condor-tune.
    pub fn tune(&self, arguments: &[&str]) -> CommandOutput {
        self.command(BINARY).args(arguments).run()
    }
}
