//! `optimize` against real schedds. `scripts/bench optimize` measures how good its results are.

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::support::background::BackgroundRun;
use crate::support::pool::{Pool, SLOW_DISK};
use crate::support::{assert_contains, assert_mentions, dir_contents, list, number, wait_until};

on_both_releases!(
    ctrl_c_gives_the_rungs_so_far_and_the_saved_one_can_be_applied,
    it_pauses_while_the_real_schedd_is_stuck,
);

fn knobs_of(rung: &Value) -> Vec<&str> {
    let changes = list(&rung["changes"]).iter();
    changes
        .map(|change| change["knob"].as_str().unwrap())
        .collect()
}

fn ctrl_c_gives_the_rungs_so_far_and_the_saved_one_can_be_applied(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_slow_mount("spool", SLOW_DISK)
        .with_slow_mount("home", SLOW_DISK)
        .start("ENABLE_USERLOG_FSYNC = true\nJOB_START_DELAY = 2");
    pool.daemon_dir("fast");
    let config_before = pool.config_files();
    let spool_entries = dir_contents(&pool.path("spool")).len();

    let arguments = "optimize --json --fast-dir ../fast --log-dir ../home --save best.toml";
    let run = BackgroundRun::start(&pool, 0, arguments);
    run.wait_for_stderr("Confirming the best at risk level none");
    run.wait_for_stderr("Confirming the best at risk level events");
    run.wait_for_stderr("Trying CONDOR_FSYNC");
    run.signal(Signal::SIGINT);
    let result = run.ends("optimize").exits(0).json();

    assert_eq!(result["stopped"], "interrupted");
    let [safe, risky] = list(&result["ladder"]) else {
        panic!("{result:#}");
    };
    assert_eq!([&safe["risk"], &risky["risk"]], ["none", "events"]);
    assert!(knobs_of(safe).contains(&"JOB_QUEUE_LOG"), "{result:#}");
    assert!(knobs_of(risky).contains(&"ENABLE_USERLOG_FSYNC"));
    assert!(number(&risky["speedup"]) > number(&safe["speedup"]));

    // The throttle is policy, so it is listed and left alone.
    assert_eq!(result["limits"][0]["knob"], "JOB_START_DELAY");
    assert_mentions(&result["limits"][0]["protects"], "a burst of starting jobs");
    assert!(!knobs_of(risky).contains(&"JOB_START_DELAY"));

    assert_eq!(pool.config_files(), config_before);
    assert_eq!(pool.job_count(), 0);
    assert_eq!(dir_contents(&pool.path("spool")).len(), spool_entries);
    assert!(dir_contents(&pool.path("home")).is_empty());
    assert!(dir_contents(&pool.path("fast")).is_empty());

    // Without --accept, only the safe rung is saved.
    pool.tune(&["apply", "best.toml", "--yes", "--restart"])
        .exits(0);
    assert_contains(&pool.open_queue_log(), "/fast/");
    assert_eq!(pool.running_value("ENABLE_USERLOG_FSYNC"), "true");
}

fn it_pauses_while_the_real_schedd_is_stuck(release: &'static str) {
    let pool = Pool::running(release, "");
    let run = BackgroundRun::start(&pool, 0, "optimize --json");
    run.wait_for_stderr("Checking the throwaway schedds");

    let frozen = pool.freeze_schedd();
    run.wait_for_stderr("Pausing, because the real schedd has not answered");
    drop(frozen);
    run.wait_for_stderr("Going on");
    wait_until("a round after the pause", || {
        !pool.processes_configured_in("tmp").is_empty()
    });

    run.signal(Signal::SIGINT);
    let result = run.ends("optimize").exits(0).json();
    assert!(number(&result["paused"]) > 0.0);
    assert_eq!(pool.processes_configured_in("tmp"), [""; 0]);
}
