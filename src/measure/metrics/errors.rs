//! Adds up the errors in the daemons' logs over many samples.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use crate::measure::sample::{LogError, Sample};

/// What two errors must have in common to count as the same error.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct MergeKey<'a> {
    log: &'a str,
    kind: &'a str,
    owner: Option<&'a str>,
}

/// Merges the repeats of each error, and lists the most frequent error first.
///
/// A merged error is its newest occurrence, with the total count and the time of the first.
pub fn merged(history: &VecDeque<Sample>) -> Vec<LogError> {
    let mut merged: BTreeMap<MergeKey, LogError> = BTreeMap::new();
    for error in history.iter().flat_map(|sample| &sample.errors) {
        let key = MergeKey {
            log: error.log.as_str(),
            kind: error.kind.as_str(),
            owner: error.owner.as_deref(),
        };
        let mut newest = error.clone();
        if let Some(earlier) = merged.get(&key) {
            newest.count = newest.count.saturating_add(earlier.count);
            newest.first = earlier.first;
        }
        merged.insert(key, newest);
    }

    let mut errors: Vec<LogError> = merged.into_values().collect();
    errors.sort_by_key(|error| Reverse(error.count));
    errors
}
