//! The limits on transferring the jobs' files.

use std::fs;

use super::{follow_the_advice, pool_with_slots, reached, wait_for_limit};
use crate::support::pool::{MANY_SLOTS, NEW, Pool, SLEEPER, SLOW_HOME};
use crate::support::{number, wait_for_json, wait_until};

on_both_releases!(
    the_transfer_queues,
    the_disk_throttle,
    the_limits_on_the_size_of_files
);

const SLOW_INPUT: &str = "transfer_input_files = ../home/many";

/// Starts a pool whose transfers all wait for their turn, and submits 8 jobs with `more` lines. The
/// 300 files in `home/many` take a job some seconds to read.
fn pool_with_slow_transfers(release: &'static str, config: &str, more: &str) -> Pool {
    let config = format!(
        "{MANY_SLOTS}\n\
         MAX_CONCURRENT_UPLOADS_PER_USER = 0\n\
         BYTES_REQUIRED_TO_QUEUE_FOR_TRANSFER = -1\n\
         FILE_TRANSFER_DISK_LOAD_THROTTLE =\n\
         TRANSFER_IO_REPORT_INTERVAL = 1\n\
         {config}"
    );
    let pool = Pool::prepare(release)
        .with_slow_mount("home", SLOW_HOME)
        .start(&config);
    let dir = pool.public_dir("home.backing/many");
    for number in 0..300 {
        fs::write(format!("{dir}/{number}"), "input").unwrap();
    }
    pool.submit(&format!(
        "{SLEEPER}\n\
         executable = /bin/sh\n\
         arguments = -c true\n\
         should_transfer_files = yes\n\
         {more}\n\
         queue 8"
    ));
    pool
}

fn wait_until_finished(pool: &Pool, knob: &str) {
    wait_for_json(
        || pool.advise("1"),
        |advice| reached(advice, knob).is_none(),
    );
    wait_until("the jobs to finish", || pool.job_count() == 0);
}

fn the_transfer_queues(release: &'static str) {
    let slow_output = "initialdir = ../home\narguments = \"-c 'seq 300 | xargs touch'\"";
    for (knob, files) in [
        ("MAX_CONCURRENT_UPLOADS", SLOW_INPUT),
        ("MAX_CONCURRENT_DOWNLOADS", slow_output),
    ] {
        let pool = pool_with_slow_transfers(release, &format!("{knob} = 1"), files);
        let found = wait_for_limit(&pool, knob, "transfers");
        assert!(number(&found["figures"]["waiting"]) >= 1.0);
        follow_the_advice(&pool);
        wait_until_finished(&pool, knob);
    }
}

fn the_disk_throttle(release: &'static str) {
    let knob = "FILE_TRANSFER_DISK_LOAD_THROTTLE";
    let pool = pool_with_slow_transfers(release, &format!("{knob} = 0.5"), SLOW_INPUT);
    wait_for_limit(&pool, knob, "transfers");
    pool.write("config.d/50-limit.conf", &format!("{knob} =\n"));
    pool.reconfig();
    wait_until_finished(&pool, knob);
}

#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn one_users_input_transfers() {
    let knob = "MAX_CONCURRENT_UPLOADS_PER_USER";
    let pool = pool_with_slow_transfers(NEW, &format!("{knob} = 1"), SLOW_INPUT);
    wait_until("a transfer", || {
        pool.ad()["TransferQueueNumUploading"].as_f64() > Some(0.0)
    });
    // The transfer cannot end now. The schedd itself does not touch these files.
    let hung = pool.hang("home");
    pool.submit(&format!("{SLEEPER}\narguments = 0\nqueue 4"));
    let found = wait_for_limit(&pool, knob, "transfers");
    assert_eq!(found["subject"]["user"], "games");

    drop(hung);
    pool.write("config.d/50-limit.conf", &format!("{knob} = 20\n"));
    pool.reconfig();
    wait_until_finished(&pool, knob);
}

fn the_limits_on_the_size_of_files(release: &'static str) {
    let large_output = "executable = /bin/dd\narguments = if=/dev/zero of=out bs=1M count=3";
    for (knob, files) in [
        ("MAX_TRANSFER_INPUT_MB", "transfer_input_files = large"),
        ("MAX_TRANSFER_OUTPUT_MB", large_output),
    ] {
        let pool = pool_with_slots(release, &format!("{knob} = 1"));
        pool.write("work/large", &"x".repeat(3_000_000));
        pool.submit(&format!(
            "{SLEEPER}\nshould_transfer_files = yes\n{files}\nqueue"
        ));
        let found = wait_for_limit(&pool, knob, "limit");
        assert_eq!(found["figures"]["waiting"], 1.0);

        pool.write("config.d/50-limit.conf", &format!("{knob} = 10\n"));
        pool.reconfig();
        wait_until("the reconfig", || pool.running_value(knob) == "10");
        pool.condor("condor_release", &["-all"]).exits(0);
        wait_until("the job to run", || {
            pool.jobs(&["JobStatus"]).iter().all(|state| state == "2")
        });
        wait_for_json(
            || pool.advise("1"),
            |advice| reached(advice, knob).is_none(),
        );
    }
}
