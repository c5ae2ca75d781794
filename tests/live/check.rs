use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::pool::{OLD, Pool, lab};
use crate::support::{BINARY, Ran, finding, list};

on_both_releases!(
    debians_own_config_raises_no_warning,
    faults_of_the_host_are_found,
    the_running_value_is_shown_where_it_differs
);

/// With its paths moved into a folder of the test's, and made as the package would make them.
fn debians_own_config_raises_no_warning(release: &'static str) {
    let (pool, package) = (Pool::prepare(release), lab().join(release));
    for folder in [
        "work",
        "var/spool/condor",
        "var/log/condor",
        "var/lock/condor",
    ] {
        pool.folder(folder);
    }
    let shipped = fs::read_to_string(package.join("etc/condor/condor_config")).unwrap();
    let moved = shipped.replace("/etc/condor", package.join("etc/condor").to_str().unwrap());
    pool.write(
        "condor_config",
        &moved.replace(
            "LOCAL_DIR = /var",
            &format!("LOCAL_DIR = {}", pool.path("var").display()),
        ),
    );
    for options in [
        &[][..],
        &["--offline"],
        &["--offline", "--condor-version", &format!("{release}.1")],
    ] {
        let report = Ran::of(
            pool.command(BINARY)
                .env("CONDOR_IDS", "1.1")
                .args(["check", "--json"])
                .args(options),
        )
        .exits(0)
        .json();
        assert!(
            list(&report["findings"])
                .iter()
                .all(|finding| finding["severity"] == "info")
        );
    }
    let security = pool
        .tune(&["config", "SEC_DEFAULT_AUTHENTICATION", "--json"])
        .json();
    assert!(
        security["knobs"][0]["file"]
            .as_str()
            .unwrap()
            .contains("config.d/00-"),
        "{security:#}"
    );
}

fn faults_of_the_host_are_found(release: &'static str) {
    let pool = Pool::prepare(release).in_memory("memory", "8m").start("");
    pool.tune(&["check"]).exits(0);
    let check = |config: &str| {
        pool.write("config.d/20-new.conf", &format!("\n{config}\n"));
        pool.tune(&["check", "--json"]).exits(1).json()
    };
    let report = check("JOB_QUEUE_LOG = $(LOCAL_DIR)/memory/job_queue.log");
    for rule in ["queue-log-mismatch", "queue-storage"] {
        assert_eq!(
            (
                &finding(&report, rule)["severity"],
                &finding(&report, rule)["location"]["line"]
            ),
            (&"critical".into(), &2.into())
        );
    }
    fs::set_permissions(pool.folder("private"), fs::Permissions::from_mode(0o755)).unwrap();
    let report =
        check("HISTORY = $(LOCAL_DIR)/private/history\nEVENT_LOG = $(LOCAL_DIR)/missing/events");
    let summaries = report["findings"].to_string();
    assert!(
        summaries.contains("private cannot be written")
            && summaries.contains("missing does not exist"),
        "{summaries}"
    );

    pool.write("config.d/20-new.conf", "USERLOG_FILE_CACHE_MAX = 50\n");
    pool.tune(&["check"]).exits(i32::from(release != OLD));
    let upgraded = pool
        .tune(&["check", "--json", "--condor-version", "25.14.1"])
        .exits(1)
        .json();
    finding(&upgraded, "ignored-knob");
    assert_eq!(
        upgraded["findings"]
            .to_string()
            .contains("QUEUE_CLEAN_INTERVAL goes from 86400"),
        release == OLD
    );
}

fn the_running_value_is_shown_where_it_differs(release: &'static str) {
    let pool = Pool::running(release, "JOB_START_COUNT = 2");
    let file = pool.write(
        "config.d/20-new.conf",
        "# first\nSCHEDD.JOB_START_COUNT = 3\n",
    );
    let knob = pool
        .tune(&["config", "job_start_count", "--json"])
        .exits(0)
        .json()["knobs"][0]
        .take();
    assert_eq!(
        [
            &knob["value"],
            &knob["file"],
            &knob["default"],
            &knob["running"]["value"]
        ],
        ["3", &file, "1", "2"]
    );
    assert_eq!(
        (&knob["line"], &knob["overrode"][0]["line"]),
        (&2.into(), &1.into())
    );
    assert!(
        pool.tune(&["config", "JOB_START_COUNT"])
            .stdout
            .contains("running   2")
    );
    assert!(
        !pool
            .tune(&["config"])
            .exits(0)
            .stdout
            .replace("running: 2", "")
            .contains("running:")
    );
}
