//! Moves that are refused before anything is stopped.

use std::fs;

use super::move_the_log;
use crate::support::pool::Pool;
use crate::support::{BINARY, Run, available_bytes, finding, set_mode};

pub fn a_restart_needs_room_to_compact_the_log(release: &'static str) {
    let pool = Pool::prepare(release).with_tmpfs("spool", "4m").start("");
    pool.submit("queue 3000");
    let pid = pool.schedd_pid();
    let filler_bytes = available_bytes(&pool.path("spool")) - 32_768;
    pool.write("spool/filler", &"x".repeat(filler_bytes as usize));

    let needs_a_restart = "PASSWD_CACHE_REFRESH=600";
    pool.tune(&[
        "apply",
        "balanced",
        "--set",
        needs_a_restart,
        "--yes",
        "--restart",
    ])
    .refuses(&["to compact its log", "Make room"]);
    assert_eq!(pool.schedd_pid(), pid);

    move_the_log(&pool)
        .exits(0)
        .assert_stdout_has("a later move back to that disk may fail");
    assert_eq!(pool.job_count(), 3000);
}

pub fn unsafe_targets_are_refused(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_tmpfs("small", "8m")
        .with_tmpfs("memory", "1g")
        .start("");
    pool.submit("queue 3");
    let config_before = pool.config_files();
    let pid = pool.schedd_pid();
    pool.daemon_dir("fast");

    assert_bad_paths_are_refused(&pool);
    assert_untrusted_directories_are_refused(&pool);
    assert_other_obstacles_are_named(&pool);

    assert_eq!(pool.config_files(), config_before);
    assert_eq!(pool.schedd_pid(), pid);
    assert_eq!(pool.job_count(), 3);
}

/// Asserts that the queue log cannot be moved to `name`, with a message that has each of
/// `fragments`.
#[track_caller]
fn assert_refused(pool: &Pool, name: &str, fragments: &[&str]) {
    pool.move_to("JOB_QUEUE_LOG", &pool.path_string(name))
        .refuses(fragments);
}

fn assert_bad_paths_are_refused(pool: &Pool) {
    assert_refused(
        pool,
        "missing/below/log",
        &["does not exist", "install -d -o daemon"],
    );
    pool.daemon_dir("unmounted");
    assert_refused(
        pool,
        "unmounted/condor/log",
        &["like a mount point without its disk"],
    );

    // The schedd or condor-tune already has a use for each of these names.
    assert_refused(pool, "spool/job_queue.log.tmp", &[]);
    assert_refused(pool, "spool/job_queue.log.1", &[]);
    assert_refused(pool, "fast/job_queue.log.retired-1", &[]);
    assert_refused(pool, "spool/history", &[]);
    assert!(!pool.path("state").exists());

    assert_refused(pool, "small/log", &["too little"]);
    assert_refused(pool, "memory/log", &["--accept queue"]);
    assert_refused(pool, "spool/queue", &["condor_preen"]);
    pool.write("fast/taken", "107 1 CreationTimestamp 1\n");
    assert_refused(pool, "fast/taken", &["may be another queue"]);

    pool.move_to("SPOOL", &pool.path_string("fast"))
        .refuses(&["must be empty"]);
    pool.move_to("SPOOL", &pool.daemon_dir("spool/below"))
        .refuses(&["SPOOL"]);
}

fn assert_untrusted_directories_are_refused(pool: &Pool) {
    fs::create_dir(pool.path("roots")).unwrap();
    assert_refused(pool, "roots/log", &["cannot be written by daemon"]);
    set_mode(pool.path("roots"), 0o777);
    assert_refused(pool, "roots/log", &["another user can write"]);

    pool.as_user("ln")
        .args(["-s", &pool.path_string("fast"), "link"])
        .run()
        .exits(0);
    assert_refused(pool, "work/link/log", &["could have created"]);
}

fn assert_other_obstacles_are_named(pool: &Pool) {
    let other_file = "config.d/20-other.conf";
    pool.write(other_file, "# This file is managed by Puppet\n");
    assert_refused(pool, "fast/log", &["--format puppet"]);
    pool.write(
        other_file,
        &format!("JOB_ROUTER_SCHEDD1_SPOOL = {}\n", pool.path_string("spool")),
    );
    assert_refused(pool, "fast/log", &["the job router"]);
    fs::remove_file(pool.path(other_file)).unwrap();

    let config_dir = fs::File::open(pool.path("config.d")).unwrap();
    config_dir.lock().unwrap();
    assert_refused(pool, "fast/log", &["another run"]);
    config_dir.unlock().unwrap();

    let setting = format!("JOB_QUEUE_LOG={}", pool.path_string("fast/log"));
    pool.command(BINARY)
        .env("_CONDOR_MASTER_ADDRESS_FILE", "/nonexistent")
        .args(["apply", "balanced", "--yes", "--restart", "--set", &setting])
        .run()
        .refuses(&["cannot find the master", "as they were"]);
}

pub fn no_queue_goes_where_the_startd_would_delete_it(release: &'static str) {
    let pool = Pool::prepare(release).with_tmpfs("spool", "1g").start("");
    let inside_execute = pool.daemon_dir("execute/queue");
    let with_a_startd = "DAEMON_LIST = $(DAEMON_LIST) STARTD\n";
    pool.write("config.d/20-startd.conf", with_a_startd);
    assert_refused(&pool, "execute/queue/log", &["outside EXECUTE"]);

    let advice = pool.tune(&["advise", "--window", "0.2", "--fast-dir", &inside_execute]);
    advice.assert_stdout_has("is not suitable: it is inside EXECUTE");
    advice.assert_stdout_lacks("queue/job_queue.log");

    let moved_by_hand = format!("{with_a_startd}JOB_QUEUE_LOG = {inside_execute}/log\n");
    pool.write("config.d/20-startd.conf", &moved_by_hand);
    let report = pool.tune(&["check", "--json"]).exits(1).json();
    finding(&report, "startd-deletes-queue");
}
