//! The search on a model of a schedd, whose true times are known and whose noise is seeded.

use std::time::Duration;

use anyhow::{Result, ensure};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::idea::{Idea, Selection, workloads_for};
use super::ladder::Rung;
use super::referee::{Referee, Timer};
use super::search::Search;
use super::{DEFAULT_DURATION, Mix};
use crate::diagnose::finding::Change;
use crate::htcondor::knob::Risk;
use crate::tune::trial::{Stopped, Workload};

/// Gives the true milliseconds of a workload. Its argument tells whether a `KNOB=VALUE` is set.
type Model = fn(&str, &dyn Fn(&str) -> bool) -> f64;

/// Each time is off by up to this share, which is about what a busy host does.
const NOISE: f64 = 0.08;

struct ModelTimer {
    model: Model,
    random: TestRng,
    elapsed: Duration,
    stops_after: Duration,
}

impl Timer for ModelTimer {
    fn round(
        &mut self,
        selections: &[&Selection],
        workload: &Workload,
        _: &str,
    ) -> Result<Vec<f64>> {
        if self.elapsed >= self.stops_after {
            return Err(Stopped::OutOfTime.into());
        }
        let mut times = Vec::new();
        for selection in selections {
            let settings = settings_of(&selection.changes());
            let is_set = |setting: &str| settings.iter().any(|set| set == setting);
            let time = (self.model)(&workload.name, &is_set);
            ensure!(time.is_finite(), "the startd is not installed");

            let chance = f64::from(self.random.next_u32()) / f64::from(u32::MAX);
            times.push(time * (1.0 + NOISE * (2.0 * chance - 1.0)));
            self.elapsed += Duration::from_millis(if workload.is_quick() { 700 } else { 5000 });
        }
        Ok(times)
    }

    fn elapsed(&self) -> Duration {
        self.elapsed
    }
}

fn settings_of(changes: &[Change]) -> Vec<String> {
    let setting = |change: &Change| format!("{}={}", change.knob, change.to.as_ref().unwrap());
    changes.iter().map(setting).collect()
}

fn ideas() -> Vec<Idea> {
    let idea = |(setting, risk): (&str, Risk)| {
        let (knob, value) = setting.split_once('=').unwrap();
        Idea {
            change: Change {
                knob: knob.to_owned(),
                from: None,
                to: Some(value.to_owned()),
            },
            risk,
            workloads: workloads_for(knob),
        }
    };
    Vec::from(
        [
            ("JOB_QUEUE_LOG=/slower", Risk::None),
            ("JOB_QUEUE_LOG=/fast", Risk::None),
            ("JOB_QUEUE_LOG=/memory", Risk::Queue),
            ("SCHEDD_DEBUG=D_PID", Risk::None),
            ("USERLOG_FILE_CACHE_MAX=200", Risk::None),
            ("JOB_IS_FINISHED_INTERVAL=0", Risk::None),
            ("ENABLE_USERLOG_FSYNC=false", Risk::Events),
            ("CONDOR_FSYNC=false", Risk::RecentJobs),
        ]
        .map(idea),
    )
}

/// Searches, and describes each rung as its risk and its settings.
fn ladder(model: Model, seed: u8, stops_after: Duration) -> Vec<String> {
    let timer = ModelTimer {
        model,
        random: TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]),
        elapsed: Duration::ZERO,
        stops_after,
    };
    let ideas = ideas();
    let mut search = Search::new(&ideas, Referee::new(timer, DEFAULT_DURATION));
    let winners = search.run(&super::workloads_for(&Mix::default()));

    let describe = |rung: Rung| format!("{} {}", rung.risk, settings_of(&rung.changes).join(" "));
    Rung::all_of(&winners).into_iter().map(describe).collect()
}

/// Counts the seeds, of 40, for which a whole search gives the `expected` ladder.
fn count_right(model: Model, expected: &[&str]) -> usize {
    let seeds = 0..40;
    seeds
        .filter(|seed| ladder(model, *seed, DEFAULT_DURATION) == expected)
        .count()
}

/// A slow spool, and synced job logs in a slow home. Logging costs nothing.
fn slow_disks(workload: &str, is_set: &dyn Fn(&str) -> bool) -> f64 {
    let syncs = !is_set("CONDOR_FSYNC=false");
    let mut time = 30.0;
    if syncs && is_set("JOB_QUEUE_LOG=/slower") {
        time += 60.0;
    } else if syncs && !is_set("JOB_QUEUE_LOG=/fast") && !is_set("JOB_QUEUE_LOG=/memory") {
        time += 25.0;
    }
    if syncs && !is_set("ENABLE_USERLOG_FSYNC=false") {
        time += 25.0;
    }
    if workload == "cluster" && !is_set("USERLOG_FILE_CACHE_MAX=200") {
        time += 2000.0;
    }
    time
}

#[test]
fn noise_is_never_crowned() {
    assert_eq!(count_right(|_, _| 30.0, &[]), 40);
}

#[test]
fn each_rung_has_just_the_knobs_that_gain_and_risk_that_buys_nothing_has_none() {
    let expected = [
        "none JOB_QUEUE_LOG=/fast USERLOG_FILE_CACHE_MAX=200",
        "events ENABLE_USERLOG_FSYNC=false JOB_QUEUE_LOG=/fast USERLOG_FILE_CACHE_MAX=200",
    ];
    assert!(count_right(slow_disks, &expected) >= 38);
}

#[test]
fn a_knob_that_a_riskier_one_makes_needless_is_dropped() {
    let no_fast_disk: Model = |_, is_set| {
        if is_set("CONDOR_FSYNC=false") {
            30.0
        } else if is_set("ENABLE_USERLOG_FSYNC=false") {
            55.0
        } else {
            80.0
        }
    };
    let expected = [
        "events ENABLE_USERLOG_FSYNC=false",
        "recent-jobs CONDOR_FSYNC=false",
    ];
    assert!(count_right(no_fast_disk, &expected) >= 37);
}

#[test]
fn a_gain_that_only_running_jobs_show_is_found() {
    let slow_exits: Model = |workload, is_set| {
        if workload == "jobs" && !is_set("JOB_IS_FINISHED_INTERVAL=0") {
            1000.0
        } else {
            100.0
        }
    };
    assert!(count_right(slow_exits, &["none JOB_IS_FINISHED_INTERVAL=0"]) >= 37);
}

#[test]
fn a_search_that_is_cut_short_gives_the_rungs_that_are_confirmed() {
    let whole = ladder(slow_disks, 1, DEFAULT_DURATION);
    let mut lengths = Vec::new();
    for seconds in (0..200).step_by(10) {
        lengths.push(ladder(slow_disks, 1, Duration::from_secs(seconds)).len());
    }
    assert!(lengths.is_sorted(), "{lengths:?}");
    lengths.dedup();
    assert_eq!(lengths, [0, 1, whole.len()]);
}

#[test]
fn a_workload_that_fails_costs_only_itself() {
    let without_a_startd: Model = |workload, is_set| {
        if workload == "jobs" {
            f64::NAN
        } else {
            slow_disks(workload, is_set)
        }
    };
    assert_eq!(ladder(without_a_startd, 1, DEFAULT_DURATION).len(), 2);
}
