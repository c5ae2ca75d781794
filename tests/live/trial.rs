//! Throwaway schedds: `trial`, and the boot check of `apply`.

use std::fs;
use std::net::TcpListener;

use nix::sys::signal::Signal;

use crate::support::background::BackgroundRun;
use crate::support::pool::{OLD, Pool, SLOW_DISK, SLOW_HOME, real_speedup, trial_result};
use crate::support::{BINARY, Run, assert_within, dir_contents, list, number, wait_until};

on_both_releases!(
    the_gain_is_what_the_real_schedd_then_shows,
    slow_homes_and_dags_are_tried,
    jobs_run_and_the_work_follows_the_site,
    nothing_is_left_after_an_interruption_or_a_kill,
    a_fatal_extra_never_reaches_the_real_schedd,
);

fn count_entries(pool: &Pool, dir: &str) -> usize {
    dir_contents(&pool.path(dir)).len()
}

/// Runs `trial --json` with `arguments`, which are split at spaces.
fn run_trial(pool: &Pool, arguments: &str) -> serde_json::Value {
    let mut all = vec!["trial", "--json"];
    all.extend(arguments.split(' '));
    pool.tune(&all).exits(0).json()
}

fn the_gain_is_what_the_real_schedd_then_shows(release: &'static str) {
    let [pool, untouched] = [(); 2].map(|()| {
        Pool::prepare(release)
            .with_slow_mount("spool", SLOW_DISK)
            .start("")
    });
    let same = pool.write_profile("same", "CONDOR_FSYNC = true");
    let harmless = pool.write_profile("harmless", "MAX_HISTORY_ROTATIONS = 3");
    let destination = format!("JOB_QUEUE_LOG = '{}/log'", pool.daemon_dir("fast"));
    let moved = pool.write_profile("moved", &destination);

    let spool_entries = count_entries(&pool, "spool");
    let pid = pool.schedd_pid();
    let arguments = format!("{same} {harmless} {moved} --workload serial --duration 20");
    let trial = run_trial(&pool, &arguments);
    assert_eq!(count_entries(&pool, "spool"), spool_entries);
    assert_eq!(pool.schedd_pid(), pid);
    assert_eq!(pool.job_count(), 0);

    assert_eq!(trial["skipped"][0], "same");
    let ranking: Vec<_> = list(&trial["ranking"])
        .iter()
        .map(|one| &one["profile"])
        .collect();
    assert_eq!(ranking, ["moved", "harmless"]);
    let tried = trial_result(&trial, "moved", "serial");
    assert_eq!(tried["measurable"], true);
    assert_eq!(tried["risk"], "none");

    pool.tune(&["apply", &moved, "--yes", "--restart"]).exits(0);
    let real = real_speedup(&untouched, &pool, "serial", 15);
    assert_within(0.2, number(&tried["speedup"]), real, "speed-up");
}

fn slow_homes_and_dags_are_tried(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_slow_mount("home", SLOW_HOME)
        .start("DAGMAN_USER_LOG_SCAN_INTERVAL = 3");
    let trial = run_trial(
        &pool,
        "shared-fs --log-dir ../home --workload cluster --duration 1",
    );
    // Only the older release has the job log cache, and nothing else differs from the defaults.
    if release == OLD {
        let speedup = number(&trial_result(&trial, "shared-fs", "cluster")["speedup"]);
        assert!(speedup > 4.0, "{trial:#}");
    } else {
        assert_eq!(trial["skipped"][0], "shared-fs");
    }
    assert_eq!(count_entries(&pool, "home"), 0);

    let trial = run_trial(&pool, "dagman --workload dag --duration 1");
    let speedup = number(&trial_result(&trial, "dagman", "dag")["speedup"]);
    assert!(speedup > 1.2, "{trial:#}");
}

fn jobs_run_and_the_work_follows_the_site(release: &'static str) {
    let pool = Pool::running(release, "");
    pool.submit(&format!("+Big = \"{}\"\nqueue 12", "x".repeat(20_000)));
    pool.tune(&["record", "recording", "--duration", "1"])
        .exits(0);
    pool.submit("queue 36");

    let trial = run_trial(&pool, "ephemeral --duration 1");
    let workloads: Vec<_> = list(&trial["results"])
        .iter()
        .map(|one| &one["workload"])
        .collect();
    assert_eq!(
        workloads,
        ["serial", "cluster", "queries", "jobs"],
        "{trial:#}"
    );
    assert_eq!(trial["mix"]["cluster_jobs"], 24);
    assert_eq!(pool.job_count(), 48);

    let trial = run_trial(
        &pool,
        "ephemeral --replay recording --workload serial --duration 1",
    );
    assert_eq!(trial["mix"]["cluster_jobs"], 12);
    assert_within(
        0.2,
        number(&trial["mix"]["ad_bytes"]),
        23_000.0,
        "the size of an ad",
    );
}

fn nothing_is_left_after_an_interruption_or_a_kill(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_tmpfs("memory", "1g")
        .with_tmpfs("small", "40m")
        .start("");
    let trial_with_log_in = |dir: &str| {
        let log = pool.path_string(dir) + "/log";
        let arguments = format!("trial ephemeral --workload jobs --set JOB_QUEUE_LOG={log}");
        BackgroundRun::start(&pool, 0, &arguments)
    };
    trial_with_log_in("small")
        .ends("trial")
        .refuses(&["a full disk kills the real schedd"]);

    let assert_scratch_dirs_left = |count| {
        assert_eq!(count_entries(&pool, "tmp"), count);
        assert_eq!(count_entries(&pool, "memory"), count);
    };
    let end_a_trial_with = |signal| {
        let trial = trial_with_log_in("memory");
        let processes = || pool.processes_configured_in("tmp");
        wait_until("a running job", || {
            processes().contains(&"condor_starter".to_owned())
        });
        trial.signal(signal);
        assert!(!trial.ends("trial").succeeded());
        wait_until("all processes to be gone", || processes().is_empty());
    };
    end_a_trial_with(Signal::SIGINT);
    assert_scratch_dirs_left(0);
    end_a_trial_with(Signal::SIGKILL);
    assert_scratch_dirs_left(1);

    // The next run that starts a throwaway schedd removes what the killed run left.
    pool.command(BINARY)
        .env("TMPDIR", pool.path("tmp"))
        .args(["apply", "durable", "--dry-run"])
        .run()
        .exits(0);
    assert_scratch_dirs_left(0);
}

fn a_fatal_extra_never_reaches_the_real_schedd(release: &'static str) {
    let pool = Pool::running(release, "MY_LIMIT = 3\nMAX_SHADOW_EXCEPTIONS = $(MY_LIMIT)");
    let config_before = pool.config_files();
    let pid = pool.schedd_pid();
    let apply = |extra: &str, option| {
        let profile = pool.write(
            "extra.toml",
            &format!("format = 1\nname = 'x'\n[extra]\n{extra}\n"),
        );
        pool.tune(&["apply", &profile, option])
    };

    // This value cannot be judged by reading it.
    let value = r#"split("several")[0]"#;
    for name in [
        "MAX_SHADOW_EXCEPTIONS",
        "SCHEDD.MAX_SHADOW_EXCEPTIONS",
        "MY_LIMIT",
    ] {
        apply(&format!("'{name}' = 'several'"), "--yes").refuses(&["not a whole number"]);
        apply(&format!("'{name}' = '{value}'"), "--yes")
            .refuses(&["throwaway schedd did not survive", "MAX_SHADOW_EXCEPTIONS"]);
    }
    let unread_edit = pool.write(
        "config.d/20-waiting.conf",
        &format!("\nSCHEDD.MAX_SHADOW_EXCEPTIONS = {value}\n"),
    );
    pool.tune(&["apply", "durable", "--yes"])
        .refuses(&["20-waiting.conf:2", "died on this line"]);
    fs::remove_file(unread_edit).unwrap();
    assert_eq!(pool.config_files(), config_before);
    assert_eq!(pool.schedd_pid(), pid);

    // A throwaway schedd must not contact another host, or write outside its own directory.
    let other_host = TcpListener::bind("127.0.0.1:0").unwrap();
    other_host.set_nonblocking(true).unwrap();
    let address = other_host.local_addr().unwrap();
    let audit_log = pool.public_dir("open") + "/audit";
    let outward = format!("FLOCK_TO = '{address}'\nSCHEDD_AUDIT_LOG = '{audit_log}'");
    let plan = apply(&outward, "--dry-run").exits(0);
    plan.assert_stdout_has("FLOCK_TO was not checked");
    plan.assert_stdout_has("SCHEDD_AUDIT_LOG was not checked");
    assert!(other_host.accept().is_err());
    assert_eq!(count_entries(&pool, "open"), 0);

    apply(
        "MAX_SHADOW_EXCEPTIONS = 7\n'SHADOW.MY_MACRO' = 'x'",
        "--yes",
    )
    .exits(0);
    assert_eq!(pool.running_value("MAX_SHADOW_EXCEPTIONS"), "7");
    assert_eq!(pool.schedd_pid(), pid);
    pool.tune(&["verify"]).exits(0);
}
