//! Throwaway schedds: `trial`, and the boot check of `apply`.

use std::fs;
use std::net::TcpListener;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use crate::support::pool::{Pool, SLOW_DISK, SLOW_HOME};
use crate::support::{BINARY, Ran, contents, list, median, seconds, wait_until};

on_both_releases!(
    the_gain_is_what_the_real_schedd_then_shows,
    slow_homes_and_dags_are_tried,
    nothing_is_left_after_an_interruption_or_a_kill,
    a_fatal_extra_never_reaches_the_real_schedd,
);

fn result<'a>(trial: &'a Value, profile: &str, workload: &str) -> &'a Value {
    list(&trial["results"])
        .iter()
        .find(|result| result["profile"] == profile && result["workload"] == workload)
        .unwrap()
}

fn the_gain_is_what_the_real_schedd_then_shows(release: &'static str) {
    let [pool, untouched] =
        [(); 2].map(|()| Pool::prepare(release).slow("spool", SLOW_DISK).start(""));
    let profile = |name: &str, knobs: &str| {
        pool.write(
            name,
            &format!("format = 1\nname = '{name}'\n[knobs]\n{knobs}\n"),
        )
    };
    let (same, moved) = (
        profile("same", ""),
        profile(
            "moved",
            &format!("JOB_QUEUE_LOG = '{}/log'", pool.daemons_folder("fast")),
        ),
    );
    let (spool, pid) = (contents(&pool.path("spool")), pool.schedd_pid());
    let ran = pool.tune(&["trial", &same, &moved, "--json"]).exits(0);
    assert!(ran.stderr.starts_with("This adds load"));
    let trial = ran.json();
    assert_eq!(
        (
            contents(&pool.path("spool")).len(),
            pool.schedd_pid(),
            pool.job_ids().len()
        ),
        (spool.len(), pid, 0)
    );
    for workload in ["serial", "cluster"] {
        assert_eq!(
            result(&trial, "same", workload)["measurable"],
            false,
            "{trial:#}"
        );
    }

    pool.tune(&["apply", &moved, "--yes", "--restart"]).exits(0);
    let time = |pool: &Pool| seconds(|| (0..6).for_each(|_| pool.submit("log = job.log\nqueue")));
    let real = median((0..15).map(|_| time(&untouched) / time(&pool)).collect());
    let tried = result(&trial, "moved", "serial");
    println!("tried {}, real {real:.2}", tried["speedup"]);
    assert!(
        (tried["speedup"].as_f64().unwrap() / real - 1.0).abs() < 0.2,
        "{tried} against {real}"
    );
    assert_eq!(
        (&tried["measurable"], &tried["risk"]),
        (&true.into(), &"none".into())
    );
}

fn slow_homes_and_dags_are_tried(release: &'static str) {
    let pool = Pool::prepare(release)
        .slow("home", SLOW_HOME)
        .start("DAGMAN_USER_LOG_SCAN_INTERVAL = 2");
    let home = pool.path("home").display().to_string();
    let trial = pool
        .tune(&[
            "trial",
            "shared-fs",
            "--log-dir",
            &home,
            "--duration",
            "1",
            "--json",
        ])
        .exits(0)
        .json();
    let gain = result(&trial, "shared-fs", "cluster")["speedup"]
        .as_f64()
        .unwrap();
    assert_eq!(
        gain > 4.0,
        release == crate::support::pool::OLD,
        "{trial:#}"
    );
    assert!(contents(&pool.path("home")).is_empty());

    let trial = pool
        .tune(&["trial", "dagman", "--dag", "--duration", "1", "--json"])
        .exits(0)
        .json();
    assert!(
        result(&trial, "dagman", "dag")["low"].as_f64() > Some(1.0),
        "{trial:#}"
    );
}

fn nothing_is_left_after_an_interruption_or_a_kill(release: &'static str) {
    let pool = Pool::prepare(release)
        .in_memory("memory", "1g")
        .in_memory("small", "40m")
        .start("");
    let temporary = pool.folder("temporary");
    let trial = |folder: &str| {
        let mut command = pool.command(BINARY);
        command
            .env("TMPDIR", &temporary)
            .args(["trial", "ephemeral", "--set"])
            .arg(format!("JOB_QUEUE_LOG={}/log", pool.path(folder).display()));
        command
    };
    Ran::of(&mut trial("small")).refuses(&["a full disk kills the real schedd"]);
    let left = || ["temporary", "memory"].map(|name| contents(&pool.path(name)).len());
    let throwaways = || {
        Ran::of(
            pool.command("pgrep")
                .args(["-u", "nobody", "-r", "R,S,D", "-x", "condor_schedd"]),
        )
        .stdout
        .lines()
        .count()
    };
    for (signal, expected) in [(Signal::SIGINT, [0, 0]), (Signal::SIGKILL, [1, 1])] {
        let mut running = trial("memory").stderr(Stdio::null()).spawn().unwrap();
        wait_until("both schedds", || throwaways() == 2);
        kill(Pid::from_raw(running.id() as i32), signal).unwrap();
        assert!(!running.wait().unwrap().success());
        wait_until("them to be gone", || throwaways() == 0);
        assert_eq!(left(), expected);
    }
    Ran::of(
        pool.command(BINARY)
            .env("TMPDIR", &temporary)
            .args(["apply", "durable", "--dry-run"]),
    )
    .exits(0);
    assert_eq!(left(), [0, 0]);
}

fn a_fatal_extra_never_reaches_the_real_schedd(release: &'static str) {
    let pool = Pool::running(release, "MY_LIMIT = 3\nMAX_SHADOW_EXCEPTIONS = $(MY_LIMIT)");
    let (before, pid) = (pool.config_folder(), pool.schedd_pid());
    let apply = |extra: &str, option| {
        pool.tune(&[
            "apply",
            &pool.write(
                "extra.toml",
                &format!("format = 1\nname = 'x'\n[extra]\n{extra}\n"),
            ),
            option,
        ])
    };
    for fatal in [
        "MAX_SHADOW_EXCEPTIONS = 'several'",
        "'SCHEDD.MAX_SHADOW_EXCEPTIONS' = 'several'",
        "MY_LIMIT = 'several'",
    ] {
        apply(fatal, "--yes")
            .refuses(&["throwaway schedd did not survive", "MAX_SHADOW_EXCEPTIONS"]);
    }
    let waiting = pool.write(
        "config.d/20-waiting.conf",
        "\nSCHEDD.MAX_SHADOW_EXCEPTIONS = several\n",
    );
    pool.tune(&["apply", "durable", "--yes"])
        .refuses(&["20-waiting.conf:2", "died on this line"]);
    fs::remove_file(waiting).unwrap();
    assert_eq!((pool.config_folder(), pool.schedd_pid()), (before, pid));

    let (host, file) = (
        TcpListener::bind("127.0.0.1:0").unwrap(),
        pool.folder("open") + "/audit",
    );
    host.set_nonblocking(true).unwrap();
    let outward = apply(
        &format!(
            "FLOCK_TO = '{}'\nSCHEDD_AUDIT_LOG = '{file}'",
            host.local_addr().unwrap()
        ),
        "--dry-run",
    )
    .exits(0);
    assert!(
        [
            "FLOCK_TO was not checked",
            "SCHEDD_AUDIT_LOG was not checked"
        ]
        .iter()
        .all(|note| outward.stdout.contains(note))
    );
    assert!(host.accept().is_err() && contents(&pool.path("open")).is_empty());

    apply(
        "MAX_SHADOW_EXCEPTIONS = 7\n'SHADOW.MY_MACRO' = 'x'",
        "--yes",
    )
    .exits(0);
    assert_eq!(
        (
            pool.running_value("MAX_SHADOW_EXCEPTIONS"),
            pool.schedd_pid()
        ),
        ("7".to_owned(), pid)
    );
    pool.tune(&["verify"]).exits(0);
}
