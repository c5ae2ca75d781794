//! The ads of jobs and clusters that take much space in the queue log, and so in the schedd.

use std::collections::HashMap;

use crate::htcondor::queue_log::record::{JobId, LogRecord};
use crate::os::units::KIB;

/// An ad is large from this size on. A usual cluster's ad has about 3 KiB.
const MIN_LARGE_BYTES: u64 = 64 * KIB;

/// The size of an ad, and the attribute that adds the most to it.
#[derive(Clone, Debug, Default)]
pub struct AdSize {
    pub bytes: u64,
    pub largest_attribute: String,
    largest_bytes: u64,
}

/// Finds large ads by the lines that set their attributes.
///
/// A submit and a compaction both write an ad's attributes one after another. So only the ad that
/// is being written has to be added up, and only large ones are remembered.
#[derive(Default)]
pub struct LargeAds {
    current_id: Option<JobId>,
    current: AdSize,
    pub by_id: HashMap<JobId, AdSize>,
}

impl LargeAds {
    /// Takes in a record whose line had `bytes` bytes.
    pub fn note(&mut self, record: &LogRecord, bytes: u64) {
        match *record {
            LogRecord::SetAttribute { id, name, .. } => self.add_attribute(id, name, bytes),
            LogRecord::DestroyAd(id) => {
                self.by_id.remove(&id);
            }
            LogRecord::EndTransaction => self.current_id = None,
            _ => {}
        }
    }

    fn add_attribute(&mut self, id: JobId, name: &str, bytes: u64) {
        let size = &mut self.current;
        if self.current_id != Some(id) {
            self.current_id = Some(id);
            size.bytes = 0;
            size.largest_bytes = 0;
        }

        size.bytes += bytes;
        if bytes > size.largest_bytes {
            size.largest_bytes = bytes;
            name.clone_into(&mut size.largest_attribute);
        }
        if size.bytes >= MIN_LARGE_BYTES {
            self.by_id.insert(id, size.clone());
        }
    }
}
