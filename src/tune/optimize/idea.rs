//! The changes that the search can choose from.

use crate::diagnose::finding::Change;
use crate::htcondor::config::KnobValues;
use crate::htcondor::knob;
use crate::htcondor::knob::{Knob, Risk};
use crate::tune::trial::Workload;

/// One new value for one knob.
#[derive(Debug, PartialEq)]
pub struct Idea {
    pub change: Change,
    pub risk: Risk,
    /// The workloads that could show a gain.
    pub workloads: Vec<&'static Workload>,
}

/// Some ideas that are tried together. Of two for one knob, the later one counts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection<'a>(pub Vec<&'a Idea>);

impl<'a> Selection<'a> {
    pub fn contains(&self, idea: &Idea) -> bool {
        self.0.contains(&idea)
    }

    pub fn with(&self, ideas: &[&'a Idea]) -> Self {
        Self([&self.0, ideas].concat())
    }

    pub fn without(&self, idea: &Idea) -> Self {
        let mut ideas = self.0.clone();
        ideas.retain(|other| *other != idea);
        Self(ideas)
    }

    /// Lists the changes that count, by the name of their knob.
    pub fn changes(&self) -> Vec<Change> {
        let mut changes: Vec<Change> = self.0.iter().map(|idea| idea.change.clone()).collect();
        changes.reverse();
        changes.sort_by(|one, other| one.knob.cmp(&other.knob));
        changes.dedup_by(|one, other| one.knob == other.knob);
        changes
    }
}

/// Lists the workloads that the catalogue has for a knob. Without any, the knob is not tried.
pub fn workloads_for(knob_name: &str) -> Vec<&'static Workload> {
    let useful = knob::find(knob_name).and_then(|knob| knob.useful.as_ref());
    let names = useful.into_iter().flat_map(|useful| &useful.workloads);
    names.filter_map(|name| Workload::find(name)).collect()
}

/// Lists the changes to each useful value of the catalogue, for the knobs that have none of them.
pub fn from_the_catalogue(knob_values: &KnobValues) -> Vec<Change> {
    let mut changes = Vec::new();
    for knob in knob::all() {
        let Some(useful) = &knob.useful else {
            continue;
        };
        if !knob.is_read_by(knob_values.release) || is_within(&useful.values, knob, knob_values) {
            continue;
        }
        for value in &useful.values {
            changes.push(Change {
                knob: knob.name.clone(),
                from: knob_values.text(knob.knob_name()).map(str::to_owned),
                to: Some(value.clone()),
            });
        }
    }
    changes
}

/// Whether the knob has the one useful value, or a number between the two.
fn is_within(useful_values: &[String], knob: &'static Knob, knob_values: &KnobValues) -> bool {
    match useful_values {
        [only] => {
            let current = knob_values.text(knob.knob_name()).unwrap_or("");
            knob.same_value(Some(current), Some(only))
        }
        [low, high] => match (
            low.parse(),
            high.parse(),
            knob_values.number(knob.knob_name()),
        ) {
            (Ok(low), Ok(high), Some(current)) => (low..=high).contains(&current),
            _ => false,
        },
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::htcondor::config::testing::{NEW, OLD, knob_values};

    fn tried(release: crate::htcondor::release::Release, config: &str) -> Vec<String> {
        let changes = from_the_catalogue(&knob_values(release, config));
        changes.iter().map(Change::to_string).collect()
    }

    #[test]
    fn only_values_outside_the_useful_range_are_changed() {
        let by_default = [
            "CONDOR_FSYNC: true -> false",
            "DAGMAN_USER_LOG_SCAN_INTERVAL: 5 -> 1",
        ];
        assert_eq!(tried(NEW, ""), by_default);
        assert_eq!(tried(OLD, "USERLOG_FILE_CACHE_MAX = 500"), by_default);
        assert_eq!(
            tried(NEW, "SCHEDD_QUERY_WORKERS = 0")[1..3],
            [
                "SCHEDD_QUERY_WORKERS: 0 -> 8",
                "SCHEDD_QUERY_WORKERS: 0 -> 32"
            ]
        );
    }
}
