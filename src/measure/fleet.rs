//! Every schedd of a pool, the worst first.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;

use crate::htcondor;
use crate::htcondor::release::Release;
use crate::htcondor::{Counters, Listing, Tools};
use crate::measure::metrics;
use crate::measure::metrics::Reading;
use crate::os::clock::WallTime;

pub const DEFAULT_WAIT: Duration = Duration::from_millis(1500);
/// Asked directly, all at once. The others are shown as the collector has them.
pub const DEFAULT_ASKED: usize = 12;
/// Twice the usual time between a schedd's updates.
const OVERDUE: f64 = 600.0;

/// From the worst to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Contact {
    Down,
    Unresponsive,
    /// It turned us away, or its ad has no address.
    Unreachable,
    /// Not asked, and it has missed its updates to the collector.
    Overdue,
    Ok,
    NotAsked,
}

#[derive(Clone, Debug, Serialize)]
pub struct Member {
    pub name: String,
    pub version: Option<Release>,
    pub state: Contact,
    pub trouble: Option<String>,
    pub metrics: Figures,
}

#[derive(Clone, Debug, Serialize)]
pub struct Figures {
    pub duty_cycle: Reading,
    pub fsync_rate: Reading,
    pub fsync_latency: Reading,
    pub jobs_queued: Reading,
    pub jobs_running: Reading,
}

/// Asks the `most` that look worst to the collector, and gives them `wait` in all.
pub fn survey(
    tools: &Tools,
    pool: Option<&str>,
    most: usize,
    wait: Duration,
) -> Result<Vec<Member>> {
    let mut listings = tools.schedds(pool)?;
    let worry = |listing: &Listing| {
        f64::from(age_of(listing) > OVERDUE) + listing.duty_cycle.unwrap_or(0.0)
    };
    listings.sort_by(|one, other| {
        worry(other)
            .total_cmp(&worry(one))
            .then_with(|| one.name.cmp(&other.name))
    });
    let (asked, rest) = listings.split_at(most.min(listings.len()));
    let started = Instant::now();
    let mut members: Vec<Member> = thread::scope(|scope| {
        let asking: Vec<_> = asked
            .iter()
            .map(|listing| scope.spawn(move || ask(tools, listing, started, wait)))
            .collect();
        asking
            .into_iter()
            .filter_map(|asking| asking.join().ok())
            .collect()
    });
    let unasked = |listing| {
        if age_of(listing) > OVERDUE {
            Contact::Overdue
        } else {
            Contact::NotAsked
        }
    };
    members.extend(
        rest.iter()
            .map(|listing| Member::listed(listing, unasked(listing), None)),
    );
    let duty = |member: &Member| member.metrics.duty_cycle.value.unwrap_or(-1.0);
    members.sort_by(|one, other| {
        one.state
            .min(Contact::Ok)
            .cmp(&other.state.min(Contact::Ok))
            .then(duty(other).total_cmp(&duty(one)))
    });
    Ok(members)
}

fn age_of(listing: &Listing) -> f64 {
    listing.heard.map_or(0.0, WallTime::age)
}

/// A figure of its ad, which is as old as the ad.
fn told(listing: &Listing, figure: Option<f64>) -> Reading {
    Reading::measured(
        figure.ok_or_else(|| "not in its ad".to_owned()),
        "the collector",
    )
    .aged(Some(age_of(listing)))
}

fn counted(count: Option<f64>) -> Reading {
    Reading::estimated(
        count.ok_or_else(|| "not in its ad".to_owned()),
        "the schedd's last count",
    )
}

/// A schedd sends its ad to the collector whenever it counts its jobs, so that ad tells how many
/// came and went since.
fn queued(listing: &Listing, now: &Counters) -> Reading {
    let since =
        |now: Option<f64>, then: Option<f64>| Some(now? - then?).filter(|more| *more >= 0.0);
    let same_count = now.queued.filter(|_| now.queued == listing.queued);
    match (
        same_count,
        since(now.submitted, listing.submitted),
        since(now.jobs_exited, listing.jobs_exited),
    ) {
        (Some(count), Some(came), Some(went)) => Reading::estimated(
            Ok((count + came - went).max(0.0)),
            "the schedd's last count, and the jobs since",
        ),
        _ => counted(now.queued),
    }
}

/// Twice if there is time, since only differences tell what it does now.
fn ask(tools: &Tools, listing: &Listing, started: Instant, wait: Duration) -> Member {
    let Some(address) = &listing.address else {
        return Member::listed(
            listing,
            Contact::Unreachable,
            Some("its ad has no address".to_owned()),
        );
    };
    let first = match tools.counters(address, wait) {
        Ok(first) => first,
        Err(error) if htcondor::is_timeout(&error) => {
            let trouble = format!(
                "no answer in {}",
                crate::os::units::seconds(wait.as_secs_f64())
            );
            return Member::listed(listing, Contact::Unresponsive, Some(trouble));
        }
        Err(error) if htcondor::is_refused(&error) => {
            return Member::listed(
                listing,
                Contact::Down,
                Some("nothing answers at its address".to_owned()),
            );
        }
        Err(error) => {
            return Member::listed(listing, Contact::Unreachable, Some(format!("{error:#}")));
        }
    };
    let second = (wait * 2 / 3)
        .checked_sub(started.elapsed())
        .and_then(|pause| {
            thread::sleep(pause);
            tools
                .counters(address, wait.saturating_sub(started.elapsed()))
                .ok()
        });
    Member::answered(listing, first, second)
}

impl Member {
    pub fn listed(listing: &Listing, state: Contact, trouble: Option<String>) -> Self {
        let untold =
            || Reading::measured(Err("the collector does not have it".to_owned()), "DCfsync");
        let metrics = Figures {
            duty_cycle: told(listing, listing.duty_cycle),
            fsync_rate: untold(),
            fsync_latency: untold(),
            jobs_queued: told(listing, listing.queued),
            jobs_running: told(listing, listing.running),
        };
        Self {
            name: listing.name.clone(),
            version: listing.release,
            state,
            trouble,
            metrics,
        }
    }

    pub fn answered(listing: &Listing, first: Counters, second: Option<Counters>) -> Self {
        let jobs_queued = queued(listing, second.as_ref().unwrap_or(&first));
        let now = second.and_then(|second| metrics::periods(&[first.clone(), second]).pop());
        let figure = |current: Option<f64>, lifelong: Option<(f64, f64)>| match current {
            Some(current) => Reading::measured(Ok(current), "two direct queries"),
            None => {
                let mean = lifelong
                    .filter(|(_, whole)| *whole > 0.0)
                    .map(|(part, whole)| part / whole);
                Reading::estimated(
                    mean.ok_or_else(|| "it has counted none".to_owned()),
                    "the mean since it started",
                )
            }
        };
        let (now, syncs) = (now.as_ref(), first.fsync);
        let metrics = Figures {
            // One too swamped to answer twice must not pass for healthy by its lifelong mean.
            duty_cycle: match now.and_then(|now| now.duty_cycle) {
                Some(duty) => figure(Some(duty), None),
                None => told(listing, listing.duty_cycle),
            },
            fsync_rate: figure(
                now.and_then(|now| now.fsync_rate),
                syncs.map(|syncs| syncs.count).zip(first.lifetime),
            ),
            fsync_latency: figure(
                now.and_then(|now| now.fsync_latency),
                syncs.map(|syncs| (syncs.seconds, syncs.count)),
            ),
            jobs_queued,
            jobs_running: counted(first.running),
        };
        Self {
            name: listing.name.clone(),
            version: first.release.or(listing.release),
            state: Contact::Ok,
            trouble: None,
            metrics,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_since_the_last_count_are_added_unless_it_counted_again_or_restarted() {
        let listing = Listing {
            queued: Some(10.0),
            submitted: Some(50.0),
            jobs_exited: Some(40.0),
            ..Listing::default()
        };
        let jobs = |[count, submitted, jobs_exited]: [f64; 3]| {
            let [count, submitted, jobs_exited] = [count, submitted, jobs_exited].map(Some);
            queued(
                &listing,
                &Counters {
                    queued: count,
                    submitted,
                    jobs_exited,
                    ..Counters::default()
                },
            )
            .value
        };
        let answers = [[10.0, 220.0, 45.0], [175.0, 220.0, 45.0], [10.0, 3.0, 0.0]];
        assert_eq!(answers.map(jobs), [175.0, 175.0, 10.0].map(Some));
    }
}
