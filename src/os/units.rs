//! Quantities as people read them.

use serde::{Deserialize, Serialize};

pub const KIB: u64 = 1024;
pub const MIB: u64 = 1024 * KIB;
pub const GIB: u64 = 1024 * MIB;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unit {
    Seconds,
    Ratio,
    Count,
    PerSecond,
    Bytes,
    BytesPerSecond,
}

impl Unit {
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

/// About three digits, and never a zero for something that is not zero.
pub fn number(value: f64) -> String {
    match value.abs() {
        size if size.fract() == 0.0 || size >= 100.0 => format!("{value:.0}"),
        1.0.. => format!("{value:.1}"),
        0.01.. => format!("{value:.2}"),
        _ => "<0.01".to_owned(),
    }
}

pub fn percent(ratio: f64) -> String {
    match ratio * 100.0 {
        0.0 => "0%".to_owned(),
        ..0.1 => "<0.1%".to_owned(),
        share @ (..10.0 | 99.0..99.95) => format!("{share:.1}%"),
        share => format!("{share:.0}%"),
    }
}

pub fn seconds(value: f64) -> String {
    match value {
        0.0 => "0 s".to_owned(),
        ..1.0 => format!("{} ms", number(value * 1000.0)),
        ..120.0 => format!("{} s", number(value)),
        _ => age(value),
    }
}

/// A span of time in whole units.
pub fn age(seconds: f64) -> String {
    match seconds.max(0.0) {
        span @ ..120.0 => format!("{span:.0} s"),
        span @ ..7200.0 => format!("{:.0} min", span / 60.0),
        span @ ..172_800.0 => format!("{:.0} h", span / 3600.0),
        span => format!("{:.0} d", span / 86_400.0),
    }
}

pub fn bytes(size: u64) -> String {
    let scales = [
        (1024 * GIB, "TiB"),
        (GIB, "GiB"),
        (MIB, "MiB"),
        (KIB, "KiB"),
    ];
    match scales.into_iter().find(|(scale, _)| size >= *scale) {
        Some((scale, name)) => format!("{} {name}", number(size as f64 / scale as f64)),
        None => format!("{size} B"),
    }
}

/// "1 job", "2 jobs".
pub fn count(how_many: usize, noun: &str) -> String {
    format!("{how_many} {noun}{}", if how_many == 1 { "" } else { "s" })
}

/// Seconds since 1970 as local time.
pub fn local_time(time: f64) -> String {
    match jiff::Timestamp::from_second(time as i64) {
        Ok(stamp) => stamp
            .to_zoned_datetime(jiff::tz::TimeZone::system())
            .strftime("%Y-%m-%d %H:%M:%S")
            .to_string(),
        Err(_) => "an impossible time".to_owned(),
    }
}

/// The nearest-rank percentile, with `rank` from 0 to 1.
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
