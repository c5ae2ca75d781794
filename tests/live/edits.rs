//! Other people's edits, which our reconfig would set going.

use std::fs;

use crate::support::pool::Pool;
use crate::support::{assert_mentions, list, wait_until};

on_both_releases!(
    every_unread_edit_is_listed_and_an_unchecked_one_needs_consent,
    a_fatal_edit_is_refused_with_its_line,
    a_schedd_that_dies_at_the_reconfig_is_an_alarm,
    thousands_of_extra_knobs_can_be_planned,
);

fn every_unread_edit_is_listed_and_an_unchecked_one_needs_consent(release: &'static str) {
    let pool = Pool::running(release, "MAX_SHADOW_EXCEPTIONS = 7");
    let edits = || {
        pool.tune(&["apply", "dagman", "--dry-run", "--json"])
            .exits(0)
            .json()["unread_edits"]
            .take()
    };
    assert_eq!(list(&edits()).len(), 0);

    pool.write(
        "config.d/10-site.conf",
        "JOB_START_COUNT = 3\nSTARTD.MY_PATH = /x\n",
    );
    let listed = edits();
    let names: Vec<_> = list(&listed).iter().map(|edit| &edit["name"]).collect();
    assert_eq!(
        names,
        ["JOB_START_COUNT", "MAX_SHADOW_EXCEPTIONS", "STARTD.MY_PATH"]
    );
    assert_mentions(&listed[0]["place"], "10-site.conf:1");
    assert!(
        list(&listed).iter().all(|edit| edit["unchecked"].is_null()),
        "{listed:#}"
    );
    pool.tune(&["apply", "durable", "--yes"]).exits(0);
    assert_eq!(list(&edits()).len(), 0);

    pool.write(
        "config.d/20-access.conf",
        "\nDENY_WRITE = intruder@example.org\n",
    );
    let before = pool.config_folder();
    pool.tune(&["apply", "dagman", "--yes"]).refuses(&[
        "DENY_WRITE",
        "20-access.conf:2",
        "--accept-edits",
    ]);
    assert_eq!(
        (
            pool.config_folder(),
            pool.running_value("DENY_WRITE").contains("intruder")
        ),
        (before, false)
    );
    pool.tune(&["apply", "dagman", "--yes", "--accept-edits"])
        .exits(0);
    assert_eq!(pool.running_value("DENY_WRITE"), "intruder@example.org");
}

fn a_fatal_edit_is_refused_with_its_line(release: &'static str) {
    let pool = Pool::running(release, "");
    let pid = pool.schedd_pid();
    for line in [
        "ALLOW_SUBMIT_FROM_KNOWN_USERS_ONLY = no",
        "SCHEDD.MAX_SHADOW_EXCEPTIONS = several",
    ] {
        pool.write(
            "config.d/20-fatal.conf",
            &format!("# Not yet read.\n{line}\n"),
        );
        let before = pool.config_folder();
        pool.tune(&["apply", "high-throughput", "--yes", "--accept-edits"])
            .refuses(&["20-fatal.conf:2", "died"]);
        assert_eq!((pool.config_folder(), pool.schedd_pid()), (before, pid));
    }
}

fn a_schedd_that_dies_at_the_reconfig_is_an_alarm(release: &'static str) {
    let pool = Pool::running(release, "MASTER_BACKOFF_CONSTANT = 1");
    pool.submit("queue 3");
    // Fatal, and outside the catalogue, with a value that the boot check must withhold.
    let fatal = pool.write(
        "config.d/20-fatal.conf",
        "SCHEDD.MAX_SHADOW_EXCEPTIONS = /several\n",
    );
    let before = pool.config_folder();
    let applied = pool
        .tune(&["apply", "durable", "--yes", "--accept-edits", "--json"])
        .exits(3)
        .json();
    assert_mentions(&applied["alarms"], "THE SCHEDD EXITED");
    assert_eq!(pool.config_folder(), before);
    assert_eq!(
        pool.tune(&["history", "--json"]).json()["changes"][0]["status"],
        "abandoned"
    );
    fs::remove_file(fatal).unwrap();
    wait_until("the jobs", || {
        pool.condor("condor_q", &["-allusers", "-af", "ProcId"])
            .stdout
            == "0\n1\n2\n"
    });
}

fn thousands_of_extra_knobs_can_be_planned(release: &'static str) {
    let pool = Pool::running(release, "");
    let plan = pool
        .tune(&[
            "apply",
            &pool.profile_with_extras(5000),
            "--dry-run",
            "--json",
        ])
        .exits(0)
        .json();
    assert_eq!(list(&plan["changes"]).len(), 5000);
}
