//! What the queue log tells about submits and job logs, without a query to the schedd.

mod activity;
mod breakdown;
mod log_cache;

use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::sync::Arc;

pub use activity::{JobCounts, QueueActivity};
pub use breakdown::JobBreakdown;
use log_cache::{LogCache, MainLoop};

use crate::htcondor::knob;
use crate::htcondor::queue_log::jobs::QueueCommit;
use crate::measure::sample::context::Context;
use crate::measure::sample::known_queue::{JobLogTraffic, KnownQueue, QueueLogFile};
use crate::measure::sample::path_resolver::PathResolver;
use crate::measure::sample::placeholders::{Placeholders, redact_reason};
use crate::measure::sample::source::Source;
use crate::measure::sample::{Class, Pace, Sample};
use crate::os;
use crate::os::clock::WallTime;
use crate::os::host;
use crate::os::host::process::Identity;
use crate::os::host::{Fact, syscall};
use crate::os::tail::Tail;
use crate::os::units::{GIB, MIB};

/// A queue log up to this size is read from its start, so that old jobs and their logs are known.
const MAX_WHOLE_READ_BYTES: u64 = GIB;
/// The same limit for a brief run that can do with the schedd's own count of the jobs. A timer may
/// start such a run every minute.
const MAX_BRIEF_WHOLE_READ_BYTES: u64 = 256 * MIB;
/// Of a larger queue log, only this much at the end is read.
const PARTIAL_READ_BYTES: u64 = 16 * MIB;
const MAX_LOGS_PER_SAMPLE: usize = 8;
/// With this share of `MAX_JOBS_PER_OWNER` in the queue, an owner could be near that limit.
const NEAR_OWNER_LIMIT: f64 = 0.75;

/// Follows the queue log, and keeps the context's [`KnownQueue`] up to date.
#[derive(Default)]
pub struct QueueLogSource {
    tail: Tail,
    last_read_time: f64,
    file: QueueLogFile,
    /// The size up to which a queue log is read from its start.
    whole_read_limit: u64,
    resolver: PathResolver,
    cache_model: LogCache,
    /// The schedd's total number of write calls at the previous read.
    total_write_calls: Option<u64>,
}

impl Source for QueueLogSource {
    type Part = QueueActivity;

    fn read(&mut self, context: &Context) -> Fact<QueueActivity> {
        let queue_log = context
            .knob_values
            .queue_log()
            .ok_or("the path of the queue log is not known")?;
        self.update_whole_read_limit(context);
        self.resolver
            .refresh(&context.knob_values, &context.mounts, &context.previous);

        let mut known = os::lock(&context.known_queue);
        let mut activity = self
            .read_new_lines(&queue_log, context, &mut known)
            .map_err(|error| read_failure(&queue_log, &error))?;
        self.count_traffic(context, &known, &mut activity);

        let writeback_delay = host::writeback_delay_seconds().unwrap_or(f64::INFINITY);
        known.forget_old(self.last_read_time, writeback_delay);

        activity.logs_in_use = known.logs_in_use().max(activity.held_open.unwrap_or(0));
        activity.logs_are_cut_short = known.may_miss_logs(self.last_read_time);
        activity.logs = known.busiest_logs(MAX_LOGS_PER_SAMPLE);
        if self.file.is_read_whole {
            activity.job_counts = Some(self.count_jobs(&mut known, writeback_delay));
        }
        Ok(activity)
    }

    fn store(activity: Fact<QueueActivity>, sample: &mut Sample) {
        sample.writeback_delay = host::writeback_delay_seconds();
        sample.queue = activity;
    }

    fn redact(sample: &mut Sample, placeholders: &mut Placeholders) {
        redact_reason(&mut sample.queue);
        if let Ok(activity) = &mut sample.queue {
            activity.redact(placeholders);
        }
    }
}

impl QueueLogSource {
    /// Sets the size up to which the queue log is read from its start. If that rises, a log that
    /// was read only in part is read again.
    fn update_whole_read_limit(&mut self, context: &Context) {
        let limit = if needs_whole_log(context) {
            MAX_WHOLE_READ_BYTES
        } else {
            MAX_BRIEF_WHOLE_READ_BYTES
        };
        if limit > self.whole_read_limit && !self.file.is_read_whole {
            self.tail = Tail::default();
        }
        self.whole_read_limit = limit;
    }

    /// Reads what was appended to the queue log, and counts its commits.
    ///
    /// At the first read and after a compaction, the lines are old. They are added to `known`, but
    /// do not count as activity.
    fn read_new_lines(
        &mut self,
        queue_log: &Path,
        context: &Context,
        known: &mut KnownQueue,
    ) -> io::Result<QueueActivity> {
        // The tail is put back only at the end, so after an error the next read starts afresh.
        let mut tail = std::mem::take(&mut self.tail);
        let unread = tail.open_with(queue_log, |size| self.backlog_bytes(size))?;
        let now = os::now();

        let mut activity = QueueActivity::default();
        if unread.is_backlog {
            self.file = QueueLogFile {
                is_read_whole: unread.from_the_start,
                created: creation_time(queue_log),
            };
            known.start_new_file();
            unread.for_each_line(|line, offset| {
                known.add_line(line, offset);
            })?;
            known.finish_backlog(now, self.file, &mut self.resolver);
        } else {
            activity.seconds = now - self.last_read_time;
            activity.appended_bytes = unread.bytes;
            activity.edits = Some(0);
            known.jobs.now = Some(now);
            known.dag_submits.clear();

            let cache_limit = cache_limit(context);
            unread.for_each_line(|line, offset| {
                if let Some(commit) = known.add_line(line, offset) {
                    count_submits_and_edits(&commit, known, &mut activity);
                    self.count_events(&commit, cache_limit, known, &mut activity);
                }
            })?;
        }

        self.last_read_time = now;
        self.tail = tail;
        Ok(activity)
    }

    /// Says how much of a queue log of `size` bytes to read at first.
    fn backlog_bytes(&self, size: u64) -> u64 {
        if size <= self.whole_read_limit {
            size
        } else {
            PARTIAL_READ_BYTES
        }
    }

    /// Notes the job-log events of a commit, and replays them through the model of the cache.
    fn count_events(
        &mut self,
        commit: &QueueCommit,
        cache_limit: usize,
        known: &mut KnownQueue,
        activity: &mut QueueActivity,
    ) {
        if commit.has_unknown_jobs && !self.file.is_read_whole {
            activity.traffic_is_cut_short = true;
        }

        for event in &commit.events {
            let log: Arc<str> = self.resolver.real_path(&event.log).into();
            let is_new_log = known.note_event(&log, event.owner.as_ref(), os::now());
            if is_new_log {
                activity.new_logs += 1;
            }
            self.cache_model.replay(log, event, cache_limit);
        }
    }

    /// Estimates the schedd's traffic with job logs since the previous sample, and counts the job
    /// logs that it has open. At the first read and after a compaction, the model of the cache
    /// starts again instead.
    fn count_traffic(
        &mut self,
        context: &Context,
        known: &KnownQueue,
        activity: &mut QueueActivity,
    ) {
        let schedd = context.schedd.as_ref().ok().copied();
        // A schedd that cannot be observed counts as busy, so that only its write calls complete
        // the pending writes.
        let is_busy = schedd.is_some_and(|schedd| !syscall::is_idle(schedd));
        let main_loop = if is_busy {
            MainLoop::Busy
        } else {
            MainLoop::Idle
        };
        let total_write_calls = schedd.and_then(Identity::write_calls);
        let open_logs = self.open_job_logs(context, known);

        // The activity covers no time at the first read and after a compaction.
        let continues_previous_read = activity.seconds > 0.0;
        if continues_previous_read {
            let new_write_calls = match (self.total_write_calls, total_write_calls) {
                (Some(before), Some(now)) => now.checked_sub(before),
                _ => None,
            };
            activity.traffic = self.cache_model.take_completed(main_loop, new_write_calls);
            self.cache_model.remove_closed(open_logs.as_ref());
        } else {
            let initially_pending = match main_loop {
                MainLoop::Busy => known.last_commit_traffic(cache_limit(context)),
                MainLoop::Idle => JobLogTraffic::default(),
            };
            self.cache_model = LogCache::new(open_logs.as_ref(), initially_pending);
        }

        self.total_write_calls = total_write_calls;
        activity.held_open = open_logs.map(|logs| logs.len());
    }

    /// Lists the job logs that the schedd has open, if its descriptors can be read.
    fn open_job_logs(&self, context: &Context, known: &KnownQueue) -> Option<HashSet<Arc<str>>> {
        let descriptors = context.descriptors.as_ref().ok()?;
        let mut logs = HashSet::new();
        for file in &descriptors.files {
            let path = file.path.to_string_lossy();
            if file.appends && self.is_job_log(&path, known) {
                logs.insert(Arc::from(path));
            }
        }
        Some(logs)
    }

    /// Tells whether a file that the schedd appends to is a job log. It is, unless it is one of the
    /// schedd's own files, or is in one of the schedd's directories and no job names it.
    fn is_job_log(&self, real_path: &str, known: &KnownQueue) -> bool {
        let layout = &self.resolver.layout;
        if layout.file_class(real_path).is_some() {
            return false;
        }
        known.is_job_log(real_path) || layout.dir_class(real_path).is_none()
    }

    fn count_jobs(&self, known: &mut KnownQueue, writeback_delay: f64) -> JobCounts {
        let now = self.last_read_time;
        let created = self.file.created;
        JobCounts {
            jobs: known.jobs.count(),
            recent_jobs: known.jobs.submitted_since(now - writeback_delay),
            recently_compacted: created.is_none_or(|created| now - created < writeback_delay),
            largest_owner: known.jobs.largest_owner(),
            breakdown: Some(JobBreakdown::of(&mut known.jobs)),
        }
    }
}

fn count_submits_and_edits(
    commit: &QueueCommit,
    known: &mut KnownQueue,
    activity: &mut QueueActivity,
) {
    for submit in &commit.submits {
        activity.submits += 1;
        if submit.is_parallel {
            activity.parallel_submits += 1;
        }
        if let Some(owner) = &submit.owner {
            let by_owner = &mut activity.submits_by_owner;
            *by_owner.entry(owner.to_string()).or_default() += 1;
        }
        if let Some(dag) = submit.dag {
            *known.dag_submits.entry(dag).or_default() += 1;
        }
    }

    if commit.is_edit
        && let Some(edits) = &mut activity.edits
    {
        *edits += 1;
    }
}

/// Tells whether it is worth reading a large queue log from its start, to count the jobs.
///
/// A brief run needs that count only if jobs are at risk, or if an owner could be near the limit.
fn needs_whole_log(context: &Context) -> bool {
    let is_fsync_off = context.knob_values.flag(knob::CONDOR_FSYNC) == Some(false);
    let are_jobs_at_risk = is_fsync_off || is_queue_log_in_memory(&context.sample);
    context.pace != Pace::Brief || are_jobs_at_risk || could_owner_be_near_limit(context)
}

fn is_queue_log_in_memory(sample: &Sample) -> bool {
    sample
        .places
        .iter()
        .filter(|place| place.class == Class::QueueLog)
        .filter_map(|place| place.volume.as_ref().ok())
        .any(|volume| volume.mount.is_in_memory())
}

fn could_owner_be_near_limit(context: &Context) -> bool {
    let Some(limit) = context.knob_values.number(knob::MAX_JOBS_PER_OWNER) else {
        return false;
    };
    // The schedd's count of queued jobs lags, so the submits of the last minutes are added to it.
    let jobs = match &context.sample.counters {
        Some(counters) => {
            counters.queued.unwrap_or(0.0) + counters.recently_submitted.unwrap_or(0.0)
        }
        None => 0.0,
    };
    jobs >= NEAR_OWNER_LIMIT * limit
}

/// Returns the number of job logs that the schedd may keep open.
fn cache_limit(context: &Context) -> usize {
    let limit = context.knob_values.number(knob::USERLOG_FILE_CACHE_MAX);
    limit.unwrap_or(0.0) as usize
}

fn creation_time(file: &Path) -> Option<f64> {
    let created = file.metadata().ok()?.created().ok()?;
    Some(WallTime::from(created).on_our_clock())
}

/// Words the reason why the queue log could not be read.
fn read_failure(queue_log: &Path, error: &io::Error) -> String {
    if error.kind() == io::ErrorKind::PermissionDenied {
        let refusal = host::missing_privilege_reason("CAP_DAC_OVERRIDE");
        format!("{refusal}, to read the queue log")
    } else {
        format!("cannot read {}: {error}", queue_log.display())
    }
}
