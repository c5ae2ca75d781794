//! When the schedd is frozen, restarting, stopped or on a dead mount, and when we are not root.

use std::{fs, thread};

use serde_json::Value;

use crate::support::pool::{Delays, OLD, Pool};
use crate::support::screen::Screen;
use crate::support::{BINARY, finding, list, metric, wait_until};

on_both_releases!(
    a_frozen_schedd_is_reported_and_asked_only_once,
    a_restart_causes_no_spike,
    a_hung_spool_is_named,
    a_stopped_schedd_gets_one_message,
    without_root_each_missing_figure_says_so,
    a_hostile_path_stays_text,
);

fn children(pid: i32) -> usize {
    let tasks = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    tasks
        .map(|task| {
            fs::read_to_string(task.path().join("children"))
                .unwrap_or_default()
                .split_whitespace()
                .count()
        })
        .sum()
}

fn a_frozen_schedd_is_reported_and_asked_only_once(release: &'static str) {
    let pool = Pool::running(release, "");
    let mut screen = Screen::open(pool.command(BINARY).args(["--interval", "0.2"]));
    pool.under_submits("queue", || {
        screen.shows(r"[1-9][\d.]*/s +[\d.]+ ms each").pid()
    });
    let frozen = pool.freeze_schedd();
    screen
        .shows("STUCK")
        .shows(r"stale, \d+ s")
        .shows("MiB memory")
        .shows("process is stopped");

    let status = pool
        .tune(&["status", "--json", "--window", "1"])
        .exits(1)
        .json();
    assert_eq!(
        (
            &status["schedd"]["state"],
            &status["schedd"]["process_state"]
        ),
        (&"unresponsive".into(), &"T".into())
    );
    assert_eq!(
        (
            &status["metrics"]["fsync_rate"]["value"],
            &status["metrics"]["fsync_rate"]["quality"]
        ),
        (&Value::Null, &"unavailable".into())
    );
    assert_eq!(metric(&status, "cpu"), 0.0);

    screen.press("4").shows("CONDOR_FSYNC");
    assert_eq!(children(screen.pid()), 1);
    drop(frozen);
    screen.shows(" OK[ ,]").press("q");
    assert_eq!(screen.ends(), 0);
}

fn a_restart_causes_no_spike(release: &'static str) {
    let pool = Pool::running(release, "");
    pool.submit("queue 1000");
    pool.submit("queue 1000");
    // The next schedd counts the jobs that it loads as submitted. So its total is lower than this
    // one's, and not zero.
    pool.condor("condor_rm", &["1"]).exits(0);
    wait_until("the removal", || pool.jobs(&["ClusterId"]).len() == 1000);
    let file = pool.path("recording").display().to_string();
    let mut recorder =
        Screen::open(
            pool.command(BINARY)
                .args(["record", &file, "--interval", "0.2"]),
        );
    let answers_from = |pid: i32| {
        let text = fs::read_to_string(&file).unwrap_or_default();
        text.lines()
            .filter(|line| {
                line.contains(&format!("\"pid\":{pid},")) && line.contains("\"state\":\"ok\"")
            })
            .count()
    };
    let old = pool.schedd_pid().unwrap();
    wait_until("samples", || answers_from(old) >= 3);
    pool.condor("condor_restart", &["-fast", "-schedd"])
        .exits(0);
    wait_until("samples of the new schedd", || {
        pool.schedd_pid()
            .is_some_and(|pid| pid != old && answers_from(pid) >= 4)
    });
    pool.submit("queue 10");
    let total = format!(
        "\"submitted\":{:?},",
        pool.ad()["JobsSubmitted"].as_f64().unwrap()
    );
    wait_until("the new total", || {
        fs::read_to_string(&file).unwrap().contains(&total)
    });
    assert_eq!(recorder.press("\x03").ends(), 0);

    // Ten jobs in more than half a second. The difference between the two schedds' totals is below
    // zero.
    let status = pool
        .tune(&["--replay", &file, "status", "--json"])
        .exits(0)
        .json();
    assert!(
        (0.1..20.0).contains(&metric(&status, "submit_rate")),
        "{status:#}"
    );
    assert!(
        metric(&status, "fsync_rate") < 5.0 && metric(&status, "queue_log_growth") < 20_000.0,
        "{status:#}"
    );
    assert!((0.0..=1.0).contains(&metric(&status, "cpu")));
}

fn a_hung_spool_is_named(release: &'static str) {
    let pool = Pool::prepare(release)
        .slow("spool", Delays::default())
        .start("");
    let mut screen = Screen::open(pool.command(BINARY).args(["--interval", "0.2"]));
    screen.shows(" OK[ ,]");
    let address = fs::read_to_string(pool.path("spool/.schedd_address")).unwrap();
    pool.write("work/.schedd_address", &address);
    thread::scope(|scope| {
        let _hung = pool.hang("spool");
        screen
            .shows("AT RISK")
            .shows(r"of the queue log does not[ │\n]+answer");
        // The tool must not need the spool itself, or the schedd would never hear of the job.
        let mut submit = pool.as_user("condor_submit");
        submit
            .env("_CONDOR_SPOOL", pool.path("work"))
            .arg(pool.write("work/job", "executable = /bin/true\nhold = true\nqueue\n"));
        scope.spawn(move || submit.output());
        screen.shows("STUCK").shows(r"queue log +\S*job_queue.log");
        screen.press("3").shows("has not answered for");

        let status = pool
            .tune(&["status", "--json", "--window", "1"])
            .exits(1)
            .json();
        assert_eq!(status["schedd"]["state"], "unresponsive");
        assert_eq!(
            status["waits"][0]["path"],
            pool.path("spool/job_queue.log").to_str().unwrap()
        );
        assert!(
            status["storage"][0]["reason"]
                .as_str()
                .unwrap()
                .contains("has not answered")
        );
        assert_eq!(screen.press("q").ends(), 0);
    });
}

fn a_stopped_schedd_gets_one_message(release: &'static str) {
    let pool = Pool::running(release, "");
    pool.stop();
    let before = pool.config_folder();
    let ran = pool.tune(&["status"]).exits(1);
    assert!(
        ran.stdout.is_empty()
            && ran.stderr.lines().count() == 1
            && ran.stderr.contains("not running"),
        "{ran:?}"
    );
    assert_eq!(
        pool.tune(&["status", "--json"]).exits(1).json()["schedd"]["state"],
        "down"
    );
    assert_eq!(
        finding(
            &pool.tune(&["advise", "--json"]).exits(1).json(),
            "no-answer"
        )["severity"],
        "critical"
    );
    pool.tune(&["probe", "submit"]).refuses(&["not running"]);
    pool.tune(&["apply", "durable", "--yes"])
        .refuses(&["not running", "--while-stopped"]);
    assert_eq!(pool.config_folder(), before);
    assert!(!pool.path("state").exists());

    pool.tune(&["apply", "durable", "--yes", "--while-stopped"])
        .exits(3);
    assert_eq!(pool.start("").running_value("ENABLE_USERLOG_FSYNC"), "true");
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
    assert!(
        metric(&status, "fsync_rate") > 0.0
            && metric(&status, "cpu") > 0.0
            && metric(&status, "daemon_log_line_rate") > 0.0
    );
    for name in [
        "io_write_rate",
        "descriptors",
        "job_log_open_rate",
        "job_log_busy",
        "job_logs_in_use",
        "queue_log_growth",
    ] {
        assert!(
            status["metrics"][name]["reason"]
                .as_str()
                .is_some_and(|reason| reason.contains("needs root")),
            "{name}: {status:#}"
        );
    }
    assert!(
        list(&status["waits"]).is_empty()
            && status["unavailable"]["waits"]
                .as_str()
                .unwrap()
                .contains("needs root")
    );
    if release == OLD {
        assert!(metric(&status, "log_cache_hit_ratio") > 0.9);
        assert_eq!(
            status["metrics"]["log_cache_hit_ratio"]["quality"],
            "estimated"
        );
    }
    let before = pool.config_folder();
    pool.tune_as_user(&["apply", "durable", "--yes"])
        .refuses(&["config.d", "Run as root"]);
    assert_eq!(pool.config_folder(), before);
}

fn a_hostile_path_stays_text(release: &'static str) {
    let pool = Pool::prepare(release).slow_opens("home", 10).start("");
    pool.under_submits("log = ../home/a\x1b[31m\u{9b}b.log\nqueue 10", || {
        for arguments in [
            &["status", "--window", "1"][..],
            &["status", "--window", "1", "--json"],
            &["advise", "--window", "1"],
        ] {
            let shown = pool.tune(arguments).stdout;
            assert!(
                shown.contains("[31m") && !shown.contains(['\x1b', '\u{9b}']),
                "{shown}"
            );
        }
        Screen::open(pool.command(BINARY).args(["--interval", "0.3"]))
            .press("2")
            .shows(r"a\\u\{1b\}\[31m");
    });
}
