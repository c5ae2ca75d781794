//! Times as people type them, and the part of a recording that they choose.

use anyhow::{Context, Result, bail, ensure};
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{Span, SpanRelativeTo, Timestamp, ToSpan};

use crate::os::clock::TimeRange;
use crate::os::units;

/// A number from this size on is taken for seconds since 1970. That was in 2001.
const MIN_EPOCH_SECONDS: f64 = 1e9;

/// A time as it was typed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TypedTime {
    /// In seconds since 1970.
    Exact(f64),
    SecondsAgo(f64),
    Local(DateTime),
    DaysAgoAt(i32, Time),
    /// The day is the one on which the recording has that time.
    TimeOfDay(Time),
}

/// Parses the value of `--from` or `--to`, or a time that is typed into the dashboard.
pub fn parse(text: &str) -> Result<TypedTime, String> {
    TypedTime::parse(&text.trim().to_ascii_lowercase()).ok_or_else(|| {
        "give a time such as 03:00, \"yesterday 22:15\", \"2h ago\", \"2026-03-01 03:00\" or \
         2026-03-01T03:00:00+01:00"
            .to_owned()
    })
}

/// Parses a length of time with its units into seconds.
pub fn length_of_time(text: &str) -> Result<f64, String> {
    let duration = text
        .parse::<Span>()
        .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    match duration {
        Ok(duration) if duration.is_positive() => Ok(duration.as_secs_f64()),
        _ => Err("give a length of time with its unit, such as 90m, 12h, 30d or 6w".to_owned()),
    }
}

impl TypedTime {
    fn parse(text: &str) -> Option<Self> {
        if text == "now" {
            return Some(Self::SecondsAgo(0.0));
        }
        if let Some(length) = text.strip_suffix("ago") {
            return length_of_time(length.trim()).ok().map(Self::SecondsAgo);
        }
        for (word, days) in [("today", 0), ("yesterday", 1)] {
            match text.strip_prefix(word).map(str::trim) {
                Some("") => return Some(Self::DaysAgoAt(days, Time::midnight())),
                Some(time) => return Some(Self::DaysAgoAt(days, time_of_day(time)?)),
                None => {}
            }
        }
        if let Ok(seconds) = text.parse::<f64>() {
            return (seconds >= MIN_EPOCH_SECONDS && seconds.is_finite())
                .then_some(Self::Exact(seconds));
        }
        if let Ok(timestamp) = text.parse() {
            return Some(Self::Exact(seconds_of(timestamp)));
        }
        if let Ok(local) = text.parse() {
            return Some(Self::Local(local));
        }
        time_of_day(text).map(Self::TimeOfDay)
    }
}

fn time_of_day(text: &str) -> Option<Time> {
    let parsed = Time::strptime("%H:%M:%S", text).or_else(|_| Time::strptime("%H:%M", text));
    parsed.ok()
}

fn seconds_of(timestamp: Timestamp) -> f64 {
    timestamp.as_duration().as_secs_f64()
}

/// What typed times are relative to.
pub struct Calendar {
    pub zone: TimeZone,
    pub now: f64,
    /// From the recording's first sample to its last.
    pub recorded: TimeRange,
}

/// The ends of the chosen part, in seconds since 1970, as far as they were given.
#[derive(Debug, PartialEq)]
pub struct Choice {
    pub from: Option<f64>,
    pub to: Option<f64>,
}

impl Calendar {
    /// Works out both times. An error says which times were recorded.
    pub fn choose(&self, from: Option<TypedTime>, to: Option<TypedTime>) -> Result<Choice> {
        self.try_choose(from, to).map_err(|error| {
            let recorded = units::time_range(self.recorded);
            anyhow::anyhow!("{error:#} The samples are from {recorded}.")
        })
    }

    fn try_choose(&self, from: Option<TypedTime>, to: Option<TypedTime>) -> Result<Choice> {
        let mut choice = Choice {
            from: None,
            to: None,
        };
        if let Some(from) = from {
            let from = self.resolve(from, None).context("--from")?;
            ensure!(
                from <= self.recorded.end,
                "--from is {}, after the last sample.",
                units::local_time(from)
            );
            choice.from = Some(from);
        }
        if let Some(to) = to {
            let to = self.resolve(to, choice.from).context("--to")?;
            ensure!(
                to >= self.recorded.start,
                "--to is {}, before the first sample.",
                units::local_time(to)
            );
            ensure!(
                choice.from.is_none_or(|from| from <= to),
                "--to is before --from. Swap them."
            );
            choice.to = Some(to);
        }
        Ok(choice)
    }

    /// Turns a time into seconds since 1970. A bare time of day is the first one from `after` on.
    pub fn resolve(&self, typed: TypedTime, after: Option<f64>) -> Result<f64> {
        let local = match typed {
            TypedTime::Exact(seconds) => return Ok(seconds),
            TypedTime::SecondsAgo(seconds) => return Ok(self.now - seconds),
            TypedTime::Local(local) => local,
            TypedTime::DaysAgoAt(days, time) => self
                .date_of(self.now)?
                .checked_sub(days.days())?
                .to_datetime(time),
            TypedTime::TimeOfDay(time) => match after {
                Some(after) => self.next_after(time, after)?,
                None => self.nearest_to_the_recording(time)?,
            },
        };
        self.only_moment(local)
    }

    /// The next day is taken only within half a day. So 23:50 to 00:10 works, and swapped times
    /// are noticed.
    fn next_after(&self, time: Time, after: f64) -> Result<DateTime> {
        let same_day = self.date_of(after)?.to_datetime(time);
        if after - self.some_moment(same_day)? >= units::DAY / 2.0 {
            return Ok(same_day.tomorrow()?);
        }
        Ok(same_day)
    }

    /// Returns the last day on which the recording has that time, or else the nearest day.
    fn nearest_to_the_recording(&self, time: Time) -> Result<DateTime> {
        let mut last = self.date_of(self.recorded.end)?.to_datetime(time);
        if self.some_moment(last)? > self.recorded.end {
            last = last.yesterday()?;
        }
        let next = last.tomorrow()?;

        let before_start = self.recorded.start - self.some_moment(last)?;
        let after_end = self.some_moment(next)? - self.recorded.end;
        Ok(if before_start <= after_end {
            last
        } else {
            next
        })
    }

    fn date_of(&self, seconds: f64) -> Result<Date> {
        Ok(self
            .zone
            .to_datetime(Timestamp::from_second(seconds as i64)?)
            .date())
    }

    fn some_moment(&self, local: DateTime) -> Result<f64> {
        Ok(seconds_of(self.zone.to_timestamp(local)?))
    }

    /// Fails for a local time that summer time skips or repeats.
    fn only_moment(&self, local: DateTime) -> Result<f64> {
        let ambiguous = self.zone.to_ambiguous_timestamp(local);
        match ambiguous.offset() {
            AmbiguousOffset::Unambiguous { .. } => Ok(seconds_of(ambiguous.compatible()?)),
            AmbiguousOffset::Gap { .. } => {
                bail!(
                    "the clocks skipped {local} for summer time. Give a time before or after \
                     that hour."
                )
            }
            AmbiguousOffset::Fold { before, after } => bail!(
                "{local} came twice, because summer time ended. Give {} or {}.",
                ambiguous.earlier()?.display_with_offset(before),
                ambiguous.later()?.display_with_offset(after)
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str) -> f64 {
        seconds_of(text.parse().unwrap())
    }

    /// Chooses from a recording in Central Europe that ends two hours after summer time did.
    fn choose(from: &str, to: &str) -> Result<Choice> {
        let calendar = Calendar {
            zone: TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap(),
            now: at("2026-10-25T12:00+01"),
            recorded: TimeRange::new(at("2026-10-24T20:00+02"), at("2026-10-25T04:00+01")),
        };
        calendar.choose(parse(from).ok(), parse(to).ok())
    }

    #[test]
    fn times_are_read_as_people_type_them() {
        for (typed, meant) in [
            ("03:30", "2026-10-25T03:30+01"),
            ("3:30:15", "2026-10-25T03:30:15+01"),
            ("22:15", "2026-10-24T22:15+02"),
            ("19:00", "2026-10-24T19:00+02"),
            ("Yesterday 22:15", "2026-10-24T22:15+02"),
            ("today", "2026-10-25T00:00+02"),
            ("11h ago", "2026-10-25T02:00+02"),
            ("1 day 30 min ago", "2026-10-24T12:30+02"),
            ("2026-10-25 01:00", "2026-10-25T01:00+02"),
            ("2026-10-25T02:30:00+01:00", "2026-10-25T02:30+01"),
            ("2026-10-25T01:30:00Z", "2026-10-25T02:30+01"),
            ("1792886400", "2026-10-25T00:00Z"),
        ] {
            assert_eq!(choose(typed, "").unwrap().from, Some(at(meant)), "{typed}");
        }
        assert_eq!(
            choose("23:50", "00:10").unwrap().to,
            Some(at("2026-10-25T00:10+02"))
        );

        for nonsense in ["", "3", "25:00", "yesterday noon", "ago", "inf", "-2h ago"] {
            assert!(parse(nonsense).is_err(), "{nonsense}");
        }
    }

    #[test]
    fn an_unusable_time_is_refused_with_the_times_that_exist() {
        for (from, to, reason) in [
            (
                "02:30",
                "",
                "Give 2026-10-25T02:30:00+02:00 or 2026-10-25T02:30:00+01:00",
            ),
            ("2026-03-29 02:30", "", "skipped"),
            ("05:00", "", "after the last sample"),
            ("", "2026-01-01", "before the first sample"),
            ("03:40", "03:20", "Swap"),
        ] {
            let message = choose(from, to).unwrap_err().to_string();
            assert!(message.contains(reason), "{message}");
            assert!(message.contains("The samples are from"), "{message}");
        }
    }
}
