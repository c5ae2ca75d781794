//! Picks a rule for a slowdown that none of the main rules has explained.

use super::attribution::Attribution;
use super::diagnosis::Diagnosis;
use super::evidence::Evidence;
use super::rules::{long_stall, slow_client, slow_dns, slow_files, slow_helpers, unseen_waits};
use super::verdict::Slowdown;
use crate::diagnose::finding::About;
use crate::measure::sample::Cause;

/// The rules that only [`diagnose`] calls.
pub const RULES: &[&About] = &[
    &slow_files::ABOUT,
    &slow_client::ABOUT,
    &slow_dns::ABOUT,
    &slow_helpers::ABOUT,
    &long_stall::ABOUT,
    &unseen_waits::ABOUT,
];

/// Explains any slowdown. The match lists every cause, so a new cause cannot go unreported.
pub fn diagnose(evidence: &Evidence, slowdown: Slowdown) -> Diagnosis {
    let attribution = Attribution::of(slowdown, evidence.metrics);
    let diagnosis = match slowdown.cause {
        Cause::QueueLog
        | Cause::JobLogs
        | Cause::EventLog
        | Cause::DaemonLog
        | Cause::History
        | Cause::Spool
        | Cause::UserFiles
        | Cause::OtherFiles => slow_files::explain(evidence, &attribution),
        Cause::Clients | Cause::RoundTrips => slow_client::explain(&attribution),
        Cause::NameLookups => slow_dns::explain(evidence, &attribution),
        Cause::ProcdAndForks => slow_helpers::explain(&attribution),
        Cause::Stopped
        | Cause::CpuSubmits
        | Cause::CpuEdits
        | Cause::CpuQueries
        | Cause::CpuMatchmaking
        | Cause::CpuRunningJobs
        | Cause::CpuPeriodicExpressions
        | Cause::CpuCompaction
        | Cause::CpuOther
        | Cause::WaitingForCore
        | Cause::WaitingForMemory => long_stall::explain(evidence, &attribution),
        Cause::Idle | Cause::Unexplained => {
            return unseen_waits::explain(evidence, &attribution).explaining(Cause::Unexplained);
        }
    };
    diagnosis.explaining(slowdown.cause)
}
