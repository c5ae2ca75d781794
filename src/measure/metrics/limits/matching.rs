//! The limits on asking for slots and claiming them.

use super::{LimitInputs, LimitState, LimitUse, user_after};
use crate::htcondor::queue_log::jobs::JobGroup;
use crate::htcondor::start_condition::StartCondition;
use crate::htcondor::statistic::Statistic;
use crate::htcondor::{daemon_log, knob, limit};
use crate::measure::sample::NoticeKind;

pub fn uses(inputs: &LimitInputs) -> Vec<LimitUse> {
    let uses = [
        Some(curb(inputs)),
        pending_claims(inputs),
        uploads_per_user(inputs),
        vanilla(inputs),
        swap(inputs),
    ];
    uses.into_iter().flatten().collect()
}

fn curb(inputs: &LimitInputs) -> LimitUse {
    let mut limit_use = LimitUse::condition(&limit::CURB);
    let answer = inputs.jobs.statistics.current_answer().ok();
    match answer.and_then(|answer| answer.is_curbed) {
        Some(true) => {
            limit_use.state = LimitState::Near;
            inputs.hold_back(&mut limit_use, JobGroup::IdleForSlot);
        }
        Some(false) => {}
        None => limit_use.state = LimitState::Unknown,
    }
    limit_use
}

fn pending_claims(inputs: &LimitInputs) -> Option<LimitUse> {
    let limit = &limit::PENDING_CLAIMS;
    let allowed = inputs.setting(limit).filter(|allowed| *allowed > 0.0)?;
    let used = inputs
        .jobs
        .last_count(|ad| ad.get(Statistic::NumPendingClaims));
    let mut limit_use = LimitUse::counted(limit, used, allowed);

    // The figure includes the claims that wait for their turn.
    if let Some(pending) = limit_use.current_use() {
        limit_use.holds_back(pending - allowed);
    }
    Some(limit_use)
}

/// Describes the user whom SchedLog last named for this limit, while transfers still run or wait.
fn uploads_per_user(inputs: &LimitInputs) -> Option<LimitUse> {
    let limit = &limit::UPLOADS_PER_USER;
    let allowed = inputs.setting(limit).filter(|allowed| *allowed > 0.0)?;
    let line = inputs.lines(NoticeKind::UserTransfersFull).next_back()?;
    let user = user_after("Submitter ", line)?;

    let mut limit_use = LimitUse::condition(limit).of_user(user);
    limit_use.allowed = Some(allowed);
    let breakdown = inputs.jobs.breakdown().ok()?;
    if breakdown.jobs_of(user, JobGroup::Transferring) as f64 >= allowed {
        inputs.hold_back(&mut limit_use, JobGroup::IdleForSlot);
        limit_use.evidence.push(quote(line));
    }
    Some(limit_use)
}

fn vanilla(inputs: &LimitInputs) -> Option<LimitUse> {
    let condition = StartCondition {
        expression: inputs.knob_values.text(knob::START_VANILLA_UNIVERSE)?,
        counter: "",
    };
    let mut limit_use = LimitUse::condition(&limit::VANILLA);
    match condition.allows_start(0) {
        Some(true) => {}
        Some(false) => inputs.hold_back(&mut limit_use, JobGroup::IdleForSlot),
        None => limit_use.state = LimitState::Unknown,
    }
    Some(limit_use)
}

fn swap(inputs: &LimitInputs) -> Option<LimitUse> {
    inputs
        .setting(&limit::SWAP)
        .filter(|megabytes| *megabytes > 0.0)?;
    let mut limit_use = LimitUse::condition(&limit::SWAP);
    if let Some(line) = inputs.lines(NoticeKind::OutOfSwap).next_back() {
        inputs.hold_back(&mut limit_use, JobGroup::IdleForSlot);
        limit_use.evidence.push(quote(line));
    } else if inputs.jobs.latest.daemon_log.is_err() {
        limit_use.state = LimitState::Unknown;
    }
    Some(limit_use)
}

fn quote(line: &str) -> String {
    format!("SchedLog says: {}", daemon_log::message(line))
}
