//! Mistakes that real sites have in their configs, and files that are given in place of a config.

use serde_json::{Value, json};

use crate::support::site::Site;
use crate::support::{assert_mentions, assert_no_finding, finding};

fn check_for(release: &str, site: &Site) -> Value {
    site.tune(&["check", "--offline", "--json", "--condor-version", release])
        .json()
}

fn site_with(lines: &str) -> Site {
    let site = Site::new();
    site.write("config.d/10-site.conf", format!("{lines}\n"));
    site
}

fn check(lines: &str) -> Value {
    check_for("24.0.5", &site_with(lines))
}

#[test]
fn numbers_and_booleans_as_people_type_them_are_fatal() {
    for line in [
        "MAX_JOBS_RUNNING = 10,000",
        "MAX_JOBS_RUNNING = 10 000",
        "MAX_JOBS_RUNNING = 10'000",
        "MAX_JOBS_RUNNING = [5]",
        "CONDOR_FSYNC = False.",
        "CONDOR_FSYNC = 'true'",
        "ALLOW_SUBMIT_FROM_KNOWN_USERS_ONLY = no",
        "DROP_CORE_ON_RECONFIG = true",
        "NO_DNS = true",
    ] {
        let report = check(line);
        let found = finding(&report, "fatal-value");
        assert_eq!(found["severity"], "critical", "{line}");
    }
}

#[test]
fn a_missing_parenthesis_in_a_policy_is_named() {
    let line = r#"SYSTEM_PERIODIC_HOLD_REASON = ifThenElse(a, "x", ifThenElse(b, "y", "z")"#;
    assert_mentions(finding(&check(line), "bad-value"), "a `)` is missing");
    assert_no_finding(&check(&format!("{line})")), "bad-value");
}

#[test]
fn a_number_with_a_unit_is_a_trap_where_it_is_still_valid() {
    let site = site_with("MAX_HISTORY_LOG = 50M");
    for release in ["23.0.10", "23.0.25", "23.8.1"] {
        let report = check_for(release, &site);
        assert_no_finding(&report, "fatal-value");
        assert_mentions(finding(&report, "upgrade-trap"), "Write 52428800");
    }
    for release in ["23.9.6", "25.14.1"] {
        let report = check_for(release, &site);
        finding(&report, "fatal-value");
        assert_no_finding(&report, "upgrade-trap");
    }
}

#[test]
fn an_overridden_policy_is_reported() {
    let policy = "START_SCHEDULER_UNIVERSE = TotalSchedulerJobsRunning <";
    let site = site_with(&format!("{policy} 1000"));
    site.write("config.d/20-dags.conf", format!("{policy} 200\n"));
    let report = check_for("24.0.5", &site);
    let overridden = finding(&report, "overridden");
    assert_eq!(overridden["severity"], "warning");
    assert_mentions(&overridden["location"], "10-site.conf");
}

#[test]
fn a_colon_for_an_equals_sign_is_only_a_note() {
    let report = check("JOB_START_COUNT : 5");
    assert_eq!(finding(&report, "syntax")["severity"], "info");
}

#[test]
fn a_first_cluster_id_that_an_old_queue_cannot_take_is_noted() {
    let line = "SCHEDD_CLUSTER_INITIAL_VALUE = 5000";
    assert_mentions(finding(&check(line), "bad-value"), "below 5000");
    let wrapping = format!("{line}\nSCHEDD_CLUSTER_MAXIMUM_VALUE = 9000");
    assert_no_finding(&check(&wrapping), "bad-value");
}

#[test]
fn a_misspelt_debug_flag_gets_its_near_miss() {
    let report = check("SCHEDD_DEBUG = D_FULDEBUG");
    assert_mentions(finding(&report, "bad-value"), "Did you mean D_FULLDEBUG?");
}

#[test]
fn a_directory_as_the_queue_log_lacks_a_file_name() {
    assert_mentions(
        &check("JOB_QUEUE_LOG = /nvme/condor/"),
        "file name is missing",
    );
    Site::new()
        .tune(&["export", "fast-queue-disk", "--set=JOB_QUEUE_LOG=/nvme/"])
        .refuses(&["file name is missing"]);
}

#[test]
fn config_in_place_of_a_profile_leads_to_the_import() {
    let site = Site::new();
    site.write("mine.conf", "# faster\nCONDOR_FSYNC = False\n");
    site.tune(&["profile", "show", "./mine.conf"])
        .refuses(&["is HTCondor config", "profile import"]);
}

#[test]
fn a_finding_can_be_silenced_by_its_rule() {
    let site = site_with("SPOOL = /data/spool");
    site.write(
        "condor_config",
        "SPOOL = /srv/spool\nLOCAL_CONFIG_DIR = $(CONFIG_ROOT)/config.d\n",
    );
    finding(&check_for("24.0.5", &site), "overridden");

    let check = ["check", "--offline", "--json", "--settings", "settings"];
    site.write("settings", "silence = ['overridden']\n");
    let report = site.tune(&check).exits(0).json();
    assert_no_finding(&report, "overridden");
    assert_eq!(report["silenced"], json!(["overridden"]));

    site.write("settings", "silence = ['overriden']\n");
    site.tune(&check).refuses(&["Did you mean overridden?"]);
}

#[test]
fn a_template_that_was_not_rendered_is_recognised() {
    for (lines, language) in [
        ("MAX_JOBS_RUNNING = {{ max_jobs }}", "Jinja"),
        ("{% if fast %}\nCONDOR_FSYNC = false\n{% endif %}", "Jinja"),
        ("SPOOL = <%= @spool %>", "ERB"),
    ] {
        let report = check(lines);
        assert_eq!(report["findings"][0]["rule"], "unrendered-template");
        assert_mentions(&report["findings"][0], language);
        assert_no_finding(&report, "fatal-value");
    }
}

#[test]
fn a_dump_is_refused_and_a_fragment_is_read() {
    let site = Site::new();
    let check = |file| site.tune(&["check", "--offline", "--json", "--config", file]);
    site.write("dump", "# Configuration from machine: ap7\n\nA = 1\n");
    check("dump").refuses(&["condor_config_val -dump"]);

    site.write("part", "JOB_START_COUNT = 0\nJOB_START_DELAY = 2 * $(D)\n");
    let report = check("part").exits(1).json();
    assert_mentions(finding(&report, "unread-config"), "fragment");
    assert_mentions(finding(&report, "fatal-value"), "JOB_START_COUNT");
    assert_eq!(report["values"]["not_checked"], 1);
}
