//! Whether an incident keeps coming back, and at what time of day.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::Serialize;

const MINUTES_PER_DAY: i32 = 24 * 60;
/// Incidents that start within this many minutes of a time of day are at that time.
const MAX_MINUTES_APART: i32 = 30;
/// This part of the incidents must be at one time of day for it to be their usual time.
const MIN_PART_AT_USUAL_TIME: f64 = 2.0 / 3.0;

/// How often incidents with one cause, user and mount were recorded.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Recurrence {
    pub count: usize,
    /// The local time, such as "03:00", at which most of them start, on more than one day.
    pub usual_time: Option<String>,
}

impl Recurrence {
    /// Describes incidents that start at these times, if there are several.
    pub fn of(starts: &[f64], zone: &TimeZone) -> Option<Self> {
        if starts.len() < 2 {
            return None;
        }
        let local_times: Vec<DateTime> = starts
            .iter()
            .filter_map(|start| Timestamp::from_second(*start as i64).ok())
            .map(|start| zone.to_datetime(start))
            .collect();
        Some(Self {
            count: starts.len(),
            usual_time: usual_time(&local_times),
        })
    }
}

fn usual_time(starts: &[DateTime]) -> Option<String> {
    let mut counts: BTreeMap<i32, usize> = BTreeMap::new();
    for start in starts {
        *counts.entry(minute_of_day(*start)).or_default() += 1;
    }
    let count_near = |minute: i32| -> usize {
        let near = counts
            .iter()
            .filter(|(other, _)| are_close(minute, **other));
        near.map(|(_, count)| count).sum()
    };
    let (&best, _) = counts
        .iter()
        .rev()
        .max_by_key(|(minute, count)| (count_near(**minute), **count))?;

    // Counting days from the usual time keeps one night's incidents on one day.
    let mut days = BTreeSet::new();
    for start in starts {
        if are_close(best, minute_of_day(*start)) {
            let minutes = starts[0].duration_until(*start).as_mins() as i32;
            let from_usual_time = minutes + minute_of_day(starts[0]) - best;
            days.insert((from_usual_time + MINUTES_PER_DAY / 2).div_euclid(MINUTES_PER_DAY));
        }
    }
    let is_most = count_near(best) as f64 >= MIN_PART_AT_USUAL_TIME * starts.len() as f64;
    if !is_most || days.len() < 2 {
        return None;
    }
    Some(format!("{:02}:{:02}", best / 60, best % 60))
}

fn minute_of_day(time: DateTime) -> i32 {
    i32::from(time.hour()) * 60 + i32::from(time.minute())
}

fn are_close(one: i32, other: i32) -> bool {
    let apart = (one - other).abs();
    apart.min(MINUTES_PER_DAY - apart) <= MAX_MINUTES_APART
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usual_time_of(starts: &[&str]) -> Option<String> {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let seconds = |text: &&str| text.parse::<Timestamp>().unwrap().as_second() as f64;
        let starts: Vec<f64> = starts.iter().map(seconds).collect();
        Recurrence::of(&starts, &zone).unwrap().usual_time
    }

    #[test]
    fn a_nightly_job_keeps_its_local_time_across_the_end_of_summer_time() {
        let starts = [
            "2026-10-23T01:00Z",
            "2026-10-24T01:04Z",
            "2026-10-26T02:00Z",
        ];
        assert_eq!(usual_time_of(&starts).unwrap(), "03:00");
    }

    #[test]
    fn scattered_incidents_and_those_of_one_night_have_no_usual_time() {
        let scattered = [
            "2026-01-01T01:00Z",
            "2026-01-02T09:00Z",
            "2026-01-03T15:00Z",
        ];
        assert_eq!(usual_time_of(&scattered), None);
        let around_midnight = ["2026-01-01T22:55Z", "2026-01-01T23:05Z"];
        assert_eq!(usual_time_of(&around_midnight), None);
    }
}
