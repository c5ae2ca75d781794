//! Changes that go through.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::pool::Pool;
use crate::support::screen::Screen;
use crate::support::{BINARY, list};

on_both_releases!(
    a_fresh_schedd_starts_with_each_export,
    every_preset_applies_once_and_keeps_the_others,
    unset_replace_and_rollback_to_an_id,
    a_terminal_is_asked_first,
    a_frozen_schedd_leaves_the_change_unconfirmed,
    a_config_that_runs_commands_can_be_changed,
    a_named_schedd_is_changed_alone,
);

const MOVE_NOTHING: [&str; 6] = [
    "durable",
    "balanced",
    "high-throughput",
    "shared-fs",
    "dagman",
    "ephemeral",
];

fn a_fresh_schedd_starts_with_each_export(release: &'static str) {
    for preset in MOVE_NOTHING.into_iter().chain(["fast-queue-disk"]) {
        let pool = Pool::prepare(release);
        pool.folder("work");
        let queue_log = format!("JOB_QUEUE_LOG={}/job_queue.log", pool.folder("fast"));
        let version = format!("{release}.1");
        let mut arguments = vec!["export", preset, "--condor-version", &version];
        arguments.extend(
            ["--set", &queue_log]
                .into_iter()
                .filter(|_| preset == "fast-queue-disk"),
        );
        let snippet = pool.tune(&arguments).exits(0).stdout;
        let knobs = pool.tune(&[&arguments[..], &["--json"]].concat()).json()["knobs"].take();

        let pool = pool.start(&snippet);
        pool.submit("log = job.log\nqueue");
        for (knob, value) in knobs.as_object().unwrap() {
            assert_eq!(pool.running_value(knob), *value, "{preset}: {knob}");
        }
        assert_eq!(
            pool.path("fast/job_queue.log").exists(),
            preset == "fast-queue-disk"
        );
        pool.tune(&["check"]).exits(0);
    }
}

fn every_preset_applies_once_and_keeps_the_others(release: &'static str) {
    let pool = Pool::running(release, "MY_MACRO = 1");
    pool.submit("queue 3");
    let (before, pid) = (pool.config_folder(), pool.schedd_pid());
    for (applied, preset) in (1..).zip(MOVE_NOTHING) {
        let apply = || {
            pool.tune(&[
                "apply",
                preset,
                "--yes",
                "--accept",
                "recent-jobs",
                "--json",
            ])
            .exits(0)
            .json()
        };
        assert_eq!(apply()["outcome"], "confirmed");
        let (folder, reconfigured) = (
            pool.config_folder(),
            pool.ad()["DCCommand_DC_RECONFIG_FULL"].take(),
        );
        assert_eq!(apply()["outcome"], "unchanged");
        assert_eq!(
            (
                pool.config_folder(),
                pool.ad()["DCCommand_DC_RECONFIG_FULL"].take()
            ),
            (folder, reconfigured)
        );
        assert_eq!(
            list(&pool.tune(&["history", "--json"]).json()["changes"]).len(),
            applied
        );
    }
    for (knob, value) in [
        ("MAX_JOB_QUEUE_LOG_ROTATIONS", "2"),
        ("SCHEDD_QUERY_WORKERS", "16"),
        ("DAGMAN_USER_LOG_SCAN_INTERVAL", "1"),
        ("CONDOR_FSYNC", "false"),
    ] {
        assert_eq!(pool.running_value(knob), value);
    }
    assert_eq!(pool.config_folder().len(), before.len() + 1);
    let mode = |name| fs::metadata(pool.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(
        (mode("config.d/zz-condor-tune.conf"), mode("state")),
        (0o644, 0o700)
    );

    pool.tune(&["rollback", "1", "--yes"]).exits(0);
    assert_eq!(
        (
            pool.config_folder(),
            pool.schedd_pid(),
            pool.jobs(&["ProcId"]).len()
        ),
        (before, pid, 3)
    );
}

fn unset_replace_and_rollback_to_an_id(release: &'static str) {
    let pool = Pool::running(release, "");
    pool.tune(&["rollback", "--yes"])
        .refuses(&["nothing to roll back"]);
    pool.tune(&["apply", "durable", "--yes", "--set", "job_start_count=4"])
        .exits(0);
    let durable = pool.config_folder();
    // Going back to the release's default gives up the synced job logs too.
    for loosening in [
        &["apply", "balanced"][..],
        &["apply", "dagman", "--replace"],
        &["apply", "dagman", "--unset", "enable_userlog_fsync"],
        &["rollback"],
    ] {
        pool.tune(&[loosening, &["--yes"]].concat())
            .refuses(&["--accept events"]);
    }
    pool.tune(&["apply", "ephemeral", "--yes", "--accept", "events"])
        .refuses(&["--accept recent-jobs"]);
    assert_eq!(
        pool.tune(&["apply", "ephemeral", "--dry-run", "--json"])
            .exits(0)
            .json()["risk"],
        "recent-jobs"
    );
    assert_eq!(pool.config_folder(), durable);

    pool.tune(&["apply", "dagman", "--unset", "JOB_START_COUNT", "--yes"])
        .exits(0);
    assert_eq!(
        [
            pool.running_value("JOB_START_COUNT"),
            pool.running_value("EVENT_LOG_FSYNC")
        ],
        ["1", "true"]
    );
    pool.tune(&[
        "apply",
        "dagman",
        "--replace",
        "--yes",
        "--accept",
        "events",
    ])
    .exits(0);
    assert_eq!(pool.running_value("ENABLE_USERLOG_FSYNC"), "false");
    pool.tune(&["rollback", "9", "--yes"])
        .refuses(&["no change 9"]);
    pool.tune(&["rollback", "2", "--yes"]).exits(0);
    assert_eq!(
        (pool.config_folder(), pool.running_value("JOB_START_COUNT")),
        (durable, "4".to_owned())
    );
}

fn a_terminal_is_asked_first(release: &'static str) {
    let pool = Pool::running(release, "");
    let before = pool.config_folder();
    pool.tune(&["apply", "durable"]).refuses(&["--yes"]);
    let ask = || Screen::open(pool.command(BINARY).args(["apply", "durable"]));
    assert_eq!(
        ask()
            .shows(r"\+ ENABLE_USERLOG_FSYNC = true")
            .shows("Go ahead")
            .press("\r")
            .ends(),
        2
    );
    assert_eq!(pool.config_folder(), before);

    let mut overtaken = ask();
    overtaken.shows("Go ahead");
    pool.tune(&["apply", "dagman", "--yes"]).exits(0);
    assert_eq!(
        overtaken
            .press("y\r")
            .shows("changed while the plan was shown")
            .ends(),
        2
    );
    assert_eq!(ask().shows("Go ahead").press("y\r").ends(), 0);
    assert_eq!(pool.running_value("ENABLE_USERLOG_FSYNC"), "true");
}

fn a_frozen_schedd_leaves_the_change_unconfirmed(release: &'static str) {
    let pool = Pool::running(release, "");
    let frozen = pool.freeze_schedd();
    assert_eq!(
        pool.tune(&["apply", "durable", "--yes", "--json"])
            .exits(3)
            .json()["outcome"],
        "unconfirmed"
    );
    drop(frozen);
    assert_eq!(pool.running_value("ENABLE_USERLOG_FSYNC"), "false");
    pool.tune(&["apply", "durable", "--yes"]).exits(0);
    assert_eq!(pool.running_value("ENABLE_USERLOG_FSYNC"), "true");
}

fn a_config_that_runs_commands_can_be_changed(release: &'static str) {
    let pool = Pool::running(release, "include command : /bin/echo JOB_START_COUNT = 5");
    let knob = |options: &[&str]| {
        pool.tune(&[&["config", "JOB_START_COUNT", "--json"], options].concat())
            .exits(0)
            .json()["knobs"][0]
            .take()
    };
    assert_eq!(
        (&knob(&[])["value"], &knob(&["--offline"])["resolved"]),
        (&"5".into(), &false.into())
    );
    pool.tune(&["apply", "dagman", "--yes", "--set", "JOB_START_COUNT=6"])
        .exits(0);
    assert_eq!(pool.running_value("JOB_START_COUNT"), "6");
}

fn a_named_schedd_is_changed_alone(release: &'static str) {
    let pool = Pool::with_a_second_schedd(release);
    pool.tune(&[
        "--local-name",
        "second",
        "apply",
        "high-throughput",
        "--yes",
    ])
    .exits(0);
    pool.condor("condor_reconfig", &["-schedd"]).exits(0);
    let running = |options: &[&str]| {
        pool.tune(&[&["config", "SCHEDD_QUERY_WORKERS", "--json"], options].concat())
            .json()["knobs"][0]["running"]["value"]
            .take()
    };
    assert_eq!(
        (running(&["--local-name", "second"]), running(&[])),
        ("16".into(), "8".into())
    );

    pool.tune(&["apply", "dagman", "--yes", "--replace"])
        .exits(0);
    assert!(
        fs::read_to_string(pool.path("config.d/zz-condor-tune.conf"))
            .unwrap()
            .contains("SECOND.SCHEDD_QUERY_WORKERS = 16")
    );
    pool.tune(&["apply", "dagman", "--yes", "--set", "MAX_JOBS_RUNNING=10"])
        .refuses(&["MAX_JOBS_RUNNING for SECOND"]);
    pool.tune(&["--local-name", "sceond", "apply", "dagman", "--yes"])
        .refuses(&["NAME.SCHEDD_ADDRESS_FILE"]);

    // This is where the first one's log is already, but the second would follow it there.
    let same = format!(
        "JOB_QUEUE_LOG={}",
        pool.path("spool/job_queue.log").display()
    );
    pool.tune(&["apply", "fast-queue-disk", "--yes", "--set", &same])
        .refuses(&["for SECOND, JOB_QUEUE_LOG would change"]);
}
