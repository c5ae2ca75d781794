//! Tests of the metrics, on made-up samples that are a second apart.

use std::ops::Range;

use super::{catalogue as metric, *};
use crate::htcondor::config::testing::{NEW, OLD, knob_values};
use crate::measure::sample::testing::Load;
use crate::measure::sample::{Class, JobLogTraffic, QueueActivity, Sample};
use crate::os::units::GIB;

const KEEP_SECONDS: f64 = 60.0;
const WINDOW_SECONDS: f64 = 10.0;
const CACHE_ON: &str = "USERLOG_FILE_CACHE_MAX = 9";

fn busy() -> Load {
    Load {
        syncs: 20.0,
        sync_latency: 0.025,
        jobs: 40.0,
        duty: 0.6,
        cpu: 0.1,
        ..Load::default()
    }
}

/// Derives the metrics of the last ten seconds of `samples`, under the given config text.
fn metrics_of(config: &str, samples: Vec<Sample>) -> Metrics {
    let mut timeline = Timeline::new(KEEP_SECONDS);
    for sample in samples {
        timeline.push(sample);
    }
    timeline
        .metrics(&knob_values(OLD, config), WINDOW_SECONDS)
        .unwrap()
}

/// Makes one sample of `load` for each of `seconds`.
fn steady(load: &Load, seconds: Range<u32>) -> Vec<Sample> {
    seconds.map(|second| load.at(second.into())).collect()
}

#[test]
fn every_metric_is_reported_and_one_sample_gives_no_rate() {
    let readings = metrics_of("", steady(&busy(), 100..101)).readings;

    for name in readings.0.keys() {
        let is_listed = metric::ALL.iter().any(|metric| metric.name == *name);
        assert!(
            is_listed,
            "{name} is set, but not listed in `catalogue::ALL`"
        );
    }
    for metric in metric::ALL {
        let name = metric.name;
        assert!(
            readings.0.contains_key(name),
            "{name} is listed in `catalogue::ALL`, but never set"
        );
    }

    let rates = [
        &metric::FSYNC_RATE,
        &metric::DUTY_CYCLE,
        &metric::CPU,
        &metric::QUEUE_LOG_GROWTH,
    ];
    for rate in rates {
        let quality = readings.get(rate).quality;
        assert_eq!(quality, Quality::Unavailable, "{}", rate.name);
    }
}

#[test]
#[expect(clippy::float_cmp, reason = "the samples are whole seconds apart")]
fn rates_are_over_the_window_and_not_since_the_start() {
    let metrics = metrics_of("", steady(&busy(), 100..130));

    let readings = &metrics.readings;
    assert_eq!(readings.figure(&metric::FSYNC_RATE), "20/s");
    assert_eq!(readings.figure(&metric::FSYNC_LATENCY), "25 ms");
    assert_eq!(readings.figure(&metric::FSYNC_BUSY), "50%");
    assert_eq!(readings.figure(&metric::DUTY_CYCLE), "60%");
    assert_eq!(readings.figure(&metric::SUBMIT_RATE), "40/s");
    assert_eq!(readings.figure(&metric::SYNCS_PER_JOB), "0.50");
    assert_eq!(metrics.window_seconds, WINDOW_SECONDS);
}

#[test]
fn no_fsyncs_give_no_latency_rather_than_zero() {
    let readings = metrics_of("", steady(&Load::default(), 0..5)).readings;

    assert_eq!(readings.current(&metric::FSYNC_RATE), Some(0.0));
    assert_eq!(readings.get(&metric::FSYNC_LATENCY).value, None);
}

/// Derives the readings of a busy schedd that has restarted, and was sampled `count` times since.
fn readings_after_restart(count: u32) -> Readings {
    const RESTART_TIME: f64 = 1000.0;

    let mut samples = steady(&busy(), 995..1001);
    for uptime in 1..=count {
        let mut sample = busy().at(uptime.into());
        sample.time += RESTART_TIME;
        sample.counters.as_mut().unwrap().time = sample.time;
        samples.push(sample);
    }
    metrics_of("", samples).readings
}

#[test]
fn a_restart_starts_a_new_window() {
    let after_one = readings_after_restart(1);
    assert_eq!(
        after_one.get(&metric::FSYNC_RATE).quality,
        Quality::Unavailable
    );

    let after_two = readings_after_restart(2);
    assert_eq!(after_two.current(&metric::FSYNC_RATE), Some(20.0));
}

#[test]
fn without_answers_the_schedds_figures_go_stale_but_those_from_proc_do_not() {
    let mut samples = steady(&busy(), 0..5);
    for sample in steady(&busy(), 5..205) {
        samples.push(Sample {
            state: ScheddState::Unresponsive,
            counters: None,
            ..sample
        });
    }
    let metrics = metrics_of("", samples);

    let fsync_rate = metrics.readings.get(&metric::FSYNC_RATE);
    assert_eq!(fsync_rate.value, Some(20.0));
    assert_eq!(fsync_rate.quality, Quality::Stale);
    assert_eq!(fsync_rate.age, Some(200.0));
    assert_eq!(
        metrics.readings.get(&metric::CPU).quality,
        Quality::Measured
    );
    assert!(metrics.handlers.is_err());
}

fn hit_ratio(config: &str, load: &Load) -> Reading {
    let metrics = metrics_of(config, steady(load, 0..3));
    metrics.readings.get(&metric::LOG_CACHE_HIT_RATIO)
}

#[test]
fn the_hit_ratio_is_measured_only_if_the_opens_were() {
    let mut load = Load {
        queue: QueueActivity {
            traffic: JobLogTraffic {
                opens: 10,
                writes: 100,
            },
            traffic_measured: true,
            ..QueueActivity::default()
        },
        ..busy()
    };
    let measured = hit_ratio(CACHE_ON, &load);
    assert_eq!(measured.value, Some(0.9));
    assert_eq!(measured.quality, Quality::Measured);

    load.queue.traffic_measured = false;
    assert_eq!(hit_ratio(CACHE_ON, &load).quality, Quality::Estimated);
}

#[test]
fn a_missing_hit_ratio_gives_its_reason() {
    let without_events = hit_ratio(CACHE_ON, &busy());
    assert_eq!(without_events.remark(), "no job-log events in this window");

    let without_cache = hit_ratio("", &busy());
    assert!(without_cache.remark().contains("off"));

    let mut timeline = Timeline::new(KEEP_SECONDS);
    timeline.push(busy().at(0.0));
    let metrics = timeline.metrics(&knob_values(NEW, CACHE_ON), 1.0).unwrap();
    let on_new_release = metrics.readings.get(&metric::LOG_CACHE_HIT_RATIO);
    assert!(on_new_release.remark().contains("removed"));
}

#[test]
fn only_a_filling_filesystem_gets_a_time_until_full() {
    let mut samples = steady(&busy(), 0..11);
    for (second, sample) in samples.iter_mut().enumerate() {
        for place in &mut sample.places {
            place.volume.as_mut().unwrap().free_bytes -= second as u64 * GIB;
        }
    }
    let filling = metrics_of("", samples).storage.remove(0);
    assert_eq!(filling.until_full.value, Some(40.0));
    assert_eq!(filling.shares_with, [Class::Spool]);

    let unchanged = metrics_of("", steady(&busy(), 0..11)).storage.remove(0);
    assert_eq!(
        unchanged.until_full.remark(),
        "the filesystem is not filling"
    );
}
