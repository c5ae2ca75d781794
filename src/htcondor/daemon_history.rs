//! The ads that a schedd appends to SCHEDD_DAEMON_HISTORY, from 24.9.2 on.

use std::path::Path;

use super::Counters;
use crate::os;
use crate::os::clock::WallTime;
use crate::os::units::MIB;

/// About a day at the default interval.
const NEWEST_BYTES: u64 = 2 * MIB;

/// Oldest first. A file that is not there holds none.
pub fn read(file: &Path) -> Vec<Counters> {
    let text = os::files::read_tail(file, NEWEST_BYTES).unwrap_or_default();
    let mut records: Vec<&str> = text.split("\n*** ").collect();
    // What follows the last banner is unfinished, and a tail begins in mid-record.
    records.pop();
    let whole = records
        .into_iter()
        .skip(usize::from(text.len() as u64 >= NEWEST_BYTES));
    whole
        .filter_map(|ad| {
            let written = ad
                .lines()
                .find_map(|line| line.strip_prefix("RecordWriteDate = "))?
                .parse()
                .ok()?;
            let counters = Counters::from_ad(ad, WallTime::from_seconds(written).on_our_clock())?;
            Some(Counters {
                handlers: Default::default(),
                users: None,
                ..counters
            })
        })
        .collect()
}
