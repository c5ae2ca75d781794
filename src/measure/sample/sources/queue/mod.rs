//! What the queue log tells about submits and job logs, without asking the schedd.

mod log_cache;

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::Path;
use std::sync::Arc;

use log_cache::LogCache;
use serde::{Deserialize, Serialize};

use crate::htcondor::knob;
use crate::htcondor::queue_log::jobs::Commit;
use crate::measure::sample::context::Context;
use crate::measure::sample::known_queue::KnownQueue;
use crate::measure::sample::layout::Paths;
use crate::measure::sample::redact::blank_reason;
use crate::measure::sample::source::Source;
use crate::measure::sample::{Class, Pace, Redactor, Sample};
use crate::os;
use crate::os::clock::WallTime;
use crate::os::host;
use crate::os::host::{Fact, syscall};
use crate::os::tail::Tail;
use crate::os::units::{GIB, MIB};

/// A log up to this size is read from its start, so that the logs of old jobs are known too.
const WHOLE_LOG: u64 = GIB;
/// The same for a brief watch, which a timer may start every minute.
const WHOLE_LOG_IN_BRIEF: u64 = 128 * MIB;
/// Of a larger log only this much of the end is read.
const END_OF_LOG: u64 = 16 * MIB;
const LOGS_PER_SAMPLE: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct QueueActivity {
    /// Zero on a first look, and after a compaction.
    pub seconds: f64,
    pub appended_bytes: u64,
    /// New clusters.
    pub submits: u64,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub submits_by_owner: BTreeMap<String, u64>,
    pub parallel_submits: u64,
    /// Commits that changed jobs that were there before.
    pub edits: Option<u64>,
    /// Logs that were not in use before.
    pub new_logs: u64,
    /// Of job logs, by the schedd.
    pub traffic: Traffic,
    /// Only in recordings by versions that counted `traffic` with fanotify.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub traffic_measured: bool,
    /// There were events for jobs from before the part of the log that was read.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub traffic_is_cut_short: bool,
    /// Job logs that the schedd has open.
    pub held_open: Option<usize>,
    pub logs_in_use: usize,
    /// More logs may be in use.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub logs_are_cut_short: bool,
    /// The busiest of the logs in use.
    pub logs: Vec<JobLog>,
    /// Only if the log was read from its start.
    #[serde(rename = "census")]
    pub job_counts: Option<JobCounts>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    pub opens: u64,
    pub writes: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobLog {
    pub path: Arc<str>,
    pub owner: Option<Arc<str>>,
    pub events: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JobCounts {
    pub jobs: u64,
    /// Submitted within the kernel's write-back delay.
    pub recent_jobs: u64,
    /// The log was written anew within that delay, or it cannot be told when.
    pub recently_compacted: bool,
    /// With their number of jobs.
    pub largest_owner: Option<(String, u64)>,
}

#[derive(Default)]
pub struct QueueLog {
    tail: Tail,
    looked: f64,
    /// When this file of the log was made.
    created: Option<f64>,
    is_whole: bool,
    size_read_whole: u64,
    paths: Paths,
    cache: LogCache,
    write_calls: Option<u64>,
}

impl Source for QueueLog {
    type Part = QueueActivity;

    fn read(&mut self, context: &Context) -> Fact<QueueActivity> {
        let queue_log = context
            .knob_values
            .queue_log()
            .ok_or("the queue log's place is not known")?;
        let size_read_whole = if needs_whole_log(context) {
            WHOLE_LOG
        } else {
            WHOLE_LOG_IN_BRIEF
        };
        if size_read_whole > self.size_read_whole && !self.is_whole {
            self.tail = Tail::default();
        }
        self.size_read_whole = size_read_whole;
        self.paths.refresh(context);
        let known = &mut *os::lock(&context.queue);
        let mut activity = self
            .follow(&queue_log, context, known)
            .map_err(|error| match error.kind() {
                io::ErrorKind::PermissionDenied => format!(
                    "{}, to read the queue log",
                    host::refusal("CAP_DAC_OVERRIDE")
                ),
                _ => format!("cannot read {}: {error}", queue_log.display()),
            })?;
        self.count_traffic(context, known, &mut activity);

        let unsynced_for = host::writeback_delay().unwrap_or(f64::INFINITY);
        known.forget_old(self.looked, unsynced_for);
        activity.logs_in_use = known.logs_in_use().max(activity.held_open.unwrap_or(0));
        activity.logs_are_cut_short = known.may_miss_logs(self.looked);
        activity.logs = known.busiest_logs(LOGS_PER_SAMPLE);
        activity.job_counts = self.is_whole.then(|| JobCounts {
            jobs: known.jobs.count(),
            recent_jobs: known.jobs.submitted_since(self.looked - unsynced_for),
            recently_compacted: self
                .created
                .is_none_or(|created| self.looked - created < unsynced_for),
            largest_owner: known.jobs.largest_owner(),
        });
        Ok(activity)
    }

    fn store(activity: Fact<QueueActivity>, sample: &mut Sample) {
        sample.writeback_delay = host::writeback_delay();
        sample.queue = activity;
    }

    fn redact(sample: &mut Sample, redactor: &mut Redactor) {
        let Some(queue) = blank_reason(&mut sample.queue) else {
            return;
        };
        for log in &mut queue.logs {
            log.path = redactor.path_text(&log.path).into();
            log.owner = log
                .owner
                .as_deref()
                .map(|owner| redactor.user(owner).into());
        }
        for (owner, submits) in std::mem::take(&mut queue.submits_by_owner) {
            *queue
                .submits_by_owner
                .entry(redactor.user(&owner))
                .or_default() += submits;
        }
        for (owner, _) in queue
            .job_counts
            .iter_mut()
            .flat_map(|job_counts| &mut job_counts.largest_owner)
        {
            *owner = redactor.user(owner);
        }
    }
}

/// A brief watch needs a count of the jobs only if some are at risk, or an owner could be near the
/// limit.
fn needs_whole_log(context: &Context) -> bool {
    let is_in_memory = context.sample.places.iter().any(|place| {
        place.class == Class::QueueLog
            && place
                .volume
                .as_ref()
                .is_ok_and(|volume| volume.mount.is_in_memory())
    });
    // The ad's count lags, so the jobs of the last minutes are added to it.
    let counters = context.sample.counters.as_ref();
    let jobs = counters.map_or(0.0, |ad| {
        ad.queued.unwrap_or(0.0) + ad.recently_submitted.unwrap_or(0.0)
    });
    let is_near_the_limit = context
        .knob_values
        .number(knob::MAX_JOBS_PER_OWNER)
        .is_some_and(|limit| jobs >= 0.75 * limit);
    let is_unsynced = context.knob_values.flag(knob::CONDOR_FSYNC) == Some(false);
    context.pace == Pace::Lasting || is_in_memory || is_unsynced || is_near_the_limit
}

impl QueueLog {
    fn follow(
        &mut self,
        queue_log: &Path,
        context: &Context,
        known: &mut KnownQueue,
    ) -> io::Result<QueueActivity> {
        let mut tail = std::mem::take(&mut self.tail);
        let unread = tail.open_with(queue_log, |size| {
            if size <= self.size_read_whole {
                size
            } else {
                END_OF_LOG
            }
        })?;
        let now = os::now();
        let mut activity = QueueActivity::default();
        if unread.is_backlog {
            self.is_whole = unread.from_the_start;
            self.created = creation_time(queue_log);
            known.start_again();
            unread.lines(|line, offset| drop(known.take(line, offset)))?;
            known.finish_backlog(now, self.is_whole, self.created, &mut self.paths);
        } else {
            activity.seconds = now - self.looked;
            activity.appended_bytes = unread.bytes;
            activity.edits = Some(0);
            known.jobs.now = Some(now);
            known.dag_submits.clear();
            let cache_limit = cache_limit(context);
            unread.lines(|line, offset| {
                if let Some(commit) = known.take(line, offset) {
                    self.count(&commit, cache_limit, known, &mut activity);
                }
            })?;
        }
        self.looked = now;
        self.tail = tail;
        Ok(activity)
    }

    fn count(
        &mut self,
        commit: &Commit,
        cache_limit: usize,
        known: &mut KnownQueue,
        activity: &mut QueueActivity,
    ) {
        for submit in &commit.submits {
            activity.submits += 1;
            activity.parallel_submits += u64::from(submit.is_parallel);
            if let Some(owner) = &submit.owner {
                *activity
                    .submits_by_owner
                    .entry(owner.to_string())
                    .or_default() += 1;
            }
            if let Some(dag) = submit.dag {
                *known.dag_submits.entry(dag).or_default() += 1;
            }
        }
        activity.edits = activity
            .edits
            .map(|edits| edits + u64::from(commit.is_edit));
        activity.traffic_is_cut_short |= commit.has_unknown_jobs && !self.is_whole;
        for event in &commit.events {
            let log: Arc<str> = self.paths.real(&event.log).into();
            activity.new_logs += u64::from(known.note_use(&log, event.owner.as_ref(), os::now()));
            self.cache.replay(log, event, cache_limit);
        }
    }

    fn count_traffic(
        &mut self,
        context: &Context,
        known: &KnownQueue,
        activity: &mut QueueActivity,
    ) {
        let schedd = context.schedd.as_ref().ok().copied();
        let is_busy = schedd.is_some_and(|schedd| !syscall::is_idle(schedd));
        let write_calls = schedd.and_then(|schedd| schedd.write_calls());
        let open_logs = self.open_job_logs(context, known);
        if activity.seconds > 0.0 {
            let calls_made = write_calls
                .zip(self.write_calls)
                .and_then(|(now, then)| now.checked_sub(then));
            activity.traffic = self.cache.take_done(is_busy, calls_made);
            self.cache.drop_closed(open_logs.as_ref());
        } else {
            let under_way = if is_busy {
                known.last_commit_traffic(cache_limit(context))
            } else {
                Traffic::default()
            };
            self.cache = LogCache::holding(open_logs.iter().flatten().cloned(), under_way);
        }
        self.write_calls = write_calls;
        activity.held_open = open_logs.map(|logs| logs.len());
    }

    /// Whatever the schedd appends to and is not its own.
    fn open_job_logs(&self, context: &Context, known: &KnownQueue) -> Option<HashSet<Arc<str>>> {
        let layout = &self.paths.layout;
        let appended = context
            .descriptors
            .as_ref()
            .ok()?
            .files
            .iter()
            .filter(|file| file.appends);
        let paths = appended.map(|file| file.path.to_string_lossy());
        let is_job_log = |path: &str| {
            layout.file_class(path).is_none()
                && (known.is_job_log(path) || layout.folder_class(path).is_none())
        };
        Some(
            paths
                .filter(|path| is_job_log(path))
                .map(Arc::from)
                .collect(),
        )
    }
}

fn cache_limit(context: &Context) -> usize {
    context
        .knob_values
        .number(knob::USERLOG_FILE_CACHE_MAX)
        .unwrap_or(0.0) as usize
}

fn creation_time(file: &Path) -> Option<f64> {
    let created = file.metadata().ok()?.created().ok()?;
    Some(WallTime::from(created).on_our_clock())
}
