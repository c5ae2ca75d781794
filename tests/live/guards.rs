//! Changes that are refused, with nothing changed.

use std::fs;

use crate::support::pool::{Pool, WITH_SLOTS};
use crate::support::{BINARY, Run, wait_until};

on_both_releases!(
    the_queue_is_never_moved_unasked_by_any_route,
    running_jobs_are_not_evicted,
    what_would_kill_the_schedd_or_do_nothing_is_refused,
    neither_our_environment_nor_a_shared_history_can_hide_a_risk,
);

/// Asserts that a command is refused with `words` even when every risk is accepted, and that the
/// config files and the schedd are untouched.
#[track_caller]
fn assert_refused(pool: &Pool, arguments: &[&str], words: &[&str]) {
    let before = pool.config_files();
    let pid = pool.schedd_pid();
    pool.tune(&[arguments, &["--yes", "--accept", "queue"]].concat())
        .refuses(words);
    assert_eq!(pool.config_files(), before);
    assert_eq!(pool.schedd_pid(), pid);
}

/// Asserts that `--set` with this `KNOB=VALUE` is refused with `words`.
#[track_caller]
fn assert_setting_refused(pool: &Pool, setting: &str, words: &[&str]) {
    assert_refused(pool, &["apply", "balanced", "--set", setting], words);
}

fn the_queue_is_never_moved_unasked_by_any_route(release: &'static str) {
    let pool = Pool::running(release, "");
    pool.submit("queue 3");
    let elsewhere = pool.public_dir("elsewhere");
    for (knob, below) in [
        ("SPOOL", ""),
        ("schedd.spool", ""),
        ("JOB_QUEUE_LOG", "/log"),
        ("SCHEDD.JOB_QUEUE_LOG", "/log"),
    ] {
        let setting = format!("{knob}={elsewhere}{below}");
        assert_setting_refused(&pool, &setting, &["--restart", "empties the queue"]);
    }
    let extra = pool.write(
        "extra.toml",
        &format!("format = 1\nname = 'x'\n[extra]\nLOCAL_DIR = '{elsewhere}'\n"),
    );
    assert_refused(&pool, &["apply", &extra], &["LOCAL_DIR would change"]);

    // Someone else has made an edit, which the change's reconfig would put into effect.
    let pending = pool.write(
        "config.d/20-pending.conf",
        &format!("JOB_QUEUE_LOG = {elsewhere}/job_queue.log\n"),
    );
    assert_refused(
        &pool,
        &["apply", "balanced"],
        &["20-pending.conf:1", "the schedd runs with"],
    );

    // The schedd has read that edit, but keeps the old log open until it restarts.
    let has_read_the_edit = || pool.running_value("JOB_QUEUE_LOG").starts_with(&elsewhere);
    pool.reconfig();
    wait_until("the reconfig", has_read_the_edit);
    assert_refused(
        &pool,
        &["apply", "balanced"],
        &["next restart loses the queue"],
    );
    fs::remove_file(pending).unwrap();
    pool.reconfig();
    wait_until("the reconfig", || !has_read_the_edit());

    // The managed line comes to override another, so removing it would be a move.
    let same_spool = format!("SPOOL={}", pool.path_string("spool"));
    pool.tune(&["apply", "balanced", "--yes", "--set", &same_spool])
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
    const RUNNING: &str = "2";

    let pool = Pool::running(release, WITH_SLOTS);
    let job = pool.write(
        "work/job",
        "executable = /bin/sleep\n\
         arguments = 600\n\
         request_memory = 16\n\
         request_disk = 1024\n\
         queue 3\n",
    );
    pool.as_user("condor_submit").arg(job).run().exits(0);
    wait_until("three running jobs", || {
        pool.jobs(&["JobStatus"]) == [RUNNING; 3]
    });

    assert_setting_refused(&pool, "MAX_JOBS_RUNNING=2", &["3 jobs are running"]);
    pool.tune(&["apply", "balanced", "--yes", "--set", "MAX_JOBS_RUNNING=3"])
        .exits(0);
    pool.write("config.d/20-hidden.conf", "MAX_JOBS_RUNNING = 1\n");
    assert_refused(&pool, &["rollback"], &["MAX_JOBS_RUNNING would be 1"]);
    assert_eq!(pool.jobs(&["JobStatus"]), [RUNNING; 3]);
}

fn what_would_kill_the_schedd_or_do_nothing_is_refused(release: &'static str) {
    let pool = Pool::running(release, "SCHEDD.SCHEDD_QUERY_WORKERS = 2");
    for (setting, words) in [
        ("MAX_HISTORY_ROTATIONS=0", "minimum of 1"),
        ("SCHEDD_LOCK=/nonexistent/lock", "does not exist"),
        ("HISTORY=$(JOB_QUEUE_LOG)", "same file as JOB_QUEUE_LOG"),
        ("EVENT_LOG=$(JOB_QUEUE_LOG).tmp", "one of its copies"),
        ("HISTORY=$(SPOOL)/spool_version", "version file"),
        ("LOCAL_DISK_LOCK_DIR=$(SPOOL)", "condor_preen"),
        ("SCHEDD_LOCK=$(NOTHING)x/lock", "relative"),
        ("ALTERNATE_JOB_SPOOL=\"/elsewhere\"", "would change"),
        ("HISTORY=$(LOCAL_DIR)/config.d/history", "HISTORY"),
        (
            "SCHEDD_DEBUG=$(ALL_DEBUG) $RANDOM_CHOICE(D_PID,D_FULLDEBUG)",
            "cannot tell",
        ),
    ] {
        assert_setting_refused(&pool, setting, &[words]);
    }
    let macro_cycle = [
        "apply",
        "balanced",
        "--set",
        "SCHEDD_DEBUG=$(ALL_DEBUG)",
        "--set",
        "ALL_DEBUG=$(SCHEDD_DEBUG)",
    ];
    assert_refused(&pool, &macro_cycle, &["without end"]);
    assert_refused(
        &pool,
        &["apply", "high-throughput"],
        &["10-site.conf:1", "overrides it"],
    );
    assert_refused(&pool, &["apply", "balanced", "--offline"], &["--offline"]);
    for name in ["spool/state", "config.d"] {
        let state_dir = pool.path_string(name);
        assert_refused(
            &pool,
            &["apply", "balanced", "--state-dir", &state_dir],
            &["--state-dir"],
        );
    }

    // Fatal edits that the schedd has not read yet.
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

/// The rollback would turn fsync off. It is tried with a variable that hides this, and then with a
/// history that anyone can write to.
fn neither_our_environment_nor_a_shared_history_can_hide_a_risk(release: &'static str) {
    let pool = Pool::running(release, "CONDOR_FSYNC = false");
    pool.tune(&["apply", "balanced", "--yes"]).exits(0);
    pool.command(BINARY)
        .env("_CONDOR_CONDOR_FSYNC", "true")
        .args(["rollback", "--yes"])
        .run()
        .refuses(&["_CONDOR_CONDOR_FSYNC"]);

    pool.public_dir("state/history");
    assert_refused(&pool, &["rollback"], &["cannot be trusted"]);
    assert_eq!(pool.running_value("CONDOR_FSYNC"), "true");
}
