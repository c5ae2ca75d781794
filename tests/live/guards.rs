//! Changes that are refused, with nothing changed.

use std::fs;

use crate::support::pool::{Pool, WITH_SLOTS};
use crate::support::{BINARY, Ran, wait_until};

on_both_releases!(
    the_queue_is_never_moved_unasked_by_any_route,
    running_jobs_are_not_evicted,
    what_would_kill_the_schedd_or_do_nothing_is_refused,
    neither_our_environment_nor_a_shared_history_can_hide_a_risk,
);

#[track_caller]
fn assert_refused(pool: &Pool, arguments: &[&str], words: &[&str]) {
    let (before, pid) = (pool.config_folder(), pool.schedd_pid());
    pool.tune(&[arguments, &["--yes", "--accept", "queue"]].concat())
        .refuses(words);
    assert_eq!((pool.config_folder(), pool.schedd_pid()), (before, pid));
}

fn the_queue_is_never_moved_unasked_by_any_route(release: &'static str) {
    let pool = Pool::running(release, "");
    pool.submit("queue 3");
    let elsewhere = pool.folder("elsewhere");
    for (knob, below) in [
        ("SPOOL", ""),
        ("schedd.spool", ""),
        ("JOB_QUEUE_LOG", "/log"),
        ("SCHEDD.JOB_QUEUE_LOG", "/log"),
    ] {
        assert_refused(
            &pool,
            &[
                "apply",
                "balanced",
                "--set",
                &format!("{knob}={elsewhere}{below}"),
            ],
            &["--restart", "empties the queue"],
        );
    }
    let extra = pool.write(
        "extra.toml",
        &format!("format = 1\nname = 'x'\n[extra]\nLOCAL_DIR = '{elsewhere}'\n"),
    );
    assert_refused(&pool, &["apply", &extra], &["LOCAL_DIR would change"]);

    // Someone else's edit, which our reconfig would set going.
    let pending = pool.write(
        "config.d/20-pending.conf",
        &format!("JOB_QUEUE_LOG = {elsewhere}/job_queue.log\n"),
    );
    assert_refused(
        &pool,
        &["apply", "balanced"],
        &["20-pending.conf:1", "the schedd runs with"],
    );
    pool.condor("condor_reconfig", &["-schedd"]).exits(0);
    wait_until("the reconfig", || {
        pool.running_value("JOB_QUEUE_LOG").starts_with(&elsewhere)
    });
    assert_refused(
        &pool,
        &["apply", "balanced"],
        &["next restart loses the queue"],
    );
    fs::remove_file(pending).unwrap();
    pool.condor("condor_reconfig", &["-schedd"]).exits(0);
    wait_until("the reconfig", || {
        !pool.running_value("JOB_QUEUE_LOG").starts_with(&elsewhere)
    });

    // Our line comes to hide another, so that taking it away would be a move.
    pool.tune(&[
        "apply",
        "balanced",
        "--yes",
        "--set",
        &format!("SPOOL={}", pool.path("spool").display()),
    ])
    .exits(0);
    pool.write("config.d/20-hidden.conf", &format!("SPOOL = {elsewhere}\n"));
    for removal in [
        &["rollback"][..],
        &["apply", "dagman", "--replace"],
        &["apply", "dagman", "--unset", "SPOOL"],
    ] {
        assert_refused(&pool, removal, &["--restart"]);
    }
    assert_eq!(pool.jobs(&["ProcId"]).len(), 3);
}

fn running_jobs_are_not_evicted(release: &'static str) {
    let pool = Pool::running(release, WITH_SLOTS);
    let job = pool.write(
        "work/job",
        "executable = /bin/sleep\n\
         arguments = 600\n\
         request_memory = 16\n\
         request_disk = 1024\n\
         queue 3\n",
    );
    Ran::of(pool.as_user("condor_submit").arg(job)).exits(0);
    wait_until("three running jobs", || {
        pool.jobs(&["JobStatus"]) == ["2"; 3]
    });
    assert_refused(
        &pool,
        &["apply", "balanced", "--set", "MAX_JOBS_RUNNING=2"],
        &["3 jobs are running"],
    );
    pool.tune(&["apply", "balanced", "--yes", "--set", "MAX_JOBS_RUNNING=3"])
        .exits(0);
    pool.write("config.d/20-hidden.conf", "MAX_JOBS_RUNNING = 1\n");
    assert_refused(&pool, &["rollback"], &["MAX_JOBS_RUNNING would be 1"]);
    assert_eq!(pool.jobs(&["JobStatus"]), ["2"; 3]);
}

fn what_would_kill_the_schedd_or_do_nothing_is_refused(release: &'static str) {
    let pool = Pool::running(release, "SCHEDD.SCHEDD_QUERY_WORKERS = 2");
    let set = |value: &str, words: &[&str]| {
        assert_refused(&pool, &["apply", "balanced", "--set", value], words)
    };
    set("MAX_HISTORY_ROTATIONS=0", &["minimum of 1"]);
    set("SCHEDD_LOCK=/nonexistent/lock", &["does not exist"]);
    set("HISTORY=$(JOB_QUEUE_LOG)", &["same file as JOB_QUEUE_LOG"]);
    set("EVENT_LOG=$(JOB_QUEUE_LOG).tmp", &["one of its copies"]);
    set("HISTORY=$(SPOOL)/spool_version", &["version file"]);
    set("LOCAL_DISK_LOCK_DIR=$(SPOOL)", &["condor_preen"]);
    set("SCHEDD_LOCK=$(NOTHING)x/lock", &["relative"]);
    set("ALTERNATE_JOB_SPOOL=\"/elsewhere\"", &["would change"]);
    set("HISTORY=$(LOCAL_DIR)/config.d/history", &["HISTORY"]);
    set(
        "SCHEDD_DEBUG=$(ALL_DEBUG) $RANDOM_CHOICE(D_PID,D_FULLDEBUG)",
        &["cannot tell"],
    );
    assert_refused(
        &pool,
        &[
            "apply",
            "balanced",
            "--set",
            "SCHEDD_DEBUG=$(ALL_DEBUG)",
            "--set",
            "ALL_DEBUG=$(SCHEDD_DEBUG)",
        ],
        &["without end"],
    );
    assert_refused(
        &pool,
        &["apply", "high-throughput"],
        &["10-site.conf:1", "beats it"],
    );
    assert_refused(&pool, &["apply", "balanced", "--offline"], &["--offline"]);
    for inside in ["spool/state", "config.d"] {
        assert_refused(
            &pool,
            &[
                "apply",
                "balanced",
                "--state-dir",
                pool.path(inside).to_str().unwrap(),
            ],
            &["--state-dir"],
        );
    }
    pool.write(
        "config.d/20-waiting.conf",
        "SCHEDD_LOG = /nonexistent/SchedLog\n",
    );
    assert_refused(
        &pool,
        &["apply", "balanced"],
        &["20-waiting.conf:1", "does not exist"],
    );
    pool.write("config.d/20-waiting.conf", "\nJOB_START_COUNT = 0\n");
    assert_refused(
        &pool,
        &["apply", "balanced"],
        &["20-waiting.conf:2", "JOB_START_COUNT"],
    );
}

fn neither_our_environment_nor_a_shared_history_can_hide_a_risk(release: &'static str) {
    let pool = Pool::running(release, "CONDOR_FSYNC = false");
    pool.tune(&["apply", "balanced", "--yes"]).exits(0);
    Ran::of(
        pool.command(BINARY)
            .env("_CONDOR_CONDOR_FSYNC", "true")
            .args(["rollback", "--yes"]),
    )
    .refuses(&["_CONDOR_CONDOR_FSYNC"]);
    pool.folder("state/history");
    assert_refused(&pool, &["rollback"], &["cannot be trusted"]);
    assert_eq!(pool.running_value("CONDOR_FSYNC"), "true");
}
