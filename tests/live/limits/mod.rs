//! Jobs that wait at each of the schedd's limits, and what following the advice does for them.

mod transfers;

use serde_json::Value;

use crate::support::pool::{MANY_SLOTS, NEW, Pool, SLEEPER, freeze, under_load};
use crate::support::{
    assert_mentions, assert_no_finding, entry_with, finding, list, number, wait_for_json,
    wait_until, warnings,
};

on_both_releases!(
    the_running_limit,
    the_start_throttle,
    the_limits_on_dags_and_local_jobs,
    the_limits_on_submits,
    the_limit_on_a_factory,
    the_limits_on_matching,
    the_limit_on_pending_claims,
    a_full_pool_and_held_jobs_get_no_warning,
    a_healthy_busy_pool_gets_no_warning
);

const NO_RULES: [&str; 0] = [];

fn pool_with_slots(release: &'static str, config: &str) -> Pool {
    Pool::running(release, &format!("{MANY_SLOTS}\n{config}"))
}

/// Returns the warning that the limit of `knob` is reached, if there is one.
fn reached<'a>(advice: &'a Value, knob: &str) -> Option<&'a Value> {
    list(&advice["findings"])
        .iter()
        .filter(|finding| finding["rule"] == "limit-reached" && finding["severity"] == "warning")
        .find(|finding| finding["subject"]["knob"] == knob)
}

/// Waits until `advise` names the limit of `knob` as the bottleneck, and saves that advice. Returns
/// the finding.
fn wait_for_limit(pool: &Pool, knob: &str, bottleneck: &str) -> Value {
    let saved = pool.path_string("advice.toml");
    let advice = wait_for_json(
        || {
            pool.tune(&["advise", "--json", "--window", "1", "--save", &saved])
                .json()
        },
        |advice| reached(advice, knob).is_some() && advice["bottleneck"] == bottleneck,
    );
    assert_no_finding(&advice, "idle-jobs");
    let found = reached(&advice, knob).unwrap();
    assert_mentions(&found["location"]["file"], "config.d/");
    assert_mentions(&found["location"]["text"], knob);
    found.clone()
}

#[track_caller]
fn wait_for_limit_without_root(pool: &Pool, knob: &str) {
    wait_for_json(
        || {
            pool.tune_as_user(&["advise", "--json", "--window", "1"])
                .json()
        },
        |advice| reached(advice, knob).is_some(),
    );
}

fn follow_the_advice(pool: &Pool) {
    pool.tune(&["apply", &pool.path_string("advice.toml"), "--yes"])
        .exits(0);
}

/// Waits until `count` jobs run with a shadow or without needing one, and no limit is reported.
fn wait_until_running(pool: &Pool, count: usize) {
    wait_until("the jobs to run", || {
        let states = pool.jobs(&["JobStatus == 2 && JobCurrentStartDate > 0"]);
        states
            .iter()
            .filter(|is_running| *is_running == "true")
            .count()
            == count
    });
    wait_for_json(
        || pool.advise("1"),
        |advice| !warnings(advice).iter().any(|rule| rule.contains("limit")),
    );
}

fn the_running_limit(release: &'static str) {
    let pool = pool_with_slots(release, "MAX_JOBS_RUNNING = 2");
    pool.submit(&format!("{SLEEPER}\nqueue 6"));
    let found = wait_for_limit(&pool, "MAX_JOBS_RUNNING", "limit");
    assert_mentions(&found["evidence"], "games (");
    assert_mentions(&found["evidence"], "by memory");

    wait_for_json(
        || pool.tune(&["fleet", "--json"]).json(),
        |fleet| fleet["schedds"][0]["at_running_limit"] == true,
    );
    let metrics = pool.tune(&["status", "--prometheus", "--window", "0.5"]);
    let mut lines = metrics.stdout.lines();
    let line = lines.find(|line| line.starts_with("condor_tune_limit_reached"));
    assert!(line.unwrap().ends_with("knob=\"MAX_JOBS_RUNNING\"} 1"));

    wait_for_limit_without_root(&pool, "MAX_JOBS_RUNNING");

    follow_the_advice(&pool);
    wait_until_running(&pool, 6);
}

fn the_start_throttle(release: &'static str) {
    let pool = pool_with_slots(release, "JOB_START_COUNT = 1\nJOB_START_DELAY = 20");
    pool.submit(&format!("{SLEEPER}\nqueue 8"));
    wait_for_limit(&pool, "JOB_START_DELAY", "limit");
    follow_the_advice(&pool);
    wait_until_running(&pool, 8);
}

fn the_limits_on_dags_and_local_jobs(release: &'static str) {
    for (knob, value, universe) in [
        (
            "START_SCHEDULER_UNIVERSE",
            "TotalSchedulerJobsRunning < 2",
            "scheduler",
        ),
        ("MAX_RUNNING_SCHEDULER_JOBS_PER_OWNER", "2", "scheduler"),
        ("START_LOCAL_UNIVERSE", "TotalLocalJobsRunning < 2", "local"),
    ] {
        let pool = Pool::running(
            release,
            &format!("{knob} = {value}\nSCHEDD_MIN_INTERVAL = 1"),
        );
        pool.submit(&format!("{SLEEPER}\nuniverse = {universe}\nqueue 5"));
        let found = wait_for_limit(&pool, knob, "limit");
        assert_eq!(found["figures"]["limit"], 2.0);
        assert_mentions(&found, "games");
        if knob.starts_with("START") {
            wait_for_limit_without_root(&pool, knob);
        }
        follow_the_advice(&pool);
        wait_until_running(&pool, 5);
    }
}

/// The execution point stops answering after it has advertised its slots.
fn the_limit_on_pending_claims(release: &'static str) {
    let config = "MAX_PENDING_STARTD_CONTACTS = 1\n\
                  SCHEDD_INTERVAL = 2\n\
                  NUM_SLOTS_TYPE_1 = 8\n\
                  SLOT_TYPE_1 = cpus=1\n\
                  SLOT_TYPE_1_PARTITIONABLE = false";
    let pool = pool_with_slots(release, config);
    wait_until("the slots", || {
        pool.condor("condor_status", &["-af", "Name"])
            .stdout
            .lines()
            .count()
            == 8
    });
    let frozen = freeze(pool.daemon_pid("condor_startd").unwrap());
    pool.submit(&format!("{SLEEPER}\nqueue 6"));
    wait_for_limit(&pool, "MAX_PENDING_STARTD_CONTACTS", "limit");
    follow_the_advice(&pool);
    drop(frozen);
    wait_until_running(&pool, 6);
}

fn the_limits_on_submits(release: &'static str) {
    for knob in ["MAX_JOBS_SUBMITTED", "MAX_JOBS_PER_OWNER"] {
        let pool = Pool::running(release, &format!("{knob} = 20"));
        pool.submit("queue 15");
        let is_refused = || !pool.try_submit("queue 10");
        let found = under_load(1, is_refused, || wait_for_limit(&pool, knob, "limit"));
        assert!(number(&found["figures"]["refused"]) >= 1.0);

        follow_the_advice(&pool);
        pool.submit("queue 10");
        let after = pool.advise("1");
        assert_no_finding(&after, "limit-reached");
        assert_no_finding(&after, "near-a-limit");
        assert_no_finding(&after, "refused-submits");
    }
}

fn the_limit_on_a_factory(release: &'static str) {
    let pool = pool_with_slots(
        release,
        "MAX_MATERIALIZED_JOBS_PER_CLUSTER = 2\nSCHEDD_INTERVAL = 5",
    );
    pool.submit(&format!("{SLEEPER}\nmax_materialize = 100\nqueue 6"));
    wait_for_limit(&pool, "MAX_MATERIALIZED_JOBS_PER_CLUSTER", "limit");
    follow_the_advice(&pool);
    pool.condor("condor_rm", &["1.0"]).exits(0);
    wait_until_running(&pool, 5);
}

/// Each limit is lifted as its advice says, and the next takes its place.
fn the_limits_on_matching(release: &'static str) {
    let pool = pool_with_slots(release, "CURB_MATCHMAKING = true");
    pool.submit(&format!("{SLEEPER}\nqueue 3"));
    wait_for_limit(&pool, "CURB_MATCHMAKING", "limit");

    let replace_limit = |line: &str| {
        pool.write(
            "config.d/50-limit.conf",
            &format!("CURB_MATCHMAKING = false\n{line}\n"),
        );
        pool.reconfig();
    };
    replace_limit("START_VANILLA_UNIVERSE = false");
    wait_for_limit(&pool, "START_VANILLA_UNIVERSE", "limit");

    replace_limit("RESERVED_SWAP = 2000000");
    wait_for_limit(&pool, "RESERVED_SWAP", "limit");
    follow_the_advice(&pool);
    wait_until_running(&pool, 3);
}

#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn a_users_own_limit() {
    let pool = pool_with_slots(NEW, "");
    pool.submit("queue");
    pool.condor("condor_qusers", &["-edit", "games", "MaxJobsRunning=2"])
        .exits(0);
    pool.submit(&format!("{SLEEPER}\nqueue 5"));
    let advice = wait_for_json(
        || pool.advise("1"),
        |advice| advice["bottleneck"] == "limit",
    );

    let found = finding(&advice, "limit-reached");
    assert_eq!(found["subject"]["user"], "games");
    let command = found["action"].as_str().unwrap().split('`').nth(1).unwrap();
    let words: Vec<&str> = command.split(' ').collect();
    pool.condor(words[0], &words[1..]).exits(0);
    wait_until_running(&pool, 5);
}

fn a_full_pool_and_held_jobs_get_no_warning(release: &'static str) {
    let pool = pool_with_slots(release, "NUM_CPUS = 2");
    pool.submit("queue 500");
    assert_eq!(warnings(&pool.advise("1")), NO_RULES);

    pool.submit(&format!("{SLEEPER}\nqueue 30"));
    wait_until_running(&pool, 2);
    let advice = pool.advise("2");
    assert_eq!(warnings(&advice), NO_RULES, "{advice:#}");
    assert_eq!(advice["bottleneck"], "none");
    assert_mentions(&finding(&advice, "idle-jobs")["action"], "-better-analyze");
}

fn a_healthy_busy_pool_gets_no_warning(release: &'static str) {
    let pool = pool_with_slots(release, "NUM_CPUS = 4");
    pool.submit(&format!("{SLEEPER}\narguments = 1\nqueue 200"));
    let status = wait_for_json(
        || pool.status("3"),
        |status| status["metrics"]["exit_rate"]["value"].as_f64() > Some(0.5),
    );
    assert!(number(&status["metrics"]["start_rate"]["value"]) > 0.0);
    assert!(number(&status["metrics"]["time_to_start"]["value"]) > 0.0);
    assert_eq!(
        entry_with(&status["limits"], "name", "running")["state"],
        "free"
    );

    let advice = pool.advise("4");
    assert_eq!(warnings(&advice), NO_RULES, "{advice:#}");
    assert_eq!(advice["bottleneck"], "none");
}
