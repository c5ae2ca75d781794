//! The statistics in a schedd's ad. They are totals since its start; only differences mean
//! anything.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use crate::htcondor::handler::HandlerKind;
use crate::htcondor::release::Release;
use crate::os::clock::WallTime;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timed {
    pub count: f64,
    pub seconds: f64,
}

/// `None` is a figure that this release does not publish.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counters {
    /// When the answer arrived.
    pub time: f64,
    /// How long the tool took to get it.
    pub round_trip: Option<f64>,
    /// Not asked for, but carried forward while /proc showed the schedd asleep.
    pub carried: bool,
    pub name: String,
    pub release: Option<Release>,
    /// For a few seconds after a reconfig the ad has neither this nor `queued`.
    pub started: Option<WallTime>,
    /// Seconds spent in the main loop.
    pub lifetime: Option<f64>,
    pub fsync: Option<Timed>,
    /// Seconds spent outside the main loop's wait.
    pub busy: Option<f64>,
    pub submitted: Option<f64>,
    /// Jobs submitted in about the last 20 minutes.
    pub recently_submitted: Option<f64>,
    pub jobs_started: Option<f64>,
    pub jobs_exited: Option<f64>,
    /// As of the schedd's last count, which can be minutes old.
    pub queued: Option<f64>,
    pub running: Option<f64>,
    pub autocluster_lookups: Option<f64>,
    pub autocluster_hits: Option<f64>,
    pub name_lookups: Option<Timed>,
    pub handlers: BTreeMap<String, Timed>,
    /// Seconds of commands by user.
    pub users: Option<BTreeMap<String, f64>>,
}

impl Counters {
    /// Reads an ad of `Name = value` lines. `None` if it is not a daemon's.
    pub fn from_ad(text: &str, time: f64) -> Option<Self> {
        let ad: HashMap<&str, &str> = text
            .lines()
            .filter_map(|line| line.split_once(" = "))
            .collect();
        let number = |name: &str| {
            ad.get(name)?
                .parse::<f64>()
                .ok()
                .filter(|number| number.is_finite())
        };
        let timed = |name: &str| {
            Some(Timed {
                count: number(name)?,
                seconds: number(&format!("{name}Runtime"))?,
            })
        };
        let mut handlers = BTreeMap::new();
        for attribute in ad.keys() {
            if let Some(name) = attribute.strip_prefix("DC")
                && HandlerKind::of(name).is_some()
                && let Some(timed) = timed(attribute)
                && timed.count > 0.0
            {
                handlers.insert(name.to_owned(), timed);
            }
        }
        let mut users = BTreeMap::new();
        for (user, seconds) in ad.keys().filter_map(|name| user_of(name).zip(number(name))) {
            *users.entry(user.to_owned()).or_default() += seconds;
        }
        number("DaemonStartTime").or(number("DaemonCoreDutyCycle"))?;
        let release = ad
            .get("CondorVersion")
            .and_then(|banner| Release::from_banner(banner));
        Some(Self {
            time,
            round_trip: None,
            carried: false,
            name: ad
                .get("Name")
                .map_or("", |name| name.trim_matches('"'))
                .to_owned(),
            release,
            started: number("DaemonStartTime").map(WallTime::from_seconds),
            lifetime: number("DCPumpCycleSum"),
            fsync: timed("DCfsync"),
            busy: number("DCPumpCycleSum")
                .zip(number("DCSelectWaittime"))
                .map(|(all, waiting)| all - waiting),
            submitted: number("JobsSubmitted"),
            recently_submitted: number("RecentJobsSubmitted"),
            jobs_started: number("JobsStarted"),
            jobs_exited: number("JobsExited"),
            queued: number("TotalJobAds"),
            running: ["ShadowsRunning", "TotalRunningJobs"]
                .into_iter()
                .filter_map(number)
                .reduce(f64::max),
            autocluster_lookups: number("SCGetAutoCluster"),
            autocluster_hits: number("SCGetAutoCluster_hit"),
            name_lookups: timed("DCNameResolve"),
            handlers,
            users: (!users.is_empty() || release >= Some(Release(24, 3, 0))).then_some(users),
        })
    }

    /// Whether the schedd ran without a restart from `earlier` to here.
    pub fn continues(&self, earlier: &Self) -> bool {
        let syncs = |counters: &Self| counters.fsync.map(|fsync| fsync.count);
        self.started
            .zip(earlier.started)
            .is_none_or(|(now, then)| now == then)
            && self.lifetime >= earlier.lifetime
            && syncs(self) >= syncs(earlier)
            && self.submitted >= earlier.submitted
    }
}

/// `DIAG_CCSann_b@example.org_handle_q` is `ann_b@example.org`.
fn user_of(attribute: &str) -> Option<&str> {
    let rest = attribute.strip_prefix("DIAG_CCS")?;
    let domain = rest.find('@')?;
    Some(&rest[..domain + rest[domain..].find('_')?])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_ads_of_both_releases() {
        let old = Counters::from_ad(include_str!("../../tests/fixtures/ad-23.9.txt"), 0.0).unwrap();
        let new =
            Counters::from_ad(include_str!("../../tests/fixtures/ad-25.14.txt"), 0.0).unwrap();
        assert_eq!(
            (old.release, new.release),
            (Some(Release(23, 9, 6)), Some(Release(25, 14, 1)))
        );
        for counters in [&old, &new] {
            assert_eq!(counters.submitted, Some(6.0));
            assert_eq!(counters.handlers["Command_QMGMT_WRITE_CMD"].count, 3.0);
            assert!(counters.fsync.unwrap().count >= 3.0 && counters.busy.unwrap() > 0.0);
        }
        assert_eq!(old.users, None);
        assert!(new.users.unwrap()["games@ap.example.org"] > 0.0);
    }

    #[test]
    fn a_reconfig_is_not_a_restart() {
        let ad = |text: &str| {
            Counters::from_ad(&format!("DaemonCoreDutyCycle = 0.1\n{text}"), 0.0).unwrap()
        };
        let before = ad("DaemonStartTime = 5\nDCPumpCycleSum = 100.0");
        assert!(ad("DCPumpCycleSum = 101.0").continues(&before));
        assert!(!ad("DCPumpCycleSum = 1.0").continues(&before));
        assert!(!ad("DaemonStartTime = 6\nDCPumpCycleSum = 101.0").continues(&before));
    }

    #[test]
    fn a_missing_statistic_is_not_zero() {
        let counters = Counters::from_ad("DaemonStartTime = 5\n", 0.0).unwrap();
        assert_eq!(
            (counters.fsync, counters.submitted, counters.running),
            (None, None, None)
        );
        assert_eq!(Counters::from_ad("", 0.0), None);
    }
}
