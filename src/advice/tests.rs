use super::*;
use crate::{
    config::testing::{NEW, OLD, settings},
    host::disks::Disk,
    metrics::Timeline,
    release::Release,
    sample::{
        Class, Place, QueueActivity, Traffic,
        testing::{Load, place},
    },
};

fn advise(release: Release, config: &str, load: &Load, accept: Risk) -> Advice {
    let (settings, mut timeline) = (settings(release, config), Timeline::new(60.0));
    (100..=105).for_each(|second| timeline.push(load.at(second.into())));
    Evidence { settings: &settings, metrics: &timeline.metrics(&settings, 60.0).unwrap(), disk_probes: &[], accept }
        .advise()
}

fn recommended(advice: &Advice) -> Vec<String> {
    advice.to_profile().knobs.iter().map(|(name, value)| format!("{name}={value}")).collect()
}

/// The published measurement: 17 serial submits a second, at 25 ms a sync.
fn slow_queue(places: Vec<Place>) -> Load {
    Load {
        syncs: 17.2,
        sync_latency: 0.025,
        jobs: 17.2,
        duty: 0.55,
        waits: Some(vec![(Class::QueueLog, "fsync", 0.43)]),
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
    let fit = [unfit.clone(), vec![place(Class::Other, "/nvme/queue", "ext4")]].concat();
    assert_eq!(
        recommended(&advise(NEW, "", &slow_queue(fit), Risk::Queue)),
        ["JOB_QUEUE_LOG=/nvme/queue/job_queue.log"]
    );
    assert_eq!(recommended(&advise(NEW, "", &slow_queue(unfit.clone()), Risk::Queue)), ["CONDOR_FSYNC=false"]);

    let advice = advise(NEW, "", &slow_queue(unfit), Risk::Events);
    assert_eq!((advice.bottleneck, recommended(&advice)), (Bottleneck::QueueLog, vec![]));
    insta::assert_snapshot!(crate::report::findings::all(&advice.findings).plain(120));
}

#[test]
fn a_disk_that_nobody_offered_must_be_known_to_be_faster() {
    let spare = |waited_ms: Option<u64>| {
        let disk = waited_ms.map(|waited_ms| Disk { requests: 1000, waited_ms, ..Disk::default() });
        recommended(&advise(
            NEW,
            "",
            &slow_queue(vec![Place { offered: false, disk, ..place(Class::Other, "/data/q", "xfs") }]),
            Risk::None,
        ))
        .len()
    };
    assert_eq!([spare(Some(200)), spare(Some(9000)), spare(None)], [1, 0, 0]);
}

#[test]
fn syncs_of_job_logs_are_not_blamed_on_the_queue() {
    let load = Load {
        waits: Some(vec![(Class::JobLog, "fsync", 0.42), (Class::QueueLog, "fsync", 0.01)]),
        ..slow_queue(vec![place(Class::Other, "/nvme/q", "xfs")])
    };
    let advice = advise(NEW, "ENABLE_USERLOG_FSYNC = true", &load, Risk::Queue);
    assert_eq!(
        (advice.bottleneck, recommended(&advice)),
        (Bottleneck::UserLog, vec!["ENABLE_USERLOG_FSYNC=false".to_owned()])
    );
    assert!(recommended(&advise(NEW, "ENABLE_USERLOG_FSYNC = true", &load, Risk::None)).is_empty());

    let blind = advise(NEW, "ENABLE_USERLOG_FSYNC = true", &Load { waits: None, ..load }, Risk::Queue);
    assert_eq!((blind.bottleneck, recommended(&blind)), (Bottleneck::Unknown, vec![]));
}

#[test]
fn the_cache_is_sized_from_the_logs_in_use_and_the_descriptor_limit() {
    let cache = |logs_in_use, config| {
        let queue = QueueActivity {
            logs_in_use,
            submits: 1,
            traffic: Traffic { opens: 90, writes: 90 },
            ..QueueActivity::default()
        };
        let load =
            Load { jobs: 90.0, duty: 0.95, waits: Some(vec![(Class::JobLog, "open", 0.9)]), queue, ..Load::default() };
        recommended(&advise(OLD, config, &load, Risk::Queue))
    };
    assert_eq!(cache(3, ""), ["USERLOG_FILE_CACHE_MAX=100"]);
    assert_eq!(cache(120, "USERLOG_FILE_CACHE_MAX = 100"), ["USERLOG_FILE_CACHE_MAX=300"]);
    assert!(cache(700, "").contains(&"USERLOG_FILE_CACHE_MAX=1024".to_owned()));
    assert!(cache(2000, "").is_empty() && cache(3, "USERLOG_FILE_CACHE_MAX = 100").is_empty());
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
    let places = vec![place(Class::QueueLog, "/shm/job_queue.log", "tmpfs"), place(Class::Other, "/nvme/q", "xfs")];
    let advice = advise(NEW, "CONDOR_FSYNC = false", &Load { jobs: 5.0, places, ..Load::default() }, Risk::None);
    assert_eq!((advice.bottleneck, advice.findings[0].severity), (Bottleneck::None, Severity::Warning));
    assert_eq!(recommended(&advice), ["CONDOR_FSYNC=true", "JOB_QUEUE_LOG=/nvme/q/job_queue.log"]);
}
