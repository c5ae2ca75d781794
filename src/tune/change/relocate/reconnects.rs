//! Counting the jobs that have reconnected to their schedd after a restart.
//!
//! ShadowLog shows each reconnect at once. The schedd's own counters of reconnects lag by minutes.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use serde::Serialize;

use crate::os::progress::Progress;
use crate::os::tail::Tail;
use crate::os::units::count;

/// How long to wait for the jobs. A shadow's first try often comes too early. It tries again after
/// 8 s, and after 16 s more.
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// What became of the jobs that were running when the schedd was restarted.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Reconnects {
    Counted {
        reconnected: usize,
        failed: usize,
        /// The jobs that ShadowLog has no result for yet.
        waiting: usize,
    },
    Unknown {
        reason: String,
    },
}

/// Follows ShadowLog across a restart of the schedd.
pub struct ReconnectWatch {
    shadow_log: PathBuf,
    tail: Tail,
    /// The jobs without a result yet, as `CLUSTER.PROC`.
    waiting: BTreeSet<String>,
    reconnected: usize,
    failed: usize,
}

impl ReconnectWatch {
    /// Notes where ShadowLog ends now, so that no earlier line counts. Call this before the schedd
    /// is stopped.
    pub fn begin(shadow_log: PathBuf, running_jobs: BTreeSet<String>) -> Self {
        let mut tail = Tail::default();
        // If the log is missing now, all of it will be new.
        let _ = tail.open(&shadow_log, 0);
        Self {
            shadow_log,
            tail,
            waiting: running_jobs,
            reconnected: 0,
            failed: 0,
        }
    }

    /// Waits until every job has a result, the timeout has passed, or the admin cancels the wait.
    pub fn finish(mut self, progress: &Progress) -> Reconnects {
        progress.say("Waiting for the running jobs to reconnect. Ctrl-C skips this");
        let started = Instant::now();
        let mut heartbeat = progress.heartbeat();
        loop {
            if let Err(error) = self.read_new_lines() {
                return Reconnects::Unknown {
                    reason: format!("cannot read {}: {error}", self.shadow_log.display()),
                };
            }

            let waiting = self.waiting.len();
            if waiting == 0 || started.elapsed() > RECONNECT_TIMEOUT || progress.is_cancelled() {
                return Reconnects::Counted {
                    reconnected: self.reconnected,
                    failed: self.failed,
                    waiting,
                };
            }
            heartbeat.say(|_| format!("Still waiting for {}", count(waiting, "job")));
            thread::sleep(POLL_INTERVAL);
        }
    }

    fn read_new_lines(&mut self) -> io::Result<()> {
        let new_text = self.tail.open(&self.shadow_log, u64::MAX)?;
        new_text.for_each_line(|line, _| {
            let counter = if line.contains("Reconnect SUCCESS") {
                &mut self.reconnected
            } else if line.contains("Reconnect FAILED") {
                &mut self.failed
            } else {
                return;
            };
            // The job's id is in parentheses. Other schedds' shadows may write to this log too.
            let was_waiting = line.split(['(', ')']).any(|part| self.waiting.remove(part));
            if was_waiting {
                *counter += 1;
            }
        })
    }
}

impl fmt::Display for Reconnects {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown { reason } => write!(
                out,
                "It is not known whether the running jobs reconnected: {reason}."
            ),
            Self::Counted {
                reconnected,
                failed,
                waiting,
            } => {
                let all_jobs = count(reconnected + failed + waiting, "running job");
                write!(out, "{reconnected} of {all_jobs} reconnected.")?;
                if *failed > 0 {
                    write!(
                        out,
                        " {failed} could not, and will start over. ShadowLog says why."
                    )?;
                }
                if *waiting > 0 {
                    write!(
                        out,
                        " ShadowLog has no result for {} yet. A shadow keeps trying until its \
                         job's lease ends.",
                        count(*waiting, "job")
                    )?;
                }
                Ok(())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn log_line(job: &str, result: &str) -> String {
        format!("12/26/26 19:34:20 ({job}) (29579): Reconnect {result}: why\n")
    }

    #[test]
    fn only_new_lines_about_the_watched_jobs_count() {
        let directory = tempfile::tempdir().unwrap();
        let log = directory.path().join("ShadowLog");
        let earlier = log_line("1.2", "SUCCESS");
        fs::write(&log, &earlier).unwrap();
        let running_jobs = BTreeSet::from(["1.0", "1.1", "1.2"].map(str::to_owned));
        let watch = ReconnectWatch::begin(log.clone(), running_jobs);

        let later = [
            log_line("1.0", "SUCCESS"),
            log_line("1.0", "SUCCESS"),
            log_line("7.0", "SUCCESS"),
            log_line("1.1", "FAILED"),
        ];
        fs::write(&log, earlier + &later.concat()).unwrap();
        let progress = Progress::new(|_, _| ());
        progress.cancel();

        let shown = watch.finish(&progress).to_string();
        assert!(
            shown.starts_with("1 of 3 running jobs reconnected. 1 could not"),
            "{shown}"
        );
        assert!(shown.contains("no result for 1 job yet"), "{shown}");
    }
}
