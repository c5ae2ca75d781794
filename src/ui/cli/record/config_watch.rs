//! Notices changes of the config while a schedd is recorded.

use std::time::{Duration, Instant};

use crate::htcondor::config::KnobValues;
use crate::htcondor::site::{ScheddLocator, Site};
use crate::measure::watch::ConfigFingerprint;
use crate::os::background::BackgroundTask;

/// How long each sample waits for the check of the config. A slower check is collected later.
const CONFIG_CHECK_TIMEOUT: Duration = Duration::from_millis(50);

/// Checks the config for changes on a background thread, because the config's mount may hang.
pub struct ConfigWatch {
    site: Site,
    /// It is `None` while the background task has it.
    fingerprint: Option<ConfigFingerprint>,
    task: BackgroundTask<(ConfigFingerprint, Option<ChangedConfig>)>,
}

/// What the sampler needs to know of a config that has changed.
pub struct ChangedConfig {
    pub knob_values: KnobValues,
    pub locator: ScheddLocator,
}

impl ConfigWatch {
    pub fn new(site: Site, fingerprint: ConfigFingerprint) -> Self {
        Self {
            site,
            fingerprint: Some(fingerprint),
            task: BackgroundTask::default(),
        }
    }

    /// Starts a check unless one is under way, and waits briefly for it. Returns the new config if
    /// the check has ended and found a change.
    pub fn poll(&mut self) -> Option<ChangedConfig> {
        if let Some(mut fingerprint) = self.fingerprint.take() {
            let site = self.site.clone();
            self.task.start(move || {
                let changed = read_if_changed(&site, &mut fingerprint);
                (fingerprint, changed)
            });
        }

        let (fingerprint, changed) = self.task.collect(Instant::now() + CONFIG_CHECK_TIMEOUT)?;
        self.fingerprint = Some(fingerprint);
        changed
    }
}

/// Reads the config again if any of its files has changed, and updates `fingerprint`.
///
/// A config that cannot be read may be in the middle of an edit. It is read again at its next
/// change.
fn read_if_changed(site: &Site, fingerprint: &mut ConfigFingerprint) -> Option<ChangedConfig> {
    if !fingerprint.has_changed() {
        return None;
    }
    let config = site.read().ok()?;
    let knob_values = KnobValues::of(&config).ok()?;

    *fingerprint = ConfigFingerprint::of(&config);
    Some(ChangedConfig {
        knob_values,
        locator: ScheddLocator::of(&config),
    })
}
