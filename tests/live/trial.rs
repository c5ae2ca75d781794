//! Throwaway schedds: `trial`, and the boot check of `apply`.

use std::fs;
use std::net::TcpListener;
use std::process::Stdio;

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::support::pool::{OLD, Pool, SLOW_DISK, SLOW_HOME};
use crate::support::{
    BINARY, Run, assert_within, dir_contents, list, median, number, seconds, send_signal,
    wait_until,
};

on_both_releases!(
    the_gain_is_what_the_real_schedd_then_shows,
    slow_homes_and_dags_are_tried,
    nothing_is_left_after_an_interruption_or_a_kill,
    a_fatal_extra_never_reaches_the_real_schedd,
);

/// Returns a trial's result for one profile and one workload.
fn result<'a>(trial: &'a Value, profile: &str, workload: &str) -> &'a Value {
    list(&trial["results"])
        .iter()
        .find(|result| result["profile"] == profile && result["workload"] == workload)
        .unwrap()
}

fn count_entries(pool: &Pool, dir: &str) -> usize {
    dir_contents(&pool.path(dir)).len()
}

fn the_gain_is_what_the_real_schedd_then_shows(release: &'static str) {
    let start_slow_pool = || {
        Pool::prepare(release)
            .with_slow_mount("spool", SLOW_DISK)
            .start("")
    };
    let pool = start_slow_pool();
    let untouched = start_slow_pool();
    let write_profile = |name: &str, knobs: &str| {
        pool.write(
            name,
            &format!("format = 1\nname = '{name}'\n[knobs]\n{knobs}\n"),
        )
    };
    let same = write_profile("same", "");
    let moved = write_profile(
        "moved",
        &format!("JOB_QUEUE_LOG = '{}/log'", pool.daemon_dir("fast")),
    );

    let spool_entries = count_entries(&pool, "spool");
    let pid = pool.schedd_pid();
    let output = pool.tune(&["trial", &same, &moved, "--json"]).exits(0);
    assert!(output.stderr.starts_with("This adds load"));
    assert_eq!(count_entries(&pool, "spool"), spool_entries);
    assert_eq!(pool.schedd_pid(), pid);
    assert_eq!(pool.job_count(), 0);

    let trial = output.json();
    for workload in ["serial", "cluster"] {
        assert_eq!(
            result(&trial, "same", workload)["measurable"],
            false,
            "{trial:#}"
        );
    }
    let tried = result(&trial, "moved", "serial");
    assert_eq!(tried["measurable"], true);
    assert_eq!(tried["risk"], "none");

    pool.tune(&["apply", &moved, "--yes", "--restart"]).exits(0);
    let time_submits = |pool: &Pool| seconds(|| pool.submit_repeatedly(6, "log = job.log\nqueue"));
    let speedups = (0..15)
        .map(|_| time_submits(&untouched) / time_submits(&pool))
        .collect();
    assert_within(0.2, number(&tried["speedup"]), median(speedups), "speed-up");
}

fn slow_homes_and_dags_are_tried(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_slow_mount("home", SLOW_HOME)
        .start("DAGMAN_USER_LOG_SCAN_INTERVAL = 2");
    let home = pool.path_string("home");
    let arguments = [
        "trial",
        "shared-fs",
        "--log-dir",
        &home,
        "--duration",
        "1",
        "--json",
    ];
    let trial = pool.tune(&arguments).exits(0).json();
    // Only the older release has the job log cache.
    let speedup = number(&result(&trial, "shared-fs", "cluster")["speedup"]);
    assert_eq!(speedup > 4.0, release == OLD, "{trial:#}");
    assert_eq!(count_entries(&pool, "home"), 0);

    let trial = pool
        .tune(&["trial", "dagman", "--dag", "--duration", "1", "--json"])
        .exits(0)
        .json();
    assert!(
        number(&result(&trial, "dagman", "dag")["low"]) > 1.0,
        "{trial:#}"
    );
}

fn nothing_is_left_after_an_interruption_or_a_kill(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_tmpfs("memory", "1g")
        .with_tmpfs("small", "40m")
        .start("");
    let temporary = pool.public_dir("temporary");
    let trial_with_log_in = |dir: &str| {
        let setting = format!("JOB_QUEUE_LOG={}/log", pool.path_string(dir));
        let mut command = pool.command(BINARY);
        command
            .env("TMPDIR", &temporary)
            .args(["trial", "ephemeral", "--set", &setting]);
        command
    };
    trial_with_log_in("small")
        .run()
        .refuses(&["a full disk kills the real schedd"]);

    let assert_scratch_dirs_left = |count| {
        assert_eq!(count_entries(&pool, "temporary"), count);
        assert_eq!(count_entries(&pool, "memory"), count);
    };
    let end_a_trial_with = |signal| {
        let mut trial = trial_with_log_in("memory")
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        wait_until("both schedds", || count_throwaway_schedds(&pool) == 2);
        send_signal(trial.id().cast_signed(), signal);
        assert!(!trial.wait().unwrap().success());
        wait_until("them to be gone", || count_throwaway_schedds(&pool) == 0);
    };
    end_a_trial_with(Signal::SIGINT);
    assert_scratch_dirs_left(0);
    end_a_trial_with(Signal::SIGKILL);
    assert_scratch_dirs_left(1);

    // The next run that starts a throwaway schedd removes what the killed run left.
    pool.command(BINARY)
        .env("TMPDIR", &temporary)
        .args(["apply", "durable", "--dry-run"])
        .run()
        .exits(0);
    assert_scratch_dirs_left(0);
}

fn count_throwaway_schedds(pool: &Pool) -> usize {
    let found = pool
        .command("pgrep")
        .args(["-u", "nobody", "-r", "R,S,D", "-x", "condor_schedd"])
        .run();
    found.stdout.lines().count()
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

    for fatal in [
        "MAX_SHADOW_EXCEPTIONS = 'several'",
        "'SCHEDD.MAX_SHADOW_EXCEPTIONS' = 'several'",
        "MY_LIMIT = 'several'",
    ] {
        apply(fatal, "--yes")
            .refuses(&["throwaway schedd did not survive", "MAX_SHADOW_EXCEPTIONS"]);
    }
    let unread_edit = pool.write(
        "config.d/20-waiting.conf",
        "\nSCHEDD.MAX_SHADOW_EXCEPTIONS = several\n",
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
