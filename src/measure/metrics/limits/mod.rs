//! How much of each of the schedd's limits is used, and who waits because of it.
//!
//! [`crate::htcondor::limit`] describes the limits. There is a file here for each stage.

mod matching;
mod starting;
mod submitting;
mod transferring;

use serde::Serialize;
pub use starting::{FULL_SHARE, LOCAL_UNIVERSES};

use super::jobs::JobCounter;
use super::{Reading, Readings};
use crate::htcondor::config::KnobValues;
use crate::htcondor::limit;
use crate::htcondor::limit::Limit;
use crate::htcondor::queue_log::jobs::JobGroup;
use crate::measure::sample::{Notice, NoticeKind};
use crate::os::units;
use crate::os::units::Unit;

/// A limit is near from this share of it on.
pub const NEAR_SHARE: f64 = 0.8;

/// How close a limit is to holding jobs back, in rising order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LimitState {
    Unknown,
    Free,
    Near,
    /// Jobs wait, or submits are refused, because of the limit.
    Reached,
}

/// The use of one limit. For a limit that each user has, it is one user's.
#[derive(Clone, Debug)]
pub struct LimitUse {
    pub limit: &'static Limit,
    pub state: LimitState,
    pub user: Option<String>,
    /// `None` for a limit that is a condition and not a number.
    pub used: Option<Reading>,
    pub allowed: Option<f64>,
    /// The jobs that wait because of the limit, if it is reached and that is known.
    pub waiting: Option<f64>,
    /// The users whose jobs wait with the number of those jobs, the largest first.
    pub waiting_by_user: Vec<(String, u64)>,
    /// The recent refusals in SchedLog. There can have been more.
    pub refused: usize,
    /// Whole sentences that say more about why the limit is reached.
    pub evidence: Vec<String>,
}

impl LimitUse {
    /// Describes a limit that is a condition. It is free until it is marked as reached.
    fn condition(limit: &'static Limit) -> Self {
        Self {
            limit,
            state: LimitState::Free,
            user: None,
            used: None,
            allowed: None,
            waiting: None,
            waiting_by_user: Vec::new(),
            refused: 0,
            evidence: Vec::new(),
        }
    }

    /// Describes a limit on a number, which is near from [`NEAR_SHARE`] on.
    fn counted(limit: &'static Limit, used: Reading, allowed: f64) -> Self {
        let state = match used.current() {
            None => LimitState::Unknown,
            Some(used) if used > 0.0 && used >= NEAR_SHARE * allowed => LimitState::Near,
            Some(_) => LimitState::Free,
        };
        Self {
            state,
            used: Some(used),
            allowed: Some(allowed),
            ..Self::condition(limit)
        }
    }

    fn of_user(mut self, user: &str) -> Self {
        self.user = Some(user.to_owned());
        self
    }

    /// Returns the use, unless it is stale or unknown.
    pub fn current_use(&self) -> Option<f64> {
        self.used.as_ref()?.current()
    }

    /// Tells whether all that is allowed is known to be in use.
    fn is_full(&self) -> bool {
        let both = self.current_use().zip(self.allowed);
        both.is_some_and(|(used, allowed)| used >= allowed)
    }

    /// Marks the limit as reached, if any jobs wait.
    fn holds_back(&mut self, jobs: f64) {
        if jobs > 0.0 {
            self.state = LimitState::Reached;
            self.waiting = Some(jobs);
        }
    }

    pub fn is_reached(&self) -> bool {
        self.state == LimitState::Reached
    }

    pub fn is_about_the_transfer_queue(&self) -> bool {
        matches!(
            *self.limit,
            limit::UPLOADS | limit::DOWNLOADS | limit::DISK_THROTTLE | limit::UPLOADS_PER_USER
        )
    }

    /// Shows the use against the limit, as in "90 of 100", if the limit is a number.
    pub fn figures(&self) -> Option<String> {
        let used = self.used.as_ref()?.figure(Unit::Count);
        Some(format!("{used} of {}", units::number(self.allowed?)))
    }
}

/// Everything that the use of the limits is worked out from.
pub struct LimitInputs<'a> {
    pub knob_values: &'a KnobValues,
    pub jobs: &'a JobCounter<'a>,
    pub readings: &'a Readings,
    /// The recent notices that were written under the schedd's present config.
    pub notices: Vec<&'a Notice>,
}

impl LimitInputs<'_> {
    /// Lists the limits that are set and can be measured, in the order in which a job meets them.
    pub fn uses(&self) -> Vec<LimitUse> {
        let mut uses = submitting::uses(self);
        uses.extend(matching::uses(self));
        uses.extend(starting::uses(self));
        uses.extend(transferring::uses(self));
        uses
    }

    /// Returns the number that a limit's knob is set to.
    fn setting(&self, limit: &Limit) -> Option<f64> {
        self.knob_values.number(limit.knob?)
    }

    /// Marks a limit as reached if a group of jobs that it acts on is not empty.
    fn hold_back(&self, limit_use: &mut LimitUse, group: JobGroup) {
        let breakdown = self.jobs.breakdown();
        if let Some(user) = &limit_use.user {
            let jobs = breakdown.map_or(0, |jobs| jobs.jobs_of(user, group));
            limit_use.holds_back(jobs as f64);
            return;
        }

        limit_use.holds_back(self.jobs.count(group).current().unwrap_or(0.0));
        if let Ok(breakdown) = breakdown {
            for (user, jobs) in breakdown.users_in(group) {
                limit_use.waiting_by_user.push((user.to_owned(), jobs));
            }
        }
    }

    /// Lists the lines of one kind of notice, the oldest first.
    fn lines(&self, kind: NoticeKind) -> impl DoubleEndedIterator<Item = &str> {
        let of_kind = self
            .notices
            .iter()
            .filter(move |notice| notice.meaning == kind);
        of_kind.map(|notice| notice.line.as_str())
    }
}

fn from_the_queue_log(jobs: u64) -> Reading {
    Reading::measured(Ok(jobs as f64), "the queue log")
}

/// Returns the user in a line of SchedLog, without a domain. The user's name follows `lead`.
fn user_after<'a>(lead: &str, line: &'a str) -> Option<&'a str> {
    let (_, rest) = line.split_once(lead)?;
    rest.split([' ', ',', '@']).next()
}
