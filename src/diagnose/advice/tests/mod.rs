mod verdicts;

use super::*;
use crate::diagnose::finding::Severity;
use crate::htcondor::Timed;
use crate::htcondor::config::testing::{NEW, OLD, knob_values};
use crate::htcondor::release::Release;
use crate::measure::metrics::Timeline;
use crate::measure::sample::testing::{Load, place};
use crate::measure::sample::{
    Class, Dag, DagProgress, JobCounts, LogActivity, Place, QueueActivity, Sample, Traffic, Waits,
};
use crate::os::host::call::Call;
use crate::os::host::disks::Disk;
use crate::tune::profile::Profile;

fn advise(release: Release, config: &str, load: &Load, accept: Risk) -> Advice {
    advise_on(release, config, |second| load.at(second), accept)
}

fn advise_on(
    release: Release,
    config: &str,
    sample_at: impl Fn(f64) -> Sample,
    accept: Risk,
) -> Advice {
    let (knob_values, mut timeline) = (knob_values(release, config), Timeline::new(60.0));
    (100..=105).for_each(|second| timeline.push(sample_at(second.into())));
    let metrics = timeline.metrics(&knob_values, 60.0).unwrap();
    Evidence::new(&knob_values, &metrics, Thresholds::default(), accept).advise()
}

fn recommended(advice: &Advice) -> Vec<String> {
    Profile::from(advice)
        .knobs
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect()
}

/// The published measurement: 17 serial submits a second, at 25 ms a sync.
fn slow_queue(places: Vec<Place>) -> Load {
    Load {
        syncs: 17.2,
        sync_latency: 0.025,
        jobs: 17.2,
        duty: 0.55,
        waits: Some(vec![(Class::QueueLog, Call::Fsync, 0.43)]),
        places,
        ..Load::default()
    }
}

#[test]
fn syncs_are_given_up_only_when_accepted_and_when_no_disk_will_do() {
    let unfit = vec![
        place(Class::Other, "/srv/other", "xfs"),
        place(Class::Other, "/nas/queue", "nfs4"),
        place(Class::Other, "/shm/queue", "tmpfs"),
    ];
    let fit = [
        unfit.clone(),
        vec![place(Class::Other, "/nvme/queue", "ext4")],
    ]
    .concat();
    assert_eq!(
        recommended(&advise(NEW, "", &slow_queue(fit), Risk::Queue)),
        ["JOB_QUEUE_LOG=/nvme/queue/job_queue.log"]
    );
    assert_eq!(
        recommended(&advise(NEW, "", &slow_queue(unfit.clone()), Risk::Queue)),
        ["CONDOR_FSYNC=false"]
    );

    let advice = advise(NEW, "", &slow_queue(unfit), Risk::Events);
    assert_eq!(
        (advice.bottleneck, recommended(&advice)),
        (Bottleneck::QueueLog, vec![])
    );
    insta::assert_snapshot!(crate::ui::report::findings::all(&advice.findings).plain(120));
}

#[test]
fn a_disk_that_nobody_offered_must_be_known_to_be_faster() {
    let spare = |waited_ms: Option<u64>| {
        let disk = waited_ms.map(|waited_ms| Disk {
            requests: 1000,
            waited_ms,
            ..Disk::default()
        });
        recommended(&advise(
            NEW,
            "",
            &slow_queue(vec![Place {
                offered: false,
                disk,
                ..place(Class::Other, "/data/q", "xfs")
            }]),
            Risk::None,
        ))
        .len()
    };
    assert_eq!(
        [spare(Some(200)), spare(Some(9000)), spare(None)],
        [1, 0, 0]
    );
    assert_eq!(
        spare(Some(0)),
        0,
        "requests that were not timed are not fast"
    );
}

#[test]
fn another_volume_of_the_same_physical_disk_is_no_better() {
    let on_sda = |place| Place {
        disk: Some(Disk {
            drives: vec!["sda".to_owned()],
            ..Disk::default()
        }),
        ..place
    };
    let places = vec![
        place(Class::QueueLog, "/srv/job_queue.log", "xfs"),
        place(Class::Other, "/data/q", "xfs"),
    ];
    let advice = advise(
        NEW,
        "",
        &slow_queue(places.into_iter().map(on_sda).collect()),
        Risk::None,
    );
    assert_eq!(recommended(&advice), [""; 0]);
    assert!(said(&advice).contains("same physical disk, sda"));
}

#[test]
fn syncs_of_job_logs_are_not_blamed_on_the_queue() {
    let load = Load {
        waits: Some(vec![
            (Class::JobLog, Call::Fsync, 0.42),
            (Class::QueueLog, Call::Fsync, 0.01),
        ]),
        ..slow_queue(vec![place(Class::Other, "/nvme/q", "xfs")])
    };
    let advice = advise(NEW, "ENABLE_USERLOG_FSYNC = true", &load, Risk::Queue);
    assert_eq!(
        (advice.bottleneck, recommended(&advice)),
        (
            Bottleneck::UserLog,
            vec!["ENABLE_USERLOG_FSYNC=false".to_owned()]
        )
    );
    assert!(
        recommended(&advise(
            NEW,
            "ENABLE_USERLOG_FSYNC = true",
            &load,
            Risk::None
        ))
        .is_empty()
    );

    let blind = advise(
        NEW,
        "ENABLE_USERLOG_FSYNC = true",
        &Load {
            waits: None,
            ..load
        },
        Risk::Queue,
    );
    assert_eq!(
        (blind.bottleneck, recommended(&blind)),
        (Bottleneck::Unknown, vec![])
    );
}

#[test]
fn the_cache_is_sized_from_the_logs_in_use_and_the_descriptor_limit() {
    let cache = |logs_in_use, config| {
        let queue = QueueActivity {
            logs_in_use,
            submits: 1,
            traffic: Traffic {
                opens: 90,
                writes: 90,
            },
            ..QueueActivity::default()
        };
        let load = Load {
            jobs: 90.0,
            duty: 0.95,
            waits: Some(vec![(Class::JobLog, Call::Open, 0.9)]),
            queue,
            ..Load::default()
        };
        recommended(&advise(OLD, config, &load, Risk::Queue))
    };
    assert_eq!(cache(3, ""), ["USERLOG_FILE_CACHE_MAX=100"]);
    assert_eq!(
        cache(120, "USERLOG_FILE_CACHE_MAX = 100"),
        ["USERLOG_FILE_CACHE_MAX=300"]
    );
    assert!(cache(700, "").contains(&"USERLOG_FILE_CACHE_MAX=1024".to_owned()));
    assert!(cache(2000, "").is_empty() && cache(3, "USERLOG_FILE_CACHE_MAX = 100").is_empty());
}

/// The shares of a real 23.9 schedd, whose submits of 200 jobs ran 14.7 times as fast with the
/// cache.
#[test]
fn the_gain_of_the_cache_counts_the_cpu_time_of_the_opens() {
    let waits = vec![
        (Class::JobLog, Call::Open, 0.861),
        (Class::JobLog, Call::Write, 0.012),
        (Class::Cpu, Call::Cpu, 0.101),
    ];
    let traffic = Traffic {
        opens: 81,
        writes: 81,
    };
    let queue = QueueActivity {
        logs_in_use: 1,
        submits: 1,
        traffic,
        ..QueueActivity::default()
    };
    let load = Load {
        jobs: 81.0,
        duty: 0.99,
        waits: Some(waits),
        queue,
        ..Load::default()
    };
    let sample_at = |second| {
        let sample = load.at(second);
        Sample {
            waits: sample.waits.map(|waits| Waits {
                cpu_amid_job_logs: 0.084,
                ..waits
            }),
            ..sample
        }
    };
    let advice = advise_on(OLD, "", sample_at, Risk::None);
    let predicted = advice.findings[0].remedy.gain.as_ref().unwrap().speedup;
    assert!((predicted / 14.7 - 1.0).abs() < 0.1, "{predicted}");
}

#[test]
fn a_schedd_out_of_cpu_is_told_that_fsync_is_not_the_problem() {
    let load = Load {
        syncs: 10.0,
        sync_latency: 0.001,
        jobs: 10.0,
        duty: 0.97,
        cpu: 0.9,
        handlers: vec![("Timer_StartJobs", 1.0, 0.8)],
        ..Load::default()
    };
    let advice = advise(NEW, "", &load, Risk::Queue);
    let finding = &advice.findings[0];
    assert_eq!(
        (advice.bottleneck, finding.severity, recommended(&advice)),
        (Bottleneck::Cpu, Severity::Critical, vec![])
    );
    assert!(
        finding.summary.contains("fsync is not the problem")
            && finding.evidence.concat().contains("Timer_StartJobs 80%")
    );
}

#[test]
fn a_queue_in_memory_is_moved_to_a_disk() {
    let places = vec![
        place(Class::QueueLog, "/shm/job_queue.log", "tmpfs"),
        place(Class::Other, "/nvme/q", "xfs"),
    ];
    let advice = advise(
        NEW,
        "CONDOR_FSYNC = false",
        &Load {
            jobs: 5.0,
            places,
            ..Load::default()
        },
        Risk::None,
    );
    assert_eq!(
        (advice.bottleneck, advice.findings[0].severity),
        (Bottleneck::None, Severity::Warning)
    );
    assert_eq!(
        recommended(&advice),
        ["CONDOR_FSYNC=true", "JOB_QUEUE_LOG=/nvme/q/job_queue.log"]
    );
}

fn rules(advice: &Advice) -> Vec<&str> {
    advice.findings.iter().map(|finding| finding.rule).collect()
}

/// The public report: 26,458 syncs for one job of 25 procs, on 7.6.
#[test]
fn the_dedicated_schedulers_fault_is_named_only_where_release_and_universe_fit() {
    let said = |release, parallel_submits| {
        let queue = QueueActivity {
            parallel_submits,
            ..QueueActivity::default()
        };
        let load = Load {
            syncs: 26_458.0 / 5.0,
            sync_latency: 0.000_01,
            jobs: 5.0,
            queue,
            ..Load::default()
        };
        let advice = advise(release, "", &load, Risk::None);
        assert_eq!(
            advice.findings[0].summary,
            "The schedd makes 1058 syncs for each job"
        );
        advice.findings[0].remedy.action.clone()
    };
    assert_eq!(said(Release(7, 6, 0), 1), "Upgrade to 7.7.2 or later");
    assert!(said(Release(7, 6, 0), 0).contains("edits") && said(NEW, 1).contains("edits"));

    let normal = Load {
        syncs: 295.0 / 5.0,
        sync_latency: 0.000_1,
        jobs: 5.0,
        ..Load::default()
    };
    assert!(advise(NEW, "", &normal, Risk::None).findings.is_empty());
}

#[test]
fn dagman_advice_follows_the_release() {
    let dag = Dag {
        pid: 2,
        job: None,
        owner: None,
        progress: Ok(DagProgress {
            seconds: 1.0,
            submits: 1,
            startup_delay: None,
        }),
    };
    let load = Load {
        jobs: 1.0,
        dags: vec![dag],
        ..Load::default()
    };
    let sleep = |release| {
        advise(release, "", &load, Risk::Queue)
            .findings
            .into_iter()
            .find(|finding| finding.summary.contains("sleeps"))
    };
    assert!(
        sleep(Release(8, 2, 10)).unwrap().summary.contains("12 s")
            && sleep(Release(8, 9, 4)).is_none()
    );
    let finding = sleep(Release(8, 8, 17)).unwrap();
    assert!(
        finding.summary.contains(" 3 s")
            && finding.remedy.changes.is_empty()
            && finding.alternatives[0].caveats[0].contains("guard")
    );

    let old = recommended(&advise(Release(8, 6, 13), "", &load, Risk::None));
    assert_eq!(
        old,
        [
            "DAGMAN_MAX_SUBMITS_PER_INTERVAL=100",
            "DAGMAN_USER_LOG_SCAN_INTERVAL=1",
            "SUBMIT_SKIP_FILECHECKS=true"
        ]
    );
    assert!(recommended(&advise(NEW, "", &Load { duty: 0.8, ..load }, Risk::None)).is_empty());
}

/// Each case raises its rule, and following the advice under the same load recommends nothing more.
#[test]
fn every_other_rule_fires_and_its_advice_converges() {
    let busy = || Load {
        jobs: 10.0,
        syncs: 2.0,
        sync_latency: 0.001,
        duty: 0.6,
        waits: Some(Vec::new()),
        ..Load::default()
    };
    let log = |lines, bytes| Load {
        daemon_log: LogActivity {
            lines,
            bytes,
            ..LogActivity::default()
        },
        ..busy()
    };
    let handled = |name, calls, share| Load {
        handlers: vec![(name, calls, share)],
        ..busy()
    };
    let job_counts = Some(JobCounts {
        largest_owner: Some(("ann".to_owned(), 90_000)),
        ..JobCounts::default()
    });
    let submits = |submits| QueueActivity {
        submits,
        ..QueueActivity::default()
    };
    let cases: [(&str, Load, &str, Bottleneck, &[&str]); 13] = [
        (
            "ALL_DEBUG = D_FULLDEBUG\nSCHEDD_LOCK = /lock/s",
            log(500, 0),
            "daemon-log",
            Bottleneck::None,
            &["ALL_DEBUG=", "SCHEDD_LOCK="],
        ),
        ("", log(200, 20_000), "daemon-log", Bottleneck::None, &[]),
        (
            "MAX_SCHEDD_LOG = 1 Mb",
            log(50, 10_000),
            "daemon-log",
            Bottleneck::None,
            &["MAX_SCHEDD_LOG=35 Mb"],
        ),
        (
            "SCHEDD_QUERY_WORKERS = 2",
            handled("Command_QUERY_JOB_ADS", 40.0, 0.1),
            "storm",
            Bottleneck::Queries,
            &["SCHEDD_QUERY_WORKERS=8"],
        ),
        (
            "",
            handled("Command_QMGMT_WRITE_CMD", 40.0, 0.1),
            "storm",
            Bottleneck::Queries,
            &[],
        ),
        (
            "PERIODIC_EXPR_TIMESLICE = 0.5",
            handled("Timer_PeriodicExpr", 1.0, 0.5),
            "periodic-expressions",
            Bottleneck::Cpu,
            &["PERIODIC_EXPR_TIMESLICE=0.01"],
        ),
        (
            "",
            Load { dns: 0.4, ..busy() },
            "slow-dns",
            Bottleneck::Other,
            &[],
        ),
        (
            "ENABLE_CLASSAD_CACHING = false",
            Load {
                queued: 50_000.0,
                ..busy()
            },
            "caches",
            Bottleneck::None,
            &["ENABLE_CLASSAD_CACHING=true"],
        ),
        (
            "PASSWD_CACHE_REFRESH = 300",
            busy(),
            "caches",
            Bottleneck::None,
            &["PASSWD_CACHE_REFRESH=72000"],
        ),
        (
            "",
            Load {
                running: 60_000.0,
                ..busy()
            },
            "near-a-limit",
            Bottleneck::None,
            &[],
        ),
        (
            "",
            Load {
                queue: QueueActivity {
                    job_counts,
                    ..submits(0)
                },
                ..busy()
            },
            "near-a-limit",
            Bottleneck::None,
            &[],
        ),
        (
            "SUBMIT_SKIP_FILECHECKS = false",
            Load {
                duty: 0.1,
                ..busy()
            },
            "submit-tool",
            Bottleneck::None,
            &["SUBMIT_SKIP_FILECHECKS=true"],
        ),
        (
            "",
            Load {
                duty: 0.1,
                queue: submits(10),
                ..busy()
            },
            "submit-tool",
            Bottleneck::None,
            &[],
        ),
    ];
    for (config, load, rule, bottleneck, changes) in cases {
        let advice = advise(NEW, config, &load, Risk::Queue);
        assert_eq!(
            (rules(&advice), advice.bottleneck),
            (vec![rule], bottleneck),
            "{config}"
        );
        assert_eq!(recommended(&advice), changes);
        let followed = format!("{config}\n{}\n", changes.join("\n"));
        assert!(
            recommended(&advise(NEW, &followed, &load, Risk::Queue)).is_empty(),
            "{followed}"
        );
    }
    assert!(advise(NEW, "", &busy(), Risk::Queue).findings.is_empty());
}

fn said(advice: &Advice) -> String {
    crate::ui::report::findings::all(&advice.findings).plain(1000)
}

#[test]
fn a_silent_schedd_short_of_memory_is_not_told_to_run_no_jobs() {
    let silent = |second| {
        let mut sample = Sample {
            counters: None,
            ..Load::default().at(second)
        };
        sample
            .process
            .iter_mut()
            .for_each(|usage| usage.resident_bytes = usage.memory_limit);
        sample
    };
    let said = said(&advise_on(NEW, "", silent, Risk::None));
    assert!(
        said.contains("100% of its memory") && !said.contains("MAX_JOBS_RUNNING"),
        "{said}"
    );
}

#[test]
fn waits_that_only_root_could_see_are_not_taken_for_none_nor_for_a_storm() {
    let load = Load {
        jobs: 5.0,
        duty: 0.8,
        cpu: 0.05,
        handlers: vec![("Command_QUERY_JOB_ADS", 2.0, 0.0)],
        ..Load::default()
    };
    let advice = advise(NEW, "", &load, Risk::Queue);
    assert_eq!(
        (rules(&advice), advice.bottleneck),
        (vec!["unseen-waits"], Bottleneck::Unknown)
    );
    let resolving = Load {
        dns: 0.7,
        waits: Some(Vec::new()),
        ..load
    };
    assert_eq!(
        rules(&advise(NEW, "", &resolving, Risk::Queue)),
        ["slow-dns"]
    );
}

#[test]
fn slow_syncs_of_the_past_are_not_blamed_on_the_queue_once_other_logs_were_synced() {
    let idle = |second| {
        let mut sample = Load {
            places: vec![place(Class::Other, "/nvme/q", "xfs")],
            ..Load::default()
        }
        .at(second);
        sample.counters.iter_mut().for_each(|counters| {
            counters.fsync = Some(Timed {
                count: 100.0,
                seconds: 1.3,
            })
        });
        sample
    };
    let moves = |config| recommended(&advise_on(NEW, config, idle, Risk::None)).len();
    assert_eq!(
        [
            moves(""),
            moves("ENABLE_USERLOG_FSYNC = true\nENABLE_USERLOG_FSYNC = false")
        ],
        [1, 0]
    );
}

#[test]
fn a_move_says_when_the_log_would_outgrow_its_place() {
    let warns = |appended_bytes| {
        let queue = QueueActivity {
            appended_bytes,
            ..QueueActivity::default()
        };
        let load = Load {
            queue,
            ..slow_queue(vec![place(Class::Other, "/nvme/q", "xfs")])
        };
        said(&advise(NEW, "", &load, Risk::None)).contains("If this load lasts, the log fills")
    };
    assert_eq!([warns(1000), warns(5_000_000)], [false, true]);
}

#[test]
fn a_spool_in_memory_is_named_before_and_after_the_log_moves() {
    let with_log_on = |path, fs_type| {
        let places = vec![
            place(Class::QueueLog, path, fs_type),
            place(Class::Spool, "/shm", "tmpfs"),
            place(Class::Other, "/nvme/q", "xfs"),
        ];
        advise(
            NEW,
            "",
            &Load {
                jobs: 5.0,
                places,
                ..Load::default()
            },
            Risk::None,
        )
    };
    assert!(said(&with_log_on("/shm/job_queue.log", "tmpfs")).contains("A reboot empties SPOOL"));
    assert_eq!(
        rules(&with_log_on("/nvme/q/job_queue.log", "xfs")),
        ["spool-in-memory"]
    );
}

#[test]
fn syncs_are_not_turned_back_on_in_a_slow_place_when_a_fast_one_is_offered() {
    let disk = Some(Disk {
        requests: 1000,
        waited_ms: 10_000,
        ..Disk::default()
    });
    let places = vec![
        Place {
            disk,
            ..place(Class::QueueLog, "/srv/job_queue.log", "xfs")
        },
        place(Class::Other, "/nvme/q", "xfs"),
    ];
    let advice = advise(
        NEW,
        "CONDOR_FSYNC = false",
        &Load {
            jobs: 5.0,
            places,
            ..Load::default()
        },
        Risk::None,
    );
    assert_eq!(
        recommended(&advice),
        ["CONDOR_FSYNC=true", "JOB_QUEUE_LOG=/nvme/q/job_queue.log"]
    );
}

#[test]
fn an_overload_does_not_deny_the_syncs_that_another_finding_blames() {
    let said = said(&advise(
        NEW,
        "",
        &Load {
            duty: 0.96,
            cpu: 0.5,
            ..slow_queue(Vec::new())
        },
        Risk::None,
    ));
    assert!(
        said.contains("only a part of that") && !said.contains("not the problem"),
        "{said}"
    );
}

#[test]
fn dagmans_submit_limit_is_never_set_to_the_value_that_it_would_cut() {
    let progress = Ok(DagProgress {
        seconds: 1.0,
        submits: 50,
        startup_delay: None,
    });
    let load = Load {
        jobs: 50.0,
        dags: vec![Dag {
            pid: 2,
            job: None,
            owner: None,
            progress,
        }],
        ..Load::default()
    };
    let limit = |idle: u32, submits: u32| {
        let config =
            format!("DAGMAN_MAX_JOBS_IDLE = {idle}\nDAGMAN_MAX_SUBMITS_PER_INTERVAL = {submits}");
        Profile::from(&advise(NEW, &config, &load, Risk::None))
            .knobs
            .remove("DAGMAN_MAX_SUBMITS_PER_INTERVAL")
    };
    let limits = [
        limit(1000, 50),
        limit(0, 50),
        limit(0, 100),
        limit(0, 200),
        limit(50, 20),
    ];
    assert_eq!(
        limits.each_ref().map(Option::as_deref),
        [Some("100"), Some("200"), Some("200"), None, None]
    );
}

#[test]
fn the_dedicated_schedulers_fault_is_found_without_a_count_of_syncs() {
    let queue = QueueActivity {
        parallel_submits: 1,
        ..QueueActivity::default()
    };
    let load = Load {
        queue,
        waits: Some(vec![(Class::QueueLog, Call::Fsync, 0.9)]),
        ..Load::default()
    };
    let uncounted = |second| Sample {
        counters: None,
        ..load.at(second)
    };
    let is_named =
        |release| rules(&advise_on(release, "", uncounted, Risk::None)).contains(&"syncs-per-job");
    assert!(is_named(Release(7, 6, 0)) && !is_named(NEW));
}
