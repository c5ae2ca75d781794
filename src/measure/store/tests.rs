//! What a store keeps and loses, with made-up samples.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Retention, StoreWriter};
use crate::htcondor::config::KnobValues;
use crate::htcondor::config::testing::knob_values;
use crate::htcondor::release::Release;
use crate::measure::sample::recording::RecordedSample;
use crate::measure::sample::testing::Load;
use crate::os::units::{DAY, GIB, HOUR, MIB};

const START: f64 = 1_800_000_000.0;
const ROOMY: Retention = Retention {
    seconds: 30.0 * DAY,
    bytes: GIB,
};

/// Writes `count` samples that are `interval` apart, and returns the writer with its open shard.
fn write(
    dir: &Path,
    retention: Retention,
    start: f64,
    interval: f64,
    count: u32,
) -> StoreWriter<u8> {
    let values: Arc<KnobValues> = Arc::new(knob_values(Release::NEWEST_KNOWN, ""));
    let mut writer = StoreWriter::open(dir, retention).unwrap();
    for index in 0..count {
        let recorded = RecordedSample {
            sample: Load::default().at(start + f64::from(index) * interval),
            knob_values: values.clone(),
        };
        writer.append(recorded).unwrap();
    }
    writer
}

/// Returns the times of all samples that can be read, and whether damage was noticed.
fn read(dir: &Path) -> (Vec<f64>, bool) {
    let mut times = Vec::new();
    let mut is_damaged = false;
    for shard in super::open(dir).unwrap() {
        let content = shard.read().unwrap();
        times.extend(content.samples.iter().map(|recorded| recorded.sample.time));
        is_damaged |= content.is_damaged;
    }
    (times, is_damaged)
}

fn first_file(dir: &Path) -> PathBuf {
    super::open(dir).unwrap().remove(0).samples_file
}

#[test]
fn every_sample_can_be_read_while_the_store_is_written() {
    let dir = tempfile::tempdir().unwrap();
    let _writer = write(dir.path(), ROOMY, START, 5.0, 30);
    let (times, is_damaged) = read(dir.path());
    assert_eq!(times.len(), 30);
    assert!(!is_damaged);

    let second = StoreWriter::<u8>::open(dir.path(), ROOMY).err().unwrap();
    assert!(format!("{second:#}").contains("another recorder"));
}

#[test]
fn damage_anywhere_costs_at_most_a_minute_and_changes_no_sample() {
    let dir = tempfile::tempdir().unwrap();
    write(dir.path(), ROOMY, START, 10.0, 24)
        .complete_shard()
        .unwrap();
    let (all, _) = read(dir.path());
    let file = first_file(dir.path());
    let whole = fs::read(&file).unwrap();

    for position in (0..whole.len()).step_by(whole.len() / 100) {
        let mut damaged = whole.clone();
        damaged[position] ^= 0x55;
        fs::write(&file, damaged).unwrap();

        let (times, is_damaged) = read(dir.path());
        assert!(times.len() >= all.len() - 6, "byte {position}: {times:?}");
        assert!(
            times.iter().all(|time| all.contains(time)),
            "byte {position}"
        );
        assert!(is_damaged || times == all, "byte {position}");
    }
}

#[test]
fn a_file_that_ends_early_or_in_zeros_keeps_what_came_before() {
    let dir = tempfile::tempdir().unwrap();
    drop(write(dir.path(), ROOMY, START, 10.0, 24));
    let (all, _) = read(dir.path());
    let file = first_file(dir.path());
    let whole = fs::read(&file).unwrap();

    let mut count_before = 0;
    for length in (0..whole.len()).step_by(whole.len() / 50) {
        fs::write(&file, &whole[..length]).unwrap();
        let (times, _) = read(dir.path());
        assert!(
            all.starts_with(&times) && times.len() >= count_before,
            "{length} bytes"
        );
        count_before = times.len();

        fs::write(&file, [&whole[..length], &[0; 4096]].concat()).unwrap();
        let (with_zeros, _) = read(dir.path());
        assert!(
            with_zeros.len() + 6 >= times.len(),
            "{length} bytes and zeros"
        );
    }
    assert!(count_before >= 20);
}

#[test]
fn old_samples_go_but_not_for_a_clock_that_jumps_years_ahead() {
    let dir = tempfile::tempdir().unwrap();
    let three_days = Retention {
        seconds: 3.0 * DAY,
        ..ROOMY
    };
    drop(write(dir.path(), three_days, START, 6.0 * HOUR, 21));
    let (times, _) = read(dir.path());
    assert_eq!(times.len(), 13, "{times:?}");

    drop(write(dir.path(), three_days, START + 3650.0 * DAY, 1.0, 1));
    let (times, _) = read(dir.path());
    assert_eq!(times.len(), 10, "{times:?}");
}

#[test]
fn a_store_stays_within_its_size_and_touches_no_other_file() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("notes"), "mine").unwrap();
    let small = Retention {
        bytes: MIB / 16,
        ..ROOMY
    };
    write(dir.path(), small, START, 5.0, 1500)
        .complete_shard()
        .unwrap();

    let shards = super::open(dir.path()).unwrap();
    let bytes: u64 = shards.iter().map(super::Shard::size).sum();
    assert!((small.bytes / 2..=small.bytes).contains(&bytes), "{bytes}");
    assert_eq!(read(dir.path()).0.last(), Some(&(START + 5.0 * 1499.0)));
    assert!(dir.path().join("notes").exists());
}

#[test]
fn a_newer_store_is_neither_read_nor_written() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join(super::MARKER_FILE), r#"{"format":2}"#).unwrap();
    for error in [
        super::open(dir.path()).err().unwrap(),
        StoreWriter::<u8>::open(dir.path(), ROOMY).err().unwrap(),
    ] {
        assert!(format!("{error:#}").contains("Upgrade condor-tune"));
    }
}
