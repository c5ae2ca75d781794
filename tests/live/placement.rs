//! No rollback, export or piece of advice leads the schedd away from its jobs.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::pool::{LONE_SCHEDD, MANAGED_FILE, Pool};
use crate::support::{
    Run, assert_contains, assert_lacks, assert_mentions, assert_only_notes, finding, list,
};

on_both_releases!(
    a_backup_of_our_file_stops_the_rollback_until_it_is_gone,
    a_queue_that_was_left_behind_is_found_and_comes_back,
    a_queue_that_a_hand_edit_left_behind_is_found_without_a_history,
    the_place_can_be_handed_to_another_file,
    a_line_that_beats_ours_and_places_the_queue_is_kept,
    a_spool_is_known_however_its_path_is_spelt,
    an_export_that_moves_the_queue_through_a_macro_says_so,
);

const BACKUP: &str = "config.d/zz-condor-tune.conf.bak";

/// Starts a pool with ten jobs, and moves its queue log. Also returns the log's new path.
fn pool_after_a_move(release: &'static str) -> (Pool, String) {
    let pool = Pool::running(release, LONE_SCHEDD);
    pool.submit("queue 10");
    let log = pool.daemon_dir("fast") + "/job_queue.log";
    pool.move_to("JOB_QUEUE_LOG", &log).exits(0);
    (pool, log)
}

/// Returns what `check` says to do about a backup in `config.d`.
fn advice_on_the_backup(pool: &Pool) -> String {
    let report = pool.tune(&["check", "--json"]).json();
    finding(&report, "live-backup")["action"].to_string()
}

fn a_backup_of_our_file_stops_the_rollback_until_it_is_gone(release: &'static str) {
    let (pool, _) = pool_after_a_move(release);
    fs::copy(pool.path(MANAGED_FILE), pool.path(BACKUP)).unwrap();
    let before = pool.config_files();
    pool.tune(&["rollback", "--yes", "--restart"])
        .refuses(&["would not go back", "zz-condor-tune.conf.bak"]);
    pool.tune(&["apply", "dagman", "--replace", "--yes", "--restart"])
        .refuses(&["looks like a backup"]);
    assert_eq!(pool.config_files(), before);

    assert_contains(&advice_on_the_backup(&pool), "Move the file out");
    fs::remove_file(pool.path(BACKUP)).unwrap();
    pool.tune(&["rollback", "--yes", "--restart"]).exits(0);
    pool.restart();
    assert_eq!(pool.job_count(), 10);

    let report = pool.tune(&["check", "--json"]).exits(0).json();
    assert_only_notes(&report);
}

fn a_queue_that_was_left_behind_is_found_and_comes_back(release: &'static str) {
    let (pool, log) = pool_after_a_move(release);
    fs::rename(pool.path(MANAGED_FILE), pool.path(BACKUP)).unwrap();
    let action = advice_on_the_backup(&pool);
    assert_contains(&action, "Leave ");
    assert_lacks(&action, "Move the file out");

    fs::remove_file(pool.path(BACKUP)).unwrap();
    pool.restart();
    assert_eq!(pool.job_count(), 0);
    let report = pool.tune(&["check", "--json"]).exits(1).json();
    let found = finding(&report, "queue-left-behind");
    assert_eq!(found["severity"], "critical");
    assert_eq!(found["figures"]["jobs"], 10.0);
    pool.tune(&["verify"])
        .exits(1)
        .assert_stdout_has("holds jobs that the schedd does not have");

    let line = format!("JOB_QUEUE_LOG = {log}");
    assert_mentions(&found["action"], &format!("write `{line}` in"));
    pool.turn_the_schedd_off();
    pool.write("config.d/zzz.conf", &line);
    pool.condor("condor_on", &["-daemon", "schedd"]).exits(0);
    pool.wait_for_schedd();
    assert_eq!(pool.job_count(), 10);
    pool.tune(&["check"]).exits(0);
}

fn a_queue_that_a_hand_edit_left_behind_is_found_without_a_history(release: &'static str) {
    let pool = Pool::running(release, LONE_SCHEDD);
    pool.submit("queue 10");
    pool.stop();
    let copy = pool.daemon_dir("copy");
    let empty = pool.daemon_dir("empty");
    pool.command("cp")
        .arg("-a")
        .arg(pool.path("spool/job_queue.log"))
        .arg(&copy)
        .run()
        .exits(0);

    let severities_with = |config: &str| {
        pool.write("config.d/20-place.conf", config);
        pool.restart();
        let report = pool.tune(&["check", "--json"]).json();
        list(&report["findings"])
            .iter()
            .filter(|finding| finding["rule"] == "queue-left-behind")
            .map(|finding| finding["severity"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(severities_with(&format!("SPOOL = {empty}\n")), ["critical"]);

    let use_the_copy = format!("JOB_QUEUE_LOG = {copy}/job_queue.log\n");
    assert_eq!(severities_with(&use_the_copy), ["info"]);

    // With the line commented out, the schedd is back on the original, which lacks this job.
    pool.submit("queue");
    assert_eq!(severities_with(&format!("# {use_the_copy}")), ["critical"]);
}

fn the_place_can_be_handed_to_another_file(release: &'static str) {
    let (pool, log) = pool_after_a_move(release);
    let pid = pool.schedd_pid();
    pool.write("config.d/50-site.conf", &format!("JOB_QUEUE_LOG = {log}\n"));
    pool.tune(&["rollback", "--yes", "--restart"])
        .refuses(&["would not go back", "50-site.conf:1"]);

    let unset = [
        "apply",
        "balanced",
        "--unset",
        "JOB_QUEUE_LOG",
        "--yes",
        "--json",
    ];
    let result = pool.tune(&unset).exits(0).json();
    assert_mentions(&result["caveats"], "50-site.conf:1 says where the queue is");
    assert_eq!(pool.schedd_pid(), pid);
    assert_eq!(pool.open_queue_log(), log);
}

fn a_line_that_beats_ours_and_places_the_queue_is_kept(release: &'static str) {
    let pool = Pool::prepare(release);
    let old = pool.daemon_dir("old");
    let pool = pool.start(&format!("{LONE_SCHEDD}\nSPOOL = {old}"));
    pool.submit("queue 3");
    pool.move_to("SPOOL", &pool.daemon_dir("new")).exits(0);
    let report = pool.tune(&["check", "--json"]).exits(0).json();
    for finding in list(&report["findings"]) {
        assert_lacks(&finding.to_string(), "zz-condor-tune.conf");
        assert_lacks(&finding["location"].to_string(), "SPOOL");
    }

    fs::rename(pool.path(MANAGED_FILE), pool.path("config.d/zzz.conf")).unwrap();
    pool.move_to("SPOOL", &pool.daemon_dir("third")).refuses(&[
        "overrides it",
        "Keep the line at",
        "zzz.conf",
    ]);
}

fn a_spool_is_known_however_its_path_is_spelt(release: &'static str) {
    for spelling in ["./spool", "log/../spool/", "link"] {
        let pool = Pool::prepare(release);
        symlink("spool", pool.path("link")).unwrap();
        let pool = pool.start(&format!("{LONE_SCHEDD}\nSPOOL = $(LOCAL_DIR)/{spelling}"));
        pool.submit("max_materialize = 2\nqueue 6");
        pool.move_to("SPOOL", &pool.daemon_dir("new"))
            .refuses(&["hold the path of the old SPOOL"]);
    }
}

fn an_export_that_moves_the_queue_through_a_macro_says_so(release: &'static str) {
    let pool = Pool::running(release, "DISK = $(LOCAL_DIR)\nSPOOL = $(DISK)/spool");
    let profile = pool.write(
        "disk.toml",
        "format = 1\nname = 'disk'\n[extra]\nDISK = '/nvme'\n",
    );
    let exported = pool.tune(&["export", &profile]).exits(0);
    exported.assert_stderr_has("to /nvme/spool");
    exported.assert_stdout_has("loses every job");

    assert_eq!(pool.tune(&["export", "balanced"]).exits(0).stderr, "");
}
