//! Classifying a wait for a file: what the file is to the schedd, whose it is, and which mount it
//! is on.

use std::collections::HashMap;

use super::Wait;
use super::observed::CloseClues;
use crate::measure::sample::known_queue::{JobLog, KnownQueue};
use crate::measure::sample::path_resolver::PathResolver;
use crate::measure::sample::{Cause, Class};
use crate::os::host::call::Call;
use crate::os::host::syscall::FileCall;

/// The classes that are seldom what the schedd closes, because it keeps their files open.
const KEPT_OPEN: [Class; 2] = [Class::QueueLog, Class::Spool];

/// A function that returns the name of a user id.
pub type UserNameLookup<'a> = &'a dyn Fn(u32) -> String;

/// Classifies the calls on files for one sample.
pub struct FileClassifier<'a> {
    resolver: &'a mut PathResolver,
    /// What is known of the queue, or `None` while the queue log is being read.
    queue: Option<&'a KnownQueue>,
    user_name: UserNameLookup<'a>,
    /// The time of the calls that were classified so far, by mount point. It shows which mounts are
    /// slow.
    seconds_by_mount: HashMap<Option<String>, f64>,
}

impl<'a> FileClassifier<'a> {
    pub fn new(
        resolver: &'a mut PathResolver,
        queue: Option<&'a KnownQueue>,
        user_name: UserNameLookup<'a>,
    ) -> Self {
        Self {
            resolver,
            queue,
            user_name,
            seconds_by_mount: HashMap::new(),
        }
    }

    /// Gives a wait the real path of `path`, and that file's mount point.
    pub fn set_file(&mut self, wait: &mut Wait, path: &str) {
        let real_path = self.resolver.real_path(path);
        wait.mount = self.resolver.mount_point_of(&real_path);
        wait.path = Some(real_path);
    }

    /// Describes a call on a known file, and notes that `seconds` were spent on its mount.
    pub fn classify(&mut self, call: &FileCall, seconds: f64) -> Wait {
        let wait = self.describe(call);
        *self.seconds_by_mount.entry(wait.mount.clone()).or_default() += seconds;
        wait
    }

    /// Guesses which files the schedd was closing, and gives each its share of the time.
    ///
    /// The kernel stack shows the type of the filesystem. On such a mount, the file is the one of
    /// the previous call, or a log of the jobs that the schedd has just committed, or one of the
    /// schedd's own files.
    pub fn classify_close(&mut self, clues: &CloseClues) -> Vec<(Wait, f64)> {
        let previous_file = self.previous_file(clues);
        let job_logs = self.committed_job_logs(clues);
        if let Some(previous_file) = previous_file
            && !is_outdated(&previous_file, &job_logs)
        {
            return vec![(previous_file, 1.0)];
        }

        if let Some(own_file) = self.own_file(clues)
            && self.is_on_slower_mount(&own_file, &job_logs)
        {
            return vec![(own_file, 1.0)];
        }

        if job_logs.is_empty() {
            return vec![(Wait::new(Class::Other, Call::Close), 1.0)];
        }
        job_logs
    }

    fn describe(&mut self, call: &FileCall) -> Wait {
        let real_path = self.resolver.real_path(&call.path);
        let mut wait = match self.resolver.layout.file_class(&real_path) {
            Some(class) => Wait::new(class, call.call),
            None => self.describe_unlisted_file(call, &real_path),
        };
        wait.mount = self.resolver.mount_point_of(&real_path);
        wait.path = Some(real_path);
        wait
    }

    /// Finds the class and the owner of a file that no knob names.
    fn describe_unlisted_file(&self, call: &FileCall, real_path: &str) -> Wait {
        let dir_class = self.resolver.layout.dir_class(real_path);
        let is_known_log = self.queue.is_some_and(|queue| queue.is_job_log(real_path));
        // The queue log may not have the job yet. Only logs are appended to.
        let is_not_the_schedds = call.as_user.is_some() || dir_class.is_none();
        let looks_like_job_log = call.appends && is_not_the_schedds;

        let log_owner = self.queue.and_then(|queue| queue.owner_of_log(real_path));
        let owner = log_owner.or_else(|| call.as_user.map(self.user_name));

        let wait = if is_known_log || looks_like_job_log {
            Wait::new(Class::JobLog, call.call)
        } else if let Some(class) = dir_class {
            Wait::new(class, call.call)
        } else if owner.is_some() {
            Wait::caused_by(Cause::UserFiles, Class::Other, call.call)
        } else {
            Wait::caused_by(Cause::OtherFiles, Class::Other, call.call)
        };
        Wait { owner, ..wait }
    }

    /// Describes a close of the file of the previous call, if that file fits the clues.
    fn previous_file(&mut self, clues: &CloseClues) -> Option<Wait> {
        let close = FileCall {
            call: Call::Close,
            ..clues.previous_call.clone()?
        };
        let wait = self.describe(&close);
        if wait.class == Class::QueueLog || !self.fits_clues(&wait, clues) {
            return None;
        }
        Some(wait)
    }

    /// Finds the likeliest recent commit with job logs that fit the clues. It returns those logs,
    /// each with its share of their events.
    fn committed_job_logs(&mut self, clues: &CloseClues) -> Vec<(Wait, f64)> {
        let Some(queue) = self.queue else {
            return Vec::new();
        };

        let offset = clues.queue_log_offset.unwrap_or(u64::MAX);
        for logs in queue.logs_near(offset) {
            let fitting = self.fitting_job_logs(logs, clues);
            let total_events: f64 = fitting.iter().map(|(_, events)| events).sum();
            if total_events > 0.0 {
                return fitting
                    .into_iter()
                    .map(|(wait, events)| (wait, events / total_events))
                    .collect();
            }
        }
        Vec::new()
    }

    /// Describes a close of each of the job logs that fit the clues, with the log's number of
    /// events.
    fn fitting_job_logs(&mut self, logs: &[JobLog], clues: &CloseClues) -> Vec<(Wait, f64)> {
        let mut fitting = Vec::new();
        for log in logs {
            let mut wait = Wait::new(Class::JobLog, Call::Close);
            wait.owner = log.owner.as_deref().map(str::to_owned);
            self.set_file(&mut wait, &log.path);
            if self.fits_clues(&wait, clues) {
                fitting.push((wait, log.events as f64));
            }
        }
        fitting
    }

    /// Describes a close of the first of the schedd's own files that fits the clues. It returns
    /// `None` if files of several classes fit.
    fn own_file(&self, clues: &CloseClues) -> Option<Wait> {
        let mut fitting = Vec::new();
        for (class, path) in self.resolver.layout.all() {
            if KEPT_OPEN.contains(class) {
                continue;
            }
            let wait = Wait {
                path: Some(path.to_string_lossy().into_owned()),
                mount: self.resolver.mount_point_of(path),
                ..Wait::new(*class, Call::Close)
            };
            if self.fits_clues(&wait, clues) {
                fitting.push(wait);
            }
        }

        let first = fitting.first()?;
        if fitting.iter().any(|wait| wait.class != first.class) {
            return None;
        }
        Some(first.clone())
    }

    /// Tells whether a file's mount is of the type that the kernel stack shows. Without a usable
    /// stack, any mount that has a server fits.
    fn fits_clues(&self, wait: &Wait, clues: &CloseClues) -> bool {
        let Some(point) = &wait.mount else {
            return false;
        };
        let Some(mount) = self.resolver.mount_of(point) else {
            return false;
        };

        // The stack is empty where the kernel hides it, and is that of another call if the close
        // had just ended.
        let stack = &clues.kernel_stack;
        let is_stack_of_close = stack.contains("close") || stack.contains("fput");
        if is_stack_of_close {
            mount.appears_in(stack)
        } else {
            mount.has_a_server()
        }
    }

    /// Tells whether more time was spent on the mount of `file` than on the mount of any of
    /// `job_logs`.
    fn is_on_slower_mount(&self, file: &Wait, job_logs: &[(Wait, f64)]) -> bool {
        let seconds = self.seconds_on_mount_of(file);
        job_logs
            .iter()
            .all(|(log, _)| self.seconds_on_mount_of(log) < seconds)
    }

    fn seconds_on_mount_of(&self, wait: &Wait) -> f64 {
        self.seconds_by_mount
            .get(&wait.mount)
            .copied()
            .unwrap_or(0.0)
    }
}

/// Tells whether the file of the previous call is a job log that the current commit does not have.
/// A busy schedd may have gone on to other jobs between two looks.
fn is_outdated(previous_file: &Wait, committed_logs: &[(Wait, f64)]) -> bool {
    if previous_file.class != Class::JobLog || committed_logs.is_empty() {
        return false;
    }
    committed_logs
        .iter()
        .all(|(log, _)| log.path != previous_file.path)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::htcondor::config::testing::{OLD, knob_values};
    use crate::measure::sample::Sample;
    use crate::os::host::mounts::{Mount, Mounts};

    fn mount(point: &str, fs_type: &str) -> Mount {
        Mount {
            point: point.into(),
            fs_type: fs_type.into(),
            ..Mount::default()
        }
    }

    /// Makes a resolver for a host with a local root, and with NFS on /nfs and /nas.
    fn resolver(config: &str) -> PathResolver {
        let mounts = vec![
            mount("/", "xfs"),
            mount("/nfs", "nfs4"),
            mount("/nas", "nfs4"),
        ];
        let mut resolver = PathResolver::default();
        resolver.refresh(
            &knob_values(OLD, config),
            &Arc::new(Mounts::from(mounts)),
            &Sample::default(),
        );
        resolver
    }

    /// Makes a queue with one submit for each owner and log. They end at the offsets 100, 200 and
    /// so on.
    fn queue(submits: &[(&str, &str)]) -> KnownQueue {
        let mut queue = KnownQueue::default();
        for (cluster, (owner, log)) in (1..).zip(submits) {
            let lines = [
                "105 ".to_owned(),
                format!("101 0{cluster}.-1 Job"),
                format!("103 0{cluster}.-1 Owner \"{owner}\""),
                format!("103 0{cluster}.-1 UserLog \"{log}\""),
                format!("101 {cluster}.0 Job"),
                "106 ".to_owned(),
            ];
            for line in lines {
                queue.add_line(&line, cluster * 100);
            }
        }
        queue
    }

    fn open_as_user(path: &str) -> FileCall {
        FileCall {
            call: Call::Open,
            path: path.to_owned(),
            as_user: Some(1000),
            appends: false,
        }
    }

    fn append_as_user(path: &str) -> FileCall {
        FileCall {
            appends: true,
            ..open_as_user(path)
        }
    }

    fn close_on_nfs(queue_log_offset: u64, previous_call: Option<FileCall>) -> CloseClues {
        CloseClues {
            kernel_stack: "nfs4_do_close [nfsv4] __fput __x64_sys_close".to_owned(),
            previous_call,
            queue_log_offset: Some(queue_log_offset),
        }
    }

    #[test]
    fn a_proxy_is_no_job_log_and_a_job_log_in_the_spool_is_one() {
        let mut resolver = resolver("");
        let mut files = FileClassifier::new(&mut resolver, None, &|_| "ada".to_owned());

        let proxy = files.describe(&open_as_user("/nfs/ada/x509up_u1000"));
        assert_eq!(proxy.cause(), Cause::UserFiles);
        assert_eq!(proxy.owner.as_deref(), Some("ada"));

        let spooled_log = files.describe(&append_as_user("/srv/spool/1/0/job.log"));
        assert_eq!(spooled_log.cause(), Cause::JobLogs);

        let spooled_input = files.describe(&open_as_user("/srv/spool/1/0/input"));
        assert_eq!(spooled_input.cause(), Cause::Spool);
    }

    #[test]
    fn a_close_belongs_to_the_last_committed_log_on_that_kind_of_mount() {
        let queue = queue(&[
            ("ada", "/nfs/ada/log"),
            ("ben", "/nas/ben/log"),
            ("cy", "/local/cy/log"),
        ]);
        let mut resolver = resolver("");
        let mut files = FileClassifier::new(&mut resolver, Some(&queue), &|_| "someone".to_owned());
        let mut owner = |offset, previous_call| {
            let clues = close_on_nfs(offset, previous_call);
            let (wait, _) = files.classify_close(&clues).remove(0);
            wait.owner.unwrap()
        };

        assert_eq!(owner(150, None), "ada");
        assert_eq!(owner(200, Some(append_as_user("/nfs/ada/log"))), "ben");
        assert_eq!(owner(300, Some(append_as_user("/local/cy/log"))), "ben");
    }

    #[test]
    fn a_close_with_no_job_log_on_such_a_mount_is_the_schedds_own() {
        let queue = queue(&[("cy", "/local/cy/log")]);
        let mut resolver = resolver("PER_JOB_HISTORY_DIR = /nas/history");
        let mut files = FileClassifier::new(&mut resolver, Some(&queue), &|_| "someone".to_owned());

        let (wait, _) = files.classify_close(&close_on_nfs(100, None)).remove(0);
        assert_eq!(wait.path.as_deref(), Some("/nas/history"));
    }
}
