//! The limits on starting jobs, in every universe.

use super::{LimitInputs, LimitState, LimitUse, from_the_queue_log};
use crate::htcondor::limit::Limit;
use crate::htcondor::queue_log::jobs::JobGroup;
use crate::htcondor::release::Release;
use crate::htcondor::start_condition::StartCondition;
use crate::htcondor::statistic::Statistic;
use crate::htcondor::{knob, limit};
use crate::measure::metrics::{Reading, catalogue as metric};
use crate::os::units;

/// Jobs end and start all the time, so a large limit counts as full from this share on.
pub const FULL_SHARE: f64 = 0.98;
/// The start throttle counts as reached once the last job in line must wait this long.
const MIN_THROTTLED_SECONDS: f64 = 4.0;
/// A job that needs no slot starts well within this time, unless something stops it.
const MAX_LOCAL_START_SECONDS: f64 = 30.0;
const FIRST_WITH_USER_LIMITS: Release = Release(25, 4, 0);

/// A universe whose jobs run on the schedd's own host.
pub struct LocalUniverse {
    pub limit: &'static Limit,
    /// The attribute of the schedd that counts the running jobs.
    pub counter: Statistic,
    idle: JobGroup,
    running: JobGroup,
}

pub const LOCAL_UNIVERSES: [LocalUniverse; 2] = [
    LocalUniverse {
        limit: &limit::SCHEDULER,
        counter: Statistic::TotalSchedulerJobsRunning,
        idle: JobGroup::IdleScheduler,
        running: JobGroup::RunningScheduler,
    },
    LocalUniverse {
        limit: &limit::LOCAL,
        counter: Statistic::TotalLocalJobsRunning,
        idle: JobGroup::IdleLocal,
        running: JobGroup::RunningLocal,
    },
];

pub fn uses(inputs: &LimitInputs) -> Vec<LimitUse> {
    let [scheduler, local] = &LOCAL_UNIVERSES;
    let mut uses = vec![running(inputs)];
    uses.extend(running_per_user(inputs));
    uses.extend(start_rate(inputs));
    uses.extend(local_universe(inputs, scheduler));
    uses.extend(scheduler_per_user(inputs));
    uses.extend(local_universe(inputs, local));
    uses
}

fn running(inputs: &LimitInputs) -> LimitUse {
    let statistics = inputs.jobs.statistics;
    // The ad's MaxJobsRunning would not do, since a schedd sets that to 0 while it shuts down.
    let Some(allowed) = inputs.setting(&limit::RUNNING) else {
        return LimitUse {
            state: LimitState::Unknown,
            ..LimitUse::condition(&limit::RUNNING)
        };
    };

    let mut used = statistics.now("ShadowsRunning", |ad| ad.get(Statistic::ShadowsRunning));
    let awaiting_shadow = jobs_awaiting_shadow(inputs);
    if let Some(shadows) = &mut used.value {
        *shadows += awaiting_shadow;
    }
    let mut limit_use = LimitUse::counted(&limit::RUNNING, used, allowed);

    // With short jobs, a place under the limit is often empty for a moment.
    let most_shadows = statistics.highest(|ad| ad.get(Statistic::ShadowsRunning));
    if let Some(used) = limit_use.current_use()
        && used.max(most_shadows.unwrap_or(0.0)) >= FULL_SHARE * allowed
    {
        inputs.hold_back(&mut limit_use, JobGroup::IdleForSlot);
    }
    limit_use
}

/// Counts the jobs that the start throttle keeps from their shadows. Without a throttle, a job that
/// seems to wait has only just started.
fn jobs_awaiting_shadow(inputs: &LimitInputs) -> f64 {
    if inputs.setting(&limit::START_RATE).unwrap_or(0.0) <= 0.0 {
        return 0.0;
    }
    let jobs = inputs.jobs.count(JobGroup::AwaitingShadow);
    jobs.current().unwrap_or(0.0)
}

fn running_per_user(inputs: &LimitInputs) -> Vec<LimitUse> {
    let Ok(breakdown) = inputs.jobs.breakdown() else {
        return Vec::new();
    };
    if inputs.knob_values.release < FIRST_WITH_USER_LIMITS {
        return Vec::new();
    }

    let mut uses = Vec::new();
    for (user, allowed) in &breakdown.user_limits {
        let running = from_the_queue_log(breakdown.jobs_of(user, JobGroup::RunningInSlot));
        let mut limit_use =
            LimitUse::counted(&limit::RUNNING_PER_USER, running, *allowed as f64).of_user(user);
        if limit_use.is_full() {
            inputs.hold_back(&mut limit_use, JobGroup::IdleForSlot);
        }
        uses.push(limit_use);
    }
    uses
}

fn start_rate(inputs: &LimitInputs) -> Option<LimitUse> {
    let delay = inputs
        .setting(&limit::START_RATE)
        .filter(|delay| *delay > 0.0)?;
    let jobs_per_batch = inputs.knob_values.number(knob::JOB_START_COUNT)?;
    let allowed = jobs_per_batch / delay;
    let used = inputs.readings.get(&metric::START_RATE);
    let mut limit_use = LimitUse::counted(&limit::START_RATE, used, allowed);

    let seconds = jobs_awaiting_shadow(inputs) / allowed;
    if seconds >= MIN_THROTTLED_SECONDS {
        inputs.hold_back(&mut limit_use, JobGroup::AwaitingShadow);
        limit_use.evidence.push(format!(
            "With JOB_START_COUNT = {jobs_per_batch}, the last of these jobs starts in about {}.",
            units::age(seconds)
        ));
    }
    Some(limit_use)
}

fn local_universe(inputs: &LimitInputs, universe: &LocalUniverse) -> Option<LimitUse> {
    let condition = StartCondition {
        expression: inputs.knob_values.text(universe.limit.knob?)?,
        counter: universe.counter.attribute(),
    };
    let max_running = condition.max_running();
    if inputs.jobs.breakdown().is_err()
        && let Some(allowed) = max_running
    {
        return Some(by_last_count(inputs, universe, allowed as f64));
    }

    let used = inputs.jobs.count(universe.running);
    let allows_start = used
        .current()
        .and_then(|jobs| condition.allows_start(jobs as i64));
    let mut limit_use = match max_running {
        Some(allowed) => LimitUse::counted(universe.limit, used, allowed as f64),
        None => LimitUse::condition(universe.limit),
    };

    if allows_start == Some(false) {
        inputs.hold_back(&mut limit_use, universe.idle);
    } else if allows_start.is_none() && have_waited_long(inputs, universe.idle) {
        inputs.hold_back(&mut limit_use, universe.idle);
        let doubt = "condor-tune cannot evaluate this expression, so it is only the likely cause. \
                     The jobs' own requirements can also keep them idle.";
        limit_use.evidence.push(doubt.to_owned());
    } else if allows_start.is_none() && limit_use.allowed.is_none() {
        limit_use.state = LimitState::Unknown;
    }
    Some(limit_use)
}

/// Judges a universe by the schedd's own count. The schedd counts just before it starts these jobs,
/// so the idle ones in that count have started since, as far as the limit allows.
fn by_last_count(inputs: &LimitInputs, universe: &LocalUniverse, allowed: f64) -> LimitUse {
    let mut running = inputs.jobs.count(universe.running);
    let idle = inputs.jobs.count(universe.idle).current().unwrap_or(0.0);
    let mut waiting = 0.0;
    if let Some(jobs) = &mut running.value {
        let started = idle.min(allowed - *jobs).max(0.0);
        *jobs += started;
        waiting = idle - started;
    }

    let mut limit_use = LimitUse::counted(universe.limit, running, allowed);
    limit_use.holds_back(waiting);
    limit_use
}

/// Tells whether every idle job of a group has been idle for longer than a start takes.
fn have_waited_long(inputs: &LimitInputs, idle: JobGroup) -> bool {
    let breakdown = inputs.jobs.breakdown().ok();
    let last_time = breakdown.and_then(|jobs| jobs.last_idle_time.get(&idle));
    last_time.is_some_and(|time| inputs.jobs.latest.time - time > MAX_LOCAL_START_SECONDS)
}

/// Describes each user whom the limit holds back, or else the user who runs the most DAGs.
fn scheduler_per_user(inputs: &LimitInputs) -> Vec<LimitUse> {
    let limit = &limit::SCHEDULER_PER_USER;
    let Some(allowed) = inputs.setting(limit).filter(|allowed| *allowed >= 0.0) else {
        return Vec::new();
    };
    let breakdown = match inputs.jobs.breakdown() {
        Ok(breakdown) => breakdown,
        Err(reason) => {
            let used = Reading::unavailable(reason, "the queue log");
            return vec![LimitUse::counted(limit, used, allowed)];
        }
    };
    let use_by = |user: &str| {
        let used = from_the_queue_log(breakdown.jobs_of(user, JobGroup::RunningScheduler));
        LimitUse::counted(limit, used, allowed).of_user(user)
    };

    let mut uses = Vec::new();
    for (user, _) in breakdown.users_in(JobGroup::IdleScheduler) {
        let mut limit_use = use_by(user);
        if limit_use.is_full() {
            inputs.hold_back(&mut limit_use, JobGroup::IdleScheduler);
            uses.push(limit_use);
        }
    }
    if uses.is_empty()
        && let Some((user, _)) = breakdown.users_in(JobGroup::RunningScheduler).first()
    {
        uses.push(use_by(user));
    }
    uses
}
