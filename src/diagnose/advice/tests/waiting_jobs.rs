//! The rules about limits and about wasted work.

use super::{NO_CHANGES, advise_on, recommended, report_of, rules};
use crate::diagnose::advice::{Advice, Bottleneck};
use crate::diagnose::finding::Severity;
use crate::htcondor::knob::Risk;
use crate::htcondor::queue_log::jobs::JobGroup;
use crate::htcondor::release::Release;
use crate::htcondor::statistic::Statistic;
use crate::measure::sample::testing::Load;
use crate::measure::sample::{Class, HostCapacity, JobBreakdown, JobCounts, Notice, NoticeKind};
use crate::os::clock::WallTime;
use crate::os::host::Supply;
use crate::os::host::call::Call;
use crate::os::host::capacity::Capacity;
use crate::os::units::{GIB, MIB};

/// An idle schedd with one user's jobs.
struct Schedd {
    config: &'static str,
    jobs: Vec<(JobGroup, i64)>,
    statistics: Vec<(Statistic, f64)>,
    supplies: Capacity,
    load: Load,
}

#[expect(clippy::unnecessary_wraps, reason = "every supply is optional")]
fn free(amount: u64) -> Option<Supply> {
    Some(Supply {
        used: 0,
        total: amount,
    })
}

impl Schedd {
    fn new(config: &'static str) -> Self {
        Self {
            config,
            jobs: Vec::new(),
            statistics: Vec::new(),
            supplies: Capacity {
                memory: free(64 * GIB),
                ..Capacity::default()
            },
            load: Load {
                waits: Some(Vec::new()),
                ..Load::default()
            },
        }
    }

    /// Makes a schedd that may run 1,000 jobs.
    fn running(running: i64, idle: i64) -> Self {
        let mut schedd = Self::new("MAX_JOBS_RUNNING = 1000");
        schedd.jobs = vec![(JobGroup::Idle, idle), (JobGroup::IdleForSlot, idle)];
        schedd.statistics = vec![(Statistic::ShadowsRunning, running as f64)];
        schedd
    }

    fn advise(&self) -> Advice {
        let mut breakdown = JobBreakdown::default();
        for &(group, jobs) in &self.jobs {
            breakdown.total.add(group, jobs);
        }
        breakdown
            .by_user
            .insert("ada".to_owned(), breakdown.total.clone());

        let sample_at = |second| {
            let mut sample = self.load.at(second);
            sample.queue.as_mut().unwrap().job_counts = Some(JobCounts {
                breakdown: Some(breakdown.clone()),
                ..JobCounts::default()
            });
            sample.capacity = Ok(HostCapacity {
                supplies: self.supplies.clone(),
                shadow_bytes: None,
            });
            let statistics = &mut sample.counters.as_mut().unwrap().statistics;
            for (statistic, value) in &self.statistics {
                statistics.insert(statistic.attribute().to_owned(), *value);
            }
            sample
        };
        advise_on(Release(25, 0, 1), self.config, sample_at, Risk::None)
    }
}

#[track_caller]
fn assert_says(advice: &Advice, text: &str) {
    let report = report_of(advice);
    assert!(report.contains(text), "no {text:?} in:\n{report}");
}

#[test]
fn the_running_limit_is_raised_only_as_far_as_the_host_can_bear() {
    let mut schedd = Schedd::running(1000, 5000);
    let advice = schedd.advise();
    assert_eq!(advice.bottleneck, Bottleneck::Limit);
    assert_eq!(recommended(&advice), ["MAX_JOBS_RUNNING=2000"]);
    assert_says(&advice, "MAX_JOBS_RUNNING holds back 5000 jobs");
    assert_says(&advice, "ada (5000)");

    schedd.supplies.memory = free(600 * MIB);
    let advice = schedd.advise();
    assert_eq!(recommended(&advice), ["MAX_JOBS_RUNNING=1300"]);
    assert_says(&advice, "300 by memory (600 MiB free, 1 MiB each)");

    schedd.supplies.ports = free(2);
    let advice = schedd.advise();
    assert_eq!(recommended(&advice), NO_CHANGES);
    assert_says(&advice, "short of ports");
}

#[test]
fn no_limit_is_raised_on_a_slow_schedd() {
    let mut schedd = Schedd::running(1000, 5000);
    schedd.load.waits = Some(vec![(Class::History, Call::Fsync, 0.5)]);
    schedd.load.duty = 0.6;
    let advice = schedd.advise();
    assert_eq!(advice.bottleneck, Bottleneck::History);
    assert_eq!(recommended(&advice), NO_CHANGES);
    assert_says(&advice, "while the schedd is slow");
}

#[test]
fn a_limit_is_near_before_it_is_reached_and_below_that_the_schedd_is_not_blamed() {
    for (running, idle, rule, severity) in [
        (850, 5000, "near-a-limit", Severity::Warning),
        (1000, 0, "near-a-limit", Severity::Warning),
        (700, 5000, "idle-jobs", Severity::Info),
    ] {
        let advice = Schedd::running(running, idle).advise();
        assert_eq!(advice.bottleneck, Bottleneck::None);
        assert_eq!(advice.findings[0].rule, rule);
        assert_eq!(advice.findings[0].severity, severity);
    }
}

#[test]
fn a_sites_other_conditions_on_dags_are_never_overwritten() {
    let advise = |config| {
        let mut schedd = Schedd::new(config);
        schedd.jobs = vec![
            (JobGroup::RunningScheduler, 2),
            (JobGroup::IdleScheduler, 3),
        ];
        schedd.advise()
    };

    let plain = advise("START_SCHEDULER_UNIVERSE = TotalSchedulerJobsRunning < 2");
    assert_eq!(
        recommended(&plain),
        ["START_SCHEDULER_UNIVERSE=TotalSchedulerJobsRunning < 10"]
    );

    let mixed =
        advise("START_SCHEDULER_UNIVERSE = TotalSchedulerJobsRunning < 2 && Owner != \"x\"");
    assert_eq!(mixed.bottleneck, Bottleneck::Limit);
    assert_eq!(recommended(&mixed), NO_CHANGES);
}

#[test]
fn a_short_wait_in_the_transfer_queue_is_normal() {
    let bottleneck = |waiting, seconds| {
        let mut schedd = Schedd::new("");
        schedd.statistics = vec![
            (Statistic::TransferQueueNumDownloading, 100.0),
            (Statistic::TransferQueueNumWaitingToDownload, waiting),
            (Statistic::TransferQueueDownloadWaitTime, seconds),
        ];
        schedd.advise().bottleneck
    };
    assert_eq!(bottleneck(5.0, 2.0), Bottleneck::None);
    assert_eq!(bottleneck(5.0, 60.0), Bottleneck::Transfers);
    assert_eq!(bottleneck(400.0, 2.0), Bottleneck::Transfers);
}

#[test]
fn autoclusters_are_judged_against_the_idle_jobs() {
    for (autoclusters, idle, expected) in [
        (900.0, 900, Bottleneck::None),
        (3000.0, 4000, Bottleneck::Matchmaking),
        (3000.0, 100_000, Bottleneck::None),
        (12_000.0, 100_000, Bottleneck::Matchmaking),
        (12_000.0, 0, Bottleneck::None),
    ] {
        let mut schedd = Schedd::running(0, idle);
        schedd
            .statistics
            .push((Statistic::Autoclusters, autoclusters));
        assert_eq!(
            schedd.advise().bottleneck,
            expected,
            "{autoclusters} for {idle}"
        );
    }
}

#[test]
fn claims_beyond_their_limit_wait() {
    let mut schedd = Schedd::new("MAX_PENDING_STARTD_CONTACTS = 5");
    schedd.statistics = vec![(Statistic::NumPendingClaims, 45.0)];
    assert_says(
        &schedd.advise(),
        "MAX_PENDING_STARTD_CONTACTS holds back 40 jobs",
    );
}

#[test]
fn a_kernel_setting_is_named_if_the_idle_jobs_would_exhaust_it() {
    let mut schedd = Schedd::running(100, 5000);
    schedd.supplies.tasks = free(2000);
    assert!(!rules(&schedd.advise()).contains(&"kernel-limits"));

    schedd.supplies.tasks = free(512);
    assert_says(
        &schedd.advise(),
        "info: TasksMax leaves room for only about 512",
    );

    schedd.supplies.tasks = Some(Supply {
        used: 500,
        total: 512,
    });
    assert_says(&schedd.advise(), "warning: TasksMax");
}

#[test]
fn costly_walks_of_the_queue_are_made_rarer() {
    let sample_at = |second: f64| {
        let mut sample = Schedd::new("").load.at(second);
        let attribute = Statistic::JobCountSeconds.attribute().to_owned();
        sample
            .counters
            .as_mut()
            .unwrap()
            .statistics
            .insert(attribute, 0.2 * second);
        sample
    };
    let advice = advise_on(Release(25, 0, 1), "", sample_at, Risk::None);
    assert_says(&advice, "Walking the queue takes 20%");
    assert_eq!(recommended(&advice), ["SCHEDD_MIN_INTERVAL=20"]);
}

#[test]
fn a_refusal_from_before_a_reconfig_is_not_held_against_the_new_limit() {
    let bottleneck = |started: Option<f64>, reconfigured: Option<f64>| {
        let sample_at = |second| {
            let mut sample = Schedd::new("").load.at(second);
            sample.notices = vec![Notice {
                meaning: NoticeKind::SubmitRefused,
                line: "NewProc(): MAX_JOBS_SUBMITTED exceeded, submit failed".to_owned(),
                time: Some(90.0),
            }];
            let counters = sample.counters.as_mut().unwrap();
            counters.started = started.map(WallTime::from_seconds);
            counters.reconfigured = reconfigured.map(WallTime::from_seconds);
            sample
        };
        let config = "MAX_JOBS_SUBMITTED = 1000";
        advise_on(Release(25, 0, 1), config, sample_at, Risk::None).bottleneck
    };
    assert_eq!(bottleneck(Some(1.0), Some(1.0)), Bottleneck::Limit);
    assert_eq!(bottleneck(Some(1.0), Some(95.0)), Bottleneck::None);
    // Just after a reconfig, the ad has neither time.
    assert_eq!(bottleneck(None, None), Bottleneck::None);
}
