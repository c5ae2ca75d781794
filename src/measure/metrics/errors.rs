//! Errors in the daemons' logs.

use std::collections::{BTreeMap, VecDeque};

use crate::measure::sample::{LogError, Sample};

/// The most frequent first.
pub fn merged(history: &VecDeque<Sample>) -> Vec<LogError> {
    let mut merged: BTreeMap<(&str, &str, Option<&str>), LogError> = BTreeMap::new();
    for error in history.iter().flat_map(|sample| &sample.errors) {
        let key = (
            error.log.as_str(),
            error.kind.as_str(),
            error.owner.as_deref(),
        );
        let mut newest = error.clone();
        if let Some(earlier) = merged.get(&key) {
            newest.count = newest.count.saturating_add(earlier.count);
            newest.first = earlier.first;
        }
        merged.insert(key, newest);
    }
    let mut errors: Vec<LogError> = merged.into_values().collect();
    errors.sort_by_key(|error| std::cmp::Reverse(error.count));
    errors
}
