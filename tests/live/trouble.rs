//! A schedd that is frozen, restarting, stopped or on a hung mount, and condor-tune without root.

use std::{fs, thread};

use crate::support::pool::{Delays, OLD, Pool};
use crate::support::screen::Screen;
use crate::support::{
    BINARY, assert_mentions, assert_metric_is, finding, list, metric, number, wait_until,
};

on_both_releases!(
    a_frozen_schedd_is_reported_and_asked_only_once,
    a_restart_causes_no_spike,
    a_hung_spool_is_named,
    a_stopped_schedd_gets_one_message,
    without_root_each_missing_figure_says_so,
    a_hostile_path_stays_text,
);

/// Counts the child processes of all threads of a process.
fn count_children(pid: i32) -> usize {
    let mut count = 0;
    for thread in fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten() {
        let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        count += children.split_whitespace().count();
    }
    count
}

fn a_frozen_schedd_is_reported_and_asked_only_once(release: &'static str) {
    let pool = Pool::running(release, "");
    let mut screen = Screen::open(pool.command(BINARY).args(["--interval", "0.2"]));
    pool.under_submits("queue", || {
        screen.shows(r"[1-9][\d.]*/s +[\d.]+ ms each");
    });
    let frozen = pool.freeze_schedd();
    screen
        .shows("STUCK")
        .shows(r"stale, \d+ s")
        .shows("process is stopped");
    screen
        .press("2\t\t\t\t\t/memory\r")
        .shows(r"memory +[\d.]+ MiB .*measured");

    let status = pool
        .tune(&["status", "--json", "--window", "1"])
        .exits(1)
        .json();
    assert_eq!(status["schedd"]["state"], "unresponsive");
    assert_eq!(status["schedd"]["process_state"], "T");
    assert!(status["metrics"]["fsync_rate"]["value"].is_null());
    assert_eq!(status["metrics"]["fsync_rate"]["quality"], "unavailable");
    assert_metric_is(&status, "cpu", 0.0);

    screen.press("5").shows("CONDOR_FSYNC");
    assert_eq!(count_children(screen.pid()), 1);
    drop(frozen);
    screen.shows(" OK[ ,]").press("q");
    assert_eq!(screen.ends(), 0);
}

fn a_restart_causes_no_spike(release: &'static str) {
    let pool = Pool::running(release, "");
    // The next schedd counts the jobs that it loads as submitted. So its total is lower than this
    // one's, and not zero.
    pool.submit_repeatedly(2, "queue 1000");
    pool.condor("condor_rm", &["1"]).exits(0);
    wait_until("the removal", || pool.job_count() == 1000);

    let recorder = pool.start_recorder("0.2");
    let answers_from = |pid: i32| {
        let process = format!("\"pid\":{pid},");
        recorder
            .text()
            .lines()
            .filter(|line| line.contains(&process) && line.contains("\"state\":\"ok\""))
            .count()
    };
    let old_pid = pool.schedd_pid().unwrap();
    wait_until("samples", || answers_from(old_pid) >= 3);
    pool.condor("condor_restart", &["-fast", "-schedd"])
        .exits(0);
    wait_until("samples of the new schedd", || {
        pool.schedd_pid()
            .is_some_and(|pid| pid != old_pid && answers_from(pid) >= 4)
    });

    pool.submit("queue 10");
    let total = format!("\"submitted\":{:?},", number(&pool.ad()["JobsSubmitted"]));
    wait_until("the new total", || recorder.text().contains(&total));
    let recording = recorder.stop();

    // Ten jobs came in more than half a second. The difference between the two schedds' totals
    // would be below zero.
    let status = pool
        .tune(&["--replay", &recording, "status", "--json"])
        .exits(0)
        .json();
    assert!(
        (0.1..20.0).contains(&metric(&status, "submit_rate")),
        "{status:#}"
    );
    assert!(metric(&status, "fsync_rate") < 5.0, "{status:#}");
    assert!(metric(&status, "queue_log_growth") < 20_000.0, "{status:#}");
    assert!((0.0..=1.0).contains(&metric(&status, "cpu")));
}

fn a_hung_spool_is_named(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_slow_mount("spool", Delays::default())
        .start("");
    let mut screen = Screen::open(pool.command(BINARY).args(["--interval", "0.2"]));
    screen.shows(" OK[ ,]");

    // condor_submit must not need the spool itself, or the schedd would never hear of the job.
    pool.write("work/.schedd_address", &pool.read("spool/.schedd_address"));
    let job = pool.write("work/job", "executable = /bin/true\nhold = true\nqueue\n");
    let mut submit = pool.as_user("condor_submit");
    submit.env("_CONDOR_SPOOL", pool.path("work")).arg(job);

    thread::scope(|scope| {
        let _hung = pool.hang("spool");
        screen
            .shows("AT RISK")
            .shows(r"of the queue log does not[ │\n]+answer");
        scope.spawn(move || submit.output());
        screen.shows("STUCK");
        screen.press("2").shows(r"queue log .*job_queue.log");
        screen.press("4").shows("has not answered for");

        let status = pool
            .tune(&["status", "--json", "--window", "1"])
            .exits(1)
            .json();
        assert_eq!(status["schedd"]["state"], "unresponsive");
        assert_eq!(
            status["waits"][0]["path"],
            pool.path_string("spool/job_queue.log")
        );
        assert_mentions(&status["storage"][0]["reason"], "has not answered");
        assert_eq!(screen.press("q").ends(), 0);
    });
}

fn a_stopped_schedd_gets_one_message(release: &'static str) {
    let pool = Pool::running(release, "");
    pool.stop();
    let config_before = pool.config_files();

    let output = pool.tune(&["status"]).exits(1);
    assert_eq!(output.stdout, "");
    assert_eq!(output.stderr.lines().count(), 1, "{output:?}");
    output.assert_stderr_has("not running");

    let status = pool.tune(&["status", "--json"]).exits(1).json();
    assert_eq!(status["schedd"]["state"], "down");
    let advice = pool.tune(&["advise", "--json"]).exits(1).json();
    assert_eq!(finding(&advice, "no-answer")["severity"], "critical");
    pool.tune(&["probe", "submit"]).refuses(&["not running"]);
    pool.tune(&["apply", "durable", "--yes"])
        .refuses(&["not running", "--while-stopped"]);
    assert_eq!(pool.config_files(), config_before);
    assert!(!pool.path("state").exists());

    pool.tune(&["apply", "durable", "--yes", "--while-stopped"])
        .exits(3);
    pool.restart();
    assert_eq!(pool.running_value("ENABLE_USERLOG_FSYNC"), "true");
}

fn without_root_each_missing_figure_says_so(release: &'static str) {
    let pool = Pool::running(
        release,
        "USERLOG_FILE_CACHE_MAX = 10\nSCHEDD_DEBUG = D_PID D_FULLDEBUG",
    );
    let status = pool.under_submits("log = job.log\nqueue 20", || {
        pool.tune_as_user(&["status", "--json", "--window", "1"])
            .exits(0)
            .json()
    });

    for name in ["fsync_rate", "cpu", "daemon_log_line_rate"] {
        assert!(metric(&status, name) > 0.0, "{name}");
    }
    for name in [
        "io_write_rate",
        "descriptors",
        "job_log_open_rate",
        "job_log_busy",
        "job_logs_in_use",
        "queue_log_growth",
    ] {
        assert_mentions(&status["metrics"][name]["reason"], "needs root");
    }
    assert!(list(&status["waits"]).is_empty());
    assert_mentions(&status["unavailable"]["waits"], "needs root");
    if release == OLD {
        assert!(metric(&status, "log_cache_hit_ratio") > 0.9);
        assert_eq!(
            status["metrics"]["log_cache_hit_ratio"]["quality"],
            "estimated"
        );
    }

    let config_before = pool.config_files();
    pool.tune_as_user(&["apply", "durable", "--yes"])
        .refuses(&["config.d", "Run as root"]);
    assert_eq!(pool.config_files(), config_before);
}

fn a_hostile_path_stays_text(release: &'static str) {
    let pool = Pool::prepare(release).with_slow_opens("home", 10).start("");
    let assert_is_escaped = |arguments: &[&str]| {
        let output = pool.tune(arguments);
        output.assert_stdout_has("[31m");
        output.assert_stdout_lacks("\x1b");
        output.assert_stdout_lacks("\u{9b}");
    };
    pool.under_submits("log = ../home/a\x1b[31m\u{9b}b.log\nqueue 10", || {
        assert_is_escaped(&["status", "--window", "1"]);
        assert_is_escaped(&["status", "--window", "1", "--json"]);
        assert_is_escaped(&["advise", "--window", "1"]);
        Screen::open(pool.command(BINARY).args(["--interval", "0.3"]))
            .press("2")
            .shows("Causes")
            .press("\t\t\t")
            .shows(r"a\\u\{1b\}\[31m");
    });
}
