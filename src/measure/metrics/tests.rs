use super::{catalogue as metric, *};
use crate::htcondor::config::testing::{NEW, OLD, knob_values};
use crate::measure::sample::testing::Load;
use crate::measure::sample::{Class, QueueActivity, Sample, Traffic};
use crate::os::units::GIB;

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

fn over(config: &str, samples: impl IntoIterator<Item = Sample>) -> Metrics {
    let mut timeline = Timeline::new(60.0);
    samples.into_iter().for_each(|sample| timeline.push(sample));
    timeline.metrics(&knob_values(OLD, config), 10.0).unwrap()
}

fn steady(load: &Load, seconds: std::ops::Range<u32>) -> Vec<Sample> {
    seconds.map(|second| load.at(second.into())).collect()
}

#[test]
fn every_metric_is_reported_and_one_sample_gives_no_rate() {
    let metrics = over("", steady(&busy(), 100..101));
    assert_eq!(metrics.readings.0.len(), metric::ALL.len());
    assert!(
        metric::ALL
            .iter()
            .all(|metric| metrics.readings.0.contains_key(metric.name))
    );
    for rate in [
        &metric::FSYNC_RATE,
        &metric::DUTY_CYCLE,
        &metric::CPU,
        &metric::QUEUE_LOG_GROWTH,
    ] {
        assert_eq!(
            metrics.readings.get(rate).quality,
            Quality::Unavailable,
            "{}",
            rate.name
        );
    }
}

#[test]
fn rates_are_over_the_window_and_not_since_the_start() {
    let metrics = over("", steady(&busy(), 100..130));
    let figures = [
        &metric::FSYNC_RATE,
        &metric::FSYNC_LATENCY,
        &metric::FSYNC_BUSY,
        &metric::DUTY_CYCLE,
        &metric::SUBMIT_RATE,
        &metric::SYNCS_PER_JOB,
    ];
    assert_eq!(
        figures.map(|figure| metrics.readings.figure(figure)),
        ["20/s", "25 ms", "50%", "60%", "40/s", "0.50"]
    );
    assert_eq!(metrics.window, 10.0);
}

#[test]
fn no_syncs_give_no_latency_rather_than_zero() {
    let readings = over("", steady(&Load::default(), 0..5)).readings;
    assert_eq!(
        (
            readings.current(&metric::FSYNC_RATE),
            readings.get(&metric::FSYNC_LATENCY).value
        ),
        (Some(0.0), None)
    );
}

#[test]
fn a_restart_starts_the_window_afresh() {
    let restarted = |second: u32| {
        let mut sample = busy().at(f64::from(second) - 1000.0);
        sample.time += 1000.0;
        sample.counters.as_mut().unwrap().time = sample.time;
        sample
    };
    let with = |after: u32| {
        over(
            "",
            steady(&busy(), 995..1001)
                .into_iter()
                .chain((1001..1001 + after).map(restarted)),
        )
        .readings
    };
    assert_eq!(
        with(1).get(&metric::FSYNC_RATE).quality,
        Quality::Unavailable
    );
    assert_eq!(with(2).current(&metric::FSYNC_RATE), Some(20.0));
}

#[test]
fn silence_ages_the_schedds_figures_but_not_those_from_proc() {
    let silent = |second: u32| Sample {
        state: State::Unresponsive,
        counters: None,
        ..busy().at(second.into())
    };
    let metrics = over(
        "",
        steady(&busy(), 0..5)
            .into_iter()
            .chain((5..205).map(silent)),
    );
    let rate = metrics.readings.get(&metric::FSYNC_RATE);
    assert_eq!(
        (rate.value, rate.quality, rate.age),
        (Some(20.0), Quality::Stale, Some(200.0))
    );
    assert_eq!(
        metrics.readings.get(&metric::CPU).quality,
        Quality::Measured
    );
    assert!(metrics.handlers.is_err());
}

#[test]
fn the_hit_ratio_says_why_it_is_what_it_is() {
    let traffic = |traffic_measured| Load {
        queue: QueueActivity {
            traffic: Traffic {
                opens: 10,
                writes: 100,
            },
            traffic_measured,
            ..QueueActivity::default()
        },
        ..busy()
    };
    let hits = |config, load: Load| {
        over(config, steady(&load, 0..3))
            .readings
            .get(&metric::LOG_CACHE_HIT_RATIO)
    };
    let on = "USERLOG_FILE_CACHE_MAX = 9";
    assert_eq!(
        (
            hits(on, traffic(true)).value,
            hits(on, traffic(true)).quality
        ),
        (Some(0.9), Quality::Measured)
    );
    assert_eq!(hits(on, traffic(false)).quality, Quality::Estimated);
    assert_eq!(
        hits(on, busy()).remark(),
        "no job-log events in this window"
    );
    assert!(hits("", busy()).remark().contains("off"));

    let mut timeline = Timeline::new(60.0);
    timeline.push(busy().at(0.0));
    assert!(
        timeline
            .metrics(&knob_values(NEW, on), 1.0)
            .unwrap()
            .readings
            .get(&metric::LOG_CACHE_HIT_RATIO)
            .remark()
            .contains("removed")
    );
}

#[test]
fn a_filling_disk_gets_a_time() {
    let mut samples = steady(&busy(), 0..11);
    for (second, sample) in (0..).zip(&mut samples) {
        sample
            .places
            .iter_mut()
            .for_each(|place| place.volume.as_mut().unwrap().free_bytes -= second * GIB);
    }
    let queue = over("", samples).storage.remove(0);
    assert_eq!(
        (queue.until_full.value, queue.shares_with),
        (Some(40.0), vec![Class::Spool])
    );
    assert_eq!(
        over("", steady(&busy(), 0..11)).storage[0]
            .until_full
            .remark(),
        "it is not filling"
    );
}
