//! The opens and writes of job logs, and the cache's hit ratio, compared with strace's counts.

use std::ops::Range;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::support::pool::{Delays, NEW, OLD, Pool, SLOW_HOME};
use crate::support::{
    Run, assert_mentions, assert_metric_is, assert_within, dir_contents, is_traced, metric,
    send_signal, wait_for_json, wait_until,
};

const TEN_LOGS: &str = "n = $(Process) % 10\nlog = ../home/$INT(n).joblog\nqueue 50";

/// The schedd's system calls on job logs.
#[derive(Debug)]
struct Calls {
    opens: f64,
    writes: f64,
}

/// Runs `work`, and counts the schedd's calls on files named `*.joblog` with strace.
fn with_strace<T>(pool: &Pool, work: impl FnOnce() -> T) -> (Calls, T) {
    let pid = pool.schedd_pid().unwrap().to_string();
    let mut tracer = pool
        .command("strace")
        .args(["-y", "-e", "trace=openat,write", "-p", &pid, "-o"])
        .arg(pool.path("trace"))
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until("strace to attach", || is_traced(&pid));
    let result = work();
    send_signal(tracer.id().cast_signed(), Signal::SIGINT);
    tracer.wait().unwrap();

    let trace = pool.read("trace");
    let count = |call: &str| {
        let calls = trace
            .lines()
            .filter(|line| line.starts_with(call) && line.contains(".joblog>"));
        calls.count() as f64
    };
    let calls = Calls {
        opens: count("openat("),
        writes: count("write("),
    };
    (calls, result)
}

#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn the_hit_ratio_matches_strace() {
    let cases = [
        (100, TEN_LOGS, 0.9..1.01),
        (3, TEN_LOGS, 0.0..0.1),
        (0, TEN_LOGS, 0.0..0.1),
        (100, "log = ../home/one.joblog\nqueue", 0.9..1.01),
        (100, "log = ../home/$(Cluster).joblog\nqueue 5", 0.4..0.9),
    ];
    for (cache_size, job, expected) in cases {
        let with_a_slow_home = Pool::prepare(OLD).with_slow_opens("home", 2);
        assert_hit_ratio(with_a_slow_home, cache_size, job, &expected);
        assert_hit_ratio(Pool::prepare(OLD), cache_size, job, &expected);
    }
}

fn assert_hit_ratio(pool: Pool, cache_size: u32, job: &str, expected: &Range<f64>) {
    pool.public_dir("home");
    let pool = pool.start(&format!("USERLOG_FILE_CACHE_MAX = {cache_size}"));
    let (calls, status) = pool.under_submits(job, || with_strace(&pool, || pool.status("1.5")));

    let ours = metric(&status, "log_cache_hit_ratio");
    let theirs = (1.0 - calls.opens / calls.writes).max(0.0);
    println!("cache of {cache_size}: ours {ours:.3}, strace {theirs:.3} from {calls:?}");
    assert!((ours - theirs).abs() <= 0.05);
    assert!(expected.contains(&ours));

    let quality = if cache_size == 0 {
        "measured"
    } else {
        "estimated"
    };
    assert_eq!(status["metrics"]["log_cache_hit_ratio"]["quality"], quality);

    let holds_every_log = cache_size == 100;
    if !holds_every_log {
        assert!(metric(&status, "job_log_open_rate") > 0.0);
    }
    if job == TEN_LOGS {
        assert_metric_is(&status, "job_logs_in_use", 10.0);
        assert!(metric(&status, "log_cache_held") <= f64::from(cache_size + 1));
        if holds_every_log {
            assert_metric_is(&status, "log_cache_held", 10.0);
        }
    }
}

pub fn opens_match_strace_for_factories_holds_and_removals(release: &'static str) {
    const CLUSTERS: usize = 12;
    const JOBS: usize = CLUSTERS * 20;

    let cache_sizes: &[u32] = if release == OLD { &[0, 100] } else { &[0] };
    for cache_size in cache_sizes {
        let pool = Pool::running(release, &format!("USERLOG_FILE_CACHE_MAX = {cache_size}"));
        assert_calls_match_strace(&pool, "factories", || {
            let factory = "hold = false\nlog = $(Cluster).joblog\nmax_materialize = 100\nqueue 20";
            pool.submit_repeatedly(CLUSTERS, factory);
            wait_until("the jobs to be made", || {
                count_events(&pool, "Job submitted") == JOBS
            });
        });

        let constraint = format!("ClusterId <= {CLUSTERS}");
        for (tool, event) in [
            ("condor_hold", "Job was held"),
            ("condor_release", "Job was released"),
            ("condor_rm", "Job was aborted"),
        ] {
            assert_calls_match_strace(&pool, tool, || {
                pool.as_user(tool)
                    .args(["-constraint", &constraint])
                    .run()
                    .exits(0);
                wait_until(event, || count_events(&pool, event) == JOBS);
            });
        }
    }
}

/// Counts an event in all job logs in `work`.
fn count_events(pool: &Pool, event: &str) -> usize {
    let logs = dir_contents(&pool.path("work")).into_values().flatten();
    logs.map(|log| String::from_utf8_lossy(&log).matches(event).count())
        .sum()
}

/// Asserts that a recording counts the same opens and writes as strace, for all that `work` sets
/// off.
fn assert_calls_match_strace(pool: &Pool, what: &str, work: impl FnOnce()) {
    let recorder = pool.start_recorder("0.2");
    recorder.wait_for_more_samples(3);
    let (theirs, ()) = with_strace(pool, || {
        work();
        // A commit with an fsync also writes out the earlier commits that had none.
        pool.submit("queue");
        recorder.wait_for_more_samples(3);
    });
    let samples = recorder.samples();
    recorder.stop();

    let total = |name: &str| {
        samples
            .iter()
            .filter_map(|sample| sample["queue"]["Ok"]["traffic"][name].as_f64())
            .sum()
    };
    let ours = Calls {
        opens: total("opens"),
        writes: total("writes"),
    };
    println!("{what}: ours {ours:?}, strace {theirs:?}");
    assert_within(0.06, ours.writes, theirs.writes, what);
    assert!((ours.opens - theirs.opens).abs() <= 0.06 * theirs.writes);
}

#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn a_count_of_job_logs_that_was_cut_short_says_so() {
    let pool = Pool::running(NEW, "");
    let ballast = "x".repeat(100_000);
    let large_jobs =
        format!("+Ballast = \"$(Process){ballast}\"\nlog = $(Cluster).$(Process).log\nqueue 700");
    let is_counted = |reading: &Value| !reading.to_string().contains("has not finished");
    let logs_in_use = || {
        wait_for_json(
            || pool.status("3")["metrics"]["job_logs_in_use"].take(),
            is_counted,
        )
    };

    pool.submit(&large_jobs);
    assert_eq!(logs_in_use()["value"], 700.0);
    // Each submit adds 70 MB, and `status` reads up to 256 MiB.
    pool.submit_repeatedly(3, &large_jobs);
    assert_mentions(&logs_in_use()["reason"], "cut short");
}

#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn a_release_without_the_cache_says_so_and_still_counts_opens() {
    let pool = Pool::prepare(NEW)
        .with_slow_mount("home", SLOW_HOME)
        .start("USERLOG_FILE_CACHE_MAX = 100");
    let status = pool.under_submits("log = ../home/job.log\nqueue 10", || pool.status("2"));

    let hit_ratio = &status["metrics"]["log_cache_hit_ratio"];
    assert!(hit_ratio["value"].is_null());
    assert_eq!(hit_ratio["quality"], "unavailable");
    assert_mentions(&hit_ratio["reason"], "removed");
    assert!(metric(&status, "job_log_open_rate") > 10.0);
    assert!(
        (0.005..0.03).contains(&metric(&status, "job_log_open_latency")),
        "{status:#}"
    );
}

/// The schedd names a log by the job's path, and the kernel names it by the real path.
#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn a_log_reached_by_two_paths_counts_once() {
    let delays = Delays {
        write: 10,
        ..Delays::default()
    };
    let pool = Pool::prepare(OLD).with_slow_mount("home", delays).start("");
    symlink(pool.path("home"), pool.path("link")).unwrap();
    let record = [
        "record",
        "recording",
        "--duration",
        "4",
        "--interval",
        "0.1",
    ];
    pool.under_submits("log = ../link/job.log\nqueue 2", || {
        pool.tune(&record).exits(0)
    });

    let status = pool
        .tune(&["--replay", "recording", "status", "--json"])
        .exits(0)
        .json();
    assert_within(
        0.15,
        metric(&status, "job_log_event_rate"),
        metric(&status, "submit_rate"),
        "events",
    );
    assert_metric_is(&status, "job_logs_in_use", 1.0);
}
