//! A tree of config files, with no daemons.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use super::{BINARY, Ran};

pub struct Site(TempDir);

impl Site {
    /// A root config and an empty `config.d`.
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

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self.path(name).display().to_string()
    }

    /// With nothing of this machine's environment, and so no HTCondor.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("CONDOR_CONFIG", self.path("condor_config"))
            .env("CONDOR_TUNE_STATE_DIR", self.path("state"));
        command
            .env("PATH", self.path("no-programs"))
            .current_dir(self.0.path());
        command
    }

    pub fn tune(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.command(BINARY).args(arguments))
    }
}
