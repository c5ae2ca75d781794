//! Decides what keeps jobs waiting, other than a slow schedd.

use super::Bottleneck;
use crate::htcondor::limit::Stage;
use crate::measure::metrics::{LimitUse, Metrics, catalogue as metric};
use crate::measure::sample::{MANY_AUTOCLUSTERS, ScheddState};

/// Many autoclusters are too many if there is one for this share of the idle jobs.
const MAX_AUTOCLUSTERS_PER_JOB: f64 = 0.25;
/// This many are too many for any queue.
const MAX_AUTOCLUSTERS: f64 = 10_000.0;

/// Lists the limits that hold jobs back. Those on transfers come first, because a long transfer
/// queue also curbs matchmaking.
pub fn reached_limits(metrics: &Metrics) -> Vec<&LimitUse> {
    if metrics.schedd.state != ScheddState::Ok {
        return Vec::new();
    }
    let limits = metrics.limits.iter();
    let mut reached: Vec<&LimitUse> = limits.filter(|limit| limit.is_reached()).collect();
    reached.sort_by_key(|limit_use| limit_use.limit.stage != Stage::Transferring);
    reached
}

/// Returns the number of autoclusters, if there are so many that matchmaking suffers.
pub fn too_many_autoclusters(metrics: &Metrics) -> Option<f64> {
    // The schedd keeps autoclusters for a while after their jobs have gone.
    let idle = metrics.readings.current(&metric::JOBS_IDLE)?;
    let autoclusters = metrics.readings.current(&metric::AUTOCLUSTERS)?;
    let in_use = autoclusters.min(idle);

    let enough = (idle * MAX_AUTOCLUSTERS_PER_JOB).clamp(MANY_AUTOCLUSTERS, MAX_AUTOCLUSTERS);
    (in_use >= enough).then_some(autoclusters)
}

/// Names what keeps jobs waiting, if anything on this schedd does.
pub fn bottleneck(metrics: &Metrics) -> Option<Bottleneck> {
    match reached_limits(metrics).first() {
        Some(first) if first.is_about_the_transfer_queue() => Some(Bottleneck::Transfers),
        Some(_) => Some(Bottleneck::Limit),
        None => too_many_autoclusters(metrics).map(|_| Bottleneck::Matchmaking),
    }
}
