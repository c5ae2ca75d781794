//! A model of the schedd's cache of open job logs. The schedd counts neither the cache's hits nor
//! its opens, so they are estimated here.
//!
//! The cache takes in every log, closes a log when its last job has ended, and closes all logs once
//! it is full.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::htcondor::queue_log::jobs::LogEvent;
use crate::htcondor::queue_log::record::JobId;
use crate::measure::sample::known_queue::JobLogTraffic;

/// A job id that stands for the unknown jobs that used a log before sampling began.
const EARLIER_JOBS: JobId = JobId { cluster: 0, job: 0 };

/// What the schedd's main loop is doing at the moment of a sample.
#[derive(Clone, Copy)]
pub enum MainLoop {
    /// It waits for work, so it has written all events.
    Idle,
    /// It may still be writing events.
    Busy,
}

/// The job logs that the schedd should have open, and the traffic that it has yet to complete.
#[derive(Default)]
pub struct LogCache {
    /// The open logs, each with the jobs that keep it open.
    open_logs: HashMap<Arc<str>, HashSet<JobId>>,
    /// The logs that had an event since the model was last compared with the schedd's open files.
    recently_used: HashSet<Arc<str>>,
    /// The traffic that is committed, but not yet counted. The events of one large submit can take
    /// the schedd minutes.
    pending: JobLogTraffic,
    /// The traffic of the commit that the schedd was busy with when the model began. An unknown
    /// part of it was complete already.
    initially_pending: JobLogTraffic,
}

impl LogCache {
    /// Starts the model from the logs that the schedd has open, if those are known, and from the
    /// traffic of the commit that it is busy with.
    pub fn new(open_logs: Option<&HashSet<Arc<str>>>, initially_pending: JobLogTraffic) -> Self {
        let mut cache = Self {
            initially_pending,
            ..Self::default()
        };
        for log in open_logs.into_iter().flatten() {
            cache
                .open_logs
                .insert(log.clone(), HashSet::from([EARLIER_JOBS]));
        }
        cache
    }

    /// Does to the model what the schedd does to a cache of `limit` logs when it writes `event`.
    pub fn replay(&mut self, log: Arc<str>, event: &LogEvent, limit: usize) {
        if self.open_logs.len() >= limit {
            self.open_logs.clear();
        }

        self.pending.writes += 1;
        if !self.open_logs.contains_key(&log) {
            self.pending.opens += 1;
        }

        let is_cache_off = limit == 0;
        if is_cache_off {
            return;
        }

        let jobs = self.open_logs.entry(log.clone()).or_default();
        if event.releases_log {
            jobs.remove(&event.job);
        } else {
            jobs.insert(event.job);
        }
        if jobs.is_empty() {
            self.open_logs.remove(&log);
        }
        self.recently_used.insert(log);
    }

    /// Returns the traffic that the schedd has completed since the last call.
    ///
    /// An idle schedd has completed all that was pending. A busy one cannot have written more
    /// events than it made `write_calls`, if that number is known.
    pub fn take_completed(
        &mut self,
        main_loop: MainLoop,
        write_calls: Option<u64>,
    ) -> JobLogTraffic {
        let max_writes = match main_loop {
            MainLoop::Busy => write_calls,
            MainLoop::Idle => None,
        };

        // The write calls that newer commits do not account for belong to the initial commit.
        let spare_calls = write_calls.unwrap_or(0).saturating_sub(self.pending.writes);
        let initial = take_up_to(&mut self.initially_pending, spare_calls);

        // A newer commit means that the schedd has finished the initial one.
        let has_newer_commit = self.pending.writes > 0;
        if max_writes.is_none() || has_newer_commit {
            self.initially_pending = JobLogTraffic::default();
        }

        let newer = take_up_to(&mut self.pending, max_writes.unwrap_or(u64::MAX));
        JobLogTraffic {
            opens: initial.opens + newer.opens,
            writes: initial.writes + newer.writes,
        }
    }

    /// Removes the logs that are not among those that the schedd really has open.
    ///
    /// The schedd also empties its cache on a timer, and only its open files show that. They are
    /// comparable with the model only when no traffic is pending.
    pub fn remove_closed(&mut self, really_open: Option<&HashSet<Arc<str>>>) {
        if self.pending.writes > 0 {
            return;
        }

        let recently_used = std::mem::take(&mut self.recently_used);
        if let Some(really_open) = really_open {
            self.open_logs
                .retain(|log, _| really_open.contains(log) || recently_used.contains(log));
        }
    }
}

/// Removes and returns up to `writes` writes of the traffic, with their share of its opens.
fn take_up_to(traffic: &mut JobLogTraffic, writes: u64) -> JobLogTraffic {
    if writes >= traffic.writes {
        return std::mem::take(traffic);
    }

    let opens = (traffic.opens as f64 * writes as f64 / traffic.writes as f64).round() as u64;
    traffic.opens -= opens;
    traffic.writes -= writes;
    JobLogTraffic { opens, writes }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One event for each of 200 jobs, which take turns among `logs` job logs.
    #[derive(Clone, Copy)]
    struct Events {
        logs: i32,
        cache_limit: usize,
        releases_log: bool,
    }

    impl Events {
        fn submits(logs: i32, cache_limit: usize) -> Self {
            Self {
                logs,
                cache_limit,
                releases_log: false,
            }
        }

        fn replayed(self) -> LogCache {
            let mut cache = LogCache::default();
            for job in 0..200 {
                let log: Arc<str> = format!("/{}", job % self.logs).into();
                let event = LogEvent {
                    log: log.clone(),
                    owner: None,
                    job: JobId { cluster: 1, job },
                    releases_log: self.releases_log,
                };
                cache.replay(log, &event, self.cache_limit);
            }
            cache
        }
    }

    /// Makes traffic in which every write needs an open.
    fn uncached(writes: u64) -> JobLogTraffic {
        JobLogTraffic {
            opens: writes,
            writes,
        }
    }

    #[test]
    fn a_full_cache_is_no_better_than_none() {
        let opens = |logs, cache_limit| {
            let mut cache = Events::submits(logs, cache_limit).replayed();
            cache.take_completed(MainLoop::Idle, None).opens
        };
        assert_eq!(opens(1, 3), 1);
        assert_eq!(opens(10, 3), 200);
        assert_eq!(opens(1, 1), 200);
        assert_eq!(opens(1, 0), 200);
    }

    #[test]
    fn removing_jobs_that_the_cache_has_forgotten_opens_their_log_each_time() {
        let removals = Events {
            logs: 1,
            cache_limit: 100,
            releases_log: true,
        };
        let mut cache = removals.replayed();
        assert_eq!(cache.take_completed(MainLoop::Idle, None), uncached(200));
    }

    #[test]
    fn the_events_of_a_large_submit_are_counted_as_they_are_written() {
        let mut cache = Events::submits(1, 0).replayed();
        assert_eq!(cache.take_completed(MainLoop::Busy, Some(30)), uncached(30));
        assert_eq!(
            cache.take_completed(MainLoop::Idle, Some(500)),
            uncached(170)
        );
    }

    #[test]
    fn a_submit_that_was_in_progress_when_sampling_began_counts_too() {
        let mut cache = LogCache::new(None, uncached(200));
        assert_eq!(cache.take_completed(MainLoop::Busy, Some(8)).opens, 8);
        assert_eq!(cache.take_completed(MainLoop::Idle, Some(3)).opens, 3);
        assert_eq!(cache.take_completed(MainLoop::Busy, Some(8)).opens, 0);
    }
}
