//! Lists every schedd of a pool with its main figures, the worst first.
//!
//! The collector's ads have no fsync figures, so the schedds that look worst are also queried
//! directly.

use std::cmp::Ordering;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;

use crate::htcondor;
use crate::htcondor::release::Release;
use crate::htcondor::statistic::Statistic;
use crate::htcondor::{AdvertisedSchedd, Counters, Tools};
use crate::measure::metrics;
use crate::measure::metrics::{Period, Reading};
use crate::os::clock::WallTime;
use crate::os::host::Fact;
use crate::os::units;

/// The default time limit for all direct queries together.
pub const DEFAULT_QUERY_TIMEOUT: Duration = Duration::from_millis(1500);
/// The default number of schedds that are queried directly. The others are shown as the collector
/// has them.
pub const DEFAULT_MAX_QUERIED: usize = 12;
/// An ad that is older than this is overdue. It is twice the usual time between a schedd's updates.
const MAX_AD_AGE_SECONDS: f64 = 600.0;
const TRANSFER_QUEUE: &str = "the transfer queue";
const DIRECT_QUERIES: &str = "two direct queries";

/// What came of contacting a schedd. The variants are ordered from the worst to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ContactState {
    /// Nothing listens at the schedd's address.
    Down,
    /// The query timed out.
    Unresponsive,
    /// The query failed in another way, or the schedd's ad has no address.
    Unreachable,
    /// The schedd was not queried, and has missed its updates to the collector.
    Overdue,
    Ok,
    /// The schedd was not queried, and its ad is recent.
    NotAsked,
}

/// One schedd of the pool.
#[derive(Clone, Debug, Serialize)]
pub struct FleetSchedd {
    pub name: String,
    pub version: Option<Release>,
    pub state: ContactState,
    /// Why the schedd gave no answer.
    pub trouble: Option<String>,
    pub metrics: FleetMetrics,
    /// Whether jobs are idle while as many run as `MAX_JOBS_RUNNING` allows, if that is known.
    pub at_running_limit: Option<bool>,
}

/// The few metrics that are shown for every schedd of the pool.
#[derive(Clone, Debug, Serialize)]
pub struct FleetMetrics {
    pub duty_cycle: Reading,
    pub fsync_rate: Reading,
    pub fsync_latency: Reading,
    pub jobs_queued: Reading,
    pub jobs_running: Reading,
    pub jobs_idle: Reading,
    pub jobs_held: Reading,
    pub transfers_waiting: Reading,
}

/// Lists the schedds that the collector of `pool` knows, the worst first.
///
/// The `max_queried` schedds whose ads look worst are queried directly, all at once, and have
/// `timeout` to answer.
pub fn list_schedds(
    tools: &Tools,
    pool: Option<&str>,
    max_queried: usize,
    timeout: Duration,
) -> Result<Vec<FleetSchedd>> {
    let mut listings = tools.schedds(pool)?;
    listings.sort_by(|one, other| {
        let by_priority = query_priority(other).total_cmp(&query_priority(one));
        by_priority.then_with(|| one.name.cmp(&other.name))
    });
    let (to_query, others) = listings.split_at(max_queried.min(listings.len()));

    let mut members = query_all(tools, to_query, timeout);
    for listing in others {
        let state = if is_overdue(listing) {
            ContactState::Overdue
        } else {
            ContactState::NotAsked
        };
        members.push(FleetSchedd::from_collector(listing, state, None));
    }
    members.sort_by(worst_first);
    Ok(members)
}

/// Scores how bad a schedd looks from its ad. An overdue ad counts as much as a full duty cycle.
fn query_priority(listing: &AdvertisedSchedd) -> f64 {
    let duty_cycle = listing.duty_cycle.unwrap_or(0.0);
    if is_overdue(listing) {
        1.0 + duty_cycle
    } else {
        duty_cycle
    }
}

/// Orders schedds by their state, and then by their duty cycle, the highest first.
fn worst_first(one: &FleetSchedd, other: &FleetSchedd) -> Ordering {
    // A schedd that was not queried ranks with those that answered.
    let rank = |member: &FleetSchedd| member.state.min(ContactState::Ok);
    // An unknown duty cycle comes after every known one.
    let duty_cycle = |member: &FleetSchedd| member.metrics.duty_cycle.value.unwrap_or(-1.0);

    let by_state = rank(one).cmp(&rank(other));
    by_state.then(duty_cycle(other).total_cmp(&duty_cycle(one)))
}

/// Returns the seconds since the collector last heard from the schedd, or 0 if the ad does not say.
fn ad_age(listing: &AdvertisedSchedd) -> f64 {
    listing.last_heard.map_or(0.0, WallTime::age)
}

fn is_overdue(listing: &AdvertisedSchedd) -> bool {
    ad_age(listing) > MAX_AD_AGE_SECONDS
}

/// Queries all of `listings` at once, each on a thread of its own.
fn query_all(tools: &Tools, listings: &[AdvertisedSchedd], timeout: Duration) -> Vec<FleetSchedd> {
    let started = Instant::now();
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for listing in listings {
            threads.push(scope.spawn(move || query(tools, listing, started, timeout)));
        }
        threads
            .into_iter()
            .filter_map(|thread| thread.join().ok())
            .collect()
    })
}

/// Queries one schedd. If there is time, it is queried twice, since only the difference between two
/// answers shows what the schedd does now.
fn query(
    tools: &Tools,
    listing: &AdvertisedSchedd,
    started: Instant,
    timeout: Duration,
) -> FleetSchedd {
    let Some(address) = &listing.address else {
        let trouble = "the schedd's ad has no address".to_owned();
        return FleetSchedd::from_collector(listing, ContactState::Unreachable, Some(trouble));
    };
    let first = match tools.counters(address, timeout) {
        Ok(first) => first,
        Err(error) => return FleetSchedd::failed(listing, &error, timeout),
    };

    // The last third of the time is kept for the second answer.
    let second_query_after = timeout * 2 / 3;
    let Some(pause) = second_query_after.checked_sub(started.elapsed()) else {
        return FleetSchedd::from_answers(listing, first, None);
    };
    thread::sleep(pause);

    let time_left = timeout.saturating_sub(started.elapsed());
    let second = tools.counters(address, time_left).ok();
    FleetSchedd::from_answers(listing, first, second)
}

impl FleetSchedd {
    /// Describes a schedd from the collector's ad alone.
    pub fn from_collector(
        listing: &AdvertisedSchedd,
        state: ContactState,
        trouble: Option<String>,
    ) -> Self {
        let no_fsync_figure = Reading::unavailable("not in the collector's ad", "DCfsync");
        Self {
            name: listing.name.clone(),
            version: listing.release,
            state,
            trouble,
            metrics: FleetMetrics {
                duty_cycle: collector_reading(listing, listing.duty_cycle),
                fsync_rate: no_fsync_figure.clone(),
                fsync_latency: no_fsync_figure,
                jobs_queued: collector_reading(listing, listing.queued),
                jobs_running: collector_reading(listing, listing.running),
                jobs_idle: collector_reading(listing, listing.idle),
                jobs_held: collector_reading(listing, listing.held),
                transfers_waiting: Reading::unavailable(
                    "the schedd was not asked, or did not answer",
                    TRANSFER_QUEUE,
                ),
            },
            at_running_limit: is_at_limit(listing.shadows, listing.max_running, listing.idle),
        }
    }

    /// Describes a schedd whose query failed with `error`.
    fn failed(listing: &AdvertisedSchedd, error: &anyhow::Error, timeout: Duration) -> Self {
        if htcondor::is_timeout(error) {
            let trouble = format!("no answer in {}", units::seconds(timeout.as_secs_f64()));
            Self::from_collector(listing, ContactState::Unresponsive, Some(trouble))
        } else if htcondor::is_refused(error) {
            let trouble = "nothing answers at its address".to_owned();
            Self::from_collector(listing, ContactState::Down, Some(trouble))
        } else {
            Self::from_collector(
                listing,
                ContactState::Unreachable,
                Some(format!("{error:#}")),
            )
        }
    }

    /// Describes a schedd from its answers to one or two direct queries.
    pub fn from_answers(
        listing: &AdvertisedSchedd,
        first: Counters,
        second: Option<Counters>,
    ) -> Self {
        let version = first.release.or(listing.release);
        let jobs_queued = jobs_queued(listing, second.as_ref().unwrap_or(&first));
        let jobs_running = last_count(first.running);
        let jobs_idle = last_count(first.get(Statistic::TotalIdleJobs));
        let jobs_held = last_count(first.get(Statistic::TotalHeldJobs));
        let transfers_waiting =
            Reading::measured(ad_value(first.transfers_waiting()), TRANSFER_QUEUE);
        let at_running_limit = is_at_limit(
            first.get(Statistic::ShadowsRunning),
            first.get(Statistic::MaxJobsRunning),
            first.idle_for_slots(),
        );
        let mean_fsync_rate = fsync_rate_since_start(&first);
        let mean_fsync_latency = fsync_latency_since_start(&first);

        let period = second.and_then(|second| metrics::periods(&[first, second]).pop());
        let measured = |figure_of: fn(&Period) -> Option<f64>| {
            let value = figure_of(period.as_ref()?)?;
            Some(Reading::measured(Ok(value), DIRECT_QUERIES))
        };

        // The duty cycle falls back on the collector's ad. A schedd that is too busy to answer
        // twice must not look healthy by its mean since it started.
        let duty_cycle = measured(|period| period.duty_cycle)
            .unwrap_or_else(|| collector_reading(listing, listing.duty_cycle));
        let fsync_rate = measured(|period| period.fsync_rate)
            .unwrap_or_else(|| mean_since_start(mean_fsync_rate));
        let fsync_latency = measured(|period| period.fsync_latency)
            .unwrap_or_else(|| mean_since_start(mean_fsync_latency));

        Self {
            name: listing.name.clone(),
            version,
            state: ContactState::Ok,
            trouble: None,
            metrics: FleetMetrics {
                duty_cycle,
                fsync_rate,
                fsync_latency,
                jobs_queued,
                jobs_running,
                jobs_idle,
                jobs_held,
                transfers_waiting,
            },
            at_running_limit,
        }
    }
}

fn is_at_limit(shadows: Option<f64>, allowed: Option<f64>, idle: Option<f64>) -> Option<bool> {
    Some(shadows? >= metrics::FULL_SHARE * allowed? && idle? > 0.0)
}

fn ad_value(value: Option<f64>) -> Fact<f64> {
    value.ok_or_else(|| "not in the schedd's ad".to_owned())
}

/// Makes a reading of a value in the collector's ad. The reading is stale, and as old as the ad.
fn collector_reading(listing: &AdvertisedSchedd, value: Option<f64>) -> Reading {
    Reading::measured(ad_value(value), "the collector").with_stale_age(Some(ad_age(listing)))
}

/// Makes a reading of a number of jobs, which the schedd counts only now and then.
fn last_count(jobs: Option<f64>) -> Reading {
    Reading::estimated(ad_value(jobs), "the schedd's last count")
}

fn mean_since_start(mean: Option<f64>) -> Reading {
    let mean = mean.ok_or_else(|| "the schedd has counted no fsync".to_owned());
    Reading::estimated(mean, "the mean since the schedd started")
}

fn fsync_rate_since_start(counters: &Counters) -> Option<f64> {
    let fsyncs = counters.fsync?;
    let lifetime = counters.lifetime?;
    (lifetime > 0.0).then(|| fsyncs.count / lifetime)
}

fn fsync_latency_since_start(counters: &Counters) -> Option<f64> {
    let fsyncs = counters.fsync?;
    (fsyncs.count > 0.0).then(|| fsyncs.seconds / fsyncs.count)
}

/// Estimates the number of jobs in the queue at the time of a direct `answer`.
fn jobs_queued(listing: &AdvertisedSchedd, answer: &Counters) -> Reading {
    match corrected_job_count(listing, answer) {
        Some(jobs) => Reading::estimated(Ok(jobs), "the schedd's last count, and the jobs since"),
        None => last_count(answer.queued),
    }
}

/// Corrects the schedd's last count by the jobs that were submitted or that exited since.
///
/// A schedd sends its ad to the collector whenever it counts its jobs, so that ad has the totals as
/// of the count. Returns `None` if the schedd has counted again or restarted since that ad.
fn corrected_job_count(listing: &AdvertisedSchedd, answer: &Counters) -> Option<f64> {
    if answer.queued != listing.queued {
        return None;
    }
    let submitted = answer.submitted? - listing.submitted?;
    let exited = answer.jobs_exited? - listing.jobs_exited?;
    if submitted >= 0.0 && exited >= 0.0 {
        Some((answer.queued? + submitted - exited).max(0.0))
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_since_the_last_count_are_added_unless_the_schedd_counted_again_or_restarted() {
        let listing = AdvertisedSchedd {
            queued: Some(10.0),
            submitted: Some(50.0),
            jobs_exited: Some(40.0),
            ..AdvertisedSchedd::default()
        };

        let same_count = Counters {
            queued: Some(10.0),
            submitted: Some(220.0),
            jobs_exited: Some(45.0),
            ..Counters::default()
        };
        assert_eq!(jobs_queued(&listing, &same_count).value, Some(175.0));

        let counted_again = Counters {
            queued: Some(175.0),
            ..same_count.clone()
        };
        assert_eq!(jobs_queued(&listing, &counted_again).value, Some(175.0));

        let restarted = Counters {
            submitted: Some(3.0),
            jobs_exited: Some(0.0),
            ..same_count
        };
        assert_eq!(jobs_queued(&listing, &restarted).value, Some(10.0));
    }
}
