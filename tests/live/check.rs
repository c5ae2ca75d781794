//! The commands `check` and `config`, beside a real HTCondor install.

use std::fs;

use crate::support::pool::{OLD, Pool, lab};
use crate::support::{
    BINARY, Run, assert_contains, assert_lacks, assert_mentions, assert_only_notes, finding,
    set_mode,
};

on_both_releases!(
    debians_own_config_raises_no_warning,
    faults_of_the_host_are_found,
    the_running_value_is_shown_where_it_differs
);

/// Checks the config that Debian ships. Its paths are moved into the pool's directory, and made as
/// the package would make them.
fn debians_own_config_raises_no_warning(release: &'static str) {
    let pool = Pool::prepare(release);
    for dir in [
        "work",
        "var/spool/condor",
        "var/log/condor",
        "var/lock/condor",
    ] {
        pool.public_dir(dir);
    }
    let package = lab().join(release);
    let shipped = fs::read_to_string(package.join("etc/condor/condor_config")).unwrap();
    let moved = shipped
        .replace("/etc/condor", package.join("etc/condor").to_str().unwrap())
        .replace(
            "LOCAL_DIR = /var",
            &format!("LOCAL_DIR = {}", pool.path_string("var")),
        );
    pool.write("condor_config", &moved);

    let version = format!("{release}.1");
    for options in [
        &[][..],
        &["--offline"],
        &["--offline", "--condor-version", &version],
    ] {
        let report = pool
            .command(BINARY)
            .env("CONDOR_IDS", "1.1")
            .args(["check", "--json"])
            .args(options)
            .run()
            .exits(0)
            .json();
        assert_only_notes(&report);
    }

    let package = package.to_str().unwrap();
    let checkout = ["check", "--json", "--root", package];
    assert_only_notes(&pool.tune(&checkout).exits(0).json());

    let security = pool
        .tune(&["config", "SEC_DEFAULT_AUTHENTICATION", "--json"])
        .json();
    let file = security["knobs"][0]["file"].as_str().unwrap();
    assert!(file.contains("config.d/00-"), "{security:#}");
}

fn faults_of_the_host_are_found(release: &'static str) {
    let pool = Pool::prepare(release).with_tmpfs("memory", "8m").start("");
    pool.tune(&["check"]).exits(0);
    let check_with = |config: &str| {
        pool.write("config.d/20-new.conf", &format!("\n{config}\n"));
        pool.tune(&["check", "--json"]).exits(1).json()
    };

    let report = check_with("JOB_QUEUE_LOG = $(LOCAL_DIR)/memory/job_queue.log");
    for rule in ["queue-log-mismatch", "queue-storage"] {
        let found = finding(&report, rule);
        assert_eq!(found["severity"], "critical");
        assert_eq!(found["location"]["line"], 2);
    }

    set_mode(pool.public_dir("private"), 0o755);
    let report = check_with(
        "HISTORY = $(LOCAL_DIR)/private/history\nEVENT_LOG = $(LOCAL_DIR)/missing/events",
    );
    assert_mentions(&report["findings"], "private cannot be written");
    assert_mentions(&report["findings"], "missing does not exist");

    // Only the older release reads this knob, so an upgrade would make it a finding.
    pool.write("config.d/20-new.conf", "USERLOG_FILE_CACHE_MAX = 50\n");
    let checked = pool.tune(&["check"]);
    if release == OLD {
        checked.exits(0);
    } else {
        checked.exits(1);
    }
    let upgraded = pool
        .tune(&["check", "--json", "--condor-version", "25.14.1"])
        .exits(1)
        .json();
    finding(&upgraded, "ignored-knob");
    let names_a_new_default = upgraded["findings"]
        .to_string()
        .contains("QUEUE_CLEAN_INTERVAL goes from 86400");
    assert_eq!(names_a_new_default, release == OLD);
    if release == OLD {
        let findings = upgraded["findings"].to_string();
        assert_contains(&findings, "condor_upgrade_check");
        assert_contains(&findings, "write `QUEUE_CLEAN_INTERVAL = 86400`");
        assert_lacks(&findings, "`SUBMIT_SEND_RESCHEDULE = true`");
    }
}

fn the_running_value_is_shown_where_it_differs(release: &'static str) {
    let pool = Pool::running(release, "JOB_START_COUNT = 2");
    let file = pool.write(
        "config.d/20-new.conf",
        "# first\nSCHEDD.JOB_START_COUNT = 3\n",
    );
    let report = pool
        .tune(&["config", "job_start_count", "--json"])
        .exits(0)
        .json();
    let knob = &report["knobs"][0];
    assert_eq!(knob["value"], "3");
    assert_eq!(knob["file"], file);
    assert_eq!(knob["default"], "1");
    assert_eq!(knob["running"]["value"], "2");
    assert_eq!(knob["line"], 2);
    assert_eq!(knob["overrode"][0]["line"], 1);

    pool.tune(&["config", "JOB_START_COUNT"])
        .assert_stdout_has("running   2");
    let all_knobs = pool.tune(&["config"]).exits(0).stdout;
    let other_knobs = all_knobs.replace("running: 2", "");
    assert_lacks(&other_knobs, "running:");
}
