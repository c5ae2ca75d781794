//! Whether a change took effect, and stayed.

use std::fs;

use serde_json::json;

use crate::support::pool::{MANAGED_FILE, Pool};
use crate::support::{assert_mentions, entry_with, wait_until};

on_both_releases!(
    another_open_queue_log_is_never_a_reason_to_restart,
    each_kind_of_drift_is_named,
    the_plan_names_every_reader_and_what_would_beat_it
);

/// Asserts that `verify` gives `knob` this state, and exits with 0 only if the state is
/// `in-effect`.
#[track_caller]
fn assert_state(pool: &Pool, knob: &str, state: &str) {
    let exit_status = i32::from(state != "in-effect");
    let report = pool.tune(&["verify", "--json"]).exits(exit_status).json();
    assert_eq!(entry_with(&report["knobs"], "name", knob)["state"], state);
}

fn each_kind_of_drift_is_named(release: &'static str) {
    let pool = Pool::running(release, "");
    pool.tune(&["verify", "durable"]).exits(1);
    let pid = pool.schedd_pid();
    let apply = [
        "apply",
        "durable",
        "--yes",
        "--set",
        "PASSWD_CACHE_REFRESH=600",
    ];
    pool.tune(&apply).exits(0);
    assert_state(&pool, "PASSWD_CACHE_REFRESH", "awaits-restart");
    assert_eq!(pool.schedd_pid(), pid);

    pool.tune(&[&apply[..], &["--restart"]].concat()).exits(0);
    assert_ne!(pool.schedd_pid(), pid);
    assert_state(&pool, "PASSWD_CACHE_REFRESH", "in-effect");
    pool.tune(&["verify", "durable"]).exits(0);
    pool.tune(&["rollback", "--dry-run"])
        .assert_stdout_has("roll back to before 1");

    let later_file = pool.write("config.d/zzz.conf", "EVENT_LOG_FSYNC = false\n");
    assert_state(&pool, "EVENT_LOG_FSYNC", "drifted");
    pool.reconfig();
    wait_until("the reconfig", || {
        pool.running_value("EVENT_LOG_FSYNC") == "false"
    });
    fs::remove_file(later_file).unwrap();
    assert_state(&pool, "EVENT_LOG_FSYNC", "awaits-reconfig");
    pool.tune(&["recover", "--yes"]).exits(0);
    assert_state(&pool, "EVENT_LOG_FSYNC", "in-effect");

    let edited = pool.read(MANAGED_FILE) + "# mine\nJOB_START_COUNT = 3\n";
    pool.write(MANAGED_FILE, &edited);
    pool.tune(&["verify"])
        .exits(1)
        .assert_stdout_has("edited by hand");
    pool.tune(&["apply", "dagman", "--dry-run"])
        .exits(0)
        .assert_stdout_has("dropped: `# mine`.");
    pool.tune(&["rollback", "1", "--dry-run"])
        .exits(0)
        .assert_stdout_has("`JOB_START_COUNT = 3`");
}

fn the_plan_names_every_reader_and_what_would_beat_it(release: &'static str) {
    let config = "# Ansible managed\n\
                  DAEMON_LIST = $(DAEMON_LIST) NEGOTIATOR\n\
                  SCHEDD.JOB_START_COUNT = 2\n\
                  SCHEDD_ENVIRONMENT = \"_CONDOR_JOB_START_DELAY=1\"";
    let pool = Pool::running(release, config);
    let plan = pool
        .tune(&["apply", "ephemeral", "--dry-run", "--json"])
        .exits(0)
        .json();
    let negotiator = entry_with(&plan["daemons"], "daemon", "negotiator");
    assert_eq!(negotiator["knobs"], json!(["CONDOR_FSYNC"]));
    assert_mentions(&plan["caveats"], "--format ansible");

    let set = |setting| pool.tune(&["apply", "balanced", "--yes", "--set", setting]);
    set("JOB_START_DELAY=2").refuses(&["_CONDOR_JOB_START_DELAY"]);
    set("JOB_START_COUNT=5").refuses(&["10-site.conf:3", "--set SCHEDD.JOB_START_COUNT=5"]);
    set("SCHEDD.JOB_START_COUNT=5").exits(0);
    assert_eq!(pool.running_value("JOB_START_COUNT"), "5");
}

fn another_open_queue_log_is_never_a_reason_to_restart(release: &'static str) {
    let pool = Pool::running(release, "");
    pool.tune(&["verify"]).exits(0);
    let setting = format!("JOB_QUEUE_LOG={}/log", pool.daemon_dir("fast"));
    pool.write("config.d/20-moved.conf", &setting);
    pool.tune(&["verify"])
        .exits(1)
        .assert_stdout_has("Do not restart");

    let report = pool
        .tune(&["verify", "fast-queue-disk", "--set", &setting, "--json"])
        .exits(1)
        .json();
    assert_eq!(
        entry_with(&report["knobs"], "name", "JOB_QUEUE_LOG")["state"],
        "drifted"
    );
}
