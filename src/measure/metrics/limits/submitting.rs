//! The limits on the number of jobs that may be submitted.

use super::{LimitInputs, LimitState, LimitUse, from_the_queue_log, user_after};
use crate::htcondor::limit;
use crate::htcondor::queue_log::jobs::JobGroup;
use crate::htcondor::statistic::Statistic;
use crate::measure::metrics::Reading;
use crate::measure::sample::NoticeKind;

/// HTCondor's way to say that a knob sets no limit.
const UNLIMITED: f64 = i32::MAX as f64;

pub fn uses(inputs: &LimitInputs) -> Vec<LimitUse> {
    let mut uses: Vec<LimitUse> = [queued(inputs), queued_per_user(inputs), per_submit(inputs)]
        .into_iter()
        .flatten()
        .collect();
    for limit_use in &mut uses {
        limit_use.refused = refusals(inputs, limit_use.limit).count();
        if limit_use.refused > 0 || limit_use.is_full() {
            limit_use.state = LimitState::Reached;
        }
    }

    uses.extend(per_factory(inputs));
    uses.retain(|limit_use| limit_use.allowed != Some(UNLIMITED));
    uses
}

/// Lists the lines of SchedLog in which a submit is refused because of a limit.
fn refusals<'a>(
    inputs: &'a LimitInputs,
    limit: &'static limit::Limit,
) -> impl DoubleEndedIterator<Item = &'a str> {
    let lines = inputs.lines(NoticeKind::SubmitRefused);
    lines.filter(|line| line.contains(limit.setting()))
}

fn queued(inputs: &LimitInputs) -> Option<LimitUse> {
    let allowed = inputs.setting(&limit::QUEUED)?;
    let used = inputs.jobs.count(JobGroup::Queued);
    Some(LimitUse::counted(&limit::QUEUED, used, allowed))
}

/// Describes the user who was last refused, or else the one with the most jobs.
fn queued_per_user(inputs: &LimitInputs) -> Option<LimitUse> {
    let limit = &limit::QUEUED_PER_USER;
    let allowed = inputs.setting(limit)?;
    let counted = |used| LimitUse::counted(limit, used, allowed);

    let queue = inputs.jobs.latest.queue.as_ref().ok();
    let counts = queue.and_then(|queue| queue.job_counts.as_ref());
    let largest_owner = counts.and_then(|counts| counts.largest_owner.as_ref());
    let last_refusal = refusals(inputs, limit).next_back();

    if let Some(user) = last_refusal.and_then(|line| user_after("exceeded for ", line)) {
        let breakdown = inputs.jobs.breakdown().ok();
        let used = match breakdown.and_then(|jobs| jobs.by_user.get(user)) {
            Some(jobs) => from_the_queue_log(jobs.get(JobGroup::Queued)),
            None => Reading::unavailable("that user's jobs were not counted", "the queue log"),
        };
        return Some(counted(used).of_user(user));
    }
    if let Some((user, jobs)) = largest_owner {
        return Some(counted(from_the_queue_log(*jobs)).of_user(user));
    }
    let no_jobs = inputs.jobs.breakdown().map(|_| 0.0);
    Some(counted(Reading::measured(no_jobs, "the queue log")))
}

fn per_submit(inputs: &LimitInputs) -> Option<LimitUse> {
    let mut limit_use = LimitUse::condition(&limit::PER_SUBMIT);
    limit_use.allowed = Some(inputs.setting(&limit::PER_SUBMIT)?);
    if inputs.jobs.latest.daemon_log.is_err() {
        limit_use.state = LimitState::Unknown;
    }
    Some(limit_use)
}

fn per_factory(inputs: &LimitInputs) -> Option<LimitUse> {
    let allowed = inputs.setting(&limit::PER_FACTORY)?;
    let breakdown = inputs.jobs.breakdown().ok()?;
    let (user, jobs) = breakdown.largest_factory.as_ref()?;
    let queued = from_the_queue_log(*jobs);
    let mut limit_use = LimitUse::counted(&limit::PER_FACTORY, queued, allowed).of_user(user);

    // A full factory is what the limit is for. It costs nothing while the user has jobs that do not
    // run anyway.
    let running = breakdown.jobs_of(user, JobGroup::Running);
    if limit_use.is_full() && running == breakdown.jobs_of(user, JobGroup::Queued) {
        let to_come = inputs
            .jobs
            .last_count(|ad| ad.get(Statistic::JobsUnmaterialized));
        limit_use.holds_back(to_come.current().unwrap_or(0.0));
    }
    Some(limit_use)
}
