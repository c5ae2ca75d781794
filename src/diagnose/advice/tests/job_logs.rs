//! Advice on a schedd that waits for job logs.

use super::{NO_CHANGES, advise, advise_on, recommended, slow_queue};
use crate::diagnose::advice::Bottleneck;
use crate::htcondor::config::testing::{NEW, OLD};
use crate::htcondor::knob::Risk;
use crate::measure::sample::testing::{Load, place};
use crate::measure::sample::{Class, JobLogTraffic, QueueActivity};
use crate::os::host::call::Call;

/// Returns the activity of one submit a second, in which every event opens its job log.
fn uncached_events(events: u32, logs_in_use: usize) -> QueueActivity {
    QueueActivity {
        logs_in_use,
        submits: 1,
        traffic: JobLogTraffic {
            opens: events.into(),
            writes: events.into(),
        },
        ..QueueActivity::default()
    }
}

#[test]
fn syncs_of_job_logs_are_not_blamed_on_the_queue() {
    let config = "ENABLE_USERLOG_FSYNC = true";
    let mut load = slow_queue(vec![place(Class::Other, "/nvme/q", "xfs")]);
    load.waits = Some(vec![
        (Class::JobLog, Call::Fsync, 0.42),
        (Class::QueueLog, Call::Fsync, 0.01),
    ]);

    let daring = advise(NEW, config, &load, Risk::Queue);
    assert_eq!(daring.bottleneck, Bottleneck::UserLog);
    assert_eq!(recommended(&daring), ["ENABLE_USERLOG_FSYNC=false"]);

    let cautious = advise(NEW, config, &load, Risk::None);
    assert_eq!(recommended(&cautious), NO_CHANGES);

    load.waits = None;
    let without_waits = advise(NEW, config, &load, Risk::Queue);
    assert_eq!(without_waits.bottleneck, Bottleneck::Unknown);
    assert_eq!(recommended(&without_waits), NO_CHANGES);
}

#[test]
fn the_cache_is_sized_from_the_logs_in_use_and_the_descriptor_limit() {
    let changes = |logs_in_use, config| {
        let load = Load {
            jobs: 90.0,
            duty: 0.95,
            waits: Some(vec![(Class::JobLog, Call::Open, 0.9)]),
            queue: uncached_events(90, logs_in_use),
            ..Load::default()
        };
        recommended(&advise(OLD, config, &load, Risk::Queue))
    };
    assert_eq!(changes(3, ""), ["USERLOG_FILE_CACHE_MAX=100"]);
    assert_eq!(changes(3, "USERLOG_FILE_CACHE_MAX = 100"), NO_CHANGES);
    assert_eq!(
        changes(120, "USERLOG_FILE_CACHE_MAX = 100"),
        ["USERLOG_FILE_CACHE_MAX=300"]
    );
    assert!(changes(700, "").contains(&"USERLOG_FILE_CACHE_MAX=1024".to_owned()));
    assert_eq!(changes(2000, ""), NO_CHANGES);
}

/// These are the shares of a real 23.9 schedd, whose submits of 200 jobs ran 14.7 times as fast
/// with the cache.
#[test]
fn the_gain_of_the_cache_counts_the_cpu_time_of_the_opens() {
    let load = Load {
        jobs: 81.0,
        duty: 0.99,
        waits: Some(vec![
            (Class::JobLog, Call::Open, 0.861),
            (Class::JobLog, Call::Write, 0.012),
            (Class::Cpu, Call::Cpu, 0.101),
        ]),
        queue: uncached_events(81, 1),
        ..Load::default()
    };
    let sample_at = |second| {
        let mut sample = load.at(second);
        sample.waits.as_mut().unwrap().cpu_amid_job_logs = 0.084;
        sample
    };
    let advice = advise_on(OLD, "", sample_at, Risk::None);
    let predicted = advice.findings[0].remedy.gain.as_ref().unwrap().speedup;
    assert!((predicted / 14.7 - 1.0).abs() < 0.1, "{predicted}");
}
