//! The config as it would be after a write, as both condor-tune and HTCondor read it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::USE_EXPORT;
use crate::htcondor::config::{Config, KnobValues, MANAGED_FILE};
use crate::htcondor::site::Site;
use crate::htcondor::{ExpandedValues, Tools, knob};
use crate::os::files::directory_of;
use crate::os::temporary::LockedTempDir;

/// The config as it would be with new content in the managed file.
pub struct Preview {
    pub config: Config,
    /// `None` if HTCondor is not installed, or if this config cannot be copied.
    staged: Option<StagedCopy>,
}

/// A temporary copy of the config with the new managed file, for HTCondor's tools to read.
struct StagedCopy {
    /// HTCondor's tools, pointed at the copy.
    tools: Tools,
    _directory: LockedTempDir,
}

impl Preview {
    /// Reads the config as if the managed file `file` held `content`. Fails if HTCondor could not
    /// read that config.
    pub fn of(site: &Site, file: &Path, content: Option<&str>) -> Result<Self> {
        let mut config = site.read_as(site.scope(), Some((file, content)))?;
        if let Some(problem) = config.fatal_problem() {
            bail!("HTCondor could not read the config. {problem}");
        }
        // This fails on a macro cycle, on which HTCondor's tool would loop for ever.
        KnobValues::of(&config)?;

        let mut staged = None;
        if let Ok(tools) = site.tools()
            && can_be_staged(&config)
        {
            let copy = StagedCopy::create(tools, &config, file, content)
                .context("cannot put a copy of the config in the temporary directory")?;
            if config.needs_dump() {
                config.merge_dump(copy.tools.dump()?);
            }
            staged = Some(copy);
        }
        Ok(Self { config, staged })
    }

    /// Fails if HTCondor reads any of the knobs `names` differently than `expected`.
    ///
    /// Without a staged copy this checks nothing, and HTCondor is asked only after the write.
    pub fn cross_check(&self, expected: &KnobValues, names: &[&str]) -> Result<()> {
        match &self.staged {
            Some(copy) => check_agreement(expected, &copy.tools.values_on_disk(names)?),
            None => Ok(()),
        }
    }
}

/// Fails unless the values from `condor_config_val` are those that condor-tune `expected`.
pub fn check_agreement(expected: &KnobValues, read_by_htcondor: &ExpandedValues) -> Result<()> {
    // With HTCondor's values in the place of a running schedd's, a knob is pending if the two
    // differ.
    let mut both = expected.clone();
    both.set_running_values(read_by_htcondor);
    if let Some(value) = both.knobs.iter().find(|value| value.is_pending()) {
        bail!(
            "HTCondor reads {} as \"{}\", but condor-tune expected \"{}\". {USE_EXPORT}",
            value.name,
            value.in_effect().unwrap_or(""),
            value.on_disk().unwrap_or("")
        );
    }
    Ok(())
}

/// Whether a line after the root file can replace `LOCAL_CONFIG_DIR`, as a staged copy does.
fn can_be_staged(config: &Config) -> bool {
    let is_set_by_a_file = config
        .winning_assignment(knob::LOCAL_CONFIG_DIR)
        .is_some_and(|winner| winner.origin.file().is_some());
    config.root_decides_config_dirs && is_set_by_a_file
}

impl StagedCopy {
    /// Writes a root file that includes the real one, and then replaces the managed file's
    /// directory with a mirror of it.
    fn create(tools: &Tools, config: &Config, file: &Path, content: Option<&str>) -> Result<Self> {
        let temporary = LockedTempDir::new()?;
        let config_dir = directory_of(file);
        let mirror_dir = temporary.path().join("config.d");
        create_mirror(config_dir, &mirror_dir, content)?;

        let mut directories = Vec::new();
        for dir in &config.local_dirs {
            let staged_dir = if dir == config_dir { &mirror_dir } else { dir };
            directories.push(staged_dir.display().to_string());
        }
        // The winning line may have a prefix, and only a line with the same name overrides it.
        let line_name = config
            .winning_assignment(knob::LOCAL_CONFIG_DIR)
            .map_or(knob::LOCAL_CONFIG_DIR, |winner| &winner.name);
        let root_content = format!(
            "CONFIG_ROOT = {}\ninclude : {}\n{line_name} = {}\n",
            directory_of(&config.root).display(),
            config.root.display(),
            directories.join(", ")
        );
        let root = temporary.path().join("condor_config");
        fs::write(&root, root_content)?;

        Ok(Self {
            tools: tools.with_root(&root),
            _directory: temporary,
        })
    }
}

/// Creates `mirror_dir` with a symlink to each file of `config_dir`, except that the managed file
/// gets the new `content`.
fn create_mirror(config_dir: &Path, mirror_dir: &Path, content: Option<&str>) -> Result<()> {
    fs::create_dir(mirror_dir)?;
    for entry in fs::read_dir(config_dir)? {
        let name = entry?.file_name();
        if name != MANAGED_FILE {
            symlink(config_dir.join(&name), mirror_dir.join(&name))?;
        }
    }
    if let Some(content) = content {
        fs::write(mirror_dir.join(MANAGED_FILE), content)?;
    }
    Ok(())
}
