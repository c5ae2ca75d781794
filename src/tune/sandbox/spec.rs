//! Creating the directories and the config of one throwaway schedd.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{ScratchDirs, Tuning, confinement};
use crate::htcondor::config::Config;
use crate::htcondor::knob::ValueKind;
use crate::htcondor::{knob, slow_logs};
use crate::os::host::accounts;
use crate::os::host::accounts::Account;
use crate::tune::profile::{check_value, config_line};

/// The knobs that say where HTCondor is installed.
const INSTALLATION_KNOBS: [&str; 5] = [
    knob::RELEASE_DIR,
    knob::BIN,
    knob::SBIN,
    knob::LIB,
    knob::LIBEXEC,
];

/// The description of a throwaway schedd, from which its files are created.
pub struct SandboxSpec<'a> {
    /// The name of its subdirectory in each scratch directory.
    pub name: &'a str,
    /// The real config, which says where HTCondor is installed.
    pub site_config: &'a Config,
    pub tuning: &'a Tuning,
    /// A directory on the filesystem that its jobs should log to.
    pub job_log_dir: Option<&'a Path>,
    pub daemons: Daemons,
}

/// Which daemons are started.
#[derive(Clone, Copy, PartialEq)]
pub enum Daemons {
    ScheddAlone,
    /// A collector, a negotiator and a startd too, so that jobs can run.
    WholePool,
}

/// The files of a throwaway schedd that is ready to start.
pub struct SandboxFiles {
    pub daemons: Daemons,
    /// The daemons' own directory, which is `LOCAL_DIR`.
    pub home: PathBuf,
    pub config: PathBuf,
    /// The directory that jobs are submitted from, and keep their logs in.
    pub work_dir: PathBuf,
    pub daemon_log: PathBuf,
    /// A file without a name, for the errors that the schedd prints before it has a log.
    pub stderr: File,
}

impl SandboxSpec<'_> {
    /// Creates the schedd's directories and its config in `scratch_dirs`.
    pub fn build(&self, scratch_dirs: &ScratchDirs) -> Result<SandboxFiles> {
        let home = self.create_dir(scratch_dirs, None, "home")?;
        self.create_dir(scratch_dirs, None, "home/execute")?;
        self.create_dir(scratch_dirs, None, "home/exits")?;
        let work_dir = self.create_dir(scratch_dirs, self.job_log_dir, "work")?;

        let mut paths = self.create_knob_paths(scratch_dirs, &home)?;
        if self.job_logs_count_as_slow() {
            paths.insert(slow_logs::SLOW_DIR, work_dir.clone());
        }
        if let Some(local_logs) = paths.get(slow_logs::LOCAL_DIR) {
            let own_dir = local_logs.join(accounts::name_of(scratch_dirs.account.uid));
            scratch_dirs.with_safe_path(&own_dir, |dir| fs::create_dir(dir))?;
        }

        let config = home.join("condor_config");
        let text = self.config_text(&paths, &scratch_dirs.account);
        scratch_dirs.with_safe_path(&config, |config| fs::write(config, text))?;

        Ok(SandboxFiles {
            daemons: self.daemons,
            config,
            work_dir,
            daemon_log: paths[knob::SCHEDD_LOG.as_str()].clone(),
            stderr: scratch_dirs.with_safe_path(&home, |home| tempfile::tempfile_in(home))?,
            home,
        })
    }

    /// Whether the site's rules for a slow mount would apply to the jobs' logs.
    fn job_logs_count_as_slow(&self) -> bool {
        match (self.job_log_dir, &self.tuning.slow_log_dir) {
            (Some(job_log_dir), Some(slow_dir)) => job_log_dir.starts_with(slow_dir),
            _ => false,
        }
    }

    /// Returns the value of each knob that is a path, and creates the directory for it. If the site
    /// has a path for that knob, the new one is on the same filesystem where possible.
    fn create_knob_paths(
        &self,
        scratch_dirs: &ScratchDirs,
        home: &Path,
    ) -> Result<BTreeMap<&str, PathBuf>> {
        let mut paths = BTreeMap::from([
            (knob::LOCAL_DIR, home.to_owned()),
            (knob::SCHEDD_LOG.as_str(), home.join("SchedLog")),
            (knob::SHADOW_LOG.as_str(), home.join("ShadowLog")),
            (slow_logs::SLOW_DIR, home.join("none")),
            (
                knob::SPOOL.as_str(),
                self.create_dir(scratch_dirs, None, "spool")?,
            ),
        ]);
        for (name, real) in &self.tuning.paths {
            let dir_name = name.to_ascii_lowercase();
            let mut path = self.create_dir(scratch_dirs, Some(&real.path), &dir_name)?;
            if real.kind == ValueKind::File {
                path.push("file");
            }
            paths.insert(name, path);
        }
        Ok(paths)
    }

    /// Creates a directory of this schedd in the scratch directory on the filesystem of `near`. If
    /// there is none, it goes in the temporary directory.
    fn create_dir(
        &self,
        scratch_dirs: &ScratchDirs,
        near: Option<&Path>,
        dir_name: &str,
    ) -> Result<PathBuf> {
        let path = scratch_dirs.dir_near(near).join(self.name).join(dir_name);
        let text = path.to_string_lossy();
        // HTCondor would expand a `$` as a macro.
        let fits_a_config_line = check_value(&text).is_ok() && !text.contains('$');
        ensure!(
            fits_a_config_line,
            "a config line cannot hold the path {text}. Use a directory with no `$` or control \
             character in its path"
        );

        scratch_dirs
            .with_safe_path(&path, |path| fs::create_dir_all(path))
            .with_context(|| format!("cannot create {text}"))?;
        Ok(path)
    }

    /// Returns the schedd's config. The site's values come first, so that all the other lines
    /// override them.
    fn config_text(&self, paths: &BTreeMap<&str, PathBuf>, account: &Account) -> String {
        let mut lines = Vec::new();
        for (name, value) in &self.tuning.values {
            lines.push(config_line(name, value));
        }
        for name in INSTALLATION_KNOBS {
            if let Some(path) = self.site_config.best_guess(name) {
                lines.push(config_line(name, &path));
            }
        }
        for (name, path) in paths {
            lines.push(config_line(name, &path.to_string_lossy()));
        }

        let account_name = accounts::name_of(account.uid);
        lines.push(config_line(slow_logs::LOCAL_USERS, &account_name));
        let own_user = format!("{account_name}@*");
        lines.push(config_line(knob::ALLOW_READ, &own_user));
        lines.push(config_line(knob::ALLOW_WRITE, &own_user));
        let ids = format!("{}.{}", account.uid, account.gid);
        lines.push(config_line(knob::CONDOR_IDS, &ids));

        lines.push(confinement::LINES.to_owned());
        if self.daemons == Daemons::WholePool {
            lines.push(confinement::pool_lines());
        }
        lines.join("\n")
    }
}
