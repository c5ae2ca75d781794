//! No rollback, export or piece of advice leads the schedd away from its jobs.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::pool::{LONE_SCHEDD, Pool};
use crate::support::{Ran, assert_mentions, finding, list};

on_both_releases!(
    a_backup_of_our_file_stops_the_rollback_until_it_is_gone,
    a_queue_that_was_left_behind_is_found_and_comes_back,
    a_queue_that_a_hand_edit_left_behind_is_found_without_a_history,
    the_place_can_be_handed_to_another_file,
    a_line_that_beats_ours_and_places_the_queue_is_kept,
    a_spool_is_known_however_its_path_is_spelt,
    an_export_that_moves_the_queue_through_a_macro_says_so,
);

const MANAGED: &str = "config.d/zz-condor-tune.conf";
const BACKUP: &str = "config.d/zz-condor-tune.conf.bak";

/// Ten jobs, in a queue log that was moved to the path that comes with it.
fn moved(release: &'static str) -> (Pool, String) {
    let pool = Pool::running(release, LONE_SCHEDD);
    pool.submit("queue 10");
    let log = pool.daemons_folder("fast") + "/job_queue.log";
    pool.move_to("JOB_QUEUE_LOG", &log).exits(0);
    (pool, log)
}

fn a_backup_of_our_file_stops_the_rollback_until_it_is_gone(release: &'static str) {
    let (pool, _) = moved(release);
    fs::copy(pool.path(MANAGED), pool.path(BACKUP)).unwrap();
    let before = pool.config_folder();
    pool.tune(&["rollback", "--yes", "--restart"])
        .refuses(&["would not go back", "zz-condor-tune.conf.bak"]);
    pool.tune(&["apply", "dagman", "--replace", "--yes", "--restart"])
        .refuses(&["looks like a backup"]);
    assert_eq!(pool.config_folder(), before);

    assert_mentions(
        &finding(&pool.tune(&["check", "--json"]).json(), "live-backup")["action"],
        "Move it out",
    );
    fs::remove_file(pool.path(BACKUP)).unwrap();
    pool.tune(&["rollback", "--yes", "--restart"]).exits(0);
    pool.restart();
    assert_eq!(pool.job_ids().len(), 10);
    assert_eq!(
        list(&pool.tune(&["check", "--json"]).exits(0).json()["findings"]).len(),
        0
    );
}

fn a_queue_that_was_left_behind_is_found_and_comes_back(release: &'static str) {
    let (pool, log) = moved(release);
    fs::rename(pool.path(MANAGED), pool.path(BACKUP)).unwrap();
    let action =
        finding(&pool.tune(&["check", "--json"]).json(), "live-backup")["action"].to_string();
    assert!(
        action.contains("Leave ") && !action.contains("Move it out"),
        "{action}"
    );

    fs::remove_file(pool.path(BACKUP)).unwrap();
    pool.restart();
    assert_eq!(pool.job_ids().len(), 0);
    let report = pool.tune(&["check", "--json"]).exits(1).json();
    let found = finding(&report, "queue-left-behind");
    assert_eq!(
        (&found["severity"], &found["figures"]["jobs"]),
        (&"critical".into(), &10.0.into())
    );
    assert!(
        pool.tune(&["verify"])
            .exits(1)
            .stdout
            .contains("holds jobs that the schedd does not have")
    );

    let line = format!("JOB_QUEUE_LOG = {log}");
    assert_mentions(&found["action"], &format!("write `{line}` in"));
    pool.turn_the_schedd_off();
    pool.write("config.d/zzz.conf", &line);
    pool.condor("condor_on", &["-daemon", "schedd"]).exits(0);
    pool.wait_for_schedd();
    assert_eq!(pool.job_ids().len(), 10);
    pool.tune(&["check"]).exits(0);
}

fn a_queue_that_a_hand_edit_left_behind_is_found_without_a_history(release: &'static str) {
    let pool = Pool::running(release, LONE_SCHEDD);
    pool.submit("queue 10");
    pool.stop();
    let [copy, empty] = ["copy", "empty"].map(|name| pool.daemons_folder(name));
    Ran::of(
        pool.command("cp")
            .arg("-a")
            .arg(pool.path("spool/job_queue.log"))
            .arg(&copy),
    )
    .exits(0);
    let severity = |lines: &str| {
        pool.write("config.d/20-place.conf", lines);
        pool.restart();
        let report = pool.tune(&["check", "--json"]).json();
        let left = list(&report["findings"])
            .iter()
            .filter(|finding| finding["rule"] == "queue-left-behind");
        left.map(|finding| finding["severity"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(severity(&format!("SPOOL = {empty}\n")), ["critical"]);
    assert_eq!(
        severity(&format!("JOB_QUEUE_LOG = {copy}/job_queue.log\n")),
        ["info"]
    );
    pool.submit("queue");
    // The schedd is back on the stale original, which lacks that job.
    assert_eq!(
        severity(&format!("# JOB_QUEUE_LOG = {copy}/job_queue.log\n")),
        ["critical"]
    );
}

fn the_place_can_be_handed_to_another_file(release: &'static str) {
    let (pool, log) = moved(release);
    let pid = pool.schedd_pid();
    pool.write("config.d/50-site.conf", &format!("JOB_QUEUE_LOG = {log}\n"));
    pool.tune(&["rollback", "--yes", "--restart"])
        .refuses(&["would not go back", "50-site.conf:1"]);
    let handed = pool
        .tune(&[
            "apply",
            "balanced",
            "--unset",
            "JOB_QUEUE_LOG",
            "--yes",
            "--json",
        ])
        .exits(0)
        .json();
    assert_mentions(&handed["caveats"], "50-site.conf:1 says where the queue is");
    assert_eq!((pool.schedd_pid(), pool.open_queue_log()), (pid, log));
}

fn a_line_that_beats_ours_and_places_the_queue_is_kept(release: &'static str) {
    let pool = Pool::prepare(release);
    let old = pool.daemons_folder("old");
    let pool = pool.start(&format!("{LONE_SCHEDD}\nSPOOL = {old}"));
    pool.submit("queue 3");
    pool.move_to("SPOOL", &pool.daemons_folder("new")).exits(0);
    let report = pool.tune(&["check", "--json"]).exits(0).stdout;
    assert!(
        !report.contains("zz-condor-tune.conf") && !report.contains("Remove"),
        "{report}"
    );

    fs::rename(pool.path(MANAGED), pool.path("config.d/zzz.conf")).unwrap();
    pool.move_to("SPOOL", &pool.daemons_folder("third"))
        .refuses(&["beats it", "Keep the line at", "zzz.conf"]);
}

fn a_spool_is_known_however_its_path_is_spelt(release: &'static str) {
    for spelling in ["./spool", "log/../spool/", "link"] {
        let pool = Pool::prepare(release);
        symlink("spool", pool.path("link")).unwrap();
        let pool = pool.start(&format!("{LONE_SCHEDD}\nSPOOL = $(LOCAL_DIR)/{spelling}"));
        pool.submit("max_materialize = 2\nqueue 6");
        pool.move_to("SPOOL", &pool.daemons_folder("new"))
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
    assert!(
        exported.stderr.contains("to /nvme/spool") && exported.stdout.contains("loses every job"),
        "{exported:?}"
    );
    assert_eq!(pool.tune(&["export", "balanced"]).exits(0).stderr, "");
}
