//! Parsing the lines of the daemons' own logs, such as the SchedLog.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::os::clock::WallTime;

/// No log is older than this, so a smaller number at the start of a line is not a timestamp.
const MIN_TIMESTAMP: f64 = 1e9;
const DATE_FORMAT: &str = "%m/%d/%y %H:%M:%S";
const DATE_LENGTH: usize = "12/26/26 11:53:46".len();
/// What stands before the message with which a daemon gives up.
const FATAL_ERROR_START: &str = "ERROR \"";

/// Returns when a line was written, on the clock of [`crate::os::now`]. That is unknown for a line
/// that continues another, and under a site's own `DEBUG_TIME_FORMAT`.
pub fn time_of(line: &str) -> Option<f64> {
    let seconds = seconds_since_1970(line, TimeZone::system())?;
    Some(WallTime::from_seconds(seconds).on_our_clock())
}

/// Reads the time at the start of a line, which is either a Unix timestamp or a date in `zone`.
fn seconds_since_1970(line: &str, zone: TimeZone) -> Option<f64> {
    let first_word = line.split(' ').next()?;
    if let Ok(number) = first_word.trim_matches(['(', ')']).parse::<f64>() {
        let is_a_timestamp = number.is_finite() && number > MIN_TIMESTAMP;
        return is_a_timestamp.then_some(number);
    }

    let local = DateTime::strptime(DATE_FORMAT, line.get(..DATE_LENGTH)?).ok()?;
    let zoned = local.to_zoned_datetime(zone).ok()?;
    Some(zoned.timestamp().as_second() as f64)
}

/// Returns a line without the time, job id and PID in front of it.
pub fn message(line: &str) -> &str {
    let mut rest = line;
    while let Some((word, after)) = rest.split_once(' ')
        && is_header_word(word)
    {
        rest = after;
    }
    rest.trim()
}

/// Tells whether a word is a date, a time, or a tag such as `(pid:8761)`.
fn is_header_word(word: &str) -> bool {
    let is_tag = word.starts_with('(') && word.trim_end_matches(':').ends_with(')');
    let is_date_or_time = word
        .bytes()
        .all(|byte| byte.is_ascii_digit() || b"/:.-".contains(&byte));
    is_tag || is_date_or_time
}

/// Returns the cluster of the first job id in a line, such as a shadow's `(12.0)`.
pub fn cluster_in(line: &str) -> Option<u32> {
    // The first word can be a timestamp with a fraction, which looks like a job id.
    line.split(' ').skip(1).find_map(cluster_of_job_id)
}

fn cluster_of_job_id(word: &str) -> Option<u32> {
    let id = word.trim_matches(['(', ')', ':', ',', '.']);
    let (cluster, proc) = id.split_once('.')?;
    proc.parse::<u32>().ok()?;
    cluster.parse().ok()
}

/// Finds the first absolute path in a message. A path with spaces is cut short, unless it is in
/// quotes.
pub fn path_in(message: &str) -> Option<&str> {
    // What follows "at line" names HTCondor's own source file.
    let message = message.split(" at line ").next()?;
    let (before, rest) = message.split_at(start_of_first_path(message)?);

    let path = if let Some(quote) = opening_quote(before) {
        rest.split(quote).next()?
    } else {
        let word = rest.split([' ', ')', ',', '"']).next()?;
        word.trim_end_matches([':', '.'])
    };
    // A slash on its own is punctuation.
    (path.len() > 1).then_some(path)
}

fn start_of_first_path(message: &str) -> Option<usize> {
    for (slash, _) in message.match_indices('/') {
        let before = &message[..slash];
        if before.is_empty() || before.ends_with([' ', '"', '\'', '(', '=']) {
            return Some(slash);
        }
    }
    None
}

/// Returns the quote that `before` ends with, unless that opens a whole error message.
fn opening_quote(before: &str) -> Option<char> {
    if before.ends_with(FATAL_ERROR_START) {
        return None;
    }
    before
        .chars()
        .next_back()
        .filter(|last| matches!(last, '"' | '\''))
}

/// Returns what a daemon said when it gave up, if this line says it.
pub fn fatal_error(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once(FATAL_ERROR_START)?;
    match rest.rsplit_once("\" at line") {
        Some((message, _)) => Some(message),
        None => Some(rest),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_of_time_are_read() {
        let time = |line| seconds_since_1970(line, TimeZone::UTC);
        let expected = Some(1_798_286_026.0);
        assert_eq!(time("12/26/26 11:53:46 (pid:8761) Owner"), expected);
        assert_eq!(time("12/26/26 11:53:46.250 (pid:8761) Owner"), expected);
        assert_eq!(time("1798286026 (pid:8761) Owner"), expected);
        assert_eq!(time("12 jobs were left é"), None);
    }

    #[test]
    fn a_shadows_line_gives_its_job_and_its_path() {
        let line = "12/26/26 11:53:46 (12.3) (8761): safe_open_wrapper(\"/home/a b/x.log\") \
                    failed - errno 13";
        assert_eq!(cluster_in(line), Some(12));
        assert_eq!(path_in(message(line)), Some("/home/a b/x.log"));

        let unquoted = "failed to open file /home/x.log";
        assert_eq!(path_in(unquoted), Some("/home/x.log"));

        let only_a_source_file = "ERROR \"I/O broke\" at line 3 in file /build/x.cpp";
        assert_eq!(path_in(only_a_source_file), None);
    }
}
