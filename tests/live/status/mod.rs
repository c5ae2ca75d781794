//! The figures of `status`, compared with what other means of measuring give.

mod job_logs;

use std::fmt::Write;
use std::fs;
use std::time::Instant;

use job_logs::opens_match_strace_for_factories_holds_and_removals;
use serde_json::Value;

use crate::support::pool::{Delays, NEW, Pool, SLOW_DISK, SLOW_HOME};
use crate::support::{
    Run, assert_lacks, assert_metric_is, assert_within, entry_with, list, metric, number,
    wait_for_json, wait_until,
};

on_both_releases!(
    fsync_figures_match_the_schedds_own_counters,
    the_largest_wait_names_the_slow_file,
    jobs_at_risk_follow_the_settings,
    opens_match_strace_for_factories_holds_and_removals,
    a_dag_is_seen_submitting,
    a_recording_replays_and_can_be_redacted,
);

fn fsync_figures_match_the_schedds_own_counters(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_slow_mount("spool", SLOW_DISK)
        .start("");
    let status = pool.under_submits("queue", || status_checked_against_the_ad(&pool));

    assert_eq!(status["metrics"]["fsync_rate"]["quality"], "measured");
    assert_eq!(status["metrics"]["submit_latency"]["quality"], "measured");
    assert_eq!(status["schedd"]["pid"], pool.schedd_pid().unwrap());
    assert!(
        status["schedd"]["version"]
            .as_str()
            .unwrap()
            .starts_with(release)
    );
    assert!(metric(&status, "cpu") > 0.0);
    assert!(metric(&status, "memory") > 1e6);
    assert!(metric(&status, "queue_log_growth") > 0.0);

    let fs_type = |class| {
        entry_with(&status["storage"], "class", class)["fs_type"]
            .as_str()
            .unwrap()
    };
    assert!(fs_type("queue-log").starts_with("fuse"));
    assert_ne!(fs_type("daemon-log"), fs_type("spool"));

    // Only the newer release keeps statistics for each user.
    let busiest_user = status["users"][0]["name"].as_str().unwrap_or("");
    assert_eq!(
        busiest_user.starts_with("games@"),
        release == NEW,
        "{status:#}"
    );
}

/// Runs `status`, and asserts that its rates match the rise of the counters in the schedd's ad.
fn status_checked_against_the_ad(pool: &Pool) -> Value {
    let before = pool.ad();
    let started = Instant::now();
    let status = pool.status("5");
    let after = pool.ad();
    let elapsed = started.elapsed().as_secs_f64();

    let rise = |counter: &str| number(&after[counter]) - number(&before[counter]);
    let assert_matches = |name, theirs| assert_within(0.1, metric(&status, name), theirs, name);
    assert_matches("fsync_rate", rise("DCfsync") / elapsed);
    assert_matches("fsync_latency", rise("DCfsyncRuntime") / rise("DCfsync"));
    assert_matches("fsync_busy", rise("DCfsyncRuntime") / elapsed);
    assert_matches("submit_rate", rise("JobsSubmitted") / elapsed);
    assert_matches(
        "duty_cycle",
        1.0 - rise("DCSelectWaittime") / rise("DCPumpCycleSum"),
    );
    status
}

/// A file on a slow mount, and what `status` must say about the wait for it.
struct SlowFile {
    /// The path in the pool. Its directory is the slow mount.
    path: &'static str,
    delays: Delays,
    config: &'static str,
    job: &'static str,
    call: &'static str,
    class: &'static str,
    owner: Option<&'static str>,
}

const SLOW_FILES: [SlowFile; 4] = [
    SlowFile {
        path: "spool/job_queue.log",
        delays: SLOW_DISK,
        config: "",
        job: "queue",
        call: "fsync",
        class: "queue-log",
        owner: None,
    },
    SlowFile {
        path: "home/job.log",
        delays: SLOW_HOME,
        config: "",
        job: "log = ../home/job.log\nqueue 20",
        call: "open",
        class: "job-log",
        owner: Some("games"),
    },
    SlowFile {
        path: "events/log",
        delays: SLOW_HOME,
        config: "EVENT_LOG = $(LOCAL_DIR)/events/log\nEVENT_LOG_FSYNC = true",
        job: "queue 5",
        call: "open",
        class: "event-log",
        owner: None,
    },
    SlowFile {
        path: "logs/SchedLog",
        delays: Delays {
            fsync: 0,
            open: 5,
            write: 5,
            close: 0,
        },
        config: "SCHEDD_LOG = $(LOCAL_DIR)/logs/SchedLog\nSCHEDD_DEBUG = D_FULLDEBUG",
        job: "queue",
        call: "write",
        class: "daemon-log",
        owner: None,
    },
];

fn the_largest_wait_names_the_slow_file(release: &'static str) {
    for file in SLOW_FILES {
        let (mount, _) = file.path.split_once('/').unwrap();
        let pool = Pool::prepare(release)
            .with_slow_mount(mount, file.delays)
            .start(file.config);
        let status = pool.under_submits(file.job, || pool.status("2"));

        let waits = &status["waits"];
        let largest = &waits[0];
        assert_eq!(largest["call"], file.call, "{waits:#}");
        assert_eq!(largest["class"], file.class, "{waits:#}");
        assert_eq!(largest["owner"].as_str(), file.owner);
        let path = fs::canonicalize(largest["path"].as_str().unwrap()).unwrap();
        assert_eq!(path, pool.path(file.path));
    }
}

fn jobs_at_risk_follow_the_settings(release: &'static str) {
    let assert_jobs_at_risk = |pool: Pool, expected| {
        pool.submit("queue 7");
        pool.submit("queue 5");
        pool.condor("condor_rm", &["1.0"]).exits(0);
        wait_until("the removal to be written", || {
            pool.read("spool/job_queue.log").contains("\n102 1.0")
        });
        assert_metric_is(&pool.status("0.2"), "jobs_at_risk", expected);
    };
    let config = "SCHEDD_JOB_QUEUE_LOG_FLUSH_DELAY = 0";
    assert_jobs_at_risk(Pool::running(release, config), 0.0);

    let without_fsync = format!("{config}\nCONDOR_FSYNC = false");
    assert_jobs_at_risk(Pool::running(release, &without_fsync), 12.0);

    let in_memory = Pool::prepare(release).with_tmpfs("spool", "64m");
    assert_jobs_at_risk(in_memory.start(config), 11.0);
}

/// Nothing is taken from DAGMan's own log, so its format and its mount do not matter.
fn a_dag_is_seen_submitting(release: &'static str) {
    let config = "DAGMAN_USER_LOG_SCAN_INTERVAL = 1\n\
                  DAGMAN_MAX_SUBMITS_PER_INTERVAL = 4\n\
                  LOGS_USE_TIMESTAMP = true\n\
                  DAGMAN_VERBOSITY = 1";
    let pool = Pool::prepare(release)
        .with_slow_mount("home", Delays::default())
        .start(config);
    let node = "executable = /bin/true\nqueue\n";

    pool.write("home/node.sub", node);
    pool.write("home/stuck.dag", "JOB a node.sub\n");
    pool.as_user("condor_submit_dag")
        .arg("stuck.dag")
        .current_dir(pool.path("home"))
        .run()
        .exits(0);
    wait_until("its node", || pool.job_count() == 2);
    let _hung = pool.hang("home");

    let mut wide_dag = String::new();
    for index in 0..400 {
        writeln!(wide_dag, "JOB n{index} node.sub").unwrap();
    }
    pool.write("work/node.sub", node);
    pool.write("work/wide.dag", &wide_dag);
    pool.as_user("condor_submit_dag")
        .arg("wide.dag")
        .run()
        .exits(0);

    let is_submitting = |dag: &Value| dag["submit_rate"]["value"].as_f64() > Some(0.0);
    // The list is in the order of the PIDs, which wrap around.
    let find_wide_dag = || {
        let status = pool.status("2");
        let dag = list(&status["dags"]).iter().find(|dag| dag["job"] == "3.0");
        dag.cloned().unwrap_or_default()
    };
    let dag = wait_for_json(find_wide_dag, is_submitting);
    assert_eq!(dag["owner"], "games");
    assert!(number(&dag["submit_rate"]["value"]) <= 8.0, "{dag:#}");
    assert!(number(&dag["startup_delay"]["value"]) < 30.0, "{dag:#}");
}

fn a_recording_replays_and_can_be_redacted(release: &'static str) {
    let config = "SCHEDD_HISTORY_RECORD_INTERVAL = 1\nSCHEDD_INTERVAL = 1";
    let pool = Pool::prepare(release)
        .with_slow_mount("secret-home", SLOW_HOME)
        .start(config);
    let record = [
        "record",
        "plain",
        "--duration",
        "3",
        "--interval",
        "0.5",
        "--probe-every",
        "60",
    ];
    pool.under_submits("log = ../secret-home/job.log\nqueue 10", || {
        pool.tune(&record).exits(0)
    });

    // Only the newer release keeps a history of its own statistics.
    let with_earlier = ["status", "--json", "--window", "0.1", "--earlier"];
    wait_for_json(
        || pool.tune(&with_earlier).exits(0).json(),
        |status| has_earlier_fsyncs(status) == (release == NEW),
    );
    pool.stop();

    pool.tune(&["--replay", "plain", "record", "redacted", "--redact"])
        .exits(0);
    let replay = |file| {
        pool.tune(&["--replay", file, "status", "--json"])
            .exits(0)
            .json()
    };
    let plain = replay("plain");
    assert_eq!(plain["source"], "recording");
    assert_eq!(plain["waits"][0]["owner"], "games");
    assert_eq!(plain["metrics"]["submit_latency"]["quality"], "measured");

    let redacted = replay("redacted");
    assert_eq!(redacted["metrics"], plain["metrics"]);
    assert_eq!(redacted["waits"][0]["share"], plain["waits"][0]["share"]);

    let text = pool.read("work/redacted");
    let quoted_host = plain["schedd"]["name"].to_string();
    for secret in ["games", "secret-home", "job.log", "pool.", &quoted_host] {
        assert_lacks(&text, secret);
    }
}

fn has_earlier_fsyncs(status: &Value) -> bool {
    list(&status["earlier"])
        .iter()
        .any(|period| period["fsync_rate"].as_f64() > Some(0.0))
}
