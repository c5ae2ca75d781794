//! How two profiles differ.

use std::collections::BTreeSet;

use super::ProfileReview;
use crate::diagnose::finding::Change;
use crate::htcondor::knob;

impl ProfileReview {
    /// Lists the knobs whose values differ from those of `other`. A knob that one of the two does
    /// not set has no value there.
    pub fn differences_to(&self, other: &Self) -> Vec<Change> {
        let names: BTreeSet<&String> = self.values.keys().chain(other.values.keys()).collect();
        let mut changes = Vec::new();
        for name in names {
            let from = self.values.get(name).cloned();
            let to = other.values.get(name).cloned();
            if !knob::same_value(knob::base_name(name), from.as_deref(), to.as_deref()) {
                changes.push(Change {
                    knob: name.clone(),
                    from,
                    to,
                });
            }
        }
        changes
    }
}
