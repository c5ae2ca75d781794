//! The counts of jobs, against `condor_q`.

use serde_json::json;

use crate::support::pool::{MANY_SLOTS, Pool, SLEEPER};
use crate::support::{entry_with, number, wait_for, wait_for_json};

on_both_releases!(
    the_counts_follow_submits_removals_and_factories,
    without_root_a_count_has_its_age
);

/// Waits until `status` and `condor_q` both have these numbers of all, idle, running and held jobs.
#[track_caller]
fn assert_counts_become(pool: &Pool, expected: [usize; 4]) {
    wait_for(|| {
        let theirs = pool.counts_by_condor_q();
        let ours = pool.counts_by_status();
        if theirs == expected && ours == expected {
            Ok(())
        } else {
            Err(format!("condor_q has {theirs:?}, and condor-tune {ours:?}"))
        }
    });
}

fn the_counts_follow_submits_removals_and_factories(release: &'static str) {
    let pool = Pool::running(release, &format!("{MANY_SLOTS}\nNUM_CPUS = 3"));
    pool.submit(&format!("{SLEEPER}\nqueue 100"));
    pool.submit("queue 150");
    assert!(pool.try_submit_as(
        "news",
        &format!("{SLEEPER}\nrequirements = false\nmax_materialize = 50\nqueue 500")
    ));
    assert_counts_become(&pool, [300, 147, 3, 150]);

    let status = pool.status("0.5");
    let of_games = json!({
        "user": "games", "queued": 250, "idle": 97, "running": 3, "held": 150, "transferring": 0
    });
    assert_eq!(
        entry_with(&status["jobs_by_user"], "user", "games"),
        &of_games
    );
    assert_eq!(status["held_by_reason"][0]["code"], 15);

    // The factory replaces the jobs that are removed.
    pool.condor("condor_rm", &["-constraint", "ProcId >= 40"])
        .exits(0);
    pool.condor("condor_hold", &["1"]).exits(0);
    assert_counts_become(&pool, [130, 50, 0, 80]);

    // A restart compacts the log.
    pool.restart();
    assert_counts_become(&pool, [130, 50, 0, 80]);
    pool.condor("condor_rm", &["-all"]).exits(0);
    assert_counts_become(&pool, [0, 0, 0, 0]);
}

fn without_root_a_count_has_its_age(release: &'static str) {
    let pool = Pool::running(release, "SCHEDD_INTERVAL = 10");
    pool.submit("queue 40");
    let held = wait_for_json(
        || {
            let mut status = pool
                .tune_as_user(&["status", "--json", "--window", "1"])
                .json();
            status["metrics"]["jobs_held"].take()
        },
        |held| held["value"] == 40.0 && number(&held["age"]) > 3.0,
    );
    assert_eq!(held["quality"], "estimated");
}
