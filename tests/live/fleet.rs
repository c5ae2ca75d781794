//! Pools with several schedds, and hosts with several configs.

use crate::support::pool::Pool;
use crate::support::screen::Screen;
use crate::support::{BINARY, Run, assert_metric_is, finding, list, metric, wait_for_json};

on_both_releases!(
    three_schedds_are_listed_and_one_is_opened_read_only,
    a_second_config_on_the_host_is_kept_apart
);

/// Every command runs on ap0, which has 170 jobs. ap1 is frozen, and ap2 is busy with submits.
fn three_schedds_are_listed_and_one_is_opened_read_only(release: &'static str) {
    let [first, frozen, busy] = Pool::fleet(release);
    let _frozen = frozen.freeze_schedd();
    first.submit("queue 170");

    assert_fleet_lists_all_three(&first, &busy);
    assert_remote_schedds_are_read_only(&first, &busy);

    // With `--pool`, no local config is needed.
    first
        .command(BINARY)
        .env("CONDOR_CONFIG", "/nonexistent")
        .args(["fleet", "--pool", &first.collector()])
        .run()
        .exits(0)
        .assert_stdout_has("ap2@test");

    let mut screen = Screen::open(first.command(BINARY).args(["--interval", "0.5"]));
    screen.press("8").shows("ap1@test +no answer");
    screen
        .press("/ap2\r\r")
        .shows("READ-ONLY")
        .shows("ap2@test");
    screen
        .press("5/spool\r")
        .shows(&format!(r"SPOOL = {}", busy.path_string("spool")));
    screen.press("b").shows(r"(?s)ap0@test.*live");
    assert_eq!(screen.press("q").ends(), 0);
}

/// Asserts that `fleet` lists the frozen schedd, then the busy one, and then the first.
fn assert_fleet_lists_all_three(first: &Pool, busy: &Pool) {
    let fleet = busy.under_submits("queue", || {
        wait_for_json(
            || first.tune(&["fleet", "--json"]).exits(0).json(),
            |fleet| fleet["schedds"][1]["metrics"]["fsync_rate"]["quality"] == "measured",
        )
    });
    let schedds = list(&fleet["schedds"]);
    let mut rows = Vec::new();
    for schedd in schedds {
        let name = schedd["name"].as_str().unwrap();
        let state = schedd["state"].as_str().unwrap();
        rows.push(format!("{name} {state}"));
    }
    assert_eq!(
        rows,
        ["ap1@test unresponsive", "ap2@test ok", "ap0@test ok"]
    );

    assert_eq!(
        schedds[0]["metrics"]["fsync_rate"]["quality"],
        "unavailable"
    );
    assert!(metric(&schedds[1], "fsync_rate") > 1.0);
    let version = schedds[1]["version"].as_str().unwrap();
    assert!(version.starts_with(busy.release));
    assert_metric_is(&schedds[2], "jobs_queued", 170.0);
}

/// Asserts that `--name` can look at another access point's schedd, but cannot change it.
fn assert_remote_schedds_are_read_only(first: &Pool, busy: &Pool) {
    let on = |name: &str, arguments: &[&str]| first.tune(&[&["--name", name], arguments].concat());

    let status = busy.under_submits("queue", || {
        on("ap2", &["status", "--window", "1", "--json"])
            .exits(0)
            .json()
    });
    assert!(metric(&status, "submit_rate") > 1.0);
    assert!(list(&status["storage"]).is_empty());
    assert_eq!(
        status["metrics"]["cpu"]["reason"],
        "it can be seen only on the schedd's host"
    );
    let spool = on("ap2@test", &["config", "SPOOL", "--json"])
        .exits(0)
        .json();
    assert_eq!(spool["knobs"][0]["value"], busy.path_string("spool"));
    on("ap1", &["status", "--window", "0.1"]).exits(1);

    on("ap2", &["apply", "durable", "--yes"]).refuses(&["read-only"]);
    on("ap2", &["record", "x", "--probe-every", "1"]).refuses(&["Leave out --probe-every"]);
    on("ap2@tset", &["status"]).refuses(&["Did you mean ap2@test?"]);

    let advice = on("ap2", &["advise", "--window", "0.5", "--json"]).json();
    finding(&advice, "other-host");

    on("ap2", &["record", "remote.jsonl", "--duration", "0.5"]).exits(0);
    let replayed = first
        .tune(&["--replay", "remote.jsonl", "status", "--json"])
        .json();
    assert_eq!(replayed["schedd"]["name"], "ap2@test");
}

/// The host has a second config with a master of its own, as with an HTCondor-CE. Both use the same
/// state directory.
fn a_second_config_on_the_host_is_kept_apart(release: &'static str) {
    let batch = Pool::running(release, "");
    let ce = Pool::running(release, "");
    ce.submit("queue 2");
    let ce_config = ce.path_string("condor_config");
    let batch_pid = batch.schedd_pid();
    let on_ce = |arguments: &[&str]| batch.tune(&[&["--config", &ce_config], arguments].concat());

    batch.tune(&["apply", "durable", "--yes"]).exits(0);
    let setting = format!("JOB_QUEUE_LOG={}/log", ce.daemon_dir("fast"));
    on_ce(&[
        "apply",
        "fast-queue-disk",
        "--set",
        &setting,
        "--yes",
        "--restart",
    ])
    .exits(0);
    let status = on_ce(&["status", "--window", "0.2", "--json"]).json();
    assert_eq!(status["schedd"]["pid"], ce.schedd_pid().unwrap());
    on_ce(&["verify"]).exits(0);
    on_ce(&["check"]).exits(0);
    on_ce(&["fleet"]).exits(0);
    on_ce(&["probe", "submit", "--count", "1"]).exits(0);
    on_ce(&[
        "trial",
        "ephemeral",
        "--workload",
        "serial",
        "--duration",
        "0.1",
    ])
    .exits(0);

    // Each rollback undoes only the change to its own config.
    batch
        .tune(&["rollback", "--yes", "--accept", "events"])
        .exits(0);
    assert!(ce.open_queue_log().ends_with("fast/log"));
    on_ce(&["rollback", "--yes", "--restart"]).exits(0);
    assert_eq!(batch.schedd_pid(), batch_pid);
    assert_eq!(batch.job_count(), 0);
}
