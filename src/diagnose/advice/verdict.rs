//! What holds the schedd back, judged from the time budget alone. The rules only explain what is
//! decided here.

use serde::{Deserialize, Serialize};

use super::other_processes;
use crate::measure::metrics::{Basis, Metrics, catalogue as metric, totals};
use crate::measure::sample::{Cause, State};
use crate::os::host::call::Call;

/// A wait that takes this share of the schedd's time holds it back.
pub const HOLDS_BACK: f64 = 0.15;
/// The same for waits that a healthy schedd has some of whenever it is busy.
const HOLDS_BACK_IF_USUAL: f64 = 0.25;
/// The same for waits that are quick, and only many.
const HOLDS_BACK_IF_QUICK: f64 = 0.4;
/// All waits together.
const MOSTLY_WAITING: f64 = 0.5;
/// Seconds for one job-log event, below which the mount is not slow.
const QUICK_EVENT: f64 = 0.001;
/// Seconds of one stall that go to one wait.
pub const LONG_WAIT: f64 = 1.0;
/// Seconds of one stall in which the schedd works. A large submit takes a few.
pub const LONG_WORK: f64 = 5.0;
/// Of the commands, for a storm.
const MAX_COMMANDS: f64 = 2.0 / 3.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Bottleneck {
    None,
    QueueLog,
    UserLog,
    EventLog,
    DaemonLog,
    History,
    Spool,
    Queries,
    Clients,
    Cpu,
    Host,
    Other,
    Unknown,
}

/// Where a site draws its lines.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    pub duty_warning: f64,
    pub duty_critical: f64,
    /// Seconds for one sync.
    pub slow_sync: f64,
    /// Of the schedd's time, in syncs of the queue log.
    pub sync_share: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            duty_warning: 0.90,
            duty_critical: 0.95,
            slow_sync: 0.010,
            sync_share: HOLDS_BACK_IF_QUICK,
        }
    }
}

/// A cause that holds the schedd back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hold {
    pub cause: Cause,
    /// Of the schedd's time. For a kind of work it includes the round trips and the waits for a
    /// core that go with it.
    pub share: f64,
    /// The length of the longest stall, if that was long and had this cause.
    pub stall: Option<f64>,
}

impl Hold {
    /// It takes little of the time, but all at once.
    pub fn is_only_a_stall(&self) -> bool {
        self.stall.is_some() && self.share < HOLDS_BACK
    }
}

#[derive(Clone, Debug)]
pub struct Verdict {
    /// The largest first.
    pub holds: Vec<Hold>,
    /// It is too busy, and the other holds explain less than half of that.
    pub is_overloaded: bool,
    pub bottleneck: Bottleneck,
}

impl Verdict {
    pub fn of(metrics: &Metrics, thresholds: &Thresholds) -> Self {
        let mut verdict = Self {
            holds: Vec::new(),
            is_overloaded: false,
            bottleneck: Bottleneck::Unknown,
        };
        if metrics.schedd.state == State::Down {
            return verdict;
        }
        for part in metrics.budget.parts() {
            if threshold(part.cause, metrics, thresholds)
                .is_some_and(|threshold| part.share >= threshold)
            {
                verdict.add(part.cause, part.share);
            }
        }
        verdict.add_storms(metrics);
        verdict.add_stall(metrics);
        verdict.add_the_rest(metrics, thresholds);
        verdict
            .holds
            .sort_by(|one, other| other.share.total_cmp(&one.share));
        verdict.bottleneck = match verdict.holds.first() {
            Some(hold) if other_processes::on_the_disk_of(hold.cause, metrics).is_some() => {
                Bottleneck::Host
            }
            Some(hold) => Bottleneck::of(hold.cause, Self::is_storm(hold.cause, metrics)),
            None if metrics.schedd.state == State::Ok && metrics.budget.basis != Basis::Nothing => {
                Bottleneck::None
            }
            None => Bottleneck::Unknown,
        };
        verdict
    }

    pub fn hold(&self, cause: Cause) -> Option<&Hold> {
        self.holds.iter().find(|hold| hold.cause == cause)
    }

    fn add(&mut self, cause: Cause, share: f64) -> &mut Hold {
        let position = self
            .holds
            .iter()
            .position(|hold| hold.cause == cause)
            .unwrap_or(self.holds.len());
        if position == self.holds.len() {
            self.holds.push(Hold {
                cause,
                share,
                stall: None,
            });
        }
        let hold = &mut self.holds[position];
        hold.share = hold.share.max(share);
        hold
    }

    /// Work, and the waits that grow with it, unless those are a hold of their own.
    fn load(&self, metrics: &Metrics) -> f64 {
        let goes_with_work = |cause| {
            let is_unsplit = cause == Cause::Unexplained && metrics.is_remote;
            is_unsplit
                || matches!(cause, Cause::WaitingForCore | Cause::ProcdAndForks)
                    && self.hold(cause).is_none()
        };
        metrics
            .budget
            .total(|cause| cause.is_work() || goes_with_work(cause))
    }

    pub fn is_storm(cause: Cause, metrics: &Metrics) -> bool {
        let rate = match cause {
            Cause::CpuQueries => metrics.work.queries,
            Cause::CpuEdits => metrics.work.edits,
            _ => return false,
        };
        rate >= 1.0 && metrics.work.part(cause) >= MAX_COMMANDS
    }

    fn add_storms(&mut self, metrics: &Metrics) {
        for (kind, share) in metrics.work.split(self.load(metrics)) {
            let is_needless =
                Self::is_storm(kind, metrics) || kind == Cause::CpuPeriodicExpressions;
            if is_needless && share >= HOLDS_BACK {
                self.add(kind, share);
            }
        }
        // From another host no CPU time is seen, and what was unexplained has just been laid to
        // that work.
        if metrics.is_remote && self.holds.iter().any(|hold| hold.cause.is_cpu()) {
            self.holds.retain(|hold| hold.cause != Cause::Unexplained);
        }
    }

    fn add_stall(&mut self, metrics: &Metrics) {
        let Some(stall) = &metrics.longest_stall else {
            return;
        };
        let mut parts = totals(&stall.waits, |wait| Some(wait.cause()));
        if parts.is_empty() {
            let busy = metrics
                .budget
                .parts()
                .into_iter()
                .filter(|part| part.cause != Cause::Idle);
            parts = busy
                .map(|part| {
                    (
                        part.cause,
                        part.share / metrics.budget.busy().max(f64::EPSILON),
                    )
                })
                .collect();
        }
        // Without samples, the round trips of a large submit are unexplained too.
        let is_work =
            |cause: Cause| cause.is_work() || cause == Cause::Unexplained && metrics.waits.is_err();
        let cause = match parts.iter().find(|(cause, _)| !is_work(*cause)) {
            Some((cause, part)) if part * stall.seconds >= LONG_WAIT && *part >= 1.0 / 3.0 => {
                *cause
            }
            _ if stall.seconds >= LONG_WORK => largest(metrics, is_work),
            _ => return,
        };
        self.add(cause, metrics.budget.share(cause)).stall = Some(stall.seconds);
    }

    /// However its time is spread over the causes, a busy schedd gets a hold.
    fn add_the_rest(&mut self, metrics: &Metrics, thresholds: &Thresholds) {
        let budget = &metrics.budget;
        if budget.basis == Basis::Nothing {
            return;
        }
        let is_wait = |cause: Cause| {
            !cause.is_work() && !matches!(cause, Cause::Idle | Cause::WaitingForCore)
        };
        if budget.total(is_wait) >= MOSTLY_WAITING.max(thresholds.sync_share) && !metrics.is_remote
        {
            let cause = largest(metrics, is_wait);
            self.add(cause, budget.share(cause));
        }
        let busy = budget
            .busy()
            .max(metrics.readings.current(&metric::DUTY_CYCLE).unwrap_or(0.0));
        let explained: f64 = self.holds.iter().map(|hold| hold.share).sum();
        if busy > thresholds.duty_warning && explained < busy / 2.0 {
            self.is_overloaded = true;
            let load = self.load(metrics);
            let cause = largest(metrics, |cause| {
                if load >= busy / 3.0 {
                    cause.is_cpu()
                } else {
                    is_wait(cause)
                }
            });
            self.add(
                cause,
                if cause.is_cpu() {
                    load
                } else {
                    budget.share(cause)
                },
            );
        }
    }
}

fn largest(metrics: &Metrics, counts: impl Fn(Cause) -> bool) -> Cause {
    let parts = metrics.budget.parts();
    parts
        .iter()
        .map(|part| part.cause)
        .find(|cause| counts(*cause))
        .unwrap_or(Cause::Unexplained)
}

/// The share from which a cause holds the schedd back. Work does so only in a storm, a stall or an
/// overload.
fn threshold(cause: Cause, metrics: &Metrics, thresholds: &Thresholds) -> Option<f64> {
    let current = |metric| metrics.readings.current(metric);
    Some(match cause {
        Cause::Idle => return None,
        _ if cause.is_work() => return None,
        Cause::Unexplained if metrics.budget.basis == Basis::Nothing => return None,
        Cause::QueueLog if has_only_quick_syncs(metrics, thresholds) => thresholds.sync_share,
        Cause::QueueLog => HOLDS_BACK.min(thresholds.sync_share),
        Cause::JobLogs
            if current(&metric::JOB_LOG_EVENT_RATE)
                > Some(metrics.budget.share(cause) / QUICK_EVENT) =>
        {
            HOLDS_BACK_IF_QUICK
        }
        // The schedd's own clients compete with it for the cores.
        Cause::WaitingForCore if !other_processes::explain_waits_for_a_core(metrics) => {
            MOSTLY_WAITING
        }
        Cause::ProcdAndForks => HOLDS_BACK_IF_USUAL,
        Cause::Unexplained if metrics.budget.basis == Basis::Sampled => HOLDS_BACK_IF_USUAL,
        _ => HOLDS_BACK,
    })
}

fn has_only_quick_syncs(metrics: &Metrics, thresholds: &Thresholds) -> bool {
    let in_other_calls = metrics.waits.as_ref().map_or(0.0, |waits| {
        waits.share(|wait| wait.cause() == Cause::QueueLog && wait.call != Call::Fsync)
    });
    let latency = metrics.readings.current(&metric::FSYNC_LATENCY);
    in_other_calls < HOLDS_BACK && latency.is_some_and(|latency| latency < thresholds.slow_sync)
}

impl Bottleneck {
    fn of(cause: Cause, is_storm: bool) -> Self {
        match cause {
            Cause::QueueLog => Self::QueueLog,
            Cause::JobLogs => Self::UserLog,
            Cause::EventLog => Self::EventLog,
            Cause::DaemonLog => Self::DaemonLog,
            Cause::History => Self::History,
            Cause::Spool => Self::Spool,
            Cause::Clients | Cause::RoundTrips => Self::Clients,
            Cause::WaitingForCore | Cause::WaitingForMemory => Self::Host,
            Cause::Unexplained => Self::Unknown,
            _ if is_storm => Self::Queries,
            _ if cause.is_cpu() => Self::Cpu,
            _ => Self::Other,
        }
    }

    /// `None` where the cause says more.
    fn describe(self) -> Option<&'static str> {
        Some(match self {
            Self::None => "nothing holds the schedd back",
            Self::QueueLog => "waiting on the queue disk",
            Self::UserLog => "waiting on job logs",
            Self::EventLog => "waiting on the event log",
            Self::DaemonLog => "waiting on its own log",
            Self::Queries => "swamped by queries or edits",
            Self::Cpu => "out of CPU",
            Self::Host => "the host is busy with other work",
            Self::Unknown => "the cause cannot be seen",
            Self::History | Self::Spool | Self::Clients | Self::Other => return None,
        })
    }
}

impl Verdict {
    /// A few words, for a headline.
    pub fn describe(&self, metrics: &Metrics) -> &'static str {
        match (metrics.schedd.state, self.holds.first()) {
            (State::Down, _) => "the schedd is not running",
            (State::Unresponsive, None) => "the schedd does not answer",
            (_, None) if self.bottleneck == Bottleneck::Unknown => {
                "too little was seen for a verdict"
            }
            (_, None) if metrics.budget.basis != Basis::Sampled => {
                "no trouble shows, but the waits were not seen"
            }
            (_, Some(hold))
                if matches!(hold.cause, Cause::WaitingForCore | Cause::WaitingForMemory) =>
            {
                hold.cause.activity()
            }
            (_, Some(hold)) if hold.is_only_a_stall() && hold.cause.is_cpu() => {
                "stalled by one long piece of work"
            }
            (_, hold) => self
                .bottleneck
                .describe()
                .or(hold.map(|hold| hold.cause.activity()))
                .unwrap_or_default(),
        }
    }
}
