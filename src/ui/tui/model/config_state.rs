//! What the dashboard knows about the schedd's config.

use crate::diagnose::finding::Finding;
use crate::htcondor::ExpandedValues;
use crate::htcondor::config::KnobValues;
use crate::htcondor::release::Release;

/// The knobs as the files, a recording and the running schedd have them.
#[derive(Default)]
pub struct ConfigState {
    /// The files as they are now. A replay has none, and the demo has its scratch copy.
    pub on_disk: Option<KnobValues>,
    /// The config under which a recording's samples were taken.
    pub recorded: Option<KnobValues>,
    /// The values that the running schedd has reported.
    pub running: ExpandedValues,
    /// Nothing says which release this is, so the knobs are as the newest would have them.
    pub is_release_assumed: bool,
    /// What `check` finds in the files.
    pub findings: Vec<Finding>,
    /// Why the files could not be read again. `on_disk` is then out of date.
    pub read_error: Option<String>,
}

impl ConfigState {
    /// Returns the knobs that the screens show, and that a change would start from.
    pub fn shown(&self) -> Option<&KnobValues> {
        self.on_disk.as_ref().or(self.recorded.as_ref())
    }

    /// Returns the knobs that go with the samples. Only in the demo do they differ from those
    /// shown.
    pub fn sampled(&self) -> Option<&KnobValues> {
        self.recorded.as_ref().or(self.on_disk.as_ref())
    }

    /// Returns HTCondor's release, if it is known and not just assumed.
    pub fn release(&self) -> Option<Release> {
        if self.is_release_assumed {
            return None;
        }
        Some(self.shown()?.release)
    }

    /// Notes beside each knob on disk which value the running schedd has.
    pub fn merge_running_values(&mut self) {
        if let Some(on_disk) = &mut self.on_disk {
            on_disk.set_running_values(&self.running);
        }
    }
}
