//! Whether the jobs that ran before a restart have found their schedd again.
//!
//! Their shadows' log says so at once. The schedd's own counters of reconnects lag by minutes.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use serde::Serialize;

use crate::os::progress::Progress;
use crate::os::tail::Tail;
use crate::os::units::count;

/// A shadow's first try often comes too early. It tries again after 8 s, and after 16 more.
const WATCH_FOR: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Reconnects {
    Counted {
        reconnected: usize,
        failed: usize,
        waiting: usize,
    },
    Unknown {
        reason: String,
    },
}

pub struct ReconnectWatch {
    log: PathBuf,
    tail: Tail,
    /// As `CLUSTER.JOB`.
    waiting: BTreeSet<String>,
    reconnected: usize,
    failed: usize,
}

impl ReconnectWatch {
    /// Before the stop, so that no earlier line counts.
    pub fn begin(shadow_log: PathBuf, running: BTreeSet<String>) -> Self {
        let mut tail = Tail::default();
        // If the log is missing now, all of it will be new.
        let _ = tail.open(&shadow_log, 0);
        Self {
            log: shadow_log,
            tail,
            waiting: running,
            reconnected: 0,
            failed: 0,
        }
    }

    pub fn finish(mut self, progress: &Progress) -> Reconnects {
        progress.say("Waiting for the running jobs to reconnect. Ctrl-C skips this");
        let started = Instant::now();
        let mut heartbeat = progress.heartbeat();
        loop {
            if let Err(error) = self.read_on() {
                return Reconnects::Unknown {
                    reason: format!("cannot read {}: {error}", self.log.display()),
                };
            }
            let waiting = self.waiting.len();
            if waiting == 0 || started.elapsed() > WATCH_FOR || progress.is_cancelled() {
                return Reconnects::Counted {
                    reconnected: self.reconnected,
                    failed: self.failed,
                    waiting,
                };
            }
            heartbeat.say(|_| format!("Still waiting for {}", count(waiting, "job")));
            thread::sleep(Duration::from_millis(200));
        }
    }

    fn read_on(&mut self) -> io::Result<()> {
        self.tail.open(&self.log, u64::MAX)?.lines(|line, _| {
            let tally = if line.contains("Reconnect SUCCESS") {
                &mut self.reconnected
            } else if line.contains("Reconnect FAILED") {
                &mut self.failed
            } else {
                return;
            };
            // Other schedds' shadows may write here too.
            if line.split(['(', ')']).any(|part| self.waiting.remove(part)) {
                *tally += 1;
            }
        })
    }
}

impl fmt::Display for Reconnects {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (reconnected, failed, waiting) = match self {
            Self::Unknown { reason } => {
                return write!(
                    out,
                    "It is not known whether the running jobs reconnected: {reason}."
                );
            }
            Self::Counted {
                reconnected,
                failed,
                waiting,
            } => (*reconnected, *failed, *waiting),
        };
        write!(
            out,
            "{reconnected} of {} reconnected.",
            count(reconnected + failed + waiting, "running job")
        )?;
        if failed > 0 {
            write!(
                out,
                " {failed} could not, and will start over; ShadowLog says why."
            )?;
        }
        if waiting > 0 {
            write!(
                out,
                " ShadowLog has no word of {waiting} yet; shadows keep trying until the job's \
                 lease ends."
            )?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_new_lines_about_our_jobs_count() {
        let folder = tempfile::tempdir().unwrap();
        let log = folder.path().join("ShadowLog");
        let line =
            |job, fate| format!("12/26/26 19:34:20 ({job}) (29579): Reconnect {fate}: why\n");
        let earlier = line("1.2", "SUCCESS");
        std::fs::write(&log, &earlier).unwrap();
        let watch =
            ReconnectWatch::begin(log.clone(), ["1.0", "1.1", "1.2"].map(str::to_owned).into());
        let later = [
            line("1.0", "SUCCESS"),
            line("1.0", "SUCCESS"),
            line("7.0", "SUCCESS"),
            line("1.1", "FAILED"),
        ];
        std::fs::write(&log, earlier + &later.concat()).unwrap();
        let progress = Progress::new(|_, _| ());
        progress.cancel();
        let told = watch.finish(&progress).to_string();
        assert!(
            told.starts_with("1 of 3 running jobs reconnected. 1 could not")
                && told.contains("of 1 yet"),
            "{told}"
        );
    }
}
