//! The store of a real schedd: its incidents, its faults, and the gain of a change.

use std::fs;
use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::support::pool::{Delays, LONE_SCHEDD, NEW, Pool, SLOW_DISK, SLOW_HOME};
use crate::support::screen::Screen;
use crate::support::{
    BINARY, Run, assert_contains, available_bytes, list, now, number, wait_for_json, wait_until,
};

on_both_releases!(
    an_incident_is_recorded_and_reported,
    a_change_is_compared_with_its_prediction
);

/// Returns the times of all samples that can be read from a store.
fn sample_times(pool: &Pool, store: &str) -> Vec<f64> {
    let _ = fs::remove_file(pool.path("work/copy"));
    pool.tune(&["--replay", &pool.path_string(store), "record", "copy"]);
    let samples = pool.samples_in("work/copy");
    samples
        .iter()
        .map(|sample| number(&sample["time"]))
        .collect()
}

/// Waits until a store has `count` more samples, and returns the times of all.
#[track_caller]
fn wait_for_more_samples(pool: &Pool, store: &str, count: usize) -> Vec<f64> {
    let wanted = sample_times(pool, store).len() + count;
    wait_until("more samples", || sample_times(pool, store).len() >= wanted);
    sample_times(pool, store)
}

fn incidents(pool: &Pool) -> Value {
    pool.tune(&["incidents", "--json"]).exits(0).json()["incidents"].take()
}

fn an_incident_is_recorded_and_reported(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_slow_mount("home", SLOW_HOME)
        .start("");
    let _recorder = pool.start_store_recorder("state/store", &["--interval", "3"]);
    wait_for_more_samples(&pool, "state/store", 2);

    let start = now();
    pool.under_submits("log = ../home/job.log\nqueue 50", || {
        wait_for_json(|| incidents(&pool), |found| !list(found).is_empty())
    });
    let end = now();
    let found = wait_for_json(|| incidents(&pool), |found| found[0]["is_ongoing"] == false);

    assert_eq!(list(&found).len(), 1, "{found:#}");
    assert_eq!(found[0]["bottleneck"], "user-log");
    assert_eq!(found[0]["subject"]["user"], "games");
    assert!(
        (number(&found[0]["start"]) - start).abs() < 10.0,
        "{found:#}"
    );
    assert!((number(&found[0]["end"]) - end).abs() < 10.0, "{found:#}");
    let times = sample_times(&pool, "state/store");
    let is_fine = |pair: &&[f64]| pair[0] > start && pair[1] - pair[0] < 2.0;
    assert!(times.windows(2).filter(is_fine).count() >= 3, "{times:?}");

    let report = pool.tune(&["report", "--incident", "1"]).exits(0);
    report.assert_stdout_has(&pool.path_string("home/job.log"));
    let mut dashboard = Screen::open(&pool.command(BINARY));
    dashboard.shows("OK +now, after an incident until");
    dashboard
        .press("7")
        .shows(r"was slow +The schedd spends \d+% of its time waiting for");
}

fn a_change_is_compared_with_its_prediction(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_slow_mount("spool", SLOW_DISK)
        .start("");
    let destination = format!("JOB_QUEUE_LOG={}/job_queue.log", pool.daemon_dir("fast"));
    let profile = ["fast-queue-disk", "--set", &destination];
    pool.tune(
        &[
            &["trial", "--workload", "serial", "--duration", "1"],
            &profile[..],
        ]
        .concat(),
    )
    .exits(0);

    let history = || {
        pool.tune(&["history", "--json", "--baseline", "2"])
            .exits(0)
            .json()
    };
    let busy = pool.under_submits("queue", || {
        let apply = ["apply", "--yes", "--restart", "--baseline", "2"];
        pool.tune(&[&apply[..], &profile].concat()).exits(0);
        wait_for_json(history, |history| {
            history["changes"][0]["effect"]["speedup"].as_f64() > Some(1.2)
        })
    });
    let effect = &busy["changes"][0]["effect"];
    let predictors: Vec<&Value> = list(&effect["predictions"])
        .iter()
        .map(|found| &found["by"])
        .collect();
    assert_eq!(predictors, ["advice", "trial"]);
    assert_eq!(effect["comparable"], true);

    let idle = pool
        .tune(&["report", "--change", "1", "--baseline", "1"])
        .exits(0);
    idle.assert_stdout_has("The loads are too different to compare");
}

#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn a_kill_loses_no_sample() {
    let pool = Pool::running(NEW, LONE_SCHEDD);
    for _ in 0..3 {
        let mut recorder = pool.start_store_recorder("store", &["--interval", "0.1"]);
        let before = wait_for_more_samples(&pool, "store", 5);
        recorder.signal(Signal::SIGKILL).ends();
        assert!(sample_times(&pool, "store").starts_with(&before));
    }
    pool.tune(&["--replay", "../store", "incidents"])
        .exits(0)
        .assert_stderr_lacks("damaged");
}

#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn a_full_disk_pauses_the_store_and_loses_no_earlier_sample() {
    let pool = Pool::prepare(NEW)
        .with_tmpfs("small", "4m")
        .start(LONE_SCHEDD);
    let mut recorder = pool.start_store_recorder("small/store", &["--interval", "0.1"]);
    let filler = pool.path("small/filler");

    // First the store reaches the space that it leaves to others. Then the disk is full at once.
    for bytes_left in [512 << 10, 0] {
        let before = wait_for_more_samples(&pool, "small/store", 5);
        let bytes = available_bytes(&pool.path("small")) - bytes_left;
        let _ = fs::write(&filler, vec![0; bytes as usize]);
        recorder.shows(r"Nothing is written to the store[^\n]*\n?[^\n]*\n?[^\n]*\s*$");
        assert!(sample_times(&pool, "small/store").starts_with(&before));

        fs::remove_file(&filler).unwrap();
        recorder.shows(r"The store is written again.\s*$");
    }
    assert_eq!(recorder.press("\x03").ends(), 0);
}

/// It records for over a minute, so that a loss of everything would be too much.
#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn a_power_cut_costs_at_most_the_last_minute() {
    const DISKS: [&str; 2] = ["ext4", "xfs"];

    let mut pool = Pool::prepare(NEW);
    for fs_type in DISKS {
        pool = pool.with_disk_image(fs_type, fs_type, "rw");
    }
    let pool = pool.start(LONE_SCHEDD);
    let stores = DISKS.map(|disk| format!("{disk}/store"));
    let recorders = stores
        .each_ref()
        .map(|store| pool.start_store_recorder(store, &[]));
    for _ in 0..4 {
        wait_for_more_samples(&pool, &stores[1], 4);
    }

    let before = stores.each_ref().map(|store| sample_times(&pool, store));
    drop(recorders);
    pool.cut_the_power(&DISKS);
    for (store, before) in stores.iter().zip(before) {
        let after = sample_times(&pool, store);
        let last = before[before.len() - 1];
        let old_count = before.iter().filter(|time| last - **time > 60.0).count();
        assert!(
            old_count > 0 && after.starts_with(&before[..old_count]),
            "{store}: {before:?} {after:?}"
        );
    }
}

#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn sampling_goes_on_while_the_stores_disk_hangs() {
    let pool = Pool::prepare(NEW)
        .with_slow_mount("disk", Delays::default())
        .start(LONE_SCHEDD);
    let mut recorder = pool.start_store_recorder("disk/store", &["--interval", "0.2"]);
    wait_for_more_samples(&pool, "disk/store", 3);

    let hung = pool.hang("disk");
    pool.turn_the_schedd_off();
    recorder.shows("The schedd is down");
    drop(hung);
    assert_eq!(recorder.press("\x03").ends(), 0);
    pool.tune(&["--replay", "../disk/store", "status", "--json"])
        .exits(1)
        .assert_stdout_has("\"down\"");
}

/// Only the recorder's wall clock is set back, by libfaketime.
#[test]
#[ignore = "needs HTCondor and faketime: run scripts/test-live"]
fn samples_after_a_clock_step_have_the_new_time() {
    let pool = Pool::running(NEW, LONE_SCHEDD);
    let library = Command::new("faketime")
        .args(["-m", "now", "printenv", "LD_PRELOAD"])
        .run()
        .exits(0);
    let mut command = pool.command(BINARY);
    command
        .args([
            "record",
            "--interval",
            "0.5",
            "--store",
            &pool.path_string("store"),
        ])
        .env("LD_PRELOAD", library.stdout.trim())
        .env("FAKETIME_TIMESTAMP_FILE", pool.write("offset", "+0\n"))
        .env("FAKETIME_NO_CACHE", "1")
        .env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    let mut recorder = Screen::open(&command);
    let before = wait_for_more_samples(&pool, "store", 3);

    fs::rename(pool.write("new-offset", "-3600\n"), pool.path("offset")).unwrap();
    recorder.shows("The clock was set back by 60 min");
    let after = wait_for_more_samples(&pool, "store", 3);
    assert!((now() - 3600.0 - after[0]).abs() < 60.0, "{after:?}");
    assert!(before.iter().all(|time| after.contains(time)));
    assert_contains(&recorder.text(), "The schedd is up");
}
