//! Formatting quantities for people to read.

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::clock::TimeRange;

pub const KIB: u64 = 1024;
pub const MIB: u64 = 1024 * KIB;
pub const GIB: u64 = 1024 * MIB;
const TIB: u64 = 1024 * GIB;

pub const MINUTE: f64 = 60.0;
pub const HOUR: f64 = 60.0 * MINUTE;
pub const DAY: f64 = 24.0 * HOUR;

/// The pattern for [`format_time`] that leaves no doubt.
pub const TIME_WITH_ZONE: &str = "%Y-%m-%d %H:%M:%S %Z";
/// The top of a chart is one of these, times a power of ten.
const ROUND_NUMBERS: [f64; 8] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0];

/// What a figure measures, which decides how it is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unit {
    Seconds,
    /// A fraction, where 1 is 100%.
    Ratio,
    Count,
    PerSecond,
    Bytes,
    BytesPerSecond,
}

impl Unit {
    /// Formats `value` with this unit, as in "25.2 ms" or "1.5 GiB/s".
    pub fn show(self, value: f64) -> String {
        match self {
            Self::Seconds => seconds(value),
            Self::Ratio => percent(value),
            Self::Count => number(value),
            Self::PerSecond => format!("{}/s", number(value)),
            Self::Bytes => bytes(value as u64),
            Self::BytesPerSecond => format!("{}/s", bytes(value as u64)),
        }
    }
}

/// Formats a number with about three digits. A value that is not zero is never shown as zero.
pub fn number(value: f64) -> String {
    let magnitude = value.abs();
    let is_whole = magnitude.fract() == 0.0;
    if value == 0.0 {
        // The sum of no floats is -0.
        "0".to_owned()
    } else if is_whole || magnitude >= 100.0 {
        format!("{value:.0}")
    } else if magnitude >= 1.0 {
        format!("{value:.1}")
    } else if magnitude >= 0.01 {
        format!("{value:.2}")
    } else {
        "<0.01".to_owned()
    }
}

/// Formats a fraction as a percentage. Values near 0% and 100% get a decimal.
pub fn percent(ratio: f64) -> String {
    let percent = ratio * 100.0;
    let is_nearly_all = (99.0..99.95).contains(&percent);
    if percent == 0.0 {
        "0%".to_owned()
    } else if percent < 0.1 {
        "<0.1%".to_owned()
    } else if percent < 10.0 || is_nearly_all {
        format!("{percent:.1}%")
    } else {
        format!("{percent:.0}%")
    }
}

/// Formats a measured duration, as in "0.25 ms", "1.6 s" or "10 min".
pub fn seconds(value: f64) -> String {
    if value == 0.0 {
        "0 s".to_owned()
    } else if value < 1.0 {
        format!("{} ms", number(value * 1000.0))
    } else if value < 2.0 * MINUTE {
        format!("{} s", number(value))
    } else {
        age(value)
    }
}

/// Formats a span of time in whole seconds, minutes, hours or days.
pub fn age(seconds: f64) -> String {
    let seconds = seconds.max(0.0);
    if seconds < 2.0 * MINUTE {
        format!("{seconds:.0} s")
    } else if seconds < 2.0 * HOUR {
        format!("{:.0} min", seconds / MINUTE)
    } else if seconds < 2.0 * DAY {
        format!("{:.0} h", seconds / HOUR)
    } else {
        format!("{:.0} d", seconds / DAY)
    }
}

/// Formats a size in the largest binary unit that fits, as in "1.5 GiB".
pub fn bytes(size: u64) -> String {
    for (unit, name) in [(TIB, "TiB"), (GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")] {
        if size >= unit {
            return format!("{} {name}", number(size as f64 / unit as f64));
        }
    }
    format!("{size} B")
}

/// Formats a count with its noun, as in "1 job" or "2 jobs".
pub fn count(how_many: usize, noun: &str) -> String {
    let plural = if how_many == 1 { "" } else { "s" };
    format!("{how_many} {noun}{plural}")
}

/// Formats seconds since 1970 as a date and time in the host's time zone.
pub fn local_time(time: f64) -> String {
    format_time(time, "%Y-%m-%d %H:%M:%S")
}

/// Formats seconds since 1970 as a time of day in the host's time zone.
pub fn time_of_day(time: f64) -> String {
    format_time(time, "%H:%M:%S")
}

/// Formats seconds since 1970 in the host's time zone, with a pattern for `strftime`.
pub fn format_time(time: f64, pattern: &str) -> String {
    let Ok(timestamp) = jiff::Timestamp::from_second(time as i64) else {
        return "an impossible time".to_owned();
    };
    // The tests' snapshots of screens must be the same on every machine.
    let zone = if cfg!(test) {
        TimeZone::UTC
    } else {
        TimeZone::system()
    };
    let local = timestamp.to_zoned_datetime(zone);
    local.strftime(pattern).to_string()
}

/// Formats a range as in "2026-03-01 03:00:10 to 03:01:00 CET". It has the time zone, because the
/// times of day repeat when summer time ends.
pub fn time_range(range: TimeRange) -> String {
    let day = |time| format_time(time, "%Y-%m-%d %Z");
    if day(range.start) == day(range.end) {
        let end = format_time(range.end, "%H:%M:%S %Z");
        format!("{} to {end}", local_time(range.start))
    } else {
        let end = format_time(range.end, TIME_WITH_ZONE);
        format!("{} to {end}", format_time(range.start, TIME_WITH_ZONE))
    }
}

/// Rounds up to a number that makes a short label. Zero becomes 1.
pub fn round_up(value: f64) -> f64 {
    let power_of_ten = 10f64.powf(value.log10().floor());
    let rounded = ROUND_NUMBERS
        .into_iter()
        .map(|number| number * power_of_ten)
        .find(|top| *top >= value);
    match rounded {
        Some(top) if top > 0.0 => top,
        _ => 1.0,
    }
}

/// Returns the nearest-rank percentile, with `rank` from 0 to 1. The result is always one of
/// `values`, and never an interpolation.
pub fn percentile(values: &[f64], rank: f64) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let position = (rank * sorted.len() as f64).ceil() as usize;
    sorted.get(position.saturating_sub(1)).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_values_are_not_shown_as_zero_nor_near_misses_as_whole() {
        assert_eq!(percent(0.0), "0%");
        assert_eq!(percent(0.0004), "<0.1%");
        assert_eq!(percent(0.996), "99.6%");
        assert_eq!(number(-0.0), "0");
        assert_eq!(number(0.004), "<0.01");
        assert_eq!(seconds(0.000_25), "0.25 ms");
    }

    #[test]
    fn units_scale() {
        assert_eq!(seconds(0.0252), "25.2 ms");
        assert_eq!(seconds(605.0), "10 min");
        assert_eq!(bytes(1536 * MIB), "1.5 GiB");
        assert_eq!(bytes(12), "12 B");
    }

    #[test]
    fn percentiles_are_values_that_were_seen() {
        let values: Vec<f64> = (1..=200).rev().map(f64::from).collect();
        assert_eq!(percentile(&values, 0.5), Some(100.0));
        assert_eq!(percentile(&values, 0.99), Some(198.0));
        assert_eq!(percentile(&[], 0.5), None);
    }
}
