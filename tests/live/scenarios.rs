//! In each scenario the advice names the cause, and once followed it neither returns nor reverses.

use crate::support::pool::{NEW, Pool};
use crate::support::scenario::{SCENARIOS, Scenario, WARNING_AT_SUBMIT, recommended};
use crate::support::{advice_with_bottleneck, assert_mentions, assert_no_finding, finding};

/// Makes a test on both releases for each scenario, which is given by its name.
macro_rules! scenarios {
    ($($test:ident: $name:literal),+ $(,)?) => {$(
        fn $test(release: &'static str) {
            run($name, release);
        }
        on_both_releases!($test);
    )+};
}

scenarios!(
    healthy: "healthy and busy",
    slow_spool: "slow spool",
    slow_home_one_log: "slow home, one log",
    slow_home_many_logs: "slow home, 20 logs",
    synced_job_logs: "synced job logs",
    synced_event_log: "synced event log",
    daemon_log: "verbose, reopened daemon log",
    query_storm: "query storm",
    edit_storm: "edit storm",
    tmpfs_spool: "tmpfs spool",
    nearly_full_spool: "nearly full spool",
    slow_dag: "slow DAG",
);

on_both_releases!(an_owner_near_the_limit_is_named);

fn run(name: &str, release: &'static str) {
    let scenario = SCENARIOS
        .iter()
        .find(|scenario| scenario.name == name)
        .unwrap();
    let pool = scenario.start(release);
    if std::env::var_os("UPDATE_RECORDINGS").is_some() {
        return scenario.record(&pool);
    }
    let advice = advice_with_bottleneck(scenario.bottleneck, || scenario.advise(&pool, "2.5"));
    scenario.assert_is_diagnosed(&advice, release);
    if scenario.rule == Some("storm") && release == NEW {
        assert_mentions(
            &finding(&advice, "storm")["evidence"],
            "Busiest users: games@",
        );
    }
    if recommended(&advice).is_empty() {
        return;
    }

    let jobs = pool.job_count();
    Scenario::apply_advice(&pool);
    if !scenario.runs_a_dag() {
        assert_eq!(pool.job_count(), jobs);
    }
    let after = scenario.advise(&pool, "2");
    if scenario.knobs.on(release) == WARNING_AT_SUBMIT {
        // A warning cures nothing while the user goes on as before.
        assert_mentions(&finding(&after, "job-logs")["action"], "Ask games");
    } else {
        assert_no_finding(&after, scenario.rule.unwrap());
    }
    assert_eq!(recommended(&after), [], "{after:#}");
}

fn an_owner_near_the_limit_is_named(release: &'static str) {
    let pool = Pool::running(release, "MAX_JOBS_PER_OWNER = 100");
    pool.submit("queue 90");
    let advice = pool
        .tune(&["advise", "--json", "--window", "0.5"])
        .exits(1)
        .json();
    assert_eq!(
        finding(&advice, "near-a-limit")["summary"],
        "The schedd is at 90% of MAX_JOBS_PER_OWNER for games"
    );
}
