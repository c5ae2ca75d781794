//! The share of the schedd's time from which each cause counts as a slowdown.

use serde::Deserialize;

use super::other_processes;
use crate::measure::metrics::{BudgetBasis, Metrics, catalogue as metric};
use crate::measure::sample::Cause;
use crate::os::host::call::Call;

/// The share of the schedd's time from which most waits count as a slowdown.
pub const MIN_SLOWDOWN_SHARE: f64 = 0.15;
/// The same for waits that even a healthy schedd has whenever it is busy.
const MIN_SHARE_OF_NORMAL_WAITS: f64 = 0.25;
/// The same for waits that are quick, and add up only because they are many.
const MIN_SHARE_OF_QUICK_WAITS: f64 = 0.4;
/// The share from which a schedd counts as mostly waiting.
pub const MOSTLY_WAITING_SHARE: f64 = 0.5;
/// A job-log event that takes fewer seconds than this is quick, so its mount is not slow.
const QUICK_EVENT_SECONDS: f64 = 0.001;

/// The thresholds that a site can change in the settings file.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    /// The duty cycle above which the schedd can count as overloaded.
    pub duty_warning: f64,
    /// The duty cycle above which an overload is critical.
    pub duty_critical: f64,
    /// The seconds from which one fsync is slow.
    pub slow_sync: f64,
    /// The share of the schedd's time from which even quick fsyncs of the queue log are a slowdown.
    pub sync_share: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            duty_warning: 0.90,
            duty_critical: 0.95,
            slow_sync: 0.010,
            sync_share: MIN_SHARE_OF_QUICK_WAITS,
        }
    }
}

impl Thresholds {
    /// Returns the share of the schedd's time from which a cause is a slowdown, or `None` if no
    /// share is enough. Work is a slowdown only in a storm, a stall or an overload.
    pub(super) fn min_share(&self, cause: Cause, metrics: &Metrics) -> Option<f64> {
        if cause == Cause::Idle || cause.is_work() {
            return None;
        }
        let share = match cause {
            Cause::QueueLog if self.has_only_quick_fsyncs(metrics) => self.sync_share,
            Cause::QueueLog => MIN_SLOWDOWN_SHARE.min(self.sync_share),
            Cause::JobLogs if has_quick_job_log_events(metrics) => MIN_SHARE_OF_QUICK_WAITS,
            // The schedd's own clients compete with it for the cores, which is normal.
            Cause::WaitingForCore if !other_processes::explain_waits_for_a_core(metrics) => {
                MOSTLY_WAITING_SHARE
            }
            Cause::ProcdAndForks => MIN_SHARE_OF_NORMAL_WAITS,
            Cause::Unexplained => match metrics.budget.basis {
                BudgetBasis::Sampled => MIN_SHARE_OF_NORMAL_WAITS,
                BudgetBasis::Counters => MIN_SLOWDOWN_SHARE,
                BudgetBasis::Nothing => return None,
            },
            _ => MIN_SLOWDOWN_SHARE,
        };
        Some(share)
    }

    /// Whether the time on the queue log goes to quick fsyncs, and not to slow ones or other calls.
    fn has_only_quick_fsyncs(&self, metrics: &Metrics) -> bool {
        let share_in_other_calls = match &metrics.waits {
            Ok(waits) => {
                waits.share(|wait| wait.cause() == Cause::QueueLog && wait.call != Call::Fsync)
            }
            Err(_) => 0.0,
        };
        let latency = metrics.readings.current(&metric::FSYNC_LATENCY);
        let are_quick = latency.is_some_and(|latency| latency < self.slow_sync);
        are_quick && share_in_other_calls < MIN_SLOWDOWN_SHARE
    }
}

/// Whether job-log events are so many that each must be quick to fit into their share of the time.
fn has_quick_job_log_events(metrics: &Metrics) -> bool {
    let min_rate = metrics.budget.share(Cause::JobLogs) / QUICK_EVENT_SECONDS;
    let rate = metrics.readings.current(&metric::JOB_LOG_EVENT_RATE);
    rate.is_some_and(|rate| rate > min_rate)
}
