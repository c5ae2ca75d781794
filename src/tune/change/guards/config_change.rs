//! What the guards can tell from the config alone, with no schedd and no managed file.

use anyhow::{Result, ensure};

use crate::htcondor::config::{Config, KnobValue, KnobValues};
use crate::htcondor::knob;
use crate::tune::change::BeforeAfter;

/// The knobs that condor-tune never changes. It could not move all the files that depend on them,
/// or give those files their new owner.
const IMMOVABLE_KNOBS: [&str; 3] = [
    knob::ALTERNATE_JOB_SPOOL.as_str(),
    knob::LOCAL_DIR,
    knob::CONDOR_IDS,
];

/// A config before and after a change. `paths` has more of its guards.
pub struct ConfigChange<'a> {
    pub configs: BeforeAfter<&'a Config>,
    /// The values on disk now, with any that a running schedd has beside them.
    pub in_effect: &'a KnobValues,
    pub values_after: &'a KnobValues,
}

impl<'a> ConfigChange<'a> {
    /// Looks up one knob before and after the change.
    pub(super) fn knob_value(&self, name: &str) -> Option<BeforeAfter<&'a KnobValue>> {
        Some(BeforeAfter {
            before: self.in_effect.get(name)?,
            after: self.values_after.get(name)?,
        })
    }

    /// Whether the schedd would get a new value for `name`, from this change or from an edit that
    /// it has not read yet.
    pub(super) fn gets_a_new_value(&self, name: &str) -> bool {
        let Some(BeforeAfter { before, after }) = self.knob_value(name) else {
            return false;
        };
        before.on_disk() != after.on_disk() || before.is_pending()
    }

    /// Refuses any change to one of [`IMMOVABLE_KNOBS`].
    pub fn check_immovable_knobs(&self) -> Result<()> {
        for name in IMMOVABLE_KNOBS {
            let value = self.configs.map(|config| config.best_guess(name));
            ensure!(
                !value.differ(),
                "{name} would change, and the jobs would lose access to their files. Make this change \
                 by hand, with the daemons stopped, and move those files too."
            );
        }
        Ok(())
    }
}
