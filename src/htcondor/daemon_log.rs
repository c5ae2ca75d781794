//! Lines of the daemons' own logs.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::os::clock::WallTime;

/// No log is older than this, so a smaller number at the start of a line is no time stamp.
const EARLIEST_TIMESTAMP: f64 = 1e9;

/// When a line was written, on the clock of [`crate::os::now`]. `None` for a line that continues
/// another, and under a site's own DEBUG_TIME_FORMAT.
pub fn time_of(line: &str) -> Option<f64> {
    wall_time(line, TimeZone::system())
        .map(WallTime::from_seconds)
        .map(WallTime::on_our_clock)
}

fn wall_time(line: &str, zone: TimeZone) -> Option<f64> {
    let first_word = line.split(' ').next()?;
    if let Ok(timestamp) = first_word.trim_matches(['(', ')']).parse::<f64>() {
        return (timestamp.is_finite() && timestamp > EARLIEST_TIMESTAMP).then_some(timestamp);
    }
    let local = DateTime::strptime("%m/%d/%y %H:%M:%S", line.get(..17)?).ok()?;
    Some(local.to_zoned_datetime(zone).ok()?.timestamp().as_second() as f64)
}

/// A line without the time, job id and process id in front of it.
pub fn message(line: &str) -> &str {
    let is_header = |word: &str| {
        let is_tag = word.starts_with('(') && word.trim_end_matches(':').ends_with(')');
        is_tag
            || word
                .bytes()
                .all(|byte| byte.is_ascii_digit() || b"/:.-".contains(&byte))
    };
    let mut rest = line;
    while let Some((word, after)) = rest.split_once(' ')
        && is_header(word)
    {
        rest = after;
    }
    rest.trim()
}

/// The cluster of the first job id in a line, such as a shadow's `(12.0)`.
pub fn cluster_in(line: &str) -> Option<u32> {
    line.split(' ').skip(1).find_map(|word| {
        let (cluster, job) = word
            .trim_matches(['(', ')', ':', ',', '.'])
            .split_once('.')?;
        job.parse::<u32>().ok()?;
        cluster.parse().ok()
    })
}

/// The first absolute path in a message. One with spaces is cut short, unless it is in quotes.
pub fn path_in(message: &str) -> Option<&str> {
    // This names HTCondor's own source file.
    let message = message.split(" at line ").next()?;
    let (before, _) = message.match_indices('/').find_map(|(at, _)| {
        let before = &message[..at];
        (before.is_empty() || before.ends_with([' ', '"', '\'', '(', '='])).then_some((before, at))
    })?;
    let rest = &message[before.len()..];
    let path = match before.chars().next_back() {
        Some(quote @ ('"' | '\'')) if !before.ends_with("ERROR \"") => rest.split(quote).next()?,
        _ => rest
            .split([' ', ')', ',', '"'])
            .next()?
            .trim_end_matches([':', '.']),
    };
    (path.len() > 1).then_some(path)
}

/// What a daemon said when it gave up, if this line says it.
pub fn fatal_error(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once("ERROR \"")?;
    Some(
        rest.rsplit_once("\" at line")
            .map_or(rest, |(message, _)| message),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_of_time_are_read() {
        let time = |line| wall_time(line, TimeZone::UTC);
        assert_eq!(
            time("12/26/26 11:53:46 (pid:8761) Owner"),
            Some(1_798_286_026.0)
        );
        assert_eq!(
            time("12/26/26 11:53:46.250 (pid:8761) Owner"),
            Some(1_798_286_026.0)
        );
        assert_eq!(time("1798286026 (pid:8761) Owner"), Some(1_798_286_026.0));
        assert_eq!(time("12 jobs were left é"), None);
    }

    #[test]
    fn a_shadows_line_gives_its_job_and_its_path() {
        let line = "12/26/26 11:53:46 (12.3) (8761): safe_open_wrapper(\"/home/a b/x.log\") \
                    failed - errno 13";
        assert_eq!(cluster_in(line), Some(12));
        assert_eq!(path_in(message(line)), Some("/home/a b/x.log"));
        assert_eq!(
            path_in("failed to open file /home/x.log"),
            Some("/home/x.log")
        );
        assert_eq!(
            path_in("ERROR \"I/O broke\" at line 3 in file /build/x.cpp"),
            None
        );
    }
}
