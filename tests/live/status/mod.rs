//! The figures, against what other means of measuring give.

use std::fs;
use std::process::Stdio;
use std::time::Instant;

use nix::sys::signal;
use nix::unistd::Pid;
use serde_json::Value;

use crate::support::pool::{Delays, NEW, OLD, Pool, SLOW_DISK, SLOW_HOME};
use crate::support::screen::Screen;
use crate::support::{
    BINARY, Ran, assert_mentions, assert_within, contents, list, metric, wait_for, wait_until,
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
    let pool = Pool::prepare(release).slow("spool", SLOW_DISK).start("");
    let (before, status, after, elapsed) = pool.under_submits("queue", || {
        let (before, started) = (pool.ad(), Instant::now());
        (
            before,
            pool.status("5"),
            pool.ad(),
            started.elapsed().as_secs_f64(),
        )
    });
    let rise = |name: &str| after[name].as_f64().unwrap() - before[name].as_f64().unwrap();
    assert_within(
        0.1,
        metric(&status, "fsync_rate"),
        rise("DCfsync") / elapsed,
        "fsync rate",
    );
    assert_within(
        0.1,
        metric(&status, "fsync_latency"),
        rise("DCfsyncRuntime") / rise("DCfsync"),
        "fsync latency",
    );
    assert_within(
        0.1,
        metric(&status, "fsync_busy"),
        rise("DCfsyncRuntime") / elapsed,
        "time in fsync",
    );
    assert_within(
        0.1,
        metric(&status, "submit_rate"),
        rise("JobsSubmitted") / elapsed,
        "submit rate",
    );
    assert_within(
        0.1,
        metric(&status, "duty_cycle"),
        1.0 - rise("DCSelectWaittime") / rise("DCPumpCycleSum"),
        "duty cycle",
    );
    assert_eq!(status["metrics"]["fsync_rate"]["quality"], "measured");
    assert_eq!(status["metrics"]["submit_latency"]["quality"], "measured");
    assert_eq!(status["schedd"]["pid"], pool.schedd_pid().unwrap());
    assert!(
        status["schedd"]["version"]
            .as_str()
            .unwrap()
            .starts_with(release)
    );
    assert!(
        metric(&status, "cpu") > 0.0
            && metric(&status, "memory") > 1e6
            && metric(&status, "queue_log_growth") > 0.0
    );

    let fs_type = |class: &str| {
        list(&status["storage"])
            .iter()
            .find(|place| place["class"] == class)
            .unwrap()["fs_type"]
            .clone()
    };
    assert!(
        fs_type("queue-log").as_str().unwrap().starts_with("fuse")
            && fs_type("daemon-log") != fs_type("spool")
    );
    let busiest_user = &status["users"][0]["name"];
    assert_eq!(
        busiest_user
            .as_str()
            .is_some_and(|name| name.starts_with("games@")),
        release == NEW,
        "{status:#}"
    );
}

fn the_largest_wait_names_the_slow_file(release: &'static str) {
    let slow_writes = Delays {
        open: 5,
        write: 5,
        ..Delays::default()
    };
    let cases = [
        (
            "spool",
            SLOW_DISK,
            "",
            "queue",
            "fsync",
            "spool/job_queue.log",
            "queue-log",
        ),
        (
            "home",
            SLOW_HOME,
            "",
            "log = ../home/job.log\nqueue 20",
            "open",
            "home/job.log",
            "job-log",
        ),
        (
            "events",
            SLOW_HOME,
            "EVENT_LOG = $(LOCAL_DIR)/events/log\nEVENT_LOG_FSYNC = true",
            "queue 5",
            "open",
            "events/log",
            "event-log",
        ),
        (
            "logs",
            slow_writes,
            "SCHEDD_LOG = $(LOCAL_DIR)/logs/SchedLog\nSCHEDD_DEBUG = D_FULLDEBUG",
            "queue",
            "write",
            "logs/SchedLog",
            "daemon-log",
        ),
    ];
    for (mount, delays, config, job, call, file, class) in cases {
        let pool = Pool::prepare(release).slow(mount, delays).start(config);
        let status = pool.under_submits(job, || pool.status("2"));
        let largest = &status["waits"][0];
        let path = fs::canonicalize(
            largest["path"]
                .as_str()
                .unwrap_or_else(|| panic!("{:#}", status["waits"])),
        )
        .unwrap();
        assert_eq!(
            (&largest["call"], path, &largest["class"]),
            (&call.into(), pool.path(file), &class.into()),
            "{:#}",
            status["waits"]
        );
        assert_eq!(
            largest["owner"].as_str(),
            (class == "job-log").then_some("games")
        );
    }
}

/// The schedd's opens of job logs and its writes to them while `work` runs.
fn strace<T>(pool: &Pool, work: impl FnOnce() -> T) -> (f64, f64, T) {
    let (trace, pid) = (pool.path("trace"), pool.schedd_pid().unwrap().to_string());
    let mut strace = pool.command("strace");
    let mut tracer = strace
        .args(["-y", "-e", "trace=openat,write", "-p", &pid, "-o"])
        .arg(&trace)
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until("strace to attach", || {
        !fs::read_to_string(format!("/proc/{pid}/status"))
            .unwrap()
            .contains("TracerPid:\t0")
    });
    let result = work();
    signal::kill(Pid::from_raw(tracer.id() as i32), signal::Signal::SIGINT).unwrap();
    tracer.wait().unwrap();
    let calls = fs::read_to_string(trace).unwrap();
    let count = |call: &str| {
        calls
            .lines()
            .filter(|line| line.starts_with(call) && line.contains(".joblog>"))
            .count() as f64
    };
    (count("openat("), count("write("), result)
}

#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn the_hit_ratio_matches_strace() {
    let ten_logs = "n = $(Process) % 10\nlog = ../home/$INT(n).joblog\nqueue 50";
    let cases = [
        (100, ten_logs, 0.9..1.01),
        (3, ten_logs, 0.0..0.1),
        (0, ten_logs, 0.0..0.1),
        (100, "log = ../home/one.joblog\nqueue", 0.9..1.01),
        (100, "log = ../home/$(Cluster).joblog\nqueue 5", 0.4..0.9),
    ];
    for (limit, job, expected) in cases {
        for is_slow in [true, false] {
            let pool = if is_slow {
                Pool::prepare(OLD).slow_opens("home", 2)
            } else {
                Pool::prepare(OLD)
            };
            pool.folder("home");
            let pool = pool.start(&format!("USERLOG_FILE_CACHE_MAX = {limit}"));
            let (opens, writes, status) =
                pool.under_submits(job, || strace(&pool, || pool.status("1.5")));
            let (ours, theirs) = (
                metric(&status, "log_cache_hit_ratio"),
                (1.0 - opens / writes).max(0.0),
            );
            println!(
                "limit {limit}, slow {is_slow}: ours {ours:.3}, strace {theirs:.3} ({opens} \
                 opens, {writes} writes)"
            );
            assert!(
                (ours - theirs).abs() <= 0.05 && expected.contains(&ours),
                "limit {limit}: ours {ours}, strace {theirs}"
            );
            assert_eq!(
                status["metrics"]["log_cache_hit_ratio"]["quality"],
                if limit == 0 { "measured" } else { "estimated" }
            );
            assert!(metric(&status, "job_log_open_rate") > 0.0 || limit == 100);
            if job == ten_logs {
                assert_eq!(metric(&status, "job_logs_in_use"), 10.0);
                assert!(
                    metric(&status, "log_cache_held") <= f64::from(limit + 1)
                        && (limit < 100 || metric(&status, "log_cache_held") == 10.0)
                );
            }
        }
    }
}

/// Ours and strace's opens and writes of job logs, for all that `work` sets off.
fn count_traffic(pool: &Pool, work: impl FnOnce()) -> [(f64, f64); 2] {
    let file = pool.path("recording");
    let _ = fs::remove_file(&file);
    let mut recorder = Screen::open(
        pool.command(BINARY)
            .arg("record")
            .arg(&file)
            .args(["--interval", "0.2"]),
    );
    let samples = || -> Vec<Value> {
        let text = fs::read_to_string(&file).unwrap_or_default();
        let records = text
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        records
            .filter(|record| record["sample"].is_object())
            .collect()
    };
    let wait_for_samples = || {
        let before = samples().len();
        wait_until("more samples", || samples().len() >= before + 3);
    };
    wait_for_samples();
    let (opens, writes, ()) = strace(pool, || {
        work();
        // A synced commit also writes out those that were not.
        pool.submit("queue");
        wait_for_samples();
    });
    assert_eq!(recorder.press("\x03").ends(), 0);
    let ours = |name: &str| -> f64 {
        samples()
            .iter()
            .filter_map(|record| record["sample"]["queue"]["Ok"]["traffic"][name].as_f64())
            .sum()
    };
    [(ours("opens"), opens), (ours("writes"), writes)]
}

fn opens_match_strace_for_factories_holds_and_removals(release: &'static str) {
    let cache_sizes: &[u32] = if release == OLD { &[0, 100] } else { &[0] };
    for cache in cache_sizes {
        let pool = Pool::running(release, &format!("USERLOG_FILE_CACHE_MAX = {cache}"));
        let logged = |event: &str| {
            let logs = contents(&pool.path("work")).into_values().flatten();
            logs.map(|log| String::from_utf8_lossy(&log).matches(event).count())
                .sum::<usize>()
        };
        let factories = || {
            for _ in 0..12 {
                pool.submit(
                    "hold = false\nlog = $(Cluster).joblog\nmax_materialize = 100\nqueue 20",
                );
            }
            wait_until("the jobs to be made", || logged("Job submitted") == 240);
        };
        let act = |tool: &str, event: &str| {
            Ran::of(pool.as_user(tool).args(["-constraint", "ClusterId <= 12"])).exits(0);
            wait_until(event, || logged(event) == 240);
        };
        let steps: [(&str, &dyn Fn()); 4] = [
            ("factories", &factories),
            ("holds", &|| act("condor_hold", "Job was held")),
            ("releases", &|| act("condor_release", "Job was released")),
            ("removals", &|| act("condor_rm", "Job was aborted")),
        ];
        for (what, work) in steps {
            let [opens, writes] = count_traffic(&pool, work);
            println!("cache {cache}, {what}: opens {opens:?}, writes {writes:?}");
            assert_within(0.06, writes.0, writes.1, what);
            assert!(
                (opens.0 - opens.1).abs() <= 0.06 * writes.1,
                "cache {cache}, {what}: opens {opens:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn a_count_of_job_logs_that_was_cut_short_says_so() {
    let pool = Pool::running(NEW, "");
    let submit = || {
        pool.submit(&format!(
            "+Ballast = \"$(Process){}\"\nlog = $(Cluster).$(Process).log\nqueue 700",
            "x".repeat(100_000)
        ))
    };
    submit();
    let logs_in_use = || {
        wait_for(|| {
            let reading = pool.status("3")["metrics"]["job_logs_in_use"].take();
            if reading.to_string().contains("has not finished") {
                Err(reading.to_string())
            } else {
                Ok(reading)
            }
        })
    };
    assert_eq!(logs_in_use()["value"], 700.0);
    submit();
    assert_mentions(&logs_in_use()["reason"], "cut short");
}

#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn a_release_without_the_cache_says_so_and_still_counts_opens() {
    let pool = Pool::prepare(NEW)
        .slow("home", SLOW_HOME)
        .start("USERLOG_FILE_CACHE_MAX = 100");
    let status = pool.under_submits("log = ../home/job.log\nqueue 10", || pool.status("2"));
    let hits = &status["metrics"]["log_cache_hit_ratio"];
    assert_eq!(
        (&hits["value"], &hits["quality"]),
        (&Value::Null, &"unavailable".into())
    );
    assert!(hits["reason"].as_str().unwrap().contains("removed"));
    assert!(metric(&status, "job_log_open_rate") > 10.0);
    assert!(
        (0.005..0.03).contains(&metric(&status, "job_log_open_latency")),
        "{status:#}"
    );
}

fn jobs_at_risk_follow_the_settings(release: &'static str) {
    let at_risk = |pool: Pool| {
        pool.submit("queue 7");
        pool.submit("queue 5");
        pool.condor("condor_rm", &["1.0"]).exits(0);
        wait_until("the removal to be written", || {
            fs::read_to_string(pool.path("spool/job_queue.log"))
                .unwrap()
                .contains("\n102 1.0")
        });
        metric(&pool.status("0.2"), "jobs_at_risk")
    };
    let flush = "SCHEDD_JOB_QUEUE_LOG_FLUSH_DELAY = 0";
    assert_eq!(at_risk(Pool::running(release, flush)), 0.0);
    assert_eq!(
        at_risk(Pool::running(
            release,
            &format!("{flush}\nCONDOR_FSYNC = false")
        )),
        12.0
    );
    assert_eq!(
        at_risk(
            Pool::prepare(release)
                .in_memory("spool", "64m")
                .start(flush)
        ),
        11.0
    );
}

/// Nothing is taken from DAGMan's own log, so its format and its mount do not matter.
fn a_dag_is_seen_submitting(release: &'static str) {
    let pool = Pool::prepare(release)
        .slow("home", Delays::default())
        .start(
            "DAGMAN_USER_LOG_SCAN_INTERVAL = 1\n\
             DAGMAN_MAX_SUBMITS_PER_INTERVAL = 4\n\
             LOGS_USE_TIMESTAMP = true\n\
             DAGMAN_VERBOSITY = 1",
        );
    pool.write("home/node.sub", "executable = /bin/true\nqueue\n");
    pool.write("home/stuck.dag", "JOB a node.sub\n");
    Ran::of(
        pool.as_user("condor_submit_dag")
            .arg("stuck.dag")
            .current_dir(pool.path("home")),
    )
    .exits(0);
    wait_until("its node", || pool.jobs(&["ClusterId"]).len() == 2);
    let _hung = pool.hang("home");
    pool.write("work/node.sub", "executable = /bin/true\nqueue\n");
    pool.write(
        "work/wide.dag",
        &(0..400)
            .map(|node| format!("JOB n{node} node.sub\n"))
            .collect::<String>(),
    );
    Ran::of(pool.as_user("condor_submit_dag").arg("wide.dag")).exits(0);
    let dag = wait_for(|| {
        let dags = pool.status("2")["dags"].take();
        let is_submitting = dags[1]["submit_rate"]["value"]
            .as_f64()
            .is_some_and(|rate| rate > 0.0);
        is_submitting
            .then(|| dags[1].clone())
            .ok_or(format!("{dags:#}"))
    });
    assert_eq!(
        (&dag["job"], &dag["owner"]),
        (&"3.0".into(), &"games".into())
    );
    assert!(
        dag["submit_rate"]["value"].as_f64().unwrap() <= 8.0
            && dag["startup_delay"]["value"].as_f64().unwrap() < 30.0,
        "{dag:#}"
    );
}

fn a_recording_replays_and_can_be_redacted(release: &'static str) {
    let pool = Pool::prepare(release)
        .slow("secret-home", SLOW_HOME)
        .start("SCHEDD_HISTORY_RECORD_INTERVAL = 1\nSCHEDD_INTERVAL = 1");
    let (plain, redacted) = (
        pool.path("plain.jsonl").display().to_string(),
        pool.path("redacted.jsonl").display().to_string(),
    );
    pool.under_submits("log = ../secret-home/job.log\nqueue 10", || {
        pool.tune(&[
            "record",
            &plain,
            "--duration",
            "3",
            "--interval",
            "0.5",
            "--probe-every",
            "60",
        ])
        .exits(0)
    });
    wait_for(|| {
        let earlier = pool
            .tune(&["status", "--json", "--window", "0.1", "--earlier"])
            .exits(0)
            .json()["earlier"]
            .take();
        let has_figures = list(&earlier)
            .iter()
            .any(|period| period["fsync_rate"].as_f64() > Some(0.0));
        (has_figures == (release == NEW))
            .then_some(())
            .ok_or(format!("{earlier:#}"))
    });
    pool.stop();

    pool.tune(&["--replay", &plain, "record", &redacted, "--redact"])
        .exits(0);
    let [before, after] = [&plain, &redacted].map(|file| {
        pool.tune(&["--replay", file, "status", "--json"])
            .exits(0)
            .json()
    });
    assert_eq!(
        (&before["source"], &before["waits"][0]["owner"]),
        (&"recording".into(), &"games".into())
    );
    assert_eq!(before["metrics"]["submit_latency"]["quality"], "measured");
    assert_eq!(
        (&before["metrics"], &before["waits"][0]["share"]),
        (&after["metrics"], &after["waits"][0]["share"])
    );
    let text = fs::read_to_string(redacted).unwrap();
    let host = format!("\"{}\"", before["schedd"]["name"].as_str().unwrap());
    for secret in ["games", "secret-home", "job.log", "pool.", &host] {
        assert!(!text.contains(secret), "{secret} is still there");
    }
}

/// The schedd names a log by the job's path, and the kernel by the real one, which comes and goes
/// with each open.
#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn a_folder_reached_by_two_paths_stays_watched() {
    let pool = Pool::prepare(OLD)
        .slow(
            "home",
            Delays {
                write: 10,
                ..Delays::default()
            },
        )
        .start("");
    std::os::unix::fs::symlink(pool.path("home"), pool.path("link")).unwrap();
    let file = pool.path("recording").display().to_string();
    pool.under_submits("log = ../link/job.log\nqueue 2", || {
        pool.tune(&["record", &file, "--duration", "4", "--interval", "0.1"])
            .exits(0)
    });
    let status = pool
        .tune(&["--replay", &file, "status", "--json"])
        .exits(0)
        .json();
    assert_within(
        0.15,
        metric(&status, "job_log_event_rate"),
        metric(&status, "submit_rate"),
        "events",
    );
    assert_eq!(metric(&status, "job_logs_in_use"), 1.0);
}
