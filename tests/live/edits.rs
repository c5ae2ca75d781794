//! Other people's edits that the schedd has not read, which the reconfig of a change would put into
//! effect.

use std::fs;

use crate::support::pool::Pool;
use crate::support::{assert_lacks, assert_mentions, list, wait_until};

on_both_releases!(
    every_unread_edit_is_listed_and_an_unchecked_one_needs_consent,
    a_fatal_edit_is_refused_with_its_line,
    a_schedd_that_dies_at_the_reconfig_is_an_alarm,
    thousands_of_extra_knobs_can_be_planned,
);

fn every_unread_edit_is_listed_and_an_unchecked_one_needs_consent(release: &'static str) {
    let pool = Pool::running(release, "MAX_SHADOW_EXCEPTIONS = 7");
    let unread_edits = || {
        let plan = pool
            .tune(&["apply", "dagman", "--dry-run", "--json"])
            .exits(0)
            .json();
        plan["unread_edits"].clone()
    };
    assert_eq!(list(&unread_edits()).len(), 0);

    // This replaces the pool's own lines, so it also removes MAX_SHADOW_EXCEPTIONS.
    pool.write(
        "config.d/10-site.conf",
        "JOB_START_COUNT = 3\nSTARTD.MY_PATH = /x\n",
    );
    let listed = unread_edits();
    let names: Vec<_> = list(&listed).iter().map(|edit| &edit["name"]).collect();
    assert_eq!(
        names,
        ["JOB_START_COUNT", "MAX_SHADOW_EXCEPTIONS", "STARTD.MY_PATH"]
    );
    assert_mentions(&listed[0]["place"], "10-site.conf:1");
    for edit in list(&listed) {
        assert!(edit["unchecked"].is_null(), "{listed:#}");
    }
    pool.tune(&["apply", "durable", "--yes"]).exits(0);
    assert_eq!(list(&unread_edits()).len(), 0);

    pool.write(
        "config.d/20-access.conf",
        "\nDENY_WRITE = intruder@example.org\n",
    );
    let before = pool.config_files();
    pool.tune(&["apply", "dagman", "--yes"]).refuses(&[
        "DENY_WRITE",
        "20-access.conf:2",
        "--accept-edits",
    ]);
    assert_eq!(pool.config_files(), before);
    assert_lacks(&pool.running_value("DENY_WRITE"), "intruder");

    pool.tune(&["apply", "dagman", "--yes", "--accept-edits"])
        .exits(0);
    assert_eq!(pool.running_value("DENY_WRITE"), "intruder@example.org");
}

fn a_fatal_edit_is_refused_with_its_line(release: &'static str) {
    let pool = Pool::running(release, "");
    let pid = pool.schedd_pid();
    for (line, reason) in [
        ("ALLOW_SUBMIT_FROM_KNOWN_USERS_ONLY = no", "true or false"),
        ("SCHEDD.MAX_SHADOW_EXCEPTIONS = several", "a whole number"),
        // Only the boot check can judge this one.
        (r#"MAX_SHADOW_EXCEPTIONS = split("several")[0]"#, "died"),
    ] {
        pool.write(
            "config.d/20-fatal.conf",
            &format!("# Not yet read.\n{line}\n"),
        );
        let before = pool.config_files();
        pool.tune(&["apply", "high-throughput", "--yes", "--accept-edits"])
            .refuses(&["20-fatal.conf:2", reason]);
        assert_eq!(pool.config_files(), before);
        assert_eq!(pool.schedd_pid(), pid);
    }
}

/// The fatal value cannot be judged by reading it, and it looks like a path, so the boot check must
/// keep it from the throwaway schedd. Only the real schedd can find out.
fn a_schedd_that_dies_at_the_reconfig_is_an_alarm(release: &'static str) {
    let pool = Pool::running(release, "MASTER_BACKOFF_CONSTANT = 1");
    pool.submit("queue 3");
    let fatal = pool.write(
        "config.d/20-fatal.conf",
        "SCHEDD.MAX_SHADOW_EXCEPTIONS = split(\"/several\")[0]\n",
    );
    let before = pool.config_files();

    let applied = pool
        .tune(&["apply", "durable", "--yes", "--accept-edits", "--json"])
        .exits(3)
        .json();
    assert_mentions(&applied["alarms"], "THE SCHEDD EXITED");
    assert_eq!(pool.config_files(), before);
    let history = pool.tune(&["history", "--json"]).json();
    assert_eq!(history["changes"][0]["status"], "abandoned");

    fs::remove_file(fatal).unwrap();
    wait_until("the jobs", || {
        let queue = pool.condor("condor_q", &["-allusers", "-af", "ProcId"]);
        queue.stdout == "0\n1\n2\n"
    });
}

fn thousands_of_extra_knobs_can_be_planned(release: &'static str) {
    let pool = Pool::running(release, "");
    let profile = pool.profile_with_extras(5000);
    let plan = pool
        .tune(&["apply", &profile, "--dry-run", "--json"])
        .exits(0)
        .json();
    assert_eq!(list(&plan["changes"]).len(), 5000);
}
