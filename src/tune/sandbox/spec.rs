//! The config and folders of one throwaway schedd.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::{ScratchDirs, Tuning};
use crate::htcondor::config::Config;
use crate::htcondor::knob;
use crate::htcondor::knob::Kind;
use crate::os::host::accounts;
use crate::tune::profile::{check_value, config_line};

/// Where HTCondor is installed.
const INSTALLATION: [&str; 5] = [
    knob::RELEASE_DIR,
    knob::BIN,
    knob::SBIN,
    knob::LIB,
    knob::LIBEXEC,
];

/// It comes last, so that nothing overrides it. Only its own account can reach FS_LOCAL_DIR, and so
/// log in.
const CONFINEMENT: &str = "\
LOCAL_CONFIG_DIR =
LOCAL_CONFIG_FILE =
USER_CONFIG_FILE =
LOG = $(LOCAL_DIR)
LOCK = $(LOCAL_DIR)
RUN = $(LOCAL_DIR)
EXECUTE = $(LOCAL_DIR)
TMP_DIR = $(LOCAL_DIR)
LOCAL_DISK_LOCK_DIR = $(LOCAL_DIR)/locks
SCHEDD_ADDRESS_FILE = $(LOCAL_DIR)/address
CONDOR_HOST =
COLLECTOR_HOST =
NETWORK_INTERFACE = 127.0.0.1
NETWORK_HOSTNAME = localhost
BIND_ALL_INTERFACES = false
ENABLE_IPV6 = false
USE_SHARED_PORT = false
USE_PROCD = false
CREATE_CORE_FILES = false
MAIL = /bin/true
SENDMAIL = /bin/true
FS_LOCAL_DIR = $(LOCAL_DIR)
SEC_DEFAULT_AUTHENTICATION = REQUIRED
SEC_DEFAULT_AUTHENTICATION_METHODS = FS
SEC_CLIENT_AUTHENTICATION_METHODS = FS
SEC_PASSWORD_DIRECTORY = $(LOCAL_DIR)/none
SEC_TOKEN_SYSTEM_DIRECTORY = $(LOCAL_DIR)/none
SEC_TOKEN_DIRECTORY = $(LOCAL_DIR)/none
DAGMAN_USE_STRICT = 0
";

pub fn is_confined(name: &str) -> bool {
    CONFINEMENT
        .lines()
        .any(|line| line.split(' ').next() == Some(name))
}

pub struct Blueprint<'a> {
    pub name: &'a str,
    pub site: &'a Config,
    pub tuning: &'a Tuning,
    /// A folder on the file system that its jobs should log to.
    pub job_logs: Option<&'a Path>,
}

pub struct Layout {
    pub config: PathBuf,
    /// Where jobs are submitted from, and keep their logs.
    pub work: PathBuf,
    pub address_file: PathBuf,
    pub daemon_log: PathBuf,
    /// For what the schedd says before it has a log.
    pub early_errors: File,
}

impl Blueprint<'_> {
    pub fn build(&self, scratch_dirs: &ScratchDirs) -> Result<Layout> {
        let folder = |near: Option<&Path>, below: &str| -> Result<PathBuf> {
            let path = scratch_dirs.beside(near).join(self.name).join(below);
            let text = path.to_string_lossy();
            ensure!(
                check_value(&text).is_ok() && !text.contains('$'),
                "a config line cannot hold the path {text}"
            );
            scratch_dirs.write(&path, |path| fs::create_dir_all(path))?;
            Ok(path)
        };
        let home = folder(None, "home")?;
        let mut paths = BTreeMap::from([
            (knob::LOCAL_DIR, home.clone()),
            (&knob::SCHEDD_LOG, home.join("SchedLog")),
        ]);
        paths.insert(&knob::SPOOL, folder(None, "spool")?);
        for (name, (kind, real)) in &self.tuning.paths {
            let own = folder(Some(real), &name.to_ascii_lowercase())?;
            paths.insert(
                name,
                if *kind == Kind::File {
                    own.join("file")
                } else {
                    own
                },
            );
        }
        let installation = INSTALLATION
            .iter()
            .filter_map(|name| Some(config_line(name, &self.site.likely(name)?)));
        let account = format!("{}@*", accounts::name_of(scratch_dirs.account.uid));
        let lines = (self
            .tuning
            .values
            .iter()
            .map(|(name, value)| config_line(name, value)))
        .chain(installation)
        .chain(
            paths
                .iter()
                .map(|(name, path)| config_line(name, &path.to_string_lossy())),
        )
        .chain([knob::ALLOW_READ, knob::ALLOW_WRITE].map(|level| config_line(level, &account)))
        .chain([format!(
            "CONDOR_IDS = {}.{}",
            scratch_dirs.account.uid, scratch_dirs.account.gid
        )]);
        let config = home.join("condor_config");
        let text = lines.map(|line| line + "\n").collect::<String>() + CONFINEMENT;
        scratch_dirs.write(&config, |config| fs::write(config, text))?;
        Ok(Layout {
            config,
            work: folder(self.job_logs, "work")?,
            address_file: home.join("address"),
            daemon_log: paths[knob::SCHEDD_LOG.as_str()].clone(),
            early_errors: scratch_dirs.write(&home, |home| tempfile::tempfile_in(home))?,
        })
    }
}
