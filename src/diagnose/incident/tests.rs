//! Incidents in made-up samples.

use std::path::Path;
use std::sync::Arc;

use super::{Figure, Incident, Slicer, Summary, add_slice, find_and_number, past};
use crate::diagnose::advice::{Bottleneck, Thresholds, TroubleKind};
use crate::htcondor::ExpandedValues;
use crate::htcondor::config::KnobValues;
use crate::htcondor::config::testing::knob_values;
use crate::htcondor::release::Release;
use crate::measure::replay::Replay;
use crate::measure::sample::recording::RecordedSample;
use crate::measure::sample::testing::Load;
use crate::measure::sample::{Class, SampledStall, ScheddState};
use crate::measure::store::{self, Retention, StoreWriter};
use crate::os::clock::{TimeRange, WallTime};
use crate::os::host::call::Call;
use crate::os::units::{DAY, GIB};

const START: f64 = 1_800_000_000.0;

/// A schedd's life, with a sample for each second.
struct Life {
    samples: Vec<RecordedSample>,
    time: f64,
    schedd_started: f64,
    knob_values: Arc<KnobValues>,
}

impl Life {
    fn new() -> Self {
        let life = Self {
            samples: Vec::new(),
            time: START,
            schedd_started: START - 1000.0,
            knob_values: Arc::new(knob_values(Release::NEWEST_KNOWN, "")),
        };
        life.with_job_start_count("1")
    }

    fn under(mut self, load: &Load, state: ScheddState, seconds: u32) -> Self {
        for _ in 0..seconds {
            self.time += 1.0;
            let mut sample = load.at(self.time);
            sample.since_previous = Some(1.0);
            sample.state = state;
            // The loads differ, so their totals would not continue each other.
            let counters = sample.counters.as_mut().unwrap();
            counters.started = Some(WallTime::from_seconds(self.schedd_started));
            counters.busy = None;
            sample.process = Err("not needed".to_owned());
            if state == ScheddState::Down {
                sample.counters = None;
                sample.waits = Err("no process".to_owned());
            }
            let knob_values = self.knob_values.clone();
            self.samples.push(RecordedSample {
                sample,
                knob_values,
            });
        }
        self
    }

    fn waiting(self, class: Class, share: f64, stall: f64, seconds: u32) -> Self {
        let load = Load {
            waits: Some(vec![(class, Call::Write, share)]),
            stall: SampledStall {
                seconds: stall,
                ..SampledStall::default()
            },
            queued: if share > 0.5 { 9000.0 } else { 1000.0 },
            ..Load::default()
        };
        self.under(&load, ScheddState::Ok, seconds)
    }

    fn good(self, seconds: u32) -> Self {
        self.waiting(Class::QueueLog, 0.02, 0.0, seconds)
    }

    fn slow(self, class: Class, seconds: u32) -> Self {
        self.waiting(class, 0.8, 0.0, seconds)
    }

    fn down(self, seconds: u32) -> Self {
        self.under(&Load::default(), ScheddState::Down, seconds)
            .restarted()
    }

    fn restarted(mut self) -> Self {
        self.schedd_started = self.time;
        self
    }

    /// Moves the clock without taking samples.
    fn skip(mut self, seconds: f64) -> Self {
        self.time += seconds;
        self
    }

    fn with_job_start_count(mut self, value: &str) -> Self {
        let running: ExpandedValues =
            [("JOB_START_COUNT".to_owned(), Some(value.to_owned()))].into();
        Arc::make_mut(&mut self.knob_values).set_running_values(&running);
        self
    }

    fn incidents(&self) -> Vec<Incident> {
        let mut slicer = Slicer::new(Thresholds::default());
        let mut summaries = Vec::new();
        for slice in self
            .samples
            .iter()
            .filter_map(|recorded| slicer.push(recorded.clone()))
        {
            add_slice(&mut summaries, slice);
        }
        find_and_number(&summaries)
    }

    /// Writes the samples to a store whose shards take 100 s.
    fn write_store(&self, dir: &Path) {
        let retention = Retention {
            seconds: 800.0,
            bytes: GIB,
        };
        let mut writer = StoreWriter::<Summary>::open(dir, retention).unwrap();
        let mut slicer = Slicer::new(Thresholds::default());
        for recorded in &self.samples {
            writer.append(recorded.clone()).unwrap();
            if let Some(slice) = slicer.push(recorded.clone()) {
                add_slice(&mut writer.summaries, slice);
            }
        }
    }
}

/// Asserts that the incidents have these causes, and these starts and ends within one slice.
#[track_caller]
fn assert_incidents(found: &[Incident], expected: &[(Bottleneck, f64, f64)]) {
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    for (incident, (bottleneck, start, end)) in found.iter().zip(expected) {
        assert_eq!(incident.trouble.bottleneck, *bottleneck, "{incident:#?}");
        assert!(
            (incident.range.start - START - start).abs() <= 5.0,
            "{incident:#?}"
        );
        assert!(
            (incident.range.end - START - end).abs() <= 5.0,
            "{incident:#?}"
        );
    }
}

fn incidents_in_store(dir: &Path) -> Vec<Incident> {
    let mut replay = Replay::open(dir).unwrap();
    find_and_number(
        &past::summaries(&mut replay, TimeRange::ALWAYS, Thresholds::default()).unwrap(),
    )
}

#[test]
fn each_bad_stretch_is_one_incident_and_a_brief_one_is_none() {
    let life = Life::new()
        .good(100)
        .slow(Class::JobLog, 40)
        .good(60)
        .slow(Class::QueueLog, 4)
        .good(56)
        .slow(Class::QueueLog, 20)
        .good(15)
        .slow(Class::QueueLog, 100)
        .good(60);
    let found = life.incidents();
    assert_incidents(
        &found,
        &[
            (Bottleneck::UserLog, 100.0, 140.0),
            (Bottleneck::QueueLog, 260.0, 395.0),
        ],
    );
    assert!((found[0].lost_seconds - 32.0).abs() < 2.0, "{found:#?}");
    assert!(!found[1].is_ongoing);
}

#[test]
fn the_evidence_ends_before_the_change_that_cures_an_incident() {
    let life = Life::new()
        .slow(Class::QueueLog, 61)
        .with_job_start_count("2")
        .slow(Class::QueueLog, 5)
        .good(30);
    let incident = &life.incidents()[0];
    assert!(incident.evidence.end < incident.config_changes[0].time);
    assert!(incident.evidence.seconds() > 50.0);
}

#[test]
fn one_long_stall_is_an_incident() {
    let life = Life::new()
        .good(61)
        .waiting(Class::Spool, 1.0, 6.0, 5)
        .good(30);
    assert_eq!(life.incidents()[0].trouble.kind, TroubleKind::Stalled);
}

#[test]
fn a_crash_loop_across_a_reboot_is_one_outage() {
    let life = Life::new()
        .good(60)
        .down(20)
        .good(8)
        .down(20)
        .skip(300.0)
        .down(20)
        .good(60);
    let found = life.incidents();
    assert_incidents(&found, &[(Bottleneck::Unknown, 60.0, 428.0)]);
    assert_eq!(found[0].trouble.kind, TroubleKind::Down);
    assert_eq!(found[0].restarts, 2);
    assert!(
        found[0].lost_seconds < 70.0,
        "the time without samples is not known to be lost"
    );
}

#[test]
fn a_restart_between_two_samples_is_an_incident_and_a_gap_is_none() {
    let life = Life::new()
        .good(60)
        .skip(500.0)
        .good(60)
        .restarted()
        .good(60);
    let found = life.incidents();
    assert_incidents(&found, &[(Bottleneck::Other, 620.0, 620.0)]);
    assert_eq!(found[0].trouble.kind, TroubleKind::Restarted);
}

#[test]
fn an_incident_says_what_differed_and_that_it_recurs() {
    let mut life = Life::new().good(60).with_job_start_count("50").good(60);
    for _ in 0..3 {
        life = life.slow(Class::JobLog, 30).good(40).skip(DAY - 70.0);
    }
    let found = life.incidents();

    let first = &found[0];
    assert_eq!(
        first.config_changes[0].change.to_string(),
        "JOB_START_COUNT: 1 -> 50"
    );
    assert_eq!(
        first.differences.as_ref().unwrap()[0].figure,
        Figure::JobsQueued
    );
    let recurrence = first.recurrence.as_ref().unwrap();
    assert_eq!(recurrence.count, 3);
    assert!(recurrence.usual_time.is_some());

    assert!(found[1].config_changes.is_empty());
    assert!(found[1].differences.is_none());
}

#[test]
fn a_store_gives_the_same_incidents_without_any_of_its_summaries() {
    let dir = tempfile::tempdir().unwrap();
    let life = Life::new()
        .good(80)
        .slow(Class::JobLog, 50)
        .good(160)
        .slow(Class::QueueLog, 40);
    life.write_store(dir.path());
    let expected = [
        (Bottleneck::UserLog, 80.0, 130.0),
        (Bottleneck::QueueLog, 290.0, 330.0),
    ];
    assert_incidents(&incidents_in_store(dir.path()), &expected);
    assert!(incidents_in_store(dir.path())[1].is_ongoing);

    let mut damaged_count = 0;
    for entry in std::fs::read_dir(dir.path()).unwrap() {
        let path = entry.unwrap().path();
        if path.to_string_lossy().contains("summaries") {
            std::fs::write(path, "damaged").unwrap();
            damaged_count += 1;
            assert_incidents(&incidents_in_store(dir.path()), &expected);
        }
    }
    assert_eq!(damaged_count, 3);
}

#[test]
fn a_clock_that_is_set_back_loses_and_misplaces_no_incident() {
    let dir = tempfile::tempdir().unwrap();
    let life = Life::new()
        .good(150)
        .slow(Class::JobLog, 30)
        .good(70)
        .skip(-200.0)
        .good(20)
        .slow(Class::QueueLog, 30)
        .good(200);
    life.write_store(dir.path());
    assert_incidents(
        &incidents_in_store(dir.path()),
        &[
            (Bottleneck::QueueLog, 70.0, 100.0),
            (Bottleneck::UserLog, 150.0, 180.0),
        ],
    );

    let mut replay = Replay::of_shards(&store::open(dir.path()).unwrap()).unwrap();
    assert!(replay.was_recorded_twice(TimeRange::new(START + 150.0, START + 160.0)));
    assert!(!replay.was_recorded_twice(TimeRange::new(START, START + 40.0)));
    let samples = replay.last_until(f64::INFINITY, 1000).unwrap();
    assert_eq!(samples.len(), 300);
    assert!(samples.is_sorted_by(|one, next| one.sample.time < next.sample.time));
}

#[test]
fn a_long_silence_is_not_named_after_a_short_stop() {
    let life = Life::new().good(60).down(10);
    let life = life.under(&Load::default(), ScheddState::Unresponsive, 120);
    let [incident] = life.good(60).incidents().try_into().unwrap();
    assert_eq!(incident.trouble.kind, TroubleKind::Unresponsive);
    assert!(incident.down_seconds > 0.0);
}

#[test]
fn a_stop_for_a_change_lists_that_change() {
    let life = Life::new().good(60).down(20).good(7);
    let life = life.with_job_start_count("2").good(60);
    let [incident] = life.incidents().try_into().unwrap();
    assert_eq!(incident.config_changes.len(), 1, "{incident:#?}");
}
