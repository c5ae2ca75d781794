//! Pools with several schedds, and hosts with several configs.

use crate::support::pool::Pool;
use crate::support::screen::Screen;
use crate::support::{BINARY, Ran, finding, list, metric, wait_for};

on_both_releases!(
    three_schedds_are_listed_and_one_is_opened_read_only,
    a_second_config_on_the_host_is_kept_apart
);

fn three_schedds_are_listed_and_one_is_opened_read_only(release: &'static str) {
    let [first, frozen, busy] = Pool::fleet(release);
    let _frozen = frozen.freeze_schedd();
    first.submit("queue 170");
    let fleet = busy.under_submits("queue", || {
        wait_for(|| {
            let fleet = first.tune(&["fleet", "--json"]).exits(0).json();
            let is_measured = fleet["schedds"][1]["metrics"]["fsync_rate"]["quality"] == "measured";
            is_measured
                .then(|| fleet.clone())
                .ok_or_else(|| format!("{fleet:#}"))
        })
    });
    let rows = list(&fleet["schedds"]).iter().map(|schedd| {
        format!(
            "{} {}",
            schedd["name"].as_str().unwrap(),
            schedd["state"].as_str().unwrap()
        )
    });
    assert_eq!(
        rows.collect::<Vec<_>>(),
        ["ap1@test unresponsive", "ap2@test ok", "ap0@test ok"]
    );
    assert!(
        metric(&fleet["schedds"][1], "fsync_rate") > 1.0
            && fleet["schedds"][1]["version"]
                .as_str()
                .unwrap()
                .starts_with(release)
    );
    assert_eq!(metric(&fleet["schedds"][2], "jobs_queued"), 170.0);
    assert_eq!(
        fleet["schedds"][0]["metrics"]["fsync_rate"]["quality"],
        "unavailable"
    );

    let status = busy.under_submits("queue", || {
        first
            .tune(&["--name", "ap2", "status", "--window", "1", "--json"])
            .exits(0)
            .json()
    });
    assert!(metric(&status, "submit_rate") > 1.0 && list(&status["storage"]).is_empty());
    assert_eq!(
        status["metrics"]["cpu"]["reason"],
        "it can be seen only on the schedd's host"
    );
    let spool = first
        .tune(&["--name", "ap2@test", "config", "SPOOL", "--json"])
        .exits(0)
        .json();
    assert_eq!(
        spool["knobs"][0]["value"],
        *busy.path("spool").to_string_lossy()
    );
    first
        .tune(&["--name", "ap1", "status", "--window", "0.1"])
        .exits(1);
    first
        .tune(&["--name", "ap2", "apply", "durable", "--yes"])
        .refuses(&["read-only"]);
    first
        .tune(&["--name", "ap2", "record", "x", "--probe-every", "1"])
        .refuses(&["Leave out --probe-every"]);
    first
        .tune(&["--name", "ap2@tset", "status"])
        .refuses(&["Did you mean ap2@test?"]);
    finding(
        &first
            .tune(&["--name", "ap2", "advise", "--window", "0.5", "--json"])
            .json(),
        "other-host",
    );
    first
        .tune(&[
            "--name",
            "ap2",
            "record",
            "remote.jsonl",
            "--duration",
            "0.5",
        ])
        .exits(0);
    assert_eq!(
        first
            .tune(&["--replay", "remote.jsonl", "status", "--json"])
            .json()["schedd"]["name"],
        "ap2@test"
    );
    let without_a_config = Ran::of(
        first
            .command(BINARY)
            .env("CONDOR_CONFIG", "/nonexistent")
            .args(["fleet", "--pool", &first.collector()]),
    );
    assert!(without_a_config.exits(0).stdout.contains("ap2@test"));

    let mut screen = Screen::open(first.command(BINARY).args(["--interval", "0.5"]));
    screen
        .press("7")
        .shows("ap1@test +no answer")
        .press("/ap2\r\r")
        .shows("READ-ONLY")
        .shows("ap2@test");
    screen
        .press("4/spool\r")
        .shows(&format!(r"SPOOL = {}", busy.path("spool").display()));
    screen.press("b").shows(r"ap0@test.*live");
    assert_eq!(screen.press("q").ends(), 0);
}

/// As an HTCondor-CE has, with a master of its own. Both use the one state folder.
fn a_second_config_on_the_host_is_kept_apart(release: &'static str) {
    let [batch, ce] = [(); 2].map(|()| Pool::running(release, ""));
    ce.submit("queue 2");
    let (config, pid) = (
        ce.path("condor_config").display().to_string(),
        batch.schedd_pid(),
    );
    let on_ce = |arguments: &[&str]| batch.tune(&[&["--config", &config], arguments].concat());
    batch.tune(&["apply", "durable", "--yes"]).exits(0);
    let set = format!("JOB_QUEUE_LOG={}/log", ce.daemons_folder("fast"));
    on_ce(&[
        "apply",
        "fast-queue-disk",
        "--set",
        &set,
        "--yes",
        "--restart",
    ])
    .exits(0);
    assert_eq!(
        on_ce(&["status", "--window", "0.2", "--json"]).json()["schedd"]["pid"],
        ce.schedd_pid().unwrap()
    );
    for command in [
        &["verify"][..],
        &["check"],
        &["fleet"],
        &["probe", "submit", "--count", "1"],
        &["trial", "balanced", "--duration", "0.1"],
    ] {
        on_ce(command).exits(0);
    }
    batch
        .tune(&["rollback", "--yes", "--accept", "events"])
        .exits(0);
    assert!(ce.open_queue_log().ends_with("fast/log"));
    on_ce(&["rollback", "--yes", "--restart"]).exits(0);
    assert_eq!((batch.schedd_pid(), batch.job_ids().len()), (pid, 0));
}
