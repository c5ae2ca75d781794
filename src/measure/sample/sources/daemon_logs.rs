//! The schedd's and the shadows' own logs.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::htcondor::{daemon_log, knob};
use crate::measure::sample::context::Context;
use crate::measure::sample::layout::Paths;
use crate::measure::sample::redact::{REMOVED, blank_reason};
use crate::measure::sample::source::Source;
use crate::measure::sample::{Class, Notice, NoticeKind, Redactor, Sample};
use crate::os;
use crate::os::host::Fact;
use crate::os::tail::Tail;
use crate::os::text;
use crate::os::units::KIB;

const BACKLOG: u64 = 64 * KIB;
/// Seconds. Older errors in the backlog are over.
const ERRORS_MATTER_FOR: f64 = 300.0;
const NOTICES_PER_SAMPLE: usize = 10;
const ERRORS_PER_SAMPLE: usize = 20;
const MAX_ERROR_KINDS: usize = 1000;
const MAX_LINE: usize = 300;

const ERROR_WORDS: [&str; 6] = [
    "ERROR",
    "errno",
    "ailed",
    "DENIED",
    "Unable to",
    "Permission denied",
];
/// These have one of those words, and come at every start.
const NO_ERRORS: [&str; 2] = ["Daemon Log is logging:", " 0 failed to load"];

fn is_an_error(line: &str) -> bool {
    ERROR_WORDS.iter().any(|word| line.contains(word))
        && !NO_ERRORS.iter().any(|words| line.contains(words))
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LogActivity {
    /// Zero on a first look, and after a rotation.
    pub seconds: f64,
    pub lines: u64,
    pub bytes: u64,
    /// Unknown without root.
    pub kept_open: Option<bool>,
    /// These two show only at D_FULLDEBUG.
    pub cache_lookups: u64,
    pub cache_hits: u64,
}

/// Lines about one owner that say the same but for their numbers and paths.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogError {
    /// `SchedLog` or `ShadowLog`.
    pub log: String,
    /// The words that they share.
    pub kind: String,
    pub count: u64,
    pub first: f64,
    pub last: f64,
    /// Of the last line.
    pub message: String,
    pub path: Option<String>,
    pub owner: Option<String>,
}

#[derive(Default)]
pub struct DaemonLogs {
    schedd: Tail,
    shadow: Tail,
    looked: f64,
    paths: Paths,
}

pub struct Found {
    activity: Fact<LogActivity>,
    notices: Vec<Notice>,
    errors: Vec<LogError>,
}

/// Picks the notices and errors out of lines.
struct Sieve<'a> {
    owner_of: &'a mut dyn FnMut(&str, Option<&str>) -> Option<String>,
    notices: Vec<Notice>,
    errors: HashMap<(&'static str, String, Option<String>), LogError>,
}

impl Source for DaemonLogs {
    type Part = Found;

    fn read(&mut self, context: &Context) -> Fact<Found> {
        let mut paths = std::mem::take(&mut self.paths);
        paths.refresh(context);
        let kept_open = context.descriptors.as_ref().ok().map(|open| {
            open.files.iter().any(|file| {
                paths.layout.file_class(&file.path.to_string_lossy()) == Some(Class::DaemonLog)
            })
        });
        let mut owner_of = |line: &str, path: Option<&str>| {
            let real = path.map(|path| paths.real(path));
            let queue = context.queue.try_lock().ok()?;
            let by_job =
                daemon_log::cluster_in(line).and_then(|cluster| queue.jobs.owner_of(cluster));
            by_job
                .map(str::to_owned)
                .or_else(|| queue.owner_of_log(&real?))
        };
        let mut sieve = Sieve {
            owner_of: &mut owner_of,
            notices: Vec::new(),
            errors: HashMap::new(),
        };
        let activity = match context.knob_values.path(knob::SCHEDD_LOG) {
            Some(log) if log.is_absolute() => self
                .read_schedd_log(&log, &mut sieve)
                .map(|activity| LogActivity {
                    kept_open,
                    ..activity
                })
                .map_err(|error| format!("cannot read {}: {error}", log.display())),
            _ => Err("SCHEDD_LOG names no file".to_owned()),
        };
        // There is no shadow log until a job has run.
        if let Some(Ok(unread)) = context
            .knob_values
            .path(knob::SHADOW_LOG)
            .map(|log| self.shadow.open(&log, BACKLOG))
        {
            let is_backlog = unread.is_backlog;
            let _ = unread.lines(|line, _| sieve.take("ShadowLog", line, is_backlog));
        }
        let mut errors: Vec<LogError> = sieve.errors.into_values().collect();
        errors.sort_by_key(|error| std::cmp::Reverse(error.count));
        errors.truncate(ERRORS_PER_SAMPLE);
        let found = Found {
            activity,
            notices: sieve.notices,
            errors,
        };
        self.paths = paths;
        Ok(found)
    }

    fn store(found: Fact<Found>, sample: &mut Sample) {
        match found {
            Ok(found) => {
                sample.daemon_log = found.activity;
                sample.notices = found.notices;
                sample.errors = found.errors;
            }
            Err(reason) => sample.daemon_log = Err(reason),
        }
    }

    fn redact(sample: &mut Sample, redactor: &mut Redactor) {
        blank_reason(&mut sample.daemon_log);
        for notice in &mut sample.notices {
            notice.line = REMOVED.to_owned();
        }
        for error in &mut sample.errors {
            error.kind = redactor.path_text(&error.kind);
            error.message = REMOVED.to_owned();
            redactor.optional_path(&mut error.path);
            redactor.optional_user(&mut error.owner);
        }
    }
}

impl DaemonLogs {
    fn read_schedd_log(&mut self, log: &Path, sieve: &mut Sieve) -> io::Result<LogActivity> {
        let unread = self.schedd.open(log, BACKLOG)?;
        let now = os::now();
        let is_backlog = unread.is_backlog;
        let mut activity = LogActivity {
            seconds: now - self.looked,
            bytes: unread.bytes,
            ..LogActivity::default()
        };
        self.looked = now;
        unread.lines(|line, _| {
            activity.lines += 1;
            if !line.contains("/dev/null") {
                activity.cache_lookups += u64::from(line.contains("looking up log file"));
                activity.cache_hits += u64::from(line.contains("in cache, re-using"));
            }
            sieve.take("SchedLog", line, is_backlog);
        })?;
        Ok(if is_backlog {
            LogActivity::default()
        } else {
            activity
        })
    }
}

impl Sieve<'_> {
    fn take(&mut self, log: &'static str, line: &str, is_backlog: bool) {
        let meaning = NoticeKind::of_line(line);
        let is_error = is_an_error(line) && meaning != Some(NoticeKind::SubmitRefused);
        if meaning.is_none() && !is_error {
            return;
        }
        // A line that was not there at the last look is new, whatever its own time stamp looks
        // like.
        let time = if is_backlog {
            daemon_log::time_of(line)
        } else {
            Some(os::now())
        };
        if let Some(meaning) = meaning {
            if self.notices.len() == NOTICES_PER_SAMPLE {
                self.notices.remove(0);
            }
            self.notices.push(Notice {
                meaning,
                line: shortened(line),
                time,
            });
        }
        if is_error && let Some(time) = time.filter(|time| os::now() - time < ERRORS_MATTER_FOR) {
            self.note_error(log, line, time);
        }
    }

    fn note_error(&mut self, log: &'static str, line: &str, time: f64) {
        if self.errors.len() >= MAX_ERROR_KINDS {
            return;
        }
        let message = daemon_log::message(line);
        let path = daemon_log::path_in(message);
        let owner = (self.owner_of)(line, path);
        let words = message
            .split(' ')
            .filter(|word| !word.contains(|next: char| next == '/' || next.is_numeric()));
        let kind = shortened(&words.collect::<Vec<_>>().join(" "));
        let mut error = LogError {
            log: log.to_owned(),
            kind: kind.clone(),
            count: 1,
            first: time,
            last: time,
            message: shortened(message),
            path: path.map(str::to_owned),
            owner: owner.clone(),
        };
        let key = (log, kind, owner);
        if let Some(earlier) = self.errors.get(&key) {
            error.count += earlier.count;
            error.first = earlier.first;
        }
        self.errors.insert(key, error);
    }
}

fn shortened(line: &str) -> String {
    let start: String = line.chars().take(MAX_LINE).collect();
    text::printable(&start).into_owned()
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Write;

    use super::*;

    #[test]
    fn old_lines_keep_their_time_and_only_new_ones_count() {
        let folder = tempfile::tempdir().unwrap();
        let log = folder.path().join("SchedLog");
        fs::write(
            &log,
            "01/02/20 03:04:05 (pid:1) WriteUserLog: failed to open file /old \x1b[2J\n",
        )
        .unwrap();
        let mut logs = DaemonLogs::default();
        let mut owner_of = |_: &str, _: Option<&str>| None;
        let mut sieve = Sieve {
            owner_of: &mut owner_of,
            notices: Vec::new(),
            errors: HashMap::new(),
        };
        assert_eq!(
            logs.read_schedd_log(&log, &mut sieve).unwrap(),
            LogActivity::default()
        );
        assert!(os::now() - sieve.notices[0].time.unwrap() > 86_400.0);
        assert!(!sieve.notices[0].line.contains('\x1b'));
        assert!(sieve.errors.is_empty());

        let new =
            b"(pid:1) open of /a/1 failed: errno 13\n(pid:1) all is well\n(pid:1) open of /a/2 failed: errno 13\n";
        fs::OpenOptions::new()
            .append(true)
            .open(&log)
            .unwrap()
            .write_all(new)
            .unwrap();
        assert_eq!(logs.read_schedd_log(&log, &mut sieve).unwrap().lines, 3);
        let errors: Vec<_> = sieve
            .errors
            .values()
            .map(|error| (error.count, error.path.as_deref()))
            .collect();
        assert_eq!(errors, [(2, Some("/a/2"))]);
    }
}
