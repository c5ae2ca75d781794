//! Whether a change took effect, and stayed.

use std::fs;

use crate::support::list;
use crate::support::pool::Pool;

on_both_releases!(
    another_open_queue_log_is_never_a_reason_to_restart,
    each_kind_of_drift_is_named,
    the_plan_names_every_reader_and_what_would_beat_it
);

fn state(pool: &Pool, knob: &str, exit: i32) -> String {
    let verified = pool.tune(&["verify", "--json"]).exits(exit).json();
    let entry = list(&verified["knobs"])
        .iter()
        .find(|entry| entry["name"] == knob)
        .unwrap();
    entry["state"].as_str().unwrap().to_owned()
}

fn each_kind_of_drift_is_named(release: &'static str) {
    let pool = Pool::running(release, "");
    pool.tune(&["verify", "durable"]).exits(1);
    let apply = |options: &[&str]| {
        pool.tune(
            &[
                &[
                    "apply",
                    "durable",
                    "--yes",
                    "--set",
                    "PASSWD_CACHE_REFRESH=600",
                ],
                options,
            ]
            .concat(),
        )
    };
    let pid = pool.schedd_pid();
    apply(&[]).exits(0);
    assert_eq!(
        (state(&pool, "PASSWD_CACHE_REFRESH", 1), pool.schedd_pid()),
        ("awaits-restart".to_owned(), pid)
    );
    apply(&["--restart"]).exits(0);
    assert_ne!(pool.schedd_pid(), pid);
    assert_eq!(state(&pool, "PASSWD_CACHE_REFRESH", 0), "in-effect");
    pool.tune(&["verify", "durable"]).exits(0);
    assert!(
        pool.tune(&["rollback", "--dry-run"])
            .stdout
            .contains("roll back to before 1")
    );

    let later = pool.write("config.d/zzz.conf", "EVENT_LOG_FSYNC = false\n");
    assert_eq!(state(&pool, "EVENT_LOG_FSYNC", 1), "drifted");
    pool.condor("condor_reconfig", &["-schedd"]).exits(0);
    crate::support::wait_until("the reconfig", || {
        pool.running_value("EVENT_LOG_FSYNC") == "false"
    });
    fs::remove_file(later).unwrap();
    assert_eq!(state(&pool, "EVENT_LOG_FSYNC", 1), "awaits-reconfig");
    pool.tune(&["recover", "--yes"]).exits(0);
    assert_eq!(state(&pool, "EVENT_LOG_FSYNC", 0), "in-effect");

    let managed = fs::read_to_string(pool.path("config.d/zz-condor-tune.conf")).unwrap();
    pool.write(
        "config.d/zz-condor-tune.conf",
        &(managed + "# mine\nJOB_START_COUNT = 3\n"),
    );
    assert!(
        pool.tune(&["verify"])
            .exits(1)
            .stdout
            .contains("edited by hand")
    );
    assert!(
        pool.tune(&["apply", "dagman", "--dry-run"])
            .exits(0)
            .stdout
            .contains("dropped: `# mine`.")
    );
    assert!(
        pool.tune(&["rollback", "1", "--dry-run"])
            .exits(0)
            .stdout
            .contains("`JOB_START_COUNT = 3`")
    );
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
    let negotiator = list(&plan["daemons"])
        .iter()
        .find(|affected| affected["daemon"] == "negotiator")
        .unwrap();
    assert_eq!(negotiator["knobs"], serde_json::json!(["CONDOR_FSYNC"]));
    assert!(plan["caveats"].to_string().contains("--format ansible"));

    let set = |value| pool.tune(&["apply", "balanced", "--yes", "--set", value]);
    set("JOB_START_DELAY=2").refuses(&["_CONDOR_JOB_START_DELAY"]);
    set("JOB_START_COUNT=5").refuses(&["10-site.conf:3", "--set SCHEDD.JOB_START_COUNT=5"]);
    set("SCHEDD.JOB_START_COUNT=5").exits(0);
    assert_eq!(pool.running_value("JOB_START_COUNT"), "5");
}

fn another_open_queue_log_is_never_a_reason_to_restart(release: &'static str) {
    let pool = Pool::running(release, "");
    pool.tune(&["verify"]).exits(0);
    let set = format!("JOB_QUEUE_LOG={}/log", pool.daemons_folder("fast"));
    pool.write("config.d/20-moved.conf", &set);
    assert!(
        pool.tune(&["verify"])
            .exits(1)
            .stdout
            .contains("Do not restart")
    );
    let verified = pool
        .tune(&["verify", "fast-queue-disk", "--set", &set, "--json"])
        .exits(1)
        .json();
    assert!(
        list(&verified["knobs"])
            .iter()
            .any(|knob| knob["name"] == "JOB_QUEUE_LOG" && knob["state"] == "drifted")
    );
}
