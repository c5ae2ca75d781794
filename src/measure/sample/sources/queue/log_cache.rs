//! A model of the schedd's cache of open job logs, which counts neither its hits nor its opens.
//!
//! The cache takes every log, drops one when its last job has ended, and drops them all once it is
//! full.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Traffic;
use crate::htcondor::queue_log::jobs::LogEvent;
use crate::htcondor::queue_log::record::JobId;

/// Stands for the jobs that used a log before we came.
const EARLIER_JOBS: JobId = JobId { cluster: 0, job: 0 };

#[derive(Default)]
pub struct LogCache {
    /// With the jobs that keep each there.
    held: HashMap<Arc<str>, HashSet<JobId>>,
    used_lately: HashSet<Arc<str>>,
    /// Committed, but not yet counted. The events of one large submit can take the schedd minutes.
    due: Traffic,
    /// Of the commit that the schedd was busy with when we came. Some of these it had written
    /// already.
    perhaps_due: Traffic,
}

impl LogCache {
    pub fn holding(logs: impl Iterator<Item = Arc<str>>, perhaps_due: Traffic) -> Self {
        let held = logs
            .map(|log| (log, HashSet::from([EARLIER_JOBS])))
            .collect();
        Self {
            held,
            perhaps_due,
            ..Self::default()
        }
    }

    pub fn replay(&mut self, log: Arc<str>, event: &LogEvent, limit: usize) {
        if self.held.len() >= limit {
            self.held.clear();
        }
        self.due.writes += 1;
        self.due.opens += u64::from(!self.held.contains_key(&log));
        if limit == 0 {
            return;
        }
        let jobs = self.held.entry(log.clone()).or_default();
        if event.releases_log {
            jobs.remove(&event.job);
        } else {
            jobs.insert(event.job);
        }
        if jobs.is_empty() {
            self.held.remove(&log);
        }
        self.used_lately.insert(log);
    }

    /// What the schedd has done since the last call. An idle one has done all that was due, and a
    /// busy one can have written no more events than it made `write_calls`.
    pub fn take_done(&mut self, is_busy: bool, write_calls: Option<u64>) -> Traffic {
        let is_known_busy = is_busy && write_calls.is_some();
        let calls = write_calls.unwrap_or(0);
        // A new commit means that the schedd has finished the old one, with the calls that the new
        // one leaves over.
        let earlier = take_up_to(&mut self.perhaps_due, calls.saturating_sub(self.due.writes));
        if !is_known_busy || self.due.writes > 0 {
            self.perhaps_due = Traffic::default();
        }
        let own = take_up_to(&mut self.due, if is_known_busy { calls } else { u64::MAX });
        Traffic {
            opens: earlier.opens + own.opens,
            writes: earlier.writes + own.writes,
        }
    }

    /// The schedd also empties its cache by a timer, which only its open files show.
    pub fn drop_closed(&mut self, open_logs: Option<&HashSet<Arc<str>>>) {
        if self.due.writes > 0 {
            return;
        }
        let used_lately = std::mem::take(&mut self.used_lately);
        if let Some(open_logs) = open_logs {
            self.held
                .retain(|log, _| open_logs.contains(log) || used_lately.contains(log));
        }
    }
}

/// At most `writes` of the traffic, with their part of its opens.
fn take_up_to(traffic: &mut Traffic, writes: u64) -> Traffic {
    if writes >= traffic.writes {
        return std::mem::take(traffic);
    }
    let opens = (traffic.opens as f64 * writes as f64 / traffic.writes as f64).round() as u64;
    traffic.opens -= opens;
    traffic.writes -= writes;
    Traffic { opens, writes }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replay(cache: &mut LogCache, logs: i32, limit: usize, releases_log: bool) {
        for job in 0..200 {
            let log: Arc<str> = format!("/{}", job % logs).into();
            cache.replay(
                log.clone(),
                &LogEvent {
                    log,
                    owner: None,
                    job: JobId { cluster: 1, job },
                    releases_log,
                },
                limit,
            );
        }
    }

    #[test]
    fn a_full_cache_is_no_better_than_none() {
        let opens = |logs, limit| {
            let mut cache = LogCache::default();
            replay(&mut cache, logs, limit, false);
            cache.take_done(false, None).opens
        };
        assert_eq!(
            [opens(1, 3), opens(10, 3), opens(1, 1), opens(1, 0)],
            [1, 200, 200, 200]
        );
    }

    #[test]
    fn removing_jobs_that_the_cache_has_forgotten_opens_their_log_each_time() {
        let mut cache = LogCache::default();
        replay(&mut cache, 1, 100, true);
        assert_eq!(
            cache.take_done(false, None),
            Traffic {
                opens: 200,
                writes: 200
            }
        );
    }

    #[test]
    fn the_events_of_a_large_submit_are_counted_as_they_are_written() {
        let mut cache = LogCache::default();
        replay(&mut cache, 1, 0, false);
        assert_eq!(
            cache.take_done(true, Some(30)),
            Traffic {
                opens: 30,
                writes: 30
            }
        );
        assert_eq!(
            cache.take_done(false, Some(500)),
            Traffic {
                opens: 170,
                writes: 170
            }
        );
    }

    #[test]
    fn a_submit_that_was_under_way_when_we_came_counts_too() {
        let mut cache = LogCache::holding(
            std::iter::empty(),
            Traffic {
                opens: 200,
                writes: 200,
            },
        );
        assert_eq!(cache.take_done(true, Some(8)).opens, 8);
        assert_eq!(cache.take_done(false, Some(3)).opens, 3);
        assert_eq!(cache.take_done(true, Some(8)).opens, 0);
    }
}
