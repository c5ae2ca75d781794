//! Changes that `apply` and `rollback` carry out.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::pool::{MANAGED_FILE, Pool};
use crate::support::screen::Screen;
use crate::support::{BINARY, assert_contains, list};

on_both_releases!(
    a_fresh_schedd_starts_with_each_export,
    every_preset_applies_once_and_keeps_the_others,
    unset_replace_and_rollback_to_an_id,
    the_command_that_a_rollback_prints_undoes_it,
    a_terminal_is_asked_first,
    a_frozen_schedd_leaves_the_change_unconfirmed,
    a_config_that_runs_commands_can_be_changed,
    a_named_schedd_is_changed_alone,
);

const PRESETS_THAT_MOVE_NOTHING: [&str; 6] = [
    "durable",
    "balanced",
    "high-throughput",
    "shared-fs",
    "dagman",
    "ephemeral",
];

fn a_fresh_schedd_starts_with_each_export(release: &'static str) {
    for preset in PRESETS_THAT_MOVE_NOTHING
        .into_iter()
        .chain(["fast-queue-disk"])
    {
        let moves_the_log = preset == "fast-queue-disk";
        let pool = Pool::prepare(release);
        pool.public_dir("work");
        let queue_log = format!("JOB_QUEUE_LOG={}/job_queue.log", pool.public_dir("fast"));
        let version = format!("{release}.1");
        let mut arguments = vec!["export", preset, "--condor-version", &version];
        if moves_the_log {
            arguments.extend(["--set", &queue_log]);
        }
        let snippet = pool.tune(&arguments).exits(0).stdout;
        arguments.push("--json");
        let export = pool.tune(&arguments).json();

        let pool = pool.start(&snippet);
        pool.submit("log = job.log\nqueue");
        for (knob, value) in export["knobs"].as_object().unwrap() {
            assert_eq!(pool.running_value(knob), *value, "{preset}: {knob}");
        }
        assert_eq!(pool.path("fast/job_queue.log").exists(), moves_the_log);
        pool.tune(&["check"]).exits(0);
    }
}

/// Applies each preset twice. The second time must write nothing, and send no reconfig.
fn every_preset_applies_once_and_keeps_the_others(release: &'static str) {
    let pool = Pool::running(release, "MY_MACRO = 1");
    pool.submit("queue 3");
    let before = pool.config_files();
    let pid = pool.schedd_pid();
    let reconfig_count = || pool.ad()["DCCommand_DC_RECONFIG_FULL"].take();

    for (applied, preset) in (1..).zip(PRESETS_THAT_MOVE_NOTHING) {
        let arguments = [
            "apply",
            preset,
            "--yes",
            "--accept",
            "recent-jobs",
            "--json",
        ];
        let apply = || pool.tune(&arguments).exits(0).json();
        assert_eq!(apply()["outcome"], "confirmed");
        let files = pool.config_files();
        let reconfigs = reconfig_count();

        assert_eq!(apply()["outcome"], "unchanged");
        assert_eq!(pool.config_files(), files);
        assert_eq!(reconfig_count(), reconfigs);
        let history = pool.tune(&["history", "--json"]).json();
        assert_eq!(list(&history["changes"]).len(), applied);
    }

    assert_eq!(pool.running_value("MAX_JOB_QUEUE_LOG_ROTATIONS"), "2");
    assert_eq!(pool.running_value("SCHEDD_QUERY_WORKERS"), "16");
    assert_eq!(pool.running_value("DAGMAN_USER_LOG_SCAN_INTERVAL"), "1");
    assert_eq!(pool.running_value("CONDOR_FSYNC"), "false");
    assert_eq!(pool.config_files().len(), before.len() + 1);
    let mode = |name| fs::metadata(pool.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(MANAGED_FILE), 0o644);
    assert_eq!(mode("state"), 0o700);

    pool.tune(&["rollback", "1", "--yes"]).exits(0);
    assert_eq!(pool.config_files(), before);
    assert_eq!(pool.schedd_pid(), pid);
    assert_eq!(pool.jobs(&["ProcId"]).len(), 3);
}

fn unset_replace_and_rollback_to_an_id(release: &'static str) {
    let pool = Pool::running(release, "");
    pool.tune(&["rollback", "--yes"])
        .refuses(&["nothing to roll back"]);
    pool.tune(&["apply", "durable", "--yes", "--set", "job_start_count=4"])
        .exits(0);
    let durable = pool.config_files();

    // Going back to the release's default gives up the synced job logs too.
    for riskier in [
        &["apply", "balanced"][..],
        &["apply", "dagman", "--replace"],
        &["apply", "dagman", "--unset", "enable_userlog_fsync"],
        &["rollback"],
    ] {
        pool.tune(&[riskier, &["--yes"]].concat())
            .refuses(&["--accept events"]);
    }
    pool.tune(&["apply", "ephemeral", "--yes", "--accept", "events"])
        .refuses(&["--accept recent-jobs"]);
    let plan = pool
        .tune(&["apply", "ephemeral", "--dry-run", "--json"])
        .exits(0)
        .json();
    assert_eq!(plan["risk"], "recent-jobs");
    assert_eq!(pool.config_files(), durable);

    pool.tune(&["apply", "dagman", "--unset", "JOB_START_COUNT", "--yes"])
        .exits(0);
    assert_eq!(pool.running_value("JOB_START_COUNT"), "1");
    assert_eq!(pool.running_value("EVENT_LOG_FSYNC"), "true");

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
    assert_eq!(pool.config_files(), durable);
    assert_eq!(pool.running_value("JOB_START_COUNT"), "4");
}

fn a_terminal_is_asked_first(release: &'static str) {
    let pool = Pool::running(release, "");
    let before = pool.config_files();
    pool.tune(&["apply", "durable"]).refuses(&["--yes"]);
    let apply_in_a_terminal = || Screen::open(pool.command(BINARY).args(["apply", "durable"]));

    // Enter alone means no.
    let status = apply_in_a_terminal()
        .shows(r"\+ ENABLE_USERLOG_FSYNC = true")
        .shows("Go ahead")
        .press("\r")
        .ends();
    assert_eq!(status, 2);
    assert_eq!(pool.config_files(), before);

    // Another change is made while the question waits.
    let mut overtaken = apply_in_a_terminal();
    overtaken.shows("Go ahead");
    pool.tune(&["apply", "dagman", "--yes"]).exits(0);
    overtaken
        .press("y\r")
        .shows("changed while the plan was shown");
    assert_eq!(overtaken.ends(), 2);

    let status = apply_in_a_terminal().shows("Go ahead").press("y\r").ends();
    assert_eq!(status, 0);
    assert_eq!(pool.running_value("ENABLE_USERLOG_FSYNC"), "true");
}

fn a_frozen_schedd_leaves_the_change_unconfirmed(release: &'static str) {
    let pool = Pool::running(release, "");
    let frozen = pool.freeze_schedd();
    let applied = pool
        .tune(&["apply", "durable", "--yes", "--json"])
        .exits(3)
        .json();
    assert_eq!(applied["outcome"], "unconfirmed");

    drop(frozen);
    assert_eq!(pool.running_value("ENABLE_USERLOG_FSYNC"), "false");
    pool.tune(&["apply", "durable", "--yes"]).exits(0);
    assert_eq!(pool.running_value("ENABLE_USERLOG_FSYNC"), "true");
}

fn a_config_that_runs_commands_can_be_changed(release: &'static str) {
    let pool = Pool::running(release, "include command : /bin/echo JOB_START_COUNT = 5");
    let knob = |options: &[&str]| {
        let arguments = [&["config", "JOB_START_COUNT", "--json"], options].concat();
        pool.tune(&arguments).exits(0).json()["knobs"][0].take()
    };
    assert_eq!(knob(&[])["value"], "5");
    assert_eq!(knob(&["--offline"])["resolved"], false);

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
    pool.reconfig();
    let running_workers = |options: &[&str]| {
        let arguments = [&["config", "SCHEDD_QUERY_WORKERS", "--json"], options].concat();
        pool.tune(&arguments).json()["knobs"][0]["running"]["value"].take()
    };
    assert_eq!(running_workers(&["--local-name", "second"]), "16");
    assert_eq!(running_workers(&[]), "8");

    pool.tune(&["apply", "dagman", "--yes", "--replace"])
        .exits(0);
    assert_contains(&pool.read(MANAGED_FILE), "SECOND.SCHEDD_QUERY_WORKERS = 16");
    pool.tune(&["apply", "dagman", "--yes", "--set", "MAX_JOBS_RUNNING=10"])
        .refuses(&["MAX_JOBS_RUNNING for SECOND"]);
    pool.tune(&["--local-name", "sceond", "apply", "dagman", "--yes"])
        .refuses(&["NAME.SCHEDD_ADDRESS_FILE"]);

    // The first schedd's line is no drift for the second, which has its own.
    let workers = "SCHEDD_QUERY_WORKERS=5";
    pool.tune(&["apply", "dagman", "--yes", "--set", workers])
        .exits(0);
    pool.tune(&["verify"]).exits(0);
    let verified = pool.tune(&["--local-name", "second", "verify", "--json"]);
    assert_contains(&verified.stdout, "SECOND.SCHEDD_QUERY_WORKERS");
    assert!(!verified.stdout.contains("drifted"), "{}", verified.stdout);

    // The first schedd's log is here already, but the second schedd would follow it there.
    let same = format!("JOB_QUEUE_LOG={}", pool.path_string("spool/job_queue.log"));
    pool.tune(&["apply", "fast-queue-disk", "--yes", "--set", &same])
        .refuses(&["for SECOND, JOB_QUEUE_LOG would change"]);
}

fn the_command_that_a_rollback_prints_undoes_it(release: &'static str) {
    let pool = Pool::running(release, "");
    pool.tune(&["apply", "durable", "--yes"]).exits(0);
    let applied = pool.config_files();
    // HTCondor's defaults do not sync job logs, so the way back has a risk to accept.
    let rolled_back = pool
        .tune(&["rollback", "--yes", "--accept", "events"])
        .exits(0);
    rolled_back.assert_stdout_has("`condor-tune rollback 2` undoes it");

    pool.tune(&["rollback", "2", "--yes"]).exits(0);
    assert_eq!(pool.config_files(), applied);
}
