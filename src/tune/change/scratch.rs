//! A scratch copy of a recording's config, on which changes can be tried without a schedd.

use std::io;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::{ChangeMode, Changer};
use crate::htcondor::config::{KnobValue, KnobValues};
use crate::htcondor::knob;
use crate::htcondor::site::{Site, SiteOptions};
use crate::os::files;
use crate::os::temporary::LockedTempDir;
use crate::tune::profile::{check_value, config_line};

const ROOT_FILE: &str = "condor_config";

/// A config tree and a state directory that no schedd uses, with a [`Changer`] for them.
#[derive(Clone)]
pub struct ScratchSite {
    pub changer: Changer,
    /// The directory is removed when the last clone is dropped.
    _temporary_dir: Option<Arc<LockedTempDir>>,
}

impl ScratchSite {
    /// Writes a config that has these values.
    ///
    /// It goes in a temporary directory, or below `keep_in` to last from one run to the next.
    pub fn of(knob_values: &KnobValues, keep_in: Option<&Path>) -> Result<Self> {
        let mut temporary_dir = None;
        let parent = match keep_in {
            Some(directory) => directory,
            None => temporary_dir.insert(LockedTempDir::new()?).path(),
        };
        let base = std::path::absolute(parent.join("demo"))?;
        write_config(&base, knob_values)
            .with_context(|| format!("cannot create a scratch config in {}", base.display()))?;

        let site = Site::isolated(&SiteOptions {
            config: Some(base.join(ROOT_FILE)),
            offline: true,
            release: Some(knob_values.release),
            ..SiteOptions::default()
        })?;
        Ok(Self {
            changer: Changer {
                site,
                state_dir: base.join("state"),
                mode: ChangeMode::ScratchCopy,
            },
            _temporary_dir: temporary_dir.map(Arc::new),
        })
    }
}

/// Writes a root file with the recorded values in `base`, and creates a config directory beside it.
fn write_config(base: &Path, knob_values: &KnobValues) -> io::Result<()> {
    let config_dir = base.join("config.d");
    let mut content = format!("LOCAL_CONFIG_DIR = {}\n", config_dir.display());
    content.extend(knob_values.knobs.iter().filter_map(line_for));

    files::check_only_we_can_write(base)?;
    files::create_private_dir(&config_dir)?;
    files::replace(&base.join(ROOT_FILE), content.as_bytes(), 0o600)
}

/// Returns the config line for a knob that the recorded site had set, if its value is safe to
/// write.
fn line_for(knob_value: &KnobValue) -> Option<String> {
    // The default of MAX_JOBS_RUNNING depends on the host, so the recorded value is always kept.
    if knob_value.assignments.is_empty() && knob_value.name != knob::MAX_JOBS_RUNNING {
        return None;
    }
    let value = knob_value.value.as_deref()?;
    if check_value(value).is_err() || value.contains('$') {
        return None;
    }
    Some(config_line(&knob_value.name, value) + "\n")
}
