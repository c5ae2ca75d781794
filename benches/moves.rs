//! How long a move keeps the schedd down, beside a plain restart. `scripts/bench moves` runs it.

#[path = "../tests/support/mod.rs"]
mod support;

use std::thread;
use std::time::Instant;

use support::pool::{NEW, OLD, Pool, WITH_SLOTS};
use support::{median, wait_until};

const ROUNDS: usize = 3;

/// From the last answer that a client got to the next.
fn downtime(pool: &Pool, work: impl FnOnce() + Send) -> f64 {
    thread::scope(|scope| {
        let (working, mut answered, mut longest) = (scope.spawn(work), Instant::now(), 0.0f64);
        loop {
            let is_last = working.is_finished();
            wait_until("an answer", || {
                pool.condor("condor_config_val", &["-schedd", "SPOOL"]).code == 0
            });
            longest = longest.max(answered.elapsed().as_secs_f64());
            answered = Instant::now();
            if is_last {
                return longest;
            }
        }
    })
}

fn main() {
    println!(
        "| Release | Plain restart | Move | Move back | Longest extra | Running jobs that \
         finished in one start |"
    );
    println!("|---|---|---|---|---|---|");
    for release in [OLD, NEW] {
        let pool = Pool::running(release, WITH_SLOTS);
        let finish = pool.start_jobs(3);
        pool.submit("queue 10000");
        let (jobs, set) = (
            pool.job_ids(),
            format!(
                "JOB_QUEUE_LOG={}/job_queue.log",
                pool.daemons_folder("fast")
            ),
        );
        let restart = || {
            pool.condor("condor_off", &["-fast", "-daemon", "schedd"])
                .exits(0);
            wait_until("the schedd to exit", || pool.schedd_pid().is_none());
            pool.condor("condor_on", &["-daemon", "schedd"]).exits(0);
        };
        let tune = |arguments: &[&str]| {
            drop(
                pool.tune(&[arguments, &["--yes", "--restart"]].concat())
                    .exits(0),
            )
        };
        let round = |_| {
            [
                downtime(&pool, restart),
                downtime(&pool, || tune(&["apply", "fast-queue-disk", "--set", &set])),
                downtime(&pool, || tune(&["rollback"])),
            ]
        };
        let rounds: Vec<[f64; 3]> = (0..ROUNDS).map(round).collect();
        assert_eq!(pool.job_ids(), jobs);
        let [plain, there, back] =
            [0, 1, 2].map(|kind| median(rounds.iter().map(|round| round[kind]).collect()));
        let extra = rounds
            .iter()
            .map(|[plain, there, back]| there.max(*back) - plain)
            .fold(f64::MIN, f64::max);
        println!(
            "| {release} | {plain:.2} s | {there:.2} s | {back:.2} s | {extra:.2} s | {} of 3 |",
            finish()
        );
    }
    let pool = Pool::running(OLD, "");
    let [few, many] = [1000, 10_000].map(|knobs| {
        let profile = pool.profile_with_extras(knobs);
        support::seconds(|| drop(pool.tune(&["apply", &profile, "--dry-run"]).exits(0)))
    });
    println!(
        "\nA plan for ten times as many extra knobs takes {:.1} times as long ({many:.2} s).",
        many / few
    );
}
