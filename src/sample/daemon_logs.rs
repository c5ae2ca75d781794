//! The schedd's and the shadows' own logs.

use std::{
    io,
    path::{Path, PathBuf},
};

use super::{LogActivity, Notice};
use crate::{
    host::Fact,
    sys::{self, tail::Tail},
    text,
    units::KIB,
};

const BACKLOG: u64 = 64 * KIB;
const NOTICES_PER_SAMPLE: usize = 10;

/// Fragments that a line must all have, and what it then means.
const SIGNS: [(&[&str], &str); 15] = [
    (&["Transaction::Commit()", " took"], "slow queue disk"),
    (&["CommitTransaction() took"], "slow bulk remove or hold"),
    (&["doWriteEvent()", " took"], "slow job log"),
    (&["lock_file() took"], "slow lock"),
    (&["waiting for a lock to its log file"], "contended daemon log"),
    (&["appears hung"], "hung child"),
    (&["About to rotate ClassAd log"], "queue log compacted"),
    (&["reached max workers"], "out of query workers"),
    (&["Saw slow DNS query"], "slow DNS"),
    (&["failed, errno"], "I/O error"),
    (&["fsync() failed"], "I/O error"),
    (&["WriteUserLog", "failed"], "job-log event lost"),
    (&["ERROR saving to history"], "history entry lost"),
    (&["Detected unterminated"], "damaged queue log"),
    (&["corrupt log record"], "damaged queue log"),
];

#[derive(Default)]
pub struct Watcher {
    schedd: Tail,
    shadow: Tail,
    looked: f64,
}

impl Watcher {
    /// This hangs on a dead mount.
    pub fn look(
        &mut self,
        schedd_log: Option<PathBuf>,
        shadow_log: Option<PathBuf>,
    ) -> (Fact<LogActivity>, Vec<Notice>) {
        let mut notices = Vec::new();
        let activity = schedd_log.ok_or_else(|| "SCHEDD_LOG is not set".to_owned()).and_then(|log| {
            self.read_schedd_log(&log, &mut notices).map_err(|error| format!("cannot read {}: {error}", log.display()))
        });
        // There is no shadow log until a job has run.
        let unread = shadow_log.and_then(|log| self.shadow.open(&log, BACKLOG).ok());
        unread.map(|unread| unread.lines(|line| note(line, &mut notices)));
        (activity, notices)
    }

    fn read_schedd_log(&mut self, log: &Path, notices: &mut Vec<Notice>) -> io::Result<LogActivity> {
        let unread = self.schedd.open(log, BACKLOG)?;
        let (now, is_backlog) = (sys::now(), unread.is_backlog);
        let seconds = now - std::mem::replace(&mut self.looked, now);
        let mut activity = LogActivity { seconds, bytes: unread.bytes, ..LogActivity::default() };
        unread.lines(|line| {
            activity.lines += 1;
            if !line.contains("/dev/null") {
                activity.cache_lookups += u64::from(line.contains("looking up log file"));
                activity.cache_hits += u64::from(line.contains("in cache, re-using"));
            }
            note(line, notices);
        })?;
        Ok(if is_backlog { LogActivity::default() } else { activity })
    }
}

/// Keeps the newest.
fn note(line: &str, notices: &mut Vec<Notice>) {
    if let Some((_, meaning)) =
        SIGNS.iter().find(|(fragments, _)| fragments.iter().all(|fragment| line.contains(fragment)))
    {
        if notices.len() == NOTICES_PER_SAMPLE {
            notices.remove(0);
        }
        let line: String = line.chars().take(300).collect();
        notices.push(Notice { meaning: (*meaning).to_owned(), line: text::printable(&line).into_owned() });
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, io::Write};

    use super::*;

    #[test]
    fn old_lines_give_notices_but_only_new_ones_give_a_rate() {
        let folder = tempfile::tempdir().unwrap();
        let log = folder.path().join("SchedLog");
        fs::write(&log, "(pid:1) Transaction::Commit(): fdatasync() took 7 seconds \x1b[2J\n(pid:1) all is well\n")
            .unwrap();
        let mut watcher = Watcher::default();
        let (first, notices) = watcher.look(Some(log.clone()), None);
        assert_eq!(first.unwrap(), LogActivity::default());
        assert_eq!(notices.len(), 1);
        assert_eq!((notices[0].meaning.as_str(), notices[0].line.contains('\x1b')), ("slow queue disk", false));

        fs::OpenOptions::new().append(true).open(&log).unwrap().write_all(b"one\ntwo\n").unwrap();
        let (second, notices) = watcher.look(Some(log), None);
        assert_eq!((second.unwrap().lines, notices.len()), (2, 0));
    }
}
