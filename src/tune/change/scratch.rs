//! A stand-in site, for trying changes on a recording's config.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::{Changer, Mode};
use crate::htcondor::config::KnobValues;
use crate::htcondor::knob;
use crate::htcondor::site::{Options, Site};
use crate::os::files;
use crate::os::temporary::Temporary;
use crate::tune::profile::{check_value, config_line};

#[derive(Clone)]
pub struct Scratch {
    pub changer: Changer,
    _removed_at_the_end: Option<Arc<Temporary>>,
}

impl Scratch {
    /// In a temporary folder, or below `keep_in` to last from one run to the next.
    pub fn of(knob_values: &KnobValues, keep_in: Option<&Path>) -> Result<Self> {
        let temporary = keep_in.is_none().then(Temporary::new).transpose()?;
        let base = std::path::absolute(
            keep_in
                .or(temporary.as_ref().map(Temporary::path))
                .unwrap_or(Path::new("."))
                .join("demo"),
        )?;
        let (root, folder) = (base.join("condor_config"), base.join("config.d"));
        let supplied = knob_values.knobs.iter().filter(|setting| {
            !setting.assignments.is_empty() || setting.name == knob::MAX_JOBS_RUNNING
        });
        let lines = supplied.filter_map(|setting| {
            let value = setting
                .value
                .as_deref()
                .filter(|value| check_value(value).is_ok() && !value.contains('$'))?;
            Some(config_line(&setting.name, value) + "\n")
        });
        let content: String = [format!("LOCAL_CONFIG_DIR = {}\n", folder.display())]
            .into_iter()
            .chain(lines)
            .collect();
        let created = files::check_ours(&base)
            .and_then(|()| files::create_private_folder(&folder))
            .and_then(|()| files::replace(&root, content.as_bytes(), 0o600));
        created.with_context(|| format!("cannot make a scratch config in {}", base.display()))?;
        let site = Site::isolated(&Options {
            config: Some(root),
            offline: true,
            release: Some(knob_values.release),
            ..Options::default()
        })?;
        let changer = Changer {
            site,
            state_dir: base.join("state"),
            mode: Mode::Rehearsal,
        };
        Ok(Self {
            changer,
            _removed_at_the_end: temporary.map(Arc::new),
        })
    }
}
