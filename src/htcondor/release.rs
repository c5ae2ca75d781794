//! HTCondor's release numbers.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A release of HTCondor, as its major, minor and patch number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Release(pub u32, pub u32, pub u32);

impl Release {
    /// The newest release that the catalogue was checked against.
    pub const NEWEST_KNOWN: Self = Self(25, 14, 1);

    /// The first release whose dedicated scheduler does not fsync for each pair of a job's procs.
    pub const LINEAR_PARALLEL_SYNCS: Self = Self(7, 7, 2);
    /// The first release in which a number of an expression cannot have a unit, as in `50M`.
    pub const NO_UNITS_IN_NUMBERS: Self = Self(23, 9, 0);
    /// The first release in which `a ?: b` binds more tightly than any other operator.
    pub const TIGHT_FALLBACK: Self = Self(23, 10, 0);
    /// The first release whose DAGMan does not sleep at startup.
    pub const SLEEPLESS_DAGMAN: Self = Self(8, 9, 4);
    /// The first release whose DAGMan sleeps for 3 s at startup, and not for 12 s.
    const SHORTER_DAGMAN_SLEEP: Self = Self(8, 3, 8);

    /// Returns the seconds that DAGMan sleeps at startup, in releases before
    /// [`Self::SLEEPLESS_DAGMAN`].
    pub fn dagman_sleep(self) -> u32 {
        if self < Self::SHORTER_DAGMAN_SLEEP {
            12
        } else {
            3
        }
    }

    /// Finds the number in a `$CondorVersion: 25.0.1 ... $` banner.
    pub fn from_banner(text: &str) -> Option<Self> {
        let (_, rest) = text.split_once("$CondorVersion:")?;
        let number = rest.split_whitespace().next()?;
        number.parse().ok()
    }

    /// Returns the major and minor number, which the releases of one series share.
    pub fn series(self) -> (u32, u32) {
        (self.0, self.1)
    }
}

impl FromStr for Release {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts: Result<Vec<u32>, _> = text.split('.').map(str::parse).collect();
        match parts.as_deref() {
            Ok(&[major, minor, patch]) => Ok(Self(major, minor, patch)),
            _ => Err("give a release as three numbers, such as 25.0.3".to_owned()),
        }
    }
}

impl TryFrom<String> for Release {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Release> for String {
    fn from(release: Release) -> Self {
        release.to_string()
    }
}

impl fmt::Display for Release {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(major, minor, patch) = self;
        write!(out, "{major}.{minor}.{patch}")
    }
}

/// The release from which on HTCondor has something, such as a knob.
///
/// Stable and feature series overlap, so that can be several releases. Each but the last is a
/// backport, which counts only within its own series.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(untagged)]
pub enum Since {
    One(Release),
    PerSeries(Vec<Release>),
}

impl Since {
    pub fn releases(&self) -> &[Release] {
        match self {
            Self::One(release) => std::slice::from_ref(release),
            Self::PerSeries(releases) => releases,
        }
    }

    /// Tells whether `release` is this one or a later one, or has a backport.
    pub fn includes(&self, release: Release) -> bool {
        let Some((last, backports)) = self.releases().split_last() else {
            return false;
        };
        let has_a_backport = backports
            .iter()
            .any(|backport| backport.series() == release.series() && release >= *backport);
        has_a_backport || release >= *last
    }
}

impl fmt::Display for Since {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let releases: Vec<String> = self.releases().iter().map(Release::to_string).collect();
        out.write_str(&releases.join(" and "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backport_does_not_reach_the_next_series() {
        let since = Since::PerSeries(vec![Release(8, 8, 5), Release(8, 9, 3)]);
        let has = |text: &str| since.includes(text.parse().unwrap());
        for release in ["8.8.5", "8.8.17", "8.9.3", "23.0.0"] {
            assert!(has(release), "{release}");
        }
        for release in ["8.8.4", "8.9.2", "8.6.13"] {
            assert!(!has(release), "{release}");
        }
    }

    #[test]
    fn reads_a_banner() {
        let banner = "$CondorVersion: 23.9.6 2026-07-12 PackageID: 23.9.6+dfsg $";
        assert_eq!(Release::from_banner(banner), Some(Release(23, 9, 6)));
        assert!("23.9".parse::<Release>().is_err());
    }
}
