//! The config as it would be after a write, by our reader and by HTCondor's.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::htcondor::config::{Config, KnobValues, MANAGED_FILE};
use crate::htcondor::site::Site;
use crate::htcondor::{Tools, Values, knob};
use crate::os::files::folder_of;
use crate::os::temporary::Temporary;

pub struct Preview {
    pub config: Config,
    /// HTCondor's tools, pointed at a copy of the tree, with the folder that holds the copy.
    staged: Option<(Tools, Temporary)>,
}

impl Preview {
    pub fn of(site: &Site, file: &Path, content: Option<&str>) -> Result<Self> {
        let mut config = site.read_as(site.scope(), Some((file, content)))?;
        if let Some(problem) = config.fatal_problem() {
            bail!("HTCondor could not read the config. {problem}");
        }
        // This fails on a macro cycle, which would leave HTCondor's tool spinning.
        KnobValues::of(&config)?;
        let can_stage = config.folders_are_settled
            && config
                .winner(knob::LOCAL_CONFIG_DIR)
                .is_some_and(|winner| winner.origin.file().is_some());
        let staged = match site.tools().ok().filter(|_| can_stage) {
            Some(tools) => Some(
                stage(tools, &config, file, content)
                    .context("cannot stage a copy of the config in the temporary folder")?,
            ),
            None => None,
        };
        if let Some((tools, _)) = staged.as_ref().filter(|_| config.needs_second_opinion()) {
            config.adopt(tools.dump()?);
        }
        Ok(Self { config, staged })
    }

    /// HTCondor has the last word. Where the tree cannot be staged, it has it after the write
    /// instead.
    pub fn cross_check(&self, knob_values: &KnobValues, names: &[&str]) -> Result<()> {
        self.staged
            .iter()
            .try_for_each(|(tools, _)| agree(knob_values, &tools.values_on_disk(names)?))
    }
}

/// Fails unless `theirs`, from `condor_config_val`, says what we worked out.
pub fn agree(ours: &KnobValues, theirs: &Values) -> Result<()> {
    let mut both = ours.clone();
    both.note_running(theirs);
    match both.knobs.iter().find(|setting| setting.is_pending()) {
        Some(setting) => bail!(
            "HTCondor reads {} as \"{}\", where condor-tune expected \"{}\". Use `export`, and \
             make this change by hand.",
            setting.name,
            setting.in_effect().unwrap_or(""),
            setting.on_disk().unwrap_or("")
        ),
        None => Ok(()),
    }
}

/// A root file that includes the real one, then swaps the config folder for one of links.
fn stage(
    tools: &Tools,
    config: &Config,
    file: &Path,
    content: Option<&str>,
) -> Result<(Tools, Temporary)> {
    let scratch = Temporary::new()?;
    let (folder, mirror) = (folder_of(file), scratch.path().join("config.d"));
    fs::create_dir(&mirror)?;
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        if name != MANAGED_FILE {
            symlink(folder.join(&name), mirror.join(&name))?;
        }
    }
    content
        .map(|content| fs::write(mirror.join(MANAGED_FILE), content))
        .transpose()?;
    let folders: Vec<String> = config
        .folders
        .iter()
        .map(|each| {
            if each == folder { &mirror } else { each }
                .display()
                .to_string()
        })
        .collect();
    let setter = config
        .winner(knob::LOCAL_CONFIG_DIR)
        .map_or(knob::LOCAL_CONFIG_DIR, |winner| &winner.name);
    let (real, root) = (&config.root, scratch.path().join("condor_config"));
    let lines = format!(
        "CONFIG_ROOT = {}\ninclude : {}\n{setter} = {}\n",
        folder_of(real).display(),
        real.display(),
        folders.join(", ")
    );
    fs::write(&root, lines)?;
    Ok((tools.with_root(&root), scratch))
}
