//! SchedLog and ShadowLog: how much the schedd writes, and which notices and errors they contain.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::htcondor::{daemon_log, knob};
use crate::measure::sample::context::Context;
use crate::measure::sample::path_resolver::PathResolver;
use crate::measure::sample::placeholders::{Placeholders, REDACTED, redact_reason};
use crate::measure::sample::source::Source;
use crate::measure::sample::{Class, Notice, NoticeKind, Sample};
use crate::os;
use crate::os::host::Fact;
use crate::os::tail::Tail;
use crate::os::text;
use crate::os::units::KIB;

/// How much of the end of a log is read at first, and after a rotation.
const BACKLOG_BYTES: u64 = 64 * KIB;
/// An error in the backlog that is older than this is ignored.
const MAX_ERROR_AGE_SECONDS: f64 = 300.0;
const MAX_NOTICES_PER_SAMPLE: usize = 10;
const MAX_ERRORS_PER_SAMPLE: usize = 20;
/// With this many kinds of error in one read, further errors are not counted.
const MAX_ERROR_KINDS: usize = 1000;
const MAX_LINE_CHARS: usize = 300;

/// A line with one of these is an error. "ailed" matches both "Failed" and "failed".
const ERROR_FRAGMENTS: [&str; 6] = [
    "ERROR",
    "errno",
    "ailed",
    "DENIED",
    "Unable to",
    "Permission denied",
];
/// A line with one of these is not an error after all. A daemon writes them at every start.
const HARMLESS_FRAGMENTS: [&str; 2] = ["Daemon Log is logging:", " 0 failed to load"];

/// What the schedd wrote to SchedLog since the previous sample.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LogActivity {
    /// The time that the counts cover. It is zero at the first read, and after a rotation.
    pub seconds: f64,
    pub lines: u64,
    pub bytes: u64,
    /// Whether the schedd has its log open. That is unknown without root.
    pub kept_open: Option<bool>,
    /// The lookups in the cache of job logs. The schedd logs them only with `D_FULLDEBUG`.
    pub cache_lookups: u64,
    /// Those of the lookups that found the job log open.
    pub cache_hits: u64,
}

/// A group of error lines that are about the same owner, and differ only in numbers and paths.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogError {
    /// `SchedLog` or `ShadowLog`.
    pub log: String,
    /// The words that the lines share.
    pub kind: String,
    pub count: u64,
    /// The time of the first line.
    pub first: f64,
    /// The time of the last line.
    pub last: f64,
    /// The message of the last line.
    pub message: String,
    /// The path that the last line names.
    pub path: Option<String>,
    pub owner: Option<String>,
}

/// What the logs contribute to one sample.
pub struct DaemonLogsPart {
    activity: Fact<LogActivity>,
    notices: Vec<Notice>,
    errors: Vec<LogError>,
}

/// Follows SchedLog and ShadowLog.
#[derive(Default)]
pub struct DaemonLogSource {
    schedd_log: ScheddLogReader,
    shadow_log: Tail,
    resolver: PathResolver,
}

impl Source for DaemonLogSource {
    type Part = DaemonLogsPart;

    fn read(&mut self, context: &Context) -> Fact<DaemonLogsPart> {
        self.resolver
            .refresh(&context.knob_values, &context.mounts, &context.previous);
        let kept_open = is_schedd_log_open(context, &self.resolver);

        let mut owner_of =
            |line: &str, path: Option<&str>| find_owner(line, path, context, &mut self.resolver);
        let mut scanner = LineScanner::new(&mut owner_of);

        let mut activity = match context.knob_values.path(knob::SCHEDD_LOG) {
            Some(log) if log.is_absolute() => self
                .schedd_log
                .read(&log, &mut scanner)
                .map_err(|error| format!("cannot read {}: {error}", log.display())),
            _ => Err("SCHEDD_LOG is not the path of a file".to_owned()),
        };
        if let Ok(activity) = &mut activity {
            activity.kept_open = kept_open;
        }

        // Errors are ignored here, because there is no ShadowLog until a job has run.
        if let Some(log) = context.knob_values.path(knob::SHADOW_LOG)
            && let Ok(unread) = self.shadow_log.open(&log, BACKLOG_BYTES)
        {
            let is_backlog = unread.is_backlog;
            let _ = unread.for_each_line(|line, _| scanner.scan("ShadowLog", line, is_backlog));
        }

        let mut errors: Vec<LogError> = scanner.errors.into_values().collect();
        errors.sort_by_key(|error| Reverse(error.count));
        errors.truncate(MAX_ERRORS_PER_SAMPLE);
        Ok(DaemonLogsPart {
            activity,
            notices: scanner.notices,
            errors,
        })
    }

    fn store(part: Fact<DaemonLogsPart>, sample: &mut Sample) {
        match part {
            Ok(part) => {
                sample.daemon_log = part.activity;
                sample.notices = part.notices;
                sample.errors = part.errors;
            }
            Err(reason) => sample.daemon_log = Err(reason),
        }
    }

    fn redact(sample: &mut Sample, placeholders: &mut Placeholders) {
        redact_reason(&mut sample.daemon_log);
        for notice in &mut sample.notices {
            notice.line = REDACTED.to_owned();
        }
        for error in &mut sample.errors {
            error.kind = placeholders.path_text(&error.kind);
            error.message = REDACTED.to_owned();
            placeholders.redact_optional_path(&mut error.path);
            placeholders.redact_optional_user(&mut error.owner);
        }
    }
}

/// Tells whether the schedd has its own log open, if its descriptors can be read.
fn is_schedd_log_open(context: &Context, resolver: &PathResolver) -> Option<bool> {
    let descriptors = context.descriptors.as_ref().ok()?;
    let is_open = descriptors
        .files
        .iter()
        .filter_map(|file| resolver.layout.file_class(&file.path.to_string_lossy()))
        .any(|class| class == Class::DaemonLog);
    Some(is_open)
}

/// Finds the owner of the job that a line names or, failing that, the owner of the job log at
/// `path`.
fn find_owner(
    line: &str,
    path: Option<&str>,
    context: &Context,
    resolver: &mut PathResolver,
) -> Option<String> {
    let real_path = path.map(|path| resolver.real_path(path));
    let queue = context.known_queue.try_lock().ok()?;

    if let Some(cluster) = daemon_log::cluster_in(line)
        && let Some(owner) = queue.jobs.owner_of(cluster)
    {
        return Some(owner.to_owned());
    }
    queue.owner_of_log(&real_path?)
}

/// Follows SchedLog, and measures how it grows.
#[derive(Default)]
struct ScheddLogReader {
    tail: Tail,
    last_read_time: f64,
}

impl ScheddLogReader {
    /// Passes the unread lines to `scanner` and counts them. A backlog is scanned, but not counted.
    fn read(&mut self, log: &Path, scanner: &mut LineScanner) -> io::Result<LogActivity> {
        let unread = self.tail.open(log, BACKLOG_BYTES)?;
        let is_backlog = unread.is_backlog;
        let now = os::now();
        let mut activity = LogActivity {
            seconds: now - self.last_read_time,
            bytes: unread.bytes,
            ..LogActivity::default()
        };
        self.last_read_time = now;

        unread.for_each_line(|line, _| {
            activity.count_line(line);
            scanner.scan("SchedLog", line, is_backlog);
        })?;

        if is_backlog {
            return Ok(LogActivity::default());
        }
        Ok(activity)
    }
}

impl LogActivity {
    fn count_line(&mut self, line: &str) {
        self.lines += 1;

        // A lookup of /dev/null is not one of a real job log.
        if line.contains("/dev/null") {
            return;
        }
        if line.contains("looking up log file") {
            self.cache_lookups += 1;
        }
        if line.contains("in cache, re-using") {
            self.cache_hits += 1;
        }
    }
}

/// A function that finds the user whom a line is about, given the line and the path that it names.
type OwnerLookup<'a> = &'a mut dyn FnMut(&str, Option<&str>) -> Option<String>;

/// Picks the notices and the errors out of the lines of one read.
struct LineScanner<'a> {
    owner_of: OwnerLookup<'a>,
    /// The latest notices, the oldest first.
    notices: Vec<Notice>,
    errors: HashMap<ErrorKey, LogError>,
}

/// What error lines must share to be counted as one [`LogError`].
#[derive(PartialEq, Eq, Hash)]
struct ErrorKey {
    log: &'static str,
    kind: String,
    owner: Option<String>,
}

impl<'a> LineScanner<'a> {
    fn new(owner_of: OwnerLookup<'a>) -> Self {
        Self {
            owner_of,
            notices: Vec::new(),
            errors: HashMap::new(),
        }
    }

    /// Keeps a line of `log` if it is a notice, an error, or both.
    fn scan(&mut self, log: &'static str, line: &str, is_backlog: bool) {
        let meaning = NoticeKind::of_line(line);
        let is_error = looks_like_error(line) && meaning != Some(NoticeKind::SubmitRefused);
        if meaning.is_none() && !is_error {
            return;
        }

        // A line that was not there at the previous read is new, whatever its time stamp says.
        let time = if is_backlog {
            daemon_log::time_of(line)
        } else {
            Some(os::now())
        };

        if let Some(meaning) = meaning {
            self.add_notice(Notice {
                meaning,
                line: shortened(line),
                time,
            });
        }
        if is_error
            && let Some(time) = time
            && os::now() - time < MAX_ERROR_AGE_SECONDS
        {
            self.add_error(log, line, time);
        }
    }

    fn add_notice(&mut self, notice: Notice) {
        if self.notices.len() == MAX_NOTICES_PER_SAMPLE {
            self.notices.remove(0);
        }
        self.notices.push(notice);
    }

    fn add_error(&mut self, log: &'static str, line: &str, time: f64) {
        if self.errors.len() >= MAX_ERROR_KINDS {
            return;
        }

        let message = daemon_log::message(line);
        let path = daemon_log::path_in(message);
        let key = ErrorKey {
            log,
            kind: error_kind(message),
            owner: (self.owner_of)(line, path),
        };
        let mut error = LogError {
            log: log.to_owned(),
            kind: key.kind.clone(),
            count: 1,
            first: time,
            last: time,
            message: shortened(message),
            path: path.map(str::to_owned),
            owner: key.owner.clone(),
        };

        if let Some(earlier) = self.errors.get(&key) {
            error.count += earlier.count;
            error.first = earlier.first;
        }
        self.errors.insert(key, error);
    }
}

fn looks_like_error(line: &str) -> bool {
    let contains_any = |fragments: &[&str]| fragments.iter().any(|text| line.contains(text));
    contains_any(&ERROR_FRAGMENTS) && !contains_any(&HARMLESS_FRAGMENTS)
}

/// Returns a message without its paths and numbers, which is what similar errors share.
fn error_kind(message: &str) -> String {
    let is_path_or_number = |word: &str| word.contains('/') || word.contains(char::is_numeric);
    let words: Vec<&str> = message
        .split(' ')
        .filter(|word| !is_path_or_number(word))
        .collect();
    shortened(&words.join(" "))
}

/// Cuts a line to [`MAX_LINE_CHARS`], and makes it safe to print.
fn shortened(line: &str) -> String {
    let start: String = line.chars().take(MAX_LINE_CHARS).collect();
    text::printable(&start).into_owned()
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Write;

    use super::*;

    #[test]
    fn old_lines_keep_their_time_and_only_new_ones_count() {
        let dir = tempfile::tempdir().unwrap();
        let log = dir.path().join("SchedLog");
        let mut reader = ScheddLogReader::default();
        let mut no_owner = |_: &str, _: Option<&str>| None;
        let mut scanner = LineScanner::new(&mut no_owner);

        let old_line = "01/02/20 03:04:05 (pid:1) WriteUserLog: failed to open file /old \x1b[2J\n";
        fs::write(&log, old_line).unwrap();
        let activity = reader.read(&log, &mut scanner).unwrap();
        assert_eq!(activity, LogActivity::default());
        assert!(os::now() - scanner.notices[0].time.unwrap() > 86_400.0);
        assert!(!scanner.notices[0].line.contains('\x1b'));
        assert!(scanner.errors.is_empty());

        let mut file = fs::OpenOptions::new().append(true).open(&log).unwrap();
        writeln!(file, "(pid:1) open of /a/1 failed: errno 13").unwrap();
        writeln!(file, "(pid:1) all is well").unwrap();
        writeln!(file, "(pid:1) open of /a/2 failed: errno 13").unwrap();
        let activity = reader.read(&log, &mut scanner).unwrap();
        assert_eq!(activity.lines, 3);

        let errors: Vec<&LogError> = scanner.errors.values().collect();
        assert_eq!(errors.len(), 1);
        assert_eq!(errors[0].count, 2);
        assert_eq!(errors[0].path.as_deref(), Some("/a/2"));
    }
}
