//! The ads that a schedd appends to `SCHEDD_DAEMON_HISTORY`, from release 24.9.2 on.

use std::path::Path;

use super::Counters;
use crate::os::clock::WallTime;
use crate::os::files;
use crate::os::units::MIB;

/// How much of the end of the file is read. It is about a day at the default interval.
const TAIL_BYTES: u64 = 2 * MIB;
/// The start of the banner line that follows each ad.
const BANNER: &str = "\n*** ";

/// Reads the counters of the newest ads, oldest first. A file that cannot be read has none.
pub fn read(file: &Path) -> Vec<Counters> {
    let text = files::read_tail(file, TAIL_BYTES).unwrap_or_default();
    let mut ads: Vec<&str> = text.split(BANNER).collect();

    // What follows the last banner is unfinished.
    ads.pop();
    let starts_inside_an_ad = text.len() as u64 >= TAIL_BYTES;
    if starts_inside_an_ad && !ads.is_empty() {
        ads.remove(0);
    }

    ads.into_iter().filter_map(parse_ad).collect()
}

/// Reads the counters of one ad, without those by handler and by user.
fn parse_ad(ad: &str) -> Option<Counters> {
    let written = ad
        .lines()
        .find_map(|line| line.strip_prefix("RecordWriteDate = "))?;
    let time = WallTime::from_seconds(written.parse().ok()?).on_our_clock();

    let mut counters = Counters::from_ad(ad, time)?;
    counters.handlers.clear();
    counters.users = None;
    Some(counters)
}
