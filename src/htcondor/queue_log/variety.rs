//! Counting the different values that each user's jobs have for each attribute. An attribute that
//! matchmaking reads makes an autocluster for each of its values.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::record::LogRecord;

/// No more values than this are remembered, which takes about 5 MiB.
const MAX_VALUES: usize = 250_000;
/// No more pairs of a user and an attribute than this are told apart.
const MAX_ATTRIBUTES: usize = 20_000;

/// Attributes that differ from job to job anyway, and that matchmaking seldom reads.
const USUALLY_DIFFERENT: &str = "args arguments clusterid cmd dagmannodeslog dagnodename \
    dagparentnodenames enteredcurrentstatus env environment err globaljobid in iwd jobbatchid \
    jobbatchname out procid qdate submiteventnotes transferinput transferoutput \
    transferoutputremaps userlog";

/// An attribute that has many different values in one user's jobs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VariedAttribute {
    pub user: String,
    pub attribute: String,
    pub values: u64,
}

/// Counts values, line by line of a queue log.
pub struct VarietyCounter {
    /// The owner of each cluster whose jobs are to be counted.
    owners: HashMap<u32, Arc<str>>,
    /// The attributes that matchmaking reads, in lower case. It is empty if they are not known.
    significant: Vec<String>,
    hashes: HashMap<(Arc<str>, String), HashSet<u64>>,
    hash_count: usize,
    hasher: RandomState,
}

impl VarietyCounter {
    pub fn new(owners: HashMap<u32, Arc<str>>, significant: Vec<String>) -> Self {
        Self {
            owners,
            significant,
            hashes: HashMap::new(),
            hash_count: 0,
            hasher: RandomState::new(),
        }
    }

    pub fn read_line(&mut self, line: &str) {
        if self.hash_count >= MAX_VALUES || self.hashes.len() >= MAX_ATTRIBUTES {
            return;
        }
        if let Some(LogRecord::SetAttribute { id, name, value }) = LogRecord::parse(line)
            && let Some(owner) = self.owners.get(&id.cluster)
            && self.may_be_significant(name)
        {
            let key = (owner.clone(), name.to_owned());
            let hash = self.hasher.hash_one(value);
            if self.hashes.entry(key).or_default().insert(hash) {
                self.hash_count += 1;
            }
        }
    }

    fn may_be_significant(&self, attribute: &str) -> bool {
        let is_it = |name: &str| name.eq_ignore_ascii_case(attribute);
        if self.significant.is_empty() {
            !USUALLY_DIFFERENT.split(' ').any(is_it)
        } else {
            self.significant.iter().any(|name| is_it(name))
        }
    }

    /// Lists the attributes, those with the most values first.
    pub fn finish(self) -> Vec<VariedAttribute> {
        let mut varied = Vec::new();
        for ((user, attribute), hashes) in self.hashes {
            varied.push(VariedAttribute {
                user: user.to_string(),
                attribute,
                values: hashes.len() as u64,
            });
        }
        varied.sort_by(|one, other| {
            let by_values = other.values.cmp(&one.values);
            by_values.then_with(|| one.attribute.cmp(&other.attribute))
        });
        varied
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Counts 50 jobs that differ in three attributes, and 50 of a cluster that is left out.
    fn most_varied(significant: &[&str]) -> (String, u64) {
        let owners = HashMap::from([(1, Arc::from("ada"))]);
        let significant = significant.iter().map(ToString::to_string).collect();
        let mut counter = VarietyCounter::new(owners, significant);
        for job in 0..50 {
            counter.read_line(&format!("103 1.{job} ProcId {job}"));
            counter.read_line(&format!("103 1.{job} Seed {}", job % 40));
            counter.read_line(&format!("103 1.{job} RequestDisk {}", job % 30));
            counter.read_line(&format!("103 2.{job} Other {job}"));
        }
        let first = counter.finish().remove(0);
        (first.attribute, first.values)
    }

    #[test]
    fn only_attributes_that_matchmaking_may_read_are_counted() {
        assert_eq!(most_varied(&[]), ("Seed".to_owned(), 40));
        assert_eq!(
            most_varied(&["requestdisk"]),
            ("RequestDisk".to_owned(), 30)
        );
    }
}
