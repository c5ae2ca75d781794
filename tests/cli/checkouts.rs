//! `check` in the CI of a config repository, where there is no HTCondor.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::site::Site;
use crate::support::{CommandOutput, assert_mentions, assert_no_finding, finding, list};

const ROOT_FILE: &str = "LOCAL_DIR = /var\nLOCAL_CONFIG_DIR = /etc/condor/config.d\n";
const SITE_FILE: &str = "etc/condor/config.d/50-site.conf";

/// Makes the trees `old` and `new`, which differ in their one site file.
fn commit(old: &str, new: &str) -> Site {
    let site = Site::new();
    for (tree, lines) in [("old", old), ("new", new)] {
        site.write(&format!("{tree}/etc/condor/condor_config"), ROOT_FILE);
        site.write(&format!("{tree}/{SITE_FILE}"), format!("{lines}\n"));
    }
    site
}

/// Checks the tree `new` for 24.0. `options` is split at spaces.
fn check(site: &Site, options: &str) -> CommandOutput {
    let mut arguments = vec!["check", "--root", "new", "--condor-version", "24.0.5"];
    arguments.extend(options.split_whitespace());
    site.tune(&arguments)
}

fn review(old: &str, new: &str) -> Value {
    check(&commit(old, new), "--against old --json").json()
}

#[test]
fn a_checkout_whose_files_were_not_read_does_not_pass() {
    let site = commit("", "CONDOR_FSYNC = no");
    let root_file = "new/etc/condor/condor_config";
    let unread = site.tune(&["check", "--offline", "--json", "--config", root_file]);
    let report = unread.exits(1).json();
    assert_mentions(finding(&report, "unread-config"), "--root");
    assert_eq!(report["files"][0], json!(site.path(root_file)));

    let report = check(&site, "--json").exits(1).json();
    let file = json!(site.path(&format!("new/{SITE_FILE}")));
    assert_eq!(finding(&report, "fatal-value")["location"]["file"], file);
    assert_eq!(report["files"], json!([site.path(root_file), file]));
    assert_no_finding(&report, "unread-config");
}

#[test]
fn includes_and_links_stay_in_the_checkout() {
    let site = commit("", "include : /opt/site/limits");
    site.write("new/srv/limits", "JOB_START_COUNT = 0\n");
    site.write("new/opt/site/README", "");
    symlink("/srv/limits", site.path("new/opt/site/limits")).unwrap();
    let report = check(&site, "--json").exits(1).json();
    assert_mentions(finding(&report, "fatal-value"), "JOB_START_COUNT");
}

#[test]
fn a_checkout_may_leave_the_root_file_to_the_package() {
    let site = Site::new();
    site.write(&format!("new/{SITE_FILE}"), "CONDOR_FSYNC = no\n");
    let report = check(&site, "--json").exits(1).json();
    finding(&report, "fatal-value");
    assert_eq!(finding(&report, "unread-config")["severity"], "info");

    site.tune(&["check", "--root", "config.d"])
        .refuses(&["etc/condor"]);
}

#[test]
fn templates_leave_the_tuning_knobs_checked() {
    let lines = "JOB_START_COUNT = 0\n\
                 use ROLE : Submit\n\
                 use security : recommended\n\
                 use POLICY : Hold_If_Memory_Exceeded";
    let report = check(&commit("", lines), "--json").exits(1).json();
    assert_mentions(finding(&report, "fatal-value"), "JOB_START_COUNT");
    assert_eq!(report["values"]["not_checked"], 0);
}

#[test]
fn a_value_that_cannot_be_judged_is_counted() {
    let lines = "JOB_START_COUNT = time()\nJOB_START_DELAY = 1\nMINE = x";
    let report = check(&commit("", lines), "--json").exits(0).json();
    let counts = json!({ "judged": 1, "not_checked": 1, "without_a_type": 3 });
    assert_eq!(report["values"], counts);
}

#[test]
fn a_review_lists_the_values_that_differ() {
    let old = "LIMIT = 5\nJOB_START_COUNT = $(LIMIT)\nCONDOR_FSYNC = TRUE";
    let report = review(old, "LIMIT = 7\nJOB_START_COUNT = $(LIMIT)");
    let change = json!({ "knob": "JOB_START_COUNT", "from": "5", "to": "7" });
    assert!(list(&report["changes"]).contains(&change), "{report:#}");
    assert!(!report["changes"].to_string().contains("CONDOR_FSYNC"));
    assert_eq!(report["risk"], "none");
    assert_eq!(report["takes_effect"], "reconfig");

    assert_eq!(review(old, old)["changes"], json!([]));
    let restart = review("", "NETWORK_INTERFACE = 10.0.0.1");
    assert_eq!(restart["takes_effect"], "restart");
}

#[test]
fn a_review_refuses_what_apply_would() {
    for (line, rule, risk) in [
        ("CONDOR_FSYNC = false", "risky-change", "recent-jobs"),
        ("SCHEDD.CONDOR_FSYNC = 0", "risky-change", "recent-jobs"),
        ("JOB_QUEUE_LOG = /dev/shm/q", "risky-change", "queue"),
        ("JOB_QUEUE_LOG = /dev/shm/q", "queue-moves", "queue"),
        ("JOB_QUEUE_LOG = /nvme/q.log", "queue-moves", "none"),
        ("LOCAL_DIR = /srv", "queue-moves", "none"),
        ("MAX_JOBS_RUNNING = 0", "refused-change", "none"),
        ("EVENT_LOG = events", "refused-change", "none"),
    ] {
        let report = review("", line);
        let found = finding(&report, rule);
        assert_eq!(found["severity"], "critical", "{line}");
        assert_eq!(found["location"]["line"], 1, "{line}");
        assert_eq!(report["risk"], risk, "{line}");
    }

    let removed = review("SPOOL = /data/spool", "");
    assert_eq!(finding(&removed, "queue-moves")["severity"], "critical");
    finding(&review("", "include command : /bin/site"), "unreviewed");
}

#[test]
fn accept_allows_a_risk_but_never_a_moved_queue() {
    let unsynced = commit("", "CONDOR_FSYNC = false");
    let options = "--against old --fail-on critical --accept";
    check(&unsynced, &format!("{options} events")).exits(1);
    check(&unsynced, &format!("{options} recent-jobs")).exits(0);

    let moved = commit("", "JOB_QUEUE_LOG = /nvme/q.log");
    check(&moved, &format!("{options} queue")).exits(1);
    check(&moved, "--against old --silence queue-moves").exits(0);
}

#[test]
fn two_root_files_can_be_compared() {
    let site = Site::new();
    let old = site.write("old/condor_config", "LOCAL_DIR = /srv/old\n");
    let against = |old| site.tune(&["check", "--offline", "--json", "--against", old]);
    finding(&against(&old).exits(1).json(), "queue-moves");
    against("old").refuses(&["--root"]);
    against("nowhere").refuses(&["--against", "nowhere"]);
}

#[test]
fn fail_on_decides_whether_a_warning_fails() {
    let site = commit("", "SCHEDD_DEBUG = D_FULDEBUG");
    check(&site, "").exits(1);
    check(&site, "--fail-on critical").exits(0);
}

#[test]
fn annotations_name_the_line_within_the_repository() {
    let site = commit("", "# limits\nJOB_START_COUNT = 50%");
    let github = check(&site, "--annotate github").exits(1);
    github.assert_stdout_has(&format!(
        "::error title=condor-tune fatal-value,file=new/{SITE_FILE},line=2::JOB_START_COUNT = 50%25"
    ));
    assert!(github.stdout.lines().all(|line| line.starts_with("::")));

    let gitlab = check(&site, "--annotate gitlab").exits(1);
    let issues: Value = serde_json::from_str(&gitlab.stdout).unwrap();
    let location = json!({ "path": format!("new/{SITE_FILE}"), "lines": { "begin": 2 } });
    assert_eq!(issues[0]["location"], location);
    assert_eq!(issues[0]["check_name"], "fatal-value");
}
