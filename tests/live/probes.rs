//! The `probe` commands, and the timing of real submits.

use std::sync::Mutex;

use nix::sys::signal::Signal;

use crate::support::pool::{NEW, Pool, SLOW_DISK, under_load};
use crate::support::screen::Screen;
use crate::support::{
    BINARY, Run, assert_within, dir_contents, list, median, metric, number, seconds, wait_until,
};

on_both_releases!(
    the_submit_probe_matches_a_stopwatch_and_leaves_no_job,
    probe_jobs_go_away_however_we_end,
    root_can_probe_where_it_may_own_no_job,
    a_probe_can_be_a_users_own_job,
    real_submits_match_a_stopwatch_and_are_told_apart_by_user
);

const HELD_JOB: &str = "executable = /bin/true\nhold = true\nqueue\n";

fn the_submit_probe_matches_a_stopwatch_and_leaves_no_job(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_slow_mount("spool", SLOW_DISK)
        .start("");
    pool.submit("+CondorTuneProbe = \"someone else's\"\nqueue");
    let job = pool.write("work/job", HELD_JOB);

    // The probe and the stopwatch take turns, so that a noisy moment falls on both.
    let mut ours = Vec::new();
    let mut theirs = Vec::new();
    for _ in 0..21 {
        let probe = pool
            .tune(&["probe", "submit", "--count", "3", "--over", "0.1", "--json"])
            .exits(0)
            .json();
        assert_eq!(probe["count"], 3);
        assert!(number(&probe["p99"]) >= number(&probe["p50"]));
        assert!(number(&probe["fsync"]) >= 0.025);
        assert!(number(&probe["tool_startup"]) > 0.0);
        ours.push(number(&probe["p50"]));

        for _ in 0..3 {
            theirs.push(seconds(|| {
                pool.as_user("condor_submit").arg(&job).run().exits(0)
            }));
        }
    }
    assert_within(0.15, median(ours), median(theirs), "median submit");

    wait_until("only the other jobs to be left", || pool.job_count() == 64);
    assert_eq!(
        pool.jobs(&["CondorTuneProbe", "JobStatus"])[0],
        "someone else's 5"
    );
}

fn probe_jobs_go_away_however_we_end(release: &'static str) {
    let pool = Pool::running(release, "PERIODIC_EXPR_INTERVAL = 1");
    let start_probe = || {
        let screen = Screen::open(
            pool.command(BINARY)
                .args(["probe", "submit", "--count", "1000"]),
        );
        wait_until("a probe job", || pool.job_count() > 0);
        screen
    };
    assert_eq!(
        start_probe().press("\x03").shows("jobs are removed").ends(),
        2
    );
    wait_until("an empty queue", || pool.job_count() == 0);

    start_probe().signal(Signal::SIGKILL).ends();
    for job in pool.jobs(&["JobStatus", "Requirements"]) {
        assert_eq!(job, "5 false");
    }

    // The jobs remove themselves after five minutes, so the test puts their clock forward.
    let expressions = pool
        .condor("condor_q", &["-allusers", "-af:r", "PeriodicRemove"])
        .stdout;
    let expiry = expressions.lines().next().unwrap();
    assert_eq!(expiry, "time() - QDate > 300");
    let expired = expiry.replace("time()", "time() + 300");
    wait_until("the jobs to expire", || {
        pool.condor(
            "condor_qedit",
            &["-constraint", "true", "PeriodicRemove", &expired],
        );
        pool.job_count() == 0
    });
}

#[test]
#[ignore = "needs root and FUSE: run scripts/test-live"]
fn the_disk_probe_tells_disks_apart_and_spares_a_full_one() {
    let pool = Pool::prepare(NEW)
        .with_slow_mount("slow", SLOW_DISK)
        .with_tmpfs("roomy", "128m")
        .with_tmpfs("full", "8m");
    let [slow, roomy, full] = ["slow", "roomy", "full"].map(|name| pool.public_dir(name));
    pool.public_dir("work");

    let report = pool
        .tune(&["probe", "disk", &slow, &roomy, "--json"])
        .exits(0)
        .json();
    let dirs = &report["dirs"];
    assert!(number(&dirs[0]["p50"]) >= 0.025);
    assert!(number(&dirs[1]["p50"]) < 0.025);
    assert_eq!(dirs[1]["fs_type"], "tmpfs");
    assert_eq!(dirs[1]["persistent"], false);

    pool.tune(&["probe", "disk", &full])
        .refuses(&["nearly full"]);
    for dir in [slow, roomy, full] {
        assert!(dir_contents(dir.as_ref()).is_empty(), "{dir}");
    }
}

#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn the_spool_probe_names_who_fills_it() {
    const INPUT_BYTES: usize = 3 << 20;

    let pool = Pool::running(NEW, "");
    pool.write("work/input", &"x".repeat(INPUT_BYTES));
    let job = pool.write(
        "work/job",
        "executable = /bin/true\ntransfer_input_files = input\nqueue\n",
    );
    pool.as_user("condor_submit")
        .args(["-spool", &job])
        .run()
        .exits(0);

    let report = pool.tune(&["probe", "spool", "--json"]).exits(0).json();
    let largest = &report["owners"][0];
    assert_eq!(largest["owner"], "games");
    assert!(
        number(&largest["bytes"]) >= INPUT_BYTES as f64,
        "{report:#}"
    );
}

fn root_can_probe_where_it_may_own_no_job(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_an_account_named_condor()
        .start("");
    let job = pool.write("work/job", HELD_JOB);
    pool.condor("condor_submit", &[&job]).exits(1);

    let probe = pool
        .tune(&["probe", "submit", "--count", "2", "--json"])
        .exits(0)
        .json();
    assert_eq!(probe["count"], 2);
    wait_until("the probe's jobs to go", || pool.job_count() == 0);
}

fn a_probe_can_be_a_users_own_job(release: &'static str) {
    let policy = "SUBMIT_REQUIREMENT_NAMES = Ours\n\
                  SUBMIT_REQUIREMENT_Ours = Project =?= \"x\" && Owner == \"man\"";
    let pool = Pool::prepare(release)
        .with_slow_opens("home", 200)
        .start(policy);
    let home = pool.public_dir("home");
    let probe = |options: &[&str]| {
        let arguments = ["probe", "submit", "--json", "--count", "3", "--as", "man"];
        pool.tune(&[&arguments, options].concat())
    };
    probe(&[]).refuses(&["Ours"]);
    probe(&["--append", "queue 5"]).refuses(&["name = value"]);

    let options = [
        "--append",
        "+Project = \"x\"",
        "--append",
        "hold = false",
        "--log-dir",
        &home,
    ];
    let result = probe(&options).exits(0).json();
    assert!(number(&result["p50"]) >= 0.2, "{result:#}");
    assert!(dir_contents(home.as_ref()).is_empty());
    wait_until("the probe's jobs to go", || pool.job_count() == 0);

    let history = pool
        .condor("condor_history", &["-af", "QDate", "LastJobStatus"])
        .exits(0)
        .stdout;
    let mut submit_times = Vec::new();
    for line in history.lines() {
        let (submit_time, status) = line.split_once(' ').unwrap();
        assert_eq!(status, "5", "a job was not held: {history}");
        submit_times.push(submit_time);
    }
    assert_ne!(
        submit_times[0], submit_times[2],
        "they were not spread over time"
    );
}

fn real_submits_match_a_stopwatch_and_are_told_apart_by_user(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_slow_opens("home", 100)
        .start("");
    // The stopwatch also times the fork and the reaping, about 3 ms that are not the submit's own.
    // With one job, that alone can exceed the tolerance on a fast host.
    let quick = ("games", "queue 200");
    let slow = ("man", "log = ../home/job.log\nqueue 3");
    assert_submits_match_a_stopwatch(&pool, &[quick]);
    assert_submits_match_a_stopwatch(&pool, &[slow]);
    assert_submits_match_a_stopwatch(&pool, &[quick, slow]);

    let query = || pool.as_user("condor_q").run().succeeded();
    let status = under_load(1, query, || pool.status("1"));
    assert_eq!(status["queries"][0]["user"], "games");
    assert!(metric(&status, "query_latency") > 0.0);
    assert_eq!(
        status["metrics"]["submit_latency"]["quality"],
        "unavailable"
    );
}

/// Lets each user submit their job in turn, and compares the times in `status` with the test's own.
fn assert_submits_match_a_stopwatch(pool: &Pool, jobs_by_user: &[(&str, &str)]) {
    let times = Mutex::new(vec![Vec::new(); jobs_by_user.len()]);
    let submit_each = || {
        for (index, (user, job)) in jobs_by_user.iter().enumerate() {
            let took = seconds(|| assert!(pool.try_submit_as(user, job)));
            times.lock().unwrap()[index].push(took);
        }
        true
    };
    let status = under_load(1, submit_each, || pool.status("4"));
    let medians: Vec<f64> = times
        .into_inner()
        .unwrap()
        .into_iter()
        .map(median)
        .collect();

    let submits = list(&status["submits"]);
    assert_eq!(submits.len(), jobs_by_user.len(), "{submits:#?}");
    for ((user, _), theirs) in jobs_by_user.iter().zip(&medians) {
        let ours = submits.iter().find(|runs| runs["user"] == *user).unwrap();
        assert_within(0.1, number(&ours["p50"]), *theirs, user);
    }
    if let [theirs] = medians[..] {
        assert_within(
            0.1,
            metric(&status, "submit_latency"),
            theirs,
            "submit_latency",
        );
    }
}
