//! The warning and the transform for job logs on a slow mount.

use std::fs;

use serde_json::Value;

use crate::support::pool::{NEW, Pool, SLOW_HOME, WITH_SLOTS, trial_result};
use crate::support::{
    CommandOutput, Run, advice_with_bottleneck, assert_contains, assert_lacks, assert_mentions,
    finding, has_finding, number, set_mode, wait_until,
};

on_both_releases!(logs_move_on_request_and_jobs_that_need_theirs_keep_it);

const SITE_TRANSFORM: &str =
    "JOB_TRANSFORM_NAMES = Site\nJOB_TRANSFORM_Site = SET SiteWasHere true";

/// Starts a pool with a slow `home`, and saves the advice on it as `advice.toml`.
fn advised_pool(release: &'static str, config: &str, options: &[&str]) -> (Pool, Value) {
    let pool = Pool::prepare(release)
        .with_slow_mount("home", SLOW_HOME)
        .start(config);
    let load = format!("log = {}/job.log\nqueue 50", pool.path_string("home"));
    let command = ["advise", "--json", "--window", "2", "--save", "advice.toml"];
    let advice = pool.under_submits(&load, || {
        advice_with_bottleneck("user-log", || {
            pool.tune(&[&command[..], options].concat()).json()
        })
    });
    (pool, advice)
}

/// Submits jobs of `/bin/true` from `home`, with `lines` as the end of their submit file.
fn submit_from_home(pool: &Pool, account: &str, options: &[&str], lines: &str) -> CommandOutput {
    let content = format!(
        "executable = /bin/true\ntransfer_executable = false\nrequest_memory = 16\n\
         request_disk = 1024\n{lines}\n"
    );
    pool.as_account(account, "condor_submit")
        .current_dir(pool.path("home"))
        .args(options)
        .arg(pool.write("work/job.sub", &content))
        .run()
        .exits(0)
}

fn newest_job(pool: &Pool, attribute: &str) -> String {
    pool.jobs(&[attribute]).pop().unwrap()
}

#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn without_a_cache_the_advice_is_a_warning_that_refuses_no_job() {
    let (pool, advice) = advised_pool(NEW, "", &[]);
    let job_logs = finding(&advice, "job-logs");
    assert_mentions(&job_logs["action"], "Ask games");
    assert_lacks(&job_logs["changes"].to_string(), "TRANSFORM");
    assert_contains(&job_logs["alternatives"].to_string(), "--local-logs");
    pool.tune(&["apply", "advice.toml", "--yes"]).exits(0);
    pool.tune(&["verify"]).exits(0);

    let printed = |lines| submit_from_home(&pool, "games", &[], lines).both_streams();
    assert_contains(&printed("log = slow.log\nqueue"), "which is slow");
    assert_eq!(
        newest_job(&pool, "UserLog"),
        pool.path_string("home/slow.log")
    );
    assert_lacks(&printed("queue"), "which is slow");
    let local = format!("log = {}\nqueue", pool.path_string("work/local.log"));
    assert_lacks(&printed(&local), "which is slow");

    pool.tune(&["rollback", "--yes"]).exits(0);
    assert_lacks(&printed("log = slow.log\nqueue"), "which is slow");
}

fn logs_move_on_request_and_jobs_that_need_theirs_keep_it(release: &'static str) {
    let config = format!("{WITH_SLOTS}\n{SITE_TRANSFORM}\nDAGMAN_USER_LOG_SCAN_INTERVAL = 1");
    let (pool, _) = advised_pool(release, &config, &["--local-logs", "../joblogs"]);
    let local_log = |pool: &Pool| format!("joblogs/games/{}.log", newest_job(pool, "ClusterId"));

    let trial = "trial advice.toml --json --workload cluster --duration 0.1";
    let trial = pool
        .tune(&trial.split(' ').collect::<Vec<_>>())
        .exits(0)
        .json();
    let gain = trial_result(&trial, "advice", "cluster");
    assert!(number(&gain["speedup"]) > 1.5, "{trial:#}");
    assert!(!pool.path("joblogs").exists());

    let applied = pool.tune(&["apply", "advice.toml", "--yes"]).exits(0);
    applied.assert_stdout_has("not where the submit file says");
    pool.tune(&["verify"]).exits(0);

    // The user is told where the log is, every event is written there, and nobody else can read it.
    let submitted = submit_from_home(&pool, "games", &[], "log = a.log\nhold = true\nqueue 3");
    let moved = local_log(&pool);
    let printed = submitted.both_streams();
    assert_eq!(
        printed.matches(&pool.path_string(&moved)).count(),
        1,
        "{printed}"
    );
    assert_eq!(newest_job(&pool, "SiteWasHere"), "true");
    let cluster = newest_job(&pool, "ClusterId");
    pool.condor("condor_release", &[&cluster]).exits(0);
    wait_until("the jobs to end", || {
        pool.read(&moved).matches("Job terminated.").count() == 3
    });
    assert_eq!(pool.read(&moved).matches("Job submitted").count(), 3);
    let mut snoop = pool.as_account("man", "cat");
    snoop.arg(pool.path(&moved)).run().exits(1);

    // A job without a log gets none, and a user without a directory is only warned.
    submit_from_home(&pool, "games", &[], "hold = true\nqueue");
    assert_eq!(newest_job(&pool, "UserLog"), "undefined");
    let other = submit_from_home(&pool, "man", &[], "log = b.log\nhold = true\nqueue");
    assert_contains(&other.both_streams(), "which is slow");
    assert_eq!(newest_job(&pool, "UserLog"), pool.path_string("home/b.log"));

    submit_from_home(&pool, "games", &["-spool"], "log = spooled.log\nqueue");
    assert_lacks(&newest_job(&pool, "UserLog"), "joblogs");
    assert_a_dag_finishes_with_its_logs_in_place(&pool);
    assert_a_factory_makes_all_its_jobs(&pool, "games", "joblogs/games");
    assert_a_factory_makes_all_its_jobs(&pool, "man", "home");

    set_mode(pool.path("joblogs/games"), 0o755);
    let checked = pool.tune(&["check", "--json"]).exits(1).json();
    assert!(has_finding(&checked, "local-job-logs"), "{checked:#}");

    pool.tune(&["rollback", "--yes"]).exits(0);
    submit_from_home(&pool, "games", &[], "log = c.log\nhold = true\nqueue");
    assert_eq!(newest_job(&pool, "UserLog"), pool.path_string("home/c.log"));
    assert!(pool.path(&moved).exists());
    pool.tune(&["apply", "advice.toml", "--yes"])
        .refuses(&["only its user can enter"]);
}

fn assert_a_dag_finishes_with_its_logs_in_place(pool: &Pool) {
    pool.write(
        "home/node.sub",
        "executable = /bin/true\ntransfer_executable = false\nrequest_memory = 16\n\
         request_disk = 1024\nlog = node.log\nqueue\n",
    );
    pool.write("home/one.dag", "JOB a node.sub\n");
    pool.as_user("condor_submit_dag")
        .current_dir(pool.path("home"))
        .arg("one.dag")
        .run()
        .exits(0);
    wait_until("the DAG to finish", || {
        let log = fs::read_to_string(pool.path("home/one.dag.dagman.out"));
        log.is_ok_and(|log| log.contains("EXITING WITH STATUS 0"))
    });
    assert_contains(&pool.read("home/node.log"), "Job terminated");
}

/// A factory's jobs are made while no `condor_submit` is there to be warned.
fn assert_a_factory_makes_all_its_jobs(pool: &Pool, account: &str, log_dir: &str) {
    let lines = "log = $(Cluster).log\nhold = true\nmax_materialize = 5\nqueue 3";
    let submitted = submit_from_home(pool, account, &["-terse"], lines);
    let cluster = submitted.stdout.split('.').next().unwrap();
    let log = pool.path_string(&format!("{log_dir}/{cluster}.log"));
    wait_until("the factory's jobs", || {
        let logs = pool.jobs(&["UserLog"]);
        logs.iter().filter(|other| **other == log).count() == 3
    });
}
