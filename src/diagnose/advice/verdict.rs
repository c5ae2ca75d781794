//! Decides from the time budget what slows the schedd down. The rules only explain what is decided
//! here.

use super::bottleneck::Bottleneck;
use super::thresholds::{MIN_SLOWDOWN_SHARE, MOSTLY_WAITING_SHARE, Thresholds};
use super::{other_processes, waiting_jobs};
use crate::measure::metrics::{
    BudgetBasis, LongestStall, Metrics, catalogue as metric, totals_by_key,
};
use crate::measure::sample::{Cause, ScheddState};

/// A wait that takes this many seconds of one stall is a slowdown.
const LONG_WAIT_SECONDS: f64 = 1.0;
/// The wait must also be at least this part of the stall.
const MIN_PART_OF_STALL: f64 = 1.0 / 3.0;
/// Any stall of this many seconds is a slowdown. A large submit takes a few seconds.
pub const LONG_STALL_SECONDS: f64 = 5.0;
/// The part of all commands that queries, or edits, must make up to be a storm.
const MIN_STORM_PART: f64 = 2.0 / 3.0;
/// The commands per second that a storm needs.
const MIN_STORM_RATE: f64 = 1.0;

/// A cause that slows the schedd down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slowdown {
    pub cause: Cause,
    /// The share of the schedd's time. For a kind of work, it includes the round trips and the
    /// waits for a core that go with the work.
    pub share: f64,
    /// The seconds of the longest stall, if that was long and had this cause.
    pub stall: Option<f64>,
}

impl Slowdown {
    fn new(cause: Cause, share: f64) -> Self {
        Self {
            cause,
            share,
            stall: None,
        }
    }

    /// Whether the cause takes little of the schedd's time, but all of that at once.
    pub fn is_only_a_stall(&self) -> bool {
        self.stall.is_some() && self.share < MIN_SLOWDOWN_SHARE
    }
}

/// Everything that slows the schedd down in one window.
#[derive(Clone, Debug)]
pub struct Verdict {
    /// The largest comes first.
    pub slowdowns: Vec<Slowdown>,
    /// Whether the schedd is too busy, and the other slowdowns explain less than half of that.
    pub is_overloaded: bool,
    pub bottleneck: Bottleneck,
}

impl Verdict {
    /// Judges one window of measurements.
    pub fn of(metrics: &Metrics, thresholds: &Thresholds) -> Self {
        let mut verdict = Self {
            slowdowns: Vec::new(),
            is_overloaded: false,
            bottleneck: Bottleneck::Unknown,
        };
        if metrics.schedd.state == ScheddState::Down {
            return verdict;
        }

        verdict.add_large_shares(metrics, thresholds);
        verdict.add_avoidable_work(metrics);
        verdict.add_longest_stall(metrics);
        // However its time is spread over the causes, a busy schedd gets a slowdown.
        if metrics.budget.basis != BudgetBasis::Nothing {
            verdict.add_largest_of_many_waits(metrics, thresholds);
            verdict.add_overload(metrics, thresholds);
        }

        verdict
            .slowdowns
            .sort_by(|one, other| other.share.total_cmp(&one.share));
        verdict.bottleneck = verdict.find_bottleneck(metrics);
        verdict
    }

    /// Returns the slowdown that has this cause, if there is one.
    pub fn slowdown(&self, cause: Cause) -> Option<&Slowdown> {
        self.slowdowns
            .iter()
            .find(|slowdown| slowdown.cause == cause)
    }

    /// Describes the verdict in a few words, for a headline.
    pub fn describe(&self, metrics: &Metrics) -> &'static str {
        if metrics.schedd.state == ScheddState::Down {
            return "the schedd is not running";
        }
        let Some(largest) = self.slowdowns.first() else {
            return self.describe_without_slowdown(metrics);
        };

        let activity = largest.cause.activity();
        if matches!(
            largest.cause,
            Cause::WaitingForCore | Cause::WaitingForMemory
        ) {
            activity
        } else if largest.is_only_a_stall() && largest.cause.is_cpu() {
            "stalled by one long piece of work"
        } else {
            self.bottleneck.describe().unwrap_or(activity)
        }
    }

    fn describe_without_slowdown(&self, metrics: &Metrics) -> &'static str {
        if metrics.schedd.state == ScheddState::Unresponsive {
            "the schedd does not answer"
        } else if self.bottleneck == Bottleneck::Unknown {
            "too little was measured for a verdict"
        } else if metrics.budget.basis == BudgetBasis::Sampled
            || self.bottleneck != Bottleneck::None
        {
            self.bottleneck.describe().unwrap_or_default()
        } else {
            "no problem found, but the waits were not measured"
        }
    }

    /// Adds a slowdown. If its cause is listed already, the larger share counts.
    fn add(&mut self, new: Slowdown) {
        match self
            .slowdowns
            .iter_mut()
            .find(|listed| listed.cause == new.cause)
        {
            Some(listed) => {
                listed.share = listed.share.max(new.share);
                listed.stall = new.stall.or(listed.stall);
            }
            None => self.slowdowns.push(new),
        }
    }

    /// Adds each cause whose share reaches its threshold.
    fn add_large_shares(&mut self, metrics: &Metrics, thresholds: &Thresholds) {
        for part in metrics.budget.parts() {
            if let Some(min_share) = thresholds.min_share(part.cause, metrics)
                && part.share >= min_share
            {
                self.add(Slowdown::new(part.cause, part.share));
            }
        }
    }

    /// Adds storms and periodic expressions, which are work that the schedd could do without.
    fn add_avoidable_work(&mut self, metrics: &Metrics) {
        for (cause, share) in metrics.work.split(self.work_share(metrics)) {
            let is_avoidable = is_storm(cause, metrics) || cause == Cause::CpuPeriodicExpressions;
            if is_avoidable && share >= MIN_SLOWDOWN_SHARE {
                self.add(Slowdown::new(cause, share));
            }
        }

        // The CPU time of a remote schedd cannot be seen, so its unexplained time was just counted
        // as this work.
        let has_cpu_slowdown = self
            .slowdowns
            .iter()
            .any(|slowdown| slowdown.cause.is_cpu());
        if metrics.is_remote && has_cpu_slowdown {
            self.slowdowns
                .retain(|slowdown| slowdown.cause != Cause::Unexplained);
        }
    }

    /// Adds the cause of the longest stall, if that stall was long.
    fn add_longest_stall(&mut self, metrics: &Metrics) {
        if let Some(stall) = &metrics.longest_stall
            && let Some(cause) = cause_of_long_stall(stall, metrics)
        {
            self.add(Slowdown {
                cause,
                share: metrics.budget.share(cause),
                stall: Some(stall.seconds),
            });
        }
    }

    /// Adds the largest wait, if all waits together take most of the schedd's time.
    fn add_largest_of_many_waits(&mut self, metrics: &Metrics, thresholds: &Thresholds) {
        let min_share = MOSTLY_WAITING_SHARE.max(thresholds.sync_share);
        if !metrics.is_remote && metrics.budget.total(is_wait) >= min_share {
            let cause = largest_cause(metrics, is_wait);
            self.add(Slowdown::new(cause, metrics.budget.share(cause)));
        }
    }

    /// Adds the main cause of an overload, if the slowdowns so far explain less than half of the
    /// busy time.
    fn add_overload(&mut self, metrics: &Metrics, thresholds: &Thresholds) {
        let busy = busy_share(metrics);
        let explained: f64 = self.slowdowns.iter().map(|slowdown| slowdown.share).sum();
        self.is_overloaded = busy > thresholds.duty_warning && explained < busy / 2.0;
        if !self.is_overloaded {
            return;
        }

        let work_share = self.work_share(metrics);
        let is_much_work = work_share >= busy / 3.0;
        let cause = if is_much_work {
            largest_cause(metrics, Cause::is_cpu)
        } else {
            largest_cause(metrics, is_wait)
        };
        let share = if cause.is_cpu() {
            work_share
        } else {
            metrics.budget.share(cause)
        };
        self.add(Slowdown::new(cause, share));
    }

    /// Returns the share of the schedd's time that goes to work, with the waits that grow with
    /// work.
    fn work_share(&self, metrics: &Metrics) -> f64 {
        metrics.budget.total(|cause| match cause {
            // The CPU time of a remote schedd is a part of its unexplained time.
            Cause::Unexplained => metrics.is_remote,
            // A wait that is a slowdown of its own is not counted twice.
            Cause::WaitingForCore | Cause::ProcdAndForks => self.slowdown(cause).is_none(),
            _ => cause.is_work(),
        })
    }

    /// Names the bottleneck after the largest slowdown, or else after what keeps jobs waiting.
    fn find_bottleneck(&self, metrics: &Metrics) -> Bottleneck {
        let Some(largest) = self.slowdowns.first() else {
            let answers = metrics.schedd.state == ScheddState::Ok;
            let was_measured = metrics.budget.basis != BudgetBasis::Nothing;
            return if answers && was_measured {
                waiting_jobs::bottleneck(metrics).unwrap_or(Bottleneck::None)
            } else {
                Bottleneck::Unknown
            };
        };

        if other_processes::heaviest_on_the_disk(largest.cause, metrics).is_some() {
            Bottleneck::Host
        } else if is_storm(largest.cause, metrics) {
            Bottleneck::Queries
        } else if largest.cause == Cause::CpuMatchmaking
            && waiting_jobs::too_many_autoclusters(metrics).is_some()
        {
            Bottleneck::Matchmaking
        } else {
            Bottleneck::of(largest.cause)
        }
    }
}

/// Whether the cause is queries or edits, and they make up most of the schedd's commands.
pub fn is_storm(cause: Cause, metrics: &Metrics) -> bool {
    let rate = match cause {
        Cause::CpuQueries => metrics.work.queries,
        Cause::CpuEdits => metrics.work.edits,
        _ => return false,
    };
    rate >= MIN_STORM_RATE && metrics.work.share_of_commands(cause) >= MIN_STORM_PART
}

/// Returns the schedd's busy share by the time budget or by its own duty cycle, whichever is
/// larger.
pub fn busy_share(metrics: &Metrics) -> f64 {
    let duty_cycle = metrics.readings.current(&metric::DUTY_CYCLE);
    metrics.budget.busy().max(duty_cycle.unwrap_or(0.0))
}

/// Whether the schedd is blocked during this cause, and not working, idle or ready to run.
fn is_wait(cause: Cause) -> bool {
    !cause.is_work() && !matches!(cause, Cause::Idle | Cause::WaitingForCore)
}

/// Returns the matching cause with the largest share, or `Unexplained` if none matches.
fn largest_cause(metrics: &Metrics, matches: impl Fn(Cause) -> bool) -> Cause {
    let parts = metrics.budget.parts();
    let largest = parts.iter().find(|part| matches(part.cause));
    largest.map_or(Cause::Unexplained, |part| part.cause)
}

/// Returns the cause of a stall, or `None` if the stall was too short to be a slowdown.
fn cause_of_long_stall(stall: &LongestStall, metrics: &Metrics) -> Option<Cause> {
    // Without samples of the waits, the round trips of a large submit are unexplained too.
    let is_work = |cause: Cause| match cause {
        Cause::Unexplained => metrics.waits.is_err(),
        _ => cause.is_work(),
    };

    let parts = parts_of_stall(stall, metrics);
    let largest_wait = parts.into_iter().find(|(cause, _)| !is_work(*cause));
    if let Some((cause, part)) = largest_wait
        && part >= MIN_PART_OF_STALL
        && part * stall.seconds >= LONG_WAIT_SECONDS
    {
        return Some(cause);
    }

    if stall.seconds >= LONG_STALL_SECONDS {
        Some(largest_cause(metrics, is_work))
    } else {
        None
    }
}

/// Splits a stall by cause, the largest part first. A stall that was not sampled is split like the
/// busy time of the whole window.
fn parts_of_stall(stall: &LongestStall, metrics: &Metrics) -> Vec<(Cause, f64)> {
    if !stall.waits.is_empty() {
        return totals_by_key(&stall.waits, |wait| Some(wait.cause()));
    }
    let busy = metrics.budget.busy().max(f64::EPSILON);
    let parts = metrics.budget.parts().into_iter();
    parts
        .filter(|part| part.cause != Cause::Idle)
        .map(|part| (part.cause, part.share / busy))
        .collect()
}
