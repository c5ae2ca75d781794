//! Work that the schedd could do without.

use std::fmt::Write;

use crate::support::pool::{MANY_SLOTS, Pool, SLEEPER, under_load};
use crate::support::{Run, assert_mentions, finding, has_finding, wait_for_json, wait_until};

on_both_releases!(
    an_attribute_that_splits_the_queue_is_named_with_its_user,
    jobs_that_keep_failing_are_named_until_they_are_held,
    short_jobs_without_reuse_get_longer_lived_shadows,
    large_ads_history_queries_and_dag_scripts_are_named
);

#[track_caller]
fn wait_until_gone(pool: &Pool, rule: &str) {
    wait_for_json(|| pool.advise("1"), |advice| !has_finding(advice, rule));
}

fn an_attribute_that_splits_the_queue_is_named_with_its_user(release: &'static str) {
    let config = format!("{MANY_SLOTS}\nNUM_CPUS = 2\nSTART = TARGET.InputSize =!= -1");
    let pool = Pool::running(release, &config);
    pool.submit(&format!(
        "{SLEEPER}\n+InputSize = $(ProcId)\noutput = out.$(ProcId)\nqueue 1500"
    ));
    assert!(pool.try_submit_as("news", &format!("{SLEEPER}\nqueue 20")));

    let advice = wait_for_json(
        || pool.advise("2"),
        |advice| advice["bottleneck"] == "matchmaking",
    );
    let found = finding(&advice, "many-autoclusters");
    assert_eq!(found["severity"], "warning");
    assert_eq!(found["subject"]["user"], "games");
    assert_mentions(&found["action"], "round InputSize");

    pool.condor("condor_qedit", &["games", "InputSize", "2000"])
        .exits(0);
    wait_until_gone(&pool, "many-autoclusters");
}

fn jobs_that_keep_failing_are_named_until_they_are_held(release: &'static str) {
    let pool = Pool::running(release, MANY_SLOTS);
    pool.submit(&format!(
        "{SLEEPER}\narguments = 0\non_exit_remove = false\nqueue 6"
    ));
    let found = pool.wait_for_finding("job-churn");
    assert_eq!(found["severity"], "warning");
    assert_eq!(found["subject"]["user"], "games");

    pool.condor("condor_hold", &["-all"]).exits(0);
    wait_until_gone(&pool, "job-churn");
}

fn short_jobs_without_reuse_get_longer_lived_shadows(release: &'static str) {
    let pool = Pool::running(release, &format!("{MANY_SLOTS}\nSHADOW_WORKLIFE = 0"));
    pool.submit(&format!("{SLEEPER}\narguments = 0\nqueue 55"));
    wait_until("the jobs to finish", || pool.job_count() == 0);
    let found = pool.wait_for_finding("short-jobs");
    assert_eq!(found["changes"][0]["knob"], "SHADOW_WORKLIFE");
}

fn large_ads_history_queries_and_dag_scripts_are_named(release: &'static str) {
    let pool = Pool::running(release, "DAGMAN_MAX_PRE_SCRIPTS = 0\nSCHEDD_NAME = ap@test");
    let padding = "x".repeat(100_000);
    pool.submit(&format!("+Manifest = \"$(ProcId){padding}\"\nqueue 20"));
    let found = pool.wait_for_finding("large-job-ads");
    assert_eq!(found["subject"]["user"], "games");
    assert_mentions(&found["evidence"], "Manifest");
    pool.condor("condor_rm", &["-all"]).exits(0);
    wait_until_gone(&pool, "large-job-ads");

    let query = || {
        pool.condor(
            "condor_history",
            &["-name", "ap@test", "-limit", "1", "-af", "ProcId"],
        )
        .succeeded()
    };
    under_load(2, query, || pool.wait_for_finding("history-queries"));

    let mut dag = String::new();
    for node in 0..25 {
        writeln!(
            dag,
            "JOB n{node} node.sub\nSCRIPT PRE n{node} /bin/sleep 100"
        )
        .unwrap();
    }
    pool.write("work/node.sub", "executable = /bin/true\nqueue\n");
    pool.write("work/my.dag", &dag);
    pool.as_user("condor_submit_dag")
        .arg("my.dag")
        .run()
        .exits(0);
    assert_eq!(
        pool.wait_for_finding("dag-scripts")["subject"]["user"],
        "games"
    );
}
