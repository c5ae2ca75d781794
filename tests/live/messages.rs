//! Refused submits, and errors that keep coming back in the daemons' logs.

use std::fs;
use std::io::Write;

use crate::support::pool::{NEW, Pool, SLOW_DISK, under_load};
use crate::support::{
    Run, assert_contains, assert_mentions, assert_no_finding, finding, wait_until, warnings,
};

on_both_releases!(
    failing_submits_are_called_refused_with_their_reason,
    a_log_that_cannot_be_written_is_named_with_its_owner,
    two_dags_of_one_name_run_with_the_advised_node_log
);

fn failing_submits_are_called_refused_with_their_reason(release: &'static str) {
    let policy = "SUBMIT_REQUIREMENT_NAMES = Small\n\
                  SUBMIT_REQUIREMENT_Small = RequestCpus < 4\n\
                  MAX_JOBS_PER_SUBMISSION = 5";
    let pool = Pool::running(release, policy);
    for (job, reason, rules) in [
        ("request_cpus = 8\nqueue", "Small", &["refused-submits"][..]),
        (
            "queue 6",
            "MAX_JOBS_PER_SUBMISSION",
            &["limit-reached", "refused-submits"],
        ),
    ] {
        let is_refused = || !pool.try_submit(job);
        let advice = under_load(2, is_refused, || pool.advise("2"));
        assert_eq!(warnings(&advice), rules, "{advice:#}");
        let found = finding(&advice, "refused-submits");
        assert_eq!(found["subject"]["user"], "games");
        assert_mentions(&found["evidence"], reason);
    }
}

/// A user's jobs name a log that belongs to root.
fn a_log_that_cannot_be_written_is_named_with_its_owner(release: &'static str) {
    let pool = Pool::running(release, "");
    let log = pool.write("work/roots.log", "");
    pool.submit("log = roots.log\nqueue 10");
    let advice = pool.advise("0.5");
    assert!(
        warnings(&advice).contains(&"recurring-errors"),
        "{advice:#}"
    );
    assert_no_finding(&advice, "job-logs");
    let subject = &finding(&advice, "recurring-errors")["subject"];
    assert_eq!(subject["user"], "games");
    assert_eq!(subject["file"], log);
}

/// Errors with an old date are appended to the SchedLog.
#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn old_lines_drive_no_advice() {
    let pool = Pool::running(NEW, "");
    let old = "01/02/26 03:04:05 (pid:1) NewProc(): MAX_JOBS_PER_OWNER exceeded for ada, submit \
               failed.\n\
               01/02/26 03:04:05 (pid:1) failed to open file /home/ada/log, errno 13\n";
    let mut log = fs::OpenOptions::new()
        .append(true)
        .open(pool.path("log/SchedLog"))
        .unwrap();
    log.write_all(old.repeat(6).as_bytes()).unwrap();

    let advice = pool.advise("0.5");
    assert_no_finding(&advice, "refused-submits");
    assert_no_finding(&advice, "recurring-errors");
    assert!(pool.status("0.2")["notices"][0]["time"].is_number());
}

/// Takes the config line from the advice itself, with only its directory replaced. Two DAGs with
/// the same file name must then both succeed.
fn two_dags_of_one_name_run_with_the_advised_node_log(release: &'static str) {
    let config = "SCHEDD_MIN_INTERVAL = 0\nDAGMAN_USER_LOG_SCAN_INTERVAL = 1";
    let pool = Pool::prepare(release)
        .with_slow_mount("home", SLOW_DISK)
        .start(config);
    // The second log of a job is synced whatever the knobs say.
    let job = format!(
        "log = own.log\n+DAGManNodesLog = \"{}\"\nqueue",
        pool.path_string("home/a.nodes.log")
    );
    let found = pool.under_submits(&job, || pool.wait_for_finding("job-logs"));
    let action = found["action"].as_str().unwrap();
    let advised_line = action
        .split('`')
        .find(|part| part.starts_with("DAGMAN_DEFAULT_NODE_LOG"))
        .unwrap();
    let line = advised_line.replace("/var/lib/condor-dags", &pool.public_dir("node-logs"));
    pool.write("config.d/50-dags.conf", &line);

    let dirs = ["work/one", "work/two"];
    for dir in dirs {
        submit_a_dag(&pool, dir);
    }
    for dir in dirs {
        let path = pool.path(dir).join("my.dag.dagman.out");
        let read_log = || fs::read_to_string(&path).unwrap_or_default();
        wait_until("the DAG to end", || {
            read_log().contains("EXITING WITH STATUS")
        });
        assert_contains(&read_log(), "EXITING WITH STATUS 0");
        assert_contains(&read_log(), "node-logs/games.");
    }
}

/// Makes the directory `dir`, and submits a chain of two nodes named `my.dag` from it.
fn submit_a_dag(pool: &Pool, dir: &str) {
    let path = pool.public_dir(dir);
    pool.write(
        &format!("{dir}/node.sub"),
        "universe = scheduler\nexecutable = /bin/sleep\narguments = 2\nqueue\n",
    );
    pool.write(
        &format!("{dir}/my.dag"),
        "JOB a node.sub\nJOB b node.sub\nPARENT a CHILD b\n",
    );
    pool.as_user("condor_submit_dag")
        .arg("my.dag")
        .current_dir(path)
        .run()
        .exits(0);
}
