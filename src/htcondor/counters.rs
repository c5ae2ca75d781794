//! The statistics in a schedd's ad. Most are totals since its start, so only their differences mean
//! anything.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::htcondor::classad::{self, Value};
use crate::htcondor::handler::HandlerKind;
use crate::htcondor::release::Release;
use crate::htcondor::statistic::Statistic;
use crate::os::clock::WallTime;

/// The first release that publishes how long each user's commands took.
const FIRST_WITH_USER_TIMES: Release = Release(24, 3, 0);

/// How often something was done, and how long that took in all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TimedCount {
    pub count: f64,
    pub seconds: f64,
}

/// A schedd's statistics at one moment. `None` is a figure that its release does not publish.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counters {
    /// When the answer arrived.
    pub time: f64,
    /// How many seconds `condor_status` took to get the answer.
    pub round_trip: Option<f64>,
    /// The schedd was not asked. These are its last figures, carried forward while /proc showed it
    /// asleep.
    pub carried: bool,
    pub name: String,
    pub release: Option<Release>,
    /// When the schedd started. For a few seconds after a reconfig the ad has neither this nor
    /// `queued`.
    pub started: Option<WallTime>,
    /// Seconds spent in the main loop.
    pub lifetime: Option<f64>,
    pub fsync: Option<TimedCount>,
    /// Seconds spent outside the main loop's wait.
    pub busy: Option<f64>,
    pub submitted: Option<f64>,
    /// Jobs submitted in about the last 20 minutes.
    pub recently_submitted: Option<f64>,
    pub jobs_started: Option<f64>,
    pub jobs_exited: Option<f64>,
    /// Jobs in the queue as of the schedd's last count, which can be minutes old.
    pub queued: Option<f64>,
    pub running: Option<f64>,
    pub autocluster_lookups: Option<f64>,
    pub autocluster_hits: Option<f64>,
    pub name_lookups: Option<TimedCount>,
    /// The handlers that have run, by name.
    pub handlers: BTreeMap<String, TimedCount>,
    /// Seconds spent on commands, by user.
    pub users: Option<BTreeMap<String, f64>>,
    /// When the schedd last read its config.
    pub reconfigured: Option<WallTime>,
    /// The value of each [`Statistic`] that the ad has, by the name of its attribute.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub statistics: BTreeMap<String, f64>,
    /// Whether `CURB_MATCHMAKING` is true for this ad, if that can be worked out.
    pub is_curbed: Option<bool>,
    /// The job attributes that matchmaking reads, in lower case. Only some releases list them.
    #[serde(skip)]
    pub significant_attributes: Vec<String>,
}

impl Counters {
    /// Reads an ad of `Name = value` lines. It returns `None` if the ad is not a daemon's.
    pub fn from_ad(text: &str, time: f64) -> Option<Self> {
        let ad = DaemonAd::parse(text);
        let started = ad.number("DaemonStartTime");
        if started.is_none() && ad.number("DaemonCoreDutyCycle").is_none() {
            return None;
        }

        let name = ad.text("Name").unwrap_or_default().trim_matches('"');
        let release = ad.text("CondorVersion").and_then(Release::from_banner);
        let users = ad.seconds_by_user();
        let publishes_users = !users.is_empty() || release >= Some(FIRST_WITH_USER_TIMES);

        Some(Self {
            time,
            round_trip: None,
            carried: false,
            name: name.to_owned(),
            release,
            started: started.map(WallTime::from_seconds),
            lifetime: ad.number("DCPumpCycleSum"),
            fsync: ad.timed("DCfsync"),
            busy: ad.busy_seconds(),
            submitted: ad.number("JobsSubmitted"),
            recently_submitted: ad.number("RecentJobsSubmitted"),
            jobs_started: ad.number("JobsStarted"),
            jobs_exited: ad.number("JobsExited"),
            queued: ad.number("TotalJobAds"),
            running: ad.running_jobs(),
            autocluster_lookups: ad.number("SCGetAutoCluster"),
            autocluster_hits: ad.number("SCGetAutoCluster_hit"),
            name_lookups: ad.timed("DCNameResolve"),
            handlers: ad.handlers(),
            users: publishes_users.then_some(users),
            reconfigured: ad
                .number("DaemonLastReconfigTime")
                .map(WallTime::from_seconds),
            statistics: ad.statistics(),
            is_curbed: ad.evaluate_flag("CurbMatchmaking"),
            significant_attributes: ad.lowercase_list("SignificantAttributes"),
        })
    }

    pub fn get(&self, statistic: Statistic) -> Option<f64> {
        self.statistics.get(statistic.attribute()).copied()
    }

    /// Counts the idle jobs that do not run on the schedd's own host, as of its last count.
    pub fn idle_for_slots(&self) -> Option<f64> {
        let on_this_host = self.get(Statistic::TotalSchedulerJobsIdle)?
            + self.get(Statistic::TotalLocalJobsIdle)?;
        Some(self.get(Statistic::TotalIdleJobs)? - on_this_host)
    }

    pub fn transfers_waiting(&self) -> Option<f64> {
        let inputs = self.get(Statistic::TransferQueueNumWaitingToUpload)?;
        Some(inputs + self.get(Statistic::TransferQueueNumWaitingToDownload)?)
    }

    /// Tells whether the schedd ran without a restart from `earlier` to these counters.
    pub fn continues(&self, earlier: &Self) -> bool {
        let knows_both_starts = self.started.is_some() && earlier.started.is_some();
        if knows_both_starts && self.started != earlier.started {
            return false;
        }

        // A restart sets the totals back to zero.
        self.lifetime >= earlier.lifetime
            && self.fsync_count() >= earlier.fsync_count()
            && self.submitted >= earlier.submitted
    }

    fn fsync_count(&self) -> Option<f64> {
        Some(self.fsync?.count)
    }
}

/// The attributes of a daemon's ad, with their values as they were printed.
struct DaemonAd<'a>(HashMap<&'a str, &'a str>);

impl<'a> DaemonAd<'a> {
    fn parse(text: &'a str) -> Self {
        let attributes = text.lines().filter_map(|line| line.split_once(" = "));
        Self(attributes.collect())
    }

    fn text(&self, attribute: &str) -> Option<&'a str> {
        self.0.get(attribute).copied()
    }

    fn number(&self, attribute: &str) -> Option<f64> {
        let number: f64 = self.text(attribute)?.parse().ok()?;
        number.is_finite().then_some(number)
    }

    fn statistics(&self) -> BTreeMap<String, f64> {
        let mut statistics = BTreeMap::new();
        for statistic in Statistic::VARIANTS {
            if let Some(value) = self.number(statistic.attribute()) {
                statistics.insert(statistic.attribute().to_owned(), value);
            }
        }
        statistics
    }

    /// Evaluates an attribute that is an expression of the ad's other attributes.
    fn evaluate_flag(&self, attribute: &str) -> Option<bool> {
        let value_of = |wanted: &str| -> Option<Value> {
            let mut attributes = self.0.iter();
            let (_, text) = attributes.find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
            classad::evaluate(text).ok()
        };
        let value = classad::evaluate_with(self.text(attribute)?, &value_of);
        value.ok()?.as_bool()
    }

    /// Reads a string of names that are separated by commas or spaces.
    fn lowercase_list(&self, attribute: &str) -> Vec<String> {
        let text = self.text(attribute).unwrap_or_default();
        text.split(['"', ',', ' '])
            .filter(|name| !name.is_empty())
            .map(str::to_ascii_lowercase)
            .collect()
    }

    /// Reads a count, with the seconds from the attribute whose name adds `Runtime`.
    fn timed(&self, attribute: &str) -> Option<TimedCount> {
        Some(TimedCount {
            count: self.number(attribute)?,
            seconds: self.number(&format!("{attribute}Runtime"))?,
        })
    }

    fn busy_seconds(&self) -> Option<f64> {
        let in_main_loop = self.number("DCPumpCycleSum")?;
        let waiting = self.number("DCSelectWaittime")?;
        Some(in_main_loop - waiting)
    }

    /// Returns the larger of the two counts of running jobs that an ad has.
    fn running_jobs(&self) -> Option<f64> {
        ["ShadowsRunning", "TotalRunningJobs"]
            .into_iter()
            .filter_map(|attribute| self.number(attribute))
            .reduce(f64::max)
    }

    fn handlers(&self) -> BTreeMap<String, TimedCount> {
        let mut handlers = BTreeMap::new();
        for attribute in self.0.keys() {
            if let Some(name) = attribute.strip_prefix("DC")
                && HandlerKind::of(name).is_some()
                && let Some(timed) = self.timed(attribute)
                && timed.count > 0.0
            {
                handlers.insert(name.to_owned(), timed);
            }
        }
        handlers
    }

    fn seconds_by_user(&self) -> BTreeMap<String, f64> {
        let mut users = BTreeMap::new();
        for attribute in self.0.keys() {
            if let Some(user) = user_of(attribute)
                && let Some(seconds) = self.number(attribute)
            {
                *users.entry(user.to_owned()).or_default() += seconds;
            }
        }
        users
    }
}

/// Returns the user that an attribute is about: `ann_b@example.org` for
/// `DIAG_CCSann_b@example.org_handle_q`.
fn user_of(attribute: &str) -> Option<&str> {
    let rest = attribute.strip_prefix("DIAG_CCS")?;
    let at_sign = rest.find('@')?;
    let end_of_domain = at_sign + rest[at_sign..].find('_')?;
    Some(&rest[..end_of_domain])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(ad: &str) -> Counters {
        Counters::from_ad(ad, 0.0).unwrap()
    }

    #[test]
    fn reads_the_ads_of_both_releases() {
        let old = parse(include_str!("../../tests/fixtures/ad-23.9.txt"));
        let new = parse(include_str!("../../tests/fixtures/ad-25.14.txt"));
        assert_eq!(old.release, Some(Release(23, 9, 6)));
        assert_eq!(new.release, Some(Release(25, 14, 1)));

        for counters in [&old, &new] {
            let queue_writes = counters.handlers.get("Command_QMGMT_WRITE_CMD");
            assert_eq!(counters.submitted, Some(6.0));
            assert_eq!(queue_writes.map(|writes| writes.count), Some(3.0));
            assert!(counters.fsync.unwrap().count >= 3.0);
            assert!(counters.busy.unwrap() > 0.0);
        }

        assert_eq!(old.users, None);
        assert!(new.users.unwrap()["games@ap.example.org"] > 0.0);
    }

    #[test]
    fn a_reconfig_is_not_a_restart() {
        let ad = |text: &str| parse(&format!("DaemonCoreDutyCycle = 0.1\n{text}"));
        let before = ad("DaemonStartTime = 5\nDCPumpCycleSum = 100.0");
        assert!(ad("DCPumpCycleSum = 101.0").continues(&before));
        assert!(!ad("DCPumpCycleSum = 1.0").continues(&before));
        assert!(!ad("DaemonStartTime = 6\nDCPumpCycleSum = 101.0").continues(&before));
    }

    #[test]
    fn the_curb_on_matchmaking_is_evaluated_against_the_ad() {
        let is_curbed = |curb: &str| {
            parse(&format!(
                "DaemonStartTime = 5\nWaiting = 7\nCurbMatchmaking = {curb}"
            ))
            .is_curbed
        };
        assert_eq!(is_curbed("waiting > 5"), Some(true));
        assert_eq!(is_curbed("Waiting > 7"), Some(false));
        assert_eq!(is_curbed("NoSuchAttribute > 7"), None);
    }

    #[test]
    fn a_missing_statistic_is_not_zero() {
        let counters = parse("DaemonStartTime = 5\n");
        assert_eq!(counters.fsync, None);
        assert_eq!(counters.submitted, None);
        assert_eq!(counters.running, None);
        assert_eq!(Counters::from_ad("", 0.0), None);
    }
}
