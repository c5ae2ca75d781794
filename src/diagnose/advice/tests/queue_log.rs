//! Advice on where the queue log should be, and on its fsyncs.

use super::{NO_CHANGES, advise, advise_on, recommended, report_of, rules, slow_queue};
use crate::diagnose::advice::Bottleneck;
use crate::diagnose::finding::Severity;
use crate::htcondor::TimedCount;
use crate::htcondor::config::testing::NEW;
use crate::htcondor::knob::Risk;
use crate::htcondor::release::Release;
use crate::measure::sample::testing::{Load, place};
use crate::measure::sample::{Class, QueueActivity, StoragePlace};
use crate::os::host::call::Call;
use crate::os::host::disks::Disk;
use crate::ui::report;

fn fast_dir() -> StoragePlace {
    place(Class::Other, "/nvme/q", "xfs")
}

fn light_load(places: Vec<StoragePlace>) -> Load {
    Load {
        jobs: 5.0,
        places,
        ..Load::default()
    }
}

/// Returns a disk that has spent `waited_ms` on 1,000 requests.
fn timed_disk(waited_ms: u64) -> Disk {
    Disk {
        requests: 1000,
        waited_ms,
        ..Disk::default()
    }
}

#[test]
fn syncs_are_given_up_only_when_accepted_and_when_no_disk_will_do() {
    let mut load = slow_queue(vec![
        place(Class::Other, "/srv/other", "xfs"),
        place(Class::Other, "/nas/queue", "nfs4"),
        place(Class::Other, "/shm/queue", "tmpfs"),
    ]);
    let cautious = advise(NEW, "", &load, Risk::Events);
    assert_eq!(cautious.bottleneck, Bottleneck::QueueLog);
    assert_eq!(recommended(&cautious), NO_CHANGES);
    insta::assert_snapshot!(report::findings::all(&cautious.findings).plain(120));

    let daring = advise(NEW, "", &load, Risk::Queue);
    assert_eq!(recommended(&daring), ["CONDOR_FSYNC=false"]);

    load.places.push(place(Class::Other, "/nvme/queue", "ext4"));
    let with_a_fast_disk = advise(NEW, "", &load, Risk::Queue);
    assert_eq!(
        recommended(&with_a_fast_disk),
        ["JOB_QUEUE_LOG=/nvme/queue/job_queue.log"]
    );
}

#[test]
fn a_disk_that_nobody_offered_must_be_known_to_be_faster() {
    let changes_with = |disk| {
        let spare = StoragePlace {
            offered: false,
            disk,
            ..place(Class::Other, "/data/q", "xfs")
        };
        recommended(&advise(NEW, "", &slow_queue(vec![spare]), Risk::None))
    };
    assert_eq!(changes_with(Some(timed_disk(200))).len(), 1);
    assert_eq!(changes_with(Some(timed_disk(9000))), NO_CHANGES);
    assert_eq!(changes_with(None), NO_CHANGES);
    // Requests that were not timed are not known to be fast.
    assert_eq!(changes_with(Some(timed_disk(0))), NO_CHANGES);
}

#[test]
fn another_volume_of_the_same_physical_disk_is_no_better() {
    let mut places = vec![
        place(Class::QueueLog, "/srv/job_queue.log", "xfs"),
        place(Class::Other, "/data/q", "xfs"),
    ];
    for place in &mut places {
        place.disk = Some(Disk {
            drives: vec!["sda".to_owned()],
            ..Disk::default()
        });
    }
    let advice = advise(NEW, "", &slow_queue(places), Risk::None);
    assert_eq!(recommended(&advice), NO_CHANGES);
    assert!(report_of(&advice).contains("same physical disk, sda"));
}

#[test]
fn a_queue_in_memory_is_moved_to_a_disk() {
    let places = vec![
        place(Class::QueueLog, "/shm/job_queue.log", "tmpfs"),
        fast_dir(),
    ];
    let advice = advise(NEW, "CONDOR_FSYNC = false", &light_load(places), Risk::None);
    assert_eq!(advice.bottleneck, Bottleneck::None);
    assert_eq!(advice.findings[0].severity, Severity::Warning);
    assert_eq!(
        recommended(&advice),
        ["CONDOR_FSYNC=true", "JOB_QUEUE_LOG=/nvme/q/job_queue.log"]
    );
}

#[test]
fn slow_syncs_of_the_past_are_not_blamed_on_the_queue_once_other_logs_were_synced() {
    let idle = Load {
        places: vec![fast_dir()],
        ..Load::default()
    };
    let sample_at = |second| {
        let mut sample = idle.at(second);
        sample.counters.as_mut().unwrap().fsync = Some(TimedCount {
            count: 100.0,
            seconds: 1.3,
        });
        sample
    };
    let changes_with = |config| recommended(&advise_on(NEW, config, sample_at, Risk::None));

    assert_eq!(changes_with("").len(), 1);
    let once_synced = "ENABLE_USERLOG_FSYNC = true\nENABLE_USERLOG_FSYNC = false";
    assert_eq!(changes_with(once_synced), NO_CHANGES);
}

#[test]
fn a_move_says_when_the_log_would_outgrow_its_place() {
    let warns_at = |appended_bytes| {
        let mut load = slow_queue(vec![fast_dir()]);
        load.queue.appended_bytes = appended_bytes;
        report_of(&advise(NEW, "", &load, Risk::None))
            .contains("If this load lasts, the queue log fills")
    };
    assert!(!warns_at(1000));
    assert!(warns_at(5_000_000));
}

#[test]
fn a_spool_in_memory_is_named_before_and_after_the_log_moves() {
    let with_log_at = |path, fs_type| {
        let places = vec![
            place(Class::QueueLog, path, fs_type),
            place(Class::Spool, "/shm", "tmpfs"),
            fast_dir(),
        ];
        advise(NEW, "", &light_load(places), Risk::None)
    };
    let before = with_log_at("/shm/job_queue.log", "tmpfs");
    assert!(report_of(&before).contains("A reboot empties SPOOL"));

    let after = with_log_at("/nvme/q/job_queue.log", "xfs");
    assert_eq!(rules(&after), ["spool-in-memory"]);
}

#[test]
fn syncs_are_not_turned_back_on_in_a_slow_place_when_a_fast_one_is_offered() {
    let slow_log = StoragePlace {
        disk: Some(timed_disk(10_000)),
        ..place(Class::QueueLog, "/srv/job_queue.log", "xfs")
    };
    let load = light_load(vec![slow_log, fast_dir()]);
    let advice = advise(NEW, "CONDOR_FSYNC = false", &load, Risk::None);
    assert_eq!(
        recommended(&advice),
        ["CONDOR_FSYNC=true", "JOB_QUEUE_LOG=/nvme/q/job_queue.log"]
    );
}

/// A public report counted 26,458 fsyncs for one job of 25 procs, on release 7.6.
#[test]
fn the_dedicated_schedulers_fault_is_named_only_where_release_and_universe_fit() {
    let action = |release, parallel_submits| {
        let load = Load {
            syncs: 26_458.0 / 5.0,
            sync_latency: 0.000_01,
            jobs: 5.0,
            queue: QueueActivity {
                parallel_submits,
                ..QueueActivity::default()
            },
            ..Load::default()
        };
        let finding = advise(release, "", &load, Risk::None).findings.remove(0);
        assert_eq!(finding.summary, "The schedd makes 1058 fsyncs for each job");
        finding.remedy.action
    };
    assert_eq!(
        action(Release(7, 6, 0), 1),
        "Upgrade to HTCondor 7.7.2 or later"
    );
    assert!(action(Release(7, 6, 0), 0).contains("edits"));
    assert!(action(NEW, 1).contains("edits"));

    let normal = Load {
        syncs: 295.0 / 5.0,
        sync_latency: 0.000_1,
        jobs: 5.0,
        ..Load::default()
    };
    assert!(advise(NEW, "", &normal, Risk::None).findings.is_empty());
}

#[test]
fn the_dedicated_schedulers_fault_is_found_without_a_count_of_syncs() {
    let load = Load {
        queue: QueueActivity {
            parallel_submits: 1,
            ..QueueActivity::default()
        },
        waits: Some(vec![(Class::QueueLog, Call::Fsync, 0.9)]),
        ..Load::default()
    };
    let without_counters = |second| {
        let mut sample = load.at(second);
        sample.counters = None;
        sample
    };
    let is_named_on = |release| {
        let advice = advise_on(release, "", without_counters, Risk::None);
        rules(&advice).contains(&"syncs-per-job")
    };
    assert!(is_named_on(Release(7, 6, 0)));
    assert!(!is_named_on(NEW));
}

#[test]
fn slow_fsyncs_of_a_job_log_are_not_blamed_on_the_queue_log() {
    let load = Load {
        syncs: 9.0,
        sync_latency: 0.015,
        duty: 0.2,
        waits: Some(vec![(Class::JobLog, Call::Fsync, 0.13)]),
        ..Load::default()
    };
    let advice = advise(Release::NEWEST_KNOWN, "", &load, Risk::None);
    assert!(
        advice
            .findings
            .iter()
            .all(|finding| finding.rule != "queue-syncs"),
        "{advice:#?}"
    );
}
