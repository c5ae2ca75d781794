//! What a file is to the schedd, whose it is, and which mount it is on.

use std::collections::HashMap;
use std::path::PathBuf;

use super::Wait;
use super::profiler::Close;
use crate::measure::sample::known_queue::KnownQueue;
use crate::measure::sample::layout::Paths;
use crate::measure::sample::{Cause, Class};
use crate::os::host::call::Call;
use crate::os::host::mounts::Mount;
use crate::os::host::syscall::FileCall;

/// The schedd keeps these open, so they are seldom what it closes.
const KEPT_OPEN: [Class; 2] = [Class::QueueLog, Class::Spool];

pub struct FileClassifier<'a> {
    paths: &'a mut Paths,
    queue: Option<&'a KnownQueue>,
    name_of: &'a dyn Fn(u32) -> String,
    /// In calls whose file was known.
    seconds_by_mount: HashMap<Option<String>, f64>,
}

impl<'a> FileClassifier<'a> {
    pub fn new(
        paths: &'a mut Paths,
        queue: Option<&'a KnownQueue>,
        name_of: &'a dyn Fn(u32) -> String,
    ) -> Self {
        Self {
            paths,
            queue,
            name_of,
            seconds_by_mount: HashMap::new(),
        }
    }

    /// The path without links, and its mount point.
    pub fn locate(&mut self, path: &str) -> (Option<String>, Option<String>) {
        let real = self.paths.real(path);
        let mount = self
            .paths
            .mount_of(&real)
            .map(|mount| mount.point.to_string_lossy().into_owned());
        (Some(real), mount)
    }

    pub fn classify(&mut self, call: &FileCall, seconds: f64) -> Wait {
        let wait = self.describe(call);
        *self.seconds_by_mount.entry(wait.mount.clone()).or_default() += seconds;
        wait
    }

    fn describe(&mut self, call: &FileCall) -> Wait {
        let (path, mount) = self.locate(&call.path);
        let real = path.as_deref().unwrap_or_default();
        let layout = &self.paths.layout;
        let located = |wait| Wait {
            path: path.clone(),
            mount: mount.clone(),
            ..wait
        };
        if let Some(class) = layout.file_class(real) {
            return located(Wait::new(class, call.call));
        }
        let folder_class = layout.folder_class(real);
        let is_known_log = self.queue.is_some_and(|queue| queue.is_job_log(real));
        // The queue log may not have the job yet. Only logs are appended to.
        let looks_like_a_log = call.appends && (call.as_user.is_some() || folder_class.is_none());
        let owner = self
            .queue
            .and_then(|queue| queue.owner_of_log(real))
            .or_else(|| call.as_user.map(self.name_of));
        let wait = match folder_class {
            _ if is_known_log || looks_like_a_log => Wait::new(Class::JobLog, call.call),
            Some(class) => Wait::new(class, call.call),
            None if owner.is_some() => Wait::caused_by(Cause::UserFiles, Class::Other, call.call),
            None => Wait::caused_by(Cause::OtherFiles, Class::Other, call.call),
        };
        Wait {
            owner,
            ..located(wait)
        }
    }

    /// The files that the schedd can be closing, each with its part of the time.
    ///
    /// The kernel's stack tells the kind of file system. On such a mount it is the file of the call
    /// before, or a log of the jobs that the schedd has just committed, or one of its own files.
    pub fn classify_close(&mut self, close: &Close) -> Vec<(Wait, f64)> {
        let before = close.after.as_ref().map(|call| {
            self.describe(&FileCall {
                call: Call::Close,
                ..call.clone()
            })
        });
        let before = before.filter(|wait| self.fits(wait, close) && wait.class != Class::QueueLog);
        let logs = self.committed_logs(close);
        if let Some(before) = before {
            // A busy schedd may have gone on to other jobs unseen.
            let is_outdated = before.class == Class::JobLog
                && !logs.is_empty()
                && logs.iter().all(|(log, _)| log.path != before.path);
            if !is_outdated {
                return vec![(before, 1.0)];
            }
        }
        let own = self.own_file(close);
        let seconds_on = |wait: &Wait| {
            self.seconds_by_mount
                .get(&wait.mount)
                .copied()
                .unwrap_or(0.0)
        };
        match own {
            Some(own)
                if logs
                    .iter()
                    .all(|(log, _)| seconds_on(log) < seconds_on(&own)) =>
            {
                vec![(own, 1.0)]
            }
            _ if logs.is_empty() => vec![(Wait::new(Class::Other, Call::Close), 1.0)],
            _ => logs,
        }
    }

    fn fits(&self, wait: &Wait, close: &Close) -> bool {
        let mount: Option<&Mount> = wait
            .mount
            .as_ref()
            .and_then(|point| self.paths.mount_of(point));
        // The stack is empty where the kernel does not tell, and another's if the call had just
        // ended.
        let is_stack_known =
            close.kernel_stack.contains("close") || close.kernel_stack.contains("fput");
        mount.is_some_and(|mount| {
            if is_stack_known {
                mount.appears_in(&close.kernel_stack)
            } else {
                mount.has_a_server()
            }
        })
    }

    fn committed_logs(&mut self, close: &Close) -> Vec<(Wait, f64)> {
        let Some(queue) = self.queue else {
            return Vec::new();
        };
        for logs in queue.logs_near(close.queue_log_offset.unwrap_or(u64::MAX)) {
            let mut fitting = Vec::new();
            for log in logs {
                let (path, mount) = self.locate(&log.path);
                let owner = log.owner.as_deref().map(str::to_owned);
                let wait = Wait {
                    path,
                    mount,
                    owner,
                    ..Wait::new(Class::JobLog, Call::Close)
                };
                if self.fits(&wait, close) {
                    fitting.push((wait, log.events as f64));
                }
            }
            let events: f64 = fitting.iter().map(|(_, events)| events).sum();
            if events > 0.0 {
                return fitting
                    .into_iter()
                    .map(|(wait, own)| (wait, own / events))
                    .collect();
            }
        }
        Vec::new()
    }

    /// Only if those that fit are all of one class.
    fn own_file(&mut self, close: &Close) -> Option<Wait> {
        let own: Vec<(Class, PathBuf)> = self.paths.layout.all().cloned().collect();
        let mut fitting = Vec::new();
        for (class, path) in own
            .into_iter()
            .filter(|(class, _)| !KEPT_OPEN.contains(class))
        {
            let mount = self
                .paths
                .mount_of(&path)
                .map(|mount| mount.point.to_string_lossy().into_owned());
            let wait = Wait {
                path: Some(path.to_string_lossy().into_owned()),
                mount,
                ..Wait::new(class, Call::Close)
            };
            if self.fits(&wait, close) {
                fitting.push(wait);
            }
        }
        let first = fitting.first()?;
        fitting
            .iter()
            .all(|wait| wait.class == first.class)
            .then(|| first.clone())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::htcondor::config::testing::{OLD, knob_values};
    use crate::os::host::mounts::Mounts;

    const IN_NFS: &str = "nfs4_do_close [nfsv4] __fput __x64_sys_close";

    fn paths(config: &str) -> Paths {
        let mount = |(point, fs_type): (&str, &str)| Mount {
            point: point.into(),
            fs_type: fs_type.into(),
            ..Mount::default()
        };
        let mounts = [("/", "xfs"), ("/nfs", "nfs4"), ("/nas", "nfs4")].map(mount);
        Paths::new(
            &knob_values(OLD, config),
            Arc::new(Mounts::from(mounts.to_vec())),
        )
    }

    /// One submit for each owner and log, ending at the offsets 100, 200 and so on.
    fn queue(submits: &[(&str, &str)]) -> KnownQueue {
        let mut queue = KnownQueue::default();
        for (cluster, (owner, log)) in (1..).zip(submits) {
            let lines = format!(
                "105 |101 0{cluster}.-1 Job|103 0{cluster}.-1 Owner \"{owner}\"|103 0{cluster}.-1 \
                 UserLog \"{log}\"|101 {cluster}.0 Job|106 "
            );
            for line in lines.split('|') {
                queue.take(line, cluster * 100);
            }
        }
        queue
    }

    fn as_user(path: &str, appends: bool) -> FileCall {
        FileCall {
            call: Call::Open,
            path: path.to_owned(),
            as_user: Some(1000),
            appends,
        }
    }

    #[test]
    fn a_proxy_is_no_job_log_and_a_job_log_in_the_spool_is_one() {
        let mut paths = paths("");
        let mut files = FileClassifier::new(&mut paths, None, &|_| "ada".to_owned());
        let proxy = files.describe(&as_user("/nfs/ada/x509up_u1000", false));
        assert_eq!(
            (proxy.cause(), proxy.owner.as_deref()),
            (Cause::UserFiles, Some("ada"))
        );
        assert_eq!(
            files
                .describe(&as_user("/srv/spool/1/0/job.log", true))
                .cause(),
            Cause::JobLogs
        );
        assert_eq!(
            files
                .describe(&as_user("/srv/spool/1/0/input", false))
                .cause(),
            Cause::Spool
        );
    }

    #[test]
    fn a_close_belongs_to_the_last_committed_log_on_that_kind_of_mount() {
        let queue = queue(&[
            ("ada", "/nfs/ada/log"),
            ("ben", "/nas/ben/log"),
            ("cy", "/local/cy/log"),
        ]);
        let mut paths = paths("");
        let mut files = FileClassifier::new(&mut paths, Some(&queue), &|_| "someone".to_owned());
        let mut owner = |offset, after| {
            let close = Close {
                kernel_stack: IN_NFS.to_owned(),
                after,
                queue_log_offset: Some(offset),
            };
            files.classify_close(&close).remove(0).0.owner.unwrap()
        };
        assert_eq!(owner(150, None), "ada");
        assert_eq!(owner(200, Some(as_user("/nfs/ada/log", true))), "ben");
        assert_eq!(owner(300, Some(as_user("/local/cy/log", true))), "ben");
    }

    #[test]
    fn a_close_with_no_job_log_on_such_a_mount_is_the_schedds_own() {
        let queue = queue(&[("cy", "/local/cy/log")]);
        let mut paths = paths("PER_JOB_HISTORY_DIR = /nas/history");
        let mut files = FileClassifier::new(&mut paths, Some(&queue), &|_| "someone".to_owned());
        let close = Close {
            kernel_stack: IN_NFS.to_owned(),
            after: None,
            queue_log_offset: Some(100),
        };
        assert_eq!(
            files.classify_close(&close)[0].0.path.as_deref(),
            Some("/nas/history")
        );
    }
}
