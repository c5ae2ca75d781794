//! What the queue log tells about submits and their job logs, without asking the schedd.

use std::{
    collections::{HashMap, HashSet},
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{Census, JobLog, QueueActivity, Traffic, layout::Layout, log_traffic::Counter};
use crate::{
    condor::{
        census::Roll,
        queue_log::{Follower, Submit},
    },
    host::Fact,
    sys::{self, files::folder_of, tail::Tail},
    units::MIB,
};

/// A log is in use for this many seconds after its last submit.
const IN_USE_FOR: f64 = 300.0;
const MOST_LOGS: usize = 20_000;
const LOGS_PER_SAMPLE: usize = 8;
/// Enough to learn which logs are in use.
const USUAL_BACKLOG: u64 = 2 * MIB;
const CENSUS_BACKLOG: u64 = 1024 * MIB;

pub struct Request {
    pub queue_log: PathBuf,
    pub layout: Layout,
    pub pid: Option<i32>,
    /// The files that the schedd has open for appending, if we may know.
    pub open_logs: Option<Vec<PathBuf>>,
    pub cache_limit: usize,
    /// Count the queue's jobs, and those submitted within this many seconds.
    pub census_span: Option<f64>,
}

struct Use {
    owner: Option<Arc<str>>,
    events: u64,
    last: f64,
}

#[derive(Default)]
pub struct Watcher {
    tail: Tail,
    follower: Follower,
    looked: f64,
    logs: HashMap<Arc<str>, Use>,
    cache: CacheModel,
    counter: Option<Counter>,
    wanted_census: bool,
    /// Kept only if the log was read from its start.
    roll: Option<Roll>,
}

impl Watcher {
    /// This hangs on a dead mount.
    pub fn look(&mut self, request: &Request) -> Fact<QueueActivity> {
        if self.counter.as_ref().map(Counter::pid) != request.pid {
            self.counter = request.pid.map(Counter::new);
        }
        if std::mem::replace(&mut self.wanted_census, request.census_span.is_some()) != self.wanted_census {
            self.tail = Tail::default();
        }
        let mut activity = self.read(request).map_err(|error| match error.kind() {
            io::ErrorKind::PermissionDenied => "needs root, to read the queue log".to_owned(),
            _ => format!("cannot read {}: {error}", request.queue_log.display()),
        })?;
        let counted = self.counter.as_ref().map(Counter::take);
        match counted.filter(|_| activity.traffic_measured && activity.seconds > 0.0) {
            Some(counted) => activity.traffic = counted,
            None => activity.traffic_measured = false,
        }
        let held = request.open_logs.as_ref().map(|files| held_logs(files, &request.layout));
        activity.held_open = held.as_ref().map(HashSet::len);
        self.forget_and_watch(request, held.as_ref());
        if let Some(held) = held {
            self.cache.held = held;
        }
        activity.logs_in_use = self.logs.len().max(self.cache.held.len());
        activity.logs = self.busiest();
        activity.census = request.census_span.and_then(|span| self.census(&request.queue_log, span));
        Ok(activity)
    }

    fn census(&mut self, queue_log: &Path, span: f64) -> Option<Census> {
        let age = queue_log.metadata().and_then(|file| file.created()).ok().and_then(|created| created.elapsed().ok());
        let roll = self.roll.as_mut()?;
        Some(Census {
            recent_jobs: roll.submitted_since(self.looked - span),
            recently_compacted: age.is_none_or(|age| age.as_secs_f64() < span),
            jobs: roll.jobs(),
            largest_owner: roll.largest_owner(),
        })
    }

    fn read(&mut self, request: &Request) -> io::Result<QueueActivity> {
        let mut tail = std::mem::take(&mut self.tail);
        let unread = tail.open(&request.queue_log, if self.wanted_census { CENSUS_BACKLOG } else { USUAL_BACKLOG })?;
        let (now, is_backlog) = (sys::now(), unread.is_backlog);
        let mut activity = QueueActivity {
            traffic_measured: self.counter.as_ref().is_some_and(Counter::watches_any),
            ..QueueActivity::default()
        };
        if is_backlog {
            self.follower = Follower::default();
            self.roll = (self.wanted_census && unread.from_the_start).then(Roll::default);
        } else {
            (activity.seconds, activity.appended_bytes) = (now - self.looked, unread.bytes);
        }
        self.looked = now;
        unread.lines(|line| {
            self.roll.as_mut().and_then(|roll| roll.take(line));
            match self.follower.take(line) {
                Some(submit) if is_backlog => drop(self.note_logs(&submit, submit.time.unwrap_or(0.0))),
                Some(submit) => self.count(&submit, request.cache_limit, &mut activity),
                None => {}
            }
        })?;
        self.tail = tail;
        Ok(activity)
    }

    fn count(&mut self, submit: &Submit, cache_limit: usize, activity: &mut QueueActivity) {
        let is_watched =
            |log: &Arc<str>| self.counter.as_ref().is_some_and(|counter| counter.watches(folder_of(Path::new(&**log))));
        activity.traffic_measured &= submit.events.iter().all(is_watched);
        activity.submits += 1;
        activity.parallel_submits += u64::from(submit.is_parallel);
        activity.new_logs += self.note_logs(submit, self.looked);
        self.cache.replay(&submit.events, cache_limit, &mut activity.traffic);
    }

    /// Returns how many of its logs were not in use yet.
    fn note_logs(&mut self, submit: &Submit, time: f64) -> u64 {
        let mut new_logs = 0;
        for log in submit.events.iter().filter(|_| self.looked - time < IN_USE_FOR) {
            let is_new = !self.logs.contains_key(log);
            new_logs += u64::from(is_new);
            if !is_new || self.logs.len() < MOST_LOGS {
                let used =
                    self.logs.entry(log.clone()).or_insert(Use { owner: submit.owner.clone(), events: 0, last: time });
                (used.events, used.last) = (used.events + 1, used.last.max(time));
            }
        }
        new_logs
    }

    fn forget_and_watch(&mut self, request: &Request, held: Option<&HashSet<Arc<str>>>) {
        self.logs.retain(|_, used| self.looked - used.last < IN_USE_FOR);
        let logs = self.logs.keys().chain(held.into_iter().flatten());
        let folders: HashSet<&Path> = logs.map(|log| folder_of(Path::new(&**log))).collect();
        // Where the schedd has files of its own, its traffic with those would be counted too.
        let wanted: Vec<&Path> =
            folders.into_iter().filter(|folder| !request.layout.is_busy_in(folder)).take(1000).collect();
        self.counter.iter_mut().for_each(|counter| counter.watch_only(&wanted));
    }

    fn busiest(&self) -> Vec<JobLog> {
        let mut logs: Vec<(&Arc<str>, &Use)> = self.logs.iter().collect();
        logs.sort_unstable_by_key(|(path, used)| (std::cmp::Reverse(used.events), *path));
        let described = logs.into_iter().map(|(path, used)| JobLog {
            path: path.clone(),
            owner: used.owner.clone(),
            events: used.events,
        });
        described.take(LOGS_PER_SAMPLE).collect()
    }
}

/// Any log that the schedd has open and that is not one of its own is a job's.
fn held_logs(open_logs: &[PathBuf], layout: &Layout) -> HashSet<Arc<str>> {
    let is_foreign = |path: &str| layout.file_class(path).or(layout.folder_class(path)).is_none();
    open_logs.iter().map(|path| path.to_string_lossy()).filter(|path| is_foreign(path)).map(Arc::from).collect()
}

/// The user-log cache: it takes every log, and drops them all once it is full.
#[derive(Default)]
struct CacheModel {
    held: HashSet<Arc<str>>,
}

impl CacheModel {
    fn replay(&mut self, events: &[Arc<str>], limit: usize, traffic: &mut Traffic) {
        for log in events {
            if self.held.len() >= limit {
                self.held.clear();
            }
            traffic.opens += u64::from(limit == 0 || self.held.insert(log.clone()));
            traffic.writes += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_cache_is_no_better_than_none() {
        let opens = |logs: usize, limit| {
            let events: Vec<Arc<str>> = (0..200).map(|job| format!("/{}", job % logs).into()).collect();
            let mut traffic = Traffic::default();
            CacheModel::default().replay(&events, limit, &mut traffic);
            traffic.opens
        };
        assert_eq!([opens(1, 3), opens(10, 3), opens(1, 1), opens(1, 0)], [1, 200, 200, 200]);
    }
}
