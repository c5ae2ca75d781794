//! Which changes `advise` recommends, in which order, and at which risk.

use serde_json::{Value, json};

use crate::support::pool::{OLD, Pool, SLOW_DISK, SLOW_HOME};
use crate::support::scenario::{WARNING_AT_SUBMIT, recommended, recommended_knobs};
use crate::support::{
    advice_with_bottleneck, assert_lacks, assert_mentions, assert_no_finding, assert_only_notes,
    finding, list,
};

on_both_releases!(
    a_slow_spool_gets_a_safe_move_first,
    a_healthy_pool_gets_no_change,
    a_slow_home_gets_the_cache_where_there_is_one,
    syncs_off_on_a_fast_disk_are_turned_back_on
);

/// Runs `advise` with `options` while `job` is submitted over and over.
fn advise_under_submits(pool: &Pool, job: &str, options: &[&str]) -> Value {
    let arguments = [&["advise", "--json", "--window", "2"], options].concat();
    pool.under_submits(job, || pool.tune(&arguments).json())
}

fn a_slow_spool_gets_a_safe_move_first(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_slow_mount("spool", SLOW_DISK)
        .with_slow_mount("as-slow", SLOW_DISK)
        .with_tmpfs("memory", "2g")
        .start("");
    let [fast, as_slow, memory] = ["fast", "as-slow", "memory"].map(|name| pool.public_dir(name));
    let saved = pool.path_string("advice.toml");
    let moved = format!("{fast}/job_queue.log");

    let advice = advise_under_submits(&pool, "queue", &["--fast-dir", &fast, "--save", &saved]);
    assert_eq!(advice["bottleneck"], "queue-log");
    assert_eq!(recommended(&advice), [("JOB_QUEUE_LOG", moved.as_str())]);
    let first = &advice["findings"][0];
    assert_eq!(first["severity"], "warning");
    assert_eq!(first["risk"], "none");

    let riskier = list(&first["alternatives"])
        .iter()
        .find(|other| other["changes"][0]["knob"] == "CONDOR_FSYNC")
        .unwrap();
    assert_eq!(
        riskier["changes"],
        json!([{ "knob": "CONDOR_FSYNC", "from": "true", "to": "false" }])
    );
    assert_eq!(riskier["risk"], "recent-jobs");

    let export = pool.tune(&["export", &saved]).exits(0);
    export.assert_stdout_has(&format!("\nJOB_QUEUE_LOG = {moved}\n"));
    export.assert_stdout_has("condor_off");

    // The safe move stays first whatever is accepted, and a probe finds out that a directory is no
    // faster.
    let options = [
        "--fast-dir",
        &as_slow,
        "--fast-dir",
        &memory,
        "--fast-dir",
        &fast,
        "--probe",
        "--accept",
        "queue",
    ];
    let advice = advise_under_submits(&pool, "queue", &options);
    assert_eq!(recommended(&advice), [("JOB_QUEUE_LOG", moved.as_str())]);
    let first = &advice["findings"][0];
    let evidence = first["evidence"].to_string();
    assert!(
        evidence.contains("as-slow is not suitable: it is not much faster"),
        "{first:#}"
    );
    let last_alternative = list(&first["alternatives"]).last().unwrap();
    assert_eq!(last_alternative["risk"], "queue");
}

fn a_healthy_pool_gets_no_change(release: &'static str) {
    let pool = Pool::running(release, "");
    let fast = pool.public_dir("fast");
    let idle = pool
        .tune(&["advise", "--json", "--window", "1", "--fast-dir", &fast])
        .exits(0)
        .json();
    assert_eq!(idle["bottleneck"], "none");
    assert_eq!(recommended(&idle), []);
    assert_eq!(finding(&idle, "little-load")["severity"], "info");

    let options = ["--fast-dir", &fast, "--accept", "queue"];
    let busy = advice_with_bottleneck("none", || {
        advise_under_submits(&pool, "log = job.log\nqueue 5", &options)
    });
    assert_eq!(recommended(&busy), [], "{busy:#}");
    assert_only_notes(&busy);
}

fn a_slow_home_gets_the_cache_where_there_is_one(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_slow_mount("home", SLOW_HOME)
        .start("");
    let job = "log = ../home/job.log\nqueue 50";
    let saved = pool.path_string("advice.toml");
    let advice = advise_under_submits(&pool, job, &["--accept", "queue", "--save", &saved]);
    assert_eq!(advice["bottleneck"], "user-log");
    let evidence = &finding(&advice, "job-logs")["evidence"];
    assert_mentions(evidence, "games");
    assert_mentions(evidence, "/home (fuse");
    assert_lacks(&advice.to_string(), "CONDOR_FSYNC");

    if release == OLD {
        assert_eq!(recommended(&advice), [("USERLOG_FILE_CACHE_MAX", "100")]);
        pool.tune(&["apply", &saved, "--yes"]).exits(0);
        let after = advise_under_submits(&pool, job, &[]);
        assert_no_finding(&after, "job-logs");
    } else {
        assert_eq!(recommended_knobs(&advice), WARNING_AT_SUBMIT);
    }
}

fn syncs_off_on_a_fast_disk_are_turned_back_on(release: &'static str) {
    let pool = Pool::running(release, "CONDOR_FSYNC = false");
    let advice = advice_with_bottleneck("none", || {
        advise_under_submits(&pool, "queue", &["--probe"])
    });
    assert_eq!(recommended(&advice), [("CONDOR_FSYNC", "true")]);

    let accepted = advise_under_submits(&pool, "queue", &["--probe", "--accept", "recent-jobs"]);
    assert_eq!(recommended(&accepted), []);
}
