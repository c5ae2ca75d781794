//! The two clocks: ours, which never steps, and the wall clock that other programs stamp with.
//!
//! A plain `f64` time anywhere in this crate is on our clock. A [`WallTime`] cannot be subtracted
//! from one, because the two clocks drift apart whenever NTP or an admin sets the wall clock.

use std::sync::{LazyLock, Mutex};
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// The moment at which our clock was set to the wall clock.
static START: LazyLock<Mutex<(WallTime, Instant)>> =
    LazyLock::new(|| Mutex::new((WallTime::now(), Instant::now())));

/// Returns the time on our clock, in seconds since 1970. It agrees with the wall clock at the start
/// of the program.
pub fn now() -> f64 {
    let (wall_start, monotonic_start) = *super::lock(&START);
    wall_start.0 + monotonic_start.elapsed().as_secs_f64()
}

/// Returns the seconds by which the wall clock has stepped ahead of ours.
pub fn step() -> f64 {
    WallTime::now().0 - now()
}

/// Sets our clock to the wall clock again. No earlier time may be compared with a later one.
pub fn follow_step() {
    *super::lock(&START) = (WallTime::now(), Instant::now());
}

/// A stretch of time in seconds since 1970, with both of its ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TimeRange {
    pub start: f64,
    pub end: f64,
}

impl TimeRange {
    pub const ALWAYS: Self = Self::new(f64::NEG_INFINITY, f64::INFINITY);

    pub const fn new(start: f64, end: f64) -> Self {
        Self { start, end }
    }

    /// Makes a range of a single moment.
    pub fn at(time: f64) -> Self {
        Self::new(time, time)
    }

    pub fn seconds(self) -> f64 {
        self.end - self.start
    }

    pub fn contains(self, time: f64) -> bool {
        (self.start..=self.end).contains(&time)
    }

    pub fn intersection(self, other: Self) -> Option<Self> {
        let common = Self::new(self.start.max(other.start), self.end.min(other.end));
        (common.start <= common.end).then_some(common)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.intersection(other).is_some()
    }

    /// Returns the last `seconds` of the range, or all of a shorter one.
    pub fn last(self, seconds: f64) -> Self {
        Self::new(self.start.max(self.end - seconds), self.end)
    }

    /// Adds `seconds` at each end.
    pub fn widened(self, seconds: f64) -> Self {
        Self::new(self.start - seconds, self.end + seconds)
    }
}

/// A moment by the wall clock, such as the time of a log line or of a file.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(transparent)]
pub struct WallTime(f64);

impl WallTime {
    /// Takes a time in seconds since 1970.
    pub fn from_seconds(seconds: f64) -> Self {
        Self(seconds)
    }

    /// Returns the seconds since 1970, for display.
    pub fn seconds(self) -> f64 {
        self.0
    }

    pub fn now() -> Self {
        SystemTime::now().into()
    }

    /// Returns how many seconds ago this was. A time in the future counts as now.
    pub fn age(self) -> f64 {
        (Self::now().0 - self.0).max(0.0)
    }

    /// Returns the same moment, as [`now`] would have given it.
    pub fn on_our_clock(self) -> f64 {
        now() - self.age()
    }

    /// Returns the seconds from this moment to `time` on our clock, supposing that the clocks
    /// agree. It is for times in a sample, which may have been recorded long ago.
    pub fn seconds_until(self, time: f64) -> f64 {
        time - self.0
    }
}

impl From<SystemTime> for WallTime {
    fn from(time: SystemTime) -> Self {
        let since_1970 = time.duration_since(UNIX_EPOCH).unwrap_or_default();
        Self(since_1970.as_secs_f64())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_in_the_future_counts_as_now() {
        let tomorrow = WallTime::from_seconds(now() + 86_400.0);
        assert!(tomorrow.on_our_clock() <= now());
    }
}
