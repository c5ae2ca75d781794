//! The flow of jobs: how many are in each state, and how fast they start and exit.

use super::counter_span::{CounterOf, CounterSpan, NOT_PUBLISHED};
use super::reading::ratio;
use super::statistics::Statistics;
use super::{Reading, Readings, catalogue as metric};
use crate::htcondor::Counters;
use crate::htcondor::queue_log::jobs::JobGroup;
use crate::htcondor::queue_log::variety::VariedAttribute;
use crate::htcondor::statistic::Statistic;
use crate::measure::sample::{JobBreakdown, Sample};
use crate::os::host::Fact;

const QUEUE_LOG: &str = "the queue log";

/// Each way in which a job's run can fail, with the schedd's count of the recent ones.
const FAILURES: [(&str, Statistic); 5] = [
    ("evicted or sent back", Statistic::RecentJobsShouldRequeue),
    ("the shadow failed", Statistic::RecentJobsExitException),
    ("the slot refused the job", Statistic::RecentJobsNotStarted),
    ("the executable failed", Statistic::RecentJobsExecFailed),
    ("put on hold", Statistic::RecentJobsShouldHold),
];

/// What is known of the jobs, beyond the readings.
#[derive(Clone, Debug)]
pub struct JobDetails {
    /// The jobs by state and by user, from the queue log.
    pub breakdown: Fact<JobBreakdown>,
    /// The idle jobs that need a slot.
    pub idle_for_slots: Reading,
    /// The runs that ended in about the last 20 minutes.
    pub recent_runs: Fact<RecentRuns>,
    /// The attributes that may split the queue into many autoclusters, the likeliest first.
    pub varied_attributes: Vec<VariedAttribute>,
}

/// The schedd's figures for the runs that ended lately.
#[derive(Clone, Debug)]
pub struct RecentRuns {
    pub ended: f64,
    pub completed: f64,
    /// The time that those runs took together.
    pub seconds: f64,
    /// The number of runs for each kind of failure that occurred, the most frequent first.
    pub failures: Vec<(&'static str, f64)>,
    /// The jobs that followed another on the same claim and with the same shadow.
    pub on_reused_claims: f64,
}

impl RecentRuns {
    fn of(counters: &Counters) -> Option<Self> {
        let mut failures = Vec::new();
        for (reason, statistic) in FAILURES {
            let runs = counters.get(statistic)?;
            if runs > 0.0 {
                failures.push((reason, runs));
            }
        }
        failures.sort_by(|(_, one), (_, other)| other.total_cmp(one));

        Some(Self {
            ended: counters.get(Statistic::RecentJobsExited)?,
            completed: counters.get(Statistic::RecentJobsCompleted)?,
            seconds: counters.get(Statistic::RecentJobsAccumRunningTime)?,
            failures,
            on_reused_claims: counters.get(Statistic::RecentShadowsRecycled)?,
        })
    }
}

/// Counts jobs: in the queue log if that was read whole, and else by the schedd's last count.
pub struct JobCounter<'a> {
    pub latest: &'a Sample,
    pub statistics: &'a Statistics<'a>,
}

impl<'a> JobCounter<'a> {
    pub fn breakdown(&self) -> Fact<&'a JobBreakdown> {
        let counts = self.latest.queue.as_ref()?.job_counts.as_ref();
        let counts = counts.ok_or("the queue log is too large to read whole")?;
        Ok(counts.breakdown.as_ref().ok_or("not in this recording")?)
    }

    /// Counts the jobs in one group.
    pub fn count(&self, group: JobGroup) -> Reading {
        match (self.breakdown(), schedds_count_of(group)) {
            (Ok(jobs), _) => Reading::measured(Ok(jobs.total.get(group) as f64), QUEUE_LOG),
            (Err(_), Some(counter_of)) => self.last_count(counter_of),
            (Err(reason), None) => Reading::unavailable(reason, QUEUE_LOG),
        }
    }

    /// Makes a reading of a figure that the schedd brings up to date only when it counts its jobs.
    pub fn last_count(&self, counter_of: CounterOf) -> Reading {
        let jobs = self.statistics.latest(counter_of);
        let mut reading = Reading::estimated(jobs, "the schedd's last count");
        if reading.value.is_some()
            && let Some(time) = self.latest.last_count_time
        {
            reading.age = Some((self.latest.time - time).max(0.0));
        }

        let Some(answer_age) = self.statistics.stale_age else {
            return reading;
        };
        let age = answer_age.max(reading.age.unwrap_or(0.0));
        reading.with_stale_age(Some(age))
    }

    /// Sets the readings about jobs.
    pub fn fill(&self, readings: &mut Readings) {
        for (metric, group) in [
            (&metric::JOBS_QUEUED, JobGroup::Queued),
            (&metric::JOBS_IDLE, JobGroup::Idle),
            (&metric::JOBS_RUNNING, JobGroup::Running),
            (&metric::JOBS_HELD, JobGroup::Held),
            (&metric::JOBS_TRANSFERRING, JobGroup::Transferring),
        ] {
            readings.set(metric, self.count(group));
        }

        let statistics = self.statistics;
        let starts = statistics.over_window("JobsStarted", |span| {
            span.rate(|counters| counters.jobs_started)
        });
        let exits = statistics.over_window("JobsExited", |span| {
            span.rate(|counters| counters.jobs_exited)
        });
        let time_to_start = statistics.over_window("JobsAccumTimeToStart", time_to_start);
        let walks = statistics.over_window("SCWalkJobQ and SCBuildPrioRec", share_in_walks);
        readings.set(&metric::START_RATE, starts);
        readings.set(&metric::EXIT_RATE, exits);
        readings.set(&metric::TIME_TO_START, time_to_start);
        readings.set(&metric::QUEUE_WALK_BUSY, walks);

        let waiting = statistics.now("the transfer queue", Counters::transfers_waiting);
        let autoclusters = statistics.now("Autoclusters", |counters| {
            counters.get(Statistic::Autoclusters)
        });
        readings.set(&metric::TRANSFERS_WAITING, waiting);
        readings.set(&metric::AUTOCLUSTERS, autoclusters);
    }

    pub fn details(&self) -> JobDetails {
        let answer = self.statistics.current_answer();
        JobDetails {
            breakdown: self.breakdown().cloned(),
            idle_for_slots: self.count(JobGroup::IdleForSlot),
            varied_attributes: self.latest.varied_attributes.clone(),
            recent_runs: answer.and_then(|answer| Ok(RecentRuns::of(answer).ok_or(NOT_PUBLISHED)?)),
        }
    }
}

/// Returns how to take the size of a group from the schedd's ad, if it has that.
fn schedds_count_of(group: JobGroup) -> Option<CounterOf> {
    Some(match group {
        JobGroup::Queued => |ad| ad.queued,
        JobGroup::Idle => |ad| ad.get(Statistic::TotalIdleJobs),
        JobGroup::Running => |ad| ad.running,
        JobGroup::Held => |ad| ad.get(Statistic::TotalHeldJobs),
        JobGroup::AwaitingShadow => |ad| ad.get(Statistic::NumJobStartsDelayed),
        JobGroup::IdleForSlot => Counters::idle_for_slots,
        JobGroup::RunningInSlot => |ad| ad.get(Statistic::ShadowsRunning),
        JobGroup::IdleScheduler => |ad| ad.get(Statistic::TotalSchedulerJobsIdle),
        JobGroup::RunningScheduler => |ad| ad.get(Statistic::TotalSchedulerJobsRunning),
        JobGroup::IdleLocal => |ad| ad.get(Statistic::TotalLocalJobsIdle),
        JobGroup::RunningLocal => |ad| ad.get(Statistic::TotalLocalJobsRunning),
        JobGroup::Transferring | JobGroup::Restarted => return None,
    })
}

/// Returns the mean seconds from submit to start, of the jobs that first started in the span.
fn time_to_start(span: CounterSpan) -> Fact<f64> {
    let seconds = span.increase(|counters| counters.get(Statistic::JobsAccumTimeToStart))?;
    let starts = span.increase(|counters| counters.jobs_started)?;
    ratio(seconds, starts, "no job started in this window")
}

fn share_in_walks(span: CounterSpan) -> Fact<f64> {
    let counting = span.rate(|counters| counters.get(Statistic::JobCountSeconds))?;
    // The schedd publishes this one only once it has sorted its jobs.
    let sorting = span.rate(|counters| counters.get(Statistic::PrioritySortSeconds));
    Ok((counting + sorting.unwrap_or(0.0)).min(1.0))
}
